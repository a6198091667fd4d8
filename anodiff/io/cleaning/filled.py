"""Drop the points with which a tracker filled a gap: along a line, or at the last position.

Measured positions are noisy, so they hardly ever lie exactly on a line or on each other. Those of
a simulated flight or wait do, but a flight is no slower than other steps, and a wait is followed
by no longer a step.
"""

from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_ENOUGH_POINTS = 8000  # on which to decide
_FEWEST, _OVER_CHANCE, _MOST_SHARE = 3, 4, 1 / 3
_SURE = 3  # standard errors. A still spot can repeat its position, as a coarse centroid does
_STRAIGHT = 0.01  # of a step: the turn that a file's last digits may leave in a line
_LEAST_SLOWING = 0.2  # the power of a gap's length by which its speed falls; 1/2 if Brownian
_FEWEST_RUNS = 10
_ONE_SPEED = 0.2  # the logarithm of a Gaussian step's length scatters by over 0.48
_TINY, _COARSE = 1e-5, 0.1  # of a usual step: finer than any camera, and too coarse a grid


class _Steps(NamedTuple):
    """The step to each point, which is NaN at a track's start and after a gap."""

    steps: Array  # (axis, point)
    sizes: Array  # along the longest axis
    turns: Array  # its change to the next step
    track_index: Array
    grid: float  # NaN if it is coarse, or if steps come in every small size, as no camera's do


def without_filled_gaps(tracks: Tracks) -> Tracks:
    """Turn interpolated and held points back into gaps, if the film has far more than by chance."""
    sample = _steps(tracks, _ENOUGH_POINTS)
    for how, find in (("interpolated", _interpolated), ("held", _held)):
        if find(sample) is not None and (filled := find(_steps(tracks, None))) is not None:
            finding = Finding("filled", {"count": int(filled.sum()), "how": how})
            tracks = tracks.with_finding(finding, filled, "filled_dropped").select_points(~filled)
    return tracks


def _interpolated(found: _Steps) -> Array | None:
    steps, sizes, turns, _, grid = found
    room = np.where(sizes > 3 * grid, 1.5 * grid + _STRAIGHT * sizes, np.nan)
    if (straight := _beyond_chance(turns / room)) is None:
        return None
    return straight if _longer_by(found, straight) < -1 and not _are_runs(steps, straight) else None


def _are_runs(steps: Array, straight: Array) -> bool:
    """Tell runs, which keep their speed, from lines across gaps: the longer, the slower."""
    edges = np.flatnonzero(np.diff(straight, prepend=False, append=False))
    speeds = np.log(np.nansum(steps[:, edges[::2]] ** 2, axis=0)) / 2
    lengths = np.log(edges[1::2] - edges[::2] + 1)
    lengths -= lengths.mean()
    excess = lengths * (speeds - speeds.mean() + _LEAST_SLOWING * lengths)
    keep_up = excess.mean() > 2 * excess.std() / np.sqrt(len(excess)) + 1e-9
    return len(speeds) >= _FEWEST_RUNS and bool(keep_up or speeds.std() < _ONE_SPEED)


def _held(found: _Steps) -> Array | None:
    if (held := _beyond_chance(found.sizes * (2 / found.grid))) is None:
        return None
    after = np.roll(held, 1) & (found.sizes > found.grid / 2)
    return held if _longer_by(found, after) > _SURE else None


def _steps(tracks: Tracks, n_points: int | None) -> _Steps:
    track_index, onward = tracks.track_index[:n_points], tracks.steps[:n_points].T
    steps = np.full((len(onward), len(track_index) + 1), np.nan)
    np.copyto(
        steps[:, 1:], onward, where=tracks.intervals[:n_points] == tracks.strides[track_index]
    )
    steps, turns = steps[:, :-1], np.fmax.reduce(np.abs(steps[:, 1:] - steps[:, :-1]))
    sizes = np.fmax.reduce(np.abs(steps))
    (moves := sizes[sizes > 0]).sort()
    if not len(moves) or moves[len(moves) // 100] < _TINY * moves[len(moves) * 9 // 10]:
        return _Steps(steps, sizes, turns, track_index, np.nan)
    # The sizes of rounded steps differ by the grid or more, if at all.
    apart, usual = moves[1:] - moves[:-1], moves[len(moves) // 2]
    least = moves[moves.searchsorted(_TINY * usual, "right")]
    grid = apart.min(initial=least, where=apart > _TINY * usual)
    return _Steps(steps, sizes, turns, track_index, grid if grid < _COARSE * usual else np.nan)


def _beyond_chance(distances: Array) -> Array | None:
    """Mark the distances under 1, if they are few, but far more than those under 3 suggest."""
    n_near = np.count_nonzero(near := distances < 1)
    by_chance = (np.count_nonzero(distances < 3) - n_near + 1) / 2  # for one axis, to err safely
    return near if _FEWEST + _OVER_CHANCE * by_chance <= n_near < _MOST_SHARE * len(near) else None


def _longer_by(found: _Steps, marked: Array) -> float:
    """Return by how many standard errors the marked steps outdo the others of their tracks."""
    sizes, track_index = found.sizes, found.track_index
    others = (sizes > 0) & ~marked
    usual = np.bincount(track_index, np.where(others, sizes, 0)) / np.bincount(
        track_index, others
    ).clip(1)
    shares = sizes / (sizes + usual[track_index] + 1e-300)
    excess = np.sum(shares[marked] - shares[others].mean())
    return excess / (shares[others].std() * np.sqrt(marked.sum()) + 1e-9)
