"""Set aside the parts of the data that would be mistaken for states.

A repeated frame, positions rounded to coarse pixels, and an axis that is noisier than the others
all give steps of unequal sizes. A hidden Markov model would explain those by a further state.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.io.cleaning.rounding import thinned_if_coarse
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding, left_out
from anodiff.utils.validation import Array

# With fewer steps only one state is fitted, as two states already have about ten parameters.
MIN_STEPS = 20
# Axes are compared by a standard error between tracks, which is unreliable with fewer tracks.
MIN_TRACKS_TO_COMPARE_AXES = 8
# Dropping an axis loses data, so its difference must be both large and certain. The log of its
# variance must differ by this much, which is a factor of 1.28, ...
MIN_LOG_VARIANCE_DIFFERENCE = 0.25
# ... and by this many standard errors.
MIN_STANDARD_ERRORS = 4


class UsableData(NamedTuple):
    """The data in which states are sought."""

    tracks: Tracks  # Their findings say what was set aside.
    axes: Array  # True for each axis that is to be used.
    has_enough_steps: bool  # Whether more than one state can be sought.


def usable_data(tracks: Tracks) -> UsableData:
    """Drop tracks with repeated frames, thin coarsely rounded ones, and choose the axes."""
    exclusion_codes = tracks.problems(0)
    tracks = tracks.keep_tracks(exclusion_codes == "")
    tracks, _, rounding_findings, enough_after_thinning = thinned_if_coarse(tracks)
    findings = [*tracks.findings, *left_out(exclusion_codes), *rounding_findings]

    n_steps = int(np.sum(tracks.intervals > 0))
    has_enough_steps = enough_after_thinning and n_steps >= MIN_STEPS
    if not has_enough_steps:
        findings.append(Finding("too_few_steps"))

    axes = alike_axes(tracks)
    if not axes.all():
        axis_names = np.array(tracks.axes[: len(axes)])
        findings.append(Finding("unlike_axes", {"used": " and ".join(axis_names[axes])}))

    return UsableData(replace(tracks, findings=tuple(findings)), axes, has_enough_steps)


def alike_axes(tracks: Tracks) -> Array:
    """Return a mask of the largest group of axes whose steps are alike in size.

    If no two axes are alike, the mask selects the axis whose MSD grows fastest. If there are too
    few tracks to tell, or some coordinates are missing, it selects all the axes.
    """
    steps = pd.DataFrame(tracks.positions).groupby(tracks.track_index).diff()
    # The change from one step to the next is not affected by a flow along one axis.
    changes = steps.diff()
    # On a log scale the short steps, which noise affects most, count as much as the long ones.
    log_squares = np.log((changes**2).where(changes != 0))
    log_sizes = log_squares.groupby(tracks.track_index).mean()

    n_axes = steps.shape[1]
    if len(log_sizes) < MIN_TRACKS_TO_COMPARE_AXES or np.isnan(tracks.positions).any():
        return np.ones(n_axes, bool)

    alike = np.empty((n_axes, n_axes), bool)
    for axis in range(n_axes):
        differences = log_sizes.sub(log_sizes[axis], axis=0)
        threshold = np.maximum(MIN_LOG_VARIANCE_DIFFERENCE, MIN_STANDARD_ERRORS * differences.sem())
        # A difference that cannot be estimated is NaN, and counts as no difference.
        alike[axis] = ~(differences.mean().abs() > threshold)

    group_sizes = alike.sum(axis=1)
    msd_growth = (steps * (steps + 2 * steps.shift())).mean()  # MSD(2) - MSD(1)
    ranking = np.lexsort((msd_growth, group_sizes))
    return alike[ranking[-1]]
