"""The shape of each path: how far, how fast and how straight."""

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import TrackInput
from anodiff.utils.validation import Array


def path_measures(
    tracks: TrackInput, *, dt: float | None = None, clean: Cleaning = True
) -> pd.DataFrame:
    """Measure each track's place, duration, speed, straightness, turning and size.

    These describe the path as it was seen. Noise lengthens it, which raises the speed and the
    turning angle and lowers the straightness; a slower camera cuts its corners. So compare them
    only between tracks that were filmed alike. A false link that cleaning finds is left out, and
    the stretches on its two sides are joined.

    Parameters
    ----------
    tracks, dt, clean
        As in `fit_fbm`.

    Returns
    -------
    DataFrame
        A row per track: its mean position ``x``, ``y`` and ``z``; ``duration``; ``path_length``;
        ``speed``, that length over the time it took; ``net_displacement``, from end to end;
        ``straightness``, that over the length; ``turning_angle``, the mean angle between
        successive steps in radians, which is 0 on a line and pi / 2 for Brownian motion; and
        ``radius_of_gyration``. A measure that needs more points is NaN.

    Examples
    --------
    >>> row = anodiff.path_measures([[[0, 0], [3, 0], [3, 4]]], dt=0.5).iloc[0]
    >>> print(row.speed, row.net_displacement, round(row.turning_angle, 2))
    7.0 5.0 1.57
    """
    found = prepare(tracks, dt, clean)
    codes, interval = found.problems(2), found.calibration.interval
    usable = np.where(codes == "", 1, np.nan)

    def total(values: Array) -> Array:
        return found.reduce_by_track(np.add, values.astype(float))

    linked = found.links > 0
    steps = np.nan_to_num(np.diff(found.positions, axis=0, append=found.positions[-1:]), copy=False)
    steps *= linked[:, None]
    lengths = np.sqrt(_dot(steps, steps))
    # Each place is counted from its track's start, so that no track's rounding reaches another.
    path = np.nan_to_num(found.positions - found.positions[found.first_points()], copy=False)
    if found.cuts is not None:
        path = pd.DataFrame(steps).groupby(found.track_index).cumsum().to_numpy() - steps
    with np.errstate(divide="ignore", invalid="ignore"):  # 0 / 0 where a track is too short
        cosines = _dot(steps, np.roll(steps, -1, axis=0)) / (lengths * np.roll(lengths, -1))
        angles = np.arccos(cosines.clip(-1, 1))
        centre, middle = (total(v) / found.n_points[:, None] for v in (found.positions, path))
        spread = total(_dot(path, path)) / found.n_points - _dot(middle, middle)
        length, net = total(lengths), np.linalg.norm(total(steps), axis=1)
        measures = {
            "path_length": length,
            "speed": length / (total(found.links * linked) * interval),
            "net_displacement": net,
            "straightness": np.minimum(net / length, 1),
            "turning_angle": total(np.nan_to_num(angles)) / total(np.isfinite(angles)),
            "radius_of_gyration": np.sqrt(spread.clip(0)),
        }
    return found.table(
        **dict(zip(found.axes, centre.T, strict=False)),
        duration=total(found.intervals.clip(0)) * interval,
        **{name: usable * values for name, values in measures.items()},
        **found.note_columns(codes, 2),
    )


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("nd,nd->n", a, b)
