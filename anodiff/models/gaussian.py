"""Exact fractional Gaussian noise."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.models.theory import fgn_acvf
from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    check_choice,
    check_count,
    one_per_track,
)

MAX_CHOLESKY_STEPS = 10_000
_VALUES_IN_CACHE = 2**16


def fgn(
    hurst: ArrayLike,
    n_steps: int,
    *,
    n_tracks: int | None = None,
    method: str = "davies-harte",
    rng: Seed = None,
) -> Array:
    """Draw fractional Gaussian noise: the steps of FBM, each with variance 1.

    Parameters
    ----------
    hurst : float or array
        Hurst exponent, strictly between 0 and 1: one number, or one per track.
    n_steps : int
        Steps in each track.
    n_tracks : int, optional
        By default, as many as there are exponents.
    method : {"davies-harte", "cholesky"}
        Both are exact. Cholesky's cost grows as the cube of the length, and it takes at most
        10,000 steps.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps)

    Examples
    --------
    >>> anodiff.fgn([0.3, 0.7], 100, rng=0).shape
    (2, 100)
    """
    hursts = one_per_track("hurst", hurst, n_tracks)
    outside = ~((hursts > 0) & (hursts < 1))
    if outside.any():
        raise ValueError(
            f"hurst must lie strictly between 0 and 1, got {hursts[outside][0]}. "
            "For an anomalous exponent alpha, pass alpha / 2."
        )
    check_count("n_steps", n_steps)
    check_choice("method", method, _METHODS)
    return _METHODS[method](hursts, n_steps, as_generator(rng))


def gaussian_steps(acvf: Array, n_series: int, rng: np.random.Generator) -> Array:
    """Draw series as long as their autocovariance, by Davies and Harte's method."""
    return _draw(_amplitudes(acvf), n_series, rng)[:, : acvf.shape[-1]]


def _davies_harte(hursts: Array, n_steps: int, rng: np.random.Generator) -> Array:
    half = fft.next_fast_len(n_steps, real=True)
    if len(hursts) == 1 and half <= _VALUES_IN_CACHE:  # often called in a loop
        return _draw(_remembered(float(hursts[0]), half), 1, rng)[:, :n_steps]
    steps = np.empty((len(hursts), n_steps))
    # Sorted, so that neighbours share their eigenvalues.
    order = np.argsort(hursts, kind="stable")
    block = max(1, _VALUES_IN_CACHE // half)
    for start in range(0, len(hursts), block):
        rows = order[start : start + block]
        distinct, which = np.unique(hursts[rows], return_inverse=True)
        amplitude = _amplitudes(fgn_acvf(distinct, half + 1))[which if len(distinct) > 1 else 0]
        steps[rows] = _draw(amplitude, len(rows), rng)[:, :n_steps]
    return steps


def _draw(amplitude: Array, n_tracks: int, rng: np.random.Generator) -> Array:
    waves = rng.standard_normal((n_tracks, 2 * amplitude.shape[-1])).view(complex)
    waves *= amplitude
    return fft.irfft(waves, overwrite_x=True)


def _amplitudes(acvf: Array) -> Array:
    # The type-I cosine transform is the FFT of the covariance wrapped round a circle.
    half = acvf.shape[-1] - 1
    power = half * fft.dct(acvf, type=1)
    power[..., ::half] *= 2  # the first and last waves are real
    return np.sqrt(np.maximum(power, 0))  # for FBM, negative by rounding only


@lru_cache(maxsize=16)
def _remembered(hurst: float, half: int) -> Array:
    return _amplitudes(fgn_acvf(hurst, half + 1))


def _cholesky(hursts: Array, n_steps: int, rng: np.random.Generator) -> Array:
    from scipy.linalg import cholesky, toeplitz

    if n_steps > MAX_CHOLESKY_STEPS:
        raise ValueError(
            f"method='cholesky' takes at most {MAX_CHOLESKY_STEPS:,} steps, got {n_steps:,}. "
            "The default method is exact too, at any length."
        )
    steps = rng.standard_normal((len(hursts), n_steps))
    for hurst in np.unique(hursts):
        rows = hursts == hurst
        steps[rows] = steps[rows] @ cholesky(toeplitz(fgn_acvf(hurst, n_steps)))
    return steps


_METHODS = {"davies-harte": _davies_harte, "cholesky": _cholesky}
