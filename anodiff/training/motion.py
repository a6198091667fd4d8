"""Train the network of `identify` on simulated experiments.

This is amortised simulation-based inference (Cranmer et al. 2020). Each example is the vector of
summary statistics of one simulated experiment, with three labels: its motion, its kind, and its
exponent α. The loss is

    cross-entropy(motion) + 0.3 * cross-entropy(kind) + 0.3 * Gaussian negative log-likelihood(α),

where the last term counts only for the anomalous motion that is the true one.
"""

from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config

from anodiff.fit.motion import MIN_STEPS_TO_FIT
from anodiff.fit.network import CLASSES, FAMILIES, OUTPUT_STARTS, network_inputs
from anodiff.fit.summaries import ENOUGH_POINTS, summarise
from anodiff.io.cleaning.clean import prepare
from anodiff.models.experiments.experiment import KINDS, draw_experiment
from anodiff.models.motions import ANOMALOUS, NONE
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array

N_PARTS = 250  # more examples were the only change that still improved the validation loss
EXAMPLES_PER_PART = 1000  # a part is saved when it is complete, so that a run can resume
N_VALIDATION = 6000  # enough to measure an accuracy to about one percentage point
HIDDEN_WIDTHS = (192, 128, 96)  # small enough to ship with the package
BATCH_SIZE = 256
EPOCHS = 60  # twice as many did not help

# The fractions of the examples that are altered in each epoch.
CAMERA_GIVEN_FRACTION = 0.3  # the noise is shown to the network; and, separately, the exposure
ONE_FAMILY_FRACTION = 0.08  # only one family of statistics is shown, as `reasons` will show it
SPLICED_FRACTION = 0.015  # statistics of two experiments are mixed, to teach "none of these"
CLEANED_FRACTION = 0.85  # the other experiments keep their faults, as with ``clean=False``

N_LABELS = 3  # a row of examples ends with the class, the kind and the exponent
N_CAMERA_INPUTS = 2  # the inputs end with the noise and the exposure
AUXILIARY_WEIGHT = 0.3  # the kind and the exponent matter less than the motion
_ANOMALOUS_CLASSES = np.array([CLASSES.index(name) for name in ANOMALOUS], np.float32)


def examples(seed: int, part: int, folder: Path) -> Array:
    """Return one part of the examples, with shape (EXAMPLES_PER_PART, n_inputs + N_LABELS).

    A part is simulated once, and is then kept in `folder`.
    """
    path = folder / f"motion-{seed}-{part}.npy"
    if not path.exists():
        rng = np.random.default_rng([seed, part])
        rows = [_draw_example(rng) for _ in range(EXAMPLES_PER_PART)]
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as file:
            np.save(file, np.array(rows, np.float32))
        unfinished.replace(path)
    return np.load(path)


def _draw_example(rng: np.random.Generator) -> Array:
    """Simulate experiments until one has enough steps, and return its inputs and labels."""
    while True:
        experiment = draw_experiment(rng)
        tracks = prepare(experiment.tracks, clean=bool(rng.random() < CLEANED_FRACTION))
        tracks = tracks.keep_tracks(tracks.exclusion_codes(2) == "").sample(ENOUGH_POINTS)
        if tracks.n_informative_steps >= MIN_STEPS_TO_FIT:
            break

    stated_noise = experiment.noise * rng.lognormal(0, 0.1)  # users know it only roughly
    inputs = network_inputs(tracks, summarise(tracks), stated_noise, experiment.exposure)
    labels = [
        CLASSES.index(experiment.motion),
        list(KINDS).index(experiment.kind),
        experiment.alpha,
    ]
    return np.concatenate([inputs, labels])


