"""Read a table from text.

The header, the separator and the style of the numbers are inferred from a sample at the top of the
file. pandas then parses all the rows, and every one of them is checked: a row is read as data,
counted as a remark, or reported in an error.
"""

import io
import itertools
import re
from typing import NamedTuple

import pandas as pd

from anodiff.io.reading.formats import TRACKMATE_SUMMARY_TABLES
from anodiff.io.reading.headings import (
    Layout,
    UserColumns,
    find_layout,
    has_required_roles,
    normalise_heading,
)
from anodiff.io.reading.numbers import (
    MISSING_ANYWHERE,
    MISSING_IN_ROLES,
    NumberStyle,
    detect_number_style,
    is_number,
    to_numbers,
)
from anodiff.io.reading.side_by_side import BLOCK_COLUMN
from anodiff.io.reading.spots import Spots, extract_spots
from anodiff.io.reading.text import (
    SEPARATORS,
    open_text,
    quote_line,
    split_headings,
    split_row,
    split_rows,
)
from anodiff.tracks.movies import names_a_movie

# The header is sought in this many lines. More would allow a longer preamble, but would slow the
# refusal of a file that holds no tracks.
MAX_HEADER_LINE = 200

# This many rows of labels or units may follow the header. TrackMate 7 writes three.
MAX_SUBHEADER_ROWS = 3

# The sample comes from about this many characters at the top of the file. It has the first rows
# below the header, and then one row in every `SAMPLE_STRIDE`, since Python splits rows slowly.
SAMPLE_SIZE = 2**17
SAMPLE_FIRST_ROWS = 200
SAMPLE_STRIDE = 17

# Rows are parsed in chunks of this size, so that a stray word turns only one chunk into text.
CHUNK_ROWS = 2**17

# A column with no role is left as text if none of its first cells, up to this many, is a number.
N_CELLS_TO_PROBE = 9

_MAX_BYTES_PER_CHARACTER = 4  # In UTF-8.

_NAME_THE_COLUMNS = "Name the columns in order, as in columns=['track', 'frame', 'x', 'y']"
_TOO_MANY_CELLS = (
    "some rows have more cells than the header. If commas are both the separator and the decimal "
    "sign, save the table again with tabs or semicolons."
)


class Header(NamedTuple):
    """Where the header is, and what it says."""

    line: int  # Counted from 0. It is -1 if the data start on the first line.
    separator: str
    layout: Layout


class _Sample(NamedTuple):
    """Rows from the top of the file, split into cells."""

    above: list[list[str]]  # The titles and settings above the header.
    subheader: list[list[str]]  # The labels and units between the header and the data.
    data: list[list[str]]


def read_table(text: bytes, user_columns: UserColumns, decimal: str | None) -> Spots:
    """Read a table from UTF-8 text. `decimal` is the user's decimal sign, or None to infer it."""
    lines = open_text(text).readlines(SAMPLE_SIZE)
    header = find_header(text, user_columns)
    if header is None:
        raise ValueError(_explain_missing_header(lines, user_columns))

    sample = _take_sample(lines, header)
    _check_header_width(header, sample)
    _check_last_row(text, header, sample)
    if decimal:
        style = NumberStyle.with_thousands(decimal)
    else:
        style = detect_number_style(sample.data, header.layout, header.separator)

    table, n_remarks = _read_rows(text, header, sample, style)
    spots = extract_spots(table, header.layout, sample.above, sample.subheader)
    spots.attrs["dropped"]["not data"] = n_remarks
    return spots


# The header


def find_header(text: bytes, user_columns: UserColumns) -> Header | None:
    """Find the header and the separator. Return None if the text is not a table of tracks."""
    lines = open_text(text).readlines(SAMPLE_SIZE)[:MAX_HEADER_LINE]
    roles_with_index = [role for role, column in user_columns.items() if isinstance(column, int)]
    if has_required_roles(roles_with_index):
        return _header_above_data(lines, user_columns)
    return _header_naming_most_roles(lines, user_columns)


def _header_naming_most_roles(lines: list[str], user_columns: UserColumns) -> Header | None:
    """Try each line and separator until the data start. A title may name a few roles too."""
    best: Header | None = None
    for index, separator in itertools.product(range(len(lines)), SEPARATORS):
        cells = split_headings(lines[index], separator)
        if best and separator == best.separator and _is_data_row(cells, best.layout):
            break

        cells = _pad_for_row_names(cells, lines, index, separator)
        layout = find_layout(cells, user_columns)
        if layout is None:
            continue
        if best is None or len(layout.role_columns) > len(best.layout.role_columns):
            best = Header(index, separator, layout)
    return best


