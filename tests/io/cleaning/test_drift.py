import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from benchmarks.cleaning import cleaning_findings, motors
from tests.io.cleaning.helpers import brownian, in_input_order, steady_drift, step_variance


def test_a_wandering_stage_is_followed_despite_one_very_fast_track(rng):
    without_drift = brownian(rng)
    tracks = without_drift + 0.2 * rng.normal(size=(100, 2)).cumsum(axis=0)
    tracks[0] *= 1000

    cleaned = in_input_order(prepare(tracks))
    errors = cleaned.positions.reshape(tracks.shape) - without_drift
    assert np.diff(errors[1:], axis=1).std() < 0.03


def test_a_track_that_does_not_follow_the_stage_is_left_alone(rng):
    tracks = brownian(rng) + steady_drift(0.1)
    tracks[0] = 1e-4 * brownian(rng)[0]
    cleaned = in_input_order(prepare(tracks))
    assert np.array_equal(cleaned.positions[:100], tracks[0])
    assert cleaned.codes[:2].tolist() == ["", "drift_removed"]


def test_tracks_that_only_drift_become_exactly_constant(rng):
    tracks = rng.uniform(5, 30, (30, 1, 2)) + steady_drift([0.1, 0.05], 30)
    cleaned = prepare(tracks)
    assert not cleaned.moves().any()
    assert set(cleaned.codes) == {"drift_removed"}


def test_each_movie_has_its_own_drift(rng):
    movies = [as_table(brownian(rng, 20) + steady_drift(velocity)) for velocity in (0.1, -0.1)]
    tracks = prepare(movies)
    assert len(tracks) == 40
    assert step_variance(tracks) == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("heading", ["Scene", "series_no", "movie number"])
def test_a_movie_has_its_own_drift_even_if_track_numbers_do_not_restart(rng, heading):
    tracks = brownian(rng)
    tracks[:20] += steady_drift(0.1)
    tracks[20:] -= steady_drift(0.1)
    table = as_table(tracks)
    table[heading] = table.track // 20
    assert step_variance(prepare(table)) == pytest.approx(0.01, rel=0.05)


def test_the_leverage_correction_preserves_the_variance_of_a_few_tracks(rng):
    tracks = brownian(rng, 5, 400) + rng.normal(size=(400, 2)).cumsum(axis=0)
    assert step_variance(prepare(tracks)) == pytest.approx(0.01, rel=0.08)


def test_the_interval_of_the_speed_has_the_coverage_and_width_of_a_t_interval(rng):
    drifts = [cleaning_findings(motors(20, 26, 0, rng)).get("drift") for _ in range(100)]
    low, high = np.array([(drift["low"], drift["high"]) for drift in drifts if drift]).T
    assert len(low) > 97
    assert np.mean((low < 3) & (high > 3)) > 0.88

    t_quantile = 2.09  # for 20 tracks
    standard_error = 1 / np.sqrt(20 * 25)
    assert np.median(high - low) == pytest.approx(2 * t_quantile * standard_error, rel=0.15)


def test_the_drift_of_the_real_telomeres_is_found_despite_noise_and_gaps():
    telomeres = anodiff.read_tracks(anodiff.data_path("telomeres"))
    drift = cleaning_findings(telomeres)["drift"]
    assert drift["speed"] == pytest.approx(0.015, rel=0.2)
    assert drift["unit"] == "µm/s"


def test_remove_drift_changes_only_the_positions_in_the_table(rng):
    table = as_table(brownian(rng)).assign(x=3.0, cell="a", mass=rng.random(4000))
    table = table.sample(frac=1, random_state=0)
    result = anodiff.remove_drift(table.assign(y=table.y + 0.2 * table.frame))
    pd.testing.assert_frame_equal(result.drop(columns="y"), table.drop(columns="y"))
    assert (result.y - table.y).abs().max() < 0.5
    assert result.attrs["drift_speed"] == pytest.approx(0.2, rel=0.05)


def test_a_wrong_link_does_not_change_the_estimate_of_the_drift(rng):
    tracks = brownian(rng, 10) + steady_drift(0.1)
    mislinked = tracks.copy()
    mislinked[0, 50:] += 3
    expected = anodiff.remove_drift(tracks).attrs["drift_speed"]
    speed = anodiff.remove_drift(mislinked).attrs["drift_speed"]
    assert speed == pytest.approx(expected, rel=0.005)
