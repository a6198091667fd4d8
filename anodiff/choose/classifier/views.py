"""Turn any track into *views* like the tracks that the network was trained on.

The training tracks had at most 1,024 steps and only short gaps, and their motion was similar along
every axis. So long gaps are cut out, an elongated track is rotated to its principal axes, and a
long track is split into several shorter views. The views' likelihoods are later multiplied, each
raised to the power of its weight.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anodiff.choose.classifier.evidence import MAX_STEPS
from anodiff.tracks import Batch
from anodiff.utils.validation import Array

MIN_POINTS = 10  # the length of the shortest training tracks
# Gaps are bridged up to about the length, and the fraction of frames, that occurred in training.
MAX_INTERVAL = 4
MAX_MISSING_FRACTION = 0.3
MIN_STEPS_TO_JOIN = 4  # each join makes one false pair of neighbouring steps


class View(NamedTuple):
    """Some tracks that share their frames, seen at every `stride`-th frame."""

    rows: Array  # the tracks' indices
    frames: Array  # counted from 0, in strides
    positions: Array  # (n_tracks, n_points, dim)
    stride: int
    weight: float = 1.0


class _Joined(NamedTuple):
    """What is left of some tracks when their long gaps have been cut out."""

    frames: Array
    positions: Array
    thinning: int  # only every so many frames were kept
    n_points_used: int


def views_of(batch: Batch) -> tuple[list[View], str]:
    """Return the views of a batch of tracks, and a finding's code if they leave points out."""
    view = View(batch.rows, batch.frames, batch.positions, batch.stride)
    code = ""
    has_gaps = batch.frames[-1] >= len(batch.frames)
    if has_gaps:
        joined = _without_long_gaps(batch.frames, batch.positions)
        if len(joined.frames) < MIN_POINTS:
            return [], "too_sparse"
        if joined.n_points_used < len(batch.frames):
            code = "points_unused"
        view = View(batch.rows, joined.frames, joined.positions, batch.stride * joined.thinning)

    views = []
    for rotated in _on_principal_axes(view):
        views += _split_if_long(rotated)
    return views, code


def _split_if_long(view: View) -> list[View]:
    """Split a long view into its start in full detail, and thinned copies that hold every point."""
    rows, frames, positions, stride, _ = view
    if frames[-1] <= MAX_STEPS:
        return [view]

    # The start overlaps the copies, so it gives up half of the weight that they get. On simulated
    # tracks, the intervals then have the right coverage.
    weight_of_copies = 1 - (MAX_STEPS + 1) / (frames[-1] + 1)
    in_start = frames <= MAX_STEPS
    start = View(rows, frames[in_start], positions[:, in_start], stride, 1 - weight_of_copies / 2)

    # Each copy has the points whose frames leave the same remainder.
    thinning = frames[-1] // (MAX_STEPS + 1) + 1
    remainders = frames % thinning
    copies = np.split(remainders.argsort(kind="stable"), np.bincount(remainders).cumsum())
    min_span = thinning * (MIN_POINTS - 1)
    copies = [points for points in copies if len(points) and np.ptp(frames[points]) >= min_span]

    views = [start]
    for points in copies:
        thinned_frames = (frames[points] - frames[points[0]]) // thinning
        weight = weight_of_copies / len(copies)
        views.append(View(rows, thinned_frames, positions[:, points], stride * thinning, weight))
    return views


def _without_long_gaps(frames: Array, positions: Array) -> _Joined:
    """Join the stretches that have only short gaps. Thin the track, if that keeps more points."""
    best = _Joined(frames[:0], positions[:, :0], thinning=1, n_points_used=0)
    for thinning in (1, 2, 3):
        is_kept = frames % thinning == 0
        intervals = np.diff(frames[is_kept]) // thinning
        is_used, n_stretches = _usable_steps(intervals)

        n_points_used = is_used.sum() + n_stretches
        if n_points_used > best.n_points_used:
            steps = np.diff(positions[:, is_kept], axis=1)[:, is_used]
            joined_positions = np.pad(steps, [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)
            joined_frames = np.append(0, intervals[is_used].cumsum())
            best = _Joined(joined_frames, joined_positions, thinning, n_points_used)
        if 2 * best.n_points_used > len(frames):
            break  # more thinning could not keep as many points
    return best


def _usable_steps(intervals: Array) -> tuple[Array, int]:
    """Mark the steps to keep, and count the unbroken stretches that they form.

    The longest gap that is bridged is reduced until few enough of the frames are missing.
    """
    for max_interval in range(MAX_INTERVAL, 0, -1):
        is_short = intervals <= max_interval
        stretch = np.cumsum(~is_short)
        stretch_lengths = np.bincount(stretch, is_short)[stretch]
        is_used = is_short & (stretch_lengths >= MIN_STEPS_TO_JOIN)
        if is_used.sum() >= (1 - MAX_MISSING_FRACTION) * intervals[is_used].sum():
            break
    return is_used, len(np.unique(stretch[is_used]))


def _on_principal_axes(view: View) -> Iterator[View]:
    """Rotate each track whose axes are correlated, and drop any axis along which it never moves."""
    steps = np.diff(np.ascontiguousarray(view.positions.swapaxes(1, 2)))  # (track, axis, step)
    turns = np.diff(steps)
    largest_steps = np.abs(steps).max(axis=2)
    is_correlated = _axes_are_correlated(turns, largest_steps)
    has_flat_axis = largest_steps.any(axis=1) & ~largest_steps.all(axis=1)
    needs_own_view = is_correlated | has_flat_axis

    for index in np.flatnonzero(needs_own_view):
        track = view.positions[index]
        moves_along = largest_steps[index] > 0
        if is_correlated[index]:
            axes = np.linalg.eigh(turns[index] @ turns[index].T).eigenvectors
            track = (track - track[0]) @ axes
            sizes = np.abs(axes.T @ steps[index]).max(axis=1)
            moves_along = sizes > 1e-7 * sizes.max()  # anything smaller is rounding error
        yield view._replace(rows=view.rows[[index]], positions=track[None, :, moves_along])

    if not needs_own_view.all():
        rest = ~needs_own_view
        yield view._replace(rows=view.rows[rest], positions=view.positions[rest])


def _axes_are_correlated(turns: Array, largest_steps: Array) -> Array:
    """Apply a sign test to the differences of successive steps, which heavy tails cannot fool."""
    signs = np.sign(turns) * (np.abs(turns) > 1e-6 * largest_steps[..., None])
    agreement = signs @ signs.swapaxes(1, 2)  # (track, axis, axis)
    # The factor 1.3 allows for the correlation between neighbouring differences.
    standard_error = 1.3 * np.sqrt(agreement.max(axis=(1, 2), keepdims=True))
    n_significant = (np.abs(agreement) > 5 * standard_error).sum(axis=(1, 2))
    dim = turns.shape[1]
    return n_significant > dim  # each axis always agrees with itself
