"""How often `identify` is right.

Usage: ``python -m benchmarks.identify [N_DATA_SETS [SEED [PART ...]]]``

N_DATA_SETS is the number of data sets of each kind and size. The parts are:

- ``1``, ``2`` and ``3``: every kind in `benchmarks.data_sets`, in that number of dimensions.
- ``cameras``: Brownian motion and FBM, each with one fault of the camera or the tracker.
- ``settling``: Brownian states whose occupancies are not yet in equilibrium.
"""

import argparse
import time
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import anodiff
from benchmarks.data_sets import (
    ANOMALOUS,
    LONG_SIZE,
    MOTION,
    ORDINARY,
    SETTLING,
    SHORT_SIZE,
    SUBSTEPS,
    short_track_lengths,
    simulate_data_set,
    simulate_paths,
    simulate_settling_states,
)

PARTS = ("2", "1", "3", "cameras", "settling")

FAULTS = (
    "thin focus",  # 30 % are bound; the free particles are lost sooner and have larger errors
    "wrong links",  # 1.5 % of the increments jump to another particle
    "neighbours",  # 1.5 % of the points belong to another particle
    "pixels",  # positions are rounded
    "coarse pixels",
    "by axis",  # the localisation error differs between x and y
    "by point",  # the localisation error differs from point to point
    "by point, stated",  # the same, and the table has columns that give the errors
    "lag",  # each frame holds a quarter of the previous frame
    "bleaching",  # the localisation error grows along each track
    "gaps",  # 10 % of the points are missing
)

# In units of one increment, like every length here.
PIXEL_SIZES = {"pixels": 1.5, "coarse pixels": 3.5}


def simulate_with_fault(fault: str, alpha: float, long: bool, rng: Generator) -> pd.DataFrame:
    """Simulate a table of FBM with a full exposure, a localisation error of 0.3, and one fault."""
    n_tracks, n_frames = LONG_SIZE if long else SHORT_SIZE
    paths = anodiff.simulate("fbm", alpha, n_frames * SUBSTEPS, n_tracks=n_tracks, dim=2, rng=rng)
    tracks = anodiff.observe(paths / SUBSTEPS ** (alpha / 2), exposure=1, substeps=SUBSTEPS)
    lengths = np.full((n_tracks, 1), n_frames) if long else short_track_lengths(n_tracks, rng)
    frames = np.arange(n_frames)

    errors = np.full(tracks.shape, 0.3)
    if fault == "thin focus":
        is_free = rng.random((n_tracks, 1, 1)) > 0.3
        tracks = tracks * is_free
        half_depth = 8 if long else 3
        lengths = np.minimum(_frames_in_focus(is_free, n_frames, half_depth, rng), 2 * lengths)
        errors *= (1 + 0.3 * is_free) * rng.lognormal(0, 0.3, is_free.shape)
    elif fault == "by axis":
        errors *= [0.7, 2]
    elif fault in ("by point", "by point, stated"):
        errors *= rng.lognormal(0, 0.6, (n_tracks, n_frames, 1))
    elif fault == "bleaching":
        growth = 1 + 1.5 * frames / lengths
        errors *= growth[..., None]

    # The jumps and the gaps are drawn for every fault, so that each seed keeps its data sets.
    jumps = _rare_jumps(tracks.shape, rng)
    if fault == "wrong links":
        tracks += jumps.cumsum(axis=1)
    elif fault == "neighbours":
        tracks += jumps
    elif fault == "lag":
        tracks[:, 1:] = 0.75 * tracks[:, 1:] + 0.25 * tracks[:, :-1]

    noise = errors * rng.standard_normal(tracks.shape)
    origins = rng.uniform(100, 900, (n_tracks, 1, 2))
    tracks += noise + origins
    if fault in PIXEL_SIZES:
        pixel_size = PIXEL_SIZES[fault]
        tracks = pixel_size * np.round(tracks / pixel_size)

    missing_fraction = 0.1 if fault == "gaps" else 0
    is_detected = rng.random((n_tracks, n_frames)) > missing_fraction
    is_kept = (frames < lengths) & is_detected
    track_index, frame = np.nonzero(is_kept)
    table = pd.DataFrame({"track": track_index, "frame": frame})
    table[["x", "y"]] = tracks[is_kept]
    if fault == "by point, stated":
        table[["x_error", "y_error"]] = errors[is_kept]
    return table


def _frames_in_focus(
    is_free: np.ndarray, n_frames: int, half_depth: float, rng: Generator
) -> np.ndarray:
    """Return a column with the number of frames before each particle first leaves the focus."""
    paths, _ = simulate_paths("brownian", len(is_free), n_frames, 1, rng)
    axial_displacements = paths[:, 1::SUBSTEPS] * is_free
    start_heights = rng.uniform(-half_depth, half_depth, is_free.shape)
    is_in_focus = np.abs(axial_displacements + start_heights) < half_depth
    return is_in_focus.cumprod(axis=1).sum(axis=1)


