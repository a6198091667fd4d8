"""Measure the quantities of a condition's `Plan` in each of its movies.

The effective diffusion coefficient at a lag τ, for tracks with `dim` axes, is

    D_eff(τ) = MSD(τ) / (2 dim τ),

where the MSD is that of the fitted motion, without localisation error or motion blur.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.motion import Fitter
from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.fit.pooled.tracks import MIN_POINTS
from anodiff.fit.result import MotionFit
from anodiff.measure.paths import path_measures
from anodiff.measure.residence import residence_time
from anodiff.report import beads, paths, residence
from anodiff.report.condition import Condition
from anodiff.report.movies import Movie
from anodiff.report.options import Options
from anodiff.report.plan import MODEL_FREE_KINDS, Plan
from anodiff.report.quantities import Estimate
from anodiff.report.timescale import TimeScale, cut_into_pieces, thinning_factor
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# A movie with less than this fraction of its condition's median number of points is left out. Its
# error is over four times the usual one, and it would count as much as any other in the mean.
MIN_RELATIVE_SIZE = 1 / 16
# An MSD that is below this fraction of its interval's upper end is not resolved from the noise, and
# is raised to that fraction. Its logarithm could otherwise be arbitrarily low, by chance.
MIN_RESOLVED_FRACTION = 1 / 4


class Context(NamedTuple):
    """What the movies of one condition share."""

    condition: Condition
    plan: Plan
    scale: TimeScale
    options: Options
    control: Tracks | None  # the bleaching control
    pooled_estimates: dict[str, Estimate]  # moduli or residence times of the pooled movies


@dataclass
class Measurement:
    """What was measured in one movie.

    Attributes
    ----------
    movie : Movie
    estimates : dict
        An `Estimate` for each quantity that could be measured, by name.
    excluded : Counter
        The tracks that contributed to no shown quantity, by reason.
    runs : DataFrame
        For motors, the ``speed`` and the ``run_length`` of each run.
    """

    movie: Movie
    estimates: dict[str, Estimate] = field(default_factory=dict)
    excluded: Counter[str] = field(default_factory=Counter)
    runs: pd.DataFrame = field(default_factory=pd.DataFrame)


def min_points(plan: Plan) -> int:
    """Return the number of points that a track needs, to count in some quantity of the plan."""
    uses_single_steps = plan.kind in MODEL_FREE_KINDS or plan.parameter_model == "states"
    return 2 if uses_single_steps else MIN_POINTS


def measure_condition(context: Context) -> list[Measurement]:
    """Return a measurement for each movie. A movie that is too small gets no estimates."""
    movies = context.condition.movies
    fewest_points = MIN_RELATIVE_SIZE * np.median([movie.n_points for movie in movies])

    measurements = []
    for movie in movies:
        measurement = Measurement(movie)
        if movie.n_points >= fewest_points:
            measurement = _measure_movie(movie, context)
        is_measured = any(name in measurement.estimates for name in context.plan.shown)
        measurement.excluded = _count_excluded(movie, context, is_measured)
        measurements.append(measurement)
    return measurements


def _measure_movie(movie: Movie, context: Context) -> Measurement:
    measurement = Measurement(movie)
    if context.plan.kind == "residence":
        estimates = _residence_times(movie, context)
    elif context.plan.kind == "beads":
        estimates = _moduli(movie, context)
    else:
        estimates, measurement.runs = _fit_models(movie, context)

    estimates |= paths.path_estimates(movie, context.scale)
    estimates["drift_speed"] = paths.common_speed(movie.tracks)
    for name, estimate in estimates.items():
        if not np.isnan([estimate.value, estimate.low]).all():
            measurement.estimates[name] = _widened(estimate, movie.error_inflation)
    return measurement


def _is_only_movie(context: Context) -> bool:
    """Tell whether the condition has one movie, whose fits have therefore been made already."""
    return len(context.condition.movies) == 1


def _residence_times(movie: Movie, context: Context) -> dict[str, Estimate]:
    tracks = movie.tracks
    if not residence.has_durations(tracks):
        return {}

    estimates = dict(context.pooled_estimates)
    if not _is_only_movie(context):
        fit = residence_time(tracks, context.control)
        estimates = {"residence_time": residence.corrected_time(fit, len(tracks.frames))}
    if "apparent_residence_time" in context.plan.shown:
        estimates["apparent_residence_time"] = residence.track_lifetime(tracks)
    return estimates


def _moduli(movie: Movie, context: Context) -> dict[str, Estimate]:
    if _is_only_movie(context):
        return dict(context.pooled_estimates)
    curve = beads.moduli_curve(movie.tracks, movie.exposure, context.options)
    return beads.moduli_at(curve, context.scale, movie.n_points)


def _fit_models(movie: Movie, context: Context) -> tuple[dict[str, Estimate], pd.DataFrame]:
    """Fit the plan's motions to one movie. Return the estimates, and the table of any runs."""
    plan = context.plan
    options = context.options
    # A fitter keeps its fits, so a motion that serves several quantities is fitted once.
    fitter = context.condition.identification.fitter
    if not _is_only_movie(context):
        fitter = Fitter(
            movie.tracks, options.noise, movie.exposure, focal_depth=options.focal_depth
        )

    estimates: dict[str, Estimate] = {}
    runs = pd.DataFrame()
    if plan.parameter_model and fitter.has_enough_steps:
        # Starting from the condition's states gives every movie the same number and kinds of state.
        like = None
        if plan.parameter_model == "states" and not _is_only_movie(context):
            like = context.condition.fit.states
        fit = fitter.estimate(plan.parameter_model, like)
        estimates |= _parameters(fit)
        if plan.kind == "motors":
            estimates |= _motor_quantities(estimates, movie.tracks)
            runs = _runs(fit, movie.tracks)

    if plan.alpha_model not in ("", "fbm") and fitter.has_enough_steps:
        estimates["alpha"] = _parameters(fitter.estimate(plan.alpha_model))["alpha"]
    if plan.msd_model:
        estimates |= _exponent_and_msd(fitter, context)
    return estimates, runs


