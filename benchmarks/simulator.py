"""Test whether a classifier can tell our simulated tracks from those of the AnDi challenge.

Usage: ``python -m benchmarks.simulator FOLDER``

`benchmarks.randi` describes FOLDER. The score is the cross-validated area under the ROC curve. An
area of 0.5 means that the classifier cannot tell the two simulators apart.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import anodiff
from benchmarks.randi import load_task


def round_as_stored(track: np.ndarray) -> np.ndarray:
    """Normalise a track's increments and round them to 16 bits, as in the challenge's files.

    Otherwise the classifier could recognise those tracks by their rounding.
    """
    increments = np.diff(track, axis=0, prepend=track[:1])
    step_size = np.sqrt(np.mean(increments[1:] ** 2))
    rounded = (increments / step_size).astype(np.float16)
    return rounded.astype(float).cumsum(axis=0)


def area_under_roc_curve(folder: Path, dim: int) -> float:
    """Score boosted trees that predict a track's simulator from its spectral features."""
    their_tracks = load_task(folder / f"task2_{dim}d.npz").tracks
    n_tracks = len(their_tracks)
    simulated = anodiff.benchmark_tracks(n_tracks, dim=dim, rng=dim)
    our_tracks = [round_as_stored(track) for track in simulated.tracks]

    their_features = anodiff.spectral_features(their_tracks)
    our_features = anodiff.spectral_features(our_tracks)
    features = pd.concat([their_features, our_features])
    is_ours = np.repeat([0, 1], n_tracks)

    classifier = HistGradientBoostingClassifier(random_state=0)
    areas = cross_val_score(classifier, features, is_ours, scoring="roc_auc", cv=3)
    return areas.mean()


def main(folder: Path) -> None:
    for dim in (1, 2, 3):
        print(f"{dim} D: area {area_under_roc_curve(folder, dim):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
