"""Read tables from HDF5 files, as pandas and trackpy save them.

pandas' own reader loads the pickles in a file, which could run code, so the data are read with h5py
instead. pandas has two layouts. Both gather the columns of one type into a *block*:

- The "fixed" layout, the default, is a group with an array of headings and an array of values for
  each block.
- The "table" layout is one dataset of records, with a field for each block. Datasets of records
  that other programs wrote are read in the same way.
"""

import math
import pickletools
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from anodiff.io.reading.binary import (
    PICKLE_MESSAGE,
    UnsupportedContentError,
    choose_variable,
    explain_library_errors,
    spots_from_dataframe,
)
from anodiff.io.reading.headings import UserColumns, find_layout
from anodiff.io.reading.spots import Spots
from anodiff.utils.validation import Array

# What pandas stores as the name of an index that has none.
_PICKLED_NONE = b"N."

# trackpy's store has a table for each frame. They are joined under one key.
_FRAME_KEY = re.compile(r"Frame_\d+")
_ALL_FRAMES = "frames"

# The keys of the small tables in which pandas lists the categories of a categorical column.
_CATEGORIES_KEY = re.compile(r".+/meta/.+/meta/table")


def read_hdf5(path: Path, user_columns: UserColumns, name: str | None) -> Spots:
    """Read the table whose key is `name`, or else the only one that holds tracks."""
    tables = {}
    with explain_library_errors("HDF5"):
        import h5py  # An optional dependency.

        with h5py.File(path) as file:
            nodes = _find_tables(file)
            for key, parts in nodes.items():
                if name in (None, key):
                    tables[key] = pd.concat(map(_read_table, parts))

    recognised = [key for key, table in tables.items() if find_layout(list(table), user_columns)]
    filled = [key for key, table in tables.items() if not table.empty]
    key = choose_variable(recognised or filled, nodes, name)
    return spots_from_dataframe(tables[key], user_columns)


def _find_tables(file: Any) -> dict[str, list[Any]]:
    """Return, for the key of each table, the groups or datasets that hold its rows."""
    nodes = {}

    def collect(key: str, node: Any) -> None:
        is_records = hasattr(node, "dtype") and bool(node.dtype.names)
        if _is_fixed_layout(node):
            nodes[key] = node
        elif is_records and not _CATEGORIES_KEY.fullmatch(key):
            nodes[key.removesuffix("/table")] = node

    file.visititems(collect)
    frames = [node for key, node in nodes.items() if _FRAME_KEY.fullmatch(key)]
    if frames:
        return {_ALL_FRAMES: frames}
    return {key: [node] for key, node in nodes.items()}


def _is_fixed_layout(node: Any) -> bool:
    return node.attrs.get("pandas_type") == b"frame"


def _read_table(node: Any) -> pd.DataFrame:
    columns = _read_fixed_layout(node) if _is_fixed_layout(node) else _read_records(node)
    return pd.DataFrame(columns)


# The fixed layout


def _read_fixed_layout(group: Any) -> dict[str, Array]:
    """Return the columns of a table in the fixed layout, by heading."""
    # For a table with no rows, pandas stores placeholders that have the attribute "shape".
    if any("shape" in dataset.attrs for dataset in group.values()):
        return {}

    columns = _read_named_index(group)
    for block in range(group.attrs["nblocks"]):
        headings = _restore_type(_read_array(group[f"block{block}_items"]), b"").astype(str)
        dataset = group[f"block{block}_values"]
        if dataset.dtype == object:
            raise UnsupportedContentError(PICKLE_MESSAGE)
        type_name = b"bool" if _has_bit_fields(dataset) else dataset.attrs.get("value_type", b"")
        values = _restore_type(_read_array(dataset), type_name)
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
        values = _restore_type(_read_array(dataset), dataset.attrs["kind"])
        if "level" in key:
            codes = _read_array(group[key.replace("level", "label")])
            values = _values_of_codes(codes, values)
        heading = dataset.attrs["name"]  # h5py returns bytes for ASCII, and otherwise a string.
        columns[heading.decode() if isinstance(heading, bytes) else heading] = values
    return columns


# The table layout


def _read_records(dataset: Any) -> dict[str, Array]:
    """Return the columns of a dataset of records, by heading."""
    records = _read_array(dataset)
    columns: dict[str, Array] = {}
    for field in dataset.dtype.names:
        values = _restore_type(records[field], dataset.attrs.get(f"{field}_dtype", b""))
        if dataset.attrs.get(f"{field}_meta") == b"category":
            values = _values_of_codes(values.ravel(), _read_categories(dataset, field))

        headings = _strings_in_pickled_list(dataset.attrs.get(f"{field}_kind", b"")) or [field]
        n_columns = math.prod(values.shape[1:])
        block = values.reshape(len(values), n_columns)
        columns.update(zip(headings, block.T, strict=False))
    return columns


def _read_categories(dataset: Any, field: str) -> Array:
    """Return the categories of a field. pandas stores none if all its values are missing."""
    categories = dataset.parent.get(f"meta/{field}/meta/table")
    if categories is None:
        return np.empty(0)
    return _read_records(categories)["values"]


def _strings_in_pickled_list(pickled: bytes) -> list[str]:
    """List the strings in a pickle. `pickletools` only parses its instructions, and runs none."""
    if not pickled.startswith(b"(l"):  # This is how a list starts.
        return []
    instructions = pickletools.genops(bytes(pickled))
    return [str(argument) for opcode, argument, _ in instructions if opcode.name == "UNICODE"]


# Arrays


def _read_array(dataset: Any) -> Array:
    """Read a whole dataset, and explain a failure that is due to its compression."""
    import h5py

    try:
        if not _has_bit_fields(dataset):
            return dataset[:]
        # HDF5 cannot convert bit fields to integers, so the bytes are read in the file's own type.
        values = np.empty(dataset.shape, dataset.dtype)
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, dataset.id.get_type())
        return values
    except OSError:
        _check_compression(dataset)
        raise


def _has_bit_fields(dataset: Any) -> bool:
    """Tell whether a dataset has values of fixed size with bit fields, which hold booleans."""
    import h5py

    file_type = dataset.id.get_type()
    has_same_layout = not dataset.dtype.hasobject and dataset.dtype.itemsize == file_type.get_size()
    return has_same_layout and file_type.detect_class(h5py.h5t.BITFIELD)


def _check_compression(dataset: Any) -> None:
    """Raise an error if the dataset needs a filter, such as Blosc, that h5py does not have."""
    import h5py

    properties = dataset.id.get_create_plist()
    for index in range(properties.get_nfilters()):
        code, _, _, name = properties.get_filter(index)
        if not h5py.h5z.filter_avail(code):
            method = name.decode() or f"filter {code}"
            raise UnsupportedContentError(
                f"the HDF5 file is compressed with {method}, which h5py cannot unpack. Save it "
                "again with to_hdf(complib='zlib'), or as Parquet or CSV."
            )


def _values_of_codes(codes: Array, categories: Array) -> Array:
    """Look up each code among the categories. The code -1 stands for a missing value."""
    return pd.Series(categories).reindex(codes).to_numpy()


def _restore_type(values: Array, type_name: bytes) -> Array:
    """Turn bytes into text, and integers into the booleans, dates or durations of `type_name`."""
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8")
    if type_name == b"bool":
        return values.astype(bool)
    # A type such as "datetime64[ns, UTC]" is read without its time zone.
    time_type = re.match(r"(\w+64)\[(\w+)", type_name.decode("latin-1"))
    if time_type:
        return values.view(f"{time_type[1]}[{time_type[2]}]")
    return values
