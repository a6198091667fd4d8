"""`identify` names the motion of simulated and real tracks, and claims no more than they show."""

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
    tracks, truth = simulate_data_set(kind, long=True, rng=rng)
    result = anodiff.identify(1e-3 * tracks, dt=0.5)
    assert (result.motion, result.anomalous) == (MOTION.get(kind, kind), kind in ANOMALOUS)
    assert result.fit.fits
    assert abs(result.p_anomalous - (kind in ANOMALOUS)) < 0.1

    # The factors that the changes of length and time scale apply. All other parameters are times.
    units = {"alpha": 1, "diffusivity": 2e-6, "speed": 2e-3, "radius": 1e-3, "noise": 1e-3}
    for name, value in truth.items():
        fitted = result.parameters.loc[name, "value"] / units.get(name, 0.5)
        assert fitted == pytest.approx(value, rel=0.3 if kind == "tumbling" else 0.2), name
    if "alpha" in truth:
        verdict = "subdiffusive" if truth["alpha"] < 1 else "superdiffusive"
        assert verdict in result.headline


def test_untidy_experiments_from_another_simulator_get_accurate_probabilities(rng):
    errors = []
    for index, kind in enumerate(KINDS):
        tracks, alpha = simulate_untidy_data_set(kind, long=index % 2 == 0, rng=rng)
        is_anomalous = np.isfinite(alpha)
        errors.append(abs(anodiff.identify(tracks).p_anomalous - is_anomalous))
    brier_score = np.mean(np.square(errors))
    assert brier_score < 0.05
    assert np.mean(np.less(errors, 0.1)) > 0.8


def test_every_motion_is_a_candidate_and_the_fit_matches_fit_motion(rng):
    tracks, _ = simulate_data_set("well", long=True, rng=rng, track_fraction=0.4)
    result = anodiff.identify(tracks)
    table = result.candidates
    assert len(table) == 12
    assert table.probability.sum() == pytest.approx(1, abs=0.02)
    assert table.index[0] == table.support.idxmax() == "confined"
    assert table.fits[["confined", "brownian"]].tolist() == [True, False]
    assert "correlation of successive displacements" in result.reasons[0]
    assert result.parameters.equals(anodiff.fit_motion(tracks, "confined").parameters)


def test_a_given_localisation_error_affects_the_choice(rng):
    paths = rng.normal(0, 0.1, (100, 50, 2)).cumsum(axis=1)
    tracks = paths + rng.normal(0, 0.2, paths.shape)
    with_true_noise = anodiff.identify(tracks, noise=0.2, exposure=0)
    with_wrong_noise = anodiff.identify(tracks, noise=0.02, exposure=0)
    assert with_true_noise.best_motion == "brownian"
    assert with_wrong_noise.probabilities.get("brownian", 0) < 0.05


def test_shuffling_renaming_or_dropping_a_few_tracks_does_not_change_the_answer(rng):
    table, _ = simulate_untidy_data_set("caged_and_free", long=False, rng=rng)
    result = anodiff.identify(table)

    new_names = rng.permutation(table.track.max() + 1)
    renamed = table.assign(track=new_names[table.track])
    shuffled = anodiff.identify(renamed.sample(frac=1, random_state=0))
    assert shuffled.p_anomalous == result.p_anomalous
    assert shuffled.parameters.equals(result.parameters)

    most_tracks = table[table.track % 50 > 0]
    assert anodiff.identify(most_tracks).motion == result.motion == "states"


def test_an_undecided_answer_shows_each_leading_motion_with_its_fit(rng):
    result = anodiff.identify(anodiff.simulate("fbm", 0.7, 30, n_tracks=2, dim=2, rng=rng))
    assert (result.motion, result.anomalous) == ("undecided", None)
    assert len(result.leading_motions) > 1
    assert str(result).count("  Localisation error: ") == len(result.leading_motions)


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("kind", ["brownian", "well", "directed", "fbm", "ctrw"])
def test_other_dimensions(rng, kind, dim):
    tracks, truth = simulate_data_set(kind, long=True, rng=rng, dim=dim)
    result = anodiff.identify(tracks, exposure=1)
    assert result.motion == MOTION.get(kind, kind)
    assert np.allclose(result.parameters.value[list(truth)], list(truth.values()), rtol=0.25)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_camera_neither_creates_nor_hides_anomalous_diffusion(rng, fault):
    brownian = anodiff.identify(simulate_with_fault(fault, alpha=1, long=True, rng=rng))
    fbm = anodiff.identify(simulate_with_fault(fault, alpha=0.6, long=True, rng=rng))
    assert brownian.p_anomalous < 0.5 < fbm.p_anomalous
    assert fbm.scales.alpha[0] == pytest.approx(0.6, abs=0.15)

    # A growing localisation error resembles scaled Brownian motion.
    if fault != "bleaching":
        assert brownian.anomalous is False
    # These two faults hide the correlations of FBM at the shortest lags.
    if fault not in ("lag", "coarse pixels"):
        assert fbm.anomalous is True


