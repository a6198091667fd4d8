"""An axis along which a track never moves, such as the z of a flat film, is not a dimension."""

from dataclasses import replace
from functools import reduce

import numpy as np

from anodiff.tracks.container import Tracks
from anodiff.utils.validation import Array

_ROUNDING = 1e-6  # of the track's longest axis; single precision rounds a little finer than this
_MOST_MOVES_BY_CHANCE = 10  # so many whole-pixel moves all lie along one axis once in 1,000 tracks


def without_flat_axes(tracks: Tracks) -> Tracks:
    """Set each track's flat axes to NaN, and drop an axis along which no track moves."""
    positions = tracks.positions
    if positions.shape[1] == 1:
        return tracks
    extent = tracks.reduce_by_track(np.maximum, positions) - tracks.reduce_by_track(
        np.minimum, positions
    )
    varies = extent > _ROUNDING * reduce(np.fmax, extent.T)[:, None]
    if np.count_nonzero(varies) == varies.size or not (used := varies.any(axis=0)).any():
        return tracks
    flat = ~varies & used & ~np.isnan(extent) & varies.any(axis=1, keepdims=True)
    if flat.any():
        flat &= ~_few_whole_moves(tracks.keep_tracks(flat.any(axis=1)), varies)[:, None]
        positions = np.where(flat[tracks.track_index], np.nan, positions)
    return replace(
        tracks,
        positions=positions[:, used],
        errors=None if tracks.errors is None else tracks.errors[:, used],
        axes=tuple(tracks.axes[index] for index in np.flatnonzero(used)),
    )


def _few_whole_moves(tracks: Tracks, varies: Array) -> Array:
    """Tell which tracks move by so few whole pixels that they may miss an axis by chance."""
    counted = varies[tracks.track_index] & (tracks.intervals > 0)[:, None]
    sizes = np.where(counted, np.abs(np.roll(tracks.positions, -1, axis=0) - tracks.positions), 0)
    pixel = tracks.reduce_by_track(np.minimum, np.where(sizes > 0, sizes, np.inf).min(axis=1))
    moves = sizes / pixel[tracks.track_index, None]
    whole = tracks.reduce_by_track(np.maximum, np.abs(moves - moves.round()).max(axis=1)) < 1e-3
    return whole & (tracks.reduce_by_track(np.add, moves.sum(axis=1)) <= _MOST_MOVES_BY_CHANCE)
