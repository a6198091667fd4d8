"""Read NumPy's files: one array in a ``.npy`` file, or several named arrays in a ``.npz`` file."""

import zipfile
from pathlib import Path

import numpy as np

from anodiff.io.reading.binary import choose_variable, explain_library_errors, spots_from_matrices
from anodiff.io.reading.fields import fields_hold_tracks, spots_from_fields
from anodiff.io.reading.headings import UserColumns
from anodiff.io.reading.spots import Spots
from anodiff.io.reading.text import check_unpacked_size
from anodiff.utils.validation import Array


def read_npy(path: Path, user_columns: UserColumns) -> Spots:
    """Read a matrix, a stack of one matrix for each track, or a structured array."""
    with explain_library_errors("NumPy"):
        array = np.load(path, allow_pickle=False)
    return _spots_from_array(array, user_columns)


def read_npz(path: Path, user_columns: UserColumns, name: str | None) -> Spots:
    """Read the arrays as the columns of one table, or else read the one array that holds tracks."""
    with explain_library_errors("NumPy"), zipfile.ZipFile(path) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
    check_unpacked_size(unpacked_size)

    with explain_library_errors("NumPy"), np.load(path, allow_pickle=False) as contents:
        names = list(contents)
        arrays = {key: contents[key] for key in names if name in (None, key)}

    if fields_hold_tracks(arrays, user_columns):
        return spots_from_fields(arrays, user_columns)

    # Any matrix might hold tracks, so matrices count only if there is no structured array.
    structured = [key for key, array in arrays.items() if array.dtype.names]
    matrices = [key for key, array in arrays.items() if _is_matrix_or_stack(array)]
    key = choose_variable(structured or matrices, names, name)
    return _spots_from_array(arrays[key], user_columns)


def _is_matrix_or_stack(array: Array) -> bool:
    return array.ndim in (2, 3) and array.dtype.kind in "fiu"


def _spots_from_array(array: Array, user_columns: UserColumns) -> Spots:
    if array.size == 0:
        raise ValueError(f"the array is empty: its shape is {array.shape}.")
    if array.dtype.names:
        records = array.ravel()
        fields = {name: records[name] for name in array.dtype.names}
        return spots_from_fields(fields, user_columns)
    if not _is_matrix_or_stack(array):
        raise ValueError(f"an array of shape {array.shape} and type {array.dtype} holds no tracks.")
    matrices = list(array) if array.ndim == 3 else array
    return spots_from_matrices(matrices, user_columns, "NumPy array")
