"""Train the whole-track network on freshly simulated tracks, resuming from a checkpoint."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from anodiff.choose.classifier.classify import classify
from anodiff.choose.classifier.features import PADDED_LENGTHS
from anodiff.models.scoring import score_classifier
from anodiff.training.classifier_data import SHORTEST, training_batch
from anodiff.training.classifier_model import build_classifier
from anodiff.utils.validation import Array

Batch = tuple[dict[str, Array], Array]

N_ROUNDS = 350
BATCH = 64
BATCHES_PER_STEP = 6
STEPS_PER_ROUND = 50
TRACKS_PER_ROUND = BATCH * BATCHES_PER_STEP * STEPS_PER_ROUND
LEARNING_RATE = 3e-3
_STEPS_IN_CACHE = 2**14


def train_classifier(folder: Path, checkpoints: Path, seed: int) -> None:
    """Run the full recipe, write the network into `folder`, and score it on fresh tracks."""
    from anodiff.training.export import export_keras, write_record

    keras.utils.set_random_seed(seed)
    model = build_classifier()
    checkpoint = checkpoints / f"classifier-{seed}.npz"
    for done, loss in fit_classifier(model, N_ROUNDS, seed, checkpoint):
        print(f"round {done} of {N_ROUNDS}: loss {loss:.4f}", flush=True)
    model(training_batch(0, BATCH, np.random.default_rng(seed))[0])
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
    method = partial(classify, exposure=0)
    first = score_classifier(method, n_tracks, dim=dim, balance="alpha", rng=1000 + dim)
    second = score_classifier(method, n_tracks, dim=dim, balance="model", rng=2000 + dim)
    return {
        "n_tracks": n_tracks,
        "mae": round((first["alpha"] - first["true_alpha"]).abs().mean(), 4),
        "coverage": first["true_alpha"].between(first["alpha_low"], first["alpha_high"]).mean(),
        "accuracy": (second["model"] == second["true_model"]).mean(),
    }


def fit_classifier(
    model: keras.Model, n_rounds: int, seed: int, checkpoint: Path
) -> Iterator[tuple[int, float]]:
    """Train on new tracks in every round; yield the rounds done and the last one's mean loss."""
    weights = model.trainable_variables
    optimizer = keras.optimizers.Muon(
        LEARNING_RATE, weight_decay=0.04, exclude_layers=["output_"], global_clipnorm=2.0
    )
    optimizer.build(weights)

    # The loss and the gradients travel as one vector, which NumPy can add up across threads.
    @tf.function(jit_compile=True)
    def measure(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            losses = keras.losses.sparse_categorical_crossentropy(labels, model(inputs), True)
            loss = tf.reduce_sum(losses) / (BATCH * BATCHES_PER_STEP)
        return tf.concat(
            [tf.reshape(part, [-1]) for part in (loss, *tape.gradient(loss, weights))], 0
        )

    @tf.function(jit_compile=True)
    def descend(gradients: Any) -> None:
        parts = tf.split(gradients, [int(np.prod(weight.shape)) for weight in weights])
        optimizer.apply(
            [tf.reshape(g, w.shape) for g, w in zip(parts, weights, strict=True)], weights
        )

    state = [*model.variables, *optimizer.variables]
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            for variable, value in zip(state, saved.values(), strict=True):
                variable.assign(value)
    first = int(optimizer.iterations) // STEPS_PER_ROUND
    with ThreadPoolExecutor(1) as simulator, ThreadPoolExecutor(2) as workers:
        coming = simulator.submit(_draw_round, seed, first)
        for index in range(first, n_rounds):
            steps, coming = coming.result(), simulator.submit(_draw_round, seed, index + 1)
            loss = 0.0
            for step, batches in enumerate(steps, start=index * STEPS_PER_ROUND):
                # A short warm-up, a plateau, then a straight fall to zero over the last 60 %.
                left = 1 - step / (n_rounds * STEPS_PER_ROUND)
                optimizer.learning_rate = LEARNING_RATE * min((step + 1) / 50, 1, left / 0.6)
                total = np.sum(list(workers.map(lambda batch: measure(*batch).numpy(), batches)), 0)
                descend(total[1:])
                loss += total[0] / STEPS_PER_ROUND
            unfinished = checkpoint.with_suffix(".partial.npz")
            np.savez(unfinished, *(variable.numpy() for variable in state))
            unfinished.replace(checkpoint)
            yield index + 1, float(loss)


def _draw_round(seed: int, index: int) -> list[list[Batch]]:
    """Draw each step's batches, so that every step meets short and long tracks."""
    rng = np.random.default_rng([seed, index])
    # Short tracks are cheap and hold most of the errors, so lengths are even in their square root.
    edges = np.sqrt([SHORTEST - 1, *PADDED_LENGTHS])
    draws = np.linspace(edges[0], edges[-1], STEPS_PER_ROUND * BATCHES_PER_STEP + 2)[1:-1]
    batches = []
    for bucket, n_batches in enumerate(np.bincount(np.searchsorted(edges, draws) - 1)):
        tracks = training_batch(bucket, n_batches * BATCH, rng)
        n_pieces = 2 ** max(
            0, int(np.ceil(np.log2(BATCH * PADDED_LENGTHS[bucket] / _STEPS_IN_CACHE)))
        )
        batches += [_split(batch, n_pieces) for batch in _split(tracks, n_batches)]
    order = rng.permuted(np.arange(len(batches)).reshape(BATCHES_PER_STEP, -1), axis=1)
    return [[piece for i in step[::-1] for piece in batches[i]] for step in order.T]


def _split(batch: Batch, n_pieces: int) -> list[Batch]:
    inputs, labels = batch
    size = len(labels) // n_pieces
    pieces = [slice(start, start + size) for start in range(0, len(labels), size)]
    return [({name: part[rows] for name, part in inputs.items()}, labels[rows]) for rows in pieces]
