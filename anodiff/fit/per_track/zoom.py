"""Adaptive grid refinement: narrow each track's grid to the region that holds its posterior.

A long track, or one whose localisation error is known, has a posterior that is narrower than a cell
of the first grid. Each call of `zoom` keeps only the cells that could be plausible, and spreads the
same number of cells over that smaller region. All exposures share a range of exponents, but each
has its own range of noise levels.
"""

from typing import NamedTuple

import numpy as np

from anodiff.utils.validation import Array

# A hypothesis is negligible if its log-density is this far below the best: a factor of 160,000.
NEGLIGIBLE_LOG_DENSITY = 12
# Zooming is worth its cost only if it shrinks a range to this fraction of its width, or less.
MAX_FRACTION_KEPT = 0.6


class Extent(NamedTuple):
    """The region that a grid covers. The first axis has length 1 if all tracks share the grid."""

    alpha: Array  # (track, 2): the outer edges of the first and last cells
    levels: Array  # (track, exposure, level): in any measure that increases with the noise


def zoom(extent: Extent, log_density: Array) -> Extent | None:
    """Return a narrower extent, or None if no track would gain from one.

    `log_density` has the axes (track, exposure, exponent, level).
    """
    _, _, n_alphas, n_levels = log_density.shape
    by_alpha = log_density.max(axis=3)
    by_level = log_density.max(axis=2)

    # A peak may lie between the grid's points, so each exposure is given the benefit of the doubt.
    peaks = by_level.max(axis=2)
    margins = _possible_overshoot(log_density)
    highest_peak = peaks.max(axis=1, keepdims=True)
    exposure_matters = peaks + margins > highest_peak - NEGLIGIBLE_LOG_DENSITY
    thresholds = (peaks - margins - NEGLIGIBLE_LOG_DENSITY)[..., None]

    alpha_is_plausible = (by_alpha > thresholds) & exposure_matters[..., None]
    alpha_range = _enclosing_indices(alpha_is_plausible.any(axis=1))
    level_range = _enclosing_indices(by_level > thresholds)

    alphas_kept = (alpha_range[:, 1] - alpha_range[:, 0] + 1) / n_alphas
    levels_kept = (level_range[..., 1] - level_range[..., 0] + 1) / n_levels
    fewest_levels_kept = np.where(exposure_matters, levels_kept, 1).min(axis=1)
    should_zoom = np.minimum(alphas_kept, fewest_levels_kept) <= MAX_FRACTION_KEPT
    if not should_zoom.any():
        return None

    cell_edges = alpha_range + np.array([0, 1])
    alpha = extent.alpha[:, :1] + np.diff(extent.alpha) * cell_edges / n_alphas
    level_ends = np.take_along_axis(extent.levels, level_range, axis=2)
    levels = level_ends[..., :1] + np.diff(level_ends) * np.linspace(0, 1, n_levels)
    return Extent(
        alpha=np.where(should_zoom[:, None], alpha, extent.alpha),
        levels=np.where(should_zoom[:, None, None], levels, extent.levels),
    )


def _enclosing_indices(is_marked: Array) -> Array:
    """Return the indices just before the first mark and just after the last, on the last axis."""
    length = is_marked.shape[-1]
    before_first = is_marked.argmax(axis=-1) - 1
    after_last = length - is_marked[..., ::-1].argmax(axis=-1)
    return np.stack([before_first, after_last], axis=-1).clip(0, length - 1)


def _possible_overshoot(log_density: Array) -> Array:
    """Return how far a peak between grid points could exceed the best point, (track, exposure).

    A parabola through the best point and its two neighbours rises above that point by at most an
    eighth of their range. Twice this bound is added up over the two axes of the grid.
    """
    n_tracks, n_exposures, n_alphas, n_levels = log_density.shape
    flat = log_density.reshape(n_tracks, n_exposures, -1)
    best_alpha, best_level = np.divmod(flat.argmax(axis=2, keepdims=True), n_levels)

    # The first three points run along the exponents, and the last three along the levels.
    alphas = (best_alpha + np.array([-1, 0, 1, 0, 0, 0])).clip(0, n_alphas - 1)
    levels = (best_level + np.array([0, 0, 0, -1, 0, 1])).clip(0, n_levels - 1)
    neighbours = np.take_along_axis(flat, alphas * n_levels + levels, axis=2)
    ranges = np.ptp(neighbours.reshape(n_tracks, n_exposures, 2, 3), axis=3)
    return ranges.sum(axis=2) / 4