def split_examples(rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the inputs and the labels, with the camera hidden in most of the examples."""
    inputs, labels = np.hsplit(rows.copy(), [-N_LABELS])
    is_hidden = rng.random((len(rows), N_CAMERA_INPUTS)) > CAMERA_GIVEN_FRACTION
    inputs[:, -N_CAMERA_INPUTS:][is_hidden] = np.nan
    return inputs, np.nan_to_num(labels)


def augment(rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the inputs and the labels for one epoch, with some of the examples altered."""
    inputs, labels = split_examples(rows, rng)
    lottery = rng.random(len(rows))
    is_statistic = FAMILIES != "design"

    shown_family = rng.choice(np.unique(FAMILIES), (len(rows), 1))
    is_reduced = lottery < ONE_FAMILY_FRACTION
    inputs[is_reduced[:, None] & is_statistic & (shown_family != FAMILIES)] = np.nan

    # This is outlier exposure (Hendrycks et al. 2019): no one experiment gives such statistics.
    spliced = np.flatnonzero(lottery > 1 - SPLICED_FRACTION)
    donors = inputs[rng.integers(len(rows), size=len(spliced))]
    is_swapped = (rng.random(donors.shape) < 0.4) & is_statistic
    is_swapped &= np.isfinite(donors) & np.isfinite(inputs[spliced])
    inputs[spliced] = np.where(is_swapped, donors, inputs[spliced])
    is_strange = is_swapped.sum(axis=1) > 20  # a few swapped statistics would not be noticeable
    labels[spliced[is_strange], 0] = CLASSES.index(NONE)
    return inputs, labels


def build(inputs: Array) -> Any:
    """Return the untrained network, which standardises its inputs by these examples."""
    import keras
    from keras import layers, ops

    quartiles = np.nanquantile(inputs, [0.25, 0.5, 0.75], axis=0).astype(np.float32)
    lower, median, upper = quartiles
    # An input that is usually constant has no interquartile range, and gets its standard deviation.
    scale = np.maximum(upper - lower, np.nanstd(inputs, axis=0) / 4) / 1.5

    summaries = keras.Input(inputs.shape[1:], name="summaries")
    # The arcsinh compresses outliers, and a missing input takes the place of the median.
    standardised = ops.arcsinh((summaries - median) / scale)
    standardised = ops.where(ops.isnan(summaries), 0.0, standardised)
    camera_unknown = ops.cast(ops.isnan(summaries[:, -N_CAMERA_INPUTS:]), "float32")

    hidden = ops.concatenate([standardised, camera_unknown], axis=1)
    for width in HIDDEN_WIDTHS:
        hidden = layers.Dense(width, "swish")(hidden)
    # Having to name the kind as well makes the network learn more from each example.
    outputs = layers.Dense(len(CLASSES) + 2 * len(ANOMALOUS) + len(KINDS))(hidden)
    return keras.Model(summaries, outputs)


def _loss(labels: Any, outputs: Any) -> Any:
    """Return the loss of the module's docstring, for each example of a batch."""
    from keras import ops

    class_logits, means, log_deviations, kind_logits = ops.split(outputs, OUTPUT_STARTS, axis=1)
    class_loss = ops.sparse_categorical_crossentropy(labels[:, 0], class_logits, from_logits=True)
    kind_loss = ops.sparse_categorical_crossentropy(labels[:, 1], kind_logits, from_logits=True)

    # The floor on the deviation keeps one overconfident answer from giving a huge gradient.
    z_scores = (labels[:, 2:] - means) * ops.exp(-ops.maximum(log_deviations, -5))
    is_true_motion = ops.cast(labels[:, :1] == _ANOMALOUS_CLASSES, "float32")
    alpha_loss = ops.sum(is_true_motion * (z_scores**2 / 2 + log_deviations), axis=1)
    return class_loss + AUXILIARY_WEIGHT * kind_loss + AUXILIARY_WEIGHT * alpha_loss


def fit(rows: Array, checkpoints: Path, seed: int, epochs: int = EPOCHS) -> Any:
    """Train a network on these examples, resuming from the last epoch in `checkpoints`."""
    import keras

    keras.utils.set_random_seed(seed)
    network = build(rows[:, :-N_LABELS])
    n_batches = len(rows) // BATCH_SIZE
    learning_rate = keras.optimizers.schedules.CosineDecay(3e-3, epochs * n_batches)
    optimiser = keras.optimizers.AdamW(learning_rate, weight_decay=0.15, global_clipnorm=1)
    network.compile(optimiser, _loss, jit_compile=True, steps_per_execution=n_batches)

    saved = sorted(checkpoints.glob(f"motion-{seed}-*.weights.h5"))
    if saved:
        optimiser.build(network.trainable_variables)
        network.load_weights(saved[-1])
    for epoch in range(len(saved), epochs):
        rng = np.random.default_rng([seed, epoch])
        order = rng.permutation(len(rows))[: n_batches * BATCH_SIZE]
        inputs, labels = augment(rows[order], rng)
        network.fit(inputs, labels, batch_size=BATCH_SIZE, shuffle=False, verbose=2)
        network.save_weights(checkpoints / f"motion-{seed}-{epoch:03}.weights.h5")
    return network


def train_motion(folder: Path, checkpoints: Path, seed: int) -> None:
    """Simulate the experiments, train and validate the network, and write it into `folder`."""
    jobs = [(seed, part, checkpoints) for part in range(N_PARTS)]
    with parallel_config(n_jobs=-1):
        rows = np.vstack(run_jobs(examples, jobs, "Simulating experiments"))
    validation_rows = rows[:N_VALIDATION]
    training_rows = rows[N_VALIDATION:]

    # TensorFlow is loaded only now, so that it takes no memory while the workers run.
    from anodiff.training.export import export_keras, write_record

    network = fit(training_rows, checkpoints, seed)
    inputs, labels = split_examples(validation_rows, np.random.default_rng(seed))
    class_logits = np.asarray(network(inputs))[:, : len(CLASSES)]
    accuracy = float(np.mean(class_logits.argmax(axis=1) == labels[:, 0]))

    path = folder / "motion.onnx"
    export_keras(network, path)
    recipe = {"n_experiments": len(training_rows), "widths": HIDDEN_WIDTHS, "epochs": EPOCHS}
    write_record(path, seed=seed, recipe=recipe, validation_accuracy=accuracy)
