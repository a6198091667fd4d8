"""The hypotheses on which a track's posterior is summed, with their prior."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from anodiff.fit.per_track.nodes import MAX_NOISE_LEVEL, Nodes
from anodiff.fit.per_track.prior import noise_prior
from anodiff.fit.per_track.zoom import Box
from anodiff.utils.quantiles import cell_centres
from anodiff.utils.validation import Array

_EVERY_ALPHA = np.array([[0, 2]])
_OWN_ALPHAS, _OWN_LEVELS = 24, 32  # in a grid that belongs to one track


class Grid(NamedTuple):
    """Hypotheses by track, exposure, exponent and noise level. Tracks may share one."""

    box: Box
    alpha: Array  # (track, exponent)
    levels: Array  # (track, exposure, 1, level)
    alpha_weights: Array  # (track, 1, exponent, node)
    level_weights: Array  # (track, exposure, node, level)
    white_ratio: Array  # the noise's variance, over that of a step
    log_prior: Array

    def read(self, at_nodes: Array) -> Array:
        """Interpolate from the nodes to the grid."""
        return self.alpha_weights @ (at_nodes @ self.level_weights)


@lru_cache(maxsize=64)
def shared_grid(nodes: Nodes, weights: tuple[float, ...], n_alphas: int, n_levels: int) -> Grid:
    """Return a grid over every exponent and noise level. `weights` is the exposures' prior."""
    levels = MAX_NOISE_LEVEL * np.linspace(0, 1, n_levels)[None, None] ** 1.6
    return make_grid(nodes, weights, Box(_EVERY_ALPHA, levels), False, n_alphas)


def box_for_known_noise(noise: Array) -> Box:
    """Span every step size that could go with each track's noise, which is given in steps."""
    lowest = np.minimum(2 * np.log(noise), 0) - 6
    return Box(_EVERY_ALPHA, np.linspace(lowest, MAX_NOISE_LEVEL, _OWN_LEVELS).T[:, None])


def make_grid(
    nodes: Nodes,
    weights: tuple[float, ...],
    box: Box,
    noise_known: bool,
    n_alphas: int = _OWN_ALPHAS,
) -> Grid:
    """Fill a box that holds noise levels, or log(noise power / signal power) if noise is known."""
    alpha = box.alpha[:, :1] + np.diff(box.alpha) * cell_centres(0, 1, n_alphas)
    by_alpha = nodes.alpha_weights(alpha)[:, None]
    equivalent_noise = np.exp(by_alpha @ np.log(nodes.equivalent_noise))
    levels = box.levels[:, :, None]
    if noise_known:  # its ratio to the step then sets the step size, which is even in its logarithm
        levels, mass = np.log1p(np.exp(levels)), levels[..., 1:2] - levels[..., :1]
    else:
        mass = noise_prior(levels, equivalent_noise)
    by_level = nodes.level_weights(levels[:, :, 0]).swapaxes(2, 3)
    log_prior = np.log(mass * np.array(weights)[:, None, None])
    white_ratio = equivalent_noise * np.expm1(levels)
    return Grid(box, alpha, levels, by_alpha, by_level, white_ratio, log_prior)
