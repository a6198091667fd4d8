"""The sandwich estimate of the covariance of maximum-likelihood parameters (White 1982).

Let H be the Hessian of the negative log-likelihood. If the model is right, the covariance of the
estimate is H⁻¹. If the model may be wrong, a consistent estimate is

    H⁻¹ J H⁻¹,

where J is the scatter matrix of the *scores*: the gradients of the log-likelihoods of the
independent parts of the data, such as tracks.

With few parts, J is noisy and often too small. So the covariance returned here is never less than
H⁻¹, in any direction.

References
----------
White (1982), Maximum likelihood estimation of misspecified models, Econometrica.
"""

import numpy as np
from scipy.linalg import eigh

from anodiff.utils.validation import Array


def sandwich(hessian: Array, scores: Array) -> Array:
    """Return the covariance of the parameters, with shape (n_parameters, n_parameters).

    `hessian` must be positive definite. `scores` has shape (n_parts, n_parameters).
    """
    centred = scores - scores.mean(axis=0)
    scatter = centred.T @ centred

    # With these generalised eigenvectors V, H⁻¹ = V V' and H⁻¹ J H⁻¹ = V diag(ratios) V'.
    ratios, vectors = eigh(scatter, hessian)
    return (vectors * np.maximum(ratios, 1)) @ vectors.T
