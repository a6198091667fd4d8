"""Parse numbers that are written with a decimal point or comma, and perhaps grouped thousands."""

import re
from typing import NamedTuple

import pandas as pd

from anodiff.io.reading.headings import Layout, split_unit

# Cells that mean "no value" in any column.
MISSING_ANYWHERE = ("", "NaN", "nan", "NA")

# Cells that mean "no value" in a column with a role. Elsewhere, "None" may name a treatment.
MISSING_IN_ROLES = (*MISSING_ANYWHERE, "N/A", "n/a", "#N/A", "None", "null", "NULL", "-")

# A space or an apostrophe between thousands, as in "1 234,5" and "1'234.5".
_THOUSANDS_SPACE = re.compile("(?<=\\d)[ '\u2019\u00a0\u202f](?=\\d{3})")

_NUMBER = re.compile(r"\s*[-+−]?([\d.,]*\d[.,]?(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)

# A number such as "12,286", whose sign could be a decimal sign or could group thousands.
_GROUPS_OF_THREE = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")

_NONZERO_INTEGER = re.compile(r"-?[1-9]\d*")


class NumberStyle(NamedTuple):
    """The decimal sign, and the sign that groups thousands if there is one."""

    decimal: str
    thousands: str | None = None

    @classmethod
    def with_thousands(cls, decimal: str) -> "NumberStyle":
        """Return the style that has this decimal sign, and the other sign between thousands."""
        return cls(decimal, _other_sign(decimal))


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in any style."""
    return bool(_NUMBER.fullmatch(_THOUSANDS_SPACE.sub("", cell)))


def to_numbers(cells: pd.Series, style: NumberStyle) -> pd.Series:
    """Convert cells to numbers. A cell that is not a number in this style becomes NaN."""
    if cells.dtype.kind in "fiu":
        return cells
    text = cells.astype(str).str.strip()
    text = text.str.replace(_THOUSANDS_SPACE, "", regex=True)

    # If the other sign does not group thousands, then "?" makes a cell that has it fail to parse.
    replacement = "" if style.thousands else "?"
    text = text.str.replace(_other_sign(style.decimal), replacement)
    text = text.str.replace(",", ".")
    text = text.str.replace("\N{MINUS SIGN}", "-")
    return pd.to_numeric(text, errors="coerce")


def detect_number_style(rows: list[list[str]], layout: Layout, separator: str) -> NumberStyle:
    """Infer the style from a sample of rows. Raise an error if the sample leaves it in doubt."""
    numbers = []
    for role in layout.role_columns:
        if role != "track":
            numbers += _numbers_of_role(rows, layout, role)

    for number in numbers:
        if "," in number and "." in number:
            last_sign = max(".,", key=number.rindex)
            return NumberStyle.with_thousands(last_sign)

    with_comma = [number for number in numbers if "," in number]
    with_point = [number for number in numbers if "." in number]
    sign = "," if with_comma else "."
    examples = with_comma or with_point

    is_ambiguous = bool(with_comma and with_point)
    if examples and all(map(_GROUPS_OF_THREE.fullmatch, examples)):
        is_ambiguous = is_ambiguous or _may_group_thousands(sign, rows, layout, separator)
    if is_ambiguous:
        raise ValueError(
            f"in numbers such as {examples[0]!r}, the {sign!r} may be a decimal sign or may mark "
            "thousands. Pass decimal=',' or decimal='.' to say which is the decimal sign."
        )
    return NumberStyle(sign)


def _other_sign(sign: str) -> str:
    return "," if sign == "." else "."


def _numbers_of_role(rows: list[list[str]], layout: Layout, role: str) -> list[str]:
    """Return the cells in the column of a role that are numbers."""
    if role not in layout.role_columns:
        return []
    column = layout.role_columns[role]
    cells = [row[column] for row in rows if column < len(row)]
    return [cell.strip() for cell in cells if is_number(cell)]


def _may_group_thousands(sign: str, rows: list[list[str]], layout: Layout, separator: str) -> bool:
    """Look for evidence that a sign which is always followed by three digits is not decimal."""
    # A program that writes three decimals writes them for every position.
    positions = _numbers_of_role(rows, layout, "x") + _numbers_of_role(rows, layout, "y")
    has_integer_positions = any(map(_NONZERO_INTEGER.fullmatch, positions))

    # Decimal points usually go with commas as the separator, and decimal commas with semicolons.
    if sign == ".":
        return has_integer_positions and separator == ";"

    # Positions in nanometres often run into the thousands.
    _, x_unit = split_unit(layout.headings[layout.role_columns["x"]])
    return has_integer_positions or separator == "," or x_unit == "nm"
