"""`exponent_by_scale`: fit FBM to every frame, and to every 2nd, 4th and 8th frame.

If the MSD is one power law, the exponent is the same at every time scale.
"""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.fit.motion import Fitter
from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.fit.per_track.fit import COLUMNS
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import TrackInput, Tracks

COARSER_SCALES = (2, 4, 8)  # in time steps of the tracks
MIN_STEPS = 200  # with fewer, a coarser scale's interval is too wide to compare
MIN_POINTS = 4  # three steps give as many covariances as there are unknowns: α, K and the noise


def exponent_by_scale(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Fit FBM at several time scales, to show whether one exponent holds at all of them.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_motion`.

    Returns
    -------
    DataFrame
        A row for every frame, and for every 2nd, 4th and 8th frame as long as enough steps are
        left. The columns are the ``scale`` in frames, ``n_steps``, the estimates and intervals of
        ``fit_motion(tracks, "fbm")`` at that scale, and ``mixed``, which tells whether the tracks
        seem to differ in their exponents. If there are very many tracks, the coarser scales use a
        sample of them.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.6, 100, n_tracks=50, rng=0)
    >>> anodiff.exponent_by_scale(tracks).scale.tolist()
    [1, 2, 4, 8]
    """
    fitter = Fitter(prepare(tracks, dt, clean), noise, exposure)
    return fit_scales(fitter)


def fit_scales(fitter: Fitter) -> pd.DataFrame:
    """Do the work of `exponent_by_scale`, reusing the fits that `fitter` has made."""
    rows = []
    if fitter.has_enough_steps:
        time_step = fitter.pooled.time_step
        rows.append(_row(fitter, time_step))
        for factor in COARSER_SCALES:
            scale = factor * time_step
            thinned = fitter.pooled.sample.tracks.subsample_frames(scale)
            coarser = Fitter(thinned, fitter.noise, fitter.exposure)
            if not _is_worth_fitting(coarser):
                break
            rows.append(_row(coarser, scale))

    table = pd.DataFrame(rows, columns=["scale", "n_steps", *COLUMNS, "exposure"])
    table["mixed"] = fitter.has_enough_steps and fitter.exponents_differ
    return with_units(table, fitter.tracks)


def _is_worth_fitting(fitter: Fitter) -> bool:
    pieces, _ = fitter.usable_tracks.split_at_cuts()
    lengths = pieces.n_points[pieces.n_points >= MIN_POINTS]
    return fitter.has_enough_steps and np.sum(lengths - 1) >= MIN_STEPS


def _row(fitter: Fitter, scale: int) -> dict[str, Any]:
    fit = fitter.estimate("fbm")
    n_steps_by_track = fitter.pooled.n_data.max(axis=0)
    return {
        "scale": scale,
        "n_steps": int(n_steps_by_track.sum()),
        **as_columns(fit.parameters),
        "exposure": fit.exposure / scale,
    }


def as_columns(parameters: pd.DataFrame) -> dict[str, float]:
    """Lay a parameter table out as the columns of `fit_fbm`, with NaN for what it lacks."""
    table = parameters.reindex(["alpha", "diffusivity", "noise"])[ESTIMATE_COLUMNS]
    columns = {}
    for name, value, low, high in table.itertuples():
        columns[name] = float(value)
        columns[f"{name}_low"] = float(low)
        columns[f"{name}_high"] = float(high)
    return columns


def with_units(table: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    """Add the columns and ``attrs`` that give the units of a table of FBM's parameters."""
    calibration = tracks.calibration
    time_scale = {"dt": calibration.interval, "time_unit": calibration.time}
    diffusivity_unit = calibration.unit("{space}^2/{time}^alpha")
    table = table.assign(**time_scale, diffusivity_unit=diffusivity_unit)

    drift_speed = tracks.drift.speed if tracks.drift else 0.0
    table.attrs = tracks.attrs | time_scale | {"drift_speed": drift_speed}
    return table
