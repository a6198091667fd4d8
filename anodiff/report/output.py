"""Write the results without harming a file of the user's, or leaving half of a result behind.

The output folder holds a record of the checksums of the files that were written there. Only a file
whose checksum is in that record may be replaced. New files are first written to a staging folder,
and are then moved into place together.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from anodiff.report.staging import staging_folder

REPORT = "report.html"
NUMBERS = "results.json"
TABLE = "tracks.csv"
SUMMARY = "summary.png"
RECORD = ".anodiff-written"  # the checksums of the files that may be replaced

# Every figure that any release has drawn. One that a run does not draw is removed from the folder.
FIGURES = (
    "replicates",
    "msd",
    "steps",
    "paths",
    "scales",
    "states",
    "jumps",
    "map",
    "exponent",
    "survival",
    "moduli",
    "runs",
)
_FIGURE_FILES = [f"figures/{name}.{kind}" for name in FIGURES for kind in ("pdf", "svg", "csv")]
NAMES = [REPORT, NUMBERS, TABLE, SUMMARY, *_FIGURE_FILES]

_NEEDS_QUOTES = re.compile('[",\r\n]')
_FORMULA_STARTS = ("=", "+", "-", "@")


def sha256(path: Path) -> str:
    """Return a file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(folder: Path) -> dict[str, str]:
    """Refuse a folder that cannot be written, or that has a user's file in a result's place.

    Returns the checksum of each earlier result in the folder, by name.
    """
    _check_writable(folder)
    _check_writable(folder / "figures")

    record = folder / RECORD
    recorded = record.read_text("utf-8").split() if record.exists() else []
    earlier = {}
    for name in NAMES:
        path = folder / name
        if not path.exists() and not path.is_symlink():
            continue
        is_regular_file = path.is_file() and not path.is_symlink()
        checksum = sha256(path) if is_regular_file else ""
        if checksum not in recorded:
            raise ValueError(
                f"{path} is not an earlier result, or has been changed since it was written. "
                "Move it, or choose another folder."
            )
        # Windows refuses this while a spreadsheet has the file open.
        with _errors_naming(path):
            path.open("r+b").close()
        earlier[name] = checksum
    return earlier


def write_together(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Replace the earlier results in a folder by these files: either all of them, or none."""
    earlier = check_folder(folder)
    new_checksums = [hashlib.sha256(data).hexdigest() for data in contents.values()]
    # The earlier checksums stay, so that a run which is killed among the moves blocks no other.
    record = "\n".join([*earlier.values(), *new_checksums])
    contents = {RECORD: record.encode(), **contents}

    (folder / "figures").mkdir(parents=True, exist_ok=True)
    with staging_folder(folder) as staging, ExitStack() as undo:
        with _errors_naming(folder):
            for name, data in contents.items():
                (staging / Path(name).name).write_bytes(data)

        for name in contents | earlier:
            destination = folder / name
            staged = staging / Path(name).name
            with _errors_naming(destination):
                if destination.exists():
                    backup = destination.replace(f"{staged}.old")
                    undo.callback(backup.replace, destination)
                if name in contents:
                    staged.replace(destination)
                    undo.callback(destination.unlink)
        undo.pop_all()  # every move succeeded, so none is undone


def _check_writable(folder: Path) -> None:
    """Try to write in a folder or, if it does not exist yet, in its nearest parent that does."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with staging_folder(nearest):
            pass
    except OSError as error:
        cause = error.strerror if nearest.is_dir() else "a file is in the way"
        raise ValueError(f"The results cannot be written to {folder}: {cause}.") from None


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Make an error name the user's own path. A full disk would name none."""
    try:
        yield
    except OSError as error:
        message = str(error.strerror)
        if isinstance(error, PermissionError):
            message += " (is it open in another program?)"
        raise OSError(error.errno, message, str(path)) from None


def as_csv(table: pd.DataFrame) -> bytes:
    """Return a CSV file in which no name or heading can run as a spreadsheet formula.

    Apart from that, it is what `to_csv` writes with six significant digits. Formatting a whole
    column at once is several times faster.
    """
    header = ",".join(_format_cell(heading) for heading in table)
    columns = [_format_column(column) for _, column in table.items()]
    rows = [",".join(cells) for cells in zip(*columns, strict=True)]
    return os.linesep.join([header, *rows, ""]).encode()


def _format_column(column: pd.Series) -> Iterable[str]:
    if column.dtype.kind == "f":
        numbers = column.to_numpy(float, na_value=np.nan).tolist()
        template = "%.6g " * len(numbers)
        text = template % tuple(numbers)
        return text.replace("nan", "").split(" ")[:-1]

    values = column.to_numpy(object, na_value="").tolist()
    if column.dtype == object:  # its values may be lists, which cannot be cached
        return map(_format_cell, values)
    return map(cache(_format_cell), values)


def _format_cell(value: object) -> str:
    text = str(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text
