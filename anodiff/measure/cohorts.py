"""Time-averaged mean squared displacements (MSDs) of cohorts of tracks, and their covariance.

A *cohort* is a group of tracks whose lengths are within a factor of two. Its MSD is the mean of
its tracks' time-averaged MSDs, weighted by their numbers of steps, and is taken only at lags that
all of them reach. An MSD that pooled all the tracks would bend downwards wherever slow particles
stay in view for longer than fast ones, because only the slow ones would reach the long lags.

The MSDs at different lags are strongly correlated (Qian, Sheetz and Elson 1991). For Gaussian
tracks, Isserlis's theorem gives the covariance of the squares of two displacements u and v,

    Cov(u^2, v^2) = 2 Cov(u, v)^2,

and Cov(u, v) follows from the MSD. Real tracks may differ from each other more than this predicts,
so the covariance is inflated to match the scatter between them.

Terms
-----
time step
    The median number of frames from one point to the next. It is 1 unless frames were skipped.
level
    A factor that multiplies a whole MSD curve, as the diffusion coefficient does.
influence
    A track's contribution to the error of its cohort's MSD. The sum of the squared influences
    is the empirical variance of that MSD.

Every MSD here is that along one axis.

References
----------
Qian, Sheetz and Elson (1991). Single particle tracking. Analysis of diffusion and flow in
two-dimensional systems. Biophysical Journal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from anodiff.measure.common import tracks_with_steps
from anodiff.models.camera import step_acvf
from anodiff.tracks import Tracks
from anodiff.tracks.msd import pair_sums
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

# The lags, in time steps: seven to a decade, from 1 to 10,000. Closer lags would add little,
# because their MSDs are so strongly correlated.
_LAGS = np.unique(np.round(10 ** (np.arange(29) / 7))).astype(int)

# A lag is used only if it fits this many times into the cohort's total number of steps. The mean
# of fewer independent squares is far from Gaussian, so least squares would not apply.
_MIN_WINDOWS = 8

# The first two lags are used however few the steps are, because a slope needs two.
_MIN_LONGEST_LAG = 2

# The cost of the covariance grows with the length of the tracks. A track with more steps than this
# is therefore treated as several independent tracks of this length.
_MAX_MODELLED_STEPS = 4 * _LAGS[-1]

# The smallest relative error of an MSD. It keeps the covariance of straight tracks invertible.
_MIN_RELATIVE_ERROR = 1e-3


@dataclass(frozen=True)
class Cohort:
    """The mean MSD, along one axis, of tracks whose lengths are within a factor of two."""

    lags: Array  # shape (n_lags,), in time steps
    times: Array  # shape (n_lags,): the mean time between the paired points, in frames
    msd: Array  # shape (n_lags,)
    influence: Array  # shape (n_tracks, n_lags)
    gap_variance: Array  # shape (n_lags,): the variance that missed frames add, over the MSD^2
    n_steps: int  # the total over the tracks
    dim: float  # the mean number of axes, since some tracks may lack one

    @property
    def n_tracks(self) -> int:
        return len(self.influence)

    @property
    def steps_per_track(self) -> int:
        """The length of the track for which the Gaussian covariance is computed."""
        return min(round(self.n_steps / self.n_tracks), _MAX_MODELLED_STEPS)

    def covariance(self, motion_msd: Array, noise_offset: float) -> Array:
        """Return the covariance of `msd`, with shape (n_lags, n_lags).

        Parameters
        ----------
        motion_msd : array
            The fitted MSD without noise, at 0, 1, ... time steps, up to `steps_per_track` or more.
        noise_offset : float
            The constant that localisation error adds to the MSD: twice the noise variance.
        """
        observed_msd = self._with_tapered_memory(motion_msd, noise_offset)

        one_track = _gaussian_covariance(observed_msd, self.lags)
        gaussian = one_track * self.steps_per_track / (self.n_steps * self.dim)
        extra_relative_variance = self.gap_variance + _MIN_RELATIVE_ERROR**2
        gaussian += np.diag(observed_msd[self.lags] ** 2 * extra_relative_variance)

        return self._inflate_to_match_scatter(gaussian, motion_msd[self.lags])

    def _with_tapered_memory(self, motion_msd: Array, noise_offset: float) -> Array:
        """Return the MSD, with noise, of steps whose correlations die out within the data.

        Without the taper, one straight track would be a single independent sample of its
        velocity, and its MSD would have so large an error that it could not be told from zero.
        """
        n_steps = self.steps_per_track
        autocovariance = step_acvf(np.r_[0, motion_msd[1 : n_steps + 1]])
        relative_lags = np.arange(n_steps) * _MIN_WINDOWS / self.n_steps
        autocovariance *= np.exp(-(relative_lags**2))

        # Summing the autocovariance twice turns it back into an MSD.
        msd_increments = 2 * autocovariance.cumsum() - autocovariance[0]
        return np.r_[0, np.cumsum(msd_increments) + noise_offset]

    def _inflate_to_match_scatter(self, gaussian: Array, curve: Array) -> Array:
        """Inflate the Gaussian covariance if the tracks differ from each other more than it says.

        Particles often differ in level but agree in shape, so the two are inflated separately. A
        change of level is a change in the direction of `curve`, the MSD at the cohort's lags.
        """
        # After whitening, Gaussian tracks would give a variance of 1 in every direction.
        cholesky = np.linalg.cholesky(gaussian)
        whitened_influence = solve_triangular(cholesky, self.influence.T, lower=True)
        level_direction = solve_triangular(cholesky, curve, lower=True)
        norm = np.linalg.norm(level_direction)

        level_variance = np.sum((level_direction @ whitened_influence / norm) ** 2)
        remaining_variance = np.sum(whitened_influence**2) - level_variance
        n_shape_directions = max(len(self.lags) - 1, 1)
        shape_inflation = max(remaining_variance / n_shape_directions, 1)

        extra_level_variance = max(level_variance - shape_inflation, 0)
        return shape_inflation * gaussian + extra_level_variance * np.outer(curve, curve) / norm**2


def split_into_cohorts(tracks: Tracks) -> tuple[list[Cohort], int]:
    """Group the tracks by length. Return the cohorts, and the time step in frames."""
    # A track that cleaning has cut at a false link counts as two.
    pieces, _ = tracks_with_steps(tracks).split_at_cuts()
    intervals = pieces.intervals[pieces.intervals > 0]
    time_step = int(np.quantile(intervals, 0.5, method="lower"))

    # The octaves 1, 2, 3, ... hold the tracks of 1 step, 2 or 3 steps, 4 to 7 steps, and so on.
    _, octaves = np.frexp(pieces.n_points - 1)
    cohorts = []
    for octave in np.unique(octaves[octaves > 0]):
        cohort = _measure_cohort(pieces, octaves == octave, time_step)
        if len(cohort.lags) > 0:
            cohorts.append(cohort)
    return cohorts, time_step


def _measure_cohort(tracks: Tracks, is_member: Array, time_step: int) -> Cohort:
    """Compute the mean MSD of the tracks that the boolean mask `is_member` selects."""
    starts = tracks.starts[is_member]
    n_steps = tracks.n_points[is_member] - 1
    n_tracks = len(n_steps)

    longest_reliable_lag = max(n_steps.sum() / _MIN_WINDOWS, _MIN_LONGEST_LAG)
    longest_lag = min(n_steps.min(), longest_reliable_lag)
    lags = _LAGS[longest_lag >= _LAGS]

    # Each of the three sums has shape (n_tracks, n_lags). Gaps may leave a lag with no pairs.
    sums = pair_sums(tracks.frames, tracks.positions, starts, n_steps, lags, time_step)
    has_pairs = sums[0].any(axis=0)
    lags = lags[has_pairs]
    n_pairs, squared_distances, total_times = sums[..., has_pairs]

    # A track with no pair at a lag has no weight there, so any non-zero divisor will do for it.
    contributes = n_pairs > 0
    weights = n_steps[:, None] * contributes / (n_steps @ contributes)
    n_pairs = n_pairs.clip(1)

    n_axes = np.isfinite(tracks.positions[starts]).sum(axis=1)
    dim = np.average(n_axes, weights=n_steps)
    track_msds = squared_distances / n_pairs / n_axes[:, None]
    msd = np.sum(weights * track_msds, axis=0)
    bessel_correction = np.sqrt(n_tracks / max(n_tracks - 1, 1))
    influence = weights * (track_msds - msd) * bessel_correction

    # Averaging a sample of n out of N pairs adds 1/n - 1/N times the variance of one squared
    # displacement, which for Gaussian motion is 2 MSD^2 / dim.
    durations = (tracks.frames[starts + n_steps] - tracks.frames[starts]) / time_step
    n_possible_pairs = np.maximum(durations[:, None] + 1 - lags, n_pairs)
    sampling_factor = 1 / n_pairs - 1 / n_possible_pairs
    gap_variance = 2 / dim * np.sum(weights**2 * sampling_factor, axis=0)

    return Cohort(
        lags=lags,
        times=np.sum(weights * total_times / n_pairs, axis=0),
        msd=msd,
        influence=influence,
        gap_variance=gap_variance,
        n_steps=int(n_steps.sum()),
        dim=dim,
    )


@compiled()
def _gaussian_covariance(msd: Array, lags: Array) -> Array:
    """Return the covariance of one Gaussian track's time-averaged MSDs, by Isserlis's theorem.

    `msd` is the true MSD at every lag from 0 to the track's number of steps. The result has shape
    (n_lags, n_lags).
    """
    covariance = np.empty((len(lags), len(lags)))
    for row, lag_a in enumerate(lags):
        for column, lag_b in enumerate(lags[: row + 1]):
            n_pairs_a = len(msd) - lag_a
            n_pairs_b = len(msd) - lag_b

            # A displacement over lag_b begins `shift` time steps after one over lag_a. Their
            # covariance is half of (start_to_end - like_ends).
            total = 0.0
            for shift in range(1 - n_pairs_a, n_pairs_b):
                start_to_end = msd[abs(shift + lag_b)] + msd[abs(shift - lag_a)]
                like_ends = msd[abs(shift)] + msd[abs(shift + lag_b - lag_a)]
                n_with_this_shift = min(n_pairs_a, n_pairs_b - shift) - max(0, -shift)
                total += n_with_this_shift * (start_to_end - like_ends) ** 2

            covariance[row, column] = total / (2 * n_pairs_a * n_pairs_b)
            covariance[column, row] = covariance[row, column]
    return covariance
