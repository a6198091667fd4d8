"""Cut tracks that split, merge or repeat a frame into segments, each of which is a single path."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from anodiff.utils.validation import Array

# A run of frames with one spot each, between two frames with several, may hop from one branch to
# the other as each blinks. It is kept as a path only if it has this many points. A larger value
# would keep fewer false steps, and lose more true ones.
MIN_RUN_POINTS = 5


def segments_from_links(frames: Array, links: Array) -> Array:
    """Cut every link at a split or a merge, and number the chains of spots that remain.

    Parameters
    ----------
    frames : ndarray of shape (n_spots,)
    links : ndarray of shape (n_links, 2)
        The indices of the two spots that each link joins, in either order.

    Returns
    -------
    ndarray of shape (n_spots,)
        The segment of each spot.
    """
    time_order = frames[links].argsort(axis=1)
    earlier, later = np.take_along_axis(links, time_order, axis=1).T

    is_only_successor = np.bincount(earlier)[earlier] == 1
    is_only_predecessor = np.bincount(later)[later] == 1
    is_kept = is_only_successor & is_only_predecessor

    weights = np.ones(np.count_nonzero(is_kept), dtype=bool)
    n_spots = len(frames)
    graph = coo_array((weights, (earlier[is_kept], later[is_kept])), shape=(n_spots, n_spots))
    _, segments = connected_components(graph, directed=False)
    return segments


def segments_from_frames(track_index: Array, frames: Array) -> Array:
    """Number the segments of tracks whose links are unknown.

    A segment is a run of frames in which the track has one spot each. Where a track has several
    spots in one frame, each of them is a segment of its own. All arrays have shape (n_spots,), and
    are sorted by track and frame.
    """
    starts_track = np.diff(track_index, prepend=-1) != 0
    ends_track = np.roll(starts_track, -1)
    repeats_frame = ~starts_track & (np.diff(frames, prepend=0) == 0)
    shares_frame = repeats_frame | np.roll(repeats_frame, -1)
    follows_shared_frame = np.roll(shares_frame, 1)

    starts_run = starts_track | shares_frame | follows_shared_frame
    run_index = starts_run.cumsum() - 1

    run_is_at_track_end = np.bincount(run_index, weights=starts_track | ends_track) > 0
    run_is_short = np.bincount(run_index) < MIN_RUN_POINTS
    run_is_unreliable = run_is_short & ~run_is_at_track_end

    starts_segment = starts_run | run_is_unreliable[run_index]
    return starts_segment.cumsum()


def name_segments(table: pd.DataFrame, segments: Array) -> tuple[pd.DataFrame, int]:
    """Give the segments of a track such as 7 the names ``7/1``, ``7/2`` and so on.

    `segments` numbers the segment of each row. The results are the table, sorted by the new names,
    and the number of tracks that were cut.
    """
    track_of_segment = table.groupby(segments, sort=False)["track"].first()
    is_cut = track_of_segment.duplicated(keep=False)
    if not is_cut.any():
        return table, 0

    old_names = track_of_segment.astype(str)
    numbers = track_of_segment.groupby(track_of_segment).cumcount() + 1
    names = old_names.where(~is_cut, old_names + "/" + numbers.astype(str))

    # The file may already have a track called "7/1". The segment then becomes "7/1'".
    clashes = names.duplicated(keep=False) & is_cut
    while clashes.any():
        names[clashes] += "'"
        clashes = names.duplicated(keep=False) & is_cut

    renamed = table.assign(track=names[segments].to_numpy())
    n_cut = int(track_of_segment[is_cut].nunique())
    return renamed.sort_values(["track", "frame"], ignore_index=True), n_cut
