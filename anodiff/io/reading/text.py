"""From a file or a workbook's sheet to text in UTF-8, and from its lines to cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

MOST_BYTES = 8 * 10**9
MOST_WORKBOOK_BYTES = 200 * 10**6
SEPARATORS = ("\t", ";", ",", "|", " ")
_MOST_PACKING = 100  # tables of measurements pack by a factor of 3 to 10
_BLOCK_BYTES = 2**24
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def first_bytes(path: Path) -> bytes:
    """Return the start of a file, which tells its kind. Refuse one that is too large."""
    if path.is_dir():
        raise ValueError("this is a folder: name one of its files, or give it to analyze")
    with path.open("rb") as file:
        head = file.read(8)
    limit = MOST_WORKBOOK_BYTES if head.startswith(_WORKBOOKS) else MOST_BYTES
    _check_size("has", path.stat().st_size, limit)
    return head


def read_text(path: Path, is_wanted: Callable[[bytes], object], sheet: str | None = None) -> bytes:
    """Return a file's text. Of a workbook, take the `sheet`, or else the one that `is_wanted`."""
    if (head := first_bytes(path)).startswith(_WORKBOOKS):
        text = _sheet(path, is_wanted, sheet)
    else:
        text = _decode(_unpack(path) if head.startswith(b"\x1f\x8b") else path.read_bytes())
    if not text or text.isspace():
        raise ValueError("the file is empty")
    return text


def open_text(text: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8")


def split_rows(lines: list[str], separator: str) -> list[list[str]]:
    trimmed = [line.strip().expandtabs(1) for line in lines] if separator == " " else lines
    return list(csv.reader(trimmed, delimiter=separator, skipinitialspace=True))


def split_headings(line: str, separator: str) -> list[str]:
    if separator == " ":  # a unit in brackets belongs to the word before it
        line = re.sub(r"\s+(?=[(\[])", "\N{NO-BREAK SPACE}", line.lstrip("#% "))
    return [c.replace("\N{NO-BREAK SPACE}", " ").strip() for c in split_rows([line], separator)[0]]


def _check_size(verb: str, size: float, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"the file {verb} {size / 1e6:,.0f} MB; its limit is {limit / 1e6:,.0f} MB"
        )


def _unpack(path: Path) -> bytes:
    """Unpack a gzip, and stop as soon as the rate at which it grows would pass the limit."""
    size, blocks = path.stat().st_size, []
    limit = min(MOST_BYTES, _MOST_PACKING * size + 4 * _BLOCK_BYTES)
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            while block := file.read(_BLOCK_BYTES):
                blocks.append(block)
                _check_size("unpacks to about", file.tell() * size / packed.tell(), limit)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"the gzip is cut off or damaged ({error})") from None
    return b"".join(blocks)


def _decode(data: bytes) -> bytes:
    if b"\0\0\0" in data[:4096]:
        raise ValueError("this is not a text, XML, Excel, Parquet, HDF5, NumPy or MATLAB file")
    if data.isascii() and b"\0" not in data[:4096]:
        return data
    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    del data  # a large file is held twice, not three times
    return text.encode() if text else b""


def _sheet(path: Path, is_wanted: Callable[[bytes], object], sheet: str | None) -> bytes:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise ValueError(f"there is no sheet {sheet!r}; the sheets are {book.sheet_names}")
            texts = {
                name: _as_text(book.get_sheet_by_name(name, load_merged_cells=False).to_python())
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise ValueError(f"the workbook is cut off or damaged ({error})") from None
    if len(wanted := [name for name, text in texts.items() if is_wanted(text)]) > 1:
        raise ValueError(f"the sheets {wanted} all hold tracks. Choose one with sheet=.")
    return next(filter(None, (texts[name] for name in wanted or texts)), b"")


def _as_text(rows: list[list]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode()
