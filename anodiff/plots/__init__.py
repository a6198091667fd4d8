"""Plotting helpers for the book, and the style that all the package's figures share.

- `style`: the colours and matplotlib settings, error bands, and logarithmic axes.
- `tables`: tables of scores, as text with sampling errors or as a heat map.
- `confusion`: the confusion matrix of a classifier.
- `flipbook`: a figure with a slider, which needs no running Python.

Figures of a particular result are drawn by the folder that computes that result.
"""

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
