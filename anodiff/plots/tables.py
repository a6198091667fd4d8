"""Present tables of scores, either as text with sampling errors or as a heat map."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes


def plus_minus(groups: Any, digits: int = 3) -> Any:
    """Format the mean of each group as text, plus or minus two standard errors.

    Parameters
    ----------
    groups : pandas GroupBy
        A Series or DataFrame after ``groupby``.
    digits : int, default 3
        The number of decimal places.

    Returns
    -------
    Series or DataFrame of str
        It has the same labels as ``groups.mean()``.

    Examples
    --------
    >>> anodiff.plots.plus_minus(pd.Series([1, 3, 5, 7]).groupby([10, 10, 20, 20]), 1).tolist()
    ['2.0 ± 2.0', '6.0 ± 2.0']
    """

    def as_text(number: float) -> str:
        return f"{number:.{digits}f}"

    means = groups.mean()
    margins = 2 * groups.sem()
    return means.map(as_text) + " ± " + margins.map(as_text)


def score_map(ax: Axes, scores: pd.DataFrame, low: float, high: float, digits: int = 2) -> Axes:
    """Draw a table as a heat map, with the number written in each cell.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    scores : DataFrame
        The numbers. Its index and columns label the axes.
    low, high : float
        The scores that are drawn white and dark blue.
    digits : int, default 2
        The number of decimal places.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = score_map(Figure().subplots(), pd.DataFrame([[0.5, 0.876]]), 0.5, 1)
    >>> [text.get_text() for text in ax.texts]
    ['0.50', '0.88']
    """
    import seaborn as sns  # This import is slow, and the other helpers do not need it.

    sns.heatmap(
        scores, vmin=low, vmax=high, cmap="Blues", annot=True, fmt=f".{digits}f", cbar=False, ax=ax
    )
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)
    return ax
