"""`check_answer` accepts a right answer in any form, and explains a wrong one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff

PAIR = pd.Series({"mean": 1, "error": 2})
TABLE = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=["x", "y"])


@pytest.mark.parametrize(
    ("answer", "expected", "words"),
    [
        (None, [1, 2], "no answer yet"),
        ([None, None], [1, 2], "no answer yet"),
        ([None, None], np.ones((2, 3)), "no answer yet"),
        ([1, None], [1, 2], "holds None"),
        (["1", "2"], [1, 2], "holds '1'"),
        ([[1, 2], 3], [1, 2], r"holds \[1, 2\]"),
        ([np.ones((2, 2)), np.ones((2, 3))], [1, 2], "differ in shape"),
        ([1, 2, 3], [1, 2], r"shape is \(3,\)"),
        ([1.1, 2, 3.5], [1, 2, 3], r"2 of 3 .*\[2\], your value is 3.5, but .* be 3 .*08.$"),
        ([2, 4], [1, 2], "Every value is 2 times the right one.$"),
        ([0, 1], [1, 2], "Every value is too low by 1.$"),
        (6, 2, "That is 3 times the right one, or too high by 4.$"),
        (1, 0, "That is too high by 1.$"),
        ([np.nan, 9], [1, 2], "value is nan"),
        ([np.inf, 2], [1, 2], "value is inf"),
        (1j, 1, "value is 0.1j"),
        ([True, True], [True, False], "value is 'True', but it should be 'False'.$"),
        (np.ma.masked_equal([1, 2], 2), [1, 2], "1 of your 2 values are masked"),
        (pd.Series({"error": 1, "mean": 2}), PAIR, r"\['mean'\], your value is 2"),
        (pd.Series({"low": 1, "high": 2}), PAIR, "labels are"),
        (pd.Series([1, None], dtype="Int64"), [1, 2], "value is nan|holds <NA>"),
        (TABLE.set_axis(["b", "a"], axis=1), TABLE, r"\['x', 'a'\], your value is 3"),
        (["fbm", "lw"], ["fbm", "sbm"], "value is 'lw', but it should be 'sbm'"),
    ],
)
def test_a_wrong_answer_is_explained(answer, expected, words):
    with pytest.raises(AssertionError, match=words):
        anodiff.check_answer("it", answer, expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((1, 2), PAIR),
        (pd.Series([1, 2]), PAIR),
        (PAIR[::-1], PAIR),
        ({"error": 2, "mean": 1}, {"mean": 1, "error": 2}),
        (TABLE.iloc[::-1, ::-1], TABLE),
        ([np.nan, np.inf], [np.nan, np.inf]),
        ([np.array(1.0), np.float32(2)], [1, 2]),
        ("fbm", "fbm"),
        ([np.True_, False], [True, False]),
        ([1, 0], [True, False]),
        ([], []),
    ],
)
def test_a_right_answer_passes_in_any_form(answer, expected, capsys):
    anodiff.check_answer("it", answer, expected)
    assert capsys.readouterr().out == "Right: it.\n"


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=5), st.floats(1e-6, 10))
def test_the_tolerance_is_the_largest_difference_allowed(values, within):
    right = np.array(values)
    anodiff.check_answer("it", right + 0.9 * within, right, within=within)
    with pytest.raises(AssertionError, match="too low"):
        anodiff.check_answer("it", right - 1.1 * within, right, within=within)
