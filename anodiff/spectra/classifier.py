"""Name a track's model from its spectral features, with a small scikit-learn network."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.models.theory import MODELS
from anodiff.networks import run_network
from anodiff.spectra.features import FEWEST_POINTS, feature_values, unusable
from anodiff.tracks import TrackInput, as_tracks
from anodiff.utils.validation import Array


def classify_spectral(tracks: TrackInput) -> pd.DataFrame:
    """Name each track's model from `spectral_features` alone.

    It was trained on the AnDi benchmark's recipe, with no blur. `classify` is more accurate, and
    is the one to use on measured tracks: this one cleans nothing.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. A track with gaps or fewer than 10 points gets NaN and a note.

    Returns
    -------
    DataFrame
        A row per track: ``track``, ``n_points``, ``model``, the five probabilities ``p_attm`` to
        ``p_sbm``, and the columns of `classify` from ``note`` on.

    Examples
    --------
    >>> sample = anodiff.benchmark_tracks(200, n_points=500, rng=0)
    >>> bool((anodiff.classify_spectral(sample.tracks).model == sample.model).mean() > 0.7)
    True
    """
    found = as_tracks(tracks)
    codes = unusable(found)
    features = feature_values(found, codes == "")[codes == ""].astype(np.float32)
    chances = np.full((len(found), len(MODELS)), np.nan)
    if len(features):
        chances[codes == ""] = run_network("spectral", {"features": features})
    return found.table(**model_columns(chances), **found.note_columns(codes, FEWEST_POINTS))


def model_columns(chances: Array) -> dict[str, Any]:
    """Return the columns ``model`` and ``p_attm`` to ``p_sbm``. A row of NaN has no model."""
    best = np.array(MODELS, dtype=object)[chances.argmax(axis=1)]
    best[np.isnan(chances[:, 0])] = np.nan
    return {"model": best, **{f"p_{name}": p for name, p in zip(MODELS, chances.T, strict=True)}}
