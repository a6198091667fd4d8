"""Turn any track into views like those that the network was trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anodiff.choose.classifier.evidence import MAX_STEPS
from anodiff.tracks import Batch
from anodiff.utils.validation import Array

FEWEST_POINTS = 10
# Gaps are bridged up to about the length, and the share of frames, that the training tracks had.
LONGEST_INTERVAL = 4
_MOST_MISSING = 0.3
_FEWEST_STEPS_TO_JOIN = 4  # each join makes one false pair of neighbours


class View(NamedTuple):
    """Some tracks at every `stride`-th frame, with the fields of a batch."""

    rows: Array
    frames: Array
    positions: Array
    stride: int
    weight: float = 1.0  # the power of its likelihood in the track's


def views_of(batch: Batch) -> tuple[list[View], str]:
    """Return the views of a batch of tracks, and a code if they leave something out."""
    (rows, frames, positions, stride), code = batch, ""
    if frames[-1] >= len(frames):
        frames, positions, thinning, n_used = _without_long_gaps(frames, positions)
        if len(frames) < FEWEST_POINTS:
            return [], "too_sparse"
        stride, code = stride * thinning, "points_unused" if n_used < len(batch.frames) else ""
    wholes = _natural_axes(View(rows, frames, positions, stride))
    return [view for whole in wholes for view in _short_enough(whole)], code


def _short_enough(view: View) -> list[View]:
    """Return the start in full detail, and the whole from afar, from each frame in turn."""
    rows, frames, positions, stride, _ = view
    if frames[-1] <= MAX_STEPS:
        return [view]
    # The two overlap, so the start gives up half of what the rest gains; on simulated tracks,
    # intervals then cover.
    rest, thinning = 1 - (MAX_STEPS + 1) / (frames[-1] + 1), frames[-1] // (MAX_STEPS + 1) + 1
    start, offsets = frames <= MAX_STEPS, frames % thinning
    copies = np.split(offsets.argsort(kind="stable"), np.bincount(offsets).cumsum())
    copies = [c for c in copies if len(c) and np.ptp(frames[c]) >= thinning * (FEWEST_POINTS - 1)]
    views = [View(rows, frames[start], positions[:, start], stride, 1 - rest / 2)]
    for copy in copies:
        ages = (frames[copy] - frames[copy[0]]) // thinning
        views.append(View(rows, ages, positions[:, copy], stride * thinning, rest / len(copies)))
    return views


def _without_long_gaps(frames: Array, positions: Array) -> tuple[Array, Array, int, int]:
    """Join the stretches that have only short gaps, thinning the track if that keeps more.

    Returns the frames, the positions, the thinning, and how many of the points were used.
    """
    best = frames[:0], positions[:, :0], 1, 0
    for thinning in (1, 2, 3):
        kept = frames % thinning == 0
        intervals = np.diff(frames[kept]) // thinning
        for longest in range(LONGEST_INTERVAL, 0, -1):
            short = intervals <= longest
            stretch = np.cumsum(~short)
            used = short & (np.bincount(stretch, short)[stretch] >= _FEWEST_STEPS_TO_JOIN)
            if used.sum() >= (1 - _MOST_MISSING) * intervals[used].sum():
                break
        if (n_used := used.sum() + len(np.unique(stretch[used]))) > best[-1]:
            steps = np.pad(np.diff(positions[:, kept], axis=1)[:, used], [(0, 0), (1, 0), (0, 0)])
            best = np.r_[0, intervals[used].cumsum()], steps.cumsum(axis=1), thinning, n_used
        if 2 * best[-1] > len(frames):
            break
    return best


def _natural_axes(view: View) -> Iterator[View]:
    """Turn each slanted track to its own axes, and drop any axis along which it does not move."""
    steps = np.diff(np.ascontiguousarray(view.positions.swapaxes(1, 2)))
    turns, sizes = np.diff(steps), np.abs(steps).max(axis=2)
    signs = np.sign(turns) * (np.abs(turns) > 1e-6 * sizes[..., None])
    agreement = signs @ signs.swapaxes(1, 2)
    chance_level = 1.3 * np.sqrt(agreement.max(axis=(1, 2), keepdims=True))
    slanted = (np.abs(agreement) > 5 * chance_level).sum(axis=(1, 2)) > steps.shape[1]
    odd = slanted | (sizes.any(axis=1) & ~sizes.all(axis=1))
    for index in np.flatnonzero(odd):
        track, size = view.positions[index], sizes[index]
        if slanted[index]:
            axes = np.linalg.eigh(turns[index] @ turns[index].T).eigenvectors
            track, size = (track - track[0]) @ axes, np.abs(axes.T @ steps[index]).max(axis=1)
            size *= size > 1e-7 * size.max()
        yield view._replace(rows=view.rows[[index]], positions=track[:, size > 0][None])
    if not odd.all():
        yield view._replace(rows=view.rows[~odd], positions=view.positions[~odd])
