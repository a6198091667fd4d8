"""The tables that tracking programs write, as data, and the matching of headings to roles."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from anodiff.tracks.container import ERRORS
from anodiff.tracks.units import factor, is_length, is_time

ROLES = ("track", "frame", "time", "x", "y", "z", *ERRORS)
Roles = dict[str, str | int | None]
Columns = Mapping[str, str | int | None] | Sequence[str | None] | None

# Normalised headings. If a table has several for one role, the first listed here is taken.
_COORDINATE = "{0} position{0} {0}position pos{0} {0}pos centre{0} center{0} centroid{0} {0}coord"
_COORDINATE += " {0}coordinate {0}centroid location{0} {0}m"
DEGREES = {"x": "longitude locationlong lon long lng", "y": "latitude locationlat lat"}
HEADINGS = {
    "track": "track trackid trackn trackno tracknr tracknumber trackindex trackidx trackname "
    "particle particleid trajectory trajectoryid traj trajid trajidx trajnumber tid cell cellid "
    "object objectid individuallocalidentifier individual animal animalid id",
    "frame": "frame framenumber frameno framenr frameindex frameidx frameid frames slice slicen "
    "timesamplen timepoint timeindex",
    "time": "time t positiont times timestamp elapsedtime",
    **{axis: f"{_COORDINATE.format(axis)} {DEGREES.get(axis, '')}" for axis in "xyz"},
}


class Format(NamedTuple):
    """A program, the headings that betray it, and any heading to which it gives its own meaning."""

    name: str
    marks: str
    headings: Mapping[str, str] = {}
    left_out: tuple[str, int, str] | None = None  # a heading, the value that marks a row, and why
    units: Mapping[str, str] = {}  # of some roles, which the program never states


FILTERED = "in a track that TrackMate filtered out"
INTERPOLATED = "interpolated by Icy"
PLAIN = Format("plain table", "")
FORMATS = (
    Format(
        "TrackMate table",
        "positiont positionx",
        {"track": "trackid"},
        ("trackvisible", 0, FILTERED),
    ),
    Format(
        "Imaris",
        "positionx collection",
        {"track": "trackid parent", "frame": "timeindex time", "time": "birth time"},
    ),
    Format("ImageJ manual tracking", "trackn slicen"),
    Format("MOSAIC", "trajectory npscore"),
    Format("quot or saspt", "trajectory frame y x"),
    Format("trackpy", "particle frame"),
    Format("AnDi 2 or FreeTrace", "trajidx frame"),
    Format("PALMTracer", "plane centroidx", {"frame": "plane"}),
    Format("PALMTracer", "plane integratedintensity", {"frame": "plane"}),
    Format(
        "MINFLUX", "tid tim", {"time": "tim"}, ("vld", 0, "not valid"), {"x": "nm", "time": "s"}
    ),
    Format("Pylake", "coordinate time", {"frame": "time", "x": "position coordinate"}),
    Format("MTrackJ or MotilityLab table", "tid pid"),
    Format("DeepLabCut", "coords likelihood", {"frame": "coords"}),
    Format("Icy table", "t x virtual", {"frame": "t"}, ("virtual", 1, INTERPOLATED)),
    PLAIN,
)
_UNIT = re.compile(r"\s*[(\[\uff08](.*)[)\]\uff09]$|[_ /]+([^\W_]+)$")
_NUMBERING = re.compile(r"^[a-z]*[ _]?\d+[ _.:-]*(?=[a-z])|[ _.]?\d+(?=$|[ _(\[])", re.IGNORECASE)


class Layout(NamedTuple):
    """What a row of headings says. Tracks that stand side by side share their headings."""

    format: Format
    headings: list[str]
    places: dict[str, int]  # the first column of each role
    copies: Mapping[int, list[int]] = {}  # from a first column, to all with its heading
    doubt: str = ""


def split_unit(heading: str) -> tuple[str, str | None]:
    """Part a heading such as ``x (µm)`` or ``time_s`` from its unit."""
    match = _UNIT.search(heading := heading.strip())
    if match and (match[1] is not None or is_length(match[2]) or is_time(match[2])):
        return heading[: match.start()], (match[1] or match[2] or "").strip() or None
    return heading, None


def normalise_heading(heading: str) -> str:
    """Strip a heading of its unit, case, spaces and punctuation, but of no letter or symbol."""
    return re.sub(r"""[\s_.:#%°º*"'-]""", "", split_unit(heading)[0]).lower()


def recognise(cells: list[str], columns: Roles) -> Layout | None:
    """Find the roles in a row of headings; None if it is not the header of a table of tracks."""
    headings = [cell.strip() for cell in cells]
    headings = headings if "x" in columns else _without_numbering(headings)
    names = [normalise_heading(heading) for heading in headings]
    program = next(known for known in FORMATS if set(known.marks.split()) <= set(names))
    places, doubt = {}, ""
    for role, column in columns.items():
        if isinstance(column, int) and column < len(cells):
            places[role] = column
        elif found := [
            i for i, h in enumerate(headings) if column and h.lower() == str(column).lower()
        ]:
            places[role] = min(found, key=lambda i: headings[i] != column)
        elif column is not None:
            return None
    for role, accepted in (HEADINGS | dict(program.headings)).items():
        known = [] if role in columns else accepted.split()
        free = [i for i, name in enumerate(names) if name in known and i not in places.values()]
        fitting = [i for i in free if _may_be(role, headings[i], alone=len(free) == 1)]
        for name in known:
            if found := [i for i in fitting if names[i] == name]:
                places[role], rivals = found[0], sorted({headings[i] for i in found})
                if len({rival if role in "xyz" else rival.lower() for rival in rivals}) > 1:
                    doubt = f"the columns {rivals} could each be {role}. "
                    doubt += f"Choose with columns={{{role!r}: {rivals[0]!r}}}."
                break
    if not is_enough(places):
        return None
    copies = {
        i: [j for j, other in enumerate(headings) if other == heading]
        for i, heading in enumerate(headings)
        if heading and headings.index(heading) == i and i not in columns.values()
    }
    return Layout(program, headings, places, copies, doubt)


def _may_be(role: str, heading: str, alone: bool) -> bool:
    """Judge by the unit: ``T (°C)`` is no time, and ``x (µm/s)`` no position."""
    unit = split_unit(heading)[1]
    if role in "xyz" and re.fullmatch(r"\w+ ?['%]", heading):
        return alone
    if unit is None or role == "track":
        return True
    if role == "frame":
        return factor(unit, "s") is None
    if role == "time":
        return is_time(unit) or normalise_heading(heading) != "t"
    return is_length(unit) or (alone and "/" not in unit) or (not alone and "." in unit)


def _without_numbering(headings: list[str]) -> list[str]:
    """Turn ``x1, y1, x2, y2`` into ``x, y, x, y``, unless one column already names the tracks."""
    stems = [_NUMBERING.sub("", heading, count=1) for heading in headings]
    names = [normalise_heading(stem) for stem in stems]
    n = {role: max(map(names.count, HEADINGS[role].split())) for role in ("track", "x", "y")}
    if not n["x"] == n["y"] > 1 or n["track"] == 1:
        return headings
    return [s if stems.count(s) == n["x"] else h for s, h in zip(stems, headings, strict=True)]


def is_enough(places: Mapping[str, object]) -> bool:
    """Tell whether these roles make a table of tracks."""
    return "x" in places and ("frame" in places or "time" in places)


def as_roles(columns: Columns) -> Roles:
    """Accept the roles as a mapping, or as a list in the order of the columns."""
    if isinstance(columns, str):
        raise TypeError(f"columns must be a list or a dict, got the text {columns!r}")
    if isinstance(columns, Mapping):
        given = list(columns.items())
    else:
        listed = enumerate([] if columns is None else columns)
        given = [(name, place) for place, name in listed if name not in (None, "", "_")]
    roles: Roles = {}
    for name, column in given:
        plain = normalise_heading(str(name))
        role = next(
            (r for r in ROLES if plain in HEADINGS.get(r, normalise_heading(r)).split()), None
        )
        if role is None or role in roles:
            raise ValueError(
                f"columns has {name!r}, but takes each of {ROLES} at most once, and None for a "
                "column to skip"
            )
        is_valid = isinstance(column, str) or (isinstance(column, int) and column >= 0)
        if column is not None and (not is_valid or column in roles.values()):
            raise ValueError(f"columns must give {role} its own heading or place, got {column!r}")
        roles[role] = column.strip() if isinstance(column, str) else column
    if not isinstance(columns, Mapping) and roles:  # a list is complete: no role is looked for
        return dict.fromkeys(HEADINGS) | roles
    return roles
