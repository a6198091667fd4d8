"""The picture of a map of diffusivity."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

_CORNERS = (("min", "min"), ("max", "min"), ("max", "max"), ("min", "max"))


def draw_map(ax: Axes, table: pd.DataFrame) -> Axes:
    """Colour the patches of one movie's `diffusivity_map`. Triangles mark slower and faster zones.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> table = anodiff.diffusivity_map(anodiff.simulate("fbm", 1, 50, n_tracks=50, dim=2, rng=0))
    >>> anodiff.draw_map(Figure().subplots(), table).get_xlabel()
    'x'
    """
    if "y" not in table:
        raise ValueError("a map is drawn from tracks that have both x and y")
    if "movie" in table and table.movie.nunique() > 1:
        raise ValueError("the map is of several movies: draw the rows of one `movie` at a time")
    corners = [table[[f"x_{x}", f"y_{y}"]] for x, y in _CORNERS]
    patches = PolyCollection(list(np.stack(corners, axis=1)), array=table.diffusivity, lw=0)
    patches.set_clim(0, table.diffusivity_high.clip(0, 2 * table.diffusivity).max())
    ax.add_collection(patches)
    for zone, marker in (("slower", "v"), ("faster", "^")):
        marked = table[table.zone == zone]
        ax.plot(marked.x, marked.y, marker, ms=5, color="white", mec="black", mew=0.4)
    space, time = table.attrs.get("space_unit"), table.attrs.get("time_unit", "frame")
    x_label, y_label = (f"{axis} ({space})" if space else axis for axis in "xy")
    ax.set(xlabel=x_label, ylabel=y_label, aspect="equal")
    ax.margins(0)
    ax.figure.colorbar(patches, ax=ax, label=f"D ({space or 'length'}²/{time})")
    return ax
