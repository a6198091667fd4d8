"""Draw the panels of the report's figures, from the tables that `curves` makes.

A figure is a list of panels, so that a narrow page can stack them. `Painter` has a method for each
figure, which returns its panels, and each ``_draw`` function paints one of them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from anodiff.fit.states import figure as state_figures
from anodiff.measure.figure import draw_map
from anodiff.plots.style import GREY, PALETTE, logarithmic
from anodiff.report.curves import is_from_few_tracks
from anodiff.report.quantities import DIFFERENCES
from anodiff.report.results import Results
from anodiff.report.sources import FILE
from anodiff.report.text.amounts import WORDING, Units, readable_units
from anodiff.report.text.facts import choose_units, level_nouns
from anodiff.report.text.layout import shortened
from anodiff.report.text.rounding import setting

MARKERS = "os^Dv<>p"  # one for each day, or other outermost replicate
MAX_NAMED_CONDITIONS = 12  # more names would not fit along an axis
MAX_LEVEL_NAME_LENGTH = 34  # the names along an axis are tilted if they total more characters
MAX_AXIS_LABEL_LENGTH = 28  # characters; a longer label would be taller than its axis
MIN_RATIO_FOR_LOG_AXIS = 10
BAND_OPACITY = 0.2
NAMED_AXIS = "named"  # marks the axes whose tick labels are the names of conditions

# Multiples of this number, modulo 1, spread points evenly however many there are.
_GOLDEN_FRACTION = 0.618
# In the plot of replicates, the points lie in this range around a condition, and its mean beside.
_POINT_OFFSETS = (-0.3, 0.06)
_MEAN_OFFSET = 0.2


class Panel(NamedTuple):
    """One pair of axes: a function that paints it, and what the layout must leave room for."""

    paint: Callable[[Axes], Any]
    legend: Sequence[Line2D] = ()
    has_tilted_names: bool = False
    has_colour_bar: bool = False
    legend_title: str = ""


class Painter:
    """Makes the panels of one analysis, with one colour for each condition."""

    def __init__(self, results: Results) -> None:
        self.units = choose_units(results)
        self.omega = results.time_scale.omega
        self.are_cells = bool((results.tables["conditions"]["kind"] == "cells").any())
        self.states = {each.name: each.fit.states for each in results.conditions}
        self.replicate_noun = _outermost_level(results)
        self.colours = dict.fromkeys(self.states, GREY)
        self.colours |= zip(self.states, PALETTE, strict=False)

    def panels(self, name: str, table: pd.DataFrame) -> list[Panel]:
        """Return the panels of the figure with this name."""
        makers: dict[str, Callable[[pd.DataFrame], list[Panel]]] = {
            "replicates": self._replicates,
            "paths": self._paths,
            "msd": partial(self._overlaid, _draw_msd),
            "steps": partial(self._overlaid, _draw_steps),
            "scales": partial(self._overlaid, _draw_scales),
            "exponent": self._exponent,
            "survival": self._survival,
            "moduli": self._moduli,
            "runs": self._runs,
            "jumps": self._histograms_of_states,
            "states": partial(self._histograms_of_states, with_tracks=True),
            "map": self._maps,
        }
        return makers[name](table.assign(colour=table["condition"].map(self.colours)))

    def _legend(self, table: pd.DataFrame) -> list[Line2D]:
        if len(self.colours) == 1:
            return []
        drawn = table.drop_duplicates("condition")
        return [_key(row.condition, color=row.colour, lw=3) for row in drawn.itertuples()]

    def _overlaid(self, draw: Callable[..., None], table: pd.DataFrame) -> list[Panel]:
        """Return one panel that all conditions share."""
        return [Panel(partial(draw, table=table, units=self.units), self._legend(table))]

    def _title(self, condition: Any) -> str:
        return shortened(str(condition)) if len(self.colours) > 1 else ""

    def _exponent(self, table: pd.DataFrame) -> list[Panel]:
        return self._overlaid(_draw_corrected_msd, table) + self._overlaid(_draw_slope, table)

    def _runs(self, table: pd.DataFrame) -> list[Panel]:
        panels = []
        for _, rows in table.groupby("quantity", sort=False):
            panels += self._overlaid(_draw_runs, rows)
        return panels

    def _survival(self, table: pd.DataFrame) -> list[Panel]:
        legend = self._legend(table[~table["is_control"]])
        if table["is_control"].any():
            legend.append(_key("bleaching control", color="black", ls="--"))
        return [Panel(partial(_draw_survival, table=table, units=self.units), legend)]

    def _moduli(self, table: pd.DataFrame) -> list[Panel]:
        legend = [_key("G′", color="black"), _key("G″", color="black", ls="--")]
        assert self.omega is not None
        paint = partial(_draw_moduli, table=table, omega=self.omega)
        return [Panel(paint, legend + self._legend(table))]

    def _paths(self, table: pd.DataFrame) -> list[Panel]:
        if not self.are_cells or table["y"].isna().any():
            return self._overlaid(_draw_paths_side_by_side, table)

        reach = np.max(table[["x", "y"]].abs().to_numpy(), initial=0) or 1
        panels = []
        for condition, rows in table.groupby("condition", sort=False):
            paint = partial(_draw_paths_from_origin, table=rows, reach=reach)
            panels.append(Panel(partial(_titled, paint, self._title(condition))))
        return panels

    def _replicates(self, table: pd.DataFrame) -> list[Panel]:
        # Shapes tell the days apart, so they are needed only if there is a level above the movies.
        labels = table.loc[table["point"] == "outer", "label"].unique()
        markers = {label: MARKERS[index % len(MARKERS)] for index, label in enumerate(labels)}
        table = table.assign(marker=[markers.get(label, MARKERS[0]) for label in table["label"]])
        legend = []
        if len(markers) <= len(MARKERS):
            for label, marker in markers.items():
                legend.append(_key(label, color="black", ls="", marker=marker))
        title = self.replicate_noun if legend else ""

        names = [name for name in self.colours if name in set(table["condition"])]
        widest = max(len(shortened(name)) for name in names)
        is_crowded = widest * len(names) > MAX_LEVEL_NAME_LENGTH
        is_tilted = is_crowded and len(names) <= MAX_NAMED_CONDITIONS

        panels = []
        for _, rows in table.groupby(["quantity", "unit", "at"], sort=False):
            paint = partial(
                _draw_replicates, table=rows, units=self.units, names=names, is_tilted=is_tilted
            )
            panels.append(Panel(paint, legend, has_tilted_names=is_tilted, legend_title=title))
        return panels

    def _histograms_of_states(self, table: pd.DataFrame, with_tracks: bool = False) -> list[Panel]:
        panels = []
        for condition, rows in table.groupby("condition", sort=False):
            states = self.states[str(condition)]
            assert states is not None
            legend = state_figures.legend(states)
            for lag in rows["lag"].unique():
                is_apparent_d = lag == state_figures.APPARENT_D
                title = self._title(condition) or (
                    "Apparent D" if is_apparent_d else "Jump lengths"
                )
                paint = partial(state_figures.draw_histogram, found=states, table=rows, lag=lag)
                panels.append(Panel(partial(_titled, paint, title), legend))
            if with_tracks:
                paint = partial(state_figures.draw_tracks, found=states)
                title = self._title(condition) or "A sample of the tracks"
                panels.append(Panel(partial(_titled, paint, title), legend[: len(states.states)]))
        return panels

    def _maps(self, table: pd.DataFrame) -> list[Panel]:
        # The scale covers the patches' intervals, so that their noise does not look like structure.
        upper_ends = table["diffusivity_high"].clip(0, 2 * table["diffusivity"])
        panels = []
        for condition, rows in table.groupby("condition", sort=False):
            paint = partial(_draw_map, table=rows, highest=upper_ends.max())
            titled = partial(_titled, paint, self._title(condition) or "Map of D")
            panels.append(Panel(titled, has_colour_bar=True))
        return panels


def _outermost_level(results: Results) -> str:
    """Return the name of the replicates that the means are taken over, such as "day"."""
    nouns = level_nouns(results)
    means = results.tables["means"]
    levels = means.loc[means["n_replicates"] > 1, "level"]
    nested = [nouns.get(level, level) for level in levels.unique() if level != FILE]
    return shortened(" or ".join(nested)) if nested else "replicate"


def _key(name: Any, **style: Any) -> Line2D:
    return Line2D([], [], label=shortened(str(name)), **style)


def _titled(paint: Callable[[Axes], Any], title: str, ax: Axes) -> None:
    paint(ax)
    ax.set_title(title)
    ax.set_xlabel(readable_units(ax.get_xlabel()))
    ax.set_ylabel(readable_units(ax.get_ylabel()))


def _length_unit(table: pd.DataFrame, pattern: str = "{}") -> str:
    """Return the table's unit of length, put into a pattern such as "{}²"."""
    return " or ".join(
        readable_units(pattern.format(unit)) for unit in table["length_unit"].unique()
    )


