"""The names of tracks and films, and the columns within which track numbers start again."""

import re

import numpy as np
import pandas as pd

from anodiff.tracks.movies import names_a_movie, parting_columns
from anodiff.utils.validation import Array

_NO_TRACK = {"", "none", "nan", "na", "n/a", "#n/a", "null", "ø", "-1", "-1.0"}
_WHOLE = r"(?:0|[1-9][0-9]{0,14})"
_COUNTS = re.compile(rf"(?:{_WHOLE}\n)*+")
_NUMBER = re.compile(rf"-?{_WHOLE}([.,]\d*(e\+\d+)?)?|")


def as_names(labels: Array, absent: set[str] = _NO_TRACK) -> tuple[Array, Array]:
    """Return each row's place among the sorted names, or -1 if it has none, and those names.

    They stay as written: they are numbers only if all are whole and none is changed so.
    """
    starts = np.flatnonzero(np.append(len(labels) > 0, labels[1:] != labels[:-1]))
    codes, names = pd.factorize(labels[starts])  # a track's rows mostly stand together
    if names.dtype.kind not in "fiu" or (names % 1).any():
        written = list(map(str, names.tolist()))
        plain = _COUNTS.fullmatch("\n".join([*written, ""]))
        names = np.array(written, np.int64) if plain else _as_written(written, absent)
    kept = pd.notna(names) & ((names != -1) | ("-1" not in absent))
    places = np.full(len(names) + 1, -1)
    places[:-1][kept], names = pd.factorize(names[kept], sort=True)
    places = places[codes].repeat(np.diff(starts, append=len(labels)))
    return places, names if names.dtype == object else names.astype(np.int64)


def _as_written(written: list[str], absent: set[str]) -> Array:
    names = ["" if name.lower() in absent else name for name in map(str.strip, written)]
    if all(map(_NUMBER.fullmatch, names)):
        numbers = np.array([name.replace(",", ".") or "nan" for name in names], float)
        if not (numbers % 1 > 0).any() and len(pd.unique(numbers)) == len(set(names)):
            return numbers
    return np.array([name or None for name in names], object)


def part_by_film(
    spots: dict[str, Array], names: Array, others: dict[str, pd.Series], labelled: bool
) -> tuple[Array, Array, list[str]]:
    """Return the tracks, with names such as ``a/7`` if numbers start again in some columns."""
    track, times = spots["track"], spots["frame" if "frame" in spots else "time"]
    named = [name for name in others if names_a_movie(name)]
    few = [name for name in others if labelled and _has_few_values(others[name])]
    if not (labels := {name: others[name].array.take(spots["row"]) for name in named + few}):
        return track, names, []
    track_index, used = parting_columns(track, times, pd.DataFrame(labels), named)
    if not used:
        return track, names, []
    firsts = np.unique(track_index, return_index=True)[1]
    parts = [labels[name][firsts] for name in used] + [names[track[firsts]]] * labelled
    joined = ["/".join(map(str, row)) for row in zip(*parts, strict=True)]
    places, names = as_names(np.array(joined, object), set())
    return places[track_index], names, used


def _has_few_values(column: pd.Series) -> bool:
    """Rule out measurements quickly, from the first rows: a film has ten rows or more."""
    return len(set(map(str, column.array[:2000]))) <= 200
