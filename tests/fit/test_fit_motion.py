"""`fit_motion` recovers the parameters of a named motion, and says when it does not fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.fit.pooled.gaussian import fit_gaussian
from anodiff.fit.pooled.mixture import Camera
from anodiff.io.cleaning.clean import prepare
from benchmarks.data_sets import MOTION, simulate_data_set
from benchmarks.identify import simulate_with_fault
from benchmarks.untidy import simulate_hop_diffusion


def test_intervals_contain_the_true_values_and_are_not_too_wide(rng):
    rows = []
    for kind in ["brownian", "well", "directed", "persistent, diffusing", "fbm"] * 8:
        tracks, truth = simulate_data_set(kind, long=True, rng=rng, track_fraction=0.2)
        table = anodiff.fit_motion(tracks, MOTION.get(kind, kind)).parameters
        rows.append(table.assign(truth=pd.Series(truth)).dropna())
    table = pd.concat(rows)
    assert table.eval("low <= truth <= high").mean() > 0.88
    relative_errors = table.drop("noise").eval("abs(value - truth) / (high - low)")
    assert 0.1 < relative_errors.mean() < 0.3  # a Gaussian error gives 0.2


def test_stated_errors_narrow_the_interval(rng):
    table = simulate_with_fault("by point, stated", alpha=0.6, long=True, rng=rng)
    table[["x_error", "y_error"]] *= 0.5  # Only the ratios of the errors should matter.
    without_errors = table[["track", "frame", "x", "y"]]

    stated = anodiff.fit_motion(table, "fbm", exposure=1).parameters.loc["alpha"]
    unstated = anodiff.fit_motion(without_errors, "fbm", exposure=1).parameters.loc["alpha"]
    assert stated.high - stated.low < 0.9 * (unstated.high - unstated.low)
    assert stated.value == pytest.approx(0.6, abs=0.05)


def test_no_interval_collapses_at_a_limit(rng):
    for _ in range(6):
        noiseless = rng.normal(size=(30, 30, 2)).cumsum(axis=1)
        fit = anodiff.fit_motion(noiseless, "brownian", exposure=0)
        assert fit.parameters.high["noise"] > 0.05

    five_points = rng.normal(size=(1, 5, 2)).cumsum(axis=1)
    assert anodiff.fit_motion(five_points, "brownian").parameters.high.min() > 0.1


def test_tumbles_are_not_taken_for_noise():
    rng = np.random.default_rng(1)
    ratios = []
    for _ in range(7):
        tracks, truth = simulate_data_set("tumbling", long=True, rng=rng)
        fitted = anodiff.fit_motion(tracks, "persistent").parameters.value["persistence_time"]
        ratios.append(fitted / truth["persistence_time"])
    assert np.abs(np.log(ratios)).max() < 0.2


def test_fences_give_their_spacing_and_the_long_time_diffusivity(rng):
    tracks = simulate_hop_diffusion(rng, (60, 400 * 8, 2), side=5, p_crossing=0.01)[:, ::8]
    msd_at_10_s = np.mean((tracks[:, 100:] - tracks[:, :-100]) ** 2)
    msd_at_3_s = np.mean((tracks[:, 30:] - tracks[:, :-30]) ** 2)
    fit = anodiff.fit_motion(anodiff.observe(tracks, noise=0.2, rng=rng), "hindered", dt=0.1)
    value = fit.parameters.value
    assert fit.fits
    assert value["compartment_size"] == pytest.approx(5, rel=0.15)
    long_time_slope = (msd_at_10_s - msd_at_3_s) / 7
    assert value["long_diffusivity"] == pytest.approx(long_time_slope / 2, rel=0.15)
    assert value["hop_time"] == pytest.approx(25 / 4 / value["long_diffusivity"], rel=0.3)


@pytest.mark.parametrize("model", ["attm", "ctrw", "sbm", "lw"])
def test_non_gaussian_models_give_the_ensemble_msd_and_pass_their_check(rng, model):
    alpha = 1.5 if model == "lw" else 0.6
    tracks = 3 * anodiff.simulate(model, alpha, 60, n_tracks=600, dim=2, rng=rng)
    fit = anodiff.fit_motion(anodiff.observe(tracks, noise=0.2, rng=rng), model, dt=0.5)
    exponent, factor = fit.parameters.value[["alpha", "diffusivity"]]
    assert fit.fits
    assert exponent == pytest.approx(alpha, abs=0.12)
    assert 4 * factor * 10**exponent == pytest.approx(anodiff.ensemble_msd(tracks, [20]), rel=0.35)


@pytest.mark.parametrize("motion", ["brownian", "attm", "ctrw", "sbm", "directed"])
def test_a_wrong_motion_fails_its_check_in_the_first_line(motion):
    tracks = anodiff.simulate("fbm", 1.6, 60, n_tracks=60, dim=2, rng=0)
    fit = anodiff.fit_motion(tracks, motion, noise=0, exposure=0)
    assert fit.fits is False
    assert "does not fit" in str(fit).splitlines()[0]


def test_steps_that_shrink_linearly_are_not_scaled_brownian_motion(rng):
    steps = rng.normal(size=(150, 100, 2)) * np.linspace(1, 0.1, 100)[:, None]
    assert "age" in anodiff.fit_motion(steps.cumsum(axis=1), "sbm").differs_in


def test_a_given_noise_is_used_as_given_so_a_plateau_does_not_fit(rng):
    paths = rng.normal(0, 0.1, (100, 50, 2)).cumsum(axis=1)
    tracks = paths + rng.normal(0, 0.3, paths.shape)
    given = anodiff.fit_motion(tracks, "brownian", noise=0.1, exposure=0)
    assert given.parameters.value["noise"] == pytest.approx(0.1)
    assert given.fits is False
    assert anodiff.fit_motion(tracks, "brownian").fits


def test_the_interval_of_the_noise_allows_for_an_unknown_exposure_and_says_so(rng):
    paths = rng.normal(0, 0.1, (100, 50, 2)).cumsum(axis=1)
    tracks = paths + rng.normal(0, 0.03, paths.shape)
    fit = anodiff.fit_motion(tracks, "brownian")
    noise = fit.parameters.loc["noise"]
    assert noise.low < 0.03 < noise.high
    assert "cannot be separated from motion blur" in str(fit)


def test_the_fit_of_few_steps_is_not_checked_and_bad_arguments_are_refused(rng):
    tracks = rng.normal(size=(2, 20, 2)).cumsum(axis=1)
    assert anodiff.fit_motion(tracks, "fbm").fits is None
    assert anodiff.fit_motion(tracks[:1, :3], "states").parameters.empty
    with pytest.raises(ValueError, match="hindered"):
        anodiff.fit_motion(tracks, "hop")
    with pytest.raises(ValueError, match="n_states"):
        anodiff.fit_motion(tracks, "fbm", n_states=2)


def test_short_tracks_get_only_the_scales_that_they_can_determine(rng):
    tracks = anodiff.simulate("fbm", 0.7, 17, n_tracks=1500, dim=2, rng=rng)
    table = anodiff.exponent_by_scale(anodiff.observe(tracks, noise=0.3, rng=rng))
    assert table.scale.tolist() == [1, 2, 4]
    assert table.eval("alpha_low < 0.7 < alpha_high").all()


def test_a_focal_depth_is_used_for_states_and_refused_for_other_motions(rng):
    step_sizes = rng.choice([0.03, 1], (300, 1, 1))
    paths = np.cumsum(step_sizes * rng.normal(size=(300, 8, 2)), axis=1)
    tracks = anodiff.observe(paths, noise=0.1, rng=rng)
    with pytest.raises(ValueError, match="focal_depth"):
        anodiff.fit_motion(tracks, "brownian", focal_depth=1)

    fitted = anodiff.fit_motion(tracks, "states", n_states=2, focal_depth=3).parameters
    corrected = anodiff.find_states(tracks, n_states=2, focal_depth=3).parameters
    uncorrected = anodiff.find_states(tracks, n_states=2).parameters
    assert fitted.value["bound_fraction"] == corrected.value["bound_fraction"]
    assert fitted.value["bound_fraction"] < uncorrected.value["bound_fraction"] - 0.03


def test_the_interval_of_fbm_is_widened_for_a_diffusivity_that_switches(rng):
    steps = np.diff(anodiff.simulate("fbm", 0.6, 100, n_tracks=150, dim=2, rng=rng), axis=1)
    is_slow = np.cumsum(rng.random((150, 100, 1)) < 0.1, axis=1) % 2 == 1
    paths = np.cumsum(np.where(is_slow, 0.25, 1) * steps, axis=1)
    tracks = anodiff.observe(paths, noise=0.1, rng=rng)

    widened = anodiff.fit_motion(tracks, "fbm").parameters.loc["alpha"]
    likelihood = fit_gaussian(prepare(tracks), "fbm", Camera()).parameters.loc["alpha"]
    assert widened.value == pytest.approx(likelihood.value)
    assert widened.high - widened.low > 2 * (likelihood.high - likelihood.low)
    assert widened.low < 0.6 < likelihood.low


def test_a_diffusing_trap_gives_its_relaxation_time(rng):
    decay = np.exp(-1 / 5)
    innovations = rng.normal(0, np.sqrt(1 - decay**2), (100, 250, 2))
    around_centre = lfilter([1], [1, -decay], innovations, axis=1)[:, 50:]
    centre = rng.normal(0, 0.15, (100, 200, 2)).cumsum(axis=1)
    fit = anodiff.fit_motion(around_centre + centre, "hindered", dt=0.1, noise=0, exposure=0)
    assert fit.parameters.value["relaxation_time"] == pytest.approx(0.5, rel=0.2)
