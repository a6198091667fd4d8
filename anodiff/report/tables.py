"""From each movie's estimates to the tables of the conditions' means and of their comparisons.

The input is a table like ``replicates`` in the results, with a row for each movie and quantity. A
quantity that is compared by its ratio is averaged and tested on a logarithmic scale, so that its
mean is a geometric mean.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.report.quantities import DIFFERENCES, LIMITS, MODULI
from anodiff.report.significance import (
    SIGNIFICANCE_LEVEL,
    Comparison,
    MovieValue,
    compare_means,
    condition_mean,
    replicate_means,
    replicated_depth,
)
from anodiff.tracks.findings import Finding
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# With more conditions than this, each is compared with the first only. Twelve make 66 pairs.
MAX_CONDITIONS_FOR_ALL_PAIRS = 12
# A movie that gives only a bound is left out of the mean. If more than this fraction of the movies
# do, the rest are too unrepresentative, and the condition has only a bound.
MAX_BOUNDED_FRACTION = 0.5

MEAN_COLUMNS = [
    "condition",
    "quantity",
    *ESTIMATE_COLUMNS,
    "unit",
    "n_films",
    "at",
    "shown",
    "geometric",
    "level",
    "n_replicates",
]
COMPARISON_COLUMNS = [
    "first",
    "second",
    "quantity",
    "unit",
    "kind",
    *ESTIMATE_COLUMNS,
    "differ",
    "p_value",
    "test",
    "level",
    "n_first",
    "n_second",
    "note",
    "at",
    "shown",
    "p_unadjusted",
    "n_comparisons",
    "test_name",
    "degrees_of_freedom",
]


class Quantity(NamedTuple):
    """A quantity as it was measured. Two conditions are compared only if all three parts match."""

    name: str
    unit: str
    at: str


@dataclass(frozen=True)
class Sample:
    """The values of one quantity in the movies of one condition.

    Attributes
    ----------
    movies : list of MovieValue
        The movies that gave a value, on the scale of the test. It is empty if most gave bounds.
    is_logarithmic : bool
        Whether that scale is the natural logarithm.
    shown : bool
        False if the quantity only repeats another.
    shared_error : float
        As in `Estimate`, averaged over the movies.
    bounds : (float, float)
        The lowest and the highest end of any movie's interval, on the quantity's own scale.
    n_bounded : int
        The number of movies that gave only a bound.
    """

    movies: list[MovieValue]
    is_logarithmic: bool
    shown: bool
    shared_error: float
    bounds: tuple[float, float]
    n_bounded: int

    def to_own_scale(self, values: Any) -> Array:
        """Convert values from the scale of the test to the quantity's own."""
        if not self.is_logarithmic:
            return np.asarray(values)
        with np.errstate(over="ignore"):  # an interval may have no upper end
            return np.exp(values)


Samples = dict[str, dict[Quantity, Sample]]  # by condition, and then by quantity


def collect_samples(replicates: pd.DataFrame) -> Samples:
    """Group the movies' estimates by condition and quantity, keeping their order."""
    logarithmic = {
        name: _has_ratio(str(name), rows) for name, rows in replicates.groupby("quantity")
    }
    samples: Samples = {}
    keys = ["condition", "quantity", "unit", "at"]
    for key, rows in replicates.groupby(keys, sort=False):
        condition, name, unit, at = map(str, key)
        sample = _make_sample(rows, logarithmic[name])
        samples.setdefault(condition, {})[Quantity(name, unit, at)] = sample
    return samples


def _has_ratio(quantity: str, rows: pd.DataFrame) -> bool:
    """Tell whether a quantity can have a logarithm in every movie of every condition."""
    known = rows.dropna(subset="value")
    lowest = known["low"] if quantity in MODULI else known["value"]
    return quantity not in DIFFERENCES and bool((lowest > 0).all())


def _make_sample(rows: pd.DataFrame, is_logarithmic: bool) -> Sample:
    estimates = rows[ESTIMATE_COLUMNS].to_numpy(float)
    has_value = np.isfinite(estimates[:, 0])
    n_bounded = int(np.sum(~has_value))
    bounds = (estimates[:, 1].min(), estimates[:, 2].max())

    if is_logarithmic:
        with np.errstate(divide="ignore"):  # an interval that reaches zero has no lower end
            estimates = np.log(estimates.clip(0))

    movies = []
    if n_bounded <= MAX_BOUNDED_FRACTION * len(rows):
        for labels, (value, *ends) in zip(rows["labels"], estimates, strict=True):
            if np.isfinite(value):
                errors = np.abs(np.array(ends) - value) / Z_95
                below, above = np.where(np.isnan(errors), np.inf, errors)
                movies.append(MovieValue(labels, value, below, above))

    shared_error = rows["shared_error"].to_numpy()[has_value].mean() if movies else 0.0
    shown = bool(rows["shown"].iloc[0])
    return Sample(movies, is_logarithmic, shown, shared_error, bounds, n_bounded)


