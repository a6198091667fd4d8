"""The columns of ``tracks.csv`` that give each track's anomalous exponent and model."""

import numpy as np
import pandas as pd

from anodiff.choose.result import Identification
from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.fit.per_track.fit import fit_fbm
from anodiff.models.theory import MODELS
from anodiff.tracks import Tracks
from anodiff.tracks.findings import add_note, in_words
from anodiff.utils.validation import Array

# With fewer steps than this, counted over all axes, the interval of a track's exponent covers over
# two thirds of the range from 0 to 2, and the prior pulls the estimate towards 1.
MIN_STEPS_FOR_EXPONENT = 30

_ALPHA_COLUMNS = ["alpha", "alpha_low", "alpha_high"]


def fbm_columns(tracks: Tracks, noise: float | None, exposure: float | None) -> pd.DataFrame:
    """Return the table of `fit_fbm`, with only the intervals where the prior sets the estimates."""
    table = fit_fbm(tracks, noise=noise, exposure=exposure)
    mostly_prior = _is_too_short(tracks) & table["alpha"].notna().to_numpy()
    # The unit of the diffusivity depends on the exponent, so it is no better known.
    table.loc[mostly_prior, ["alpha", "diffusivity"]] = np.nan

    codes = table["findings"].to_numpy(object, copy=True)
    add_note(codes, mostly_prior, "mostly_prior")
    table.loc[mostly_prior, "findings"] = codes[mostly_prior]
    table.loc[mostly_prior, "note"] = in_words(codes[mostly_prior])
    return table


def model_columns(found: Identification, fbm: pd.DataFrame) -> pd.DataFrame:
    """Repeat, for each track that was used, the anomalous model that was chosen and its exponent.

    `fbm` is the result of `fbm_columns` for the same tracks. All the columns are empty if the
    motion is not anomalous.
    """
    table = pd.DataFrame({"model": pd.Series(index=fbm.index, dtype=str)})
    table[[f"p_{model}" for model in MODELS]] = np.nan
    table[[f"model_{name}" for name in _ALPHA_COLUMNS]] = np.nan
    table[["model_note", "model_findings"]] = ""
    if not found.anomalous:
        return table

    is_used = found.tracks["motion"].notna()
    table.loc[is_used, "model"] = found.best_motion
    total = sum(found.probabilities[model] for model in MODELS)
    for model in MODELS:
        table.loc[is_used, f"p_{model}"] = found.probabilities[model] / total
    exponent = found.parameters.loc["alpha", ESTIMATE_COLUMNS]
    for name, value in zip(_ALPHA_COLUMNS, exponent, strict=True):
        table.loc[is_used, f"model_{name}"] = value
    return table


def _is_too_short(tracks: Tracks) -> Array:
    """Tell which tracks cannot show their own exponent, in the user's order of tracks."""
    n_axes = np.isfinite(tracks.positions).sum(axis=1)
    n_steps = tracks.reduce_by_track(np.add, n_axes * (tracks.links > 0))
    table = tracks.table(n_steps=n_steps)
    return table["n_steps"].to_numpy() < MIN_STEPS_FOR_EXPONENT
