import numpy as np
import pytest

import anodiff
from anodiff.fit.states.usable import alike_axes
from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import MOTIONS, cleaning_findings, motors
from tests.io.cleaning.helpers import steady_drift


def mean_x_step(tracks):
    return tracks.steps[tracks.links == 1, 0].mean()


@pytest.mark.parametrize(("n_tracks", "n_points"), [(30, 50), (500, 8)])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_speed_of_motors_is_measured_and_kept(rng, n_tracks, n_points, dim):
    cleaned = prepare(motors(n_tracks, n_points, 0.8, rng, dim), dt=0.5)
    (flow,) = cleaned.findings
    assert flow.code == "flow"
    assert flow.values["speed"] == pytest.approx(6, abs=0.8)
    assert "left in" in str(flow)
    assert mean_x_step(cleaned) == pytest.approx(3, abs=0.4)


def test_remove_drift_subtracts_even_a_flow(rng):
    corrected = anodiff.remove_drift(motors(30, 50, 0.8, rng))
    assert abs(mean_x_step(prepare(corrected, clean=False))) < 0.05


@pytest.mark.parametrize("n_stuck", [6, 12, 28])
def test_stuck_particles_show_that_a_flow_is_not_a_drift(rng, n_stuck):
    tracks = motors(40, 50, 0, rng)
    tracks[:n_stuck] = 0.2 * rng.normal(size=(n_stuck, 50, 2))
    assert set(cleaning_findings(tracks)) == {"flow"}

    cleaned_x = prepare(tracks).to_table().x
    assert np.array_equal(cleaned_x.sort_values(), np.sort(tracks[..., 0], axis=None))


@pytest.mark.parametrize("name", ["directed", "FBM, 1.6", "Lévy walk", "CTRW, 0.6", "ATTM, 0.3"])
def test_a_drift_is_found_even_if_the_tracks_have_velocities_of_their_own(rng, name):
    tracks = MOTIONS[name](40, 50, rng) + steady_drift([2, 0], 50)
    assert abs(mean_x_step(prepare(tracks))) < 0.05


def test_a_drift_is_found_with_stuck_particles_and_in_a_channel(rng):
    noise = rng.normal(size=(40, 50, 2))
    half_stuck = np.concatenate([noise[:20].cumsum(axis=1), 0.1 * noise[20:]])
    in_channel = noise.cumsum(axis=1) * [1, 0.1]
    for tracks in (half_stuck, in_channel):
        assert set(cleaning_findings(tracks + steady_drift([1, 0], 50))) == {"drift"}


def test_a_slow_drift_is_found_in_a_dozen_noisy_tracks(rng):
    tracks = anodiff.simulate("fbm", 0.4, 200, n_tracks=12, dim=2, rng=rng)
    tracks = anodiff.observe(tracks, noise=1, rng=rng)
    assert "drift" in cleaning_findings(tracks + steady_drift([0.03, 0], 201))
    assert not cleaning_findings(tracks)


def test_a_flow_along_one_axis_is_not_taken_for_anisotropy(rng):
    tracks = motors(30, 50, 0.8, rng)
    assert alike_axes(prepare(tracks)).all()
    assert not alike_axes(prepare(tracks * [1, 1.5])).all()
