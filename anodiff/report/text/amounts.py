"""The quantities as a reader meets them: their names, their units, and their values as text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from anodiff.report.text.language import capitalised
from anodiff.report.text.rounding import Rounded, p_value_text, round_estimate, setting
from anodiff.tracks.units import as_printed

Row = Mapping[Any, Any]


class Wording(NamedTuple):
    """A quantity's name, and what a condition "shows" if the quantity is higher or lower in it."""

    name: str
    higher: str
    lower: str


WORDING = {
    "alpha": Wording(
        "anomalous exponent α", "a higher anomalous exponent α", "a lower anomalous exponent α"
    ),
    "effective_diffusivity": Wording(
        "effective D", "faster motion (a higher effective D)", "slower motion (a lower effective D)"
    ),
    "diffusivity": Wording("diffusion coefficient D", "faster diffusion", "slower diffusion"),
    "long_diffusivity": Wording(
        "long-range D", "faster long-range diffusion", "slower long-range diffusion"
    ),
    "radius": Wording("radius of confinement", "looser confinement", "tighter confinement"),
    "relaxation_time": Wording(
        "relaxation time", "a longer relaxation time", "a shorter relaxation time"
    ),
    "bound_share": Wording("bound fraction", "a larger bound fraction", "a smaller bound fraction"),
    "free_diffusivity": Wording(
        "free diffusion coefficient D", "faster free diffusion", "slower free diffusion"
    ),
    "unbinding_rate": Wording("unbinding rate", "faster unbinding", "slower unbinding"),
    "binding_rate": Wording("binding rate", "faster binding", "slower binding"),
    "residence_time": Wording(
        "residence time", "a longer residence time", "a shorter residence time"
    ),
    "apparent_residence_time": Wording(
        "apparent residence time",
        "a longer apparent residence time",
        "a shorter apparent residence time",
    ),
    "storage": Wording(
        "storage modulus G′", "more elasticity (a higher G′)", "less elasticity (a lower G′)"
    ),
    "loss": Wording(
        "loss modulus G″", "more viscous drag (a higher G″)", "less viscous drag (a lower G″)"
    ),
    "viscosity": Wording("viscosity", "a higher viscosity", "a lower viscosity"),
    "speed": Wording("run speed", "faster runs", "slower runs"),
    "run_length": Wording("run length", "longer runs", "shorter runs"),
    "paused_fraction": Wording("time spent paused", "more time paused", "less time paused"),
    "path_speed": Wording("speed", "a higher speed", "a lower speed"),
    "straightness": Wording("straightness", "straighter paths", "less straight paths"),
    "persistence_time": Wording(
        "persistence time", "a longer persistence time", "a shorter persistence time"
    ),
    "directional_bias": Wording(
        "directional bias", "a stronger directional bias", "a weaker directional bias"
    ),
}

PERCENTAGES = ("bound_share", "paused_fraction")
# The customary precision of the quantities that have a fixed scale.
_DECIMALS = {
    "alpha": 2,
    "straightness": 2,
    "directional_bias": 2,
    "bound_share": 0,
    "paused_fraction": 0,
}

SECONDS_PER_MINUTE = 60
FILE_UNITS = "file units"  # the name of any unit that the input does not state
_UNIT_WITH_UNKNOWN_TIME = re.compile(r"([^\s(]+/)?time unit(\^α)?")


def readable_units(text: str) -> str:
    """Respell the units in a text, and call those that are unknown "file units".

    Examples
    --------
    >>> readable_units("µm^2/s"), readable_units("length unit^2/time unit")
    ('µm²/s', 'file units')
    """
    text = _UNIT_WITH_UNKNOWN_TIME.sub(FILE_UNITS, as_printed(text))
    return text.replace("a.u.", FILE_UNITS)


@dataclass(frozen=True)
class Units:
    """The units in which the report shows values. The stored tables keep those of the input."""

    in_minutes: bool = False

    def convert(self, unit: str, quantity: str = "") -> tuple[float, str]:
        """Return the factor by which to multiply a stored value, and the unit of the product."""
        if quantity in PERCENTAGES:
            return 100, "%"
        if self.in_minutes and unit == "s":
            return 1 / SECONDS_PER_MINUTE, "min"
        if self.in_minutes and unit.endswith("/s"):
            return SECONDS_PER_MINUTE, readable_units(unit.removesuffix("s") + "min")
        if unit == "frame":
            return 1, "frames"
        return 1, readable_units(unit)

    def setting(self, number: float, unit: str) -> str:
        """Write a frame interval, a lag or the like, with its unit."""
        factor, shown_unit = self.convert(unit)
        if unit == "frame" and number == 1:
            shown_unit = unit
        elif unit == "s" and number < SECONDS_PER_MINUTE:  # 24 s reads better than 0.4 min
            factor, shown_unit = 1, unit
        return f"{setting(number * factor)} {shown_unit}"

    def at(self, stored: str) -> str:
        """Rewrite a lag or a frequency from the column ``at``, such as "600 s"."""
        if not stored:
            return ""
        number, unit = stored.split(" ", 1)
        return self.setting(float(number), unit)

    def label(self, row: Row) -> str:
        """Return a heading for a row's quantity, such as "Effective D at 0.5 s (µm²/s)"."""
        _, unit = self.convert(row["unit"], row["quantity"])
        label = capitalised(WORDING[row["quantity"]].name)
        if row["at"]:
            label += f" at {self.at(row['at'])}"
        return f"{label} ({unit})" if unit else label


