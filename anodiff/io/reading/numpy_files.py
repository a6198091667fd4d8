"""Read NumPy's ``.npy`` files: plain arrays, and structured arrays such as MINFLUX's."""

from pathlib import Path

import numpy as np
import pandas as pd

from anodiff.io.reading.binary import (
    explain_library_errors,
    spots_from_dataframe,
    spots_from_matrices,
)
from anodiff.io.reading.headings import UserColumns
from anodiff.io.reading.spots import Spots
from anodiff.utils.validation import Array

NANOMETRES_PER_METRE = 1e9


def read_npy(path: Path, user_columns: UserColumns) -> Spots:
    """Read a matrix, a stack of one matrix for each track, or a structured array."""
    with explain_library_errors("NumPy"):
        array = np.load(path, allow_pickle=False)

    if array.size == 0:
        raise ValueError(f"the array is empty: its shape is {array.shape}.")
    if array.dtype.names:
        return spots_from_dataframe(_table_from_records(array.ravel()), user_columns)
    if array.ndim not in (2, 3) or array.dtype.kind not in "fiu":
        raise ValueError(f"an array of shape {array.shape} and type {array.dtype} holds no tracks.")
    matrices = list(array) if array.ndim == 3 else array
    return spots_from_matrices(matrices, user_columns, "NumPy array")


def _table_from_records(records: Array) -> pd.DataFrame:
    """Make a column of each field that has one value for each record.

    MINFLUX closes in on a molecule in several iterations, and the last gives its position, ``loc``,
    in metres. Older files nest the iterations in the field ``itr``. Newer ones have a record for
    each iteration, and mark the last with ``fnl``.
    """
    fields = {name: records[name] for name in records.dtype.names or ()}
    if "itr" in fields and "loc" in (fields["itr"].dtype.names or ()):
        fields["loc"] = fields["itr"]["loc"][:, -1]
    if "loc" in fields and "tid" in fields:
        positions = NANOMETRES_PER_METRE * fields["loc"]
        for axis, values in zip("xyz", positions.T, strict=False):
            fields[f"{axis} (nm)"] = values

    table = pd.DataFrame({name: values for name, values in fields.items() if values.ndim == 1})
    if "fnl" in table:
        table = table[table["fnl"]]
    return table
