"""Give both answers where a step of cleaning may have removed the very motion that was sought."""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import as_printed

_MUCH = 2  # times the diffusivity
_FEWEST_HOPS = 10  # fewer are accidents, however long
_LAG, _ENOUGH_POINTS = 10, 50_000
_DOUBTS = {
    "the jumps": "the jumps that were cut may be real hops",
    "that motion": "the unsteady drift that was removed may be the motion of one body",
}


def with_both_answers(cleaned: Tracks, drifting: Tracks | None = None) -> Tracks:
    """Compare the diffusivity with that of the tracks while `drifting`, or else while uncut."""
    if drifting is cleaned:
        return cleaned
    if drifting is None and (cleaned.cuts is None or cleaned.cuts.sum() < _FEWEST_HOPS):
        return cleaned
    raw, what = (
        (drifting, "that motion") if drifting else (replace(cleaned, cuts=None), "the jumps")
    )
    lag = min(_LAG, max(cleaned.usual_length // 4, 1))
    before, after = (_diffusivity(tracks.sample(_ENOUGH_POINTS), lag) for tracks in (raw, cleaned))
    if not before > _MUCH * after > 0:
        return cleaned
    scale = cleaned.calibration
    values = {"doubt": _DOUBTS[what], "what": what, "raw": before, "cleaned": after}
    values |= {"lag": lag * cleaned.stride() * scale.interval, "time": scale.time}
    values["time"] = "frames" if scale.time == "frame" else scale.time
    values["unit"] = as_printed(scale.unit("{space}^2/{time}"))
    return replace(cleaned, findings=(*cleaned.findings, Finding("cleaning_matters", values)))


def _diffusivity(tracks: Tracks, lag: int) -> float:
    """Return D from the variance of displacements over `lag` points, free of any steady drift."""
    pieces = tracks.split_at_cuts()[0]
    within = pieces.track_index[lag:] == pieces.track_index[:-lag]
    if not within.any():
        return np.nan
    frames = (pieces.frames[lag:] - pieces.frames[:-lag])[within]
    moves = np.nan_to_num(pieces.positions[lag:] - pieces.positions[:-lag])[within]
    moves -= np.outer(frames, moves.sum(axis=0) / max(frames.sum(), 1))
    return float(np.mean(moves**2) / (2 * max(frames.mean(), 1) * tracks.calibration.interval))
