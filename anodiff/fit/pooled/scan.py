"""A coarse search over the whole range of each motion's shape parameters.

The scan gives each track's marginal likelihood at every shape of a coarse grid. That provides the
starting point of the pooled fit, the broad model of its outliers, and the test of whether tracks
differ in their exponent (`fit/heterogeneity.py`).

Two nuisance parameters are integrated out for each track:

- Its variance v, with a prior that is uniform in log v over a width W. For n steps x with the
  covariance v C, and Q = x' C⁻¹ x, the integral is, up to a constant factor,

      Γ(n/2) (Q/2)^(-n/2) det(C)^(-1/2) / W.

- Its *noise level*, log(1 + noise power / motion's power) at the highest frequency. This has a
  discrete prior, which is estimated from all the tracks for each shape (empirical Bayes), by
  expectation–maximisation.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, LikelihoodTable, ShapeGrid, tabulate
from anodiff.fit.pooled.tracks import PooledTracks
from anodiff.models.motions import IMMOBILE, Motion
from anodiff.utils.validation import Array

# The likelihood is computed at this many noise levels. The scan needs less accuracy than a fit.
_N_TABULATED_LEVELS = 10
# It is interpolated to these levels, which are densest at little noise, where most tracks lie.
_LEVELS = MAX_NOISE_LEVEL * np.linspace(0, 1, 24) ** 1.8
# Beyond this level, the noise exceeds ten steps of Brownian motion, and no motion is visible.
_MAX_LEVEL_OF_MOVING_TRACK = 7

# W. It only shifts the log-likelihoods, which matters where outliers are compared with the mixture.
_LOG_VARIANCE_WIDTH = 20
# More iterations would sharpen the prior of the levels, which only needs to be roughly right.
_N_EM_ITERATIONS = 8
# One track counts against a shape by at most this log-likelihood, so that it cannot pick the start.
_MAX_PENALTY_PER_TRACK = 15
# Smaller relative log-likelihoods are raised to this, to avoid underflow in single precision.
_MIN_RELATIVE_LOG_LIKELIHOOD = -60


class Scan(NamedTuple):
    """The scan of one motion.

    Attributes
    ----------
    nodes : tuple of ndarray
        The values that were tried for each shape parameter.
    log_likelihood : ndarray, shape (n_tracks, len(nodes[0]), len(nodes[1]), ...)
        Each track's marginal log-likelihood, given that its motion is visible above the noise.
        For the immobile motion, it is the log-likelihood of noise alone.
    best_shape : ndarray, shape (n_shape_parameters,)
        The shape that suits the tracks as a whole.
    """

    nodes: tuple[Array, ...]
    log_likelihood: Array
    best_shape: Array


def scan(
    pooled: PooledTracks, motions: Iterable[Motion], exposure: float | None
) -> dict[str, Scan]:
    """Return the scan of each motion, by name. An unknown exposure is taken to be a full one."""
    grids = [_coarse_grid(motion) for motion in motions]
    exposures = (1.0 if exposure is None else exposure,)
    tables = tabulate(pooled, grids, exposures, _N_TABULATED_LEVELS, by_axis=False)
    return {table.motion.name: _scan_table(table) for table in tables}


def broad_log_likelihood(scans: dict[str, Scan]) -> Array:
    """Return each track's log-likelihood if it is equally likely to have any scanned shape."""
    by_motion = [found.log_likelihood for found in scans.values()]
    by_shape = np.hstack([values.reshape(len(values), -1) for values in by_motion])

    largest = by_shape.max(axis=1)
    relative = np.exp(by_shape - largest[:, None])
    return largest + np.log(relative.mean(axis=1))


def _coarse_grid(motion: Motion) -> ShapeGrid:
    nodes = []
    for shape in motion.shapes:
        if shape.n_scanned > 1:
            nodes.append(np.linspace(shape.low, shape.high, shape.n_scanned))
        else:
            nodes.append(np.array([(shape.low + shape.high) / 2]))
    return ShapeGrid(motion, tuple(nodes))


def _scan_table(table: LikelihoodTable) -> Scan:
    shapes = ShapeGrid(table.motion, table.nodes).shapes()
    at_nodes = _integrate_over_variance(table)
    n_tracks = len(at_nodes)

    # Single precision halves the cost, and suffices once each track's maximum is taken out.
    # From here on, the axes are (shape, level, track).
    track_maxima = at_nodes.max(axis=1, keepdims=True)
    relative = (at_nodes - track_maxima).astype(np.float32)
    relative = relative.reshape(n_tracks, len(shapes), -1).transpose(1, 2, 0)
    by_level = table.level_weights(_LEVELS).astype(np.float32) @ relative

    peaks = by_level.max(axis=1, keepdims=True)
    likelihoods = np.exp(np.maximum(by_level - peaks, _MIN_RELATIVE_LOG_LIKELIHOOD))

    def sum_over_levels(prior: Array) -> Array:
        """Return the relative log-likelihoods, with shape (n_shapes, n_tracks)."""
        return (np.log(prior @ likelihoods) + peaks)[:, 0]

    # The best shape is chosen with all levels allowed, so that immobile tracks do not affect it.
    level_prior = _estimate_level_prior(likelihoods)
    by_shape = sum_over_levels(level_prior)
    bounded = np.maximum(by_shape, by_shape.max(axis=0) - _MAX_PENALTY_PER_TRACK)
    best_shape = shapes[bounded.sum(axis=1).argmax()]

    if table.motion is IMMOBILE:
        is_allowed = _LEVELS == MAX_NOISE_LEVEL
    else:
        is_allowed = _LEVELS < _MAX_LEVEL_OF_MOVING_TRACK
    conditional_prior = np.where(is_allowed, level_prior, 0)
    conditional_prior /= conditional_prior.sum(axis=2, keepdims=True)
    log_likelihood = sum_over_levels(conditional_prior).T + track_maxima

    grid_shape = [len(nodes) for nodes in table.nodes]
    return Scan(table.nodes, log_likelihood.reshape(n_tracks, *grid_shape), best_shape)


def _integrate_over_variance(table: LikelihoodTable) -> Array:
    """Return the log of the module's integral, with shape (n_tracks, n_columns)."""
    pooled = table.pooled
    # A track can lose all its steps to long gaps, and Γ(0) is infinite.
    half_n = pooled.n_data.sum(axis=0).clip(min=1e-9)[:, None] / 2
    log_half_squares = table.log_squares[0] - np.log(2)
    log_dets = pooled.sum_by_track(table.log_dets)
    return gammaln(half_n) - half_n * log_half_squares - log_dets / 2 - np.log(_LOG_VARIANCE_WIDTH)


def _estimate_level_prior(likelihoods: Array) -> Array:
    """Estimate the fraction of the tracks at each noise level, by expectation–maximisation.

    `likelihoods` has shape (n_shapes, n_levels, n_tracks), and the result (n_shapes, 1, n_levels).
    """
    n_shapes, n_levels, n_tracks = likelihoods.shape
    prior = np.full((n_shapes, 1, n_levels), 1 / n_levels, np.float32)
    for _ in range(_N_EM_ITERATIONS):
        marginals = prior @ likelihoods
        expected_counts = prior * ((1 / marginals) @ likelihoods.swapaxes(1, 2))
        # One imaginary track, spread evenly over the levels, keeps every fraction above zero.
        prior = (expected_counts + 1 / n_levels) / (n_tracks + 1)
    return prior
