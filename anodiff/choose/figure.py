"""The figure of an identification."""

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from anodiff.fit.curve import msd_and_fit
from anodiff.fit.motion import Fitter
from anodiff.plots.style import COLOURS, STYLE, logarithmic
from anodiff.tracks.units import as_printed


def draw(fitter: Fitter, candidates: pd.DataFrame, title: str) -> Figure:
    """Set the MSD beside those of tracks simulated from the first candidates."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(6, 3.2))
        figure.suptitle(title, fontsize="medium")
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        if not fitter.enough:
            return figure
        tracks = fitter.used
        for name in candidates.dropna(subset="fits").index[:3]:
            table = msd_and_fit(tracks, fitter.fit(name))
            left.plot(table["lag"], table["fit"], color=COLOURS[name], label=name)
        table = msd_and_fit(tracks, fitter.fit(candidates.index[0]))
        errors = 2 * table["standard_error"].fillna(0)
        left.errorbar(table["lag"], table["msd"], errors, fmt="ko", lw=0.8, label="measured")
        left.set_xlabel(tracks.calibration.unit("lag ({time})"), parse_math=False)
        left.set_ylabel(as_printed(tracks.calibration.unit("MSD ({space}²)")), parse_math=False)
        logarithmic(left, "xy")
        left.legend(handlelength=1)
        chances = candidates["probability"].iloc[:6]
        bars = right.barh(chances.index, chances, color=[COLOURS[name] for name in chances.index])
        right.bar_label(bars, fmt="%.2f", padding=2)
        right.set(xlabel="probability", xlim=(0, 1.35), xticks=[0, 0.5, 1])
        right.invert_yaxis()
    return figure
