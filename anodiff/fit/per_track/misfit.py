"""Tests of whether a fitted track looks like FBM at all. Each says which tracks get a code."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, chdtr, chdtrc

from anodiff.fit.likelihood.pieces import CutTracks
from anodiff.fit.likelihood.spectrum import N_SLOW_MODES
from anodiff.fit.per_track.marginals import Best
from anodiff.tracks import Tracks
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

FALSE_ALARMS = 0.01  # the most that each test should give on true FBM
_FEWEST_STEPS = 8
_LONGEST_USUAL = 99  # strides
_ROUNDING = 1e-12  # of a step's square; the turns of a ruled line are no more than that


def step_misfits(tracks: Tracks) -> dict[str, Array]:
    """Test the largest step, and the steadiness of the steps' size by Bartlett's test."""
    found = _step_statistics(tracks.positions, tracks.intervals, tracks.n_points, tracks.strides)
    (n, dim, largest), n_blocks, spread = np.split(found, 3)
    large = n * betainc(dim * (n - 2) / 2, dim / 2, np.maximum(1 - largest / (dim * (n - 1)), 0))
    # Turns have a short memory whatever the exponent: about two of them are worth one free value.
    freedom = dim * ((n - 1) // n_blocks) / 1.8
    unsteady = chdtrc(n_blocks - 1, freedom * spread / (1 + 1 / (3 * freedom))).min(axis=0)
    n_tests = 1 + np.count_nonzero(np.diff(n_blocks, axis=0), axis=0)
    return {"large_step": large < FALSE_ALARMS, "unsteady": n_tests * unsteady < FALSE_ALARMS}


@compiled(fastmath={"reassoc"})
def _step_statistics(positions: Array, intervals: Array, n_points: Array, strides: Array) -> Array:
    """Read the steps that span each track's commonest interval. A track with too few gets NaN.

    The rows are their number, their axes and the largest square; three numbers of blocks; and for
    each of those, how the size of the turns spreads between the blocks.
    """
    found, stop = np.full((9, len(n_points)), np.nan), 0
    for track, size in enumerate(n_points):
        start, stop = stop, stop + size
        own, points, stride = intervals[start:stop][:-1], positions[start:stop], strides[track]
        counts = np.zeros(_LONGEST_USUAL + 1, np.int64)
        for interval in own:
            counts[1 if interval == stride else min(interval // stride, _LONGEST_USUAL)] += 1
        usual, n, dim = stride * counts[:-1].argmax(), counts[:-1].max(), 0
        if n < _FEWEST_STEPS:
            continue
        steps, squares, turns = np.empty(n), np.zeros(n), np.zeros(n - 1)
        for axis in range(positions.shape[1]):
            if np.isfinite(points[0, axis]):
                dim, i = dim + 1, 0
                for point, interval in enumerate(own):
                    if interval == usual:
                        steps[i], i = points[point + 1, axis] - points[point, axis], i + 1
                _add_energies(steps, squares, turns)
        found[0, track], found[1, track], found[2, track] = n, dim, squares.max()
        for row, most in enumerate((4, 16, n)):
            n_blocks = max(2, min(most, (n - 1) // 6))
            length, total, logs = (n - 1) // n_blocks, 0.0, 0.0
            for block in range(n_blocks):
                energy = 1e-9
                for turn in range(np.uint64(block * length), np.uint64((block + 1) * length)):
                    energy += turns[turn]
                total, logs = total + energy, logs + np.log(energy)
            found[3 + row, track] = n_blocks
            found[6 + row, track] = n_blocks * np.log(total / n_blocks) - logs
    return found


@compiled(fastmath={"reassoc", "arcp"})
def _add_energies(steps: Array, squares: Array, turns: Array) -> None:
    """Add the squares of the steps about their mean, and of the turns, each scaled to mean 1."""
    n, mean = len(steps), steps.mean()
    of_steps = of_turns = _ROUNDING * mean**2 + 1e-200
    for i in range(n):
        of_steps += (steps[i] - mean) ** 2 / n
    for i in range(n - 1):
        of_turns += (steps[i + 1] - steps[i]) ** 2 / (n - 1)
    for i in range(n):
        squares[i] += (steps[i] - mean) ** 2 / of_steps
    for i in range(n - 1):
        turns[i] += (steps[i + 1] - steps[i]) ** 2 / of_turns


def spread_misfits(cuts: Sequence[CutTracks], best: Best) -> dict[str, Array]:
    """Compare the power of the slowest 1, 2, 4, 8 and 16 modes with the fit's."""
    (ratio, freedom), stop = np.zeros((2, len(best.variance), N_SLOW_MODES)), 0
    for cut in cuts:
        rows = slice(stop, stop := stop + cut.n_tracks)
        for band, modes, missing, _ in cut.pieces:
            # Filled gaps leave only the slowest modes as they were.
            usable = min(N_SLOW_MODES, max(band.n_steps - 2 * len(missing), 0) // 4)
            log_slow_variances = best.nodes.tables(band, cut.drift).log_slow_variances[:, :usable]
            expected = np.exp(best.weights[rows] @ log_slow_variances)
            expected += best.white_ratio[rows, None] * band.noise_spectrum[:usable]
            ratio[rows, :usable] += np.square(modes[..., :usable]).sum(axis=1) / expected
            freedom[rows, :usable] += modes.shape[1]
    counted = np.arange(N_SLOW_MODES)[:, None] < 2 ** np.arange(5)
    counted[::2] &= not cuts[0].drift  # only the even modes do not see a drift
    ratio, freedom = ratio @ counted / best.variance[:, None], freedom @ counted
    # The five sums overlap, and the fit has already bent towards them: they count as two tests.
    return {
        code: ((2 * tail(freedom, ratio) < FALSE_ALARMS) & (freedom > 0)).any(axis=1)
        for code, tail in (("spreads_less", chdtr), ("spreads_more", chdtrc))
    }
