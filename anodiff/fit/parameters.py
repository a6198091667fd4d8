"""The parameters of a fitted motion, as a table with units and in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from anodiff.tracks.findings import interval_text
from anodiff.tracks.units import Calibration, as_printed

# The columns that hold an estimate and the two ends of its 95 % confidence interval.
ESTIMATE_COLUMNS = ["value", "low", "high"]

_UNITS = {
    "alpha": "",
    "diffusivity": "{space}^2/{time}",
    "long_diffusivity": "{space}^2/{time}",
    "noise": "{space}",
    "radius": "{space}",
    "compartment_size": "{space}",
    "relaxation_time": "{time}",
    "persistence_time": "{time}",
    "hop_time": "{time}",
    "speed": "{space}/{time}",
}

# A parameter that is not listed here is printed under its own name.
_WORDS = {
    "alpha": "anomalous exponent α",
    "diffusivity": "diffusion coefficient D",
    "long_diffusivity": "diffusion coefficient at long times",
    "free_diffusivity": "diffusion coefficient of the free particles",
    "noise": "localisation error",
    "radius": "radius of confinement",
    "spread": "standard deviation of ln D between particles",
    "running_fraction": "fraction of the time spent running",
}


def parameter_table(estimates: Mapping[str, Any], calibration: Calibration) -> pd.DataFrame:
    """Return a table with a row for each parameter: ``value``, ``low``, ``high`` and ``unit``.

    `estimates` maps each parameter's name to its value and the two ends of its interval.
    """
    names = pd.Index(list(estimates), name="name")
    table = pd.DataFrame(list(estimates.values()), names, ESTIMATE_COLUMNS, dtype=float)

    units = {name: calibration.unit(_UNITS[name]) for name in names}
    if "alpha" in units and "diffusivity" in units:
        units["diffusivity"] += "^alpha"
    return table.assign(unit=pd.array(list(units.values()), str))


def parameter_name(name: str, unit: str = "") -> str:
    """Return a parameter's name as it stands within a sentence."""
    if name == "diffusivity" and unit.endswith("^alpha"):
        return "generalised diffusion coefficient K"
    return _WORDS.get(name, name.replace("_", " "))


def estimate_text(name: str, row: Any) -> str:
    """Return one row of a parameter table as text, such as "0.51 (0.47 to 0.55) µm²/s"."""
    number_format = ".2f" if name == "alpha" else ".3g"
    numbers = interval_text(row["value"], row["low"], row["high"], number_format)
    unit = "frames" if row["unit"] == "frame" else as_printed(row["unit"])
    return f"{numbers} {unit}".rstrip()
