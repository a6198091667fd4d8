"""One order for tracks, so that no result depends on their names or on the order of rows."""

from dataclasses import replace

import numpy as np

from anodiff.tracks.container import Tracks

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between whole numbers


def in_canonical_order(tracks: Tracks) -> Tracks:
    """Sort the tracks by a hash of their own shapes, which no unit or origin changes.

    The first tracks are then a random sample, which stays nearly the same if a few are dropped.
    """
    if len(tracks) < 2 or not len(tracks.track_index):
        return tracks
    sizes = np.fmax(np.abs(tracks.steps), 0) @ np.sqrt(np.arange(2, 2 + tracks.steps.shape[1]))
    total = tracks.reduce_by_track(np.add, sizes)
    ages = tracks.ages() // tracks.strides[tracks.track_index]
    shape = tracks.reduce_by_track(np.add, sizes * ages) / np.where(total, total, 1)
    key = (1000 * _GOLDEN * shape % 1).round(7)
    # Tracks of one step, or in whole pixels, share their shapes. Left side by side, they would
    # all be in a sample or all be out of it, so they are ranked by place and then dealt out.
    _, group, counts = np.unique(key, return_inverse=True, return_counts=True)
    tied = np.flatnonzero((counts[group] > 1) & (tracks.n_points > 0))
    first, last = tracks.starts[tied], (tracks.starts + tracks.n_points - 1)[tied]
    ends = np.hstack([tracks.positions[last], tracks.positions[first]])
    tied = tied[np.lexsort((last - first, *ends.T, tracks.frames[first], key[tied]))]
    key[tied] += _GOLDEN * (1 + np.arange(len(tied)) - key[tied].searchsorted(key[tied]))
    places = np.arange(len(tracks)) if tracks.places is None else tracks.places
    return replace(tracks, places=places).take(np.argsort(key % 1))
