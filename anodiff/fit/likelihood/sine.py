"""The discrete sine transform (DST-I), which makes the steps of a noisy track nearly independent.

The transform turns n steps x_1, ..., x_n into n *modes*

    y_k = sqrt(2 / (n + 1)) Σ_j x_j sin(j θ_k),    θ_k = π k / (n + 1),    k = 1, ..., n.

It is orthogonal, so it leaves the likelihood unchanged. Modes with odd k are symmetric in time,
and modes with even k are antisymmetric.

Localisation noise and motion blur correlate each step with its neighbours only (Berglund 2010).
The sine transform diagonalises such a covariance exactly. For a motion with a longer memory, the
modes remain slightly correlated. This module gives their exact variances and covariances from
the autocovariance γ(τ) of the steps, called `acvf`.

References
----------
Berglund (2010), Statistics of camera-based single-particle tracking, Phys. Rev. E 82, 011917.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from anodiff.utils.validation import Array

# Building the transform's matrix takes time, which only a batch of this many series repays.
_MIN_SERIES_FOR_MATRIX = 128
# Shorter series are quick either way. For longer ones, the matrix's n² cost exceeds a slow FFT's.
_LENGTHS_FOR_MATRIX = range(32, 800)


def sine_transform(steps: Array) -> Array:
    """Return modes 1 to n of `steps`, whose shape is (..., n)."""
    if _matrix_is_faster(steps):
        return _transform_by_matrix(steps)
    return fft.dst(steps, type=1, norm="ortho")


def _matrix_is_faster(steps: Array) -> bool:
    n = steps.shape[-1]
    if n not in _LENGTHS_FOR_MATRIX or steps.size < _MIN_SERIES_FOR_MATRIX * n:
        return False

    # The FFT is slow if n + 1 is a prime, or up to four times a prime.
    remainders = (n + 1) % np.arange(5, n // 4)
    return bool(np.all(remainders != 0))


def _transform_by_matrix(steps: Array) -> Array:
    """Transform by matrix products, which the modes' symmetry in time reduces to half the size."""
    n = steps.shape[-1]
    series = steps.reshape(-1, n)
    first_half = series[:, : (n + 1) // 2]
    mirrored_half = series[:, ::-1][:, : (n + 1) // 2]
    symmetric_sines, antisymmetric_sines = _half_matrices(n, steps.dtype)

    modes = np.empty(series.shape, steps.dtype)
    modes[:, ::2] = (first_half + mirrored_half) @ symmetric_sines
    modes[:, 1::2] = (first_half - mirrored_half) @ antisymmetric_sines
    return modes.reshape(steps.shape)


@lru_cache(maxsize=4)
def _half_matrices(n: int, dtype: np.dtype) -> tuple[Array, Array]:
    """Return the first half of the transform's rows, for the odd and for the even modes."""
    waves = _waves(n, np.arange(1, n + 1))
    sines = np.sqrt(2 / (n + 1)) * waves.imag[1 : (n + 3) // 2]
    # If n is odd, the middle step is its own mirror image, and would be counted twice.
    sines[n // 2 :] /= 2
    return sines[:, ::2].astype(dtype), sines[:, 1::2].astype(dtype)


def frequencies(n: int, modes: Array) -> Array:
    """Return θ_k in radians per step, for the mode numbers k in `modes`."""
    return np.pi * modes / (n + 1)


def _waves(n: int, modes: Array) -> Array:
    """Return exp(i τ θ_k) for the lags τ = 0 to n - 1, with shape (n, n_modes)."""
    # Few distinct values occur, and looking them up is several times faster than computing them.
    period = 2 * (n + 1)
    distinct_values = np.exp(1j * frequencies(n, np.arange(period)))

    phases = np.multiply.outer(np.arange(n), modes)
    phases -= phases // period * period  # NumPy divides far faster than it takes remainders.
    return distinct_values.take(phases)


def mode_variances(acvf: Array, modes: Array) -> Array:
    """Return the exact variances of the modes with these numbers, which count from 1.

        Var y_k = 2 / (n + 1) Σ_τ γ(τ) [(n + 1 - τ) cos(τ θ_k) + sin(τ θ_k) / tan θ_k]

    The term τ = 0 is halved. `acvf` has shape (..., n), and the result (..., n_modes).
    """
    n = acvf.shape[-1]
    waves = _waves(n, modes)
    cosine_terms = (n + 1 - np.arange(n))[:, None] * waves.real
    sine_terms = waves.imag / np.tan(frequencies(n, modes))

    weights = cosine_terms + sine_terms
    weights[0] /= 2
    return acvf @ weights * (2 / (n + 1))


def mode_covariances(acvf: Array, pairs: Array) -> Array:
    """Return the exact covariances of pairs of modes that are both odd or both even.

    For the frequencies a and b, and with T(θ) = Σ_τ γ(τ) sin(τ θ), the covariance is

        2 / (n + 1) [T(b) sin a - T(a) sin b] / (cos b - cos a).

    `pairs` holds mode numbers, with shape (2, n_pairs). The result has shape (..., n_pairs).
    """
    n = acvf.shape[-1]
    a, b = frequencies(n, pairs)
    sines = _waves(n, pairs.ravel()).imag.copy()  # BLAS needs a contiguous array.
    sum_at_a, sum_at_b = np.split(acvf @ sines, 2, axis=-1)

    numerator = sum_at_b * np.sin(a) - sum_at_a * np.sin(b)
    return numerator * 2 / (n + 1) / (np.cos(b) - np.cos(a))


def noise_spectrum(n: int, modes: Array) -> Array:
    """Return the variances of these modes under localisation noise of variance 1."""
    return 4 * np.sin(frequencies(n, modes) / 2) ** 2
