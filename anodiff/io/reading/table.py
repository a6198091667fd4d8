"""The one reader of tables in text: find the header and the separator, then read every row."""

import io
import re
from itertools import product
from typing import NamedTuple

import pandas as pd

from anodiff.io.reading.headings import Layout, Roles, is_enough, recognise
from anodiff.io.reading.numbers import NO_VALUE, Signs, find_signs, is_number, to_numbers
from anodiff.io.reading.spots import Spots, find_spots
from anodiff.io.reading.text import SEPARATORS, open_text, split_headings, split_rows
from anodiff.tracks.movies import names_a_movie

_MOST_TITLE_LINES = 200
_MOST_EXTRA_HEADERS = 3  # TrackMate's
_SAMPLE_BYTES, _SAMPLE_STRIDE = 2**17, 17
_CHUNK_ROWS = 2**17
_NAME_THEM = "Name the columns in order, as in columns=['track', 'frame', 'x', 'y']."
_TOO_WIDE = (
    "some rows have more cells than the header. If commas are both separator and decimal sign, "
    "save the table again with tabs or semicolons."
)


class Header(NamedTuple):
    """The header's line (-1 if there is none), and what it says."""

    line: int
    separator: str
    layout: Layout


def find_header(text: bytes, columns: Roles) -> Header | None:
    """Find the line above the data that names most roles, or go by the caller's places."""
    lines, best = open_text(text).readlines(_SAMPLE_BYTES)[:_MOST_TITLE_LINES], None
    by_place = is_enough({role: i for role, i in columns.items() if isinstance(i, int)})
    for (index, line), separator in product(enumerate(lines), SEPARATORS):
        cells = split_headings(line, separator)
        if best and separator == best.separator and _is_data(cells, best.layout):
            break
        below = "".join(lines[index + 1 : index + 2])
        if separator != "," and line[0] == below[:1] == '"':  # R gives its row names no heading
            cells = [""] * (len(split_rows([below], separator)[0]) == len(cells) + 1) + cells
        layout = recognise(cells, columns)
        if layout and by_place and _is_data(cells, layout):
            titles = split_headings(lines[index - 1], separator) if index else []
            titles = titles if len(titles) == len(cells) else [""] * len(cells)
            return Header(index - 1, separator, Layout(layout.format, titles, layout.places))
        if layout and not by_place and (not best or len(layout.places) > len(best.layout.places)):
            best = Header(index, separator, layout)
    return best


def _explain_no_header(lines: list[str], columns: Roles) -> str:
    first = next(line for line in lines if line.strip())
    cells = max((split_rows([first], separator)[0] for separator in SEPARATORS), key=len)
    shown = repr(first.strip()[:80])
    if given := {role: column for role, column in columns.items() if column is not None}:
        return f"no line has the columns {given}, with x and a frame or time; the first is {shown}"
    if len(cells) > 1 and 2 * sum(map(is_number, cells)) > len(cells):
        return f"the table has no header, and {len(cells)} columns. {_NAME_THEM} None skips one."
    return (
        f"this is not a table of tracks: no line names x and a frame or time; the first is {shown}"
        ". For other headings, pass columns={'track': ..., 'frame': ..., 'x': ..., 'y': ...}."
    )


def read_table(text: bytes, columns: Roles, decimal: str | None) -> Spots:
    """Read a table whose header is anywhere near its top."""
    lines = open_text(text).readlines(_SAMPLE_BYTES)
    if (header := find_header(text, columns)) is None:
        raise ValueError(_explain_no_header(lines, columns))
    line, separator, layout = header
    above = [split_rows([title], separator)[0] for title in lines[: max(line, 0)]]
    if sum(_is_data(row, layout) and len(row) == len(layout.headings) for row in above) > 1:
        raise ValueError(f"the header is on line {line + 1}, below rows of data: move it up")
    below = lines[line + 1 :]
    rows = split_rows(
        below[:_MOST_TITLE_LINES] + below[_MOST_TITLE_LINES::_SAMPLE_STRIDE], separator
    )
    if not (body := [row for row in rows if _is_data(row, layout)]):
        raise ValueError("there is a header, but no complete row of numbers below it")
    extra = rows[: rows.index(body[0])]
    if sum(map(any, extra)) > _MOST_EXTRA_HEADERS or any(is_number(c) for r in extra for c in r):
        extra = []
    _check_width(text, header, body)
    signs = Signs.given(decimal) if decimal else find_signs(body, layout, separator)
    table, n_remarks = _read_rows(text, header, len(extra), max(map(len, body)), signs)
    spots = find_spots(table, layout, [row for row in above if any(row)], extra)
    spots.attrs["dropped"]["not data"] = n_remarks
    return spots


def _check_width(text: bytes, header: Header, body: list[list[str]]) -> None:
    n_headings, widest = len(header.layout.headings), max(map(len, body))
    if header.separator == " " and widest < n_headings:
        raise ValueError(f"the header has {n_headings} words, but the rows {widest}. {_NAME_THEM}")
    ending = re.split("[\r\n]", text[-_SAMPLE_BYTES:].decode(errors="ignore"))[-1]
    last = split_rows([ending], header.separator)[0]
    filled = max(i for i, cell in enumerate(body[0]) if cell)
    if any(last) and len(last) <= filled and is_number(last[0]) == is_number(body[0][0]):
        raise ValueError("the file is cut off: it ends in the middle of a row")


