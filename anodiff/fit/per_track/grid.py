"""The fine grid of hypotheses on which a track's posterior is summed, with their prior.

A *hypothesis* is a combination of an exposure, an exponent α and a noise level. Arrays over the
grid have the axes (track, exposure, exponent, level). An axis has length 1 if the array does not
depend on it; in particular, short tracks all share one grid. The likelihood is computed only at the
coarser nodes of `nodes.py`, which also defines the noise level, and is interpolated to this grid.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from anodiff.fit.per_track.nodes import MAX_NOISE_LEVEL, Nodes
from anodiff.fit.per_track.prior import noise_prior
from anodiff.fit.per_track.zoom import Extent
from anodiff.utils.quantiles import cell_centres
from anodiff.utils.validation import Array

_ALL_EXPONENTS = np.array([[0, 2]])
# The size of a grid that belongs to one track. It is zoomed, so it need not be fine.
N_OWN_ALPHAS = 24
N_OWN_LEVELS = 32


class Grid(NamedTuple):
    """The hypotheses, their prior, and the weights that interpolate from the nodes to them."""

    extent: Extent
    alpha: Array  # (track, exponent)
    alpha_weights: Array  # (track, 1, exponent, node of the exponent)
    level_weights: Array  # (track, exposure, node of the level, level)
    noise_ratio: Array  # the variance of the localisation error, over the variance of a step
    log_prior: Array

    def interpolate(self, at_nodes: Array) -> Array:
        """Interpolate an array (track, exposure, exponent, level) from the nodes to this grid."""
        return self.alpha_weights @ (at_nodes @ self.level_weights)


@lru_cache(maxsize=64)
def shared_grid(
    nodes: Nodes, exposure_prior: tuple[float, ...], n_alphas: int, n_levels: int
) -> Grid:
    """Return a grid over all exponents and noise levels, for tracks whose noise is unknown."""
    # The power puts more of the levels at low noise, where most of the prior lies.
    levels = MAX_NOISE_LEVEL * np.linspace(0, 1, n_levels) ** 1.6
    extent = Extent(_ALL_EXPONENTS, levels[None, None])
    return make_grid(nodes, exposure_prior, extent, noise_known=False, n_alphas=n_alphas)


def extent_for_known_noise(noise: Array) -> Extent:
    """Span every step variance that could go with each track's noise, which is in units of a step.

    With a known noise, the "levels" are log(noise variance / equivalent noise). A step variance
    that is uniform in its logarithm is then uniform on the grid.
    """
    lowest = np.minimum(2 * np.log(noise), 0) - 6  # a variance 400 times the observed one
    levels = np.linspace(lowest, MAX_NOISE_LEVEL, N_OWN_LEVELS, axis=1)
    return Extent(_ALL_EXPONENTS, levels[:, None])


def make_grid(
    nodes: Nodes,
    exposure_prior: tuple[float, ...],
    extent: Extent,
    noise_known: bool,
    n_alphas: int = N_OWN_ALPHAS,
) -> Grid:
    """Fill an extent with hypotheses. `exposure_prior` has a probability for each exposure."""
    alpha = extent.alpha[:, :1] + np.diff(extent.alpha) * cell_centres(0, 1, n_alphas)
    alpha_weights = nodes.alpha_weights(alpha)[:, None]
    equivalent_noise = np.exp(alpha_weights @ np.log(nodes.equivalent_noise))

    levels = extent.levels[:, :, None]
    if noise_known:
        cell_probabilities = levels[..., 1:2] - levels[..., :1]  # a uniform prior
        levels = np.log1p(np.exp(levels))
    else:
        cell_probabilities = noise_prior(levels, equivalent_noise)

    return Grid(
        extent=extent,
        alpha=alpha,
        alpha_weights=alpha_weights,
        level_weights=nodes.level_weights(levels[:, :, 0]).swapaxes(2, 3),
        noise_ratio=equivalent_noise * np.expm1(levels),
        log_prior=np.log(cell_probabilities * np.array(exposure_prior)[:, None, None]),
    )
