"""Forward filtering and backward smoothing: the likelihood, its gradient, and the posterior.

The hidden variable of a step is its node and its *age*: the number of steps since the last
switch, as far back as the predictions look.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anodiff.fit.states.model import Matrices, Model
from anodiff.fit.states.steps import Steps
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

_ANYTHING = 1e-100  # the chance of a move that the model forbids: it keeps every sum above zero
_NUDGE = 1e-6  # for the derivatives of the matrices


class Pass(NamedTuple):
    """One chunk of steps, read in the light of a model."""

    chunk: slice
    log_likelihood: float
    logs: Array  # (step, age, node): each step's log-likelihood, less the row's largest
    posterior: Array  # the same shape
    gradient: Array  # of the log-likelihood, by the entries of the last three matrices


def passes(model: Model, matrices: Matrices, steps: Steps) -> Iterator[Pass]:
    """Run through the film with the first set of `matrices`."""
    weights, *moves = (np.ascontiguousarray(each[0]) for each in matrices)
    flat = weights.reshape(len(weights), -1)
    for chunk in steps.chunks():
        logs = steps.products[chunk] @ flat
        peaks = logs.max(axis=1, keepdims=True)
        logs = np.subtract(logs, peaks, out=logs).reshape(-1, *weights.shape[1:])
        layout = steps.first[chunk], steps.depth[chunk], steps.span[chunk], model.hubs
        total, posterior, gradient = _forward_backward(np.exp(logs), *layout, *moves)
        yield Pass(chunk, total + peaks.sum(), logs, posterior, gradient)


def evaluate(model: Model, values: Array, steps: Steps) -> tuple[float, Array, Array]:
    """Return the log-likelihood; and by chunk, its scores and each node's one-frame steps."""
    nudges = _NUDGE * model.inwards(values)[:, None]
    nudged = np.vstack([values, values + nudges * np.eye(len(values))[model.free]])
    matrices = model.matrices(nudged, steps)
    flat = np.hstack([each.reshape(len(nudged), -1) for each in matrices])
    jacobian = (flat[1:] - flat[0]) / nudges
    total, scores, counts = 0.0, [], []
    for found in passes(model, matrices, steps):
        posterior = found.posterior.reshape(len(found.logs), -1)
        by_weight = steps.products[found.chunk].T @ posterior
        scores.append(jacobian @ np.concatenate([by_weight.ravel(), found.gradient]))
        counts.append((steps.span[found.chunk] == 0) @ posterior)
        total += found.log_likelihood
    by_node = np.reshape(counts, (len(counts), -1, len(model.hubs))).sum(axis=1)
    return total, np.array(scores), by_node


@compiled(fastmath=True, error_model="numpy")
def _forward_backward(
    density: Array,
    first: Array,
    depth: Array,
    span: Array,
    hub: Array,
    enter: Array,
    keep: Array,
    start: Array,
) -> tuple[float, Array, Array]:
    n_steps, n_ages, n_nodes = density.shape
    filtered, hubs = np.full(density.shape, _ANYTHING), np.zeros((n_steps, len(start)))
    scale, row = np.empty(n_steps), np.zeros(n_nodes)
    for t in range(n_steps):  # `filtered[t]` is left unscaled: it sums to 1 / scale[t]
        if first[t]:
            hubs[t] = start
        else:
            for k in range(n_nodes):
                hubs[t, hub[k]] += row[k] * scale[t - 1]
            for age in range(n_ages):
                older, factor = min(age + 1, depth[t]), scale[t - 1]
                for k in range(n_nodes):
                    filtered[t, older, k] += filtered[t - 1, age, k] * factor * keep[span[t], k]
        for h in range(len(start)):
            for k in range(n_nodes):
                filtered[t, 0, k] += hubs[t, h] * enter[span[t], h, k]
        row[:] = 0
        for age in range(n_ages):
            for k in range(n_nodes):
                filtered[t, age, k] *= density[t, age, k]
                row[k] += filtered[t, age, k]
        scale[t] = 1 / row.sum()

    by_enter, by_keep, by_start = np.zeros_like(enter), np.zeros_like(keep), np.zeros_like(start)
    future, by_hub = np.ones((n_ages, n_nodes)), np.zeros_like(start)
    for t in range(n_steps - 1, -1, -1):
        anything, factor = 0.0, scale[t]
        for age in range(n_ages):
            for k in range(n_nodes):
                filtered[t, age, k] *= future[age, k] * factor
                density[t, age, k] *= future[age, k] * factor
                anything += _ANYTHING * density[t, age, k]
        for h in range(len(start)):
            total = 0.0
            for k in range(n_nodes):
                total += enter[span[t], h, k] * density[t, 0, k]
                by_enter[span[t], h, k] += hubs[t, h] * density[t, 0, k]
            by_hub[h] = total
        if first[t]:
            by_start += by_hub
            future[:] = 1
            continue
        for k in range(n_nodes):
            row[k] = by_hub[hub[k]] + anything
        for age in range(n_ages):
            older, factor = min(age + 1, depth[t]), scale[t - 1]
            for k in range(n_nodes):
                future[age, k] = keep[span[t], k] * density[t, older, k] + row[k]
                by_keep[span[t], k] += filtered[t - 1, age, k] * factor * density[t, older, k]
    gradient = np.concatenate((by_enter.ravel(), by_keep.ravel(), by_start))
    return -np.log(scale).sum(), filtered, gradient
