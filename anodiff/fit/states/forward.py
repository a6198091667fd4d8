"""The likelihood of a hidden Markov model and its gradient, by the forward-backward algorithm.

This is the scaled algorithm of Rabiner (1989). With h for the hidden variable of a step,

    forward[t, h]  = density[t, h] * sum over g of forward[t - 1, g] * transition[g, h]
    backward[t, g] = sum over h of transition[g, h] * density[t + 1, h] * backward[t + 1, h].

The likelihood is the sum of the last forward values, and the posterior probability of h at step t
is proportional to forward[t, h] * backward[t, h].

Here h is a pair of a mixture component and an age, and the transitions have the sparse form that
`matrices` describes: a particle either stays in its component, or enters one from an origin.

The backward pass also gives the exact gradient with respect to the entries of the matrices. The
gradient with respect to the parameters follows by the chain rule, with finite differences of the
matrices alone. So it needs no further pass through the data.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anodiff.fit.states.matrices import Matrices, build_matrices, component_origins
from anodiff.fit.states.model import Model
from anodiff.fit.states.steps import Steps
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

# Every transition gets this probability on top of its own. Then no sum can be zero, even after a
# step that the model all but forbids.
PROBABILITY_FLOOR = 1e-100
# The matrices are smooth and the parameters are of order 1, so this step balances truncation error
# against rounding error.
DIFFERENCE_STEP = 1e-6


class BlockResult(NamedTuple):
    """What the forward-backward algorithm gives for one block of steps."""

    block: slice
    log_likelihood: float
    log_densities: Array  # (step, age, component), relative to each step's largest.
    posterior: Array  # (step, age, component).
    # The gradient with respect to `enter`, `stay` and `start`, flattened and joined.
    transition_gradient: Array


class Likelihood(NamedTuple):
    """The log-likelihood of all the steps, with two statistics of each block."""

    log_likelihood: float
    scores: Array  # (block, free parameter): the gradient of the block's log-likelihood.
    counts: Array  # (block, component): the expected number of steps that span one frame.


def forward_backward(
    model: Model, steps: Steps, matrices: Matrices | None = None
) -> Iterator[BlockResult]:
    """Run the forward-backward algorithm on each block of steps in turn.

    If `matrices` are given, those of their first parameter vector are used. By default they are
    built from the model's own values.
    """
    if matrices is None:
        matrices = build_matrices(model, model.values[None], steps)
    weights = np.ascontiguousarray(matrices.weights[0])
    enter = np.ascontiguousarray(matrices.enter[0])
    stay = np.ascontiguousarray(matrices.stay[0])
    start = np.ascontiguousarray(matrices.start[0])
    origins = component_origins(model)

    n_features, n_ages, n_components = weights.shape
    flat_weights = weights.reshape(n_features, -1)
    for block in steps.blocks():
        # Removing each step's largest log density keeps the exponential from underflowing.
        log_densities = steps.features[block] @ flat_weights
        largest = log_densities.max(axis=1, keepdims=True)
        log_densities -= largest
        log_densities = log_densities.reshape(-1, n_ages, n_components)

        log_likelihood, posterior, transition_gradient = _forward_backward(
            density=np.exp(log_densities),
            starts_sequence=steps.starts_sequence[block],
            max_age=steps.max_age[block],
            span_index=steps.span_index[block],
            origins=origins,
            enter=enter,
            stay=stay,
            start=start,
        )
        log_likelihood += largest.sum()
        yield BlockResult(block, log_likelihood, log_densities, posterior, transition_gradient)


def evaluate_likelihood(model: Model, values: Array, steps: Steps) -> Likelihood:
    """Return the log-likelihood of one parameter vector, with its scores and expected counts."""
    # Row 0 of these vectors is `values`, and each further row displaces one free parameter.
    offsets = DIFFERENCE_STEP * model.inward_signs(values)[:, None]
    displaced = values + offsets * np.eye(len(values))[model.free]
    vectors = np.vstack([values, displaced])
    matrices = build_matrices(model, vectors, steps)
    entries = np.hstack([matrix.reshape(len(vectors), -1) for matrix in matrices])
    jacobian = (entries[1:] - entries[0]) / offsets

    log_likelihood = 0.0
    scores = []
    counts = []
    for result in forward_backward(model, steps, matrices):
        log_likelihood += result.log_likelihood

        posterior = result.posterior.reshape(len(result.posterior), -1)
        weight_gradient = steps.features[result.block].T @ posterior
        entry_gradient = np.concatenate([weight_gradient.ravel(), result.transition_gradient])
        scores.append(jacobian @ entry_gradient)

        spans_one_frame = steps.span_index[result.block] == 0
        counts.append(spans_one_frame @ posterior)

    counts_by_age = np.reshape(counts, (len(counts), steps.memory + 1, -1))
    return Likelihood(log_likelihood, np.array(scores), counts_by_age.sum(axis=1))


@compiled(fastmath=True, error_model="numpy")
def _forward_backward(
    density: Array,
    starts_sequence: Array,
    max_age: Array,
    span_index: Array,
    origins: Array,
    enter: Array,
    stay: Array,
    start: Array,
) -> tuple[float, Array, Array]:
    """Return a block's log-likelihood, its posterior, and its gradient for the transitions.

    `density` has the shape (step, age, component), and is overwritten. The next three arguments
    are the block's part of the arrays of `Steps`. The last three are those of `Matrices`, for one
    parameter vector. In the loops, t is a step and k is a component.
    """
    n_steps, n_ages, n_components = density.shape
    n_origins = len(start)

    # The forward pass. Multiplying forward[t] by scale[t] would make it sum to 1.
    forward = np.full(density.shape, PROBABILITY_FLOOR)
    scale = np.empty(n_steps)
    origin_probability = np.zeros((n_steps, n_origins))
    component_total = np.zeros(n_components)  # The latest forward values, summed over the ages.
    for t in range(n_steps):
        if starts_sequence[t]:
            origin_probability[t] = start
        else:
            for k in range(n_components):
                origin_probability[t, origins[k]] += component_total[k] * scale[t - 1]
            # Particles that stay in their component grow older.
            for age in range(n_ages):
                older = min(age + 1, max_age[t])
                previous_scale = scale[t - 1]
                for k in range(n_components):
                    forward[t, older, k] += (
                        forward[t - 1, age, k] * previous_scale * stay[span_index[t], k]
                    )

        # The other particles enter a component at age 0.
        for origin in range(n_origins):
            for k in range(n_components):
                forward[t, 0, k] += origin_probability[t, origin] * enter[span_index[t], origin, k]

        component_total[:] = 0
        for age in range(n_ages):
            for k in range(n_components):
                forward[t, age, k] *= density[t, age, k]
                component_total[k] += forward[t, age, k]
        scale[t] = 1 / component_total.sum()

    # The backward pass. To stay in the cache, it reuses the two large arrays: row t of `forward`
    # becomes the posterior, and row t of `density` becomes the likelihood of step t and all later
    # steps. The rows before t still have their first meaning.
    posterior = forward
    onward = density
    backward = np.ones((n_ages, n_components))
    onward_by_origin = np.zeros(n_origins)
    onward_if_leaving = np.zeros(n_components)
    enter_gradient = np.zeros_like(enter)
    stay_gradient = np.zeros_like(stay)
    start_gradient = np.zeros_like(start)
    for t in range(n_steps - 1, -1, -1):
        current_scale = scale[t]
        onward_by_floor = 0.0
        for age in range(n_ages):
            for k in range(n_components):
                posterior[t, age, k] *= backward[age, k] * current_scale
                onward[t, age, k] *= backward[age, k] * current_scale
                onward_by_floor += PROBABILITY_FLOOR * onward[t, age, k]

        for origin in range(n_origins):
            total = 0.0
            for k in range(n_components):
                total += enter[span_index[t], origin, k] * onward[t, 0, k]
                enter_gradient[span_index[t], origin, k] += (
                    origin_probability[t, origin] * onward[t, 0, k]
                )
            onward_by_origin[origin] = total

        if starts_sequence[t]:
            start_gradient += onward_by_origin
            backward[:] = 1  # Step t - 1 ends another sequence.
            continue

        for k in range(n_components):
            onward_if_leaving[k] = onward_by_origin[origins[k]] + onward_by_floor
        for age in range(n_ages):
            older = min(age + 1, max_age[t])
            previous_scale = scale[t - 1]
            for k in range(n_components):
                backward[age, k] = (
                    stay[span_index[t], k] * onward[t, older, k] + onward_if_leaving[k]
                )
                previous = forward[t - 1, age, k] * previous_scale
                stay_gradient[span_index[t], k] += previous * onward[t, older, k]

    log_likelihood = -np.log(scale).sum()
    gradient = np.concatenate((enter_gradient.ravel(), stay_gradient.ravel(), start_gradient))
    return log_likelihood, posterior, gradient
