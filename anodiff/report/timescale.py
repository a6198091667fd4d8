"""Choose the time scale on which movies are measured and compared.

Unless the MSD is an exact power law, a fitted exponent depends on the range of lags that the tracks
span. Conditions with the same motion would then seem to differ, merely because one was imaged
faster or tracked for longer. In that case all tracks are thinned to the slowest frame rate, and cut
into *pieces* of one length. Otherwise the tracks are fitted whole.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anodiff.report.options import option_name
from anodiff.tracks import Tracks
from anodiff.tracks.units import Calibration, factor
from anodiff.utils.validation import Array

# The default lag is near this many steps. At a longer lag, noise and blur matter less to the MSD,
# but fewer independent displacements measure it.
PREFERRED_LAG_STEPS = 4
ROUND_DIGITS = (1, 2, 5)  # a round lag is one of these times a power of ten
# Frame intervals that differ by less than this fraction are the same, but for the camera's clock.
INTERVAL_TOLERANCE = 0.01
# Tracks are cut if their typical length differs between conditions by more than this factor. A
# lower value would discard short tracks more often, and a higher one would allow more bias.
MAX_LENGTH_RATIO = 1.5
MIN_PIECE_POINTS = 3  # the fewest that the likelihood can use
MAX_PIECE_POINTS = 1000  # longer pieces add almost no precision


class TimeScale(NamedTuple):
    """The time scale of an analysis.

    Attributes
    ----------
    step : float
        The longest time between points in any movie, in `unit`.
    n_points : int
        The number of points in a piece.
    lag : float
        The lag of the effective diffusion coefficient, in `unit`.
    unit : str
        The movies' unit of time, or "frame" if they have none in common.
    omega : float or None
        The angular frequency 1 / lag in rad/s, at which moduli are given, if time has a real unit.
    fits_use_pieces : bool
        Whether the exponent and the effective diffusion coefficient are fitted to pieces.
    paths_use_pieces : bool
        Whether the measures of the paths that depend on a track's length are taken on pieces.
    """

    step: float
    n_points: int
    lag: float
    unit: str
    omega: float | None = None
    fits_use_pieces: bool = False
    paths_use_pieces: bool = False

    def lag_in_frames(self, calibration: Calibration) -> float:
        """Return the lag as a number of one movie's frames, which need not be whole."""
        return self.lag / _frame_interval(calibration, self.unit)


def choose_time_scale(conditions: list[list[Tracks]], lag_seconds: float | None) -> TimeScale:
    """Choose the step, the length of the pieces and the lag, from each condition's movies."""
    movies = [tracks for condition in conditions for tracks in condition]
    time_units = {tracks.calibration.time for tracks in movies}
    unit = time_units.pop() if len(time_units) == 1 else "frame"
    steps = [_frame_interval(tracks.calibration, unit) * tracks.stride() for tracks in movies]
    step = max(steps)

    lengths = [_lengths_after_thinning(condition, step, unit) for condition in conditions]
    n_points = _best_piece_length(lengths)
    rates_differ = step > min(steps) * (1 + INTERVAL_TOLERANCE)
    fits_use_pieces = rates_differ or _lengths_differ(lengths)

    if lag_seconds is None:
        lag = _round_lag(step, longest=step * (n_points - 1) / 2)
    else:
        longest = n_points if fits_use_pieces else min(each.max(initial=1) for each in lengths)
        lag = _checked_lag(lag_seconds, unit, step, longest=step * (longest - 1))

    seconds_per_unit = factor(unit, "s")
    return TimeScale(
        step=step,
        n_points=n_points,
        lag=lag,
        unit=unit,
        omega=1 / (lag * seconds_per_unit) if seconds_per_unit else None,
        fits_use_pieces=fits_use_pieces,
        paths_use_pieces=fits_use_pieces or len(conditions) > 1,
    )


def thinning_factor(tracks: Tracks, scale: TimeScale) -> int:
    """Return how many of a movie's frames make one step of the time scale."""
    stride = tracks.stride()
    own_step = _frame_interval(tracks.calibration, scale.unit) * stride
    return stride * max(1, round(scale.step / own_step))


