"""Newton's method within bounds, for a likelihood whose Hessian is roughly known."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from anodiff.utils.validation import Array

_OUT_OF_REACH = 30  # times the gain that is expected of the next move


def climb(
    evaluate: Callable[[Array], Any],
    here: Array,
    found: Any,
    bounds: Array,
    hessian: Array,
    tolerance: float,
    rival: float = -np.inf,
    most_moves: int = 60,
) -> tuple[Array, Any, bool]:
    """Go on until less than `tolerance` is left to gain, and say whether that was reached.

    `evaluate` returns a tuple that starts with the log-likelihood and its gradient; `found` is its
    result `here`. The BFGS rule corrects `hessian`, of its negative, along each step.
    The climb is given up once the log-likelihood of a `rival` is out of reach.
    """
    for _ in range(most_moves):
        (value, gradient), (sizes, axes) = found[:2], np.linalg.eigh(hessian)
        root = np.sqrt(sizes.clip(1e-3))
        move = lsq_linear((axes * root).T, gradient @ axes / root, bounds - here, method="bvls").x
        while move @ gradient > 2 * max(tolerance, (rival - value) / _OUT_OF_REACH):
            trial = evaluate(here + move)
            if (gain := trial[0] - value) > 0:
                break
            slope = move @ gradient
            move *= np.fmax(0.1, slope / (slope - gain) / 2)  # a parabola's peak
        else:
            return here, found, True
        change, expected = gradient - trial[1], hessian @ move
        if (ratio := change @ move / (expected @ move)) > 1e-3:
            hessian = hessian - np.outer(expected, expected) / (expected @ move)
            hessian *= np.clip(ratio, 0.3, 1)  # it was guessed too high along the other ways too
            hessian += np.outer(change, change) / (change @ move)
        else:
            hessian = 0.3 * hessian
        here, found = np.clip(here + move, *bounds), trial
    return here, found, bool(gain < 1)
