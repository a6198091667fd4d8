"""Time-averaged MSDs of tracks of like length, and their covariance.

A cohort's mean is taken at lags that all its tracks reach. So it cannot bend, as a pooled MSD does
where slow tracks outlast fast ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from anodiff.measure.common import with_steps
from anodiff.models.camera import step_acvf
from anodiff.tracks import Tracks
from anodiff.tracks.msd import pair_sums
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

LAGS = np.unique(np.round(10 ** (np.arange(29) / 7))).astype(int)  # in ticks, the usual interval
_FEWEST_STRETCHES = 8  # of a lag's length in a cohort; the mean of fewer is far from Gaussian
_LONGEST = 4 * LAGS[-1]  # a longer track has the covariance of several of this length
_PRECISION = 1e-3  # no MSD is trusted further, which keeps a straight line's covariance invertible


@dataclass(frozen=True)
class Cohort:
    """The mean MSD along one axis of tracks whose lengths are within a factor of two."""

    lags: Array  # in ticks
    times: Array  # the mean lag of the pairs that were found, in frames
    msd: Array
    influence: Array  # (n_tracks, n_lags): what each track adds to the error of `msd`
    missing: Array  # the relative variance that gaps add
    n_steps: int
    dim: float

    @property
    def length(self) -> int:
        return min(round(self.n_steps / len(self.influence)), _LONGEST)

    def covariance(self, motion: Array, noise: float) -> Array:
        """Return the covariance of `msd`, given the motion's MSD at 0 to `length` ticks.

        It is that of Gaussian tracks, widened if these differ more in shape or in level.
        """
        # Memory is tapered, or one straight track would pass for a chance excursion of no motion.
        acvf = step_acvf(np.r_[0, motion[1 : self.length + 1]])
        acvf *= np.exp(-((np.arange(self.length) * _FEWEST_STRETCHES / self.n_steps) ** 2))
        seen = np.r_[0, np.cumsum(2 * acvf.cumsum() - acvf[0]) + noise]
        model = _gaussian_covariance(seen, self.lags) * self.length / (self.n_steps * self.dim)
        model += np.diag(seen[self.lags] ** 2 * (self.missing + _PRECISION**2))
        root, level = np.linalg.cholesky(model), motion[self.lags]
        scatter = solve_triangular(root, self.influence.T, lower=True)
        direction = solve_triangular(root, level, lower=True)
        size = np.linalg.norm(direction)
        in_level = np.sum((direction @ scatter / size) ** 2)
        in_shape = max((np.sum(scatter**2) - in_level) / max(len(self.lags) - 1, 1), 1)
        return in_shape * model + max(in_level - in_shape, 0) * np.outer(level, level) / size**2


def in_cohorts(tracks: Tracks) -> tuple[list[Cohort], int]:
    """Return the cohorts, and the tick: the median number of frames from one point to the next."""
    pieces = with_steps(tracks).split_at_cuts()[0]
    tick = int(np.quantile(pieces.intervals[pieces.intervals > 0], 0.5, method="lower"))
    octaves = np.frexp(pieces.n_points - 1)[1]
    found = (_cohort(pieces, octaves == octave, tick) for octave in np.unique(octaves[octaves > 0]))
    return [cohort for cohort in found if len(cohort.lags)], tick


def _cohort(tracks: Tracks, members: Array, tick: int) -> Cohort:
    starts, steps = tracks.starts[members], tracks.n_points[members] - 1
    reach = min(steps.min(), max(steps.sum() / _FEWEST_STRETCHES, 2))
    lags = LAGS[: LAGS.searchsorted(reach, "right")]
    pairs, squares, times = pair_sums(tracks.frames, tracks.positions, starts, steps, lags, tick)
    found = pairs.any(axis=0)
    lags, pairs, squares, times = (values[..., found] for values in (lags, pairs, squares, times))

    dims = np.isfinite(tracks.positions[starts]).sum(axis=1)
    dim = np.average(dims, weights=steps)
    shares = steps[:, None] * (pairs > 0) / (steps @ (pairs > 0))
    pairs = pairs.clip(1)
    each = squares / pairs / dims[:, None]
    msd = np.sum(shares * each, axis=0)
    influence = shares * (each - msd) * np.sqrt(len(steps) / max(len(steps) - 1, 1))
    spans = (tracks.frames[starts + steps] - tracks.frames[starts]) / tick
    lost = 1 / pairs - 1 / np.maximum(spans[:, None] + 1 - lags, pairs)
    missing = 2 / dim * np.sum(shares**2 * lost, axis=0)
    times = np.sum(shares * times / pairs, axis=0)
    return Cohort(lags, times, msd, influence, missing, int(steps.sum()), dim)


@compiled()
def _gaussian_covariance(msd: Array, lags: Array) -> Array:
    """Return the covariance of one track's time-averaged MSDs, by Isserlis's theorem."""
    result = np.empty((len(lags), len(lags)))
    for row, a in enumerate(lags):
        for column, b in enumerate(lags[: row + 1]):
            n_a, n_b, total = len(msd) - a, len(msd) - b, 0.0
            for shift in range(1 - n_a, n_b):
                across = msd[abs(shift + b)] + msd[abs(shift - a)]
                along = msd[abs(shift)] + msd[abs(shift + b - a)]
                total += (min(n_a, n_b - shift) - max(0, -shift)) * (across - along) ** 2
            result[row, column] = result[column, row] = total / (2 * n_a * n_b)
    return result
