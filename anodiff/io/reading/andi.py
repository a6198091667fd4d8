"""The AnDi challenge's text format: a track per line, as ``dim;x1;…;xn;y1;…;yn;z1;…;zn``."""

import re
from typing import IO

import numpy as np
import pandas as pd

from anodiff.io.reading.spots import Spots

# The challenge's tracks have ten points or more, which tells them from a table with no header.
_START = re.compile(r"[123](\.0*)?(e\+0+)?(; ?([-+.\de]+|nan)){10}", re.IGNORECASE)


def is_andi(start: str) -> bool:
    """Tell whether the file starts as the challenge's do."""
    return bool(_START.match(start))


def read_andi(file: IO[str]) -> Spots:
    """Return the points of every line. A track has NaN in any axis that it lacks."""
    tracks = []
    for number, line in enumerate(file, start=1):
        if not line.strip().strip(";"):
            continue
        try:
            dim, *values = np.array(line.strip().rstrip(";").split(";"), dtype=float).tolist()
        except ValueError as error:
            raise ValueError(f"line {number} is cut off or damaged: {error}") from None
        if dim not in (1, 2, 3) or len(values) % dim or not values:
            raise ValueError(
                f"line {number} is cut off or damaged: {len(values)} values do not make a "
                f"track of dimension {dim:g}"
            )
        tracks.append(np.reshape(values, (int(dim), -1)))
    sizes = [track.shape[1] for track in tracks]
    axes = np.hstack([np.pad(t, [(0, 3 - len(t)), (0, 0)], constant_values=np.nan) for t in tracks])
    table = pd.DataFrame(dict(zip("xyz", axes, strict=True)))
    table["track"] = np.repeat(np.arange(len(tracks)), sizes)
    table["frame"] = table.groupby("track").cumcount()
    return Spots(table, {"format": "AnDi"})
