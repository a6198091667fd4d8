"""How often `identify` is right about untidy experiments, which mix motions and have flaws.

Usage: ``python -m benchmarks.untidy [N_DATA_SETS [SEED]]``

N_DATA_SETS is the number of data sets of each kind and size. The simulators here share no code with
`anodiff.models.experiments`, which trained the network.

Paths have the shape (n_tracks, n_positions, 2), with SUBSTEPS positions per frame, and times are in
frames. docs/benchmarks.md quotes results for fixed seeds, so the order of the random draws must not
change. That is why some values are drawn even for the kinds that do not use them.
"""

import argparse
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import ndimage
from scipy.signal import lfilter

import anodiff
from benchmarks.data_sets import SUBSTEPS, simulate_paths, with_unit_increments

ORDINARY = (
    "wandering_d",  # the diffusion coefficient changes smoothly
    "three_states",
    "unequal_wells",  # each track has its own harmonic trap
    "caged_and_free",
    "moving_tether",  # a trap whose centre diffuses
    "hopping",  # compartments with partly permeable fences
    "brief_traps",  # free motion alternates with periods in a trap
    "unequal_speeds",  # directed motion
    "some_carried",  # only some of the tracks are directed
    "run_and_pause",
    "unequal_swimmers",
)
ANOMALOUS = (
    "fbm_unequal",  # each track has its own exponent
    "fbm_super",  # superdiffusive FBM
    "fbm_and_stuck",  # a quarter of the tracks are immobile
    "fbm_carried",  # each track has a slow drift
    "fbm_switching",  # the size of the increments switches between two values
    "polymer",
    "percolation",
    "ctrw",
    "levy_walk",
)
KINDS = ORDINARY + ANOMALOUS

# The critical occupation probability of site percolation on a square lattice.
PERCOLATION_THRESHOLD = 0.5927

# 2 / d_w, for the walk dimension d_w = 2.87 of a critical cluster in two dimensions.
PERCOLATION_ALPHA = 0.70

# The exponent of a monomer in a Rouse chain.
POLYMER_ALPHA = 0.5

Shape = tuple[int, int, int]


def simulate_untidy_data_set(kind: str, long: bool, rng: Generator) -> tuple[pd.DataFrame, float]:
    """Return a table of tracks and the true exponent, which is NaN for an ordinary motion.

    If `long`, there are 100 tracks of about 120 points. Otherwise there are 1,200 of about 12.
    """
    n_tracks, mean_length = (100, 120) if long else (1200, 12)
    n_frames = 3 * mean_length
    lengths = mean_length // 3 + rng.geometric(1.5 / mean_length, (n_tracks, 1))
    time_scale = rng.uniform(2, max(mean_length / 6, 4))

    shape = (n_tracks, n_frames * SUBSTEPS + 1, 2)
    if kind in ORDINARY:
        paths = _ordinary_paths(kind, shape, time_scale, rng)
        alpha = np.nan
    else:
        paths, alpha = _anomalous_paths(kind, shape, time_scale, rng)
    tracks = _observe(with_unit_increments(paths), n_frames, rng)

    # One data set in three has gaps.
    uniforms = rng.random((n_tracks, n_frames))
    missing_fraction = rng.choice([0, 0, 0.05])
    is_kept = (np.arange(n_frames) < lengths) & (uniforms > missing_fraction)
    track_index, frame = np.nonzero(is_kept)
    x, y = tracks[is_kept].T
    return pd.DataFrame({"track": track_index, "frame": frame, "x": x, "y": y}), alpha


def _observe(paths: np.ndarray, n_frames: int, rng: Generator) -> np.ndarray:
    """Record paths with a random exposure, and a different localisation error in each track."""
    n_tracks = len(paths)
    exposure = rng.integers(SUBSTEPS + 1) / SUBSTEPS
    tracks = anodiff.observe(paths, exposure=exposure, substeps=SUBSTEPS)[:, :n_frames]
    median_error = rng.uniform(0.1, 0.5)
    errors = median_error * rng.lognormal(0, 0.2, (n_tracks, 1, 1))

    # One data set in three has a few outliers.
    uniforms = rng.random((n_tracks, n_frames, 1))
    outlier_fraction = rng.choice([0, 0, 0.004])
    is_outlier = uniforms < outlier_fraction

    noise = (errors + 5 * is_outlier) * rng.normal(size=tracks.shape)
    origins = rng.uniform(0, 900, (n_tracks, 1, 2))
    return tracks + (noise + origins)


