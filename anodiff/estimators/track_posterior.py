"""The joint posterior of a track's exponent, noise, exposure and step size, on a grid."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import erf, gammaincinv

from anodiff.checks import Array
from anodiff.estimators.likelihood import Hypotheses, Piece, squares_and_volume
from anodiff.estimators.spectrum import bands, signal_spectrum
from anodiff.statistics.quantiles import MEDIAN_AND_INTERVAL, cell_centres, grid_quantiles

# The prior. No noise, no blur and full blur are all common, so each has a weight of its own.
# Otherwise the noise, in steps, is half-normal, with a share of half-Cauchy for very noisy films.
EXPOSURE_PRIOR = {0.0: 0.3, 0.2: 0.1, 0.6: 0.2, 1.0: 0.4}
NO_NOISE_PRIOR = 0.3
NOISE_SCALE = 0.9
HEAVY_TAIL = 0.35
# Noise is gridded by its level: log(1 + noise power / signal power) at the highest frequency.
_HIGHEST_LEVEL = 8.0
MOST_DATA_FOR_FIXED_GRID = 3200
_ZOOMED_ALPHAS = 24
_PLAUSIBLE = 16  # below the best log-density
_N_DRAWS = 256
_REFINEMENT = 5


class Grid(NamedTuple):
    """Hypotheses with their prior, and the range of exponents and noise levels that they span."""

    hypotheses: Hypotheses
    log_prior: Array
    alpha_range: tuple[float, float]
    levels: Array  # (exposure, level)


class Posterior(NamedTuple):
    """A row per track: quantiles of the exponent, and draws from the joint posterior."""

    alpha: Array
    alpha_draws: Array
    variance_draws: Array
    noise_draws: Array
    best: Hypotheses  # each track's most probable
    best_variance: Array


def track_posterior(
    pieces: list[Piece],
    windows: list[Piece],
    n_data: int,
    noise: float | None,
    exposure: float | None,
    stride: int,
    drift: bool,
) -> Posterior:
    """Fit tracks that can share a grid. A step spans `stride` frames."""
    weights = EXPOSURE_PRIOR if exposure is None else {exposure: 1.0}
    exposures = tuple((share / stride, weight) for share, weight in weights.items())
    n_levels = 1 if noise == 0 else int(np.clip(0.5 * np.sqrt(n_data), 8, 24))
    grid = _first_grid(exposures, 20 if n_data <= 250 else 40, n_levels, bool(noise))
    if not noise and n_data <= MOST_DATA_FOR_FIXED_GRID:
        return _summarise(grid, *_screened(pieces, windows, grid, drift), noise)
    for _ in range(8):
        log_density, squares, count = _evaluate(pieces, grid, noise, drift)
        narrower = _zoom(grid, (log_density - log_density.max(axis=1, keepdims=True)).max(axis=0))
        if not narrower:
            break
        grid = _make_grid(exposures, narrower[0], _ZOOMED_ALPHAS, narrower[1], bool(noise))
    else:
        log_density, squares, count = _evaluate(pieces, grid, noise, drift)
    return _summarise(grid, log_density, squares, count, noise)


@lru_cache(maxsize=64)
def _first_grid(
    exposures: tuple[tuple[float, float], ...], n_alphas: int, n_levels: int, noise_given: bool
) -> Grid:
    levels = _HIGHEST_LEVEL * np.linspace(0, 1, n_levels) ** 1.6
    if noise_given:  # the level then fixes the step size, which may be anything
        levels = np.log1p(np.exp(np.linspace(-30, _HIGHEST_LEVEL, 32)))
    return _make_grid(
        exposures, (0, 2), n_alphas, np.tile(levels, (len(exposures), 1)), noise_given
    )


def _make_grid(
    exposures: tuple[tuple[float, float], ...],
    alpha_range: tuple[float, float],
    n_alphas: int,
    levels: Array,
    noise_given: bool,
) -> Grid:
    shares, weights = zip(*exposures, strict=True)
    alpha = cell_centres(*alpha_range, n_alphas)
    fastest = signal_spectrum(bands(16, False), alpha, shares).variances[-1][..., None] / 4
    edges = np.hstack([levels[:, :1], (levels[:, 1:] + levels[:, :-1]) / 2, levels[:, -1:]])
    if noise_given:  # even in the logarithm of the step size
        log_noise = np.log(np.expm1(levels))
        mass = np.gradient(log_noise, axis=1)[:, None] * np.ones_like(fastest)
    else:
        size = np.sqrt(fastest * np.expm1(edges)[:, None]) / NOISE_SCALE
        below = (1 - HEAVY_TAIL) * erf(size / np.sqrt(2)) + HEAVY_TAIL * np.arctan(size) * 2 / np.pi
        mass = (1 - NO_NOISE_PRIOR) * np.diff(below) + NO_NOISE_PRIOR * (levels == 0)[:, None]
    hypotheses = Hypotheses(shares, alpha, fastest * np.expm1(levels)[:, None])
    return Grid(
        hypotheses, np.log(mass * np.array(weights)[:, None, None]).ravel(), alpha_range, levels
    )


def _evaluate(
    pieces: list[Piece], grid: Grid, noise: float | None, drift: bool
) -> tuple[Array, Array, int]:
    squares, log_det, count = squares_and_volume(pieces, grid.hypotheses, drift)
    np.maximum(squares, 1e-20, out=squares)  # a straight line, with its drift taken out
    offset = grid.log_prior - log_det / 2
    if noise:
        variance = noise**2 / grid.hypotheses.noise.ravel()
        return offset - (squares / variance + count * np.log(variance)) / 2, squares, count
    # The step size integrates out in closed form. Single precision halves the time of a batch.
    log_density = np.log(squares / count, dtype=np.float32 if count < 1e4 else float)
    log_density *= -count / 2
    log_density += offset.astype(log_density.dtype)
    return log_density, squares, count


def _screened(
    pieces: list[Piece], windows: list[Piece], grid: Grid, drift: bool
) -> tuple[Array, Array, int]:
    """Evaluate only the hypotheses that the windows allow, unless the whole track disagrees."""
    if windows:
        rough = _evaluate(windows, grid, None, drift)[0][0]
        shortfall = rough.max() - rough
        kept = np.flatnonzero(shortfall < _PLAUSIBLE)
        few = grid._replace(hypotheses=grid.hypotheses.only(kept), log_prior=grid.log_prior[kept])
        log_density, squares, count = _evaluate(pieces, few, None, drift)
        weights = np.exp(log_density[0] - log_density.max())
        if weights @ (shortfall[kept] > 0.75 * _PLAUSIBLE) < 0.002 * weights.sum():
            whole = np.full((2, 1, len(rough)), -np.inf)
            whole[..., kept] = log_density, squares
            return whole[0], whole[1], count
    return _evaluate(pieces, grid, None, drift)


def _zoom(grid: Grid, log_density: Array) -> tuple[tuple[float, float], Array] | None:
    """Return the box that holds the posteriors, unless the grid is about that small already."""
    density: Array = log_density.reshape(grid.hypotheses.noise.shape)
    n_alphas, n_levels = len(grid.hypotheses.alpha), grid.levels.shape[1]
    alpha_cells, levels, shrink = [], [], [1.0]
    best = np.max([_peak(sheet) for sheet in density], axis=0)
    for sheet, old in zip(density, grid.levels, strict=True):
        top, slack = _peak(sheet)
        rows, columns = np.nonzero(sheet > top - 12 - slack)
        low, high = max(columns.min() - 1, 0), min(columns.max() + 1, n_levels - 1)
        levels.append(_levels_between(old[low], old[high], n_levels, from_zero=old[0] == 0))
        if top + slack > best[0] - 12:
            alpha_cells += [max(rows.min() - 1, 0), min(rows.max() + 2, n_alphas)]
            shrink.append((high - low + 1) / n_levels)
    first, last = min(alpha_cells), max(alpha_cells)
    if min((last - first) / n_alphas, *shrink) > 0.6:
        return None
    edges = np.linspace(*grid.alpha_range, n_alphas + 1)
    return (edges[first], edges[last]), np.array(levels)


def _peak(sheet: Array) -> tuple[float, float]:
    """Return the highest node, and how much higher a peak between the nodes could be."""
    row, column = np.unravel_index(sheet.argmax(), sheet.shape)
    lines = sheet[max(row - 1, 0) : row + 2, column], sheet[row, max(column - 1, 0) : column + 2]
    return sheet[row, column], sum(np.ptp(line) for line in lines) / 4


def _levels_between(low: float, high: float, n_levels: int, *, from_zero: bool) -> Array:
    if from_zero or low == 0:
        return np.linspace(low, high, n_levels)
    return np.log1p(np.geomspace(np.expm1(low), np.expm1(high), n_levels))


def _summarise(
    grid: Grid, log_density: Array, squares: Array, count: int, noise: float | None
) -> Posterior:
    shape = grid.hypotheses.noise.shape
    rows = np.arange(len(squares))[:, None]
    best = log_density.argmax(axis=1)[:, None]
    log_density -= log_density[rows, best]
    weights = np.exp(np.maximum(log_density, -60, out=log_density), dtype=np.float32)
    by_alpha = (weights.reshape(-1, shape[2]) @ np.ones(shape[2], np.float32)).astype(float)
    marginal = by_alpha.reshape(-1, *shape[:2]).sum(axis=1)
    # The square root of a bell is smooth enough to interpolate, and its square is never negative.
    smooth = (np.sqrt(marginal) @ _refinement(shape[1])) ** 2
    alpha = grid_quantiles(smooth, *grid.alpha_range, MEDIAN_AND_INTERVAL)

    # Evenly spaced draws, so that the same track always gives the same numbers.
    cumulative = weights.cumsum(axis=1)
    shares = cell_centres(0, 1, _N_DRAWS).astype(np.float32)
    drawn = np.array([row.searchsorted(row[-1] * shares) for row in cumulative])
    ratio = grid.hypotheses.noise.ravel()
    if noise:
        variance, best_variance = noise**2 / ratio[drawn], noise**2 / ratio[best]
    else:
        variance = squares[rows, drawn] / _chi_square_draws(count)
        best_variance = squares[rows, best] / count
    alpha_draws = grid.hypotheses.alpha[drawn // shape[2] % shape[1]]
    noise_draws = np.sqrt(variance * ratio[drawn])
    return Posterior(
        alpha,
        alpha_draws,
        variance,
        noise_draws,
        grid.hypotheses.only(best[:, 0]),
        best_variance[:, 0],
    )


@cache
def _refinement(n_cells: int) -> Array:
    spline = CubicSpline(cell_centres(0, 1, n_cells), np.eye(n_cells))
    return spline(cell_centres(0, 1, _REFINEMENT * n_cells)).T


@lru_cache(maxsize=4096)
def _chi_square_draws(count: int) -> Array:
    scattered = (np.arange(_N_DRAWS) * 99 % _N_DRAWS + 0.5) / _N_DRAWS
    return 2 * gammaincinv(count / 2, scattered)
