"""The confusion matrix of a classifier."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from anodiff.models.theory import MODELS
from anodiff.plots.tables import score_map


def confusion(ax: Axes, truth: ArrayLike, answers: ArrayLike) -> Axes:
    """Show, for each true model, the percentage of its tracks given each answer.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = anodiff.plots.confusion(Figure().subplots(), ["attm", "lw"], ["attm", "fbm"])
    >>> ax.texts[0].get_text()
    '100'
    """
    shares = pd.crosstab(np.asarray(truth), np.asarray(answers), normalize="index")
    percent = 100 * shares.reindex(index=MODELS, columns=MODELS, fill_value=0)
    score_map(ax, percent.rename(index=str.upper, columns=str.upper), 0, 100, digits=0)
    ax.tick_params(axis="x", rotation=45)
    ax.set(xlabel="answer", ylabel="true model", aspect=1)
    return ax
