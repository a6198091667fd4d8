"""The joint uncertainty of a model's parameters and of the fraction of steps in each state.

The estimates are taken to be Gaussian, with the sandwich covariance of Huber and White,

    covariance = H^-1 (sum over tracks of score score') H^-1,

but in no direction less than H^-1. Here H is the negative Hessian of the log posterior, and a
*score* is the gradient of one track's log-likelihood. The sandwich stays valid when the model is
only approximately right, provided that the tracks are independent.

The uncertainty is returned as random *draws* from that Gaussian. Any derived quantity is computed
for every draw, and `interval` then gives its confidence limits. In every array of draws, the first
axis runs over the draws, and draw 0 is the estimate itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from anodiff.fit.sandwich import sandwich
from anodiff.fit.states.estimate import Posterior, evaluate_posterior, information_from_scores
from anodiff.fit.states.model import Model
from anodiff.fit.states.steps import Steps
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# Each draw is also mirrored. The 95 % limits then have a Monte Carlo error of about 3 % of the
# interval's half-width.
N_DRAWS = 1000
# With fewer tracks, the scatter is measured between blocks of steps instead.
MIN_INDEPENDENT_TRACKS = 8
# The gradient is itself a finite difference, so the Hessian needs a longer step than the gradient.
DIFFERENCE_STEP = 1e-4
# Near a rate of zero the likelihood is flat at first. So the square root of a rate is displaced by
# this over the square root of the number of steps, which adds some 25 switches to the data, ...
RATE_STEP_FACTOR = 5
# ... but by no more than this.
MAX_RATE_STEP = 0.1
# A parameter this close to a bound is taken to be on it.
AT_BOUND_TOLERANCE = 1e-8
# The Hessian is noisy, and may be indefinite. In every direction, the information is taken to be at
# least this fraction of what the scatter of the scores implies.
MIN_INFORMATION_FRACTION = 0.25
# Each state's fraction is given this information per step. That is so high that the inverse Hessian
# never sets its error, and only the scatter between tracks does.
FRACTION_INFORMATION_PER_STEP = 100
# Counts and fractions are kept above this, so that an empty state causes no division by zero.
TINY = 1e-12


class Draws(NamedTuple):
    """Draws from the sampling distribution of a fit, with two fixed quantities that go with it."""

    values: Array  # (draw, parameter), laid out like `Model.values`.
    state_fractions: Array  # (draw, state): the fraction of the observed one-frame steps.
    component_fractions: Array  # (state component,): the fraction of its own state's steps.
    shape_limits: Array  # (2, state): the 95 % limits that each shape would have if it were free.


def draw_parameters(model: Model, steps: Steps, sample: Steps, track_index: Array) -> Draws:
    """Draw from the sampling distribution of a fitted model.

    Parameters
    ----------
    model : Model
        The model, fitted to `steps`.
    steps : Steps
        All the data.
    sample : Steps
        The same data or a part of them. The Hessian needs one pass for each parameter, so it is
        measured on these steps and scaled up.
    track_index : ndarray of shape (n_steps,)
        The track of each of `steps`.
    """
    # All shapes are freed, so that a state which was made Brownian gets limits for its exponent.
    extended = model.with_value("shape", model.get("shape"), free=True)
    optimum = extended.values[extended.free]
    was_fitted = model.free[extended.free]

    posterior = evaluate_posterior(extended, optimum, steps)
    hessian_per_step, fraction_slopes = _finite_differences(extended, sample)
    information = _information(extended, posterior.gradient, hessian_per_step, len(steps))
    floor = MIN_INFORMATION_FRACTION * information_from_scores(posterior.scores, extended.prior_sds)
    shape_limits = _shape_limits(extended, posterior, _covariance_root(information, floor))

    fitted_part = np.ix_(was_fitted, was_fitted)
    root = _covariance_root(information[fitted_part], floor[fitted_part])
    whitened_scores = posterior.scores[:, was_fitted] @ root
    state_counts = _state_counts(model, posterior.counts) + TINY
    block_tracks = track_index[[block.start for block in steps.blocks()]]
    errors = _draw_errors(_joint_covariance(whitened_scores, state_counts, block_tracks))

    # A fraction is uncertain both through sampling, and through the parameters that assign steps.
    n_fitted = was_fitted.sum()
    parameter_errors = errors[:, :n_fitted] @ root.T
    fractions = state_counts.sum(axis=0) / state_counts.sum()
    fractions = fractions + errors[:, n_fitted:] + parameter_errors @ fraction_slopes[was_fitted]

    return Draws(
        values=model.full_values(optimum[was_fitted] + parameter_errors),
        state_fractions=fractions.clip(TINY),
        component_fractions=_component_fractions(model, posterior.counts),
        shape_limits=shape_limits,
    )


def interval(draws: Array) -> Array:
    """Return the estimate, its lower 95 % limit and its upper limit, along the first axis."""
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return np.stack([draws[0], low, high])


def independent_group_starts(track_index: Array, block_index: Array) -> Array:
    """Return the rows at which independent groups start, for use with `np.add.reduceat`.

    The groups are the tracks, or the blocks if the tracks are few. Both arguments have one entry
    for each row, in increasing order.
    """
    _, starts = np.unique(track_index, return_index=True)
    if len(starts) < MIN_INDEPENDENT_TRACKS:
        _, starts = np.unique(block_index, return_index=True)
    return starts


def _state_counts(model: Model, component_counts: Array) -> Array:
    """Sum counts over each state's components. A step with a switch counts half for each side."""
    return component_counts @ ((model.starts_in + model.ends_in) / 2)


