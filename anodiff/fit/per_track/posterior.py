"""The joint posterior of one track's exponent, localisation error, exposure and step variance.

A track's n steps x are Gaussian, with the covariance v C. Here v is the variance of one step, and C
depends on the exponent α, the exposure, and the ratio r of the error's variance to v. Write
Q = x' C⁻¹ x. With the prior 1/v, the variance can be integrated out in closed form:

    log p(x | α, exposure, r) = -(n / 2) log(Q / n) - (1 / 2) log det C + constant.

This marginal likelihood, times the prior, is summed over a grid of the three remaining parameters
(`grid.py`). Given those, Q / v has a chi-squared distribution with n degrees of freedom, from which
v is drawn. If the error's variance is known, v follows from r instead, and is not integrated out.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.interpolation import cardinal_spline
from anodiff.fit.likelihood.pieces import CutTracks
from anodiff.fit.per_track.grid import Grid, extent_for_known_noise, make_grid, shared_grid
from anodiff.fit.per_track.nodes import Nodes, n_alpha_nodes, nodes_for
from anodiff.fit.per_track.prior import EXPOSURE_PRIOR
from anodiff.fit.per_track.zoom import zoom
from anodiff.utils.quantiles import MEDIAN_AND_INTERVAL, cell_centres, grid_quantiles
from anodiff.utils.validation import Array

MAX_DATA_FOR_SHARED_GRID = 3200  # with more steps, the posterior is about as narrow as a cell
MAX_ZOOMS = 8  # a safeguard; the zooming ends by itself once the grid fits the posterior
NEGLIGIBLE_NOISE = 1e-12  # in steps; its square stays well within the range of a float
N_DRAWS = 256  # the draws are evenly spaced, so this resolves the 2.5 % tails well
REFINEMENT = 5  # the exponent's marginal is interpolated to cells this many times finer


class Resolution(NamedTuple):
    """The sizes of the grids for a track. Tracks with equal values can be fitted together."""

    n_alpha_nodes: int
    n_alphas: int
    n_levels: int
    shares_grid: bool


class Mode(NamedTuple):
    """Each track's most probable hypothesis."""

    nodes: Nodes
    node_weights: Array  # (track, exposure × exponent): interpolates from the nodes to the mode
    noise_ratio: Array  # r
    variance: Array  # v


class Posterior(NamedTuple):
    """A row for each track. Lengths are in units of the track's own steps."""

    alpha: Array  # (track, 3): the median, and the ends of the 95 % interval
    alpha_draws: Array  # (track, N_DRAWS): draws from the joint posterior
    variance_draws: Array
    noise_draws: Array
    mode: Mode


class _Evaluation(NamedTuple):
    """The posterior on a grid. The arrays have the axes (track, exposure, exponent, level)."""

    grid: Grid
    log_density: Array  # up to a constant for each track
    log_best_variance: Array  # log(Q / n)


def resolution(n_data: int) -> Resolution:
    """Choose the grids for a track with `n_data` steps, counted over all its axes.

    More data give a narrower posterior, which needs a finer grid.
    """
    n_alphas = 20 if n_data <= 250 else 40
    n_levels = min(max(int(0.5 * n_data**0.5), 8), 24)
    return Resolution(n_alpha_nodes(n_data), n_alphas, n_levels, n_data <= MAX_DATA_FOR_SHARED_GRID)


