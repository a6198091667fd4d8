"""Lay out the panels of the figures, and turn them into SVG, PDF and PNG.

Drawing is the slowest part of the command. So each panel is painted once, and that one painting is
saved in every format. Its margins are fixed, because to fit them to the text would draw it again.
"""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.image import imsave
from matplotlib.lines import Line2D

from anodiff.plots.style import STYLE
from anodiff.report import curves, output
from anodiff.report.panels import NAMED_AXIS, Painter, Panel
from anodiff.report.results import Results
from anodiff.utils.validation import Array

# Text stays text: a name is never read as a formula, and a drawing program can edit it.
_STYLE: Any = STYLE | {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "figure.constrained_layout.use": False,
}

# The layout of a panel, in inches.
PANEL_WIDTH = 4.2
AXES_HEIGHT = 2.3
LEFT_MARGIN = 0.95
RIGHT_MARGIN = 0.2
TOP_MARGIN = 0.35
BOTTOM_MARGIN = 0.55
ROOM_FOR_TILTED_NAMES = 0.65
ROOM_FOR_COLOUR_BAR = 0.4
LEGEND_ROW_HEIGHT = 0.22

MAX_NAME_FOR_THREE_COLUMNS = 10  # characters; with longer names a legend has two columns
N_SUMMARY_PANELS = 4


class Drawing(NamedTuple):
    """A figure of the report.

    Attributes
    ----------
    panels : list of str
        Each panel as SVG.
    contents : set of str
        The optional elements that were drawn, for the caption.
    is_check : bool
        Whether the figure checks the model, as opposed to showing a result.
    """

    panels: list[str]
    contents: set[str]
    is_check: bool


class Figures:
    """All the figures of one analysis."""

    def __init__(self, results: Results) -> None:
        self.tables = curves.figure_tables(results)
        self.shown = curves.shown_figures(results, self.tables)
        self.n_conditions = len(results.conditions)
        painter = Painter(results)
        self.are_cells = painter.are_cells
        self.panels = {name: painter.panels(name, table) for name, table in self.tables.items()}

    @property
    def summary_panels(self) -> list[tuple[str, int]]:
        """The figure and place of each panel of the summary: first panels before second ones."""
        names = list(self.shown) or ["paths"]
        places = [(name, place) for name in names for place in range(len(self.panels[name]))]
        places.sort(key=lambda each: each[1])
        # Each condition's paths of cells have their own panel, which matters more than a check.
        if self.are_cells:
            places.sort(key=lambda each: self.shown.get(each[0], False))
        return places[:N_SUMMARY_PANELS]

    @mpl.rc_context(_STYLE)
    def summary(self) -> Figure:
        """Return the main panels in one figure."""
        chosen = self.summary_panels
        n_rows = math.ceil(len(chosen) / 2)
        figure = Figure(figsize=(2 * PANEL_WIDTH, 3.5 * n_rows), layout="constrained")
        for index, (name, place) in enumerate(chosen):
            _paint(self.panels[name][place], figure.add_subplot(n_rows, 2, index + 1))
        _number_illegible_names(figure)
        return figure

    @mpl.rc_context(_STYLE)
    def render(self) -> tuple[dict[str, bytes], dict[str, Drawing]]:
        """Return the content of each file by its path, and the report's figures in their order."""
        files = {}
        svgs = {}
        pixels = dict.fromkeys(self.summary_panels, np.empty(0))
        for name, panels in self.panels.items():
            figures = [_as_figure(panel) for panel in panels]
            svgs[name] = [_as_svg(figure) for figure in figures]

            pdf = io.BytesIO()
            with PdfPages(pdf) as pages:
                for place, figure in enumerate(figures):
                    _number_illegible_names(figure)
                    pages.savefig(figure)
                    if (name, place) in pixels:
                        pixels[name, place] = _as_pixels(figure)

            files[f"figures/{name}.pdf"] = pdf.getvalue()
            files[f"figures/{name}.svg"] = _joined_svg(svgs[name]).encode()
            files[f"figures/{name}.csv"] = output.as_csv(self.tables[name])
        files[output.SUMMARY] = _joined_png(list(pixels.values()))

        drawings = {}
        for name, is_check in self.shown.items():
            contents = curves.contents(name, self.tables[name], self.n_conditions)
            drawings[name] = Drawing(svgs[name], contents, is_check)
        return files, drawings