def _header_above_data(lines: list[str], user_columns: UserColumns) -> Header | None:
    """Find the first row of data by the user's indices. The line above it may hold headings."""
    for index, separator in itertools.product(range(len(lines)), SEPARATORS):
        cells = split_headings(lines[index], separator)
        cells = _pad_for_row_names(cells, lines, index, separator)
        layout = find_layout(cells, user_columns)
        if layout is None or not _is_data_row(cells, layout):
            continue

        headings = split_headings(lines[index - 1], separator) if index > 0 else []
        if len(headings) != len(cells):
            headings = [""] * len(cells)
        return Header(index - 1, separator, Layout(layout.format, headings, layout.role_columns))
    return None


def _pad_for_row_names(cells: list[str], lines: list[str], index: int, separator: str) -> list[str]:
    """Add an empty heading for the quoted row names that R's ``write.table`` gives no heading."""
    if separator == "," or index + 1 == len(lines):
        return cells
    next_line = lines[index + 1]
    both_are_quoted = lines[index].startswith('"') and next_line.startswith('"')
    if both_are_quoted and len(split_row(next_line, separator)) == len(cells) + 1:
        return ["", *cells]
    return cells


def _is_data_row(cells: list[str], layout: Layout) -> bool:
    """Tell whether a row has cells for x and the frame or time, with a number in one of them."""
    role_columns = layout.role_columns
    columns = [role_columns[role] for role in ("x", "frame", "time") if role in role_columns]
    return max(columns) < len(cells) and any(is_number(cells[column]) for column in columns)


def _explain_missing_header(lines: list[str], user_columns: UserColumns) -> str:
    """Write the error message for a file in which no header was found."""
    summary_table = _trackmate_summary_table(lines)
    if summary_table:
        return (
            f"this is TrackMate's {summary_table} table, which does not hold the positions of the "
            "spots. Export the Spots table instead."
        )

    first_line = next(line for line in lines if line.strip())
    given = {role: column for role, column in user_columns.items() if column is not None}
    if given:
        return (
            f"no line has the columns {given}, together with x and a frame or time. "
            f"The first line is {quote_line(first_line)}."
        )

    splits = [split_row(first_line, separator) for separator in SEPARATORS]
    cells = max(splits, key=len)
    n_numbers = sum(map(is_number, cells))
    if len(cells) > 1 and n_numbers > len(cells) / 2:
        return (
            f"the table has {len(cells)} columns and no header. {_NAME_THE_COLUMNS}, with None for "
            "a column to skip."
        )
    return (
        "this is not a table of tracks: no line names x and a frame or time. The first line is "
        f"{quote_line(first_line)}. For other headings, pass "
        "columns={'track': ..., 'frame': ..., 'x': ..., 'y': ...}."
    )


def _trackmate_summary_table(lines: list[str]) -> str | None:
    """Return the name of the table if it is one of TrackMate's that hold no spots."""
    for line, separator in itertools.product(lines[:MAX_HEADER_LINE], SEPARATORS):
        names = set(map(normalise_heading, split_headings(line, separator)))
        for table, signature in TRACKMATE_SUMMARY_TABLES.items():
            if signature <= names:
                return table
    return None


# The sample


def _take_sample(lines: list[str], header: Header) -> _Sample:
    """Split the top of the file into rows, and check that the data stand below the header."""
    layout = header.layout
    # Lines above the header are split one by one, since a title may have an unclosed quotation.
    above = [split_row(line, header.separator) for line in lines[: max(header.line, 0)]]
    full_width = [row for row in above if len(row) == len(layout.headings)]
    # One such row is allowed, because PALMTracer writes its settings there.
    if sum(_is_data_row(row, layout) for row in full_width) > 1:
        raise ValueError(
            f"the header is on line {header.line + 1}, below rows of data. Move it to the top."
        )

    below = lines[header.line + 1 :]
    sampled_lines = below[:SAMPLE_FIRST_ROWS] + below[SAMPLE_FIRST_ROWS::SAMPLE_STRIDE]
    rows = split_rows(sampled_lines, header.separator)
    data = [row for row in rows if _is_data_row(row, layout)]
    if not data:
        raise ValueError("there is a header, but no complete row of numbers below it.")

    before_data = rows[: rows.index(data[0])]
    subheader = before_data if _is_subheader(before_data) else []
    filled_above = [row for row in above if any(row)]
    return _Sample(filled_above, subheader, data)


