"""Tests of whether a single track looks like FBM at all.

Each test returns the code of a finding, with a Boolean array that marks the tracks that fail it.

- "large_step": an outlier test of the largest squared step, with Bonferroni's correction.
- "unsteady": Bartlett's test for equal variances, between blocks of time. It is applied to the
  differences of successive steps, whose memory is short whatever the exponent.
- "spreads_less" and "spreads_more": chi-squared tests of the power in the track's slowest sine
  modes, against the power that the fit predicts.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, chdtr, chdtrc

from anodiff.fit.likelihood.pieces import CutTracks
from anodiff.fit.likelihood.spectrum import N_SLOW_MODES
from anodiff.fit.per_track.posterior import Mode
from anodiff.tracks import Tracks
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

FALSE_ALARM_RATE = 0.01  # the most that each test should give on true FBM
MIN_STEPS = 8  # fewer cannot fill two blocks for Bartlett's test
MIN_BLOCK_LENGTH = 6  # shorter blocks would make the chi-squared approximation poor
# Neighbouring differences of steps are correlated, so about this many count as one free value.
DIFFERENCES_PER_FREE_VALUE = 1.8
MAX_INTERVAL = 99  # in strides; longer intervals are counted together, and are never the usual one
ROUNDING_ERROR = 1e-12  # as a fraction of a squared step; a straight line varies by no more


def step_misfits(tracks: Tracks) -> dict[str, Array]:
    """Test each track for an outlying step, and for steps whose size changes with time."""
    n_steps, dim, largest, n_blocks, log_ratios = _step_statistics(
        tracks.positions, tracks.intervals, tracks.n_points, tracks.strides
    )

    # One squared step, as a fraction of the sum of all of them, has a beta distribution.
    remainder = np.maximum(1 - largest / (dim * (n_steps - 1)), 0)
    p_one_step = betainc(dim * (n_steps - 2) / 2, dim / 2, remainder)
    has_large_step = n_steps * p_one_step < FALSE_ALARM_RATE

    freedom = dim * ((n_steps - 1) // n_blocks) / DIFFERENCES_PER_FREE_VALUE
    bartlett = freedom * log_ratios / (1 + 1 / (3 * freedom))
    smallest_p = chdtrc(n_blocks - 1, bartlett).min(axis=0)
    n_distinct_tests = 1 + np.count_nonzero(np.diff(n_blocks, axis=0), axis=0)
    is_unsteady = n_distinct_tests * smallest_p < FALSE_ALARM_RATE
    return {"large_step": has_large_step, "unsteady": is_unsteady}


@compiled(fastmath={"reassoc"})
def _step_statistics(
    positions: Array, intervals: Array, n_points: Array, strides: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Compute the statistics of the steps that span each track's commonest interval.

    A track with too few such steps gets NaN.

    Returns
    -------
    n_steps, dim, largest : ndarray, shape (n_tracks,)
        The numbers of steps and of axes, and the largest standardised squared step.
    n_blocks, log_ratios : ndarray, shape (3, n_tracks)
        For three divisions of the track into blocks, their number and `_log_mean_ratio`.
    """
    n_tracks = len(n_points)
    n_steps = np.full(n_tracks, np.nan)
    dim = np.full(n_tracks, np.nan)
    largest = np.full(n_tracks, np.nan)
    n_blocks = np.full((3, n_tracks), np.nan)
    log_ratios = np.full((3, n_tracks), np.nan)

    stop = 0
    for track in range(n_tracks):
        start = stop
        stop = start + n_points[track]
        points = positions[start:stop]
        own_intervals = intervals[start:stop][:-1]
        usual_interval, n = _commonest_interval(own_intervals, strides[track])
        if n < MIN_STEPS:
            continue

        steps = np.empty(n)
        squared_steps = np.zeros(n)
        squared_differences = np.zeros(n - 1)
        dim[track] = 0
        for axis in range(positions.shape[1]):
            if np.isfinite(points[0, axis]):
                dim[track] += 1
                n_filled = 0
                for point, interval in enumerate(own_intervals):
                    if interval == usual_interval:
                        steps[n_filled] = points[point + 1, axis] - points[point, axis]
                        n_filled += 1
                _add_standardised_squares(steps, squared_steps, squared_differences)
        n_steps[track] = n
        largest[track] = squared_steps.max()

        # Slow changes show best in a few long blocks, and brief changes in many short ones.
        for division, max_blocks in enumerate((4, 16, n)):
            count = max(2, min(max_blocks, (n - 1) // MIN_BLOCK_LENGTH))
            n_blocks[division, track] = count
            log_ratios[division, track] = _log_mean_ratio(squared_differences, count)
    return n_steps, dim, largest, n_blocks, log_ratios


@compiled()
def _commonest_interval(intervals: Array, stride: int) -> tuple[int, int]:
    """Return the commonest number of frames between a track's points, and how often it occurs."""
    counts = np.zeros(MAX_INTERVAL + 1, np.int64)
    for interval in intervals:
        if interval == stride:  # the usual case, which needs no slow division
            counts[1] += 1
        else:
            counts[min(interval // stride, MAX_INTERVAL)] += 1
    commonest = int(counts[:-1].argmax())
    return stride * commonest, counts[commonest]


@compiled(fastmath={"reassoc", "arcp"})
def _add_standardised_squares(
    steps: Array, squared_steps: Array, squared_differences: Array
) -> None:
    """Add one axis to the squared steps and the squared differences, each scaled to a mean of 1."""
    n = len(steps)
    mean = steps.mean()
    floor = ROUNDING_ERROR * mean**2 + 1e-200
    step_variance = floor
    difference_variance = floor
    for i in range(n):
        step_variance += (steps[i] - mean) ** 2 / n
    for i in range(n - 1):
        difference_variance += (steps[i + 1] - steps[i]) ** 2 / (n - 1)

    for i in range(n):
        squared_steps[i] += (steps[i] - mean) ** 2 / step_variance
    for i in range(n - 1):
        squared_differences[i] += (steps[i + 1] - steps[i]) ** 2 / difference_variance


@compiled(fastmath={"reassoc"})
def _log_mean_ratio(squares: Array, n_blocks: int) -> float:
    """Return n_blocks times log(arithmetic mean / geometric mean) of the blocks' sums."""
    length = len(squares) // n_blocks
    total = 0.0
    sum_of_logs = 0.0
    for block in range(n_blocks):
        block_sum = 1e-9  # keeps the logarithm finite
        # Unsigned indices cannot be negative, which lets the compiler vectorise this loop.
        for i in range(np.uint64(block * length), np.uint64((block + 1) * length)):
            block_sum += squares[i]
        total += block_sum
        sum_of_logs += np.log(block_sum)
    return n_blocks * np.log(total / n_blocks) - sum_of_logs


def spectrum_misfits(cuts: Sequence[CutTracks], mode: Mode) -> dict[str, Array]:
    """Compare the power in each track's slowest 1, 2, 4, 8 and 16 sine modes with the fit's."""
    powers, freedom = _slow_powers(cuts, mode)

    is_included = np.arange(N_SLOW_MODES)[:, None] < np.array([1, 2, 4, 8, 16])
    if cuts[0].drift:
        is_included[::2] = False  # a steady velocity adds power to every second mode
    chi_squared = powers @ is_included / mode.variance[:, None]
    freedom = freedom @ is_included

    # The five sums overlap, and the fit has adapted to them, so they count as only two tests.
    threshold = FALSE_ALARM_RATE / 2
    is_too_low = (chdtr(freedom, chi_squared) < threshold) & (freedom > 0)
    is_too_high = (chdtrc(freedom, chi_squared) < threshold) & (freedom > 0)
    return {"spreads_less": is_too_low.any(axis=1), "spreads_more": is_too_high.any(axis=1)}


def _slow_powers(cuts: Sequence[CutTracks], mode: Mode) -> tuple[Array, Array]:
    """Return each slow mode's power over its expected value per unit step variance.

    Also return the number of values that were summed for it. Both have the shape
    (n_tracks, N_SLOW_MODES).
    """
    powers = np.zeros((len(mode.variance), N_SLOW_MODES))
    freedom = np.zeros_like(powers)
    stop = 0
    for cut in cuts:
        rows = slice(stop, stop + cut.n_tracks)
        stop += cut.n_tracks
        for piece in cut.pieces:
            # Gaps were filled in before the transform, which leaves only the slowest modes intact.
            n_intact = max(piece.band.n_steps - 2 * len(piece.missing), 0) // 4
            n_modes = min(N_SLOW_MODES, n_intact)

            log_variances = mode.nodes.tables(piece.band, cut.drift).log_slow_variances
            expected = np.exp(mode.node_weights[rows] @ log_variances[:, :n_modes])
            expected += mode.noise_ratio[rows, None] * piece.band.noise_spectrum[:n_modes]
            observed = np.square(piece.modes[..., :n_modes]).sum(axis=1)
            powers[rows, :n_modes] += observed / expected
            freedom[rows, :n_modes] += piece.dim
    return powers, freedom
