"""Compare `classify` with RANDI on the same tracks: ``python -m benchmarks.randi FOLDER``.

The folder holds ``task{1,2}_{1,2,3}d.npz``, made with the AnDi challenge's generator. Each has the
``steps`` of all tracks one after another, each track's ``n_steps``, the ``truth`` (an exponent, or
the index of a model) and RANDI's answer, ``randi`` (an exponent, or five probabilities).
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import anodiff


def load(path: Path) -> tuple[list[Any], Any, Any]:
    with np.load(path) as file:
        pieces = np.split(file["steps"].astype(float), file["n_steps"].cumsum()[:-1])
        return (
            [np.pad(p.cumsum(axis=0), [(1, 0), (0, 0)]) for p in pieces],
            file["truth"],
            file["randi"],
        )


def compare(folder: Path, task: int, dim: int) -> str:
    tracks, truth, randi = load(folder / f"task{task}_{dim}d.npz")
    result = anodiff.classify(tracks, exposure=0)
    if task == 1:
        ours, theirs = np.abs(result["alpha"].to_numpy() - truth), np.abs(randi - truth)
        held = (result["alpha_low"] <= truth + 1e-6) & (truth - 1e-6 <= result["alpha_high"])
        calibration = f"intervals cover {held.mean():.1%}"
    else:
        chances = result.filter(regex="^p_").to_numpy()
        ours, theirs = (1.0 * (p.argmax(axis=1) != truth) for p in (chances, randi))
        sure = chances.max(axis=1)
        gaps = np.bincount((sure * 10).astype(int).clip(max=9), 1 - ours - sure)
        calibration = f"calibration error {np.abs(gaps).sum() / len(truth):.3f}"
    ratio = ours.mean() / theirs.mean()
    error = np.std(ours - ratio * theirs) / np.sqrt(len(truth)) / theirs.mean()
    name = "exponent, MAE" if task == 1 else "model, share wrong"
    less = f"{100 * (1 - ratio):.0f} ± {200 * error:.0f} %"
    return f"| {name} | {dim} | {theirs.mean():.3f} | {ours.mean():.3f} | {less} | {calibration} |"


if __name__ == "__main__":
    print("| task | dim | RANDI | classify | less error | calibration |\n|---|---|---|---|---|---|")
    for task, dim in product((1, 2), (1, 2, 3)):
        print(compare(Path(sys.argv[1]), task, dim), flush=True)
