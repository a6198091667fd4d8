"""Test whether some particles are at rest as recorded, although the tracks have a common motion.

A drifting stage moves every particle, including those that are at rest in the sample. So if stuck
beads, or motors during their pauses, stay still in the image, the stage is not drifting.

Each track is divided into windows of time. In one window, let d be the track's displacement, and c
the common displacement. If the stage drifts, d is c plus the particle's own motion, so the
distribution of d is symmetric about c and falls away from there. Particles at rest add a peak at
d = 0. The test looks for that peak by comparing kernel density estimates at five places::

                        o beside
                        |
      o--------o--------o-----------------o---->  direction of c
    rest    halfway   common            mirror
    d = 0   d = c/2   d = c             d = 2c

There is a peak if the density at rest meets two conditions:

1. It exceeds the density beside the common motion. Swimmers on a drifting stage make a ring around
   c, which may pass through 0 but is no denser there than elsewhere.
2. It exceeds the density at the common motion, as it does if at most half of the particles move.
   If more do, the peak is lower, and it is enough to exceed the density halfway or at the mirror
   image. Those two comparisons need an accurate c, so they are made only for a steady motion.

The windows of one track are not independent, so each comparison is a paired t test in which a
track is one observation. Several lengths of window are tried, because a window must be long enough
for the common motion to exceed the noise, but no longer than a pause.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from anodiff.io.cleaning.common_motion import sum_by_group, unit_vectors
from anodiff.utils.validation import Array

# A window has at least this many steps. A particle may seem to rest for a step or two merely
# because the camera repeated a frame, or the tracker repeated a position.
_MIN_WINDOW_STEPS = 4

# The radius of the Epanechnikov kernel, as a fraction of |c|. It is the largest at which no
# displacement counts both as rest and as the common motion.
_KERNEL_RADIUS = 0.5

# The confidence level of each one-sided t test. It is high because many tests are made.
_CONFIDENCE = 0.995

# The peak must hold at least this fraction of the data. A smaller one may come from hot pixels or
# from dirt on the camera, which stay still even if the stage drifts.
_MIN_FRACTION_AT_REST = 0.02

# A common motion is steady if its net displacement is at least this fraction of its path length.
_MIN_STRAIGHTNESS = 0.9


class _Windows(NamedTuple):
    """Runs of consecutive steps within the tracks. Each array has one row for each window."""

    track: Array
    n_steps: Array
    displacement: Array  # d, with shape (n_windows, dim)
    common: Array  # c, with the same shape
    common_path_length: Array  # equal to |c| if the common motion is straight


class _Densities(NamedTuple):
    """Each track's contribution to the density at each place. Each array has shape (n_tracks,).

    A density sums to at most 1 over the tracks, if every displacement is exactly at its place.
    """

    rest: Array
    halfway: Array
    common: Array
    mirror: Array
    beside: Array


def some_are_at_rest(track: Array, steps: Array, common: Array) -> bool:
    """Test whether some tracks, or parts of tracks, stay still while the others move on.

    Parameters
    ----------
    track : integer array of shape (n_steps,)
        The track of each step, numbered 0, 1, 2, ... The steps are in order of track and time.
    steps, common : arrays of shape (n_steps, dim)
        The steps as recorded, and the part of each that the common motion explains.
    """
    if not common.any():
        return False

    path_length = np.linalg.norm(common, axis=1).sum()
    is_steady = np.linalg.norm(common.sum(axis=0)) >= _MIN_STRAIGHTNESS * path_length

    # If positions are rounded to whole pixels, a particle seems to rest until it has drifted by
    # one pixel. That distance is the shortest step that is not zero.
    resolution = np.abs(steps[steps != 0]).min()

    for windows in _windows_of_each_length(track, steps, common):
        density = _estimate_densities(windows, resolution, n_tracks=track[-1] + 1)
        if not _exceeds(density.rest, density.beside):
            continue
        references = [density.common]
        if is_steady:
            references += [density.halfway, density.mirror]
        if any(_exceeds(density.rest, reference) for reference in references):
            return True
    return False


def _windows_of_each_length(track: Array, steps: Array, common: Array) -> Iterator[_Windows]:
    """Divide the tracks into windows, and double their length until each track is one window.

    The last window of a track may be shorter than the others.
    """
    steps_per_track = np.bincount(track)
    first_step = steps_per_track.cumsum() - steps_per_track
    place_in_track = np.arange(len(track)) - first_step[track]
    common_step_lengths = np.linalg.norm(common, axis=1)

    length = _MIN_WINDOW_STEPS
    while length < 2 * steps_per_track.max():
        begins_window = place_in_track % length == 0
        window = begins_window.cumsum() - 1
        yield _Windows(
            track=track[begins_window],
            n_steps=np.bincount(window),
            displacement=sum_by_group(window, steps),
            common=sum_by_group(window, common),
            common_path_length=np.bincount(window, common_step_lengths),
        )
        length *= 2


def _estimate_densities(windows: _Windows, resolution: float, n_tracks: int) -> _Densities:
    """Estimate the density of d / |c|, from the windows in which |c| exceeds `resolution`."""
    distance = np.linalg.norm(windows.common, axis=1)
    is_used = (distance > resolution) & (windows.n_steps >= _MIN_WINDOW_STEPS)

    # Windows are weighted by |c|^2. If the stage hardly moves in a window, or comes back to where
    # it was, a particle may seem to rest in spite of the drift, so that window counts for little.
    weights = distance[is_used] ** 2 / np.sum(windows.common_path_length**2)

    # Resolve each displacement along and across the common motion, in units of |c|.
    scaled = windows.displacement[is_used] / distance[is_used, None]
    along = np.vecdot(scaled, unit_vectors(windows.common[is_used]))
    across = np.sqrt(np.maximum(np.vecdot(scaled, scaled) - along**2, 0))

    def density_at(place_along: float, place_across: float) -> Array:
        squared_offset = (along - place_along) ** 2 + (across - place_across) ** 2
        kernel = np.maximum(1 - squared_offset / _KERNEL_RADIUS**2, 0)
        return np.bincount(windows.track[is_used], weights * kernel, minlength=n_tracks)

    # `across` has no sign, so the last estimate adds up both sides of the common motion.
    return _Densities(
        rest=density_at(0, 0),
        halfway=density_at(0.5, 0),
        common=density_at(1, 0),
        mirror=density_at(2, 0),
        beside=density_at(1, 1) / 2,
    )


def _exceeds(first: Array, second: Array) -> bool:
    """Test, by a paired t test over the tracks, whether the first density is the greater."""
    differences = first - second
    excess = differences.sum()
    if excess < _MIN_FRACTION_AT_REST:
        return False

    n_tracks = len(differences)
    standard_error = np.sqrt(n_tracks * differences.var(ddof=1))
    return bool(excess > stdtrit(n_tracks - 1, _CONFIDENCE) * standard_error)
