"""Test whether the tracks differ in their anomalous exponent.

This is a likelihood-ratio test. Let L[i, j] be the likelihood of track i under FBM with the j-th
exponent of a grid, or as an immobile particle. A mixture with weights w has the log-likelihood

    sum over i of log(sum over j of w[j] L[i, j]).

The null hypothesis gives weight only to the exponents next to the pooled estimate, and to immobile
particles. The alternative gives weight to all exponents. The weights serve this test alone.
"""

import numpy as np

from anodiff.fit.likelihood.interpolation import cardinal_spline
from anodiff.fit.pooled.gaussian import GaussianFit
from anodiff.fit.pooled.scan import scan
from anodiff.models.motions import IMMOBILE
from anodiff.utils.validation import Array

# On tracks that share one exponent, the alternative gains up to about half of this by accident.
MIN_LOG_LIKELIHOOD_RATIO = 6
# This is added to each track's likelihood, relative to its best, so that one outlying track
# cannot decide the test.
LIKELIHOOD_FLOOR = 1e-3


def exponents_differ(fbm: GaussianFit) -> bool:
    """Tell whether the moving tracks fit much better with several exponents than with one."""
    # The scan's grid of the logit of α / 2 is coarse, so a spline adds the points halfway.
    (nodes,) = fbm.scan.nodes
    grid = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
    moving = fbm.scan.log_likelihood @ cardinal_spline(nodes, 3)(grid).T
    immobile = scan(fbm.pooled.sample, [IMMOBILE], fbm.camera.exposure)[IMMOBILE.name]

    log_likelihoods = np.column_stack([immobile.log_likelihood, moving])
    relative = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    likelihoods = np.exp(relative.clip(min=-40).astype(np.float32))

    node_spacing = nodes[1] - nodes[0]
    near_estimate = np.abs(grid - fbm.shape[0]) <= 1.01 * node_spacing
    in_null = np.append(True, near_estimate)
    ratio = _best_mixture(likelihoods) - _best_mixture(likelihoods[:, in_null])
    return ratio > MIN_LOG_LIKELIHOOD_RATIO


def _best_mixture(likelihoods: Array) -> float:
    """Return the largest log-likelihood of a mixture of the columns, by expectation–maximisation.

    `likelihoods` has shape (n_tracks, n_components).
    """
    n_tracks, n_components = likelihoods.shape
    weights = np.full(n_components, 1 / n_components, np.float32)
    # After ten ordinary updates, every second one is over-relaxed, which speeds convergence.
    for power in [1] * 10 + [3, 1] * 20:
        mixture = likelihoods @ weights + LIKELIHOOD_FLOOR
        update = (1 / mixture) @ likelihoods / n_tracks
        weights = np.maximum(weights * update**power, 1e-12)
        weights /= weights.sum()
    return float(np.log(likelihoods @ weights + LIKELIHOOD_FLOOR).sum(dtype=float))
