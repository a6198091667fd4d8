"""Write estimates, confidence intervals and p values with as many digits as they deserve.

An estimate and the ends of its interval are rounded to the same decimal place, which follows from
the width of the interval. Rounding never changes the order of two numbers, so the estimate stays
within its interval.
"""

import math
from typing import NamedTuple

import numpy as np

from anodiff.report.significance import SIGNIFICANCE_LEVEL

# The last digit shown is worth at most this fraction of the interval's width. So a width of 0.14
# gives two decimals, and a width of 2.3 gives one.
LAST_DIGIT_PER_WIDTH = 1 / 5
# Rounding to one digit could change a value by a third.
MIN_SIGNIFICANT_DIGITS = 2
# No tracking experiment justifies more digits, unless they are needed to show the interval at all.
MAX_SIGNIFICANT_DIGITS = 3
# At most this many decimals are added to keep the ends of an interval apart, or off "no change".
MAX_EXTRA_DECIMALS = 2
# If the upper end is over this many times the lower, one decimal place cannot suit both.
MAX_RATIO_OF_ENDS = 20
# Numbers outside this range have too many zeros to count, and are written with an exponent.
PLAIN_RANGE = (1e-6, 1e7)
# Smaller p values depend on the far tails of the assumed distribution, which no data can check.
SMALLEST_P_VALUE = 0.001


class Rounded(NamedTuple):
    """An estimate and its interval as text, such as "0.58" and "0.51–0.65".

    If the data give only bounds, `value` states them ("at least 5") and `interval` is empty.
    """

    value: str
    interval: str


def round_estimate(
    value: float,
    low: float,
    high: float,
    *,
    decimals: int | None = None,
    no_change: float | None = None,
) -> Rounded:
    """Round an estimate and its interval. A number that is not finite counts as unknown.

    `decimals` is the customary precision of the quantity, if it has one. For a comparison,
    `no_change` is 0 (a difference, which gets a sign) or 1 (a ratio). An end of the interval is not
    rounded onto that number, because readers look at which side of it the interval lies.

    Examples
    --------
    >>> round_estimate(0.5812, 0.5093, 0.6531)
    Rounded(value='0.58', interval='0.51–0.65')
    >>> round_estimate(float("nan"), 12.34, float("inf")).value
    'at least 12'
    """
    if not math.isfinite(value):
        return Rounded(_bounds(low, high), "")
    if not (math.isfinite(low) and math.isfinite(high)):
        return Rounded(significant(value), _bounds(low, high))

    # An estimate at the limit of its range can lie just outside an approximate interval.
    low = min(low, value)
    high = max(high, value)
    numbers = (value, low, high)

    spans_decades = decimals is None and low > 0 and high > MAX_RATIO_OF_ENDS * low
    if low == high or spans_decades or not _is_plain(max(abs(low), abs(high))):
        texts = [significant(number) for number in numbers]
    else:
        if decimals is None:
            decimals = _decimals_for_width(value, low, high)
        decimals += _extra_decimals(low, high, decimals, no_change)
        texts = [_fixed(number, decimals) for number in numbers]

    if no_change == 0:
        texts = [_with_sign(text) for text in texts]
    # A dash between signed numbers would read as a minus.
    separator = " to " if no_change == 0 or low < 0 else "–"
    return Rounded(texts[0], texts[1] + separator + texts[2])


def significant(number: float, digits: int = 2) -> str:
    """Write a number with this many significant digits, and with an exponent only if extreme.

    Examples
    --------
    >>> significant(1834), significant(0.0301)
    ('1,800', '0.030')
    """
    if number == 0:
        return "0"
    in_exponent_form = f"{number:.{digits - 1}e}"
    if not _is_plain(abs(number)):
        return in_exponent_form
    rounded = float(in_exponent_form)
    return _fixed(rounded, digits - 1 - _magnitude(rounded))


def setting(number: float) -> str:
    """Write a number that was set and not measured, such as a frame interval."""
    return np.format_float_positional(number, precision=4, fractional=False, trim="-")


def p_value_text(p_value: float) -> str:
    """Write a p value so that it is clear on which side of 0.05 it lies.

    Examples
    --------
    >>> [p_value_text(p) for p in (0.00002, 0.0061, 0.0496, 0.372)]
    ['< 0.001', '0.006', '0.0496', '0.37']
    """
    if math.isnan(p_value):
        return "unknown"
    if p_value < SMALLEST_P_VALUE:
        return f"< {SMALLEST_P_VALUE}"
    if p_value > 0.99:
        return "> 0.99"

    decimals = 3 if p_value < 0.1 else 2
    while p_value < SIGNIFICANCE_LEVEL <= round(p_value, decimals):
        decimals += 1
    return f"{p_value:.{decimals}f}"


def _decimals_for_width(value: float, low: float, high: float) -> int:
    """Return the decimal place to round to. It is negative for tens, hundreds and so on."""
    decimals = -_magnitude(LAST_DIGIT_PER_WIDTH * (high - low))
    if low <= 0 <= high:  # the value may be tiny by chance, so its size says nothing
        return decimals
    first_digit = -_magnitude(value)
    fewest = first_digit + MIN_SIGNIFICANT_DIGITS - 1
    most = first_digit + MAX_SIGNIFICANT_DIGITS - 1
    return min(max(decimals, fewest), most)


def _extra_decimals(low: float, high: float, decimals: int, no_change: float | None) -> int:
    """Return how many more decimals it takes for the rounded interval not to mislead."""
    for extra in range(MAX_EXTRA_DECIMALS):
        ends = (round(low, decimals + extra), round(high, decimals + extra))
        excludes_no_change = no_change is not None and not low <= no_change <= high
        hides_side = excludes_no_change and no_change in ends
        hides_lower_end = low > 0 and ends[0] == 0
        if ends[0] < ends[1] and not hides_side and not hides_lower_end:
            return extra
    return MAX_EXTRA_DECIMALS


def _bounds(low: float, high: float) -> str:
    has_low = math.isfinite(low) and low != 0
    if has_low and math.isfinite(high):
        return f"between {significant(low)} and {significant(high)}"
    if has_low:
        return f"at least {significant(low)}"
    if math.isfinite(high):
        return f"at most {significant(high)}"
    return "not determined"


def _is_plain(size: float) -> bool:
    return PLAIN_RANGE[0] <= size < PLAIN_RANGE[1]


def _magnitude(number: float) -> int:
    """Return the power of ten of a number's first digit."""
    return math.floor(math.log10(abs(number)))


def _fixed(number: float, decimals: int) -> str:
    return f"{round(number, decimals):z,.{max(decimals, 0)}f}"  # "z" turns -0.0 into 0.0


def _with_sign(text: str) -> str:
    is_zero = set(text) <= set("0.")
    return text if is_zero or text.startswith("-") else f"+{text}"
