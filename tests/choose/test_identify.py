import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import anodiff
from benchmarks.data_sets import (
    ANOMALOUS,
    MOTION,
    ORDINARY,
    simulate_data_set,
    simulate_settling_states,
)
from benchmarks.identify import FAULTS, simulate_with_fault
from benchmarks.untidy import KINDS, simulate_untidy_data_set


@pytest.mark.parametrize("kind", ORDINARY + ANOMALOUS)
def test_each_motion_is_named_with_its_parameters(rng, kind):
    tracks, truth = simulate_data_set(kind, True, rng)
    found = anodiff.identify(1e-3 * tracks, dt=0.5)
    assert (found.motion, found.anomalous) == (MOTION.get(kind, kind), kind in ANOMALOUS)
    assert found.fit.fits and abs(found.p_anomalous - (kind in ANOMALOUS)) < 0.1
    units = {"alpha": 1, "diffusivity": 2e-6, "speed": 2e-3, "radius": 1e-3, "noise": 1e-3}
    for name, value in truth.items():
        fitted = found.parameters.loc[name, "value"] / units.get(name, 0.5)
        assert fitted == pytest.approx(value, rel=0.3 if kind == "tumbling" else 0.2), name
    if "alpha" in truth:
        assert ("subdiffusive" if truth["alpha"] < 1 else "superdiffusive") in found.headline


def test_untidy_experiments_of_another_simulator_land_on_the_right_side(rng):
    misses = []
    for index, kind in enumerate(KINDS):
        tracks, alpha = simulate_untidy_data_set(kind, index % 2 == 0, rng)
        misses.append(abs(anodiff.identify(tracks).p_anomalous - np.isfinite(alpha)))
    assert np.mean(np.square(misses)) < 0.05 and np.mean(np.less(misses, 0.1)) > 0.8


def test_the_candidates_hold_every_motion_and_the_fit_is_that_of_fit_motion(rng):
    found = anodiff.identify(tracks := simulate_data_set("well", True, rng, track_fraction=0.4)[0])
    table = found.candidates
    assert len(table) == 12 and table.probability.sum() == pytest.approx(1, abs=0.02)
    assert table.index[0] == table.support.idxmax() == "confined"
    assert table.fits[["confined", "brownian"]].tolist() == [True, False]
    assert "correlation of successive displacements" in found.reasons[0]
    assert found.parameters.equals(anodiff.fit_motion(tracks, "confined").parameters)


def test_a_given_noise_counts_in_the_choice(rng):
    tracks = rng.normal(0, 0.1, (100, 50, 2)).cumsum(axis=1) + rng.normal(0, 0.2, (100, 50, 2))
    right, wrong = (anodiff.identify(tracks, noise=n, exposure=0) for n in (0.2, 0.02))
    assert right.best_motion == "brownian" and wrong.probabilities.get("brownian", 0) < 0.05


def test_order_names_and_a_few_tracks_do_not_change_the_answer(rng):
    table = simulate_untidy_data_set("caged_and_free", False, rng)[0]
    names = rng.permutation(table.track.max() + 1)
    found = anodiff.identify(table)
    other = anodiff.identify(table.assign(track=names[table.track]).sample(frac=1, random_state=0))
    assert other.p_anomalous == found.p_anomalous and other.parameters.equals(found.parameters)
    assert anodiff.identify(table[table.track % 50 > 0]).motion == found.motion == "states"


def test_an_undecided_answer_shows_each_leading_motion_with_its_fit(rng):
    found = anodiff.identify(anodiff.simulate("fbm", 0.7, 30, n_tracks=2, dim=2, rng=rng))
    assert (found.motion, found.anomalous) == ("undecided", None) and len(found.leading_motions) > 1
    assert str(found).count("  Localisation error: ") == len(found.leading_motions)


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("kind", ["brownian", "well", "directed", "fbm", "ctrw"])
def test_other_dimensions(rng, kind, dim):
    tracks, truth = simulate_data_set(kind, True, rng, dim)
    found = anodiff.identify(tracks, exposure=1)
    assert found.motion == MOTION.get(kind, kind)
    assert np.allclose(found.parameters.value[list(truth)], list(truth.values()), rtol=0.25)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_camera_makes_no_anomaly_and_hides_none(rng, fault):
    plain, slow = (
        anodiff.identify(simulate_with_fault(fault, alpha, True, rng)) for alpha in (1, 0.6)
    )
    assert plain.p_anomalous < 0.5 < slow.p_anomalous
    # Growing noise is like SBM; and a lag or coarse pixels hide FBM's first lags.
    assert plain.anomalous is False or fault == "bleaching"
    assert slow.anomalous is True or fault in ("lag", "coarse pixels")
    assert slow.scales.alpha[0] == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize("long", [True, False])
