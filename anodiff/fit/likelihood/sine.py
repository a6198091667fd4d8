"""The sine transform, which makes the steps of a noisy track nearly independent."""

from functools import lru_cache

import numpy as np
from scipy import fft

from anodiff.utils.validation import Array

_ROWS_FOR_A_MATRIX, _LENGTHS_FOR_A_MATRIX = 128, range(32, 800)


def sine_transform(steps: Array) -> Array:
    """Return the coefficients of modes 1 to n. The transform is a rotation."""
    n = steps.shape[-1]
    # The FFT is slow if n + 1 is a prime or a small multiple of one. A batch then repays a matrix.
    repaid = n in _LENGTHS_FOR_A_MATRIX and steps.size >= _ROWS_FOR_A_MATRIX * n
    if not (repaid and np.all((n + 1) % np.arange(5, n // 4))):
        return fft.dst(steps, type=1, norm="ortho")
    rows, half, modes = steps.reshape(-1, n), (n + 1) // 2, np.empty_like(steps, order="C")
    forth, back = rows[:, :half], rows[:, ::-1][:, :half]
    odd, even = _half_matrices(n, steps.dtype)
    modes.reshape(-1, n)[:, ::2] = (forth + back) @ odd
    modes.reshape(-1, n)[:, 1::2] = (forth - back) @ even
    return modes


@lru_cache(maxsize=4)
def _half_matrices(n: int, dtype: np.dtype) -> tuple[Array, Array]:
    """Odd modes are symmetric in time and even ones antisymmetric, so half of each will do."""
    sines = np.sqrt(2 / (n + 1)) * _waves(n, np.arange(1, n + 1)).imag[1 : (n + 3) // 2]
    sines[n // 2 :] /= 2  # a middle step is its own mirror image
    return sines[:, ::2].astype(dtype), sines[:, 1::2].astype(dtype)


def angles(n: int, modes: Array) -> Array:
    """Return the modes' frequencies, in radians per step."""
    return np.pi * modes / (n + 1)


def _waves(n: int, modes: Array) -> Array:
    """Return exp(i · angle · lag), by lag and mode."""
    # Few distinct values occur, and looking them up is several times quicker than computing them.
    period, phases = 2 * (n + 1), np.multiply.outer(np.arange(n), modes)
    phases -= phases // period * period  # NumPy divides far quicker than it takes remainders
    return np.exp(1j * angles(n, np.arange(period))).take(phases)


def mode_variances(acvf: Array, modes: Array) -> Array:
    """Return the exact variance of these modes, for a series with this autocovariance."""
    n = acvf.shape[-1]
    waves = _waves(n, modes)
    weights = (n + 1 - np.arange(n))[:, None] * waves.real + waves.imag / np.tan(angles(n, modes))
    weights[0] /= 2
    return acvf @ weights * (2 / (n + 1))


def mode_covariances(acvf: Array, pairs: Array) -> Array:
    """Return the exact covariances of pairs of modes, counted from 0, both odd or both even."""
    n = acvf.shape[-1]
    first, second = np.split(acvf @ _waves(n, pairs.ravel() + 1).imag.copy(), 2, axis=-1)
    a, b = angles(n, pairs + 1)
    return (second * np.sin(a) - first * np.sin(b)) * 2 / (n + 1) / (np.cos(b) - np.cos(a))


def noise_spectrum(n: int, modes: Array) -> Array:
    """Return the modes' variances under localisation noise of variance 1."""
    return 4 * np.sin(angles(n, modes) / 2) ** 2
