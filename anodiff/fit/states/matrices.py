"""Turn a model's parameters into the matrices of the forward algorithm.

The hidden variable of a step is a mixture *component* (see `model`) and an *age*. The age is the
number of earlier steps in the same visit to a state, up to `Steps.memory`.

Emissions
---------
A step of age a is predicted from the a steps before it. The Durbin-Levinson recursion (see Beran,
1994) gives the coefficients c and the variance v of the prediction error, with c[0] = 1. Then

    log density = -dim / 2 * log(2 pi v) - |c[0] x[t] + ... + c[a] x[t - a]|^2 / (2 v).

Expanding the square makes this linear in the features that `steps` describes. This module computes
the weights of those features.

Transitions
-----------
From one step to the next, a particle either *stays* in its component and grows older, or *enters*
a component at age 0. What it may enter depends only on its *origin*, of which each state k has two:

    k               The last step lay wholly in state k.
    n_states + k    The particle is in state k, but has no component yet. This holds at the start
                    of a sequence, and after a step during which it switched to k.

With origins, the cost of a step is proportional to the number of components, not to its square.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from anodiff.fit.states.model import Model
from anodiff.fit.states.steps import LAST_STEP_COLUMN, SURVIVAL_COLUMN, Steps
from anodiff.utils.validation import Array

# The probability that a track goes on is kept above this, so that its logarithm is finite.
MIN_SURVIVAL_PROBABILITY = 1e-9


class Matrices(NamedTuple):
    """What the forward algorithm needs. Each array's first axis runs over parameter vectors."""

    weights: Array  # (vector, feature, age, component): the log density is features @ weights.
    enter: Array  # (vector, span, origin, component): the probability of entering at age 0.
    stay: Array  # (vector, span, component): the probability of staying.
    start: Array  # (vector, origin): the probability of each origin before the first step.


def component_origins(model: Model) -> Array:
    """Return the origin in which each component leaves a particle, with shape (n_components,)."""
    _, after = model.switches
    return np.concatenate([model.component_states, model.n_states + after])


def build_matrices(model: Model, values: Array, steps: Steps) -> Matrices:
    """Return the matrices for parameter vectors `values`, of shape (n_vectors, n_values)."""
    enter, stay = _transition_probabilities(model, values, steps.spans)

    start_by_state = softmax(model.get("start_logit", values), axis=1)
    start = np.hstack([np.zeros_like(start_by_state), start_by_state])

    # The MSD is needed at lags 0 to memory + 1 for the predictions, and then at each gap's span.
    lags = np.append(np.arange(steps.memory + 2), steps.spans[1:])
    msd = model.msd(values, lags).transpose(2, 0, 1) @ model.to_all_components
    noise_variance = model.noise_variances(values) @ model.to_all_components
    measured_msd = msd.copy()
    measured_msd[1:] += 2 * noise_variance
    weights = _emission_weights(measured_msd, steps)

    if steps.focal_depth:
        survives = _survival_probability(model, values, steps, msd[1], measured_msd[1])
        # A track ends unless it survives the next step, which may be in another component.
        survives_by_origin = np.vecdot(enter[:, 0], survives[:, None])
        continues = stay[:, 0] * survives + survives_by_origin[:, component_origins(model)]
        weights[:, SURVIVAL_COLUMN] = np.log(survives)[:, None]
        weights[:, LAST_STEP_COLUMN] = np.log1p(-continues)[:, None]

    return Matrices(weights, enter, stay, start)


def _transition_probabilities(model: Model, values: Array, spans: Array) -> tuple[Array, Array]:
    """Return `Matrices.enter` and `Matrices.stay`."""
    n_states = model.n_states
    identity = np.eye(n_states)

    # The arrays of this part have the shape (vector, span, state before, state after).
    one_frame = model.transition_matrix(values)
    transitions = np.stack([np.linalg.matrix_power(one_frame, span) for span in spans], axis=1)
    # A run that turns starts a new visit, although its state is the same.
    expected_turns = model.get("sqrt_turning_rate", values)[:, None] ** 2 * spans[:, None]
    same_visit = transitions * identity * np.exp(-expected_turns)[..., None]
    new_visit = transitions - same_visit
    mid_step = new_visit * model.get("mid_step_probability", values)[..., None, None]
    between_steps = new_visit - mid_step

    # A switch between steps leads to a component of the new state, by its quadrature weight. A
    # switch in mid-step leads to that switch's own component.
    quadrature_weights = model.quadrature.weights
    before, after = model.switches
    to_switch = mid_step[..., after] * identity[:, before]
    from_component = between_steps @ quadrature_weights
    # A particle that has no component must draw one, even if it does not switch.
    from_no_component = (between_steps + same_visit) @ quadrature_weights
    enter = np.block([[from_component, to_switch], [from_no_component, to_switch]])

    stay_by_state = same_visit.sum(axis=-1)
    stay = np.zeros((len(values), len(spans), enter.shape[-1]))
    stay[..., : model.n_state_components] = stay_by_state[..., model.component_states]
    return enter, stay