class Amount:
    """A row of ``means`` or ``replicates``, in the forms that sentences and tables need.

    Every form has the same digits. As a string it reads "3.7 µm²/s (3.1–4.4)".
    """

    def __init__(self, row: Row, units: Units, source: str = "") -> None:
        self.row = row
        self.value, self.low, self.high = row["value"], row["low"], row["high"]
        self.at = units.at(row["at"])
        self.source = source  # the replicates behind the interval, such as "3 days"

        factor, self.unit = units.convert(row["unit"], row["quantity"])
        self._rounded = round_estimate(
            self.value * factor,
            self.low * factor,
            self.high * factor,
            decimals=_DECIMALS.get(row["quantity"]),
        )

    @property
    def is_bound(self) -> bool:
        """Whether the data give only a limit, and no value."""
        return not self._rounded.interval

    @property
    def number(self) -> str:
        """The value with its unit: "3.7 µm²/s", or "at least 12 s"."""
        return _with_unit(self._rounded.value, self.unit)

    @property
    def explained_interval(self) -> str:
        """The interval as a headline gives it: "(95 % confidence interval 3–4, from 5 movies)"."""
        if self.is_bound:
            return f"(with 95 % confidence, from {self.source})"
        percent_sign = " %" if self.unit == "%" else ""
        interval = self._rounded.interval + percent_sign
        return f"(95 % confidence interval {interval}, from {self.source})"

    @property
    def in_full(self) -> str:
        return f"{self.number} {self.explained_interval}"

    @property
    def cell(self) -> str:
        """The value and its interval, for a table whose heading has the unit."""
        return _with_interval(self._rounded.value, self._rounded)

    def __str__(self) -> str:
        return _with_interval(self.number, self._rounded)


class Change:
    """A row of ``comparisons`` as text: the second condition against the first."""

    def __init__(self, row: Row, units: Units) -> None:
        self.row = row
        self.differs = bool(row["differ"])
        self.name = WORDING[row["quantity"]].name
        self.label = units.label(row)
        self.p_value = p_value_text(row["p_value"])
        self.is_in_points = row["kind"] != "ratio" and row["quantity"] in PERCENTAGES

        if row["kind"] == "ratio":
            self.is_increase = row["value"] > 1
            rounded = round_estimate(row["value"], row["low"], row["high"], no_change=1)
            suffix = " times"
        else:
            self.is_increase = row["value"] > 0
            factor, _ = units.convert(row["unit"], row["quantity"])
            numbers = [row[column] * factor for column in ("value", "low", "high")]
            decimals = _DECIMALS.get(row["quantity"])
            rounded = round_estimate(*numbers, decimals=decimals, no_change=0)
            suffix = " points" if self.is_in_points else ""
        self.cell = _with_interval(rounded.value + suffix, rounded)

    @property
    def direction(self) -> str:
        """What the second condition shows, such as "a larger bound fraction"."""
        wording = WORDING[self.row["quantity"]]
        return wording.higher if self.is_increase else wording.lower


def estimate_in_words(value: float, low: float, high: float, unit: str) -> str:
    """Write an estimate that is not in the main table, with its unit and its interval."""
    rounded = round_estimate(value, low, high)
    number = _with_unit(rounded.value, unit)
    if not rounded.interval:
        return number
    return f"{number} (95 % confidence interval {rounded.interval})"


def range_in_words(value: float, low: float, high: float, unit: str) -> str:
    """Write only the interval of an estimate, whose value rests on an arbitrary assumption."""
    rounded = round_estimate(value, low, high)
    return _with_unit(rounded.interval or rounded.value, unit)


def _with_unit(number: str, unit: str) -> str:
    has_digits = number[-1].isdigit()
    return f"{number} {unit}".rstrip() if has_digits else number


def _with_interval(number: str, rounded: Rounded) -> str:
    return f"{number} ({rounded.interval})" if rounded.interval else number
