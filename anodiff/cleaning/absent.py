"""Drop the stand-ins, such as (0, 0) or (-1, -1), that some trackers write for an absent spot."""

import numpy as np

from anodiff.checks import Array
from anodiff.findings import Finding
from anodiff.tracks import Tracks
from anodiff.tracks.flat import without_flat_axes

_FAR = 4  # root mean square steps; a Gaussian step in one dimension is longer once in 16,000


def without_stand_ins(tracks: Tracks) -> Tracks:
    """Drop the points at a position that tracks leap to, and hold exactly."""
    x, others = tracks.positions[:, 0], tracks.positions[:, 1:]
    # A stand-in is one number on every axis: 0, -1, or a number outside the field.
    possible = x[(others == x[:, None]).any(axis=1) if others.size else x == np.round(x)]
    for value in np.unique([0, -1, possible.min(), possible.max()]) if len(possible) else ():
        there = ((tracks.positions == value) | np.isnan(tracks.positions)).all(axis=1)
        if there.any() and (absent := _absent(tracks, there)).any():
            position = "(" + ", ".join([f"{value + 0:g}"] * tracks.positions.shape[1]) + ")"
            finding = Finding("absent", {"count": int(absent.sum()), "position": position})
            tracks = without_flat_axes(
                tracks.noting(finding, absent, "absent_dropped").select(~absent)
            )
    return tracks


def _absent(tracks: Tracks, there: Array) -> Array:
    """Return those of the marked points that are stand-ins, which is none or nearly all."""
    owner, linked = tracks.owner, tracks.intervals > 0
    there_next, starts = np.roll(there, -1), np.diff(owner, prepend=-1) != 0
    squares = np.nansum((np.roll(tracks.positions, -1, axis=0) - tracks.positions) ** 2, axis=1)
    elsewhere = linked & ~there & ~there_next
    n_moves = np.bincount(owner, elsewhere & (squares > 0))[owner]
    far = squares * n_moves > _FAR**2 * np.bincount(owner, squares * elsewhere)[owner]
    # Simulated tracks start at the origin and may wait there, but those that do also wait
    # elsewhere. So the evidence is in arrivals, and in the waits of tracks that never rest.
    rests = np.bincount(owner, elsewhere & (squares == 0))[owner] > 0
    arrives = linked & ~there & there_next & (n_moves > 0)
    leaves = linked & there & ~there_next & ~starts & ~rests & (n_moves >= 8)
    if 2 * np.count_nonzero(far[arrives | leaves]) <= np.count_nonzero(arrives | leaves):
        return np.zeros_like(there)
    return there & ~(starts & linked & ~there_next & ~far & (n_moves > 0))
