"""The joint posterior of a track's exponent, noise, exposure and step size, on a grid."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import gammaincinv

from anodiff.checks import Array
from anodiff.estimators.likelihood import Piece, count_data, squares_and_volume
from anodiff.estimators.nodes import HIGHEST_LEVEL, Nodes, nodes_for
from anodiff.estimators.prior import EXPOSURE_PRIOR, noise_prior
from anodiff.estimators.zoom import Box, zoom
from anodiff.statistics.quantiles import MEDIAN_AND_INTERVAL, cell_centres, grid_quantiles

_MOST_DATA_FOR_FIXED_GRID = 3200
_ZOOMED_ALPHAS = 24
_MOST_ZOOMS = 8
_NEGLIGIBLE_NOISE = 1e-12
_N_DRAWS = 256
_REFINEMENT = 5


class Grid(NamedTuple):
    """Hypotheses by track, exposure, exponent and noise level. Tracks may share one."""

    box: Box
    alpha: Array  # (track, exponent)
    alpha_weights: Array  # (track, 1, exponent, node)
    level_weights: Array  # (track, exposure, node, level)
    noise: Array  # its variance, over that of a step
    log_prior: Array

    def read(self, at_nodes: Array) -> Array:
        """Interpolate from the nodes to the grid."""
        return self.alpha_weights @ (at_nodes @ self.level_weights)


class Best(NamedTuple):
    """Each track's most probable hypothesis."""

    nodes: Nodes
    exposure: Array  # as an index
    alpha_weights: Array
    noise: Array  # its variance, over that of a step
    variance: Array


class Posterior(NamedTuple):
    """A row per track: quantiles of the exponent, and draws from the joint posterior."""

    alpha: Array
    alpha_draws: Array
    variance_draws: Array
    noise_draws: Array
    best: Best


def track_posterior(
    pieces: list[Piece], noise: Array | None, exposure: float | None, stride: int, drift: bool
) -> Posterior:
    """Fit a batch of tracks, whose steps are about 1 in size and span `stride` frames."""
    prior = EXPOSURE_PRIOR if exposure is None else {exposure: 1.0}
    noisy, weights = noise is None or bool(noise.any()), tuple(prior.values())
    count = count_data(pieces, drift)
    nodes = nodes_for(count, tuple(share / stride for share in prior), noisy)
    squares, log_det = squares_and_volume(pieces, nodes, drift)
    log_squares = np.log(squares / count).reshape(-1, *nodes.shape)
    # The step size integrates out in closed form.
    marginal = -(count * log_squares + log_det.reshape(nodes.shape)) / 2
    n_levels = min(max(int(0.5 * count**0.5), 8), 24) if noisy else 1
    known = None
    if noise is not None and noisy:
        known = np.maximum(noise, _NEGLIGIBLE_NOISE)[:, None, None, None] ** 2

    def evaluate(grid: Grid) -> tuple[Array, Array]:
        log_density, variance = grid.read(marginal) + grid.log_prior, grid.read(log_squares)
        if known is not None:  # weigh each hypothesis by how near it comes to the known noise
            excess = variance + np.log(grid.noise / known)
            log_density -= count / 2 * (np.exp(excess) - excess)
        return log_density, variance

    if known is None:
        grid = _shared_grid(nodes, weights, 20 if count <= 250 else 40, n_levels)
    else:
        logs = np.linspace(np.minimum(np.log(known[..., 0, 0]), 0) - 6, HIGHEST_LEVEL, 16, axis=-1)
        grid = _grid(nodes, weights, Box(np.array([[0, 2]]), logs), _ZOOMED_ALPHAS, True)
    log_density, variance = evaluate(grid)
    for _ in range(_MOST_ZOOMS * (known is not None or count > _MOST_DATA_FOR_FIXED_GRID)):
        if (box := zoom(grid.box, log_density)) is None:
            break
        grid = _grid(nodes, weights, box, _ZOOMED_ALPHAS, known is not None)
        log_density, variance = evaluate(grid)
    return _summarise(nodes, grid, log_density, variance, count, known)


