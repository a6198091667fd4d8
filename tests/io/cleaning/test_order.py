import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table


def untidy(rng, dim, pixel):
    """A drifting film with tracks of every length, stand-ins, held points and wrong links."""
    steps = rng.normal(size=(60, 40, dim)) + 0.7
    steps += (rng.random((60, 40, 1)) < 0.01) * rng.normal(0, 20, steps.shape)
    tracks = steps.cumsum(axis=1) + rng.uniform(100, 300, (60, 1, dim))
    tracks[rng.random((60, 40)) < 0.02] = -1
    tracks[np.arange(40) >= rng.choice([1, 2, 3, 20, 40, 40], (60, 1))] = np.nan
    return as_table(tracks.round() if pixel else tracks).dropna()


@given(st.integers(0, 999), st.integers(1, 3), st.booleans())
def test_no_cleaning_depends_on_the_order_or_the_names_of_tracks(seed, dim, pixel):
    rng = np.random.default_rng(seed)
    table, names = untidy(rng, dim, pixel), rng.permutation(60).astype(str)
    one = prepare(table)
    other = prepare(table.assign(track=names[table.track]).sample(frac=1, random_state=seed))
    assert one.findings and one.findings == other.findings
    for field in ("positions", "frames", "cuts", "n_points"):
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field))
    assert one.table().track.tolist() == list(range(60))


@given(st.integers(0, 999), st.integers(1, 3), st.booleans(), st.floats(-6, 6))
def test_no_unit_or_origin_changes_the_order(seed, dim, pixel, power):
    table = untidy(np.random.default_rng(seed), dim, pixel)
    moved = table.assign(frame=table.frame + 1, **(table.filter(list("xyz")) + 7) * 10**power)
    pd.testing.assert_index_equal(*(prepare(t, clean=False).names for t in (table, moved)))


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("pixel", [False, True])
def test_a_sample_is_fair_even_to_tracks_that_share_their_shapes(rng, dim, pixel):
    tracks = rng.normal(size=(20_000, 3, dim)).cumsum(axis=1)
    tracks[::2, 2] = np.nan
    whole = prepare(tracks.round() if pixel else tracks, clean=False)
    part = whole.sample(5000)
    assert part.n_points.mean() == pytest.approx(2.5, abs=0.04)
    squares = [np.nanmean(t.steps[t.intervals > 0] ** 2) for t in (whole, part)]
    assert squares[1] == pytest.approx(squares[0], rel=0.08)


def test_a_sample_stays_when_a_few_tracks_are_dropped(rng):
    tracks = rng.normal(size=(1000, 10, 2)).cumsum(axis=1)
    whole, fewer = (set(prepare(t, clean=False).sample(1000).names) for t in (tracks, tracks[:990]))
    assert len(whole & fewer) > 95 and max(whole) > 900