def _read_rows(
    text: bytes, header: Header, n_extra: int, widest: int, signs: Signs
) -> tuple[pd.DataFrame, int]:
    """Return the rows of data, with the number of any block in column -1, and count the rest."""
    layout, file = header.layout, io.BytesIO(text)
    roles = {j: role for role, i in layout.places.items() for j in layout.copies.get(i, [i])}
    films = {i: "track" for i, h in enumerate(layout.headings) if names_a_movie(h)}
    roles = films | roles
    names = [i for i, role in roles.items() if role == "track"]
    width = max(len(layout.headings), widest) + 1  # the spare column shows a row that overflows
    file.seek(sum(map(len, text[: _SAMPLE_BYTES * 4].splitlines(True)[: header.line + 1])))
    parts, starts, n_remarks, quoted = [], [], 0, b'"' in text
    try:
        chunks = pd.read_csv(
            file,
            sep=r"\s+" if header.separator == " " else header.separator,
            **signs._asdict(),
            skiprows=n_extra,
            names=range(width),
            dtype=dict.fromkeys(names, object),
            keep_default_na=False,
            na_values=dict.fromkeys(range(width), NO_VALUE[:4]) | dict.fromkeys(names, ("",)),
            skipinitialspace=True,
            chunksize=_CHUNK_ROWS,
            low_memory=False,
        )
        for chunk in chunks:
            idle, again, remarks = _rows_without_data(chunk, layout, signs)
            parts.append(_convert(chunk[~idle], header, roles, signs, quoted))
            starts += list(chunk.index[again])
            n_remarks += remarks
    except pd.errors.ParserError as error:
        unclosed = "the file is cut off, or a quotation mark is never closed"
        raise ValueError(unclosed if "EOF" in str(error) else _TOO_WIDE) from None
    table = pd.concat(parts)
    if starts:
        table[-1] = pd.Index(starts).searchsorted(table.index)
    for i in table.columns[table.dtypes == "O"].difference(names):  # words in only some chunks
        table[i] = table[i].map(str, na_action="ignore")
    return table, n_remarks


def _rows_without_data(
    chunk: pd.DataFrame, layout: Layout, signs: Signs
) -> tuple[pd.Series, pd.Series, int]:
    """Mark these rows, and those of them that repeat the header. Count those that are remarks."""
    x, clock = layout.places["x"], layout.places.get("frame", layout.places.get("time"))
    idle = to_numbers(chunk[x], signs).isna()
    if not idle.any():
        return idle, idle, 0
    for i in {*layout.copies.get(x, ()), clock}:
        cells = chunk.loc[idle, i]
        idle[idle] = to_numbers(cells, signs).isna() & ~cells.astype(str).str.contains(r"\d:\d\d")
    again = idle.copy()
    again[idle] = (
        chunk.loc[idle, x].astype(str).str.strip().str.lower() == layout.headings[x].lower()
    )
    is_title = again.shift(-1, fill_value=False)
    return idle, again, int(chunk[idle & ~again & ~is_title].notna().any(axis=1).sum())


def _convert(
    chunk: pd.DataFrame, header: Header, roles: dict[int, str], signs: Signs, quoted: bool
) -> pd.DataFrame:
    """Make numbers of the columns that a stray word left as text, or say which cell is faulty."""
    width = len(header.layout.headings)
    if any(chunk.pop(i).count() for i in range(width, chunk.shape[1])):
        raise ValueError(_TOO_WIDE)
    for i in [i for i in chunk if chunk[i].dtype.kind == "O"]:
        distinct = map(str, chunk[i].unique()) if quoted else ()
        if any("\n" in cell and cell.count(header.separator) >= width - 1 for cell in distinct):
            raise ValueError("a stray quotation mark joins several rows into one: remove it")
        if roles.get(i) == "track":
            continue
        cells = chunk[i].dropna().astype(str)
        if i not in roles and len(cells) and not any(map(is_number, cells[:9])):
            continue
        values = to_numbers(chunk[i], signs)
        unread = cells[
            values[cells.index].isna() & ~(cells.str.strip().isin(NO_VALUE) & (i in roles))
        ]
        if unread.empty:
            chunk[i] = values
        elif roles.get(i, "time") != "time":
            row, cell = next(iter(unread.items()))
            hint = ". Pass decimal=',' or decimal='.' to settle it." if is_number(cell) else ""
            raise ValueError(f"{roles[i]} must be a number, but row {row + 1} has {cell!r}{hint}")
    return chunk


def _is_data(cells: list[str], layout: Layout) -> bool:
    places = [layout.places[role] for role in ("x", "frame", "time") if role in layout.places]
    return max(places) < len(cells) and any(is_number(cells[i]) for i in places)
