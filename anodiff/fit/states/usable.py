"""Set aside what would pass for a state: repeated frames, coarse pixels, and an unlike axis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.io.cleaning.rounding import thinned_if_coarse
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding, left_out
from anodiff.utils.validation import Array


def usable(tracks: Tracks) -> tuple[Tracks, Array, bool]:
    """Return the tracks with their findings, the axes to use, and whether states can be sought."""
    codes = tracks.problems(0)
    tracks, _, rounding, enough = thinned_if_coarse(tracks.keep_tracks(codes == ""))
    findings = left_out(codes) + rounding
    if not (enough := enough and int(np.sum(tracks.intervals > 0)) >= 20):
        findings.append(Finding("too_few_steps"))
    if not (axes := alike_axes(tracks)).all():
        used = " and ".join(np.array(tracks.axes[: len(axes)])[axes])
        findings.append(Finding("unlike_axes", {"used": used}))
    return replace(tracks, findings=(*tracks.findings, *findings)), axes, enough


def alike_axes(tracks: Tracks) -> Array:
    """Mark the most axes whose steps are alike in size; of lone axes, the one that moves most."""
    moves = pd.DataFrame(tracks.positions).groupby(tracks.track_index).diff()
    turns = moves.diff()  # which a flow along one axis does not change
    # Logarithms, so that the slow steps, which noise affects, count as much as the fast ones.
    sizes = np.log((turns**2).where(turns != 0)).groupby(tracks.track_index).mean()
    if len(sizes) < 8 or np.isnan(tracks.positions).any():
        return np.ones(moves.shape[1], bool)
    gaps = [sizes.sub(sizes[axis], axis=0) for axis in sizes]
    alike = np.array([~(gap.mean().abs() > np.maximum(0.25, 4 * gap.sem())) for gap in gaps])
    growth = (moves * (moves + 2 * moves.shift())).mean()  # of the MSD, from one step to two
    return alike[np.lexsort((growth, alike.sum(axis=1)))[-1]]
