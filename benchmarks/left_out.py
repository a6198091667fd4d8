"""How well the network of `identify` judges kinds of experiment that it was not trained on.

Usage: ``python -m benchmarks.left_out FOLDER``

FOLDER holds the examples that ``python -m anodiff.training motion`` left in its checkpoints. This
is a three-fold cross-validation over the kinds that combine several motions. Each network is
trained without one fold, and more briefly than the network in the package.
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
SEED = 0
N_PARTS = 100  # the number of files of examples to read
EPOCHS = 10

# The column of an example that holds the index of its kind.
KIND_COLUMN = -2

# The probability of anomalous diffusion, given each class. The last class is "none of these",
# which says nothing either way.
P_ANOMALOUS_BY_CLASS = np.array([*np.isin(CLASSES[:-1], ANOMALOUS), 0.5])


def probability_errors(training_rows: np.ndarray, test_rows: np.ndarray) -> np.ndarray:
    """Train a network, and return the error in its P(anomalous) for each test example."""
    with tempfile.TemporaryDirectory() as checkpoints:
        network = fit(training_rows, Path(checkpoints), SEED, EPOCHS)

    inputs, labels = split_examples(test_rows, np.random.default_rng(SEED))
    logits = np.asarray(network(inputs))[:, : len(CLASSES)]
    p_anomalous = softmax(logits, axis=1) @ P_ANOMALOUS_BY_CLASS
    true_classes = labels[:, 0].astype(int)
    return np.abs(p_anomalous - P_ANOMALOUS_BY_CLASS[true_classes])


def main(folder: Path) -> None:
    rows = np.vstack([examples(SEED, part, folder) for part in range(N_PARTS)])
    kind_names = np.array(list(KINDS))
    kinds = kind_names[rows[:, KIND_COLUMN].astype(int)]

    scores = []
    for fold in FOLDS:
        is_left_out = np.isin(kinds, fold)
        errors = probability_errors(rows[~is_left_out], rows[is_left_out])
        columns = {"kind": kinds[is_left_out], "right": errors <= 0.1, "wrong side": errors >= 0.9}
        scores.append(pd.DataFrame(columns))

    by_kind = pd.concat(scores).groupby("kind").mean()
    print(by_kind.round(2).to_string())
    print(by_kind.mean().round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