def _as_figure(panel: Panel) -> Figure:
    """Paint a panel on a figure of its own, which is as tall as its legend requires."""
    n_legend_rows = math.ceil(len(panel.legend) / _legend_columns(panel.legend))
    if panel.legend_title:
        n_legend_rows += 1
    bottom = _room_under_axes(panel) + n_legend_rows * LEGEND_ROW_HEIGHT
    height = bottom + AXES_HEIGHT + TOP_MARGIN
    axes_width = PANEL_WIDTH - LEFT_MARGIN - RIGHT_MARGIN
    if panel.has_colour_bar:
        axes_width -= ROOM_FOR_COLOUR_BAR

    figure = Figure(figsize=(PANEL_WIDTH, height))
    box = (
        LEFT_MARGIN / PANEL_WIDTH,
        bottom / height,
        axes_width / PANEL_WIDTH,
        AXES_HEIGHT / height,
    )
    _paint(panel, figure.add_axes(box))
    return figure


def _room_under_axes(panel: Panel) -> float:
    return BOTTOM_MARGIN + (ROOM_FOR_TILTED_NAMES if panel.has_tilted_names else 0)


def _legend_columns(handles: Sequence[Line2D]) -> int:
    longest = max((len(str(handle.get_label())) for handle in handles), default=0)
    return 3 if longest <= MAX_NAME_FOR_THREE_COLUMNS else 2


def _paint(panel: Panel, ax: Axes) -> None:
    """Paint a panel, with its legend under the axes, where it covers nothing."""
    panel.paint(ax)
    # Fixing the title's height spares matplotlib from measuring all the ticks in order to place it.
    ax.set_title(ax.get_title(), y=1)
    if not panel.legend:
        return

    # Matplotlib fills a legend column by column, but it is read row by row.
    n_columns = _legend_columns(panel.legend)
    handles = [handle for column in range(n_columns) for handle in panel.legend[column::n_columns]]
    # The labels are passed separately, or matplotlib would hide one that starts with "_".
    ax.legend(
        handles,
        [str(handle.get_label()) for handle in handles],
        title=panel.legend_title or None,
        ncols=n_columns,
        loc="upper center",
        bbox_to_anchor=(0.4, -_room_under_axes(panel) / AXES_HEIGHT),
        borderaxespad=0,
        borderpad=0,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=1,
    )


def _as_svg(figure: Figure) -> str:
    svg = io.StringIO()
    with warnings.catch_warnings():  # a browser draws an SVG's text, in fonts of its own
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(svg, format="svg")
    return svg.getvalue()


def _as_pixels(figure: Figure) -> Array:
    """Return the figure as an array of shape (height, width, 4)."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def _joined_png(images: list[Array]) -> bytes:
    """Put images of one width on a white page, two to a row."""
    height = max(image.shape[0] for image in images)
    width = images[0].shape[1]
    n_rows = math.ceil(len(images) / 2)
    page = np.full((n_rows * height, min(len(images), 2) * width, 4), 255, np.uint8)
    for index, image in enumerate(images):
        row, column = divmod(index, 2)
        top, left = row * height, column * width
        page[top : top + len(image), left : left + width] = image

    png = io.BytesIO()
    imsave(png, page, format="png")
    return png.getvalue()


def _joined_svg(panels: list[str]) -> str:
    """Nest SVG drawings in one, two to a row, each scaled to a cell of 100 by 100."""
    if len(panels) == 1:
        return panels[0]

    cells = []
    for index, panel in enumerate(panels):
        row, column = divmod(index, 2)
        placed = rf'<svg\1 x="{100 * column}" y="{100 * row}" width="100" height="100"'
        # This drops the XML header, and replaces the drawing's own size.
        cells.append(re.sub(r'(?s).*?<svg(.*?) width="\S+" height="\S+"', placed, panel, count=1))
    view_box = f"0 0 200 {100 * math.ceil(len(cells) / 2)}"
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view_box}">{"".join(cells)}</svg>'


def _number_illegible_names(figure: Figure) -> None:
    """Replace names whose letters the font lacks by "name 1" and so on, or they would be boxes."""
    drawable = {chr(code) for code in get_font(findfont("sans")).get_charmap()} | {"\n"}
    replacements: dict[str, str] = {}

    def legible(name: str) -> str:
        if set(name) <= drawable:
            return name
        return replacements.setdefault(name, f"name {len(replacements) + 1}")

    for ax in figure.axes:
        if ax.get_gid() == NAMED_AXIS:
            ax.set_xticklabels([legible(tick.get_text()) for tick in ax.get_xticklabels()])
        legend = ax.get_legend()
        legend_texts = [] if legend is None else [*legend.get_texts(), legend.get_title()]
        for text in (ax.title, *legend_texts):
            text.set_text(legible(text.get_text()))
