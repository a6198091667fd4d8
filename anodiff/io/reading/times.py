"""Give every point a whole frame number, and find the time between frames.

The rest of the package takes the time of a point to be ``frame * interval``. A file may give
frames, times or both, and the user may also give the interval, as `dt`. `assign_frames` reconciles
these sources:

- With frames alone, the frames are used as they are.
- With frames and times, the interval is a ratio estimate over all steps,

      interval = sum(durations) / sum(frame counts),

  and the times are checked against it.
- With times alone, the frame count of each step is ``round(duration / interval)``. The times are
  *even* if some interval makes nearly all these ratios close to whole numbers, allowing for
  rounding and jitter. Otherwise they are *uneven*, as from a MINFLUX microscope, which has no
  camera frames. They are then placed on a grid that is fine enough to change the durations only a
  little.

If `dt` is given, it becomes the interval. With times alone, the frames were derived from the times,
so `dt` is refused if it differs from their interval by more than `INTERVAL_TOLERANCE`
(`_check_dt_matches_times`). A file that has its own frames accepts any `dt`, and so does a file
whose times merely count the frames.

How much jitter even times may have
-----------------------------------
Times alone are even if they pass test 1 or test 2, and then pass test 3.

1. The durations lie within `MAX_MISFIT` frames of whole numbers of frames (`_guess_fits`).
2. The times lie within `frame_clock.MAX_JITTER_OFFSET` frames of a regular clock. This is usually
   the test that limits the jitter, because a duration contains the jitter of two times.
3. The times do not depart from the interval in the long run (`_estimate_interval`).

The limits in 1 and 2 must stay below half a frame, since every number lies that near a whole one.

Terms
-----
step
    The move from one point of a track to the next.
duration
    The time that a step takes, in the file's unit of time.
frame count
    The number of frames that a step spans. It is 1 unless frames are missing.
interval
    The time between successive frames.
jitter
    A random error in each recorded time, which does not accumulate along the track.
resolution
    The precision to which the file rounds its times, such as 0.01 s.
phase
    Where a time falls within the cycle of one interval. Even times have nearly the same phase.
track_index
    For each point, the number of its track. All functions here expect the points to be sorted by
    track, and then by frame or time.
"""

import itertools
from typing import NamedTuple

import numpy as np

from anodiff.io.reading.frame_clock import count_frames_by_phase, times_in_frames
from anodiff.tracks.convert import whole_frames
from anodiff.tracks.units import factor, usual_spelling
from anodiff.utils.validation import Array

# Intervals that differ by at most this fraction are taken to be the same interval, rounded or
# measured twice. The tolerance has three uses:
# - `_check_dt_matches_times` refuses a `dt` that differs from the file's interval by more;
# - `_is_dt_in_file_unit` recognises a `dt` that is in the file's unit, and not in seconds;
# - `_estimate_interval` lets the times run this much faster or slower than the mean interval.
INTERVAL_TOLERANCE = 0.05

# The times fit a constant interval if at most this fraction of the points lie off it.
MAX_OUTLIER_FRACTION = 0.05

# A duration below this multiple of the shortest duration spans one frame. The value lies between
# 1 and 2, and leaves room for rounding and jitter.
ONE_FRAME_LIMIT = 1.6

# Times are even if at most `MAX_MISFIT_FRACTION` of the durations lie further than `MAX_MISFIT`
# frames from a whole number of frames. If the durations were unrelated to the interval, half of
# them would lie that far away.
MAX_MISFIT = 0.25
MAX_MISFIT_FRACTION = 0.01

# Even times must also have this fraction of steps that span one frame. With fewer, the shortest
# duration is more likely to be an accident than the interval.
MIN_SINGLE_FRAME_FRACTION = 0.05

# The user's `dt` can be the interval if the shortest step spans a number of frames within these
# limits. Below the first, that step would round to no frames. Above the second, `dt` was probably
# meant in another unit.
MIN_FRAMES_IN_SHORTEST_STEP = 0.5
MAX_FRAMES_IN_SHORTEST_STEP = 30

# The largest mean relative error in the durations that the grid for uneven times may cause.
# A finer grid has more empty frames, which slow the fits.
MAX_GRID_ERROR = 0.1

# Two points that round to the same frame compete for it if they are less than this many frames
# apart. Points that are further apart can be given successive frames.
MAX_COMPETING_DURATION = 0.6

