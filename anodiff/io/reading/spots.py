"""From any table, to its spots: a column for each role, in one unit, and the user's columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from anodiff.io.reading.headings import DEGREES, ROLES, Layout, normalise_heading, split_unit
from anodiff.io.reading.numbers import is_number
from anodiff.tracks.container import ERRORS
from anodiff.tracks.units import factor, is_length, is_time, usual_spelling

# Headings of a localisation error, for one axis and then for both x and y.
_ERROR = "(loc|locali[sz]ation)?(uncertainty|precision|prec|err|error)"
_OF_ONE_AXIS = f"{{0}}{_ERROR}|({_ERROR}|lp|ep){{0}}"
_OF_BOTH = "(loc|locali[sz]ation)(prec|precision|err|error)|(uncertainty|precision)(xy)?|ep"
_WIDTH_OR_ERROR = "(σ|sigma){0}"
# No spot of light is narrower than about 0.06 µm, or is filmed at under half a pixel.
_NARROWEST_SPOT = {None: 0.06, "µm": 0.06, "nm": 60.0, "px": 0.5}
Rows = Sequence[list[str]]


class Spots(NamedTuple):
    """What each format's reader returns. All the columns have the same rows."""

    roles: Any  # columns by role; and perhaps `segment`, where the file says how its tracks branch
    attrs: dict[str, Any]
    others: Mapping[str, pd.Series] = {}  # the user's columns, by heading


def find_spots(table: pd.DataFrame, layout: Layout, above: Rows = (), below: Rows = ()) -> Spots:
    """Sort a table's numbered columns, given any rows of text `above` and `below` its header."""
    if layout.doubt:
        raise ValueError(layout.doubt)
    headings, places = layout.headings, dict(layout.places)
    unit = {i: _unit(heading, below, i) for i, heading in enumerate(headings)}
    unit |= {i: unit[i] or layout.format.units.get(role) for role, i in places.items()}
    names = {normalise_heading(heading): i for i, heading in reversed(list(enumerate(headings)))}
    if "frame" in places and "time" in places and "°" in (unit[places["time"]] or ""):
        del places["time"]  # a temperature, by its row of units
    table = _stack(table, layout, above[-3:])
    if -1 in table:  # the blocks of a table are its tracks, or else its films
        places.setdefault("track", -1)
    pixel_size, dt = (_setting(above, name) for name in ("pixelsize", "frameduration"))
    attrs: dict[str, Any] = {"format": layout.format.name, "dropped": {}}
    if layout.format.left_out and layout.format.left_out[0] in names:
        name, mark, reason = layout.format.left_out
        marked = pd.to_numeric(table[names[name]], errors="coerce") == mark
        table, attrs["dropped"][reason] = table[~marked], int(marked.sum())
    space = unit[places["x"]]
    if not space and "unit" in names and len(stated := table[names["unit"]].dropna()):
        space = stated.iloc[0].strip() if isinstance(stated.iloc[0], str) else None
    columns = dict(table.items())
    roles = {role: columns[place] for role, place in places.items()}
    axes = {k: normalise_heading(headings[places[k]]) for k in DEGREES if k in places}
    if in_degrees := [k for k, name in axes.items() if name in DEGREES[k].split()]:
        if len(in_degrees) < 2:
            raise ValueError("a longitude needs a latitude, and a latitude a longitude")
        space, attrs["in_degrees"] = "m", True
        roles.pop("z", None)  # an altitude is seldom a third axis of the motion
        places = {role: place for role, place in places.items() if role not in "xyz"}
    for role in [role for role in ("y", "z", *ERRORS) if role in places]:
        if (scale := _scale(unit[places[role]], space, pixel_size)) is None and roles[role].any():
            raise ValueError(
                f"x and {role} are in different units, {space} and {unit[places[role]]}: convert "
                f"them, or leave one out with columns={{{role!r}: None}}"
            )
        roles[role] = roles[role] * scale if scale not in (1, None) else roles[role]
    for axis in [axis for axis in "xyz" if axis in places]:
        if f"{axis}_error" not in roles and (found := _error(axis, table, names, unit, space)):
            places[f"{axis}_error"], roles[f"{axis}_error"] = found
    attrs |= {"space_unit": space, "time_unit": unit.get(places.get("time", -1))}
    attrs |= {"dt": dt, "time_unit": "s", "pixel_size": pixel_size} if dt and pixel_size else {}
    others = {i: column for i, column in columns.items() if i not in places.values()}
    return Spots(roles, attrs, _others(others, headings))


