"""Convert draws of a model's parameters into draws of each state's physical quantities.

A state is a mixture of *components*, which stand for particles with different motions (see
`model`). A state's quantity is the mean over its components, weighted by the time spent in each.

The observed steps under-count fast particles, which leave the focus or the tracker's search radius
(Hansen et al., 2018). If P(n) is the probability of being tracked for n steps in a row, and tracks
of fewer than k steps were discarded, then a step is observed with probability

    k P(k) - (k - 1) P(k + 1).

This counts the k windows of k steps that contain the step, less the overlaps of neighbouring
windows. Each component's observed fraction is divided by this probability.

Arrays of *draws* sample the uncertainty of the fit along their first axis, and draw 0 is the
estimate: see `uncertainty`. `tables` turns the results into confidence intervals.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from anodiff.fit.states.forward import DIFFERENCE_STEP
from anodiff.fit.states.kinetics import Kinetics, squared_speeds
from anodiff.fit.states.laws import DIRECTED_ALPHA, alpha_from_shape
from anodiff.fit.states.model import Model
from anodiff.fit.states.naming import LONG_LAG, has_flat_msd, state_kinds, state_names
from anodiff.fit.states.steps import Steps
from anodiff.fit.states.uncertainty import Draws
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# Blur leaks motion into the steps beside a switch, which the model does not describe. At full
# exposure, each switch is allowed to shift a state's variance by these fractions of ...
LEAK_FROM_OTHER_STATE = 0.01  # ... the variance of the state to which it switches,
LEAK_FROM_OWN_STATE = 0.1  # ... and of its own variance.


class ComponentWeights:
    """The fraction of the time that is spent in each state component, by (draw, component)."""

    def __init__(self, model: Model, fractions: Array) -> None:
        self._fractions = fractions
        self._component_states = model.component_states
        self._membership = model.quadrature.weights.T > 0  # (component, state)
        self.state_fractions = fractions @ self._membership

    def mean(self, values: Array) -> Array:
        """Average values of shape (draw, component) within each state, giving (draw, state)."""
        return (values * self._fractions) @ self._membership / self.state_fractions

    def standard_deviation(self, values: Array) -> Array:
        """Return the standard deviation within each state, like `mean`."""
        deviations = values - self.mean(values)[:, self._component_states]
        # Rounding makes the result exactly zero for a state with one component.
        return np.sqrt(self.mean(deviations**2)).round(9)


@dataclass(frozen=True)
class Summary:
    """Each state's quantities. Unless stated, they have the shape (draw, state).

    Attributes
    ----------
    weights : ComponentWeights
        The time spent in each component, corrected for the particles that were lost.
    variance : ndarray
        The mean variance of a true step along one axis, in the model's units.
    noise_variance : ndarray
        The variance of the localisation error, in the model's units.
    alpha : ndarray
        The mean of the exponent that the shape would give in fractional Brownian motion.
    alpha_sd, log_variance_sd : ndarray
        The standard deviations between particles of that exponent, and of the log variance.
    speed : ndarray
        The root mean square speed in the tracks' own units, or NaN if no state is directed.
    is_flat, kinds, names : ndarray of shape (n_states,)
        Whether each state's MSD is flat, its kind, and its name. See `naming`.
    kinetics : Kinetics
        The rates, in the tracks' own unit of time.
    """

    weights: ComponentWeights
    variance: Array
    noise_variance: Array
    alpha: Array
    alpha_sd: Array
    log_variance_sd: Array
    speed: Array
    is_flat: Array
    kinds: Array
    names: Array
    kinetics: Kinetics

    @property
    def fractions(self) -> Array:
        """The fraction of the time that is spent in each state."""
        return self.weights.state_fractions


def summarise(
    model: Model, draws: Draws, steps: Steps, tracks: Tracks, like: pd.DataFrame | None
) -> Summary:
    """Compute each state's quantities for every draw.

    `like` is the table of states of an earlier fit. If it is given, the states keep the kinds and
    names that they have there, so that they can be compared between movies.
    """
    values = draws.values
    short_msd, long_msd = _measured_msds(model, draws)
    if like is None:
        median_alpha = alpha_from_shape(model.get("shape", values))
        is_flat = has_flat_msd(short_msd, long_msd, median_alpha)
    else:
        is_flat = (like.alpha == 0).to_numpy()

    weights = _corrected_weights(model, draws, steps, is_flat)
    component_variances = model.variances(values)
    component_alphas = alpha_from_shape(model.shapes(values))
    alpha = weights.mean(component_alphas)
    fitted_variance = _allow_for_blur_leak(model, values, weights.mean(component_variances))

    # A flat MSD does not show how the model should divide it between noise and motion. Only the
    # part that grows with time is reported as motion.
    growth_per_frame = (long_msd - short_msd) / (LONG_LAG - 1)
    variance = np.where(is_flat, growth_per_frame, fitted_variance)
    fitted_noise_variance = weights.mean(model.noise_variances(values))
    noise_variance = np.where(is_flat, (short_msd - growth_per_frame) / 2, fitted_noise_variance)

    if like is None:
        is_run = (model.laws == "run") | (alpha[0] > DIRECTED_ALPHA)
        kinds = state_kinds(short_msd[0], is_flat, model.laws == "trap", is_run)
        names = state_names(kinds, long_msd[0], noise_variance[0], weights.state_fractions[0])
    else:
        kinds = like["kind"].to_numpy()
        names = like["name"].to_numpy()

    time_step = tracks.calibration.interval * tracks.stride()
    speed = np.full_like(variance, np.nan)
    if (kinds == "directed").any():
        # For the law "run", alpha / 2 equals the velocity's fraction of the step variance.
        velocity_fraction = np.where(model.laws == "run", alpha / 2, 1)
        fitted_squares = fitted_variance * steps.dim * velocity_fraction
        squares = squared_speeds(model, steps, tracks, fitted_squares)
        speed = np.sqrt(squares * steps.length_unit**2) / time_step

    turning_rates = model.get("sqrt_turning_rate", values)[..., None] ** 2 * np.eye(model.n_states)
    kinetics = Kinetics(
        rates=(model.rates(values) + turning_rates) / time_step,
        fractions=weights.state_fractions,
        time_step=time_step,
        track_duration=tracks.usual_length * time_step,
    )

    return Summary(
        weights=weights,
        variance=variance,
        noise_variance=noise_variance,
        alpha=alpha,
        alpha_sd=weights.standard_deviation(component_alphas),
        log_variance_sd=weights.standard_deviation(np.log(component_variances)),
        speed=speed,
        is_flat=is_flat,
        kinds=kinds,
        names=names,
        kinetics=kinetics,
    )


def _measured_msds(model: Model, draws: Draws) -> tuple[Array, Array]:
    """Return draws of each state's MSD with noise, at one frame and at `LONG_LAG` frames.

    The noise and the shape can trade against each other along a curved ridge, on which the measured
    MSD is nearly constant. Gaussian draws leave that ridge, and would exaggerate the MSD's error.
    So the MSD is linearised about the estimate (the delta method).
    """
    estimate = draws.values[0]
    offsets = DIFFERENCE_STEP * model.inward_signs(estimate)
    displaced = estimate + np.eye(len(estimate))[model.free] * offsets[:, None]
    vectors = np.vstack([estimate, displaced])

    noise_variances = model.noise_variances(vectors)[..., None]
    by_component = model.msd(vectors, [1, LONG_LAG]) + 2 * noise_variances
    averaging = np.where(model.quadrature.weights > 0, draws.component_fractions, 0)
    by_state = averaging @ by_component  # (vector, state, lag)

    n_offsets = (draws.values - estimate)[:, model.free] / offsets
    msd = by_state[0] + np.tensordot(n_offsets, by_state[1:] - by_state[0], 1)
    return msd[..., 0], msd[..., 1]


def _corrected_weights(
    model: Model, draws: Draws, steps: Steps, is_flat: Array
) -> ComponentWeights:
    """Divide each component's observed fraction by the probability that its steps are observed."""
    # Computing the blur for every draw's exposure would be slow, so the estimate's is rescaled.
    variances = model.variances(draws.values)
    estimated_msd = model.msd(draws.values[:1], [1])[..., 0]
    motion = estimated_msd * variances / variances[0]
    # A particle whose MSD is flat does not leave the focus.
    motion = np.where(is_flat[model.component_states], 0, motion)
    measured = motion + 2 * model.noise_variances(draws.values)

    k = steps.min_track_steps
    shortest = steps.probability_tracked(motion, measured, k)
    one_longer = steps.probability_tracked(motion, measured, k + 1)
    probability_observed = k * shortest - (k - 1) * one_longer

    observed = draws.state_fractions[:, model.component_states] * draws.component_fractions
    corrected = observed / probability_observed
    return ComponentWeights(model, corrected / corrected.sum(axis=1, keepdims=True))


def _allow_for_blur_leak(model: Model, values: Array, variance: Array) -> Array:
    """Widen the draws of the states' variances, by the motion that blur leaks across switches."""
    estimate = variance[0]
    leak_per_switch = LEAK_FROM_OTHER_STATE * estimate + LEAK_FROM_OWN_STATE * estimate[:, None]
    relative_leak = (model.rates(values[0]) * leak_per_switch).sum(axis=1) / estimate

    # The seed is fixed for repeatable intervals, and differs from those of the other draws.
    normal = np.random.default_rng(1).standard_normal(variance.shape)
    normal[0] = 0
    log_factor = normal * relative_leak * model.get("exposure", values[0])
    # The relative leak is huge for a state that hardly moves, so the factor is limited to e.
    return variance * np.exp(log_factor.clip(-1, 1))