# If more than this fraction of the points compete for a frame, then `dt` is probably wrong, and
# `find_extra_points` marks none of them.
MAX_EXTRA_FRACTION = 0.2

# Intervals are rounded to these numbers of significant digits, so that they print as 0.1 and not
# as 0.09999999999999999. The grid for uneven times is approximate, and needs fewer.
INTERVAL_DIGITS = 10
GRID_DIGITS = 6

# Floating-point numbers hold every whole number up to this one exactly.
MAX_FRAME = 2**53

# If a file states no unit for its times, it may be any of these.
COMMON_TIME_UNITS = ("s", "ms", "min", "h")


class Timing(NamedTuple):
    """The frame number of each point, and what one frame means."""

    frames: Array  # Integers of shape (n_points,).
    interval: float | None  # In `time_unit`, or None if it is unknown.
    time_unit: str | None
    interval_in_doubt: bool  # Whether the interval may be only ImageJ's default of 1.
    grid_error: float  # The mean relative error of the durations. It is 0 for even times.


def assign_frames(
    track_index: Array,
    frames: Array | None,
    times: Array | None,
    *,
    stated_interval: float | None,
    time_unit: str | None,
    file_format: str,
    dt: float | None,
) -> Timing:
    """Find whole frame numbers and the interval, from what the file and the user give.

    Parameters
    ----------
    track_index : ndarray of shape (n_points,)
    frames, times : ndarray of shape (n_points,), or None
        The file's columns. At least one is needed.
    stated_interval : float or None
        The interval in the file's header, if it has one. A column of times overrides it.
    time_unit : str or None
        The unit of `times` and `stated_interval`, as the file spells it.
    file_format : str
        The name of the file's format, which tells whether one of ImageJ's trackers wrote it.
    dt : float or None
        The user's interval. It replaces the file's, but must agree with a file that has only times.
        It is in seconds, unless it matches the file's interval in the file's own unit, as 10 does
        for times that are 10 ms apart.

    Returns
    -------
    Timing
        The frame numbers, with the interval and its unit.

    Raises
    ------
    ValueError
        If the times contradict the frames, or if the file has only times and they contradict `dt`.
    """
    has_frames = frames is not None
    file_interval = stated_interval
    grid_error = 0.0

    # 1. Find the frames, and the interval that the file implies.
    if frames is not None:
        frames = whole_frames(frames, advice="say so with columns={'time': ...}")
        if times is not None:
            file_interval = _constant_interval(frames, times.astype(float), track_index)
    else:
        assert times is not None
        dt_candidates = _dt_candidates(dt, time_unit)
        frames, file_interval, grid_error = _frames_from_times(
            times.astype(float), track_index, dt_candidates
        )
    frames = frames.astype(np.int64)

    # 2. Recognise an interval that is only a placeholder. For a movie that was never calibrated,
    # ImageJ's trackers write an interval of 1 s, or any interval with the unit "frame".
    is_from_imagej = "TrackMate" in file_format or "MTrackJ" in file_format
    unit = usual_spelling(time_unit)
    if is_from_imagej and has_frames and file_interval and unit == "frame":
        file_interval = 1.0
    interval_is_one = file_interval == 1 and unit in (None, "s", "frame")
    may_be_imagej_default = interval_is_one and is_from_imagej

    # 3. Reconcile the file's interval with the user's `dt`.
    if not dt:
        return Timing(frames, file_interval, time_unit, may_be_imagej_default, grid_error)

    # Times that advance by 1 only count the frames if they have no physical unit, or if their unit
    # is ImageJ's default. Such times cannot contradict `dt`.
    times_count_frames = may_be_imagej_default or (interval_is_one and unit != "s")
    if file_interval and _is_dt_in_file_unit(dt, file_interval, time_unit):
        return Timing(frames, dt, time_unit, interval_in_doubt=False, grid_error=grid_error)
    if file_interval and not has_frames and not times_count_frames:
        _check_dt_matches_times(dt, file_interval, time_unit)

    # If the file has times with no unit, `dt` may be in that unknown unit.
    has_unknown_unit = times is not None and not time_unit
    dt_unit = None if has_unknown_unit else "s"
    return Timing(frames, dt, dt_unit, interval_in_doubt=False, grid_error=grid_error)


