import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.measure.survival import fit_survival
from benchmarks.measures import bound_film

LIFE = 1 / (1 / 20 + 1 / 40)  # of a track, when binding lasts 20 s and the dye 40 s


@pytest.mark.parametrize("options", [{}, {"n_frames": 100}, {"fewest": 20}, {"brief": 0.7}])
def test_bleaching_the_movies_end_short_tracks_and_brief_ones_are_allowed_for(rng, options):
    tracks, control = (bound_film(rng, life, n_tracks=4000, **options) for life in (LIFE, 40))
    found = anodiff.residence_time(tracks, control, dt=0.5)
    assert np.allclose(found.parameters.value, [20, 40], rtol=0.12)
    assert set(found.parameters.unit) == {"s"} and found.n_tracks == 4000
    if "brief" in options:
        assert found.brief_time == pytest.approx(1, rel=0.15)
        assert found.brief_fraction == pytest.approx(0.43, abs=0.05)  # of those with 3 points
    else:
        assert found.brief_fraction == 0


def test_the_interval_is_little_wider_than_that_of_counting_ends(rng):
    tracks, control = (bound_film(rng, life, n_tracks=3000, n_frames=10**5) for life in (LIFE, 40))
    row = anodiff.residence_time(tracks, control, dt=0.5).parameters.loc["residence_time"]
    error = np.hypot(1 / LIFE, 1 / 40) / np.sqrt(3000)
    assert 0.97 < (1 / row.low - 1 / row.high) / (2 * 1.96 * error) < 1.6


def test_brief_tracks_too_few_to_be_shown_do_not_shorten_the_stay(rng):
    found = [fit_survival(prepare(bound_film(rng, LIFE, 0.2), clean=False)) for _ in range(30)]
    rates = [each.rate for each in found if each.brief_fraction == 0]
    assert len(rates) > 10 and 0.5 / np.mean(rates) == pytest.approx(LIFE, rel=0.035)


def test_with_no_control_there_is_only_a_bound(rng):
    found = anodiff.residence_time(bound_film(rng, LIFE), dt=0.5)
    row = found.parameters.loc["residence_time"]
    assert np.isnan(row.value) and 0.75 * LIFE < row.low < 1.05 * LIFE and row.high == np.inf
    assert "at least" in repr(found) and "no control" in repr(found)


@pytest.mark.parametrize(
    ("life", "control", "n_frames"), [(40, 40, 600), (60, 20, 600), (30, 1e4, 20)]
)
def test_a_stay_that_outlasts_the_tracks_is_a_bound(rng, life, control, n_frames):
    films = (bound_film(rng, time, n_frames=n_frames) for time in (life, control))
    row = anodiff.residence_time(*films, dt=0.5).parameters.loc["residence_time"]
    assert np.isnan(row.value) and 20 < row.low < row.high == np.inf


def test_each_movie_has_its_own_end(rng):
    movies = [bound_film(rng, 20, n_tracks=2000, n_frames=n).assign(movie=n) for n in (30, 600)]
    row = anodiff.residence_time(pd.concat(movies), dt=0.5).parameters.loc["residence_time"]
    assert row.low == pytest.approx(19.2, rel=0.06)


def test_a_control_that_was_filmed_otherwise_is_refused(rng):
    tracks, control = bound_film(rng, LIFE), bound_film(rng, 40)
    with pytest.raises(ValueError, match="same frame rate as the tracks"):
        anodiff.residence_time(tracks, control.assign(frame=4 * control.frame))
