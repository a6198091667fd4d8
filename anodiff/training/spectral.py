"""Train the network behind `classify_spectral`, with scikit-learn.

The network is a multilayer perceptron that maps the standardised `spectral_features` of a track to
the probabilities of the five models. It is trained on fresh tracks from `benchmark_tracks`, in one,
two and three dimensions together. To retrain it, run ``python -m anodiff.training spectral``.
"""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from anodiff.models.scoring import score_classifier
from anodiff.spectra.features import spectral_features
from anodiff.training.export import write_record
from anodiff.utils.validation import Array

# The cost of a track grows with its dimension, and these numbers give each dimension a similar
# number of coordinates. More tracks would trade training time for accuracy.
N_TRACKS_BY_DIMENSION = {1: 100_000, 2: 40_000, 3: 30_000}

# Larger layers would fit more detail, at the cost of a larger file and more overfitting.
HIDDEN_LAYER_SIZES = (96, 64)

# The strength of the weight decay, which limits overfitting together with early stopping.
L2_PENALTY = 3e-3

# A larger batch makes an epoch faster, but gives it fewer updates.
BATCH_SIZE = 512


def train_spectral(folder: Path, checkpoints: Path, seed: int) -> None:
    """Train the network, and write it into `folder` as an ONNX file with a JSON record.

    The training examples are cached in the folder `checkpoints`, for a later run to reuse.
    """
    features, labels = _training_set(checkpoints, seed)
    network = MLPClassifier(
        HIDDEN_LAYER_SIZES,
        alpha=L2_PENALTY,
        batch_size=BATCH_SIZE,
        early_stopping=True,
        random_state=seed,
    )
    pipeline = make_pipeline(StandardScaler(), network)
    pipeline.fit(features, labels)

    # Without "zipmap", the probabilities come out as an array instead of a list of dictionaries.
    input_types = [("features", FloatTensorType([None, features.shape[1]]))]
    graph = convert_sklearn(pipeline, "spectral", input_types, options={"zipmap": False})
    path = folder / "spectral.onnx"
    path.write_bytes(graph.SerializeToString())

    recipe = {
        "n_tracks": N_TRACKS_BY_DIMENSION,
        "layers": HIDDEN_LAYER_SIZES,
        "epochs": network.n_iter_,
    }
    write_record(path, seed=seed, recipe=recipe, validation_accuracy=network.best_validation_score_)


def _training_set(checkpoints: Path, seed: int) -> tuple[Array, Array]:
    """Return the features (n_tracks, n_features), and each track's model as an index."""
    cached_examples = joblib.Memory(checkpoints, verbose=0).cache(_simulate_examples)
    tables = [
        cached_examples(n_tracks, dim, seed) for dim, n_tracks in N_TRACKS_BY_DIMENSION.items()
    ]
    examples = pd.concat(tables)

    feature_names = [name for name in examples.columns if not name.startswith("true_")]
    features = examples[feature_names].to_numpy(np.float32)

    # Alphabetical order is also the order of `MODELS`, in which the outputs are read.
    labels, _ = examples["true_model"].factorize(sort=True)
    return features, labels


def _simulate_examples(n_tracks: int, dim: int, seed: int) -> pd.DataFrame:
    """Return the features of fresh benchmark tracks, with the truth in columns named "true_..."."""
    rng = np.random.default_rng([seed, dim])
    return score_classifier(spectral_features, n_tracks, dim=dim, rng=rng)
