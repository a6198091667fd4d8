"""What estimators of H do first: screen their rows for a mean, cycle or trend, or positions."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from anodiff.hurst.cycles import without_cycles
from anodiff.utils.validation import Array, as_series, check_positive

Mean = Literal["zero", "possible", "unknown"]
_VALUES_IN_CACHE = 2**17
_ADVICE = "Pass the steps, np.diff(positions), with time on the last axis."
_PLAIN_MEAN = 20  # a chi-square of two terms; steps of mean zero reach it about once in 100,000
_PLAIN_TREND = 26  # the same, for about once in a million
_SHORTEST_FOR_A_TREND = 16
# Positions correlate by more than this at lag 1, and so do steps only if H is over 0.79.
_SUSPECT = 0.5
_NEARLY_ONE = 0.92  # the correlation at H = 0.97
# A row's smoothness is in standard errors, and is below zero on average for steps of any H.
_LEANS, _DOUBTFUL, _BATCH_CONVICTED, _CONVICTED = 0.5, 2.5, 5, 7
# A large simulation of true FBM flags a few rows by chance, so a few rows give no warning.
_TOLERATED_FRACTION = 0.01
_EFFECTS = {
    "a cycle": "H will be too high if the cycle is slow, and too low if it is fast",
    "a linear trend": "H will be too high",
    "a non-zero mean": "H will be too high",
}


def check_steps(rows: Array) -> Array:
    """Warn of a cycle, trend or mean, refuse positions, and return which rows can be estimated."""
    usable = np.zeros(len(rows), bool)
    counts = dict.fromkeys(_EFFECTS, 0)
    judged_rows, signs = [], []
    block = max(1, _VALUES_IN_CACHE // rows.shape[1])
    for start in range(0, max(len(rows), 1), block):
        indices = start + np.flatnonzero(_varies(rows[start : start + block]))
        usable[indices] = True
        given = rows[indices]
        no_cycle = without_cycles(given)
        no_trend = _without_trend(no_cycle)
        counts["a cycle"] += (no_cycle != given).any(axis=1).sum()
        counts["a linear trend"] += (no_trend != no_cycle).any(axis=1).sum()

        varies = _varies(no_trend)
        rest = no_trend[varies]
        means = rest.mean(axis=1, keepdims=True)
        has_mean = _excess(rest - means, means[:, 0], of_line=False) > _PLAIN_MEAN
        counts["a non-zero mean"] += has_mean.sum()
        signs.append(_signs_of_positions(rest - means * has_mean[:, None], rest))
        judged_rows.append(indices[varies])

    are_positions = _positions(*np.concatenate(signs, axis=1), stacklevel=5)
    for component, count in counts.items():
        if count > _TOLERATED_FRACTION * usable.sum():
            where = (
                "The series has" if len(rows) == 1 else f"{count} of the {len(rows)} series have"
            )
            warnings.warn(
                f"{where} {component} that fractional Gaussian noise cannot explain. This "
                f"estimator does not subtract it, so {_EFFECTS[component]}. Subtract it yourself, "
                "or use hurst_posterior, which allows for it. If the series holds positions, "
                "pass np.diff(positions) instead.",
                stacklevel=4,
            )
    usable[np.concatenate(judged_rows)[are_positions]] = False
    return usable


def estimate_rows(
    estimator: Callable[[Array], Array],
    steps: ArrayLike,
    variance: float | None,
    shortest: int,
    mean: Mean,
) -> Array:
    """Apply `estimator` to the usable rows, in units of the known or measured step size.

    A `mean` that is "possible" or "unknown" is left for the estimator to deal with.
    """
    series = as_series("steps", steps, shortest)
    check_positive("variance", variance)
    rows = series.reshape(-1, series.shape[-1])
    block = max(1, _VALUES_IN_CACHE // rows.shape[1])
    usable, results, signs = np.zeros(len(rows), bool), [], []
    for start in range(0, max(len(rows), 1), block):
        part = rows[start : start + block]
        good = usable[start : start + block] = _varies(part)
        part = part if good.all() else part[good]
        plain = without_cycles(part)
        if (plain := plain if mean == "zero" else _without_trend(plain)) is not part:
            usable[start + np.flatnonzero(good)] = good = _varies(plain)
            part = plain[good]
        level = part.mean(axis=1, keepdims=True)
        centred = part - level
        has_mean = np.full(len(part), mean == "unknown")
        if mean == "possible":
            has_mean = _excess(centred, level[:, 0], of_line=False) > _PLAIN_MEAN
            has_mean |= _correlation(centred) < _SUSPECT
        judged = np.where(has_mean[:, None], centred, part) if has_mean.any() else part
        signs.append(_signs_of_positions(judged, part))
        part, about = (part, centred) if mean in ("possible", "unknown") else (judged, judged)
        size = np.sqrt(variance or np.vecdot(about, about)[:, None] / part.shape[1])
        results.append(estimator(part / size))
    found = np.concatenate(results)
    found[_positions(*np.concatenate(signs, axis=1))] = np.nan
    estimates = np.full((len(rows), *found.shape[1:]), np.nan)
    estimates[usable] = found
    return estimates.reshape(series.shape[:-1] + found.shape[1:])[()]


def _varies(rows: Array) -> Array:
    return (rows != rows[:, :1]).any(axis=1) & np.isfinite(rows).all(axis=1)


def _correlation(rows: Array) -> Array:
    return np.vecdot(rows[:, 1:], rows[:, :-1]) / np.vecdot(rows, rows)


def _without_trend(rows: Array) -> Array:
    """Take a straight line out of each row whose slope no H explains."""
    if (n := rows.shape[1]) < _SHORTEST_FOR_A_TREND:
        return rows
    line = (np.arange(n) - (n - 1) / 2) * np.sqrt(12 / (n**2 - 1))  # its mean square is 1
    slopes = rows @ line / n
    # A slope that is small even for independent steps changes little, and is left.
    if not len(steep := np.flatnonzero(n * slopes**2 > 3 * rows.var(axis=1))):
        return rows
    level = rows[steep] - np.outer(slopes[steep], line)
    rest = level - level.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):  # a ruled line has no rest
        plain = (_excess(rest, slopes[steep], True) > _PLAIN_TREND) & (
            _correlation(rest) < _SUSPECT
        )
    if not plain.any():
        return rows
    rows = rows.copy()
    rows[steep[plain]] = level[plain]
    return rows


def _excess(centred: Array, size: Array, of_line: bool) -> Array:
    """Return how ill any H explains each row's mean, or slope, and its correlation at lag 1.

    A long memory gives a large sample mean too, but then the rest of the row shows that memory.
    """
    n = centred.shape[1]
    expected, precision, *of_size = _without_mean(n)
    misfit = precision * (np.arctanh(_correlation(centred))[:, None] - expected).clip(max=0) ** 2
    misfit += np.outer(n * size**2 / np.vecdot(centred, centred), of_size[of_line])
    return misfit.min(axis=1) / (1 + 16 / n)  # a short row has heavier tails


@lru_cache(maxsize=16)
def _without_mean(n: int) -> tuple[Array, ...]:
    """For each H: Fisher's z of a centred row; its precision; and those of its mean and slope."""
    hurst = 1 - np.r_[np.linspace(0.98, 0.02, 33), np.geomspace(5e-3, 1e-7, 7)]
    of_mean = float(n) ** (2 * hurst - 2)
    correlation = (2 ** (2 * hurst - 1) - 1 - of_mean) / (1 - of_mean)
    # With a long memory, much of the variance lies in the slowest wave, which is left to chance.
    slowest = (1 - hurst) * of_mean / (1 - of_mean)
    precisions = 1 / (1 / n + slowest**2), 1 / of_mean - 1, (1 + hurst) / (3 * slowest)
    return np.arctanh(correlation.clip(-0.999)), *precisions


