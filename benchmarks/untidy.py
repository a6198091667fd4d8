"""`identify` on untidy experiments: ``python -m benchmarks.untidy [N_FILMS [SEED]]``.

The simulator here shares no code with `anodiff.models.experiments`, from which the network learned.
N_FILMS is for each kind and size of film.
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.signal import lfilter

import anodiff
from benchmarks.data_sets import SUBSTEPS, simulate_paths

ORDINARY = ("wandering_d", "three_states", "unequal_wells", "caged_and_free", "moving_tether")
ORDINARY += ("hopping", "brief_traps", "unequal_speeds", "some_carried", "run_and_pause")
ORDINARY += ("unequal_swimmers",)
ANOMALOUS = ("fbm_unequal", "fbm_super", "fbm_and_stuck", "fbm_carried", "fbm_switching")
ANOMALOUS += ("polymer", "percolation", "ctrw", "levy_walk")
KINDS = ORDINARY + ANOMALOUS


def simulate_hop_diffusion(rng: Any, shape: tuple, side: float, passes: float) -> Any:
    """A step that would cross a fence is refused, but for a chance of `passes`."""
    path, kicks = rng.uniform(0, side, shape), rng.normal(0, SUBSTEPS**-0.5, shape)
    allowed = rng.random(shape) < passes
    for t in range(1, shape[1]):
        here, there = path[:, t - 1], path[:, t - 1] + kicks[:, t]
        path[:, t] = np.where(allowed[:, t] | (here // side == there // side), there, here)
    return path


def _springs(kicks: Any, times: Any) -> Any:
    """Relax each track in its own time, from equilibrium."""
    keep = np.exp(-1 / SUBSTEPS / np.ravel(times))
    kicks = kicks.copy()
    kicks[:, 0] /= np.sqrt(1 - keep**2)[:, None]
    return np.array(
        [lfilter([1], [1, -k], own, axis=0) for k, own in zip(keep, kicks, strict=True)]
    )


def _ordinary(kind: str, shape: tuple, time: float, rng: Any) -> Any:
    n, kicks = shape[0], rng.normal(0, SUBSTEPS**-0.5, shape)
    own, some = rng.lognormal(0, 0.4, (n, 1, 1)), rng.random((n, 1, 1)) < rng.uniform(0.25, 0.5)
    angle = rng.uniform(0, 2 * np.pi, (n, 1))
    velocity = rng.uniform(0.4, 1.2) * np.stack([np.cos(angle), np.sin(angle)], -1) / SUBSTEPS
    flips = (rng.random(shape[:2]) < 1 / time / SUBSTEPS).cumsum(1) + rng.integers(6, size=(n, 1))
    if kind == "hopping":
        return simulate_hop_diffusion(rng, shape, np.sqrt(4 * time), rng.uniform(0.01, 0.04))
    if kind == "brief_traps":
        path, centre = kicks.copy(), kicks[:, 0]
        for t in range(1, shape[1]):
            centre = np.where(flips[:, t, None] % 2, centre, path[:, t - 1])
            path[:, t] += path[:, t - 1] + (centre - path[:, t - 1]) / SUBSTEPS
        return path
    if kind == "unequal_swimmers":
        return own * simulate_paths("swimming", n, shape[1] // SUBSTEPS, 2, rng)[0]
    well, free = _springs(kicks, time * own), kicks.cumsum(axis=1)
    wander = np.exp(well[::-1, :, :1] / np.sqrt(2 * time))
    return {
        "wandering_d": (wander * kicks).cumsum(axis=1),
        "three_states": (np.take([0.1, 0.4, 1.5], flips % 3)[..., None] * kicks).cumsum(axis=1),
        "unequal_wells": well,
        "caged_and_free": np.where(some, well, free),
        "moving_tether": well + rng.uniform(0.2, 0.5) * rng.permuted(kicks, axis=1).cumsum(axis=1),
        "unequal_speeds": (kicks + own * velocity).cumsum(axis=1),
        "some_carried": (kicks + some * velocity).cumsum(axis=1),
        "run_and_pause": (0.3 * kicks + flips[..., None] % 2 * 2 * velocity).cumsum(axis=1),
    }[kind]


def _anomalous(kind: str, shape: tuple, time: float, rng: Any) -> tuple[Any, float]:
    n, n_steps = shape[0], shape[1] - 1
    if kind == "polymer":  # the sum of Rouse's modes
        times = 3000 / np.geomspace(1, 400, 14) ** 2
        modes = [t**-0.25 * _springs(rng.normal(size=shape), np.full(n, t)) for t in times]
        return sum(modes), 0.5
    if kind == "percolation":
        labels = ndimage.label(np.pad(rng.random((400, 400)) < 0.5927, 1))[0]
        cluster = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
        path, moves = [rng.choice(np.argwhere(cluster), n)], np.array([[0, 1], [1, 0]])
        for _ in range(2 * n_steps):
            there = path[-1] + rng.choice([*moves, *-moves], n)
            path.append(np.where(cluster[tuple(there.T)][:, None], there, path[-1]))
        return np.stack(path[::2], axis=1).astype(float), 0.70
    fast = kind in ("fbm_super", "levy_walk")
    alpha = rng.uniform(1.3, 1.7) if fast else rng.uniform(0.35, 0.75)
    alphas = (alpha + (kind == "fbm_unequal") * rng.normal(0, 0.08, n)).round(2)
    model = {"ctrw": "ctrw", "levy_walk": "lw"}.get(kind, "fbm")
    steps = np.diff(anodiff.simulate(model, alphas, n_steps + 1, dim=2, rng=rng), axis=1)
    steps *= SUBSTEPS ** (-alphas[:, None, None] / 2) * rng.lognormal(0, 0.3, (n, 1, 1))
    if kind == "fbm_and_stuck":
        steps *= rng.random((n, 1, 1)) > 0.25
    if kind == "fbm_carried":
        steps += rng.normal(0, 0.03 / SUBSTEPS, (n, 1, 2))
    if kind == "fbm_switching":
        flips = (rng.random(shape[:2]) < 1 / time / SUBSTEPS).cumsum(1) + np.arange(n)[:, None]
        steps *= np.where(flips % 2, 0.35, 1)[..., None]
    return steps.cumsum(axis=1), alpha


def simulate_untidy_data_set(kind: str, long: bool, rng: Any) -> tuple[pd.DataFrame, float]:
    """Film 100 tracks of about 120 points, or 1,200 of about 12. Alpha is NaN if ordinary."""
    n_tracks, mean = (100, 120) if long else (1200, 12)
    lengths = (mean // 3 + rng.geometric(1.5 / mean, (n_tracks, 1))).clip(max=3 * mean)
    shape, time = (n_tracks, 3 * mean * SUBSTEPS + 1, 2), rng.uniform(2, max(mean / 6, 4))
    if kind in ORDINARY:
        fine, alpha = _ordinary(kind, shape, time, rng), np.nan
    else:
        fine, alpha = _anomalous(kind, shape, time, rng)
    fine = fine / np.diff(fine[:, ::SUBSTEPS], axis=1).std()
    seen = anodiff.observe(fine, exposure=rng.integers(9) / 8, substeps=SUBSTEPS)[:, : 3 * mean]
    noise = rng.uniform(0.1, 0.5) * rng.lognormal(0, 0.2, (n_tracks, 1, 1))
    stray = rng.random((*seen.shape[:2], 1)) < rng.choice([0, 0, 0.004])
    seen += (noise + 5 * stray) * rng.normal(size=seen.shape) + rng.uniform(
        0, 900, (n_tracks, 1, 2)
    )
    kept = (np.arange(3 * mean) < lengths) & (rng.random(seen.shape[:2]) > rng.choice([0, 0, 0.05]))
    table = pd.DataFrame(dict(zip(("track", "frame"), np.nonzero(kept), strict=True)))
    return table.assign(x=seen[kept][:, 0], y=seen[kept][:, 1]), alpha


def score(tracks: Any, alpha: float) -> dict[str, Any]:
    found, truth = anodiff.identify(tracks), bool(np.isfinite(alpha))
    row = {"anomalous": truth, "answer": found.motion, "Brier": (found.p_anomalous - truth) ** 2}
    row |= {"right": found.anomalous is truth, "wrong side": found.anomalous is (not truth)}
    if truth and found.anomalous:
        row["holds alpha"] = float(found.parameters.eval(f"low <= {alpha} <= high")["alpha"])
    return row


def show(table: pd.DataFrame) -> None:
    kinds = table.groupby("kind", sort=False)
    print(kinds.mean(numeric_only=True).round(2).join(kinds.answer.agg(set)).to_string())
    print(table.groupby("anomalous").mean(numeric_only=True).round(3).to_string())
    print(table.mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    n_films, seed = (int(word) for word in [*sys.argv[1:3], *("6", "2027")[len(sys.argv) - 1 :]])
    rng, cases = np.random.default_rng(seed), product(KINDS, (True, False), range(n_films))
    show(
        pd.DataFrame(
            {"kind": k} | score(*simulate_untidy_data_set(k, long, rng)) for k, long, _ in cases
        )
    )
