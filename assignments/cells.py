"""Did the drug do anything?

`control` and `treated` hold the anomalous exponents that were fitted to single tracks, in cells
without and with a drug. Each has the shape (6, 8, 25): there are six days, eight cells on each day,
and 25 tracks in each cell. The two conditions were recorded on different days, so the days are not
paired.
"""

import numpy as np
from scipy import stats

from tools.course.questions import asks

N_DAYS = 6
N_CELLS = 8  # on each day
N_TRACKS = 25  # in each cell


def _simulate_condition(alpha, rng):
    day_effects = rng.normal(0, 0.06, (N_DAYS, 1, 1))
    cell_effects = rng.normal(0, 0.08, (N_DAYS, N_CELLS, 1))
    track_errors = rng.normal(0, 0.15, (N_DAYS, N_CELLS, N_TRACKS))
    return alpha + day_effects + cell_effects + track_errors


def draw(rng):
    control = _simulate_condition(0.7, rng)
    drug_effect = rng.uniform(-0.15, 0.15)
    treated = _simulate_condition(0.7 + drug_effect, rng)
    return {"control": control, "treated": treated}


def _error_of_difference(first, second):
    """Return the standard error of the difference of two means of independent values."""
    return np.hypot(stats.sem(first, axis=None), stats.sem(second, axis=None))


@asks(within=1e-4)
def difference(control, treated):
    """Give the mean exponent of `treated` minus the mean exponent of `control`."""
    return treated.mean() - control.mean()


@asks(fraction=0.005)
def errors(control, treated):
    """Compute the standard error of this difference in three ways:

    1. Treat the tracks as independent measurements.
    2. Treat the means of the cells as independent measurements.
    3. Treat the means of the days as independent measurements.

    Use `ddof=1` in every variance. Give the three numbers in this order."""
    from_tracks = _error_of_difference(control, treated)
    from_cells = _error_of_difference(control.mean(axis=2), treated.mean(axis=2))
    from_days = _error_of_difference(control.mean(axis=(1, 2)), treated.mean(axis=(1, 2)))
    return [from_tracks, from_cells, from_days]


@asks(within=5e-4)
def interval(control, treated):
    """Decide which of the three standard errors you should publish, and compute the 95 % confidence
    interval of the difference. Use Student's t distribution, and assume that the two conditions
    have the same variance. Give the lower limit and then the upper limit."""
    test = stats.ttest_ind(treated.mean(axis=(1, 2)), control.mean(axis=(1, 2)))
    return list(test.confidence_interval())


@asks(fraction=0.01)
def error_with_more_cells(control, treated):
    r"""The variance of a day's mean is $\sigma_d^2 + \sigma_c^2 / 8$. Here $\sigma_d^2$ is the
    variance caused by the day itself, and $\sigma_c^2$ is the variance of the cells' means within
    one day. Estimate $\sigma_d^2$ and $\sigma_c^2$, using `ddof=1`, and average each over the two
    conditions. If your estimate of $\sigma_d^2$ is negative, use it as it is.

    Now suppose that each condition had six days with 16 cells on each day. What standard error of
    the difference would you expect?"""
    cell_means = np.array([control, treated]).mean(axis=3)
    day_means = cell_means.mean(axis=2)
    cell_variance = cell_means.var(axis=2, ddof=1).mean()
    day_variance = day_means.var(axis=1, ddof=1).mean() - cell_variance / N_CELLS

    variance_of_new_day_mean = day_variance + cell_variance / 16
    return np.sqrt(2 * variance_of_new_day_mean / N_DAYS)
