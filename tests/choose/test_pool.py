"""`pool_fbm` estimates one exponent from many tracks, and is not misled by the experiment."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.fit.motion import Fitter
from anodiff.io.cleaning.clean import prepare


def short_tracks(alpha, n_tracks, rng):
    """Return noisy FBM tracks of 5 to 20 points, whose diffusivities span a factor of ten."""
    step_sizes = np.sqrt(10 ** rng.uniform(-0.5, 0.5, (n_tracks, 1, 1)))
    paths = step_sizes * anodiff.simulate("fbm", alpha, 19, n_tracks=n_tracks, dim=2, rng=rng)
    tracks = anodiff.observe(paths, noise=0.5, rng=rng)
    lengths = rng.integers(5, 21, n_tracks)
    return [track[:length] for track, length in zip(tracks, lengths, strict=True)]


def width_from_the_likelihood(tracks, **camera):
    """Return the width of FBM's interval of alpha, before it is widened for similar motions."""
    alpha = Fitter(prepare(tracks), **camera).gaussian_fit("fbm").parameters.loc["alpha"]
    return alpha.high - alpha.low


def test_short_tracks_give_the_exponent_the_noise_and_the_mean_diffusivity(rng):
    alphas = np.linspace(0.5, 1.5, 12)
    rows = pd.concat(anodiff.pool_fbm(short_tracks(alpha, 2000, rng)) for alpha in alphas)
    assert np.abs(rows.alpha - alphas).mean() < 0.03
    assert ((rows.alpha_low < alphas) & (alphas < rows.alpha_high)).sum() >= 10
    assert rows.noise.median() == pytest.approx(0.5, abs=0.03)
    mean_diffusivity = (10**0.5 - 10**-0.5) / np.log(100)
    assert rows.diffusivity.median() == pytest.approx(mean_diffusivity, rel=0.05)
    assert rows.findings.isin(["", "close_rivals"]).sum() >= 11

    is_far_from_one = abs(alphas - 1) > 0.25
    true_verdicts = np.where(alphas < 1, "subdiffusive", "superdiffusive")
    assert (rows.p_anomalous[is_far_from_one] > 0.5).all()
    assert (rows.verdict == true_verdicts)[is_far_from_one].sum() >= 4


def test_tracks_with_different_exponents_are_noticed(rng):
    tracks = short_tracks(0.6, 1000, rng) + short_tracks(1.2, 1000, rng)
    assert "do not share one exponent" in anodiff.pool_fbm(tracks).note[0]


@pytest.mark.parametrize(("alpha", "verdict"), [(0.8, "subdiffusive"), (1.2, "superdiffusive")])
def test_true_fbm_is_called_anomalous(rng, alpha, verdict):
    paths = anodiff.simulate("fbm", alpha, 80, n_tracks=900, dim=2, rng=rng)
    row = anodiff.pool_fbm(anodiff.observe(paths, noise=0.2, missing=0.08, rng=rng)).iloc[0]
    assert (row.verdict, row.note) == (verdict, "")


def test_a_lagging_camera_is_not_superdiffusion(rng):
    walks = anodiff.simulate("fbm", 1, 100, n_tracks=900, dim=2, rng=rng)
    lagged = lfilter([0.7], [1, -0.3], walks, axis=1)[:, 20:]
    row = anodiff.pool_fbm(lagged).iloc[0]
    assert row.verdict == "no single exponent"
    # The lag lowers the MSD by 0.66, and motion blur can explain 0.33 of this. The remainder
    # gives an exponent of 1.03 at a scale of 8 frames.
    coarsest = anodiff.exponent_by_scale(lagged).iloc[-1]
    assert coarsest.alpha_low < 1.03 < coarsest.alpha_high
    assert row.motion == "persistent"
    assert "camera_lag" in row.findings


def test_loss_of_fast_molecules_from_the_focus_is_not_subdiffusion(rng):
    step_sizes = rng.choice([0.2, 1, 2.5], (20_000, 1, 1))
    paths = step_sizes * anodiff.simulate("fbm", 1, 30, n_tracks=20_000, dim=3, rng=rng)
    heights = paths[..., 2] + rng.uniform(-3, 3, (20_000, 1))
    has_stayed_in_focus = np.cumprod(np.abs(heights) < 3, axis=1)
    visible = np.where(has_stayed_in_focus[..., None], paths[..., :2], np.nan)
    tracks = anodiff.observe(visible, noise=0.15, rng=rng)

    msd_at_1, msd_at_10 = anodiff.pooled_msd(tracks, [1, 10])
    assert np.log10(msd_at_10 / msd_at_1) < 0.7
    assert anodiff.pool_fbm(tracks).verdict[0] == "consistent with Brownian"


@pytest.mark.parametrize("n_tracks", [6, 200])
@pytest.mark.parametrize("wanders", [False, True])
def test_common_drift_is_removed_and_reported(rng, n_tracks, wanders):
    drift = np.arange(301.0)[:, None] * [1, 0.3]
    if wanders:
        drift = 60 * np.sin(drift / 50)
    tracks = anodiff.simulate("fbm", 1, 300, n_tracks=n_tracks, dim=2, rng=rng) + drift
    pooled = anodiff.pool_fbm(tracks)
    assert "drift" in pooled.note[0]
    assert pooled.attrs["drift_speed"] > 0.5
    assert anodiff.pool_fbm(tracks, clean=False).alpha[0] > 1.15
    assert pooled.verdict[0] != "superdiffusive"
    assert abs(pooled.alpha[0] - 1) < 0.2 / n_tracks**0.4


