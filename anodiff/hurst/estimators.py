"""The three estimators of Szarek et al. (2020), which read H from the sample autocovariance."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from anodiff.hurst.autocovariance import sample_acvf
from anodiff.hurst.screening import check_steps
from anodiff.models.theory import fgn_acvf
from anodiff.networks import run_network
from anodiff.utils.validation import Array, as_series, check_count, check_positive

NETWORK_LAGS = 32
_VALUES_IN_CACHE = 2**17
_TRIAL_HURSTS = np.linspace(1e-9, 1, 201)


def hurst_naive(steps: ArrayLike, *, variance: float | None = None) -> Array:
    """Estimate H from the autocovariance at lag 1: method M1 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        At least 2 steps, with time on the last axis. As in the paper, their mean is taken to be
        zero and nothing is subtracted. A clear mean, trend or cycle gives a warning.
    variance : float, optional
        The variance of one step, which the paper takes as known. By default it is measured, and
        the estimate does not depend on the unit.

    Returns
    -------
    ndarray, shape (...)
        H, clipped to [0, 1]. A row that is constant or holds NaN gives NaN.

    Raises
    ------
    ValueError
        If `steps` is too short, or is plainly positions. A doubtful case gives a warning.

    Examples
    --------
    >>> round(float(anodiff.hurst_naive(anodiff.fgn(0.3, 10_000, rng=0)[0])), 1)
    0.3
    """

    def invert(rows: Array) -> Array:
        return np.log2(np.clip(2 + 2 * sample_acvf(rows, 2)[:, 1], 1, 4)) / 2

    return _estimate(invert, steps, variance, 2)


def hurst_least_squares(
    steps: ArrayLike, *, variance: float | None = None, max_lag: int = 31
) -> Array:
    """Fit the autocovariance at lags up to `max_lag`: method M2 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        At least ``max_lag + 1`` steps, as in `hurst_naive`.
    variance : float, optional
        As in `hurst_naive`.
    max_lag : int
        The largest lag in the fit.

    Returns
    -------
    ndarray, shape (...)
        H, as in `hurst_naive`.

    Examples
    --------
    >>> round(float(anodiff.hurst_least_squares(anodiff.fgn(0.3, 10_000, rng=0)[0])), 1)
    0.3
    """
    curves, half_norms = _trial_curves(check_count("max_lag", max_lag) + 1)

    def fit(rows: Array) -> Array:
        misfit = half_norms - sample_acvf(rows, max_lag + 1) @ curves.T
        # A parabola through the best trial and its neighbours places the minimum between them.
        best = misfit.argmin(axis=1).clip(1, len(_TRIAL_HURSTS) - 2)
        left, middle, right = misfit[np.arange(len(rows)), best + np.array([[-1], [0], [1]])]
        shift = (left - right) / np.maximum(2 * (left - 2 * middle + right), 1e-30)
        return (best + shift.clip(-1, 1)) / (len(_TRIAL_HURSTS) - 1)

    return _estimate(fit, steps, variance, max_lag + 1)


def hurst_network(steps: ArrayLike, *, variance: float | None = None, max_lag: int = 31) -> Array:
    """Pass 32 lags of the autocovariance to a trained network: M3 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        At least 32 steps, as in `hurst_naive`.
    variance : float, optional
        The variance of one step, for the paper's network. By default a second network is used,
        trained on the autocovariance divided by its lag 0, and the unit does not matter.
    max_lag : int
        Later lags are set to zero, as in the paper's Figure 5. That can only do harm.

    Returns
    -------
    ndarray, shape (...)
        H, as in `hurst_naive`.

    Examples
    --------
    >>> round(float(anodiff.hurst_network(anodiff.fgn(0.3, 10_000, rng=0)[0])), 1)
    0.3
    """
    if check_count("max_lag", max_lag) >= NETWORK_LAGS:
        raise ValueError(f"max_lag must be below {NETWORK_LAGS}, got {max_lag}")
    name = "m3_unknown" if variance is None else "m3_known"

    def predict(rows: Array) -> Array:
        acvf = sample_acvf(rows, NETWORK_LAGS).astype(np.float32)
        acvf[:, max_lag + 1 :] = 0
        return run_network(name, {"acvf": acvf})[:, 0].astype(float)

    return _estimate(predict, steps, variance, NETWORK_LAGS)


def _estimate(
    method: Callable[[Array], Array], steps: ArrayLike, variance: float | None, shortest: int
) -> Array:
    series = as_series("steps", steps, shortest)
    check_positive("variance", variance)
    rows = series.reshape(-1, series.shape[-1])
    usable = np.flatnonzero(check_steps(rows))
    estimates = np.full(len(rows), np.nan)
    block = max(1, _VALUES_IN_CACHE // rows.shape[1])
    for start in range(0, len(usable), block):
        indices = usable[start : start + block]
        part = rows[indices]
        size = np.sqrt(variance or np.vecdot(part, part)[:, None] / part.shape[1])
        estimates[indices] = method(part / size)
    return estimates.reshape(series.shape[:-1])[()]


@lru_cache(maxsize=8)
def _trial_curves(n_lags: int) -> tuple[Array, Array]:
    curves = fgn_acvf(_TRIAL_HURSTS, n_lags)
    return curves, (curves**2).sum(axis=1) / 2
