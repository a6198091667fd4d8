"""Means over replicates, and t-tests between conditions, with the replicate as the unit.

Movies from one day share that day's errors, so they are not independent. Their values are therefore
averaged within each cell and then within each day, and only the means of the outermost level that
was repeated enter the test (Lord et al., 2020, doi:10.1083/jcb.202001064). Here a *replicate* is a
member of that level.

The design alone selects the test:

- A paired t-test, if both conditions have the same replicates, such as the same three days.
  `design` decides whether replicates with the same name are the same.
- Otherwise Welch's t-test, which lets each condition have its own variance.
- Student's t-test, if one condition has a single replicate, and so no variance of its own.
- A z-test on the errors of the fits, if each condition has a single movie.

All tests are two-sided, with the statistic t = (second mean − first mean) / standard error.
docs/comparing.md gives their measured error rates.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from anodiff.report.design import can_be_paired
from anodiff.utils.validation import Array

# The accepted probability of any false claim, among all the comparisons of one analysis.
SIGNIFICANCE_LEVEL = 0.05
# Welch's test rejects too often if the groups differ in size and the smaller has fewer replicates
# than this: up to 8 % in place of 5 %, for 3 against 6.
MIN_REPLICATES_FOR_WELCH = 10

Labels = tuple[str, ...]


class MovieValue(NamedTuple):
    """One movie's value, with the standard errors of its fit below and above that value."""

    labels: Labels  # such as its day and its cell, outermost first
    value: float
    error_below: float = 0.0
    error_above: float = 0.0


class Mean(NamedTuple):
    """A condition's mean, with its 95 % confidence interval."""

    value: float
    low: float
    high: float
    depth: int  # the place, among the labels, of the level whose members were averaged
    n_replicates: int


class Comparison(NamedTuple):
    """The second condition's mean minus the first's."""

    value: float
    low: float  # this interval and the others of its family hold together, with 95 % confidence
    high: float
    p_value: float  # with Bonferroni's correction
    p_unadjusted: float
    test: str  # "paired", "unpaired", or "films only" for one movie each
    test_name: str
    degrees_of_freedom: float
    depth: int
    n_first: int
    n_second: int


class _Test(NamedTuple):
    """The distribution of a difference of means."""

    design: str
    name: str
    standard_error: float
    degrees_of_freedom: float


def replicate_means(movies: Sequence[MovieValue], depth: int) -> dict[Labels, float]:
    """Return the mean of each member of one level, keyed by its labels down to that level.

    The inner levels are averaged first, so that each cell counts once in its day however many
    movies it has.
    """
    groups = defaultdict(list)
    for movie in movies:
        groups[movie.labels[: depth + 1]].append(movie)

    means = {}
    for labels, group in groups.items():
        if depth + 1 < len(group[0].labels):
            values = list(replicate_means(group, depth + 1).values())
        else:
            values = [movie.value for movie in group]
        means[labels] = fmean(values)
    return means


def replicated_depth(*conditions: Sequence[MovieValue]) -> int:
    """Return the outermost level that any of the conditions repeats, or else the innermost."""
    n_levels = len(conditions[0][0].labels)
    for depth in range(n_levels):
        for movies in conditions:
            if len({movie.labels[: depth + 1] for movie in movies}) > 1:
                return depth
    return n_levels - 1


def condition_mean(movies: Sequence[MovieValue], shared_error: float = 0.0) -> Mean:
    """Average the replicates, and give Student's t interval.

    `shared_error` is a standard error that shifts all the movies alike, and so is added in
    quadrature. If there is no spread between replicates to measure, the fits' own errors are used.
    """
    depth = replicated_depth(movies)
    values = np.array(list(replicate_means(movies, depth).values()))
    mean = float(values.mean())
    normal_quantile = _critical_value(np.inf, SIGNIFICANCE_LEVEL)

    if np.ptp(values) == 0:
        below, above = normal_quantile * _fit_errors(movies)
    else:
        standard_error = values.std(ddof=1) / np.sqrt(len(values))
        margin = _critical_value(len(values) - 1, SIGNIFICANCE_LEVEL) * standard_error
        below = above = np.hypot(margin, normal_quantile * shared_error)
    return Mean(mean, mean - below, mean + above, depth, len(values))


