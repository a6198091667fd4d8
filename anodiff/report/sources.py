"""What was given: which files or tables there are, and the condition and replicate of each."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.report.output import NAMES, RECORD

FILE = "file"


class Source(NamedTuple):
    """A file, or tracks in memory."""

    condition: str
    labels: dict[str, str]  # such as its day and cell, outermost first; one of them is FILE
    data: Any
    settings: Mapping[str, float] = {}


def text(name: object) -> str:
    """Return a user's name for something, less the characters that no file or screen can hold."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(name)) or "?"


def list_sources(given: Any) -> list[Source]:
    """Take any of the forms of `analyze`'s first argument."""
    if given is None or (isinstance(given, Mapping | list | tuple) and not given):
        raise ValueError("there is nothing to analyse: give files, folders or a sample sheet")
    if not isinstance(given, Mapping):
        paths = [given] if _is_path(given) else given
        listed = isinstance(paths, list | tuple) and all(map(_is_path, paths))
        given = _name_paths(paths) if listed else {"tracks": given}
    if len(set(map(text, given))) < len(given):
        raise ValueError(f"two conditions have the same name: {list(given)}")
    return [source for name, films in given.items() for source in _films(text(name), films)]


def split(source: Source, condition: str | None, levels: list[str]) -> Iterator[Source]:
    """Part a table into films, by the columns that name the condition and the replicates."""
    table, names = source.data, [condition, *levels] if condition else levels
    if not names:
        yield source
        return
    for name in names:
        if name not in (headings := list(getattr(table, "columns", []))):
            raise ValueError(f"there is no column {name!r}; the columns are {headings}")
        if n_empty := table[name].isna().sum():
            raise ValueError(f"{n_empty:,} rows have no {name}")
    file_is_inner = levels and table[levels[0]].nunique() == 1
    for key, rows in table.groupby(names, sort=False, observed=True):
        values = dict(zip(names, map(text, key), strict=True))
        own = {text(level): values[level] for level in levels}
        labels = own | source.labels if file_is_inner else source.labels | own
        yield Source(values[condition] if condition else source.condition, labels, rows)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _name_paths(given: Any) -> dict[str, Path]:
    paths = [Path(path).expanduser() for path in given]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("the same file is given twice")
    short = {(path.resolve().name if path.is_dir() else path.stem): path for path in paths}
    return short if len(short) == len(paths) else {str(path): path for path in paths}


def _films(name: str, given: Any) -> list[Source]:
    if _is_path(given) and (folder := Path(given).expanduser()).is_dir():
        return _folder(name, folder)
    films = [given] if _is_path(given) else given
    if isinstance(films, list | tuple) and films and all(map(_is_path, films)):
        return [Source(name, {FILE: text(k)}, path) for k, path in _name_paths(films).items()]
    if isinstance(films, list | tuple) and any(map(_holds_many_tracks, films)):
        return [Source(name, {FILE: f"{name} {k + 1}"}, film) for k, film in enumerate(films)]
    return [Source(name, {FILE: name}, given)]


def _holds_many_tracks(part: Any) -> bool:
    if isinstance(part, pd.DataFrame):
        return bool((part.filter(["track", "particle"]).nunique() > 1).any())
    return isinstance(part, list | np.ndarray) and len(part) > 0 and np.ndim(part[0]) == 2


def _folder(name: str, folder: Path) -> list[Source]:
    """List a folder's files, less hidden ones and our results. Its subfolders are the days."""
    ours = {record.parent / result for record in folder.rglob(RECORD) for result in NAMES}
    sources = []
    for path in sorted(set(folder.rglob("*")) - ours):
        *outer, _ = parts = path.relative_to(folder).parts
        if path.is_file() and not any(part.startswith((".", "~$")) for part in parts):
            labels = {"sub" * depth + "folder": text(part) for depth, part in enumerate(outer)}
            sources.append(Source(name, labels | {FILE: text(path.name)}, path))
    if not sources:
        raise ValueError(f"the folder {folder} holds no files")
    return sources
