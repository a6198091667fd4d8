"""Quantiles of distributions that are given on a grid."""

import numpy as np
from scipy.special import ndtri

from anodiff.utils.validation import Array

MEDIAN_AND_INTERVAL = (0.5, 0.025, 0.975)
Z_95 = float(ndtri(0.975))


def cell_centres(low: float, high: float, n_cells: int) -> Array:
    """Return the middles of `n_cells` equal cells."""
    return low + (np.arange(n_cells) + 0.5) * ((high - low) / n_cells)


def grid_quantiles(
    weights: Array, low: float, high: float, levels: tuple[float, ...] = MEDIAN_AND_INTERVAL
) -> Array:
    """Return quantiles (row, level), for weights (row, cell) on equal cells from low to high."""
    cumulative = weights.cumsum(axis=1)
    targets = cumulative[:, -1:] * levels
    cell = (cumulative[:, None] >= targets[..., None]).argmax(axis=-1)
    rows = np.arange(len(weights))[:, None]
    beyond = (cumulative[rows, cell] - targets) / weights[rows, cell]
    return low + (cell + 1 - beyond) * ((high - low) / weights.shape[1])
