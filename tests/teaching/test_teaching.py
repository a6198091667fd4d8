import numpy as np
import pandas as pd
import pytest

import anodiff


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "no answer yet"),
        ([1, 2, 3], r"shape is \(3,\)"),
        ([1, 2.5], r"1 of 2 values.*\[1\], yours is 2.5, and should be 2"),
        ([2, 4], "2 times the right one"),
        ([np.nan, 2], "yours is nan"),
    ],
)
def test_a_wrong_answer_is_told_what_is_off(answer, words):
    with pytest.raises(AssertionError, match=words):
        anodiff.check_answer("the pair", answer, [1, 2])


def test_each_seed_has_its_own_tracks_and_marks():
    assert anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("a"))
    assert not anodiff.mystery_tracks("a").equals(anodiff.mystery_tracks("b"))
    blank = anodiff.mark_mystery("a", pd.DataFrame(columns=["track", "model", "alpha"]))
    right = blank.assign(model=blank.true_model.str.upper(), alpha=blank.true_alpha + 0.25)
    sheets = [blank, right[::-1], right[:15], right.assign(alpha=9)]
    assert [anodiff.mark_mystery("a", sheet).mark.mean() for sheet in sheets] == [0, 1, 0.5, 0.5]
    assert anodiff.mark_mystery("b", right).mark.mean() < 0.5
    with pytest.raises(ValueError, match="repeated"):
        anodiff.mark_mystery("a", pd.concat([right, right]))
