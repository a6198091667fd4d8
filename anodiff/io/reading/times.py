"""From a file's frames and times, and the caller's `dt`, to whole frames and one interval."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from anodiff.tracks.convert import whole_frames
from anodiff.tracks.units import factor, usual_spelling
from anodiff.utils.validation import Array

_SAME = 0.05  # intervals this close are one interval, rounded or measured twice
_RUN = 8  # over this many steps, rounding and jitter are small beside the time that passes
_MOST_FRAMES_A_STEP = 30  # a dt further below the shortest step was meant in another unit
_DAY = 86400.0
_MOST_ERROR = 0.1  # of a step's time, on average; a finer grid slows the fits and gains nothing
_MOST_EXTRA = 0.2  # of the points; with more between its frames, `dt` is wrong


def clock_seconds(times: Array) -> Array:
    """Turn dates and times of day into the seconds since the first."""
    codes, distinct = pd.factorize(times)
    text = pd.Series(distinct).astype(str).str.strip().str.replace(r",(\d+)$", r".\1", regex=True)
    text = text.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)  # as Excel shows mm:ss.0
    if text.str.fullmatch(r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?").all():
        readings = [pd.to_timedelta(text)]
    else:  # of the two orders of day and month, the right one gives the shorter film
        text = text.where(text.str.contains(r"\d:\d\d:\d\d|[-/.]\d+[ T]+\d+:\d\d"))
        options = {"format": "mixed", "errors": "coerce", "utc": True}
        readings = [pd.to_datetime(text, dayfirst=first, **options) for first in (False, True)]
    if (unread := readings[0].isna()).any():
        raise ValueError(
            f"time must be a number, a date and time, or h:mm:ss, but one is "
            f"{distinct[unread.argmax()]!r}. To go by the frames, pass columns={{'time': None}}."
        )
    seconds = min(((r - r.min()).dt.total_seconds() for r in readings), key=pd.Series.max)
    if seconds.max() < _DAY and seconds.sort_values().diff().max() > 0.75 * _DAY:
        seconds = (seconds + _DAY / 2) % _DAY  # the film ran past midnight
    return (seconds - seconds.min()).reindex(codes).to_numpy()


def between_frames(times: Array, track_index: Array, dt: float, unit: str | None) -> Array:
    """Of two close points in one frame, mark the one that is further off the beat, if few are."""
    beats = _in_beats(times, track_index, dt * (factor("s", unit) or 1))
    off, gaps, extra = np.abs(beats - beats.round()), np.diff(beats), track_index < 0
    close = (np.diff(track_index) == 0) & (np.diff(beats.round()) == 0) & (gaps > 0) & (gaps < 0.6)
    if len(pairs := np.flatnonzero(close)) <= _MOST_EXTRA * len(times):
        extra[pairs + (off[pairs + 1] >= off[pairs])] = True
    return extra


def calibrate(spots: dict[str, Array], attrs: dict, dt: float | None) -> Array:
    """Return whole frames for spots in order, and put `dt` and its unit in `attrs`."""
    unit, found, track_index = attrs["time_unit"], attrs["dt"], spots["track"]
    times = spots["time"].astype(float) if "time" in spots else None
    per_second = factor("s", unit)
    if "frame" in spots:
        frames = whole_frames(spots["frame"], "say so with columns={'time': ...}")
        if times is not None:
            found, steady = _interval(frames, times, track_index)
            if not steady:
                raise ValueError(
                    "the times and the frames disagree: the time between frames is not the same "
                    "throughout. Pass columns={'frame': None} to go by the times, or "
                    "columns={'time': None} and dt= to go by the frames."
                )
    else:
        assert times is not None
        offered = [dt * (per_second or 1), dt] if dt else []
        frames, found, error = _count_frames(times, track_index, offered)
        attrs |= {"time_error": error} if error else {}
    # For a film whose interval nobody gave, ImageJ's programs write 1 sec, or some "frames".
    from_imagej = "TrackMate" in attrs["format"] or "MTrackJ" in attrs["format"]
    if found and from_imagej and "frame" in spots and usual_spelling(unit) == "frame":
        found = 1.0
    is_default = found == 1 and usual_spelling(unit) in (None, "s", "frame")
    attrs["dt"], attrs["dt_in_doubt"] = dt or found, is_default and from_imagej and not dt
    if not dt or (found and per_second not in (None, 1) and _near(found, dt)):
        return frames.astype(np.int64)  # any `dt` was plainly in the file's own unit
    if found and "frame" not in spots and not (is_default and (from_imagej or not per_second)):
        scales = [per_second] if per_second else [factor("s", u) for u in ("s", "ms", "min", "h")]
        if not any(_near(found, dt * (scale or 1)) for scale in scales):
            raise ValueError(
                f"dt is {dt:g} s, but the file's times advance by {found:.4g} {unit or 'units'}. "
                "Leave dt out, or say with columns={'frame': ...} which column counts frames."
            )
    attrs["time_unit"] = "s" if unit or times is None else None
    return frames.astype(np.int64)


def _near(interval: float, other: float) -> bool:
    return abs(interval / other - 1) <= _SAME


def _interval(frames: Array, times: Array, track_index: Array) -> tuple[float | None, bool]:
    """Return the mean time between frames, and whether it holds throughout."""
    frames, track_index, times = (
        values[np.isfinite(times)] for values in (frames, track_index, times)
    )
    within = (np.diff(track_index) == 0) & (np.diff(frames) > 0)
    gaps, counts = np.diff(times)[within], np.diff(frames)[within]
    if not gaps.any():
        return None, True
    dt, rates = gaps.sum() / counts.sum(), gaps / counts
    # Rounding and jitter show as changes from step to step, and may reach a frame or a tick.
    changes = np.abs(np.diff(rates))[np.diff(track_index[1:][within]) == 0]
    slack = min(changes.max() if len(changes) else np.inf, max(dt, np.abs(gaps[gaps != 0]).min()))
    first = np.searchsorted(track_index, track_index)
    expected = dt * (frames - frames[first])
    astray = np.abs(times - times[first] - expected) > slack + _SAME * expected
    return float(f"{dt:.10g}"), bool(dt > 0 and astray.mean() <= _SAME)


def _count_frames(
    times: Array, track_index: Array, offered: list[float]
) -> tuple[Array, Any, float]:
    """Count frames from times alone. Also return their interval, and their error if uneven."""
    within = np.diff(track_index, prepend=-1) == 0
    gaps = np.diff(times, prepend=times[0]) * within
    if not len(forward := gaps[gaps > 0]):
        return np.unique(times, return_inverse=True)[1], None, 0
    step = forward[forward < 1.6 * forward.min()].mean()  # 1.6 parts one frame from two
    counts = np.round(gaps / step)
    misfit, n = np.abs(gaps / step - counts)[gaps > 0], counts[gaps > 0]
    even = np.mean(misfit > 0.25) <= 0.01 and np.mean(n == 1) >= 0.05
    usable = [dt for dt in offered if 0.5 < forward.min() / dt < _MOST_FRAMES_A_STEP]
    # Sixty frames a second, written to 0.01 s, look like a hundred with gaps.
    rounded = even and step < 1 and n.max() > 1 and np.isclose(10 ** round(np.log10(step)), step)
    if rounded or not even:
        tries = (_beats(times, track_index, step * even, period) for period in (None, *usable))
        beats = next((b for b in tries if b is not None and (b[gaps > 0] > 0).all()), None)
        counts = counts if beats is None else beats * within
        even = beats is not None or (even and np.sum(n == 1) >= np.sum(n == 2))
    if even:
        step, even = _interval(np.cumsum(counts), times, track_index)
    if not even:
        counts[gaps > 0], step = _on_a_grid(forward, usable)
    error = 0 if even else _error(forward, counts[gaps > 0] * step)
    if np.abs(times).max() > 2**53 * step:
        raise ValueError(f"the time {np.abs(times).max():g} is too far out for steps of {step:g}")
    # Counted step by step from each track's start, so that rounded times do not add up to a slip.
    counted, first = np.cumsum(counts), np.searchsorted(track_index, track_index)
    frames = np.round((times[first] - times.min()) / step) + counted - counted[first]
    return frames + np.round(times.min() / step), step, error


def _on_a_grid(gaps: Array, usable: list[float]) -> tuple[Array, float]:
    """Count uneven steps in the caller's interval, or else the longest that errs little."""
    for parts in count(1):
        counts = np.maximum(np.round(gaps / (usable or [np.median(gaps) / parts])[0]), 1)
        # With this interval, the steps' errors in time cancel in a diffusivity.
        step = usable[0] if usable else float(f"{np.mean(gaps / counts):.6g}")
        if usable or _error(gaps, counts * step) <= _MOST_ERROR:
            break
    return counts, step


