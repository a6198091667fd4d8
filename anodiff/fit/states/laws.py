"""The laws that a state may follow. Each is an MSD with one shape parameter.

Each function returns what a camera with this exposure measures along one axis, without noise, in
units of the variance of one true step. Lags are in frames, and the shape is unbounded.
"""

import numpy as np
from scipy.special import expit

from anodiff.models.camera import blurred_msd
from anodiff.models.theory import blurred_power
from anodiff.utils.validation import Array


def exponent(shape: Array) -> Array:
    return 2 * expit(shape.clip(-10, 10))


def _power(lags: Array, alpha: Array, exposure: float) -> Array:
    power = blurred_power(np.append(0.0, lags), alpha, exposure)
    return power[..., 1:] - power[..., :1]


def _fbm(lags: Array, shape: Array, exposure: float) -> Array:
    """Fractional Brownian motion. The shape is logit(alpha / 2), so 0 is Brownian."""
    return _power(lags, exponent(shape), exposure)


def _trap(lags: Array, shape: Array, exposure: float) -> Array:
    """An Ornstein-Uhlenbeck process. The shape is the log of its relaxation time."""
    rate = np.exp(-shape)
    return blurred_msd(lambda time: np.expm1(-rate * time) / np.expm1(-rate), lags, exposure)


def _run(lags: Array, shape: Array, exposure: float) -> Array:
    """Diffusion and a velocity. The shape is the logit of the velocity's share of a step."""
    return expit(shape) * lags**2 + expit(-shape) * _power(lags, np.ones(1), exposure)


LAWS = {"fbm": _fbm, "trap": _trap, "run": _run}
