"""Exact results: each model's range of exponents, and the autocovariance of the steps of FBM.

Fractional Brownian motion (FBM; Mandelbrot and Van Ness 1968) with Hurst exponent H has the mean
squared displacement m(t) = |t|^alpha, where alpha = 2H and one step has unit variance. The
autocovariance of its steps at lag k is half the second difference of m:

    gamma(k) = (m(k + 1) - 2 m(k) + m(k - 1)) / 2.

A camera averages the position over its *exposure*, a fraction of the time between frames. The same
formula then holds, with m(k) replaced by the mean of |k + s - t|^alpha over two instants s and t
of the exposure (Savin and Doyle 2005).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from anodiff.utils.validation import Array, as_numbers, check_choice, check_count, check_exposure


class AlphaRange(NamedTuple):
    """The anomalous exponents that a model can have. The lower limit is never included."""

    low: float
    high: float
    includes_high: bool


# Every model that `simulate` accepts needs an entry here.
ALPHA_RANGES = {
    "attm": AlphaRange(0, 1, includes_high=True),
    "ctrw": AlphaRange(0, 1, includes_high=True),
    "fbm": AlphaRange(0, 2, includes_high=False),
    "lw": AlphaRange(1, 2, includes_high=True),
    "sbm": AlphaRange(0, 2, includes_high=True),
}

# The five models of the AnDi challenge, in the order of the trained classifiers' outputs. A new
# simulator is not added here, because the networks know only these five.
MODELS = ("attm", "ctrw", "fbm", "lw", "sbm")

# The exponents of the AnDi benchmark: 0.05, 0.10, ..., 2.00.
ALPHA_GRID = np.arange(1, 41) / 20

# At long lags the second difference subtracts nearly equal numbers, and loses precision. From this
# lag on, a series in 1 / lag is used instead. Three terms of it are accurate to about 1e-6 or less.
_FIRST_SERIES_LAG = 16

# The closed form for the blur loses precision in the same way when exposure / lag is small. Below
# this ratio its Taylor series is used instead.
_SMALL_BLUR_RATIO = 0.01


def allows(model: str, alpha: Any) -> Any:
    """Tell, for each exponent in `alpha`, whether the model can have it."""
    low, high, includes_high = ALPHA_RANGES[model]
    if includes_high:
        return (alpha > low) & (alpha <= high)
    return (alpha > low) & (alpha < high)


def benchmark_prior(balance: str) -> Array:
    """Return the prior probability of each model and exponent in the AnDi benchmark.

    Parameters
    ----------
    balance : {"model", "alpha"}
        Whether the five models are equally probable, or the 40 exponents are. No prior can do
        both, because the models allow different exponents.

    Returns
    -------
    ndarray, shape (5, 40)
        The rows are ATTM, CTRW, FBM, the Lévy walk and SBM. The columns are the exponents 0.05,
        0.10, ..., 2.00. The entries sum to 1.

    Examples
    --------
    >>> anodiff.benchmark_prior("model").sum(axis=1).round(2)
    array([0.2, 0.2, 0.2, 0.2, 0.2])
    """
    check_choice("balance", balance, ("model", "alpha"))
    allowed = np.array([allows(model, ALPHA_GRID) for model in MODELS])

    if balance == "model":
        weights = allowed / allowed.sum(axis=1, keepdims=True)
    else:
        weights = allowed / allowed.sum(axis=0, keepdims=True)
    return weights / weights.sum()


def fgn_acvf(hurst: ArrayLike, n_lags: int, *, exposure: float = 0.0) -> Array:
    """Return the exact autocovariance of the steps of FBM, at lags 0 to ``n_lags - 1``.

    Parameters
    ----------
    hurst : float or array
        One or more Hurst exponents, above 0 and at most 1.
    n_lags : int
        Number of lags.
    exposure : float
        Fraction of each frame over which the camera averages the position.

    Returns
    -------
    ndarray, shape ``(*hurst.shape, n_lags)``
        The autocovariance, in units of the variance of one step without blur.

    Examples
    --------
    >>> anodiff.fgn_acvf(0.5, 2, exposure=1).round(3)
    array([0.667, 0.167])
    """
    alpha = 2 * as_numbers("hurst", hurst)[..., None]
    is_valid = (alpha > 0) & (alpha <= 2)
    if not is_valid.all():
        raise ValueError(f"hurst must be above 0 and at most 1, but it is {hurst!r}.")
    check_exposure(exposure, or_unknown=False)
    check_count("n_lags", n_lags)

    # The second difference at lags 0 to n - 1 needs the MSD at lags -1 to n.
    n_short_lags = min(n_lags, _FIRST_SERIES_LAG)
    msd_lags = np.abs(np.arange(-1.0, n_short_lags + 1))
    msd = blurred_power(msd_lags, alpha, exposure)
    at_short_lags = (msd[..., 2:] + msd[..., :-2]) / 2 - msd[..., 1:-1]
    if n_lags == n_short_lags:
        return at_short_lags

    long_lags = np.arange(_FIRST_SERIES_LAG, n_lags, dtype=float)
    at_long_lags = _acvf_series(long_lags, alpha, exposure)
    return np.concatenate([at_short_lags, at_long_lags], axis=-1)


def blurred_power(lag: Array, alpha: Array, exposure: float) -> Array:
    """Average |lag + s - t|^alpha over two instants s and t that are uniform in the exposure.

    `lag` holds whole numbers of frames, zero or more, and broadcasts against `alpha`. With e for
    the exposure and p = alpha + 2, integrating twice gives

        (|lag + e|^p - 2 |lag|^p + |lag - e|^p) / (p (p - 1) e^2).
    """
    if exposure == 0:
        return lag**alpha

    power = alpha + 2
    normaliser = power * (power - 1)
    at_lag_zero = 2 * exposure**alpha / normaliser

    # Every other lag gets lag^alpha times a factor that depends only on exposure / lag. Both
    # forms of the factor are computed everywhere, so the floors keep the unused values finite.
    positive_lag = np.maximum(lag, 1)
    ratio = exposure / positive_lag
    second_difference = (1 + ratio) ** power + (1 - ratio) ** power - 2
    closed_form = second_difference / (normaliser * np.maximum(ratio, _SMALL_BLUR_RATIO) ** 2)
    taylor_series = 1 + alpha * (alpha - 1) * ratio**2 / 12
    factor = np.where(ratio < _SMALL_BLUR_RATIO, taylor_series, closed_form)

    return np.where(lag == 0, at_lag_zero, positive_lag**alpha * factor)


def _acvf_series(lag: Array, alpha: Array, exposure: float) -> Array:
    """Return the autocovariance at long lags, from the first three terms of its series in 1 / lag.

    Expanding both the second difference and the blur in derivatives of m(k) = k^alpha gives

        2 gamma = m^(2) + m^(4) (1 + e^2) / 12 + m^(6) ((1 + e^4) / 360 + e^2 / 144) + ...,

    where e is the exposure and m^(n) is the n-th derivative.
    """
    # These are the constant factors of m^(2) / 2, m^(4) / 2 and m^(6) / 2.
    second = alpha * (alpha - 1) / 2
    fourth = second * (alpha - 2) * (alpha - 3)
    sixth = fourth * (alpha - 4) * (alpha - 5)

    exposure_squared = exposure**2
    inverse_lag_squared = lag**-2
    sixth_weight = (1 + exposure_squared**2) / 360 + exposure_squared / 144
    corrections = fourth * (1 + exposure_squared) / 12 + inverse_lag_squared * sixth * sixth_weight

    # This is lag^(alpha - 2). For many exponents it is faster, as they share the logarithms.
    leading_power = np.exp((alpha - 2) * np.log(lag))
    return leading_power * (second + inverse_lag_squared * corrections)
