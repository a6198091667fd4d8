import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from benchmarks.cleaning import cleaning_findings
from tests.io.cleaning.helpers import brownian


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("value", [0, -1, -999, 65535])
@pytest.mark.parametrize("where", ["scattered", "before", "after"])
def test_placeholders_are_dropped(rng, dim, value, where):
    tracks = brownian(rng, 10, dim=dim)
    frames = np.arange(100)
    patterns = {"scattered": rng.random(100) < 0.5, "before": frames < 30, "after": frames > 10}
    is_absent = patterns[where]
    tracks[:, is_absent] = value
    assert (prepare(tracks).n_points == np.sum(~is_absent)).all()


def test_a_start_at_the_origin_is_kept_when_placeholders_are_dropped():
    tracks = anodiff.simulate("fbm", 1, 400, n_tracks=20, dim=2, rng=0)
    tracks[:, 300] = 0
    assert cleaning_findings(tracks)["absent"]["count"] == 20


@given(
    model=st.sampled_from(["ctrw", "attm", "sbm"]),
    alpha=st.floats(0.1, 1),
    dim=st.integers(1, 3),
    seed=st.integers(0, 999),
    n_tracks=st.sampled_from([1, 30]),
)
def test_simulated_tracks_have_no_placeholders(model, alpha, dim, seed, n_tracks):
    tracks = anodiff.simulate(model, alpha, 200, n_tracks=n_tracks, dim=dim, rng=seed)
    assert not cleaning_findings(tracks, clean="absent")


def test_the_largest_float_is_not_a_position(rng):
    tracks = brownian(rng, 2)
    tracks[0, 5] = np.finfo(np.float32).max
    assert prepare(tracks).table().n_points.tolist() == [99, 100]


def test_deeplabcuts_guesses_are_dropped_and_counted(rng):
    tracks = rng.normal(size=(3, 100, 2)).cumsum(axis=1)
    table = as_table(tracks).sample(frac=1, random_state=0)
    is_guess = rng.random(300) < 0.2
    table = table.assign(x=table.x + 9 * is_guess, likelihood=np.where(is_guess, 0.59, 0.6))
    assert "dropped" not in cleaning_findings(table)

    table.attrs["format"] = "DeepLabCut"
    expected = {"count": is_guess.sum(), "why": "a likelihood under 0.6"}
    assert cleaning_findings(table) == {"dropped": expected}
    assert sorted(prepare(table).rows) == np.flatnonzero(~is_guess).tolist()
    assert len(prepare(table, clean=["drift"]).rows) == 300
