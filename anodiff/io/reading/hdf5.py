"""Read tables from HDF5 files, as pandas and trackpy save them.

pandas' own reader loads the pickles in a file, which could run code, so the data are read with h5py
instead. pandas has two layouts. Both gather the columns of one type into a *block*:

- The "fixed" layout, the default, is a group with an array of headings and an array of values for
  each block.
- The "table" layout is one dataset of records, with a field for each block. Datasets of records
  that other programs wrote are read in the same way.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from anodiff.io.reading.binary import choose_variable, explain_library_errors, spots_from_dataframe
from anodiff.io.reading.headings import UserColumns, find_layout
from anodiff.io.reading.spots import Spots
from anodiff.utils.validation import Array

# What pandas stores as the name of an index that has none.
_PICKLED_NONE = b"N."


def read_hdf5(path: Path, user_columns: UserColumns, name: str | None) -> Spots:
    """Read the table whose key is `name`, or else the only one that holds tracks."""
    with explain_library_errors("HDF5"):
        tables = _read_tables(path)
    recognised = [key for key, table in tables.items() if find_layout(list(table), user_columns)]
    key = choose_variable(recognised or list(tables), tables, name)
    return spots_from_dataframe(tables[key], user_columns)


def _read_tables(path: Path) -> dict[str, pd.DataFrame]:
    """Return every table by its key. trackpy's store has one for each frame, which are joined."""
    import h5py  # An optional dependency.

    tables: dict[str, pd.DataFrame] = {}

    def collect(key: str, node: Any) -> None:
        if node.attrs.get("pandas_type") == b"frame":
            tables[key] = pd.DataFrame(_read_fixed_layout(node))
        elif isinstance(node, h5py.Dataset) and node.dtype.names:
            tables[key.removesuffix("/table")] = pd.DataFrame(_read_records(node))

    with h5py.File(path) as file:
        file.visititems(collect)

    frames = [table for key, table in tables.items() if re.fullmatch(r"Frame_\d+", key)]
    if frames:
        return {"frames": pd.concat(frames)}
    return tables


def _read_fixed_layout(group: Any) -> dict[str, Array]:
    """Return the columns of a table in the fixed layout, by heading."""
    columns = _read_named_index(group)
    for block in range(group.attrs["nblocks"]):
        headings = group[f"block{block}_items"][:].astype(str)
        dataset = group[f"block{block}_values"]
        if dataset.dtype == object:
            raise ValueError("pandas pickles a column of text")
        values = _restore_type(dataset[:], dataset.attrs.get("value_type", b""))
        columns.update(zip(headings, values.T, strict=True))
    return columns


def _read_named_index(group: Any) -> dict[str, Array]:
    """Return the levels of the row index that have names, as columns.

    A simple index is the dataset ``axis1``. Level 0 of a MultiIndex has its distinct values in
    ``axis1_level0``, and the position among them of each row's value in ``axis1_label0``.
    """
    columns = {}
    for key, dataset in group.items():
        if not re.fullmatch(r"axis1(_level\d+)?", key) or dataset.attrs["name"] == _PICKLED_NONE:
            continue
        values = _restore_type(dataset[:], dataset.attrs["kind"])
        if "level" in key:
            codes = group[key.replace("level", "label")][:]
            values = values[codes]
        columns[dataset.attrs["name"].decode()] = values
    return columns


def _read_records(dataset: Any) -> dict[str, Array]:
    """Return the columns of a dataset of records, by heading."""
    columns: dict[str, Array] = {}
    for field in dataset.dtype.names:
        type_name = dataset.attrs.get(f"{field}_dtype", b"")
        if type_name == b"bool":
            continue  # h5py cannot read PyTables' blocks of bits.

        # pandas lists a block's headings in a pickle that is plain text, each after a "V".
        pickled_headings = dataset.attrs.get(f"{field}_kind", b"").decode()
        headings = re.findall("V(.*)\n", pickled_headings) or [field]
        values = _restore_type(dataset[field], type_name).reshape(len(dataset), -1)
        columns.update(zip(headings, values.T, strict=False))
    return columns


def _restore_type(values: Array, type_name: bytes) -> Array:
    """Turn bytes into text, and integers into the dates or durations that `type_name` describes."""
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8")
    # A type such as "datetime64[ns, UTC]" is read without its time zone.
    time_type = re.match(r"(\w+64)\[(\w+)", type_name.decode("latin-1"))
    if time_type:
        return values.view(f"{time_type[1]}[{time_type[2]}]")
    return values