def find_extra_points(times: Array, track_index: Array, dt: float, time_unit: str | None) -> Array:
    """Mark the occasional points that were recorded between two frames that are `dt` apart.

    An example is one extra fix among the hourly fixes of a GPS collar. Where two points of a track
    compete for one frame, the one that is further from the time of that frame is marked.

    Returns
    -------
    ndarray of bool, shape (n_points,)
        The points to drop. None are marked if there would be many, since `dt` is then wrong.
    """
    interval = dt * _units_per_second(time_unit)
    fractional_frames = times_in_frames(times, track_index, interval)
    nearest_frames = fractional_frames.round()
    offsets = np.abs(fractional_frames - nearest_frames)
    durations = np.diff(fractional_frames)

    same_track = np.diff(track_index) == 0
    same_frame = np.diff(nearest_frames) == 0
    is_brief = (durations > 0) & (durations < MAX_COMPETING_DURATION)
    earlier = np.flatnonzero(same_track & same_frame & is_brief)
    later = earlier + 1

    is_extra = np.zeros(len(times), dtype=bool)
    if len(earlier) <= MAX_EXTRA_FRACTION * len(times):
        further = np.where(offsets[later] >= offsets[earlier], later, earlier)
        is_extra[further] = True
    return is_extra


# The user's dt


def _units_per_second(time_unit: str | None) -> float:
    """Return how many of the file's units make a second. An unknown unit is taken for seconds."""
    # `factor` gives the conversion factor between two units, or None if it knows of none.
    return factor("s", time_unit) or 1


def _dt_candidates(dt: float | None, time_unit: str | None) -> list[float]:
    """List the values that `dt` may have in the file's unit.

    The first assumes that `dt` is in seconds, and the second that it is already in the file's unit.
    """
    if not dt:
        return []
    return [dt * _units_per_second(time_unit), dt]


def _is_same_interval(interval: float, other: float) -> bool:
    return abs(interval / other - 1) <= INTERVAL_TOLERANCE


def _is_dt_in_file_unit(dt: float, file_interval: float, time_unit: str | None) -> bool:
    """Tell whether `dt` repeats the file's interval in a known unit other than seconds."""
    return _units_per_second(time_unit) != 1 and _is_same_interval(file_interval, dt)


def _check_dt_matches_times(dt: float, file_interval: float, time_unit: str | None) -> None:
    """Raise an error unless `dt`, in seconds, agrees with the interval of the file's times."""
    is_unit_known = factor("s", time_unit) is not None
    possible_units = [time_unit] if is_unit_known else COMMON_TIME_UNITS
    for unit in possible_units:
        if _is_same_interval(file_interval, dt * _units_per_second(unit)):
            return
    raise ValueError(
        f"dt is {dt:g} s, but the file's times advance by {file_interval:.4g} "
        f"{time_unit or 'units'}. Leave dt out, or say with columns={{'frame': ...}} which column "
        "counts frames."
    )


# Files with both frames and times


def _constant_interval(frames: Array, times: Array, track_index: Array) -> float | None:
    """Return the interval, and raise an error if it does not hold throughout."""
    interval, is_constant = _estimate_interval(frames, times, track_index)
    if not is_constant:
        raise ValueError(
            "the times and the frames disagree: the time between frames is not the same "
            "throughout. Pass columns={'frame': None} to go by the times, or "
            "columns={'time': None} and dt= to go by the frames."
        )
    return interval


def _estimate_interval(
    frames: Array, times: Array, track_index: Array
) -> tuple[float | None, bool]:
    """Estimate the mean interval, and test whether the times follow it throughout.

    All three arrays have shape (n_points,). Points whose time is NaN are ignored.

    Returns
    -------
    interval : float or None
        The interval in the unit of `times`, or None if time never advances within a track.
    is_constant : bool
        False if the times depart from the interval, as after a pause or a change of frame rate.
    """
    has_time = np.isfinite(times)
    frames = frames[has_time]
    times = times[has_time]
    track_index = track_index[has_time]

    is_step = (np.diff(track_index) == 0) & (np.diff(frames) > 0)
    durations = np.diff(times)[is_step]
    frame_counts = np.diff(frames)[is_step]
    if not durations.any():
        return None, True
    interval = durations.sum() / frame_counts.sum()

    # Compare the time since the start of each track with what the interval predicts.
    track_start = _first_point_of_track(track_index)
    elapsed = times - times[track_start]
    predicted = interval * (frames - frames[track_start])

    track_of_step = track_index[1:][is_step]
    jitter = _jitter_allowance(durations, frame_counts, track_of_step, interval)
    # Jitter does not accumulate, but a slightly wrong rate does, so the second term grows in time.
    is_outlier = np.abs(elapsed - predicted) > jitter + INTERVAL_TOLERANCE * predicted
    is_constant = bool(interval > 0 and is_outlier.mean() <= MAX_OUTLIER_FRACTION)
    return _round_to_digits(interval, INTERVAL_DIGITS), is_constant


