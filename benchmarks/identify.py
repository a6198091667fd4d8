"""How often `identify` is right: ``python -m benchmarks.identify [N_FILMS [SEED [PART ...]]]``.

The parts are the dimensions 1, 2 and 3, ``cameras`` and ``settling``. N_FILMS is for each kind and
size of film.
"""

import sys
import time
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import anodiff
from benchmarks.data_sets import (
    ANOMALOUS,
    MOTION,
    ORDINARY,
    SETTLING,
    SUBSTEPS,
    simulate_data_set,
    simulate_paths,
    simulate_settling_states,
)

FAULTS = ("thin focus", "wrong links", "neighbours", "pixels", "coarse pixels", "by axis")
FAULTS += ("by point", "by point, stated", "lag", "bleaching", "gaps")


def score(kind: str, long: bool, dim: int, rng: Any) -> dict[str, Any]:
    tracks, truth = simulate_data_set(kind, long, rng, dim)
    start = time.process_time()
    found = anodiff.identify(tracks)
    table, seconds = found.parameters, time.process_time() - start
    right = found.motion == MOTION.get(kind, kind)
    held = {
        f"covers {name}": float(table.low[name] <= value <= table.high[name])
        for name, value in truth.items()
        if right
    }
    wrong_side = found.anomalous is (kind in ORDINARY)
    labels = {"kind": kind, "long": long, "dim": dim, "answer": found.motion}
    return labels | {"right": right, "wrong side": wrong_side, "seconds": seconds} | held


def simulate_with_fault(fault: str, alpha: float, long: bool, rng: Any) -> Any:
    """Film FBM with noise of 0.3 steps and full exposure, and one more fault."""
    n_tracks, n_frames = (150, 100) if long else (2000, 40)
    fine = anodiff.simulate("fbm", alpha, n_frames * SUBSTEPS, n_tracks=n_tracks, dim=2, rng=rng)
    seen = anodiff.observe(fine / SUBSTEPS ** (alpha / 2), exposure=1, substeps=SUBSTEPS)
    frames, errors = np.arange(n_frames)[:, None], np.full(seen.shape, 0.3)
    lengths = np.full((n_tracks, 1), n_frames) if long else 3 + rng.geometric(1 / 6, (n_tracks, 1))
    if fault == "thin focus":  # 30 % are bound, and the free ones are lost sooner and are noisier
        free = rng.random((n_tracks, 1, 1)) > 0.3
        depth = simulate_paths("brownian", n_tracks, n_frames, 1, rng)[0][:, 1::SUBSTEPS] * free
        reach = 8 if long else 3
        inside = np.abs(depth + rng.uniform(-reach, reach, free.shape)) < reach
        seen, lengths = seen * free, np.minimum(inside.cumprod(axis=1).sum(axis=1), 2 * lengths)
        errors *= (1 + 0.3 * free) * rng.lognormal(0, 0.3, free.shape)
    errors *= {
        "by axis": np.array([0.7, 2]),
        "bleaching": 1 + 1.5 * frames / np.maximum(lengths[..., None], 1),
    }.get(fault, rng.lognormal(0, 0.6, seen[..., :1].shape) if "by point" in fault else 1)
    struck = rng.random(seen[..., :1].shape) < 0.015
    leaps = struck * rng.normal(size=seen.shape) * rng.uniform(2, 10, struck.shape)
    seen += {"wrong links": leaps.cumsum(axis=1), "neighbours": leaps}.get(fault, 0)
    if fault == "lag":
        seen[:, 1:] = 0.75 * seen[:, 1:] + 0.25 * seen[:, :-1]
    seen += errors * rng.standard_normal(seen.shape) + rng.uniform(100, 900, (n_tracks, 1, 2))
    if pixel := {"pixels": 1.5, "coarse pixels": 3.5}.get(fault):
        seen = pixel * np.round(seen / pixel)
    kept = (lengths > frames.T) & (rng.random(seen.shape[:2]) > 0.1 * (fault == "gaps"))
    table = pd.DataFrame(dict(zip(("track", "frame"), np.nonzero(kept), strict=True)))
    table[["x", "y"]] = seen[kept]
    if fault.endswith("stated"):
        table[["x_error", "y_error"]] = errors[kept]
    return table


def cameras(n_films: int, rng: Any) -> pd.DataFrame:
    rows = []
    for fault, long, _ in product(FAULTS, (True, False), range(n_films)):
        plain, slow = (
            anodiff.identify(simulate_with_fault(fault, alpha, long, rng)) for alpha in (1, 0.6)
        )
        rows.append((fault, long, plain.anomalous is True, plain.anomalous is False))
        rows[-1] += (slow.anomalous is True, slow.scales.alpha.get(0), plain.motion, slow.motion)
    names = ["fault", "long", "false claims", "cleared", "FBM found", "its alpha", "1", "0.6"]
    return pd.DataFrame(rows, columns=names)


def tally(answers: pd.Series) -> str:
    return ", ".join(f"{name} {n}" for name, n in answers.value_counts().items())


if __name__ == "__main__":
    n_films, seed = (int(word) for word in [*sys.argv[1:3], *("10", "2027")[len(sys.argv) - 1 :]])
    rng = np.random.default_rng(seed)
    for part in sys.argv[3:] or ["2", "1", "3", "cameras", "settling"]:
        if part == "settling":
            for kind, long in product(SETTLING, (True, False)):
                films = (
                    anodiff.identify(simulate_settling_states(kind, long, rng))
                    for _ in range(n_films)
                )
                print(kind, long, tally(pd.Series(f"{f.motion} {f.anomalous}" for f in films)))
            continue
        if part == "cameras":
            groups = cameras(n_films, rng).groupby(["fault", "long"], sort=False)
            print(
                groups.mean(numeric_only=True)
                .round(2)
                .join(groups[["1", "0.6"]].agg(tally))
                .to_string()
            )
            continue
        cases = product((True, False), ORDINARY + ANOMALOUS, range(n_films))
        table = pd.DataFrame(score(kind, long, int(part), rng) for long, kind, _ in cases)
        covers = table.filter(like="covers")
        table["covers"] = covers.mean(axis=1)
        print(f"{part} D\n", table.groupby("long").mean(numeric_only=True).T.round(3).to_string())
        groups = table.groupby(["long", "kind"], sort=False)
        shown = groups[["covers", "seconds"]].mean().round(2).join(groups.answer.agg(tally))
        print(shown.to_string(), flush=True)
