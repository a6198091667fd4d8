"""Train the whole-track network on freshly simulated tracks, resuming from a checkpoint."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from anodiff.choose.classifier.classify import STEPS_PER_CALL, classify
from anodiff.choose.classifier.features import PADDED_LENGTHS
from anodiff.models.scoring import score_classifier
from anodiff.training.classifier_data import MIN_STEPS, training_batch
from anodiff.training.classifier_model import build_classifier
from anodiff.utils.validation import Array

Batch = tuple[dict[str, Array], Array]

N_ROUNDS = 350  # about two hours on two cores; a checkpoint is saved after each round
BATCH = 64  # tracks of one padded length
BATCHES_PER_STEP = 6  # so that each step of the optimiser sees short and long tracks
STEPS_PER_ROUND = 50
TRACKS_PER_ROUND = BATCH * BATCHES_PER_STEP * STEPS_PER_ROUND
LEARNING_RATE = 3e-3
WARM_UP_STEPS = 50  # the learning rate rises linearly over these
DECAY_FRACTION = 0.6  # and it falls linearly to zero over this last fraction of the training


def train_classifier(folder: Path, checkpoints: Path, seed: int) -> None:
    """Run the full recipe, write the network into `folder`, and score it on fresh tracks."""
    from anodiff.training.export import export_keras, write_record

    keras.utils.set_random_seed(seed)
    model = build_classifier()
    checkpoint = checkpoints / f"classifier-{seed}.npz"
    for done, loss in fit_classifier(model, N_ROUNDS, seed, checkpoint):
        print(f"round {done} of {N_ROUNDS}: loss {loss:.4f}", flush=True)

    # Keras can export a model only after it has been called.
    inputs, _ = training_batch(0, BATCH, np.random.default_rng(seed))
    model(inputs)
    path = folder / "classifier.onnx"
    export_keras(model, path)
    recipe = {
        "n_rounds": N_ROUNDS,
        "n_tracks": N_ROUNDS * TRACKS_PER_ROUND,
        "n_weights": model.count_params(),
        "optimizer": "Muon",
        "learning_rate": LEARNING_RATE,
    }
    write_record(path, seed=seed, recipe=recipe, scores={dim: _scores(dim) for dim in (1, 2, 3)})


def _scores(dim: int, n_tracks: int = 10_000) -> dict[str, float]:
    """Score the exported network on fresh tracks, for the exponent and for the model."""
    method = partial(classify, exposure=0)
    exponents = score_classifier(method, n_tracks, dim=dim, balance="alpha", rng=1000 + dim)
    models = score_classifier(method, n_tracks, dim=dim, balance="model", rng=2000 + dim)
    errors = exponents["alpha"] - exponents["true_alpha"]
    is_covered = exponents["true_alpha"].between(exponents["alpha_low"], exponents["alpha_high"])
    return {
        "n_tracks": n_tracks,
        "mae": round(errors.abs().mean(), 4),
        "coverage": is_covered.mean(),
        "accuracy": (models["model"] == models["true_model"]).mean(),
    }


def fit_classifier(
    model: keras.Model, n_rounds: int, seed: int, checkpoint: Path
) -> Iterator[tuple[int, float]]:
    """Train on new tracks in every round. Yield the number of rounds done, and the mean loss."""
    weights = model.trainable_variables
    optimiser = keras.optimizers.Muon(
        LEARNING_RATE, weight_decay=0.04, exclude_layers=["output_"], global_clipnorm=2.0
    )
    optimiser.build(weights)

    # The loss and the gradients travel as one vector, which NumPy can add up across threads.
    @tf.function(jit_compile=True)
    def loss_and_gradients(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = model(inputs)
            losses = keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
            loss = tf.reduce_sum(losses) / (BATCH * BATCHES_PER_STEP)
        parts = [loss, *tape.gradient(loss, weights)]
        return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

    @tf.function(jit_compile=True)
    def apply_gradients(vector: Any) -> None:
        parts = tf.split(vector, [int(np.prod(weight.shape)) for weight in weights])
        pairs = zip(parts, weights, strict=True)
        optimiser.apply([tf.reshape(part, weight.shape) for part, weight in pairs], weights)

    def evaluate(batch: Batch) -> Array:
        return loss_and_gradients(*batch).numpy()

    state = [*model.variables, *optimiser.variables]
    _restore(state, checkpoint)
    first_round = int(optimiser.iterations) // STEPS_PER_ROUND

    # One thread simulates the next round's tracks, while two others compute the gradients.
    with ThreadPoolExecutor(1) as simulator, ThreadPoolExecutor(2) as workers:
        next_round = simulator.submit(_draw_round, seed, first_round)
        for index in range(first_round, n_rounds):
            this_round = next_round.result()
            next_round = simulator.submit(_draw_round, seed, index + 1)
            mean_loss = 0.0
            for step, batches in enumerate(this_round, start=index * STEPS_PER_ROUND):
                optimiser.learning_rate = _learning_rate(step, n_rounds * STEPS_PER_ROUND)
                total = np.sum(list(workers.map(evaluate, batches)), axis=0)
                apply_gradients(total[1:])
                mean_loss += total[0] / STEPS_PER_ROUND
            _save(state, checkpoint)
            yield index + 1, float(mean_loss)


def _learning_rate(step: int, n_steps: int) -> float:
    warm_up = (step + 1) / WARM_UP_STEPS
    decay = (1 - step / n_steps) / DECAY_FRACTION
    return LEARNING_RATE * min(warm_up, 1, decay)


def _restore(state: list[Any], checkpoint: Path) -> None:
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            for variable, value in zip(state, saved.values(), strict=True):
                variable.assign(value)


def _save(state: list[Any], checkpoint: Path) -> None:
    """Write a checkpoint under another name first, so that an interruption cannot damage it."""
    unfinished = checkpoint.with_suffix(".partial.npz")
    np.savez(unfinished, *(variable.numpy() for variable in state))
    unfinished.replace(checkpoint)


def _draw_round(seed: int, index: int) -> list[list[Batch]]:
    """Return the batches for each step of a round. Every step gets short and long tracks."""
    rng = np.random.default_rng([seed, index])

    # Short tracks are cheap and cause most of the errors, so the square root of the length is
    # uniformly distributed. A bucket is the range of lengths that share a padded length.
    edges = np.sqrt([MIN_STEPS - 1, *PADDED_LENGTHS])
    n_batches = STEPS_PER_ROUND * BATCHES_PER_STEP
    root_lengths = np.linspace(edges[0], edges[-1], n_batches + 2)[1:-1]
    batches_per_bucket = np.bincount(np.searchsorted(edges, root_lengths) - 1)

    # A batch of long tracks is split into pieces that fit into the processor's cache.
    batches = []
    for bucket, count in enumerate(batches_per_bucket):
        tracks = training_batch(bucket, count * BATCH, rng)
        oversize = BATCH * PADDED_LENGTHS[bucket] / STEPS_PER_CALL
        n_pieces = 2 ** max(0, int(np.ceil(np.log2(oversize))))
        batches += [_split(batch, n_pieces) for batch in _split(tracks, count)]

    # Each row of `order` is one range of lengths, and each step takes one batch from every row.
    order = rng.permuted(np.arange(n_batches).reshape(BATCHES_PER_STEP, -1), axis=1)
    steps = []
    for chosen in order.T:
        longest_first = chosen[::-1]
        steps.append([piece for batch in longest_first for piece in batches[batch]])
    return steps


def _split(batch: Batch, n_pieces: int) -> list[Batch]:
    inputs, labels = batch
    size = len(labels) // n_pieces
    pieces = []
    for start in range(0, len(labels), size):
        rows = slice(start, start + size)
        pieces.append(({name: values[rows] for name, values in inputs.items()}, labels[rows]))
    return pieces
