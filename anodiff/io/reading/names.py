"""Interpret the names of tracks, and separate the tracks of movies that reuse the same names."""

import re

import numpy as np
import pandas as pd

from anodiff.tracks.movies import names_a_movie, parting_columns
from anodiff.utils.validation import Array

# What trackers write, here in lower case, for a spot that is in no track.
NO_TRACK = {"", "none", "nan", "na", "n/a", "#n/a", "null", "ø", "-1", "-1.0"}

# Labels, in lower case, of the rows that people add below a table in a spreadsheet.
SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "sd", "sem"}

# A column can name the movies only if it has at least ten rows for each value. That is tested on
# the first rows, which quickly rules out columns of measurements.
N_ROWS_TO_PROBE = 2000
MAX_MOVIES_IN_PROBE = 200

# A whole number with no leading zero, and with at most 15 digits so that a float holds it exactly.
_INTEGER = r"(?:0|[1-9][0-9]{0,14})"
_LINES_OF_INTEGERS = re.compile(rf"(?:{_INTEGER}\n)*+")
_NUMBER_OR_EMPTY = re.compile(rf"-?{_INTEGER}([.,]\d*(e\+\d+)?)?|")


def factorise_names(labels: Array, missing: set[str] = NO_TRACK) -> tuple[Array, Array]:
    """Find the distinct names in a column, and the name of each row.

    Names stay as they were written, so "1.1" and "1.10" differ, and "007" keeps its zeros. They
    become integers only if all of them are whole numbers and no two would become equal.

    Parameters
    ----------
    labels : ndarray of shape (n_rows,)
    missing : set of str
        The labels, in lower case, that mean "no name".

    Returns
    -------
    codes : ndarray of shape (n_rows,)
        The index of each row's name in `names`, or -1 if it has none.
    names : ndarray of shape (n_names,)
        The names in sorted order, as integers or as text.
    """
    # The rows of a track usually stand together, so only the first of each run is looked up.
    starts_run = np.ones(len(labels), dtype=bool)
    starts_run[1:] = labels[1:] != labels[:-1]
    run_starts = np.flatnonzero(starts_run)
    run_lengths = np.diff(run_starts, append=len(labels))
    label_of_run, distinct = pd.factorize(labels[run_starts])

    are_whole_numbers = distinct.dtype.kind in "fiu" and not (distinct % 1).any()
    if not are_whole_numbers:
        distinct = _parse_names([str(label) for label in distinct.tolist()], missing)

    has_name = pd.notna(distinct)
    if "-1" in missing:
        has_name &= distinct != -1
    sorted_codes, names = pd.factorize(distinct[has_name], sort=True)
    if names.dtype != object:
        names = names.astype(np.int64)

    # pandas gives NaN the index -1, which selects the extra entry at the end.
    code_of_label = np.full(len(distinct) + 1, -1)
    code_of_label[np.flatnonzero(has_name)] = sorted_codes
    return code_of_label[label_of_run].repeat(run_lengths), names


def _parse_names(labels: list[str], missing: set[str]) -> Array:
    """Return distinct labels as numbers or as text, with NaN or None for those that are missing."""
    # Plain integers are the common case, and one match over all of them is fastest.
    if _LINES_OF_INTEGERS.fullmatch("\n".join([*labels, ""])):
        return np.array(labels, dtype=np.int64)

    stripped = [label.strip() for label in labels]
    names = ["" if name.lower() in missing else name for name in stripped]
    if all(map(_NUMBER_OR_EMPTY.fullmatch, names)):
        numbers = np.array([name.replace(",", ".") or "nan" for name in names], dtype=float)
        has_fractions = (numbers % 1 > 0).any()
        stay_distinct = len(pd.unique(numbers)) == len(set(names))
        if stay_distinct and not has_fractions:
            return numbers
    return np.array([name or None for name in names], dtype=object)


def find_summary_rows(codes: Array, names: Array) -> Array:
    """Mark the rows of totals and averages, given the results of `factorise_names`.

    Such a row has one of the `SUMMARY_LABELS`, and no other row has the same label.
    """
    is_summary = np.zeros(len(codes), dtype=bool)
    if names.dtype != object:
        return is_summary
    for code, name in enumerate(names):
        if name.lower().rstrip(":") in SUMMARY_LABELS:
            has_label = codes == code
            if np.count_nonzero(has_label) == 1:
                is_summary |= has_label
    return is_summary


def separate_movies(
    points: dict[str, Array], names: Array, others: dict[str, pd.Series], has_track_column: bool
) -> tuple[Array, Array, list[str]]:
    """Separate tracks that share a name but belong to different movies.

    Track 7 of movie "a" is then named ``a/7``.

    Parameters
    ----------
    points : dict of ndarray of shape (n_points,)
        The ``track`` (an index into `names`), the ``frame`` or ``time``, and the ``row`` in the
        file of each point.
    names : ndarray of shape (n_tracks,)
    others : dict of Series
        The file's other columns, with all of the file's rows. Any of them may name the movies.
    has_track_column : bool
        If False, `names` is a placeholder. Each movie is then one track, named after the movie.

    Returns
    -------
    track_index : ndarray of shape (n_points,)
    names : ndarray
    movie_columns : list of str
        The headings of the columns that separate the tracks.
    """
    old_index = points["track"]
    headed_as_movie = [heading for heading in others if names_a_movie(heading)]
    candidates = list(headed_as_movie)
    if has_track_column:
        candidates += [heading for heading in others if _has_few_values(others[heading])]
    if not candidates:
        return old_index, names, []

    labels = {heading: others[heading].array.take(points["row"]) for heading in candidates}
    times = points["frame"] if "frame" in points else points["time"]
    new_index, movie_columns = parting_columns(
        old_index, times, pd.DataFrame(labels), headed_as_movie
    )
    if not movie_columns:
        return old_index, names, []

    _, first_points = np.unique(new_index, return_index=True)
    name_parts = [labels[heading][first_points] for heading in movie_columns]
    if has_track_column:
        name_parts.append(names[old_index[first_points]])
    joined = ["/".join(map(str, parts)) for parts in zip(*name_parts, strict=True)]

    codes, new_names = factorise_names(np.array(joined, dtype=object), missing=set())
    return codes[new_index], new_names, movie_columns


def _has_few_values(column: pd.Series) -> bool:
    distinct = set(map(str, column.array[:N_ROWS_TO_PROBE]))
    return len(distinct) <= MAX_MOVIES_IN_PROBE