@pytest.mark.parametrize("long", [True, False])
@pytest.mark.parametrize(("kind", "seed"), [("binding", 3), ("release", 0)])
def test_states_whose_occupancies_settle_are_not_ageing(kind, seed, long):
    # These seeds give rates so slow that the size of the increments changes significantly.
    result = anodiff.identify(simulate_settling_states(kind, long, np.random.default_rng(seed)))
    assert result.motion == "states"
    assert result.p_anomalous < 0.25


def test_molecules_that_come_into_focus_free_and_bleach_bound_are_not_ageing(rng):
    rates = [[0, 0.05], [0.1, 0]]
    camera = {"noise": 0.2, "exposure": 1, "substeps": 4}
    table = anodiff.simulate_states(
        [0.001, 0.5], rates, 200, n_tracks=800, dim=3, **camera, rng=rng
    )

    # The focus is a slice of depth 4 in a periodic box of height 24.
    start_heights = rng.uniform(0, 24, 800)
    is_in_focus = (table.z + start_heights[table.track]) % 24 < 4
    was_in_focus = is_in_focus.shift(fill_value=True)
    enters_focus = is_in_focus & ~was_in_focus & (table.frame > 0)

    # Each visit to the focus is a track, but only if its molecule was seen to enter.
    visit = (enters_focus | (table.frame == 0)).cumsum()
    has_entered = enters_focus.groupby(visit).transform("any")
    lifetimes = rng.geometric(1 / 25, visit.max() + 1)
    is_unbleached = table.groupby(visit).cumcount() < lifetimes[visit]

    observed = table.assign(track=visit)[is_in_focus & is_unbleached & has_entered]
    assert anodiff.identify(observed[["track", "frame", "x", "y"]]).anomalous is False


def test_a_few_rare_jumps_are_neither_a_levy_walk_nor_states():
    for seed in (7, 38, 101):
        jumps = anodiff.simulate("ctrw", 0.3, 100, n_tracks=150, dim=2, rng=seed)
        assert anodiff.identify(jumps).motion == "ctrw"


def test_the_interval_of_a_levy_walk_allows_for_short_tracks(rng):
    paths = anodiff.simulate("lw", 1.7, 96, n_tracks=1000, dim=2, rng=rng)
    tracks = anodiff.observe(paths / 6, noise=0.3, exposure=1, substeps=8, rng=rng)
    result = anodiff.identify(tracks)
    assert result.motion == "lw"
    assert result.parameters.eval("low < 1.7 < high")["alpha"]


def test_a_mixture_whose_states_cannot_be_separated_gets_no_other_label(rng):
    # This trap relaxes over 15 frames, which is too slowly for the hidden Markov model to see.
    slow_trap, _ = simulate_data_set("well", long=True, rng=rng, track_fraction=0.6)
    directed, _ = simulate_data_set("directed", long=True, rng=rng, track_fraction=0.4)
    result = anodiff.identify(np.concatenate([slow_trap, directed]))
    assert (result.motion, result.anomalous) == ("states", False)
    assert result.shares.to_dict() == {"states": 1.0}
    assert set(result.tracks.motion) == {"states"}


def test_a_mixture_of_two_motions_gets_their_fractions_and_a_label_for_each_track(rng):
    decay = np.exp(-1 / 2)
    trapped = lfilter([1], [1, -decay], rng.normal(0, 0.8, (90, 80, 2)), axis=1)[:, 20:]
    free = rng.normal(size=(60, 60, 2)).cumsum(axis=1)
    tracks = anodiff.observe(np.concatenate([trapped, free]), noise=0.2, rng=rng)
    result = anodiff.identify(tracks)
    assert (result.motion, result.anomalous) == ("states", False)
    assert result.shares.to_dict() == pytest.approx({"confined": 0.6, "brownian": 0.4}, abs=0.06)
    assert (result.tracks.motion == np.repeat(["confined", "brownian"], [90, 60])).mean() > 0.9
    assert np.allclose(result.tracks.filter(regex="^p_").sum(axis=1), 1)


def test_each_track_gets_its_diffusion_coefficient(rng):
    step_sizes = np.geomspace(0.3, 3, 400)
    paths = step_sizes[:, None, None] * anodiff.simulate("fbm", 1, 15, n_tracks=400, dim=2, rng=rng)
    tracks = anodiff.observe(paths, noise=0.2, rng=rng)
    single_point = [[0, 0]]
    table = anodiff.identify([*tracks, single_point], dt=0.1).tracks

    truth = step_sizes**2 / 2 / 0.1
    fitted = table[:400]
    covers = (fitted.diffusivity_low < truth) & (truth < fitted.diffusivity_high)
    assert np.median(fitted.diffusivity / truth) == pytest.approx(1, abs=0.06)
    assert 0.92 < covers.mean() < 0.98
    assert table.findings[400] == "too_short"
    assert table.diffusivity_unit[0] == "length unit^2/s"


