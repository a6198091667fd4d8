"""Drop what trackers write for an absent spot: a guess, or a stand-in such as (-1, -1)."""

from functools import reduce

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.utils.validation import Array, as_numbers

_FAR = 4  # root mean square steps; a Gaussian step in one dimension is longer once in 16,000
_LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own default for the points that it shows


def without_unsure(tracks: Tracks) -> Tracks:
    """Drop DeepLabCut's guesses: it places every body part in every frame, even a hidden one."""
    table = tracks.source
    if tracks.attrs.get("format") != "DeepLabCut" or table is None or "likelihood" not in table:
        return tracks
    unsure = as_numbers("likelihood", table["likelihood"])[tracks.rows] < _LEAST_LIKELIHOOD
    values = {"count": int(unsure.sum()), "why": f"a likelihood under {_LEAST_LIKELIHOOD}"}
    return _without(tracks, unsure, Finding("dropped", values)) if unsure.any() else tracks


def without_stand_ins(tracks: Tracks) -> Tracks:
    """Drop the points at a position that tracks leap to, and hold exactly."""
    x, *others = tracks.positions.T
    # A stand-in is one number on every axis: 0, -1, or a number outside the field.
    possible = x[reduce(np.logical_or, [x == axis for axis in others or [x.round()]])]
    for value in np.unique([0, -1, possible.min(), possible.max()]) if len(possible) else ():
        there = reduce(np.logical_and, [(a == value) | np.isnan(a) for a in tracks.positions.T])
        if not there.any():
            continue
        visited = tracks.reduce_by_track(np.logical_or, there)[tracks.track_index]
        there[visited] = _absent(tracks.select_points(visited), there[visited])
        if there.any():
            position = "(" + ", ".join([f"{value + 0:g}"] * tracks.positions.shape[1]) + ")"
            values = {"count": int(there.sum()), "position": position}
            tracks = _without(tracks, there, Finding("absent", values))
    return tracks


def _without(tracks: Tracks, points: Array, finding: Finding) -> Tracks:
    return without_flat_axes(
        tracks.with_finding(finding, points, "absent_dropped").select_points(~points)
    )


def _absent(tracks: Tracks, there: Array) -> Array:
    """Return those of the marked points that are stand-ins, which is none or nearly all."""
    track_index, linked = tracks.track_index, tracks.intervals > 0
    there_next, starts = np.roll(there, -1), np.diff(track_index, prepend=-1) != 0
    squares = np.nansum(tracks.steps**2, axis=1)
    elsewhere = linked & ~there & ~there_next
    n_moves = np.bincount(track_index, elsewhere & (squares > 0))[track_index]
    far = squares * n_moves > _FAR**2 * np.bincount(track_index, squares * elsewhere)[track_index]
    # Simulated tracks start at the origin and may wait there, but those that do also wait
    # elsewhere. So the evidence is in arrivals, and in the waits of tracks that never rest.
    rests = np.bincount(track_index, elsewhere & (squares == 0))[track_index] > 0
    arrives = linked & ~there & there_next & (n_moves > 0)
    leaves = linked & there & ~there_next & ~starts & ~rests & (n_moves >= 8)
    if 2 * np.count_nonzero(far[arrives | leaves]) <= np.count_nonzero(arrives | leaves):
        return np.zeros_like(there)
    return there & ~(starts & linked & ~there_next & ~far & (n_moves > 0))
