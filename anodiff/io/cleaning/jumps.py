"""Detect wrong links as outliers among the steps, and cut the tracks there.

A tracker sometimes links two different particles, which gives one step that is far too long. For a
Gaussian step s in `dim` dimensions, with variance sigma^2 along each axis, the statistic

    q = |s|^2 / sigma^2

has a chi-square distribution with `dim` degrees of freedom. A step is a jump if q lies far out in
the upper tail of that distribution.

The difficulty is to choose sigma^2, because particles may differ and may switch to a fast state.
A fast state lasts for several steps, whereas a wrong link does not. A step must therefore be too
long for two robust estimates of the variance: one from the median step of its own track, and one
from the fastest motion that any track sustains for two consecutive steps.

Some motions have long steps of their own. The tracks are left uncut if the long steps come in
bursts, as in annealed transient time motion, or if the particles only rest between them, as in a
continuous-time random walk.

Terms
-----
jump
    A step that is too long to belong to the motion.
reversal
    A step that undoes most of the previous step.
outlier
    A single misplaced point: the track jumps to it and at once returns. Findings call it a leap.
cut
    A mark on a point whose link to the previous point is ignored by all later analyses.

Unless stated otherwise, an array has one entry for each point, with all tracks end to end. The
entry describes the step that *arrives* at the point, and is zero at the start of a track. Thus
`np.roll(x, 1)` refers to the previous step, and `np.roll(x, -1)` to the next. `chdtri(dim, p)` is
the value that a chi-square variable exceeds with probability p, and `chdtrc` is its inverse.
"""

from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, pdtrik

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# The probability that a Gaussian step is taken for a jump. In two dimensions, this corresponds to
# a length of 5.7 standard deviations.
_FALSE_JUMP_PROBABILITY = 1e-7

# Where jumps are common, the threshold is lowered until about this fraction of the detected jumps
# are expected to be ordinary steps.
_FALSE_DISCOVERY_RATE = 0.02

# The median of this many steps gives a track's variance to within a factor of about 2.
_MIN_STEPS = 16

# Such a track has about this many pairs of consecutive steps.
_MIN_PAIRS = _MIN_STEPS - 2

# The median of a shorter track may be a few times too high, so it is divided by this factor.
_SHORT_TRACK_FACTOR = 3

# The median of fewer steps than this may itself be a jump, and is not used.
_MIN_STEPS_FOR_MEDIAN = 6

# A median of this many values is accurate to about 1 %, so larger arrays are subsampled.
_MEDIAN_SAMPLE_SIZE = 10_000

# The MSD across a gap is assumed to grow with this exponent, halfway from Brownian to ballistic.
_GAP_EXPONENT = 1.5

# Steps are clipped at this multiple of the median step. Single precision, which halves the time
# taken, can still hold the square.
_MAX_SCALED_STEP = 1e15

# A step is a reversal if it is this many times longer than the sum of itself and the previous step.
_REVERSAL_RATIO = 2

# A step resembles an adjacent step if it is less than this many times as long.
_NEIGHBOUR_RATIO = 3

# Tracks count as steady if their fastest sustained motion has less than this multiple of their
# own variance. The ideal value is 1, and the rest allows for the sampling error of the medians.
_MAX_STEADY_VARIANCE = 2.5

# A track is exceptional if its fastest pair of steps has this multiple of the squared length that
# the next fastest tracks reach. Gaussian tracks seldom differ so much.
_EXCEPTIONAL_TRACK_RATIO = 3

# At most this fraction of the steps can be wrong links. Any more are part of the motion.
_MAX_JUMP_RATE = 0.05

# The rate of jumps and the sustained variance depend on each other. They are updated in turn this
# many times.
_N_RATE_UPDATES = 3

# The slope of a tail is measured between two ranks in this ratio. A larger ratio would reduce the
# sampling error, but would mix slower motions into the estimate.
_TAIL_RANK_RATIO = 8

# The steps have a heavy tail if halving the threshold on q would multiply the number of jumps by
# more than this. Wrong links lie well beyond the threshold, so their number would change less.
_HEAVY_TAIL_RATIO = 3

# With a heavy tail, q is divided by this factor, so that a jump must be twice as long.
_HEAVY_TAIL_VARIANCE_FACTOR = 4