@lru_cache(maxsize=64)
def _shared_grid(nodes: Nodes, weights: tuple[float, ...], n_alphas: int, n_levels: int) -> Grid:
    levels = HIGHEST_LEVEL * np.linspace(0, 1, n_levels)[None, None] ** 1.6
    return _grid(nodes, weights, Box(np.array([[0, 2]]), levels), n_alphas, False)


def _grid(
    nodes: Nodes, weights: tuple[float, ...], box: Box, n_alphas: int, noise_known: bool
) -> Grid:
    alpha = box.alpha[:, :1] + np.diff(box.alpha) * cell_centres(0, 1, n_alphas)
    by_alpha = nodes.alpha_weights(alpha)[:, None]
    matching_noise = np.exp(by_alpha @ np.log(nodes.matching_noise))
    levels = box.noise[:, :, None]
    if noise_known:  # its ratio to the step then sets the step size, which is even in its logarithm
        levels, mass = np.log1p(np.exp(levels)), levels[..., 1:2] - levels[..., :1]
    else:
        mass = noise_prior(levels, matching_noise)
    by_level = nodes.level_weights(levels[:, :, 0]).swapaxes(2, 3)
    log_prior = np.log(mass * np.array(weights)[:, None, None])
    return Grid(box, alpha, by_alpha, by_level, matching_noise * np.expm1(levels), log_prior)


def _summarise(
    nodes: Nodes,
    grid: Grid,
    log_density: Array,
    log_squares: Array,
    count: int,
    known: Array | None,
) -> Posterior:
    n_tracks, _, n_alphas, n_levels = shape = log_density.shape
    rows = np.arange(n_tracks)[:, None]
    log_density = log_density.reshape(n_tracks, -1)
    best = log_density.argmax(axis=1)[:, None]
    log_density -= log_density[rows, best]
    weights = np.exp(np.maximum(log_density, -60, out=log_density), dtype=np.float32)
    by_alpha = (weights.reshape(-1, n_levels) @ np.ones(n_levels, np.float32)).astype(float)
    marginal = by_alpha.reshape(shape[:3]).sum(axis=1)
    # The square root of a bell is smooth enough to interpolate, and its square is never negative.
    smooth = (np.sqrt(marginal) @ _refinement(n_alphas)) ** 2
    ends = grid.box.alpha
    alpha = ends[:, :1] + np.diff(ends) * grid_quantiles(smooth, 0, 1, MEDIAN_AND_INTERVAL)

    # Evenly spaced draws, so that the same track always gives the same numbers. The best goes last.
    shares = cell_centres(0, 1, _N_DRAWS).astype(np.float32)
    drawn = np.hstack(
        [[row.searchsorted(row[-1] * shares) for row in weights.cumsum(axis=1)], best]
    )
    cell = drawn // n_levels
    exponents = _pick(grid.alpha, cell % n_alphas)
    ratio = _pick(grid.noise, drawn)
    if known is None:
        variance = np.exp(_pick(log_squares, drawn)) * _scatter(float(f"{count:.2g}"))
    else:
        variance = known[:, 0, 0] / ratio
    exposure, place = np.divmod(cell[:, -1], n_alphas)
    by_node = grid.alpha_weights[rows[:, 0] % len(grid.alpha), 0, place]
    best_fit = Best(nodes, exposure, by_node, ratio[:, -1], variance[:, -1])
    noise = np.sqrt(variance * ratio)
    return Posterior(alpha, exponents[:, :-1], variance[:, :-1], noise[:, :-1], best_fit)


def _pick(values: Array, indices: Array) -> Array:
    """Take each track's flat indices from its own values, or from those that all share."""
    return values.take(indices + np.arange(len(values))[:, None] * values[0].size)


@cache
def _refinement(n_cells: int) -> Array:
    spline = CubicSpline(cell_centres(0, 1, n_cells), np.eye(n_cells))
    return spline(cell_centres(0, 1, _REFINEMENT * n_cells)).T


@lru_cache(maxsize=512)
def _scatter(count: float) -> Array:
    """Return draws of the step variance over its best value, and then a 1 for the best itself.

    They are slow to compute, and two digits of the count are enough.
    """
    shuffled = (np.arange(_N_DRAWS) * 99 % _N_DRAWS + 0.5) / _N_DRAWS
    return np.append(count / (2 * gammaincinv(count / 2, shuffled)), 1)
