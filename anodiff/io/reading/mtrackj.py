"""Read MTrackJ's data file (``.mdf``).

A line that starts with ``Cluster`` or ``Track`` opens a group of tracks or a track, and gives its
number. Each line ``Point id x y z frame channel`` belongs to the track that was opened last.
"""

from typing import IO

import pandas as pd

from anodiff.io.reading.spots import Spots
from anodiff.io.reading.text import quote_line

_NUMERIC_COLUMNS = ["x", "y", "z", "frame"]


def is_mtrackj(start: str) -> bool:
    """Tell whether a file starts with a line such as "MTrackJ 1.5.1 Data File"."""
    first_line = start.partition("\n")[0]
    return first_line.startswith("MTrackJ") and "Data File" in first_line


def read_mtrackj(file: IO[str]) -> Spots:
    """Read every point. If there are several clusters, track 7 of cluster 2 is named ``2/7``."""
    spots = pd.DataFrame(_read_points(file), columns=["cluster", "track", *_NUMERIC_COLUMNS])
    spots = spots.astype(dict.fromkeys(_NUMERIC_COLUMNS, float))
    clusters = spots.pop("cluster")

    # MTrackJ numbers slices from 1, so z is 1 throughout in a two-dimensional movie.
    if (spots["z"] == 1).all():
        del spots["z"]
    if clusters.nunique() > 1:
        spots["track"] = clusters + "/" + spots["track"]
    return Spots(spots, {"format": "MTrackJ"}, {"cluster": clusters})


def _read_points(file: IO[str]) -> list[tuple]:
    """Return the cluster, track, x, y, z and frame of each point."""
    cluster = "1"
    track = ""
    points: list[tuple] = []
    for line_number, line in enumerate(file, start=1):
        if not line.strip():
            continue
        keyword, *cells = line.split()
        if keyword == "End":
            return points

        try:
            if keyword == "Cluster":
                cluster = cells[0]
            elif keyword == "Track":
                track = cells[0]
            elif keyword == "Point":
                x, y, z, frame = map(float, cells[1:5])
                points.append((cluster, track, x, y, z, frame))
        except (IndexError, ValueError):
            raise ValueError(
                f"line {line_number} is cut off or damaged: {quote_line(line)}."
            ) from None
    raise ValueError("the file is cut off: it lacks the line 'End of MTrackJ Data File'.")
