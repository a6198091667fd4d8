"""The architecture of the whole-track classifier, in Keras.

A residual convolutional network reads the time series of a track, and pools them over time. Gated
dense layers combine the result with the track's summary and its Gaussian evidence (see
`anodiff.choose.classifier.features`). The logit of each model and exponent is then

    a smooth function of the exponent + a weighted sum of the evidence + the log of the prior.

The constant factors and offsets only keep the activations near a size of 1 at the start of
training.
"""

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
_MODEL_OF_CURVE = ("fbm", "fbm", "fbm", "sbm", "sbm")  # for each curve of the evidence
MAX_EVIDENCE = 40  # log-evidence is softly clipped here, since the Gaussian models may be wrong


def build_classifier(widths: tuple[int, ...] = (48, 64, 80, 96), head: int = 256) -> keras.Model:
    """Build the network. Its logits run over exposure, model and exponent, then the other kinds.

    `widths` has the channels at each level of the convolutions, and `head` the dense layers' units.
    """
    inputs = {
        "channels": keras.Input((None, N_CHANNELS), name="channels"),
        "evidence": keras.Input((N_CURVES, len(ALPHA_GRID)), name="evidence"),
        "summary": keras.Input((N_SUMMARY,), name="summary"),
    }
    # Far below the best hypothesis, only the order of magnitude of the log-evidence matters.
    compressed = layers.Flatten()(ops.log(1 - inputs["evidence"])) / 2 - 1
    whole_track = ops.concatenate([compressed, inputs["summary"]], axis=-1)
    context = layers.Dense(128, "swish")(whole_track)
    pooled = _convolutions(inputs["channels"], context, widths)

    hidden = layers.Dense(head)(ops.concatenate([pooled, context], axis=-1))
    for _ in range(2):  # residual blocks of gated linear units
        normalised = layers.LayerNormalization()(hidden)
        gated = layers.Dense(head, "swish")(normalised) * layers.Dense(head)(normalised)
        hidden = hidden + layers.Dense(head)(gated) / 2
    hidden = layers.LayerNormalization()(hidden)
    return keras.Model(inputs, _logits(hidden, inputs["evidence"]))


def _convolutions(channels: Tensor, context: Tensor, widths: tuple[int, ...]) -> Tensor:
    """Halve the time axis at each level, and return every level's mean and maximum over time.

    A convolution is written as a dense layer on neighbouring steps, because the Muon optimiser
    trains only matrices.
    """
    hidden = channels
    mask = channels[:, :, :1]  # 1 for a real step, and 0 for padding
    pooled = []
    for level, width in enumerate(widths):
        pairs = layers.Reshape((-1, 2 * hidden.shape[-1]))(hidden)
        mask = mask[:, ::2]
        hidden = layers.Dense(width)(pairs) + layers.Dense(width)(context)[:, None] / 2

        is_last_level = level == len(widths) - 1
        dilations = (1, 3, 9) if is_last_level else (1,)
        for dilation in dilations:
            padded = ops.pad(ops.relu(hidden) * mask, [(0, 0), (dilation, dilation), (0, 0)])
            earlier = padded[:, : -2 * dilation]
            current = padded[:, dilation:-dilation]
            later = padded[:, 2 * dilation :]
            neighbours = ops.concatenate([earlier, current, later], axis=-1)
            hidden = hidden + layers.Dense(width)(neighbours)

        hidden = ops.relu(hidden) * mask
        context = ops.sum(hidden, axis=1) / ops.sum(mask, axis=1)
        pooled += [context, ops.max(hidden, axis=1) / 3]
    return ops.concatenate(pooled, axis=-1)


def _logits(hidden: Tensor, evidence: Tensor) -> Tensor:
    """Return the logits, by the formula in the module's docstring."""
    n_exposures = len(EXPOSURE_CLASSES)
    basis = _spline_basis()

    def output_layer(index: int, size: int) -> Tensor:
        return layers.Dense(size, kernel_initializer="zeros", name=f"output_{index}")(hidden)

    spline_weights = output_layer(0, n_exposures * len(basis))
    evidence_weights = output_layer(1, n_exposures * N_CURVES)
    other_logits = output_layer(2, len(OTHER_KINDS))

    smooth = ops.matmul(layers.Reshape((n_exposures, -1))(spline_weights), 3 * basis)
    smooth = layers.Reshape((n_exposures, *TRAINING_PRIOR.shape))(smooth)

    clipped = -MAX_EVIDENCE * ops.tanh(evidence / -MAX_EVIDENCE)
    evidence_weights = layers.Reshape((n_exposures, N_CURVES, 1))(evidence_weights / 2 + 0.1)
    curve_belongs_to_model = np.equal.outer(_MODEL_OF_CURVE, MODELS).astype("float32")
    from_evidence = ops.matmul(curve_belongs_to_model.T, evidence_weights * clipped[:, None])

    log_prior = np.where(TRAINING_PRIOR > 0, np.log(TRAINING_PRIOR + 1e-30), -1e4)
    cells = smooth + from_evidence + log_prior.astype("float32")
    return ops.concatenate([layers.Reshape((N_CELLS,))(cells), other_logits - 3], axis=-1)


def _spline_basis() -> Array:
    """Return cubic B-splines over each model's exponents, as (n_functions, model × exponent)."""
    blocks = []
    for model, is_allowed in enumerate(TRAINING_PRIOR > 0):
        alphas = ALPHA_GRID[is_allowed]
        inner_knots = np.linspace(alphas[0], alphas[-1], len(alphas) // 5 + 2)
        knots = np.pad(inner_knots, 3, mode="edge")
        splines = BSpline.design_matrix(alphas, knots, 3).toarray().T

        # A Lévy walk with α = 2 follows a rule of its own, so the last exponent gets its own term.
        functions = np.vstack([splines, np.ones_like(alphas), alphas == alphas[-1]])
        block = np.zeros((len(functions), *TRAINING_PRIOR.shape), "float32")
        block[:, model, is_allowed] = functions
        blocks.append(block.reshape(len(functions), -1))
    return np.vstack(blocks)
