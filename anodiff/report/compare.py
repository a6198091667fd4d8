"""The difference between two conditions, with the replicate as the unit. See docs/comparing.md."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from anodiff.utils.validation import Array

FALSE_CLAIMS = 0.05  # for all the comparisons of one analysis together
# Two tests with this share each err together about as often as one: at worst, 1.2 times.
_SHARE_OF_EACH = 0.6
_ENOUGH_PAIRS = 8  # from here on, more degrees of freedom are worth less than that share costs
_LOG_LEAST_P = np.log(1e-16)  # no model is good enough for a smaller one to mean more


class Value(NamedTuple):
    """One film's number, and its fit's standard errors below and above it."""

    labels: tuple[str, ...]  # such as its day and cell, outermost first
    value: float
    below: float = 0.0
    above: float = 0.0
    shared: float = 0.0  # a further error, which all the films of its condition have in common


class Contrast(NamedTuple):
    """The second condition less the first. `depth` is the level whose units were counted."""

    value: float
    low: float
    high: float
    p_value: float
    depth: int
    n_first: int
    n_second: int
    test: str
    both_tests: bool  # whether it is the narrower of two


def contrast(first: Sequence[Value], second: Sequence[Value], part: float = 1) -> Contrast:
    """Compare at the outermost level that is repeated; with none, by the fits' own errors.

    `part` is this comparison's part of the false claims that are allowed.
    """
    for depth in range(len(first[0].labels)):
        a, b = unit_means(first, depth), unit_means(second, depth)
        if len(a) + len(b) > 2:
            break
    level, both = FALSE_CLAIMS * part, [name for name in a if name in b]
    rows_a, rows_b = np.array([*a.values()]), np.array([*b.values()])
    tests: dict[str, tuple[Array, Array, float, float]] = {}
    if len(both) > 1:
        pairs = np.array([a[name] for name in both]), np.array([b[name] for name in both])
        error = np.std((pairs[1] - pairs[0])[:, 0], ddof=1) / np.sqrt(len(both))
        tests["paired"] = (*pairs, error, len(both) - 1)
    if len(a) + len(b) == 2:
        tests["films only"] = (rows_a, rows_b, 0.0, np.inf)
    elif not len(a) == len(b) == len(both) >= _ENOUGH_PAIRS:
        tests["unpaired"] = (rows_a, rows_b, *_unpaired(rows_a[:, 0], rows_b[:, 0]))
    share = _SHARE_OF_EACH if len(tests) > 1 else 1
    results, shared = [], np.hypot(first[0].shared, second[0].shared)
    for name, (rows_a, rows_b, error, freedom) in tests.items():
        (mean_a, below_a, above_a), (mean_b, below_b, above_b) = _mean(rows_a), _mean(rows_b)
        change, own = mean_b - mean_a, np.hypot([below_b, above_b], [above_a, below_a])
        errors = error, freedom, share, own, shared
        down, up = _reach(level, *errors)
        p_value = _p_value(change, errors) / part
        sizes = depth, len(rows_a), len(rows_b)
        ends = change, change - down, change + up
        results.append(Contrast(*ends, min(p_value, 1), *sizes, name, len(tests) > 1))
    return min(results, key=lambda result: result.high - result.low)


def condition_mean(films: Sequence[Value]) -> tuple[float, float, float]:
    """Return the mean of the outermost repeated level, and the ends of its 95 % interval."""
    levels = (unit_means(films, depth) for depth in range(len(films[0].labels)))
    rows = np.array([*max(levels, key=lambda units: len(units) > 1).values()])
    mean, *own = _mean(rows)
    error = np.std(rows[:, 0], ddof=1) / np.sqrt(n) if (n := len(rows)) > 1 else 0
    down, up = _reach(0.05, error, max(n - 1, 1), 1, np.array(own), films[0].shared)
    return mean, mean - down, mean + up


def unit_means(films: Sequence[Value], depth: int) -> dict[str, Array]:
    """Average the films into the units of one level, so that each cell counts once in its day."""
    groups = defaultdict(list)
    for film in films:
        groups[film.labels[depth]].append(film)
    means = {}
    for name, group in groups.items():
        nested = len(group) > 1 and depth + 1 < len(group[0].labels)
        rows = [*unit_means(group, depth + 1).values()] if nested else [f[1:4] for f in group]
        means[name] = _mean(np.array(rows))
    return means


def _reach(
    level: float, error: float, freedom: float, share: float, own: Array, shared: float
) -> Array:
    """Return how far an interval reaches down and up: by the replicates' spread, and the fits'."""
    by_spread, z = -stdtrit(freedom, share * level / 2) * error, -ndtri(level / 2)
    # Replicates that agree by luck cannot beat the precision of their own fits.
    return np.hypot(np.maximum(by_spread, z * own), z * shared)


def _p_value(change: float, errors: tuple[Any, ...]) -> float:
    """Find the level at which the interval just reaches zero."""

    def excess(log_level: float) -> float:
        return _reach(np.exp(log_level), *errors)[int(change < 0)] - abs(change)

    if excess(0) >= 0:
        return 1.0
    return float(
        np.exp(brentq(excess, _LOG_LEAST_P, 0) if excess(_LOG_LEAST_P) > 0 else _LOG_LEAST_P)
    )


def _mean(rows: Array) -> Array:
    """Average rows of a value and its two errors."""
    return np.array([rows[:, 0].sum(), *np.hypot.reduce(rows[:, 1:])]) / len(rows)


def _unpaired(a: Array, b: Array) -> tuple[float, float]:
    """Return the standard error of the difference of means, and its degrees of freedom."""
    sizes = np.array([len(a), len(b)])
    if sizes.min() == 1:  # a lone replicate is taken to vary as the other condition's do
        return max(a, b, key=len).std(ddof=1) * np.sqrt(np.sum(1 / sizes)), sizes.max() - 1
    # Welch's freedom, from the variances seen, wavers with so few. Bell and McCaffrey's, from the
    # sizes alone, is steady, but too high if one condition varies far more: Welch's limits it.
    variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes
    steady, seen = (
        1 / np.sum((v / v.sum()) ** 2 / (sizes - 1))
        for v in (1 / sizes, variances if variances.any() else 1 / sizes)
    )
    return np.sqrt(variances.sum()), min(steady, seen + 1)
