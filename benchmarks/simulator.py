"""Can a classifier tell our tracks from the challenge's? ``python -m benchmarks.simulator FOLDER``.

The folder is that of `benchmarks.randi`. An area under the ROC curve of 0.5 means that it cannot.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import anodiff
from benchmarks.randi import load

if __name__ == "__main__":
    for dim in (1, 2, 3):
        theirs = load(Path(sys.argv[1], f"task2_{dim}d.npz"))[0]
        ours = []
        for track in anodiff.benchmark_tracks(len(theirs), dim=dim, rng=dim).tracks:
            steps = np.diff(track, axis=0, prepend=track[:1])
            stored = (steps / np.sqrt(np.mean(steps[1:] ** 2))).astype(np.float16)  # as theirs are
            ours.append(stored.astype(float).cumsum(axis=0))
        features = pd.concat(anodiff.spectral_features(tracks) for tracks in (theirs, ours))
        source = np.repeat([0, 1], len(theirs))
        trees = HistGradientBoostingClassifier(random_state=0)
        area = cross_val_score(trees, features, source, scoring="roc_auc", cv=3).mean()
        print(f"{dim} D: area {area:.3f}")