@pytest.mark.parametrize("alpha", [0.5, 1, 1.8])
def test_independent_tracks_have_no_common_drift(rng, alpha):
    n_false_drifts = 0
    for n_tracks in range(2, 102):
        tracks = anodiff.simulate("fbm", alpha, 40, n_tracks=n_tracks, dim=2, rng=rng)
        if anodiff.remove_drift(tracks).attrs["drift_speed"] > 0:
            n_false_drifts += 1
    assert n_false_drifts <= 1


def test_skipping_every_second_frame_equals_doubling_the_frame_time(rng):
    tracks = anodiff.simulate("fbm", 0.7, 40, n_tracks=500, dim=2, rng=rng)
    sparse = tracks.copy()
    sparse[:, 1::2] = np.nan
    halved = anodiff.pool_fbm(tracks[:, ::2], dt=2, exposure=0.5)
    with_gaps = anodiff.pool_fbm(1e-6 * sparse, exposure=1)
    assert with_gaps.alpha[0] == pytest.approx(halved.alpha[0], abs=0.002)
    assert with_gaps.diffusivity[0] == pytest.approx(1e-12 * halved.diffusivity[0], rel=0.01, abs=0)


@pytest.mark.parametrize("shape", [(1, 6), (1, 500), (3, 4), (40, 3)])
def test_little_data_gives_a_wide_interval_and_no_error(rng, shape):
    row = anodiff.pool_fbm(rng.normal(size=(*shape, 1)).cumsum(axis=1)).iloc[0]
    assert row.alpha_low < 1 < row.alpha_high
    assert row.diffusivity_low < 0.5 < row.diffusivity_high


def test_a_known_noise_and_exposure_are_used_as_given(rng):
    paths = anodiff.simulate("fbm", 1, 400, n_tracks=100, dim=2, rng=rng) / 8**0.5
    tracks = anodiff.observe(paths, substeps=8, exposure=1, noise=0.5, rng=rng)
    known = anodiff.exponent_by_scale(tracks, noise=0.5, exposure=1).iloc[0]
    unknown = anodiff.exponent_by_scale(tracks).iloc[0]
    assert (known.noise, known.exposure) == pytest.approx((0.5, 1))
    assert known.alpha_high - known.alpha_low < 0.8 * (unknown.alpha_high - unknown.alpha_low)
    assert unknown.noise == pytest.approx(0.5, abs=0.05)
    assert anodiff.pool_fbm(tracks, noise=0.45).noise[0] == pytest.approx(0.45)

    too_little_noise = anodiff.exponent_by_scale(tracks, noise=0.1, exposure=1).iloc[0]
    too_little_blur = anodiff.exponent_by_scale(tracks, noise=0.5, exposure=0).iloc[0]
    assert known.alpha - too_little_noise.alpha > 0.1
    assert too_little_blur.alpha - known.alpha > 0.1


def test_repeating_a_coordinate_does_not_narrow_the_interval(rng):
    line = anodiff.simulate("fbm", 0.7, 30, n_tracks=300, rng=rng)
    once = width_from_the_likelihood(line, noise=0, exposure=0)
    thrice = width_from_the_likelihood(line * [1, 1, 1], noise=0, exposure=0)
    assert thrice == pytest.approx(once, rel=0.2)  # Independent ones would narrow it by √3.


def test_one_unusual_track_does_not_change_the_pooled_fit(rng):
    tracks = anodiff.simulate("fbm", 1, 200, n_tracks=40, dim=2, rng=rng)
    tracks[:, np.arange(201) % 5 > 0] = np.nan
    alone = anodiff.pool_fbm(tracks).iloc[0]
    on_other_frames = anodiff.simulate("fbm", 1, 6, dim=2, rng=rng)[0]
    nearly_ballistic = anodiff.simulate("fbm", 1.95, 200, dim=2, rng=rng)[0]
    for unusual in (on_other_frames, nearly_ballistic):
        row = anodiff.pool_fbm([*tracks, unusual]).iloc[0]
        assert (row.verdict, row.n_tracks) == ("consistent with Brownian", 41)
        assert row.alpha == pytest.approx(alone.alpha, abs=0.03)
        assert row.diffusivity == pytest.approx(alone.diffusivity, rel=0.1)


def test_all_of_a_large_data_set_is_fitted_although_a_sample_names_its_motion(rng):
    tracks = anodiff.simulate("fbm", 0.7, 7, n_tracks=12_000, dim=2, rng=rng)
    width_from_all = width_from_the_likelihood(tracks, noise=0, exposure=0)
    width_from_a_quarter = width_from_the_likelihood(tracks[:3000], noise=0, exposure=0)
    assert width_from_all == pytest.approx(width_from_a_quarter / 2, rel=0.25)

    table = anodiff.identify(tracks, noise=0).tracks
    assert table.p_fbm.mean() > 0.9
    assert table.diffusivity.notna().all()
