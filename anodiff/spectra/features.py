"""Summaries of a track's spectra, from the two published indicators upwards."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import fft

from anodiff.spectra.bispectrum import bicoherence, centred, mean_bispectrum
from anodiff.spectra.music import kurtosis, music_kurtosis
from anodiff.tracks import TrackInput, Tracks, as_tracks
from anodiff.tracks.msd import msd_exponent
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array

FEWEST_POINTS = 10
_BAND_EDGES = np.array([0, 1 / 64, 1 / 16, 1 / 6, 1 / 3, 2 / 3, 1])  # shares of all frequencies


def spectral_features(tracks: TrackInput) -> pd.DataFrame:
    """Summarise each track by spectral features, which are free of its unit and origin.

    Each axis is scaled to steps of unit mean square, and the features are averaged over the axes.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. A track with gaps or fewer than 10 points gets NaN.

    Returns
    -------
    DataFrame
        A row per track. A column's name starts with its family: ``size`` (length and dimension),
        ``msd`` (its slope), ``bispectrum`` and ``music`` (logarithms of the two indicators of
        Iglesias Martínez et al., on the positions), ``steps`` and ``squares`` (the indicators
        and the power in bands, of the steps and of their squares), ``bicoherence``, and
        ``kurtosis`` (of displacements at several lags).

    Examples
    --------
    >>> features = anodiff.spectral_features(anodiff.simulate("sbm", 0.5, 100, n_tracks=3, rng=0))
    >>> list(features.filter(regex="^(bispectrum|music)").columns)
    ['bispectrum', 'music']
    """
    found = as_tracks(tracks)
    values = feature_values(found, unusable(found) == "")
    return pd.DataFrame(values, index=found.names, columns=[*_names(), "msd"]).rename_axis("track")


def feature_values(tracks: Tracks, usable: Array) -> Array:
    """Return the features as an array, with NaN for the tracks that are not `usable`."""
    batches = list(tracks.batches(usable))
    values = np.full((len(tracks), len(_names()) + 1), np.nan)
    results = run_jobs(_features, [(batch.positions,) for batch in batches], "Spectra")
    for batch, result in zip(batches, results, strict=True):
        values[batch.rows, :-1] = np.mean(list(result.values()), axis=2).T
    # The lags count the frames in which a track was seen.
    slopes = msd_exponent(
        replace(tracks, frames=tracks.frames // tracks.strides[tracks.track_index])
    )
    values[usable, -1] = np.nan_to_num(slopes[usable])
    return values


def unusable(tracks: Tracks) -> Array:
    """Return the code of why each track has no features; it is empty where it has."""
    codes = tracks.problems(FEWEST_POINTS)
    codes[tracks.track_index[tracks.intervals > tracks.strides[tracks.track_index]]] = "has_gaps"
    return codes


@cache
def _names() -> tuple[str, ...]:
    return tuple(_features(np.zeros((1, FEWEST_POINTS, 1))))


def _features(tracks: Array) -> dict[str, Array]:
    """Return each feature by track and axis."""
    _, n_points, dim = tracks.shape
    positions = centred(np.ascontiguousarray(tracks.swapaxes(1, 2)))
    size = np.sqrt(np.mean(np.diff(positions) ** 2, axis=-1, keepdims=True))
    # Rounding keeps the last digits of a straight line from passing for motion.
    steps = np.round(np.diff(positions) / np.where(size > 0, size, 1), 7)
    positions = np.cumsum(np.concatenate([0 * size, steps], axis=-1), axis=-1)
    turns = np.round(np.diff(steps), 5)
    found = {
        "size_points": np.full(size.shape[:2], np.log(n_points)),
        "size_dim": size[..., 0] * 0 + dim,
    }
    found |= _indicators(positions)
    both = np.array([steps, steps**2])
    parts = _indicators(both) | _bands(both)
    coherence = _log(bicoherence(both, segment=8).mean(axis=(-2, -1)))
    for index, family in enumerate(("steps", "squares")):
        found |= {f"{family}_{name}": value[index] for name, value in parts.items()}
        found[f"bicoherence_{family}"] = coherence[index]
    found["steps_mean"] = _log(steps.mean(axis=-1) ** 2)
    # The sign of the slowest cosines is a phase: it tells growing steps from shrinking ones.
    trends = fft.dct(steps**2)[..., 1:4] / n_points
    found |= {f"squares_trend{index}": trends[..., index] for index in range(3)}
    for lag in (1, 2, 4, 8, 16):
        shift = min(lag, n_points // 2)
        found[f"kurtosis_{lag}"] = _log(kurtosis(positions[..., shift:] - positions[..., :-shift]))
    found["kurtosis_turns"] = _log(kurtosis(turns))
    found["kurtosis_positions"] = _log(kurtosis(positions))
    return found


def _indicators(series: Array) -> dict[str, Array]:
    n = series.shape[-1]
    return {
        "bispectrum": _log(mean_bispectrum(series) / n**1.5),
        "music": _log(music_kurtosis(series, order=min(16, n // 2))),
    }


def _bands(series: Array) -> dict[str, Array]:
    power = fft.dct(series, norm="ortho")[..., 1:] ** 2
    n_bands = len(_BAND_EDGES) - 1
    edges = np.arange(n_bands + 1) + np.round(_BAND_EDGES * (power.shape[-1] - n_bands)).astype(int)
    means = np.add.reduceat(power, edges[:-1], axis=-1) / np.diff(edges)
    logs = _log(means)
    return {f"band{index}": logs[..., index] for index in range(n_bands)}


def _log(values: Array) -> Array:
    return np.log(np.fmax(values, 1e-4))
