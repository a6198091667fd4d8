"""Write results without harming a file of the user's, or leaving half of one."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd

TABLE, SUMMARY, REPORT, NUMBERS = "tracks.csv", "summary.png", "report.html", "results.json"
FIGURES = ("replicates", "msd", "steps", "paths", "scales", "states", "jumps", "map", "exponent")
NAMES = [REPORT, NUMBERS, TABLE, SUMMARY]
NAMES += [f"figures/{name}.{kind}" for name in FIGURES for kind in ("pdf", "svg", "csv")]
RECORD = ".anodiff-written"  # the checksums of the files that may be replaced
_NEEDS_QUOTES = re.compile('[",\r\n]')


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(folder: Path) -> dict[str, str]:
    """Refuse a folder that cannot be written, or holds a file of the user's in a result's place.

    Return the checksums of the earlier results in it.
    """
    for place in (folder, folder / "figures"):
        nearest = next(path for path in (place, *place.absolute().parents) if path.exists())
        try:
            with _aside(nearest):
                pass
        except OSError as error:
            cause = error.strerror if nearest.is_dir() else "a file is in the way"
            raise ValueError(f"cannot write to {place}: {cause}") from None
    written = (folder / RECORD).read_text("utf-8").split() if (folder / RECORD).exists() else []
    earlier = {}
    for name in NAMES:
        path = folder / name
        if path.exists() or path.is_symlink():
            earlier[name] = sha256(path) if path.is_file() and not path.is_symlink() else ""
            if earlier[name] not in written:
                raise ValueError(
                    f"{path} is not an earlier result, or was changed since: move it, or "
                    "choose another folder"
                )
            with _naming(path):  # Windows refuses this while a spreadsheet has the file open
                path.open("r+b").close()
    return earlier


def write_together(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write every file aside, and then put all in place of the earlier results, or else none."""
    earlier = check_folder(folder)
    # The earlier checksums stay, so that a run which is killed among the moves blocks no other.
    sums = [*earlier.values(), *(hashlib.sha256(data).hexdigest() for data in contents.values())]
    contents = {RECORD: "\n".join(sums).encode(), **contents}
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    with _aside(folder) as aside, ExitStack() as undo:
        for name, data in contents.items():
            with _naming(folder):
                (aside / Path(name).name).write_bytes(data)
        for name in contents | earlier:
            place, new = folder / name, aside / Path(name).name
            with _naming(place):
                if place.exists():
                    undo.callback(place.replace(f"{new}.old").replace, place)
                if name in contents:
                    undo.callback(new.replace(place).unlink)
        undo.pop_all()


@contextmanager
def _aside(folder: Path) -> Iterator[Path]:
    """Make a folder for a while. On Windows, `tempfile` would try for hours (CPython 66305)."""
    (path := folder / f".unfinished-{uuid4().hex}").mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Name the user's own path in an error; a full disk names none."""
    try:
        yield
    except OSError as error:
        hint = " (is it open in another program?)" * isinstance(error, PermissionError)
        raise OSError(error.errno, f"{error.strerror}{hint}", str(path)) from None


def as_csv(table: pd.DataFrame) -> bytes:
    """Return a CSV file in which no name or heading can run as a spreadsheet formula."""
    rows = zip(*(_cells(column) for _, column in table.items()), strict=True)
    return os.linesep.join([",".join(map(_cell, table)), *map(",".join, rows), ""]).encode()


def _cells(column: pd.Series) -> Iterable[str]:
    """Format a whole column at once, and each distinct text once: `to_csv` goes cell by cell."""
    if column.dtype.kind == "f":
        text = "%.6g " * len(column) % tuple(column.to_numpy(float, na_value=np.nan).tolist())
        return text.replace("nan", "").split(" ")[:-1]
    cell = _cell if column.dtype == object else cache(_cell)  # an object may be a list
    return map(cell, column.to_numpy(object, na_value="").tolist())


def _cell(value: object) -> str:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    text = "'" * risky + str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
