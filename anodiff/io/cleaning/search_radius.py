"""Detect a tracker's search radius: the distance beyond which it links no two positions.

A search radius that is too small truncates the distribution of the steps, so that the longest steps
crowd against it. Without truncation, the squared lengths of Gaussian steps have an exponential
tail. Sort them so that r_1 >= r_2 >= ... . The *normalised spacings*

    d_k = k * (r_k - r_(k+1))

are then independent, and all have the same exponential distribution (Rényi 1953). The ratio of the
means of two groups of spacings therefore has an F distribution. A one-sided F test asks whether the
first few spacings are too small beside the rest.

References
----------
Rényi (1953). On the theory of order statistics. Acta Mathematica Academiae Scientiarum
Hungaricae 4, 191–231.
"""

import numpy as np
from scipy.special import fdtr

from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# The first 10 spacings are compared with the next 190. More would make the test more powerful, but
# would reach further from the limit, and out of the exponential tail.
_N_TOP_SPACINGS = 10
_MAX_SPACINGS = 200

# In a small data set, only the longest quarter of the steps count as the tail.
_STEPS_PER_SPACING = 4

# With fewer spacings than this, there are too few with which to compare the first.
_MIN_SPACINGS = 4 * _N_TOP_SPACINGS

# The significance level. A false detection is rare even in an experiment of 200 movies.
_TEST_LEVEL = 1e-4

# Positions in whole pixels give ties, which invalidate the test. A spacing is a tie if it is below
# this fraction of the largest squared step, and at least this fraction must not be ties.
_TIE_TOLERANCE = 1e-9
_MIN_UNTIED_FRACTION = 0.8

# A step is just beyond the limit if its square is less than this multiple of r_1.
_JUST_BEYOND = 2


def find_search_radius(tracks: Tracks) -> float | None:
    """Return the search radius in the unit of the positions, or None if the steps show none."""
    if len(tracks.track_index) < _STEPS_PER_SPACING * _MIN_SPACINGS:
        return None

    # fmax replaces the NaN of an axis that a track lacks by 0. The product sums over the axes.
    dim = tracks.steps.shape[1]
    squares = np.fmax(tracks.steps**2, 0) @ np.ones(dim)

    # Use only the steps that span no gap, and at which the track has not been cut.
    stride = tracks.stride()
    uncut_squares = squares[tracks.links == stride]
    n_spacings = min(_MAX_SPACINGS, len(uncut_squares) // _STEPS_PER_SPACING)
    if n_spacings < _MIN_SPACINGS:
        return None

    n_longest = n_spacings + 1
    longest = np.partition(uncut_squares, -n_longest)[-n_longest:]
    descending = np.sort(longest)[::-1]
    if not _is_truncated(descending):
        return None

    # If the tracker did link steps just beyond the limit, the limit comes from cutting jumps.
    limit = descending[0]
    relative_squares = squares[tracks.intervals == stride] / limit
    if np.any((relative_squares > 1) & (relative_squares < _JUST_BEYOND)):
        return None
    return float(np.sqrt(limit))


def _is_truncated(descending: Array) -> bool:
    """Test whether the largest squared steps, given in descending order, crowd against a limit."""
    ranks = np.arange(1, len(descending))
    spacings = -np.diff(descending) * ranks
    is_untied = spacings > _TIE_TOLERANCE * descending[0]
    if is_untied.mean() < _MIN_UNTIED_FRACTION:
        return False

    # An exponential variable is proportional to a chi-square with two degrees of freedom.
    top = spacings[:_N_TOP_SPACINGS]
    rest = spacings[_N_TOP_SPACINGS:]
    p_value = fdtr(2 * len(top), 2 * len(rest), top.mean() / rest.mean())
    return bool(p_value < _TEST_LEVEL)
