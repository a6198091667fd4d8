"""A fit's parameters as a table with units, and in words."""

from typing import Any

import pandas as pd

from anodiff.tracks.findings import interval_text
from anodiff.tracks.units import Calibration, as_printed

_UNITS = {
    "": ["alpha"],
    "{space}": ["radius", "compartment_size", "noise"],
    "{time}": ["relaxation_time", "persistence_time", "hop_time"],
    "{space}/{time}": ["speed"],
    "{space}^2/{time}": ["diffusivity", "long_diffusivity"],
}
ENDS = ["value", "low", "high"]


def parameter_table(values: dict[str, Any], calibration: Calibration) -> pd.DataFrame:
    """Lay out each parameter's value and interval, with its unit."""
    units = {name: calibration.unit(unit) for unit, names in _UNITS.items() for name in names}
    units["diffusivity"] += "^alpha" * ("alpha" in values)
    table = pd.DataFrame(list(values.values()), pd.Index(list(values), name="name"), ENDS, float)
    return table.assign(unit=pd.array([units[name] for name in values], str))


def label(name: str) -> str:
    """Return a parameter's name as a sentence has it."""
    return "spread of ln D" if name == "spread" else name.replace("_", " ")


def in_words(name: Any, row: Any) -> str:
    """Put one row of such a table in words."""
    ends = interval_text(row["value"], row["low"], row["high"], ".2f" if name == "alpha" else ".3g")
    return f"{label(name)} {ends} {as_printed(row['unit'])}".rstrip()
