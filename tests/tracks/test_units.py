"""Units are recognised in their various spellings, and converted."""

import pytest

from anodiff.tracks.units import Calibration, factor, is_length, is_time, usual_spelling


@pytest.mark.parametrize(
    ("unit", "target", "expected"),
    [
        ("Microns", "nm", 1000),
        ("um", "\N{GREEK SMALL LETTER MU}m", 1),
        ("Å", "nm", 0.1),
        ("sec", "us", 1e6),
        ("days", "h", 24),
        ("pixels", "px", 1),
        ("px", "µm", None),
        ("m", "min", None),
        ("frames", "s", None),
        (None, "s", None),
    ],
)
def test_conversion_factors(unit, target, expected):
    assert factor(unit, target) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("unit", "length", "time"),
    [("pixel", True, False), ("msec", False, True), ("°C", False, False)],
)
def test_lengths_and_times_are_recognised(unit, length, time):
    assert is_length(unit) == length
    assert is_time(unit) == time


def test_an_unknown_unit_is_kept():
    assert usual_spelling(" inch ") == "inch"


def test_the_callers_dt_is_in_seconds():
    calibration = Calibration.from_attrs({"dt": 10, "time_unit": "msec", "space_unit": "micron"})
    assert calibration == Calibration(10, "ms", "µm")
    assert calibration.with_dt(2) == Calibration(2, "s", "µm")
