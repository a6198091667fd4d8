"""The colours and matplotlib settings that all figures share, and helpers for bands and axes."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

# These colours are from Okabe and Ito's palette for colour-blind readers.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PINK = "#CC79A7"
SKY = "#56B4E9"

# These are from Paul Tol's "muted" palette, which has the same purpose.
INDIGO = "#332288"
WINE = "#882255"
OLIVE = "#999933"

# All twelve motions can appear in one figure, which needs three more colours. The violet was
# chosen to stay distinct from the other eleven in simulated protanopia, deuteranopia and
# tritanopia.
GREY = "#777777"
BROWN = "#663300"
VIOLET = "#9977FF"

# The colours for things that have no colour of their own, such as conditions or states.
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, INDIGO, WINE)

# Each method and each motion keeps its colour throughout the book and the reports.
COLOURS = {
    # Estimators of the exponent.
    "M1": ORANGE,
    "M2": GREEN,
    "M3": BLUE,
    "posterior": WINE,
    "MSD fit": GREY,
    # The five anomalous models.
    "attm": PINK,
    "ctrw": RED,
    "fbm": INDIGO,
    "lw": SKY,
    "sbm": OLIVE,
    # The other motions.
    "immobile": GREY,
    "brownian": BLUE,
    "states": ORANGE,
    "confined": GREEN,
    "directed": WINE,
    "persistent": BROWN,
    "hindered": VIOLET,
    # Classifiers, and theoretical curves.
    "spectral": GREEN,
    "network": BLUE,
    "theory": "black",
}

STYLE: dict[Any, Any] = {
    "figure.figsize": (6, 3.4),
    "figure.dpi": 120,
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.cycler(color=PALETTE),  # type: ignore[attr-defined]
    "legend.frameon": False,
    "legend.fontsize": 10,
    "lines.markersize": 4,
    "image.cmap": "cividis",
}

# `shades` uses this much of the colour map, whose yellow end is too pale for a white background.
_LIGHTEST_SHADE = 0.8

# A logarithmic axis whose data span more than this ratio has ticks at powers of ten only.
_MAX_RATIO_FOR_DENSE_TICKS = 100


def use_style() -> None:
    """Make the book's style the default for all later matplotlib figures.

    Examples
    --------
    >>> anodiff.plots.use_style()
    """
    mpl.rcParams.update(STYLE)


def shades(n: int) -> list[Any]:
    """Return `n` colours from dark to light, for curves whose parameter has a natural order.

    Examples
    --------
    >>> len(anodiff.plots.shades(3))
    3
    """
    colour_map = mpl.colormaps["plasma"]
    return list(colour_map(np.linspace(0, _LIGHTEST_SHADE, n)))


def band(ax: Axes, x: ArrayLike, mean: ArrayLike, error: ArrayLike, **style: Any) -> Axes:
    """Draw a curve, with a shaded band that extends two standard errors on each side.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    x, mean : array_like
        The coordinates of the curve.
    error : array_like
        The standard error of `mean`.
    **style
        Passed to `matplotlib.axes.Axes.plot`. The band takes the colour of the curve.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(anodiff.plots.band(Figure().subplots(), [1, 2], [3, 4], [0.1, 0.2]).lines)
    1
    """
    centre = np.asarray(mean, dtype=float)
    margin = 2 * np.asarray(error, dtype=float)
    (line,) = ax.plot(x, centre, **style)
    ax.fill_between(x, centre - margin, centre + margin, color=line.get_color(), alpha=0.25, lw=0)
    return ax


def mean_band(ax: Axes, groups: Any, **style: Any) -> Axes:
    """Draw the mean of each group against the group's key, with a band of two standard errors.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    groups : pandas GroupBy
        A Series after ``groupby``, with numbers as its keys.
    **style
        Passed to `band`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> groups = pd.Series([1, 3, 5, 7]).groupby([10, 10, 20, 20])
    >>> anodiff.plots.mean_band(Figure().subplots(), groups).lines[0].get_ydata()
    array([2., 6.])
    """
    means = groups.mean()
    keys = means.index.to_numpy(float)
    return band(ax, keys, means, groups.sem(), **style)


def log_axis(ax: Axes, ticks: ArrayLike, label: str) -> Axes:
    """Make the x axis logarithmic, with the given ticks written as ordinary numbers.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to change.
    ticks : array_like
        The positions of the ticks.
    label : str
        The label of the x axis.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> anodiff.plots.log_axis(Figure().subplots(), [32, 1024], "steps").get_xscale()
    'log'
    """
    ax.set(xscale="log", xlabel=label)
    tick_labels = [f"{tick:,g}" for tick in np.asarray(ticks)]
    ax.set_xticks(ticks, tick_labels)
    ax.set_xticks([], minor=True)
    return ax


def logarithmic(ax: Axes, which: str) -> None:
    """Make the axes in `which` ("x", "y" or "xy") logarithmic, with ticks that suit the data.

    Call this after drawing. Unlike `log_axis`, it chooses the ticks itself, and it leaves an axis
    linear if there is no positive value to show on it.
    """
    for name in which:
        axis = getattr(ax, f"{name}axis")
        _, largest = axis.get_data_interval()
        if not 0 < largest < np.inf:
            continue

        ax.set(**{f"{name}scale": "log"})
        is_wide = largest > _MAX_RATIO_FOR_DENSE_TICKS * axis.get_minpos()
        leading_digits = (1,) if is_wide else (1, 2, 5)
        axis.set_major_locator(mpl.ticker.LogLocator(subs=leading_digits))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(mpl.ticker.NullLocator())
