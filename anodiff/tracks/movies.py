"""Part the tracks of a table that holds several movies, each with its own numbers and drift."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from anodiff.tracks.container import Tracks, comparable
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# Headings that name a recording, and those that name something which no track can leave.
_MOVIES = "movie|film|video|file|fov|series|scene|table"
_GROUPS = "cell|cid|condition|treatment|replicate|sample|experiment|well|dish|position|block"


def names_a_movie(heading: Any, words: str = f"{_MOVIES}|{_GROUPS}") -> bool:
    """Tell whether track numbers may start again within a column such as ``Movie ID``."""
    letters = re.sub(r"[\W_º]", "", str(heading)).lower()
    return bool(re.fullmatch(f"({words})(id|name|n|no|nr|number|index|idx)?", letters))


def part_movies(tracks: Tracks, table: pd.DataFrame, others: list[Any]) -> Tracks:
    """Give new names, such as ``a/0``, if some of the `others` restart the track numbers."""
    named = [name for name in others if names_a_movie(name)]
    if not (tracks.intervals == 0).any():
        others = named
    if not others and not table.attrs.get("parted_by"):  # the reader may have parted them
        return tracks
    labels = table[others].take(np.asarray(tracks.rows))
    track_index, parting = parting_columns(tracks.track_index, tracks.frames, labels, named)
    first = np.unique(track_index, return_index=True)[1]
    if parting:
        parts = [labels[name].iloc[first] for name in parting] + [
            tracks.names[tracks.track_index[first]]
        ]
        names = np.array(["/".join(map(str, part)) for part in zip(*parts, strict=True)], object)
        tracks = replace(tracks, names=names, track_index=track_index)
    if parting := parting or [name for name in table.attrs.get("parted_by", ()) if name in table]:
        finding = Finding("movies", {"columns": " and ".join(map(str, parting))})
        tracks = replace(tracks, findings=(*tracks.findings, finding))
    # A movie need not restart the numbers to have a drift of its own, but no track leaves it.
    apart = parting + [
        name
        for name in named
        if names_a_movie(name, _MOVIES)
        and (_codes(labels[name])[first][track_index] == _codes(labels[name])).all()
    ]
    if apart:
        codes = [_codes(table[name])[np.asarray(tracks.rows)[first]] for name in apart]
        movies = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1]
        tracks = replace(tracks, movies=movies if movies.any() else None)
    return tracks.select_points(np.argsort(track_index, kind="stable"))


def parting_columns(
    track_index: Array, times: Array, labels: pd.DataFrame, named: Sequence[Any]
) -> tuple[Array, list[Any]]:
    """Return each row's track once the movies are parted, and the columns that part them.

    A column that is not `named` as a movie's must show that it is one: it must leave most links
    from frame to frame whole, and end more repeated frames than it breaks links.
    """
    moment = pd.factorize(times, sort=True)[0]
    repeats, links = _repeats_and_links(track_index, moment)
    used = []
    for name in dict.fromkeys([*named, *labels]):
        if not repeats and name not in named:
            break
        movie = _codes(labels[name])
        finer = pd.factorize(movie * (track_index.max() + 1) + track_index, sort=True)[0]
        if finer.max() == track_index.max():
            continue
        fewer, kept = _repeats_and_links(finer, moment)
        if name in named:  # such a column is passed over only if it names frames or spots
            parts = len(track_index) - 1 - finer.max() > 0.1 * (
                len(track_index) - 1 - track_index.max()
            )
        else:
            parts = links - kept < min(kept, repeats - fewer)
        if parts:
            track_index, repeats, links = finer, fewer, kept
            used.append(name)
    return track_index, used


def _codes(column: pd.Series) -> Array:
    """Number a column's values in order of appearance."""
    return pd.factorize(comparable(column), use_na_sentinel=False)[0]


def _repeats_and_links(track_index: Array, moment: Array) -> tuple[int, int]:
    """Count the rows that repeat a frame of their track, and those that the next frame follows."""
    keys = np.sort(track_index * (moment.max() + 2) + moment)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return len(keys) - len(starts), int(np.diff(starts)[np.diff(keys[starts]) == 1].sum())
