"""Cleaning must not depend on the order or the names of the tracks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table


def untidy_table(rng, dim, whole_pixels):
    """Return drifting tracks of many lengths, with placeholders and wrong links."""
    steps = rng.normal(size=(60, 40, dim)) + 0.7
    is_wrong = rng.random((60, 40, 1)) < 0.01
    steps += is_wrong * rng.normal(0, 20, steps.shape)

    tracks = steps.cumsum(axis=1) + rng.uniform(100, 300, (60, 1, dim))
    tracks[rng.random((60, 40)) < 0.02] = -1
    lengths = rng.choice([1, 2, 3, 20, 40, 40], (60, 1))
    tracks[np.arange(40) >= lengths] = np.nan
    if whole_pixels:
        tracks = tracks.round()
    return as_table(tracks).dropna()


def mean_square_step(tracks):
    return np.nanmean(tracks.steps[tracks.intervals > 0] ** 2)


@given(st.integers(0, 999), st.integers(1, 3), st.booleans())
def test_cleaning_ignores_the_order_and_the_names_of_tracks(seed, dim, whole_pixels):
    rng = np.random.default_rng(seed)
    table = untidy_table(rng, dim, whole_pixels)
    new_names = rng.permutation(60).astype(str)
    shuffled = table.assign(track=new_names[table.track]).sample(frac=1, random_state=seed)

    expected = prepare(table)
    result = prepare(shuffled)
    assert expected.findings
    assert result.findings == expected.findings
    for field in ("positions", "frames", "cuts", "n_points"):
        np.testing.assert_array_equal(getattr(result, field), getattr(expected, field))
    assert expected.table().track.tolist() == list(range(60))


@given(st.integers(0, 999), st.integers(1, 3), st.booleans(), st.floats(-6, 6))
def test_no_unit_or_origin_changes_the_order(seed, dim, whole_pixels, power):
    table = untidy_table(np.random.default_rng(seed), dim, whole_pixels)
    new_positions = (table.filter(["x", "y", "z"]) + 7) * 10**power
    transformed = table.assign(frame=table.frame + 1, **new_positions)

    expected = prepare(table, clean=False).names
    pd.testing.assert_index_equal(prepare(transformed, clean=False).names, expected)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("whole_pixels", [False, True])
def test_a_sample_is_unbiased_even_if_many_tracks_have_the_same_shape(rng, dim, whole_pixels):
    tracks = rng.normal(size=(20_000, 3, dim)).cumsum(axis=1)
    tracks[::2, 2] = np.nan
    if whole_pixels:
        tracks = tracks.round()

    whole = prepare(tracks, clean=False)
    sample = whole.sample(5000)
    assert sample.n_points.mean() == pytest.approx(2.5, abs=0.04)
    assert mean_square_step(sample) == pytest.approx(mean_square_step(whole), rel=0.08)


def test_a_sample_hardly_changes_when_a_few_tracks_are_dropped(rng):
    tracks = rng.normal(size=(1000, 10, 2)).cumsum(axis=1)
    from_all = set(prepare(tracks, clean=False).sample(1000).names)
    from_fewer = set(prepare(tracks[:990], clean=False).sample(1000).names)
    assert len(from_all & from_fewer) > 95
    assert max(from_all) > 900
