"""Define and train M3, the neural network of Szarek et al. (2020, Sections 4 and 5).

The network maps 32 lags of the sample autocovariance to the Hurst exponent H. It is trained with
Adam on the mean squared error, so it approximates the posterior mean of H given those lags.

Two networks are trained on the same series. "m3_known" is the paper's, and assumes steps of unit
variance. "m3_unknown" takes the autocovariance divided by its value at lag 0, and so works in any
unit. To retrain both, run ``python -m anodiff.training m3``.
"""

from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from anodiff.hurst.estimators import NETWORK_LAGS
from anodiff.hurst.monte_carlo import LENGTHS, acvf_examples
from anodiff.utils.validation import Array

# These four settings are the paper's. The validation and test sets have the same size.
HIDDEN_LAYER_SIZES = (64, 64, 32)
N_TRAINING_PER_LENGTH = 262_144
N_HELD_OUT_PER_LENGTH = 32_768
BATCH_SIZE = 64

# Training stops when the validation loss has not improved for this many epochs.
PATIENCE = 3

# This limit is only a safeguard. Early stopping ended the paper's training after 13 epochs.
MAX_EPOCHS = 30

# These two settings affect only the speed. The network is so small that the overhead of a call
# would otherwise exceed the work in it.
_BATCHES_PER_CALL = 256
_VALIDATION_BATCH_SIZE = 4096


class _Examples(NamedTuple):
    """Inputs and targets, grouped by the length of the series in the order of `LENGTHS`."""

    acvf: Array  # (n_examples, n_lags)
    hurst: Array  # (n_examples,)

    def normalised(self) -> "_Examples":
        """Return the examples with each autocovariance divided by its value at lag 0."""
        return _Examples(self.acvf / self.acvf[:, :1], self.hurst)


def build_m3(n_lags: int = NETWORK_LAGS) -> keras.Model:
    """Build and compile the paper's network, for an input of `n_lags` lags."""
    layers = [keras.Input((n_lags,), name="acvf")]
    for size in HIDDEN_LAYER_SIZES:
        layers.append(keras.layers.Dense(size, activation="swish"))
    layers.append(keras.layers.Dense(1, activation="sigmoid"))  # This keeps H within (0, 1).

    model = keras.Sequential(layers)
    model.compile(
        optimizer="adam",
        loss="mse",
        metrics=["mae"],
        jit_compile=True,
        steps_per_execution=_BATCHES_PER_CALL,
    )
    return model


def train_m3(folder: Path, checkpoints: Path, seed: int) -> None:
    """Train both networks, and write each into `folder` as an ONNX file with a JSON record.

    An interrupted run resumes from the folder `checkpoints`.
    """
    training_rng, validation_rng, test_rng = np.random.default_rng(seed).spawn(3)
    training = _Examples(*acvf_examples(N_TRAINING_PER_LENGTH, rng=training_rng))
    validation = _Examples(*acvf_examples(N_HELD_OUT_PER_LENGTH, rng=validation_rng))
    test = _Examples(*acvf_examples(N_HELD_OUT_PER_LENGTH, rng=test_rng))

    model = _fit(training, validation, checkpoints / "m3_known", seed)
    _save(model, folder / "m3_known.onnx", test, seed)

    model = _fit(training.normalised(), validation.normalised(), checkpoints / "m3_unknown", seed)
    _save(model, folder / "m3_unknown.onnx", test.normalised(), seed)


def _fit(training: _Examples, validation: _Examples, checkpoint: Path, seed: int) -> keras.Model:
    """Train a new network with early stopping, and return it with its best weights."""
    keras.utils.set_random_seed(seed)
    model = build_m3()
    callbacks = [
        keras.callbacks.BackupAndRestore(str(checkpoint)),
        keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True),
    ]
    model.fit(
        training.acvf,
        training.hurst,
        batch_size=BATCH_SIZE,
        epochs=MAX_EPOCHS,
        validation_data=(validation.acvf, validation.hurst),
        validation_batch_size=_VALIDATION_BATCH_SIZE,
        callbacks=callbacks,
        verbose=2,
    )
    return model


def _save(model: keras.Model, path: Path, test: _Examples, seed: int) -> None:
    """Export a trained network, and record its settings, learning curve and test errors."""
    # The book imports this module for `build_m3`, and must not need the exporter's dependencies.
    from anodiff.training.export import export_keras, write_record

    predictions = np.asarray(model(test.acvf))[:, 0]
    errors_by_length = np.abs(predictions - test.hurst).reshape(len(LENGTHS), -1)
    mean_errors = errors_by_length.mean(axis=1).tolist()

    history = model.history
    epochs = [epoch + 1 for epoch in history.epoch]
    n_training = N_TRAINING_PER_LENGTH * len(LENGTHS)

    export_keras(model, path)
    write_record(
        path,
        seed=seed,
        recipe={"n_tracks": n_training, "batch": BATCH_SIZE, "patience": PATIENCE},
        history={"epoch": epochs, **history.history},
        test_mae=dict(zip(LENGTHS, mean_errors, strict=True)),
    )
