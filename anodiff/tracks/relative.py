"""The relative motion of pairs of particles.

The vector r₂(t) − r₁(t) between two particles in one movie is free of any translation that they
share, such as that of the stage or of the nucleus. It is not free of a rotation. If the two move
independently and alike, then

    MSD of the vector = 2 × MSD of one particle,

with the same anomalous exponent.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.tracks.container import Tracks, as_hashable
from anodiff.tracks.convert import TrackInput, as_tracks
from anodiff.tracks.movies import names_a_movie
from anodiff.utils.validation import Array

# The number of pairs grows as the square of the number of tracks. More points than this would take
# gigabytes, and mean that the tracks are not the few particles of one cell.
MAX_PAIRED_POINTS = 10_000_000


class PairedPoints(NamedTuple):
    """Simultaneous points of two tracks, in order of pair and frame. Each array has one length."""

    pair: Array  # the number of the pair of tracks, counted from 0
    first: Array  # the index of the point in the pair's first track
    second: Array  # the index of the point in its second track


def relative_tracks(tracks: TrackInput) -> pd.DataFrame:
    """Return the vector between each pair of tracks in a movie, as a table of tracks.

    This removes any translation that the two particles share, such as the gliding of a nucleus that
    holds two loci. If they move independently and alike, the vector has the anomalous exponent of
    one particle, twice its MSD, and √2 times its localisation error. Pairs that share a track are
    not independent of each other.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. A frame number must mean the same time in every track of a movie. If a
        table has a column such as ``movie``, ``cell`` or ``nucleus``, tracks are paired only with
        others that have the same value in it. The tracks are not cleaned.

    Returns
    -------
    DataFrame
        A row for each frame in which both tracks were seen, for each pair with at least two such
        frames. The columns are ``track``, which names the pair, ``frame``, and the second position
        minus the first. Any localisation errors are added in quadrature. The units are kept in
        ``attrs``.

    Examples
    --------
    >>> first = [[0, 0], [5, 1], [9, 0]]
    >>> second = [[1, 2], [6, 4], [11, 3]]
    >>> anodiff.relative_tracks([first, second])
         track  frame    x    y
    0  0 and 1      0  1.0  2.0
    1  0 and 1      1  1.0  3.0
    2  0 and 1      2  2.0  3.0
    """
    converted = as_tracks(tracks)
    paired = pair_points(converted, min_points=2)
    if not len(paired.pair):
        raise ValueError(
            "No two tracks of a movie are seen together in two frames. "
            "Check that the frames of all tracks are counted from the start of the movie."
        )
    relative = subtract_pairs(converted, paired)

    table = relative.to_table()
    if relative.errors is not None:
        for axis, errors in zip(relative.axes, relative.errors.T, strict=False):
            table[f"{axis}_error"] = errors
    if relative.movies is not None:
        table["movie"] = relative.movies[relative.track_index]
    units = relative.calibration
    table.attrs = {"dt": units.dt, "time_unit": units.time_unit, "space_unit": units.space_unit}
    return table


def pairing_groups(tracks: Tracks) -> Array:
    """Number each track's movie, cell or nucleus. Only tracks with the same number are paired."""
    labels = [np.zeros(len(tracks), int) if tracks.movies is None else tracks.movies]
    if tracks.source is not None and tracks.rows is not None:
        for heading, column in tracks.source.items():
            if not (names_a_movie(heading) or names_a_movie(heading, "nucleus")):
                continue
            codes, _ = pd.factorize(as_hashable(column), use_na_sentinel=False)
            lowest = tracks.reduce_by_track(np.minimum, codes[tracks.rows])
            highest = tracks.reduce_by_track(np.maximum, codes[tracks.rows])
            # A column that changes along a track cannot be the track's movie.
            if np.array_equal(lowest, highest):
                labels.append(lowest)
    _, groups = np.unique(np.column_stack(labels), axis=0, return_inverse=True)
    return groups


def pair_points(tracks: Tracks, min_points: int) -> PairedPoints:
    """Match the points of every two tracks in a group that share at least `min_points` frames."""
    is_usable = tracks.problems(min_points) == ""
    points = pd.DataFrame(
        {
            "group": pairing_groups(tracks)[tracks.track_index],
            "frame": tracks.frames,
            "track": tracks.track_index,
            "point": np.arange(len(tracks.frames)),
        }
    )
    points = points[is_usable[tracks.track_index]]

    n_together = points.groupby(["group", "frame"]).size().to_numpy()
    n_paired = int(np.sum(n_together * (n_together - 1) // 2))
    if n_paired > MAX_PAIRED_POINTS:
        raise ValueError(
            f"Up to {n_together.max():,} tracks are seen at once, which would give {n_paired:,} "
            "pairs of points. Add a column 'cell', so that tracks are paired only within a cell."
        )

    matches = points.merge(points, on=["group", "frame"], suffixes=("_1", "_2"))
    matches = matches[matches["track_1"] < matches["track_2"]]
    n_shared = matches.groupby(["track_1", "track_2"])["frame"].transform("size")
    matches = matches[n_shared >= min_points].sort_values(["track_1", "track_2", "frame"])
    return PairedPoints(
        pair=matches.groupby(["track_1", "track_2"]).ngroup().to_numpy(),
        first=matches["point_1"].to_numpy(),
        second=matches["point_2"].to_numpy(),
    )


def subtract_pairs(tracks: Tracks, paired: PairedPoints) -> Tracks:
    """Make a track of each pair. It is cut wherever either of its two tracks is cut."""
    starts_pair = np.diff(paired.pair, prepend=-1) > 0
    first_tracks = tracks.track_index[paired.first[starts_pair]]
    second_tracks = tracks.track_index[paired.second[starts_pair]]
    both_names = zip(tracks.names[first_tracks], tracks.names[second_tracks], strict=True)

    relative = Tracks(
        names=np.array([f"{first} and {second}" for first, second in both_names], object),
        track_index=paired.pair,
        frames=tracks.frames[paired.first],
        positions=tracks.positions[paired.second] - tracks.positions[paired.first],
        attrs=tracks.attrs,
        calibration=tracks.calibration,
        findings=tracks.findings,
        axes=tracks.axes,
    )
    if tracks.errors is not None:
        errors = np.hypot(tracks.errors[paired.first], tracks.errors[paired.second])
        relative = replace(relative, errors=errors)
    if tracks.cuts is not None:
        cuts_so_far = tracks.cuts.cumsum()
        in_either = cuts_so_far[paired.first] + cuts_so_far[paired.second]
        relative = replace(relative, cuts=(np.diff(in_either, prepend=0) > 0) & ~starts_pair)
    groups = pairing_groups(tracks)[first_tracks]
    if len(np.unique(groups)) > 1:
        relative = replace(relative, movies=groups)
    return relative
