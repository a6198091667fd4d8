"""How alike the five models look through one indicator."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from anodiff.models.theory import MODELS
from anodiff.utils.validation import Array

_N_BINS = 10
_PAIRS = {f"{a.upper()}–{b.upper()}": (a, b) for a, b in combinations(MODELS, 2)}


def compare_models(grid: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """Correlate each pair of models, in three readings of Iglesias Martínez et al.'s tables.

    Parameters
    ----------
    grid : DataFrame
        From `indicator_grid`.
    indicator : str
        One of its columns.

    Returns
    -------
    DataFrame
        The Pearson ``correlation`` for each ``draw``, ``reading`` and ``pair``. The readings are
        the counts in ten bins over each model's own range, the counts in ten bins common to all,
        and the values at nine exponents evenly spread over each model's range.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> anodiff.compare_models(grid, "mean").shape
    (30, 4)
    """
    rows = []
    for draw, part in grid.groupby("draw"):
        models = {model: part[part["model"] == model] for model in MODELS}
        common = np.histogram_bin_edges(part[indicator], _N_BINS)
        readings = {
            "own bins": {m: np.histogram(p[indicator], _N_BINS)[0] for m, p in models.items()},
            "common bins": {m: np.histogram(p[indicator], common)[0] for m, p in models.items()},
            "values": {m: _at_nine_exponents(p, indicator) for m, p in models.items()},
        }
        for reading, lists in readings.items():
            for pair, (a, b) in _PAIRS.items():
                rows.append((draw, reading, pair, np.corrcoef(lists[a], lists[b])[0, 1]))
    return pd.DataFrame(rows, columns=["draw", "reading", "pair", "correlation"])


def separation(grid: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """Return how often two tracks of different models come out in their usual order.

    This is the area under the ROC curve: 0.5 for an indicator that says nothing, and 1 for one
    that parts two models perfectly. The arguments are those of `compare_models`.

    Returns
    -------
    DataFrame
        A row per length, and a column per pair of models.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> anodiff.separation(grid, "mean").shape
    (6, 10)
    """
    values = dict(iter(grid.dropna(subset=indicator).groupby(["n_points", "model"])[indicator]))
    scores = pd.DataFrame(index=pd.Index(grid["n_points"].unique(), name="n_points"))
    for pair, (a, b) in _PAIRS.items():
        samples = [(values[n, a], values[n, b]) for n in scores.index]
        above = np.array([mannwhitneyu(x, y).statistic / (len(x) * len(y)) for x, y in samples])
        scores[pair] = np.maximum(above, 1 - above)
    return scores


def _at_nine_exponents(part: pd.DataFrame, indicator: str) -> Array:
    table = part.pivot(index=["n_points", "sigma"], columns="alpha", values=indicator).to_numpy()
    return table[:, np.linspace(0, table.shape[1] - 1, 9).round().astype(int)].ravel()