def _signs_of_positions(rows: Array, as_given: Array) -> Array:
    """Return each row's correlation at lag 1, and by how many errors it is too smooth for steps."""
    n = rows.shape[1]
    correlation = _correlation(rows) * n / (n - 1)
    smoothness = np.zeros(len(rows))
    suspect = correlation > _SUSPECT
    if n >= 8 and suspect.any():
        # Over a lag k, fractional Gaussian noise changes by at most log k + 3/2 in mean square,
        # against 2 log 2 over lag 1, whatever H is. Positions change by a power of k. The
        # logarithm of the ratio has a variance of about 0.7 k / n, as it has for a random walk.
        lag, slow = min(max(n // 8, 4), 8), as_given[suspect]
        near, far = (np.mean((slow[:, k:] - slow[:, :-k]) ** 2, axis=1) for k in (1, lag))
        excess = np.log(far / near * np.log(4) / (np.log(lag) + 1.5) + 1e-9)
        from_origin = (slow[:, 0] == 0) & (slow[:, 1:] != 0).all(axis=1)
        smoothness[suspect] = np.where(from_origin, 10, excess * np.sqrt(n / lag / 0.7))
    return np.array([correlation, smoothness])


def _positions(correlation: Array, smoothness: Array, stacklevel: int = 4) -> Array:
    """Refuse a batch of positions; return the odd rows of them in a batch of steps."""
    n_rows = len(correlation)
    # Rows too short to convict alone can still convict their batch together.
    most_lean = 2 * np.sum(smoothness > _LEANS) > n_rows
    if most_lean and smoothness.sum() > _BATCH_CONVICTED * np.sqrt(n_rows):
        raise ValueError(
            "steps looks like positions: it is smoother than fractional Gaussian noise can be. "
            f"{_ADVICE} If these are the steps of blurred or directed tracks, use fit_fbm."
        )
    convicted = smoothness > _CONVICTED
    if convicted.any():
        warnings.warn(
            f"{convicted.sum()} of {n_rows} rows look like positions, and get NaN. {_ADVICE}",
            stacklevel=stacklevel,
        )
    elif 2 * np.sum((correlation > _NEARLY_ONE) | (smoothness > _DOUBTFUL)) > n_rows:
        warnings.warn(
            "steps changes so slowly that H will come out near 1. That may be right, but "
            f"positions, or a series whose mean is not zero, look the same. {_ADVICE}",
            stacklevel=stacklevel,
        )
    return convicted
