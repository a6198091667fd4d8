"""Read MATLAB files: the struct arrays of u-track and Spot-On, structs of columns, and matrices."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from anodiff.io.reading.binary import choose_variable, explain_library_errors, spots_from_matrices
from anodiff.io.reading.fields import fields_hold_tracks, spots_from_fields
from anodiff.io.reading.formats import HEADINGS
from anodiff.io.reading.headings import UserColumns, normalise_heading
from anodiff.io.reading.spots import Spots
from anodiff.tracks.container import AXES, ERRORS

# The field in which u-track stores a track, and the values that it holds for each frame.
_UTRACK_FIELD = "tracksCoordAmpCG"
_UTRACK_VALUES = [*AXES, "amplitude", *ERRORS, "amplitude_error"]

# The name under which the table that all the variables form together can be chosen.
ALL_VARIABLES = "all variables"

# A function that extracts the spots from the value of one variable.
_Reader = Callable[[Any, UserColumns], Spots]


def read_matlab(path: Path, is_hdf5: bool, user_columns: UserColumns, name: str | None) -> Spots:
    """Read the variable that has this `name`, or else the only one that holds tracks.

    `is_hdf5` is true for a file that was saved with ``-v7.3``.
    """
    variables = _load_variables(path, is_hdf5)
    choices = {**variables, ALL_VARIABLES: variables}
    readers = {}
    for key, value in choices.items():
        reader = _find_reader(key, value, user_columns) if name in (None, key) else None
        if reader is not None:
            readers[key] = reader

    # Any matrix might hold tracks, so matrices count only if nothing else does.
    recognised = [key for key, reader in readers.items() if reader is not _read_matrices]
    key = choose_variable(recognised or list(readers), variables, name)
    try:
        return readers[key](choices[key], user_columns)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"the variable {key} is not laid out as expected ({error}).") from None


def _load_variables(path: Path, is_hdf5: bool) -> dict[str, Any]:
    """Load all the variables. A struct becomes a dict, and arrays lose their axes of length 1."""
    with explain_library_errors("MATLAB"):
        if is_hdf5:
            from pymatreader import read_mat  # An optional dependency.

            contents = read_mat(str(path))
        else:
            contents = loadmat(path, simplify_cells=True)
    return {key: value for key, value in contents.items() if not key.startswith("__")}


def _find_reader(key: str, value: Any, user_columns: UserColumns) -> _Reader | None:
    """Return the function that reads a variable, or None if the variable cannot hold tracks."""
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict) and key != ALL_VARIABLES:
        if _UTRACK_FIELD in first:
            return _read_utrack
        is_struct_array = isinstance(value, list) and "xy" in first
        if is_struct_array or _is_spot_on_track(first):
            return _read_spot_on
    if isinstance(value, dict) and fields_hold_tracks(value, user_columns):
        return spots_from_fields
    if isinstance(first, dict):
        return None

    cells = value if _is_cell_array(value) else [value]
    for cell in cells:
        array = np.asarray(cell)
        if array.ndim == 2 and array.dtype.kind in "fiu":
            return _read_matrices
    return None


def _is_spot_on_track(struct: dict[str, Any]) -> bool:
    """Tell one of Spot-On's structs from a struct of columns, which names each point's track."""
    if "xy" not in struct or "Frame" not in struct:
        return False
    for field, value in struct.items():
        is_column = isinstance(value, np.ndarray) and value.size > 1
        if is_column and normalise_heading(field) in HEADINGS["track"]:
            return False
    return True


def _is_cell_array(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)


def _as_struct_list(structs: Any, field: str) -> list[dict[str, Any]]:
    """Return a struct array, one of whose fields is `field`, as a list with a dict for each struct.

    SciPy loads it as such a list, but pymatreader loads it as a dict of lists. Both load a single
    struct as one dict.
    """
    if not isinstance(structs, dict):
        return structs
    if not isinstance(structs[field], list):
        return [structs]
    rows = zip(*structs.values(), strict=True)
    return [dict(zip(structs, row, strict=True)) for row in rows]


def _read_matrices(value: Any, user_columns: UserColumns) -> Spots:
    return spots_from_matrices(value, user_columns, "MATLAB matrix")


def _read_utrack(structs: Any, user_columns: UserColumns) -> Spots:
    """Read u-track's ``tracksFinal``, which has a struct for each track.

    A track that splits or merges has several segments. Its matrix has a row for each segment, in
    which the `_UTRACK_VALUES` of successive frames follow each other, with NaN where the segment is
    absent. The first column of ``seqOfEvents`` gives the frames at which segments start and end.
    """
    columns = ["track", "segment", "frame", *_UTRACK_VALUES]
    parts = [np.empty((0, len(columns)))]
    n_earlier_segments = 0
    for number, struct in enumerate(_as_struct_list(structs, _UTRACK_FIELD), start=1):
        matrix = np.atleast_2d(struct[_UTRACK_FIELD])
        n_segments = len(matrix)
        values = matrix.reshape(n_segments, -1, len(_UTRACK_VALUES))
        segments, frame_offsets = np.nonzero(np.isfinite(values[..., 0]))

        first_frame = np.atleast_2d(struct["seqOfEvents"])[:, 0].min()
        track = np.full(len(segments), number)
        labels = [track, n_earlier_segments + segments, first_frame + frame_offsets]
        parts.append(np.column_stack([*labels, values[segments, frame_offsets]]))
        n_earlier_segments += n_segments

    spots = pd.DataFrame(np.concatenate(parts), columns=columns)
    others = {heading: spots.pop(heading) for heading in ("amplitude", "amplitude_error")}
    return Spots(spots, {"format": "u-track"}, others)


def _read_spot_on(structs: Any, user_columns: UserColumns) -> Spots:
    """Read Spot-On's ``trackedPar``: for each track, ``xy``, ``Frame`` and often ``TimeStamp``."""
    tracks = _as_struct_list(structs, "xy")
    positions = [np.reshape(track["xy"], (-1, 2)) for track in tracks]
    lengths = [len(xy) for xy in positions]

    def join(field: str) -> np.ndarray:
        return np.concatenate([np.ravel(track[field]) for track in tracks]).astype(float)

    spots = pd.DataFrame(np.concatenate(positions), columns=["x", "y"])
    spots["track"] = np.repeat(np.arange(1, len(tracks) + 1), lengths)
    spots["frame"] = join("Frame")
    if "TimeStamp" in tracks[0]:
        spots["time"] = join("TimeStamp")
    return Spots(spots, {"format": "Spot-On"})
