"""Draw the confusion matrix of a classifier of the five anomalous models."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from anodiff.models.theory import MODELS
from anodiff.plots.tables import score_map


def confusion(ax: Axes, truth: ArrayLike, answers: ArrayLike) -> Axes:
    """Draw a confusion matrix, with a row for each true model and a column for each answer.

    Each cell shows the percentage of that row's tracks that were given that answer.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    truth, answers : sequence of str
        The true and the predicted model of each track: "attm", "ctrw", "fbm", "lw" or "sbm".

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = anodiff.plots.confusion(Figure().subplots(), ["attm", "lw"], ["attm", "fbm"])
    >>> ax.texts[0].get_text()
    '100'
    """
    fractions = pd.crosstab(np.asarray(truth), np.asarray(answers), normalize="index")
    fractions = fractions.reindex(index=MODELS, columns=MODELS, fill_value=0)
    percentages = 100 * fractions.rename(index=str.upper, columns=str.upper)

    score_map(ax, percentages, low=0, high=100, digits=0)
    ax.tick_params(axis="x", rotation=45)
    ax.set(xlabel="answer", ylabel="true model", aspect=1)
    return ax