def compare_means(
    first: Sequence[MovieValue],
    second: Sequence[MovieValue],
    levels: Sequence[str],
    n_comparisons: int = 1,
) -> Comparison:
    """Test whether two conditions differ.

    Parameters
    ----------
    first, second : sequence of MovieValue
        The movies of each condition.
    levels : sequence of str
        The name of each level in the movies' labels.
    n_comparisons : int
        The size of the family of comparisons, by which Bonferroni's correction divides the
        significance level.
    """
    depth = replicated_depth(first, second)
    first_means = replicate_means(first, depth)
    second_means = replicate_means(second, depth)
    difference = fmean(second_means.values()) - fmean(first_means.values())

    names = [labels[depth] for labels in first_means]
    test = _choose_test(first_means, second_means, can_be_paired(levels[depth], names))
    error_below = error_above = test.standard_error
    if test.standard_error == 0:
        # The difference is too low if the second value is too low or the first is too high.
        test = _Test("films only", "z-test", 0.0, np.inf)
        error_below, error_above = np.hypot(_fit_errors(second), _fit_errors(first)[::-1])

    error_towards_zero = error_below if difference > 0 else error_above
    p_value = _p_value(difference, error_towards_zero, test.degrees_of_freedom)
    critical_value = _critical_value(test.degrees_of_freedom, SIGNIFICANCE_LEVEL / n_comparisons)
    return Comparison(
        value=difference,
        low=float(difference - critical_value * error_below),
        high=float(difference + critical_value * error_above),
        p_value=min(1.0, n_comparisons * p_value),
        p_unadjusted=p_value,
        test=test.design,
        test_name=test.name,
        degrees_of_freedom=test.degrees_of_freedom,
        depth=depth,
        n_first=len(first_means),
        n_second=len(second_means),
    )


def _choose_test(
    first: dict[Labels, float], second: dict[Labels, float], may_be_paired: bool
) -> _Test:
    """Return the test that the design calls for. With no replication its standard error is 0."""
    sizes = np.array([len(first), len(second)])
    if sizes.max() == 1:
        return _Test("films only", "z-test", 0.0, np.inf)

    if may_be_paired and first.keys() == second.keys():
        differences = [second[labels] - first[labels] for labels in first]
        standard_error = np.std(differences, ddof=1) / np.sqrt(len(first))
        return _Test("paired", "paired t-test", standard_error, len(first) - 1)

    if sizes.min() == 1:
        replicated = list(max(first, second, key=len).values())
        standard_error = np.std(replicated, ddof=1) * np.sqrt(np.sum(1 / sizes))
        return _Test("unpaired", "Student's t-test", standard_error, len(replicated) - 1)

    variances = np.array([np.var(list(means.values()), ddof=1) for means in (first, second)])
    variances_of_means = variances / sizes
    variance = variances_of_means.sum()
    # The Welch–Satterthwaite degrees of freedom are never fewer than these.
    fewest_degrees = int(sizes.min()) - 1
    if variance == 0 or (len(first) != len(second) and sizes.min() < MIN_REPLICATES_FOR_WELCH):
        name = "Welch's t-test with conservative degrees of freedom"
        return _Test("unpaired", name, np.sqrt(variance), fewest_degrees)
    degrees_of_freedom = variance**2 / np.sum(variances_of_means**2 / (sizes - 1))
    return _Test("unpaired", "Welch's t-test", np.sqrt(variance), float(degrees_of_freedom))


def _fit_errors(movies: Sequence[MovieValue]) -> Array:
    """Return the standard errors below and above the movies' mean, from their fits alone."""
    errors = np.array([(movie.error_below, movie.error_above) for movie in movies])
    return np.linalg.norm(errors, axis=0) / len(movies)


def _critical_value(degrees_of_freedom: float, level: float) -> float:
    """Return the value that |t| exceeds with the probability `level`."""
    return float(-stdtrit(degrees_of_freedom, level / 2))


def _p_value(difference: float, standard_error: float, degrees_of_freedom: float) -> float:
    if difference == 0:
        return 1.0
    if standard_error == 0:
        return 0.0
    return float(2 * stdtr(degrees_of_freedom, -abs(difference) / standard_error))
