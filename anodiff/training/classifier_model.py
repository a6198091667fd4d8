"""The whole-track network, in Keras."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops
from scipy.interpolate import BSpline

from anodiff.choose.classifier.evidence import N_CURVES
from anodiff.choose.classifier.features import EXPOSURE_CLASSES, N_CHANNELS, N_SUMMARY, OTHER_KINDS
from anodiff.choose.classifier.outputs import N_CELLS, TRAINING_PRIOR
from anodiff.models.theory import ALPHA_GRID, MODELS
from anodiff.utils.validation import Array

Tensor = Any
_CURVE_MODELS = ("fbm", "fbm", "fbm", "sbm", "sbm")


def build_classifier(widths: tuple[int, ...] = (48, 64, 80, 96), head: int = 256) -> keras.Model:
    """Build the network: logits over exposure class, model and exponent, then the other kinds."""
    inputs = {
        "channels": keras.Input((None, N_CHANNELS), name="channels"),
        "evidence": keras.Input((N_CURVES, len(ALPHA_GRID)), name="evidence"),
        "summary": keras.Input((N_SUMMARY,), name="summary"),
    }
    # Far below the best hypothesis, only the order of magnitude of the evidence matters.
    shortfall = layers.Flatten()(ops.log(1 - inputs["evidence"])) / 2 - 1
    context = layers.Dense(128, "swish")(ops.concatenate([shortfall, inputs["summary"]], axis=-1))
    pooled = _tower(inputs["channels"], context, widths)
    hidden = layers.Dense(head)(ops.concatenate([pooled, context], axis=-1))
    for _ in range(2):
        normed = layers.LayerNormalization()(hidden)
        gated = layers.Dense(head, "swish")(normed) * layers.Dense(head)(normed)
        hidden = hidden + layers.Dense(head)(gated) / 2
    return keras.Model(inputs, _logits(layers.LayerNormalization()(hidden), inputs["evidence"]))


def _tower(channels: Tensor, context: Tensor, widths: tuple[int, ...]) -> Tensor:
    """Halve the time axis at each level, and keep every level's mean and maximum."""
    hidden, mask = channels, channels[:, :, :1]
    pooled = []
    for level, width in enumerate(widths):
        # Convolutions are dense layers on neighbouring steps, whose matrices Muon can train.
        pairs = layers.Reshape((-1, 2 * hidden.shape[-1]))(hidden)
        mask = mask[:, ::2]
        hidden = layers.Dense(width)(pairs) + layers.Dense(width)(context)[:, None] / 2
        for reach in (1, 3, 9) if level == len(widths) - 1 else (1,):
            padded = ops.pad(ops.relu(hidden) * mask, [(0, 0), (reach, reach), (0, 0)])
            views = padded[:, : -2 * reach], padded[:, reach:-reach], padded[:, 2 * reach :]
            hidden = hidden + layers.Dense(width)(ops.concatenate(views, axis=-1))
        hidden = ops.relu(hidden) * mask
        context = ops.sum(hidden, axis=1) / ops.sum(mask, axis=1)
        pooled += [context, ops.max(hidden, axis=1) / 3]
    return ops.concatenate(pooled, axis=-1)


def _logits(hidden: Tensor, evidence: Tensor) -> Tensor:
    """Add a smooth curve per model to as much of the Gaussian evidence as the network trusts."""
    n_classes = len(EXPOSURE_CLASSES)
    basis = _smooth_basis()
    sizes = n_classes * len(basis), n_classes * N_CURVES, len(OTHER_KINDS)
    weights, trust, others = (
        layers.Dense(size, kernel_initializer="zeros", name=f"output_{index}")(hidden)
        for index, size in enumerate(sizes)
    )
    smooth = ops.matmul(layers.Reshape((n_classes, -1))(weights), 3 * basis)
    bounded = -40 * ops.tanh(evidence / -40)
    weighted = layers.Reshape((n_classes, N_CURVES, 1))(trust / 2 + 0.1) * bounded[:, None]
    track_index = np.equal.outer(_CURVE_MODELS, MODELS).astype("float32")
    trusted = ops.matmul(track_index.T, weighted)
    prior = np.where(TRAINING_PRIOR > 0, np.log(TRAINING_PRIOR + 1e-30), -1e4).astype("float32")
    cells = layers.Reshape((n_classes, *prior.shape))(smooth) + trusted + prior
    return ops.concatenate([layers.Reshape((N_CELLS,))(cells), others - 3], axis=-1)


def _smooth_basis() -> Array:
    """Cubic splines over each model's exponents, and a constant for each model."""
    rows = []
    for index, allowed in enumerate(TRAINING_PRIOR > 0):
        alpha = ALPHA_GRID[allowed]
        knots = np.pad(np.linspace(alpha[0], alpha[-1], len(alpha) // 5 + 2), 3, mode="edge")
        splines = BSpline.design_matrix(alpha, knots, 3).toarray().T
        # A Lévy walk at alpha = 2 has a rule of its own, so the last exponent gets a term too.
        curves = np.vstack([splines, np.ones_like(alpha), alpha == alpha[-1]])
        block = np.zeros((len(curves), *TRAINING_PRIOR.shape), "float32")
        block[:, index, allowed] = curves
        rows.append(block.reshape(len(curves), -1))
    return np.vstack(rows)
