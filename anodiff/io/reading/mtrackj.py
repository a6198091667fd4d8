"""MTrackJ's data file: lines that open a cluster or a track, and ``Point id x y z t c``."""

from typing import IO

import pandas as pd

from anodiff.io.reading.spots import Spots


def read_mtrackj(file: IO[str]) -> Spots:
    opened, points = {"Cluster": "1", "Track": ""}, []
    for number, line in enumerate(file, start=1):
        kind, *cells = line.split() or [""]
        if kind == "End":
            break
        try:
            if kind in opened:
                opened[kind] = cells[0]
            elif kind == "Point":
                x, y, z, frame = map(float, cells[1:5])
                points.append((*opened.values(), frame, x, y, z))
        except (IndexError, ValueError):
            raise ValueError(f"line {number} is cut off or damaged: {line[:80]!r}") from None
    else:
        raise ValueError("the file is cut off: it lacks MTrackJ's last line")
    spots = pd.DataFrame(points, columns=["cluster", "track", "frame", "x", "y", "z"])
    spots = spots.astype(dict.fromkeys(["frame", "x", "y", "z"], float))
    if (spots["z"] == 1).all():  # the one slice of a flat film
        del spots["z"]
    if spots["cluster"].nunique() > 1:  # each numbers its own tracks
        spots["track"] = spots["cluster"] + "/" + spots["track"]
    return Spots(
        spots.drop(columns="cluster"), {"format": "MTrackJ"}, {"cluster": spots["cluster"]}
    )
