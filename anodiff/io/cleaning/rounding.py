"""Positions in whole pixels. Rounding is plain noise only if a step often leaves its pixel."""

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding

# With more steps of zero than this, two rounding errors correlate by over a hundredth.
_MOST_ZEROS = 0.63
_ENOUGH_STEPS = 100_000


def pixel_of(tracks: Tracks) -> float:
    """Return the grid to which the positions are rounded, or 0 if none is coarse enough to show."""
    sizes = _sizes(tracks, 1)
    if not (moved := sizes[sizes > 0]).size or len(moved) > 0.98 * len(sizes):
        return 0.0
    pixel = np.median(moved[moved < 1.5 * moved.min()])
    return float(pixel) * bool(
        np.mean(np.abs(moved / pixel - np.round(moved / pixel)) < 0.05) > 0.95
    )


def thinned_if_coarse(tracks: Tracks) -> tuple[Tracks, float, list[Finding], bool]:
    """Return the frames to use, the pixel or 0, what was found, and whether thinning is enough."""
    if not (pixel := pixel_of(tracks)):
        return tracks, pixel, [], True
    findings, thinning = [Finding("whole_pixels", {"size": pixel})], _thinning_for(tracks)
    if thinning and thinning > 1:
        findings.append(Finding("thinned", {"count": thinning}))
        tracks = tracks.subsample_frames(tracks.stride() * thinning)
    return tracks, pixel, findings, bool(thinning)


def _thinning_for(tracks: Tracks) -> int | None:
    """Return how many steps of rounded tracks to take as one. None if the tracks are too short."""
    length = tracks.usual_length
    for thinning in range(1, np.clip(length // 4, 1, 64) + 1):
        zeros = np.mean(_sizes(tracks, thinning) == 0)
        if zeros <= _MOST_ZEROS:
            # A few steps, most of them zero, are too far from Gaussian.
            return thinning if thinning == 1 or length >= 10 * thinning else None
    # If they are no rarer at a long lag, the tracks do not move.
    return 1 if thinning > 1 and zeros > np.mean(_sizes(tracks, 1) == 0) - 0.02 else None


def _sizes(tracks: Tracks, lag: int) -> np.ndarray:
    positions, track_index = tracks.positions[:_ENOUGH_STEPS], tracks.track_index[:_ENOUGH_STEPS]
    sizes = np.abs(positions[lag:] - positions[:-lag])[track_index[lag:] == track_index[:-lag]]
    return sizes[~np.isnan(sizes)]
