"""Spectral features of a track, which are the input of the spectral classifier.

The features begin with the two indicators of Iglesias Martínez et al. (2025), computed on the
positions. The others are not from the paper. They describe the steps, whose spectrum shows their
correlations, and the squared steps, whose spectrum shows how their size changes over time.

The mean bispectrum scales as the cube of the unit of length, and a classifier must not learn the
scale of a simulator. So each coordinate is first scaled to steps with a mean square of 1. Features
that are positive are returned as logarithms, because they range over orders of magnitude.

The shipped network takes the features in the order in which `_batch_features` lists them. After any
change to them, retrain it with ``python -m anodiff.training spectral``.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import fft

from anodiff.spectra.bispectrum import bicoherence, mean_bispectrum
from anodiff.spectra.moments import centred, kurtosis
from anodiff.spectra.music import music_kurtosis
from anodiff.tracks import TrackInput, Tracks, as_tracks
from anodiff.tracks.msd import msd_exponent
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array

# This is the length of the shortest tracks in the AnDi benchmark, on which the network is trained.
MIN_POINTS = 10

# The edges of the frequency bands, as fractions of the highest frequency. The low bands are
# narrow, because that is where a power-law spectrum changes fastest.
_BAND_EDGES = np.array([0, 1 / 64, 1 / 16, 1 / 6, 1 / 3, 2 / 3, 1])

# The MUSIC order is half the length of the series, up to the default of `music_kurtosis`.
_MAX_MUSIC_ORDER = 16

# The bicoherence uses segments of this length, so that the shortest track still has one.
_BICOHERENCE_SEGMENT = 8

# This many of the slowest cosines describe how the size of the steps changes along the track.
_N_TREND_TERMS = 3

# The kurtosis of the displacements is measured at these lags, or at half the track if that is less.
_KURTOSIS_LAGS = (1, 2, 4, 8, 16)

# The scaled steps, and their differences, are rounded to these numbers of decimals. Otherwise the
# floating-point error along a straight line would be analysed as if it were motion.
_STEP_DECIMALS = 7
_STEP_CHANGE_DECIMALS = 5

# A feature that is smaller than this, or undefined, takes this value before its logarithm is taken.
_LOG_FLOOR = 1e-4

# A mapping from the name of a feature to its values, which have the shape (n_tracks, dim).
_Features = dict[str, Array]


def spectral_features(tracks: TrackInput) -> pd.DataFrame:
    """Summarise each track by spectral features, which do not depend on its unit or origin.

    Each coordinate is scaled so that its steps have a mean square of 1. The features are computed
    for each coordinate, and then averaged over the coordinates.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, as for `fit_fbm`. A track with gaps or with fewer than 10 points gets NaN.

    Returns
    -------
    DataFrame
        One row per track. The name of each column starts with its family:

        - ``size``: the logarithm of the number of points, and the dimension.
        - ``bispectrum`` and ``music``: the logarithms of the two indicators of Iglesias Martínez
          et al. (2025), computed on the positions.
        - ``steps`` and ``squares``: the same indicators, and the power in six frequency bands, of
          the steps and of their squares. These families also hold the mean step, and the trend
          in the squared steps.
        - ``bicoherence``: the mean bicoherence of the steps and of their squares.
        - ``kurtosis``: the kurtosis of the displacements at several lags, of the changes between
          successive steps, and of the positions.
        - ``msd``: the log-log slope of the time-averaged mean squared displacement.

    Examples
    --------
    >>> features = anodiff.spectral_features(anodiff.simulate("sbm", 0.5, 100, n_tracks=3, rng=0))
    >>> list(features.filter(regex="^(bispectrum|music)").columns)
    ['bispectrum', 'music']
    """
    tracks = as_tracks(tracks)
    usable = exclusion_codes(tracks) == ""
    values = feature_matrix(tracks, usable)
    return pd.DataFrame(values, index=tracks.names, columns=_feature_names()).rename_axis("track")


def exclusion_codes(tracks: Tracks) -> Array:
    """Return the code of the reason why each track has no features, or "" if it has them."""
    codes = tracks.problems(MIN_POINTS)

    # A track's stride is its regular spacing in frames, so any longer interval is a gap.
    precedes_gap = tracks.intervals > tracks.strides[tracks.track_index]
    codes[tracks.track_index[precedes_gap]] = "has_gaps"
    return codes


def feature_matrix(tracks: Tracks, usable: Array) -> Array:
    """Return the features, shape (n_tracks, n_features), with NaN where `usable` is False."""
    values = np.full((len(tracks), len(_feature_names())), np.nan)

    # The tracks of a batch have the same length and dimension, and are processed as one array.
    batches = list(tracks.batches(usable))
    results = run_jobs(_batch_features, [(batch.positions,) for batch in batches], "Spectra")
    for batch, features in zip(batches, results, strict=True):
        by_coordinate = np.array(list(features.values()))  # (n_features, n_tracks, dim)
        values[batch.rows, :-1] = by_coordinate.mean(axis=2).T

    # The last column is the MSD's slope. A track that was seen in every k-th frame is renumbered
    # first, so that its lags count its own points. An undefined slope becomes 0.
    renumbered_frames = tracks.frames // tracks.strides[tracks.track_index]
    slopes = msd_exponent(replace(tracks, frames=renumbered_frames))
    values[usable, -1] = np.nan_to_num(slopes[usable])
    return values


@cache
def _feature_names() -> tuple[str, ...]:
    """Return the names of the columns, by computing the features of a dummy track."""
    dummy_track = np.zeros((1, MIN_POINTS, 1))
    return (*_batch_features(dummy_track), "msd")


def _batch_features(tracks: Array) -> _Features:
    """Return every feature but the MSD's slope, for positions (n_tracks, n_points, dim)."""
    n_tracks, n_points, dim = tracks.shape
    positions, steps = _scaled_positions_and_steps(tracks)
    squares = steps**2

    features = {
        "size_points": np.full((n_tracks, dim), np.log(n_points)),
        "size_dim": np.full((n_tracks, dim), float(dim)),
    }
    features |= _indicator_features(positions)
    features |= _step_spectrum_features(steps, squares)
    features["steps_mean"] = _floored_log(steps.mean(axis=-1) ** 2)
    features |= _trend_features(squares, n_points)
    features |= _kurtosis_features(positions, steps)
    return features


