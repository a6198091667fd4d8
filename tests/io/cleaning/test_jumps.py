import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from benchmarks.cleaning import (
    MOTIONS,
    add_wrong_links,
    changed_points,
    cleaning_findings,
    simulate_movies,
)
from tests.io.cleaning.helpers import brownian


def mean_interval_width(fits):
    return (fits.alpha_high - fits.alpha_low).mean()


@pytest.mark.parametrize("layout", ["long", "short"])
@pytest.mark.parametrize("name", MOTIONS)
def test_a_motion_keeps_its_own_steps_and_loses_wrong_links(rng, name, layout):
    tracks = next(simulate_movies(MOTIONS[name], layout, rng))
    assert changed_points(tracks).any(axis=1).mean() < 0.01
    assert not cleaning_findings(tracks, clean="drift")

    # A wrong link cannot be told from a hop, nor from a step of a far faster track.
    if not name.startswith("CTRW") and "unrelated" not in name:
        mislinked, is_wrong = add_wrong_links(tracks, rng)
        assert changed_points(mislinked)[is_wrong].mean() > 0.85


def test_a_cut_track_is_fitted_from_all_its_pieces(rng):
    whole = brownian(rng, 30, 200)
    broken = whole.copy()
    broken[:, 100:] += 5 * rng.choice([-1, 1], (30, 1, 2))

    for function in (anodiff.fit_fbm, anodiff.classify):
        expected = function(whole)
        result = function(broken)
        assert result.findings.str.contains("cut").all()
        assert (result.alpha - expected.alpha).abs().median() < 0.03
        assert mean_interval_width(result) < 1.1 * mean_interval_width(expected)

    fits = anodiff.fit_fbm(broken, noise=0, exposure=0)
    assert fits.diffusivity.mean() == pytest.approx(0.005, rel=0.05)


@given(st.floats(-9, 9))
def test_the_unit_does_not_matter(power):
    correct = 10 * brownian(np.random.default_rng(0), 10)
    tracks, _ = add_wrong_links(correct, np.random.default_rng(1))
    assert changed_points(tracks).any()
    assert np.array_equal(changed_points(tracks * 10**power), changed_points(tracks))


def test_a_step_across_a_long_gap_is_not_a_jump(rng):
    tracks = brownian(rng, n_points=300)
    tracks[:, 100:200] = np.nan
    assert not cleaning_findings(tracks)


def test_a_walk_that_rests_exactly_keeps_even_a_huge_hop():
    tracks = anodiff.simulate("ctrw", 0.9, 300, n_tracks=30, dim=2, rng=0)
    tracks[0, 20:] += 50
    assert not cleaning_findings(tracks)
