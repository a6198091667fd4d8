"""Read every column of the result from the network's one posterior."""

import numpy as np

from anodiff.choose.classifier.features import EXPOSURE_CLASSES
from anodiff.models.theory import ALPHA_GRID, benchmark_prior
from anodiff.utils.quantiles import grid_quantiles
from anodiff.utils.validation import Array

# How the training tracks were drawn. Dividing by this turns the output into a likelihood.
TRAINING_PRIOR = (benchmark_prior("model") + benchmark_prior("alpha")) / 2
BLURRED_SHARE = 0.13
OTHER_SHARE = 0.05
N_CELLS = len(EXPOSURE_CLASSES) * TRAINING_PRIOR.size
_CLASS_SHARES = np.array([1 - OTHER_SHARE - BLURRED_SHARE, BLURRED_SHARE / 2, BLURRED_SHARE / 2])
_UNKNOWN_EXPOSURE = np.array([0.4, 0.25, 0.35])


def read_logits(logits: Array, exposure: Array | None) -> tuple[Array, Array]:
    """Return the chances of (track, model, exponent), and of (track, other kind of motion)."""
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -300), dtype=float)
    weights = _UNKNOWN_EXPOSURE[None]
    if exposure is not None:
        weights = np.eye(len(EXPOSURE_CLASSES))[np.searchsorted(EXPOSURE_CLASSES, exposure)]
    cells = odds[:, :N_CELLS].reshape(len(odds), -1, *TRAINING_PRIOR.shape)
    cells = np.einsum("...c,...cma->...ma", weights * (1 - OTHER_SHARE) / _CLASS_SHARES, cells)
    cells *= TRAINING_PRIOR > 0
    five, others = cells.sum(axis=(1, 2)), odds[:, N_CELLS:]
    return cells / five[:, None, None], others / (five + others.sum(axis=1))[:, None]


def likelihood(cells: Array) -> Array:
    """Take the training's prior out of the chances of (track, model, exponent)."""
    return cells / np.where(TRAINING_PRIOR > 0, TRAINING_PRIOR, 1)


def model_and_alpha(cells: Array) -> tuple[Array, Array]:
    """Return the models' chances, and the exponent's median and interval.

    Each question gets the prior that favours none of its answers.
    """
    support = likelihood(cells)
    models = np.einsum("tma,ma->tm", support, benchmark_prior("model"))
    exponents = np.einsum("tma,ma->ta", support, benchmark_prior("alpha"))
    half_cell = ALPHA_GRID[0] / 2
    alpha = grid_quantiles(exponents, half_cell, ALPHA_GRID[-1] + half_cell).clip(max=2)
    return models / models.sum(axis=1, keepdims=True), alpha
