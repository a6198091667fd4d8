"""The one place that knows units and their spellings, and the calibration that tracks carry."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from anodiff.utils.validation import check_positive

# Each unit's size in micrometres or in seconds, and its other spellings.
_LENGTHS = {
    "Å": (1e-4, "å angstrom ångström"),
    "nm": (1e-3, "nanometer nanometre"),
    "µm": (1.0, "um μm micron micrometer micrometre"),
    "mm": (1e3, "millimeter millimetre"),
    "cm": (1e4, "centimeter centimetre"),
    "m": (1e6, "meter metre"),
    "px": (None, "pixel pix"),
}
_TIMES = {
    "ps": (1e-12, "picosecond"),
    "ns": (1e-9, "nsec nanosecond"),
    "µs": (1e-6, "us μs usec µsec microsecond"),
    "ms": (1e-3, "msec millisecond"),
    "s": (1.0, "sec second"),
    "min": (60.0, "minute"),
    "h": (3600.0, "hr hour"),
    "day": (86400.0, "day"),
    "frame": (None, "frame"),
}
_USUAL = {
    spelling: unit
    for unit, (_, others) in (_LENGTHS | _TIMES).items()
    for spelling in (unit, *others.split(), *(f"{other}s" for other in others.split()))
}


def usual_spelling(unit: str | None) -> str | None:
    """Return a unit as results spell it. One that is not known stays as it is."""
    return _USUAL.get(unit.strip().lower(), unit.strip()) if unit else None


def as_printed(unit: str) -> str:
    """Return a table's unit, such as ``µm^2/s``, as a sentence has it."""
    return unit.replace("^2", "²").replace("^alpha", "^α").replace("length unit", "a.u.")


def is_length(unit: str | None) -> bool:
    return usual_spelling(unit) in _LENGTHS


def is_time(unit: str | None) -> bool:
    return usual_spelling(unit) in _TIMES


def factor(unit: str | None, target: str | None) -> float | None:
    """Return how many of `target` make one `unit`, or None if that cannot be known."""
    unit, target = usual_spelling(unit), usual_spelling(target)
    if unit == target:
        return 1.0
    for kind in (_LENGTHS, _TIMES):
        size, other = (kind.get(name or "", (None,))[0] for name in (unit, target))
        if size and other:
            return size / other
    return None


@dataclass(frozen=True)
class Calibration:
    """What the tracks' numbers mean. None is unknown, and an unknown `dt` leaves time in frames."""

    dt: float | None = None  # the time between frames, in `time_unit`
    time_unit: str | None = None
    space_unit: str | None = None

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, Any]) -> "Calibration":
        """Read what `read_tracks` found. An interval that may be a program's default is unknown."""
        dt = None if attrs.get("dt_in_doubt") and attrs.get("dt") == 1 else attrs.get("dt")
        time, space = (usual_spelling(attrs.get(key)) for key in ("time_unit", "space_unit"))
        return cls(dt, time if dt else None, space)

    def with_dt(self, seconds: float | None) -> "Calibration":
        """Take the caller's time between frames, if there is one, in place of the file's."""
        check_positive("dt", seconds)
        return self if seconds is None else replace(self, dt=seconds, time_unit="s")

    @property
    def interval(self) -> float:
        """The time between frames, in the unit that `time` names."""
        return self.dt or 1.0

    @property
    def time(self) -> str:
        return (self.time_unit or "time unit") if self.dt else "frame"

    @property
    def space(self) -> str:
        return self.space_unit or "length unit"

    def unit(self, pattern: str) -> str:
        """Fill in a pattern such as ``"{space}^2/{time}"``."""
        return pattern.format(space=self.space, time=self.time)

    def __str__(self) -> str:
        return f"{self.dt:.4g} {self.time} between frames" if self.dt else "time is in frames"
