"""Findings become complete sentences, and their codes stay fit for filtering."""

import string

import numpy as np
import pytest

from anodiff.tracks.findings import Finding, add_note, in_words, interval_text, left_out, percent
from anodiff.tracks.messages import MESSAGES


@pytest.mark.parametrize("code", MESSAGES)
def test_every_finding_is_a_sentence(code):
    fields = [name for _, name, _, _ in string.Formatter().parse(MESSAGES[code]) if name]
    values = dict.fromkeys(fields, 2) | {"unit": "µm"}

    text = str(Finding(code, values))

    assert text[0].isupper()
    assert text.endswith(".")
    assert ".." not in text


@pytest.mark.parametrize(("count", "expected"), [(1, " 1 step "), (1200, " 1,200 steps ")])
def test_a_noun_agrees_with_its_count(count, expected):
    assert expected in str(Finding("periodic_box", {"count": count}))


@pytest.mark.parametrize("error", ["it is empty", "it is empty."])
def test_a_quoted_error_ends_with_one_full_stop(error):
    finding = Finding("unreadable", {"file": "a.csv", "why": error})
    assert str(finding) == "The file a.csv was not analysed: it is empty."


def test_codes_are_joined_by_semicolons_and_their_texts_by_spaces():
    codes = np.array(["", "unwrapped", ""], dtype=object)

    add_note(codes, [1, 2], "never_moves")

    assert codes.tolist() == ["", "unwrapped; never_moves", "never_moves"]
    both = MESSAGES["unwrapped"] + " " + MESSAGES["never_moves"]
    assert in_words(codes).tolist() == ["", both, MESSAGES["never_moves"]]


def test_the_commonest_reason_for_leaving_tracks_out_comes_first():
    codes = np.array(["never_moves", "too_short", "", "too_short"], dtype=object)

    first, second = left_out(codes, fewest_points=5)

    assert str(first) == (
        "The analysis left out 2 of 4 tracks. In each case, the track has fewer than 5 points."
    )
    assert second.values == {"count": 1, "total": 4, "why": "the position never changes"}


def test_a_negligible_lower_end_is_printed_as_zero():
    assert interval_text(1, 1e-9, 2) == "1 (0 to 2)"
    assert interval_text(None, 1e-9, np.inf) == "over 1e-09"
    assert interval_text(1, np.nan, 2) == "1 (? to 2)"


def test_a_percentage_never_claims_certainty():
    assert [percent(p) for p in (0.001, 0.5, 0.999)] == ["under 1 %", "50 %", "over 99 %"]
