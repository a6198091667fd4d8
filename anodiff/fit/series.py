"""The Bayesian posterior of the Hurst exponent H, for a series of fractional Gaussian noise.

The n steps x are Gaussian with covariance v R(H), where v is the variance of one step and R is the
correlation matrix (Beran 1994). Write Q(H) = x' R^-1 x for the quadratic form. The prior of H is
uniform on (0, 1), so the posterior is proportional to the likelihood. This module works with the
*deviance*, -2 log(prior times likelihood), which up to a constant is

    Q + log det R            if v is known, and the steps are scaled so that v = 1,
    n log Q + log det R      if v is unknown, and is integrated out under a prior uniform in log v.

The series may also have an unknown mean. Q is a parabola in the mean, so the mean can be
integrated out in closed form, which uses up one degree of freedom. By default the posterior is the
sum over the two models, with and without a mean (Bayesian model averaging).

Q and log det R are computed by `anodiff.fit.likelihood` at a few values of H, called *nodes*, and
are interpolated by splines onto a fine, even *grid* of H. Before that, a clear cycle or linear
trend is subtracted from the series by `anodiff.hurst.checks`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.pieces import CutTracks, cut_tracks
from anodiff.fit.per_track.nodes import Nodes, n_alpha_nodes, nodes_for
from anodiff.hurst.checks.cycles import remove_cycles
from anodiff.hurst.checks.positions import (
    POSITION_LIKE_CORRELATION,
    PositionCheck,
    lag_one_correlation,
)
from anodiff.hurst.checks.screening import VALUES_PER_BLOCK, drop_unusable
from anodiff.hurst.checks.trends import has_significant_mean, remove_trends
from anodiff.utils.blocks import row_blocks
from anodiff.utils.quantiles import cell_centres, grid_quantiles
from anodiff.utils.validation import Array, as_series, check_choice, check_positive

# A series needs more steps than the model has unknowns, which are H, the variance and the mean.
_MIN_STEPS = 4

# The prior odds that a series has a mean. They are low enough that allowing for a mean raises the
# error by under 1 % for series that have none, and a few dozen steps can still overturn them.
_PRIOR_ODDS_OF_MEAN = 0.015

# The posterior's width shrinks as 1 / sqrt(n_steps). So that it always spans several cells, the
# grid has this factor times sqrt(n_steps) cells...
_CELLS_PER_ROOT_STEP = 8
# ...and at least this many.
_MIN_CELLS = 200

# A deviance this far above the minimum has a relative probability of exp(-60), which is
# negligible. Capping it there keeps the exponential from underflowing in single precision.
_MAX_RELATIVE_DEVIANCE = 120


class _Grid(NamedTuple):
    """The values of H at which the posterior is reported, and how to interpolate onto them."""

    hurst: Array  # (n_grid,)
    nodes: Nodes
    # (n_nodes, n_grid): values at the nodes, times this matrix, are the values on the grid.
    interpolation: Array


def hurst_posterior(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> Array:
    """Estimate H by its posterior median, which minimises the mean absolute error.

    The prior of H is uniform on (0, 1). A clear cycle, such as the seasons, is subtracted first.
    A clear linear trend is also subtracted, unless `drift` is False.

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        One or more series of at least 4 steps, with time on the last axis. They must be free of
        localisation noise and motion blur. For measured tracks, use `fit_fbm`.
    variance : float, optional
        The variance of one step. By default it is integrated out, so that the result does not
        depend on the unit.
    drift : bool, optional
        Whether the series has an unknown mean. By default the models with and without a mean are
        averaged, each weighted by its posterior probability. Pass True for a series that certainly
        has a mean, such as the level of a river.

    Returns
    -------
    ndarray, shape (...)
        The estimate of H. It is NaN for a series that is constant, is a pure cycle or contains
        NaN, and for a series of positions in a batch of steps.

    Raises
    ------
    ValueError
        If `steps` is too short, or clearly contains positions. An unclear case gives a warning.

    Examples
    --------
    >>> steps = anodiff.fgn(0.3, 10_000, rng=0)[0]
    >>> round(float(anodiff.hurst_posterior(steps)), 1)
    0.3
    """
    medians = _summarise_posteriors(_median, steps, variance, drift)
    # Indexing by () turns the result for a single series into a scalar.
    return medians[..., 0][()]


def hurst_interval(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> Array:
    """Return the central 95 % credible interval of H.

    The arguments are the same as for `hurst_posterior`.

    Returns
    -------
    ndarray, shape (..., 2)
        The 2.5 % and 97.5 % quantiles of the posterior.

    Examples
    --------
    >>> anodiff.hurst_interval(anodiff.fgn(0.3, 100, n_tracks=5, rng=0)).shape
    (5, 2)
    """
    return _summarise_posteriors(_central_interval, steps, variance, drift)


def hurst_density(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> tuple[Array, Array]:
    """Return the posterior probability density of H on a grid.

    The arguments are the same as for `hurst_posterior`.

    Returns
    -------
    hurst : ndarray, shape (n_grid,)
        Evenly spaced values in (0, 1). The grid is finer for a longer series.
    density : ndarray, shape (..., n_grid)
        The density at those values. It integrates to 1.

    Examples
    --------
    >>> hurst, density = anodiff.hurst_density(anodiff.fgn(0.3, 100, rng=0)[0])
    >>> round(float(density.mean()), 6)
    1.0
    """
    series = as_series("steps", steps, _MIN_STEPS)
    density = _summarise_posteriors(_normalised_density, series, variance, drift)
    # The grid is cached, so the caller gets a copy.
    return _grid(series.shape[-1]).hurst.copy(), density


def _median(posterior: Array) -> Array:
    return grid_quantiles(posterior, 0, 1, (0.5,))


def _central_interval(posterior: Array) -> Array:
    return grid_quantiles(posterior, 0, 1, (0.025, 0.975))


def _normalised_density(posterior: Array) -> Array:
    # The cells are equal and cover (0, 1), so the integral is the mean.
    return posterior / posterior.mean(axis=1, keepdims=True)


def _summarise_posteriors(
    summarise: Callable[[Array], Array],
    steps: ArrayLike,
    variance: float | None,
    drift: bool | None,
) -> Array:
    """Check and prepare each series, compute its posterior, and reduce that to a summary.

    `summarise` takes unnormalised posteriors of shape (n_series, n_grid), and returns an array of
    shape (n_series, n_values). The result has the shape (..., n_values), with NaN for each series
    that has no posterior.
    """
    check_choice("drift", drift, (None, False, True))
    series = as_series("steps", steps, _MIN_STEPS)
    check_positive("variance", variance)
    if drift is not None:
        drift = bool(drift)  # NumPy's booleans are accepted too, and would fail an `is` test.

    n_steps = series.shape[-1]
    rows = series.reshape(-1, n_steps)
    n_values = _summary_size(summarise, n_steps)
    summaries = np.full((len(rows), n_values), np.nan)
    position_check = PositionCheck(len(rows))

    for block in row_blocks(len(rows), n_steps, VALUES_PER_BLOCK):
        residuals, indices = _remove_cycles_and_trends(rows, block, drift)
        if len(indices) == 0:
            continue

        means = residuals.mean(axis=1)
        centred = residuals - means[:, None]
        position_check.measure(indices, residuals, _may_have_mean(centred, means, drift))

        if variance is not None:
            step_size = np.sqrt(variance)
        elif drift is False:
            step_size = _root_mean_square(residuals)
        else:
            step_size = _root_mean_square(centred)
        posterior = _posterior(residuals / step_size, variance is not None, drift)
        summaries[indices] = summarise(posterior)

    # The stack level points to the user's call of a public function.
    summaries[position_check.conclude(stacklevel=4)] = np.nan
    return summaries.reshape(*series.shape[:-1], n_values)


@lru_cache(maxsize=16)
def _summary_size(summarise: Callable[[Array], Array], n_steps: int) -> int:
    """Return how many values `summarise` gives for each series, by trying a flat posterior."""
    n_grid = len(_grid(n_steps).hurst)
    return summarise(np.ones((1, n_grid))).shape[1]


def _remove_cycles_and_trends(rows: Array, block: slice, drift: bool | None) -> tuple[Array, Array]:
    """Return the usable series of a block without their cycles and trends, and their indices."""
    indices = np.arange(block.start, block.stop)
    series, indices = drop_unusable(rows[block], indices)

    residuals, is_changed = remove_cycles(series)
    if drift is not False:
        residuals, has_trend = remove_trends(residuals)
        is_changed |= has_trend

    if is_changed.any():
        # Nothing is left of a series that was a pure cycle.
        return drop_unusable(residuals, indices)
    return residuals, indices


def _may_have_mean(centred: Array, means: Array, drift: bool | None) -> Array:
    """Tell which series to centre before checking whether they are positions."""
    if drift is not None:
        return np.full(len(centred), drift)

    # A series that looks like steps once it is centred is treated as steps with a mean.
    looks_like_steps = lag_one_correlation(centred) < POSITION_LIKE_CORRELATION
    return looks_like_steps | has_significant_mean(centred, means)


def _root_mean_square(rows: Array) -> Array:
    """Return the root mean square of each series, as a column."""
    return np.sqrt(np.vecdot(rows, rows)[:, None] / rows.shape[1])


def _posterior(rows: Array, variance_known: bool, drift: bool | None) -> Array:
    """Return the unnormalised posterior of H, shape (n_series, n_grid), for scaled steps."""
    if drift is False:
        deviances = [_zero_mean_deviance(rows, variance_known)]
    else:
        deviances = _unknown_mean_deviances(rows, variance_known, include_zero_mean=drift is None)

    # Each model's deviance is measured from the same minimum, which keeps their relative weights.
    model_minima = [deviance.min(axis=1, keepdims=True) for deviance in deviances]
    minimum = np.min(model_minima, axis=0)

    # Single precision is accurate enough here, and makes the exponential faster.
    posterior = np.zeros(deviances[0].shape, np.float32)
    for deviance in deviances:
        relative_deviance = np.minimum(deviance - minimum, _MAX_RELATIVE_DEVIANCE)
        posterior += np.exp(-0.5 * relative_deviance, dtype=np.float32)
    return posterior.astype(float)


def _zero_mean_deviance(rows: Array, variance_known: bool) -> Array:
    """Return the deviance of the model whose mean is zero, shape (n_series, n_grid)."""
    n_steps = rows.shape[1]
    grid = _grid(n_steps)
    quadratic_form, log_det = quadratic_form_and_log_det(_transform(rows), grid.nodes)
    return _deviance(quadratic_form, log_det, n_steps, variance_known, grid)


def _unknown_mean_deviances(
    rows: Array, variance_known: bool, include_zero_mean: bool
) -> list[Array]:
    """Return the deviance of the model with an unknown mean, shape (n_series, n_grid), in a list.

    If `include_zero_mean` is true, the deviance of the zero-mean model comes before it. That model
    is one point on the same parabola, so it needs no further evaluation of the likelihood.
    """
    n_steps = rows.shape[1]
    grid = _grid(n_steps)
    sample_means = rows.mean(axis=1, keepdims=True)
    parabola = _parabola_in_mean(rows, sample_means, grid.nodes)
    deviances = []

    if include_zero_mean:
        at_zero_mean = parabola.minimum + parabola.curvature * parabola.best_mean**2
        deviances.append(_deviance(at_zero_mean, parabola.log_det, n_steps, variance_known, grid))

    # The mean has a Cauchy prior whose scale is one step. That is wide compared with the
    # likelihood, so the prior density is treated as constant, at its value for the sample mean.
    prior_density = _PRIOR_ODDS_OF_MEAN / (np.pi * (1 + sample_means**2))

    # The Gaussian integral over the mean is sqrt(2 pi / curvature). If the variance is integrated
    # out too, the lost degree of freedom cancels the factor of 2.
    integral_constant = np.sqrt(2 * np.pi) if variance_known else np.sqrt(np.pi)
    log_weight = np.log(prior_density * integral_constant)
    other_terms = parabola.log_det + np.log(parabola.curvature) - 2 * log_weight
    deviances.append(_deviance(parabola.minimum, other_terms, n_steps - 1, variance_known, grid))
    return deviances


class _Parabola(NamedTuple):
    """The quadratic form as a function of the mean m: minimum + curvature * (m - best_mean)^2."""

    minimum: Array  # (n_series, n_nodes)
    best_mean: Array  # (n_series, n_nodes): the generalised least-squares estimate of the mean
    curvature: Array  # (n_nodes,)
    log_det: Array  # log det R at the nodes, which is computed along with the quadratic form


def _parabola_in_mean(rows: Array, sample_means: Array, nodes: Nodes) -> _Parabola:
    """Find the parabola from three quadratic forms: Q(c), Q(c + 1) and Q(1), for centred steps c.

    Since Q(c + t) = Q(c) + 2 b t + Q(1) t^2, these three values determine the coefficient b.
    """
    n_series, n_steps = rows.shape

    def append_shifted_copies(transforms: Array) -> Array:
        centred = transforms[:-1]
        ones = transforms[-1:]
        return np.vstack([centred, centred + ones, ones])

    # The transform is linear, so the transform of c + 1 is a sum and need not be computed again.
    centred_and_ones = np.vstack([rows - sample_means, np.ones(n_steps)])
    transformed = _transform(centred_and_ones).combined(append_shifted_copies)
    quadratic_forms, log_det = quadratic_form_and_log_det(transformed, nodes)
    at_centred = quadratic_forms[:n_series]
    at_shifted = quadratic_forms[n_series:-1]
    curvature = quadratic_forms[-1]

    # The offset b / Q(1) is the distance from the sample mean to the best mean.
    offset = ((at_shifted - at_centred) / curvature - 1) / 2
    minimum = at_centred - curvature * offset**2
    minimum = np.maximum(minimum, 1e-12 * at_centred)  # Rounding must not make it negative.
    return _Parabola(minimum, sample_means + offset, curvature, log_det)


def _deviance(
    quadratic_form: Array,
    other_terms: Array,
    degrees_of_freedom: int,
    variance_known: bool,
    grid: _Grid,
) -> Array:
    """Form the deviance from its terms at the nodes, and interpolate it onto the grid.

    `quadratic_form` has the shape (n_series, n_nodes). `other_terms` holds log det R and any terms
    from the prior, and broadcasts against it. The result has the shape (n_series, n_grid).
    """
    log_form = np.log(quadratic_form)
    if variance_known:
        # Q itself grows steeply near the ends of the range, so its logarithm is interpolated.
        return np.exp(log_form @ grid.interpolation) + other_terms @ grid.interpolation

    # The gamma function is left by the integral over the variance. It matters only because the
    # two models have different degrees of freedom.
    log_gamma = gammaln(degrees_of_freedom / 2)
    at_nodes = degrees_of_freedom * log_form - 2 * log_gamma + other_terms
    return at_nodes @ grid.interpolation


@lru_cache(maxsize=16)
def _grid(n_steps: int) -> _Grid:
    n_cells = max(_MIN_CELLS, _CELLS_PER_ROOT_STEP * int(np.sqrt(n_steps)))
    hurst = cell_centres(0, 1, n_cells)

    # The nodes describe FBM with an exposure of zero and no localisation noise.
    nodes = nodes_for(n_alpha_nodes(n_steps), (0.0,), False)
    return _Grid(hurst, nodes, interpolation=nodes.alpha_weights(2 * hurst).T)


def _transform(rows: Array) -> CutTracks:
    """Convert steps to the likelihood's input: the sine transforms of one-dimensional tracks."""
    n_series, n_steps = rows.shape
    positions = np.zeros((n_series, n_steps + 1, 1))
    np.cumsum(rows, axis=1, out=positions[:, 1:, 0])
    frames = np.arange(n_steps + 1)
    return cut_tracks(frames, positions, drift=False)
