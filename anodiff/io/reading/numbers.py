"""Numbers as people write them."""

import re
from typing import NamedTuple

import pandas as pd

from anodiff.io.reading.headings import Layout, split_unit

# Only the first four mean "no value" in the user's own columns, where None may be a treatment.
NO_VALUE = ("", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "None", "null", "NULL", "-")
_SPACED_THOUSANDS = re.compile("(?<=\\d)[ '\u2019\u00a0\u202f](?=\\d{3})")
_NUMBER = re.compile(r"\s*[-+−]?([\d.,]*\d[.,]?(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)


class Signs(NamedTuple):
    decimal: str
    thousands: str | None = None

    @classmethod
    def given(cls, decimal: str) -> "Signs":
        return cls(decimal, "," if decimal == "." else ".")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_SPACED_THOUSANDS.sub("", cell)))


def to_numbers(cells: pd.Series, signs: Signs) -> pd.Series:
    """Convert the cells that can be, and leave NaN for the rest."""
    if cells.dtype.kind in "fiu":
        return cells
    text = cells.astype(str).str.strip().str.replace(_SPACED_THOUSANDS, "", regex=True)
    text = text.str.replace("," if signs.decimal == "." else ".", "" if signs.thousands else "?")
    return pd.to_numeric(text.str.replace(",", ".").str.replace("−", "-"), errors="coerce")


def find_signs(rows: list[list[str]], layout: Layout, separator: str) -> Signs:
    """Tell the decimal sign from a sample of rows, or ask where it might mark thousands."""
    found = {
        role: [row[i].strip() for row in rows if i < len(row) and is_number(row[i])]
        for role, i in layout.places.items()
    }
    cells = [cell for role in found if role != "track" for cell in found[role]]
    if both := next((cell for cell in cells if "," in cell and "." in cell), None):
        return Signs.given(max(".,", key=both.rindex))
    sign = "," if any("," in cell for cell in cells) else "."
    signed = [cell for cell in cells if sign in cell]
    in_doubt = sign == "," and any("." in cell for cell in cells)
    if signed and all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in signed):
        # A program that writes three decimals writes them for every position.
        whole = any(re.fullmatch(r"-?[1-9]\d*", cell) for cell in found["x"] + found.get("y", []))
        in_nm = split_unit(layout.headings[layout.places["x"]])[1] == "nm"
        unusual = (sign, separator) in ((",", ","), (".", ";"))
        in_doubt |= (whole or in_nm or unusual) if sign == "," else (whole and unusual)
    if in_doubt:
        raise ValueError(
            f"in numbers such as {signed[0]!r}, the {sign!r} may be a decimal sign or may mark "
            "thousands. Pass decimal=',' or decimal='.' to say which is the decimal sign."
        )
    return Signs(sign)
