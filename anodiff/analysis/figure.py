"""Draw the figures of an analysis from their tables of numbers."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from anodiff.analysis.measures import DIFFERENCES
from anodiff.analysis.output import SUMMARY
from anodiff.plots.style import GREY, PALETTE, STYLE, logarithmic

# Text stays text: a name is never read as a formula, and a drawing program can edit it.
_STYLE: Any = STYLE | {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42}
_MARKERS = "os^Dv<>p"
_MOST_NAMED = 12


def draw(tables: dict[str, pd.DataFrame], only: str | None = None) -> Figure:
    """Draw one of the figures, or else a panel of each."""
    quantities = [*tables["replicates"]["quantity"].unique()] if "replicates" in tables else []
    panels = [only] if only else ["paths", [*quantities, "scales"][0], "msd", "steps"]
    panels = quantities if only == "replicates" else panels
    names = list(tables["msd"]["condition"].unique())
    colours = dict(zip(names, PALETTE, strict=False))
    n_rows, n_columns = (len(panels) + 1) // 2, min(len(panels), 2)
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(8 if n_columns > 1 else 5, 3 * n_rows + 0.6))
        for index, panel in enumerate(panels):
            ax = figure.add_subplot(n_rows, n_columns, index + 1)
            if panel in quantities:
                _replicates(ax, tables["replicates"].query("quantity == @panel"), panel)
            else:
                table = tables[panel].assign(colour=tables[panel]["condition"].map(colours))
                paint = {"msd": _msd, "steps": _steps, "paths": _paths, "scales": _scales}[panel]
                paint(ax, table, " or ".join(table["length_unit"].unique()))
        if only != "replicates":
            keys = [Line2D([], [], color=colour, lw=3) for colour in colours.values()]
            figure.legend(
                keys,
                map(_short, names),
                loc="outside lower center",
                ncols=min(len(names), 2 * n_columns),
            )
    return figure


def render(tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    """Return the contents of the figures' files, by name."""
    files = {}
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for name in (None, *tables):
            figure = draw(tables, name)
            for file in (f"figures/{name}.svg", f"figures/{name}.pdf") if name else (SUMMARY,):
                figure.savefig(buffer := io.BytesIO(), format=file[-3:])
                figure.set_layout_engine(None)  # the second file needs no new layout
                files[file] = buffer.getvalue()
    return files


def _short(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}"


def _replicates(ax: Axes, rows: pd.DataFrame, quantity: str) -> None:
    names = {name: place for place, name in enumerate(rows["condition"].unique())}
    x = rows["condition"].map(names).to_numpy(int)
    colours = np.array([*PALETTE, GREY])[x.clip(max=len(PALETTE))]
    mean, outer, film = (rows["point"].to_numpy() == kind for kind in ("mean", "outer", "film"))
    values, labels = rows["value"].to_numpy(float), pd.factorize(rows["label"])[0] * outer.any()
    offset = 0.36 * ((np.arange(len(x)) * 0.618) % 1) - 0.3  # an even spread, beside the mean
    for marker in np.unique(labels[~mean] % len(_MARKERS)):
        for kind, size, style in ((film, 14, {"alpha": 0.55, "lw": 0}), (outer, 50, {"ec": "k"})):
            shown = kind & (labels % len(_MARKERS) == marker)
            points = (x + offset)[shown], values[shown]
            ax.scatter(*points, size, colours[shown], marker=_MARKERS[marker], **style)
    width = min(1.5, 30 / len(names))
    ax.vlines(x[mean] + 0.2, rows["low"][mean], rows["high"][mean], color="black", lw=width)
    ax.plot(x[mean] + 0.2, values[mean], "_", color="black", ms=max(7 * width, 2), mew=2)
    if len(names) <= _MOST_NAMED:
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(names) > 2 else {}
        ax.set_xticks(range(len(names)), map(_short, names), **tilt)
    else:
        ax.set_xlabel("condition, counted from 0")
    title = "Exponent as FBM" if quantity == "alpha" else quantity.replace("_", " ").capitalize()
    ax.set(title=f"{title}, film by film")
    ax.set(ylabel=" or\n".join(rows["unit"].unique()) or quantity, xlim=(-0.6, len(names) - 0.4))
    if quantity not in DIFFERENCES and values.max() > 10 * values.min():
        logarithmic(ax, "y")


def _msd(ax: Axes, table: pd.DataFrame, space: str) -> None:
    for colour, rows in table.groupby("colour"):
        most = rows["n_tracks"] > 0.8 * rows["n_tracks"].max()
        for part, face in ((rows[most], colour), (rows[~most], "white")):
            error = 2 * part["standard_error"].fillna(0)
            ax.errorbar(part["lag"], part["msd"], error, fmt="o", color=colour, mfc=face, lw=0.8)
        ax.plot(rows["lag"], rows["fit"], color=colour)
    time = " or ".join(table["time_unit"].unique())
    ax.set(title="MSD and fit", xlabel=f"lag ({time})", ylabel=f"MSD ({space}²)")
    logarithmic(ax, "xy")


def _steps(ax: Axes, table: pd.DataFrame, space: str) -> None:
    for colour, rows in table.replace(0, np.nan).groupby("colour"):
        ax.plot(rows["length"], rows["density"], "o", rows["length"], rows["model"], color=colour)
    ax.set(title="Steps and model", xlabel=f"step length ({space})", ylabel=f"density (1/{space})")
    ax.locator_params("x", nbins=5)
    logarithmic(ax, "y")


def _paths(ax: Axes, table: pd.DataFrame, space: str) -> None:
    spacing = 1.8 * table[["x", "y"]].abs().max(axis=None)
    paths = table.groupby(["colour", "rank"], sort=False)
    for place, ((colour, _), path) in enumerate(paths):
        x, y = path["x"], path["y"]
        if y.isna().all():  # a track with one axis is drawn against time
            x, y = spacing * np.linspace(-0.4, 0.4, len(x)), x
        row, column = divmod(place, 3 if len(paths) <= 12 else 6)
        ax.plot(x + spacing * column, y - spacing * row, color=colour, lw=0.6)
    ax.set(title="The longest tracks", xlabel=f"x ({space})", ylabel=f"y ({space})")
    ax.set_aspect("equal", "datalim")


def _scales(ax: Axes, table: pd.DataFrame, _: str) -> None:
    for place, (colour, rows) in enumerate(table.groupby("colour", sort=False)):
        x = rows["scale"] * 1.05**place
        ax.vlines(x, rows["alpha_low"], rows["alpha_high"], color=colour)
        ax.plot(x, rows["alpha"], "o-", color=colour, lw=0.8)
    ax.axhline(1, color="black", ls=":", lw=0.8)
    ax.set(title="Exponent as FBM", xlabel="time scale (frames)", ylabel="alpha")
    logarithmic(ax, "x")
    ax.set_xticks(table["scale"].unique().astype(float))
