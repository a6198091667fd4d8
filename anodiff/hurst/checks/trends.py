"""Detect a non-zero mean or a linear trend in a series that may have long memory.

The usual t test does not apply, because long memory also gives a large sample mean or slope. The
mean of n steps of fractional Gaussian noise has the variance n^(2H - 2) (Beran 1994), which
approaches the variance of a single step as H approaches 1. But a series with such a high H also
has a high correlation at lag 1 after it is centred, and a series with a true mean does not.

So the test asks whether any one H explains both observations. Its statistic is the minimum over H
of an approximate chi-square with two terms,

    b^2 / var_H(b) + min(z - mean_H(z), 0)^2 / var_H(z).

Here b is the mean or the slope, in standard deviations of the residuals, and z is Fisher's
transform, arctanh(r), of the residuals' lag-1 correlation r. Only a correlation that is too low
counts against an H. The mean and the variances are approximations, so the thresholds are set by
their rates of false alarms rather than taken from the chi-square distribution.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from anodiff.hurst.checks.positions import POSITION_LIKE_CORRELATION, lag_one_correlation
from anodiff.utils.validation import Array

# Fractional Gaussian noise exceeds this statistic for its mean about once in 100,000 series.
_MEAN_THRESHOLD = 20

# It exceeds this statistic for its slope a few times in a million series.
_TREND_THRESHOLD = 26

# The statistic has heavier tails in a short series, so it is divided by 1 + this / n_steps.
_SHORT_SERIES_CORRECTION = 16

# A shorter series says too little about its correlation, and is not tested for a trend.
_MIN_STEPS_FOR_TREND = 16

# A slope is tested only if its square exceeds this many times the variance that it would have for
# independent steps. A smaller slope has little effect on H, and skipping it saves time.
_MIN_SQUARED_SLOPE = 3

# The values of H that are tried: evenly spaced from 0.02 to 0.98, and then ever closer to 1,
# where the variances of the mean and the slope grow without limit relative to the residuals.
_HURST_GRID = 1 - np.concatenate([np.linspace(0.98, 0.02, 33), np.geomspace(5e-3, 1e-7, 7)])


class _NullMoments(NamedTuple):
    """What fractional Gaussian noise predicts, with one entry for each H of the grid.

    A precision is the inverse of a variance. The mean and the slope are measured in standard
    deviations of the centred series.
    """

    expected_z: Array
    z_precision: Array
    mean_precision: Array
    slope_precision: Array


def has_significant_mean(centred: Array, means: Array) -> Array:
    """Tell which series have a mean that no H explains.

    Parameters
    ----------
    centred : ndarray, shape (n_series, n_steps)
        The series minus their sample means.
    means : ndarray, shape (n_series,)
        The sample means.

    Returns
    -------
    bool ndarray, shape (n_series,)
    """
    moments = _null_moments(centred.shape[1])
    return _test_statistic(centred, means, moments.mean_precision) > _MEAN_THRESHOLD


def remove_trends(rows: Array) -> tuple[Array, Array]:
    """Subtract the least-squares line from each series whose slope no H explains.

    Parameters
    ----------
    rows : ndarray, shape (n_series, n_steps)
        Finite series. They are not modified.

    Returns
    -------
    residuals : ndarray, shape (n_series, n_steps)
        The series without their trends. Each keeps its mean.
    has_trend : bool ndarray, shape (n_series,)
    """
    n_series, n_steps = rows.shape
    has_trend = np.zeros(n_series, bool)
    if n_steps < _MIN_STEPS_FOR_TREND:
        return rows, has_trend

    # Time is standardised to mean 0 and mean square 1, so a slope is a simple projection.
    centred_time = np.arange(n_steps) - (n_steps - 1) / 2
    time = centred_time * np.sqrt(12 / (n_steps**2 - 1))
    slopes = rows @ time / n_steps

    is_steep = n_steps * slopes**2 > _MIN_SQUARED_SLOPE * rows.var(axis=1)
    if not is_steep.any():
        return rows, has_trend

    detrended = rows[is_steep] - np.outer(slopes[is_steep], time)
    is_significant = _has_significant_slope(detrended, slopes[is_steep])
    if not is_significant.any():
        return rows, has_trend

    has_trend[is_steep] = is_significant
    residuals = rows.copy()
    residuals[has_trend] = detrended[is_significant]
    return residuals, has_trend


def _has_significant_slope(detrended: Array, slopes: Array) -> Array:
    """Tell which of the `slopes`, already subtracted from the series, no H explains."""
    centred = detrended - detrended.mean(axis=1, keepdims=True)
    moments = _null_moments(centred.shape[1])

    # An exact straight line leaves no residuals. It gets NaN here, which fails both comparisons.
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = _test_statistic(centred, slopes, moments.slope_precision)
        correlation = lag_one_correlation(centred)

    # A series whose residuals are still smooth may be positions, and is left for that check.
    return (statistic > _TREND_THRESHOLD) & (correlation < POSITION_LIKE_CORRELATION)


def _test_statistic(centred: Array, coefficients: Array, coefficient_precision: Array) -> Array:
    """Return the statistic of the module's docstring for each series.

    Parameters
    ----------
    centred : ndarray, shape (n_series, n_steps)
        The residuals, with mean zero.
    coefficients : ndarray, shape (n_series,)
        The mean or the slope that was subtracted from each series.
    coefficient_precision : ndarray, shape (n_hurst,)
        The precision of that coefficient under each H of the grid.
    """
    n_steps = centred.shape[1]
    moments = _null_moments(n_steps)

    z = np.arctanh(lag_one_correlation(centred))
    z_shortfall = np.minimum(z[:, None] - moments.expected_z, 0)
    chi_square = moments.z_precision * z_shortfall**2

    standardised_squares = n_steps * coefficients**2 / np.vecdot(centred, centred)
    chi_square += np.outer(standardised_squares, coefficient_precision)
    return chi_square.min(axis=1) / (1 + _SHORT_SERIES_CORRECTION / n_steps)


@lru_cache(maxsize=16)
def _null_moments(n_steps: int) -> _NullMoments:
    """Approximate the moments of z, the mean and the slope, for fractional Gaussian noise."""
    hurst = _HURST_GRID

    # Centring lowers the autocovariance at every lag by about the variance of the sample mean.
    variance_of_mean = float(n_steps) ** (2 * hurst - 2)
    centred_variance = 1 - variance_of_mean
    true_correlation = 2 ** (2 * hurst - 1) - 1
    expected_correlation = (true_correlation - variance_of_mean) / centred_variance

    # With long memory, about this fraction of the centred variance lies in the slowest wave. Its
    # amplitude is a single random number, so it adds scatter to z however long the series is.
    slow_fraction = (1 - hurst) * variance_of_mean / centred_variance

    # The slope against standardised time has the variance 3 (1 - H) / (1 + H) * n^(2H - 2).
    return _NullMoments(
        expected_z=np.arctanh(expected_correlation.clip(-0.999)),
        z_precision=1 / (1 / n_steps + slow_fraction**2),
        mean_precision=1 / variance_of_mean - 1,
        slope_precision=(1 + hurst) / (3 * slow_fraction),
    )
