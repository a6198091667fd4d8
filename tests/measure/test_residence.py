import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.measure.survival import fit_survival
from benchmarks.measures import BLEACHING_TIME, RESIDENCE_CASES, TRACK_LIFETIME, bound_movie


def tracks_and_control(rng, simulate=bound_movie, **options):
    """Simulate molecules that stay bound for 20 s, and a control that only bleaches, in 40 s."""
    return simulate(rng, TRACK_LIFETIME, **options), simulate(rng, BLEACHING_TIME, **options)


@pytest.mark.parametrize("options", [{}, {"n_frames": 100}, {"min_points": 20}, {"brief": 0.7}])
def test_bleaching_censoring_truncation_and_brief_binding_are_allowed_for(rng, options):
    tracks, control = tracks_and_control(rng, n_tracks=4000, **options)
    result = anodiff.residence_time(tracks, control, dt=0.5)
    assert np.allclose(result.parameters.value, [20, 40], rtol=0.12)
    assert set(result.parameters.unit) == {"s"} and result.n_tracks == 4000
    if "brief" in options:
        assert result.brief_time == pytest.approx(1, rel=0.15)
        assert result.brief_fraction == pytest.approx(0.43, abs=0.05)  # of those with 3 points
    else:
        assert result.brief_fraction == 0


def test_the_interval_is_little_wider_than_that_of_counting_ends(rng):
    tracks, control = tracks_and_control(rng, n_tracks=3000, n_frames=10**5)
    row = anodiff.residence_time(tracks, control, dt=0.5).parameters.loc["residence_time"]
    error = np.hypot(1 / TRACK_LIFETIME, 1 / 40) / np.sqrt(3000)
    assert 0.97 < (1 / row.low - 1 / row.high) / (2 * 1.96 * error) < 1.6


def test_brief_tracks_too_few_to_be_shown_do_not_shorten_the_residence_time(rng):
    rates = []
    for _ in range(30):
        movie = bound_movie(rng, TRACK_LIFETIME, brief=0.2)
        survival = fit_survival(prepare(movie, clean=False))
        if survival.brief_fraction == 0:
            rates.append(survival.rate)
    assert len(rates) > 10 and 0.5 / np.mean(rates) == pytest.approx(TRACK_LIFETIME, rel=0.035)


def test_with_no_control_there_is_only_a_bound(rng):
    result = anodiff.residence_time(bound_movie(rng, TRACK_LIFETIME), dt=0.5)
    row = result.parameters.loc["residence_time"]
    assert (
        np.isnan(row.value)
        and 0.75 * TRACK_LIFETIME < row.low < 1.05 * TRACK_LIFETIME
        and row.high == np.inf
    )
    assert "at least" in repr(result) and "no control" in repr(result)
    assert "give a control" in repr(result)


@pytest.mark.parametrize(
    ("lifetime", "control", "n_frames"), [(40, 40, 600), (60, 20, 600), (30, 1e4, 20)]
)
def test_a_residence_time_that_outlasts_the_tracks_is_a_bound(rng, lifetime, control, n_frames):
    movies = (bound_movie(rng, time, n_frames=n_frames) for time in (lifetime, control))
    row = anodiff.residence_time(*movies, dt=0.5).parameters.loc["residence_time"]
    assert np.isnan(row.value) and 20 < row.low < row.high == np.inf


def test_each_movie_has_its_own_end(rng):
    movies = [bound_movie(rng, 20, n_tracks=2000, n_frames=n).assign(movie=n) for n in (30, 600)]
    row = anodiff.residence_time(pd.concat(movies), dt=0.5).parameters.loc["residence_time"]
    assert row.low == pytest.approx(19.2, rel=0.06)


def test_a_control_that_has_another_frame_rate_is_refused(rng):
    tracks, control = tracks_and_control(rng)
    with pytest.raises(ValueError, match="same frame rate as the tracks"):
        anodiff.residence_time(tracks, control.assign(frame=4 * control.frame))


@pytest.mark.parametrize(
    "case",
    [
        "one stray track",
        "cropped",
        "gaps, filtered by points",
        "gaps, filtered by duration",
        "two filters",
        "two filters, unlabelled",
    ],
)
def test_filters_that_the_shortest_track_does_not_reveal_are_allowed_for(rng, case):
    # The lifetime is close to the filter, so ignoring the filter would double it.
    lifetime = 4
    rates = []
    n_covered = 0
    for _ in range(20):
        survival = fit_survival(prepare(RESIDENCE_CASES[case](rng, lifetime), clean=False))
        rates.append(survival.rate)
        n_covered += survival.plausible_rates[0] <= 0.5 / lifetime <= survival.plausible_rates[-1]
    assert 0.5 / np.mean(rates) == pytest.approx(lifetime, rel=0.08)
    assert n_covered >= 17


def test_a_stray_short_track_changes_nothing_and_is_reported(rng):
    tracks, control = tracks_and_control(rng, min_points=10)
    stray = pd.DataFrame({"track": -1, "frame": [7, 8], "x": [0.01, 0.02]})
    without = anodiff.residence_time(tracks, control, dt=0.5)
    with_stray = anodiff.residence_time(pd.concat([tracks, stray]), control, dt=0.5)
    pd.testing.assert_frame_equal(with_stray.parameters, without.parameters)
    assert without.findings == ()
    assert "leaves out 1 track below" in repr(with_stray)


def test_a_limit_on_the_longest_tracks_is_not_taken_for_a_filter(rng):
    movie = bound_movie(rng, TRACK_LIFETIME)
    capped = movie.groupby("track").head(70)
    survival = fit_survival(prepare(capped, clean=False))
    assert survival.n_below_filter == 0
    assert 0.5 / survival.rate == pytest.approx(TRACK_LIFETIME, rel=0.2)


def test_placeholders_prolong_tracks_only_if_cleaning_is_off(rng):
    tracks = []
    for n_points in 5 + rng.exponential(10, 300).astype(int):
        tracks.append(rng.normal(rng.uniform(5, 20, 2), 0.03, (n_points, 2)))
    padded = [np.vstack([track, np.zeros((len(track), 2))]) for track in tracks]

    def lower_bound(tracks, **options):
        return anodiff.residence_time(tracks, **options).parameters.low["residence_time"]

    assert lower_bound(padded) == pytest.approx(lower_bound(tracks))
    assert lower_bound(padded, clean=False) > 1.5 * lower_bound(tracks)


def test_a_false_link_joins_two_molecules(rng):
    tracks = 10 + rng.normal(0, 0.03, (30, 40, 2)).cumsum(axis=1)
    tracks[0, 20:] += 5
    assert anodiff.residence_time(tracks).n_tracks == 31
    assert anodiff.residence_time(tracks, clean=["absent"]).n_tracks == 30


@given(st.integers(0, 10**6))
def test_any_tracks_with_a_step_give_a_positive_bound(seed):
    rng = np.random.default_rng(seed)
    tables = []
    for track in range(rng.integers(1, 6)):
        intervals = rng.choice([1, 1, 2, 9], rng.integers(2, 8))
        tables.append(pd.DataFrame({"track": track, "frame": intervals.cumsum(), "x": 1.0}))
    row = anodiff.residence_time(pd.concat(tables)).parameters.loc["residence_time"]
    assert 0 < row.low < row.high