@pytest.mark.parametrize(("kind", "seed"), [("binding", 3), ("release", 0)])
def test_states_whose_shares_settle_are_not_ageing(kind, seed, long):
    # These seeds' rates are slow enough for the steps to change well beyond chance.
    found = anodiff.identify(simulate_settling_states(kind, long, np.random.default_rng(seed)))
    assert found.motion == "states" and found.p_anomalous < 0.25


def test_molecules_that_come_into_focus_free_and_bleach_bound_are_not_ageing(rng):
    rates, camera = [[0, 0.05], [0.1, 0]], {"noise": 0.2, "exposure": 1, "substeps": 4}
    table = anodiff.simulate_states(
        [0.001, 0.5], rates, 200, n_tracks=800, dim=3, **camera, rng=rng
    )
    inside = (table.z + rng.uniform(0, 24, 800)[table.track]) % 24 < 4
    entered = inside & ~inside.shift(fill_value=True) & (table.frame > 0)
    visit = (entered | (table.frame == 0)).cumsum()
    lit = table.groupby(visit).cumcount() < rng.geometric(1 / 25, visit.max() + 1)[visit]
    seen = table.assign(track=visit)[inside & lit & entered.groupby(visit).transform("any")]
    assert anodiff.identify(seen[["track", "frame", "x", "y"]]).anomalous is False


def test_a_few_rare_jumps_are_neither_a_levy_walk_nor_states():
    for seed in (7, 38, 101):
        jumps = anodiff.simulate("ctrw", 0.3, 100, n_tracks=150, dim=2, rng=seed)
        assert anodiff.identify(jumps).motion == "ctrw"


def test_the_interval_of_a_levy_walk_allows_for_short_tracks(rng):
    fine = anodiff.simulate("lw", 1.7, 96, n_tracks=1000, dim=2, rng=rng)
    seen = anodiff.observe(fine / 6, noise=0.3, exposure=1, substeps=8, rng=rng)
    found = anodiff.identify(seen)
    assert found.motion == "lw" and found.parameters.eval("low < 1.7 < high")["alpha"]


def test_a_mixture_whose_states_cannot_be_separated_gets_no_other_label(rng):
    # This trap relaxes over 15 frames, which is too slowly for the hidden Markov model to see.
    slow_trap, _ = simulate_data_set("well", True, rng, track_fraction=0.6)
    directed, _ = simulate_data_set("directed", True, rng, track_fraction=0.4)
    found = anodiff.identify(np.concatenate([slow_trap, directed]))
    assert (found.motion, found.anomalous) == ("states", False)
    assert found.shares.to_dict() == {"states": 1.0}
    assert set(found.tracks.motion) == {"states"}


def test_a_data_set_of_two_kinds_gets_shares_and_each_track_its_own(rng):
    decay = np.exp(-1 / 2)
    trapped = lfilter([1], [1, -decay], rng.normal(0, 0.8, (90, 80, 2)), axis=1)[:, 20:]
    free = rng.normal(size=(60, 60, 2)).cumsum(axis=1)
    tracks = anodiff.observe(np.concatenate([trapped, free]), noise=0.2, rng=rng)
    found = anodiff.identify(tracks)
    assert (found.motion, found.anomalous) == ("states", False)
    assert found.shares.to_dict() == pytest.approx({"confined": 0.6, "brownian": 0.4}, abs=0.06)
    assert (found.tracks.motion == np.repeat(["confined", "brownian"], [90, 60])).mean() > 0.9
    assert np.allclose(found.tracks.filter(regex="^p_").sum(axis=1), 1)


def test_each_track_gets_its_plain_diffusivity(rng):
    sizes = np.geomspace(0.3, 3, 400)
    walks = sizes[:, None, None] * anodiff.simulate("fbm", 1, 15, n_tracks=400, dim=2, rng=rng)
    table = anodiff.identify([*anodiff.observe(walks, noise=0.2, rng=rng), [[0, 0]]], dt=0.1).tracks
    truth, fitted = sizes**2 / 2 / 0.1, table[:400]
    assert np.median(fitted.diffusivity / truth) == pytest.approx(1, abs=0.06)
    assert (
        0.92 < ((fitted.diffusivity_low < truth) & (truth < fitted.diffusivity_high)).mean() < 0.98
    )
    assert table.findings[400] == "too_short" and table.diffusivity_unit[0] == "length unit^2/s"


