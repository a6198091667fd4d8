"""Read tracks from XML, which comes in two layouts.

TrackMate's export, Icy and the ISBI 2012 challenge list the ``detection`` elements of each track.
A saved TrackMate session lists all ``Spot`` elements first, and then gives each track as the
``Edge`` elements that link its spots, so a track can split or merge.
"""

from array import array
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from anodiff.io.reading.branches import segments_from_links
from anodiff.io.reading.formats import FILTERED_BY_TRACKMATE, INTERPOLATED_BY_ICY
from anodiff.io.reading.spots import Spots

# For each element that holds data, the attributes to read and the names of their columns.
_DATA_ELEMENTS = {
    "detection": {"t": "frame", "x": "x", "y": "y", "z": "z", "type": "type"},
    "Spot": {
        "ID": "id",
        "FRAME": "frame",
        "POSITION_T": "time",
        "POSITION_X": "x",
        "POSITION_Y": "y",
        "POSITION_Z": "z",
    },
    "Edge": {"SPOT_SOURCE_ID": "source", "SPOT_TARGET_ID": "target"},
    "TrackID": {"TRACK_ID": "id"},  # A track that passed TrackMate's filters.
}

# The elements that open a track.
_TRACK_ELEMENTS = ("particle", "Track", "track")

# The element that encloses the lists of detections identifies the format.
_LIST_FORMATS = {
    "Tracks": "TrackMate tracks XML",
    "trackgroup": "Icy XML",
    "TrackContestISBI2012": "ISBI 2012 XML",
}
_HEADER_ELEMENTS = (*_LIST_FORMATS, "Model", "FilteredTracks")

# The type that Icy gives to a detection that it interpolated to fill a gap.
_ICY_VIRTUAL_TYPE = 2


class _Document(NamedTuple):
    """What was collected from the XML, by the name of the element."""

    tables: dict[str, pd.DataFrame]  # A row for each data element, with the track it stands in.
    headers: dict[str, dict[str, str]]  # The attributes of each header element that is present.


def read_xml(file: IO[str]) -> Spots:
    """Read the spots of any of the supported layouts."""
    try:
        document = _parse(file)
    except DefusedXmlException:
        raise ValueError(
            "the XML declares entities, which no tracker writes and which are unsafe to expand."
        ) from None
    except ParseError as error:
        raise ValueError(f"the XML is cut off or damaged ({error}).") from None

    if "Model" in document.headers:
        return _read_session(document)
    for tag, file_format in _LIST_FORMATS.items():
        if tag in document.headers:
            return _read_detections(document, document.headers[tag], file_format)
    raise ValueError("this XML is not TrackMate's, Icy's or the ISBI challenge's.")


def _read_detections(document: _Document, header: dict[str, str], file_format: str) -> Spots:
    spots = document.tables["detection"]
    is_interpolated = spots.pop("type") == _ICY_VIRTUAL_TYPE
    attrs = {
        "format": file_format,
        "dt": float(header.get("frameInterval", 0)) or None,
        "space_unit": header.get("spaceUnits"),
        "time_unit": header.get("timeUnits"),
        "dropped": {INTERPOLATED_BY_ICY: int(is_interpolated.sum())},
    }
    return Spots(spots[~is_interpolated], attrs)


def _read_session(document: _Document) -> Spots:
    spots = document.tables["Spot"]
    edges = document.tables["Edge"]
    links = _linked_rows(pd.Index(spots.pop("id")), edges)

    # Both spots of an edge belong to the edge's track. A spot with no edge is in no track.
    track = np.full(len(spots), np.nan)
    track[links] = edges[["track"]].to_numpy()
    segments = segments_from_links(spots["frame"].to_numpy(), links)
    spots = spots.assign(track=track, segment=segments)

    is_filtered_out = np.zeros(len(spots), dtype=bool)
    if "FilteredTracks" in document.headers:
        kept_tracks = document.tables["TrackID"]["id"]
        is_filtered_out = np.isfinite(track) & ~np.isin(track, kept_tracks)

    model = document.headers["Model"]
    attrs = {
        "format": "TrackMate session XML",
        "space_unit": model.get("spatialunits"),
        "time_unit": model.get("timeunits"),
        "dropped": {FILTERED_BY_TRACKMATE: int(is_filtered_out.sum())},
    }
    return Spots(spots[~is_filtered_out], attrs)


def _linked_rows(spot_ids: pd.Index, edges: pd.DataFrame) -> np.ndarray:
    """Return the rows of the two spots that each edge links, with shape (n_edges, 2)."""
    if not spot_ids.is_unique:
        raise ValueError("the XML is damaged: it gives two spots the same ID.")
    sources = spot_ids.get_indexer(edges["source"])
    targets = spot_ids.get_indexer(edges["target"])
    links = np.column_stack([sources, targets])
    if (links < 0).any():
        raise ValueError("the XML is damaged: it links a spot that it does not contain.")
    return links


def _parse(file: IO[str]) -> _Document:
    """Collect the data in one pass. Only the numbers stay in memory, since sessions are large."""
    values = {tag: array("d") for tag in _DATA_ELEMENTS}
    headers = {}
    track = -1.0
    for event, element in iterparse(file, events=("start", "end")):
        tag = element.tag
        if event == "end":
            element.clear()
        elif tag in _DATA_ELEMENTS:
            numbers = [float(element.get(name, "nan")) for name in _DATA_ELEMENTS[tag]]
            values[tag].extend([track, *numbers])
        elif tag in _TRACK_ELEMENTS:
            # Tracks that have no TRACK_ID are numbered from 0.
            track = float(element.get("TRACK_ID", track + 1))
        elif tag in _HEADER_ELEMENTS:
            headers[tag] = dict(element.attrib)

    tables = {}
    for tag, attributes in _DATA_ELEMENTS.items():
        columns = ["track", *attributes.values()]
        rows = np.reshape(values[tag], (-1, len(columns)))
        tables[tag] = pd.DataFrame(rows, columns=columns)
    return _Document(tables, headers)
