"""The confidence region of a pooled fit, from which the interval of any derived quantity follows.

The region holds the parameters at which the log-likelihood is within 1.96² / 2 = 1.92 of its
maximum. The least and the greatest value that a quantity takes in the region are the ends of its
95 % profile-likelihood interval (Wilks 1938).

The log-likelihood is approximated by a quadratic in the displacement u from the fit,

    log L(u) = log L(0) + g' u - u' Σ⁻¹ u / 2.

Σ is the sandwich covariance, which is wider than the inverse Hessian where the tracks disagree more
than the model expects. The gradient g is zero, except for a parameter that lies at a limit, such as
a noise variance of zero. The region is this ellipsoid, cut off at the parameters' limits.

Everything that the user reads is a function of a few *summaries*: the shape parameters, the noise
variance, and the logarithm of the mean factor on the MSD. The region is returned as a few hundred
points on its boundary, in terms of those summaries.

Throughout, u is *scaled*: each parameter is divided by its approximate standard error.

References
----------
Wilks (1938), The large-sample distribution of the likelihood ratio for testing composite
hypotheses, Ann. Math. Stat. 9, 60.
Lawson and Hanson (1974), Solving Least Squares Problems, Prentice-Hall.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import nnls
from scipy.special import stdtrit

from anodiff.fit.pooled.mixture import Evaluation, Mixture
from anodiff.fit.pooled.optimise import DIFFERENCE_STEP, approximate_errors, estimate_curvature
from anodiff.fit.sandwich import sandwich
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# The boundary is sought in this many random directions. There are at most five summaries.
_N_DIRECTIONS = 120
# A limit can absorb part of a move, so each direction is tried at these multiples of its length.
_MOVE_LENGTHS = (1, 2, 5)

# A scaled curvature below this is too slight for finite differences to measure well.
_NEARLY_FLAT = 0.05
# The standard deviation of a prior on each component's log-variance. It holds an empty component.
_LOG_VARIANCE_PRIOR = 1.5
# A track is left out of the spread between tracks if it is this unlikely to be an inlier, relative
# to the likeliest.
_MIN_INLIER_PROBABILITY = 0.01

# A noise variance below this fraction of the region's largest is a rounding error on zero.
_NEGLIGIBLE_NOISE = 1e-6
# This limit keeps the factor finite, if the tracks do not determine it at all.
_MAX_LOG_FACTOR = 60
# This floor prevents division by zero.
_TINY = 1e-30


class ConfidenceRegion(NamedTuple):
    """Points of the region. Point 0 is the fit itself, and the others lie on the boundary."""

    shape: Array  # (n_shape_parameters, n_points)
    noise_variance: Array  # (n_points,)
    msd_factor: Array  # (n_points,): the factor on `normalised_msd`, averaged over the tracks


class _Quadratic(NamedTuple):
    """The approximate log-likelihood, as a function of the scaled displacement u."""

    covariance: Array  # (n_free, n_free): Σ
    peak: Array  # (n_free,): Σ g, where the maximum would be if there were no limits
    bounds: Array  # (n_bounded, 2): the limits of the first entries of u
    jacobian: Array  # (n_summaries, n_free): the derivatives of the summaries


def confidence_region(fit: Evaluation, model: Mixture) -> ConfidenceRegion:
    """Return the 95 % region around `fit`. For speed, `model` may hold a sample of its tracks."""
    quadratic = _approximate_log_likelihood(fit, model)
    quadratic = _add_sampling_of_tracks(quadratic, _error_of_mean_factor(fit))

    boundary = _boundary_points(quadratic)
    displacements = np.column_stack([np.zeros(len(boundary)), boundary])
    *shape, noise_variance, log_factor = (
        _summaries(fit)[:, None] + quadratic.jacobian @ displacements
    )

    is_above_zero = noise_variance > _NEGLIGIBLE_NOISE * noise_variance.max()
    return ConfidenceRegion(
        shape=np.array(shape),
        noise_variance=np.where(is_above_zero, noise_variance, 0),
        msd_factor=np.exp(log_factor.clip(-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR)),
    )


def _summaries(fit: Evaluation) -> Array:
    """Return the shape parameters, the noise variance and the log of the mean factor."""
    parameters = fit.parameters
    n_members = fit.responsibilities.sum(axis=0)
    summed_scales = (fit.responsibilities * fit.scales).sum(axis=0)
    mean_factor = summed_scales @ np.exp(parameters.log_variances) / n_members.sum()
    return np.concatenate([parameters.shape, parameters.noise_variance, [np.log(mean_factor)]])


def _approximate_log_likelihood(fit: Evaluation, model: Mixture) -> _Quadratic:
    optimum = np.concatenate(fit.parameters)
    centre = model.evaluate(optimum)
    scale = approximate_errors(model, centre)
    size_ratio = len(fit.responsibilities) / model.n_tracks
    limits, prior_precisions = _limits_and_priors(fit, model)

    # The dispersion and the weights stay fixed; `_add_sampling_of_tracks` allows for their error.
    # The limits that matter are those of the parameters up to the noise, which come first.
    index = model.unpack(np.arange(len(optimum)))
    free = np.flatnonzero(limits[:, 0] < limits[:, 1])
    free = free[free < index.dispersion[0]]
    bounded = free[free <= index.noise_variance[0]]
    bounds = (limits[bounded] - optimum[bounded, None]) / scale[bounded, None]

    # One set of finite differences gives the Hessian, each track's gradient, and the Jacobian.
    hessian, displaced = estimate_curvature(model, centre, free)
    changes = [other.track_log_likelihoods - centre.track_log_likelihoods for other in displaced]
    scores = np.transpose(changes) / DIFFERENCE_STEP
    summary_changes = [_summaries(other) - _summaries(centre) for other in displaced]
    jacobian = np.transpose(summary_changes) / DIFFERENCE_STEP

    hessian = size_ratio * hessian + np.diag((prior_precisions * scale**2)[free])
    covariance = sandwich(_raise_flat_directions(hessian, scores), size_ratio**0.5 * scores)

    # Away from a limit, any gradient is only the optimiser's tolerance.
    is_at_limit = np.isclose(optimum[:, None], limits).any(axis=1)
    gradient = np.where(is_at_limit, fit.gradient * scale, 0)[free]
    gradient[len(bounded) :] = 0

    # A shape parameter that is not scanned, such as the hardness of a trap's walls, is too subtle
    # to be trusted. Its variance gains 1, and the parameters that correlate with it follow.
    for position, shape in enumerate(model.table.motion.shapes):
        if shape.n_scanned == 1:
            regression = covariance[position] / covariance[position, position]
            covariance += np.outer(regression, regression) / scale[position] ** 2
            gradient[position] = 0

    return _Quadratic(covariance, covariance @ gradient, bounds, jacobian)


def _limits_and_priors(fit: Evaluation, model: Mixture) -> tuple[Array, Array]:
    """Return the parameters' limits, and the precisions of priors that keep the region finite."""
    parameters = fit.parameters
    limits = model.limits.copy()
    prior_precisions = np.zeros(len(limits))
    limit_views = model.unpack(limits)
    prior_views = model.unpack(prior_precisions)

    # The region may reach beyond the table, over the whole range of each shape parameter.
    for position, shape in enumerate(model.table.motion.shapes):
        limit_views.shape[position] = (shape.low, shape.high)
        prior_views.shape[position] = (shape.high - shape.low) ** -2.0

    # The noise cannot be much larger than the steps are.
    largest_variance = parameters.noise_variance + np.exp(parameters.log_variances.max())
    prior_views.noise_variance[:] = largest_variance**-2
    prior_views.log_variances[:] = _LOG_VARIANCE_PRIOR**-2
    return limits, prior_precisions


