"""Separate the movies in a table that holds several.

Trackers number the tracks of each movie from the beginning. When the tables of several movies are
stacked, "track 0" is therefore several particles, and another column is needed to tell them apart.
This module finds such columns and gives the tracks distinct names, such as ``a/0`` and ``b/0``.
It also records the movie of each track, because each movie has its own drift.

A column can be recognised by its heading, such as ``Movie ID``, or by its effect. Two counts
measure that effect:

repeats
    The rows that have the same track and frame as an earlier row. Stacking movies creates them.
links
    The rows whose track also has a row in the next frame.

Splitting the tracks by a column of movies removes repeats and keeps the links. Splitting them by
a measured value, such as brightness, removes repeats too, but it breaks the links.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.tracks.container import Tracks, as_hashable
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# Regular expressions for headings. The first names a recording. The second names a group that no
# track can leave, within which the track numbers may also restart. Either may have a suffix.
_RECORDING_WORDS = "movie|film|video|file|fov|series|scene|table"
_GROUP_WORDS = "cell|cid|condition|treatment|replicate|sample|experiment|well|dish|position|block"
_SUFFIXES = "id|name|n|no|nr|number|index|idx"

# A column with a movie's heading is ignored if splitting by it leaves no more than this fraction
# of the steps. It then identifies single frames or spots, like a column of image files.
_MIN_FRACTION_OF_STEPS_KEPT = 0.1


class _Counts(NamedTuple):
    """The counts by which two assignments of rows to tracks are compared."""

    repeats: int
    links: int


def names_a_movie(heading: Any, words: str = f"{_RECORDING_WORDS}|{_GROUP_WORDS}") -> bool:
    """Return whether a heading suggests a column within which the track numbers may restart.

    Case, spaces and punctuation are ignored. `words` is a regular expression for the words that
    count.

    Examples
    --------
    >>> names_a_movie("Movie ID"), names_a_movie("cell_no"), names_a_movie("mass")
    (True, True, False)
    """
    letters = re.sub(r"[\W_º]", "", str(heading)).lower()
    return re.fullmatch(f"({words})({_SUFFIXES})?", letters) is not None


def separate_movies(tracks: Tracks, table: pd.DataFrame, other_headings: list[Any]) -> Tracks:
    """Split the tracks that share a name but belong to different movies, and record the movies.

    `table` is the table that `tracks` came from, and `other_headings` are the headings of its
    columns that hold neither tracks, frames nor positions.
    """
    named = [heading for heading in other_headings if names_a_movie(heading)]
    # Unless some frame repeats, only a column's heading can show that it identifies movies.
    has_repeats = (tracks.intervals == 0).any()
    candidates = other_headings if has_repeats else named
    # `read_tracks` may have separated the tracks already, but their movies are still needed.
    split_by_reader = table.attrs.get("parted_by", ())
    if not candidates and not split_by_reader:
        return tracks

    rows = np.asarray(tracks.rows)
    labels = table[candidates].take(rows)
    track_index, split_by = parting_columns(tracks.track_index, tracks.frames, labels, named)
    _, first_points = np.unique(track_index, return_index=True)
    if split_by:
        old_names = tracks.names[tracks.track_index[first_points]]
        names = _prefixed_names(old_names, labels[split_by].iloc[first_points])
        tracks = replace(tracks, names=names, track_index=track_index)
    else:
        split_by = [heading for heading in split_by_reader if heading in table]

    if split_by:
        columns = " and ".join(str(heading) for heading in split_by)
        finding = Finding("movies", {"columns": columns})
        tracks = replace(tracks, findings=(*tracks.findings, finding))

    # Recordings have their own drifts even if the track numbers do not restart in them.
    movie_headings = list(split_by)
    for heading in named:
        if names_a_movie(heading, _RECORDING_WORDS):
            label = _label_numbers(labels[heading])
            label_at_start = label[first_points][track_index]
            if (label == label_at_start).all():
                movie_headings.append(heading)
    if movie_headings:
        tracks = replace(tracks, movies=_number_movies(table, movie_headings, rows[first_points]))

    # The points of tracks that shared a name are still interleaved.
    return tracks.select_points(np.argsort(track_index, kind="stable"))


def _prefixed_names(names: Any, prefixes: pd.DataFrame) -> Array:
    """Put the values in each row of `prefixes` before a track's name, as in ``day1/cell2/7``."""
    columns = [prefixes[heading] for heading in prefixes]
    joined = ["/".join(map(str, parts)) for parts in zip(*columns, names, strict=True)]
    return np.array(joined, object)


