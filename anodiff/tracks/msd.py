"""Mean squared displacements, averaged over time, over tracks, or over both."""

import numpy as np
from numpy.typing import ArrayLike

from anodiff.tracks import TrackInput, Tracks, as_tracks
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array, check_count

_FIRST_LAGS = range(1, 11)


def time_averaged_msd(tracks: TrackInput, lags: ArrayLike = _FIRST_LAGS) -> Array:
    """Average each track's squared displacement over every pair of points a lag apart.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. Pairs with a missing frame are left out.
    lags : sequence of int
        In frames.

    Returns
    -------
    ndarray, shape (n_tracks, n_lags)
        In the square of the positions' unit; NaN where a track has no such pair.

    Examples
    --------
    >>> anodiff.time_averaged_msd([[[0], [1], [2], [3]]], lags=[1, 2])
    array([[1., 4.]])
    """
    return _ratio(*_sums_over_time(as_tracks(tracks), _whole(lags)))


def pooled_msd(tracks: TrackInput, lags: ArrayLike = _FIRST_LAGS) -> Array:
    """Average over the pairs of all tracks together. The arguments are `time_averaged_msd`'s.

    Returns
    -------
    ndarray, shape (n_lags,)

    Examples
    --------
    >>> anodiff.pooled_msd([[[0], [1], [2]], [[0], [2]]], lags=[1, 2])
    array([2., 4.])
    """
    sums, counts = _sums_over_time(as_tracks(tracks), _whole(lags))
    return _ratio(sums.sum(axis=0), counts.sum(axis=0))


def ensemble_msd(tracks: TrackInput, lags: ArrayLike = _FIRST_LAGS) -> Array:
    """Average over tracks the squared distance from the first point, `lags` frames later.

    Returns
    -------
    ndarray, shape (n_lags,)

    Examples
    --------
    >>> anodiff.ensemble_msd([[[0], [1], [2]], [[0], [3], [0]]], lags=[1, 2])
    array([5., 2.])
    """
    found = as_tracks(tracks)
    wanted, order = np.unique(_whole(lags), return_inverse=True)
    first, age = found.first_points(), found.ages()
    points = np.flatnonzero(np.isin(age, wanted))
    squares = np.nansum((found.positions[points] - found.positions[first[points]]) ** 2, axis=1)
    which = np.searchsorted(wanted, age[points])
    return _ratio(*(np.bincount(which, weight, len(wanted)) for weight in (squares, None)))[order]


def ergodicity_breaking(tracks: TrackInput, lags: ArrayLike = _FIRST_LAGS) -> Array:
    """Return the variance of the time-averaged MSD between tracks, over its squared mean.

    It falls to zero with the tracks' length if one long track can stand for all.

    Returns
    -------
    ndarray, shape (n_lags,)

    Examples
    --------
    >>> anodiff.ergodicity_breaking([[[0], [0]], [[0], [2]]], lags=[1])
    array([1.])
    """
    msd = time_averaged_msd(tracks, lags)
    n_tracks = np.isfinite(msd).sum(axis=0)
    return _ratio(n_tracks * np.nansum(msd**2, axis=0), np.nansum(msd, axis=0) ** 2) - 1


def msd_exponent(tracks: TrackInput, *, max_lag: int = 10) -> Array:
    """Fit a line to each time-averaged MSD on log-log axes, at lags 1 to `max_lag`.

    This is the usual method, and is here for comparison: noise and blur bias it.

    Returns
    -------
    ndarray, shape (n_tracks,)
        The slopes; NaN where fewer than two lags have a positive MSD.

    Examples
    --------
    >>> anodiff.msd_exponent([np.arange(20.0)[:, None]]).round(6)
    array([2.])
    """
    lags = np.arange(1, check_count("max_lag", max_lag, 2) + 1)
    msd = time_averaged_msd(tracks, lags)
    usable = msd > 0
    x = usable * (np.log(lags) - _ratio(usable @ np.log(lags), usable.sum(axis=1))[:, None])
    return _ratio(np.vecdot(x, np.log(np.where(usable, msd, 1))), np.vecdot(x, x))


def _whole(lags: ArrayLike) -> Array:
    whole = [check_count("each lag", lag) for lag in np.array(lags, object).ravel()]
    if not whole:
        raise ValueError("lags is empty")
    return np.array(whole)


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def _sums_over_time(tracks: Tracks, lags: Array) -> tuple[Array, Array]:
    tracks = tracks.keep_tracks(tracks.problems(2) == "")
    starts, steps = tracks.starts, tracks.n_points - 1
    counts, sums, _ = pair_sums(tracks.frames, tracks.positions, starts, steps, lags, 1)
    return sums, counts


@compiled()
def pair_sums(
    frames: Array, positions: Array, starts: Array, steps: Array, lags: Array, tick: int
) -> Array:
    """Sum 1, the squared distance and the time, over pairs a lag apart to within half a tick."""
    sums = np.zeros((3, len(starts), len(lags)))
    for track, start in enumerate(starts):
        last = start + steps[track]
        for column, lag in enumerate(lags):
            shortest, later = lag * tick - (tick - 1) // 2, start
            n_pairs, squares, times = 0, 0.0, 0
            for point in range(start, last):
                while later < last and frames[later] - frames[point] < shortest:
                    later += 1
                time = frames[later] - frames[point]
                if shortest <= time < shortest + tick:
                    n_pairs += 1
                    times += time
                    for axis in range(positions.shape[1]):
                        move = positions[later, axis] - positions[point, axis]
                        squares += 0.0 if np.isnan(move) else move**2
            sums[0, track, column] = n_pairs
            sums[1, track, column] = squares
            sums[2, track, column] = times
    return sums
