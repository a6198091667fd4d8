"""Measure how alike the five models look through one indicator.

Tables 1 and 2 of Iglesias Martínez et al. (2025) give a Pearson correlation for each pair of
models, but the paper does not say exactly what is correlated. `compare_models` computes the
correlation under three interpretations, which it calls *readings*.

A correlation does not say how often a track would be classified correctly. `separation` gives a
measure that does: the area under the ROC curve (AUC; Hanley and McNeil 1982). For indicator values
x from one model and y from another,

    AUC = P(x > y) + P(x = y) / 2 = U / (n_x n_y),

where U is the Mann-Whitney statistic. Both functions take the table from `indicator_grid`.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from anodiff.models.theory import MODELS
from anodiff.utils.validation import Array

# The paper does not state its number of bins. Ten leaves about ten tracks a bin for ATTM, CTRW and
# the Lévy walk, which have 108 tracks each.
_N_BINS = 10

# ATTM, CTRW and the Lévy walk have nine exponents, so values can be paired at no more than nine.
_N_PAIRED_EXPONENTS = 9

# Each pair of models, under its label in the results, such as "ATTM–CTRW".
_PAIRS = {
    f"{first.upper()}–{second.upper()}": (first, second)
    for first, second in combinations(MODELS, 2)
}


def compare_models(grid: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """Correlate an indicator between each pair of models, as Iglesias Martínez et al. (2025) do.

    The paper does not say exactly what its Tables 1 and 2 correlate, so three readings are given:

    - ``"own bins"``: the counts of a histogram with ten bins over each model's own range.
    - ``"common bins"``: the counts of a histogram with ten bins over the range of all the models.
    - ``"values"``: the values themselves, at nine exponents spread evenly over each model's range.

    Parameters
    ----------
    grid : DataFrame
        The result of `indicator_grid`.
    indicator : str
        The name of one of its columns.

    Returns
    -------
    DataFrame
        The Pearson ``correlation`` for each ``draw``, ``reading`` and ``pair`` of models.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> anodiff.compare_models(grid, "mean").shape
    (30, 4)
    """
    rows = []
    for draw, tracks in grid.groupby("draw"):
        for reading, vectors in _vectors_to_correlate(tracks, indicator).items():
            for pair, (first, second) in _PAIRS.items():
                correlation = np.corrcoef(vectors[first], vectors[second])[0, 1]
                rows.append((draw, reading, pair, correlation))
    return pd.DataFrame(rows, columns=["draw", "reading", "pair", "correlation"])


def separation(grid: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """Measure how well an indicator separates each pair of models, by the area under the ROC curve.

    Take one track from each of two models. The score is the probability that the model which
    usually has the larger value of the indicator has it here too. It is 0.5 for an indicator that
    carries no information, and 1 for an indicator that separates the two models perfectly.

    Parameters
    ----------
    grid : DataFrame
        The result of `indicator_grid`.
    indicator : str
        The name of one of its columns. Tracks whose value is NaN are left out.

    Returns
    -------
    DataFrame
        One row per track length, and one column per pair of models.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> anodiff.separation(grid, "mean").shape
    (6, 10)
    """
    groups = grid.dropna(subset=indicator).groupby(["n_points", "model"])[indicator]
    samples = {length_and_model: values.to_numpy() for length_and_model, values in groups}
    lengths = pd.Index(grid["n_points"].unique(), name="n_points")

    scores = pd.DataFrame(index=lengths)
    for pair, (first, second) in _PAIRS.items():
        scores[pair] = [_auc(samples[n, first], samples[n, second]) for n in lengths]
    return scores


def _auc(first: Array, second: Array) -> float:
    """Return the area under the ROC curve for two samples, in whichever direction is larger."""
    auc = mannwhitneyu(first, second).statistic / (len(first) * len(second))
    return max(auc, 1 - auc)


def _vectors_to_correlate(tracks: pd.DataFrame, indicator: str) -> dict[str, dict[str, Array]]:
    """Return the vector that represents each model under each reading, for one draw of the grid."""
    common_edges = np.histogram_bin_edges(tracks[indicator], _N_BINS)
    vectors: dict[str, dict[str, Array]] = {"own bins": {}, "common bins": {}, "values": {}}

    for model in MODELS:
        model_tracks = tracks[tracks["model"] == model]
        values = model_tracks[indicator]
        vectors["own bins"][model] = np.histogram(values, _N_BINS)[0]
        vectors["common bins"][model] = np.histogram(values, common_edges)[0]
        vectors["values"][model] = _values_at_paired_exponents(model_tracks, indicator)
    return vectors


def _values_at_paired_exponents(model_tracks: pd.DataFrame, indicator: str) -> Array:
    """Return one model's values at evenly spread exponents, for every length and sigma."""
    table = model_tracks.pivot(index=["n_points", "sigma"], columns="alpha", values=indicator)
    n_exponents = table.shape[1]
    columns = np.linspace(0, n_exponents - 1, _N_PAIRED_EXPONENTS).round().astype(int)
    return table.to_numpy()[:, columns].ravel()
