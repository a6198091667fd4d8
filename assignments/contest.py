"""A contest of estimators

`steps` holds 400 series of fractional Gaussian noise, each of 128 increments. Its shape is
(400, 128). `hursts` holds the true Hurst exponent $H$ of each series. The variance of the
increments differs from one series to another.
"""

import numpy as np
from scipy import stats

import anodiff
from tools.course.questions import asks


def draw(rng):
    lowest_hurst = rng.uniform(0.05, 0.3)
    highest_hurst = rng.uniform(0.7, 0.95)
    hursts = rng.uniform(lowest_hurst, highest_hurst, 400)
    scales = rng.lognormal(size=(400, 1))
    steps = scales * anodiff.fgn(hursts, 128, rng=rng)
    return {"steps": steps, "hursts": hursts}


def _block_estimates(steps, block_size):
    """Estimate H of each series from the mean square of its block sums."""
    block_sums = steps.reshape(len(steps), -1, block_size).sum(axis=2)
    growth = np.mean(block_sums**2, axis=1) / np.mean(steps**2, axis=1)
    return np.log(growth) / (2 * np.log(block_size))


def _absolute_errors(steps, hursts, block_size):
    return np.abs(_block_estimates(steps, block_size) - hursts)


@asks(within=1e-4)
def estimates(steps):
    """Here is a new estimator of $H$. Divide a series into blocks of $m$ increments that do not
    overlap, and compute the sum of each block. In theory, the mean square of these sums is $m^{2H}$
    times the mean square of the increments. Solve this equation for $H$. Keep the result as it is,
    even if it is below 0 or above 1. Give the estimates of the 400 series for $m = 4$."""
    return _block_estimates(steps, 4)


@asks(within=2e-4)
def bias(steps, hursts):
    """Give the bias of this estimator for $m = 16$. The bias is the estimate minus the true $H$,
    averaged over all the series."""
    return np.mean(_block_estimates(steps, 16) - hursts)


@asks(within=2e-4)
def maes(steps, hursts):
    """Compute the mean absolute error (MAE) of the estimator over all the series. Give four
    numbers, for $m$ = 2, 4, 8 and 16."""
    return [_absolute_errors(steps, hursts, size).mean() for size in (2, 4, 8, 16)]


@asks(fraction=0.005)
def lead(steps, hursts):
    """For each series, compute the absolute error for $m = 16$ minus the absolute error for
    $m = 4$. Give the mean of these 400 differences divided by its standard error. This is the
    statistic of a paired t-test."""
    differences = _absolute_errors(steps, hursts, 16) - _absolute_errors(steps, hursts, 4)
    return differences.mean() / stats.sem(differences)