# Jumps come in bursts if the steps within this many points of them are longer than other steps by
# this many standard deviations, which makes them about a sixth longer.
_BURST_WINDOW = 4
_MIN_BURST_EFFECT = 0.3

# A step is ordinary if a Gaussian step of its track would be longer with at least this probability.
_ORDINARY_STEP_PROBABILITY = 0.01

# A particle is not trapped if its MSD grows by this factor from lag 1 to this lag. The factor is
# about right for very slow subdiffusion (alpha = 0.2) with a localisation error of one step.
_SPREADING_LAG = 4
_MIN_MSD_GROWTH = 1.12


class _ChiSquareLimits(NamedTuple):
    """Squared lengths of a Gaussian step that has variance 1 along each axis."""

    jump: float  # the threshold for a jump
    median: float


def cut_at_jumps(tracks: Tracks) -> Tracks:
    """Drop the outliers, cut the tracks at the remaining jumps, and report both in findings."""
    is_jump = find_jumps(tracks)
    if not is_jump.any():
        return tracks

    is_reversal = _find_reversals(_scaled_steps(tracks))
    is_outlier = _find_outliers(is_reversal, is_jump)
    if is_outlier.any():
        finding = Finding("leaps", {"count": int(is_outlier.sum())})
        tracks = tracks.with_finding(finding, is_outlier, "leap_dropped")
        tracks = tracks.select_points(~is_outlier)
        # Once an outlier is dropped, the points on either side of it are linked normally.
        is_jump = is_jump & ~np.roll(is_outlier, 1)
        is_jump = is_jump[~is_outlier]

    if is_jump.any():
        n_tracks = len(np.unique(tracks.track_index[is_jump]))
        finding = Finding("jumps", {"count": int(is_jump.sum()), "n_tracks": n_tracks})
        tracks = tracks.with_finding(finding, is_jump, "cut")
        tracks = replace(tracks, cuts=is_jump)
    return tracks


def find_jumps(tracks: Tracks) -> Array:
    """Mark the points that are reached by a jump, including both steps of each outlier."""
    dim = tracks.positions.shape[1]
    limits = _chi_square_limits(dim)
    no_jumps = np.zeros(len(tracks.track_index), bool)

    steps = _scaled_steps(tracks)
    squares = _squared_lengths(steps)
    is_nonzero = squares > 0
    n_nonzero = int(np.count_nonzero(is_nonzero))
    if n_nonzero < _MIN_STEPS:
        return no_jumps

    # In most data sets no step is long beside the overall median, and nothing more need be done.
    if squares.max() * limits.median < limits.jump * _median_nonzero(squares):
        return no_jumps

    # Compute the statistic q, first with each track's own variance and then in full.
    n_steps = tracks.reduce_by_track(np.add, is_nonzero.astype(np.int32))
    inverse_variance = limits.median / _median_by_track(tracks, squares, n_steps)
    own_statistic = squares * inverse_variance.astype(np.float32)[tracks.track_index]
    is_reversal = _find_reversals(steps)
    statistic = _jump_statistic(tracks, squares, own_statistic, is_reversal, n_steps)
    if _has_heavy_tail(statistic, n_nonzero, dim):
        statistic /= _HEAVY_TAIL_VARIANCE_FACTOR

    is_jump = statistic > limits.jump
    if not is_jump.any():
        return no_jumps

    # Leave the jumps alone if they seem to be part of the motion.
    is_outlier_step = _find_outlier_steps(is_reversal, is_jump)
    if _come_in_bursts(own_statistic, is_nonzero, is_jump | is_outlier_step):
        return no_jumps

    has_previous_point = np.roll(tracks.intervals >= 0, 1)
    track_has_jump = tracks.reduce_by_track(np.logical_or, is_jump)
    in_track_with_jump = has_previous_point & track_has_jump[tracks.track_index]
    if _rests_exactly(squares[in_track_with_jump]):
        return no_jumps

    is_ordinary = own_statistic < chdtri(dim, _ORDINARY_STEP_PROBABILITY)
    if not _spreads_between_jumps(steps, in_track_with_jump & is_ordinary):
        # The particles are trapped between jumps, and may be hopping. But a hopping particle seldom
        # returns at once, so if most jumps belong to outliers, the outliers are errors.
        if np.sum(is_outlier_step & is_jump) > is_jump.sum() / 2:
            return is_outlier_step
        return no_jumps

    # Where wrong links are common, a somewhat shorter step is also likely to be one.
    probability = _FALSE_DISCOVERY_RATE * is_jump.sum() / n_nonzero
    is_jump = statistic > chdtri(dim, max(_FALSE_JUMP_PROBABILITY, probability))
    return is_jump | _find_outlier_steps(is_reversal, is_jump)