def cut_into_pieces(tracks: Tracks, scale: TimeScale) -> Tracks:
    """Thin a movie to the scale's step, and cut its tracks into whole pieces of one duration.

    The pieces are marked by `cuts`. What is left at the end of a track is dropped. In the result,
    a frame is one thinned step.
    """
    tracks, _ = tracks.split_at_cuts()
    thinning = thinning_factor(tracks, scale)
    new_step = thinning * _frame_interval(tracks.calibration, scale.unit)
    piece_duration = (scale.n_points - 1) * scale.step
    n_points = max(MIN_PIECE_POINTS, round(piece_duration / new_step) + 1)

    ages = tracks.ages()
    new_frames = ages // thinning
    piece = new_frames // n_points
    n_whole_pieces = (_durations_in_frames(tracks) // thinning + 1) // n_points
    is_kept = (ages % thinning == 0) & (piece < n_whole_pieces[tracks.track_index])

    old = tracks.calibration
    calibration = Calibration(old.interval * thinning, old.time, old.space_unit)
    pieces = replace(tracks, frames=new_frames, cuts=np.diff(piece, prepend=0) > 0)
    return replace(pieces.select_points(is_kept), calibration=calibration)


def _frame_interval(calibration: Calibration, unit: str) -> float:
    return 1.0 if unit == "frame" else calibration.interval


def _durations_in_frames(tracks: Tracks) -> Array:
    return tracks.reduce_by_track(np.maximum, tracks.ages())


def _lengths_after_thinning(movies: list[Tracks], step: float, unit: str) -> Array:
    """Return the number of points that each uncut stretch would span, at one point per `step`."""
    durations = []
    for tracks in movies:
        stretches, _ = tracks.split_at_cuts()
        interval = _frame_interval(tracks.calibration, unit)
        durations.append(_durations_in_frames(stretches) * interval)
    return np.round(np.concatenate(durations) / step).astype(int) + 1


def _lengths_differ(lengths_by_condition: list[Array]) -> bool:
    """Compare the conditions' typical lengths, in which each track counts by its points."""
    typical = []
    for lengths in lengths_by_condition:
        usable = lengths[lengths >= MIN_PIECE_POINTS]
        if len(usable):
            typical.append(np.average(usable, weights=usable))
    return bool(typical and max(typical) > MAX_LENGTH_RATIO * min(typical))


def _best_piece_length(lengths_by_condition: list[Array]) -> int:
    """Return the length of piece that minimises a rough variance of alpha, summed over conditions.

    The information in a piece of n points is taken to be (n - 2) ln(n / 2): it grows with the
    number of steps, and with the range of lags that they span.
    """
    candidates = np.arange(MIN_PIECE_POINTS, MAX_PIECE_POINTS + 1)
    information_per_piece = (candidates - 2) * np.log(candidates / 2)

    total_variance = np.zeros(len(candidates))
    for lengths in lengths_by_condition:
        distinct_lengths, counts = np.unique(lengths, return_counts=True)
        n_pieces = (distinct_lengths // candidates[:, None]) @ counts
        if n_pieces.any():  # a condition that has no usable track must not affect the choice
            with np.errstate(divide="ignore"):
                total_variance += 1 / (n_pieces * information_per_piece)
    return int(candidates[total_variance.argmin()])


def _round_lag(step: float, longest: float) -> float:
    """Return the round lag from `step` to `longest` nearest the preferred one, else `step`."""
    exponent = int(np.floor(np.log10(step)))
    supported = []
    for power in (exponent, exponent + 1):
        for digit in ROUND_DIGITS:
            lag = float(f"{digit}e{power}")
            if step * (1 - INTERVAL_TOLERANCE) <= lag <= longest * (1 + INTERVAL_TOLERANCE):
                supported.append(lag)
    preferred = PREFERRED_LAG_STEPS * step
    return min(supported, key=lambda lag: abs(np.log(lag / preferred)), default=step)


def _checked_lag(lag_seconds: float, unit: str, step: float, longest: float) -> float:
    """Convert the user's lag to `unit`, and refuse it if the tracks do not span it."""
    units_per_second = factor("s", unit)
    if units_per_second is None:
        raise ValueError(
            f"{option_name('lag')} is in seconds, but the time between frames is unknown. "
            f"Give {option_name('dt')} too."
        )
    lag = lag_seconds * units_per_second
    if not step * (1 - INTERVAL_TOLERANCE) <= lag <= longest * (1 + INTERVAL_TOLERANCE):
        raise ValueError(
            f"The tracks span lags from {step / units_per_second:.4g} to "
            f"{longest / units_per_second:.4g} s, but {option_name('lag')} is {lag_seconds:g} s. "
            "Choose a lag in that range."
        )
    return lag
