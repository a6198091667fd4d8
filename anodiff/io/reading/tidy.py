"""Bring the spots of any format to one table, counting every row that is dropped."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.io.reading.branches import name_segments, segments_from_frames
from anodiff.io.reading.globe import in_metres
from anodiff.io.reading.names import as_names, part_by_film
from anodiff.io.reading.spots import Spots
from anodiff.io.reading.times import between_frames, calibrate, clock_seconds
from anodiff.tracks.container import ERRORS
from anodiff.tracks.convert import in_order, known_errors
from anodiff.tracks.movies import names_a_movie
from anodiff.utils.validation import Array

_FEWEST_UNLINKED = 10  # fewer tracks than this might all have one point by chance
_LINK_FIRST = "Link the spots first, or name the tracks' column with columns={'track': ...}."
Arrays = dict[str, Array]


def tidy(found: Spots, dt: float | None) -> pd.DataFrame:
    """Return the tracks, sorted, with the user's columns, and the file's facts in ``attrs``."""
    attrs: dict[str, Any] = dict.fromkeys(["dt", "space_unit", "time_unit"]) | found.attrs
    spots = {role: np.asarray(column.array) for role, column in found.roles.items()}
    others, labelled = dict(found.others.items()), "track" in spots
    rows = spots["row"] = np.arange(len(spots["x"]))
    spots["track"], names = as_names(spots["track"] if labelled else 0 * rows)
    for film in filter(names_a_movie, others):
        codes, films = as_names(np.asarray(others[film]), {""})
        others[film] = pd.Series(films).reindex(codes)
    if "time" in spots and spots["time"].dtype.kind not in "fiu" and len(rows):
        spots["time"], attrs["time_unit"] = clock_seconds(spots["time"]), "s"
    clock = "frame" if "frame" in spots else "time"
    axes = [axis for axis in "xyz" if axis in spots and not pd.isna(spots[axis]).all()]
    if len(axes) == 3 and not (np.abs(spots["z"]) > 0).any():
        axes.pop()
    # Only AnDi files mix dimensions, and there an axis that a track lacks is NaN.
    needed = axes if axes and attrs["format"] != "AnDi" else ["x"]
    spots = _drop(spots, spots["track"] < 0, "in no track", attrs)
    spots = _drop(spots, ~np.isfinite(spots[clock]), f"without a {clock}", attrs)
    placed = np.all([np.isfinite(spots[axis]) for axis in needed], axis=0)
    spots = _drop(spots, ~placed, "without a position", attrs)
    spots["track"], names, attrs["parted_by"] = part_by_film(spots, names, others, labelled)
    if not in_order(spots["track"], spots[clock]):
        spots = _take(spots, np.lexsort((spots[clock], spots["track"])))
    onward = np.diff(spots["track"])
    repeats = np.append(False, (onward == 0) & (np.diff(spots[clock]) == 0))
    twice = _written_twice(spots, repeats, ["track", clock, *axes])
    spots = _drop(spots, twice, "written twice", attrs)
    if not labelled and (repeats & ~twice).any():
        raise ValueError(f"no column names the tracks, and frames repeat. {_LINK_FIRST}")
    if len(spots["row"]) == 1 + np.count_nonzero(onward) >= _FEWEST_UNLINKED:
        raise ValueError(f"the spots were never linked: each is a track of its own. {_LINK_FIRST}")
    if dt and clock == "time":
        extra = between_frames(spots["time"], spots["track"], dt, attrs["time_unit"])
        spots = _drop(spots, extra, "between two frames", attrs)
    track_index, spots["frame"] = spots["track"], calibrate(spots, attrs, dt)
    if attrs.pop("in_degrees", False):
        spots["x"], spots["y"] = in_metres(spots["x"], spots["y"], track_index)
    errors = {e: known_errors(spots[e]) for e in ERRORS if e[0] in axes and e in spots}
    table = pd.DataFrame(
        {"track": pd.Index(names).array.take(track_index)}
        | {name: np.require(spots[name], requirements="W") for name in ("frame", *axes)}
        | {name: error for name, error in errors.items() if (error > 0).any()}
        | {name: column.array.take(spots["row"]) for name, column in others.items()},
        copy=False,
    )
    attrs |= {"n_cut": 0, "one_track": bool(not labelled and track_index[0] == track_index[-1])}
    if "segment" in spots or repeats.any():
        segment = spots.get("segment", segments_from_frames(track_index, spots["frame"]))
        table, attrs["n_cut"] = name_segments(table, segment)
    if attrs["n_cut"] > 1 and table["track"].is_unique:
        raise ValueError(
            "every track has several spots in each of its frames. If the file holds several films "
            "whose numbers start again, add a column that names the film."
        )
    table.attrs = attrs
    return table


def _take(spots: Arrays, rows: Array) -> Arrays:
    return {role: column[rows] for role, column in spots.items()}


def _drop(spots: Arrays, rows: Array, reason: str, attrs: dict[str, Any]) -> Arrays:
    counts = attrs.get("dropped", {}) | {reason: int(np.count_nonzero(rows))}
    attrs["dropped"] = {reason: n for reason, n in counts.items() if n}
    if rows.all():
        why = "".join(f"; {n} rows are {reason}" for reason, n in attrs["dropped"].items())
        advice = f". {_LINK_FIRST}" if reason == "in no track" and len(rows) else ""
        raise ValueError(f"the file holds no tracks{why}{advice}")
    return _take(spots, ~rows) if rows.any() else spots


def _written_twice(spots: Arrays, repeats: Array, roles: list[str]) -> Array:
    """Mark the copies, which can only be among the spots whose frame `repeats`."""
    if (twice := repeats | np.append(repeats[1:], False)).any():
        twice[twice] = pd.DataFrame({role: spots[role][twice] for role in roles}).duplicated()
    return twice
