"""M3 of Szarek et al. (2020): its definition in Keras, and the paper's full recipe."""

from pathlib import Path

import keras
import numpy as np

from anodiff.hurst.estimators import NETWORK_LAGS
from anodiff.hurst.monte_carlo import LENGTHS, acvf_examples
from anodiff.utils.validation import Array

TRAINING_PER_LENGTH, HELD_OUT_PER_LENGTH = 262_144, 32_768
BATCH, PATIENCE, MOST_EPOCHS = 64, 3, 30


def build_m3(n_lags: int = NETWORK_LAGS) -> keras.Model:
    """Build and compile the paper's network."""
    hidden = [keras.layers.Dense(width, "swish") for width in (64, 64, 32)]
    model = keras.Sequential(
        [keras.Input((n_lags,), name="acvf"), *hidden, keras.layers.Dense(1, "sigmoid")]
    )
    model.compile("adam", "mse", metrics=["mae"], jit_compile=True, steps_per_execution=256)
    return model


def train_m3(folder: Path, checkpoints: Path, seed: int) -> None:
    """Train the paper's network, and its twin for an unknown variance, into `folder`."""
    from anodiff.training.export import export_keras, write_record

    sizes = TRAINING_PER_LENGTH, HELD_OUT_PER_LENGTH, HELD_OUT_PER_LENGTH
    streams = np.random.default_rng(seed).spawn(len(sizes))
    examples = [acvf_examples(size, rng=rng) for size, rng in zip(sizes, streams, strict=True)]
    for name in ("m3_known", "m3_unknown"):
        training, validation, test = (_inputs(name, *part) for part in examples)
        keras.utils.set_random_seed(seed)
        model = build_m3()
        callbacks = [
            keras.callbacks.BackupAndRestore(str(checkpoints / name)),
            keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True),
        ]
        history = model.fit(
            *training,
            batch_size=BATCH,
            epochs=MOST_EPOCHS,
            validation_data=validation,
            validation_batch_size=4096,
            callbacks=callbacks,
            verbose=2,
        )
        errors = np.abs(np.asarray(model(test[0]))[:, 0] - test[1]).reshape(len(LENGTHS), -1)
        path = folder / f"{name}.onnx"
        export_keras(model, path)
        write_record(
            path,
            seed=seed,
            recipe={"n_tracks": len(training[1]), "batch": BATCH, "patience": PATIENCE},
            history={"epoch": [epoch + 1 for epoch in history.epoch], **history.history},
            test_mae=dict(zip(LENGTHS, errors.mean(axis=1).tolist(), strict=True)),
        )


def _inputs(name: str, acvf: Array, hurst: Array) -> tuple[Array, Array]:
    return (acvf if name == "m3_known" else acvf / acvf[:, :1]), hurst
