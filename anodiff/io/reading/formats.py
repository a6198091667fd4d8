"""The headings that each role may have, and the tables that particular programs write.

All headings here are *normalised*: they are in lower case, with no unit, spaces or punctuation
(see `headings.normalise_heading`).
"""

from collections.abc import Mapping
from typing import NamedTuple

from anodiff.tracks.container import AXES, ERRORS

# What a column can mean.
ROLES = ("track", "frame", "time", *AXES, *ERRORS)

# fmt: off
_TRACK_HEADINGS = (
    "track", "trackid", "trackn", "trackno", "tracknr", "tracknumber", "trackindex", "trackidx",
    "trackname", "particle", "particleid", "trajectory", "trajectoryid", "traj", "trajid",
    "trajidx", "trajnumber", "tid", "cell", "cellid", "object", "objectid",
    "individuallocalidentifier", "individual", "animal", "animalid", "id",
)
_FRAME_HEADINGS = (
    "frame", "framenumber", "frameno", "framenr", "frameindex", "frameidx", "frameid", "frames",
    "slice", "slicen", "timesamplen", "timepoint", "timeindex",
)
_TIME_HEADINGS = ("time", "t", "positiont", "times", "timestamp", "elapsedtime")

# The name of the axis takes the place of the braces.
_COORDINATE_TEMPLATES = (
    "{}", "position{}", "{}position", "pos{}", "{}pos", "centre{}", "center{}", "centroid{}",
    "{}coord", "{}coordinate", "{}centroid", "location{}", "{}m",
)
# fmt: on

# Coordinates under these headings are in degrees on the globe.
GEOGRAPHIC_HEADINGS = {
    "x": ("longitude", "locationlong", "lon", "long", "lng"),
    "y": ("latitude", "locationlat", "lat"),
}


def _coordinate_headings(axis: str) -> tuple[str, ...]:
    cartesian = [template.format(axis) for template in _COORDINATE_TEMPLATES]
    return (*cartesian, *GEOGRAPHIC_HEADINGS.get(axis, ()))


# The headings of each role. If a table has several of them, the first one listed is used.
HEADINGS = {
    "track": _TRACK_HEADINGS,
    "frame": _FRAME_HEADINGS,
    "time": _TIME_HEADINGS,
    "x": _coordinate_headings("x"),
    "y": _coordinate_headings("y"),
    "z": _coordinate_headings("z"),
}

# Reasons for dropping rows, which both the tables and the XML of these programs can give.
FILTERED_BY_TRACKMATE = "in a track that TrackMate filtered out"
INTERPOLATED_BY_ICY = "interpolated by Icy"


class DropRule(NamedTuple):
    """Rows that have `value` under `heading` are dropped, and counted under `reason`."""

    heading: str
    value: int
    reason: str


class Format(NamedTuple):
    """The table that one program writes.

    Attributes
    ----------
    name : str
        What ``attrs["format"]`` reports.
    signature : set of str
        A table has this format if it has all these headings.
    headings : mapping
        The program's own headings for some roles, which replace those in `HEADINGS`.
    drop_rule : DropRule or None
        How the program marks rows that are not measurements.
    units : mapping
        The units of some roles, which the program uses without stating them.
    """

    name: str
    signature: set[str]
    headings: Mapping[str, tuple[str, ...]] = {}
    drop_rule: DropRule | None = None
    units: Mapping[str, str] = {}


# The first format that matches is used. The last one matches every table.
FORMATS = (
    Format(
        "TrackMate table",
        signature={"positiont", "positionx"},
        headings={"track": ("trackid",)},
        drop_rule=DropRule("trackvisible", 0, FILTERED_BY_TRACKMATE),
    ),
    Format(
        "Imaris",
        signature={"positionx", "collection"},
        headings={
            "track": ("trackid", "parent"),
            "frame": ("timeindex", "time"),
            "time": ("birth", "time"),
        },
    ),
    Format("ImageJ manual tracking", signature={"trackn", "slicen"}),
    Format("MOSAIC", signature={"trajectory", "npscore"}),
    Format("quot or saspt", signature={"trajectory", "frame", "y", "x"}),
    Format("trackpy", signature={"particle", "frame"}),
    Format("AnDi 2 or FreeTrace", signature={"trajidx", "frame"}),
    Format("PALMTracer", signature={"plane", "centroidx"}, headings={"frame": ("plane",)}),
    Format(
        "PALMTracer", signature={"plane", "integratedintensity"}, headings={"frame": ("plane",)}
    ),
    Format(
        "MINFLUX",
        signature={"tid", "tim"},
        headings={"time": ("tim",)},
        drop_rule=DropRule("vld", 0, "not valid"),
        units={"x": "nm", "time": "s"},
    ),
    Format(
        "Pylake",
        signature={"coordinate", "time"},
        headings={"frame": ("time",), "x": ("position", "coordinate")},
    ),
    Format("MTrackJ or MotilityLab table", signature={"tid", "pid"}),
    Format("DeepLabCut", signature={"coords", "likelihood"}, headings={"frame": ("coords",)}),
    Format(
        "Icy table",
        signature={"t", "x", "virtual"},
        headings={"frame": ("t",)},
        drop_rule=DropRule("virtual", 1, INTERPOLATED_BY_ICY),
    ),
    Format("plain table", signature=set()),
)


# TrackMate's tables that hold no positions of spots, and the headings that identify each.
TRACKMATE_SUMMARY_TABLES = {
    "Tracks": {"trackid", "numberspots"},
    "Edges": {"spotsourceid", "spottargetid"},
}


def identify_format(names: list[str]) -> Format:
    """Return the format of a table that has these normalised headings."""
    present = set(names)
    return next(candidate for candidate in FORMATS if candidate.signature <= present)