def _jitter_allowance(
    durations: Array, frame_counts: Array, track_of_step: Array, interval: float
) -> float:
    """Return how far rounding and jitter alone could move a time. Arrays have shape (n_steps,).

    Both make the time per frame vary from one step to the next, so the largest such change is
    allowed. A pause causes a large change too, so the allowance is capped at one interval, or at
    the resolution of the times if that is coarser.
    """
    # Rounded times differ by at least the resolution, so the shortest duration stands in for it.
    resolution = np.abs(durations[durations != 0]).min()
    cap = max(interval, resolution)

    time_per_frame = durations / frame_counts
    same_track = np.diff(track_of_step) == 0
    changes = np.abs(np.diff(time_per_frame))[same_track]
    if len(changes) == 0:
        return cap
    return min(changes.max(), cap)


# Files with times alone


def _frames_from_times(
    times: Array, track_index: Array, dt_candidates: list[float]
) -> tuple[Array, float | None, float]:
    """Derive frame numbers from times, treating them as even if possible.

    Uneven times are placed on a grid. Its interval is the first plausible one of `dt_candidates`,
    or else is chosen by `_choose_grid`.

    Parameters
    ----------
    times, track_index : ndarray of shape (n_points,)
    dt_candidates : list of float
        What the user's `dt` may be in the unit of `times`, in order of preference.

    Returns
    -------
    frames : ndarray of shape (n_points,)
    interval : float or None
        None if no track has two different times.
    grid_error : float
        The mean relative error of the durations, or 0 if the times are even.
    """
    is_step = (np.diff(track_index) == 0) & (np.diff(times) > 0)
    durations = np.diff(times)[is_step]
    if len(durations) == 0:
        # With no steps there is no interval to find, so the distinct times are numbered in order.
        _, rank_of_time = np.unique(times, return_inverse=True)
        return rank_of_time, None, 0.0

    plausible_intervals = [
        candidate
        for candidate in dt_candidates
        if MIN_FRAMES_IN_SHORTEST_STEP < durations.min() / candidate < MAX_FRAMES_IN_SHORTEST_STEP
    ]

    frame_counts = _even_frame_counts(times, track_index, is_step, plausible_intervals)
    if frame_counts is not None:
        running_count = _running_count(frame_counts, is_step)
        interval, is_constant = _estimate_interval(running_count, times, track_index)
        if interval and is_constant:
            return _number_frames(running_count, interval, times, track_index), interval, 0.0

    # The times are uneven.
    if plausible_intervals:
        interval = plausible_intervals[0]
        frame_counts = _frame_counts_on_grid(durations, interval)
    else:
        frame_counts, interval = _choose_grid(durations)
    running_count = _running_count(frame_counts, is_step)
    frames = _number_frames(running_count, interval, times, track_index)
    return frames, interval, _grid_error(durations, frame_counts, interval)


def _even_frame_counts(
    times: Array, track_index: Array, is_step: Array, plausible_intervals: list[float]
) -> Array | None:
    """Return the frame count of each step, shape (n_steps,), or None if the times are uneven.

    `is_step` has shape (n_points - 1,), and marks the successive points that form a step.

    The first guess at the interval is the mean of the shortest durations. Jitter or coarse rounding
    defeats that guess, and then the phases of the times are used instead (see `frame_clock`).
    The caller still has to check that the interval is constant in the long run.
    """
    durations = np.diff(times)[is_step]
    guess = durations[durations < ONE_FRAME_LIMIT * durations.min()].mean()
    fractional_counts = durations / guess
    frame_counts = np.round(fractional_counts)
    guess_fits = _guess_fits(fractional_counts, frame_counts)

    # A guess such as 0.01 may be the last decimal place of the times rather than the interval:
    # 60 frames a second, rounded to 0.01 s, look like 100 frames a second with some missing.
    may_be_rounded = guess_fits and frame_counts.max() > 1 and _is_decimal_place(guess)
    if guess_fits and not may_be_rounded:
        return frame_counts

    # The first attempt, with None, lets the times suggest their own interval.
    resolution = guess if may_be_rounded else None
    for interval in (None, *plausible_intervals):
        counts_by_phase = count_frames_by_phase(times, track_index, interval, resolution)
        # A count of 0 would put two points of a track in one frame.
        if counts_by_phase is not None and (counts_by_phase[is_step] > 0).all():
            return counts_by_phase[is_step]

    # No other interval explains the times. Keep the guess, unless more steps span two frames than
    # one. So many missing frames would suggest that the guess is only the resolution.
    if may_be_rounded and np.sum(frame_counts == 1) >= np.sum(frame_counts == 2):
        return frame_counts
    return None


