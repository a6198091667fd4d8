"""The network behind `identify`, and its training on simulated experiments."""

from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config

from anodiff.fit.network import CLASSES, FAMILIES, OUTPUT_STARTS, network_inputs
from anodiff.fit.summaries import ENOUGH_POINTS, summarise
from anodiff.io.cleaning.clean import prepare
from anodiff.models.experiments.experiment import KINDS, draw_experiment
from anodiff.models.motions import ANOMALOUS, NONE
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array

N_PARTS, PART, N_HELD_OUT = 250, 1000, 6000
WIDTHS, BATCH, EPOCHS = (192, 128, 96), 256, 60
# Shares of the examples: with the noise or the exposure given; with one family of statistics
# alone, so that the network can say what speaks for an answer; and spliced from several films.
_GIVEN, _ONE_FAMILY, _SPLICED = 0.3, 0.08, 0.015
_ANOMALOUS = np.array([CLASSES.index(name) for name in ANOMALOUS], np.float32)


def examples(seed: int, part: int, folder: Path) -> Array:
    """Return rows of the inputs, the class, the kind and the exponent. A part is made once."""
    if not (path := folder / f"motion-{seed}-{part}.npy").exists():
        rng = np.random.default_rng([seed, part])
        rows: list[Array] = []
        while len(rows) < PART:
            made = draw_experiment(rng)
            tracks = prepare(made.tracks, clean=bool(rng.random() < 0.85))
            tracks = tracks.keep_tracks(tracks.exclusion_codes(2) == "").sample(ENOUGH_POINTS)
            if tracks.n_informative_steps >= 4:
                noise = made.noise * rng.lognormal(0, 0.1)
                inputs = network_inputs(tracks, summarise(tracks), noise, made.exposure)
                labels = CLASSES.index(made.motion), list(KINDS).index(made.kind), made.alpha
                rows.append(np.r_[inputs, labels])
        with (unfinished := path.with_suffix(".part")).open("wb") as file:
            np.save(file, np.array(rows, np.float32))
        unfinished.replace(path)
    return np.load(path)


def varied(rows: Array, rng: np.random.Generator, share: float = 1) -> tuple[Array, Array]:
    """Return the inputs and labels, with some inputs hidden and some examples made strange."""
    inputs, labels = np.hsplit(rows.copy(), [-3])
    inputs[:, -2:][rng.random((len(rows), 2)) > _GIVEN] = np.nan
    draws, shown = rng.random(len(rows)) / share, rng.choice(np.unique(FAMILIES), (len(rows), 1))
    inputs[(draws < _ONE_FAMILY)[:, None] & (shown != FAMILIES) & (FAMILIES != "design")] = np.nan
    # Outlier exposure (Hendrycks et al. 2019): statistics that no one experiment would give.
    spliced = (draws > 1 - _SPLICED) & (draws < 1)
    others = inputs[rng.integers(len(rows), size=spliced.sum())]
    swapped = (rng.random(others.shape) < 0.4) & (FAMILIES != "design") & np.isfinite(others)
    swapped &= np.isfinite(inputs[spliced])
    inputs[spliced] = np.where(swapped, others, inputs[spliced])
    labels[np.flatnonzero(spliced)[swapped.sum(axis=1) > 20], 0] = CLASSES.index(NONE)
    return inputs, np.nan_to_num(labels)


def build(inputs: Array) -> Any:
    """Return the network. Having to name the kind as well makes it learn more from each example."""
    import keras
    from keras import layers, ops

    low, middle, high = np.nanquantile(inputs, [0.25, 0.5, 0.75], axis=0).astype(np.float32)
    scale = np.maximum(high - low, np.nanstd(inputs, axis=0) / 4) / 1.5
    given = keras.Input(inputs.shape[1:], name="summaries")
    hidden = ops.where(ops.isnan(given), 0.0, ops.arcsinh((given - middle) / scale))
    hidden = ops.concatenate([hidden, ops.cast(ops.isnan(given[:, -2:]), "float32")], axis=1)
    for width in WIDTHS:
        hidden = layers.Dense(width, "swish")(hidden)
    answer = layers.Dense(len(CLASSES) + 2 * len(ANOMALOUS) + len(KINDS))(hidden)
    return keras.Model(given, answer)


def _loss(labels: Any, values: Any) -> Any:
    """Add the cross-entropies of class and kind, and the Gaussian one of the exponent."""
    from keras import ops

    logits, means, logs, kinds = ops.split(values, OUTPUT_STARTS, axis=1)
    own = ops.cast(labels[:, :1] == _ANOMALOUS, "float32")
    misses = (labels[:, 2:] - means) * ops.exp(-ops.maximum(logs, -5))
    of_class, of_kind = (
        ops.sparse_categorical_crossentropy(labels[:, i], each, from_logits=True)
        for i, each in enumerate((logits, kinds))
    )
    return of_class + 0.3 * of_kind + 0.3 * ops.sum(own * (misses**2 / 2 + logs), axis=1)


def fit(rows: Array, checkpoints: Path, seed: int, epochs: int = EPOCHS) -> Any:
    """Train a network on these examples."""
    import keras

    keras.utils.set_random_seed(seed)
    network = build(rows[:, :-3])
    n_batches = len(rows) // BATCH
    rate = keras.optimizers.schedules.CosineDecay(3e-3, epochs * n_batches)
    optimiser = keras.optimizers.AdamW(rate, weight_decay=0.15, global_clipnorm=1)
    network.compile(optimiser, _loss, jit_compile=True, steps_per_execution=n_batches)
    saved = sorted(checkpoints.glob(f"motion-{seed}-*.weights.h5"))
    if saved:
        optimiser.build(network.trainable_variables)
        network.load_weights(saved[-1])
    for epoch in range(len(saved), epochs):
        rng = np.random.default_rng([seed, epoch])
        data = varied(rows[rng.permutation(len(rows))[: n_batches * BATCH]], rng)
        network.fit(*data, batch_size=BATCH, shuffle=False, verbose=2)
        network.save_weights(checkpoints / f"motion-{seed}-{epoch:03}.weights.h5")
    return network


def train_motion(folder: Path, checkpoints: Path, seed: int) -> None:
    """Simulate the experiments, train on most, score on the rest, and write into `folder`."""
    with parallel_config(n_jobs=-1):
        jobs = [(seed, part, checkpoints) for part in range(N_PARTS)]
        rows = np.vstack(run_jobs(examples, jobs, "Simulating experiments"))
    from anodiff.training.export import export_keras, write_record

    network = fit(rows[N_HELD_OUT:], checkpoints, seed)
    inputs, labels = varied(rows[:N_HELD_OUT], np.random.default_rng(seed), share=1e-9)
    named = np.asarray(network(inputs))[:, : len(CLASSES)].argmax(axis=1)
    export_keras(network, path := folder / "motion.onnx")
    recipe = {"n_experiments": len(rows) - N_HELD_OUT, "widths": WIDTHS, "epochs": EPOCHS}
    write_record(
        path, seed=seed, recipe=recipe, validation_accuracy=float(np.mean(named == labels[:, 0]))
    )