def _parameters(fit: MotionFit) -> dict[str, Estimate]:
    estimates = {}
    for name, row in fit.parameters.rename({"bound_fraction": "bound_share"}).iterrows():
        value, low, high = row[ESTIMATE_COLUMNS].to_numpy(float)
        estimates[str(name)] = Estimate(value, low, high, row["unit"], fit.n_points)
    return estimates


def _exponent_and_msd(fitter: Fitter, context: Context) -> dict[str, Estimate]:
    """Return the effective diffusion coefficient and the MSD, and also FBM's exponent."""
    plan = context.plan
    scale = context.scale
    units = fitter.tracks.calibration
    lag_in_frames = scale.lag_in_frames(units)
    lag = lag_in_frames * units.interval

    # The parameters of any model but FBM hold at every time scale, so it needs no pieces.
    if scale.fits_use_pieces and plan.msd_model == "fbm":
        thinning = thinning_factor(fitter.tracks, scale)
        exposure = None if fitter.exposure is None else fitter.exposure / thinning
        fitter = Fitter(cut_into_pieces(fitter.tracks, scale), fitter.noise, exposure)
        lag_in_frames /= thinning
    if not fitter.has_enough_steps:
        return {}

    fit = fitter.gaussian_fit(plan.msd_model)
    n_points = len(fitter.usable_tracks.frames)
    msd, low, high = fit.msd_at(lag_in_frames)
    msd = max(msd, MIN_RESOLVED_FRACTION * high)

    plural = "s" if units.time == "frame" and lag != 1 else ""
    at = f"{lag:.4g} {units.time}{plural}"
    msd_unit = f"{units.space}² in {fitter.tracks.positions.shape[1]}D at {at}"
    mobility = Estimate(msd, low, high, msd_unit, n_points, at)
    diffusivity = mobility.times(1 / (2 * fit.dim * lag), units.unit("{space}^2/{time}"))
    estimates = {"mobility": mobility, "effective_diffusivity": diffusivity}

    if plan.alpha_model == "fbm":
        # With one movie, its own interval is the one reported, so it is widened as in
        # `fit_motion` for motions that only resemble FBM. With replicates, their spread is used.
        parameters = fit.parameters
        if _is_only_movie(context):
            parameters = fitter.estimate("fbm").parameters
        alpha, low, high = parameters[ESTIMATE_COLUMNS].loc["alpha"]
        estimates["alpha"] = Estimate(alpha, low, high, "", n_points)
    return estimates


def _motor_quantities(parameters: dict[str, Estimate], tracks: Tracks) -> dict[str, Estimate]:
    """Derive the fraction of time paused or, for motors that never pause, the run length."""
    if "running_fraction" in parameters:
        running = parameters["running_fraction"]
        paused = running._replace(
            value=1 - running.value, low=1 - running.high, high=1 - running.low
        )
        return {"paused_fraction": paused}

    # If all tracks have one duration, it was set by the recording and not by the motors.
    durations = tracks.reduce_by_track(np.maximum, tracks.ages())
    if "run_length" in parameters or "speed" not in parameters or np.ptp(durations) == 0:
        return {}
    # Without pauses, a run ends when the track does.
    lifetime = residence.track_lifetime(tracks)
    return {"run_length": _product(parameters["speed"], lifetime, tracks.calibration.space)}


