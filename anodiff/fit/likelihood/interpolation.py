"""The likelihood is computed at a few nodes, and splines give it everywhere between.

Noise is measured by its level: log(1 + noise power / signal power) at the highest frequency.
"""

from functools import lru_cache

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from anodiff.utils.validation import Array


def cardinal_spline(nodes: Array, degree: int = 7) -> BSpline:
    """Return a function that gives each node's weight, on its last axis, in the value at a point.

    Through no more nodes than `degree` + 1, this is Lagrange's polynomial.
    """
    return _remembered(tuple(nodes), min(degree, len(nodes) - 1))


@lru_cache(maxsize=256)
def _remembered(nodes: tuple[float, ...], degree: int) -> BSpline:
    return make_interp_spline(nodes, np.eye(len(nodes)), k=degree)


def noise_levels(n_levels: int, highest: float) -> Array:
    """Space the levels more closely near no noise, where the likelihood changes fastest."""
    return highest * np.linspace(0, 1, n_levels) ** 1.3