def _rare_jumps(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """Return Gaussian jumps with a size of 2 to 10 at 1.5 % of the points, and zero elsewhere."""
    per_point = (*shape[:2], 1)
    has_jump = rng.random(per_point) < 0.015
    normals = rng.normal(size=shape)
    sizes = rng.uniform(2, 10, per_point)
    return has_jump * normals * sizes


def score_data_set(kind: str, long: bool, dim: int, rng: Generator) -> dict[str, Any]:
    """Simulate and identify one data set, and return one row of scores."""
    tracks, truth = simulate_data_set(kind, long, rng, dim)
    start = time.process_time()
    result = anodiff.identify(tracks)
    parameters = result.parameters
    seconds = time.process_time() - start

    is_right = result.motion == MOTION.get(kind, kind)
    # `anomalous` is None if undecided, which counts as neither side.
    wrong_verdict = kind in ORDINARY
    row = {
        "kind": kind,
        "long": long,
        "dim": dim,
        "answer": result.motion,
        "right": is_right,
        "wrong side": result.anomalous is wrong_verdict,
        "seconds": seconds,
    }
    if is_right:
        for name, value in truth.items():
            row[f"covers {name}"] = float(parameters.low[name] <= value <= parameters.high[name])
    return row


def count_answers(answers: pd.Series) -> str:
    """List each answer with its count, such as "fbm 4, undecided 1"."""
    counts = answers.value_counts()
    return ", ".join(f"{answer} {count}" for answer, count in counts.items())


def report_motions(dim: int, n_data_sets: int, rng: Generator) -> None:
    """Print how often each motion is named, and how often its intervals contain the true values."""
    rows = []
    for long, kind in product((True, False), ORDINARY + ANOMALOUS):
        for _ in range(n_data_sets):
            rows.append(score_data_set(kind, long, dim, rng))
    table = pd.DataFrame(rows)
    table["covers"] = table.filter(like="covers").mean(axis=1)

    by_size = table.groupby("long").mean(numeric_only=True)
    print(f"{dim} D\n", by_size.T.round(3).to_string())

    by_kind = table.groupby(["long", "kind"], sort=False)
    means = by_kind[["covers", "seconds"]].mean().round(2)
    answers = by_kind["answer"].agg(count_answers)
    print(means.join(answers).to_string(), flush=True)


def report_cameras(n_data_sets: int, rng: Generator) -> None:
    """Print whether each fault makes Brownian motion look anomalous, or hides FBM."""
    rows = []
    for fault, long in product(FAULTS, (True, False)):
        for _ in range(n_data_sets):
            brownian = anodiff.identify(simulate_with_fault(fault, 1, long, rng))
            fbm = anodiff.identify(simulate_with_fault(fault, 0.6, long, rng))
            row = {
                "fault": fault,
                "long": long,
                "Brownian called anomalous": brownian.anomalous is True,
                "Brownian called ordinary": brownian.anomalous is False,
                "FBM called anomalous": fbm.anomalous is True,
                "FBM's alpha": fbm.scales.alpha.get(0),
                "answers for Brownian": brownian.motion,
                "answers for FBM": fbm.motion,
            }
            rows.append(row)

    by_fault = pd.DataFrame(rows).groupby(["fault", "long"], sort=False)
    means = by_fault.mean(numeric_only=True).round(2)
    answers = by_fault[["answers for Brownian", "answers for FBM"]].agg(count_answers)
    print(means.join(answers).to_string())


def report_settling(n_data_sets: int, rng: Generator) -> None:
    """Print the motion that is named for settling states, and whether it is called anomalous."""
    for kind, long in product(SETTLING, (True, False)):
        answers = []
        for _ in range(n_data_sets):
            result = anodiff.identify(simulate_settling_states(kind, long, rng))
            answers.append(f"{result.motion} {result.anomalous}")
        print(kind, long, count_answers(pd.Series(answers)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how often identify is right.")
    parser.add_argument("n_data_sets", nargs="?", type=int, default=10)
    parser.add_argument("seed", nargs="?", type=int, default=2027)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    arguments = parser.parse_args()

    rng = np.random.default_rng(arguments.seed)
    for part in arguments.parts:
        if part == "settling":
            report_settling(arguments.n_data_sets, rng)
        elif part == "cameras":
            report_cameras(arguments.n_data_sets, rng)
        else:
            report_motions(int(part), arguments.n_data_sets, rng)


if __name__ == "__main__":
    main()
