"""List the files or tables that were given, with the condition and the replicate of each.

Each source has *labels*, which place it in the design of the experiment. They map each level of
replication to a name, with the outermost level first: ``{"day": "monday", "file": "1.csv"}``.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.report.output import NAMES, RECORD

FILE = "file"  # the level that every source has


class Source(NamedTuple):
    """A file, or tracks in memory."""

    condition: str
    labels: dict[str, str]
    data: Any  # a Path, or tracks in any form that `fit_fbm` accepts
    settings: Mapping[str, float] = {}  # from a sample sheet: see `sample_sheet.SETTINGS`


def printable(name: object) -> str:
    """Return a user's name for something, with "?" for each character that cannot be shown."""
    characters = [character if character.isprintable() else "?" for character in str(name)]
    return "".join(characters) or "?"


def list_sources(given: Any) -> list[Source]:
    """List the sources in any of the forms that the first argument of `analyze` may have."""
    is_empty = isinstance(given, Mapping | list | tuple) and not given
    if given is None or is_empty:
        raise ValueError("There is nothing to analyse. Give files, folders or a sample sheet.")

    by_condition: Mapping[Any, Any]
    if isinstance(given, Mapping):
        by_condition = given
    elif _is_path(given):
        by_condition = _name_paths([given])
    elif _is_list_of_paths(given):
        by_condition = _name_paths(given)
    else:
        by_condition = {"tracks": given}

    names = [printable(name) for name in by_condition]
    if len(set(names)) < len(names):
        raise ValueError(f"Two conditions have the same name: {names}. Rename one of them.")

    sources = []
    for name, movies in zip(names, by_condition.values(), strict=True):
        sources += _sources_of_condition(name, movies)
    return sources


def split_table(source: Source, condition: str | None, levels: list[str]) -> Iterator[Source]:
    """Split a table into movies, by the columns that name the condition and the replicates."""
    columns = [condition, *levels] if condition else levels
    if not columns:
        yield source
        return
    table = source.data
    _check_columns(table, columns)

    # A file that holds one day lies inside that day. A file that holds many cells lies outside.
    file_is_inner = bool(levels) and table[levels[0]].nunique() == 1
    for key, rows in table.groupby(columns, sort=False, observed=True):
        values = dict(zip(columns, map(printable, key), strict=True))
        from_columns = {printable(level): values[level] for level in levels}
        labels = from_columns | source.labels if file_is_inner else source.labels | from_columns
        name = values[condition] if condition else source.condition
        yield Source(name, labels, rows)


def _check_columns(table: Any, columns: list[str]) -> None:
    headings = list(getattr(table, "columns", []))
    for name in columns:
        if name not in headings:
            raise ValueError(f"There is no column {name!r}. The columns are {headings}.")
        n_empty = table[name].isna().sum()
        if n_empty:
            raise ValueError(f"{n_empty:,} rows have no {name}. Fill them in, or drop them.")


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_list_of_paths(given: object) -> bool:
    return isinstance(given, list | tuple) and len(given) > 0 and all(map(_is_path, given))


def _name_paths(given: Any) -> dict[str, Path]:
    """Name each path after its file or folder, or in full if those names are not all different."""
    paths = [Path(path).expanduser() for path in given]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("The same file is given twice. Give each file once.")

    by_short_name = {}
    for path in paths:
        name = path.resolve().name if path.is_dir() else path.stem
        by_short_name[name] = path
    if len(by_short_name) == len(paths):
        return by_short_name
    return {str(path): path for path in paths}


def _sources_of_condition(condition: str, given: Any) -> list[Source]:
    if _is_path(given):
        path = Path(given).expanduser()
        if path.is_dir():
            return _sources_in_folder(condition, path)
        given = [path]

    if _is_list_of_paths(given):
        movies = {printable(name): path for name, path in _name_paths(given).items()}
    elif isinstance(given, list | tuple) and any(map(_holds_many_tracks, given)):
        movies = {f"{condition} {number}": item for number, item in enumerate(given, start=1)}
    else:
        movies = {condition: given}
    return [Source(condition, {FILE: name}, data) for name, data in movies.items()]


def _holds_many_tracks(item: Any) -> bool:
    """Tell whether an item of a list is a whole movie, and not a single track."""
    if isinstance(item, pd.DataFrame):
        n_tracks = item.filter(["track", "particle"]).nunique()
        return bool((n_tracks > 1).any())
    return isinstance(item, list | np.ndarray) and len(item) > 0 and np.ndim(item[0]) == 2


def _sources_in_folder(condition: str, folder: Path) -> list[Source]:
    """List a folder's files, but for hidden files and earlier results. Subfolders are levels."""
    results: set[Path] = set()
    for record in folder.rglob(RECORD):
        results.update(record.parent / name for name in NAMES)

    sources = []
    for path in sorted(set(folder.rglob("*")) - results):
        parts = path.relative_to(folder).parts
        # Excel marks an open workbook with a file whose name starts with "~$".
        is_hidden = any(part.startswith((".", "~$")) for part in parts)
        if is_hidden or not path.is_file():
            continue
        labels = {}
        for depth, name in enumerate(parts[:-1]):
            level = "sub" * depth + "folder"
            labels[level] = printable(name)
        labels[FILE] = printable(path.name)
        sources.append(Source(condition, labels, path))

    if not sources:
        raise ValueError(f"The folder {folder} holds no files.")
    return sources
