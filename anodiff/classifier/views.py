"""Turn any track into views like those that the network was trained on."""

from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.classifier.evidence import MAX_STEPS

FEWEST_POINTS = 10
# Gaps are bridged up to about the length, and the share of frames, that the training tracks had.
LONGEST_INTERVAL = 4
_MOST_MISSING = 0.3
_FEWEST_FOR_A_SLANT = 45  # points; fewer cannot pass its test, even if all their turns agree
_FEWEST_STEPS_TO_JOIN = 4  # each join makes one false pair of neighbours


class View(NamedTuple):
    """Positions at every `stride`-th frame, with NaN where one is missing."""

    positions: Array
    stride: int
    weight: float = 1.0  # the power of its likelihood in the track's


def views_of(frames: Array, stride: int, positions: Array) -> tuple[list[View], str]:
    """Return the views of one track (point, axis), and a code if they leave something out."""
    n_points, code = len(frames), ""
    if frames[-1] < n_points:
        dense = _natural_axes(positions)
    else:
        frames, positions, thinning, n_used = _without_long_gaps(frames, positions)
        if len(frames) < FEWEST_POINTS:
            return [], "too_sparse"
        stride, code = stride * thinning, "points_unused" if n_used < n_points else ""
        positions = _natural_axes(positions)
        dense = np.full((frames[-1] + 1, positions.shape[1]), np.nan)
        dense[frames] = positions
    if len(dense) <= MAX_STEPS + 1:
        return [View(dense, stride)], code
    # The start in full detail, and the whole from afar, from each frame in turn. The two overlap,
    # so the start gives up half of what the rest gains; on simulated tracks, intervals then cover.
    rest, thinning = 1 - (MAX_STEPS + 1) / len(dense), -(-len(dense) // (MAX_STEPS + 1))
    copies = [_trimmed(dense[offset::thinning]) for offset in range(thinning)]
    copies = [copy for copy in copies if len(copy) >= FEWEST_POINTS]
    start = View(_trimmed(dense[: MAX_STEPS + 1]), stride, 1 - rest / 2)
    return [start, *(View(copy, stride * thinning, rest / len(copies)) for copy in copies)], code


def _trimmed(positions: Array) -> Array:
    seen = np.flatnonzero(~np.isnan(positions[:, 0]))
    return positions[seen[0] : seen[-1] + 1] if len(seen) else positions[:0]


def _without_long_gaps(frames: Array, positions: Array) -> tuple[Array, Array, int, int]:
    """Join the stretches that have only short gaps, thinning the track if that keeps more.

    Returns the frames, the positions, the thinning, and how many of the points were used.
    """
    best = frames[:0], positions[:0], 1, 0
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
            steps = np.pad(np.diff(positions[kept], axis=0)[used], [(1, 0), (0, 0)])
            best = np.r_[0, intervals[used].cumsum()], steps.cumsum(axis=0), thinning, n_used
        if 2 * best[-1] > len(frames):
            break
    return best


def _natural_axes(positions: Array) -> Array:
    """Turn a slanted track to its own axes, and drop any axis along which it does not move."""
    if positions.shape[1] == 1:
        return positions
    if len(positions) < _FEWEST_FOR_A_SLANT and (positions[0] != positions[1]).all():
        return positions
    steps = (positions[1:] - positions[:-1]).T.copy()
    turns = steps[:, 1:] - steps[:, :-1]
    sizes = np.abs(steps).max(axis=1)
    signs = np.sign(turns) * (np.abs(turns) > 1e-6 * sizes[:, None])
    agreement = signs @ signs.T
    chance_level = 1.3 * np.sqrt(agreement.max())
    if np.count_nonzero(np.abs(agreement) > 5 * chance_level) > len(steps):
        axes = np.linalg.eigh(turns @ turns.T).eigenvectors
        positions, sizes = (positions - positions[0]) @ axes, np.abs(axes.T @ steps).max(axis=1)
        sizes *= sizes > 1e-7 * sizes.max()
    return positions[:, sizes > 0] if sizes.any() and not sizes.all() else positions