def _raise_flat_directions(hessian: Array, scores: Array) -> Array:
    """Raise a nearly flat curvature to the scatter of the tracks' gradients in that direction.

    Both estimate the Fisher information. The sandwich divides by the square of the curvature, so a
    curvature that is near zero by accident would distort the region.
    """
    curvatures, directions = np.linalg.eigh(hessian)
    scatter = np.var(scores @ directions, axis=0) * len(scores)
    raised = np.maximum(curvatures, np.minimum(scatter, _NEARLY_FLAT))
    return (directions * raised) @ directions.T


def _error_of_mean_factor(fit: Evaluation) -> float:
    """Return the relative error of the mean factor that comes from sampling these very tracks.

    It is enlarged so that a normal interval with this error equals Student's t interval.
    """
    inlier_probabilities = fit.responsibilities.sum(axis=1)
    weighted_factors = (fit.responsibilities * fit.scales) @ np.exp(fit.parameters.log_variances)
    is_inlier = inlier_probabilities >= _MIN_INLIER_PROBABILITY * inlier_probabilities.max()
    factors = weighted_factors[is_inlier] / inlier_probabilities[is_inlier]

    degrees_of_freedom = max(len(factors) - 1, 2)
    relative_error = np.std(factors) / np.mean(factors) / degrees_of_freedom**0.5
    return relative_error * stdtrit(degrees_of_freedom, 0.975) / Z_95


