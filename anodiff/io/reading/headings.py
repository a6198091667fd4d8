"""Find the role of each column of a table, from its headings and the user's `columns` argument.

A *heading* is the text as the file has it, such as ``Position X (µm)``. Its *name* is the
normalised form, ``positionx``. Columns are referred to by their index, counted from 0.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from anodiff.io.reading.formats import HEADINGS, ROLES, Format, identify_format
from anodiff.tracks.container import AXES
from anodiff.tracks.units import factor, is_length, is_time

# The `columns` argument of `read_tracks`, as the user gives it.
ColumnsArgument = Mapping[str, str | int | None] | Sequence[str | None] | None

# That argument in standard form: for some roles, a heading, an index, or None for "no column".
UserColumns = dict[str, str | int | None]

# A unit at the end of a heading: anything in brackets (full-width ones too), or a last word.
_UNIT = re.compile(r"\s*[(\[\uff08](?P<bracketed>.*)[)\]\uff09]$|[_ /]+(?P<suffix>[^\W_]+)$")

# Letters and other symbols are not ignored, so that "Δx" and "<x>" do not pass for "x".
_IGNORED_CHARACTERS = re.compile(r"""[\s_.:#%°º*"'-]""")

# The number of a track within a heading: a prefix, as in "bead1_x", or a suffix, as in "x1 (um)".
_TRACK_NUMBER = re.compile(
    r"^[a-z]*[ _]?\d+[ _.:-]*(?=[a-z])|[ _.]?\d+(?=$|[ _(\[])", re.IGNORECASE
)

# Headings such as "x'" and "x %", which usually mean a quantity that is derived from x.
_DERIVED_QUANTITY = re.compile(r"\w+ ?['%]")

# In a list of roles, any of these skips a column.
_SKIP_COLUMN = (None, "", "_")


class Layout(NamedTuple):
    """The meaning of a row of headings.

    Attributes
    ----------
    format : Format
        The program that wrote the table.
    headings : list of str
        The heading of each column. Tracks that stand side by side have their numbers removed, and
        so share their headings.
    role_columns : dict
        The index of the first column of each role that was found.
    repeats : mapping
        For the first column with each heading, all the columns that have that heading.
    ambiguity : str
        An error message if several columns could have one role, or else empty. It is not raised at
        once, because the row may turn out not to be the header.
    """

    format: Format
    headings: list[str]
    role_columns: dict[str, int]
    repeats: Mapping[int, list[int]] = {}
    ambiguity: str = ""

    def columns_of(self, role: str) -> list[int]:
        """Return all the columns of a role, which are several if tracks stand side by side."""
        first = self.role_columns[role]
        return self.repeats.get(first, [first])


def split_unit(heading: str) -> tuple[str, str | None]:
    """Split a heading such as ``x (µm)`` or ``time_s`` into its quantity and its unit, if any."""
    heading = heading.strip()
    match = _UNIT.search(heading)
    if match is None:
        return heading, None

    quantity = heading[: match.start()]
    if match["bracketed"] is not None:
        return quantity, match["bracketed"].strip() or None
    if is_length(match["suffix"]) or is_time(match["suffix"]):
        return quantity, match["suffix"]
    return heading, None


def normalise_heading(heading: str) -> str:
    """Return a heading in lower case, without its unit, spaces and punctuation."""
    quantity, _ = split_unit(heading)
    return _IGNORED_CHARACTERS.sub("", quantity).lower()


def has_required_roles(roles: Collection[str]) -> bool:
    """Tell whether these roles are enough for a table of tracks."""
    return "x" in roles and ("frame" in roles or "time" in roles)


def find_layout(cells: list[str], user_columns: UserColumns) -> Layout | None:
    """Interpret a row of cells as headings. Return None if it cannot head a table of tracks."""
    headings = [cell.strip() for cell in cells]
    if "x" not in user_columns:
        headings = _remove_track_numbers(headings)
    names = [normalise_heading(heading) for heading in headings]
    file_format = identify_format(names)

    role_columns = {}
    for role, wanted in user_columns.items():
        if wanted is None:
            continue
        column = _find_user_column(wanted, headings)
        if column is None:
            return None
        role_columns[role] = column

    ambiguity = ""
    for role, accepted in (HEADINGS | dict(file_format.headings)).items():
        if role in user_columns:
            continue
        matches = _match_role(role, accepted, headings, names, taken=role_columns.values())
        if matches:
            role_columns[role] = matches[0]
            matching_headings = [headings[column] for column in matches]
            ambiguity = _describe_ambiguity(role, matching_headings) or ambiguity

    if not has_required_roles(role_columns):
        return None
    repeats = _find_repeats(headings, user_columns)
    return Layout(file_format, headings, role_columns, repeats, ambiguity)


def _find_user_column(wanted: str | int, headings: list[str]) -> int | None:
    """Find a column by its index or its heading. Case matters only if it decides between two."""
    if isinstance(wanted, int):
        return wanted if wanted < len(headings) else None
    if not wanted:
        return None
    if wanted in headings:
        return headings.index(wanted)
    lower_case = [heading.lower() for heading in headings]
    if wanted.lower() in lower_case:
        return lower_case.index(wanted.lower())
    return None


def _match_role(
    role: str,
    accepted: tuple[str, ...],
    headings: list[str],
    names: list[str],
    taken: Collection[int],
) -> list[int]:
    """Return the columns that have the first of the `accepted` names and are not yet `taken`."""
    candidates = [
        column for column, name in enumerate(names) if name in accepted and column not in taken
    ]
    if not candidates:
        return []

    is_only = len(candidates) == 1
    suitable = [column for column in candidates if _suits_role(headings[column], role, is_only)]
    for name in accepted:
        matches = [column for column in suitable if names[column] == name]
        if matches:
            return matches
    return []


def _suits_role(heading: str, role: str, is_only_candidate: bool) -> bool:
    """Check what normalising removed: ``T (°C)`` is not a time, nor ``x (µm/s)`` a position."""
    if role in AXES and _DERIVED_QUANTITY.fullmatch(heading):
        return is_only_candidate

    _, unit = split_unit(heading)
    if unit is None or role == "track":
        return True
    if role == "frame":
        is_physical_time = factor(unit, "s") is not None
        return not is_physical_time
    if role == "time":
        return is_time(unit) or normalise_heading(heading) != "t"

    # The role is a coordinate. An unknown unit is accepted if nothing better is on offer, unless it
    # is a rate. Beside other candidates it must be an abbreviation such as "a.u.", and not "sd".
    if is_length(unit):
        return True
    if is_only_candidate:
        return "/" not in unit
    return "." in unit


def _describe_ambiguity(role: str, headings: list[str]) -> str:
    """Return an error message if the headings that match a role differ, or else an empty string."""
    distinct = sorted(set(headings))
    # "Frame" and "frame" mean the same, but "X" and "x" may be different coordinates.
    meanings = set(distinct) if role in AXES else {heading.lower() for heading in distinct}
    if len(meanings) == 1:
        return ""
    return (
        f"the columns {distinct} could each be {role}. "
        f"Choose with columns={{{role!r}: {distinct[0]!r}}}."
    )


def _find_repeats(headings: list[str], user_columns: UserColumns) -> dict[int, list[int]]:
    """Group the columns by heading. A column that the user chose by its index stands alone."""
    columns_by_heading: dict[str, list[int]] = {}
    for column, heading in enumerate(headings):
        if heading:
            columns_by_heading.setdefault(heading, []).append(column)
    return {
        columns[0]: columns
        for columns in columns_by_heading.values()
        if columns[0] not in user_columns.values()
    }


def _remove_track_numbers(headings: list[str]) -> list[str]:
    """Turn ``x1, y1, x2, y2`` into ``x, y, x, y`` if these are tracks that stand side by side.

    They are not if a single column names the tracks. They may then be the corners of a box.
    """
    stems = [_TRACK_NUMBER.sub("", heading, count=1) for heading in headings]
    names = [normalise_heading(stem) for stem in stems]

    def count_columns(role: str) -> int:
        return max(map(names.count, HEADINGS[role]))

    n_tracks = count_columns("x")
    if n_tracks < 2 or count_columns("y") != n_tracks or count_columns("track") == 1:
        return headings
    return [
        stem if stems.count(stem) == n_tracks else heading
        for stem, heading in zip(stems, headings, strict=True)
    ]


def parse_columns_argument(columns: ColumnsArgument) -> UserColumns:
    """Check the user's `columns`, which is a mapping or a list of roles, and standardise it."""
    if columns is None:
        return {}
    if isinstance(columns, str):
        raise TypeError(f"columns must be a list or a dict, but it is the text {columns!r}.")
    if isinstance(columns, Mapping):
        return _check_roles(list(columns.items()))

    pairs = [(name, index) for index, name in enumerate(columns) if name not in _SKIP_COLUMN]
    if not pairs:
        return {}
    # A list describes the whole table, so the roles that it omits are not searched for.
    return dict.fromkeys(HEADINGS) | _check_roles(pairs)


def _check_roles(pairs: Sequence[tuple[object, str | int | None]]) -> UserColumns:
    """Check pairs of a role, under any of its accepted headings, and the column that has it."""
    user_columns: UserColumns = {}
    for name, column in pairs:
        role = _role_named(str(name))
        if role is None or role in user_columns:
            raise ValueError(
                f"columns has {name!r}, but it takes each of {ROLES} at most once, and None for a "
                "column to skip."
            )

        is_index = isinstance(column, int) and column >= 0
        is_valid = is_index or isinstance(column, str)
        if column is not None and (not is_valid or column in user_columns.values()):
            raise ValueError(
                f"columns must give {role} a heading or an index of its own, but gives {column!r}."
            )
        user_columns[role] = column.strip() if isinstance(column, str) else column
    return user_columns


def _role_named(heading: str) -> str | None:
    """Return the role that a heading stands for, such as "track" for "Particle"."""
    name = normalise_heading(heading)
    for role in ROLES:
        if name == normalise_heading(role) or name in HEADINGS.get(role, ()):
            return role
    return None
