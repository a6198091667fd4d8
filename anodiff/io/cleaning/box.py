"""Unwrap the tracks of a simulation whose particles leave by one wall and enter by the other."""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_FEWEST_CROSSINGS = 4  # fewer are left to be cut as jumps
_LONGEST_STEP = 0.2  # of the box, as a root mean square; mere noise that spans half has over 0.3
_LEAST_INSIDE = 0.05  # of the points, in the middle half; hops between two traps leave it empty


def unwrapped(tracks: Tracks) -> Tracks:
    """Give back the box's width at each step that crosses a periodic wall."""
    axes, crossed = tracks.positions.T.copy(), np.zeros(len(tracks.track_index), bool)
    for axis, moves in zip(axes, tracks.steps.T, strict=True) if len(crossed) else ():
        width = np.fmax.reduce(axis) - (low := np.fmin.reduce(axis))
        if np.count_nonzero(abs(moves) > width / 2) < _FEWEST_CROSSINGS:
            continue
        shares, linked = (axis - low) / width, np.roll(tracks.intervals > 0, 1)
        steps = np.nan_to_num(np.roll(moves, 1) / width) * linked
        if _is_periodic(shares, np.abs(steps[linked])):
            walls = steps.round().cumsum()
            axis -= width * (walls - walls[tracks.first_points()])
            crossed |= steps.round() != 0
    if not (count := int(np.count_nonzero(crossed))):
        return tracks
    finding = Finding("periodic_box", {"count": count})
    return replace(tracks, positions=axes.T).with_finding(finding, crossed, "unwrapped")


def _is_periodic(shares: Array, sizes: Array) -> bool:
    """Tell whether the steps that span most of the field fall short of it by an ordinary step."""
    if np.count_nonzero(across := sizes > 0.5) < _FEWEST_CROSSINGS or across.all():
        return False
    short, usual = (np.sqrt(np.mean(part**2)) for part in (1 - sizes[across], sizes[~across]))
    inside = np.mean(np.abs(shares - 0.5) < 0.25)
    # A long step is the likelier to meet a wall, which makes those that do 1.4 times as long.
    return bool(usual / 3 < short < min(3 * usual, _LONGEST_STEP) and inside > _LEAST_INSIDE)
