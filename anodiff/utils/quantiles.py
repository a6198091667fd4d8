"""Quantiles of a distribution that is tabulated on a grid, such as a posterior distribution.

The grid divides a range into equal cells, and the density is taken to be constant within each
cell. The cumulative distribution is then piecewise linear, and is inverted exactly.
"""

import numpy as np
from scipy.special import ndtri

from anodiff.utils.validation import Array

# The probabilities of the median and of the two ends of a central 95 % interval.
MEDIAN_AND_INTERVAL = (0.5, 0.025, 0.975)

# The half-width of a normal distribution's central 95 % interval, in standard deviations (1.96).
Z_95 = float(ndtri(0.975))


def cell_centres(low: float, high: float, n_cells: int) -> Array:
    """Divide the range from `low` to `high` into equal cells, and return their midpoints."""
    cell_width = (high - low) / n_cells
    return low + (np.arange(n_cells) + 0.5) * cell_width


def grid_quantiles(
    weights: Array, low: float, high: float, levels: tuple[float, ...] = MEDIAN_AND_INTERVAL
) -> Array:
    """Return quantiles of several distributions that are tabulated on the same grid.

    Parameters
    ----------
    weights : ndarray, shape (n_distributions, n_cells)
        The probability of each cell. The rows need not be normalised.
    low, high : float
        The lower edge of the first cell, and the upper edge of the last.
    levels : tuple of float
        The cumulative probabilities of the quantiles.

    Returns
    -------
    ndarray, shape (n_distributions, n_levels)
    """
    n_distributions, n_cells = weights.shape
    cumulative = weights.cumsum(axis=1)
    targets = cumulative[:, -1:] * levels

    # Each quantile lies in the first cell at whose upper edge the target has been reached.
    has_reached = cumulative[:, None] >= targets[..., None]
    cells = has_reached.argmax(axis=-1)

    # Go back from that edge by the fraction of the cell's weight that exceeds the target.
    rows = np.arange(n_distributions)[:, None]
    excess = (cumulative[rows, cells] - targets) / weights[rows, cells]
    cell_width = (high - low) / n_cells
    return low + (cells + 1 - excess) * cell_width
