"""The classic estimators of the mean squared displacement (MSD).

For a track r(t) and a lag Δ, both counted in frames, the *time-averaged MSD* is

    δ²(Δ) = the mean over t of |r(t + Δ) − r(t)|².

The *ensemble MSD* instead uses one displacement from each track, and averages over the tracks:

    MSD(Δ) = the mean over tracks of |r(Δ) − r(0)|².

The two agree for long tracks of an ergodic motion. The *ergodicity breaking parameter* measures
how much the time average varies from track to track (He et al. 2008):

    EB(Δ) = Var[δ²(Δ)] / E[δ²(Δ)]².

Metzler et al. (2014) review all three. None of them is corrected here for localisation error,
motion blur or drift; `anodiff.corrected_msd` makes those corrections.
"""

import numpy as np
from numpy.typing import ArrayLike

from anodiff.tracks.container import Tracks
from anodiff.tracks.convert import TrackInput, as_tracks
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array, check_count

_DEFAULT_LAGS = range(1, 11)


def time_averaged_msd(tracks: TrackInput, lags: ArrayLike = _DEFAULT_LAGS) -> Array:
    """Compute the time-averaged mean squared displacement (MSD) of each track.

    At each lag, this is the mean of the squared distance between all pairs of the track's points
    that are that many frames apart. Pairs with a missing frame are left out.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, in any form that `fit_fbm` accepts.
    lags : sequence of int, default 1 to 10
        The lags, in frames.

    Returns
    -------
    ndarray, shape (n_tracks, n_lags)
        The MSD, summed over the axes, in the square of the positions' unit. It is NaN where a
        track has no pair of points at that lag, and for a track that repeats a frame.

    Examples
    --------
    >>> anodiff.time_averaged_msd([[[0], [1], [2], [3]]], lags=[1, 2])
    array([[1., 4.]])
    """
    sums, n_pairs = _sum_squared_displacements(as_tracks(tracks), _checked_lags(lags))
    return _divide_or_nan(sums, n_pairs)


def pooled_msd(tracks: TrackInput, lags: ArrayLike = _DEFAULT_LAGS) -> Array:
    """Compute the mean squared displacement (MSD), averaged over both time and tracks.

    Every pair of points has the same weight, so a long track counts for more than a short one.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, in any form that `fit_fbm` accepts.
    lags : sequence of int, default 1 to 10
        The lags, in frames.

    Returns
    -------
    ndarray, shape (n_lags,)
        The MSD, in the square of the positions' unit. It is NaN at a lag that no track reaches.

    Examples
    --------
    >>> anodiff.pooled_msd([[[0], [1], [2]], [[0], [2]]], lags=[1, 2])
    array([2., 4.])
    """
    sums, n_pairs = _sum_squared_displacements(as_tracks(tracks), _checked_lags(lags))
    return _divide_or_nan(sums.sum(axis=0), n_pairs.sum(axis=0))


def ensemble_msd(tracks: TrackInput, lags: ArrayLike = _DEFAULT_LAGS) -> Array:
    """Compute the ensemble mean squared displacement (MSD).

    At each lag, this is the squared distance of a track from its own first point, averaged over
    the tracks that were seen that many frames after their start.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, in any form that `fit_fbm` accepts.
    lags : sequence of int, default 1 to 10
        The times since each track's first point, in frames.

    Returns
    -------
    ndarray, shape (n_lags,)
        The MSD, in the square of the positions' unit. It is NaN at a lag that no track reaches.

    Examples
    --------
    >>> anodiff.ensemble_msd([[[0], [1], [2]], [[0], [3], [0]]], lags=[1, 2])
    array([5., 2.])
    """
    tracks = as_tracks(tracks)
    sorted_lags, requested_order = np.unique(_checked_lags(lags), return_inverse=True)

    ages = tracks.ages()
    points = np.flatnonzero(np.isin(ages, sorted_lags))
    origins = tracks.first_points()[points]
    displacements = tracks.positions[points] - tracks.positions[origins]
    squared_distances = np.nansum(displacements**2, axis=1)  # An axis that a track lacks is NaN.

    lag_index = np.searchsorted(sorted_lags, ages[points])
    sums = np.bincount(lag_index, weights=squared_distances, minlength=len(sorted_lags))
    n_tracks = np.bincount(lag_index, minlength=len(sorted_lags))
    return _divide_or_nan(sums, n_tracks)[requested_order]


def ergodicity_breaking(tracks: TrackInput, lags: ArrayLike = _DEFAULT_LAGS) -> Array:
    """Compute the ergodicity breaking parameter of a set of tracks.

    This is the variance of the time-averaged MSD between tracks, divided by the square of its
    mean. For an ergodic motion, one long track is representative of all, and so the parameter
    falls to zero as the tracks get longer.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, in any form that `fit_fbm` accepts.
    lags : sequence of int, default 1 to 10
        The lags, in frames.

    Returns
    -------
    ndarray, shape (n_lags,)
        The parameter, which has no unit.

    Examples
    --------
    >>> anodiff.ergodicity_breaking([[[0], [0]], [[0], [2]]], lags=[1])
    array([1.])
    """
    msd = time_averaged_msd(tracks, lags)
    n_tracks = np.isfinite(msd).sum(axis=0)
    total = np.nansum(msd, axis=0)
    total_of_squares = np.nansum(msd**2, axis=0)
    return _divide_or_nan(n_tracks * total_of_squares, total**2) - 1


