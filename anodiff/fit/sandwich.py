"""The covariance of a maximum-likelihood estimate whose model may be wrong."""

import numpy as np
from scipy.linalg import eigh

from anodiff.utils.validation import Array


def sandwich(hessian: Array, scores: Array) -> Array:
    """Return Huber and White's covariance, but in no direction less than the inverse Hessian.

    `hessian` is that of minus the log-likelihood, and must be positive definite. `scores` has a
    row for each independent part of the data: the gradient of its log-likelihood.
    """
    centred = scores - scores.mean(axis=0)
    ratios, axes = eigh(centred.T @ centred, hessian)
    return axes * np.maximum(ratios, 1) @ axes.T