def _times(table: pd.DataFrame, column: str, units: Units) -> tuple[pd.Series, str]:
    """Return a column of times in the unit that the report shows, and the name of that unit."""
    conversions = {unit: units.convert(unit) for unit in table["time_unit"].unique()}
    factors = {unit: factor for unit, (factor, _) in conversions.items()}
    names = [name for _, name in conversions.values()]
    return table[column] * table["time_unit"].map(factors), " or ".join(names)


def _draw_replicates(
    ax: Axes, table: pd.DataFrame, units: Units, names: list[str], is_tilted: bool
) -> None:
    """Draw one quantity as a SuperPlot (Lord et al., 2020): movies, replicates, and their mean."""
    first = table.iloc[0].to_dict()
    factor, unit = units.convert(first["unit"], first["quantity"])
    table = table.assign(
        value=table["value"] * factor,
        low=table["low"] * factor,
        high=table["high"] * factor,
        x=table["condition"].map(names.index),
    )

    points = table[table["point"] != "mean"]
    spread = (points.groupby("condition").cumcount() * _GOLDEN_FRACTION) % 1
    points = points.assign(x=points["x"] + np.interp(spread, (0, 1), _POINT_OFFSETS))
    styles: dict[Any, dict[str, Any]] = {
        "film": {"s": 20, "alpha": 0.7, "lw": 0},
        "outer": {"s": 60, "edgecolor": "black"},
    }
    for (point, marker), rows in points.groupby(["point", "marker"]):
        colours = rows["colour"].tolist()
        ax.scatter(rows["x"], rows["value"], c=colours, marker=str(marker), **styles[point])

    means = table[table["point"] == "mean"]
    line_width = min(1.5, 30 / len(names))
    mean_x = means["x"] + _MEAN_OFFSET
    ax.vlines(mean_x, means["low"], means["high"], color="black", lw=line_width)
    ax.plot(mean_x, means["value"], "_", color="black", ms=max(7 * line_width, 2), mew=2)

    if len(names) <= MAX_NAMED_CONDITIONS:
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_tilted else {}
        ax.set_xticks(range(len(names)), [shortened(name) for name in names], size=10, **tilt)
        ax.set_gid(NAMED_AXIS)
    else:
        ax.set_xlabel("condition, counted from 0")
    title = units.label(first).removesuffix(f" ({unit})")
    name = WORDING[first["quantity"]].name
    label = f"{name} ({unit})" if unit else name
    ax.set(title=title, ylabel=label if len(label) <= MAX_AXIS_LABEL_LENGTH else unit)
    ax.set_xlim(-0.6, len(names) - 0.4)

    lowest = table["value"].min()
    highest = table["value"].max()
    spans_decades = lowest > 0 and highest > MIN_RATIO_FOR_LOG_AXIS * lowest
    if spans_decades and first["quantity"] not in DIFFERENCES:
        logarithmic(ax, "y")


