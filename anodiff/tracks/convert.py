"""Check the tracks that a user passes, and convert them to a `Tracks` object.

These forms are accepted:

- An array of shape ``(n_tracks, n_points, dim)``, or a list of ``(n_points, dim)`` arrays.
  Row k of a track is frame k, and a row of NaN is a frame in which the particle was not seen.
- A table with the columns ``track`` (or ``particle``), ``frame`` and ``x``, and optionally ``y``,
  ``z`` and the localisation errors ``x_error``, ``y_error`` and ``z_error``.
- A list of tables, each of which holds one track or one movie.

Files are read by `anodiff.read_tracks`, which returns such a table.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from anodiff.tracks.container import AXES, ERRORS, Tracks, track_column
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.tracks.movies import separate_movies
from anodiff.tracks.units import Calibration
from anodiff.utils.validation import Array, as_numbers

TrackInput: TypeAlias = Tracks | pd.DataFrame | Array | Sequence[Any]

# Values from this size up count as missing. Some trackers write the largest single-precision
# number, 3.4e38, for a particle that they did not find.
_MISSING_VALUE_THRESHOLD = 1e38

# From this size up, a float64 cannot hold every integer, so frames could not be told apart.
_MAX_FRAME = 2**53

# The test for a column of times needs this many steps. Fewer steps of a real coordinate, if it is
# rounded to whole pixels, could all be equal and positive by chance.
_MIN_STEPS_FOR_TIME_CHECK = 20

# That test looks only at the first points, so that its cost does not grow with the data.
_POINTS_FOR_TIME_CHECK = 1000

# The relative difference within which two time steps are equal, which allows for rounding errors.
_TIME_STEP_TOLERANCE = 1e-6

_ACCEPTED_FORMS = (
    "The tracks must be an array of shape (n_tracks, n_points, dim), a list of arrays of shape "
    "(n_points, dim), or a table"
)


def as_tracks(tracks: TrackInput) -> Tracks:
    """Check tracks in any of the accepted forms, and convert them to a `Tracks` object.

    Points with a missing coordinate are dropped, and so are axes along which nothing moves.
    """
    if isinstance(tracks, Tracks):
        return tracks
    converted = _from_table(as_table(tracks)) if _is_tabular(tracks) else _from_arrays(tracks)
    return without_flat_axes(_without_missing_points(converted))


def as_table(tracks: Any) -> pd.DataFrame:
    """Return tracks in any of the accepted forms as one table, with no point or axis dropped."""
    if isinstance(tracks, pd.DataFrame):
        return tracks
    if isinstance(tracks, Tracks):
        return tracks.to_table()
    if _is_tabular(tracks):
        return _join_tables(list(tracks))
    return _from_arrays(tracks).to_table()


def known_errors(errors: Array) -> Array:
    """Return localisation errors, with NaN for the 0, -1 or infinity that stands for "unknown"."""
    is_known = (errors > 0) & (errors < _MISSING_VALUE_THRESHOLD)
    return np.where(is_known, errors, np.nan)


def whole_frames(values: Any, advice: str) -> Array:
    """Convert a column of frame numbers to integers, or raise an error if they are not whole.

    The usual cause is that the column holds times. `advice` completes the error's last sentence,
    which begins "If they are times, ".
    """
    frames = as_numbers("The column frame", values)
    is_invalid = (np.abs(frames) >= _MAX_FRAME) | (frames != np.rint(frames))
    if is_invalid.any():
        raise ValueError(
            f"The frames must be whole numbers, but one is {frames[is_invalid][0]}. "
            f"If they are times, {advice}."
        )
    return frames.astype(np.int64)


def in_order(track_index: Array, times: Array) -> bool:
    """Return whether rows are sorted by track and then by time.

    Most tables are, and checking is much faster than sorting.
    """
    track_decreases = track_index[1:] < track_index[:-1]
    same_track = track_index[1:] == track_index[:-1]
    time_decreases = times[1:] < times[:-1]
    return not (track_decreases | (same_track & time_decreases)).any()


def _is_tabular(tracks: Any) -> bool:
    """Return whether `tracks` is a table, or a list of tables.

    In a list, a table whose columns have numbers in place of headings counts as an array.
    """
    if isinstance(tracks, pd.DataFrame):
        return True
    if not isinstance(tracks, list | tuple):
        return False
    return any(isinstance(item, pd.DataFrame) and item.columns.dtype.kind != "i" for item in tracks)


def _without_missing_points(tracks: Tracks) -> Tracks:
    """Drop each point that lacks a coordinate which other points of its track have.

    A coordinate that is missing from a whole track is an axis that the track lacks, as when 2D
    and 3D tracks are mixed. It stays NaN, and no point is dropped for it.
    """
    is_present = np.abs(tracks.positions) < _MISSING_VALUE_THRESHOLD  # This is False for NaN.
    if is_present.all():
        return tracks

    track_has_axis = tracks.reduce_by_track(np.logical_or, is_present)
    n_required = track_has_axis.sum(axis=1).clip(1)
    # A matrix product adds along the short last axis faster than `sum` does.
    n_present = is_present @ np.ones(is_present.shape[1], np.uint8)
    complete = tracks.select_points(n_present == n_required[tracks.track_index])

    # `select_points` has copied the positions, so they can be changed in place.
    complete.positions[np.abs(complete.positions) >= _MISSING_VALUE_THRESHOLD] = np.nan
    return complete


def _from_arrays(tracks: Any) -> Tracks:
    """Convert a three-dimensional array, or a list of two-dimensional arrays."""
    arrays = _checked_arrays(tracks)
    n_points = np.array([len(track) for track in arrays], int)
    dim = max((track.shape[1] for track in arrays), default=1)

    names = np.arange(len(arrays))
    track_index = names.repeat(n_points)
    starts = n_points.cumsum() - n_points
    frames = np.arange(len(track_index)) - starts[track_index]

    positions = np.full((len(track_index), dim), np.nan)
    for start, track in zip(starts.tolist(), arrays, strict=True):
        positions[start : start + len(track), : track.shape[1]] = track

    _check_no_time_column(positions[:_POINTS_FOR_TIME_CHECK], frames[:_POINTS_FOR_TIME_CHECK])
    return Tracks(names, track_index, frames, positions)


def _checked_arrays(tracks: Any) -> list[Array]:
    """Return a float array of shape (n_points, dim) for each track, or explain what is wrong."""
    if isinstance(tracks, str | bytes | Mapping) or not hasattr(tracks, "__len__"):
        given = repr(tracks) if isinstance(tracks, str) else f"a {type(tracks).__name__}"
        raise TypeError(f"{_ACCEPTED_FORMS}, not {given}. To open a file, use read_tracks.")
    if isinstance(tracks, np.ndarray) and tracks.dtype != object and tracks.ndim != 3:
        raise ValueError(
            f"{_ACCEPTED_FORMS}, but this array has shape {tracks.shape}. For one track of shape "
            "(n_points, dim), pass [track]. For many tracks in one dimension, pass "
            "tracks[..., None]."
        )

    arrays = [as_numbers("Each track", track) for track in tracks]
    for index, track in enumerate(arrays):
        if track.ndim != 2 or not 1 <= track.shape[1] <= len(AXES):
            raise ValueError(
                "Each track must have shape (n_points, dim), with dim 1, 2 or 3, but track "
                f"{index} has shape {track.shape}. For one dimension, pass track[:, None]."
            )
    return arrays


def _check_no_time_column(positions: Array, frames: Array) -> None:
    """Raise an error if one column of an array appears to hold frames or times.

    Passing rows of (time, x, y) is an easy mistake, and would give the results of directed motion
    in three dimensions. A column is taken for time if it alone increases at every step, and if
    most of its steps are equal.
    """
    with np.errstate(invalid="ignore"):  # Infinite positions have not been dropped yet.
        differences = positions[1:] - positions[:-1]
    steps = differences[frames[1:] > 0]
    if len(steps) < _MIN_STEPS_FOR_TIME_CHECK:
        return

    always_increases = steps.min(axis=0) > 0
    if np.count_nonzero(always_increases) != 1:
        return
    column = always_increases.argmax()

    # Missing frames make some time steps longer, so only the shortest ones need to be equal.
    time_steps = steps[:, column]
    regular_steps = steps[time_steps < time_steps.min() * (1 + _TIME_STEP_TOLERANCE)]
    mostly_regular = len(regular_steps) > len(steps) / 2

    # A straight flight at constant speed has equal steps too, but no other axis reverses in it.
    axis_reverses = (regular_steps > 0).any(axis=0) & (regular_steps < 0).any(axis=0)
    if mostly_regular and axis_reverses.any():
        raise ValueError(
            f"An array must hold only positions, but column {column} of the tracks advances like "
            "a frame or a time. Leave that column out, or pass a table with the columns track, "
            "frame, x and y."
        )


def _join_tables(tables: list[Any]) -> pd.DataFrame:
    """Join tables that each hold one track, or one movie, into a single table."""
    parts = [_with_frame_column(table, index) for index, table in enumerate(tables)]
    calibrations = {Calibration.from_attrs(table.attrs) for table in tables}
    if len(calibrations) > 1:
        raise ValueError(
            f"The tables differ in their units or frame intervals: {calibrations}. "
            "Analyse them separately, or convert them to the same units."
        )

    joined = pd.concat(parts, ignore_index=True)
    # The counts of dropped rows and of branching tracks describe the first table alone.
    joined.attrs = {
        key: value for key, value in tables[0].attrs.items() if key not in ("dropped", "n_cut")
    }

    table_index = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    heading = track_column(joined)
    if heading not in joined:
        joined["track"] = table_index
    elif joined[heading].groupby(table_index).nunique().max() > 1:
        # Some table holds several tracks, so each is a movie. `separate_movies` reads this column.
        joined["table"] = table_index
    elif joined[heading].nunique() < len(parts):
        # Each table is one track, but their names are not distinct.
        joined["track"] = table_index
    return joined


def _with_frame_column(table: Any, index: int) -> pd.DataFrame:
    """Check item `index` of a list of tables, and give it a column of frames if it has none."""
    if not isinstance(table, pd.DataFrame) or "x" not in table:
        raise ValueError(
            f"Item {index} of the list is not a table with a column x. In a list of tables, each "
            "needs the column x, and may also have frame, y and z."
        )
    if "frame" in table:
        return table
    if table.index.name == "frame":
        return table.assign(frame=table.index)
    return table.assign(frame=np.arange(len(table)))


def _from_table(table: pd.DataFrame) -> Tracks:
    """Convert a table with one row for each point. Its rows may be in any order."""
    _check_headings(table)
    track_index, names = _number_tracks(table)
    frames = whole_frames(table["frame"].values, "divide them by the time between frames and round")

    headings = table.columns.tolist()
    axes = tuple(axis for axis in AXES if axis in headings)
    error_headings = [f"{axis}_error" for axis in axes]
    errors = None
    if any(heading in headings for heading in error_headings):
        errors = known_errors(_stack_columns(table, error_headings))

    tracks = Tracks(
        names=names,
        track_index=track_index,
        frames=frames,
        positions=_stack_columns(table, axes),
        attrs=dict(table.attrs),
        calibration=Calibration.from_attrs(table.attrs),
        errors=errors,
        findings=_reading_findings(table.attrs),
        axes=axes,
        source=table.copy(deep=False),
        rows=np.arange(len(table)),
    )
    if not in_order(track_index, frames):
        tracks = tracks.select_points(np.lexsort((frames, track_index)))

    standard_headings = ("track", "frame", *AXES, *ERRORS)
    other_headings = [name for name in headings if name not in standard_headings]
    if other_headings and len(table) > 0:
        tracks = separate_movies(tracks, table, other_headings)
    return tracks


def _check_headings(table: pd.DataFrame) -> None:
    headings = table.columns.tolist()
    if table.columns.has_duplicates or table.columns.nlevels > 1:
        raise ValueError(
            f"Each column of the table needs one heading of its own, but they are {headings}. "
            "Rename the columns."
        )

    missing = [name for name in (track_column(table), "frame", "x") if name not in headings]
    if missing:
        raise ValueError(
            f"The table lacks the columns {missing}. It needs track (or particle), frame and x, "
            f"and it has {headings}."
        )

    # In a table from `read_tracks`, the reader has already decided which columns are positions.
    was_read_from_file = "format" in table.attrs
    if "Y" in headings and "y" not in headings and not was_read_from_file:
        raise ValueError(
            "The table has the columns x and Y. Either rename Y to y, or drop it to use x alone."
        )


def _number_tracks(table: pd.DataFrame) -> tuple[Array, pd.Index]:
    """Return the track index of each row, and the tracks' names in order of first appearance."""
    heading = track_column(table)
    try:
        track_index, names = pd.factorize(table[heading].values)
    except TypeError as error:
        raise TypeError(f"The column {heading} must hold names or numbers ({error}).") from None

    n_unnamed = np.count_nonzero(track_index < 0)
    if n_unnamed:
        raise ValueError(
            f"The column {heading} is empty in {n_unnamed} of the rows. Drop those rows first."
        )
    return track_index, pd.Index(names, copy=False)


def _stack_columns(table: pd.DataFrame, headings: Sequence[str]) -> Array:
    """Return columns as an array (n_rows, n_columns), with NaN for one that the table lacks."""
    values = np.empty((len(table), len(headings)))
    for index, heading in enumerate(headings):
        if heading in table:
            values[:, index] = as_numbers(f"The column {heading}", table[heading].values)
        else:
            values[:, index] = np.nan
    return values


def _reading_findings(attrs: Mapping[Any, Any]) -> tuple[Finding, ...]:
    """Turn what `read_tracks` recorded in a table's ``attrs`` into findings."""
    dropped = attrs.get("dropped") or {}
    findings = [Finding("dropped", {"count": count, "why": why}) for why, count in dropped.items()]
    if attrs.get("n_cut"):
        findings.append(Finding("branches", {"count": attrs["n_cut"]}))
    if attrs.get("time_error"):
        findings.append(Finding("uneven_times", {"error": attrs["time_error"]}))
    if attrs.get("one_track"):
        findings.append(Finding("one_track"))
    # If dt is not 1, the user has corrected it since the file was read.
    if attrs.get("dt_in_doubt") and attrs.get("dt") == 1:
        findings.append(Finding("dt_in_doubt"))
    return tuple(findings)