def mean_table(samples: Samples, levels: list[str]) -> pd.DataFrame:
    """Return each condition's mean of each quantity, with its 95 % confidence interval."""
    rows = []
    for condition, by_quantity in samples.items():
        for quantity, sample in by_quantity.items():
            row = {
                "condition": condition,
                "quantity": quantity.name,
                "unit": quantity.unit,
                "at": quantity.at,
                "shown": sample.shown,
                "geometric": sample.is_logarithmic,
            }
            rows.append(row | _mean_columns(quantity.name, sample, levels))
    return pd.DataFrame(rows, columns=MEAN_COLUMNS).astype({"shown": bool})


def _mean_columns(quantity: str, sample: Sample, levels: list[str]) -> dict[str, Any]:
    if not sample.movies:
        low, high = sample.bounds
        counts = {
            "n_films": sample.n_bounded,
            "level": levels[-1],
            "n_replicates": sample.n_bounded,
        }
        return {"value": np.nan, "low": low, "high": high, **counts}

    mean = condition_mean(sample.movies, sample.shared_error)
    estimate = sample.to_own_scale([mean.value, mean.low, mean.high])
    value, low, high = estimate.clip(*LIMITS.get(quantity, (0, np.inf)))
    return {
        "value": value,
        "low": low,
        "high": high,
        "n_films": len(sample.movies),
        "level": levels[mean.depth],
        "n_replicates": mean.n_replicates,
    }


def replicate_mean_table(samples: Samples, levels: list[str]) -> pd.DataFrame:
    """Return the means of the replicates, such as the days, from which each mean was taken."""
    rows = []
    for condition, by_quantity in samples.items():
        for quantity, sample in by_quantity.items():
            if not sample.movies:
                continue
            depth = replicated_depth(sample.movies)
            for labels, mean in replicate_means(sample.movies, depth).items():
                value = float(sample.to_own_scale(mean))
                rows.append((condition, *quantity, levels[depth], labels[-1], value))
    columns = ["condition", "quantity", "unit", "at", "level", "label", "value"]
    return pd.DataFrame(rows, columns=columns)


def pairs_to_compare(conditions: list[str]) -> list[tuple[str, str]]:
    """Return all pairs of conditions or, if there are very many, each with the first."""
    if len(conditions) <= MAX_CONDITIONS_FOR_ALL_PAIRS:
        return list(combinations(conditions, 2))
    return [(conditions[0], other) for other in conditions[1:]]


def comparison_table(
    samples: Samples, pairs: list[tuple[str, str]], levels: list[str]
) -> pd.DataFrame:
    """Compare each pair in each quantity that both have, as one family for Bonferroni's correction.

    A quantity that only repeats another has the same test, and so does not enlarge the family.
    """
    cases = []
    for first, second in pairs:
        for quantity, first_sample in samples.get(first, {}).items():
            second_sample = samples.get(second, {}).get(quantity)
            if second_sample is not None and first_sample.movies and second_sample.movies:
                cases.append((first, second, quantity))
    n_shown = sum(samples[first][quantity].shown for first, _, quantity in cases)
    n_comparisons = max(n_shown, 1)

    rows = []
    for first, second, quantity in cases:
        sample = samples[first][quantity]
        result = compare_means(
            sample.movies, samples[second][quantity].movies, levels, n_comparisons
        )
        value, low, high = sample.to_own_scale([result.value, result.low, result.high])
        rows.append(
            result._asdict()
            | {
                "first": first,
                "second": second,
                "quantity": quantity.name,
                "unit": quantity.unit,
                "at": quantity.at,
                "shown": sample.shown,
                "kind": "ratio" if sample.is_logarithmic else "difference",
                "value": value,
                "low": low,
                "high": high,
                "differ": result.p_value < SIGNIFICANCE_LEVEL,
                "level": levels[result.depth],
                "n_comparisons": n_comparisons,
                "note": _limit_of_design(result, levels),
            }
        )
    return pd.DataFrame(rows, columns=COMPARISON_COLUMNS).astype({"differ": bool, "shown": bool})


def _limit_of_design(result: Comparison, levels: list[str]) -> str:
    """Say if a comparison is no evidence for other movies, or for other days."""
    if result.n_first == result.n_second == 1:
        return str(Finding("films_only"))
    if result.depth > 0:
        return str(Finding("one_day", {"level": levels[0]}))
    return ""


def difference_table(comparisons: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Rearrange the comparisons to one row per pair, with columns such as ``speed_ratio_low``."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for first, second in pairs:
        rows[first, second] = {"first": first, "second": second}

    for row in comparisons.to_dict("records"):
        wide_row = rows[row["first"], row["second"]]
        # `diffusivity_ratio` is the ratio of the MSDs. Without those, it compares a model's own D.
        is_msd = row["quantity"] == "mobility"
        name = "diffusivity" if is_msd else row["quantity"]
        columns = _with_interval(f"{name}_{row['kind']}")
        if is_msd or columns[0] not in wide_row:
            values = [row[column] for column in ESTIMATE_COLUMNS]
            wide_row.update(zip(columns, values, strict=True))

    table = pd.DataFrame(rows.values())
    leading = ["first", "second"]
    leading += _with_interval("alpha_difference") + _with_interval("diffusivity_ratio")
    return table.reindex(columns=leading + [name for name in table if name not in leading])


def _with_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]
