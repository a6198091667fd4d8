"""What is known exactly: each model's exponents, and the covariance of FBM's steps."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anodiff.utils.validation import Array, as_numbers, check_choice, check_count, check_exposure

# Lowest exponent (never reached), highest, and whether the highest is reached.
ALPHA_RANGES = {
    "attm": (0, 1, True),
    "ctrw": (0, 1, True),
    "fbm": (0, 2, False),
    "lw": (1, 2, True),
    "sbm": (0, 2, True),
}
# The classifier's outputs, in their order. A new simulator needs a range above, and no place here.
MODELS = ("attm", "ctrw", "fbm", "lw", "sbm")
ALPHA_GRID = np.arange(1, 41) / 20  # the exponents of the AnDi benchmark

# From this lag on, a series in 1 / lag replaces differences of nearly equal powers.
_FAR_LAG = 16


def allows(model: str, alpha: Any) -> Any:
    """Tell which of the exponents the model can have."""
    low, high, closed = ALPHA_RANGES[model]
    return (alpha > low) & (alpha <= high if closed else alpha < high)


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
    prior = allowed / allowed.sum(axis=int(balance == "model"), keepdims=True)
    return prior / prior.sum()


def fgn_acvf(hurst: ArrayLike, n_lags: int, *, exposure: float = 0.0) -> Array:
    """Return the autocovariance of FBM's steps at lags 0 to ``n_lags - 1``.

    Parameters
    ----------
    hurst : float or array
        Hurst exponents, above 0 and up to 1.
    n_lags : int
        Number of lags.
    exposure : float
        Share of each frame over which the camera averages the position.

    Returns
    -------
    ndarray, shape ``(*hurst.shape, n_lags)``
        In units of the variance of one unblurred step.

    Examples
    --------
    >>> anodiff.fgn_acvf(0.5, 2, exposure=1).round(3)
    array([0.667, 0.167])
    """
    alpha = 2 * as_numbers("hurst", hurst)[..., None]
    if not ((alpha > 0) & (alpha <= 2)).all():
        raise ValueError(f"hurst must be above 0 and at most 1, got {hurst!r}")
    check_exposure(exposure, or_unknown=False)
    n_near = min(check_count("n_lags", n_lags), _FAR_LAG)
    power = blurred_power(np.abs(np.arange(-1.0, n_near + 1)), alpha, exposure)
    near = (power[..., 2:] + power[..., :-2]) / 2 - power[..., 1:-1]
    if n_lags == n_near:
        return near
    far = _far_acvf(np.arange(float(_FAR_LAG), n_lags), alpha, exposure)
    return np.concatenate([near, far], axis=-1)


def blurred_power(lag: Array, alpha: Array, exposure: float) -> Array:
    """Average |lag + s - t| ** alpha over two instants s and t of the exposure."""
    if exposure == 0:
        return lag**alpha
    order = alpha + 2
    scale = order * (order - 1)
    at_zero = 2 * exposure**alpha / scale
    apart = np.maximum(lag, 1)
    ratio = exposure / apart
    exact = ((1 + ratio) ** order + (1 - ratio) ** order - 2) / (
        scale * np.maximum(ratio, 0.01) ** 2
    )
    # For a short exposure or a long lag, the exact form cancels to rounding error.
    factor = np.where(ratio < 0.01, 1 + alpha * (alpha - 1) * ratio**2 / 12, exact)
    return np.where(lag == 0, at_zero, apart**alpha * factor)


def _far_acvf(lag: Array, alpha: Array, exposure: float) -> Array:
    """Expand the second difference and the blur together, as Taylor series."""
    blur = exposure**2
    second = alpha * (alpha - 1) / 2
    fourth = second * (alpha - 2) * (alpha - 3)
    sixth = fourth * (alpha - 4) * (alpha - 5)
    inverse = lag**-2
    tail = fourth * (1 + blur) / 12 + inverse * sixth * ((1 + blur**2) / 360 + blur / 144)
    return np.exp((alpha - 2) * np.log(lag)) * (second + inverse * tail)
