"""The three estimators of the Hurst exponent H that Szarek et al. (2020) compare.

The steps of fractional Brownian motion, scaled to unit variance, have the autocovariance

    gamma(k) = (|k + 1|^(2H) - 2 |k|^(2H) + |k - 1|^(2H)) / 2

at lag k. Each estimator starts from the sample autocovariance acvf(k) of the scaled steps:

- M1 solves gamma(1) = acvf(1) for H, which gives H = log2(2 + 2 acvf(1)) / 2 (equation 7).
- M2 minimises the sum over lags of (acvf(k) - gamma(k))^2 (equation 8).
- M3 passes acvf(0), ..., acvf(31) to a neural network that was trained on simulated series.

The paper takes the variance of a step as known. If it is not given, all three estimators use
acvf(0) of the unscaled steps in its place.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from anodiff.hurst.autocovariance import sample_acvf
from anodiff.hurst.checks.screening import VALUES_PER_BLOCK, check_steps
from anodiff.models.theory import fgn_acvf
from anodiff.networks import run_network
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import Array, as_series, check_count, check_positive

# The paper's network takes lags 0 to 31.
NETWORK_LAGS = 32

# M2 evaluates its sum of squares at these values of H, 0.005 apart, and then interpolates.
# The grid starts just above 0, because the autocovariance is defined only for H > 0.
_HURST_GRID = np.linspace(1e-9, 1, 201)


def hurst_naive(steps: ArrayLike, *, variance: float | None = None) -> Array:
    """Estimate H from the autocovariance at lag 1. This is method M1 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        One or more series of at least 2 steps, with time on the last axis. As in the paper, the
        mean is assumed to be zero, and nothing is subtracted.
    variance : float, optional
        The variance of one step, which the paper takes as known. By default it is estimated by
        the mean square of each series, so that the result does not depend on the unit.

    Returns
    -------
    ndarray, shape (...)
        The estimate of H, clipped to [0, 1]. It is NaN for a series that is constant or contains
        NaN, and for a series of positions in a batch of steps.

    Raises
    ------
    ValueError
        If `steps` is too short, or clearly contains positions instead of steps.

    Warns
    -----
    UserWarning
        If `steps` may contain positions, or if more than 1 % of the series have a clear mean,
        linear trend or cycle. These bias the estimate. `hurst_posterior` allows for all three.

    Examples
    --------
    >>> steps = anodiff.fgn(0.3, 10_000, rng=0)[0]
    >>> round(float(anodiff.hurst_naive(steps)), 1)
    0.3
    """
    return _estimate(_invert_lag_one, steps, variance, n_lags=2)


def hurst_least_squares(
    steps: ArrayLike, *, variance: float | None = None, max_lag: int = 31
) -> Array:
    """Estimate H by a least-squares fit to the autocovariance: M2 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        One or more series of at least ``max_lag + 1`` steps. They are checked as in
        `hurst_naive`, and nothing is subtracted.
    variance : float, optional
        The variance of one step. By default it is estimated by the mean square of each series.
    max_lag : int
        The largest lag in the fit.

    Returns
    -------
    ndarray, shape (...)
        The estimate of H, from 0 to 1, or NaN in the same cases as for `hurst_naive`.

    Examples
    --------
    >>> steps = anodiff.fgn(0.3, 10_000, rng=0)[0]
    >>> round(float(anodiff.hurst_least_squares(steps)), 1)
    0.3
    """
    check_count("max_lag", max_lag)
    return _estimate(_fit_least_squares, steps, variance, n_lags=max_lag + 1)


def hurst_network(steps: ArrayLike, *, variance: float | None = None, max_lag: int = 31) -> Array:
    """Estimate H from the autocovariance with a neural network: M3 of Szarek et al. (2020).

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        One or more series of at least 32 steps. They are checked as in `hurst_naive`, and nothing
        is subtracted.
    variance : float, optional
        The variance of one step. If it is given, the paper's network is used. By default a second
        network is used, which was trained on the autocovariance divided by its value at lag 0, so
        that the result does not depend on the unit.
    max_lag : int
        The autocovariance at later lags is set to zero, as in the paper's Figure 5. The network
        was trained on all 32 lags, so a value below 31 makes it less accurate.

    Returns
    -------
    ndarray, shape (...)
        The estimate of H, from 0 to 1, or NaN in the same cases as for `hurst_naive`.

    Examples
    --------
    >>> steps = anodiff.fgn(0.3, 10_000, rng=0)[0]
    >>> round(float(anodiff.hurst_network(steps)), 1)
    0.3
    """
    check_count("max_lag", max_lag)
    if max_lag >= NETWORK_LAGS:
        raise ValueError(
            f"max_lag must be below {NETWORK_LAGS}, the number of lags that the network takes, "
            f"but it is {max_lag}."
        )

    network = "m3_unknown" if variance is None else "m3_known"
    method = partial(_apply_network, network=network, max_lag=max_lag)
    return _estimate(method, steps, variance, n_lags=NETWORK_LAGS)


def _estimate(
    method: Callable[[Array], Array], steps: ArrayLike, variance: float | None, n_lags: int
) -> Array:
    """Check the steps, scale them to unit variance, and apply `method` to their autocovariance.

    `method` takes autocovariances of shape (n_series, n_lags), and returns H for each series.
    """
    series = as_series("steps", steps, n_lags)
    check_positive("variance", variance)
    n_steps = series.shape[-1]
    rows = series.reshape(-1, n_steps)
    usable = check_steps(rows)
    usable_rows = rows if usable.all() else rows[usable]  # The usual case needs no copy.

    usable_estimates = np.empty(len(usable_rows))
    for block in row_blocks(len(usable_rows), n_steps, VALUES_PER_BLOCK):
        scaled = _scale_to_unit_variance(usable_rows[block], variance)
        usable_estimates[block] = method(sample_acvf(scaled, n_lags))

    estimates = np.full(len(rows), np.nan)
    estimates[usable] = usable_estimates
    # Indexing by () turns the result for a single series into a scalar.
    return estimates.reshape(series.shape[:-1])[()]


def _scale_to_unit_variance(rows: Array, variance: float | None) -> Array:
    """Divide each series by the square root of `variance`, or else of its own mean square."""
    if variance is not None:
        return rows / np.sqrt(variance)
    mean_squares = np.vecdot(rows, rows) / rows.shape[1]
    return rows / np.sqrt(mean_squares)[:, None]


def _invert_lag_one(acvf: Array) -> Array:
    """M1: solve 2^(2H) = 2 + 2 acvf(1) for H."""
    # The right-hand side can even be negative. Clipping it to [1, 4] keeps H within [0, 1].
    power_of_two = np.clip(2 + 2 * acvf[:, 1], 1, 4)
    return np.log2(power_of_two) / 2


def _fit_least_squares(acvf: Array) -> Array:
    """M2: find the H whose theoretical autocovariance is nearest to each row of `acvf`."""
    theory, half_squared_norms = _theory_on_grid(acvf.shape[1])

    # Half the sum of squares is |theory|^2 / 2 - acvf . theory + |acvf|^2 / 2. The last term does
    # not depend on H, so it is left out. Lag 0 has no effect either, because gamma(0) is always 1.
    loss = half_squared_norms - acvf @ theory.T
    return _interpolated_argmin(loss) / (len(_HURST_GRID) - 1)


@lru_cache(maxsize=8)
def _theory_on_grid(n_lags: int) -> tuple[Array, Array]:
    """Return gamma for each H of the grid, shape (n_grid, n_lags), and half its squared norm."""
    theory = fgn_acvf(_HURST_GRID, n_lags)
    return theory, np.sum(theory**2, axis=1) / 2


def _interpolated_argmin(values: Array) -> Array:
    """Return the position of each row's minimum, as a fractional column index.

    The position is the vertex of the parabola through the smallest value and its two neighbours.
    """
    n_rows, n_columns = values.shape
    rows = np.arange(n_rows)
    best = values.argmin(axis=1).clip(1, n_columns - 2)
    left = values[rows, best - 1]
    middle = values[rows, best]
    right = values[rows, best + 1]

    # At an end of the grid the parabola can be flat or concave. The floor on the denominator and
    # the clipping then put the minimum at that end.
    curvature = left - 2 * middle + right
    shift = (left - right) / np.maximum(2 * curvature, 1e-30)
    return best + shift.clip(-1, 1)


def _apply_network(acvf: Array, network: str, max_lag: int) -> Array:
    """M3: run the named network on the autocovariance, with zeros after `max_lag`."""
    inputs = acvf.astype(np.float32)
    inputs[:, max_lag + 1 :] = 0
    outputs = run_network(network, {"acvf": inputs})
    return outputs[:, 0].astype(float)
