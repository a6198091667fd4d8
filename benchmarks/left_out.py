"""What the network makes of kinds that it never met: ``python -m benchmarks.left_out FOLDER``.

FOLDER holds the examples that ``python -m anodiff.training motion`` left in its checkpoints.
Each network is trained, more briefly than the shipped one, without a third of the compound kinds.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from anodiff.fit.network import CLASSES
from anodiff.models.experiments.experiment import KINDS
from anodiff.models.motions import ANOMALOUS
from anodiff.training.motion import examples, fit, split_examples

FOLDS = (
    ("run_and_pause", "bacterium", "percolation", "fbm_and_stuck", "wandering_d"),
    ("brief_traps", "moving_tether", "some_carried", "polymer", "trapped_fbm"),
    ("hopping", "caged_and_free", "fbm_switching", "fbm_carried", "aged_ctrw"),
)
N_PARTS, EPOCHS = 100, 10

if __name__ == "__main__":
    rows = np.vstack([examples(0, part, Path(sys.argv[1])) for part in range(N_PARTS)])
    kinds, scores = np.array(list(KINDS))[rows[:, -2].astype(int)], []
    weights = np.array([*np.isin(CLASSES[:-1], ANOMALOUS), 0.5])
    for fold in FOLDS:
        with tempfile.TemporaryDirectory() as folder:
            network = fit(rows[~(unseen := np.isin(kinds, fold))], Path(folder), 0, EPOCHS)
        inputs, labels = split_examples(rows[unseen], np.random.default_rng(0))
        chances = softmax(np.asarray(network(inputs))[:, : len(CLASSES)], axis=1) @ weights
        misses = abs(chances - weights[labels[:, 0].astype(int)])
        scores += zip(kinds[unseen], misses <= 0.1, misses >= 0.9, strict=True)
    table = pd.DataFrame(scores, columns=["kind", "right", "wrong side"]).groupby("kind").mean()
    print(table.round(2).to_string(), table.mean().round(3).to_string(), sep="\n")
