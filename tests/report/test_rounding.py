import re

import numpy as np
import pytest

from anodiff.report.text.amounts import Amount, Units, readable_units
from anodiff.report.text.rounding import p_value_text, round_estimate


@pytest.mark.parametrize(
    ("numbers", "options", "expected"),
    [
        ((0.00381, 0.00292, 0.00504), {}, ("0.0038", "0.0029–0.0050")),
        ((1834, 1210, 2790), {}, ("1,800", "1,200–2,800")),
        ((1.95, 0.4, 109), {}, ("1.9", "0.40–110")),
        ((0.9512, 0.9312, 0.9702), {"decimals": 2}, ("0.95", "0.93–0.97")),
        ((0.9512, 0.9490, 0.9534), {"decimals": 2}, ("0.951", "0.949–0.953")),
        ((0.231, -0.001, 0.462), {"no_change": 0}, ("+0.23", "0.00 to +0.46")),
        ((2.4, 1.02, 5.6), {"no_change": 1}, ("2.40", "1.02–5.60")),
        ((0.0, 0.02, 0.07), {}, ("0.00", "0.00–0.07")),
        ((np.nan, 12.3, np.inf), {}, ("at least 12", "")),
        ((np.nan, 0, 0.52), {}, ("at most 0.52", "")),
        ((5.0, 3.1, np.inf), {}, ("5.0", "at least 3.1")),
    ],
)
def test_rounding_follows_the_interval(numbers, options, expected):
    assert round_estimate(*numbers, **options) == expected


def test_a_rounded_value_is_close_to_the_exact_one_and_within_its_interval(rng):
    for _ in range(2000):
        size = 10 ** rng.uniform(-9, 9)
        low, value, high = np.sort(size * rng.normal(rng.uniform(-3, 30), 1, 3))
        rounded = round_estimate(value, low, high)

        shown_value = float(rounded.value.replace(",", ""))
        shown_low, shown_high = map(float, re.split("–| to ", rounded.interval.replace(",", "")))
        assert shown_low <= shown_value <= shown_high
        assert abs(shown_value - value) <= max(0.05 * abs(value), 0.1 * (high - low))


def test_a_significant_p_value_is_never_printed_as_the_threshold():
    assert float(p_value_text(0.04999)) < 0.05


def test_cells_are_described_in_minutes():
    units = Units(in_minutes=True)
    time = {"quantity": "persistence_time", "value": 1800, "low": 1500, "high": 2160, "unit": "s"}
    speed = {"quantity": "path_speed", "value": 0.01, "low": 0.008, "high": 0.012, "unit": "µm/s"}
    assert str(Amount(time | {"at": ""}, units)) == "30 min (25–36)"
    assert str(Amount(speed | {"at": ""}, units)) == "0.60 µm/min (0.48–0.72)"
    assert (units.at("600 s"), units.at("24 s")) == ("10 min", "24 s")


@pytest.mark.parametrize("unit", ["length unit^2/time unit^alpha", "µm/time unit", "length unit"])
def test_unknown_units_have_one_name(unit):
    assert readable_units(f"D ({unit})") == "D (file units)"
