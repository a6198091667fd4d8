"""Drop the points that a tracker invented to fill the gaps in a track.

Trackers fill a gap in one of two ways, and each leaves an exact relation between positions:

    linear interpolation:        x[i + 1] - 2 x[i] + x[i - 1] = 0
    holding the last position:   x[i] - x[i - 1] = 0

Measured positions are noisy, and hardly ever satisfy either relation. The method counts the points
that satisfy one to within the file's resolution, and compares the count with the number expected
by chance, which is estimated from the near misses.

Simulations without noise also have straight flights and exact waits, and these must be kept. They
are recognised by the lengths of the steps. Interpolated steps are shorter than other steps, but a
flight is not. The step that follows a held position is longer than others, because it spans the
whole gap, but the step that follows a wait is not.

The *resolution* is the grid to which the file rounds its positions. The *size* of a vector is the
largest magnitude of its components, which suits a rounding error that is bounded along each axis.
"""

from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# Most data sets have no filled gaps. To save time, this many points are examined first, and the
# rest only if these show filling.
_SAMPLE_POINTS = 8000

# The suspect points must number at least this multiple of the count expected by chance, plus a
# few more, which guard against coincidences in small data sets.
_MIN_EXCESS_FACTOR = 4
_MIN_EXCESS_COUNT = 3

# If more than this fraction of the points are suspect, they are taken to be the motion itself.
_MAX_FILLED_FRACTION = 1 / 3

# A near miss lies between one and this many tolerances from the exact relation.
_NEAR_MISS_LIMIT = 3

# The tolerance on the second difference of a straight line has two parts. Rounding usually leaves
# at most one unit of the resolution, and a file's last digits may leave a fraction of the step.
_ROUNDING_TOLERANCE = 1.5
_RELATIVE_TOLERANCE = 0.01

# A step of no more than this many units of the resolution is too coarse to count as straight.
_MIN_STRAIGHT_STEP = 3

# Interpolated steps must be shorter than the other steps by this many standard errors.
_MIN_INTERPOLATED_Z = 1

# The steps after held points must be longer than the others by this many standard errors. More is
# required here, because the centroid of an immobile spot can repeat itself exactly.
_MIN_HELD_Z = 3

# The speed along an interpolated line falls at least as this power of the gap's duration. The
# power is 1/2 for Brownian motion, and 0 for a particle that really runs in a straight line.
_MIN_SLOWING_EXPONENT = 0.2

# Straight stretches have one speed if its logarithm has a smaller standard deviation than this.
# For the length of a Gaussian step, that standard deviation is over 0.48.
_MAX_LOG_SPEED_SCATTER = 0.2

# With fewer straight stretches than this, their speeds say too little to identify them as runs.
_MIN_STRETCHES = 10

# As fractions of a typical step: a difference that is finer than any camera can measure, and a
# resolution that is so coarse that exact relations often hold by chance.
_NEGLIGIBLE_FRACTION = 1e-5
_COARSEST_RESOLUTION = 0.1


class _Steps(NamedTuple):
    """The step that arrives at each point. It is NaN at a track's start and after a gap."""

    displacement: Array  # shape (dim, n_points)
    size: Array
    second_difference: Array  # the size of the change from this step to the next
    track_index: Array
    resolution: float  # NaN if filling cannot be detected, so that no point is within tolerance


def drop_filled_gaps(tracks: Tracks) -> Tracks:
    """Turn interpolated and held points back into gaps, and count them in findings."""
    sample = _describe_steps(tracks, _SAMPLE_POINTS)
    for method, find_filled in (("interpolated", _find_interpolated), ("held", _find_held)):
        if find_filled(sample) is None:
            continue
        is_filled = find_filled(_describe_steps(tracks))
        if is_filled is None:
            continue

        finding = Finding("filled", {"count": int(is_filled.sum()), "how": method})
        tracks = tracks.with_finding(finding, is_filled, "filled_dropped")
        tracks = tracks.select_points(~is_filled)
    return tracks


def _describe_steps(tracks: Tracks, max_points: int | None = None) -> _Steps:
    """Compute the steps to the first `max_points` points, or by default to all the points."""
    track_index = tracks.track_index[:max_points]
    leaving = tracks.steps[:max_points].T
    is_consecutive = tracks.intervals[:max_points] == tracks.strides[track_index]

    # With a column of NaN in front, column i holds the step that arrives at point i.
    dim, n_points = leaving.shape
    padded = np.full((dim, n_points + 1), np.nan)
    np.copyto(padded[:, 1:], leaving, where=is_consecutive)
    arriving = padded[:, :-1]

    # fmax ignores the NaN of an axis that a track lacks.
    size = np.fmax.reduce(np.abs(arriving))
    second_difference = np.fmax.reduce(np.abs(padded[:, 1:] - arriving))
    return _Steps(arriving, size, second_difference, track_index, _estimate_resolution(size))