def _product(first: Estimate, second: Estimate, unit: str) -> Estimate:
    """Multiply two independent, positive estimates. Their relative errors add in quadrature."""
    value = first.value * second.value
    if np.isnan(value):
        low = first.low * second.low
        high = first.high * second.high
    else:
        down = np.hypot(np.log(first.low / first.value), np.log(second.low / second.value))
        up = np.hypot(np.log(first.high / first.value), np.log(second.high / second.value))
        low = value * np.exp(-down)
        high = value * np.exp(up)
    return Estimate(value, low, high, unit, first.points_used)


def _runs(fit: MotionFit, tracks: Tracks) -> pd.DataFrame:
    """Return the end-to-end length and the speed of each run. Without states, a track is a run."""
    if fit.states is None:
        measures = path_measures(tracks)
        lengths = measures["net_displacement"].to_numpy()
        durations = measures["duration"].to_numpy()
    else:
        segments = fit.states.segments
        segments = segments[segments["name"] == "running"]
        first = _points_at(fit.states.points, segments["track"], segments["start"])
        last = _points_at(fit.states.points, segments["track"], segments["stop"] - 1)
        displacements = (last - first).filter(["x", "y", "z"])
        lengths = np.sqrt((displacements**2).sum(axis=1).to_numpy())
        durations = (last["frame"] - first["frame"]).to_numpy() * tracks.calibration.interval

    is_run = (durations > 0) & np.isfinite(lengths)
    return pd.DataFrame(
        {"speed": lengths[is_run] / durations[is_run], "run_length": lengths[is_run]}
    )


def _points_at(points: pd.DataFrame, tracks: pd.Series, frames: pd.Series) -> pd.DataFrame:
    """Return the frame and position of each given track, at or just before the given frame."""
    track_index, names = pd.factorize(points["track"])
    first_frame = points["frame"].min()
    span = points["frame"].max() - first_frame + 1

    def sort_key(track_numbers: Array, frame_numbers: pd.Series) -> Array:
        return track_numbers * span + np.minimum(frame_numbers.to_numpy() - first_frame, span - 1)

    wanted = sort_key(names.get_indexer(pd.Index(tracks)), frames)
    rows = np.searchsorted(sort_key(track_index, points["frame"]), wanted, side="right") - 1
    return points.filter(["frame", "x", "y", "z"]).iloc[rows].reset_index(drop=True)


def _widened(estimate: Estimate, factor: float) -> Estimate:
    """Multiply the width of an interval by `factor`, on a logarithmic scale if it is positive."""
    if factor == 1 or np.isnan(estimate.value):
        return estimate
    ends = np.array([estimate.low, estimate.high])
    if estimate.low > 0:
        ends = estimate.value * (ends / estimate.value) ** factor
    else:
        ends = estimate.value + (ends - estimate.value) * factor
    return estimate._replace(low=ends[0], high=ends[1])


def _count_excluded(movie: Movie, context: Context, is_measured: bool) -> Counter[str]:
    """Count the tracks of the input that contribute to none of the shown quantities, by reason."""
    excluded = Counter(movie.excluded)
    # With pairs, the tracks that could not be used have been counted as having no partner.
    if not context.options.pairs:
        codes = _exclusion_codes(movie, context)
        excluded.update(codes[codes != ""])
    if not is_measured:
        excluded["small_movie"] = movie.n_given - excluded.total()
    return excluded


def _exclusion_codes(movie: Movie, context: Context) -> Array:
    """Return why each track is not used, or "" if it is."""
    plan = context.plan
    scale = context.scale
    tracks = movie.tracks
    # A particle that never moves still has a duration, an MSD and a speed.
    if plan.kind in MODEL_FREE_KINDS:
        codes = tracks.problems(min_points(plan))
    else:
        codes = tracks.exclusion_codes(min_points(plan))

    fits_whole_tracks = plan.parameter_model or plan.alpha_model not in ("", "fbm")
    if scale.fits_use_pieces and plan.kind in ("particles", "cells") and not fits_whole_tracks:
        numbered = replace(tracks, names=np.arange(len(tracks)))
        pieces = cut_into_pieces(numbered, scale)
        has_piece = np.isin(numbered.names, pieces.names[pieces.n_points > 0])
        codes[(codes == "") & ~has_piece] = "shorter_than_piece"
    return codes