def _is_subheader(rows: list[list[str]]) -> bool:
    """Tell whether the rows before the data are labels and units, rather than faulty data."""
    n_filled_rows = sum(map(any, rows))
    cells = itertools.chain.from_iterable(rows)
    return n_filled_rows <= MAX_SUBHEADER_ROWS and not any(map(is_number, cells))


def _check_header_width(header: Header, sample: _Sample) -> None:
    """Refuse a table that is separated by spaces and also has spaces within its headings."""
    n_headings = len(header.layout.headings)
    n_cells = max(map(len, sample.data))
    if header.separator == " " and n_cells < n_headings:
        raise ValueError(
            f"the header has {n_headings} words, but the rows have {n_cells}. {_NAME_THE_COLUMNS}."
        )


def _check_last_row(text: bytes, header: Header, sample: _Sample) -> None:
    """Refuse a file whose last line has no line break and is the start of a row of data."""
    ending = text[-SAMPLE_SIZE:].decode(errors="ignore")
    last_line = re.split("[\r\n]", ending)[-1]
    last_row = split_row(last_line, header.separator)
    if not any(last_row):
        return

    first_row = sample.data[0]
    last_filled_column = max(column for column, cell in enumerate(first_row) if cell)
    is_short = len(last_row) <= last_filled_column
    starts_like_data = is_number(last_row[0]) == is_number(first_row[0])
    if is_short and starts_like_data:
        raise ValueError("the file is cut off: it ends in the middle of a row.")


# All the rows


def _read_rows(
    text: bytes, header: Header, sample: _Sample, style: NumberStyle
) -> tuple[pd.DataFrame, int]:
    """Parse every row below the header.

    Returns
    -------
    table : DataFrame
        The rows of data, with columns labelled by their index. If the header recurs, as it does in
        files that were joined end to end, `BLOCK_COLUMN` numbers the sections.
    n_remarks : int
        The number of rows that hold text but no data.
    """
    column_roles = _roles_by_column(header.layout)
    name_columns = [column for column, role in column_roles.items() if role == "track"]
    has_quotes = b'"' in text

    parts = []
    repeated_headers: list[int] = []
    n_remarks = 0
    try:
        for chunk in _parse_in_chunks(text, header, sample, style, name_columns):
            kinds = _classify_rows(chunk, header.layout, style)
            repeated_headers += kinds.repeated_headers
            n_remarks += kinds.n_remarks

            data = chunk[kinds.is_data]
            _remove_spare_columns(data, len(header.layout.headings))
            _convert_text_columns(data, header, column_roles, style, has_quotes)
            parts.append(data)
    except pd.errors.ParserError as error:
        if "EOF" in str(error):
            raise ValueError("the file is cut off, or a quotation mark is never closed.") from None
        raise ValueError(_TOO_MANY_CELLS) from None

    table = pd.concat(parts)
    if repeated_headers:
        table[BLOCK_COLUMN] = pd.Index(repeated_headers).searchsorted(table.index)

    # A column that has words in only some chunks is a mix of numbers and text. Make it all text.
    mixed_columns = table.columns[table.dtypes == "O"].difference(name_columns)
    for column in mixed_columns:
        table[column] = table[column].map(str, na_action="ignore")
    return table, n_remarks


def _roles_by_column(layout: Layout) -> dict[int, str]:
    """Return the role of each column that has one.

    A column that names a movie counts as "track", because it too holds names that must stay as they
    were written: well "01" is not well "1".
    """
    roles = {}
    for column, heading in enumerate(layout.headings):
        if names_a_movie(heading):
            roles[column] = "track"
    for role in layout.role_columns:
        for column in layout.columns_of(role):
            roles[column] = role
    return roles


def _parse_in_chunks(
    text: bytes, header: Header, sample: _Sample, style: NumberStyle, name_columns: list[int]
) -> pd.io.parsers.TextFileReader:
    """Start pandas' parser below the header. The `name_columns` are kept as text."""
    # The lines down to the header are skipped by position, because pandas would be misled by an
    # unclosed quotation mark in a title.
    top_lines = text[: SAMPLE_SIZE * _MAX_BYTES_PER_CHARACTER].splitlines(keepends=True)
    file = io.BytesIO(text)
    file.seek(sum(map(len, top_lines[: header.line + 1])))

    # One spare column reveals a row that has too many cells.
    widest_row = max(map(len, sample.data))
    columns = range(max(len(header.layout.headings), widest_row) + 1)
    missing_values: dict[int, tuple[str, ...]] = dict.fromkeys(columns, MISSING_ANYWHERE)
    missing_values.update(dict.fromkeys(name_columns, ("",)))

    return pd.read_csv(
        file,
        sep=r"\s+" if header.separator == " " else header.separator,
        decimal=style.decimal,
        thousands=style.thousands,
        skiprows=len(sample.subheader),
        names=columns,
        dtype=dict.fromkeys(name_columns, object),
        keep_default_na=False,
        na_values=missing_values,
        skipinitialspace=True,
        chunksize=CHUNK_ROWS,
        low_memory=False,
    )


