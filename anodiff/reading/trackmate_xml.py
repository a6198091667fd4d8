"""TrackMate's two XML forms: the simple export of tracks, and the full saved session."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

# The attributes to keep of each element; a detection is a spot of the simple form.
_WANTED = {
    "detection": ("t", "x", "y", "z"),
    "Spot": ("ID", "FRAME", "POSITION_T", "POSITION_X", "POSITION_Y", "POSITION_Z"),
    "Edge": ("SPOT_SOURCE_ID", "SPOT_TARGET_ID"),
    "TrackID": ("TRACK_ID",),
}


def read_trackmate_xml(path: Path) -> tuple[pd.DataFrame, Any]:
    """Return the spots, and the links between them (pairs of rows) if the file has any."""
    try:
        elements, header = _scan(path)
    except DefusedXmlException:
        raise ValueError("the XML declares entities, which TrackMate never writes") from None
    except ParseError as error:
        raise ValueError(f"the XML is cut off or damaged ({error})") from None
    if "Tracks" in header:
        spots = elements["detection"].set_axis(["track", "frame", "x", "y", "z"], axis=1)
        root = header["Tracks"]
        spots.attrs = {
            "format": "TrackMate tracks XML",
            "dt": float(root.get("frameInterval", 0)) or None,
            "space_unit": root.get("spaceUnits"),
            "time_unit": root.get("timeUnits"),
        }
        return spots, None
    if "Model" not in header:
        raise ValueError("this XML is not TrackMate's: it has neither <Tracks> nor <Model>")
    spots = elements["Spot"].set_axis(["track", "id", "frame", "time", "x", "y", "z"], axis=1)
    edges, ids = elements["Edge"], pd.Index(spots.pop("id"))
    links = np.column_stack([ids.get_indexer(edges[end]) for end in _WANTED["Edge"]])
    if (links < 0).any():
        raise ValueError("the XML links a spot that it does not hold")
    track = np.full(len(spots), np.nan)
    track[links] = edges[["track"]].to_numpy()
    hidden = np.isfinite(track) & ~np.isin(track, elements["TrackID"]["TRACK_ID"])
    hidden &= "FilteredTracks" in header
    spots = spots.assign(track=track)[~hidden]
    spots.attrs = {
        "format": "TrackMate session XML",
        "space_unit": header["Model"].get("spatialunits"),
        "time_unit": header["Model"].get("timeunits"),
        "dropped": {"in a track that TrackMate filtered out": int(hidden.sum())},
    }
    return spots, links[~hidden[links[:, 0]]]


def _scan(path: Path) -> tuple[dict[str, pd.DataFrame], dict[str, dict[str, str]]]:
    values = {tag: array("d") for tag in _WANTED}
    header, track = {}, -1.0
    with path.open("rb") as file:
        for event, element in iterparse(file, events=("start", "end")):
            tag = element.tag
            if event == "end":
                element.clear()  # keeps the memory to that of the numbers
            elif tag in _WANTED:
                row = (float(element.get(name, "nan")) for name in _WANTED[tag])
                values[tag].extend((track, *row))
            elif tag in ("particle", "Track"):
                track = float(element.get("TRACK_ID", track + 1))
            elif tag in ("Tracks", "Model", "FilteredTracks"):
                header[tag] = dict(element.attrib)
    tables = {
        tag: pd.DataFrame(np.reshape(values[tag], (-1, 1 + len(names))), columns=["track", *names])
        for tag, names in _WANTED.items()
    }
    return tables, header
