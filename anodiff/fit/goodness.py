"""Test the goodness of a fit by simulation (a parametric bootstrap, or predictive check).

Tracks are simulated from the fitted model, in the frames of the real tracks. The same summary
statistics (see `anodiff.fit.summaries`) are computed for both sets. The fit fails if, for any
statistic s,

    |s(observed) - s(simulated)| > max(4 * standard error of the difference, tolerance).

The tolerance is there because no real tracks follow a model exactly. Without it, every model
would be rejected once there were enough data.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from anodiff.fit.summaries import INDEX, Summaries, summarise
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

MIN_STEPS_TO_TEST = 100  # with fewer steps, the test could reject almost nothing
N_STANDARD_ERRORS = 4  # about 20 statistics are compared, so false alarms must be rare for each
MIN_BLOCKS = 30  # blocks of track that it takes to estimate a statistic's standard error
GROSS_DIFFERENCE = 0.3  # in a correlation; Brownian motion and FBM with α = 0.4 differ by as much


class _Comparison(NamedTuple):
    """One summary statistic that the test compares, at several lags."""

    statistic: str
    lags: tuple[int, ...]
    tolerance: float
    description: str  # completes "the tracks differ from the model in ..."


# The keys are families of summary statistics.
_COMPARISONS = {
    "memory": _Comparison("correlation", (1, 2, 4, 8, 16), 0.05, "how their steps are correlated"),
    "turning": _Comparison(
        "cross product", (1, 2, 4, 8, 16), 0.05, "their tendency to turn one way"
    ),
    "bursts": _Comparison("step sizes", (1, 3), 0.06, "having fast and slow periods"),
    "tails": _Comparison(
        "size against own block", (1,), 0.06, "the distribution of their step sizes"
    ),
    "ageing": _Comparison(
        "size against own block", (1, 2, 4, 8, 16, 32, 64), 0.03, "how their steps change with age"
    ),
}


def _columns_of(family: str) -> list[int]:
    """Return the positions, in a `Summaries` array, of the statistics compared for a family."""
    comparison = _COMPARISONS[family]
    return [INDEX.index((family, comparison.statistic, lag)) for lag in comparison.lags]


_COLUMNS = {family: _columns_of(family) for family in _COMPARISONS}
TESTED_STATISTICS = [INDEX[column] for columns in _COLUMNS.values() for column in columns]


class FitCheck(NamedTuple):
    """The result of the test."""

    simulated: Tracks
    # For each family that fails: its largest significant difference, observed minus simulated.
    differences: dict[str, float]
    # The sum of the squared differences, each divided by the largest that would pass.
    distance: float

    @property
    def passed(self) -> bool:
        return not self.differences

    @property
    def differs_in(self) -> str:
        """The respects in which the real tracks differ from the simulated ones, in words."""
        return " and ".join(_COMPARISONS[family].description for family in self.differences)

    @property
    def fails_badly(self) -> bool:
        """Whether even the shape of the MSD, or the way that the tracks turn, is far off."""
        correlations = [self.differences.get(family, 0) for family in ("memory", "turning")]
        return max(map(abs, correlations)) > GROSS_DIFFERENCE


def best_check(observed: Summaries, simulations: Iterable[Tracks]) -> FitCheck:
    """Test several simulations in turn. Return the first that passes, or else the nearest.

    A model has several simulations if it has settings that the fit does not estimate.
    """
    failures = []
    for simulated in simulations:
        check = check_fit(observed, simulated)
        if check.passed:
            return check
        failures.append(check)
    return min(failures, key=lambda check: check.distance)


def check_fit(observed: Summaries, simulated: Tracks) -> FitCheck:
    """Compare the summary statistics of the real tracks with those of simulated tracks."""
    expected = summarise(simulated, TESTED_STATISTICS)
    differences = _differences(observed, expected)
    errors = _standard_errors(observed, expected)

    significant = {}
    distance = 0.0
    for family, columns in _COLUMNS.items():
        limits = np.fmax(N_STANDARD_ERRORS * errors[columns], _COMPARISONS[family].tolerance)
        family_differences = differences[columns]
        distance += np.sum((family_differences / limits) ** 2)
        too_large = family_differences[np.abs(family_differences) > limits]
        if len(too_large):
            significant[family] = float(max(too_large, key=abs))
    return FitCheck(simulated, significant, distance)


def _differences(observed: Summaries, expected: Summaries) -> Array:
    """Return observed minus expected statistics, with 0 for those that should not count."""
    differences = np.nan_to_num(observed.values - expected.values)

    # A lag that only a few blocks of track reach has no reliable standard error.
    n_blocks_at_first_lag = observed.counts[0]
    differences[observed.counts < min(MIN_BLOCKS, n_blocks_at_first_lag / 3)] = 0

    # A steady speed makes steps more regular than Gaussian ones, which is no fault of a model.
    bursts = _COLUMNS["bursts"]
    differences[bursts] = np.maximum(differences[bursts], 0)
    return differences


def _standard_errors(observed: Summaries, expected: Summaries) -> Array:
    """Return the standard error of each difference."""
    # A few real blocks may agree by accident, so they get at least the simulated blocks' variance.
    block_variances = np.fmax(observed.variances, expected.variances)
    observed_variances = block_variances / observed.counts.clip(min=1)
    expected_variances = expected.variances / expected.counts
    return np.sqrt(observed_variances + expected_variances)
