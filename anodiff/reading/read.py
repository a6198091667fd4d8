"""Open a file of tracks, whichever program wrote it."""

import csv
import io
from os import PathLike
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from anodiff.checks import Array, positive
from anodiff.reading.andi import is_andi, read_andi
from anodiff.reading.formats import Columns, as_mapping
from anodiff.reading.table import Text, explain_no_header, find_header, read_table
from anodiff.reading.tidy import UnevenTimes, tidy
from anodiff.reading.trackmate_xml import read_trackmate_xml

MOST_BYTES = 8 * 10**9
MOST_WORKBOOK_BYTES = 200 * 10**6
_HEAD_BYTES = 2**17
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_tracks(
    path: str | PathLike[str],
    *,
    columns: Columns = None,
    dt: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the export of TrackMate, trackpy, MOSAIC, Imaris, quot, ImageJ or AnDi, or any table.

    Parameters
    ----------
    path : str or Path
        A text or XML file of up to 8 GB, or an Excel workbook of up to 200 MB.
    columns : dict or list, optional
        For headings that are not recognised, a dict such as ``{"track": "Cell", "x": "PosA"}``.
        For a table with no header, the roles in order, such as ``["track", "time", "x", "y"]``.
        The roles are track, frame, time, x, y and z.
    dt : float, optional
        Time between frames, in the file's unit of time, in place of the file's.
    decimal : {".", ","}, optional
        The decimal sign, if the file leaves it in doubt. The other sign then marks thousands.
    sheet : str, optional
        The sheet to read, if several hold tracks.

    Returns
    -------
    DataFrame
        Columns ``track``, ``frame``, ``x`` and perhaps ``y`` and ``z``, sorted by track and frame.
        A track that branches is cut into segments, named ``7/1``, ``7/2`` and so on. ``attrs``
        holds the ``format``, ``dt``, ``space_unit`` and ``time_unit`` (None if the file is
        silent), the rows ``dropped`` for each reason, and ``n_cut``, the tracks that were cut.

    Raises
    ------
    ValueError
        If the file is empty, cut off, too large, ambiguous or not tracks. The message says which.

    Examples
    --------
    >>> tracks = anodiff.read_tracks(anodiff.data_path("saspt_sample"))
    >>> list(tracks.columns), tracks.attrs["format"]
    (['track', 'frame', 'x', 'y'], 'quot or saspt')
    """
    positive("dt", dt)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    try:
        return tidy(*_read_spots(Path(path).expanduser(), as_mapping(columns), decimal, sheet), dt)
    except UnevenTimes as error:
        raise UnevenTimes(f"{path}: {error}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_spots(
    path: Path, columns: dict[str, str | int], decimal: str | None, sheet: str | None
) -> tuple[pd.DataFrame, Array | None]:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(size - 2, 0))
        ends_in_newline = bool(set(file.read()) & set(b"\r\n"))
    is_workbook = head.startswith(_WORKBOOK_STARTS)
    if size > (limit := MOST_WORKBOOK_BYTES if is_workbook else MOST_BYTES):
        raise ValueError(
            f"the file has {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB: split it"
        )
    text = _sheet(path, columns, sheet) if is_workbook else _decode(path, head, ends_in_newline)
    if not any(line.strip() for line in text.lines):
        raise ValueError("the file is empty")
    if "".join(text.lines[:9]).lstrip().startswith("<"):
        return read_trackmate_xml(path)
    if not columns and is_andi(text.lines):
        return read_andi(text), None
    if (header := find_header(text.lines, columns)) is None:
        raise ValueError(explain_no_header(text.lines, columns))
    return read_table(text, header, decimal), None


def _decode(path: Path, head: bytes, ends_in_newline: bool) -> Text:
    whole_characters = head.rstrip(bytes(range(128, 256)))
    match = from_bytes(
        whole_characters, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError("this is not a text, XML or Excel file. If it is compressed, unpack it.")
    lines = io.StringIO(str(match), newline=None).readlines()
    if len(head) == _HEAD_BYTES and len(lines) > 1:
        lines.pop()
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return Text(path, encoding, lines, ends_in_newline)


def _sheet(path: Path, columns: dict[str, str | int], sheet: str | None) -> Text:
    """Turn the one sheet that holds tracks into text, for the table reader."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise ValueError(f"the workbook is cut off or damaged ({error})") from None
    if sheet is not None and sheet not in sheets:
        raise ValueError(f"there is no sheet {sheet!r}; the sheets are {list(sheets)}")
    texts = {}
    for name, cells in sheets.items():
        if sheet in (None, name) and cells:
            buffer = io.StringIO()
            csv.writer(buffer, delimiter="\t").writerows(cells)
            buffer.seek(0)
            texts[name] = Text(buffer, "utf_8", buffer.readlines(_HEAD_BYTES))
            buffer.seek(0)
    with_tracks = [name for name, text in texts.items() if find_header(text.lines, columns)]
    if len(with_tracks) > 1:
        raise ValueError(f"the sheets {with_tracks} all hold tracks. Choose one with sheet=.")
    return next((texts[name] for name in with_tracks or texts), Text(path, "utf_8", []))
