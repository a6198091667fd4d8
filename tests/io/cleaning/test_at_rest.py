import numpy as np
import pytest

import anodiff
from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import directed
from tests.io.cleaning.helpers import brownian, in_input_order, runs_and_pauses, steady_drift


def kind_of_motion(tracks):
    cleaned = prepare(tracks, clean=["drift"])
    if cleaned.drift is not None:
        return "drift"
    return None if cleaned.flow is None else "flow"


def stuck_beads(rng, n_tracks, n_points=100):
    places = rng.uniform(10, 30, (n_tracks, 1, 2))
    return places + 0.01 * rng.normal(size=(n_tracks, n_points, 2))


@pytest.mark.parametrize(("run", "pause"), [(10, 40), (20, 20), (20, 10), (40, 10)])
def test_one_way_runs_and_pauses_are_kept_in_19_of_20_movies(rng, run, pause):
    kinds = [kind_of_motion(runs_and_pauses(rng, run=run, pause=pause)) for _ in range(20)]
    assert kinds.count("flow") >= 19


@pytest.mark.parametrize("dim", [1, 3])
def test_pauses_are_found_in_one_or_three_dimensions_and_in_any_unit(rng, dim):
    tracks = runs_and_pauses(rng, dim=dim)
    assert kind_of_motion(tracks) == "flow"
    assert kind_of_motion(1e-6 * tracks) == "flow"


def test_one_way_transport_keeps_its_two_states(rng):
    states = anodiff.find_states(runs_and_pauses(rng, 30), dt=0.1, n_states=2).states
    assert states.speed.max() == pytest.approx(0.8, rel=0.1)
    assert states.share.tolist() == pytest.approx([0.5, 0.5], abs=0.12)


def test_stuck_beads_stay_stuck_in_a_flow_that_is_slow_beside_diffusion(rng):
    flowing = brownian(rng, 80, 300) + steady_drift([0.006, 0], 300)
    tracks = np.concatenate([stuck_beads(rng, 20, 300), flowing])
    cleaned = in_input_order(prepare(tracks))
    assert cleaned.flow is not None
    assert np.array_equal(cleaned.positions, tracks.reshape(-1, 2))


@pytest.mark.parametrize("stage", ["steady", "wanders", "jumps once", "starts late"])
def test_beads_that_are_stuck_to_a_moving_stage_are_not_at_rest(rng, stage):
    frames = np.arange(100)[:, None]
    paths = {
        "steady": steady_drift([0.03, 0]),
        "wanders": 0.03 * rng.normal(size=(100, 2)).cumsum(axis=0),
        "jumps once": 0.3 * (frames >= 50),
        "starts late": 0.1 * np.maximum(frames - 70, 0),
    }
    for _ in range(10):
        tracks = np.concatenate([stuck_beads(rng, 20), brownian(rng, 20)])
        assert kind_of_motion(tracks + paths[stage]) == "drift"


def test_a_few_hot_pixels_do_not_hide_a_drift(rng):
    drifting = brownian(rng, 96) + steady_drift([0.05, 0])
    assert kind_of_motion(np.concatenate([stuck_beads(rng, 4), drifting])) == "drift"


def test_repeated_frames_are_not_pauses(rng):
    tracks = brownian(rng, 200) + steady_drift([0.02, 0])
    assert kind_of_motion(tracks.repeat(2, axis=1)) == "drift"


def test_rounding_to_whole_pixels_does_not_look_like_rest(rng):
    tracks = stuck_beads(rng, 100) + steady_drift([0.05, 0])
    assert kind_of_motion(np.round(tracks)) == "drift"


def test_swimmers_that_happen_to_cancel_the_drift_are_not_at_rest(rng):
    assert kind_of_motion(directed(500, 100, rng) + steady_drift([1, 0])) == "drift"
