"""Cut the tracks of all conditions to one time scale, so that like is compared with like."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.units import Calibration
from anodiff.utils.validation import Array

_LAG = 4  # steps: long enough that noise and blur matter little, and short enough to be precise
_PIECES = np.arange(3, 1001)  # the points that a piece may have


class Scale(NamedTuple):
    """The time between the points compared, their number in a piece, and the mobility's lag."""

    step: float
    n_points: int
    lag: float
    unit: str  # "frame" if the films' clocks cannot be matched


class Pieces(NamedTuple):
    """A film on a `Scale`. It keeps `every` so many frames, and `lag` counts those."""

    tracks: Tracks
    every: int
    lag: float


def common_scale(conditions: list[Tracks], time_units: set[str]) -> Scale:
    """Take the slowest camera's step, and the length of piece that tells most about them all."""
    unit = next(iter(time_units)) if len(time_units) == 1 else "frame"
    step = max(_interval(tracks, unit) * tracks.stride() for tracks in conditions)
    variance = np.zeros(len(_PIECES))
    for tracks in conditions:
        durations = _last_ages(tracks.split_at_cuts()[0]) * _interval(tracks, unit) / step
        sizes, counts = np.unique(durations.round().astype(int) + 1, return_counts=True)
        # A longer piece tells more for each point, since it spans more time scales.
        information = (sizes // _PIECES[:, None]) @ counts * (_PIECES - 2) * np.log(_PIECES / 2)
        variance += 1 / (information + 1e-3) if information.any() else 0
    n_points = int(_PIECES[variance.argmin()])
    return Scale(step, n_points, step * min(_LAG, (n_points - 1) // 2), unit)


def on_scale(tracks: Tracks, scale: Scale) -> Pieces:
    """Thin a film to the scale's step, and cut its tracks into whole pieces of its duration."""
    tracks, units = tracks.split_at_cuts()[0], tracks.calibration
    interval, stride = _interval(tracks, scale.unit), tracks.stride()
    every = stride * max(1, round(scale.step / interval / stride))
    n_points = max(3, round((scale.n_points - 1) * scale.step / (every * interval)) + 1)
    age, last = tracks.ages(), _last_ages(tracks)[tracks.track_index]
    piece = age // every // n_points
    kept = (age % every == 0) & (piece < (last // every + 1) // n_points)
    slower = Calibration(units.interval * every, units.time, units.space)
    cut = replace(tracks, frames=age // every, cuts=np.diff(piece, prepend=0) > 0)
    return Pieces(
        replace(cut.select_points(kept), calibration=slower), every, scale.lag / every / interval
    )


def _interval(tracks: Tracks, unit: str) -> float:
    return 1.0 if unit == "frame" else tracks.calibration.interval


def _last_ages(tracks: Tracks) -> Array:
    return tracks.reduce_by_track(np.maximum, tracks.ages())
