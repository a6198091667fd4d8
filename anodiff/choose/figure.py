"""The figure of an identification: the MSD with its fits, and the probability of each motion."""

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from anodiff.fit.curve import msd_and_fit
from anodiff.fit.motion import Fitter
from anodiff.plots.style import COLOURS, STYLE, logarithmic
from anodiff.tracks.units import as_printed

N_CURVES = 3  # more fitted curves could not be told apart
N_BARS = 6  # the remaining motions have almost no probability

# The full names are too long for a legend. The ordinary motions' codes are words already.
_SHORT_NAMES = {
    "brownian": "Brownian",
    "fbm": "FBM",
    "attm": "ATTM",
    "ctrw": "CTRW",
    "lw": "Lévy walk",
    "sbm": "SBM",
}


def draw_identification(fitter: Fitter, candidates: pd.DataFrame, title: str) -> Figure:
    """Return the figure. Its panels are empty if there are too few steps to fit."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(6, 3.2))
        figure.suptitle(title, fontsize="medium")
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        if fitter.has_enough_steps:
            _draw_msds(left, fitter, candidates)
            _draw_probabilities(right, candidates["probability"].iloc[:N_BARS])
    return figure


def _draw_msds(ax: Axes, fitter: Fitter, candidates: pd.DataFrame) -> None:
    """Draw the measured MSD, and the MSDs of tracks simulated from the leading candidates."""
    tracks = fitter.usable_tracks
    tested_motions = candidates.dropna(subset="fits").index
    for motion in tested_motions[:N_CURVES]:
        curve = msd_and_fit(tracks, fitter.fit(motion))
        label = _SHORT_NAMES.get(motion, motion)
        ax.plot(curve["lag"], curve["fit"], color=COLOURS[motion], label=label)

    measured = msd_and_fit(tracks, fitter.fit(candidates.index[0]))
    errors = 2 * measured["standard_error"].fillna(0)
    ax.errorbar(measured["lag"], measured["msd"], errors, fmt="ko", lw=0.8, label="measured")

    # The units come from the user's file, and must not be read as mathematics.
    ax.set_xlabel(tracks.calibration.unit("lag ({time})"), parse_math=False)
    ax.set_ylabel(as_printed(tracks.calibration.unit("MSD ({space}²)")), parse_math=False)
    logarithmic(ax, "xy")
    ax.legend(handlelength=1)


def _draw_probabilities(ax: Axes, probabilities: pd.Series) -> None:
    labels = [_SHORT_NAMES.get(motion, motion) for motion in probabilities.index]
    colours = [COLOURS[motion] for motion in probabilities.index]
    bars = ax.barh(labels, probabilities, color=colours)
    ax.bar_label(bars, fmt="%.2f", padding=2)
    ax.set(xlabel="probability", xlim=(0, 1.35), xticks=[0, 0.5, 1])
    ax.invert_yaxis()
