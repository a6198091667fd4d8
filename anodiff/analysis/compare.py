"""Differences between conditions, with their intervals."""

from itertools import combinations

import numpy as np
import pandas as pd

from anodiff.analysis.condition import Condition
from anodiff.checks import Array

_ENDS = ("", "_low", "_high")


def differences(conditions: list[Condition]) -> pd.DataFrame:
    """For each pair: the second's exponent less the first's, and their diffusivities' ratio."""
    rows = []
    for first, second in combinations(conditions, 2):
        alpha, diffusivity = (
            np.array([[c.result[name + end] for end in _ENDS] for c in (first, second)])
            for name in ("alpha", "diffusivity")
        )
        same_units = all(
            first.facts[key] == second.facts[key] for key in ("space_unit", "time_unit")
        )
        ratio = np.exp(_difference(np.log(diffusivity))) if same_units else np.full(3, np.nan)
        rows.append((first.name, second.name, *_difference(alpha), *ratio))
    names = [name + end for name in ("alpha_difference", "diffusivity_ratio") for end in _ENDS]
    return pd.DataFrame(rows, columns=["first", "second", *names])


def _difference(estimates: Array) -> Array:
    """Combine two rows (value, low, high), each end from the two errors that push towards it."""
    first, second = estimates - estimates[:, :1]
    reach = np.array([0, -np.hypot(second[1], first[2]), np.hypot(second[2], first[1])])
    return estimates[1, 0] - estimates[0, 0] + reach
