"""Test the results for single molecules and motors, on tracks from independent simulators."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.fit.states.find import states_of
from anodiff.io.cleaning.clean import prepare
from benchmarks.molecules import FOCAL_DEPTH, four_decades, motors, nucleus


def covers(found, name, truth):
    return found.parameters.low[name] < truth < found.parameters.high[name]


def codes(found):
    return [finding.code for finding in found.findings]


def walks(rng, sizes, n_points, noise=0.0):
    """Simulate Brownian tracks, each with its own step size."""
    shape = len(sizes), n_points, 2
    steps = np.reshape(sizes, (-1, 1, 1)) * rng.standard_normal(shape)
    return steps.cumsum(axis=1) + noise * rng.standard_normal(shape)


def test_a_nucleus_gives_its_bound_fraction_and_free_d_whatever_the_tracks_names():
    movie, truth = nucleus(1001, 15_000)
    found = anodiff.find_states(movie, focal_depth=FOCAL_DEPTH)
    assert found.states["name"].tolist() == ["bound", "free"]
    assert covers(found, "bound_fraction", truth["bound"])
    assert found.parameters.high.bound_fraction - found.parameters.low.bound_fraction < 0.08
    assert found.parameters.value.free_diffusivity == pytest.approx(truth["free D"], rel=0.08)
    assert found.parameters.unit.free_diffusivity == "µm^2/s"
    assert np.isnan(found.parameters.value.unbinding_rate)
    assert found.states.dwell_time.isna().all()
    renamed = movie.assign(track=movie.track * 7919 % 100_003).sample(frac=1, random_state=0)
    assert anodiff.find_states(renamed, focal_depth=FOCAL_DEPTH).parameters.equals(found.parameters)


def test_bridged_gaps_do_not_pass_for_motion_of_the_bound_molecules():
    found = anodiff.find_states(nucleus(1010)[0], n_states=2, focal_depth=FOCAL_DEPTH)
    assert found.parameters.value.noise == pytest.approx(0.035, rel=0.05)


def test_the_bound_fraction_is_the_sum_of_the_bound_states(rng):
    tracks = walks(rng, np.repeat([0.02, 0.1, 2], [60, 90, 150]), 12, noise=0.01)
    found = anodiff.find_states(tracks, n_states=3)
    assert found.states["name"].tolist() == ["bound", "bound", "free"]
    assert found.parameters.value.bound_fraction == pytest.approx(0.5, abs=0.01)


def test_a_search_radius_is_allowed_for(rng):
    tracks = walks(rng, np.ones(2500), 6)
    lost = np.linalg.norm(np.diff(tracks, axis=1), axis=2) > 2.2
    pieces = []
    for track, is_lost in zip(tracks, lost, strict=True):
        pieces += np.split(track, np.flatnonzero(is_lost) + 1)
    prepared = prepare(pieces)
    options = {"n_states": 1, "noise": 0, "exposure": 0}
    corrected = states_of(prepared, **options)
    uncorrected = states_of(replace(prepared, search_radius=None), **options)
    assert corrected.parameters.value.free_diffusivity == pytest.approx(0.5, rel=0.06)
    assert uncorrected.parameters.value.free_diffusivity < 0.4


def test_a_wide_spread_is_one_state():
    found = anodiff.find_states(four_decades(5, 250)[:, :15])
    assert len(found.states) == 1
    assert "spread_only" in codes(found)
    assert found.parameters.value.spread == pytest.approx(np.log(1e4) / 12**0.5, rel=0.08)


@pytest.mark.parametrize("reversals", [0, 0.5])
def test_motors_have_a_speed_and_a_run_length(reversals):
    movie, truth = motors(1000, 60, reversals)
    found = anodiff.find_states(movie, n_states=2)
    assert found.states["name"].tolist() == ["bound", "running"]
    assert found.parameters.value.speed == pytest.approx(truth["speed"], rel=0.03)
    assert found.parameters.value.run_length == pytest.approx(truth["run_length"], rel=0.2)
    assert covers(found, "running_fraction", truth["running_fraction"])


def test_a_runs_speed_includes_an_axis_that_is_too_noisy_for_the_states(rng):
    runs = rng.choice([-1, 1], (40, 1, 1)) * np.arange(30)[:, None] * [0.9, 0.4]
    tracks = runs + walks(rng, np.full(40, 0.1), 30, noise=np.array([0.05, 0.2]))
    found = anodiff.find_states(tracks, n_states=1)
    assert "unlike_axes" in codes(found)
    assert found.parameters.value.speed == pytest.approx(np.hypot(0.9, 0.4), rel=0.02)


def test_a_trap_has_a_radius_and_a_short_time_diffusivity(rng):
    tracks = lfilter([1], [1, -0.8], rng.standard_normal((60, 100, 2)), axis=1)[:, 20:]
    state = anodiff.find_states(tracks, noise=0, exposure=0).states.iloc[0]
    variance = 1 / (1 - 0.8**2)
    assert state["name"] == "trapped"
    assert state.alpha == 1
    assert state.radius == pytest.approx(np.sqrt(2 * variance), rel=0.05)
    assert state.diffusivity == pytest.approx(-np.log(0.8) * variance, rel=0.07)


def test_a_dwell_time_that_outlasts_the_tracks_is_a_bound():
    movie = anodiff.simulate_states([0.01, 1], [[0, 0.02], [0.3, 0]], 8, n_tracks=900, rng=0)
    found = anodiff.find_states(movie, n_states=2)
    assert np.isnan(found.states.dwell_time[0])
    assert 9 < found.states.dwell_time_low[0] < 50
    assert found.states.dwell_time[1] == pytest.approx(1 / 0.3, rel=0.3)
    assert "long_dwell" in codes(found)


def test_heavy_tails_are_not_a_state(rng):
    steps = rng.standard_normal((100, 40, 2)) * rng.choice([1, 3], (100, 40, 1), p=[0.9, 0.1])
    found = anodiff.find_states(steps.cumsum(axis=1), noise=0, exposure=0, clean=False)
    assert len(found.states) == 1
    assert "brief_state" in codes(found)


def test_copies_of_a_stretch_in_one_track_do_not_narrow_the_intervals(rng):
    """The likelihood takes them for new evidence. Only the scatter between tracks can tell."""
    steps = rng.standard_normal((60, 20, 2))

    def interval_width(n_copies):
        tracks = np.tile(steps, (1, n_copies, 1)).cumsum(axis=1)
        parameters = anodiff.find_states(tracks, n_states=1, noise=0, exposure=0).parameters
        return parameters.high.diffusivity - parameters.low.diffusivity

    # Nine times as much independent data would give a ratio of a third.
    assert 0.7 < interval_width(9) / interval_width(1) < 1.4


def test_a_movie_takes_the_states_of_another_but_its_own_numbers(rng):
    first = prepare(walks(rng, np.repeat([0.02, 1], [150, 150]), 10, noise=0.03))
    second = prepare(walks(rng, np.repeat([0.02, 0.5], [60, 240]), 10, noise=0.03))
    like = states_of(first, 2)
    found = states_of(second, like=like)
    assert found.states["name"].tolist() == ["bound", "free"]
    assert found.parameters.value.bound_fraction == pytest.approx(0.2, abs=0.01)
    assert found.parameters.value.free_diffusivity == pytest.approx(0.125, rel=0.1)
    alone = states_of(prepare(walks(rng, np.ones(100), 10, noise=0.03)), like=like)
    assert len(alone.states) == 2
    assert alone.parameters.value.bound_fraction < 0.01


def test_a_small_difference_in_bic_gives_the_fewer_states_and_says_so():
    camera = {"noise": 0.4, "exposure": 0.5}
    movie = anodiff.simulate_states(1, [[0]], 150, n_tracks=100, alpha=1.7, **camera, rng=300)
    assert len(anodiff.find_states(movie).states) == 1
    rates = [[0, 0.05], [0.05, 0]]
    few_tracks = anodiff.simulate_states([1, 3], rates, 40, n_tracks=20, rng=0)
    many_tracks = anodiff.simulate_states([1, 2], rates, 40, n_tracks=200, rng=0)
    few = anodiff.find_states(few_tracks, noise=0, exposure=0)
    many = anodiff.find_states(many_tracks, noise=0, exposure=0)
    assert len(few.states) == 1
    assert "states_open" in codes(few)
    assert len(many.states) == 2
    assert "states_open" not in codes(many)


def test_misplaced_points_are_kept_out_of_the_free_d(rng):
    """A misplaced point makes a step out and a step back, which goes nowhere."""
    tracks = walks(rng, np.ones(300), 15)
    misplaced = rng.random((300, 15)) < 0.04
    misplaced[:, 1:] |= misplaced[:, :-1] & (rng.random((300, 14)) < 0.4)
    tracks[misplaced] += 4 * rng.standard_normal((misplaced.sum(), 2))

    found = anodiff.find_states(tracks, n_states=2, clean=False)

    assert found.states["name"].tolist() == ["free", "trapped"]
    assert found.parameters.value.free_diffusivity == pytest.approx(0.5, rel=0.12)


def test_long_steps_that_undo_each_other_are_not_the_free_state():
    rates = [[0, 0.05], [0.05, 0]]
    motion = {"alpha": [1, 0.1], "exposure": 0.2}
    movie = anodiff.simulate_states([0.5, 30], rates, 30, n_tracks=400, **motion, rng=0)

    found = anodiff.find_states(movie, n_states=2, exposure=0.2, clean=False)

    assert found.states["name"].tolist() == ["free", "trapped"]
    assert found.parameters.value.free_diffusivity == pytest.approx(0.5, rel=0.15)


def test_the_free_d_belongs_to_the_free_state_and_segments_carry_names(rng):
    tracks = walks(rng, np.repeat([0.02, 0.7, 2], 100), 20, noise=0.01)

    found = anodiff.find_states(tracks, n_states=3, exposure=0)

    assert found.states["name"].tolist() == ["bound", "slow", "free"]
    free_diffusivity = found.parameters.value.free_diffusivity
    assert free_diffusivity == pytest.approx(found.states.diffusivity[2])
    assert free_diffusivity == pytest.approx(2, rel=0.08)
    names = found.segments.groupby("track")["name"].first()
    assert (names == np.repeat(["bound", "slow", "free"], 100)).mean() > 0.97
