"""Turn tracks into survival data: for how long each was at risk of ending, and whether it did.

Two things hide the true lifetimes of molecules.

**Right censoring.** The movie may end before the molecule leaves. If frames are sometimes missed, a
track that stops just before the end may not have ended either. So observation stops early enough
that a gap could still have been closed.

**Left truncation.** Trackers discard tracks below a minimum number of points or a minimum duration.
A track therefore counts as *at risk* of ending only from its *entry time*, the age at which it has
passed that filter. Lifetimes are exponential, and so have no memory: an entry time that is too late
wastes some data, whereas one that is too early biases the rate.

The filter is not recorded in the file, and the shortest track does not reveal it, because cropping,
editing and the merging of movies leave some tracks below it. It is found from the *hazard*, the
probability that a track which has reached some length ends there. For any mixture of exponential
lifetimes, the hazard never rises with length, so a significant rise marks a filter. The rise is
located as a change point between two constant hazards, by maximum likelihood, and is accepted if
the Bayesian information criterion (BIC; Schwarz 1978) favours it.

All times are counted in time steps. A time step is the median interval between a track's points.

References
----------
Schwarz (1978). Estimating the dimension of a model. Annals of Statistics.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from anodiff.measure.common import MIN_POINTS, tracks_with_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# This quantile of the intervals between points is taken as the longest gap that the tracker closes.
# The maximum would let one exceptional gap discard much of the movie.
_LONGEST_GAP_QUANTILE = 0.99


class Durations(NamedTuple):
    """Survival data. The arrays have one entry for each track that was ever at risk."""

    survived: Array  # the time steps from its entry until it ended or was censored
    ended: Array  # True if it ended, and False if it was censored
    n_tracks: int  # the number of tracks of two points or more, whether at risk or not
    n_below_filter: int  # the number of these that ended before their entry time
    longest: int  # the longest duration, in time steps
    time_step: int  # in frames


def measure_durations(tracks: Tracks) -> Durations:
    """Find each track's entry time and its end, allowing for filters, gaps and the movie's end."""
    usable = tracks_with_steps(tracks)
    intervals = usable.intervals[usable.intervals > 0]
    quantiles = np.quantile(intervals, [0.5, _LONGEST_GAP_QUANTILE], method="lower")
    time_step, longest_interval = quantiles

    def in_time_steps(n_frames: Array) -> Array:
        return (n_frames + time_step // 2) // time_step

    # A false link joins two molecules, so the parts on either side of it are separate tracks.
    pieces, _ = tracks.split_at_cuts()
    table = _describe_tracks(pieces)
    first_frames = table.first_frame.to_numpy()
    durations = in_time_steps(table.last_frame.to_numpy() - first_frames)
    time_available = in_time_steps(table.movie_end.to_numpy() - first_frames)
    censoring_times = time_available - (in_time_steps(longest_interval) - 1)
    table["ended"] = durations < censoring_times

    # A tracker may filter by either measure of length. The two differ only if there are gaps.
    min_durations = _find_filter(durations, table)
    min_points = _find_filter(table.n_points.to_numpy(), table)

    # A track has m points exactly if it outlasts its point number m - 1.
    deciding_points = table.first_point + np.minimum(min_points - 1, table.n_points) - 1
    deciding_ages = in_time_steps(pieces.frames[deciding_points] - first_frames)
    entry_times = np.maximum(min_durations, deciding_ages + 1)

    survived = np.minimum(durations, censoring_times) - entry_times
    ended = table.ended.to_numpy()
    is_at_risk = survived >= 0
    return Durations(
        survived=survived[is_at_risk],
        ended=ended[is_at_risk],
        n_tracks=len(table),
        n_below_filter=int(np.count_nonzero(ended & ~is_at_risk)),
        longest=int(durations.max()),
        time_step=int(time_step),
    )


def _describe_tracks(tracks: Tracks) -> pd.DataFrame:
    """Return a row for each track of two points or more, with its frames and its movie's."""
    has_points = tracks.n_points > 0
    first_points = tracks.starts[has_points]
    n_points = tracks.n_points[has_points]
    table = pd.DataFrame(
        {
            "movie": 0 if tracks.movies is None else tracks.movies[has_points],
            "n_points": n_points,
            "first_point": first_points,
            "first_frame": tracks.frames[first_points],
            "last_frame": tracks.frames[first_points + n_points - 1],
        }
    )
    by_movie = table.groupby("movie")
    table["movie_start"] = by_movie.first_frame.transform("min")
    table["movie_end"] = by_movie.last_frame.transform("max")

    # A lone spot may well be a false detection. It only shows that the movie was running.
    return table[table.n_points >= MIN_POINTS].reset_index(drop=True)


