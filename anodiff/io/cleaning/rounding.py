"""Detect positions that are rounded to whole pixels, and thin the frames if the pixels are coarse.

The fits treat rounding as part of the localisation error, which they assume to be independent from
frame to frame. That holds only if the particle often changes pixel. If most steps are zero, then
successive rounding errors are correlated. *Thinning* keeps one frame in every k, with k just large
enough to make the rounding errors nearly independent again.
"""

from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# To save time, only this many points are examined.
_SAMPLE_POINTS = 100_000

# If more than this fraction of the steps are nonzero, any grid is too fine to matter.
_MAX_NONZERO_FRACTION = 0.98

# Steps below this multiple of the smallest step are one pixel long. It is halfway to two pixels.
_ONE_PIXEL_LIMIT = 1.5

# A step is on the grid if it is within this many pixels of a whole number, which allows for a
# file's limited digits. More than this fraction of the nonzero steps must be on the grid.
_GRID_TOLERANCE = 0.05
_MIN_ON_GRID_FRACTION = 0.95

# If a larger fraction of the steps are zero, successive rounding errors correlate by over 0.01.
_MAX_ZERO_FRACTION = 0.63

# The values of k that are tried go up to this limit, and leave a track at least this many points.
_MAX_THINNING = 64
_MIN_POINTS_TO_TRY = 4

# Thinning is of use only if it leaves a track this many points. A few steps, most of which are
# zero, are too far from Gaussian.
_MIN_POINTS_AFTER_THINNING = 10

# If the fraction of zero steps falls by less than this at the longest lag, the particles are
# immobile, and thinning would change nothing.
_MIN_ZERO_FRACTION_DROP = 0.02


class ThinnedTracks(NamedTuple):
    """The result of `thinned_if_coarse`."""

    tracks: Tracks  # the frames to use
    pixel: float  # the size of a pixel in the unit of the positions, or 0 if no rounding shows
    findings: list[Finding]  # reports of the rounding and the thinning
    is_usable: bool  # False if the pixels are too coarse for tracks of this length


def pixel_of(tracks: Tracks) -> float:
    """Return the grid to which the positions are rounded, or 0 if none is coarse enough to show."""
    sizes = _displacement_sizes(tracks, lag=1)
    nonzero = sizes[sizes > 0]
    if len(nonzero) == 0 or len(nonzero) > _MAX_NONZERO_FRACTION * len(sizes):
        return 0.0

    is_one_pixel = nonzero < _ONE_PIXEL_LIMIT * nonzero.min()
    pixel = np.median(nonzero[is_one_pixel])

    in_pixels = nonzero / pixel
    is_on_grid = np.abs(in_pixels - in_pixels.round()) < _GRID_TOLERANCE
    if is_on_grid.mean() > _MIN_ON_GRID_FRACTION:
        return float(pixel)
    return 0.0


def thinned_if_coarse(tracks: Tracks) -> ThinnedTracks:
    """Thin the frames if the positions are rounded to pixels that are large beside the steps."""
    pixel = pixel_of(tracks)
    if pixel == 0:
        return ThinnedTracks(tracks, pixel, findings=[], is_usable=True)

    findings = [Finding("whole_pixels", {"size": pixel})]
    thinning = _choose_thinning(tracks)
    if thinning is None:
        return ThinnedTracks(tracks, pixel, findings, is_usable=False)

    if thinning > 1:
        findings.append(Finding("thinned", {"count": thinning}))
        tracks = tracks.subsample_frames(tracks.stride() * thinning)
    return ThinnedTracks(tracks, pixel, findings, is_usable=True)


def _choose_thinning(tracks: Tracks) -> int | None:
    """Return the smallest adequate k, or None if the tracks are too short for any."""
    length = tracks.usual_length
    max_thinning = np.clip(length // _MIN_POINTS_TO_TRY, 1, _MAX_THINNING)

    zero_fractions = []
    for thinning in range(1, max_thinning + 1):
        zero_fraction = np.mean(_displacement_sizes(tracks, lag=thinning) == 0)
        if zero_fraction <= _MAX_ZERO_FRACTION:
            if thinning == 1 or length >= _MIN_POINTS_AFTER_THINNING * thinning:
                return thinning
            return None
        zero_fractions.append(zero_fraction)

    are_immobile = zero_fractions[-1] > zero_fractions[0] - _MIN_ZERO_FRACTION_DROP
    if max_thinning > 1 and are_immobile:
        return 1
    return None


def _displacement_sizes(tracks: Tracks, lag: int) -> Array:
    """Return the absolute displacements over `lag` points along every axis, as one flat array."""
    positions = tracks.positions[:_SAMPLE_POINTS]
    track_index = tracks.track_index[:_SAMPLE_POINTS]
    in_same_track = track_index[lag:] == track_index[:-lag]
    sizes = np.abs(positions[lag:] - positions[:-lag])[in_same_track]
    return sizes[~np.isnan(sizes)]
