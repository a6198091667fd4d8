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
        ([1.1, 2, 3.5], [1, 2, 3], r"2 of 3 values.*\[2\], yours is 3.5, and should be 3 .*08.$"),
        ([2, 4], [1, 2], "Every value is 2 times the right one.$"),
        ([0, 1], [1, 2], "Every value is too low by 1.$"),
        (6, 2, "That is 3 times the right one, or too high by 4.$"),
        (1, 0, "That is too high by 1.$"),
        ([np.nan, 9], [1, 2], "yours is nan"),
        ([np.inf, 2], [1, 2], "yours is inf"),
        (1j, 1, "yours is 0.1j"),
        ([True, True], [True, False], "yours is 'True', and should be 'False'.$"),
        (np.ma.masked_equal([1, 2], 2), [1, 2], "1 of your 2 values are masked"),
        (pd.Series({"error": 1, "mean": 2}), PAIR, r"\['mean'\], yours is 2"),
        (pd.Series({"low": 1, "high": 2}), PAIR, "labels are"),
        (pd.Series([1, None], dtype="Int64"), [1, 2], "yours is nan|holds <NA>"),
        (TABLE.set_axis(["b", "a"], axis=1), TABLE, r"\['x', 'a'\], yours is 3"),
        (["fbm", "lw"], ["fbm", "sbm"], "yours is 'lw', and should be 'sbm'"),
    ],
)
def test_a_wrong_answer_is_told_what_is_off(answer, expected, words):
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


@pytest.mark.parametrize(
    ("seed", "rows", "size", "last", "models", "half_marks"),
    [
        (7, 8382, 10.616733045263645, 93.64144276246843,
         "ssccfllsafclacasffscffaacffacl", "010020000210011011011100111110"),
        ("spring, student 7", 9161, 36.43042537359067, 0.6952048665083145,
         "sslsasfclfcalfffcsasafaaassfal", "000000210101011111100100100100"),
        ("é s01", 3250, 25.162352036073244, 11.298217844554427, "lllflafaclcs", "000200101000"),
    ],
)  # fmt: skip
def test_seeds_keep_the_tracks_and_marks_of_the_first_release(
    seed, rows, size, last, models, half_marks
):
    tracks = anodiff.mystery_tracks(seed, len(models))
    assert list(tracks) == ["track", "frame", "x", "y"] and len(tracks) == rows
    found = np.abs(tracks[["x", "y"]].to_numpy()).mean(), tracks.y.iloc[-1]
    assert found == pytest.approx((size, last), rel=1e-9)
    answers = pd.DataFrame({"track": range(len(models)), "model": "fbm", "alpha": 0.7})
    marked = anodiff.mark_mystery(seed, answers, len(models))
    assert "".join(marked.true_model.str[0]) == models
    assert (2 * marked.mark).tolist() == [int(digit) for digit in half_marks]


def test_each_seed_has_its_own_tracks_and_marks():
    assert anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("a"))
    assert not anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("b"))
    blank = anodiff.mark_mystery("a", pd.DataFrame(columns=["track", "model", "alpha"]))
    right = blank.assign(model=blank.true_model.str.upper(), alpha=blank.true_alpha + 0.25)
    sheets = [blank, right[::-1], right[:15], right.assign(alpha=9)]
    assert [anodiff.mark_mystery("a", sheet).mark.mean() for sheet in sheets] == [0, 1, 0.5, 0.5]
    nullable = anodiff.mark_mystery("a", right[:3].convert_dtypes())
    assert nullable.mark.mean() == pytest.approx(0.1)
    assert anodiff.mark_mystery("b", right).mark.mean() < 0.5
    with pytest.raises(ValueError, match="repeated"):
        anodiff.mark_mystery("a", pd.concat([right, right]))
