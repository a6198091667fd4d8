"""Warn when cleaning may have removed the very motion that the user wants to measure.

Real hops can look like wrong links, and the motion of one body that carries all the particles can
look like a drifting stage. The data cannot settle which it is. So this sensitivity analysis
estimates the diffusion coefficient before and after a cleaning step, as

    D = (variance of the displacement along one axis over a lag t) / (2 t).

If the step has more than halved D, the finding ``cleaning_matters`` gives both values. A steady
drift does not change the variance, so subtracting one never causes the warning.
"""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import as_printed

# The warning is given if cleaning divides D by more than this. A lower value would warn about more
# of the data sets in which cleaning has simply done its job.
_MAX_RATIO = 2

# Fewer jumps than this are taken to be errors of tracking, however long they are.
_MIN_HOPS = 10

# The lag is this many points, which makes localisation error less important than at one point.
# For short tracks it is a quarter of their length, so that they still give several displacements.
_MAX_LAG = 10
_LAGS_PER_TRACK = 4

# To save time, D is estimated from this many points.
_SAMPLE_POINTS = 50_000


def warn_if_cuts_matter(tracks: Tracks) -> Tracks:
    """Add a finding if the cuts at jumps have greatly reduced the diffusion coefficient."""
    if tracks.cuts is None or tracks.cuts.sum() < _MIN_HOPS:
        return tracks
    uncut = replace(tracks, cuts=None)
    concern = "the jumps that were cut may be real hops"
    return _warn_if_reduced(uncut, tracks, removed="the jumps", concern=concern)


def warn_if_drift_matters(before: Tracks, after: Tracks) -> Tracks:
    """Return `after`, with a finding if subtracting the drift has greatly reduced D."""
    if after.drift is None:
        return after
    concern = "the unsteady drift that was removed may be the motion of one body"
    return _warn_if_reduced(before, after, removed="that motion", concern=concern)


def _warn_if_reduced(before: Tracks, after: Tracks, removed: str, concern: str) -> Tracks:
    """Compare D before and after a step. `removed` and `concern` are phrases for the finding."""
    lag = max(after.usual_length // _LAGS_PER_TRACK, 1)
    lag = min(lag, _MAX_LAG)
    raw = _diffusion_coefficient(before.sample(_SAMPLE_POINTS), lag)
    cleaned = _diffusion_coefficient(after.sample(_SAMPLE_POINTS), lag)
    is_greatly_reduced = cleaned > 0 and raw > _MAX_RATIO * cleaned
    if not is_greatly_reduced:
        return after

    calibration = after.calibration
    values = {
        "doubt": concern,
        "what": removed,
        "raw": raw,
        "cleaned": cleaned,
        "lag": lag * after.stride() * calibration.interval,
        "time": "frames" if calibration.time == "frame" else calibration.time,
        "unit": as_printed(calibration.unit("{space}^2/{time}")),
    }
    finding = Finding("cleaning_matters", values)
    return replace(after, findings=(*after.findings, finding))


def _diffusion_coefficient(tracks: Tracks, lag: int) -> float:
    """Estimate D from the displacements over `lag` points that span no cut, or return NaN."""
    pieces, _ = tracks.split_at_cuts()
    in_same_piece = pieces.track_index[lag:] == pieces.track_index[:-lag]
    if not in_same_piece.any():
        return np.nan

    n_frames = (pieces.frames[lag:] - pieces.frames[:-lag])[in_same_piece]
    displacements = np.nan_to_num(pieces.positions[lag:] - pieces.positions[:-lag])[in_same_piece]

    mean_velocity = displacements.sum(axis=0) / max(n_frames.sum(), 1)
    displacements -= np.outer(n_frames, mean_velocity)

    mean_duration = max(n_frames.mean(), 1) * tracks.calibration.interval
    return float(np.mean(displacements**2) / (2 * mean_duration))
