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
def test_factors(unit, target, expected):
    assert factor(unit, target) == pytest.approx(expected)


def test_kinds_and_unknown_units():
    assert [(is_length(u), is_time(u)) for u in ("pixel", "msec", "°C")] == [(1, 0), (0, 1), (0, 0)]
    assert usual_spelling(" inch ") == "inch"


def test_the_callers_dt_is_in_seconds():
    found = Calibration.from_attrs({"dt": 10, "time_unit": "msec", "space_unit": "micron"})
    assert (found, found.with_dt(2)) == (Calibration(10, "ms", "µm"), Calibration(2, "s", "µm"))
