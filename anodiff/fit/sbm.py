"""The exponent of scaled Brownian motion (SBM), by maximum likelihood.

SBM is Brownian motion on a distorted clock: its variance at time t is proportional to
f(t) = t^α. A camera records the mean position during each exposure, plus localisation error. Let

    m_k = the mean of f(t) over the exposure of point k,
    v_k = the mean of f(min(t, t')) over two instants t and t' of that exposure.

Then v_k is the variance of point k, and m_k is its covariance with any later point. So the steps
along one axis are Gaussian, with a tridiagonal covariance matrix s C:

    C[k, k]     = v_k + v_(k+1) - 2 m_k + 2 r,
    C[k, k + 1] = m_(k+1) - v_(k+1) - r,

where r is the variance of the localisation error, divided by s. This extends the covariance that
Berglund (2010) gives for Brownian motion. Each track has a scale s of its own, which is
integrated out under the prior 1/s. A track of n steps x, counted over all axes, then has the
log-likelihood

    -(n / 2) log(x' C⁻¹ x) - (1 / 2) log det C,

up to a constant. Besides α and r, the fit estimates the age of the clock at a track's first point
(at most one frame), and the exposure unless it is given.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs
from scipy.optimize import minimize

from anodiff.fit.sandwich import sandwich
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# The limits of α, of log r, of the clock's age in frames, and of the exposure. An r of exp(-9)
# is no error at all, and an r of exp(6) hides the motion.
_BOUNDS = np.array([(0.02, 1.99), (-9.0, 6.0), (0.0, 1.0), (0.0, 1.0)])
# The data say little about some parameters. A Gaussian prior with the variance of a uniform
# distribution between the limits keeps the Hessian invertible.
_PRIOR_PRECISIONS = 12 / np.ptp(_BOUNDS, axis=1) ** 2
_DIFFERENCE_STEP = 1e-4  # for finite differences; every parameter is of order 1

# Gauss–Legendre quadrature over an exposure, which is scaled to run from 0 to 1.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_INSTANTS = (_NODES + 1) / 2
_WEIGHTS_OF_ONE_INSTANT = _WEIGHTS / 2
# The earlier of two uniform instants has the density 2 (1 - u).
_WEIGHTS_OF_EARLIER_INSTANT = _WEIGHTS * (1 - _INSTANTS)


class _Steps(NamedTuple):
    """The steps of all tracks, end to end. The arrays of one axis have an entry for each step."""

    displacements: Array  # (n_steps, dim), with 0 for an axis that the track lacks
    track_index: Array  # from 0, with no number left out
    ages: Array  # the distinct ages of the points, in time steps
    start: Array  # the age of the point that each step leaves, as an index into `ages`
    end: Array  # the same for the point that it reaches
    joins_next: Array  # whether the next step starts where this one ends
    n_axes: Array  # for each track
    n_values: Array  # for each track: its steps times its axes


def fit_sbm_exponent(tracks: Tracks, exposure: float | None) -> tuple[float, float]:
    """Return the maximum-likelihood estimate of α, and its standard error.

    `exposure` is the fraction of a frame for which the shutter is open, or None if unknown.
    """
    time_step = tracks.stride()
    steps = _collect_steps(tracks, time_step)
    n_free = 4 if exposure is None else 3
    bounds = _BOUNDS[:n_free]

    def log_likelihoods(parameters: Array) -> Array:
        alpha, log_noise_ratio, first_age = parameters[:3]
        open_fraction = parameters[3] if exposure is None else exposure
        covariance = _covariance(
            steps, alpha, np.exp(log_noise_ratio), first_age, open_fraction / time_step
        )
        return _log_likelihoods(steps, *covariance)

    def scores(parameters: Array) -> Array:
        """Return each track's gradient by forward differences, with shape (n_tracks, n_free)."""
        here = log_likelihoods(parameters)
        offsets = _DIFFERENCE_STEP * np.eye(n_free)
        displaced = np.column_stack([log_likelihoods(parameters + offset) for offset in offsets])
        return (displaced - here[:, None]) / _DIFFERENCE_STEP

    def cost(parameters: Array) -> float:
        return -log_likelihoods(parameters).sum() / np.sqrt(steps.n_values.sum())

    start = np.array([1.0, -2.0, 0.5, 0.5])[:n_free]
    optimum = minimize(cost, start, method="L-BFGS-B", bounds=bounds).x

    scores_at_optimum = scores(optimum)
    gradient = scores_at_optimum.sum(axis=0)
    offsets = _DIFFERENCE_STEP * np.eye(n_free)
    gradients = np.array([scores(optimum + offset).sum(axis=0) for offset in offsets])
    information = _positive_part((gradient - gradients) / _DIFFERENCE_STEP)
    information += np.diag(_PRIOR_PRECISIONS[:n_free])

    covariance = sandwich(information, scores_at_optimum)
    return float(optimum[0]), float(np.sqrt(covariance[0, 0]))


