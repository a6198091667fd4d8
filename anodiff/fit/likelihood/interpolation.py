"""Spline interpolation of a likelihood between the few hypotheses at which it is computed.

Those hypotheses are the *nodes*. An interpolating spline is linear in the values at its nodes:

    f(x) = Σ_i weight_i(x) f(node_i).

The weights are the same for every track, so one matrix product interpolates all the tracks.

Along the axis of localisation noise, the nodes are placed by the *noise level*

    level = log(1 + noise variance / equivalent noise),

where the equivalent noise is the variance of noise that has the motion's own power at the highest
frequency. The level is linear in a small noise variance and logarithmic in a large one.
"""

from functools import lru_cache

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from anodiff.utils.validation import Array

# A power above 1 puts the levels closer together near zero, where the likelihood changes fastest.
_LEVEL_SPACING_POWER = 1.3


def cardinal_spline(nodes: Array, degree: int = 7) -> BSpline:
    """Return the function that maps points (...) to the weights of the nodes (..., n_nodes).

    ``spline(x, 1)`` gives the derivatives of the weights. With at most ``degree + 1`` nodes, the
    spline is Lagrange's interpolating polynomial.
    """
    possible_degree = min(degree, len(nodes) - 1)
    return _cached_spline(tuple(nodes), possible_degree)


@lru_cache(maxsize=256)
def _cached_spline(nodes: tuple[float, ...], degree: int) -> BSpline:
    return make_interp_spline(nodes, np.eye(len(nodes)), k=degree)


def noise_levels(n_levels: int, highest: float) -> Array:
    """Return the nodes for the noise level, from 0 to `highest`."""
    return highest * np.linspace(0, 1, n_levels) ** _LEVEL_SPACING_POWER
