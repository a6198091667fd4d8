"""Files of numbers, not text: Parquet, HDF5, NumPy's and MATLAB's. No pickle is ever run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from anodiff.io.reading.hdf5 import hdf5_tables
from anodiff.io.reading.headings import Roles, recognise
from anodiff.io.reading.spots import Spots, find_spots
from anodiff.tracks.container import ERRORS

PICKLED = (
    "it holds a pickle, which could run code and is never opened. Save the tracks as CSV, as "
    "numbers alone, or with to_hdf(format='table')."
)


def read_parquet(path: Path, columns: Roles) -> Spots:
    table = _load("Parquet", lambda: pd.read_parquet(path, engine="pyarrow"))
    levels = [name for name in table.index.names if name and name not in table]
    table = table.reset_index(levels) if levels else table
    return _from_columns(table, columns)


def read_hdf5(path: Path, columns: Roles, name: str | None) -> Spots:
    tables = _load("HDF5", lambda: hdf5_tables(path))
    usable = [key for key, table in tables.items() if recognise(list(table), columns)]
    return _from_columns(tables[_chosen(usable or list(tables), tables, name)], columns)


def read_numpy(path: Path, columns: Roles) -> Spots:
    """Read a matrix, a stack with one for each track, or records such as MINFLUX's."""
    values = _load("NumPy", lambda: np.load(path, allow_pickle=False))
    if not values.dtype.names:
        if values.ndim not in (2, 3) or values.dtype.kind not in "fiu":
            raise ValueError(f"an array {values.shape} of {values.dtype} holds no tracks")
        return _matrices(list(values) if values.ndim == 3 else values, columns, "NumPy array")
    fields = {name: values.ravel()[name] for name in values.dtype.names}
    # MINFLUX closes in on a molecule in iterations, of which the last gives the position in metres.
    if "itr" in fields and "loc" in (fields["itr"].dtype.names or ()):
        fields["loc"] = fields["itr"]["loc"][:, -1]
    if "loc" in fields and "tid" in fields:
        fields |= zip(("x (nm)", "y (nm)", "z (nm)"), 1e9 * fields["loc"].T, strict=False)
    table = pd.DataFrame({name: column for name, column in fields.items() if column.ndim == 1})
    return _from_columns(table[table["fnl"]] if "fnl" in table else table, columns)


def read_matlab(path: Path, is_hdf5: bool, columns: Roles, name: str | None) -> Spots:
    """Read the one variable that holds tracks, or the one with this `name`."""
    found = _load("MATLAB", lambda: _hdf5(path) if is_hdf5 else loadmat(path, simplify_cells=True))
    variables = {key: value for key, value in found.items() if not key.startswith("__")}
    readers = {key: _reader(value) for key, value in variables.items() if name in (None, key)}
    usable = [key for key in readers if readers[key] in (_utrack, _spot_on)]
    key = _chosen(usable or [key for key in readers if readers[key]], variables, name)
    try:
        return readers[key](variables[key], columns)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"{key} is not laid out as expected ({error})") from None


def _chosen(usable: list[str], variables: dict[str, Any], name: str | None) -> str:
    if len(usable := [key for key in usable if name in (None, key)]) != 1:
        raise ValueError(
            f"the variables {usable} could all hold tracks. Choose one with sheet=."
            if usable
            else f"{name or 'the file'} holds no tracks; the variables are {list(variables)}"
        )
    return usable[0]


def _load(kind: str, load: Any) -> Any:
    try:
        return load()
    except ImportError:
        raise ValueError(f"this {kind} file needs: pip install 'anodiff[formats]'") from None
    except Exception as error:  # these libraries raise errors of many kinds on a damaged file
        if "pickle" in str(error):
            raise ValueError(PICKLED) from None
        raise ValueError(f"the {kind} file is cut off or damaged ({error})") from None


def _hdf5(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    return read_mat(str(path))


def _reader(value: Any) -> Any:
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict):
        return _utrack if "tracksCoordAmpCG" in first else _spot_on if "xy" in first else None
    is_cells = isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object)
    parts = [np.asarray(part) for part in (value if is_cells else [value])]
    return _matrices if any(p.ndim == 2 and p.dtype.kind in "fiu" for p in parts) else None


