"""Exact simulation of fractional Gaussian noise, and of other stationary Gaussian series.

The default method is circulant embedding (Davies and Harte 1987; Wood and Chan 1994). The
autocovariance at lags 0 to m is wrapped around a circle of 2m points,

    gamma(0), gamma(1), ..., gamma(m), gamma(m - 1), ..., gamma(1).

A covariance matrix with this first row is circulant, so its eigenvalues are the Fourier transform
of the row, and its eigenvectors are sine waves. Giving each wave an independent Gaussian amplitude,
with a variance proportional to its eigenvalue, produces a series with exactly that covariance. Any
m + 1 consecutive points of it have the covariance that was asked for. The method needs eigenvalues
that are not negative, which holds for fractional Gaussian noise at every H (Craigmile 2003).

The other method multiplies white noise by the Cholesky factor of the covariance matrix. Szarek et
al. (2020) use it. For n steps it takes a time of order n^3, against n log n for the embedding.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.models.theory import fgn_acvf
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    check_choice,
    check_count,
    one_per_track,
)

# At this length the covariance matrix takes 800 MB.
MAX_CHOLESKY_STEPS = 10_000

# Series are simulated in blocks of about this many steps, which fit in the processor's cache.
_VALUES_PER_BLOCK = 2**16


def fgn(
    hurst: ArrayLike,
    n_steps: int,
    *,
    n_tracks: int | None = None,
    method: str = "davies-harte",
    rng: Seed = None,
) -> Array:
    """Simulate fractional Gaussian noise, which is the steps of fractional Brownian motion.

    Parameters
    ----------
    hurst : float or array
        The Hurst exponent, strictly between 0 and 1. Give one number, or one per track.
    n_steps : int
        Number of steps in each track.
    n_tracks : int, optional
        Number of tracks. The default is the number of exponents.
    method : {"davies-harte", "cholesky"}
        Both methods are exact. The cost of "cholesky" grows as the cube of the length, and it
        accepts at most 10,000 steps.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps)
        The steps, each with mean 0 and variance 1.

    Examples
    --------
    >>> anodiff.fgn([0.3, 0.7], 100, rng=0).shape
    (2, 100)
    """
    hursts = one_per_track("hurst", hurst, n_tracks)
    is_valid = (hursts > 0) & (hursts < 1)
    if not is_valid.all():
        raise ValueError(
            f"hurst must lie strictly between 0 and 1, but it is {hursts[~is_valid][0]}. "
            "For an anomalous exponent alpha, pass alpha / 2."
        )
    check_count("n_steps", n_steps)
    check_choice("method", method, ("davies-harte", "cholesky"))

    if method == "cholesky":
        return _fgn_by_cholesky(hursts, n_steps, as_generator(rng))
    return _fgn_by_embedding(hursts, n_steps, as_generator(rng))


def gaussian_steps(acvf: Array, n_series: int, rng: np.random.Generator) -> Array:
    """Simulate stationary Gaussian series with any autocovariance, by circulant embedding.

    Parameters
    ----------
    acvf : ndarray, shape (n_steps,) or (n_series, n_steps)
        The autocovariance at lags 0 to ``n_steps - 1``. If its embedding has negative eigenvalues,
        they are set to zero, and the simulation is only approximate.
    n_series : int
        Number of series.
    rng : numpy.random.Generator

    Returns
    -------
    ndarray, shape (n_series, n_steps)
    """
    n_steps = acvf.shape[-1]
    return _circular_series(_wave_amplitudes(acvf), n_series, rng)[:, :n_steps]


def _fgn_by_embedding(hursts: Array, n_steps: int, rng: np.random.Generator) -> Array:
    """Return one series for each exponent, shape (n_series, n_steps)."""
    # Any circle with m >= n_steps will do, so m is chosen to make the FFT fast.
    max_lag = fft.next_fast_len(n_steps, real=True)

    # Single series are often simulated in a loop, so their amplitudes are cached unless large.
    if len(hursts) == 1 and max_lag <= _VALUES_PER_BLOCK:
        amplitudes = _cached_fgn_amplitudes(float(hursts[0]), max_lag)
        return _circular_series(amplitudes, 1, rng)[:, :n_steps]

    # Sorting brings equal exponents into the same block, which computes their amplitudes once.
    order = np.argsort(hursts, kind="stable")
    steps = np.empty((len(hursts), n_steps))
    for block in row_blocks(len(hursts), max_lag, _VALUES_PER_BLOCK):
        rows = order[block]
        unique_hursts, unique_index = np.unique(hursts[rows], return_inverse=True)
        amplitudes = _wave_amplitudes(fgn_acvf(unique_hursts, max_lag + 1))
        if len(unique_hursts) > 1:  # A single row of amplitudes broadcasts, and needs no copies.
            amplitudes = amplitudes[unique_index]
        steps[rows] = _circular_series(amplitudes, len(rows), rng)[:, :n_steps]
    return steps


def _wave_amplitudes(acvf: Array) -> Array:
    """Return the standard deviation of the real and imaginary part of each Fourier coefficient.

    `acvf` holds lags 0 to m on its last axis, and the result holds frequencies 0 to m.
    """
    max_lag = acvf.shape[-1] - 1

    # The type-I cosine transform equals the FFT of the autocovariance wrapped around the circle.
    eigenvalues = fft.dct(acvf, type=1)

    # A coefficient has the variance 2m times its eigenvalue, divided between its two parts. The
    # first and last coefficients are real, so their real parts take all of it.
    variances = max_lag * eigenvalues
    variances[..., 0] *= 2
    variances[..., -1] *= 2

    # For fractional Gaussian noise, only rounding error can make an eigenvalue negative.
    return np.sqrt(np.maximum(variances, 0))


@lru_cache(maxsize=16)
def _cached_fgn_amplitudes(hurst: float, max_lag: int) -> Array:
    return _wave_amplitudes(fgn_acvf(hurst, max_lag + 1))


def _circular_series(amplitudes: Array, n_series: int, rng: np.random.Generator) -> Array:
    """Draw random Fourier coefficients, and return the whole circle, shape (n_series, 2m)."""
    # Viewing pairs of real numbers as complex numbers avoids a copy.
    n_frequencies = amplitudes.shape[-1]
    coefficients = rng.standard_normal((n_series, 2 * n_frequencies)).view(complex)
    coefficients *= amplitudes
    return fft.irfft(coefficients, overwrite_x=True)


def _fgn_by_cholesky(hursts: Array, n_steps: int, rng: np.random.Generator) -> Array:
    """Return one series for each exponent, shape (n_series, n_steps)."""
    from scipy.linalg import cholesky, toeplitz  # The default method does not need this import.

    if n_steps > MAX_CHOLESKY_STEPS:
        raise ValueError(
            f"The Cholesky method takes at most {MAX_CHOLESKY_STEPS:,} steps, but n_steps is "
            f"{n_steps:,}. Use the default method, which is also exact, at any length."
        )

    steps = rng.standard_normal((len(hursts), n_steps))
    for hurst in np.unique(hursts):
        rows = hursts == hurst
        upper_factor = cholesky(toeplitz(fgn_acvf(hurst, n_steps)))
        steps[rows] = steps[rows] @ upper_factor
    return steps
