"""Turn the spots of any format into the table that `read_tracks` returns.

No row is lost silently. Each one that is dropped is counted in ``attrs["dropped"]``.
"""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.io.reading.andi import ANDI_FORMAT
from anodiff.io.reading.branches import name_segments, segments_from_frames
from anodiff.io.reading.globe import degrees_to_metres
from anodiff.io.reading.names import factorise_names, find_summary_rows, separate_movies
from anodiff.io.reading.spots import Spots
from anodiff.io.reading.times import assign_frames, find_extra_points
from anodiff.io.reading.timestamps import timestamps_to_seconds
from anodiff.tracks.container import AXES
from anodiff.tracks.convert import in_order, known_errors
from anodiff.tracks.movies import names_a_movie
from anodiff.utils.validation import Array

# If there are this many tracks and each has one point, the spots were never linked. Fewer tracks
# might all have one point by chance.
MIN_UNLINKED_SPOTS = 10

# The user is warned if the map lengthens a track by more than this fraction. Taking the Earth for a
# sphere already changes lengths by up to 0.6 %.
MAX_MAP_STRETCH = 0.01

_LINK_FIRST = "Link the spots first, or name the column of tracks with columns={'track': ...}."

# Arrays of shape (n_points,), by role. Here "track" is an index into the sorted names of the
# tracks, and "row" is the row of the file that each point came from.
Points = dict[str, Array]


def tidy_spots(spots: Spots, dt: float | None) -> pd.DataFrame:
    """Return the table of tracks. `dt` is the user's time between frames, if any."""
    attrs: dict[str, Any] = {"dt": None, "space_unit": None, "time_unit": None, **spots.attrs}
    dropped = {reason: count for reason, count in attrs.get("dropped", {}).items() if count}
    attrs["dropped"] = dropped

    has_track_column = "track" in spots.roles
    points, names = _to_points(spots, dropped)
    others = _with_movie_names_parsed(spots)
    if _has_timestamps(points):
        points["time"] = timestamps_to_seconds(points["time"])
        attrs["time_unit"] = "s"

    axes = _axes_in_use(points)
    points = _drop_incomplete(points, axes, attrs["format"], dropped)
    points["track"], names, attrs["parted_by"] = separate_movies(
        points, names, others, has_track_column
    )

    points = _sort(points)
    points = _drop(points, _find_duplicates(points, axes), "written twice", dropped)
    has_repeated_frames = bool(_repeats_previous_frame(points).any())
    _check_linked(points["track"], has_track_column, has_repeated_frames)

    if dt and "frame" not in points:
        is_extra = find_extra_points(points["time"], points["track"], dt, attrs["time_unit"])
        points = _drop(points, is_extra, "between two frames", dropped)
    points["frame"] = _assign_frames(points, attrs, dt)
    if spots.in_degrees:
        points["x"], points["y"] = _project_onto_map(points, attrs)

    table = _build_table(points, names, axes, others)
    table, attrs["n_cut"] = _cut_branches(table, points, has_repeated_frames)
    attrs["one_track"] = not has_track_column and _count_tracks(points["track"]) == 1
    table.attrs = attrs
    return table


def _to_points(spots: Spots, dropped: dict[str, int]) -> tuple[Points, Array]:
    """Return the points, and the names of the tracks. A file that names none is one track."""
    points = {role: np.asarray(column.array) for role, column in spots.roles.items()}
    n_rows = len(points["x"])
    points["row"] = np.arange(n_rows)
    if "track" not in points:
        points["track"] = np.zeros(n_rows, dtype=int)
    track_index, names = factorise_names(points["track"])

    is_summary = find_summary_rows(track_index, names)
    if is_summary.any():
        points = _drop(points, is_summary, "totals or averages", dropped)
        # Without the label "Total", the names may all be numbers.
        track_index, names = factorise_names(points["track"])
    points["track"] = track_index
    return points, names


def _with_movie_names_parsed(spots: Spots) -> dict[str, pd.Series]:
    """Return the other columns. Those that name movies become integers if no name is changed."""
    others = dict(spots.others)
    for heading, column in spots.others.items():
        if names_a_movie(heading):
            codes, names = factorise_names(np.asarray(column), missing={""})
            others[heading] = pd.Series(names).reindex(codes)
    return others


def _has_timestamps(points: Points) -> bool:
    """Tell whether the times are dates or text, rather than numbers."""
    if "time" not in points or len(points["time"]) == 0:
        return False
    return points["time"].dtype.kind not in "fiu"


def _axes_in_use(points: Points) -> list[str]:
    """List the axes that have values. Trackers write a z of zero for two-dimensional movies."""
    axes = [axis for axis in AXES if axis in points and not pd.isna(points[axis]).all()]
    if len(axes) == 3 and not (np.abs(points["z"]) > 0).any():
        axes.remove("z")
    return axes


def _time_role(points: Points) -> str:
    """Return the role that orders the points: the frame if there is one, or else the time."""
    return "frame" if "frame" in points else "time"


def _count_tracks(sorted_track_index: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(sorted_track_index)))


def _select(points: Points, selection: Array) -> Points:
    return {role: values[selection] for role, values in points.items()}


def _sort(points: Points) -> Points:
    times = points[_time_role(points)]
    if in_order(points["track"], times):
        return points
    return _select(points, np.lexsort((times, points["track"])))


