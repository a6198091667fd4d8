"""Descriptive measures of each path: how far, how fast and how straight it goes.

For a track with the positions r_k and the steps s_k = r_(k+1) - r_k,

    path length           L = sum |s_k|
    net displacement      R = |sum s_k|
    straightness          R / L                    (Benhamou 2004)
    turning angle         the mean angle between s_k and s_(k+1)
    radius of gyration    sqrt(mean |r_k - mean r|^2)

A `Tracks` object stores the points of all tracks end to end, so each measure is computed for every
point at once and then summed by track. A *cut* is a link that cleaning has judged to be false.

References
----------
Benhamou (2004). How to reliably estimate the tortuosity of an animal's path: straightness,
sinuosity, or fractal dimension? Journal of Theoretical Biology.
"""

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, cleaning_steps, prepare
from anodiff.measure.common import MIN_POINTS
from anodiff.tracks import TrackInput, Tracks
from anodiff.utils.validation import Array


def path_measures(
    tracks: TrackInput, *, dt: float | None = None, clean: Cleaning = True
) -> pd.DataFrame:
    """Measure each track's position, duration, speed, straightness, turning angle and size.

    These measures describe the path as it was recorded. Localisation error lengthens a path,
    which raises the speed and the turning angle and lowers the straightness. A slower camera cuts
    the path's corners. So compare the measures only between tracks that were recorded alike.

    If cleaning finds a false link, that step is left out, and the parts on either side are joined.

    Parameters
    ----------
    tracks, dt
        As in `fit_fbm`.
    clean : bool or list of str
        As in `fit_fbm`, except that True does not subtract a motion that the tracks have in common.
        That motion is part of each path, and in chemotaxis or a flow it is the part of interest.
        If it is a drift of the stage, name the step: ``clean=["absent", "jumps", "drift"]``.

    Returns
    -------
    DataFrame
        One row for each track. A measure is NaN if the track has too few points for it.

        - ``x``, ``y``, ``z``: the mean position.
        - ``duration``: the time from the first point to the last.
        - ``path_length``: the sum of the lengths of the steps.
        - ``speed``: the path length divided by the time that those steps took.
        - ``net_displacement``: the distance from the first point to the last.
        - ``straightness``: the net displacement divided by the path length.
        - ``turning_angle``: the mean angle between successive steps, in radians. It is 0 for a
          straight line, and pi / 2 for Brownian motion.
        - ``radius_of_gyration``: the root-mean-square distance from the mean position.

    Examples
    --------
    >>> row = anodiff.path_measures([[[0, 0], [3, 0], [3, 4]]], dt=0.5).iloc[0]
    >>> print(row.speed, row.net_displacement, round(row.turning_angle, 2))
    7.0 5.0 1.57
    """
    # The default steps include "auto_drift". The step "drift" is there only if the user names it.
    steps = [step for step in cleaning_steps(clean) if step != "auto_drift"]
    prepared = prepare(tracks, dt, steps)

    # A track that is too short gives 0 / 0, and so NaN.
    with np.errstate(divide="ignore", invalid="ignore"):
        mean_positions = _sum_by_track(prepared, prepared.positions) / prepared.n_points[:, None]
        measures = _measure_paths(prepared)

    columns = dict(zip(prepared.axes, mean_positions.T, strict=False))
    n_frames = _sum_by_track(prepared, prepared.intervals.clip(0))
    columns["duration"] = n_frames * prepared.calibration.interval

    problems = prepared.problems(MIN_POINTS)
    is_usable = problems == ""
    for name, values in measures.items():
        columns[name] = np.where(is_usable, values, np.nan)
    return prepared.table(**columns, **prepared.note_columns(problems, MIN_POINTS))


def _measure_paths(tracks: Tracks) -> dict[str, Array]:
    """Return the measures that depend on the steps, each with shape (n_tracks,)."""
    # Row k is the step that leaves point k. It is zero at a track's end, at a cut, and along an
    # axis that the track lacks.
    is_linked = tracks.links > 0
    steps = np.diff(tracks.positions, axis=0, append=tracks.positions[-1:])
    np.nan_to_num(steps, copy=False)
    steps *= is_linked[:, None]
    step_lengths = np.sqrt(_dot(steps, steps))

    path_length = _sum_by_track(tracks, step_lengths)
    net_displacement = np.linalg.norm(_sum_by_track(tracks, steps), axis=1)
    linked_time = _sum_by_track(tracks, tracks.links * is_linked) * tracks.calibration.interval
    return {
        "path_length": path_length,
        "speed": path_length / linked_time,
        "net_displacement": net_displacement,
        "straightness": np.minimum(net_displacement / path_length, 1),  # Rounding may exceed 1.
        "turning_angle": _mean_turning_angle(tracks, steps, step_lengths),
        "radius_of_gyration": _radius_of_gyration(tracks, steps),
    }


def _mean_turning_angle(tracks: Tracks, steps: Array, step_lengths: Array) -> Array:
    """Return each track's mean angle between successive steps, in radians."""
    next_steps = np.roll(steps, -1, axis=0)
    next_lengths = np.roll(step_lengths, -1)
    cosines = _dot(steps, next_steps) / (step_lengths * next_lengths)

    # An angle beside a step of zero is NaN. That leaves out the angles across cuts and tracks.
    angles = np.arccos(cosines.clip(-1, 1))
    n_angles = _sum_by_track(tracks, np.isfinite(angles))
    return _sum_by_track(tracks, np.nan_to_num(angles)) / n_angles


def _radius_of_gyration(tracks: Tracks, steps: Array) -> Array:
    """Return the root-mean-square distance of each track's points from their mean."""
    # Positions are measured from the track's start, so that a distant origin costs no precision.
    if tracks.cuts is None:
        offsets = tracks.positions - tracks.positions[tracks.first_points()]
        np.nan_to_num(offsets, copy=False)
    else:
        # Adding up the steps again closes the gap at each cut.
        after_each_step = pd.DataFrame(steps).groupby(tracks.track_index).cumsum()
        offsets = after_each_step.to_numpy() - steps

    mean_offset = _sum_by_track(tracks, offsets) / tracks.n_points[:, None]
    mean_square = _sum_by_track(tracks, _dot(offsets, offsets)) / tracks.n_points
    variance = mean_square - _dot(mean_offset, mean_offset)
    return np.sqrt(variance.clip(0))


def _sum_by_track(tracks: Tracks, values: Array) -> Array:
    """Add up `values`, which has one row for each point, over the points of each track."""
    return tracks.reduce_by_track(np.add, values.astype(float))


def _dot(a: Array, b: Array) -> Array:
    """Return the dot product of each row of `a` with the same row of `b`."""
    return np.einsum("nd,nd->n", a, b)
