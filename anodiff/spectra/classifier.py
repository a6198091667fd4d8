"""Classify a track as one of the five models, from its spectral features alone.

Iglesias Martínez et al. (2025) propose that spectral indicators identify the model, but give no
classifier. This one is a multilayer perceptron on the features of features.py. It is trained by
`anodiff.training.spectral`, and is shipped as an ONNX file.
"""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.models.theory import MODELS
from anodiff.networks import run_network
from anodiff.spectra.features import MIN_POINTS, exclusion_codes, feature_matrix
from anodiff.tracks import TrackInput, as_tracks
from anodiff.utils.validation import Array


def classify_spectral(tracks: TrackInput) -> pd.DataFrame:
    """Classify each track as one of the five AnDi models, from `spectral_features` alone.

    The network was trained on tracks like `benchmark_tracks`, which have no motion blur, and this
    function does not clean its input. For measured tracks use `classify`, which is also more
    accurate.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, as for `fit_fbm`. A track with gaps or with fewer than 10 points gets NaN and
        a note.

    Returns
    -------
    DataFrame
        One row per track, with the columns ``track``, ``n_points``, the most probable ``model``,
        and the five probabilities ``p_attm`` to ``p_sbm``. The remaining columns, from ``note``
        on, are the same as for `classify`.

    Examples
    --------
    >>> sample = anodiff.benchmark_tracks(200, n_points=500, rng=0)
    >>> predicted = anodiff.classify_spectral(sample.tracks).model
    >>> bool((predicted == sample.model).mean() > 0.7)
    True
    """
    tracks = as_tracks(tracks)
    codes = exclusion_codes(tracks)
    usable = codes == ""
    features = feature_matrix(tracks, usable)[usable].astype(np.float32)

    probabilities = np.full((len(tracks), len(MODELS)), np.nan)
    if usable.any():
        probabilities[usable] = run_network("spectral", {"features": features})

    notes = tracks.note_columns(codes, MIN_POINTS)
    return tracks.table(**model_columns(probabilities), **notes)


def model_columns(probabilities: Array) -> dict[str, Any]:
    """Turn probabilities (n_tracks, 5) into the columns ``model`` and ``p_attm`` to ``p_sbm``.

    ``model`` is the most probable model, or NaN for a track whose probabilities are NaN.
    """
    most_probable = np.array(MODELS, dtype=object)[probabilities.argmax(axis=1)]
    most_probable[np.isnan(probabilities[:, 0])] = np.nan

    columns = {"model": most_probable}
    for index, model in enumerate(MODELS):
        columns[f"p_{model}"] = probabilities[:, index]
    return columns
