"""Remove the axes along which a track does not move.

Many trackers write a z column even for two-dimensional movies, and fill it with a constant. If
that column counted as a dimension, the diffusivity would come out at two thirds of its true value.
An axis is *flat* for a track if the track's range along it is negligible beside its range along
another axis.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from anodiff.tracks.container import Tracks
from anodiff.utils.validation import Array

# An axis is flat if its range is at most this fraction of the track's largest range. The value is
# a little above the rounding error of single precision.
_FLAT_FRACTION = 1e-6

# A track in whole pixels that makes only a few moves can miss an axis by chance. In two dimensions,
# this many moves of one pixel all avoid a given axis in about one track in 1,000.
_MAX_MOVES_BY_CHANCE = 10

# A step counts as a whole number of pixels if it is within this fraction of a pixel of one.
_WHOLE_PIXEL_TOLERANCE = 1e-3


def without_flat_axes(tracks: Tracks) -> Tracks:
    """Drop each axis that is flat for every track, and set the other flat axes to NaN.

    A track that does not move at all keeps the axes that the other tracks use.
    """
    positions = tracks.positions
    if positions.shape[1] == 1:
        return tracks

    highest = tracks.reduce_by_track(np.maximum, positions)
    lowest = tracks.reduce_by_track(np.minimum, positions)
    ranges = highest - lowest  # The shape is (n_tracks, dim), with NaN where an axis is missing.
    largest_range = reduce(np.fmax, ranges.T)  # This is faster than `nanmax` on a short axis.
    varies = ranges > _FLAT_FRACTION * largest_range[:, None]
    if varies.all() or not varies.any():
        return tracks

    axis_is_used = varies.any(axis=0)
    track_moves = varies.any(axis=1, keepdims=True)
    is_flat = ~varies & ~np.isnan(ranges) & axis_is_used & track_moves
    if is_flat.any():
        candidates = tracks.keep_tracks(is_flat.any(axis=1))
        is_flat[_may_be_flat_by_chance(candidates, varies)] = False
        positions = np.where(is_flat[tracks.track_index], np.nan, positions)

    errors = None if tracks.errors is None else tracks.errors[:, axis_is_used]
    axes = tuple(tracks.axes[index] for index in np.flatnonzero(axis_is_used))
    return replace(tracks, positions=positions[:, axis_is_used], errors=errors, axes=axes)


def _may_be_flat_by_chance(tracks: Tracks, varies: Array) -> Array:
    """Return whether each track moves in whole pixels, and by only a few pixels in total.

    `varies`, of shape (n_tracks, dim), says along which axes each track moves. The size of a pixel
    is taken to be the track's smallest nonzero step along any of them.
    """
    is_counted = varies[tracks.track_index] & (tracks.intervals > 0)[:, None]
    step_sizes = np.where(is_counted, np.abs(tracks.steps), 0)

    nonzero_sizes = np.where(step_sizes > 0, step_sizes, np.inf)
    pixel_size = tracks.reduce_by_track(np.minimum, nonzero_sizes.min(axis=1))
    steps_in_pixels = step_sizes / pixel_size[tracks.track_index, None]

    remainders = np.abs(steps_in_pixels - steps_in_pixels.round())
    largest_remainder = tracks.reduce_by_track(np.maximum, remainders.max(axis=1))
    n_moves = tracks.reduce_by_track(np.add, steps_in_pixels.sum(axis=1))
    return (largest_remainder < _WHOLE_PIXEL_TOLERANCE) & (n_moves <= _MAX_MOVES_BY_CHANCE)
