"""Extract the spots from a table: one column for each role, with all lengths in the unit of x."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from anodiff.io.reading.formats import GEOGRAPHIC_HEADINGS, ROLES
from anodiff.io.reading.headings import Layout, normalise_heading, split_unit
from anodiff.io.reading.numbers import is_number
from anodiff.io.reading.side_by_side import BLOCK_COLUMN, stack_side_by_side
from anodiff.tracks.container import AXES, ERRORS
from anodiff.tracks.units import factor, is_length, is_time, usual_spelling

# Patterns for the normalised heading of a localisation error, in order of preference. The first is
# for one axis ("x_err", "lpx"), and the second for both x and y ("uncertainty", "ep"). The third
# ("sigma x") may be either an error or the width of the spot.
_ERROR_WORD = "(loc|locali[sz]ation)?(uncertainty|precision|prec|err|error)"
_AXIS_ERROR = "{axis}" + _ERROR_WORD + "|(" + _ERROR_WORD + "|lp|ep){axis}"
_LATERAL_ERROR = "(loc|locali[sz]ation)(prec|precision|err|error)|(uncertainty|precision)(xy)?|ep"
_SIGMA = "(σ|sigma){axis}"

# trackpy's "ep" and Picasso's "lpx" are in pixels, even if the positions have been converted.
_PREFIXES_IN_PIXELS = ("ep", "lp")

# Diffraction keeps the standard deviation of a spot above about 0.06 µm, and microscopes are built
# so that it covers at least half a pixel. A smaller sigma must therefore be a localisation error.
MIN_SPOT_WIDTH = {None: 0.06, "µm": 0.06, "nm": 60.0, "px": 0.5}

TextRows = Sequence[list[str]]


class Spots(NamedTuple):
    """What the reader of each format returns. All the columns have the same rows.

    Attributes
    ----------
    roles : DataFrame, or dict of Series
        The columns by role. If the file says how its tracks branch, a column ``segment`` numbers
        the unbranched parts.
    attrs : dict
        What the file says about itself: its ``format``, and perhaps ``dt``, ``space_unit``,
        ``time_unit``, ``pixel_size``, and the number of rows already ``dropped`` for each reason.
    others : mapping of Series
        The columns that have no role, by heading.
    in_degrees : bool
        Whether x and y are longitude and latitude.
    """

    roles: Any
    attrs: dict[str, Any]
    others: Mapping[str, pd.Series] = {}
    in_degrees: bool = False


class _Column(NamedTuple):
    values: pd.Series
    unit: str | None


def extract_spots(
    table: pd.DataFrame, layout: Layout, rows_above: TextRows = (), rows_below: TextRows = ()
) -> Spots:
    """Sort the columns of a table by role.

    Parameters
    ----------
    table : DataFrame
        The data, with columns labelled by their index, and perhaps a `BLOCK_COLUMN`.
    layout : Layout
        The meaning of the headings.
    rows_above, rows_below : sequence of list of str
        Rows of text next to the header. Those above may hold settings or the names of tracks, and
        those below may hold units.
    """
    if layout.ambiguity:
        raise ValueError(layout.ambiguity)
    units = _column_units(layout, rows_below)
    column_named = _columns_by_name(layout.headings)

    table = stack_side_by_side(table, layout, rows_above)
    table, dropped = _drop_marked_rows(table, layout, column_named)
    columns = {index: _Column(values, units.get(index)) for index, values in table.items()}

    role_columns = dict(layout.role_columns)
    if BLOCK_COLUMN in columns and "track" not in role_columns:
        role_columns["track"] = BLOCK_COLUMN
    if _is_time_a_temperature(role_columns, units):
        del role_columns["time"]
    roles = {role: columns[index].values for role, index in role_columns.items()}

    space_unit = units[role_columns["x"]]
    if not space_unit and "unit" in column_named:
        space_unit = _unit_in_cells(table[column_named["unit"]])
    time_unit = units[role_columns["time"]] if "time" in role_columns else None

    in_degrees = _is_in_degrees(layout)
    if in_degrees:
        # The degrees are also kept among the other columns. So is an altitude, which is seldom a
        # third axis of the motion.
        space_unit = "m"
        roles.pop("z", None)
        role_columns = {role: index for role, index in role_columns.items() if role not in AXES}

    pixel_size = _read_setting(rows_above, "pixelsize")
    for role in ("y", "z", *ERRORS):
        if role in role_columns:
            column = columns[role_columns[role]]
            roles[role] = _convert_length(role, column, space_unit, pixel_size)

    for axis, error_role in zip(AXES, ERRORS, strict=True):
        if axis in role_columns and error_role not in roles:
            found = _find_error_column(axis, columns, column_named, space_unit)
            if found:
                role_columns[error_role], roles[error_role] = found

    attrs: dict[str, Any] = {
        "format": layout.format.name,
        "dropped": dropped,
        "space_unit": space_unit,
        "time_unit": time_unit,
    }
    interval = _read_setting(rows_above, "frameduration")
    if interval and pixel_size:
        attrs.update(dt=interval, time_unit="s", pixel_size=pixel_size)

    others = _other_columns(columns, layout.headings, set(role_columns.values()))
    return Spots(roles, attrs, others, in_degrees)


def _columns_by_name(headings: list[str]) -> dict[str, int]:
    """Map each normalised heading to the first column that has it, listed from right to left."""
    indices = reversed(range(len(headings)))
    return {normalise_heading(headings[index]): index for index in indices}


def _drop_marked_rows(
    table: pd.DataFrame, layout: Layout, column_named: dict[str, int]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Apply the format's rule for dropping rows. Also return their number, under its reason."""
    rule = layout.format.drop_rule
    if rule is None or rule.heading not in column_named:
        return table, {}
    marks = pd.to_numeric(table[column_named[rule.heading]], errors="coerce")
    is_marked = marks == rule.value
    return table[~is_marked], {rule.reason: int(is_marked.sum())}