# Steps and their typical sizes


@cache
def _chi_square_limits(dim: int) -> _ChiSquareLimits:
    # Python floats, unlike NumPy's, keep the arrays that they multiply in single precision.
    return _ChiSquareLimits(
        jump=float(chdtri(dim, _FALSE_JUMP_PROBABILITY)), median=float(chdtri(dim, 0.5))
    )


def _scaled_steps(tracks: Tracks) -> Array:
    """Return the step that arrives at each point, with shape (dim, n_points), in single precision.

    A step across a gap is scaled down to the track's usual interval. Each axis is divided by its
    median step, because the axes may differ in their localisation error, as z often does.
    """
    n_points, dim = tracks.positions.shape
    intervals = tracks.intervals[:-1]
    displacements = tracks.steps[:-1].T
    steps = np.zeros((dim, n_points))
    np.copyto(steps[:, 1:], displacements, where=(intervals > 0) & ~np.isnan(displacements))

    gaps = np.flatnonzero(intervals > 1)
    if len(gaps):
        gap_lengths = intervals[gaps] / tracks.strides[tracks.track_index[gaps]]
        steps[:, gaps + 1] /= gap_lengths ** (_GAP_EXPONENT / 2)

    for axis in steps:
        axis /= _median_nonzero(axis)
    steps.clip(-_MAX_SCALED_STEP, _MAX_SCALED_STEP, out=steps)
    return steps.astype(np.float32)


def _squared_lengths(steps: Array) -> Array:
    """Return the squared length of each column of an array with shape (dim, n)."""
    return reduce(np.add, steps * steps)


