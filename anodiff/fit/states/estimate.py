"""Fit the parameters of one model of states, whose structure is already chosen.

The estimate is the maximum of the posterior (MAP):

    log posterior = log-likelihood - sum of ((value - prior mean) / prior sd)^2 / 2.

The priors are weak. They only hold in place the parameters about which the data say nothing. Fits
are compared by the Bayesian information criterion (BIC) of Schwarz (1978).

A *score* is the gradient of the log-likelihood of one block of steps. The covariance of the scores
estimates the Fisher information, which gives the optimiser a first Hessian at no further cost.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from anodiff.fit.states.forward import evaluate_likelihood
from anodiff.fit.states.model import OPTIONAL_STATE_PARAMETERS, Model
from anodiff.fit.states.quasi_newton import maximise
from anodiff.fit.states.steps import Steps
from anodiff.utils.validation import Array

# A fit stops when less than this is left to gain in log posterior. The parameters are then within
# about 0.2 standard errors of the maximum.
TOLERANCE = 0.02
# This bounds the time that is spent on a model whose likelihood is nearly flat.
MAX_ITERATIONS = 60
# A rate, or a difference in alpha, is taken as real beyond this many standard errors.
CLEAR_STANDARD_ERRORS = 3.0
# An optional parameter is counted in the BIC, and kept, beyond this many standard errors from zero.
NEEDED_STANDARD_ERRORS = 2
# The diagonal of the information matrix is raised by this fraction, to keep it positive definite
# in spite of rounding.
RIDGE = 1e-8

# The distance between quadrature nodes, in standard errors of the estimate from one sequence. This
# spacing costs about 0.01 in log-likelihood.
NODE_SPACING = 3.0
# Short sequences need few nodes by that rule, but the tails of a wide spread must be sampled too.
MIN_NODES_PER_UNIT_SPREAD = 10
# Three nodes are the fewest that give a Gaussian's variance and kurtosis.
MIN_QUADRATURE_ORDER = 3
# This bounds the time and memory that long sequences with wide spreads take.
MAX_QUADRATURE_ORDER = 500
# The optimiser may leave a spread a rounding error above its bound of zero.
NEGLIGIBLE_SPREAD = 1e-9


class Posterior(NamedTuple):
    """The log posterior at one point. `scores` and `counts` are those of `Likelihood`."""

    value: float
    gradient: Array
    scores: Array
    counts: Array


class Estimate(NamedTuple):
    """A fitted model."""

    model: Model
    log_posterior: float
    standard_errors: Array  # Rough ones, laid out like `model.values`, and 0 for fixed entries.
    converged: bool

    @property
    def is_needed(self) -> Array:
        """A mask of the free parameters, without the optional ones that may well be zero."""
        is_optional = np.isin(self.model.names, list(OPTIONAL_STATE_PARAMETERS))
        is_nonzero = abs(self.model.values) > NEEDED_STANDARD_ERRORS * self.standard_errors
        return self.model.free & (~is_optional | is_nonzero)

    def bic(self, steps: Steps) -> float:
        """Return the Bayesian information criterion. The lower it is, the better the model."""
        return self.is_needed.sum() * np.log(len(steps)) - 2 * self.log_posterior


def evaluate_posterior(model: Model, free_values: Array, steps: Steps) -> Posterior:
    """Return the log posterior, up to a constant, and its gradient for the free parameters."""
    values = model.full_values(free_values)
    likelihood = evaluate_likelihood(model, values, steps)

    z = (values[model.free] - model.prior_means) / model.prior_sds
    return Posterior(
        value=likelihood.log_likelihood - z @ z / 2,
        gradient=likelihood.scores.sum(axis=0) - z / model.prior_sds,
        scores=likelihood.scores,
        counts=likelihood.counts,
    )


def information_from_scores(scores: Array, prior_sds: Array) -> Array:
    """Estimate the negative Hessian of the log posterior from scores of shape (block, n_free)."""
    from_data = np.cov(scores.T, ddof=0) * len(scores)
    information = from_data + np.diag(prior_sds**-2)
    return information + RIDGE * np.diag(information.diagonal())


def fit_model(
    model: Model,
    steps: Steps,
    *,
    tolerance: float = TOLERANCE,
    target: float = -np.inf,
    max_iterations: int = MAX_ITERATIONS,
) -> Estimate:
    """Maximise the log posterior over the free parameters, starting from the model's values.

    `target` is the log posterior of a competing model. The fit stops early if it cannot get there.
    """
    objective = partial(evaluate_posterior, model, steps=steps)
    lower, upper = model.bounds
    start = np.clip(model.values[model.free], lower, upper)
    at_start = objective(start)

    # A few blocks cannot show the curvature in every direction, so a ridge is added. It is a tenth
    # of the steps in a block, which is negligible when the blocks are many.
    steps_per_block = len(steps) / len(at_start.scores)
    ridge = np.eye(len(start)) * steps_per_block / 10
    hessian = information_from_scores(at_start.scores, model.prior_sds) + ridge

    maximum = maximise(
        objective,
        start,
        at_start,
        bounds=model.bounds,
        hessian=hessian,
        tolerance=tolerance,
        target=target,
        max_iterations=max_iterations,
    )

    information = information_from_scores(maximum.evaluation.scores, model.prior_sds)
    standard_errors = np.zeros(len(model.values))
    standard_errors[model.free] = np.sqrt(np.diag(np.linalg.inv(information)))

    fitted = replace(model, values=model.full_values(maximum.point))
    return Estimate(fitted, maximum.evaluation.value, standard_errors, maximum.converged)


def with_enough_nodes(model: Model, steps: Steps) -> Model:
    """Give each spread as many quadrature nodes as one sequence of steps can tell apart.

    From n values, a log variance is estimated with a standard error of sqrt(2 / n). The nodes of a
    Gauss-Hermite rule of order m are about pi / sqrt(m) standard deviations apart. The order is
    chosen to make that distance `NODE_SPACING` standard errors.
    """
    sequence_starts = np.flatnonzero(steps.starts_sequence)
    lengths = np.diff(sequence_starts, append=len(steps))
    n_values = np.average(lengths, weights=lengths) * steps.dim

    # A shape is taken to be half as well determined as a log variance.
    spreads = np.column_stack([model.get("log_variance_sd"), model.get("shape_sd") / 2])
    to_resolve = (np.pi * spreads / NODE_SPACING) ** 2 * n_values / 2
    orders = np.ceil(np.maximum(to_resolve, MIN_NODES_PER_UNIT_SPREAD * spreads))
    orders = orders.clip(MIN_QUADRATURE_ORDER, MAX_QUADRATURE_ORDER)

    orders = np.where(spreads > NEGLIGIBLE_SPREAD, orders, 1)
    return replace(model, quadrature_orders=orders.astype(int))