def simulate_hop_diffusion(
    rng: Generator, shape: Shape, side: float, p_crossing: float
) -> np.ndarray:
    """Simulate Brownian paths in a square grid of fences that are `side` apart.

    A substep that would cross a fence is accepted with probability `p_crossing`.
    """
    paths = rng.uniform(0, side, shape)
    increments = rng.normal(0, SUBSTEPS**-0.5, shape)
    may_cross = rng.random(shape) < p_crossing
    for step in range(1, shape[1]):
        current = paths[:, step - 1]
        proposed = current + increments[:, step]
        stays_inside = current // side == proposed // side
        paths[:, step] = np.where(may_cross[:, step] | stays_inside, proposed, current)
    return paths


def _harmonic_traps(increments: np.ndarray, relaxation_times: np.ndarray) -> np.ndarray:
    """Return stationary paths in traps, with one relaxation time for each track."""
    correlations = np.exp(-1 / SUBSTEPS / np.ravel(relaxation_times))
    innovations = increments.copy()
    innovations[:, 0] /= np.sqrt(1 - correlations**2)[:, None]

    paths = np.empty_like(innovations)
    for track, correlation in enumerate(correlations):
        paths[track] = lfilter([1], [1, -correlation], innovations[track], axis=0)
    return paths


def _brief_traps(increments: np.ndarray, is_trapped: np.ndarray) -> np.ndarray:
    """Return paths that are pulled back, while trapped, to where the trapping began."""
    paths = increments.copy()
    centres = increments[:, 0]
    for step in range(1, paths.shape[1]):
        previous = paths[:, step - 1]
        centres = np.where(is_trapped[:, step, None], centres, previous)
        paths[:, step] += previous + (centres - previous) / SUBSTEPS
    return paths


def _count_switches(shape: Shape, dwell_time: float, rng: Generator) -> np.ndarray:
    """Return the number of random switches so far, with shape (n_tracks, n_positions)."""
    switches = rng.random(shape[:2]) < 1 / dwell_time / SUBSTEPS
    return switches.cumsum(axis=1)


