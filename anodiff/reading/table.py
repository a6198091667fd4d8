"""The one table reader: find the header, the separator and the decimal sign, then read."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from anodiff.reading.formats import Layout, is_enough, plain_name, recognise, unit_in

_SEPARATORS = ("\t", ";", ",", "|", " ")
_NO_VALUE = ("", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "None", "null")
_MOST_TITLE_LINES = 200
_MOST_EXTRA_HEADERS = 3
_NUMBER = re.compile(r"\s*[-+]?([\d.,]*\d[.,]?(e[-+]?\d+)?|nan?|inf)\s*", re.IGNORECASE)


class Text(NamedTuple):
    """Where a table is, with its first lines already decoded."""

    source: Path | io.StringIO
    encoding: str
    lines: list[str]
    ends_in_newline: bool = True

    def open(self) -> IO[str]:
        if isinstance(self.source, Path):
            return self.source.open(encoding=self.encoding, errors="backslashreplace")
        return self.source


class Header(NamedTuple):
    """The header's line (-1 if there is none), and what it says."""

    line: int
    separator: str
    headings: list[str]
    layout: Layout


def find_header(lines: list[str], columns: dict[str, str | int]) -> Header | None:
    """Find the first line that names the columns, or use the places that the caller gave."""
    candidates = list(product(enumerate(lines[:_MOST_TITLE_LINES]), _SEPARATORS))
    places = {role: place for role, place in columns.items() if isinstance(place, int)}
    for (index, line), separator in candidates:
        cells = _cells(line.lstrip("#% ") if separator == " " else line, separator)
        if not is_enough(places):
            if (layout := recognise(cells, columns)) and max(layout.places.values()) < len(cells):
                return Header(index, separator, cells, layout)
        elif max(places.values()) < len(cells) and _is_data(cells, places["x"]):
            return Header(index - 1, separator, [""] * len(cells), Layout("plain table", places))
    return None


def explain_no_header(lines: list[str], columns: dict[str, str | int]) -> str:
    """Say why `find_header` found nothing."""
    first = next(line for line in lines if line.strip())
    cells = max((_cells(first, separator) for separator in _SEPARATORS), key=len)
    shown = repr(first.strip()[:80])
    if columns:
        return (
            f"no line has the columns {columns}, with x and a frame or time; the first is {shown}"
        )
    if len(cells) > 1 and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
        return (
            f"the table has no header, so its {len(cells)} columns could be anything. Name them in "
            "order, as in columns=['track', 'frame', 'x', 'y'], with None for any to skip."
        )
    return (
        f"this is not a table of tracks: no line names x and a frame or time; the first is {shown}"
        ". For other headings, pass columns={'track': ..., 'frame': ..., 'x': ..., 'y': ...}."
    )


def read_table(text: Text, header: Header, decimal: str | None) -> pd.DataFrame:
    """Return a column for each role, with the format and the units in ``attrs``."""
    places = header.layout.places
    rows = _rows(text.lines[header.line + 1 :], header.separator)
    n_extra = next((i for i, row in enumerate(rows) if _is_data(row, places["x"])), len(rows))
    extra = [row for row in rows[:n_extra] if len(row) > max(places.values())]
    if n_extra == len(rows):
        raise ValueError("there is a header, but no complete row of numbers below it")
    # Rows that have a number in them are data with a faulty x, not further headers.
    clock = places.get("frame", places.get("time", 0))
    if len(extra) > _MOST_EXTRA_HEADERS or any(_is_data(row, clock) for row in extra):
        n_extra, extra = 0, []
    body = [row for row in rows[n_extra:] if len(row) > max(places.values())]
    if any(any(row[len(header.headings) :]) for row in body):
        raise ValueError(
            f"some rows have more cells than the {len(header.headings)} of the first. If commas "
            "are both separator and decimal sign, save the table again with tabs or semicolons."
        )
    numeric = [place for role, place in places.items() if role != "track"]
    last = max(i for i, cell in enumerate(body[0]) if cell) if body else 0
    options: dict[str, Any] = {
        "sep": r"\s+" if header.separator == " " else header.separator,
        "decimal": decimal or _decimal_sign([row[place] for row in body for place in numeric]),
        "thousands": {".": ",", ",": ".", None: None}[decimal],
        "skiprows": n_extra,
        "header": None,
        "usecols": {*places.values(), *([] if text.ends_in_newline else [last])},
        "dtype": {places["track"]: "category"} if "track" in places else None,
        "keep_default_na": False,
        "na_values": dict.fromkeys(numeric, _NO_VALUE),
        "skipinitialspace": True,
        "chunksize": 2**17,
        "low_memory": False,
    }
    with text.open() as file:
        for _ in range(header.line + 1):
            file.readline()
        chunks = pd.read_csv(file, **options)
        parts = list(_numbers(chunks, header, None if text.ends_in_newline else last))
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {"format": header.layout.format, **_units(header, extra, body)}
    return table


def _numbers(
    chunks: Iterator[pd.DataFrame], header: Header, last: int | None
) -> Iterator[pd.DataFrame]:
    cut_off = False
    for chunk in chunks:
        cut_off = last is not None and (pd.isna(end := chunk[last].iloc[-1]) or end == "")
        part = pd.DataFrame({role: chunk[place] for role, place in header.layout.places.items()})
        for role, values in part.drop(columns="track", errors="ignore").items():
            if not pd.api.types.is_numeric_dtype(values) and not cut_off:
                unread = pd.to_numeric(values.str.replace(",", "."), errors="coerce").isna()
                row = (unread & values.notna()).idxmax()
                raise ValueError(
                    f"{role} must be a number, but data row {row + 1} has {values[row]!r}"
                )
        yield part
    if cut_off:
        raise ValueError("the file is cut off: it ends in the middle of a row")


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    trimmed = [line.strip() for line in lines] if separator == " " else lines
    return list(csv.reader(trimmed, delimiter=separator, skipinitialspace=True))


def _cells(line: str, separator: str) -> list[str]:
    return _rows([line], separator)[0]


def _is_data(cells: list[str], place: int) -> bool:
    return place < len(cells) and bool(_NUMBER.fullmatch(cells[place]))


def _decimal_sign(cells: list[str]) -> str:
    with_comma = [cell.strip() for cell in cells if "," in cell]
    if not with_comma:
        return "."
    grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", cell) for cell in with_comma)
    if any("." in cell for cell in cells) or (grouped and 4 * len(with_comma) < len(cells)):
        raise ValueError(
            f"in numbers such as {with_comma[0]!r}, the comma may be a decimal sign or may mark "
            "thousands. Settle it with decimal=',' or decimal='.'."
        )
    return ","


def _units(header: Header, extra: list[list[str]], body: list[list[str]]) -> dict[str, str | None]:
    units: dict[str, str | None] = {}
    for role, place in header.layout.places.items():
        found = (unit_in(row[place]) for row in [header.headings, *extra])
        units[role] = next((unit for unit in found if unit), None)
    names = [plain_name(heading) for heading in header.headings]
    if "unit" in names and body and len(body[0]) > names.index("unit"):
        units["x"] = units["x"] or body[0][names.index("unit")].strip() or None
    if len(stated := {units.get(axis) for axis in "xyz"} - {None}) > 1:
        raise ValueError(
            f"the axes are in different units, {sorted(map(str, stated))}: convert them, or "
            "choose the axes with columns="
        )
    return {"space_unit": units["x"], "time_unit": units.get("time")}
