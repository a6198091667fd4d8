"""Tracks in XML: TrackMate's export and its saved session, Icy's, and the ISBI challenge's."""

from array import array
from typing import IO

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from anodiff.io.reading.branches import segments_from_links
from anodiff.io.reading.headings import FILTERED, INTERPOLATED
from anodiff.io.reading.spots import Spots

# The attributes to keep of each element. All but TrackMate's session call a spot a detection.
_WANTED = {
    "detection": ("t", "x", "y", "z", "type"),
    "Spot": ("ID", "FRAME", "POSITION_T", "POSITION_X", "POSITION_Y", "POSITION_Z"),
    "Edge": ("SPOT_SOURCE_ID", "SPOT_TARGET_ID"),
    "TrackID": ("TRACK_ID",),
}
_LISTS = {
    "Tracks": "TrackMate tracks XML",
    "trackgroup": "Icy XML",
    "TrackContestISBI2012": "ISBI 2012 XML",
}
_VIRTUAL = 2  # Icy's type for a detection that fills a gap


def read_xml(file: IO[str]) -> Spots:
    try:
        elements, header = _scan(file)
    except DefusedXmlException:
        raise ValueError("the XML declares entities, which no tracker writes") from None
    except ParseError as error:
        raise ValueError(f"the XML is cut off or damaged ({error})") from None
    if "Model" in header:
        return _session(elements, header)
    if not (tag := next((tag for tag in _LISTS if tag in header), None)):
        raise ValueError("this XML is not TrackMate's, Icy's or the ISBI challenge's")
    spots = elements["detection"].rename(columns={"t": "frame"})
    virtual = spots.pop("type") == _VIRTUAL
    attrs = {
        "format": _LISTS[tag],
        "dt": float(header[tag].get("frameInterval", 0)) or None,
        "space_unit": header[tag].get("spaceUnits"),
        "time_unit": header[tag].get("timeUnits"),
        "dropped": {INTERPOLATED: int(virtual.sum())},
    }
    return Spots(spots[~virtual], attrs)


def _session(elements: dict[str, pd.DataFrame], header: dict[str, dict[str, str]]) -> Spots:
    spots = elements["Spot"].set_axis(["track", "id", "frame", "time", "x", "y", "z"], axis=1)
    edges, ids = elements["Edge"], pd.Index(spots.pop("id"))
    if not ids.is_unique:
        raise ValueError("the XML gives two spots the same ID")
    links = np.column_stack([ids.get_indexer(edges[end]) for end in _WANTED["Edge"]])
    if (links < 0).any():
        raise ValueError("the XML links a spot that it does not hold")
    track = np.full(len(spots), np.nan)
    track[links] = edges[["track"]].to_numpy()
    hidden = np.isfinite(track) & ~np.isin(track, elements["TrackID"]["TRACK_ID"])
    hidden &= "FilteredTracks" in header
    spots = spots.assign(track=track, segment=segments_from_links(spots["frame"].to_numpy(), links))
    attrs = {
        "format": "TrackMate session XML",
        "space_unit": header["Model"].get("spatialunits"),
        "time_unit": header["Model"].get("timeunits"),
        "dropped": {FILTERED: int(hidden.sum())},
    }
    return Spots(spots[~hidden], attrs)


def _scan(file: IO[str]) -> tuple[dict[str, pd.DataFrame], dict[str, dict[str, str]]]:
    values = {tag: array("d") for tag in _WANTED}
    header, track = {}, -1.0
    for event, element in iterparse(file, events=("start", "end")):
        tag = element.tag
        if event == "end":
            element.clear()  # keeps the memory to that of the numbers
        elif tag in _WANTED:
            values[tag].extend((track, *(float(element.get(key, "nan")) for key in _WANTED[tag])))
        elif tag in ("particle", "Track", "track"):
            track = float(element.get("TRACK_ID", track + 1))
        elif tag in (*_LISTS, "Model", "FilteredTracks"):
            header[tag] = dict(element.attrib)
    tables = {
        tag: pd.DataFrame(np.reshape(values[tag], (-1, 1 + len(names))), columns=["track", *names])
        for tag, names in _WANTED.items()
    }
    return tables, header
