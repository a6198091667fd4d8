"""Third-order spectra: the bispectrum, the bicoherence, and the mean of the bispectrum's size."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.utils.validation import Array, as_series, check_count

MOST_BYTES = 2**31
_VALUES_IN_CACHE = 2**16


def bispectrum(series: ArrayLike, *, segment: int | None = None) -> Array:
    """Return X(f1) X(f2) X*(f1 + f2), where X is the discrete Fourier transform.

    Parameters
    ----------
    series : array, shape (..., n_points)
        Time is the last axis. The mean is taken out first.
    segment : int, optional
        Cut the series into segments of this length and average their bispectra. A shorter
        remainder is not used. By default the series is one segment.

    Returns
    -------
    complex ndarray, shape (..., segment, segment)
        At the frequencies ``np.fft.fftfreq(segment)``, in the cube of the series' unit.

    Raises
    ------
    ValueError
        If the result would take more than 2 GiB.

    Examples
    --------
    >>> anodiff.bispectrum(np.arange(256.0), segment=32).shape
    (32, 32)
    """
    return _mean_triples(_segment_spectra(series, segment))


def bicoherence(series: ArrayLike, *, segment: int = 32) -> Array:
    """Return the squared bicoherence: how steady the bispectrum's phase is between segments.

    The arguments are those of `bispectrum`.

    Returns
    -------
    ndarray, shape (..., segment, segment)
        From 0 to 1: near 1 / n_segments for Gaussian noise, and 1 for phases that are locked.
        It is 0 at frequencies that have no power.

    Examples
    --------
    >>> noise = np.random.default_rng(0).standard_normal(3200)
    >>> round(float(anodiff.bicoherence(noise).mean()), 2)
    0.01
    """
    spectra = _segment_spectra(series, segment)
    power = np.abs(spectra) ** 2
    power *= power > 1e-24 * power.max(axis=(-2, -1), keepdims=True)  # the rest is rounding error
    pairs = power.swapaxes(-1, -2) @ power / power.shape[-2]
    bound = pairs * _at_sums(power.mean(axis=-2))
    return np.abs(_mean_triples(spectra)) ** 2 / np.where(bound == 0, np.inf, bound)


def mean_bispectrum(series: ArrayLike) -> Array:
    """Return the mean of ``abs(bispectrum(series))``, in N log N time and linear memory.

    This is the first indicator of Iglesias Martínez et al. (2025).

    Returns
    -------
    ndarray, shape (...)
        In the cube of the series' unit.

    Examples
    --------
    >>> series = anodiff.fgn(0.7, 64, rng=0)[0]
    >>> bool(np.isclose(anodiff.mean_bispectrum(series), abs(anodiff.bispectrum(series)).mean()))
    True
    """
    values = as_series("series", series, 4)
    n = values.shape[-1]
    rows = values.reshape(-1, n)
    means = np.empty(len(rows))
    block = max(1, _VALUES_IN_CACHE // n)
    for start in range(0, len(rows), block):
        # The double sum is a convolution, so it is a single sum over time.
        wave = fft.irfft(np.abs(fft.rfft(centred(rows[start : start + block]))), n)
        means[start : start + block] = np.vecdot(wave * wave, wave)
    return means.reshape(values.shape[:-1])[()]


def centred(series: Array) -> Array:
    """Take out the mean, so that a constant series becomes exactly zero."""
    with np.errstate(invalid="ignore"):
        shifted = series - series[..., :1]
        return shifted - shifted.mean(axis=-1, keepdims=True)


def _segment_spectra(series: ArrayLike, segment: int | None) -> Array:
    values = as_series(
        "series", series, 4 if segment is None else check_count("segment", segment, 4)
    )
    *batch, n = values.shape
    segment = segment or n
    if (size := 16 * values.size // n * segment**2) > MOST_BYTES:
        raise ValueError(
            f"a bispectrum of shape {(*batch, segment, segment)} needs {size / 2**30:,.1f} GiB, "
            f"and the limit is {MOST_BYTES / 2**30:.0f} GiB. Pass a shorter segment or fewer "
            "series, or use mean_bispectrum, which needs no grid."
        )
    return fft.fft(centred(values[..., : n - n % segment].reshape(*batch, n // segment, segment)))


def _mean_triples(spectra: Array) -> Array:
    scaled = spectra / spectra.shape[-2]
    return np.einsum("...si,...sj,...sij->...ij", scaled, spectra, _at_sums(spectra.conj()))


def _at_sums(spectrum: Array) -> Array:
    """View a spectrum as a matrix that holds its value at f1 + f2."""
    twice = np.concatenate([spectrum, spectrum[..., :-1]], axis=-1)
    return sliding_window_view(twice, spectrum.shape[-1], axis=-1)