def _collect_steps(tracks: Tracks, time_step: int) -> _Steps:
    """Gather the steps between linked points. Ages are counted in units of `time_step` frames."""
    first_points = np.flatnonzero(tracks.links > 0)
    displacements = tracks.steps[first_points]
    _, first_steps, track_index = np.unique(
        tracks.track_index[first_points], return_index=True, return_inverse=True
    )
    n_axes = np.isfinite(displacements[first_steps]).sum(axis=1)

    ages, age_index = np.unique(tracks.ages(), return_inverse=True)
    return _Steps(
        displacements=np.nan_to_num(displacements),
        track_index=track_index,
        ages=ages / time_step,
        start=age_index[first_points],
        end=age_index[first_points + 1],
        joins_next=np.diff(first_points) == 1,
        n_axes=n_axes,
        n_values=n_axes * np.bincount(track_index),
    )


def _covariance(
    steps: _Steps, alpha: float, noise_ratio: float, first_age: float, exposure: float
) -> tuple[Array, Array]:
    """Return the diagonal and the off-diagonal of C. The latter is 0 between tracks."""
    times = steps.ages[:, None] + first_age + exposure * _INSTANTS
    clock = times**alpha
    covariances = clock @ _WEIGHTS_OF_ONE_INSTANT  # m in the module's docstring
    variances = clock @ _WEIGHTS_OF_EARLIER_INSTANT  # v

    # Measuring r against the mean variance of a step keeps it nearly independent of α.
    diagonal = variances[steps.start] + variances[steps.end] - 2 * covariances[steps.start]
    noise_variance = noise_ratio * diagonal.mean()
    shared_point = steps.end[:-1]
    off_diagonal = covariances[shared_point] - variances[shared_point] - noise_variance
    return diagonal + 2 * noise_variance, off_diagonal * steps.joins_next


def _log_likelihoods(steps: _Steps, diagonal: Array, off_diagonal: Array) -> Array:
    """Return each track's log-likelihood, from the factorisation C = L D L'."""
    pivots, multipliers, _ = dpttrf(diagonal, off_diagonal)
    solved, _ = dpttrs(pivots, multipliers, steps.displacements)

    products = np.sum(solved * steps.displacements, axis=1)
    quadratic_forms = np.bincount(steps.track_index, products)
    log_determinants = np.bincount(steps.track_index, np.log(pivots))
    # The floor serves a track whose only moves were cut out as wrong links.
    log_forms = np.log(np.maximum(quadratic_forms, np.finfo(float).tiny))
    return -(steps.n_values * log_forms + steps.n_axes * log_determinants) / 2


def _positive_part(matrix: Array) -> Array:
    """Symmetrise a matrix, and set its negative eigenvalues to 0. They arise at a bound."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return (vectors * values.clip(min=0)) @ vectors.T
