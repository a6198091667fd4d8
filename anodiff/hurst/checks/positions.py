"""Detect a common mistake: passing positions to an estimator that expects steps.

Positions are strongly correlated at lag 1, but so are steps whose Hurst exponent H is near 1. The
two differ in how the mean squared difference D(k) = mean of (x[t + k] - x[t])^2 grows with the
lag k. For positions it grows as a power of k. For fractional Gaussian noise it grows fastest as H
approaches 1, and even in that limit only logarithmically:

    D(k) / D(1) <= (log k + 3/2) / (2 log 2).

The *smoothness* of a series is the logarithm of its observed ratio over this bound, in standard
errors. It is below zero on average for steps of any H, and large for positions.
"""

import warnings

import numpy as np

from anodiff.utils.validation import Array

# Positions have a lag-1 correlation above this. Steps do so only if H is above 0.79, and only
# such series have their smoothness measured.
POSITION_LIKE_CORRELATION = 0.5

# This is the lag-1 correlation at H = 0.97. Above it, steps cannot be told from positions.
_NEAR_ONE_CORRELATION = 0.92

# The smoothness needs differences at a lag of at least 4, and so a series twice as long.
_MIN_STEPS = 8

# The lag k is an eighth of the series' length, within these limits. A longer lag separates
# positions from steps further, but leaves fewer independent differences.
_MIN_LAG = 4
_MAX_LAG = 8

# For a random walk of n points, log(D(k) / D(1)) has a variance of about this factor times k / n.
_LOG_RATIO_VARIANCE_FACTOR = 0.7

# The thresholds that follow are in standard errors. They are high, because a false alarm costs
# the user a valid estimate.
# One series above this smoothness is taken to be positions.
_SERIES_THRESHOLD = 7
# A batch is taken to be positions if the smoothness of all its series together is above this...
_BATCH_THRESHOLD = 5
# ...and if most of its series are above this, so that a few extreme ones cannot decide alone.
_MAJORITY_THRESHOLD = 0.5
# A batch gives a warning if most of its series are above this.
_WARNING_THRESHOLD = 2.5

# A smooth series whose first value, and no other, is exactly zero is a track that starts at the
# origin. It is assigned this smoothness, which is above every threshold.
_SMOOTHNESS_FROM_ORIGIN = 10

_ADVICE = "Pass the steps, np.diff(positions), with time on the last axis."


class PositionCheck:
    """Collects the evidence that series are positions, and then decides for the whole batch.

    Call `measure` on each block of series, and then `conclude` once. Series that were never
    measured take no part in the decision.
    """

    def __init__(self, n_series: int) -> None:
        self.is_measured = np.zeros(n_series, bool)
        self.correlation = np.zeros(n_series)
        self.smoothness = np.zeros(n_series)

    def measure(self, indices: Array, rows: Array, has_mean: Array) -> None:
        """Record the lag-1 correlation and the smoothness of a block of series.

        Parameters
        ----------
        indices : int ndarray, shape (n_rows,)
            The place of each series in the batch.
        rows : ndarray, shape (n_rows, n_steps)
            Finite series that are not constant.
        has_mean : bool ndarray, shape (n_rows,)
            Which series are centred before their correlation is measured. Steps with a mean would
            otherwise look as correlated as positions.
        """
        n_steps = rows.shape[1]
        centred = rows
        if has_mean.any():
            means = np.where(has_mean, rows.mean(axis=1), 0)
            centred = rows - means[:, None]

        # The factor corrects for the n - 1 products at lag 1, against n at lag 0.
        correlation = lag_one_correlation(centred) * n_steps / (n_steps - 1)
        self.correlation[indices] = correlation
        self.is_measured[indices] = True

        is_correlated = correlation > POSITION_LIKE_CORRELATION
        if n_steps >= _MIN_STEPS and is_correlated.any():
            self.smoothness[indices[is_correlated]] = _smoothness(rows[is_correlated])

    def conclude(self, stacklevel: int) -> Array:
        """Return which series are positions, with a warning if any are or may be.

        `stacklevel` is passed to `warnings.warn`.

        Raises
        ------
        ValueError
            If the batch as a whole is positions.
        """
        n_measured = np.count_nonzero(self.is_measured)

        # Series that are too short to be recognised one by one can still be recognised together.
        most_are_smooth = np.count_nonzero(self.smoothness > _MAJORITY_THRESHOLD) > n_measured / 2
        if most_are_smooth and self.smoothness.sum() > _BATCH_THRESHOLD * np.sqrt(n_measured):
            raise ValueError(
                "The input looks like positions, because it is smoother than fractional Gaussian "
                f"noise can be. {_ADVICE} If these are the steps of blurred or directed tracks, "
                "use fit_fbm."
            )

        are_positions = self.smoothness > _SERIES_THRESHOLD
        are_ambiguous = self.smoothness > _WARNING_THRESHOLD
        are_ambiguous |= self.correlation > _NEAR_ONE_CORRELATION
        if are_positions.any():
            warnings.warn(
                f"The result is NaN for {are_positions.sum()} of the {n_measured} series, because "
                f"they look like positions. {_ADVICE}",
                stacklevel=stacklevel,
            )
        elif np.count_nonzero(are_ambiguous) > n_measured / 2:
            warnings.warn(
                "The input changes so slowly that H will be estimated as nearly 1. That may be "
                "correct, but positions look the same, and so does a series whose mean is not "
                f"zero. {_ADVICE}",
                stacklevel=stacklevel,
            )
        return are_positions


def lag_one_correlation(rows: Array) -> Array:
    """Return each series' sample autocorrelation at lag 1, without subtracting its mean."""
    return np.vecdot(rows[:, 1:], rows[:, :-1]) / np.vecdot(rows, rows)


def _smoothness(rows: Array) -> Array:
    """Return by how many standard errors each series is smoother than steps can be."""
    n_steps = rows.shape[1]
    lag = min(max(n_steps // 8, _MIN_LAG), _MAX_LAG)
    ratio = _mean_squared_difference(rows, lag) / _mean_squared_difference(rows, 1)
    bound = (np.log(lag) + 1.5) / np.log(4)

    # The small constant keeps the logarithm finite for a series that repeats at this lag.
    log_excess = np.log(ratio / bound + 1e-9)
    standard_error = np.sqrt(_LOG_RATIO_VARIANCE_FACTOR * lag / n_steps)

    starts_at_origin = (rows[:, 0] == 0) & np.all(rows[:, 1:] != 0, axis=1)
    return np.where(starts_at_origin, _SMOOTHNESS_FROM_ORIGIN, log_excess / standard_error)


def _mean_squared_difference(rows: Array, lag: int) -> Array:
    return np.mean((rows[:, lag:] - rows[:, :-lag]) ** 2, axis=1)