def _survival_probability(
    model: Model, values: Array, steps: Steps, step_variance: Array, measured_variance: Array
) -> Array:
    """Return the probability that a track gains one more step, by (vector, component).

    The particle must stay in focus, stay within the search radius, and not bleach. The first two
    are computed for a track of the shortest length, and taken to hold for longer tracks too.
    """
    # A deeper focus is equivalent to shorter steps along the optical axis.
    axial_variance = step_variance * np.exp(-2 * model.get("log_depth_factor", values))
    n_steps = steps.min_track_steps
    shortest = steps.probability_tracked(axial_variance, measured_variance, n_steps)
    one_longer = steps.probability_tracked(axial_variance, measured_variance, n_steps + 1)
    still_tracked = (one_longer / shortest).clip(MIN_SURVIVAL_PROBABILITY, 1)
    return still_tracked * model.get("survival_probability", values)


def _emission_weights(msd: Array, steps: Steps) -> Array:
    """Return `Matrices.weights`, with zeros in the last two columns.

    `msd` is the measured MSD, with shape (lag, vector, component). Its lags are 0 to memory + 1,
    followed by the span of each gap.
    """
    lags = np.arange(steps.memory + 1)
    autocovariance = (msd[lags + 1] + msd[abs(lags - 1)]) / 2 - msd[lags]

    first_lags, second_lags = np.triu_indices(steps.memory + 1)
    first_gap_column = 1 + len(first_lags)
    # The exponent has a factor 1/2, which cancels for cross terms because they occur twice.
    divisors = np.where(first_lags == second_lags, -2.0, -1.0)[:, None, None]

    n_ages = steps.memory + 1
    n_features = steps.features.shape[1]
    weights = np.zeros((n_ages, n_features, *msd.shape[1:]))

    coefficients = np.zeros_like(autocovariance)
    coefficients[0] = 1
    error_variance = autocovariance[0]
    for age in range(n_ages):
        if age > 0:
            # One step of the Durbin-Levinson recursion.
            covariance = (coefficients[:age] * autocovariance[age:0:-1]).sum(axis=0)
            partial_correlation = covariance / error_variance
            coefficients[: age + 1] -= partial_correlation * coefficients[age::-1]
            error_variance = error_variance * (1 - partial_correlation**2)

        products = coefficients[first_lags] * coefficients[second_lags]
        weights[age, 0] = _log_normaliser(error_variance, steps, span_index=0)
        weights[age, 1:first_gap_column] = products / (divisors * error_variance)

    # A step over a gap is not predicted, so its variance is the MSD at its span, at any age.
    gap_variances = msd[steps.memory + 2 :]
    gap_indices = np.arange(1, len(steps.spans))[:, None, None]
    gap_weights = weights[:, first_gap_column:SURVIVAL_COLUMN]
    gap_weights[:, 0::2] = _log_normaliser(gap_variances, steps, gap_indices)
    gap_weights[:, 1::2] = -0.5 / gap_variances

    return np.ascontiguousarray(weights.transpose(2, 1, 0, 3))


def _log_normaliser(variance: Array, steps: Steps, span_index: int | Array) -> Array:
    """Return the log of the normalising factor of a step's Gaussian density, per axis.

    The search radius truncates the density. The probability within the radius is computed as if
    the predicted step were zero, so that it does not depend on the data.
    """
    within_radius = steps.probability_within_radius(variance, span_index)
    return -np.log(2 * np.pi * variance) / 2 - np.log(within_radius) / steps.dim
