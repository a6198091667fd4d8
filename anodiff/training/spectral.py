"""Train the classifier on spectral features, with scikit-learn."""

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

TRACKS_BY_DIMENSION = {1: 100_000, 2: 40_000, 3: 30_000}
LAYERS = (96, 64)


def train_spectral(folder: Path, checkpoints: Path, seed: int) -> None:
    """Train on benchmark tracks of every dimension, and write the network into `folder`."""
    draw = joblib.Memory(checkpoints, verbose=0).cache(_examples)
    examples = pd.concat(draw(n, dim, seed) for dim, n in TRACKS_BY_DIMENSION.items())
    features = examples.filter(regex="^(?!true_)").to_numpy(np.float32)
    network = MLPClassifier(
        LAYERS, alpha=3e-3, batch_size=512, early_stopping=True, random_state=seed
    )
    model = make_pipeline(StandardScaler(), network).fit(
        features, examples["true_model"].factorize(sort=True)[0]
    )
    inputs = [("features", FloatTensorType([None, features.shape[1]]))]
    graph = convert_sklearn(model, "spectral", inputs, options={"zipmap": False})
    path = folder / "spectral.onnx"
    path.write_bytes(graph.SerializeToString())
    write_record(
        path,
        seed=seed,
        recipe={"n_tracks": TRACKS_BY_DIMENSION, "layers": LAYERS, "epochs": network.n_iter_},
        validation_accuracy=network.best_validation_score_,
    )


def _examples(n_tracks: int, dim: int, seed: int) -> pd.DataFrame:
    return score_classifier(
        spectral_features, n_tracks, dim=dim, rng=np.random.default_rng([seed, dim])
    )
