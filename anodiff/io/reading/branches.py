"""Cut tracks that split, merge or repeat a frame into segments that are each one path."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from anodiff.utils.validation import Array

_SHORTEST_TRUSTED = 5


def segments_from_links(frames: Array, links: Array) -> Array:
    """Number the chains that are left when every link at a fork is cut."""
    earlier, later = np.take_along_axis(links, frames[links].argsort(axis=1), axis=1).T
    single = (np.bincount(earlier)[earlier] == 1) & (np.bincount(later)[later] == 1)
    graph = coo_array((single[single], (earlier[single], later[single])), (len(frames),) * 2)
    return connected_components(graph, directed=False)[1]


def segments_from_frames(track_index: Array, frames: Array) -> Array:
    """Number the stretches with one spot per frame. Without links, the other spots stand alone."""
    new_track = np.diff(track_index, prepend=-1) != 0
    repeats = ~new_track & (np.diff(frames, prepend=0) == 0)
    crowded = repeats | np.roll(repeats, -1)
    starts = new_track | crowded | np.roll(crowded, 1)
    stretch = starts.cumsum() - 1
    # A short stretch between crowded frames may hop from one branch to the other as each blinks.
    at_an_end = np.bincount(stretch, new_track | np.roll(new_track, -1)) > 0
    doubtful = ~at_an_end & (np.bincount(stretch) < _SHORTEST_TRUSTED)
    return (starts | doubtful[stretch]).cumsum()


def name_segments(table: pd.DataFrame, segment: Array) -> tuple[pd.DataFrame, int]:
    """Rename the segments of a cut track to ``7/1``, ``7/2``, …; count the tracks that were cut."""
    firsts = table.groupby(segment, sort=False)["track"].first()
    cut = firsts.duplicated(keep=False)
    if not cut.any():
        return table, 0
    number = (firsts.groupby(firsts).cumcount() + 1).astype(str)
    names = firsts.astype(str).where(~cut, firsts.astype(str) + "/" + number)
    while (clash := names.duplicated(keep=False) & cut).any():
        names[clash] += "'"
    renamed = table.assign(track=names[segment].to_numpy())
    return renamed.sort_values(["track", "frame"], ignore_index=True), int(firsts[cut].nunique())
