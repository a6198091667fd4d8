"""The confusion matrix of a classifier."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from anodiff.theory import MODELS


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
    percent = 100 * shares.reindex(index=MODELS, columns=MODELS, fill_value=0).to_numpy()
    ax.imshow(percent, vmin=0, vmax=100, cmap="Blues")
    for (row, column), value in np.ndenumerate(percent):
        ax.text(
            column, row, f"{value:.0f}", ha="center", va="center", color="w" if value > 55 else "k"
        )
    names = [name.upper() for name in MODELS]
    ax.set_xticks(range(len(names)), names, rotation=45)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="answer", ylabel="true model")
    return ax