def _median_nonzero(values: Array) -> float:
    """Return the median magnitude of the nonzero values, or 1 if there are none."""
    nonzero = values[values != 0]
    if not len(nonzero):
        return 1.0

    spacing = 1 + len(nonzero) // _MEDIAN_SAMPLE_SIZE
    magnitudes = np.abs(nonzero[::spacing])
    magnitudes.sort()  # At this size, sorting is faster than np.median.
    n = len(magnitudes)
    return (magnitudes[n // 2] + magnitudes[(n - 1) // 2]) / 2


def _median_by_track(tracks: Tracks, squares: Array, n_steps: Array) -> Array:
    """Return the median of each track's nonzero squared steps, or 1 if it has none.

    `n_steps` is the number of nonzero steps in each track.
    """
    # One sort of 64-bit keys orders the values within every track. The high half of a key is the
    # track, and the low half holds the bits of the value: positive floats sort as their bits do.
    keys = (tracks.track_index << 32) | squares.view(np.int32)
    low_halves = np.sort(keys).astype(np.int32)
    sorted_squares = low_halves.view(np.float32)

    # The zeros come first in each track, so count back from its end.
    last = tracks.starts + tracks.n_points - 1
    lower_middle = sorted_squares[last - n_steps // 2]
    upper_middle = sorted_squares[last - np.maximum(n_steps - 1, 0) // 2]
    return np.where(n_steps > 0, (lower_middle + upper_middle) / 2, 1)


# The test statistic


def _jump_statistic(
    tracks: Tracks, squares: Array, own_statistic: Array, is_reversal: Array, n_steps: Array
) -> Array:
    """Return q: each squared step, divided by the largest variance that could explain it.

    `own_statistic` is the squared step divided by the variance of its own track, and `n_steps` is
    the number of nonzero steps in each track.
    """
    track_length = n_steps[tracks.track_index]
    in_long_track = track_length >= _MIN_STEPS

    # A short track's own variance is unreliable. It may excuse a step that resembles its
    # neighbours, but an isolated long step is judged mainly against the whole data set.
    has_median = track_length >= _MIN_STEPS_FOR_MEDIAN
    short_track_statistic = np.where(has_median, _SHORT_TRACK_FACTOR * own_statistic, np.inf)
    trusts_own_variance = in_long_track | _resembles_neighbour(squares, is_reversal)
    against_track = np.where(trusts_own_variance, own_statistic, short_track_statistic)

    against_data_set = squares / _sustained_variance(tracks, squares, is_reversal)
    statistic = np.minimum(against_track, against_data_set)

    # If every long track keeps a steady step size, no particle switches to a fast state. A long
    # track can then be judged by its own variance alone, however fast the other tracks are.
    long_track_statistic = own_statistic * in_long_track
    relative_variance = _sustained_variance(tracks, long_track_statistic, is_reversal)
    if relative_variance < _MAX_STEADY_VARIANCE:
        statistic = np.maximum(statistic, long_track_statistic / max(relative_variance, 1))
    return statistic


def _resembles_neighbour(squares: Array, is_reversal: Array) -> Array:
    """Mark the steps that have an adjacent step of comparable length, other than by a reversal."""
    previous = np.roll(squares, 1) * ~is_reversal
    following = np.roll(squares * ~is_reversal, -1)
    return _NEIGHBOUR_RATIO**2 * np.maximum(previous, following) > squares


def _sustained_variance(tracks: Tracks, squares: Array, is_reversal: Array) -> float:
    """Estimate the variance per axis of the fastest motion that lasts for two consecutive steps.

    A pair of consecutive steps is represented by the smaller of its two squared lengths, which one
    wrong link cannot make large. The result is infinite if there are too few pairs.
    """
    pair_squares = np.minimum(squares, np.roll(squares, 1))
    is_pair = pair_squares > 0
    pair_squares *= ~is_reversal  # The two steps of an outlier are not sustained motion.

    # One exceptional track must not set the scale, nor may a few in a large data set. The number
    # that can be ignored is 1 for 16 tracks, and 5 for 400.
    fastest_pair = tracks.reduce_by_track(np.maximum, pair_squares)
    max_exceptions = round(np.sqrt(np.count_nonzero(fastest_pair)) / 4)
    reference = np.sort(fastest_pair)[-1 - max_exceptions]
    is_exceptional = fastest_pair > _EXCEPTIONAL_TRACK_RATIO * reference

    is_used = is_pair & ~is_exceptional[tracks.track_index]
    descending = np.sort(pair_squares[is_used])[::-1]
    if len(descending) < _MIN_PAIRS:
        return np.inf

    # Two wrong links sometimes follow each other by chance, so the longest pairs are skipped.
    # Their number has a Poisson distribution, and a high quantile of it is used. A few tracks say
    # little about their fastest motion, so then fewer pairs are skipped and fewer steps are cut.
    if max_exceptions > 1:
        confidence = 0.995
        safety_factor = 2
        jump_rate = _MAX_JUMP_RATE
    else:
        confidence = 0.9
        safety_factor = 1
        jump_rate = _MAX_JUMP_RATE / 2

    # Start from the highest plausible rate of jumps, and lower it to the rate of likely jumps.
    dim = tracks.positions.shape[1]
    n_nonzero = np.count_nonzero(squares > 0)
    likely_jump = chdtri(dim, _FALSE_JUMP_PROBABILITY**0.5)
    for _ in range(_N_RATE_UPDATES):
        expected_double_jumps = len(descending) * jump_rate**2 + 1e-9  # must be positive
        poisson_quantile = pdtrik(confidence, expected_double_jumps)
        n_skipped = safety_factor * int(np.ceil(poisson_quantile))
        variance = _variance_from_tail(descending, n_skipped, dim)
        n_likely_jumps = np.count_nonzero(squares > float(variance * likely_jump))
        jump_rate = min(jump_rate, n_likely_jumps / n_nonzero)

    if variance == 0:
        return np.inf
    return variance


def _variance_from_tail(descending: Array, n_skipped: int, dim: int) -> float:
    """Estimate the variance per axis from the upper tail of the pairs' squared lengths.

    `descending` holds the smaller squared length of each pair, largest first. The first `n_skipped`
    are not used. Two estimates are made, and the larger is returned.
    """
    rank = n_skipped + 1
    value = descending[rank - 1]

    # If all the steps have one variance, a pair exceeds a value with the square of the probability
    # that one step does. Matching that probability to the rank gives the variance.
    step_probability = np.sqrt(rank / len(descending))
    from_quantile = value / chdtri(dim, step_probability)

    # If only some steps are fast, that estimate is too low. But the tail still decays as
    # exp(-value / variance), so its slope gives the variance of the fast steps.
    lower_rank = min(_TAIL_RANK_RATIO * rank, len(descending))
    lower_value = descending[lower_rank - 1]
    from_slope = (value - lower_value) / np.log(lower_rank / rank)
    return float(max(from_quantile, from_slope))


# Outliers


def _find_reversals(steps: Array) -> Array:
    """Mark the steps that undo most of the previous step."""
    net_displacement = steps + np.roll(steps, 1, axis=1)
    return _REVERSAL_RATIO**2 * _squared_lengths(net_displacement) < _squared_lengths(steps)


def _find_outliers(is_reversal: Array, is_jump: Array) -> Array:
    """Mark the points at which a track turns back from a jump, with no other jump adjacent."""
    turns_back = np.roll(is_reversal, -1)
    jumps_in_or_out = is_jump | np.roll(is_jump, -1)
    other_jump_adjacent = np.roll(is_jump, 1) | np.roll(is_jump, -2)
    return turns_back & jumps_in_or_out & ~other_jump_adjacent


def _find_outlier_steps(is_reversal: Array, is_jump: Array) -> Array:
    """Mark the step to each outlier, and the step back from it."""
    is_outlier = _find_outliers(is_reversal, is_jump)
    return is_outlier | np.roll(is_outlier, 1)


# Signs that the long steps belong to the motion


def _has_heavy_tail(statistic: Array, n_nonzero: int, dim: int) -> bool:
    """Tell whether the apparent jumps are only the end of a continuous tail of long steps."""
    threshold = _chi_square_limits(dim).jump
    n_jumps = np.count_nonzero(statistic > threshold)
    n_above_half = np.count_nonzero(statistic > threshold / 2)
    n_expected_if_gaussian = n_nonzero * chdtrc(dim, threshold / 2)
    return bool(n_above_half - n_expected_if_gaussian > _HEAVY_TAIL_RATIO * n_jumps)


def _come_in_bursts(own_statistic: Array, is_nonzero: Array, is_jump: Array) -> bool:
    """Tell whether the steps near the jumps are long too, which wrong links would not cause."""
    offsets = range(-_BURST_WINDOW, _BURST_WINDOW + 1)
    in_window = reduce(np.logical_or, [np.roll(is_jump, offset) for offset in offsets])
    is_other = is_nonzero & ~is_jump
    is_near = is_other & in_window
    if not is_near.any():
        return False

    # The logarithm stops a few long steps from dominating the means.
    log_sizes = np.log1p(own_statistic)
    near = log_sizes[is_near]
    others = log_sizes[is_other]
    effect_size = (near.mean() - others.mean()) / max(others.std(), 1e-9)

    two_standard_errors = 2 / np.sqrt(len(near))
    return bool(effect_size > max(two_standard_errors, _MIN_BURST_EFFECT))


def _rests_exactly(squares: Array) -> bool:
    """Tell whether most of these steps are exactly zero, as in a simulated walk with waiting times.

    Rounding to whole pixels also gives zeros, but then the other steps take few distinct values.
    """
    nonzero = squares[squares > 0]
    if len(nonzero) >= len(squares) / 2:
        return False
    return len(np.unique(nonzero)) > len(nonzero) / 2


def _spreads_between_jumps(steps: Array, is_ordinary: Array) -> bool:
    """Tell whether the marked steps carry the particles further than noise about a trap would.

    Each run of `_SPREADING_LAG` marked steps is compared with its last step. A sign test is used
    instead of the MSD itself, because a few small hops cannot sway it.
    """
    lags = range(_SPREADING_LAG)
    ends_run = reduce(np.logical_and, [np.roll(is_ordinary, lag) for lag in lags])
    run_ends = np.flatnonzero(ends_run)
    run_steps = [steps.take(run_ends - lag, axis=1) for lag in lags]
    over_one_step = _squared_lengths(run_steps[0])
    over_whole_run = _squared_lengths(np.sum(run_steps, axis=0))

    n_trials = np.count_nonzero(over_whole_run != over_one_step)
    n_successes = np.count_nonzero(over_whole_run > _MIN_MSD_GROWTH * over_one_step)
    two_standard_errors = np.sqrt(n_trials)
    return bool(n_successes > n_trials / 2 + two_standard_errors)
