"""Check arrays, lists and tables, and bring them to the inner form."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from anodiff.tracks.container import AXES, ERRORS, Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.flat import without_flat_axes
from anodiff.tracks.movies import part_movies
from anodiff.tracks.units import Calibration
from anodiff.utils.validation import Array, as_numbers

TrackInput: TypeAlias = Tracks | pd.DataFrame | Array | Sequence[Any]
_AS_GOOD_AS_INFINITE = 1e38  # some trackers write the largest float for an absent spot
_FEWEST_TICKS = 20  # so many whole-pixel steps do not all go one way by chance
_ENOUGH_POINTS = 1000
_FORMS = "an array (n_tracks, n_points, dim), a list of (n_points, dim) arrays, or a table"


def as_tracks(tracks: TrackInput) -> Tracks:
    """Check and convert any of the accepted forms. Points that hold NaN count as missing."""
    if isinstance(tracks, Tracks):
        return tracks
    found = _from_table(as_table(tracks)) if _has_headings(tracks) else _from_arrays(tracks)
    finite = np.abs(found.positions) < _AS_GOOD_AS_INFINITE
    if np.count_nonzero(finite) < finite.size:
        has_axis = found.reduce_by_track(np.logical_or, finite)
        n_seen = finite @ np.ones(finite.shape[1], np.uint8)
        found = found.select_points(n_seen == has_axis.sum(axis=1).clip(1)[found.track_index])
        found.positions[np.abs(found.positions) >= _AS_GOOD_AS_INFINITE] = np.nan
    return without_flat_axes(found)


def as_table(tracks: Any) -> pd.DataFrame:
    """Return any of the accepted forms as one table, with nothing left out."""
    if isinstance(tracks, pd.DataFrame):
        return tracks
    if isinstance(tracks, Tracks):
        return tracks.to_table()
    return _join(list(tracks)) if _has_headings(tracks) else _from_arrays(tracks).to_table()


def known_errors(errors: Array) -> Array:
    """Put NaN for the 0, -1 or infinity that a tracker writes where it has no error to give."""
    return np.where((errors > 0) & (errors < _AS_GOOD_AS_INFINITE), errors, np.nan)


def whole_frames(values: Any, advice: str) -> Array:
    """Return a column of frames as integers. The `advice` is for a column that holds times."""
    frames = as_numbers("the column frame", values)
    if np.count_nonzero(odd := (np.abs(frames) >= 2**53) | (frames != np.rint(frames))):
        raise ValueError(
            f"frames must be whole numbers, got {frames[odd][0]}. If they are times, {advice}."
        )
    return frames.astype(np.int64)


def in_order(track_index: Array, times: Array) -> bool:
    """Tell whether rows are sorted by track and then by time, as most are, which spares a sort."""
    return not np.count_nonzero(track_index[1:] - track_index[:-1] < (times[1:] < times[:-1]))


def _has_headings(tracks: Any) -> bool:
    """Tell tables from arrays. A table whose columns are only numbered is an array."""
    return isinstance(tracks, pd.DataFrame) or (
        isinstance(tracks, list | tuple)
        and any(isinstance(t, pd.DataFrame) and t.columns.dtype.kind != "i" for t in tracks)
    )


def _join(tables: list[Any]) -> pd.DataFrame:
    """Join tables that each hold one track, or one movie."""
    parts = []
    for index, table in enumerate(tables):
        if not isinstance(table, pd.DataFrame) or "x" not in table:
            raise ValueError(
                f"item {index} is not a table with a column x. In a list of tables, each needs "
                "the column x, and perhaps frame, y and z."
            )
        if "frame" not in table:
            frames = table.index if table.index.name == "frame" else np.arange(len(table))
            table = table.assign(frame=frames)
        parts.append(table)
    if len(scales := {Calibration.from_attrs(table.attrs) for table in tables}) > 1:
        raise ValueError(f"the tables differ in their units or frame intervals: {scales}")
    joined = pd.concat(parts, ignore_index=True)
    joined.attrs = {key: v for key, v in tables[0].attrs.items() if key not in ("dropped", "n_cut")}
    item = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    label = "track" if "track" in joined else "particle"
    if label not in joined:
        joined["track"] = item
    elif joined[label].groupby(item).nunique().max() > 1:
        joined["table"] = item
    elif joined[label].nunique() < len(parts):
        joined["track"] = item
    return joined


def _from_arrays(tracks: Any) -> Tracks:
    if isinstance(tracks, str | bytes | Mapping) or not hasattr(tracks, "__len__"):
        got = repr(tracks) if isinstance(tracks, str) else f"a {type(tracks).__name__}"
        raise TypeError(f"tracks must be {_FORMS}; got {got}. Open a file with read_tracks.")
    if isinstance(tracks, np.ndarray) and tracks.dtype != object and tracks.ndim != 3:
        raise ValueError(
            f"tracks must be {_FORMS}; got shape {tracks.shape}. For one track of shape "
            "(n_points, dim) pass [track]; for many in one dimension pass tracks[..., None]."
        )
    arrays = [as_numbers("a track", track) for track in tracks]
    for index, track in enumerate(arrays):
        if track.ndim != 2 or not 1 <= track.shape[1] <= len(AXES):
            raise ValueError(
                f"track {index} has shape {track.shape}; each track must be (n_points, dim) with "
                "dim 1, 2 or 3. For one dimension pass track[:, None]."
            )
    sizes, dim = np.array(list(map(len, arrays)), int), max((t.shape[1] for t in arrays), default=1)
    names = np.arange(len(arrays))
    track_index, starts = names.repeat(sizes), sizes.cumsum() - sizes
    positions, frames = (
        np.full((len(track_index), dim), np.nan),
        np.arange(len(track_index)) - starts[track_index],
    )
    for start, track in zip(starts.tolist(), arrays, strict=True):
        positions[start : start + len(track), : track.shape[1]] = track
    _refuse_clock(positions[:_ENOUGH_POINTS], frames[:_ENOUGH_POINTS])
    return Tracks(names, track_index, frames, positions)


def _refuse_clock(positions: Array, frames: Array) -> None:
    """Refuse an axis that ticks forward evenly, as a frame or a time does, beside others."""
    with np.errstate(invalid="ignore"):  # infinite positions are dealt with later
        steps = (positions[1:] - positions[:-1])[frames[1:] > 0]
    if len(steps) < _FEWEST_TICKS or np.count_nonzero(ticking := steps.min(axis=0) > 0) != 1:
        return
    ticks = steps[:, ticking.argmax()]
    even = steps[ticks < ticks.min() * (1 + 1e-6)]
    # In a straight flight, the other axes do not turn either.
    if 2 * len(even) > len(steps) and ((even > 0).any(axis=0) & (even < 0).any(axis=0)).any():
        raise ValueError(
            f"column {ticking.argmax()} of the tracks advances like a frame or a time, but arrays "
            "hold positions alone. Leave it out, or pass a table with track, frame, x and y."
        )


def _from_table(table: pd.DataFrame) -> Tracks:
    headings = table.columns.tolist()
    label = "track" if "track" in headings else "particle"
    if table.columns.has_duplicates or table.columns.nlevels > 1:
        raise ValueError(f"each column needs one heading of its own, got {headings}")
    if missing := [name for name in (label, "frame", "x") if name not in headings]:
        raise ValueError(
            f"the table lacks {missing}: it needs the columns track (or particle), frame and x, "
            f"and has {headings}"
        )
    if "Y" in headings and "y" not in headings and "format" not in table.attrs:
        raise ValueError("the table has x and Y: rename Y to y, or drop it to use x alone")
    try:
        track_index, names = pd.factorize(table[label].values)
    except TypeError as error:
        raise TypeError(f"the column {label} must hold names or numbers ({error})") from None
    if n_nameless := np.count_nonzero(track_index < 0):
        raise ValueError(f"{n_nameless} rows have no {label}; drop them first")
    advice = "divide by the time between frames and round"
    frames = whole_frames(table["frame"].values, advice)
    axes = tuple(axis for axis in AXES if axis in headings)
    stated = [f"{axis}_error" for axis in axes]
    errors = known_errors(_columns(table, stated)) if set(stated) & set(headings) else None
    found = Tracks(
        pd.Index(names, copy=False),
        track_index,
        frames,
        _columns(table, axes),
        dict(table.attrs),
        Calibration.from_attrs(table.attrs),
        errors=errors,
        findings=_reading_findings(table.attrs),
        axes=axes,
        source=table.copy(deep=False),
        rows=np.arange(len(table)),
    )
    if not in_order(track_index, frames):
        found = found.select_points(np.lexsort((frames, track_index)))
    others = [name for name in headings if name not in ("track", "frame", *AXES, *ERRORS)]
    return part_movies(found, table, others) if others and len(table) else found


def _columns(table: pd.DataFrame, names: Sequence[str]) -> Array:
    """Stack columns of numbers, with NaN for one that the table lacks."""
    values = np.empty((len(table), len(names)))
    for axis, name in zip(values.T, names, strict=True):
        axis[:] = as_numbers(f"the column {name}", table[name].values) if name in table else np.nan
    return values


def _reading_findings(attrs: Mapping[Any, Any]) -> tuple[Finding, ...]:
    dropped = attrs.get("dropped") or {}
    found = [Finding("dropped", {"count": count, "why": why}) for why, count in dropped.items()]
    if attrs.get("n_cut"):
        found.append(Finding("branches", {"count": attrs["n_cut"]}))
    if attrs.get("time_error"):
        found.append(Finding("uneven_times", {"error": attrs["time_error"]}))
    facts = {"one_track": True, "dt_in_doubt": attrs.get("dt") == 1}  # the user may have set dt
    return (*found, *(Finding(code) for code in facts if attrs.get(code) and facts[code]))