def _number_movies(table: pd.DataFrame, headings: list[Any], first_rows: Array) -> Array | None:
    """Return the movie of each track, or None if there is only one movie.

    A movie is a distinct combination of values in the columns `headings`. `first_rows` holds the
    row of `table` in which each track starts.
    """
    labels = [_label_numbers(table[heading])[first_rows] for heading in headings]
    _, movies = np.unique(np.column_stack(labels), axis=0, return_inverse=True)
    return movies if movies.any() else None


def parting_columns(
    track_index: Array, times: Array, labels: pd.DataFrame, named: Sequence[Any]
) -> tuple[Array, list[Any]]:
    """Find the columns within which the track numbers restart, and split the tracks by them.

    The columns are tried one at a time, starting with the `named` ones, and each is either used or
    rejected. A named column is used unless it would leave hardly any steps. Any other column must
    keep most of the links, and remove more repeats than it breaks links.

    Parameters
    ----------
    track_index : ndarray of int, shape (n_rows,)
        The track of each row, numbered from 0 with no number skipped.
    times : ndarray, shape (n_rows,)
        The frame or the time of each row.
    labels : DataFrame
        The columns to try.
    named : sequence
        The headings in `labels` that satisfy `names_a_movie`.

    Returns
    -------
    track_index : ndarray of int, shape (n_rows,)
        The track of each row after splitting.
    headings : list
        The columns that were used.
    """
    time_index, _ = pd.factorize(times, sort=True)
    counts = _count_repeats_and_links(track_index, time_index)
    unnamed = [heading for heading in labels if heading not in named]

    used = []
    for heading in [*named, *unnamed]:
        if heading in unnamed and counts.repeats == 0:
            break
        split_index = _split_tracks(track_index, labels[heading])
        if split_index.max() == track_index.max():
            continue  # The column is constant along every track.

        split_counts = _count_repeats_and_links(split_index, time_index)
        if heading in named:
            min_steps = _MIN_FRACTION_OF_STEPS_KEPT * _count_steps(track_index)
            is_accepted = _count_steps(split_index) > min_steps
        else:
            links_broken = counts.links - split_counts.links
            repeats_removed = counts.repeats - split_counts.repeats
            is_accepted = links_broken < split_counts.links and links_broken < repeats_removed

        if is_accepted:
            track_index = split_index
            counts = split_counts
            used.append(heading)
    return track_index, used


def _split_tracks(track_index: Array, column: pd.Series) -> Array:
    """Number the distinct pairs of a value in `column` and a track, from 0."""
    n_tracks = track_index.max() + 1
    pairs = _label_numbers(column) * n_tracks + track_index
    split_index, _ = pd.factorize(pairs, sort=True)
    return split_index


def _label_numbers(column: pd.Series) -> Array:
    """Number a column's distinct values in order of appearance. NaN counts as a value."""
    numbers, _ = pd.factorize(as_hashable(column), use_na_sentinel=False)
    return numbers


def _count_steps(track_index: Array) -> int:
    """Count the steps in all tracks. Each track has one step fewer than it has rows."""
    n_tracks = track_index.max() + 1
    return len(track_index) - n_tracks


def _count_repeats_and_links(track_index: Array, time_index: Array) -> _Counts:
    """Count the repeats and links. `time_index` numbers the distinct times in increasing order."""
    # One integer stands for each pair of a track and a time. One value is left unused between
    # tracks, so that two keys differ by 1 only for consecutive times in the same track.
    keys_per_track = time_index.max() + 2
    keys = track_index * keys_per_track + time_index
    distinct_keys, multiplicities = np.unique(keys, return_counts=True)

    has_successor = np.diff(distinct_keys) == 1
    links = multiplicities[:-1][has_successor].sum()
    return _Counts(repeats=len(keys) - len(distinct_keys), links=int(links))