def _scaled_positions_and_steps(tracks: Array) -> tuple[Array, Array]:
    """Scale each coordinate to steps of mean square 1, and move time to the last axis.

    Returns the positions, shape (n_tracks, dim, n_points), which start at zero, and their steps.
    """
    raw_steps = np.diff(centred(np.ascontiguousarray(tracks.swapaxes(1, 2))))
    step_size = np.sqrt(np.mean(raw_steps**2, axis=-1, keepdims=True))
    step_size[step_size == 0] = 1  # A coordinate that never moves stays at zero.
    steps = np.round(raw_steps / step_size, _STEP_DECIMALS)

    positions = np.cumulative_sum(steps, axis=-1, include_initial=True)
    return positions, steps


def _indicator_features(series: Array) -> _Features:
    """Return the logarithms of the paper's two indicators, for series along the last axis."""
    n_values = series.shape[-1]
    music_order = min(_MAX_MUSIC_ORDER, n_values // 2)

    # For white noise the mean bispectrum grows as n^1.5, and this dependence is divided out.
    return {
        "bispectrum": _floored_log(mean_bispectrum(series) / n_values**1.5),
        "music": _floored_log(music_kurtosis(series, order=music_order)),
    }


def _step_spectrum_features(steps: Array, squares: Array) -> _Features:
    """Return the indicators, band powers and mean bicoherence of the steps and of their squares."""
    # Stacking the two series halves the number of calls, which dominate the time for small batches.
    stacked = np.array([steps, squares])
    spectral = _indicator_features(stacked) | _band_features(stacked)
    mean_bicoherence = bicoherence(stacked, segment=_BICOHERENCE_SEGMENT).mean(axis=(-2, -1))

    features = {}
    for index, family in enumerate(["steps", "squares"]):
        for name, values in spectral.items():
            features[f"{family}_{name}"] = values[index]
        features[f"bicoherence_{family}"] = _floored_log(mean_bicoherence[index])
    return features


def _band_features(series: Array) -> _Features:
    """Return the logarithm of the mean power in each frequency band, from the cosine transform."""
    power = fft.dct(series, norm="ortho")[..., 1:] ** 2
    n_frequencies = power.shape[-1]
    n_bands = len(_BAND_EDGES) - 1

    # Each band gets one frequency, so that none is empty, and the rest are divided in proportion.
    proportional_edges = np.round(_BAND_EDGES * (n_frequencies - n_bands)).astype(int)
    edges = np.arange(n_bands + 1) + proportional_edges

    band_sums = np.add.reduceat(power, edges[:-1], axis=-1)
    log_power = _floored_log(band_sums / np.diff(edges))
    return {f"band{band}": log_power[..., band] for band in range(n_bands)}


def _trend_features(squares: Array, n_points: int) -> _Features:
    """Return the slowest cosine coefficients of the squared steps.

    Unlike a power, a coefficient has a sign, which tells growing steps from shrinking ones.
    """
    coefficients = fft.dct(squares)[..., 1 : _N_TREND_TERMS + 1] / n_points
    return {f"squares_trend{term}": coefficients[..., term] for term in range(_N_TREND_TERMS)}


def _kurtosis_features(positions: Array, steps: Array) -> _Features:
    """Return the log kurtosis of the displacements, the changes of step, and the positions."""
    n_points = positions.shape[-1]
    features = {}
    for nominal_lag in _KURTOSIS_LAGS:
        lag = min(nominal_lag, n_points // 2)
        displacements = positions[..., lag:] - positions[..., :-lag]
        features[f"kurtosis_{nominal_lag}"] = _floored_log(kurtosis(displacements))

    step_changes = np.round(np.diff(steps), _STEP_CHANGE_DECIMALS)
    features["kurtosis_turns"] = _floored_log(kurtosis(step_changes))
    features["kurtosis_positions"] = _floored_log(kurtosis(positions))
    return features


def _floored_log(values: Array) -> Array:
    # Unlike np.maximum, np.fmax also replaces NaN by the floor.
    return np.log(np.fmax(values, _LOG_FLOOR))
