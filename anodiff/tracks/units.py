"""Units of length and time: their spellings, their sizes, and the calibration of a data set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from anodiff.utils.validation import check_positive


class _Unit(NamedTuple):
    size: float | None  # In micrometres or seconds. It is None if it depends on the experiment.
    other_spellings: tuple[str, ...]  # In lower case. Their plurals are recognised too.


# The keys are the spellings that results use. The micro sign (µ) and the Greek letter mu (μ) look
# alike but are different characters, and files contain both.
_LENGTHS = {
    "Å": _Unit(1e-4, ("å", "angstrom", "ångström")),
    "nm": _Unit(1e-3, ("nanometer", "nanometre")),
    "µm": _Unit(1.0, ("um", "\N{GREEK SMALL LETTER MU}m", "micron", "micrometer", "micrometre")),
    "mm": _Unit(1e3, ("millimeter", "millimetre")),
    "cm": _Unit(1e4, ("centimeter", "centimetre")),
    "m": _Unit(1e6, ("meter", "metre")),
    "px": _Unit(None, ("pixel", "pix")),
}
_TIMES = {
    "ps": _Unit(1e-12, ("picosecond",)),
    "ns": _Unit(1e-9, ("nsec", "nanosecond")),
    "µs": _Unit(1e-6, ("us", "\N{GREEK SMALL LETTER MU}s", "usec", "µsec", "microsecond")),
    "ms": _Unit(1e-3, ("msec", "millisecond")),
    "s": _Unit(1.0, ("sec", "second")),
    "min": _Unit(60.0, ("minute",)),
    "h": _Unit(3600.0, ("hr", "hour")),
    "day": _Unit(86400.0, ("day",)),
    "frame": _Unit(None, ("frame",)),
}


def _index_spellings(units: dict[str, _Unit]) -> dict[str, str]:
    """Map every recognised spelling of a unit to the spelling that results use."""
    index = {}
    for name, unit in units.items():
        index[name] = name
        for spelling in unit.other_spellings:
            index[spelling] = name
            index[spelling + "s"] = name
    return index


_USUAL_SPELLINGS = _index_spellings(_LENGTHS | _TIMES)


def usual_spelling(unit: str | None) -> str | None:
    """Return a unit as results spell it, such as "µm" for "Microns". An unknown unit is kept."""
    if not unit:
        return None
    unit = unit.strip()
    return _USUAL_SPELLINGS.get(unit.lower(), unit)


def as_printed(unit: str) -> str:
    """Convert a unit from the form that tables hold to the form for sentences and figures.

    Examples
    --------
    >>> as_printed("µm^2/s^alpha")
    'µm²/s^α'
    >>> as_printed("length unit/frame")
    'a.u./frame'
    """
    return unit.replace("^2", "²").replace("^alpha", "^α").replace("length unit", "a.u.")


def is_length(unit: str | None) -> bool:
    """Return whether `unit` is a known unit of length. Pixels count as one."""
    return usual_spelling(unit) in _LENGTHS


def is_time(unit: str | None) -> bool:
    """Return whether `unit` is a known unit of time. Frames count as one."""
    return usual_spelling(unit) in _TIMES


def factor(unit: str | None, target: str | None) -> float | None:
    """Return the factor that converts a value in `unit` to a value in `target`.

    The result is None if there is no fixed factor, as between pixels and micrometres.

    Examples
    --------
    >>> factor("minutes", "s")
    60.0
    """
    unit = usual_spelling(unit)
    target = usual_spelling(target)
    if unit == target:
        return 1.0

    for units in (_LENGTHS, _TIMES):
        if unit in units and target in units:
            size = units[unit].size
            target_size = units[target].size
            if size is not None and target_size is not None:
                return size / target_size
    return None


@dataclass(frozen=True)
class Calibration:
    """The time between frames, and the units of a data set. None means unknown.

    The properties `interval`, `time` and `space` are never None. If `dt` is unknown, they measure
    time in frames.

    Attributes
    ----------
    dt : float or None
        The time between frames, in `time_unit`.
    time_unit, space_unit : str or None
        The units of `dt` and of the positions.
    """

    dt: float | None = None
    time_unit: str | None = None
    space_unit: str | None = None

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, Any]) -> "Calibration":
        """Read the calibration that `read_tracks` stored in a table's ``attrs``."""
        dt = attrs.get("dt")
        if attrs.get("dt_in_doubt") and dt == 1:
            dt = None  # The value is probably the tracker's default, and not a measurement.
        time_unit = usual_spelling(attrs.get("time_unit")) if dt else None
        return cls(dt, time_unit, usual_spelling(attrs.get("space_unit")))

    def with_dt(self, seconds: float | None) -> "Calibration":
        """Replace the time between frames by the caller's value in seconds, unless that is None."""
        if seconds is None:
            return self
        check_positive("dt", seconds)
        return replace(self, dt=seconds, time_unit="s")

    @property
    def interval(self) -> float:
        """The time between frames, in the unit that `time` names."""
        return self.dt or 1.0

    @property
    def time(self) -> str:
        """The name of the unit of time."""
        if not self.dt:
            return "frame"
        return self.time_unit or "time unit"

    @property
    def space(self) -> str:
        """The name of the unit of length."""
        return self.space_unit or "length unit"

    def unit(self, pattern: str) -> str:
        """Put the names of the units into a pattern such as ``"{space}^2/{time}"``."""
        return pattern.format(space=self.space, time=self.time)

    def __str__(self) -> str:
        """Describe the time scale, in a phrase that can be part of a printed result."""
        if not self.dt:
            return "time is in frames"
        return f"{self.dt:.4g} {self.time} between frames"