def _guess_fits(fractional_counts: Array, frame_counts: Array) -> bool:
    """Tell whether a guessed interval makes nearly all durations whole numbers of frames.

    The arrays hold each duration divided by the guess, before and after rounding.
    """
    is_misfit = np.abs(fractional_counts - frame_counts) > MAX_MISFIT
    has_few_misfits = is_misfit.mean() <= MAX_MISFIT_FRACTION
    has_single_frames = np.mean(frame_counts == 1) >= MIN_SINGLE_FRAME_FRACTION
    return bool(has_few_misfits and has_single_frames)


def _is_decimal_place(value: float) -> bool:
    """Tell whether `value` is one of 0.1, 0.01, 0.001 and so on."""
    nearest_power = 10 ** round(np.log10(value))
    return bool(value < 1 and np.isclose(nearest_power, value))


def _choose_grid(durations: Array) -> tuple[Array, float]:
    """Choose a coarse grid for uneven durations. Return their frame counts and its interval.

    The median duration is divided by 1, 2, 3, ... until the error is at most `MAX_GRID_ERROR`.

    The interval is then adjusted to ``mean(durations / frame_counts)``. In Brownian motion the mean
    squared step is proportional to the duration, so this choice leaves the mean of
    ``step**2 / (frame_count * interval)``, and hence the diffusion coefficient, unbiased.
    """
    median_duration = np.median(durations)
    for divisor in itertools.count(1):
        frame_counts = _frame_counts_on_grid(durations, median_duration / divisor)
        interval = _round_to_digits((durations / frame_counts).mean(), GRID_DIGITS)
        if _grid_error(durations, frame_counts, interval) <= MAX_GRID_ERROR:
            break
    return frame_counts, interval


def _frame_counts_on_grid(durations: Array, interval: float) -> Array:
    """Round each duration to whole frames, and to at least one so that no point is lost."""
    return np.maximum(np.round(durations / interval), 1)


def _grid_error(durations: Array, frame_counts: Array, interval: float) -> float:
    """Return the mean difference between true and gridded durations, relative to the longer."""
    gridded = frame_counts * interval
    relative_errors = np.abs(gridded - durations) / np.maximum(gridded, durations)
    return float(relative_errors.mean())


def _running_count(frame_counts: Array, is_step: Array) -> Array:
    """Return, for each point, the total frame count of all the steps before it in the table."""
    increments = np.zeros(len(is_step) + 1)
    ends_step = np.append(False, is_step)
    increments[ends_step] = frame_counts
    return np.cumsum(increments)


def _number_frames(
    running_count: Array, interval: float, times: Array, track_index: Array
) -> Array:
    """Number the frames so that frame 0 is at time 0. All arrays have shape (n_points,).

    Only the first point of each track is placed by its time. The others are counted from it step by
    step, because a small error in the interval would otherwise add up to a whole frame.
    """
    largest_time = np.abs(times).max()
    if largest_time > MAX_FRAME * interval:
        raise ValueError(
            f"the time {largest_time:g} is too far out to be counted in frames of {interval:g}. "
            "Correct or remove that row."
        )

    # The starts are measured from the earliest time, so that tracks line up with each other
    # even if the frames do not fall on multiples of the interval.
    track_start = _first_point_of_track(track_index)
    earliest_frame = np.round(times.min() / interval)
    start_frames = np.round((times[track_start] - times.min()) / interval)
    frames_since_start = running_count - running_count[track_start]
    return earliest_frame + start_frames + frames_since_start


# Small helpers


def _first_point_of_track(track_index: Array) -> Array:
    """Return, for each point, the index of the first point of its track."""
    return np.searchsorted(track_index, track_index)


def _round_to_digits(value: float, n_digits: int) -> float:
    """Round to a number of significant digits."""
    return float(f"{value:.{n_digits}g}")
