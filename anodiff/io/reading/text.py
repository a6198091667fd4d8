"""Open a text file, a gzip or a sheet of a workbook as text, and split its lines into cells.

Text is passed around as bytes in UTF-8, which pandas parses directly and which take less memory
than a string does.
"""

import csv
import gzip
import io
import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

# A file is read into memory whole, and parsing it takes several times its size. A workbook is
# compressed, and each of its cells becomes a Python object, so its limit is lower.
MAX_BYTES = 8 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6

# Tables of measurements compress by a factor of 3 to 10. A gzip that expands by far more is
# refused before it fills the memory, unless it stays within a few blocks.
MAX_COMPRESSION_RATIO = 100
GZIP_BLOCK_BYTES = 2**24
FREE_GZIP_BLOCKS = 4

# The separators to try, in order of preference. A space stands for any run of white space.
SEPARATORS = ("\t", ";", ",", "|", " ")

# How much of the start of a file is examined to tell its kind.
START_BYTES = 4096

# How much of a line an error message shows.
MAX_QUOTED_CHARACTERS = 80

# A signature is the start of a file, which identifies its kind. For a zip archive, it must reach
# past the name of the first member.
_SIGNATURE_BYTES = 512
_GZIP_SIGNATURE = b"\x1f\x8b"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx or .ods, and .xls

# A .npz file is a zip archive too. The name of its first member follows a header of 30 bytes, and
# ends in ".npy". An archive with no members consists of a closing record alone.
_NPZ_SIGNATURE = re.compile(rb"PK\x03\x04.{26}[^\x00-\x1f]+\.npy|PK\x05\x06", re.DOTALL)

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


def read_signature(path: Path) -> bytes:
    """Return the first bytes of a file. Raise an error for a folder or a file that is too large."""
    if path.is_dir():
        raise ValueError("this is a folder. Name one of its files, or give the folder to analyze.")
    with path.open("rb") as file:
        signature = file.read(_SIGNATURE_BYTES)

    limit = MAX_WORKBOOK_BYTES if _is_workbook(signature) else MAX_BYTES
    size = path.stat().st_size
    if size > limit:
        raise ValueError(f"the file has {_megabytes(size)}, but the limit is {_megabytes(limit)}.")
    return signature


def is_npz(signature: bytes) -> bool:
    """Tell whether a file that starts with these bytes is one of NumPy's ``.npz`` archives."""
    return bool(_NPZ_SIGNATURE.match(signature))


def check_unpacked_size(size: float, limit: float = math.inf) -> None:
    """Refuse a compressed file that unpacks to more bytes than `MAX_BYTES` or a further `limit`."""
    limit = min(limit, MAX_BYTES)
    if size > limit:
        raise ValueError(
            f"the file unpacks to about {_megabytes(size)}, but the limit is {_megabytes(limit)}."
        )


def read_text(path: Path, is_wanted: Callable[[bytes], object], sheet: str | None = None) -> bytes:
    """Return the text of a file in UTF-8. A sheet of a workbook becomes tab-separated text.

    Parameters
    ----------
    path : Path
    is_wanted : callable
        Takes the text of a sheet, and returns a true value if it holds the table that is sought.
    sheet : str, optional
        The sheet to read, instead of the one that `is_wanted` picks.
    """
    signature = read_signature(path)
    if _is_workbook(signature):
        text = _read_sheet(path, is_wanted, sheet)
    elif signature.startswith(_GZIP_SIGNATURE):
        text = _to_utf8(_decompress(path))
    else:
        text = _to_utf8(path.read_bytes())

    if not text or text.isspace():
        raise ValueError("the file is empty.")
    return text


def open_text(text: bytes) -> io.TextIOWrapper:
    """Wrap UTF-8 text as a file, which decodes only the lines that are read."""
    return io.TextIOWrapper(io.BytesIO(text), "utf-8")


def split_rows(lines: list[str], separator: str) -> list[list[str]]:
    """Split lines into rows of cells. A quoted cell may span several lines."""
    if separator == " ":
        lines = [line.strip().expandtabs(1) for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def split_row(line: str, separator: str) -> list[str]:
    """Split one line into cells."""
    return split_rows([line], separator)[0]


def split_headings(line: str, separator: str) -> list[str]:
    """Split a header line into headings. With spaces as the separator, "x (um)" is one heading."""
    if separator == " ":
        without_comment_sign = line.lstrip("#% ")
        line = re.sub(r"\s+(?=[(\[])", _NO_BREAK_SPACE, without_comment_sign)
    cells = split_row(line, separator)
    return [cell.replace(_NO_BREAK_SPACE, " ").strip() for cell in cells]


def quote_line(line: str) -> str:
    """Return the start of a line in quotation marks, for an error message."""
    return repr(line.strip()[:MAX_QUOTED_CHARACTERS])


def _is_workbook(signature: bytes) -> bool:
    return signature.startswith(_WORKBOOK_SIGNATURES) and not is_npz(signature)


def _megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.0f} MB"


def _decompress(path: Path) -> bytes:
    """Decompress a gzip. Stop as soon as its expansion so far predicts too large a result."""
    compressed_size = path.stat().st_size
    plausible_size = MAX_COMPRESSION_RATIO * compressed_size + FREE_GZIP_BLOCKS * GZIP_BLOCK_BYTES

    blocks = []
    try:
        with path.open("rb") as compressed, gzip.open(compressed) as file:
            for block in iter(lambda: file.read(GZIP_BLOCK_BYTES), b""):
                blocks.append(block)
                predicted_size = file.tell() * compressed_size / compressed.tell()
                check_unpacked_size(predicted_size, plausible_size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"the gzip is cut off or damaged ({error}).") from None
    return b"".join(blocks)


def _to_utf8(data: bytes) -> bytes:
    """Convert text from UTF-8, UTF-16 or Windows' Western encoding."""
    if not data:
        return data
    # Text has no three zero bytes in a row, even in UTF-16.
    if b"\0\0\0" in data[:START_BYTES]:
        raise ValueError("this is not a text, XML, Excel, Parquet, HDF5, NumPy or MATLAB file.")

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    del data  # Without this, a large file would be in memory three times over.
    return text.encode()


def _read_sheet(path: Path, is_wanted: Callable[[bytes], object], sheet: str | None) -> bytes:
    """Return the text of the named sheet, or else of the wanted one."""
    texts = _read_workbook(path, sheet)
    wanted = [name for name, text in texts.items() if is_wanted(text)]
    if len(wanted) > 1:
        raise ValueError(f"the sheets {wanted} all hold tracks. Choose one with sheet=.")
    if wanted:
        return texts[wanted[0]]

    # The caller can explain what is wrong with the first sheet that has anything in it.
    return next((text for text in texts.values() if text), b"")


def _read_workbook(path: Path, sheet: str | None) -> dict[str, bytes]:
    """Return the text of the named sheet, or else of every sheet, by name."""
    texts = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = workbook.sheet_names
            if sheet is not None:
                if sheet not in names:
                    raise ValueError(f"there is no sheet {sheet!r}. The sheets are {names}.")
                names = [sheet]
            for name in names:
                rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                texts[name] = _to_tab_separated(rows)
    except CalamineError as error:
        raise ValueError(
            f"the workbook is cut off or damaged ({error}). If the file is a zip archive instead, "
            "unpack it first."
        ) from None
    return texts


def _to_tab_separated(rows: list[list]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t")
    for row in rows:
        # A workbook stores all numbers as floats, but track 3 must not be written as "3.0".
        writer.writerow(
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        )
    return text.getvalue().encode()