def _error(gaps: Array, taken: Array) -> float:
    return float(np.mean(np.abs(taken - gaps) / np.maximum(taken, gaps)))


def _beats(times: Array, track_index: Array, tick: float, period: float | None) -> Array | None:
    """Return the frames from each time to the next, if all lie near the beats of a steady clock.

    Unless `tick` is 0, they must lie as near as rounding to that tick would leave them.
    """
    shared, back = np.unique(times, return_inverse=True)
    gaps = np.diff(times)[np.diff(track_index) == 0]
    if np.diff(shared).min() > 0.9 * gaps[gaps > 0].min():  # all tracks go by one clock
        times, track_index = shared, np.zeros(len(shared), int)
    else:
        back = np.arange(len(times))
    spans = (times[_RUN:] - times[:-_RUN])[track_index[_RUN:] == track_index[:-_RUN]]
    if period is None:  # from the shortest runs, which miss no frame
        if len(spans) < _RUN or not (shortest := np.quantile(spans, 0.02)):
            return None
        period = float(spans[spans < shortest * (1 + 0.95 / _RUN)].mean() / _RUN)
    # An error in the period turns the phase from one run to the next. Long runs show it best.
    lag, times = _RUN, times - times.min()
    while (within := track_index[2 * lag :] == track_index[: -2 * lag]).any():
        summed = np.cumsum(np.exp(2j * np.pi * times / period))
        runs = summed[lag:] - summed[:-lag]
        turn = np.angle(np.vdot(runs[:-lag][within], runs[lag:][within])) / (2 * np.pi)
        period = 1 / (1 / period - turn / (times[2 * lag :] - times[lag:-lag])[within].mean())
        lag *= 2
    beats = _in_beats(times, track_index, period)
    misfit = np.abs(beats - np.round(beats))
    if np.mean(misfit > (0.55 * tick / period if tick else 0.4)) > 0.01:
        return None
    return np.diff(np.round(beats)[back], prepend=0)


def _in_beats(times: Array, track_index: Array, period: float) -> Array:
    """Return the times in periods, with each track's shifted to lie nearest to whole numbers."""
    cos, sin = (
        np.bincount(track_index, wave(2 * np.pi * times / period)) for wave in (np.cos, np.sin)
    )
    return times / period - np.arctan2(sin, cos)[track_index] / (2 * np.pi)
