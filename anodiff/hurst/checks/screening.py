"""Check the input of M1, M2 and M3, and warn of anything that biases their estimates of H.

The checks run in a fixed order: cycle, linear trend, mean, positions. Each one works on a copy of
the series from which the components already found have been subtracted, so that a trend, say, is
not reported a second time as positions. The estimators never see that copy.
"""

import warnings

import numpy as np

from anodiff.hurst.checks.cycles import remove_cycles
from anodiff.hurst.checks.positions import PositionCheck
from anodiff.hurst.checks.trends import has_significant_mean, remove_trends
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import Array

# Series are processed in blocks of 1 MiB, which fit in the processor's cache.
VALUES_PER_BLOCK = 2**17

# Each test gives a false alarm for up to about one series in 100,000, so a large simulation of
# true FBM has a few. A batch gives a warning only if more than this fraction of it is affected.
_TOLERATED_FRACTION = 0.01

# What each component does to the estimate, in the words of the warning.
_EFFECTS = {
    "a cycle": "H will be too high if the cycle is slow, and too low if it is fast",
    "a linear trend": "H will be too high",
    "a non-zero mean": "H will be too high",
}


def check_steps(rows: Array) -> Array:
    """Warn of a cycle, a trend or a mean, and tell which series can be given an estimate.

    Parameters
    ----------
    rows : ndarray, shape (n_series, n_steps)
        The steps. They are not modified.

    Returns
    -------
    bool ndarray, shape (n_series,)
        False for a series that is constant, is not finite, or looks like positions.

    Raises
    ------
    ValueError
        If the batch as a whole looks like positions.
    """
    n_series, n_steps = rows.shape
    usable = np.zeros(n_series, bool)
    counts = dict.fromkeys(_EFFECTS, 0)
    position_check = PositionCheck(n_series)

    for block in row_blocks(n_series, n_steps, VALUES_PER_BLOCK):
        indices = np.arange(block.start, block.stop)
        series, indices = drop_unusable(rows[block], indices)
        usable[indices] = True

        residuals, has_cycle = remove_cycles(series)
        residuals, has_trend = remove_trends(residuals)
        if has_cycle.any() or has_trend.any():
            # Nothing is left to test of a series that was a pure cycle.
            residuals, indices = drop_unusable(residuals, indices)

        means = residuals.mean(axis=1)
        has_mean = has_significant_mean(residuals - means[:, None], means)
        position_check.measure(indices, residuals, has_mean)

        counts["a cycle"] += int(has_cycle.sum())
        counts["a linear trend"] += int(has_trend.sum())
        counts["a non-zero mean"] += int(has_mean.sum())

    # The stack levels point to the user's call of an estimator.
    are_positions = position_check.conclude(stacklevel=5)
    max_tolerated = _TOLERATED_FRACTION * np.count_nonzero(usable)
    for component, count in counts.items():
        if count > max_tolerated:
            warnings.warn(_component_warning(component, count, n_series), stacklevel=4)

    return usable & ~are_positions


def drop_unusable(rows: Array, indices: Array) -> tuple[Array, Array]:
    """Drop the series that are constant or not finite, and their entries in `indices`."""
    varies = np.any(rows != rows[:, :1], axis=1)
    usable = varies & np.isfinite(rows).all(axis=1)
    if usable.all():
        return rows, indices  # The usual case needs no copy.
    return rows[usable], indices[usable]


def _component_warning(component: str, n_affected: int, n_series: int) -> str:
    if n_series == 1:
        subject = "The series has"
    elif n_affected == 1:
        subject = f"One of the {n_series} series has"
    else:
        subject = f"{n_affected} of the {n_series} series have"

    return (
        f"{subject} {component} that fractional Gaussian noise cannot explain. This estimator "
        f"does not subtract it, so {_EFFECTS[component]}. Subtract it yourself, or use "
        "hurst_posterior, which allows for it. If you passed positions, pass the steps, "
        "np.diff(positions), instead."
    )
