"""Stack tracks into rectangular arrays, so that NumPy can process many of them at once.

Tracks differ in their lengths and in their gaps. Those that have the same axes, and were seen in
the same frames when counted from their own first frame, fit in one array of shape
``(n_tracks, n_points, dim)``. Such an array is a *batch*. Its tracks also share any matrix that
depends only on the times, such as a covariance matrix.

A *job* is a list of batches that is sent to one parallel worker.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from anodiff.utils.validation import Array

if TYPE_CHECKING:
    from anodiff.tracks.container import Tracks

# The size of a job. Larger jobs spend less of their time on being sent to a worker, while smaller
# ones need less memory and are shared more evenly. The limit on tracks governs jobs of short
# tracks, and the limit on points governs jobs of long ones.
TRACKS_PER_JOB = 2048
POINTS_PER_JOB = 2**17

# The number of bits in the fraction of a float64. Sums of lower powers of two are exact.
_MASK_BITS = 52


class Batch(NamedTuple):
    """Tracks that have the same axes and the same pattern of frames.

    Attributes
    ----------
    rows : ndarray of int, shape (n_tracks,)
        The index of each track in the `Tracks` that it came from.
    frames : ndarray of int, shape (n_points,)
        The time of each point since the first point, in strides.
    positions : ndarray, shape (n_tracks, n_points, dim)
        The positions, without any axis that these tracks lack.
    stride : int
        The number of frames in a stride. Tracks that were seen in every third frame have a stride
        of 3, and are treated as tracks without gaps whose frames are three times as long.
    """

    rows: Array
    frames: Array
    positions: Array
    stride: int


def make_batches(
    tracks: "Tracks", chosen: Array, max_points: int, max_tracks: int
) -> Iterator[Batch]:
    """Yield batches that together hold each of the `chosen` tracks once. See `Tracks.batches`."""
    rows = np.flatnonzero(chosen & (tracks.n_points > 0))
    if len(rows) == 0:
        return

    for group in _group_by_layout(tracks, rows):
        # The tracks of a group all have the layout of its first track.
        start = tracks.starts[group[0]]
        n_points = tracks.n_points[group[0]]
        stride = int(tracks.strides[group[0]])
        has_axis = ~np.isnan(tracks.positions[start])
        frames = tracks.frames[start : start + n_points] - tracks.frames[start]
        frames //= stride

        batch_size = min(max_points // n_points, max_tracks)
        batch_size = max(batch_size, 1)
        for offset in range(0, len(group), batch_size):
            batch_rows = group[offset : offset + batch_size]
            points = tracks.starts[batch_rows, None] + np.arange(n_points)
            positions = tracks.positions.take(points, axis=0)
            if not has_axis.all():
                positions = positions[..., has_axis]
            yield Batch(batch_rows, frames, positions, stride)


def _group_by_layout(tracks: "Tracks", rows: Array) -> list[Array]:
    """Split the track indices `rows` into groups with the same axes and pattern of frames."""
    starts = tracks.starts[rows]
    has_axis = ~np.isnan(tracks.positions[starts])
    first_interval = tracks.intervals[starts]

    # There is a row for each property that must match, and a column for each track.
    keys = np.vstack([has_axis.T, _gap_keys(tracks, rows), first_interval, tracks.n_points[rows]])
    order = np.lexsort(keys)
    differs_from_next = np.diff(keys[:, order]).any(axis=0)
    return np.split(rows[order], np.flatnonzero(differs_from_next) + 1)


def _gap_keys(tracks: "Tracks", rows: Array) -> Array:
    """Return, for each track in `rows`, a number that identifies its pattern of gaps.

    An evenly spaced track gets 0, since its length and its first interval describe it fully.
    Any other track gets a bit mask, in which bit k is set if the track was seen k frames after its
    start. A track that is too long for a mask gets a negative number of its own, and so is alone
    in its batch.
    """
    earlier = tracks.intervals[:-1]
    later = tracks.intervals[1:]
    interval_changes = (later != earlier) & (later >= 0) & (earlier >= 0)
    is_uneven = tracks.reduce_by_track(np.logical_or, np.append(False, interval_changes))[rows]
    if not is_uneven.any():
        return np.zeros(len(rows), int)

    bits = 1 << np.minimum(tracks.ages(), _MASK_BITS)
    masks = tracks.reduce_by_track(np.add, bits.astype(float))[rows]
    keys = np.where(masks < 2**_MASK_BITS, masks, -1 - rows)
    return np.where(is_uneven, keys, 0)


def in_jobs(batches: Iterable[Batch]) -> list[list[Batch]]:
    """Collect consecutive batches into jobs for parallel workers.

    A job takes batches until it holds `TRACKS_PER_JOB` tracks or `POINTS_PER_JOB` points.
    """
    jobs: list[list[Batch]] = []
    load = 0.0  # The fraction of the last job that is filled.
    for batch in batches:
        if not jobs or load >= 1:
            jobs.append([])
            load = 0.0
        jobs[-1].append(batch)

        load_per_track = max(1 / TRACKS_PER_JOB, len(batch.frames) / POINTS_PER_JOB)
        load += len(batch.rows) * load_per_track
    return jobs
