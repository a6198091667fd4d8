"""Tables in HDF5, as pandas and trackpy save them. pandas' own reader would run their pickles."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def hdf5_tables(path: Path) -> dict[str, pd.DataFrame]:
    """Return each table under its key. trackpy's store has one for each frame, which are joined."""
    import h5py

    tables: dict[str, pd.DataFrame] = {}

    def add(key: str, node: Any) -> None:
        if node.attrs.get("pandas_type") == b"frame":
            tables[key] = pd.DataFrame(_fixed(node))
        elif isinstance(node, h5py.Dataset) and node.dtype.names:
            tables[key.removesuffix("/table")] = pd.DataFrame(_records(node))

    with h5py.File(path) as file:
        file.visititems(add)
    frames = [table for key, table in tables.items() if re.fullmatch(r"Frame_\d+", key)]
    return {"frames": pd.concat(frames)} if frames else tables


def _fixed(group: Any) -> dict[str, Any]:
    """Read pandas' default format: an index, and a block of columns for each type."""
    columns = {}
    for key, node in group.items():
        if re.fullmatch(r"axis1(_level\d+)?", key) and (name := node.attrs["name"]) != b"N.":
            rows = group[key.replace("level", "label")][:] if "level" in key else ...
            columns[name.decode()] = _typed(node[:], node.attrs["kind"])[rows]
    for block in range(group.attrs["nblocks"]):
        names, node = group[f"block{block}_items"][:].astype(str), group[f"block{block}_values"]
        if node.dtype == object:
            raise ValueError("pandas pickles a column of text")
        columns |= zip(names, _typed(node[:], node.attrs.get("value_type", b"")).T, strict=True)
    return columns


def _records(node: Any) -> dict[str, Any]:
    """Read a table of records. pandas lists a block's names in a pickle that is plain text."""
    columns: dict[str, Any] = {}
    for field in node.dtype.names:
        if (kind := node.attrs.get(f"{field}_dtype", b"")) == b"bool":
            continue  # h5py cannot read PyTables' blocks of bits
        names = re.findall("V(.*)\n", node.attrs.get(f"{field}_kind", b"").decode()) or [field]
        columns |= zip(names, _typed(node[field], kind).reshape(len(node), -1).T, strict=False)
    return columns


def _typed(values: np.ndarray, kind: bytes) -> np.ndarray:
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8")
    return (
        values.view(f"{dated[0].decode()}]")
        if (dated := re.match(rb"\w+64\[\w+", kind))
        else values
    )