def _draw_msd(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    lags, time_unit = _times(table, "lag", units)
    table = table.assign(lag=lags, is_open=is_from_few_tracks(table))
    for (colour, is_open), rows in table.groupby(["colour", "is_open"]):
        errors = 2 * rows["standard_error"].fillna(0)
        face = "white" if is_open else colour
        ax.errorbar(rows["lag"], rows["msd"], errors, fmt="o", color=colour, mfc=face, lw=0.8)
    for colour, rows in table.groupby("colour"):
        ax.plot(rows["lag"], rows["fit"], color=colour)

    ax.set(title="Mean squared displacement", xlabel=f"time lag ({time_unit})")
    ax.set_ylabel(f"MSD ({_length_unit(table, '{}²')})")
    logarithmic(ax, "xy")


def _draw_bands(ax: Axes, table: pd.DataFrame, column: str, units: Units) -> None:
    """Draw a column of `corrected_msd`, as a curve wherever the MSD is clearly above zero."""
    if table.empty:
        return
    times, time_unit = _times(table, "time", units)
    for colour, rows in table.assign(time=times).groupby("colour"):
        ax.plot(rows["time"], rows[column].where(rows["msd_low"] > 0), color=colour)
        low, high = rows[f"{column}_low"], rows[f"{column}_high"]
        ax.fill_between(rows["time"], low, high, color=colour, alpha=BAND_OPACITY, lw=0)
    ax.set_xlabel(f"time lag ({time_unit})")


def _draw_corrected_msd(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    _draw_bands(ax, table, "msd", units)
    ax.set(title="Corrected MSD", ylabel=f"MSD ({_length_unit(table, '{}²')})")
    logarithmic(ax, "xy")


def _draw_slope(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    _draw_bands(ax, table, "alpha", units)
    ax.axhline(1, color="black", ls=":", lw=0.8)
    ax.set(title="Slope of the corrected MSD", ylabel="slope on logarithmic axes", ylim=(0, 2))
    logarithmic(ax, "x")


def _draw_steps(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    for colour, rows in table.groupby("colour"):
        densities = rows[["density", "model"]].replace(0, np.nan)  # the axis is logarithmic
        ax.plot(rows["length"], densities["density"], "o", color=colour)
        ax.plot(rows["length"], densities["model"], color=colour)

    ax.set(title="Step lengths", xlabel=f"step length ({_length_unit(table)})")
    ax.set_ylabel(f"density ({_length_unit(table, '1/{}')})")
    ax.locator_params("x", nbins=5)
    logarithmic(ax, "y")


def _draw_scales(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    for place, (colour, rows) in enumerate(table.groupby("colour", sort=False)):
        scales = rows["scale"] * 1.05**place  # a slight shift keeps the conditions' bars apart
        ax.vlines(scales, rows["alpha_low"], rows["alpha_high"], color=colour)
        ax.plot(scales, rows["alpha"], "o-", color=colour, lw=0.8)

    ax.axhline(1, color="black", ls=":", lw=0.8)
    ax.set(title="Exponent by time scale", xlabel="frames between the points used", ylabel="α")
    logarithmic(ax, "x")
    ax.set_xticks(table["scale"].unique().astype(float))


def _draw_paths_side_by_side(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    spacing = 2 * np.nanmax(table[["x", "y"]].abs().to_numpy(), initial=0)
    paths = table.groupby(["colour", "rank"], sort=False)
    n_columns = int(np.ceil(np.sqrt(1.3 * len(paths))))  # the axes are wider than they are high

    for place, ((colour, _), path) in enumerate(paths):
        x = path["x"].to_numpy()
        y = path["y"].to_numpy()
        if np.isnan(y).all():  # a track with one coordinate is drawn against time
            y = x
            x = spacing * np.linspace(-0.4, 0.4, len(y))
        row, column = divmod(place, n_columns)
        ax.plot(x + spacing * column, y - spacing * row, color=colour, lw=0.6)

    # The tracks have been moved, so coordinates would mean nothing.
    ax.set_axis_off()
    ax.set_title("The longest tracks")
    ax.set_aspect("equal", "datalim")
    if spacing > 0:
        _draw_scale_bar(ax, spacing, _length_unit(table))


def _draw_scale_bar(ax: Axes, spacing: float, unit: str) -> None:
    """Draw a bar of a round length, to the left of tracks that are `spacing` apart.

    It is upright, because the horizontal axis is time for tracks with one coordinate.
    """
    decade = 10 ** np.floor(np.log10(spacing))
    length = decade * max((factor for factor in (2, 5) if factor * decade <= spacing), default=1)
    x = -0.7 * spacing
    ax.plot([x, x], [-length / 2, length / 2], color="black", lw=2, solid_capstyle="butt")
    label = f"{setting(length)} {unit}"
    ax.annotate(
        label, (x, 0), (-4, 0), textcoords="offset points", rotation=90, ha="right", va="center"
    )


def _draw_paths_from_origin(ax: Axes, table: pd.DataFrame, reach: float) -> None:
    colour = table["colour"].iloc[0]
    paths = table.groupby("rank")
    for _, path in paths:
        ax.plot(path["x"], path["y"], color=colour, lw=0.6)
    ends = paths[["x", "y"]].last()
    ax.plot(ends["x"], ends["y"], "o", color="black", ms=2.5)

    unit = _length_unit(table)
    limits = (-1.05 * reach, 1.05 * reach)
    ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", xlim=limits, ylim=limits, aspect="equal")
    ax.locator_params(nbins=5)


def _draw_runs(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    for colour, rows in table.groupby("colour", sort=False):
        edges = np.append(rows["from"], rows["to"].iloc[-1])
        ax.stairs(rows["fraction"], edges, color=colour, fill=True, alpha=BAND_OPACITY)
        ax.stairs(rows["fraction"], edges, color=colour, lw=1.5)

    name = WORDING[table["quantity"].iloc[0]].name
    unit = " or ".join(units.convert(unit)[1] for unit in table["unit"].unique())
    ax.set(title=f"{name.capitalize()}s", xlabel=f"{name} ({unit})", ylabel="fraction of runs")


def _draw_survival(ax: Axes, table: pd.DataFrame, units: Units) -> None:
    times, time_unit = _times(table, "time", units)
    for (_, is_control), rows in table.assign(time=times).groupby(["condition", "is_control"]):
        colour = "black" if is_control else rows["colour"].iloc[0]
        line_style = "--" if is_control else "-"
        ax.step(rows["time"], rows["survival"], where="pre", color=colour, ls=line_style)

    ax.set(title="Survival", xlabel=f"time ({time_unit})", ylabel="fraction of tracks remaining")
    logarithmic(ax, "y")


def _draw_moduli(ax: Axes, table: pd.DataFrame, omega: float) -> None:
    for colour, rows in table.groupby("colour"):
        for modulus, line_style in (("storage", "-"), ("loss", "--")):
            columns = rows[[modulus, f"{modulus}_low", f"{modulus}_high"]]
            resolved = columns.where(rows[f"{modulus}_low"] > 0)
            value, low, high = resolved.to_numpy().T
            ax.plot(rows["omega"], value, color=colour, ls=line_style)
            ax.fill_between(rows["omega"], low, high, color=colour, alpha=BAND_OPACITY, lw=0)

    ax.axvline(omega, color="black", ls=":", lw=0.8)
    ax.set(title="Moduli", xlabel="angular frequency (rad/s)", ylabel="modulus (Pa)")
    logarithmic(ax, "xy")


def _draw_map(ax: Axes, table: pd.DataFrame, highest: float) -> None:
    space_unit, time_unit = table[["length_unit", "time_unit"]].iloc[0]
    table.attrs = {"space_unit": space_unit, "time_unit": time_unit}
    draw_map(ax, table)

    patches = ax.collections[0]
    patches.set_clim(0, highest)
    assert patches.colorbar is not None
    label = patches.colorbar.ax.get_ylabel()
    patches.colorbar.set_label(readable_units(label))