def track_posterior(
    cuts: Sequence[CutTracks], noise: Array | None, exposure: float | None, stride: int
) -> Posterior:
    """Compute the posterior of each track in some batches that have the same `resolution`.

    Parameters
    ----------
    cuts : sequence of CutTracks
        The batches. Their steps must be about 1 in size.
    noise : ndarray of shape (n_tracks,), or None
        Each track's localisation error in the same unit, or None if it is unknown.
    exposure : float or None
        The fraction of a frame for which the shutter is open, or None if it is unknown.
    stride : int
        The number of frames that one step spans.
    """
    exposure_prior = EXPOSURE_PRIOR if exposure is None else {exposure: 1.0}
    exposures = tuple(value / stride for value in exposure_prior)
    probabilities = tuple(exposure_prior.values())
    sizes = resolution(cuts[0].n_data)

    # A noise of exactly 0 is a grid with a single level, and needs no further handling.
    has_noise = noise is None or bool(noise.any())
    known_noise = None
    if noise is not None and has_noise:
        known_noise = np.maximum(noise, NEGLIGIBLE_NOISE)
    nodes = nodes_for(sizes.n_alpha_nodes, exposures, has_noise)
    likelihood = _Likelihood(cuts, nodes, known_noise)

    if known_noise is None:
        n_levels = sizes.n_levels if has_noise else 1
        grid = shared_grid(nodes, probabilities, sizes.n_alphas, n_levels)
    else:
        extent = extent_for_known_noise(known_noise)
        grid = make_grid(nodes, probabilities, extent, noise_known=True)
    evaluation = likelihood.evaluate(grid)

    if known_noise is not None or not sizes.shares_grid:
        for _ in range(MAX_ZOOMS):
            narrower = zoom(evaluation.grid.extent, evaluation.log_density)
            if narrower is None:
                break
            grid = make_grid(nodes, probabilities, narrower, noise_known=known_noise is not None)
            evaluation = likelihood.evaluate(grid)
    return _summarise(likelihood, evaluation)


class _Likelihood:
    """The marginal likelihood of each track at the nodes, ready to be interpolated."""

    def __init__(self, cuts: Sequence[CutTracks], nodes: Nodes, known_noise: Array | None) -> None:
        self.nodes = nodes
        self.known_noise = known_noise

        # There is a quadratic form for each track, but only one determinant for each batch.
        parts = [quadratic_form_and_log_det(cut, nodes) for cut in cuts]
        quadratic_forms = np.vstack([part[0] for part in parts]).reshape(-1, *nodes.shape)
        log_dets = np.vstack([part[1] for part in parts]).reshape(-1, *nodes.shape)
        batch_of_track = np.repeat(np.arange(len(cuts)), [cut.n_tracks for cut in cuts])

        self.n_data = np.array([cut.n_data for cut in cuts])[batch_of_track]
        n = self.n_data[:, None, None, None]
        self._log_best_variance = np.log(quadratic_forms / n)
        self._log_marginal = (n * self._log_best_variance + log_dets[batch_of_track]) / -2

    def evaluate(self, grid: Grid) -> _Evaluation:
        """Interpolate to a grid, and multiply by the prior."""
        log_density = grid.interpolate(self._log_marginal) + grid.log_prior
        log_best_variance = grid.interpolate(self._log_best_variance)
        if self.known_noise is not None:
            # Here v is fixed by the noise, and the likelihood falls as v departs from Q / n.
            noise_variance = self.known_noise[:, None, None, None] ** 2
            log_ratio = log_best_variance + np.log(grid.noise_ratio / noise_variance)
            n = self.n_data[:, None, None, None]
            log_density -= n / 2 * (np.exp(log_ratio) - log_ratio)
        return _Evaluation(grid, log_density, log_best_variance)


