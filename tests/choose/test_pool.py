import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.fit.motion import Fitter
from anodiff.io.cleaning.clean import prepare


def short_tracks(alpha, n_tracks, rng):
    sizes = np.sqrt(10 ** rng.uniform(-0.5, 0.5, (n_tracks, 1, 1)))
    clean = sizes * anodiff.simulate("fbm", alpha, 19, n_tracks=n_tracks, dim=2, rng=rng)
    noisy = anodiff.observe(clean, noise=0.5, rng=rng)
    return [track[:n] for track, n in zip(noisy, rng.integers(5, 21, n_tracks), strict=True)]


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
    assert rows.diffusivity.median() == pytest.approx((10**0.5 - 10**-0.5) / np.log(100), rel=0.05)
    assert rows.findings.isin(["", "close_rivals"]).sum() >= 11
    far, sides = abs(alphas - 1) > 0.25, np.where(alphas < 1, "subdiffusive", "superdiffusive")
    assert (rows.p_anomalous[far] > 0.5).all() and (rows.verdict == sides)[far].sum() >= 4


def test_tracks_with_different_exponents_are_noticed(rng):
    tracks = short_tracks(0.6, 1000, rng) + short_tracks(1.2, 1000, rng)
    assert "do not share one exponent" in anodiff.pool_fbm(tracks).note[0]


@pytest.mark.parametrize(("alpha", "verdict"), [(0.8, "subdiffusive"), (1.2, "superdiffusive")])
def test_true_fbm_is_called_anomalous(rng, alpha, verdict):
    clean = anodiff.simulate("fbm", alpha, 80, n_tracks=900, dim=2, rng=rng)
    row = anodiff.pool_fbm(anodiff.observe(clean, noise=0.2, missing=0.08, rng=rng)).iloc[0]
    assert (row.verdict, row.note) == (verdict, "")


def test_a_lagging_camera_is_not_superdiffusion(rng):
    walks = anodiff.simulate("fbm", 1, 100, n_tracks=900, dim=2, rng=rng)
    lagged = lfilter([0.7], [1, -0.3], walks, axis=1)[:, 20:]
    row = anodiff.pool_fbm(lagged).iloc[0]
    assert row.verdict == "no single exponent"
    # The lag takes 0.66 from the MSD, of which blur can explain 0.33. At 8 frames, that is 1.03.
    coarsest = anodiff.exponent_by_scale(lagged).iloc[-1]
    assert coarsest.alpha_low < 1.03 < coarsest.alpha_high
    assert row.motion == "persistent" and "camera_lag" in row.findings


def test_loss_of_fast_molecules_from_the_focus_is_not_subdiffusion(rng):
    sizes = rng.choice([0.2, 1, 2.5], (20_000, 1, 1))
    moving = sizes * anodiff.simulate("fbm", 1, 30, n_tracks=20_000, dim=3, rng=rng)
    inside = np.abs(moving[..., 2] + rng.uniform(-3, 3, (20_000, 1))) < 3
    seen = np.where(inside.cumprod(axis=1)[..., None], moving[..., :2], np.nan)
    seen = anodiff.observe(seen, noise=0.15, rng=rng)
    first, last = anodiff.pooled_msd(seen, [1, 10])
    assert np.log10(last / first) < 0.7
    assert anodiff.pool_fbm(seen).verdict[0] == "consistent with Brownian"


@pytest.mark.parametrize("n_tracks", [6, 200])
@pytest.mark.parametrize("wanders", [False, True])
def test_common_drift_is_removed_and_reported(rng, n_tracks, wanders):
    path = np.arange(301.0)[:, None] * [1, 0.3]
    path = 60 * np.sin(path / 50) if wanders else path
    tracks = anodiff.simulate("fbm", 1, 300, n_tracks=n_tracks, dim=2, rng=rng) + path
    pooled = anodiff.pool_fbm(tracks)
    assert "drift" in pooled.note[0] and pooled.attrs["drift_speed"] > 0.5
    assert anodiff.pool_fbm(tracks, clean=False).alpha[0] > 1.15
    assert pooled.verdict[0] != "superdiffusive"
    assert abs(pooled.alpha[0] - 1) < 0.2 / n_tracks**0.4


