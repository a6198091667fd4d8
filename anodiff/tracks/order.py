"""Put tracks in a canonical order, which depends only on the tracks themselves.

Several analyses use a sample of a large data set, or draw random numbers for each track. Their
results would change if the user renamed the tracks or sorted the table, unless the tracks were
first put in a fixed order.

That order comes from multiplicative hashing. A track with step sizes s_i at ages t_i, in strides,
gets the key

    key = fractional part of (1000 φ Σ s_i t_i / Σ s_i),

where φ = 0.618... is the reciprocal of the golden ratio. The ratio of sums is the track's mean age,
weighted by its step sizes. It does not depend on the unit of length, the origin or the first
frame. The keys are spread nearly uniformly between 0 and 1, so the first tracks in this order are
in effect a random sample. The sample also stays nearly the same if a few tracks are removed.
"""

from dataclasses import replace

import numpy as np

from anodiff.tracks.container import Tracks
from anodiff.utils.validation import Array

# The fractional parts of this number's multiples are spread evenly between 0 and 1.
_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2

# The mean age is magnified, so that the key depends on its later digits, which are unrelated to
# the kind of motion.
_MAGNIFICATION = 1000

# The keys are rounded, so that the rounding errors of a change of units do not break a tie.
_KEY_DECIMALS = 7


def in_canonical_order(tracks: Tracks) -> Tracks:
    """Sort the tracks by their hash keys, and record their original order in ``places``."""
    if len(tracks) < 2 or len(tracks.track_index) == 0:
        return tracks
    keys = _spread_ties(_hash_keys(tracks), tracks)

    if tracks.places is None:
        tracks = replace(tracks, places=np.arange(len(tracks)))
    return tracks.take(np.argsort(keys))


def _hash_keys(tracks: Tracks) -> Array:
    """Return the key of each track, as the module's docstring defines it."""
    # The size of a step is a weighted sum over the axes. The weights √2, √3 and √4 have irrational
    # ratios, so that different steps in whole pixels have different sizes.
    dim = tracks.positions.shape[1]
    axis_weights = np.sqrt(np.arange(2, 2 + dim))
    distances = np.fmax(np.abs(tracks.steps), 0)  # `fmax` turns the NaN of a missing axis into 0.
    step_sizes = distances @ axis_weights

    ages = tracks.ages() // tracks.strides[tracks.track_index]
    weighted_ages = tracks.reduce_by_track(np.add, step_sizes * ages)
    path_length = tracks.reduce_by_track(np.add, step_sizes)
    mean_age = weighted_ages / np.where(path_length > 0, path_length, 1)

    keys = (_MAGNIFICATION * _INVERSE_GOLDEN_RATIO * mean_age) % 1
    return keys.round(_KEY_DECIMALS)


def _spread_ties(keys: Array, tracks: Tracks) -> Array:
    """Return new keys, in which tracks with equal keys are spread out between 0 and 1.

    Ties are common: every track of one step has the key 0, and short tracks in whole pixels have
    few possible shapes. If tied tracks stayed together, a sample would hold all of them or none.
    """
    _, key_index, multiplicities = np.unique(keys, return_inverse=True, return_counts=True)
    is_tied = (multiplicities[key_index] > 1) & (tracks.n_points > 0)
    tied = np.flatnonzero(is_tied)

    # Rank the tracks in each tie by their first frame, then their end points, then their length.
    # `lexsort` sorts by its last criterion first.
    n_points = tracks.n_points[tied]
    first = tracks.starts[tied]
    last = first + n_points - 1
    end_points = np.hstack([tracks.positions[last], tracks.positions[first]])
    tied = tied[np.lexsort((n_points, *end_points.T, tracks.frames[first], keys[tied]))]
    start_of_tie = keys[tied].searchsorted(keys[tied])
    rank = 1 + np.arange(len(tied)) - start_of_tie

    spread = keys.copy()
    spread[tied] += _INVERSE_GOLDEN_RATIO * rank
    return spread % 1
