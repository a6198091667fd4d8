"""The sample autocovariance function (ACVF), which is the input of M1, M2 and M3.

For steps x[0], ..., x[n - 1], equation 6 of Szarek et al. (2020) defines

    acvf(k) = (x[0] x[k] + x[1] x[k + 1] + ... + x[n - 1 - k] x[n - 1]) / n.

The sum has n - k terms but is divided by n. This biases the estimate towards zero by the factor
(n - k) / n, and the paper accepts the bias in return for a lower variance.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from anodiff.utils.validation import Array, as_series, check_count

# The cost of the direct sums grows with the number of lags, and the cost of the FFT does not.
# Above this many lags the FFT is used. The choice affects only the speed.
_MAX_DIRECT_LAGS = 200


def sample_acvf(steps: ArrayLike, n_lags: int = 32) -> Array:
    """Return the sample autocovariance at lags 0 to ``n_lags - 1``.

    This is equation 6 of Szarek et al. (2020). The mean is assumed to be zero and is not
    subtracted, and the sum at every lag is divided by the full length of the series.

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        One or more series of steps, with time on the last axis.
    n_lags : int
        Number of lags, at most `n_steps`.

    Returns
    -------
    ndarray, shape (..., n_lags)
        The autocovariance, in the square of the steps' unit.

    Examples
    --------
    >>> anodiff.sample_acvf([1, -1, 1, -1], n_lags=2)
    array([ 1.  , -0.75])
    """
    check_count("n_lags", n_lags)
    series = as_series("steps", steps, n_lags)
    n_steps = series.shape[-1]

    if n_lags > _MAX_DIRECT_LAGS:
        return _lagged_sums_by_fft(series, n_lags) / n_steps
    return _lagged_sums_directly(series, n_lags) / n_steps


def _lagged_sums_directly(series: Array, n_lags: int) -> Array:
    """Return the sum over t of x[t] x[t + k] for each lag k, by one dot product per lag."""
    n_steps = series.shape[-1]
    padded = np.zeros((*series.shape[:-1], n_steps + n_lags - 1))
    padded[..., :n_steps] = series

    # Row k of this view is the series shifted by k, with zeros where it has run out.
    shifted = sliding_window_view(padded, n_steps, axis=-1)
    return np.vecdot(shifted, series[..., None, :])


def _lagged_sums_by_fft(series: Array, n_lags: int) -> Array:
    """Return the same sums, by convolving the series with its time reverse."""
    from scipy.signal import fftconvolve  # This import is slow, and few calls need it.

    all_lags = fftconvolve(series, series[..., ::-1], axes=-1)
    zero_lag = series.shape[-1] - 1
    return all_lags[..., zero_lag : zero_lag + n_lags]
