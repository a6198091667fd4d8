"""`fit_fbm` agrees with a dense likelihood, and its intervals contain the true values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz

import anodiff
from anodiff.fit.per_track import posterior
from anodiff.fit.per_track.nodes import nodes_for
from anodiff.tracks import as_table


def simulate_fbm(alpha, n_points, rng, dim=2, **camera):
    """Return one track for each exponent, with a diffusivity of 0.5, as this camera records it."""
    substeps = 8 if camera.get("exposure") else 1
    paths = anodiff.simulate("fbm", alpha, substeps * n_points, dim=dim, rng=rng)
    paths /= substeps ** (np.reshape(alpha, (-1, 1, 1)) / 2)
    return anodiff.observe(paths, substeps=substeps, rng=rng, **camera)[:, :n_points]


def coverage(fits, name, truth):
    """Return the fraction of the intervals of one parameter that contain its true value."""
    covers = (fits[f"{name}_low"] < truth) & (truth < fits[f"{name}_high"])
    return covers.mean()


def mean_width(fits, name):
    return (fits[f"{name}_high"] - fits[f"{name}_low"]).mean()


def dense_nodes(n_alphas, exposures, noisy):
    """Stand in for `nodes_for`, with 64 exponents whatever number is asked for."""
    return nodes_for(64, exposures, noisy)


def dense_median(track, noise, exposure):
    """Return the posterior median of alpha, from the full covariance matrix on a fine grid.

    The priors are uniform in alpha and in the logarithm of the increments' variance.
    """
    frames = np.flatnonzero(~np.isnan(track[:, 0]))
    displacements = track[frames[1:]] - track[frames[0]]
    last_increments = frames[1:] - frames[0] - 1
    dim = track.shape[1]

    # Every displacement includes the localisation error of the first point.
    noise_covariance = noise**2 * (np.eye(len(displacements)) + 1)
    whitening = np.linalg.inv(np.linalg.cholesky(noise_covariance))

    alphas = np.arange(0.0125, 2, 0.025)
    variances = np.geomspace(1e-3, 1e3, 300)
    log_likelihoods = []
    for alpha in alphas:
        autocovariance = anodiff.fgn_acvf(alpha / 2, last_increments[-1] + 1, exposure=exposure)
        path_covariance = toeplitz(autocovariance).cumsum(axis=0).cumsum(axis=1)
        covariance = path_covariance[np.ix_(last_increments, last_increments)]

        # In this basis both covariances are diagonal, so one decomposition serves every variance.
        eigenvalues, eigenvectors = np.linalg.eigh(whitening @ covariance @ whitening.T)
        mode_variances = np.outer(variances, eigenvalues) + 1
        mode_squares = np.sum((eigenvectors.T @ whitening @ displacements) ** 2, axis=1)
        terms = mode_squares / mode_variances + dim * np.log(mode_variances)
        log_likelihoods.append(-terms.sum(axis=1) / 2)

    likelihoods = np.exp(log_likelihoods - np.max(log_likelihoods))
    cumulative = likelihoods.sum(axis=1).cumsum()
    upper_edges = alphas + 0.0125
    return np.interp(0.5, cumulative / cumulative[-1], upper_edges)


@pytest.mark.parametrize(
    ("n_points", "noise", "exposure", "missing", "hidden"),
    [
        (100, 0.3, 0, 0, slice(0)),
        (100, 0.5, 1, 0.2, slice(0)),
        (100, 0.4, 0.5, 0, slice(1, None, 2)),
        (100, 0.3, 1, 0, slice(25, 75)),
        (100, 0.01, 1, 0, slice(0)),
        (10, 0.5, 1, 0, slice(0)),
        (200, 0.5, 1, 0.3, slice(0)),
    ],
)
def test_agrees_with_a_dense_reference(rng, n_points, noise, exposure, missing, hidden):
    camera = {"noise": noise, "exposure": exposure}
    tracks = simulate_fbm(np.linspace(0.3, 1.8, 24), n_points, rng, missing=missing, **camera)
    tracks[:, hidden] = np.nan
    exact = [dense_median(track, noise, exposure) for track in tracks]
    errors = anodiff.fit_fbm(tracks, **camera).alpha - exact
    assert abs(errors.mean()) < 0.005
    assert errors.abs().mean() < 0.01


@pytest.mark.parametrize(
    ("n_points", "camera"),
    [
        (20, {"noise": 1}),
        (100, {}),
        (100, {"exposure": 1}),
        (100, {"noise": 0.5, "exposure": 0.5, "missing": 0.2}),
        (1000, {"exposure": 1}),
        (1000, {"noise": 1}),
    ],
)
def test_default_intervals_cover(rng, n_points, camera):
    alpha = np.linspace(0.2, 1.8, 600)
    fits = anodiff.fit_fbm(simulate_fbm(alpha, n_points, rng, **camera))
    assert coverage(fits, "alpha", alpha) > 0.92
    assert coverage(fits, "diffusivity", 0.5) > 0.9
    assert (fits.note != "").mean() < 0.08


def test_intervals_cover_when_long_memory_outlasts_the_pieces(rng):
    alpha = np.linspace(1.5, 1.8, 400)
    fits = anodiff.fit_fbm(simulate_fbm(alpha, 600, rng, noise=0.5, exposure=0.5, missing=0.2))
    assert coverage(fits, "alpha", alpha) > 0.92


def test_points_far_apart_get_the_dense_likelihood(rng):
    tracks = simulate_fbm(np.linspace(0.3, 1.8, 6), 500, rng, noise=0.5)
    kept_frames = np.cumsum(rng.integers(35, 45, 11))
    tracks[:, np.setdiff1d(range(500), kept_frames)] = np.nan
    exact = [dense_median(track, 0.5, 0) for track in tracks]
    assert np.allclose(anodiff.fit_fbm(tracks, noise=0.5, exposure=0).alpha, exact, atol=0.005)


@pytest.mark.parametrize(("noise", "widest"), [(0, 0.715), (1, 0.858)])
def test_intervals_are_no_wider_than_they_must_be(rng, noise, widest):
    tracks = simulate_fbm(np.linspace(0.2, 1.8, 400), 100, rng, noise=noise)
    unknown_camera = anodiff.fit_fbm(tracks)
    known_camera = anodiff.fit_fbm(tracks, noise=noise, exposure=0)
    assert mean_width(known_camera, "alpha") < mean_width(unknown_camera, "alpha") < widest


@pytest.mark.parametrize("camera", [{}, {"exposure": 1}, {"noise": 1}])
def test_brownian_motion_is_seldom_called_anomalous(rng, camera):
    fits = anodiff.fit_fbm(simulate_fbm(np.ones(1000), 100, rng, **camera))
    assert ((fits.alpha_low > 1) | (fits.alpha_high < 1)).mean() <= 0.08


@pytest.mark.parametrize("missing", [0, 0.02])
def test_a_very_long_track(rng, missing):
    fit = anodiff.fit_fbm(simulate_fbm(0.7, 100_000, rng, noise=0.5, missing=missing)).iloc[0]
    assert abs(fit.alpha - 0.7) < 0.025
    assert fit.alpha_high - fit.alpha_low < 0.06


@given(st.floats(-9, 9), st.floats(0.001, 10))
def test_units_of_length_and_time(power, dt):
    tracks = simulate_fbm([0.6], 2000, np.random.default_rng(0), dim=1, noise=0.2)
    original = anodiff.fit_fbm(tracks)
    scaled = anodiff.fit_fbm((tracks + 50) * 10**power, dt=dt)
    assert scaled.alpha[0] == pytest.approx(original.alpha[0], abs=1e-4)
    expected = original.diffusivity[0] * 100**power / dt ** original.alpha[0]
    assert scaled.diffusivity[0] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("n_points", [12, 150, 1000, 20_000])
@pytest.mark.parametrize("given", [{}, {"noise": 0.4}])
def test_more_nodes_do_not_change_the_fit(rng, monkeypatch, n_points, given):
    tracks = simulate_fbm(np.linspace(0.05, 1.95, 12), n_points, rng, noise=0.4, exposure=0.5)
    usual = anodiff.fit_fbm(tracks, **given).filter(like="alpha")
    monkeypatch.setattr(posterior, "nodes_for", dense_nodes)
    fine = anodiff.fit_fbm(tracks, **given).filter(like="alpha")
    largest_changes = abs(usual - fine).max(axis=1)
    assert (largest_changes < 0.05 * (fine.alpha_high - fine.alpha_low)).all()


@pytest.mark.parametrize("noise", [1e-200, 1e-12, 1e-4])
def test_a_tiny_noise_is_as_good_as_none(rng, noise):
    tracks = simulate_fbm(np.linspace(0.3, 1.7, 8), 200, rng)
    tiny = anodiff.fit_fbm(tracks, noise=noise, exposure=0)
    none = anodiff.fit_fbm(tracks, noise=0, exposure=0)
    assert np.allclose(tiny.alpha, none.alpha, atol=0.005)
    assert np.allclose(tiny.diffusivity, none.diffusivity, rtol=0.1)


@pytest.mark.parametrize("n_points", [20, 300])
def test_intervals_cover_with_the_noise_given(rng, n_points):
    alpha = np.linspace(0.2, 1.8, 600)
    fits = anodiff.fit_fbm(simulate_fbm(alpha, n_points, rng, noise=0.5, exposure=1), noise=0.5)
    assert coverage(fits, "alpha", alpha) > 0.92
    assert coverage(fits, "diffusivity", 0.5) > 0.9


@pytest.mark.parametrize(("n_points", "given"), [(15, {"noise": 0.3}), (60, {}), (2000, {})])
def test_a_fit_does_not_depend_on_the_other_tracks(rng, n_points, given):
    tracks = simulate_fbm(np.linspace(0.2, 1.8, 6), n_points, rng, noise=0.3)
    tracks *= np.geomspace(0.5, 20, 6)[:, None, None]
    together = anodiff.fit_fbm(tracks, **given)
    alone = pd.concat(anodiff.fit_fbm([track], **given) for track in tracks)
    assert np.allclose(together.filter(like="alpha"), alone.filter(like="alpha"), atol=1e-5)


def test_a_drift_far_larger_than_the_steps_loses_no_precision(rng):
    still = simulate_fbm([0.7], 5000, rng)[0]
    line = np.arange(5000)[:, None] * [1e7, -3e7]
    fits = anodiff.fit_fbm([still, still + line, line], drift=True)
    assert fits.alpha[1] == pytest.approx(fits.alpha[0], abs=1e-3)
    assert np.isnan(fits.alpha[2])
    assert "only_drift" in fits.findings[2]


def test_a_drift_does_not_change_a_fit_that_allows_for_it(rng):
    tracks = simulate_fbm(np.full(20, 0.7), 200, rng, noise=0.2, missing=0.05)
    moving = tracks + np.arange(200)[:, None] * [0.5, -2]
    still = anodiff.fit_fbm(tracks, drift=True).alpha
    drifting = anodiff.fit_fbm(moving, drift=True).alpha
    assert np.allclose(still, drifting, atol=1e-3)
    assert abs(still.mean() - 0.7) < 0.08


@pytest.mark.parametrize(
    ("kind", "words"), [("jump", "mislinked"), ("switching", "changes"), ("confined", "confined")]
)
def test_other_motion_gets_a_note(kind, words):
    tracks = anodiff.impostor_tracks(kind, 500, n_tracks=100, dim=2, rng=0)
    assert anodiff.fit_fbm(tracks, clean=False).note.str.contains(words).mean() > 0.7


def test_a_bad_track_gets_a_reason_and_stops_no_other(rng):
    frames_by_track = {
        "good": range(30),
        "short": [0, 1],
        "twice": [0, 1, 1, 2, 3, 4],
        "still": range(9),
        "far": [0, 1, 10**9, 2 * 10**9 + 1, 4 * 10**9],
    }
    table = pd.concat(
        pd.DataFrame({"track": name, "frame": frames}) for name, frames in frames_by_track.items()
    )
    positions = rng.normal(size=len(table)).cumsum()
    table["x"] = np.where(table.track == "still", 0, positions)

    fits = anodiff.fit_fbm(table)
    assert fits.alpha.notna().tolist() == [True, False, False, False, False]
    reasons = ["fewer", "twice", "never", "frames are missing"]
    for note, reason in zip(fits.note[1:], reasons, strict=True):
        assert reason in note


@pytest.mark.parametrize(("stride", "dt"), [(1, None), (5, None), (5, 0.1)])
def test_every_column_has_its_true_value(rng, stride, dt):
    alpha = 0.7
    tracks = 3 * simulate_fbm(np.full(30, alpha), 2000 * stride, rng, noise=0.6 * stride**0.35)
    tracks[:, np.arange(2000 * stride) % stride > 0] = np.nan
    fits = anodiff.fit_fbm(tracks, dt=dt, exposure=0)
    assert (fits.n_points == 2000).all()
    assert fits.alpha.mean() == pytest.approx(alpha, abs=0.02)
    assert fits.noise.mean() == pytest.approx(1.8 * stride**0.35, rel=0.06)
    assert fits.diffusivity.mean() == pytest.approx(4.5 / (dt or 1) ** alpha, rel=0.1)
    # A 95 % interval is 3.92 standard errors wide.
    for name in ("alpha", "diffusivity"):
        assert mean_width(fits, name) == pytest.approx(3.92 * fits[name].std(), rel=0.35)


def test_the_camera_that_is_given_is_the_one_assumed(rng):
    tracks = simulate_fbm(np.ones(100), 300, rng, noise=0.3, exposure=1)

    def mean_alpha(noise, exposure):
        fits = anodiff.fit_fbm(tracks, noise=noise, exposure=exposure)
        assert (fits.noise == noise).all()
        return fits.alpha.mean()

    assert mean_alpha(0.3, 1) == pytest.approx(1, abs=0.03)
    assert mean_alpha(0.3, 0) > 1.1
    assert mean_alpha(0, 1) < 0.9


def test_an_exposure_is_a_fraction_of_one_frame_even_if_frames_are_skipped(rng):
    tracks = simulate_fbm(np.ones(60), 1200, rng, exposure=1)
    tracks[:, np.arange(1200) % 4 > 0] = np.nan
    assert anodiff.fit_fbm(tracks, noise=0, exposure=1).alpha.mean() == pytest.approx(1, abs=0.03)


def test_a_drifting_track_is_fitted_as_it_is_and_gets_a_note(rng):
    tracks = simulate_fbm(np.full(20, 0.5), 500, rng) + np.arange(500)[:, None] * [0.2, 0]
    fits = pd.concat(anodiff.fit_fbm([track]) for track in tracks)
    assert fits.alpha.mean() > 0.7
    assert fits.findings.str.contains("spreads_more").mean() > 0.7
    assert fits.note.str.contains("directed").mean() > 0.7


def test_a_result_shows_its_units_even_when_attrs_are_lost(rng):
    table = as_table(simulate_fbm([1], 50, rng))
    table.attrs = {"dt": 20, "time_unit": "ms", "space_unit": "um"}
    results = [anodiff.fit_fbm(table), anodiff.fit_fbm(table, dt=0.02)]
    without_attrs = table.merge(pd.DataFrame({"track": [0], "dye": ["a"]}))
    results.append(anodiff.fit_fbm(without_attrs))
    assert [fits.iloc[0, -3:].tolist() for fits in results] == [
        [20, "ms", "µm^2/ms^alpha"],
        [0.02, "s", "µm^2/s^alpha"],
        [1, "frame", "length unit^2/frame^alpha"],
    ]
    assert anodiff.classify(table).iloc[0, -2:].tolist() == [20, "ms"]
