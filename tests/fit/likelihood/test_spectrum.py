"""The fast Gaussian likelihood, against dense covariance matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import cut_tracks, cut_tracks_with_uneven_noise
from anodiff.fit.likelihood.sine import sine_transform
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, bands_for, signal_spectrum
from anodiff.models.camera import blurred_msd, step_acvf
from anodiff.models.motions import MOTIONS

# Each case is a motion and its shape parameters.
CASES = [
    *[("fbm", [logit]) for logit in (-6.9, -3, -0.8, 0.6, 3, 6.9)],
    *[("confined", shape) for shape in ([0, 0], [3, 0], [2, 1], [6, 1])],
    *[("persistent", shape) for shape in ([0, 0], [3, 0], [5, 0], [2, 4])],
    ("directed", [2]),
    ("brownian", []),
]


def measured_msd(name, shape, exposure):
    """Return the blurred MSD of one motion whose true steps have variance 1, as a function."""
    motion = MOTIONS[name]

    def true_msd(time):
        msd = motion.msd(time, *shape) / motion.msd(np.ones(1), *shape)
        return msd[None]

    return lambda lags: blurred_msd(true_msd, lags, exposure)


def dense_covariance(msd, frames, noise_variances):
    """Return the covariance matrix of the displacements between successive `frames`."""
    lags = np.abs(frames[:, None] - frames)
    msd_by_pair = msd(lags.ravel()).reshape(lags.shape)
    of_positions = np.diag(noise_variances) - msd_by_pair / 2
    return np.diff(np.diff(of_positions, axis=0), axis=1)


def sine_matrix(n):
    index = np.arange(1, n + 1)
    return np.sqrt(2 / (n + 1)) * np.sin(np.pi * np.outer(index, index) / (n + 1))


@pytest.mark.parametrize("alpha", [0.02, 0.5, 1, 1.7])
@pytest.mark.parametrize("exposure", [0, 0.3, 1])
def test_blur_by_quadrature_matches_the_closed_form(alpha, exposure):
    acvf = step_acvf(blurred_msd(lambda time: time**alpha, np.arange(41), exposure))
    assert np.allclose(acvf, anodiff.fgn_acvf(alpha / 2, 40, exposure=exposure), atol=1e-6)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 8, 13, 39])
@pytest.mark.parametrize("exposure", [0.0, 1.0])
def test_the_diagonal_and_the_boundary_terms_match_the_dense_covariance(n, exposure):
    bands = bands_for(n)
    sines = sine_matrix(n)
    for case in CASES:
        msd = measured_msd(*case, exposure)
        exact = sines @ dense_covariance(msd, np.arange(n + 1), np.zeros(n + 1)) @ sines

        spectrum = signal_spectrum(bands, step_acvf(msd(np.arange(41))))
        decay_factors = bands.noise_spectrum / (bands.noise_spectrum + spectrum.decays)
        terms = bands.profiles[bands.parities] * decay_factors
        from_terms = terms.T @ np.diag(spectrum.term_variances[:, 0]) @ terms
        approximate = np.diag(spectrum.diagonal[:, 0]) + from_terms

        variance_ratios = np.linalg.eigvals(np.linalg.solve(exact, approximate))
        assert np.allclose(variance_ratios, 1, atol=0.05), case


@given(st.integers(1, MAX_PIECE_STEPS), st.floats(0, 1), st.sampled_from(CASES))
def test_the_diagonal_is_positive(n, exposure, case):
    msd = measured_msd(*case, exposure)
    acvf = step_acvf(msd(np.arange(MAX_PIECE_STEPS + 1)))
    assert (signal_spectrum(bands_for(n), acvf).diagonal > 0).all()


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize(
    ("n_frames", "missing", "noise_spread", "tolerance"),
    [(12, 0, 0, 1e-3), (30, 0.6, 0, 1e-6), (150, 0.1, 0, 4e-3), (15, 0.1, 1, 1e-6)],
)
def test_the_likelihood_matches_the_dense_one(
    rng, case, n_frames, missing, noise_spread, tolerance
):
    n_tracks = 200
    noise_variance = 0.09
    is_seen = rng.random(n_frames) >= missing
    is_seen[0] = True
    frames = np.flatnonzero(is_seen)
    noise_weights = rng.lognormal(0, noise_spread, len(frames))

    msd = measured_msd(*case, exposure=1.0)
    covariance = dense_covariance(msd, frames, noise_variance * noise_weights)
    steps = rng.standard_normal((n_tracks, len(covariance))) @ np.linalg.cholesky(covariance).T
    positions = np.pad(steps.cumsum(axis=1), [(0, 0), (1, 0)])[..., None]
    exact_form = np.vecdot(steps @ np.linalg.inv(covariance), steps)
    exact = exact_form + np.linalg.slogdet(covariance).logabsdet

    if noise_spread:
        weights_by_track = np.tile(noise_weights, (n_tracks, 1))
        cut = cut_tracks_with_uneven_noise(frames, positions, weights_by_track)
    else:
        cut = cut_tracks(frames, positions, drift=False)
    hypotheses = Hypotheses(msd, np.array([[noise_variance]]))
    quadratic_form, log_det = quadratic_form_and_log_det(cut, hypotheses)

    errors = (quadratic_form + log_det)[:, 0] - exact
    assert abs(errors.mean()) < tolerance * len(frames)


@pytest.mark.parametrize("n", [1, 2, 9, 100, 127, 501, 700])
@pytest.mark.parametrize("n_tracks", [1, 70])
def test_the_sine_transform_matches_its_definition_in_any_batch(rng, n, n_tracks):
    steps = rng.normal(size=(n_tracks, n, 2)).swapaxes(1, 2)
    assert np.allclose(sine_transform(steps), steps @ sine_matrix(n))


def test_combining_cut_tracks_equals_cutting_their_combination(rng):
    frames = np.flatnonzero(rng.random(5000) < 0.98)
    frames -= frames[0]
    tracks = rng.normal(size=(2, len(frames), 2)).cumsum(axis=1)

    def combine(values):
        return np.tensordot([[1, 0], [2, -3], [0, 1]], values, axes=1)

    cut_first = cut_tracks(frames, tracks, drift=False).combined(combine)
    combined_first = cut_tracks(frames, combine(tracks), drift=False)
    assert cut_first.chains

    hypotheses = Hypotheses(measured_msd("fbm", [-0.8], 0), np.array([[0, 0.3]]))
    actual, _ = quadratic_form_and_log_det(cut_first, hypotheses)
    expected, _ = quadratic_form_and_log_det(combined_first, hypotheses)
    assert np.allclose(actual, expected)
