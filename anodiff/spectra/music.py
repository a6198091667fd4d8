"""Multiple signal classification (MUSIC; Schmidt 1986), and the kurtosis of its pseudospectrum.

MUSIC finds the frequencies of sines in noise. It forms the covariance matrix of all windows of
`order` consecutive points, and splits its eigenvectors into two groups. The `n_signal` eigenvectors
with the largest eigenvalues span the *signal subspace*, and the others, v_k, span the *noise
subspace*. The *steering vector* e(f) is a complex sine of frequency f and unit norm. It is nearly
orthogonal to the noise subspace if the series contains that frequency, so the *pseudospectrum*

    P(f) = 1 / (sum over k of |v_k . e(f)|^2)

has a sharp peak there. This is Schmidt's form. Equation 6 of Iglesias Martínez et al. (2025) sums
over the signal subspace instead, and its denominator is larger by the constant n_signal - 1.

The paper's second indicator (its equation 7) is the kurtosis of the values of P. The paper does not
state the order or the size of the signal subspace, so both are arguments here.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.spectra.moments import centred, kurtosis
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import Array, as_series, check_count

# The windows of a block of series take 2 MiB, so that they stay in the processor's cache.
_VALUES_PER_BLOCK = 2**18

# The fast sum for the denominator has a rounding error near 1e-15. Below this value too few of its
# digits are right, and the denominator is computed from its definition.
_MIN_ACCURATE_PROJECTION = 1e-8

# A sine with no noise has a denominator of zero. This floor keeps its peak finite.
_MIN_DENOMINATOR = 1e-20


def music_pseudospectrum(
    series: ArrayLike, *, order: int = 16, n_signal: int = 2, n_fft: int | None = None
) -> Array:
    """Return the MUSIC pseudospectrum, which peaks at the frequencies of the sines in a series.

    Its value is 1 over the fraction of a sine's squared norm that lies in the noise subspace.

    Parameters
    ----------
    series : array, shape (..., n_points)
        One or more series of at least `order` points, with time on the last axis. The mean is
        subtracted.
    order : int
        Length of the windows whose covariance matrix is decomposed.
    n_signal : int
        Dimension of the signal subspace, which must be below `order`. Each real sine needs two.
    n_fft : int, optional
        Sets the frequencies, which are ``np.fft.rfftfreq(n_fft)``. The default is `n_points`.

    Returns
    -------
    ndarray, shape (..., n_fft // 2 + 1)
        Dimensionless values from 1 to 1e20. A series that is constant or contains NaN gives NaN.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 0.2 * np.arange(100))
    >>> float(np.fft.rfftfreq(100)[anodiff.music_pseudospectrum(tone).argmax()])
    0.2
    """
    return _music(series, order, n_signal, n_fft)


def music_kurtosis(
    series: ArrayLike, *, order: int = 16, n_signal: int = 2, n_fft: int | None = None
) -> Array:
    """Return the kurtosis of the values of the MUSIC pseudospectrum.

    This is the second indicator of Iglesias Martínez et al. (2025). The arguments are the same as
    for `music_pseudospectrum`.

    Returns
    -------
    ndarray, shape (...)
        The fourth central moment over the squared variance. If one peak dominates the
        pseudospectrum, this is nearly the number of frequencies.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 0.2 * np.arange(100))
    >>> round(float(anodiff.music_kurtosis(tone)))
    49
    """
    return _music(series, order, n_signal, n_fft, summarise=kurtosis)


def _music(
    series: ArrayLike,
    order: int,
    n_signal: int,
    n_fft: int | None,
    summarise: Callable[[Array], Array] | None = None,
) -> Array:
    """Check the arguments, and compute the pseudospectra a block of series at a time.

    If `summarise` is given, it reduces each pseudospectrum to one number as soon as its block is
    done, so that the pseudospectra of a large batch are never all in memory.
    """
    check_count("order", order, 2)
    values = as_series("series", series, order)
    check_count("n_signal", n_signal)
    if n_signal >= order:
        raise ValueError(
            f"n_signal must be below the order, which is {order}, so that a noise subspace "
            f"remains. It is {n_signal}."
        )
    n_points = values.shape[-1]
    n_fft = n_points if n_fft is None else check_count("n_fft", n_fft, order)

    rows = values.reshape(-1, n_points)
    result_shape = (n_fft // 2 + 1,) if summarise is None else ()
    results = np.empty((len(rows), *result_shape))
    values_per_row = order * max(n_fft, n_points)
    for block in row_blocks(len(rows), values_per_row, _VALUES_PER_BLOCK):
        spectra = _pseudospectra(rows[block], order, n_signal, n_fft)
        results[block] = spectra if summarise is None else summarise(spectra)

    # Indexing by () turns a single number into a scalar.
    return results.reshape(values.shape[:-1] + result_shape)[()]


def _pseudospectra(rows: Array, order: int, n_signal: int, n_fft: int) -> Array:
    """Return the pseudospectrum of each row, shape (n_series, n_fft // 2 + 1)."""
    rows = centred(rows)

    # The result does not depend on the scale. Normalising it prevents overflow and underflow.
    amplitudes = np.abs(rows).max(axis=1)
    usable = (amplitudes > 0) & np.isfinite(amplitudes)
    normalised = rows[usable] / amplitudes[usable, None]

    noise_vectors = _noise_subspace(normalised, order, n_signal)
    # Dividing by the order normalises the steering vectors.
    denominator = _squared_projections(noise_vectors, n_fft) / order

    spectra = np.full((len(rows), n_fft // 2 + 1), np.nan)
    spectra[usable] = 1 / np.maximum(denominator, _MIN_DENOMINATOR)
    return spectra


def _noise_subspace(rows: Array, order: int, n_signal: int) -> Array:
    """Return the noise eigenvectors as rows, shape (n_series, order - n_signal, order)."""
    # The shape is (n_series, order, n_windows). A contiguous copy makes the product faster.
    windows = sliding_window_view(rows, order, axis=1).swapaxes(1, 2).copy()
    covariance = windows @ windows.swapaxes(1, 2)

    # Forward-backward averaging also counts each window in reverse (Stoica and Moses 2005).
    covariance += covariance[:, ::-1, ::-1]

    # The eigenvectors are columns, in order of increasing eigenvalue.
    eigenvectors = np.linalg.eigh(covariance).eigenvectors
    return eigenvectors[..., :-n_signal].swapaxes(1, 2)


def _squared_projections(noise_vectors: Array, n_fft: int) -> Array:
    """Return the sum over the noise vectors of |FFT(v)|^2, shape (n_series, n_fft // 2 + 1)."""
    order = noise_vectors.shape[-1]

    # |FFT(v)|^2 is the transform of the autocorrelation of v. The summed autocorrelations are the
    # sums along the diagonals of the projection matrix, so one transform serves all the vectors.
    projector = noise_vectors.swapaxes(1, 2) @ noise_vectors
    indices = np.arange(order)
    lag_of_entry = np.abs(indices[:, None] - indices).ravel()
    entries_to_lags = np.eye(order)[lag_of_entry]
    diagonal_sums = projector.reshape(-1, order**2) @ entries_to_lags
    projections = fft.rfft(diagonal_sums, n_fft).real

    # Near a sharp peak the terms of that transform cancel, so each vector is transformed instead.
    is_inaccurate = projections.min(axis=1) < _MIN_ACCURATE_PROJECTION
    transforms = fft.rfft(noise_vectors[is_inaccurate], n_fft)
    projections[is_inaccurate] = np.sum(np.abs(transforms) ** 2, axis=1)
    return projections