class _RowKinds(NamedTuple):
    is_data: pd.Series
    repeated_headers: list[int]  # The numbers of the rows that repeat the header.
    n_remarks: int


def _classify_rows(chunk: pd.DataFrame, layout: Layout, style: NumberStyle) -> _RowKinds:
    """Tell data from other rows. A row is data if it has a value for any x or the frame or time."""
    x_column = layout.role_columns["x"]
    lacks_data = to_numbers(chunk[x_column], style).isna()
    if not lacks_data.any():
        return _RowKinds(~lacks_data, [], 0)

    time_role = "frame" if "frame" in layout.role_columns else "time"
    for column in [*layout.columns_of("x"), layout.role_columns[time_role]]:
        cells = chunk.loc[lacks_data, column]
        is_timestamp = cells.astype(str).str.contains(r"\d:\d\d")
        lacks_data[lacks_data] = to_numbers(cells, style).isna() & ~is_timestamp

    x_cells = chunk.loc[lacks_data, x_column].astype(str).str.strip().str.lower()
    is_header = lacks_data.copy()
    is_header[lacks_data] = x_cells == layout.headings[x_column].lower()

    # The row above a repeated header is its title. Empty rows are not remarks either.
    is_title = is_header.shift(-1, fill_value=False)
    other_rows = chunk[lacks_data & ~is_header & ~is_title]
    n_remarks = int(other_rows.notna().any(axis=1).sum())
    return _RowKinds(~lacks_data, list(chunk.index[is_header]), n_remarks)


def _remove_spare_columns(chunk: pd.DataFrame, n_headings: int) -> None:
    """Remove, in place, the columns beyond the header. They must be empty."""
    for column in range(n_headings, chunk.shape[1]):
        if chunk.pop(column).count() > 0:
            raise ValueError(_TOO_MANY_CELLS)


def _convert_text_columns(
    chunk: pd.DataFrame,
    header: Header,
    column_roles: dict[int, str],
    style: NumberStyle,
    has_quotes: bool,
) -> None:
    """Convert, in place, the numeric columns that a remark or an unusual style left as text."""
    text_columns = [column for column in chunk if chunk[column].dtype.kind == "O"]
    for column in text_columns:
        if has_quotes:
            _check_no_rows_joined(chunk[column], header)
        role = column_roles.get(column)
        if role == "track":
            continue
        numbers = _column_as_numbers(chunk[column], role, style)
        if numbers is not None:
            chunk[column] = numbers


def _check_no_rows_joined(cells: pd.Series, header: Header) -> None:
    """Refuse a quoted cell that has a line break and enough separators to contain a whole row."""
    separators_per_row = len(header.layout.headings) - 1
    for cell in map(str, cells.unique()):
        if "\n" in cell and cell.count(header.separator) >= separators_per_row:
            raise ValueError("a stray quotation mark joins several rows into one. Remove it.")


def _column_as_numbers(column: pd.Series, role: str | None, style: NumberStyle) -> pd.Series | None:
    """Return a column as numbers, or None if it is to stay as text.

    A column with no role may be text, and a time may be a timestamp. For any other role, a cell
    that is not a number is an error.
    """
    cells = column.dropna().astype(str)
    if role is None and len(cells) > 0 and not any(map(is_number, cells[:N_CELLS_TO_PROBE])):
        return None

    numbers = to_numbers(column, style)
    is_unreadable = numbers[cells.index].isna()
    if role is not None:
        is_unreadable &= ~cells.str.strip().isin(MISSING_IN_ROLES)
    if not is_unreadable.any():
        return numbers
    if role is None or role == "time":
        return None

    row = is_unreadable.idxmax()
    message = f"{role} must be a number, but row {row + 1} has {cells[row]!r}."
    if is_number(cells[row]):
        message += " Pass decimal=',' or decimal='.' to say which is the decimal sign."
    raise ValueError(message)
