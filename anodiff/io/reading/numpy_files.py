"""Read NumPy's ``.npy`` files: plain arrays, and structured arrays such as MINFLUX's."""

from pathlib import Path

import numpy as np

from anodiff.io.reading.binary import explain_library_errors, spots_from_matrices
from anodiff.io.reading.fields import spots_from_fields
from anodiff.io.reading.headings import UserColumns
from anodiff.io.reading.spots import Spots


def read_npy(path: Path, user_columns: UserColumns) -> Spots:
    """Read a matrix, a stack of one matrix for each track, or a structured array."""
    with explain_library_errors("NumPy"):
        array = np.load(path, allow_pickle=False)

    if array.size == 0:
        raise ValueError(f"the array is empty: its shape is {array.shape}.")
    if array.dtype.names:
        records = array.ravel()
        fields = {name: records[name] for name in array.dtype.names}
        return spots_from_fields(fields, user_columns)
    if array.ndim not in (2, 3) or array.dtype.kind not in "fiu":
        raise ValueError(f"an array of shape {array.shape} and type {array.dtype} holds no tracks.")
    matrices = list(array) if array.ndim == 3 else array
    return spots_from_matrices(matrices, user_columns, "NumPy array")
