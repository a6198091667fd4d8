"""How many molecules stay within a thin focus."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from anodiff.utils.validation import Array

_SIZES = np.geomspace(1e-3, 1e2, 200)  # of a step, in focal depths
_LAYERS = 32


def stays_in_focus(variance: Array, n_steps: int) -> Array:
    """Return the chance that a molecule in a slab of depth 1 stays there for `n_steps`.

    It starts anywhere, and its steps along the optical axis are independent, with this `variance`.
    """
    return np.exp(
        np.interp(np.log(variance.clip(1e-30)) / 2, np.log(_SIZES), _log_chances(n_steps))
    )


@cache
def _log_chances(n_steps: int) -> Array:
    z = np.arange(-1, _LAYERS + 1) / _LAYERS / _SIZES[:, None]
    ramp = _SIZES[:, None] * (
        z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    )  # ndtr's integral
    layers = np.arange(_LAYERS)
    hop = _LAYERS * np.diff(ramp, 2)[:, abs(layers - layers[:, None])]  # from a layer to another
    return np.log(np.linalg.matrix_power(hop, n_steps).sum(axis=2).mean(axis=1).clip(1e-300))