def test_circling_is_none_of_these(rng):
    angle = 0.3 * np.arange(60) + rng.uniform(0, 7, (60, 1))
    circles = 4 * np.dstack([np.cos(angle), np.sin(angle)])
    tracks = circles + rng.normal(size=(60, 60, 2)).cumsum(axis=1)
    result = anodiff.identify(tracks)
    assert (result.motion, result.anomalous) == ("none of these", None)
    assert not result.candidates.fits.any()
    assert "turn" in str(result)


@settings(max_examples=30)
@given(
    n_tracks=st.integers(0, 4),
    n_points=st.integers(1, 12),
    dim=st.integers(1, 3),
    flaw=st.sampled_from(["none", "rounded", "immobile", "gaps"]),
    seed=st.integers(0),
)
def test_little_data_claims_nothing(n_tracks, n_points, dim, flaw, seed):
    rng = np.random.default_rng(seed)
    tracks = rng.normal(size=(n_tracks, n_points, dim)).cumsum(axis=1)
    if flaw == "rounded":
        tracks = tracks.round()
    elif flaw == "immobile":
        tracks = 0 * tracks
    elif flaw == "gaps":
        tracks = np.where(tracks > 1, np.nan, tracks)

    result = anodiff.identify(tracks)
    assert not result.anomalous
    assert len(result.tracks) == n_tracks
    assert len(anodiff.pool_fbm(tracks)) == 1
    assert str(result)
    assert result.figure().axes
    assert len(result.candidates) == 12


@settings(max_examples=4)
@given(st.floats(-9, 9))
def test_the_unit_of_length_does_not_matter(power):
    rng = np.random.default_rng(0)
    tracks, _ = simulate_data_set("well", long=True, rng=rng, track_fraction=0.2)
    original = anodiff.identify(tracks).parameters.value
    scaled = anodiff.identify(tracks * 10**power).parameters.value
    length_dimensions = np.array([1, 0, 2, 1])
    assert np.allclose(scaled / original, 10 ** (power * length_dimensions), rtol=0.01)


def test_the_telomeres_are_subdiffusive_and_their_localisation_error_is_found():
    result = anodiff.identify(anodiff.read_tracks(anodiff.data_path("telomeres")))
    assert result.motion == "fbm"
    assert 0.35 < result.parameters.value["alpha"] < 0.65
    assert 0.005 < result.parameters.low["noise"] < 0.03
    assert result.parameters.unit.tolist() == ["", "µm^2/s^alpha", "µm"]


def test_straight_lines_are_directed_and_fixed_points_are_immobile(rng):
    velocities = rng.normal(0, 0.1, (30, 1, 2))
    lines = anodiff.identify(velocities * np.arange(30)[:, None])
    speed = np.sqrt(2 * np.mean(velocities**2))
    assert lines.motion == "directed"
    assert lines.parameters.value["speed"] == pytest.approx(speed, rel=0.1)
    assert anodiff.identify(velocities * np.ones((30, 1))).motion == "immobile"


@pytest.mark.parametrize(("model", "alpha"), [("sbm", 0.5), ("sbm", 1.5), ("attm", 0.5)])
@pytest.mark.parametrize("n_tracks", [1, 8])
def test_a_few_ageing_tracks_are_not_called_ordinary(rng, model, alpha, n_tracks):
    tracks = anodiff.simulate(model, alpha, 1000, n_tracks=n_tracks, dim=2, rng=rng)
    assert anodiff.identify(tracks).p_anomalous > 0.5
    assert anodiff.identify(rng.normal(size=tracks.shape).cumsum(axis=1)).anomalous is False


@pytest.mark.parametrize("sizes", [(1, 0.2), (1, 1, 0)])
def test_axes_that_differ_are_still_brownian(rng, sizes):
    walks = rng.normal(size=(40, 40, len(sizes))).cumsum(axis=1) * sizes
    result = anodiff.identify(anodiff.observe(walks, noise=0.2, rng=rng))
    assert result.motion == "brownian"
    assert result.findings[0].code == "uneven_axes"
    assert result.scales.alpha[0] == pytest.approx(1, abs=0.12)
    mean = np.mean(np.square(sizes)) / 2
    assert result.parameters.value["diffusivity"] == pytest.approx(mean, rel=0.12)


def test_short_tracks_in_coarse_pixels_are_not_taken_for_immobile(rng):
    assert (
        anodiff.identify(
            simulate_with_fault("coarse pixels", alpha=0.6, long=False, rng=rng)
        ).motion
        != "immobile"
    )