def _records(structs: Any, field: str) -> list[dict[str, Any]]:
    """Return a struct array as a list, whether it came as one, as one struct or as its fields."""
    if isinstance(structs, dict) and isinstance(structs[field], list):
        return [dict(zip(structs, row, strict=True)) for row in zip(*structs.values(), strict=True)]
    return [structs] if isinstance(structs, dict) else structs


def _utrack(structs: Any, _: Roles) -> Spots:
    """Read a row for each segment of a track, with x, y, z, amplitude and their errors a frame."""
    parts, n_segments = [np.empty((0, 11))], 0
    for number, track in enumerate(_records(structs, "tracksCoordAmpCG"), start=1):
        values = np.atleast_2d(track["tracksCoordAmpCG"])
        values = values.reshape(len(values), -1, 8)
        segment, age = np.nonzero(np.isfinite(values[..., 0]))
        frame = np.atleast_2d(track["seqOfEvents"])[:, 0].min() + age
        ids = [np.full(len(age), number), n_segments + segment, frame]
        parts.append(np.column_stack([*ids, values[segment, age]]))
        n_segments += len(values)
    names = ["track", "segment", "frame", "x", "y", "z", "amplitude", *ERRORS, "amplitude_error"]
    spots = pd.DataFrame(np.concatenate(parts), columns=names)
    own = ["amplitude", "amplitude_error"]
    return Spots(spots.drop(columns=own), {"format": "u-track"}, {k: spots[k] for k in own})


def _spot_on(structs: Any, _: Roles) -> Spots:
    tracks = _records(structs, "xy")
    positions = [np.reshape(track["xy"], (-1, 2)) for track in tracks]
    spots = pd.DataFrame(np.concatenate(positions), columns=["x", "y"])
    spots["track"] = np.repeat(np.arange(len(tracks)) + 1, [len(xy) for xy in positions])
    for role, field in (("frame", "Frame"), ("time", "TimeStamp")):
        if role == "frame" or field in tracks[0]:
            spots[role] = np.concatenate([np.ravel(track[field]) for track in tracks]).astype(float)
    return Spots(spots, {"format": "Spot-On"})


def _matrices(value: Any, columns: Roles, kind: str = "MATLAB matrix") -> Spots:
    """Read one matrix, or one for each track. If all columns are positions, the rows are frames."""
    is_cells = isinstance(value, list) or value.dtype == object
    parts = [np.atleast_2d(part).astype(float) for part in (value if is_cells else [value])]
    sizes = [len(part) * bool(part.size) for part in parts]
    table = pd.DataFrame(np.concatenate([part for part in parts if part.size]))
    if columns and all(columns.get(role) is None for role in ("track", "frame", "time")):
        columns = columns | {"frame": table.shape[1]}
        table[table.shape[1]] = np.concatenate([np.arange(size) for size in sizes])
    spots = _from_columns(table.set_axis([""] * table.shape[1], axis=1), columns)
    if is_cells and "track" not in spots.roles:
        spots.roles["track"] = pd.Series(np.repeat(np.arange(len(parts)) + 1, sizes))
    return Spots(spots.roles, spots.attrs | {"format": kind})


def _from_columns(table: pd.DataFrame, columns: Roles) -> Spots:
    headings = [str(heading) for heading in table]
    if not (layout := recognise(headings, columns)):
        raise ValueError(
            f"none of the {len(headings)} columns is known to be x and a frame or time. Name them "
            "in order, as in columns=['track', 'frame', 'x', 'y'], with None for any to skip."
        )
    table = table.set_axis(range(len(headings)), axis=1).reset_index(drop=True)
    for role, place in layout.places.items():
        if role != "track" and (role != "time" or table[place].dtype.kind in "fiu"):
            table[place] = table[place].astype(float)
    for place in table.columns[[dtype in ("string", "boolean") for dtype in table.dtypes]]:
        table[place] = table[place].to_numpy(object, na_value=None)  # pandas' NA defies comparison
    return find_spots(table, layout)
