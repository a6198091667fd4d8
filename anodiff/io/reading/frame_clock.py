"""Recover a camera's regular frames from times that are coarsely rounded or have jitter.

If frames are an interval T apart, the *phase* of a time t,

    phase = 2 pi t / T,

is nearly the same, modulo 2 pi, for all points of a track, however many frames are missing. The
common phase is estimated by the circular mean, ``angle(sum(exp(i * phase)))`` (Jammalamadaka and
SenGupta, Topics in Circular Statistics, 2001, section 1.3). Once it is subtracted, t / T lies near
a whole number, which is the frame.

If T is slightly wrong, the phase drifts. Over a time s it gains ``2 pi s (1 / T - 1 / T_true)``, so
the difference in mean phase between two successive blocks of points gives a correction to T.

The points must be sorted by track and then by time. `track_index` gives the track of each point.
"""

import numpy as np

from anodiff.utils.validation import Array

# The number of steps in a block. Rounding and jitter are small beside the time that this many steps
# take, and yet some blocks this short have no missing frame.
BLOCK_STEPS = 8

# This quantile of the blocks' durations stands for the shortest block. Unlike the minimum, it is
# not set by one faulty time.
SHORTEST_BLOCK_QUANTILE = 0.02

# A block is complete if it is longer than the shortest by less than this many frames. A missing
# frame would add 1.
MAX_BLOCK_EXCESS = 0.95

# The tracks share their times if pooling the times leaves the shortest duration above this fraction
# of its value. Tracks with times of their own would interleave, and shorten it.
SHARED_TIMES_RATIO = 0.9

# How far a time may lie from its frame. Rounding moves a time by up to half the resolution, to
# which a margin is added. Jitter is measured in frames, and at 0.5 any time at all would pass.
MAX_ROUNDING_OFFSET = 0.55
MAX_JITTER_OFFSET = 0.4

# The fraction of the times that may lie further from their frames.
MAX_OUTLIER_FRACTION = 0.01


def count_frames_by_phase(
    times: Array, track_index: Array, interval: float | None, resolution: float | None
) -> Array | None:
    """Count the frames from each point to the next, if the times follow regular frames.

    Parameters
    ----------
    times, track_index : ndarray of shape (n_points,)
    interval : float or None
        An approximate time between frames, in the unit of `times`. If None, it is estimated.
    resolution : float or None
        The precision to which the times were rounded, if rounding is suspected. The times must then
        lie as near to the frames as that rounding would leave them.

    Returns
    -------
    ndarray of shape (n_points - 1,), or None
        The counts, of which those between two tracks have no meaning. None if no frames fit.
    """
    times, track_index, original_points = _pool_shared_times(times, track_index)
    if interval is None:
        interval = _approximate_interval(times, track_index)
    if interval is None:
        return None

    times = times - times.min()
    interval = _refine_interval(times, track_index, interval)
    fractional_frames = times_in_frames(times, track_index, interval)
    frames = np.round(fractional_frames)

    max_offset = MAX_ROUNDING_OFFSET * resolution / interval if resolution else MAX_JITTER_OFFSET
    is_outlier = np.abs(fractional_frames - frames) > max_offset
    if is_outlier.mean() > MAX_OUTLIER_FRACTION:
        return None
    return np.diff(frames[original_points])


def times_in_frames(times: Array, track_index: Array, interval: float) -> Array:
    """Divide the times by `interval`, and shift each track to lie nearest to whole numbers."""
    phases = 2 * np.pi * times / interval
    cosine_sums = np.bincount(track_index, weights=np.cos(phases))
    sine_sums = np.bincount(track_index, weights=np.sin(phases))
    mean_phases = np.arctan2(sine_sums, cosine_sums)
    return times / interval - mean_phases[track_index] / (2 * np.pi)


def _pool_shared_times(times: Array, track_index: Array) -> tuple[Array, Array, Array]:
    """If all tracks use the same times, replace them by one long track of the distinct times.

    Many short tracks can then reveal an interval that none of them shows alone. The results are the
    times, their track index, and for each original point the index of its time among them.
    """
    distinct_times, original_points = np.unique(times, return_inverse=True)
    durations = np.diff(times)[np.diff(track_index) == 0]
    shortest_duration = durations[durations > 0].min()

    if np.diff(distinct_times).min() > SHARED_TIMES_RATIO * shortest_duration:
        one_track = np.zeros(len(distinct_times), dtype=int)
        return distinct_times, one_track, original_points
    return times, track_index, np.arange(len(times))


def _approximate_interval(times: Array, track_index: Array) -> float | None:
    """Estimate the interval from the blocks that miss no frame. Return None if blocks are few."""
    within_track = track_index[BLOCK_STEPS:] == track_index[:-BLOCK_STEPS]
    block_durations = (times[BLOCK_STEPS:] - times[:-BLOCK_STEPS])[within_track]
    if len(block_durations) < BLOCK_STEPS:
        return None

    shortest = np.quantile(block_durations, SHORTEST_BLOCK_QUANTILE)
    if shortest == 0:
        return None
    is_complete = block_durations < shortest * (1 + MAX_BLOCK_EXCESS / BLOCK_STEPS)
    return float(block_durations[is_complete].mean() / BLOCK_STEPS)


def _refine_interval(times: Array, track_index: Array, interval: float) -> float:
    """Correct the interval by the drift in phase between successive blocks of points.

    Long blocks show the drift most precisely, but it must stay below half a cycle to be measured.
    So the blocks start short, and double in length after each correction while tracks allow it.
    """
    block = BLOCK_STEPS
    while True:
        pair_is_within_track = track_index[2 * block :] == track_index[: -2 * block]
        if not pair_is_within_track.any():
            return interval

        # Differences of a cumulative sum give the sum over every block of points at once.
        cumulative = np.cumsum(np.exp(2j * np.pi * times / interval))
        block_sums = cumulative[block:] - cumulative[:-block]
        earlier = block_sums[:-block][pair_is_within_track]
        later = block_sums[block:][pair_is_within_track]

        # `vdot` conjugates its first argument, so this angle is the mean difference in phase.
        cycles_gained = np.angle(np.vdot(earlier, later)) / (2 * np.pi)
        separations = times[2 * block :] - times[block:-block]
        frequency_error = cycles_gained / separations[pair_is_within_track].mean()
        interval = 1 / (1 / interval - frequency_error)
        block *= 2