def msd_exponent(tracks: TrackInput, *, max_lag: int = 10) -> Array:
    """Estimate each track's anomalous exponent from the slope of its MSD on log-log axes.

    A straight line is fitted to the logarithm of the time-averaged MSD by ordinary least squares.
    This is the conventional method, and it is provided for comparison. Localisation error and
    motion blur bias it, whereas `fit_fbm` allows for both.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, in any form that `fit_fbm` accepts.
    max_lag : int, default 10
        The fit uses the lags from 1 to `max_lag` frames.

    Returns
    -------
    ndarray, shape (n_tracks,)
        The slopes. A track gets NaN if its MSD is positive at fewer than two lags.

    Examples
    --------
    >>> anodiff.msd_exponent([np.arange(20.0)[:, None]]).round(6)
    array([2.])
    """
    max_lag = check_count("max_lag", max_lag, minimum=2)
    lags = np.arange(1, max_lag + 1)
    msd = time_averaged_msd(tracks, lags)

    # Each track has its own set of usable lags. The others add zero to the sums below.
    is_usable = msd > 0
    log_lags = np.log(lags)
    log_msd = np.log(np.where(is_usable, msd, 1))
    mean_log_lag = _divide_or_nan(is_usable @ log_lags, is_usable.sum(axis=1))
    centred = np.where(is_usable, log_lags - mean_log_lag[:, None], 0)
    return _divide_or_nan(np.vecdot(centred, log_msd), np.vecdot(centred, centred))


def _checked_lags(lags: ArrayLike) -> Array:
    """Return the lags as a flat array, after checking that each is a positive integer."""
    # The dtype is object so that each lag keeps its own type, which the check then sees.
    checked = [check_count("Each lag", lag) for lag in np.array(lags, object).ravel()]
    if not checked:
        raise ValueError("lags is empty. Give at least one lag, in frames.")
    return np.array(checked)


def _divide_or_nan(numerator: Array, denominator: Array) -> Array:
    """Divide, and give NaN without a warning where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _sum_squared_displacements(tracks: Tracks, lags: Array) -> tuple[Array, Array]:
    """Return the sums of squared displacements and the numbers of pairs, as (n_tracks, n_lags)."""
    tracks = tracks.keep_tracks(tracks.problems(fewest_points=2) == "")
    n_steps = tracks.n_points - 1
    n_pairs, sums, _ = pair_sums(tracks.frames, tracks.positions, tracks.starts, n_steps, lags, 1)
    return sums, n_pairs


@compiled()
def pair_sums(
    frames: Array, positions: Array, starts: Array, n_steps: Array, lags: Array, time_step: int
) -> Array:
    """For each track and lag, add up the pairs of points that are that lag apart.

    Each point is paired with the first later point whose distance in time is within half a time
    step of the lag. If `time_step` is 1, the lag must therefore match exactly.

    Parameters
    ----------
    frames, positions : ndarray, shapes (n_points,) and (n_points, dim)
        The fields of a `Tracks` object.
    starts, n_steps : ndarray of int, shape (n_tracks,)
        The first point and the number of steps of each track to include.
    lags : ndarray of int, shape (n_lags,)
        The lags, in time steps.
    time_step : int
        The number of frames in a time step.

    Returns
    -------
    ndarray, shape (3, n_tracks, n_lags)
        The number of pairs, the sum of their squared displacements, and the sum of their
        durations in frames.
    """
    sums = np.zeros((3, len(starts), len(lags)))
    for track, start in enumerate(starts):
        last = start + n_steps[track]
        for lag_index, lag in enumerate(lags):
            min_duration = lag * time_step - (time_step - 1) // 2
            n_pairs = 0
            total_squares = 0.0
            total_duration = 0

            # The frames are sorted, so the partner only moves forwards, and one pass is enough.
            partner = start
            for point in range(start, last):
                while partner < last and frames[partner] - frames[point] < min_duration:
                    partner += 1
                duration = frames[partner] - frames[point]
                if min_duration <= duration < min_duration + time_step:
                    n_pairs += 1
                    total_duration += duration
                    for axis in range(positions.shape[1]):
                        displacement = positions[partner, axis] - positions[point, axis]
                        total_squares += 0.0 if np.isnan(displacement) else displacement**2

            sums[0, track, lag_index] = n_pairs
            sums[1, track, lag_index] = total_squares
            sums[2, track, lag_index] = total_duration
    return sums
