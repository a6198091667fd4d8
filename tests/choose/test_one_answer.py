"""Every output repeats one estimate, and no verdict contradicts the interval beside it."""

import numpy as np
import pandas as pd
import pytest

import anodiff


def short_fbm_tracks(alpha, rng, n_tracks=3000):
    """Return blurred, noisy tracks of 12 points on average."""
    paths = anodiff.simulate("fbm", alpha, 4 * 40, n_tracks=n_tracks, dim=2, rng=rng)
    tracks = anodiff.observe(paths / 2**alpha, noise=0.3, exposure=1, substeps=4, rng=rng)
    lengths = 4 + rng.geometric(1 / 8, n_tracks)
    return [track[:length] for track, length in zip(tracks, lengths, strict=True)]


def test_an_exponent_of_085_is_subdiffusive(rng):
    verdicts = [anodiff.identify(short_fbm_tracks(0.85, rng)).verdict for _ in range(5)]
    assert verdicts.count("subdiffusive") >= 4


def test_an_exponent_of_094_is_close_to_normal_and_is_given(rng):
    result = anodiff.identify(short_fbm_tracks(0.94, rng), exposure=1)
    alpha = result.exponent_fit.parameters.loc["alpha"]
    assert (result.verdict, result.anomalous) == ("close to normal diffusion", False)
    assert alpha.low < 0.94 < alpha.high < 1
    assert f"α = {alpha.value:.2f}" in result.headline
    assert result.p_anomalous < 0.1


@pytest.mark.parametrize("n_tracks", [10, 100, 1000])
def test_no_verdict_contradicts_its_interval(rng, n_tracks):
    data_sets = [
        short_fbm_tracks(alpha, rng, n_tracks) for alpha in (0.5, 0.8, 0.9, 1, 1, 1.1, 1.5)
    ]
    rows = pd.concat([anodiff.pool_fbm(tracks) for tracks in data_sets])
    contains_one = (rows.alpha_low <= 1) & (rows.alpha_high >= 1)
    assert contains_one[rows.verdict == "consistent with Brownian"].all()
    assert not contains_one[rows.verdict == "close to normal diffusion"].any()
    assert (rows.alpha_high[rows.verdict == "subdiffusive"] < 1).all()
    assert (rows.alpha_low[rows.verdict == "superdiffusive"] > 1).all()
    if n_tracks >= 1000:
        assert rows.verdict.nunique() >= 3


def test_the_telomeres_have_one_interval_in_every_function():
    tracks = anodiff.read_tracks(anodiff.data_path("telomeres"))
    expected = anodiff.fit_motion(tracks, "fbm").parameters.loc["alpha", ["low", "high"]].tolist()
    result = anodiff.identify(tracks)
    pooled = anodiff.pool_fbm(tracks)
    for table in (pooled, anodiff.exponent_by_scale(tracks), result.scales):
        assert table.loc[0, ["alpha_low", "alpha_high"]].tolist() == expected
    assert pooled.verdict[0] == result.verdict


def test_the_labels_and_fractions_of_a_mixture_come_from_its_states(rng):
    is_bound = np.arange(400) % 10 < 7
    step_sizes = np.where(is_bound, 0.03, 1)[:, None, None]
    paths = np.cumsum(step_sizes * rng.normal(size=(400, 15, 2)), axis=1)
    result = anodiff.identify(anodiff.observe(paths, noise=0.1, rng=rng))

    bound_fraction = result.parameters.loc["bound_fraction", "value"]
    assert bound_fraction == pytest.approx(0.7, abs=0.03)
    expected = {"immobile": bound_fraction, "brownian": 1 - bound_fraction}
    assert result.shares.to_dict() == pytest.approx(expected)
    assert np.mean(result.tracks.motion == np.where(is_bound, "immobile", "brownian")) > 0.99


def test_short_tracks_get_the_chosen_model_and_no_exponent_from_the_prior(rng):
    table = anodiff.analyze(short_fbm_tracks(0.7, rng, n_tracks=1000)).tracks
    assert set(table.model) == set(table.motion) == {"fbm"}

    is_short = table.n_points < 16
    assert table.alpha.isna().equals(is_short)
    assert table.findings[is_short & (table.n_points >= 5)].str.contains("mostly_prior").all()
    assert table.model_alpha.to_numpy() == pytest.approx(0.7, abs=0.05)


def test_a_given_noise_and_a_given_exposure_each_reach_the_network(rng):
    tracks = short_fbm_tracks(0.8, rng, n_tracks=60)
    cameras = [{}, {"noise": 0.05}, {"noise": 0.6}, {"exposure": 0}, {"exposure": 1}]
    p_fbm = [anodiff.identify(tracks, **camera).probabilities["fbm"] for camera in cameras]
    assert len(set(p_fbm)) == len(cameras)
    # Anticorrelated increments are stronger evidence for FBM if the localisation error is small,
    # or if motion blur should have made their correlation positive.
    assert p_fbm[1] > p_fbm[2]
    assert p_fbm[4] > p_fbm[3]
