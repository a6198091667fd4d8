"""From each film's numbers to the conditions' means and their comparisons."""

from collections import defaultdict
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.report.compare import Value, condition_mean, contrast
from anodiff.report.quantities import DIFFERENCES
from anodiff.tracks.findings import Finding, note
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

Groups = dict[str, dict[tuple[str, str], list[Value]]]  # by condition, then by quantity and unit
# The quantity that defines a motion gets three parts of the error rate, and each other gets one.
WEIGHTS = dict.fromkeys(["alpha", "bound_share", "radius", "speed", "persistence_time"], 3)
_MOST_FOR_ALL_PAIRS = 12  # conditions; more are each compared with the first
_WIDEST_RATIO = 1e3
_COLUMNS = ["first", "second", "quantity", "unit", "kind", *ESTIMATE_COLUMNS, "differ", "p_value"]
_COLUMNS += ["test", "level", "n_first", "n_second", "note", "both_tests"]


def as_groups(measured: pd.DataFrame) -> Groups:
    """Put each number on the scale on which it is compared: for most, the logarithm."""
    groups: Groups = defaultdict(lambda: defaultdict(list))
    for row in measured.to_dict("records"):
        ends = np.array([row[end] for end in ESTIMATE_COLUMNS])
        if row["quantity"] not in DIFFERENCES:
            # Zero or infinity becomes merely very far, so that the other end still counts.
            if not len(known := ends[(ends > 0) & (ends < np.inf)]):
                continue
            middle = min(ends[0] or known[0] / _WIDEST_RATIO, known.max() * _WIDEST_RATIO)
            ends = np.log(ends.clip(middle / _WIDEST_RATIO, middle * _WIDEST_RATIO))
        below, above = np.abs(ends[1:] - ends[0]) / Z_95
        value = Value(row["labels"], ends[0], below, above, row["shared_error"])
        groups[row["condition"]][row["quantity"], row["unit"]].append(value)
    return groups


def natural(quantity: str, values: Any) -> Array:
    """Undo the logarithm, for a quantity that has one."""
    return np.asarray(values) if quantity in DIFFERENCES else np.exp(values)


def means(groups: Groups) -> pd.DataFrame:
    rows = [
        (name, quantity, *natural(quantity, condition_mean(films)), unit, len(films))
        for name, group in groups.items()
        for (quantity, unit), films in group.items()
    ]
    return pd.DataFrame(
        rows, columns=["condition", "quantity", *ESTIMATE_COLUMNS, "unit", "n_films"]
    )


def compare(groups: Groups, names: list[str], levels: list[str]) -> tuple[pd.DataFrame, ...]:
    """Compare pairs in each quantity that both have. Return a row per quantity, and per pair."""
    n_pairs = None if len(names) <= _MOST_FOR_ALL_PAIRS else len(names) - 1
    pairs = {
        pair: {"first": pair[0], "second": pair[1]}
        for pair in islice(combinations(names, 2), n_pairs)
    }
    cases = [(a, b, key) for a, b in pairs for key in groups[a] if key in groups[b]]
    rows, total = [], sum(WEIGHTS.get(key[0], 1) for *_, key in cases)
    for a, b, (quantity, unit) in cases:
        part = WEIGHTS.get(quantity, 1) / total
        found = contrast(groups[a][quantity, unit], groups[b][quantity, unit], part)
        kind = "difference" if quantity in DIFFERENCES else "ratio"
        ends, differ = natural(quantity, found[:3]), found.low > 0 or found.high < 0
        doubts = [Finding("one_day", {"level": k}) for k in levels[: found.depth]]
        doubts = [Finding("films_only")] if found.test == "films only" else doubts[:1]
        basis = found.test, levels[found.depth], found.n_first, found.n_second, note(doubts)
        rows.append((a, b, quantity, unit, kind, *ends, differ, found.p_value, *basis, found[-1]))
        name = "diffusivity" if quantity == "mobility" else quantity
        for column, end in zip(_with_ends(f"{name}_{kind}"), ends, strict=True):
            pairs[a, b].setdefault(column, end)  # the mobility comes before any motion's own D
    always = ["first", "second", *_with_ends("alpha_difference"), *_with_ends("diffusivity_ratio")]
    wide = pd.DataFrame(pairs.values())
    return pd.DataFrame(rows, columns=_COLUMNS), wide.reindex(
        columns=[*dict.fromkeys([*always, *wide])]
    )


def _with_ends(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]
