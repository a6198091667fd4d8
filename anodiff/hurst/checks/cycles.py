"""Detect and subtract a periodic component, such as the seasons, which would pass for long memory.

The test is a likelihood ratio in Whittle's approximation (Whittle 1953). At each of the m Fourier
frequencies, the periodogram I_j is treated as an independent exponential variable with mean
s S_j(H), where s is a scale and S_j(H) is the expected periodogram of fractional Gaussian noise
(Sykulski et al. 2019). If S is normalised to a geometric mean of 1, the best scale is the mean of
I_j / S_j(H), and up to a constant

    -log L(H) = m log(mean of I_j / S_j(H)).

A series has a cycle if its periodogram has a high, narrow peak, and if subtracting a sine at that
frequency raises the maximised likelihood by more than chance allows.

Frequencies are given as harmonics: harmonic j makes j complete periods within the series. The
periodogram omits the zero frequency, so harmonic j is at index j - 1.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from anodiff.models.theory import fgn_acvf
from anodiff.utils.quantiles import cell_centres
from anodiff.utils.validation import Array

# A shorter series has too few frequencies to tell a peak from its background, and is not tested.
_MIN_STEPS = 32

# A slower wave cannot be distinguished from long memory.
_MIN_HARMONIC = 2

# The nominal probability that a series with no cycle has a peak high enough to be examined.
# Examining a peak needs a least-squares fit, so this keeps the test fast.
_PEAK_PROBABILITY = 1e-3

# The nominal probability that a series with no cycle passes the likelihood-ratio test.
_FALSE_ALARM_PROBABILITY = 1e-7

# A cycle's peak is at least this many times the mean power that remains around it once the sine
# is subtracted. This rejects a broad hump, such as a series of positions has at low frequencies.
_MIN_PEAK_RATIO = 10

# The power around a peak is averaged over this many harmonics on each side.
_N_NEIGHBOURS = 4

# A cycle that is not sinusoidal is subtracted as a sum of at most this many sines.
_MAX_SINES = 8

# The true frequency is within about half a harmonic of the peak. The fit searches a little further.
_MAX_HARMONIC_OFFSET = 0.7

# A residual with less than this fraction of the variance is only the numerical error of the fit.
_NEGLIGIBLE_VARIANCE_FRACTION = 1e-8

# The likelihood is maximised over this grid: 16 evenly spaced values of H, and the two extremes.
_HURST_GRID = np.concatenate([[0.002], cell_centres(0, 1, 16), [0.998]])


class _WhittleFit(NamedTuple):
    """The best fit of fractional Gaussian noise to each series. Both fields are (n_series,)."""

    negative_log_likelihood: Array
    # The harmonic that stands highest above the fitted spectrum, or 0 if none stands out.
    peak: Array


def remove_cycles(rows: Array) -> tuple[Array, Array]:
    """Subtract the cycle from each series that has one.

    Parameters
    ----------
    rows : ndarray, shape (n_series, n_steps)
        Finite series that are not constant. They are not modified.

    Returns
    -------
    residuals : ndarray, shape (n_series, n_steps)
        The series without their cycles. A series that is a pure cycle becomes exactly zero.
    has_cycle : bool ndarray, shape (n_series,)
    """
    n_series, n_steps = rows.shape
    has_cycle = np.zeros(n_series, bool)
    if n_steps < _MIN_STEPS:
        return rows, has_cycle

    fit = _fit_whittle(_periodogram(rows), n_steps)
    residuals = rows
    for index in np.flatnonzero(fit.peak):
        series = rows[index]
        peak = fit.peak[index]
        residual = series - _fit_sine(series, peak)
        if not _is_cycle(series, residual, peak, fit.negative_log_likelihood[index]):
            continue

        residual = _remove_overtones(residual)
        is_pure_cycle = residual.var() <= _NEGLIGIBLE_VARIANCE_FRACTION * series.var()
        if residuals is rows:
            residuals = rows.copy()  # Most batches have no cycle, and are never copied.
        residuals[index] = 0 if is_pure_cycle else residual
        has_cycle[index] = True
    return residuals, has_cycle


def _is_cycle(series: Array, residual: Array, peak: int, negative_log_likelihood: float) -> bool:
    """Tell whether the sine at harmonic `peak` is both significant and narrow.

    `residual` is the series minus that sine, and `negative_log_likelihood` belongs to the Whittle
    fit of the series itself.
    """
    power, residual_power = _periodogram(np.array([series, residual]))
    residual_fit = _fit_whittle(residual_power[None], len(series))

    # By chance, the gain at one frequency exceeds g with probability exp(-g), and any of the
    # frequencies could have held the peak.
    gain = negative_log_likelihood - residual_fit.negative_log_likelihood[0]
    if gain < np.log(len(power) / _FALSE_ALARM_PROBABILITY):
        return False

    peak_index = peak - 1
    neighbours = slice(max(peak_index - _N_NEIGHBOURS, 0), peak_index + _N_NEIGHBOURS + 1)
    return power[peak_index] >= _MIN_PEAK_RATIO * residual_power[neighbours].mean()


def _remove_overtones(residual: Array) -> Array:
    """Subtract a sine at each remaining peak of a series whose main cycle has been subtracted.

    The series is known to be periodic, so these peaks need not pass the likelihood-ratio test.
    """
    for _ in range(_MAX_SINES - 1):
        fit = _fit_whittle(_periodogram(residual[None]), len(residual))
        peak = fit.peak[0]
        if peak == 0:
            break
        residual = residual - _fit_sine(residual, peak)
    return residual


def _periodogram(rows: Array) -> Array:
    """Return the unnormalised power at harmonics 1, 2, ..., shape (n_series, n_steps // 2)."""
    # Subtracting the first value changes only the zero frequency. It keeps a large mean from
    # adding rounding error to the other frequencies.
    transform = fft.rfft(rows - rows[:, :1])[:, 1:]
    return transform.real**2 + transform.imag**2


def _fit_whittle(power: Array, n_steps: int) -> _WhittleFit:
    """Fit the spectrum of fractional Gaussian noise to periodograms, and look for a peak."""
    n_frequencies = power.shape[1]
    inverse_spectra = _inverse_spectra(n_steps)

    # The likelihood is largest for the H whose best scale is smallest.
    scales = power @ inverse_spectra.T / n_frequencies
    best_hurst_index = scales.argmin(axis=1)
    scale = scales.min(axis=1) + 1e-300  # The logarithm stays finite if there is no power.

    # Divided by the spectrum, each power is exponential with mean `scale`. So the largest of m
    # values exceeds scale * log(m / p) with a probability of about p.
    whitened = power * inverse_spectra[best_hurst_index]
    candidates = whitened[:, _MIN_HARMONIC - 1 :]
    threshold = scale * np.log(n_frequencies / _PEAK_PROBABILITY)
    has_peak = candidates.max(axis=1) > threshold
    highest_harmonic = candidates.argmax(axis=1) + _MIN_HARMONIC

    return _WhittleFit(
        negative_log_likelihood=n_frequencies * np.log(scale),
        peak=np.where(has_peak, highest_harmonic, 0),
    )


@lru_cache(maxsize=4)
def _inverse_spectra(n_steps: int) -> Array:
    """Return 1 / S_j(H), shape (n_hurst, n_steps // 2), where each S has a geometric mean of 1."""
    # The expected periodogram is the Fourier transform of the expected sample autocovariance.
    bias = 1 - np.arange(n_steps) / n_steps
    expected_acvf = fgn_acvf(_HURST_GRID, n_steps) * bias

    # Doubling accounts for the negative lags, but counts lag 0, whose value is 1, twice.
    spectra = 2 * fft.rfft(expected_acvf).real[:, 1:] - 1
    log_spectra = np.log(spectra)
    return np.exp(log_spectra.mean(axis=1, keepdims=True) - log_spectra)


def _fit_sine(series: Array, harmonic: int) -> Array:
    """Return the sine, with a frequency near `harmonic`, that fits a series by least squares."""
    from scipy.optimize import minimize_scalar  # This import is slow, and few calls need it.

    n_steps = len(series)
    angles = 2 * np.pi * np.arange(n_steps) / n_steps

    def sine_at(offset: float) -> Array:
        phases = (harmonic + offset) * angles
        design = np.column_stack([np.cos(phases), np.sin(phases), np.ones(n_steps)])
        coefficients = np.linalg.lstsq(design, series)[0]
        # The constant is fitted but not returned, so that the series keeps its mean.
        return design[:, :2] @ coefficients[:2]

    def residual_variance(offset: float) -> float:
        return np.var(series - sine_at(offset))

    bounds = (-_MAX_HARMONIC_OFFSET, _MAX_HARMONIC_OFFSET)
    best = minimize_scalar(residual_variance, bounds=bounds, options={"xatol": 1e-9})
    return sine_at(best.x)