def _drop(points: Points, is_dropped: Array, reason: str, dropped: dict[str, int]) -> Points:
    """Drop the marked points, and record their number in `dropped` under the `reason`."""
    n_dropped = int(np.count_nonzero(is_dropped))
    if n_dropped > 0:
        dropped[reason] = n_dropped

    if n_dropped == len(is_dropped):
        counts = [f"{count} rows are {why}" for why, count in dropped.items()]
        message = "; ".join(["the file holds no tracks", *counts]) + "."
        if reason == "in no track" and n_dropped > 0:
            message += f" {_LINK_FIRST}"
        raise ValueError(message)
    return _select(points, ~is_dropped) if n_dropped > 0 else points


def _drop_incomplete(
    points: Points, axes: list[str], file_format: str, dropped: dict[str, int]
) -> Points:
    """Drop the points that lack a track, a frame or time, or a position."""
    points = _drop(points, points["track"] < 0, "in no track", dropped)

    time_role = _time_role(points)
    points = _drop(points, ~np.isfinite(points[time_role]), f"without a {time_role}", dropped)

    # Only an AnDi file may mix dimensions, and there a track has NaN in an axis that it lacks.
    required_axes = axes if axes and file_format != ANDI_FORMAT else ["x"]
    has_position = np.all([np.isfinite(points[axis]) for axis in required_axes], axis=0)
    return _drop(points, ~has_position, "without a position", dropped)


def _repeats_previous_frame(points: Points) -> Array:
    """Mark the sorted points that have the same track and frame, or time, as the point before."""
    track_index = points["track"]
    times = points[_time_role(points)]
    repeats = np.zeros(len(times), dtype=bool)
    repeats[1:] = (track_index[1:] == track_index[:-1]) & (times[1:] == times[:-1])
    return repeats


def _find_duplicates(points: Points, axes: list[str]) -> Array:
    """Mark the sorted points that repeat an earlier point's track, frame and position."""
    repeats = _repeats_previous_frame(points)
    is_duplicate = np.zeros(len(repeats), dtype=bool)
    if repeats.any():
        # Comparing whole rows is slow, so only the points that share a frame are compared.
        shares_frame = repeats | np.roll(repeats, -1)
        roles = ["track", _time_role(points), *axes]
        candidates = pd.DataFrame({role: points[role][shares_frame] for role in roles})
        is_duplicate[shares_frame] = candidates.duplicated()
    return is_duplicate


def _check_linked(track_index: Array, has_track_column: bool, has_repeated_frames: bool) -> None:
    """Refuse a list of localisations that were never linked into tracks."""
    if has_repeated_frames and not has_track_column:
        raise ValueError(f"no column names the tracks, and frames repeat. {_LINK_FIRST}")
    n_points = len(track_index)
    if n_points >= MIN_UNLINKED_SPOTS and _count_tracks(track_index) == n_points:
        raise ValueError(f"the spots were never linked: each is a track of its own. {_LINK_FIRST}")


def _assign_frames(points: Points, attrs: dict[str, Any], dt: float | None) -> Array:
    """Return the whole frame number of each point, and record in `attrs` what a frame means."""
    timing = assign_frames(
        points["track"],
        points.get("frame"),
        points.get("time"),
        stated_interval=attrs["dt"],
        time_unit=attrs["time_unit"],
        file_format=attrs["format"],
        dt=dt,
    )
    attrs["dt"] = timing.interval
    attrs["time_unit"] = timing.time_unit
    if timing.grid_error:
        attrs["time_error"] = timing.grid_error
    attrs["dt_in_doubt"] = timing.interval_in_doubt
    return timing.frames


def _project_onto_map(points: Points, attrs: dict[str, Any]) -> tuple[Array, Array]:
    """Return the metres east and north, and record in `attrs` if the map distorts the tracks."""
    east, north, stretch = degrees_to_metres(points["x"], points["y"], points["track"])
    if stretch > MAX_MAP_STRETCH:
        attrs.setdefault("warnings", []).append(
            f"a track covers so much of the globe that a flat map lengthens it by {stretch:.1%}. "
            "To measure its steps accurately, cut it into shorter tracks."
        )
    return east, north


def _build_table(
    points: Points, names: Array, axes: list[str], others: dict[str, pd.Series]
) -> pd.DataFrame:
    """Assemble the columns: track, frame, the axes, their errors, and then the others."""
    columns = {"track": pd.Index(names).array.take(points["track"])}

    # The table shares these arrays to save memory. Those that pandas lent as read-only are copied.
    for role in ("frame", *axes):
        columns[role] = np.require(points[role], requirements="W")

    for axis in axes:
        role = f"{axis}_error"
        if role in points:
            errors = known_errors(points[role])
            if (errors > 0).any():
                columns[role] = errors

    for heading, column in others.items():
        columns[heading] = column.array.take(points["row"])
    return pd.DataFrame(columns, copy=False)


def _cut_branches(
    table: pd.DataFrame, points: Points, has_repeated_frames: bool
) -> tuple[pd.DataFrame, int]:
    """Cut the tracks that branch into segments. Also return how many tracks were cut."""
    if "segment" in points:
        segments = points["segment"]
    elif has_repeated_frames:
        segments = segments_from_frames(points["track"], points["frame"])
    else:
        return table, 0

    table, n_cut = name_segments(table, segments)
    only_single_points_remain = n_cut > 1 and table["track"].is_unique
    if only_single_points_remain:
        raise ValueError(
            "every track has several spots in each of its frames. If the file holds several movies "
            "whose track numbers start again, add a column that names the movie."
        )
    return table, n_cut