def _ordinary_paths(kind: str, shape: Shape, time_scale: float, rng: Generator) -> np.ndarray:
    n_tracks = shape[0]
    increments = rng.normal(0, SUBSTEPS**-0.5, shape)
    track_factors = rng.lognormal(0, 0.4, (n_tracks, 1, 1))
    uniforms = rng.random((n_tracks, 1, 1))
    is_in_minority = uniforms < rng.uniform(0.25, 0.5)

    angles = rng.uniform(0, 2 * np.pi, (n_tracks, 1))
    headings = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    drift_per_substep = rng.uniform(0.4, 1.2) * headings / SUBSTEPS

    # This count, modulo 2 or 3, is a state. Its random start makes the states equally likely.
    switch_counts = _count_switches(shape, time_scale, rng)
    switch_counts += rng.integers(6, size=(n_tracks, 1))
    is_active = switch_counts % 2 == 1

    if kind == "hopping":
        p_crossing = rng.uniform(0.01, 0.04)
        return simulate_hop_diffusion(rng, shape, np.sqrt(4 * time_scale), p_crossing)
    if kind == "brief_traps":
        return _brief_traps(increments, is_active)
    if kind == "unequal_swimmers":
        swimmers, _ = simulate_paths("swimming", n_tracks, shape[1] // SUBSTEPS, 2, rng)
        return track_factors * swimmers

    trapped = _harmonic_traps(increments, time_scale * track_factors)
    anchor_step_size = rng.uniform(0.2, 0.5)
    anchor_increments = rng.permuted(increments, axis=1)
    if kind == "unequal_wells":
        return trapped
    if kind == "caged_and_free":
        return np.where(is_in_minority, trapped, increments.cumsum(axis=1))
    if kind == "moving_tether":
        return trapped + anchor_step_size * anchor_increments.cumsum(axis=1)

    if kind == "wandering_d":
        # Another track's trapped path serves as an independent, smooth logarithm of the step size.
        step_sizes = np.exp(trapped[::-1, :, :1] / np.sqrt(2 * time_scale))
        increments = step_sizes * increments
    elif kind == "three_states":
        step_sizes = np.take([0.1, 0.4, 1.5], switch_counts % 3)
        increments = step_sizes[..., None] * increments
    elif kind == "unequal_speeds":
        increments = increments + track_factors * drift_per_substep
    elif kind == "some_carried":
        increments = increments + is_in_minority * drift_per_substep
    elif kind == "run_and_pause":
        increments = 0.3 * increments + 2 * is_active[..., None] * drift_per_substep
    else:
        raise ValueError(f"{kind!r} is not one of the ordinary kinds {ORDINARY}.")
    return increments.cumsum(axis=1)


def _polymer_paths(shape: Shape, rng: Generator) -> np.ndarray:
    """Simulate a monomer as a sum of Rouse modes, with logarithmically spaced mode numbers."""
    mode_numbers = np.geomspace(1, 400, 14)
    paths = np.zeros(shape)
    for relaxation_time in 3000 / mode_numbers**2:
        mode = _harmonic_traps(rng.normal(size=shape), np.full(shape[0], relaxation_time))
        paths += relaxation_time**-0.25 * mode
    return paths


def _percolation_paths(shape: Shape, rng: Generator) -> np.ndarray:
    """Simulate random walks on the largest cluster of a lattice at the percolation threshold."""
    n_tracks, n_positions, _ = shape
    is_open = rng.random((400, 400)) < PERCOLATION_THRESHOLD
    # A border of closed sites keeps the walkers inside the lattice. Closed sites get the label 0.
    labels, _ = ndimage.label(np.pad(is_open, 1))
    cluster_sizes = np.bincount(labels.ravel())[1:]
    is_in_cluster = labels == 1 + cluster_sizes.argmax()

    # Each walker attempts two moves in each substep.
    moves = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
    sites = [rng.choice(np.argwhere(is_in_cluster), n_tracks)]
    for _ in range(2 * (n_positions - 1)):
        proposed = sites[-1] + rng.choice(moves, n_tracks)
        is_allowed = is_in_cluster[proposed[:, 0], proposed[:, 1]]
        sites.append(np.where(is_allowed[:, None], proposed, sites[-1]))
    return np.stack(sites[::2], axis=1).astype(float)


def _anomalous_paths(
    kind: str, shape: Shape, time_scale: float, rng: Generator
) -> tuple[np.ndarray, float]:
    """Return the paths and their exponent."""
    if kind == "polymer":
        return _polymer_paths(shape, rng), POLYMER_ALPHA
    if kind == "percolation":
        return _percolation_paths(shape, rng), PERCOLATION_ALPHA

    n_tracks, n_positions, _ = shape
    is_superdiffusive = kind in ("fbm_super", "levy_walk")
    alpha = rng.uniform(1.3, 1.7) if is_superdiffusive else rng.uniform(0.35, 0.75)
    deviations = rng.normal(0, 0.08, n_tracks)
    if kind != "fbm_unequal":
        deviations[:] = 0
    alphas = np.round(alpha + deviations, 2)

    model = {"ctrw": "ctrw", "levy_walk": "lw"}.get(kind, "fbm")
    paths = anodiff.simulate(model, alphas, n_positions, dim=2, rng=rng)
    increments = np.diff(paths, axis=1)
    track_factors = rng.lognormal(0, 0.3, (n_tracks, 1, 1))
    increments *= SUBSTEPS ** (-alphas[:, None, None] / 2) * track_factors

    if kind == "fbm_and_stuck":
        is_mobile = rng.random((n_tracks, 1, 1)) > 0.25
        increments *= is_mobile
    elif kind == "fbm_carried":
        increments += rng.normal(0, 0.03 / SUBSTEPS, (n_tracks, 1, 2))
    elif kind == "fbm_switching":
        # Adding the track's index starts half of the tracks in each state.
        switch_counts = _count_switches(shape, time_scale, rng) + np.arange(n_tracks)[:, None]
        step_sizes = np.where(switch_counts % 2 == 1, 0.35, 1)
        increments *= step_sizes[..., None]
    return increments.cumsum(axis=1), alpha


def score_data_set(tracks: pd.DataFrame, alpha: float) -> dict[str, Any]:
    """Identify one data set, and return one row of scores. An undecided answer is on no side."""
    result = anodiff.identify(tracks)
    is_anomalous = bool(np.isfinite(alpha))
    row = {
        "anomalous": is_anomalous,
        "answer": result.motion,
        "Brier": (result.p_anomalous - is_anomalous) ** 2,
        "right": result.anomalous is is_anomalous,
        "wrong side": result.anomalous is (not is_anomalous),
    }
    if is_anomalous and result.anomalous:
        fitted = result.parameters.loc["alpha"]
        row["covers alpha"] = float(fitted.low <= alpha <= fitted.high)
    return row


def print_scores(table: pd.DataFrame) -> None:
    """Print the mean scores of each kind, of the ordinary and anomalous kinds, and of all."""
    by_kind = table.groupby("kind", sort=False)
    means = by_kind.mean(numeric_only=True).round(2)
    answers = by_kind["answer"].agg(set)
    print(means.join(answers).to_string())
    print(table.groupby("anomalous").mean(numeric_only=True).round(3).to_string())
    print(table.mean(numeric_only=True).round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description="Score identify on untidy experiments.")
    parser.add_argument("n_data_sets", nargs="?", type=int, default=6)
    parser.add_argument("seed", nargs="?", type=int, default=2027)
    arguments = parser.parse_args()

    rng = np.random.default_rng(arguments.seed)
    rows = []
    for kind, long in product(KINDS, (True, False)):
        for _ in range(arguments.n_data_sets):
            tracks, alpha = simulate_untidy_data_set(kind, long, rng)
            rows.append({"kind": kind} | score_data_set(tracks, alpha))
    print_scores(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