def _add_sampling_of_tracks(quadratic: _Quadratic, relative_error: float) -> _Quadratic:
    """Append an independent parameter of variance 1, which moves only the log of the factor."""
    derivatives = np.zeros(len(quadratic.jacobian))
    derivatives[-1] = relative_error
    return _Quadratic(
        covariance=block_diag(quadratic.covariance, 1),
        peak=np.append(quadratic.peak, 0),
        bounds=quadratic.bounds,
        jacobian=np.column_stack([quadratic.jacobian, derivatives]),
    )


def _boundary_points(quadratic: _Quadratic) -> Array:
    """Return displacements (n_free, n_points) that take the summaries to their extremes."""
    covariance, peak, bounds, jacobian = quadratic
    unit_moves = _most_effective_moves(covariance, jacobian)

    # Move away from the peak. If the peak is far beyond a limit, all those moves end on the limit,
    # so move away from the fit itself as well.
    from_peak = [peak[:, None] + Z_95 * (length * unit_moves) for length in _MOVE_LENGTHS]
    moves = np.hstack([*from_peak, Z_95 * unit_moves])
    moves = _project_within_bounds(moves, covariance, bounds)

    # Shorten each move that leaves the region. At a fraction t of a move, the log-likelihood has
    # changed by slope × t - curvature × t² / 2. Solve for a change of -1.96² / 2.
    weighted_moves = np.linalg.solve(covariance, moves)
    curvature = np.sum(moves * weighted_moves, axis=0) + _TINY
    slope = np.minimum(peak @ weighted_moves, 0)
    fraction = (slope + np.sqrt(slope**2 + curvature * Z_95**2)) / curvature
    return moves * np.minimum(fraction, 1)


def _most_effective_moves(covariance: Array, jacobian: Array) -> Array:
    """Return the moves of one standard error that push the summaries furthest, in many directions.

    The result has shape (n_free, n_directions). The directions are random ones, and then up and
    down along each summary itself.
    """
    # The columns of `basis` move the summaries along their principal axes, by one standard error.
    variances, principal_axes = np.linalg.eigh(jacobian @ covariance @ jacobian.T)
    errors = np.sqrt(variances.clip(_TINY))
    basis = covariance @ jacobian.T @ (principal_axes / errors)

    # The seed is fixed, so that the same fit always has the same intervals.
    random = np.random.default_rng(0).standard_normal((len(jacobian), _N_DIRECTIONS))
    along_summaries = errors[:, None] * principal_axes.T
    directions = np.hstack([random, along_summaries, -along_summaries])
    return basis @ (directions / np.linalg.norm(directions, axis=0))


def _project_within_bounds(moves: Array, covariance: Array, bounds: Array) -> Array:
    """Replace each column of `moves` by the nearest point whose first entries are within `bounds`.

    The metric is Mahalanobis's distance. With Σ = L L', the correction is L z for the shortest z
    that satisfies the linear constraints G z ≥ h. This is the least-distance problem, which Lawson
    and Hanson (1974) solve by non-negative least squares.
    """
    n_bounded = len(bounds)
    # L is lower triangular, so the bounded entries depend only on the first entries of z.
    cholesky = np.linalg.cholesky(covariance)[:, :n_bounded]

    # There is a row of G and of h for each finite lower bound, and then for each upper one.
    is_finite = np.isfinite(bounds.T).ravel()
    constraints = np.vstack([cholesky[:n_bounded], -cholesky[:n_bounded]])[is_finite]
    below_lower = bounds[:, :1] - moves[:n_bounded]
    above_upper = moves[:n_bounded] - bounds[:, 1:]
    violations = np.vstack([below_lower, above_upper])[is_finite]

    # Fit the target (0, ..., 0, 1) by the columns of G' with h' below. For the residual r of that
    # fit, z = -r[:-1] / r[-1].
    system = np.vstack([constraints.T, np.zeros(len(constraints))])
    target = np.eye(n_bounded + 1)[-1]
    projected = moves.copy()
    for column in np.flatnonzero((violations > 0).any(axis=0)):
        size = violations[:, column].max()  # Dividing h by this keeps the system well scaled.
        system[-1] = violations[:, column] / size
        coefficients, _ = nnls(system, target)
        residual = system @ coefficients - target
        divisor = min(residual[-1], -1e-300)  # It is negative, unless rounding has made it zero.
        projected[:, column] -= size * cholesky @ residual[:-1] / divisor
    return projected
