"""Draw the figures of an analysis from their tables of numbers."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from anodiff.fit.result import MotionFit
from anodiff.fit.states import figure as of_states
from anodiff.measure.figure import draw_map
from anodiff.plots.style import GREY, PALETTE, STYLE, logarithmic
from anodiff.report.output import SUMMARY
from anodiff.report.quantities import DIFFERENCES, in_words
from anodiff.tracks.units import as_printed

# Text stays text: a name is never read as a formula, and a drawing program can edit it.
_STYLE: Any = STYLE | {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42}
_STYLE["figure.constrained_layout.use"] = False  # it would triple the time of each panel
_MARKERS = "os^Dv<>p"
_MOST_NAMED = 12
Panel = Callable[[Axes], Any]


class Figures:
    """The panels of each figure. A panel is a function that paints one Axes."""

    def __init__(self, tables: dict[str, pd.DataFrame], fits: dict[str, MotionFit]) -> None:
        self.tables, self.fits = tables, fits
        self.colours = dict(zip(fits, PALETTE, strict=False))

    def panels(self, name: str) -> list[Panel]:
        table = self.tables[name]
        if name == "replicates":
            return [partial(_replicates, rows) for _, rows in table.groupby("quantity", sort=False)]
        if name in _TOGETHER:
            table = table.assign(colour=table["condition"].map(self.colours))
            return [partial(self._together, paint, table) for paint in _TOGETHER[name]]
        panels: list[Panel] = []
        for condition, rows in table.groupby("condition", sort=False):
            states, own = self.fits[str(condition)].states, []
            if name == "map":
                units = rows.iloc[0].rename({"length_unit": "space_unit"})
                rows.attrs = units[["space_unit", "time_unit"]].map(as_printed).to_dict()
                own = [partial(draw_map, table=rows)]
            elif states:
                draw = partial(of_states.draw_histogram, found=states, table=rows)
                own = [partial(draw, lag=lag) for lag in rows["lag"].unique()]
                own += [partial(of_states.draw_tracks, found=states)] * (name == "states")
            keys = of_states.legend(states) if states and name != "map" else []
            panels += [partial(_titled, paint, str(condition), keys) for paint in own]
        return panels

    def _together(self, paint: Callable[..., None], table: pd.DataFrame, ax: Axes) -> None:
        paint(ax, table, as_printed(" or ".join(table["length_unit"].unique())))
        if len(self.colours) > 1:
            _key(ax, [Line2D([], [], color=c, lw=3, label=n) for n, c in self.colours.items()])

    @mpl.rc_context(_STYLE)
    def summary(self) -> Figure:
        first = "replicates" if "replicates" in self.tables else "scales"
        figure = Figure(figsize=(8.4, 7), layout="constrained")
        for index, name in enumerate(("paths", first, "msd", "steps")):
            self.panels(name)[0](figure.add_subplot(2, 2, index + 1))
        return _legible(figure)

    @mpl.rc_context(_STYLE)
    def render(self) -> tuple[dict[str, bytes], dict[str, list[str]]]:
        """Return the figures' files, and each one's panels, which a narrow page can stack."""
        self.summary().savefig(buffer := io.BytesIO(), format="png")
        files, drawings = {SUMMARY: buffer.getvalue()}, {}
        for name in self.tables:
            with PdfPages(buffer := io.BytesIO()) as pdf:
                drawings[name] = [_drawn(panel, pdf) for panel in self.panels(name)]
            files[f"figures/{name}.pdf"] = buffer.getvalue()
            files[f"figures/{name}.svg"] = _side_by_side(drawings[name]).encode()
        return files, drawings


def _drawn(paint: Panel, pdf: PdfPages) -> str:
    """Add the panel to a PDF as a page, and return it as SVG."""
    figure = Figure(figsize=(4.2, 3.2))
    paint(figure.add_axes((0.19, 0.17, 0.77, 0.73)))
    with warnings.catch_warnings():  # a browser draws an SVG's text, in fonts of its own
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        box = Bbox.union([figure.get_tightbbox().padded(0.05), figure.bbox_inches])
        figure.savefig(svg := io.StringIO(), format="svg", bbox_inches=box)
    pdf.savefig(_legible(figure), bbox_inches=box)
    return svg.getvalue()


def _side_by_side(drawings: list[str]) -> str:
    """Nest SVG drawings in one, two to a row, each scaled to a cell of 100 by 100."""
    cells = [
        re.sub(
            r'(?s).*?<svg(.*?) width="\S+" height="\S+"',
            rf'<svg\1 x="{index % 2}00" y="{index // 2}00" width="100" height="100"',
            drawing,
            count=1,
        )
        for index, drawing in enumerate(drawings)
    ]
    box = f"0 0 {min(len(cells), 2)}00 {(len(cells) + 1) // 2}00"
    whole = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{"".join(cells)}</svg>'
    return whole if cells[1:] else drawings[0]


def _legible(figure: Figure) -> Figure:
    """Number the names whose letters the font lacks, in their order, or they would be boxes."""
    known = set(map(chr, get_font(findfont("sans")).get_charmap())) | {"\n"}
    numbers: dict[str, str] = {}
    for ax in figure.axes:
        ticks, key = ax.get_xticklabels() if ax.get_gid() else [], ax.get_legend()
        for text in (*ticks, ax.title, *(key.get_texts() if key else ())):
            if set(name := text.get_text()) - known:
                text.set_text(numbers.setdefault(name, f"name {len(numbers) + 1}"))
        if ticks:
            ax.set_xticklabels([tick.get_text() for tick in ticks])
    return figure


def _short(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}"


def _key(ax: Axes, keys: list[Line2D]) -> None:
    """Put a legend under the axes, where it covers nothing."""
    names = [_short(str(key.get_label())) for key in keys]
    n_columns = 3 if max(map(len, names)) < 11 else 2
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.26)}
    ax.legend(keys, names, ncols=n_columns, handlelength=1, columnspacing=1, **place)


def _titled(paint: Panel, title: str, keys: list[Line2D], ax: Axes) -> None:
    paint(ax)
    labels = {"xlabel": as_printed(ax.get_xlabel()), "ylabel": as_printed(ax.get_ylabel())}
    ax.set(title=_short(title), **labels)
    if keys:
        _key(ax, keys)


def _replicates(rows: pd.DataFrame, ax: Axes) -> None:
    quantity, keys = rows["quantity"].iloc[0], []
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
        if label := ", ".join(rows["label"][shown].unique()):
            keys.append(Line2D([], [], color="k", ls="", marker=_MARKERS[marker], label=label))
    if keys:
        _key(ax, keys)
    width = min(1.5, 30 / len(names))
    ax.vlines(x[mean] + 0.2, rows["low"][mean], rows["high"][mean], color="black", lw=width)
    ax.plot(x[mean] + 0.2, values[mean], "_", color="black", ms=max(7 * width, 2), mew=2)
    if len(names) <= _MOST_NAMED:
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(names) > 2 else {}
        ax.set_xticks(range(len(names)), map(_short, names), **tilt)
        ax.set_gid("named")
    else:
        ax.set_xlabel("condition, counted from 0")
    title, unit = in_words(quantity), as_printed(" or\n".join(rows["unit"].unique()))
    ax.set(title=title[0].upper() + title[1:], ylabel=unit or title, xlim=(-0.6, len(names) - 0.4))
    if quantity not in DIFFERENCES and values.max() > 10 * values.min():
        logarithmic(ax, "y")


def _corrected(name: str, ax: Axes, table: pd.DataFrame, space: str) -> None:
    for colour, rows in table.groupby("colour"):
        ax.plot(rows["time"], rows[name].where(rows["msd_low"] > 0), color=colour)
        ends = rows[f"{name}_low"], rows[f"{name}_high"]
        ax.fill_between(rows["time"], *ends, color=colour, alpha=0.25, lw=0)
    ax.set_xlabel(f"lag ({' or '.join(table['time_unit'].unique())})")
    logarithmic(ax, "x" if name == "alpha" else "xy")
    if name == "alpha":
        ax.axhline(1, color="black", ls=":", lw=0.8)
        ax.set(title="The slope of the MSD", ylabel="alpha", ylim=(0, 2))
    else:
        ax.set(title="MSD without noise or blur", ylabel=f"MSD ({space}²)")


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
    ax.locator_params(nbins=5)


def _scales(ax: Axes, table: pd.DataFrame, _: str) -> None:
    for place, (colour, rows) in enumerate(table.groupby("colour", sort=False)):
        x = rows["scale"] * 1.05**place
        ax.vlines(x, rows["alpha_low"], rows["alpha_high"], color=colour)
        ax.plot(x, rows["alpha"], "o-", color=colour, lw=0.8)
    ax.axhline(1, color="black", ls=":", lw=0.8)
    ax.set(title="Exponent as FBM", xlabel="time scale (frames)", ylabel="alpha")
    logarithmic(ax, "x")
    ax.set_xticks(table["scale"].unique().astype(float))


# The figures in which all conditions share each panel.
_TOGETHER: dict[str, list[Any]] = {"paths": [_paths], "msd": [_msd], "steps": [_steps]}
_TOGETHER |= {"scales": [_scales], "exponent": [partial(_corrected, n) for n in ("msd", "alpha")]}