def _estimate_resolution(step_sizes: Array) -> float:
    """Estimate the grid to which the positions are rounded. Return NaN if it is of no use."""
    sizes = step_sizes[step_sizes > 0]
    sizes.sort()
    n = len(sizes)
    if n == 0:
        return np.nan

    # Only a simulation without noise has many steps that are negligible but not zero.
    first_percentile = sizes[n // 100]
    ninetieth_percentile = sizes[n * 9 // 10]
    if first_percentile < _NEGLIGIBLE_FRACTION * ninetieth_percentile:
        return np.nan

    # Rounded steps differ from zero, and from each other, by at least the resolution if at all.
    median = sizes[n // 2]
    negligible = _NEGLIGIBLE_FRACTION * median
    smallest_size = sizes[sizes.searchsorted(negligible, "right")]
    differences = sizes[1:] - sizes[:-1]
    resolution = differences.min(initial=smallest_size, where=differences > negligible)

    if resolution < _COARSEST_RESOLUTION * median:
        return resolution
    return np.nan


def _find_interpolated(steps: _Steps) -> Array | None:
    """Mark the linearly interpolated points, or return None if there is no evidence of any."""
    tolerance = _ROUNDING_TOLERANCE * steps.resolution + _RELATIVE_TOLERANCE * steps.size
    is_resolved = steps.size > _MIN_STRAIGHT_STEP * steps.resolution
    tolerance = np.where(is_resolved, tolerance, np.nan)

    is_straight = _find_excess_matches(steps.second_difference / tolerance)
    if is_straight is None:
        return None

    are_shorter = _size_z_score(steps, is_straight) < -_MIN_INTERPOLATED_Z
    if are_shorter and not _are_directed_runs(steps.displacement, is_straight):
        return is_straight
    return None


def _find_held(steps: _Steps) -> Array | None:
    """Mark the points that repeat the last position, or return None if there is no evidence."""
    # The tolerance is half the resolution, so that only a step of zero is within it.
    is_repeat = _find_excess_matches(steps.size * (2 / steps.resolution))
    if is_repeat is None:
        return None

    ends_hold = np.roll(is_repeat, 1) & (steps.size > steps.resolution / 2)
    if _size_z_score(steps, ends_hold) > _MIN_HELD_Z:
        return is_repeat
    return None


def _find_excess_matches(deviations: Array) -> Array | None:
    """Mark the points that satisfy a relation, or return None if chance could explain them.

    `deviations` holds each point's deviation from the relation, in units of the tolerance.
    """
    is_match = deviations < 1
    n_matches = np.count_nonzero(is_match)
    n_near_misses = np.count_nonzero(deviations < _NEAR_MISS_LIMIT) - n_matches

    # In one dimension, small deviations are uniformly distributed. In more dimensions the smallest
    # are rarer, so this estimate is conservative. Adding 1 keeps it above zero.
    n_by_chance = (n_near_misses + 1) / (_NEAR_MISS_LIMIT - 1)

    min_matches = _MIN_EXCESS_COUNT + _MIN_EXCESS_FACTOR * n_by_chance
    max_matches = _MAX_FILLED_FRACTION * len(deviations)
    if min_matches <= n_matches < max_matches:
        return is_match
    return None


def _size_z_score(steps: _Steps, is_marked: Array) -> float:
    """Return by how many standard errors the marked steps are longer than their tracks' others."""
    is_other = (steps.size > 0) & ~is_marked
    total_size = np.bincount(steps.track_index, np.where(is_other, steps.size, 0))
    n_others = np.bincount(steps.track_index, is_other)
    mean_size = total_size / n_others.clip(1)

    # This measure of size lies between 0 and 1, so that no single step or fast track dominates.
    # The tiny terms here and below prevent division by zero.
    relative_size = steps.size / (steps.size + mean_size[steps.track_index] + 1e-300)
    marked = relative_size[is_marked]
    others = relative_size[is_other]

    total_excess = np.sum(marked - others.mean())
    standard_error = others.std() * np.sqrt(len(marked))
    return total_excess / (standard_error + 1e-9)


def _are_directed_runs(displacement: Array, is_straight: Array) -> bool:
    """Tell whether the straight stretches are real runs, instead of lines drawn across gaps.

    The longer a gap in a diffusive track, the lower the speed along the line that crosses it. The
    stretches are runs if they all have one speed, or if the longer ones are hardly any slower.
    """
    edges = np.flatnonzero(np.diff(is_straight, prepend=False, append=False))
    starts = edges[::2]
    stops = edges[1::2]
    if len(starts) < _MIN_STRETCHES:
        return False

    squared_speed = np.nansum(displacement[:, starts] ** 2, axis=0)
    log_speed = np.log(squared_speed) / 2
    if log_speed.std() < _MAX_LOG_SPEED_SCATTER:
        return True

    # Regress log speed on log duration. The mean of these scores is positive if the slope is above
    # -_MIN_SLOWING_EXPONENT. The tiny term ignores rounding errors when all durations are equal.
    log_duration = np.log(stops - starts + 1)
    log_duration -= log_duration.mean()
    residuals = log_speed - log_speed.mean() + _MIN_SLOWING_EXPONENT * log_duration
    scores = log_duration * residuals
    two_standard_errors = 2 * scores.std() / np.sqrt(len(scores))
    return bool(scores.mean() > two_standard_errors + 1e-9)
