"""All that two short series can say

`first` and `second` are two independent series of fractional Gaussian noise, with 60 and 200
increments. They have the same unknown Hurst exponent $H$. The increments are known to have a mean
of 0 and a variance of 1.

`grid` holds 99 possible values of $H$: 0.01, 0.02, ..., 0.99. Use a uniform prior, which gives the
same probability to each of these values.
"""

import numpy as np
from scipy import linalg, special, stats

import anodiff
from tools.course.questions import asks


def draw(rng):
    hurst = rng.uniform(0.3, 0.7)
    first = anodiff.fgn(hurst, 60, rng=rng)[0]
    second = anodiff.fgn(hurst, 200, rng=rng)[0]
    return {"first": first, "second": second, "grid": np.arange(1, 100) / 100}


def _log_likelihood(increments, hurst):
    covariance = linalg.toeplitz(anodiff.fgn_acvf(hurst, len(increments)))
    factor = linalg.cholesky(covariance, lower=True)
    return stats.multivariate_normal.logpdf(increments, cov=stats.Covariance.from_cholesky(factor))


def _posterior(grid, *all_series):
    """Return the posterior probability of each H in `grid`, given independent series."""
    log_likelihoods = np.zeros(len(grid))
    for series in all_series:
        log_likelihoods += [_log_likelihood(series, hurst) for hurst in grid]
    return special.softmax(log_likelihoods)


def _standard_deviation(grid, probabilities):
    mean = probabilities @ grid
    return np.sqrt(probabilities @ grid**2 - mean**2)


@asks(within=0.01)
def log_likelihood(first):
    """Give the log-likelihood of `first` for $H = 0.7$. This is the natural logarithm of its
    probability density, including all constant terms."""
    return _log_likelihood(first, 0.7)


@asks(within=1e-4)
def posterior(first, grid):
    """Using only `first`, compute the posterior probability of each value of $H$ in `grid`. Give 99
    numbers that sum to 1."""
    return _posterior(grid, first)


@asks(within=5e-4)
def joint_mean(first, second, grid):
    """Now use both series. Give the posterior mean of $H$."""
    return _posterior(grid, first, second) @ grid


@asks(fraction=0.005)
def narrowing(first, second, grid):
    r"""Compute the posterior standard deviation of $H$ twice: using only `first`, and using both
    series. Compare their ratio with $\sqrt{260 / 60}$; this comparison is not marked.

    Give the standard deviation for `first` divided by the standard deviation for both series."""
    from_first = _standard_deviation(grid, _posterior(grid, first))
    from_both = _standard_deviation(grid, _posterior(grid, first, second))
    return from_first / from_both
