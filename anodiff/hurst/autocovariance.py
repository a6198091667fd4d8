"""The sample autocovariance function."""

import numpy as np
from numpy.typing import ArrayLike

from anodiff.utils.validation import Array, as_series, check_count

_MOST_DIRECT_LAGS = 200


def sample_acvf(steps: ArrayLike, n_lags: int = 32) -> Array:
    """Return the sample autocovariance at lags 0 to ``n_lags - 1``.

    This is equation 6 of Szarek et al. (2020): the mean is taken to be zero, and the sum at every
    lag is divided by the full length.

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        Time is the last axis.
    n_lags : int
        At most `n_steps`.

    Returns
    -------
    ndarray, shape (..., n_lags)
        In the square of the steps' unit.

    Examples
    --------
    >>> anodiff.sample_acvf([1, -1, 1, -1], n_lags=2)
    array([ 1.  , -0.75])
    """
    series = as_series("steps", steps, check_count("n_lags", n_lags))
    n = series.shape[-1]
    if n_lags > _MOST_DIRECT_LAGS:
        from scipy.signal import fftconvolve

        return fftconvolve(series, series[..., ::-1], axes=-1)[..., n - 1 : n - 1 + n_lags] / n
    padded = np.zeros((*series.shape[:-1], n + n_lags - 1))
    padded[..., :n] = series
    shifted = np.lib.stride_tricks.sliding_window_view(padded, n, axis=-1)
    return np.vecdot(shifted, series[..., None, :]) / n
