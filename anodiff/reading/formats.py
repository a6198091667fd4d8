"""The tables that tracking programs write, described as data for the one table reader."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

ROLES = ("track", "frame", "time", "x", "y", "z")
Columns = Mapping[str, str | int] | Sequence[str | None] | None

# Headings as `plain_name` leaves them. Of several in one table, the first listed here is taken.
_COORDINATE = "{0} position{0} {0}position pos{0} {0}pos centre{0} center{0} centroid{0} {0}coord"
_COORDINATE += " {0}coordinate {0}centroid location{0} {0}m"
HEADINGS = {
    "track": "track trackid trackn trackno tracknr tracknumber trackindex trackname particle "
    "particleid trajectory trajectoryid traj trajid trajnumber cell cellid object objectid id",
    "frame": "frame framenumber frameno framenr frameindex frameid frames slice slicen "
    "timesamplen timepoint timeindex",
    "time": "time t positiont times timestamp",
    **{axis: _COORDINATE.format(axis) for axis in "xyz"},
}


class Format(NamedTuple):
    """A program, the headings that betray it, and any heading to which it gives its own meaning."""

    name: str
    marks: str
    headings: Mapping[str, str] = {}


FORMATS = (
    Format("TrackMate table", "positiont positionx", {"track": "trackid"}),
    Format(
        "Imaris",
        "positionx collection",
        {"track": "trackid parent", "frame": "timeindex time", "time": ""},
    ),
    Format("ImageJ manual tracking", "trackn slicen"),
    Format("MOSAIC", "trajectory npscore"),
    Format("quot or saspt", "trajectory frame y x"),
    Format("trackpy", "particle frame"),
    Format("plain table", ""),
)
_UNITS = "[uµμn]m|mm|cm|microns?|px|pixels?|s|sec|ms|min|h"
_UNIT = re.compile(rf"\s*[(\[](.*)[)\]]\s*$|[_ /]+({_UNITS})$", re.IGNORECASE)


class Layout(NamedTuple):
    """The format's name, and the place of each role's column."""

    format: str
    places: dict[str, int]


def plain_name(heading: str) -> str:
    """Strip a heading of its unit, case, spaces and punctuation."""
    return re.sub("[^a-z0-9]", "", _UNIT.sub("", heading.strip()).lower())


def unit_in(heading: str) -> str | None:
    """Return the unit in a heading such as ``x (µm)`` or ``time_s``."""
    match = _UNIT.search(heading.strip())
    return (match[1] or match[2] or None) if match else None


def recognise(headings: list[str], columns: Mapping[str, str | int]) -> Layout | None:
    """Find the roles in a row of headings; None if it is not the header of a table of tracks."""
    names = [plain_name(heading) for heading in headings]
    program = next(known for known in FORMATS if set(known.marks.split()) <= set(names))
    exact = [heading.strip().lower() for heading in headings]
    places = {}
    for role, column in columns.items():
        if isinstance(column, str) and column.strip().lower() not in exact:
            return None
        places[role] = exact.index(column.strip().lower()) if isinstance(column, str) else column
    rivals = {}
    for role, accepted in (HEADINGS | dict(program.headings)).items():
        name = next((name for name in accepted.split() if name in names), None)
        if name and role not in columns and names.index(name) not in places.values():
            places[role] = names.index(name)
            rivals[role] = sorted(
                {h.strip() for h, n in zip(headings, names, strict=True) if n == name}
            )
    if not is_enough(places):
        return None
    for role, candidates in rivals.items():
        if len({candidate.lower() for candidate in candidates}) > 1:
            raise ValueError(
                f"the columns {candidates} could each be {role}. "
                f"Choose with columns={{{role!r}: {candidates[0]!r}}}."
            )
    return Layout(program.name, places)


def is_enough(places: Mapping[str, object]) -> bool:
    """Tell whether these roles make a table of tracks."""
    return "x" in places and ("frame" in places or "time" in places)


def as_mapping(columns: Columns) -> dict[str, str | int]:
    """Accept the roles as a mapping, or as a list in the order of the columns."""
    if isinstance(columns, str):
        raise TypeError(f"columns must be a list or a dict, got the text {columns!r}")
    if isinstance(columns, Mapping):
        if unknown := set(columns) - set(ROLES):
            raise ValueError(f"the keys of columns must be among {ROLES}, got {sorted(unknown)}")
        return dict(columns)
    roles = ["time" if name == "t" else name for name in columns or ()]
    return {role: place for place, role in enumerate(roles) if role in ROLES}
