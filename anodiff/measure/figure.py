"""Draw a map of the diffusion coefficient."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

# The columns that hold the four corners of a patch, in order around it.
_CORNERS = (["x_min", "y_min"], ["x_max", "y_min"], ["x_max", "y_max"], ["x_min", "y_max"])

_ZONE_MARKERS = {"slower": "v", "faster": "^"}


def draw_map(ax: Axes, table: pd.DataFrame) -> Axes:
    """Draw the result of `diffusivity_map`, colouring each patch by its diffusion coefficient.

    Triangles that point down mark the slower zones, and triangles that point up the faster ones.
    A patch with no estimate is blank. If no patch has one, the upper bounds are drawn instead.

    Parameters
    ----------
    ax : matplotlib Axes
        The axes to draw on, which are also returned. A colour bar is added beside them.
    table : DataFrame
        The rows of one movie.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> table = anodiff.diffusivity_map(anodiff.simulate("fbm", 1, 50, n_tracks=50, dim=2, rng=0))
    >>> anodiff.draw_map(Figure().subplots(), table).get_xlabel()
    'x'
    """
    if "y" not in table:
        raise ValueError("A map can be drawn only from tracks that have both x and y.")
    if "movie" in table and table.movie.nunique() > 1:
        raise ValueError(
            "The table holds the maps of several movies. Select the rows of one movie, as in "
            "table[table.movie == 0], and draw those."
        )

    quantity = "D"
    values = table.diffusivity
    if values.isna().all():
        quantity = "upper bound on D"
        values = table.diffusivity_high

    corners = np.stack([table[columns] for columns in _CORNERS], axis=1)
    patches = PolyCollection(list(corners), array=values, linewidth=0)

    # The colour scale spans the confidence intervals, so that chance differences look small. An
    # upper limit counts up to twice its estimate, so that one vague patch cannot set the scale.
    upper_limits = table.diffusivity_high.clip(0, 2 * values)[values.notna()]
    patches.set_clim(0, upper_limits.max())
    ax.add_collection(patches)

    for zone, marker in _ZONE_MARKERS.items():
        marked = table[table.zone == zone]
        ax.plot(marked.x, marked.y, marker, ms=5, color="white", mec="black", mew=0.4)

    space_unit = table.attrs.get("space_unit")
    time_unit = table.attrs.get("time_unit", "frame")
    in_units = f" ({space_unit})" if space_unit else ""
    ax.set(xlabel=f"x{in_units}", ylabel=f"y{in_units}", aspect="equal")
    ax.margins(0)
    ax.figure.colorbar(patches, ax=ax, label=f"{quantity} ({space_unit or 'length'}²/{time_unit})")
    return ax
