"""The joint posterior of a track's exponent, noise, exposure and step size, on a grid."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.interpolation import cardinal_spline
from anodiff.fit.likelihood.pieces import CutTracks
from anodiff.fit.per_track.grid import Grid, box_for_known_noise, make_grid, shared_grid
from anodiff.fit.per_track.nodes import Nodes, n_alpha_nodes, nodes_for
from anodiff.fit.per_track.prior import EXPOSURE_PRIOR
from anodiff.fit.per_track.zoom import zoom
from anodiff.utils.quantiles import MEDIAN_AND_INTERVAL, cell_centres, grid_quantiles
from anodiff.utils.validation import Array

_MOST_DATA_FOR_FIXED_GRID = 3200  # with more, the posterior is about as narrow as a cell
_MOST_ZOOMS = 8
_NEGLIGIBLE_NOISE = 1e-12  # in steps; its square stays well within the range of a float
_N_DRAWS = 256
_REFINEMENT = 5


class Best(NamedTuple):
    """Each track's most probable hypothesis."""

    nodes: Nodes
    weights: Array  # (track, motion): those of the nodes, in its exposure and exponent
    white_ratio: Array  # the noise's variance, over that of a step
    variance: Array


class Posterior(NamedTuple):
    """A row per track: quantiles of the exponent, and draws from the joint posterior."""

    alpha: Array
    alpha_draws: Array
    variance_draws: Array
    noise_draws: Array
    best: Best


def resolution(n_data: int) -> tuple[int, int, int, bool]:
    """Return the numbers of nodes, exponents and noise levels, and whether the grid is fixed."""
    n_alphas, n_levels = 20 if n_data <= 250 else 40, min(max(int(0.5 * n_data**0.5), 8), 24)
    return n_alpha_nodes(n_data), n_alphas, n_levels, n_data <= _MOST_DATA_FOR_FIXED_GRID


def track_posterior(
    cuts: Sequence[CutTracks], noise: Array | None, exposure: float | None, stride: int
) -> Posterior:
    """Fit tracks of one `resolution`, whose steps are about 1 in size and span `stride` frames."""
    prior = EXPOSURE_PRIOR if exposure is None else {exposure: 1.0}
    noisy, weights = noise is None or bool(noise.any()), tuple(prior.values())
    camera = tuple(share / stride for share in prior), noisy
    known = np.maximum(noise, _NEGLIGIBLE_NOISE) if noise is not None and noisy else None
    count = cuts[0].n_data
    whole = _Likelihood(cuts, nodes_for(n_alpha_nodes(count), *camera), weights, known)
    grid = whole.whole_grid()
    if known is None and count <= _MOST_DATA_FOR_FIXED_GRID:
        return _summarise(whole, grid, *whole.on(grid))
    return _summarise(whole, *whole.zoomed(grid))


class _Likelihood:
    """Its values at the nodes. `weights` is the exposures' prior; `noise` is None if not known."""

    def __init__(
        self,
        cuts: Sequence[CutTracks],
        nodes: Nodes,
        weights: tuple[float, ...],
        noise: Array | None,
    ) -> None:
        self.nodes, self.weights, self.noise = nodes, weights, noise
        parts, shape = [quadratic_form_and_log_det(cut, nodes) for cut in cuts], (-1, *nodes.shape)
        squares, log_det = (np.vstack(each).reshape(shape) for each in zip(*parts, strict=True))
        which = np.repeat(np.arange(len(cuts)), [cut.n_tracks for cut in cuts])
        self.counts = np.array([cut.n_data for cut in cuts])[which, None, None, None]
        self._log_squares = np.log(squares / self.counts)
        # The step size integrates out in closed form.
        self._marginal = (self.counts * self._log_squares + log_det[which]) / -2

    def whole_grid(self) -> Grid:
        if self.noise is not None:
            return make_grid(self.nodes, self.weights, box_for_known_noise(self.noise), True)
        _, n_alphas, n_levels, _ = resolution(self.counts.item(0))
        n_levels = n_levels if self.nodes.shape[2] > 1 else 1
        return shared_grid(self.nodes, self.weights, n_alphas, n_levels)

    def on(self, grid: Grid) -> tuple[Array, Array]:
        """Return the posterior's log-density, and the log of the best step variance."""
        log_density = grid.read(self._marginal) + grid.log_prior
        log_variance = grid.read(self._log_squares)
        if self.noise is not None:  # weigh each hypothesis by how near it comes to that noise
            excess = log_variance + np.log(grid.white_ratio / self.noise[:, None, None, None] ** 2)
            log_density -= self.counts / 2 * (np.exp(excess) - excess)
        return log_density, log_variance

    def zoomed(self, grid: Grid) -> tuple[Grid, Array, Array]:
        """Narrow the grid to the posterior. Returns it, and the values `on` it."""
        values = self.on(grid)
        for _ in range(_MOST_ZOOMS):
            if (box := zoom(grid.box, values[0])) is None:
                break
            grid = make_grid(self.nodes, self.weights, box, self.noise is not None)
            values = self.on(grid)
        return grid, *values


def _summarise(fit: _Likelihood, grid: Grid, log_density: Array, log_variance: Array) -> Posterior:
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
    ratio = _pick(grid.white_ratio, drawn)
    if fit.noise is None:
        variance = np.exp(_pick(log_variance, drawn)) * _scatters(fit.counts.ravel())
    else:
        variance = fit.noise[:, None] ** 2 / ratio
    exposure, place = np.divmod(cell[:, -1], n_alphas)
    by_node = np.zeros((n_tracks, *fit.nodes.shape[:2]))
    by_node[rows[:, 0], exposure] = grid.alpha_weights[rows[:, 0] % len(grid.alpha), 0, place]
    best_fit = Best(fit.nodes, by_node.reshape(n_tracks, -1), ratio[:, -1], variance[:, -1])
    noise = np.sqrt(variance * ratio)
    return Posterior(alpha, exponents[:, :-1], variance[:, :-1], noise[:, :-1], best_fit)


def _pick(values: Array, indices: Array) -> Array:
    """Take each track's flat indices from its own values, or from those that all share."""
    return values.take(indices + np.arange(len(values))[:, None] * values[0].size)


@cache
def _refinement(n_cells: int) -> Array:
    spline = cardinal_spline(cell_centres(0, 1, n_cells), 3)
    return spline(cell_centres(0, 1, _REFINEMENT * n_cells)).T


def _scatters(counts: Array) -> Array:
    distinct, which = np.unique(counts, return_inverse=True)
    return np.array([_scatter(float(f"{count:.2g}")) for count in distinct])[which]


@lru_cache(maxsize=512)
def _scatter(count: float) -> Array:
    """Return draws of the step variance over its best value, and then a 1 for the best itself.

    They are slow to compute, and two digits of the count are enough.
    """
    shuffled = (np.arange(_N_DRAWS) * 99 % _N_DRAWS + 0.5) / _N_DRAWS
    return np.append(count / (2 * gammaincinv(count / 2, shuffled)), 1)
