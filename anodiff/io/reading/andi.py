"""Read the text format of the first AnDi challenge.

Each line is one track, written as ``dim;x1;...;xn;y1;...;yn;z1;...;zn``. There is no header.
"""

import re
from typing import IO

import numpy as np
import pandas as pd

from anodiff.io.reading.spots import Spots
from anodiff.tracks.container import AXES
from anodiff.utils.validation import Array

ANDI_FORMAT = "AnDi"

# The challenge's tracks have at least ten points, which distinguishes a line of this format from a
# row of a table that has no header. The dimension may be written as 2, 2.0 or 2.000e+00.
_DIMENSION = r"[123](\.0*)?(e\+0+)?"
_TEN_VALUES = r"(; ?([-+.\de]+|nan)){10}"
_START_OF_FILE = re.compile(_DIMENSION + _TEN_VALUES, re.IGNORECASE)


def is_andi(start: str) -> bool:
    """Tell whether a file that starts with this text is in the challenge's format."""
    return bool(_START_OF_FILE.match(start))


def read_andi(file: IO[str]) -> Spots:
    """Read every track. Tracks may differ in dimension, and have NaN in an axis that they lack."""
    tracks = []
    for line_number, line in enumerate(file, start=1):
        content = line.strip().rstrip(";")
        if content:
            tracks.append(_parse_track(content, line_number))

    table = pd.DataFrame(np.hstack(tracks).T, columns=list(AXES))
    lengths = [track.shape[1] for track in tracks]
    table["track"] = np.repeat(np.arange(len(tracks)), lengths)
    table["frame"] = table.groupby("track").cumcount()
    return Spots(table, {"format": ANDI_FORMAT})


def _parse_track(line: str, line_number: int) -> Array:
    """Return the coordinates on one line, with shape (3, n_points)."""
    try:
        numbers = np.array(line.split(";"), dtype=float)
    except ValueError as error:
        raise ValueError(f"line {line_number} is cut off or damaged ({error}).") from None

    dim = float(numbers[0])
    values = numbers[1:]
    if dim not in (1, 2, 3) or len(values) == 0 or len(values) % dim != 0:
        raise ValueError(
            f"line {line_number} is cut off or damaged: {len(values)} values do not make a "
            f"track of dimension {dim:g}."
        )

    coordinates = values.reshape(int(dim), -1)
    padded = np.full((len(AXES), coordinates.shape[1]), np.nan)
    padded[: len(coordinates)] = coordinates
    return padded
