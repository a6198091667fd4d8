"""Test `find_states` on tracks whose states are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.io.cleaning.clean import prepare

RATES = np.array([[0, 4], [6, 0]])


def binding(rates=RATES, n_tracks=1000, **options):
    """Simulate short tracks that switch between D = 0.01 and D = 0.5."""
    camera = {"dt": 0.02, "noise": 0.025, "rng": 1} | options
    return anodiff.simulate_states([0.01, 0.5], rates, 12, n_tracks=n_tracks, **camera)


def in_focus(rates):
    """Simulate in three dimensions, and keep what is seen in a slab of thickness 0.7."""
    movie = anodiff.simulate_states([0.02, 6], rates, 40, n_tracks=800, dim=3, dt=0.01, rng=0)
    # The offsets spread the tracks evenly in depth.
    depth = (movie.z + movie.track * 0.618) % 3
    movie = movie[depth < 0.7].drop(columns="z")
    starts_track = (movie.frame.diff() != 1) | (movie.track.diff() != 0)
    return movie.assign(track=starts_track.cumsum())


def covers(states, name, truth):
    return ((states[f"{name}_low"] <= truth) & (truth <= states[f"{name}_high"])).all()


@pytest.mark.parametrize("exposure", [0, 1])
def test_binding_is_measured_with_or_without_blur(exposure):
    movie = binding(exposure=exposure)
    found = anodiff.find_states(movie, n_states=None if exposure else 2)
    assert found.states.kind.tolist() == ["free", "free"]
    assert found.switches
    np.testing.assert_allclose(found.states.diffusivity, [0.01, 0.5], rtol=0.08)
    np.testing.assert_allclose(found.rates, RATES, rtol=0.15)
    np.testing.assert_allclose(found.states.dwell_time, [1 / 4, 1 / 6], rtol=0.15)
    assert covers(found.states, "share", [0.6, 0.4])
    assert covers(found.states, "alpha", 1)
    assert 0.02 < (found.states.share_high - found.states.share_low)[0] < 0.06
    assert found.parameters.value.noise == pytest.approx(0.025, rel=0.05)
    assert found.parameters.value.exposure == pytest.approx(exposure, abs=0.2)
    assert found.parameters.value.diffusivity == pytest.approx(0.206, rel=0.08)
    assert (found.points.state == movie.state).mean() > 0.9
    assert "0.02 s between frames" in repr(found)
    assert len(found.figure().axes) == 5


def test_a_known_camera_is_used_and_the_units_do_not_matter():
    movie = binding(n_tracks=200, exposure=0.5)
    found = anodiff.find_states(movie, n_states=2, noise=0.025, exposure=0.5)
    np.testing.assert_allclose(found.parameters.iloc[1:3, :3], [[0.025] * 3, [0.5] * 3])
    tracks = prepare(movie.assign(track="spot " + movie.track.map(str)))
    other = replace(tracks, positions=1000 * tracks.positions, frames=3 * tracks.frames)
    again = anodiff.find_states(other, n_states=2, noise=25, dt=0.04 / 3, exposure=1)
    slower = anodiff.find_states(movie, n_states=2, noise=0.025, exposure=1 / 3, dt=0.04)
    np.testing.assert_allclose(again.states.diffusivity, 1e6 * slower.states.diffusivity, rtol=1e-3)
    np.testing.assert_allclose(again.rates, slower.rates, rtol=1e-3)
    np.testing.assert_allclose(slower.rates, found.rates / 2, rtol=0.05)
    assert (again.segments.start == 3 * slower.segments.start).all()
    assert again.segments.track[0] == "spot 0"


@pytest.mark.parametrize("dim", [1, 3])
def test_gaps_and_other_dimensions(dim, rng):
    movie = binding(dim=dim, exposure=0.5)
    movie = movie[rng.random(len(movie)) > 0.2]
    found = anodiff.find_states(movie, n_states=2)
    np.testing.assert_allclose(found.states.diffusivity, [0.01, 0.5], rtol=0.15)
    np.testing.assert_allclose(found.rates, RATES, rtol=0.2)
    segments = found.segments
    follows = segments.track == segments.track.shift()
    assert (segments.start == segments.stop.shift())[follows].all()
    assert (segments.state != segments.state.shift())[follows].all()
    assert (segments.groupby("track").stop.max() == movie.groupby("track").frame.max() + 1).all()


def test_a_cycle_of_three_states_has_bounds_for_the_rates_that_never_happen():
    cycle = np.array([[0, 0.05, 0], [0, 0, 0.05], [0.05, 0, 0]])
    movie = anodiff.simulate_states([0, 1, 15], cycle, 20, n_tracks=300, noise=0.2, rng=0)
    found = anodiff.find_states(movie, exposure=0, clean=False)
    assert found.states.kind.tolist() == ["immobile", "free", "free"]
    np.testing.assert_allclose(found.rates.fillna(0), cycle, rtol=0.3)
    assert (found.rates_high.to_numpy()[cycle.T > 0] < 0.02).all()
    assert [finding.code for finding in found.findings] == ["rate_bound"] * 3


def test_each_state_has_its_exponent_and_each_particle_its_diffusivity():
    rates = [[0, 0.02], [0.02, 0]]
    motion = {"alpha": [0.5, 1.4], "spread": [0.5, 0], "noise": 0.1}
    movie = anodiff.simulate_states([0.2, 1], rates, 60, n_tracks=150, **motion, dt=2, rng=0)
    found = anodiff.find_states(movie, n_states=2, exposure=0)
    np.testing.assert_allclose(found.states.alpha, [0.5, 1.4], atol=0.08)
    np.testing.assert_allclose(found.states.spread, [0.5, 0], atol=0.15)
    np.testing.assert_allclose(found.states.diffusivity, [0.2, 1], rtol=0.15)
    slow = found.segments.query("state == 0 and stop - start > 20").groupby("track").diffusivity
    steps = movie.groupby("track").x.diff()[movie.state == 0]
    median_steps = steps.abs().groupby(movie.track).median()
    assert slow.first().corr(median_steps, "spearman") > 0.7
    assert slow.mean().mean() == pytest.approx(0.2, rel=0.2)


@pytest.mark.parametrize(("alpha", "spread"), [(0.5, 0), (1.6, 0), (1, 0.7)])
def test_one_motion_is_not_split_in_time(alpha, spread):
    motion = {"alpha": alpha, "spread": spread, "noise": 0.3}
    movie = anodiff.simulate_states(1, [[0]], 40, n_tracks=100, **motion, rng=0)
    found = anodiff.find_states(movie)
    assert len(found.states) == 1
    assert len(found.segments) == 100
    assert not found.switches


def test_a_mixture_that_never_switches_gets_bounds():
    found = anodiff.find_states(binding(np.zeros((2, 2)), n_tracks=300), n_states=2)
    assert not found.switches
    assert np.isnan(found.rates.loc[0, 1])
    assert "over" in repr(found)
    assert found.states.dwell_time.isna().all()
    assert (found.states.dwell_time_low > 2).all()
    assert found.states.dwell_time_low.max() < 14  # no switch in about 36 s allows 3 in that time
    assert covers(found.states, "share", 0.5)
    assert len(found.segments) <= 303


def test_switching_within_a_frame_gets_a_lower_bound():
    found = anodiff.find_states(binding([[0, 100], [100, 0]], 300), n_states=2, noise=0.025)
    assert np.isnan(found.rates.loc[0, 1])
    assert np.isinf(found.rates_high.loc[0, 1])
    assert 5 < found.rates_low.loc[0, 1] < 100
    assert found.states.dwell_time_high[0] > 0.01
    assert found.findings[-1].code == "rate_too_fast"


def test_rattling_beyond_the_noise_is_not_immobile(rng):
    tracks = rng.standard_normal((40, 30, 2)) * np.repeat([1, 5], 20)[:, None, None]
    assert anodiff.find_states(tracks, n_states=2).states.kind.tolist() == ["immobile", "confined"]


def test_more_noise_is_not_an_anomalous_state(rng):
    movie = binding(noise=0)
    noise = np.where(movie[["state"]], 0.08, 0.02)
    movie[["x", "y"]] += noise * rng.standard_normal((len(movie), 2))
    found = anodiff.find_states(movie, n_states=2, exposure=0)
    np.testing.assert_allclose(found.states.noise, [0.02, 0.08], rtol=0.2)
    tracks = anodiff.simulate("fbm", 1.0, 20, n_tracks=200, dim=2, rng=rng)
    tracks[:60] += 1.5 * rng.standard_normal((60, 21, 2))
    assert len(anodiff.find_states(tracks).states) == 1


def test_spots_that_only_differ_in_their_noise_are_immobile(rng):
    tracks = rng.standard_normal((100, 20, 2)) * rng.lognormal(0, 0.3, (100, 1, 1))
    found = anodiff.find_states(tracks, n_states=1)
    assert found.states.kind[0] == "immobile"
    assert found.segments.diffusivity.max() < 0.02
    assert found.parameters.value.noise == pytest.approx(tracks.std(), rel=0.08)


@pytest.mark.parametrize(("dim", "used"), [(3, "x and y"), (2, "y")])
def test_an_unlike_axis_is_not_a_state(dim, used, rng):
    axis_scales = [1, 1, 1] if dim == 3 else [0.2, 1]
    tracks = rng.normal(0, 0.1, (60, 30, dim)).cumsum(axis=1) * axis_scales
    tracks += rng.standard_normal(tracks.shape) * [0.03, 0.03, 0.12][:dim]
    found = anodiff.find_states(tracks)
    assert found.states.diffusivity.tolist() == pytest.approx([0.005], rel=0.15)
    assert found.findings[0] == ("unlike_axes", {"used": used})
    assert found.points.x.notna().all()


def test_too_little_and_repeated_frames_are_named(rng):
    found = anodiff.find_states([rng.standard_normal((5, 2)).cumsum(axis=0)])
    assert found.findings[0].code == "too_few_steps"
    assert found.states.kind[0] == "free"
    movie = binding(n_tracks=20)
    movie.loc[3, "frame"] = 2
    found = anodiff.find_states(movie, n_states=1)
    assert found.findings[0].code == "left_out"
    assert 0 not in set(found.segments.track)


def test_one_track_with_one_change(rng):
    step_sizes = np.repeat([1, 4], 100)[:, None]
    track = np.cumsum(rng.standard_normal((200, 2)) * step_sizes, axis=0)
    segments = anodiff.find_states([track, track[:1]]).segments
    assert segments.state.tolist() == [0, 1]
    assert abs(segments.start[1] - 100) < 3


def test_cages_and_runs_are_named(rng):
    caged = lfilter([1], [1, -0.7], rng.standard_normal((40, 100, 2)), axis=1)
    runs = 20 * rng.standard_normal((40, 1, 2)) * np.arange(30)[:, None]
    tracks = [*caged, *(runs + rng.standard_normal(runs.shape))]
    found = anodiff.find_states(tracks, n_states=2)
    assert found.states.kind.tolist() == ["confined", "directed"]
    assert (found.segments.kind == "directed").sum() == pytest.approx(40, abs=3)


@pytest.mark.parametrize("min_points", [2, 3])
def test_the_occupancy_is_corrected_for_a_thin_focus(min_points):
    movie = in_focus(np.zeros((2, 2)))
    truth = (movie.state == 0).mean()
    movie = movie[movie.groupby("track").x.transform("size") >= min_points]
    uncorrected = anodiff.find_states(movie, n_states=2)
    corrected = anodiff.find_states(movie, n_states=2, focal_depth=0.7)
    assert corrected.states.share[0] == pytest.approx(truth, abs=0.025)
    assert uncorrected.states.share[0] > truth + 0.08


@pytest.mark.parametrize("step", [0.15, 0.5])
def test_whole_pixels_are_not_a_state(step):
    tracks = np.round(step * anodiff.simulate("fbm", 1.0, 200, n_tracks=30, dim=2, rng=0))
    found = anodiff.find_states(tracks)
    assert found.states.diffusivity.tolist() == pytest.approx([step**2 / 2], rel=0.2)
    assert found.findings[0].code == "whole_pixels"


def test_coarse_pixels_on_short_tracks_hide_any_states():
    found = anodiff.find_states(np.round(0.15 * anodiff.simulate("fbm", 1, 30, n_tracks=99, rng=0)))
    assert len(found.states) == 1
    assert found.findings[1].code == "too_few_steps"


def test_steps_of_exactly_zero_are_immobile():
    movie = anodiff.simulate_states([0, 1], [[0, 0.1], [0.1, 0]], 30, n_tracks=50, rng=0)
    found = anodiff.find_states(movie, n_states=2)
    assert found.states.kind.tolist() == ["immobile", "free"]


def test_the_rates_are_corrected_for_a_thin_focus():
    movie = in_focus([[0, 14], [6, 0]])
    found = anodiff.find_states(movie, n_states=2, focal_depth=0.7)
    np.testing.assert_allclose(found.rates, [[0, 14], [6, 0]], rtol=0.15)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"n_states": 0}, "n_states"),
        ({"noise": -1}, "noise"),
        ({"exposure": 2}, "exposure"),
        ({"focal_depth": 0}, "focal_depth"),
        ({"tracks": np.ones((3, 9, 2))}, "0 move"),
        ({"tracks": []}, "0 usable steps"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        anodiff.find_states(**{"tracks": binding(n_tracks=3)} | arguments)
