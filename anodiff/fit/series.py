"""The posterior of H for one series, from the Gaussian likelihood and a uniform prior."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.pieces import CutTracks, cut_tracks
from anodiff.fit.per_track.nodes import Nodes, n_alpha_nodes, nodes_for
from anodiff.hurst.screening import Mean, estimate_rows
from anodiff.utils.quantiles import cell_centres, grid_quantiles
from anodiff.utils.validation import Array, as_series, check_choice

_SHORTEST = 4
# The odds on a mean before the series is seen. They are so low that a series with none loses
# under 1 % in accuracy, and a few dozen steps overturn them.
_ODDS_ON_A_MEAN = 0.015


def hurst_posterior(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> Array:
    """Estimate H by its posterior median, which has the least possible mean absolute error.

    Parameters
    ----------
    steps : array, shape (..., n_steps)
        At least 4 steps, free of noise and blur. For measured tracks use `fit_fbm`. A clear
        cycle, such as the seasons, is taken out. So is a clear trend, unless `drift` is False.
    variance : float, optional
        The variance of one step. By default it is integrated out, and the unit does not matter.
    drift : bool, optional
        Whether the series has an unknown mean. By default both cases are weighed by how well they
        explain it. Pass True for a series such as a river's level, which surely has one.

    Returns
    -------
    ndarray, shape (...)
        H, as in `hurst_naive`.

    Examples
    --------
    >>> round(float(anodiff.hurst_posterior(anodiff.fgn(0.3, 10_000, rng=0)[0])), 1)
    0.3
    """
    return _estimate(lambda odds: grid_quantiles(odds, 0, 1, (0.5,))[:, 0], variance, drift)(steps)


def hurst_interval(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> Array:
    """Return the central 95 % interval of H. The arguments are those of `hurst_posterior`.

    Returns
    -------
    ndarray, shape (..., 2)
        The lower and upper end.

    Examples
    --------
    >>> anodiff.hurst_interval(anodiff.fgn(0.3, 100, n_tracks=5, rng=0)).shape
    (5, 2)
    """
    return _estimate(lambda odds: grid_quantiles(odds, 0, 1)[:, 1:], variance, drift)(steps)


def hurst_density(
    steps: ArrayLike, *, variance: float | None = None, drift: bool | None = None
) -> tuple[Array, Array]:
    """Return the whole posterior of H. The arguments are those of `hurst_posterior`.

    Returns
    -------
    hurst : ndarray, shape (n_grid,)
        An even grid on (0, 1), finer for a longer series.
    density : ndarray, shape (..., n_grid)

    Examples
    --------
    >>> hurst, density = anodiff.hurst_density(anodiff.fgn(0.3, 100, rng=0)[0])
    >>> round(float(density.mean()), 6)
    1.0
    """
    whole = _estimate(lambda odds: odds / odds.mean(axis=1, keepdims=True), variance, drift)
    grid = _grid(as_series("steps", steps, _SHORTEST).shape[-1])[0]
    return grid.copy(), whole(steps)


@lru_cache(maxsize=16)
def _grid(n_steps: int) -> tuple[Array, Nodes, Array]:
    """Return the values of H, the nodes, and the weights that interpolate from those to these."""
    hurst = cell_centres(0, 1, max(200, 8 * int(np.sqrt(n_steps))))
    nodes = nodes_for(n_alpha_nodes(n_steps), (0.0,), False)
    return hurst, nodes, nodes.alpha_weights(2 * hurst).T


def _estimate(
    read: Callable[[Array], Array], variance: float | None, drift: bool | None
) -> Callable[[ArrayLike], Array]:
    """Return a function of the steps, which applies `read` to each row's posterior odds of H."""

    def estimator(rows: Array) -> Array:
        deviances = _deviances(rows, variance is not None, drift)
        least = np.min([deviance.min(axis=1, keepdims=True) for deviance in deviances], axis=0)
        odds = [np.exp(-0.5 * np.minimum(d - least, 120), dtype=np.float32) for d in deviances]
        return read(sum(odds[1:], odds[0]).astype(float))

    check_choice("drift", drift, (None, False, True))
    mean: Mean = "possible" if drift is None else "unknown" if drift else "zero"
    return partial(estimate_rows, estimator, variance=variance, shortest=_SHORTEST, mean=mean)


def _deviances(rows: Array, known: bool, drift: bool | None) -> list[Array]:
    """Return -2 log(prior times likelihood) by row and H, without a mean, with one, or both."""
    n = rows.shape[1]
    _, nodes, weights = _grid(n)

    def deviance(squares: Array, count: int, rest: Array) -> Array:
        if known:
            return np.exp(np.log(squares) @ weights) + rest @ weights
        return (count * np.log(squares) - 2 * gammaln(count / 2) + rest) @ weights

    if drift is not None and not drift:
        squares, log_det = quadratic_form_and_log_det(_cut(rows), nodes)
        return [deviance(squares, n, log_det)]
    # The sum of squares is a parabola in the mean, which three of its values give.
    level = rows.mean(axis=1, keepdims=True)
    cut = _cut(np.vstack([rows - level, np.ones(n)]))
    cut = cut.combined(lambda each: np.vstack([each[:-1], each[:-1] + each[-1], each[-1:]]))
    squares, log_det = quadratic_form_and_log_det(cut, nodes)
    at_zero, at_one, curvature = squares[: len(rows)], squares[len(rows) : -1], squares[-1]
    offset = ((at_one - at_zero) / curvature - 1) / 2
    least = np.maximum(at_zero - curvature * offset**2, 1e-12 * at_zero)
    # The mean's prior is a Cauchy distribution, one step wide.
    prior = _ODDS_ON_A_MEAN / (np.pi * (1 + level**2)) * np.sqrt((1 + known) * np.pi)
    with_mean = deviance(least, n - 1, log_det + np.log(curvature) - 2 * np.log(prior))
    if drift:
        return [with_mean]
    return [deviance(least + curvature * (level + offset) ** 2, n, log_det), with_mean]


def _cut(rows: Array) -> CutTracks:
    n_rows, n_steps = rows.shape
    positions = np.zeros((n_rows, n_steps + 1, 1))
    np.cumsum(rows, axis=1, out=positions[:, 1:, 0])
    return cut_tracks(np.arange(n_steps + 1), positions, False)
