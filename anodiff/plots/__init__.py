"""The book's plotting helpers, and the figure that ``anodiff analyze`` writes."""

from anodiff.plots.confusion import confusion
from anodiff.plots.flipbook import flipbook
from anodiff.plots.style import COLOURS, band, log_axis, mean_band, shades, use_style
from anodiff.plots.tables import plus_minus, score_map

__all__ = [
    "COLOURS",
    "band",
    "confusion",
    "flipbook",
    "log_axis",
    "mean_band",
    "plus_minus",
    "score_map",
    "shades",
    "use_style",
]
