"""Maximise a smooth function within bounds, given a rough estimate of its Hessian.

This is a quasi-Newton method. With g for the gradient and H for the Hessian of the function's
negative, each iteration finds the move p that maximises the quadratic model

    g . p - p . H p / 2

within the bounds. It shortens that move until the function rises, and then corrects H by the
Broyden-Fletcher-Goldfarb-Shanno (BFGS) rule. SciPy's L-BFGS-B cannot be given a first Hessian, and
takes twice as long to fit states.

The function is assumed to be a log-likelihood, so that a gain of 1 has a fixed meaning.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.optimize import lsq_linear

from anodiff.utils.validation import Array

# The search is abandoned when its target is further than this many times the gain that the next
# move promises. A smaller value saves time, but may abandon a model that would have won.
MAX_MOVES_TO_TARGET = 30
# The Hessian's eigenvalues are kept above this, so that the quadratic model has a maximum.
MIN_CURVATURE = 1e-3
# Each backtrack keeps at least this fraction of the move, in case the parabola is misleading.
MIN_BACKTRACK_FACTOR = 0.1
# The BFGS rule needs positive curvature. It is skipped if the measured curvature is less than this
# fraction of the expected one.
MIN_CURVATURE_RATIO = 1e-3
# One iteration scales the whole Hessian by no less than this, so that moves grow gradually.
MIN_HESSIAN_FACTOR = 0.3
# A search that runs out of iterations still counts as converged if its last gain was below this.
NEGLIGIBLE_GAIN = 1


class Evaluation(Protocol):
    """What the objective function returns. It may have further attributes."""

    @property
    def value(self) -> float: ...

    @property
    def gradient(self) -> Array: ...


EvaluationT = TypeVar("EvaluationT", bound=Evaluation)


class Maximum(NamedTuple, Generic[EvaluationT]):
    point: Array
    evaluation: EvaluationT
    converged: bool


def maximise(
    objective: Callable[[Array], EvaluationT],
    point: Array,
    evaluation: EvaluationT,
    *,
    bounds: Array,
    hessian: Array,
    tolerance: float,
    target: float,
    max_iterations: int,
) -> Maximum[EvaluationT]:
    """Maximise `objective`, starting from `point`.

    Parameters
    ----------
    objective : callable
        It takes a point, and returns an object with the function's `value` and `gradient`.
    point : ndarray of shape (n,)
        The starting point, within the bounds.
    evaluation
        The result of `objective(point)`, which the caller has already needed for the Hessian.
    bounds : ndarray of shape (2, n)
        The lower and the upper bounds.
    hessian : ndarray of shape (n, n)
        An estimate of the Hessian of the function's negative.
    tolerance : float
        The search stops when the next move promises a smaller gain than this.
    target : float
        A value that the maximum must reach to be of any use, or minus infinity. The search also
        stops, and counts as converged, when this is out of reach.
    max_iterations : int
        The most moves to make.
    """
    lower, upper = bounds
    gain = np.inf
    for _ in range(max_iterations):
        move = _bounded_newton_move(evaluation.gradient, hessian, bounds - point)
        min_gain = max(tolerance, (target - evaluation.value) / MAX_MOVES_TO_TARGET)
        accepted = _backtrack(objective, point, evaluation, move, min_gain)
        if accepted is None:
            return Maximum(point, evaluation, converged=True)

        move, new_evaluation = accepted
        gain = new_evaluation.value - evaluation.value
        hessian = _updated_hessian(hessian, move, evaluation.gradient - new_evaluation.gradient)
        point = np.clip(point + move, lower, upper)
        evaluation = new_evaluation

    return Maximum(point, evaluation, converged=bool(gain < NEGLIGIBLE_GAIN))


def _bounded_newton_move(gradient: Array, hessian: Array, move_bounds: Array) -> Array:
    """Maximise the quadratic model within the bounds.

    With H = A'A and g = A'b, that is the bounded least-squares problem of minimising |A p - b|.
    """
    curvatures, directions = np.linalg.eigh(hessian)
    roots = np.sqrt(curvatures.clip(MIN_CURVATURE))
    design = (directions * roots).T
    response = gradient @ directions / roots
    return lsq_linear(design, response, move_bounds, method="bvls").x


def _backtrack(
    objective: Callable[[Array], EvaluationT],
    point: Array,
    evaluation: EvaluationT,
    move: Array,
    min_gain: float,
) -> tuple[Array, EvaluationT] | None:
    """Shorten the move until the function rises, and return the move and the new evaluation.

    A Newton move promises a gain of half the slope along it. None is returned once that is no more
    than `min_gain`.
    """
    slope = move @ evaluation.gradient
    while slope / 2 > min_gain:
        trial = objective(point + move)
        gain = trial.value - evaluation.value
        if gain > 0:
            return move, trial

        # This is the peak of the parabola with that slope and that gain. `fmax` ignores a NaN.
        peak = slope / (slope - gain) / 2
        move = move * np.fmax(MIN_BACKTRACK_FACTOR, peak)
        slope = move @ evaluation.gradient
    return None


def _updated_hessian(hessian: Array, move: Array, gradient_drop: Array) -> Array:
    """Apply the BFGS rule, given how much the gradient fell over the move."""
    expected_drop = hessian @ move
    expected_curvature = expected_drop @ move
    measured_curvature = gradient_drop @ move
    ratio = measured_curvature / expected_curvature

    if ratio > MIN_CURVATURE_RATIO:
        other_directions = hessian - np.outer(expected_drop, expected_drop) / expected_curvature
        # A curvature that was too high along the move was probably too high elsewhere as well.
        other_directions *= np.clip(ratio, MIN_HESSIAN_FACTOR, 1)
        return other_directions + np.outer(gradient_drop, gradient_drop) / measured_curvature
    return MIN_HESSIAN_FACTOR * hessian
