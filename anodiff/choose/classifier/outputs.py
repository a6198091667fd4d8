"""Turn the network's output into the probabilities of the models, and an exponent.

The output is one softmax. Most of its entries are *cells*: combinations of a class of exposure, one
of five models and one of 40 exponents. The last three stand for other kinds of motion. The output
approximates the posterior under the training prior, so by Bayes' rule another prior gives

    posterior(model, α) ∝ output(model, α) · prior(model, α) / training prior(model, α).
"""

import numpy as np

from anodiff.choose.classifier.features import EXPOSURE_CLASSES
from anodiff.models.theory import ALPHA_GRID, benchmark_prior
from anodiff.utils.quantiles import grid_quantiles
from anodiff.utils.validation import Array

# How the training tracks were drawn: half with equally probable models, and half with equally
# probable exponents.
TRAINING_PRIOR = (benchmark_prior("model") + benchmark_prior("alpha")) / 2
BLURRED_FRACTION = 0.13  # of the training tracks have motion blur, half in each blurred class
OTHER_FRACTION = 0.05  # of the training tracks follow none of the five models
N_CELLS = len(EXPOSURE_CLASSES) * TRAINING_PRIOR.size

_TRAINING_EXPOSURES = np.array(
    [1 - OTHER_FRACTION - BLURRED_FRACTION, BLURRED_FRACTION / 2, BLURRED_FRACTION / 2]
)
# Real cameras blur more often than the training set did. This prior is for an unknown exposure.
_EXPOSURE_PRIOR = np.array([0.4, 0.25, 0.35])


def read_logits(logits: Array, exposure: Array | None) -> tuple[Array, Array]:
    """Convert logits of shape (n_tracks, n_outputs) into probabilities.

    `exposure` has a value for each track, or is None if it is unknown.

    Returns
    -------
    cells : ndarray, shape (n_tracks, n_models, n_exponents)
        The posterior under the training prior, given that the track follows one of the models.
    others : ndarray, shape (n_tracks, n_other_kinds)
        The probability of each other kind of motion.
    """
    relative = logits - logits.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(relative, -300), dtype=float)

    exposure_prior = _EXPOSURE_PRIOR[None]
    if exposure is not None:
        exposure_class = np.searchsorted(EXPOSURE_CLASSES, exposure)
        exposure_prior = np.eye(len(EXPOSURE_CLASSES))[exposure_class]
    exposure_weights = exposure_prior * (1 - OTHER_FRACTION) / _TRAINING_EXPOSURES

    by_exposure = odds[:, :N_CELLS].reshape(len(odds), -1, *TRAINING_PRIOR.shape)
    cells = np.einsum("...c,...cma->...ma", exposure_weights, by_exposure)
    cells *= TRAINING_PRIOR > 0
    cells_total = cells.sum(axis=(1, 2))
    others = odds[:, N_CELLS:]
    total = cells_total + others.sum(axis=1)
    return cells / cells_total[:, None, None], others / total[:, None]


def likelihood(cells: Array) -> Array:
    """Divide the training prior out of a posterior of shape (n_tracks, n_models, n_exponents)."""
    return cells / np.where(TRAINING_PRIOR > 0, TRAINING_PRIOR, 1)


def model_and_alpha(cells: Array) -> tuple[Array, Array]:
    """Return the probabilities of the models, and the exponent's median and 95 % interval.

    Each of the two questions gets the prior that favours none of its answers.
    """
    likelihoods = likelihood(cells)
    by_model = np.einsum("tma,ma->tm", likelihoods, benchmark_prior("model"))
    by_exponent = np.einsum("tma,ma->ta", likelihoods, benchmark_prior("alpha"))

    half_cell = ALPHA_GRID[0] / 2
    alpha = grid_quantiles(by_exponent, half_cell, ALPHA_GRID[-1] + half_cell).clip(max=2)
    return by_model / by_model.sum(axis=1, keepdims=True), alpha