def test_circling_is_none_of_these(rng):
    angle = 0.3 * np.arange(60) + rng.uniform(0, 7, (60, 1))
    tracks = 4 * np.dstack([np.cos(angle), np.sin(angle)]) + rng.normal(size=(60, 60, 2)).cumsum(1)
    found = anodiff.identify(tracks)
    assert (found.motion, found.anomalous) == ("none of these", None)
    assert not found.candidates.fits.any() and "turn" in str(found)


@settings(max_examples=30)
@given(st.integers(0, 4), st.integers(1, 12), st.integers(1, 3), st.integers(0, 3), st.integers(0))
def test_little_data_claims_nothing(n_tracks, n_points, dim, spoil, seed):
    rng = np.random.default_rng(seed)
    tracks = rng.normal(size=(n_tracks, n_points, dim)).cumsum(axis=1)
    tracks = [tracks, tracks.round(), 0 * tracks, np.where(tracks > 1, np.nan, tracks)][spoil]
    found = anodiff.identify(tracks)
    assert (
        not found.anomalous and len(found.tracks) == n_tracks and len(anodiff.pool_fbm(tracks)) == 1
    )
    assert str(found) and found.figure().axes and len(found.candidates) == 12


@settings(max_examples=4)
@given(st.floats(-9, 9))
def test_the_unit_of_length_does_not_matter(power):
    tracks = simulate_data_set("well", True, np.random.default_rng(0), track_fraction=0.2)[0]
    plain, scaled = (anodiff.identify(t).parameters.value for t in (tracks, tracks * 10**power))
    assert np.allclose(scaled / plain, 10 ** (power * np.array([1, 0, 2, 1])), rtol=0.01)


def test_the_telomeres_are_subdiffusive_and_their_noise_is_seen():
    found = anodiff.identify(anodiff.read_tracks(anodiff.data_path("telomeres")))
    assert found.motion == "fbm" and 0.35 < found.parameters.value["alpha"] < 0.65
    assert 0.005 < found.parameters.low["noise"] < 0.03
    assert found.parameters.unit.tolist() == ["", "µm^2/s^alpha", "µm"]


def test_ruled_lines_and_fixed_points(rng):
    velocities = rng.normal(0, 0.1, (30, 1, 2))
    lines = anodiff.identify(velocities * np.arange(30)[:, None])
    speed = np.sqrt(2 * np.mean(velocities**2))
    assert lines.motion == "directed"
    assert lines.parameters.value["speed"] == pytest.approx(speed, rel=0.1)
    assert anodiff.identify(velocities * np.ones((30, 1))).motion == "immobile"


@pytest.mark.parametrize(("model", "alpha"), [("sbm", 0.5), ("sbm", 1.5), ("attm", 0.5)])
@pytest.mark.parametrize("n_tracks", [1, 8])
def test_a_few_ageing_tracks_are_not_cleared(rng, model, alpha, n_tracks):
    tracks = anodiff.simulate(model, alpha, 1000, n_tracks=n_tracks, dim=2, rng=rng)
    assert anodiff.identify(tracks).p_anomalous > 0.5
    assert anodiff.identify(rng.normal(size=tracks.shape).cumsum(axis=1)).anomalous is False


@pytest.mark.parametrize("sizes", [(1, 0.2), (1, 1, 0)])
def test_axes_that_differ_are_still_brownian(rng, sizes):
    walks = rng.normal(size=(40, 40, len(sizes))).cumsum(axis=1) * sizes
    found = anodiff.identify(anodiff.observe(walks, noise=0.2, rng=rng))
    assert found.motion == "brownian" and found.findings[0].code == "uneven_axes"
    assert found.scales.alpha[0] == pytest.approx(1, abs=0.12)
    mean = np.mean(np.square(sizes)) / 2
    assert found.parameters.value["diffusivity"] == pytest.approx(mean, rel=0.12)


def test_short_tracks_in_coarse_pixels_are_not_taken_for_immobile(rng):
    assert (
        anodiff.identify(simulate_with_fault("coarse pixels", 0.6, False, rng)).motion != "immobile"
    )
