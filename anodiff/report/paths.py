"""Average the measures of `path_measures` over a movie, and measure its directional bias.

These describe the paths as they were recorded, with their noise and any common motion. The speed
and the turning angle depend on the frame rate. The straightness, the radius of gyration and the
directional bias also depend on the length of a track, so between conditions they are always taken
on pieces of one length.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from anodiff.measure.paths import path_measures
from anodiff.report.movies import Movie
from anodiff.report.quantities import Estimate
from anodiff.report.timescale import TimeScale, cut_into_pieces
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95

# A sample of this many points gives a mean far more precisely than movies agree with each other.
MAX_POINTS = 100_000

# For each quantity, its column in `path_measures` and its unit.
_OF_STEPS = {"path_speed": ("speed", "{space}/{time}"), "turning_angle": ("turning_angle", "rad")}
_OF_WHOLE_PATHS = {
    "straightness": ("straightness", ""),
    "radius_of_gyration": ("radius_of_gyration", "{space}"),
}


def path_estimates(movie: Movie, scale: TimeScale) -> dict[str, Estimate]:
    """Return the means of the path measures, and the directional bias, in one movie."""
    whole = movie.recorded.sample(MAX_POINTS)
    paths = whole
    if scale.paths_use_pieces:
        paths, _ = cut_into_pieces(whole, scale).split_at_cuts()
    if not len(paths.frames):
        return {}

    path_table = path_measures(paths)
    estimates = _means(path_table, paths, _OF_WHOLE_PATHS)
    if paths is whole or scale.fits_use_pieces:
        estimates |= _means(path_table, paths, _OF_STEPS)
    else:
        estimates |= _means(path_measures(whole), whole, _OF_STEPS)
    estimates["directional_bias"] = directional_bias(paths)
    return estimates


def common_speed(tracks: Tracks) -> Estimate:
    """Return the speed of the tracks' common motion, whether it was removed or not. It may be 0."""
    value, low, high = tracks.drift or tracks.flow or (0.0, 0.0, 0.0)
    return Estimate(value, low, high, tracks.calibration.unit("{space}/{time}"), len(tracks.frames))


def directional_bias(paths: Tracks) -> Estimate:
    """Estimate the forward migration index along the direction that the paths prefer.

    Each track gives a vector v, its net displacement over its path length. The bias is the length
    of the expected v: 0 if no direction is preferred, and 1 for straight, parallel paths.

    The length of the sample mean would overestimate it, the more so the fewer the tracks, and
    conditions would then differ merely by their numbers of cells. So its square is corrected by
    subtracting the variance of the mean, and the root keeps the sign of the result.
    """
    steps = np.where((paths.links > 0)[:, None], np.nan_to_num(paths.steps), 0)
    net_displacements = paths.reduce_by_track(np.add, steps)
    path_lengths = paths.reduce_by_track(np.add, np.linalg.norm(steps, axis=1))
    moves = path_lengths > 0

    # The pieces of one track are not independent, so they are averaged first.
    by_piece = pd.DataFrame(net_displacements[moves] / path_lengths[moves, None])
    by_track = by_piece.groupby(np.asarray(paths.names)[moves], sort=False).mean()

    variance_of_mean = float(by_track.var().sum(skipna=False)) / max(len(by_track), 1)
    corrected_square = np.sum(by_track.mean() ** 2) - variance_of_mean
    bias = np.sign(corrected_square) * np.sqrt(abs(corrected_square))
    margin = Z_95 * np.sqrt(variance_of_mean)
    return Estimate(bias, bias - margin, bias + margin, "", len(paths.frames))


def _means(
    table: pd.DataFrame, paths: Tracks, quantities: dict[str, tuple[str, str]]
) -> dict[str, Estimate]:
    """Average columns of `path_measures` over the tracks, with a t interval."""
    estimates = {}
    for quantity, (column, unit) in quantities.items():
        by_track = table.groupby("track", sort=False)[column].mean().dropna()
        mean = by_track.mean()
        margin = stdtrit(len(by_track) - 1, 0.975) * by_track.std() / np.sqrt(len(by_track))
        low = max(mean - margin, 0)
        unit = paths.calibration.unit(unit)
        estimates[quantity] = Estimate(mean, low, mean + margin, unit, len(paths.frames))
    return estimates
