"""Compare `classify` with RANDI on the same tracks.

Usage: ``python -m benchmarks.randi FOLDER``

FOLDER holds the files ``task{1,2}_{1,2,3}d.npz``, made with the AnDi challenge's generator. Task 1
is to estimate the exponent, and task 2 is to name the model. Each file has four arrays:

- ``steps``: the increments of all the tracks, one track after another.
- ``n_steps``: the number of increments in each track.
- ``truth``: each track's exponent (task 1), or the index of its model (task 2).
- ``randi``: RANDI's answer, which is an exponent (task 1) or five probabilities (task 2).
"""

import sys
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import anodiff

# A true exponent at the end of the allowed range may differ from an interval's limit by rounding.
ROUNDING = 1e-6

N_CONFIDENCE_BINS = 10


class Task(NamedTuple):
    """The contents of one file."""

    tracks: list[np.ndarray]
    truth: np.ndarray
    randi: np.ndarray


def load_task(path: Path) -> Task:
    """Read one file, and sum its increments into tracks that start at the origin."""
    with np.load(path) as file:
        boundaries = file["n_steps"].cumsum()[:-1]
        tracks = []
        for increments in np.split(file["steps"].astype(float), boundaries):
            tracks.append(np.pad(increments.cumsum(axis=0), [(1, 0), (0, 0)]))
        return Task(tracks, file["truth"], file["randi"])


def coverage(result: pd.DataFrame, alphas: np.ndarray) -> float:
    """Return the fraction of the intervals that contain the true exponent."""
    above_low = result["alpha_low"] <= alphas + ROUNDING
    below_high = alphas - ROUNDING <= result["alpha_high"]
    return np.mean(above_low & below_high)


def calibration_error(probabilities: np.ndarray, models: np.ndarray) -> float:
    """Return the expected calibration error.

    The tracks are binned by the probability of the predicted model. The result is the absolute
    difference between accuracy and mean probability in a bin, averaged over the tracks.
    """
    confidence = probabilities.max(axis=1)
    is_correct = probabilities.argmax(axis=1) == models
    bins = (confidence * N_CONFIDENCE_BINS).astype(int).clip(max=N_CONFIDENCE_BINS - 1)
    differences = np.bincount(bins, weights=is_correct - confidence)
    return np.abs(differences).sum() / len(models)


def error_reduction(our_errors: np.ndarray, randi_errors: np.ndarray) -> str:
    """Describe how much smaller our mean error is, with two standard errors.

    The standard error of the ratio of the paired means comes from the delta method.
    """
    ratio = our_errors.mean() / randi_errors.mean()
    residuals = our_errors - ratio * randi_errors
    standard_error = residuals.std() / np.sqrt(len(residuals)) / randi_errors.mean()
    return f"{100 * (1 - ratio):.0f} ± {200 * standard_error:.0f} %"


def compare(folder: Path, task_number: int, dim: int) -> str:
    """Return one row of the Markdown table."""
    task = load_task(folder / f"task{task_number}_{dim}d.npz")
    result = anodiff.classify(task.tracks, exposure=0)
    if task_number == 1:
        name = "exponent, MAE"
        our_errors = np.abs(result["alpha"].to_numpy() - task.truth)
        randi_errors = np.abs(task.randi - task.truth)
        calibration = f"intervals cover {coverage(result, task.truth):.1%}"
    else:
        name = "model, fraction wrong"
        probabilities = result.filter(regex="^p_").to_numpy()
        our_errors = probabilities.argmax(axis=1) != task.truth
        randi_errors = task.randi.argmax(axis=1) != task.truth
        calibration = f"calibration error {calibration_error(probabilities, task.truth):.3f}"

    cells = [
        name,
        str(dim),
        f"{randi_errors.mean():.3f}",
        f"{our_errors.mean():.3f}",
        error_reduction(our_errors, randi_errors),
        calibration,
    ]
    return f"| {' | '.join(cells)} |"


def main(folder: Path) -> None:
    print("| task | dim | RANDI | classify | less error | calibration |")
    print("|---|---|---|---|---|---|")
    for task_number, dim in product((1, 2), (1, 2, 3)):
        print(compare(folder, task_number, dim), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
