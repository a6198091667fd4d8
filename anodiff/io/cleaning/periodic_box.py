"""Unwrap the tracks of a simulation that has periodic boundaries.

A particle that leaves such a box through one wall re-enters through the opposite wall. The minimum
image convention recovers the true step from the recorded step s and the width L of the box:

    true step = s - L * round(s / L).

Files do not give L, so it is estimated by the range of the positions. Each axis is tested and
unwrapped separately. A *crossing* is a recorded step that is longer than L / 2.
"""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# Fewer crossings than this are left to be cut as jumps.
_MIN_CROSSINGS = 4

# Unwrapped crossings must have the size of the other steps, to within this factor. A long step is
# more likely to meet a wall, so true crossings are about 1.4 times as long as the others.
_MAX_STEP_RATIO = 3

# The limit on the root mean square of the unwrapped crossings, as a fraction of L. If the positions
# are only noise about a fixed point, the apparent crossings give over 0.3.
_MAX_UNWRAPPED_STEP = 0.2

# The middle half of the box must hold this fraction of the points. A particle that hops between two
# traps also makes steps of nearly L, but leaves the middle empty.
_MIN_CENTRAL_FRACTION = 0.05


def unwrap_periodic_box(tracks: Tracks) -> Tracks:
    """Unwrap each axis that appears to be periodic, and count the crossings in a finding."""
    n_points = len(tracks.track_index)
    if n_points == 0:
        return tracks

    axes = tracks.positions.T.copy()
    is_crossing = np.zeros(n_points, bool)
    for coordinates, steps in zip(axes, tracks.steps.T, strict=True):
        # fmin and fmax ignore the NaN of tracks that lack this axis.
        lower_wall = np.fmin.reduce(coordinates)
        width = np.fmax.reduce(coordinates) - lower_wall
        if np.count_nonzero(np.abs(steps) > width / 2) < _MIN_CROSSINGS:
            continue

        # Express the positions, and the steps that arrive at them, as fractions of the width.
        relative_positions = (coordinates - lower_wall) / width
        has_step = np.roll(tracks.intervals > 0, 1)
        relative_steps = np.nan_to_num(np.roll(steps, 1) / width) * has_step
        if not _is_periodic(relative_positions, np.abs(relative_steps[has_step])):
            continue

        crossings = relative_steps.round()  # +1, -1 or 0
        running_total = crossings.cumsum()
        net_crossings = running_total - running_total[tracks.first_points()]
        coordinates -= width * net_crossings
        is_crossing |= crossings != 0

    if not is_crossing.any():
        return tracks
    finding = Finding("periodic_box", {"count": int(is_crossing.sum())})
    return replace(tracks, positions=axes.T).with_finding(finding, is_crossing, "unwrapped")


def _is_periodic(positions: Array, step_lengths: Array) -> bool:
    """Tell whether unwrapping would turn the crossings along one axis into ordinary steps.

    Both arguments are fractions of the width of the box.
    """
    is_crossing = step_lengths > 0.5
    if np.count_nonzero(is_crossing) < _MIN_CROSSINGS or is_crossing.all():
        return False

    unwrapped_step = _root_mean_square(1 - step_lengths[is_crossing])
    ordinary_step = _root_mean_square(step_lengths[~is_crossing])
    lower_limit = ordinary_step / _MAX_STEP_RATIO
    upper_limit = min(_MAX_STEP_RATIO * ordinary_step, _MAX_UNWRAPPED_STEP)

    central_fraction = np.mean(np.abs(positions - 0.5) < 0.25)
    fills_box = central_fraction > _MIN_CENTRAL_FRACTION
    return bool(lower_limit < unwrapped_step < upper_limit and fills_box)


def _root_mean_square(values: Array) -> float:
    return np.sqrt(np.mean(values**2))