def _unit(heading: str, below: Rows, place: int) -> str | None:
    cells = [row[place].strip() for row in below if place < len(row)]
    bare = [cell for cell in cells if is_length(cell) or is_time(cell) or "°" in cell]
    return next(filter(None, [split_unit(cell)[1] for cell in (heading, *cells)] + bare), None)


def _setting(above: Rows, name: str) -> float | None:
    """Read the pixel's size in µm or the frame's in s, from PALMTracer's two rows of settings."""
    for heading, cell in zip(*above[-2:], strict=False) if len(above) > 1 else ():
        if normalise_heading(heading) == name and usual_spelling(split_unit(heading)[1]) in (
            "µm",
            "s",
        ):
            return float(cell.replace(",", ".")) if is_number(cell) else None
    return None


def _stack(table: pd.DataFrame, layout: Layout, above: Rows) -> pd.DataFrame:
    """Put tracks that stand side by side below each other, with their names in column -1."""
    copies = {role: layout.copies.get(i, [i]) for role, i in layout.places.items()}
    differ = [
        role
        for role, (i, *rest) in copies.items()
        if any(not table[i].compare(table[j]).empty for j in rest)
    ]
    n_abreast = len(copies["x"]) if "x" in differ or "y" in differ else 1
    for role, places in copies.items():
        if len(places) != n_abreast and (role in differ or (role in "yz" and n_abreast > 1)):
            raise ValueError(
                f"{len(places)} columns are {role}, and {len(copies['x'])} are x. Choose by place, "
                f"as in columns={{{role!r}: {places[0]}}}."
            )
    if n_abreast == 1:
        again = [j for _, *rest in copies.values() for j in rest]
        return table.drop(columns=again) if again else table
    firsts = {i: [i] for i in layout.places.values()} | dict(layout.copies)
    parts = [
        pd.DataFrame({i: table[c[k] if len(c) == n_abreast else i] for i, c in firsts.items()})
        for k in range(n_abreast)
    ]
    titles = [[row[i].strip() for i in copies["x"]] for row in above if len(row) > copies["x"][-1]]
    labels = ["/".join(t) for t in zip(*(t for t in titles if len(set(t)) > 1), strict=True)]
    if len(set(labels) - {""}) < n_abreast:
        labels = [str(k + 1) for k in range(n_abreast)]
    stacked = pd.concat(parts, ignore_index=True)
    stacked[-1] = pd.Series(labels).repeat(len(table)).array
    return stacked


def _scale(unit: str | None, space: str | None, pixel_size: float | None) -> float | None:
    """Return what brings `unit` to the unit of x, or None if that cannot be known."""
    if pixel_size and usual_spelling(space) == "px" and (size := factor(unit, "µm")):
        return size / pixel_size
    return factor(unit, space) if unit and space else 1.0


def _error(
    axis: str, table: pd.DataFrame, names: dict[str, int], units: dict, space: str | None
) -> tuple[int, pd.Series] | None:
    """Find the column of an axis's localisation error, and bring it to the unit of x."""
    for pattern in (_OF_ONE_AXIS, _OF_BOTH if axis != "z" else "(?!)", _WIDTH_OR_ERROR):
        for name, i in names.items():
            if i not in table or not re.fullmatch(pattern.format(axis), name):
                continue
            in_pixels = space and name.startswith(("ep", "lp"))  # by trackpy's and Picasso's rule
            scale = factor(units[i] or ("px" if in_pixels else space), space)
            if scale is None or table[i].dtype.kind not in "fiu":
                continue
            widest = _NARROWEST_SPOT.get(usual_spelling(space), 0)
            if pattern != _WIDTH_OR_ERROR or table[i].median() * scale < widest:
                return i, table[i] * scale
    return None


def _others(table: dict[Any, pd.Series], headings: list[str]) -> dict[str, pd.Series]:
    """Give the user's columns their headings. One without any is a row's number."""
    columns: dict[str, pd.Series] = {}
    for i, values in table.items():
        name = "block" if i == -1 else re.sub(r"^Unnamed: \d+$", "", headings[i])
        while name in columns or name in set(ROLES) - {"time"}:
            name += "_in_file"
        if name:
            columns[name] = values
    return columns