def _summarise(likelihood: _Likelihood, evaluation: _Evaluation) -> Posterior:
    """Return the quantiles of the exponent, draws of all the parameters, and the mode."""
    grid = evaluation.grid
    shape = evaluation.log_density.shape
    n_tracks, _, n_alphas, n_levels = shape

    # The hypotheses are flattened. Single precision is enough for weights, and is twice as fast.
    log_density = evaluation.log_density.reshape(n_tracks, -1)
    mode_index = log_density.argmax(axis=1)
    log_density -= log_density[np.arange(n_tracks), mode_index][:, None]
    np.maximum(log_density, -60, out=log_density)  # avoids slow subnormal numbers
    weights = np.exp(log_density, dtype=np.float32)

    # The mode is treated as one more draw, in the last column.
    indices = np.column_stack([_systematic_sample(weights), mode_index])
    exposure_index, alpha_index = np.divmod(indices // n_levels, n_alphas)
    alphas = _take_by_track(grid.alpha, alpha_index)
    noise_ratios = _take_by_track(grid.noise_ratio, indices)
    if likelihood.known_noise is None:
        best_variances = np.exp(_take_by_track(evaluation.log_best_variance, indices))
        variances = best_variances * _variance_factors(likelihood.n_data)
    else:
        variances = likelihood.known_noise[:, None] ** 2 / noise_ratios

    node_weights = _node_weights(grid, likelihood.nodes, exposure_index[:, -1], alpha_index[:, -1])
    return Posterior(
        alpha=_alpha_quantiles(grid, weights.reshape(shape)),
        alpha_draws=alphas[:, :-1],
        variance_draws=variances[:, :-1],
        noise_draws=np.sqrt(variances * noise_ratios)[:, :-1],
        mode=Mode(likelihood.nodes, node_weights, noise_ratios[:, -1], variances[:, -1]),
    )


def _alpha_quantiles(grid: Grid, weights: Array) -> Array:
    """Return the median and the 95 % interval of each track's marginal posterior of α."""
    n_tracks, n_exposures, n_alphas, n_levels = weights.shape
    # A matrix product sums over the short last axis much faster than `sum` does.
    summed = weights.reshape(-1, n_levels) @ np.ones(n_levels, np.float32)
    marginal = summed.astype(float).reshape(n_tracks, n_exposures, n_alphas).sum(axis=1)

    # The square root of a bell curve is smooth enough to interpolate, and its square is positive.
    refined = (np.sqrt(marginal) @ _refinement_matrix(n_alphas)) ** 2
    fractions = grid_quantiles(refined, 0, 1, MEDIAN_AND_INTERVAL)
    return grid.extent.alpha[:, :1] + np.diff(grid.extent.alpha) * fractions


@cache
def _refinement_matrix(n_cells: int) -> Array:
    spline = cardinal_spline(cell_centres(0, 1, n_cells), 3)
    return spline(cell_centres(0, 1, REFINEMENT * n_cells)).T


def _systematic_sample(weights: Array) -> Array:
    """Draw indices for each row at evenly spaced quantiles, so that no result is random."""
    quantiles = cell_centres(0, 1, N_DRAWS).astype(np.float32)
    cumulative = weights.cumsum(axis=1)
    return np.array([row.searchsorted(row[-1] * quantiles) for row in cumulative])


def _take_by_track(values: Array, indices: Array) -> Array:
    """Look up flat indices (track, draw) in each track's values, or in values that all share."""
    offsets = np.arange(len(values))[:, None] * values[0].size
    return values.take(indices + offsets)


def _node_weights(grid: Grid, nodes: Nodes, exposure_index: Array, alpha_index: Array) -> Array:
    """Return the weights that interpolate from the nodes to one hypothesis for each track."""
    n_tracks = len(alpha_index)
    tracks = np.arange(n_tracks)
    grid_of_track = tracks % len(grid.alpha)  # 0 for every track, if they share a grid

    n_exposures, n_exponents, _ = nodes.shape
    weights = np.zeros((n_tracks, n_exposures, n_exponents))
    weights[tracks, exposure_index] = grid.alpha_weights[grid_of_track, 0, alpha_index]
    return weights.reshape(n_tracks, -1)


def _variance_factors(n_data: Array) -> Array:
    """Return draws of v / (Q / n) for each track, with a last column of 1 for the mode."""
    distinct, which = np.unique(n_data, return_inverse=True)
    # The quantiles are slow to compute, and two significant digits of n are enough.
    rounded = [float(f"{n:.2g}") for n in distinct]
    return np.array([_inverse_chi_squared_draws(n) for n in rounded])[which]


@lru_cache(maxsize=512)
def _inverse_chi_squared_draws(n: float) -> Array:
    # Stepping through the quantiles by 99 shuffles them, which keeps v independent of the other
    # draws: 99 has no factor in common with N_DRAWS.
    quantiles = (np.arange(N_DRAWS) * 99 % N_DRAWS + 0.5) / N_DRAWS
    chi_squared = 2 * gammaincinv(n / 2, quantiles)
    return np.append(n / chi_squared, 1)