def _find_filter(lengths: Array, table: pd.DataFrame) -> Array:
    """Return, for each track, the least length that its movie's filter lets through.

    `lengths` are numbers of points or durations. `table` has the same tracks, with the columns of
    `_describe_tracks` and ``ended``.
    """
    ended = table.ended.to_numpy()
    began_in_movie = (table.first_frame > table.movie_start).to_numpy()

    # Each movie may have its own filter. Cropping a movie leaves short remnants at its start, so
    # the tracks that begin later show the filter best. The last group, of all the tracks, reveals
    # a shared filter even if each movie is too small to show it.
    groups = list(table.groupby("movie").indices.values())
    if len(groups) > 1:
        groups.append(np.arange(len(table)))

    thresholds = np.full(len(lengths), lengths.min())
    for group in groups:
        for evidence in (group[began_in_movie[group]], group):
            excess = lengths[evidence] - thresholds[evidence]
            passes = excess >= 0
            thresholds[group] += _last_rise_in_hazard(excess[passes], ended[evidence][passes])
    return thresholds


def _last_rise_in_hazard(lengths: Array, ended: Array) -> int:
    """Return the length from which the hazard stops rising, or 0 if it never rises significantly.

    Only rises up to the median length are considered. A later one is more likely to be a limit on
    the longest tracks than a filter, and would leave little to fit.
    """
    if not ended.any():
        return 0
    median = np.median(lengths)

    # Movies with different filters may have been merged, so the search is repeated.
    threshold = 0
    while True:
        passes = lengths >= threshold
        rise = _best_change_point(lengths[passes] - threshold, ended[passes], median - threshold)
        if rise == 0:
            return threshold
        threshold += rise


def _best_change_point(lengths: Array, ended: Array, latest: float) -> int:
    """Return the most likely length, up to `latest`, at which the hazard rises; or 0 for none."""
    candidates, index, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    ends = np.bincount(index, ended)

    def total_below_each(values: Array) -> Array:
        return values.cumsum() - values

    # A track of length n survives n steps, and then ends or is censored.
    n_reaching = len(lengths) - total_below_each(counts)
    survivals_before = total_below_each(counts * candidates) + n_reaching * candidates
    survivals_after = lengths.sum() - survivals_before
    ends_before = total_below_each(ends)
    ends_after = ends.sum() - ends_before

    two_hazards = _max_log_likelihood(ends_before, survivals_before)
    two_hazards += _max_log_likelihood(ends_after, survivals_after)
    gains = two_hazards - _max_log_likelihood(ends.sum(), lengths.sum())
    is_rise = ends_after * survivals_before > ends_before * survivals_after

    # The BIC charges half the logarithm of the sample size for each of two more parameters.
    penalty = np.log(len(lengths) + 1)
    is_accepted = is_rise & (gains > penalty) & (candidates <= latest)
    if not is_accepted.any():
        return 0
    return int(candidates[is_accepted][gains[is_accepted].argmax()])


def _max_log_likelihood(n_ends: Array, n_survivals: Array) -> Array:
    """Return the binomial log-likelihood of so many ends and survivals, at the best hazard."""
    n_trials = np.maximum(n_ends + n_survivals, 1)
    return xlogy(n_ends, n_ends / n_trials) + xlogy(n_survivals, n_survivals / n_trials)