def _other_columns(
    columns: dict[Any, _Column], headings: list[str], used: set[int]
) -> dict[str, pd.Series]:
    """Return the columns that are not `used` for a role, each under a heading of its own."""
    # The result has no column for the role "time", so that heading is free.
    reserved = set(ROLES) - {"time"}
    others: dict[str, pd.Series] = {}
    for index, column in columns.items():
        heading = "block" if index == BLOCK_COLUMN else headings[index]
        # A column with no heading holds row numbers. pandas calls such a column "Unnamed: 0".
        if index in used or not heading or re.fullmatch(r"Unnamed: \d+", heading):
            continue
        while heading in others or heading in reserved:
            heading += "_in_file"
        others[heading] = column.values
    return others


# Units


def _column_units(layout: Layout, rows_below: TextRows) -> dict[int, str | None]:
    """Return the unit of each column: the one that the file states, or else the format's own."""
    units = {}
    for index, heading in enumerate(layout.headings):
        cells_below = [row[index].strip() for row in rows_below if index < len(row)]
        units[index] = _stated_unit(heading, cells_below)
    for role, index in layout.role_columns.items():
        units[index] = units[index] or layout.format.units.get(role)
    return units


def _stated_unit(heading: str, cells_below: list[str]) -> str | None:
    """Find a unit that is written as in "x (µm)" or "(µm)", or else alone, as in "µm"."""
    for cell in (heading, *cells_below):
        _, unit = split_unit(cell)
        if unit:
            return unit
    for cell in cells_below:
        if is_length(cell) or is_time(cell) or "°" in cell:
            return cell
    return None


def _unit_in_cells(cells: pd.Series) -> str | None:
    """Read the unit from a column that repeats it in every row, as Imaris writes."""
    filled = cells.dropna()
    if len(filled) > 0 and isinstance(filled.iloc[0], str):
        return filled.iloc[0].strip()
    return None


def _is_time_a_temperature(role_columns: dict[str, int], units: dict[int, str | None]) -> bool:
    """Tell whether a column such as "T", beside the frames, has degrees in the row of units."""
    if "frame" not in role_columns or "time" not in role_columns:
        return False
    unit = units[role_columns["time"]]
    return unit is not None and "°" in unit


def _is_in_degrees(layout: Layout) -> bool:
    """Tell whether x and y are headed as longitude and latitude."""
    n_geographic = 0
    for axis, names in GEOGRAPHIC_HEADINGS.items():
        index = layout.role_columns.get(axis)
        if index is not None and normalise_heading(layout.headings[index]) in names:
            n_geographic += 1
    if n_geographic == 1:
        raise ValueError("a longitude needs a latitude, and a latitude needs a longitude.")
    return n_geographic == 2


def _read_setting(rows_above: TextRows, name: str) -> float | None:
    """Read a setting in µm or s. PALMTracer writes a row of their names, and a row of values."""
    if len(rows_above) < 2:
        return None
    headings, values = rows_above[-2:]
    for heading, value in zip(headings, values, strict=False):
        _, unit = split_unit(heading)
        if normalise_heading(heading) == name and usual_spelling(unit) in ("µm", "s"):
            return float(value.replace(",", ".")) if is_number(value) else None
    return None


def _convert_length(
    role: str, column: _Column, space_unit: str | None, pixel_size: float | None
) -> pd.Series:
    """Convert a column to `space_unit`, the unit of x. `pixel_size` is in µm, if it is known."""
    if not column.unit or not space_unit:
        return column.values

    micrometres_per_unit = factor(column.unit, "µm")
    if pixel_size and micrometres_per_unit and usual_spelling(space_unit) == "px":
        scale: float | None = micrometres_per_unit / pixel_size
    else:
        scale = factor(column.unit, space_unit)

    # A column of zeros, such as the z of a two-dimensional movie, is the same in every unit.
    if scale is None and column.values.any():
        raise ValueError(
            f"x and {role} are in different units, {space_unit} and {column.unit}. Convert them, "
            f"or leave one out with columns={{{role!r}: None}}."
        )
    if scale is None or scale == 1:
        return column.values
    return column.values * scale


# Localisation errors


def _find_error_column(
    axis: str, columns: dict[Any, _Column], column_named: dict[str, int], space_unit: str | None
) -> tuple[int, pd.Series] | None:
    """Find the localisation error of an axis. Return its column and its values in `space_unit`."""
    patterns = [_AXIS_ERROR, _SIGMA] if axis == "z" else [_AXIS_ERROR, _LATERAL_ERROR, _SIGMA]
    min_spot_width = MIN_SPOT_WIDTH.get(usual_spelling(space_unit), 0)

    for pattern in patterns:
        regex = re.compile(pattern.format(axis=axis))
        for name, index in column_named.items():
            if index not in columns or not regex.fullmatch(name):
                continue
            errors = _convert_errors(name, columns[index], space_unit)
            if errors is not None and (pattern != _SIGMA or errors.median() < min_spot_width):
                return index, errors
    return None


def _convert_errors(name: str, column: _Column, space_unit: str | None) -> pd.Series | None:
    """Convert errors to `space_unit`. Return None if they are not numbers or will not convert."""
    if column.unit:
        unit: str | None = column.unit
    elif space_unit and name.startswith(_PREFIXES_IN_PIXELS):
        unit = "px"
    else:
        unit = space_unit

    scale = factor(unit, space_unit)
    if scale is None or column.values.dtype.kind not in "fiu":
        return None
    return column.values * scale
