"""Each seed has its own tracks and marks, which must never change."""

import numpy as np
import pandas as pd
import pytest

import anodiff


# `models` has the first letter of each track's true model. `half_marks` has twice the mark that
# each track earns for the answer "fbm" with an exponent of 0.7.
@pytest.mark.parametrize(
    ("seed", "n_rows", "mean_distance", "last_y", "models", "half_marks"),
    [
        (7, 8382, 10.616733045263645, 93.64144276246843,
         "ssccfllsafclacasffscffaacffacl", "010020000210011011011100111110"),
        ("spring, student 7", 9161, 36.43042537359067, 0.6952048665083145,
         "sslsasfclfcalfffcsasafaaassfal", "000000210101011111100100100100"),
        ("é s01", 3250, 25.162352036073244, 11.298217844554427, "lllflafaclcs", "000200101000"),
    ],
)  # fmt: skip
def test_seeds_keep_the_tracks_and_marks_of_the_first_release(
    seed, n_rows, mean_distance, last_y, models, half_marks
):
    n_tracks = len(models)
    tracks = anodiff.mystery_tracks(seed, n_tracks)
    assert list(tracks) == ["track", "frame", "x", "y"]
    assert len(tracks) == n_rows
    assert np.abs(tracks[["x", "y"]].to_numpy()).mean() == pytest.approx(mean_distance, rel=1e-9)
    assert tracks.y.iloc[-1] == pytest.approx(last_y, rel=1e-9)

    answers = pd.DataFrame({"track": range(n_tracks), "model": "fbm", "alpha": 0.7})
    marked = anodiff.mark_mystery(seed, answers, n_tracks)
    assert "".join(marked.true_model.str[0]) == models
    assert (2 * marked.mark).tolist() == [int(digit) for digit in half_marks]


def test_each_seed_has_its_own_tracks():
    assert anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("a"))
    assert not anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("b"))


@pytest.fixture(scope="module")
def blank():
    """The marks for an empty answer sheet, which include the true models and exponents."""
    return anodiff.mark_mystery("a", pd.DataFrame(columns=["track", "model", "alpha"]))


@pytest.fixture(scope="module")
def right(blank):
    """Answers that are just right: the models are in capitals, and the exponents at the limit."""
    return blank.assign(model=blank.true_model.str.upper(), alpha=blank.true_alpha + 0.25)


def mean_mark(answers, seed="a"):
    return anodiff.mark_mystery(seed, answers).mark.mean()


def test_the_model_and_the_exponent_each_earn_half_a_mark(blank, right):
    assert mean_mark(blank) == 0
    assert mean_mark(right[::-1]) == 1
    assert mean_mark(right[:15]) == 0.5
    assert mean_mark(right.assign(alpha=9)) == 0.5


def test_missing_answers_earn_zero_with_nullable_types(right):
    assert mean_mark(right[:3].convert_dtypes()) == pytest.approx(0.1)


def test_the_answers_for_another_seed_earn_little(right):
    assert mean_mark(right, seed="b") < 0.5


def test_a_track_cannot_be_answered_twice(right):
    with pytest.raises(ValueError, match="repeated"):
        anodiff.mark_mystery("a", pd.concat([right, right]))
