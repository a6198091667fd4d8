"""The laws of motion that a state may follow.

A law is a mean squared displacement (MSD) along one axis, with one *shape* parameter s. With the
time t in frames, and scaled so that MSD(1) = 1 before blur, the laws are

    "fbm"   t^alpha                                   s = logit(alpha / 2)
    "trap"  (1 - exp(-t / tau)) / (1 - exp(-1 / tau)) s = log(tau)
    "run"   v t^2 + (1 - v) t                         s = logit(v)

These are fractional Brownian motion (FBM), an Ornstein-Uhlenbeck process with relaxation time tau,
and diffusion plus a velocity that accounts for a fraction v of a step's variance.

Each function takes lags of shape (n_lags,), shapes of shape (..., 1), and the exposure as a
fraction of a frame. It returns the MSD with motion blur but without localisation noise, with shape
(..., n_lags). `anodiff.models.motions` has the same motions before blur. They are written out here
because a power law's blur has a closed form, which is ten times faster than numerical averaging.
"""

import numpy as np
from scipy.special import expit

from anodiff.models.camera import blurred_msd
from anodiff.models.theory import blurred_power
from anodiff.utils.validation import Array

# This keeps alpha about 1e-4 away from 0 and from 2, where FBM degenerates.
MAX_FBM_SHAPE = 10
# The second AnDi challenge calls a motion directed if its exponent is above this.
DIRECTED_ALPHA = 1.9


def alpha_from_shape(shape: Array) -> Array:
    """Convert the shape of FBM to its anomalous exponent. A shape of 0 is Brownian motion."""
    return 2 * expit(shape.clip(-MAX_FBM_SHAPE, MAX_FBM_SHAPE))


def _power_law_msd(lags: Array, alpha: Array, exposure: float) -> Array:
    """Return the blurred form of t^alpha, which is zero at lag 0."""
    averaged = blurred_power(np.append(0.0, lags), alpha, exposure)
    return averaged[..., 1:] - averaged[..., :1]


def _fbm_msd(lags: Array, shape: Array, exposure: float) -> Array:
    return _power_law_msd(lags, alpha_from_shape(shape), exposure)


def _trap_msd(lags: Array, shape: Array, exposure: float) -> Array:
    relaxation_rate = np.exp(-shape)

    def true_msd(time: Array) -> Array:
        return np.expm1(-relaxation_rate * time) / np.expm1(-relaxation_rate)

    return blurred_msd(true_msd, lags, exposure)


def _run_msd(lags: Array, shape: Array, exposure: float) -> Array:
    # Blur leaves the displacement of a constant velocity unchanged.
    ballistic = expit(shape) * lags**2
    diffusive = expit(-shape) * _power_law_msd(lags, np.ones(1), exposure)
    return ballistic + diffusive


LAWS = {"fbm": _fbm_msd, "trap": _trap_msd, "run": _run_msd}
