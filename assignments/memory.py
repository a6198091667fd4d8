"""A motion with memory

`paths` holds 500 paths of fractional Brownian motion (FBM) in one dimension. Each path starts at
the origin at time 0 and has 256 increments, so the shape of `paths` is (500, 257). An *increment*
is the change in position during one time step.

`normals` holds 50 independent random numbers from the standard normal distribution.
"""

import numpy as np
from scipy.linalg import toeplitz

import anodiff
from tools.course.questions import asks


def draw(rng):
    sign = rng.choice([-1, 1])
    hurst = 0.5 + sign * rng.uniform(0.1, 0.35)
    scale = rng.uniform(0.5, 3)
    paths = scale * anodiff.simulate("fbm", 2 * hurst, 256, n_tracks=500, rng=rng)
    return {"paths": paths[..., 0], "normals": rng.standard_normal(50)}


@asks(within=0.001)
def hurst(paths):
    """Compute the ensemble-averaged MSD at the times 4 and 256. Use these two values to estimate
    the Hurst exponent $H$."""
    early_msd = np.mean(paths[:, 4] ** 2)
    late_msd = np.mean(paths[:, 256] ** 2)
    alpha = np.log(late_msd / early_msd) / np.log(256 / 4)
    return alpha / 2


@asks(within=0.002)
def correlations(paths):
    """Estimate the autocorrelation of the increments. For a lag $k$, compute the mean product of
    two increments that are $k$ time steps apart, averaged over all paths and times. Divide it by
    the mean square increment. Give three numbers, for $k$ = 1, 2 and 3."""
    increments = np.diff(paths)
    mean_square = np.mean(increments**2)
    values = []
    for lag in (1, 2, 3):
        mean_product = np.mean(increments[:, lag:] * increments[:, :-lag])
        values.append(mean_product / mean_square)
    return values


@asks(fraction=0.02)
def reach(paths):
    """Use your $H$ and the mean square increment to predict the root mean square distance from the
    origin after 10,000 time steps. Give it in the same unit as `paths`."""
    step_size = np.sqrt(np.mean(np.diff(paths) ** 2))
    return step_size * 10_000 ** hurst(paths)


@asks(within=0.01)
def simulated(paths, normals):
    """Simulate 50 increments of FBM by the Cholesky method. Build the covariance matrix of 50
    increments that have your $H$ and a variance of 1. Multiply its lower triangular Cholesky factor
    by the vector `normals`. Give the 50 increments, not the positions."""
    covariance = toeplitz(anodiff.fgn_acvf(hurst(paths), 50))
    return np.linalg.cholesky(covariance) @ normals
