"""What the readers of Parquet, HDF5, NumPy and MATLAB files have in common.

None of them ever loads a pickle, because loading one can run any code.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from anodiff.io.reading.headings import UserColumns, find_layout
from anodiff.io.reading.spots import Spots, extract_spots
from anodiff.utils.validation import Array

PICKLE_MESSAGE = (
    "the file holds a pickle, which could run code and is never opened. Save the tracks as CSV, "
    "as numbers alone, or with to_hdf(format='table')."
)


class UnsupportedContentError(ValueError):
    """The file is intact, but holds something that cannot be read. The message says what."""


@contextmanager
def explain_library_errors(kind: str) -> Iterator[None]:
    """Turn whatever a library raises while it loads this `kind` of file into a ValueError."""
    try:
        yield
    except UnsupportedContentError:
        raise
    except ImportError:
        raise ValueError(
            f"reading this {kind} file needs extra packages: pip install 'anodiff[formats]'"
        ) from None
    except Exception as error:  # The libraries raise errors of many types for a damaged file.
        if "pickle" in str(error):
            raise ValueError(PICKLE_MESSAGE) from None
        raise ValueError(f"the {kind} file is cut off or damaged ({error}).") from None


def choose_variable(candidates: list[str], variables: Collection[str], name: str | None) -> str:
    """Return the one variable to read.

    `candidates` are those of the file's `variables` that could hold tracks. `name` is the user's
    choice, if any.
    """
    if name is not None:
        candidates = [candidate for candidate in candidates if candidate == name]
    if len(candidates) > 1:
        raise ValueError(
            f"the variables {candidates} could all hold tracks. Choose one with sheet=."
        )
    if not candidates:
        raise ValueError(
            f"{name or 'the file'} holds no tracks that can be recognised. The variables are "
            f"{list(variables)}."
        )
    return candidates[0]


def spots_from_dataframe(table: pd.DataFrame, user_columns: UserColumns) -> Spots:
    """Extract the spots from a table whose columns have headings and types."""
    headings = [str(heading) for heading in table]
    layout = find_layout(headings, user_columns)
    if layout is None:
        raise ValueError(
            f"none of the {len(headings)} columns is known to be x and a frame or time. Name them "
            "in order, as in columns=['track', 'frame', 'x', 'y'], with None for any to skip."
        )
    table = table.set_axis(range(len(headings)), axis=1).reset_index(drop=True)

    for role, column in layout.role_columns.items():
        holds_timestamps = role == "time" and table[column].dtype.kind not in "fiu"
        if role != "track" and not holds_timestamps:
            table[column] = table[column].astype(float)

    # These types mark a missing value with pandas' NA, which cannot be compared. None can.
    for column, dtype in table.dtypes.items():
        if dtype in ("string", "boolean"):
            table[column] = table[column].to_numpy(object, na_value=None)
    return extract_spots(table, layout)


def spots_from_matrices(
    matrices: Array | list[Array], user_columns: UserColumns, file_format: str
) -> Spots:
    """Extract the spots from matrices with a row for each point, whose columns the user names.

    `matrices` is one numeric matrix, or a list or object array with one matrix for each track.
    If the user names only coordinates, the rows of each matrix are successive frames.
    """
    is_one_per_track = isinstance(matrices, list) or matrices.dtype == object
    listed = matrices if is_one_per_track else [matrices]
    parts = [np.atleast_2d(matrix).astype(float) for matrix in listed]
    lengths = [len(part) if part.size else 0 for part in parts]
    if not any(lengths):
        raise ValueError("the matrices are empty, so the file holds no tracks.")
    table = pd.DataFrame(np.concatenate([part for part in parts if part.size]))

    names_only_coordinates = all(
        user_columns.get(role) is None for role in ("track", "frame", "time")
    )
    if user_columns and names_only_coordinates:
        frame_column = table.shape[1]
        table[frame_column] = np.concatenate([np.arange(length) for length in lengths])
        user_columns = user_columns | {"frame": frame_column}

    no_headings = [""] * table.shape[1]
    spots = spots_from_dataframe(table.set_axis(no_headings, axis=1), user_columns)
    if is_one_per_track and "track" not in spots.roles:
        track_numbers = np.arange(1, len(parts) + 1)
        spots.roles["track"] = pd.Series(np.repeat(track_numbers, lengths))
    return Spots(spots.roles, spots.attrs | {"format": file_format})
