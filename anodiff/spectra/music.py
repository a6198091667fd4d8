"""Schmidt's multiple signal classification (MUSIC), and the kurtosis of its pseudospectrum."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.spectra.bispectrum import centred
from anodiff.utils.validation import Array, as_series, check_count

_VALUES_IN_CACHE = 2**18


def music_pseudospectrum(
    series: ArrayLike, *, order: int = 16, n_signal: int = 2, n_fft: int | None = None
) -> Array:
    """Return 1 / (the share of each wave that lies in the noise subspace).

    Parameters
    ----------
    series : array, shape (..., n_points)
        At least `order` points, with time on the last axis. The mean is taken out first.
    order : int
        Length of the windows whose covariance is decomposed.
    n_signal : int
        Size of the signal subspace, below `order`: two for each real tone.
    n_fft : int, optional
        Sets the frequencies, which are ``np.fft.rfftfreq(n_fft)``. By default, the length.

    Returns
    -------
    ndarray, shape (..., n_fft // 2 + 1)
        Free of units, from 1 to 1e20. A row that is constant or holds NaN gives NaN.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 0.2 * np.arange(100))
    >>> float(np.fft.rfftfreq(100)[anodiff.music_pseudospectrum(tone).argmax()])
    0.2
    """
    return _read_pseudospectra(lambda spectra: spectra, series, order, n_signal, n_fft)


def music_kurtosis(
    series: ArrayLike, *, order: int = 16, n_signal: int = 2, n_fft: int | None = None
) -> Array:
    """Return the kurtosis of the pseudospectrum's values. Arguments: see `music_pseudospectrum`.

    This is the second indicator of Iglesias Martínez et al. (2025): the fourth central moment
    over the squared variance. It is nearly the number of frequencies if one towers over the rest.

    Returns
    -------
    ndarray, shape (...)

    Examples
    --------
    >>> round(float(anodiff.music_kurtosis(np.sin(2 * np.pi * 0.2 * np.arange(100)))))
    49
    """
    return _read_pseudospectra(kurtosis, series, order, n_signal, n_fft)


def kurtosis(values: Array) -> Array:
    """Return the kurtosis along the last axis: 3 for a Gaussian, NaN for a constant."""
    squares = centred(values) ** 2  # several times quicker than scipy.stats.kurtosis
    total = squares.sum(axis=-1)
    return values.shape[-1] * np.vecdot(squares, squares) / np.where(total > 0, total**2, np.nan)


def _read_pseudospectra(
    read: Callable[[Array], Array], series: ArrayLike, order: int, n_signal: int, n_fft: int | None
) -> Array:
    values = as_series("series", series, check_count("order", order, 2))
    if check_count("n_signal", n_signal) >= order:
        raise ValueError(f"n_signal must be below the order, {order}; got {n_signal}")
    rows = values.reshape(-1, values.shape[-1])
    n_fft = rows.shape[1] if n_fft is None else check_count("n_fft", n_fft, order)
    block = max(1, _VALUES_IN_CACHE // (order * max(n_fft, rows.shape[1])))
    parts = [rows[start : start + block] for start in range(0, max(len(rows), 1), block)]
    found = np.concatenate([read(_pseudospectra(part, order, n_signal, n_fft)) for part in parts])
    return found.reshape(values.shape[:-1] + found.shape[1:])[()]


def _pseudospectra(rows: Array, order: int, n_signal: int, n_fft: int) -> Array:
    rows = centred(rows)
    size = np.abs(rows).max(axis=1, keepdims=True)
    usable = (size[:, 0] > 0) & np.isfinite(size[:, 0])
    windows = sliding_window_view(rows[usable] / size[usable], order, axis=1).swapaxes(1, 2).copy()
    covariance = windows @ windows.swapaxes(1, 2)
    covariance += covariance[:, ::-1, ::-1]  # the windows read backwards, too
    noise = np.linalg.eigh(covariance).eigenvectors[..., :-n_signal].swapaxes(1, 2)
    # |v·e(f)|² is the transform of v's autocorrelation, so one transform serves all the vectors.
    projector = noise.swapaxes(1, 2) @ noise
    lag = np.abs(np.subtract.outer(np.arange(order), np.arange(order))).ravel()
    share = fft.rfft(projector.reshape(-1, order**2) @ np.eye(order)[lag], n_fft).real
    # That sum cancels near a sharp peak, where the vectors are transformed one by one instead.
    sharp = share.min(axis=1) < 1e-8
    share[sharp] = (np.abs(fft.rfft(noise[sharp], n_fft)) ** 2).sum(axis=1)
    spectra = np.full((len(rows), n_fft // 2 + 1), np.nan)
    spectra[usable] = 1 / np.maximum(share / order, 1e-20)
    return spectra
