"""Drop the positions that a tracker writes in frames where it has not found the particle.

DeepLabCut writes a guess, and gives it a low likelihood. Other programs write a *placeholder*: one
number on every axis, such as (0, 0), (-1, -1) or a value outside the field of view.

A real particle can be at (0, 0) too, and simulated tracks start there. So a position counts as a
placeholder only if most of the steps to and from it are outliers, which means that

    |step| > 4 * (the root mean square of the track's other steps).
"""

from functools import reduce

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.utils.validation import Array, as_numbers

# DeepLabCut's own default cut-off for the points that it displays.
_MIN_LIKELIHOOD = 0.6

# In root mean square steps. A Gaussian step in one dimension is longer once in 16,000 times.
_LONG_STEP = 4

# A track must move this many times, and never rest, to show that it does not wait by nature.
# A smaller number would take more simulated waits at the origin for placeholders.
_MIN_MOVES_WITHOUT_REST = 8


def drop_low_likelihood(tracks: Tracks) -> Tracks:
    """Drop DeepLabCut's guesses: it places every body part in every frame, even a hidden one."""
    table = tracks.source
    if tracks.attrs.get("format") != "DeepLabCut" or table is None or "likelihood" not in table:
        return tracks

    likelihood = as_numbers("likelihood", table["likelihood"])[tracks.rows]
    is_guess = likelihood < _MIN_LIKELIHOOD
    if not is_guess.any():
        return tracks

    values = {"count": int(is_guess.sum()), "why": f"a likelihood under {_MIN_LIKELIHOOD}"}
    return _drop_points(tracks, is_guess, Finding("dropped", values))


def drop_placeholders(tracks: Tracks) -> Tracks:
    """Drop the points at placeholder positions, and report each such position in a finding."""
    for value in _candidate_values(tracks.positions):
        # An axis that a track lacks is NaN, and matches any value.
        axis_matches = [(axis == value) | np.isnan(axis) for axis in tracks.positions.T]
        at_value = reduce(np.logical_and, axis_matches)
        if not at_value.any():
            continue

        # Only the tracks that visit the position need to be examined.
        track_visits = tracks.reduce_by_track(np.logical_or, at_value)
        examined = track_visits[tracks.track_index]
        is_placeholder = np.zeros_like(at_value)
        is_placeholder[examined] = _confirm_placeholders(
            tracks.select_points(examined), at_value[examined]
        )
        if not is_placeholder.any():
            continue

        coordinate = f"{value + 0:g}"  # Adding 0 turns -0 into 0.
        coordinates = ", ".join([coordinate] * tracks.positions.shape[1])
        values = {"count": int(is_placeholder.sum()), "position": f"({coordinates})"}
        tracks = _drop_points(tracks, is_placeholder, Finding("absent", values))
    return tracks


def _candidate_values(positions: Array) -> Array:
    """Return the numbers that may be placeholders: 0, -1, and the extremes of the suspect values.

    A value of x is suspect if another axis repeats it or, in one dimension, if it is an integer.
    """
    x, *other_axes = positions.T
    if other_axes:
        is_suspect = reduce(np.logical_or, [x == axis for axis in other_axes])
    else:
        is_suspect = x == x.round()

    suspects = x[is_suspect]
    if not len(suspects):
        return suspects
    return np.unique([0, -1, suspects.min(), suspects.max()])


def _confirm_placeholders(tracks: Tracks, at_value: Array) -> Array:
    """Mark the placeholders among the points marked by `at_value`: either none, or nearly all.

    Each array below has one entry for each point, and describes the step that leaves the point.
    """

    def track_total(values: Array) -> Array:
        return np.bincount(tracks.track_index, values)[tracks.track_index]

    has_step = tracks.intervals > 0
    next_at_value = np.roll(at_value, -1)
    is_first_point = np.diff(tracks.track_index, prepend=-1) != 0
    squares = np.nansum(tracks.steps**2, axis=1)

    # The steps that do not touch the position show how each track ordinarily moves.
    is_elsewhere = has_step & ~at_value & ~next_at_value
    n_moves = track_total(is_elsewhere & (squares > 0))
    n_rests = track_total(is_elsewhere & (squares == 0))
    sum_of_squares = track_total(squares * is_elsewhere)
    is_long = squares * n_moves > _LONG_STEP**2 * sum_of_squares

    # Simulated tracks start at the origin and may wait there, but such tracks also wait elsewhere.
    # So a departure is evidence only if its track never rests, whereas any arrival is evidence.
    arrives = has_step & ~at_value & next_at_value
    departs = has_step & at_value & ~next_at_value
    never_rests = (n_rests == 0) & (n_moves >= _MIN_MOVES_WITHOUT_REST)
    is_evidence = (arrives & (n_moves > 0)) | (departs & ~is_first_point & never_rests)
    if np.count_nonzero(is_long[is_evidence]) <= np.count_nonzero(is_evidence) / 2:
        return np.zeros_like(at_value)

    # A track that leaves the position at once, by an ordinary step, really did start there.
    is_real_start = is_first_point & departs & ~is_long & (n_moves > 0)
    return at_value & ~is_real_start


def _drop_points(tracks: Tracks, points: Array, finding: Finding) -> Tracks:
    """Drop the marked points, and then any axis that varied only because of them."""
    tracks = tracks.with_finding(finding, points, "absent_dropped")
    return without_flat_axes(tracks.select_points(~points))