@pytest.mark.parametrize("alpha", [0.5, 1, 1.8])
def test_independent_tracks_have_no_common_drift(rng, alpha):
    batches = [
        anodiff.simulate("fbm", alpha, 40, n_tracks=n, dim=2, rng=rng) for n in range(2, 102)
    ]
    assert sum(anodiff.remove_drift(batch).attrs["drift_speed"] > 0 for batch in batches) <= 1


def test_every_second_frame_and_another_unit(rng):
    tracks = anodiff.simulate("fbm", 0.7, 40, n_tracks=500, dim=2, rng=rng)
    sparse = tracks.copy()
    sparse[:, 1::2] = np.nan
    halved = anodiff.pool_fbm(tracks[:, ::2], dt=2, exposure=0.5)
    gappy = anodiff.pool_fbm(1e-6 * sparse, exposure=1)
    assert gappy.alpha[0] == pytest.approx(halved.alpha[0], abs=0.002)
    assert gappy.diffusivity[0] == pytest.approx(1e-12 * halved.diffusivity[0], rel=0.01, abs=0)


@pytest.mark.parametrize("shape", [(1, 6), (1, 500), (3, 4), (40, 3)])
def test_little_data_gives_a_wide_interval_and_no_error(rng, shape):
    row = anodiff.pool_fbm(rng.normal(size=(*shape, 1)).cumsum(axis=1)).iloc[0]
    assert row.alpha_low < 1 < row.alpha_high and row.diffusivity_low < 0.5 < row.diffusivity_high


def test_a_known_noise_and_exposure_are_believed(rng):
    fine = anodiff.simulate("fbm", 1, 400, n_tracks=100, dim=2, rng=rng) / 8**0.5
    tracks = anodiff.observe(fine, substeps=8, exposure=1, noise=0.5, rng=rng)
    right = anodiff.exponent_by_scale(tracks, noise=0.5, exposure=1).iloc[0]
    unknown = anodiff.exponent_by_scale(tracks).iloc[0]
    assert (right.noise, right.exposure) == pytest.approx((0.5, 1))
    assert right.alpha_high - right.alpha_low < 0.8 * (unknown.alpha_high - unknown.alpha_low)
    assert unknown.noise == pytest.approx(0.5, abs=0.05)
    assert anodiff.pool_fbm(tracks, noise=0.45).noise[0] == pytest.approx(0.45)
    for wrong, side in (({"noise": 0.1, "exposure": 1}, -1), ({"noise": 0.5, "exposure": 0}, 1)):
        assert side * (anodiff.exponent_by_scale(tracks, **wrong).alpha[0] - right.alpha) > 0.1


def test_the_interval_widens_when_the_tracks_say_less_than_they_seem_to(rng):
    line = anodiff.simulate("fbm", 0.7, 30, n_tracks=300, rng=rng)
    once = width_from_the_likelihood(line, noise=0, exposure=0)
    thrice = width_from_the_likelihood(line * [1, 1, 1], noise=0, exposure=0)
    assert thrice == pytest.approx(once, rel=0.2)  # and not the root of 3 narrower


def test_one_odd_track_does_not_spoil_a_film(rng):
    tracks = anodiff.simulate("fbm", 1, 200, n_tracks=40, dim=2, rng=rng)
    tracks[:, np.arange(201) % 5 > 0] = np.nan
    alone = anodiff.pool_fbm(tracks).iloc[0]
    off_stride = anodiff.simulate("fbm", 1, 6, dim=2, rng=rng)[0]
    runner = anodiff.simulate("fbm", 1.95, 200, dim=2, rng=rng)[0]
    for odd in (off_stride, runner):
        row = anodiff.pool_fbm([*tracks, odd]).iloc[0]
        assert (row.verdict, row.n_tracks) == ("consistent with Brownian", 41)
        assert row.alpha == pytest.approx(alone.alpha, abs=0.03)
        assert row.diffusivity == pytest.approx(alone.diffusivity, rel=0.1)


def test_a_large_film_is_fitted_whole_though_a_sample_names_its_motion(rng):
    tracks = anodiff.simulate("fbm", 0.7, 7, n_tracks=12_000, dim=2, rng=rng)
    whole = anodiff.identify(tracks, noise=0)
    widths = [
        width_from_the_likelihood(some, noise=0, exposure=0) for some in (tracks, tracks[:3000])
    ]
    assert widths[0] == pytest.approx(widths[1] / 2, rel=0.25)
    assert whole.tracks.p_fbm.mean() > 0.9 and whole.tracks.diffusivity.notna().all()
