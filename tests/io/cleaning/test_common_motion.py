import numpy as np
import pytest

import anodiff
from anodiff.fit.states.usable import alike_axes
from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from benchmarks.cleaning import MOTIONS, motors


def found(tracks, **options):
    return {finding.code: finding.values for finding in prepare(tracks, **options).findings}


def mean_step(tracks):
    return tracks.steps[tracks.links == 1, 0].mean()


@pytest.mark.parametrize("size", [(30, 50), (500, 8)])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_motors_keep_their_speed_which_is_measured(rng, size, dim):
    cleaned = prepare(motors(*size, 0.8, rng, dim), dt=0.5)
    (flow,) = cleaned.findings
    assert flow.code == "flow" and flow.values["speed"] == pytest.approx(6, abs=0.8)
    assert mean_step(cleaned) == pytest.approx(3, abs=0.4) and "left in" in str(flow)


def test_remove_drift_subtracts_even_a_flow(rng):
    still = anodiff.remove_drift(motors(30, 50, 0.8, rng))
    assert abs(mean_step(prepare(still, clean=False))) < 0.05


@pytest.mark.parametrize("n_stuck", [6, 12, 28])
def test_stuck_particles_show_that_a_flow_is_not_the_stage(rng, n_stuck):
    tracks = motors(40, 50, 0, rng)
    tracks[:n_stuck] = 0.2 * rng.normal(size=(n_stuck, 50, 2))
    assert set(found(tracks)) == {"flow"}
    assert np.array_equal(prepare(tracks).to_table().x.sort_values(), np.sort(tracks[..., 0], None))


@pytest.mark.parametrize("name", ["directed", "FBM, 1.6", "Lévy walk", "CTRW, 0.6", "ATTM, 0.3"])
def test_a_stage_is_still_found_under_tracks_with_velocities_of_their_own(rng, name):
    tracks = MOTIONS[name](40, 50, rng) + np.arange(50)[:, None] * [2, 0]
    assert abs(mean_step(prepare(tracks))) < 0.05


def test_a_stage_is_found_under_stuck_particles_and_in_a_channel(rng):
    free, line = rng.normal(size=(40, 50, 2)), np.arange(50)[:, None] * [1, 0]
    half_stuck = np.concatenate([free[:20].cumsum(axis=1), 0.1 * free[20:]])
    for tracks in (half_stuck, free.cumsum(axis=1) * [1, 0.1]):
        assert set(found(tracks + line)) == {"drift"}


def test_the_speeds_interval_is_that_of_a_mean(rng):
    drifts = [found(motors(20, 26, 0, rng)).get("drift") for _ in range(100)]
    low, high = np.array([(drift["low"], drift["high"]) for drift in drifts if drift]).T
    assert len(low) > 97 and np.mean((low < 3) & (high > 3)) > 0.88
    assert np.median(high - low) == pytest.approx(2 * 2.09 / np.sqrt(500), rel=0.15)


def test_one_body_keeps_its_motion_or_gets_both_answers(rng):
    body = rng.normal(size=(2000, 2)).cumsum(axis=0) + 0.3 * rng.normal(size=(8, 2000, 2))
    table = as_table(body + rng.uniform(0, 50, (8, 1, 2)))
    both = found(table)["cleaning_matters"]
    assert both["raw"] == pytest.approx(0.5, rel=0.2) and both["cleaned"] < 0.02
    table.attrs["format"] = "DeepLabCut"
    assert not found(table)


def test_hops_that_were_cut_give_both_answers(rng):
    angles = rng.uniform(0, 2 * np.pi, (100, 60, 1)) - [0, np.pi / 2]
    hops = 4 * np.cos(angles) * (rng.random((100, 60, 1)) < 0.03)
    tracks = np.cumsum(0.3 * rng.normal(size=hops.shape) + hops, axis=1)
    finding = prepare(tracks, dt=0.1).findings[-1]
    assert finding.values["cleaned"] == pytest.approx(0.45, rel=0.15) and "hops" in str(finding)
    assert finding.values["raw"] == pytest.approx(0.45 + 0.03 * 16 / 4 / 0.1, rel=0.2)
    tracks[10:] -= hops[10:].cumsum(axis=1)
    assert "jumps" in found(tracks) and "cleaning_matters" not in found(tracks)


def test_a_flow_along_one_axis_does_not_make_the_axes_unlike(rng):
    tracks = motors(30, 50, 0.8, rng)
    assert alike_axes(prepare(tracks)).all()
    assert not alike_axes(prepare(tracks * [1, 1.5])).all()