def _component_fractions(model: Model, counts: Array) -> Array:
    """Return the fraction of each state's steps that falls to each of its components."""
    observed = counts.sum(axis=0)[: model.n_state_components]
    # One further step is spread over each state's components, in case the state is empty.
    totals = observed + model.quadrature.weights.sum(axis=0)
    state_totals = np.bincount(model.component_states, totals)
    return totals / state_totals[model.component_states]


def _finite_differences(model: Model, steps: Steps) -> tuple[Array, Array]:
    """Differentiate the log-likelihood's gradient, and the states' fractions, numerically.

    Returns the Hessian per step, with shape (n_free, n_free), and the derivatives of the
    fractions, with shape (n_free, n_states).
    """
    optimum = model.values[model.free]
    is_rate = np.isin(model.names[model.free], ["sqrt_rate", "sqrt_turning_rate"])
    rate_step = min(RATE_STEP_FACTOR / len(steps) ** 0.5, MAX_RATE_STEP)
    offsets = np.where(is_rate, rate_step, DIFFERENCE_STEP) * model.inward_signs(model.values)

    points = np.vstack([optimum, optimum + np.diag(offsets)])
    posteriors = [evaluate_posterior(model, point, steps) for point in points]
    gradients = np.sum([posterior.scores for posterior in posteriors], axis=1) / len(steps)
    counts = np.sum([posterior.counts for posterior in posteriors], axis=1)
    fractions = _state_counts(model, counts) / max(counts[0].sum(), 1)

    hessian = (gradients[1:] - gradients[0]) / offsets[:, None]
    fraction_slopes = (fractions[1:] - fractions[0]) / offsets[:, None]
    return hessian, fraction_slopes


def _information(model: Model, gradient: Array, hessian_per_step: Array, n_steps: int) -> Array:
    """Return the negative Hessian of the log posterior, with an allowance for the bounds."""
    # At a bound the likelihood need not curve downwards. It falls off exponentially instead, over
    # a distance of 1 / gradient, which counts as an information of gradient squared.
    distances = abs(model.values[model.free] - model.bounds)
    is_at_bound = (distances < AT_BOUND_TOLERANCE).any(axis=0)
    from_bounds = np.where(is_at_bound, gradient**2, 0)

    hessian = (hessian_per_step + hessian_per_step.T) * n_steps / 2
    return np.diag(model.prior_sds**-2 + from_bounds) - hessian


def _covariance_root(information: Array, floor: Array) -> Array:
    """Return R such that R R' inverts `information`, raised to at least `floor` all round."""
    ratios, directions = eigh(information, floor)
    return directions / np.sqrt(abs(ratios).clip(1))


def _shape_limits(model: Model, posterior: Posterior, root: Array) -> Array:
    """Return 95 % limits of each state's shape, centred one Newton step from its present value."""
    shape_rows = root[model.names[model.free] == "shape"]
    centres = model.get("shape") + shape_rows @ (posterior.gradient @ root)
    standard_errors = np.linalg.norm(shape_rows, axis=1)
    return centres + np.outer([-Z_95, Z_95], standard_errors)


def _joint_covariance(whitened_scores: Array, state_counts: Array, block_tracks: Array) -> Array:
    """Return the sandwich covariance of the whitened parameters, followed by the fractions.

    Each argument has one row for each block. Whitened parameters have the identity as their
    information matrix. A state's fraction f is treated as one more parameter, whose estimating
    equation is that (steps in the state - f * all steps) sums to zero over the blocks.
    """
    n_parameters = whitened_scores.shape[1]
    n_states = state_counts.shape[1]
    n_steps = state_counts.sum()

    fractions = state_counts.sum(axis=0) / n_steps
    residuals = (state_counts - state_counts.sum(axis=1)[:, None] * fractions) / n_steps
    fraction_information = FRACTION_INFORMATION_PER_STEP * n_steps
    scores = np.hstack([whitened_scores, fraction_information * residuals])

    group_starts = independent_group_starts(block_tracks, np.arange(len(block_tracks)))
    scores = np.add.reduceat(scores, group_starts)
    # With few groups the scatter is itself uncertain. This factor widens the Gaussian to about the
    # variance of Student's t distribution.
    n_groups = len(scores)
    scores *= np.sqrt(n_groups / max(n_groups - 3, 1))

    information = np.diag(np.repeat([1, fraction_information], [n_parameters, n_states]))
    return sandwich(information, scores)


def _draw_errors(covariance: Array) -> Array:
    """Return a row of zeros, `N_DRAWS` Gaussian draws, and their mirror images."""
    # The draws only evaluate an integral, so a fixed seed gives the same intervals every time.
    rng = np.random.default_rng(0)
    zero = np.zeros(len(covariance))
    errors = rng.multivariate_normal(zero, covariance, N_DRAWS, check_valid="ignore")
    return np.vstack([zero, errors, -errors])
