"""Narrow each track's grid to the part that holds its posterior."""

from typing import NamedTuple

import numpy as np

from anodiff.utils.validation import Array

_PLAUSIBLE = 12  # below the best log-density
_WORTH_ZOOMING = 0.6  # of the present width


class Box(NamedTuple):
    """The extent of a grid. The first axis is the track's, and has length 1 if all share it."""

    alpha: Array  # (track, 2): the outer edges of its cells
    levels: Array  # (track, exposure, level): in any measure that rises with the noise


def zoom(box: Box, log_density: Array) -> Box | None:
    """Return tighter boxes, unless all are about as tight as can be.

    `log_density` is by track, exposure, exponent and noise level.
    """
    _, _, n_alphas, n_levels = log_density.shape
    by_alpha, by_level = log_density.max(axis=3), log_density.max(axis=2)
    top, slack = by_level.max(axis=2), _slack(log_density)
    floor = (top - slack - _PLAUSIBLE)[..., None]
    matters = top + slack > top.max(axis=1, keepdims=True) - _PLAUSIBLE
    rows = _extent(((by_alpha > floor) & matters[..., None]).any(axis=1))
    columns = _extent(by_level > floor)
    narrowest = np.minimum(
        (rows[:, 1] - rows[:, 0] + 1) / n_alphas,
        np.where(matters, (columns[..., 1] - columns[..., 0] + 1) / n_levels, 1).min(axis=1),
    )
    loose = (narrowest <= _WORTH_ZOOMING)[:, None]
    if not loose.any():
        return None
    alpha = box.alpha[:, :1] + np.diff(box.alpha) * (rows + np.arange(2)) / n_alphas
    ends = np.take_along_axis(box.levels, columns, axis=2)
    levels = ends[..., :1] + np.diff(ends) * np.linspace(0, 1, n_levels)
    return Box(np.where(loose, alpha, box.alpha), np.where(loose[..., None], levels, box.levels))


def _extent(marked: Array) -> Array:
    """Return the indices just outside the first and the last mark, along the last axis."""
    n = marked.shape[-1]
    ends = marked.argmax(axis=-1) - 1, n - marked[..., ::-1].argmax(axis=-1)
    return np.stack(ends, axis=-1).clip(0, n - 1)


def _slack(log_density: Array) -> Array:
    """Return how much higher than the best point of each sheet a peak between points could be."""
    n_tracks, n_exposures, n_alphas, n_levels = log_density.shape
    sheets = log_density.reshape(n_tracks, n_exposures, -1)
    row, column = np.divmod(sheets.argmax(axis=2, keepdims=True), n_levels)
    rows = (row + np.array([-1, 0, 1, 0, 0, 0])).clip(0, n_alphas - 1)
    columns = (column + np.array([0, 0, 0, -1, 0, 1])).clip(0, n_levels - 1)
    lines = np.take_along_axis(sheets, rows * n_levels + columns, axis=2)
    return np.ptp(lines.reshape(n_tracks, n_exposures, 2, 3), axis=3).sum(axis=2) / 4
