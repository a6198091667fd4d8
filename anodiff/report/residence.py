"""Residence times and survival curves, from the durations of tracks.

A track of a bound molecule ends when the molecule unbinds or bleaches, and the two rates add:

    1 / apparent residence time = 1 / residence time + 1 / bleaching time.

`residence_time` makes every estimate. This module applies it to the movies of an experiment, with
one bleaching control for all of them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.measure.residence import Residence, residence_time
from anodiff.report.condition import group_by_calibration, join_tracks
from anodiff.report.movies import InputRecord, in_units, load_movies
from anodiff.report.options import Options
from anodiff.report.quantities import Estimate
from anodiff.report.sources import list_sources
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import Calibration
from anodiff.utils.quantiles import Z_95

CONTROL_NAME = "bleaching control"
MIN_POINTS = 2  # a single point has no duration


def load_control(options: Options, units: Calibration) -> tuple[Tracks | None, list[InputRecord]]:
    """Read the bleaching control as the other movies were read, and pool its movies.

    Returns its tracks, or None if there is no control, and the record of each of its files.
    """
    if options.bleaching_control is None:
        return None, []
    sources = list_sources({CONTROL_NAME: options.bleaching_control})
    # The control is not part of the design, so it has no columns of conditions or replicates.
    movies, records = load_movies(sources, replace(options, condition=None, replicates=[]))
    movies = [in_units(movie, units) for movie in movies]
    if len(group_by_calibration(movies)) > 1:
        raise ValueError(
            "The movies of the bleaching control differ in their frame intervals or units. "
            "Give only those that were recorded as the other movies were."
        )
    return join_tracks([movie.tracks for movie in movies]), records


def fit_findings(fit: Residence) -> list[Finding]:
    """Return the findings of the fit that the report does not state in words of its own."""
    return [finding for finding in fit.findings if finding.code == "below_length_filter"]


def has_durations(tracks: Tracks) -> bool:
    return bool(np.any(tracks.problems(MIN_POINTS) == ""))


def corrected_time(fit: Residence, n_points: int) -> Estimate:
    """Return the residence time, with the part of its error that comes from the control."""
    estimate = _as_estimate(fit, "residence_time", n_points)
    bleaching = _as_estimate(fit, "bleaching_time", n_points)

    # An error in the bleaching rate is the same error in the unbinding rate, 1 / residence time.
    rate_error = (1 / bleaching.low - 1 / bleaching.high) / (2 * Z_95)
    relative_error = np.nan_to_num(rate_error * estimate.value)
    return estimate._replace(shared_error=float(relative_error))


def track_lifetime(tracks: Tracks) -> Estimate:
    """Return the mean lifetime of the long-lived tracks, with no correction for bleaching."""
    # The "bleaching time" of a control is its uncorrected lifetime.
    fit = residence_time(tracks, control=tracks)
    return _as_estimate(fit, "bleaching_time", len(tracks.frames))


def describe_fit(fit: Residence, control: Tracks | None) -> pd.DataFrame:
    """Return a row with the bleaching time, and with the brief tracks that the fit set aside."""
    bleaching = fit.parameters.loc["bleaching_time"]
    row = {
        "bleaching_time": bleaching["value"],
        "bleaching_time_low": bleaching["low"],
        "bleaching_time_high": bleaching["high"],
        "unit": bleaching["unit"],
        "brief_fraction": fit.brief_fraction,
        "brief_time": fit.brief_time,
        "n_control_tracks": 0 if control is None else int(np.sum(control.n_points >= MIN_POINTS)),
    }
    return pd.DataFrame([row])


def survival_curve(tracks: Tracks) -> pd.DataFrame:
    """Return the Kaplan–Meier estimate of the fraction of tracks that last at least each time.

    A track that reaches the last frame of its movie is censored: it counts as at risk until then,
    but not as having ended. As in the fit, a track that was cut at a false link counts as two.
    Unlike the fit, the curve includes any tracks below the tracker's minimum length.
    """
    tracks, _ = tracks.split_at_cuts()
    last_frames = tracks.reduce_by_track(np.maximum, tracks.frames)
    durations = tracks.reduce_by_track(np.maximum, tracks.ages())
    movies = np.zeros(len(tracks), int) if tracks.movies is None else tracks.movies
    movie_ends = pd.Series(last_frames).groupby(movies).transform("max").to_numpy()

    is_used = tracks.problems(MIN_POINTS) == ""
    has_ended = pd.Series((last_frames < movie_ends)[is_used])
    by_duration = has_ended.groupby(durations[is_used]).agg(["size", "sum"])

    n_at_risk = by_duration["size"].to_numpy()[::-1].cumsum()[::-1]
    fraction_surviving = 1 - by_duration["sum"].to_numpy() / n_at_risk
    survival = np.cumprod(np.append(1, fraction_surviving))[:-1]
    return pd.DataFrame(
        {
            "time": by_duration.index.to_numpy() * tracks.calibration.interval,
            "survival": survival,
            "n_at_risk": n_at_risk,
            "time_unit": tracks.calibration.time,
        }
    )


def _as_estimate(fit: Residence, name: str, n_points: int) -> Estimate:
    row = fit.parameters.loc[name]
    value, low, high = row[ESTIMATE_COLUMNS].to_numpy(float)
    return Estimate(value, low, high, row["unit"], n_points)
