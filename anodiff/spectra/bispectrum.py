"""Third-order spectra: the bispectrum, the bicoherence, and the mean magnitude of the bispectrum.

Let X be the discrete Fourier transform of a series with its mean subtracted. The *bispectrum*
(Nikias and Raghuveer 1987) is

    B(f1, f2) = X(f1) X(f2) X*(f1 + f2),

where * is the complex conjugate. Equations 2 and 3 of Iglesias Martínez et al. (2025) are printed
without the conjugate, which does not affect the magnitude |B|.

If B is averaged over segments of the series, it survives only where the phases at f1, f2 and
f1 + f2 keep a fixed relation. The squared *bicoherence* (Kim and Powers 1979) measures this phase
coupling on a scale from 0 to 1. With <...> for the average over segments, it is

    b^2(f1, f2) = |<B(f1, f2)>|^2 / (<|X(f1) X(f2)|^2> <|X(f1 + f2)|^2>).

The paper's first indicator, the *mean bispectrum*, is the mean of |B| over all pairs of
frequencies, for a series that is not divided into segments. It depends only on the power spectrum.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from anodiff.spectra.moments import centred
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import Array, as_series, check_count

# A shorter series has no pair of positive frequencies whose sum is also one.
_MIN_POINTS = 4

# The bispectrum grows as the square of the length, so a larger result than this is refused.
_MAX_GIB = 2

# The mean bispectrum is computed in blocks of 512 KiB, which fit in the processor's cache.
_VALUES_PER_BLOCK = 2**16

# Power below this fraction of the largest is rounding error, and counts as zero.
_NEGLIGIBLE_POWER_FRACTION = 1e-24


def bispectrum(series: ArrayLike, *, segment: int | None = None) -> Array:
    """Return the bispectrum X(f1) X(f2) X*(f1 + f2), where X is the discrete Fourier transform.

    Parameters
    ----------
    series : array, shape (..., n_points)
        One or more series, with time on the last axis. The mean of each segment is subtracted.
    segment : int, optional
        Divide the series into segments of this length, and average their bispectra. Points left
        over at the end are not used. By default the whole series is one segment.

    Returns
    -------
    complex ndarray, shape (..., segment, segment)
        The bispectrum, in the cube of the series' unit. The frequencies along both of the last
        two axes are ``np.fft.fftfreq(segment)``.

    Raises
    ------
    ValueError
        If the result would take more than 2 GiB.

    Examples
    --------
    >>> anodiff.bispectrum(np.arange(256.0), segment=32).shape
    (32, 32)
    """
    return _averaged_bispectrum(_segment_transforms(series, segment))


def bicoherence(series: ArrayLike, *, segment: int = 32) -> Array:
    """Return the squared bicoherence, which measures phase coupling between frequencies.

    Parameters
    ----------
    series : array, shape (..., n_points)
        One or more series, with time on the last axis.
    segment : int
        Length of the segments over which the bispectrum is averaged, as in `bispectrum`.

    Returns
    -------
    ndarray, shape (..., segment, segment)
        Values from 0 to 1. They are near ``1 / n_segments`` for Gaussian noise, and near 1 where
        the bispectrum has the same phase in every segment. Frequencies with no power get 0.

    Examples
    --------
    >>> noise = np.random.default_rng(0).standard_normal(3200)
    >>> round(float(anodiff.bicoherence(noise).mean()), 2)
    0.01
    """
    transforms = _segment_transforms(series, segment)
    n_segments = transforms.shape[-2]

    power = np.abs(transforms) ** 2
    max_power = power.max(axis=(-2, -1), keepdims=True)
    power[power <= _NEGLIGIBLE_POWER_FRACTION * max_power] = 0

    pair_power = power.swapaxes(-1, -2) @ power / n_segments
    sum_frequency_power = _at_sum_frequency(power.mean(axis=-2))
    denominator = pair_power * sum_frequency_power
    denominator[denominator == 0] = np.inf  # This gives 0 where there is no power.
    return np.abs(_averaged_bispectrum(transforms)) ** 2 / denominator


def mean_bispectrum(series: ArrayLike) -> Array:
    """Return the mean of ``abs(bispectrum(series))`` over all pairs of frequencies.

    This is the first indicator of Iglesias Martínez et al. (2025). For N points it takes a time
    of order N log N, and never forms the N × N bispectrum.

    Parameters
    ----------
    series : array, shape (..., n_points)
        One or more series, with time on the last axis. The mean is subtracted.

    Returns
    -------
    ndarray, shape (...)
        The mean magnitude, in the cube of the series' unit.

    Examples
    --------
    >>> series = anodiff.fgn(0.7, 64, rng=0)[0]
    >>> bool(np.isclose(anodiff.mean_bispectrum(series), abs(anodiff.bispectrum(series)).mean()))
    True
    """
    values = as_series("series", series, _MIN_POINTS)
    n_points = values.shape[-1]
    rows = values.reshape(-1, n_points)

    # Let y be the series whose transform is |X|. By the convolution theorem, the mean of
    # |X(f1)| |X(f2)| |X(f1 + f2)| over both frequencies equals the sum of y^3 over time.
    means = np.empty(len(rows))
    for block in row_blocks(len(rows), n_points, _VALUES_PER_BLOCK):
        magnitudes = np.abs(fft.rfft(centred(rows[block])))
        zero_phase = fft.irfft(magnitudes, n_points)
        means[block] = np.vecdot(zero_phase * zero_phase, zero_phase)

    # Indexing by () turns the result for a single series into a scalar.
    return means.reshape(values.shape[:-1])[()]


def _segment_transforms(series: ArrayLike, segment: int | None) -> Array:
    """Return the Fourier transform of each centred segment, shape (..., n_segments, segment)."""
    if segment is None:
        values = as_series("series", series, _MIN_POINTS)
        segment = values.shape[-1]
    else:
        segment = check_count("segment", segment, _MIN_POINTS)
        values = as_series("series", series, segment)

    batch_shape = values.shape[:-1]
    _check_result_size((*batch_shape, segment, segment))

    n_segments = values.shape[-1] // segment
    used = values[..., : n_segments * segment]
    segments = used.reshape(*batch_shape, n_segments, segment)
    return fft.fft(centred(segments))


def _check_result_size(shape: tuple[int, ...]) -> None:
    size_in_gib = math.prod(shape) * np.dtype(complex).itemsize / 2**30
    if size_in_gib > _MAX_GIB:
        raise ValueError(
            f"A bispectrum of shape {shape} needs {size_in_gib:,.1f} GiB, and the limit is "
            f"{_MAX_GIB} GiB. Pass a shorter segment or fewer series, or use mean_bispectrum, "
            "which does not store the bispectrum."
        )


def _averaged_bispectrum(transforms: Array) -> Array:
    """Average X(f1) X(f2) X*(f1 + f2) over segments, for X of shape (..., n_segments, segment)."""
    # Dividing one factor is cheaper than dividing the result. The sum runs over the segments s.
    n_segments = transforms.shape[-2]
    conjugate_at_sum = _at_sum_frequency(transforms.conj())
    return np.einsum(
        "...si,...sj,...sij->...ij", transforms / n_segments, transforms, conjugate_at_sum
    )


def _at_sum_frequency(spectrum: Array) -> Array:
    """View a spectrum of length n as the n × n matrix whose entry (i, j) is at (i + j) mod n."""
    wrapped = np.concatenate([spectrum, spectrum[..., :-1]], axis=-1)
    return sliding_window_view(wrapped, spectrum.shape[-1], axis=-1)
