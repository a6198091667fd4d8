"""Read tracks from named arrays that have one row for each point, here called *fields*.

They may be the fields of a MATLAB struct or of a NumPy structured array, or the variables of a
``.mat`` or ``.npz`` file. MINFLUX's files come in all of these forms.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from anodiff.io.reading.binary import spots_from_dataframe
from anodiff.io.reading.formats import HEADINGS
from anodiff.io.reading.headings import UserColumns, find_layout, normalise_heading
from anodiff.io.reading.spots import Spots
from anodiff.tracks.container import AXES
from anodiff.utils.validation import Array

# A field with one of these names and two or three columns holds x, y and perhaps z.
POSITION_FIELDS = ("pos", "position", "positions", "loc", "xy", "xyz", "coords", "coordinates")

NANOMETRES_PER_METRE = 1e9

_RAW_Z_WARNING = (
    "MINFLUX's raw z overstates depths, because the sample's refractive index differs from the "
    "immersion oil's. It is usually multiplied by about 0.7, which has not been done here."
)


def fields_hold_tracks(fields: Mapping[str, Any], user_columns: UserColumns) -> bool:
    """Tell whether the fields include x and a frame or time.

    If the user names columns by index, they are the columns of a matrix, and not fields.
    """
    if any(isinstance(column, int) for column in user_columns.values()):
        return False
    return find_layout(list(_one_dimensional(fields)), user_columns) is not None


def spots_from_fields(fields: Mapping[str, Any], user_columns: UserColumns) -> Spots:
    """Extract the spots. Fields that do not have one value for each point are ignored."""
    table = pd.DataFrame(_with_common_length(_one_dimensional(fields), user_columns))

    # Newer MINFLUX files have a row for each iteration, and mark the final one.
    if "fnl" in table:
        table = table[table["fnl"].astype(bool)]
    spots = spots_from_dataframe(table, user_columns)

    has_depth = "z" in spots.roles and spots.roles["z"].any()
    if has_depth and _raw_minflux_positions(fields) is not None:
        spots.attrs["warnings"] = [_RAW_Z_WARNING]
    return spots


def _one_dimensional(fields: Mapping[str, Any]) -> dict[str, Array]:
    """Return the fields that are vectors, and a vector for each axis of a matrix of positions."""
    vectors = {}
    for name, value in fields.items():
        # MATLAB's cell arrays of text may be loaded as lists.
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = np.array(value, dtype=object)
        if isinstance(value, np.ndarray) and value.ndim == 1 and not value.dtype.names:
            vectors[name] = value

    raw_positions = _raw_minflux_positions(fields)
    if raw_positions is not None:
        for axis, metres in zip(AXES, raw_positions.T, strict=False):
            vectors[f"{axis} (nm)"] = NANOMETRES_PER_METRE * metres
        return vectors

    has_x = any(normalise_heading(name) in HEADINGS["x"] for name in vectors)
    matrices = [value for name, value in fields.items() if _is_position_matrix(name, value)]
    if matrices and not has_x:
        vectors.update(zip(AXES, matrices[0].T, strict=False))
    return vectors


def _is_position_matrix(name: str, value: Any) -> bool:
    if name.lower() not in POSITION_FIELDS or not isinstance(value, np.ndarray):
        return False
    return value.ndim == 2 and value.shape[1] in (2, 3)


def _raw_minflux_positions(fields: Mapping[str, Any]) -> Array | None:
    """Return the positions in metres, shape (n_points, 3), if the fields are as MINFLUX saves them.

    The microscope closes in on a molecule in several iterations, and the last gives its position,
    ``loc``. Older files keep the iterations along a second axis, often within the field ``itr``.
    """
    if "tid" not in fields:
        return None
    positions: Any
    iterations = fields.get("itr")
    if isinstance(iterations, np.ndarray) and "loc" in (iterations.dtype.names or ()):
        positions = iterations["loc"]
    elif isinstance(iterations, dict):
        positions = iterations.get("loc")
    else:
        positions = fields.get("loc")

    if not isinstance(positions, np.ndarray) or positions.ndim not in (2, 3):
        return None
    return positions[:, -1] if positions.ndim == 3 else positions


def _with_common_length(vectors: dict[str, Array], user_columns: UserColumns) -> dict[str, Array]:
    """Keep the vectors that are as long as x. Raise an error if one with a role is not."""
    names = list(vectors)
    layout = find_layout(names, user_columns)
    if layout is None:
        raise ValueError(
            f"none of the fields {names} is known to be x and a frame or time. Name them, as in "
            "columns={'track': ..., 'frame': ..., 'x': ..., 'y': ...}."
        )
    x_name = names[layout.role_columns["x"]]
    n_points = len(vectors[x_name])

    for column in layout.role_columns.values():
        length = len(vectors[names[column]])
        if length != n_points:
            raise ValueError(
                f"{names[column]} has {length} values, but {x_name} has {n_points}. Each column "
                "needs one value for each point."
            )
    return {name: vector for name, vector in vectors.items() if len(vector) == n_points}
