from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import cut_tracks, cut_uneven
from anodiff.fit.likelihood.sine import sine_transform
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, bands, signal_spectrum
from anodiff.models.camera import blurred_msd, step_acvf
from anodiff.models.motions import MOTIONS

CASES = [
    *[("fbm", [logit]) for logit in (-6.9, -3, -0.8, 0.6, 3, 6.9)],
    *[("confined", shape) for shape in ([0, 0], [3, 0], [2, 1], [6, 1])],
    *[("persistent", shape) for shape in ([0, 0], [3, 0], [5, 0], [2, 4])],
    ("directed", [2]),
    ("brownian", []),
]


def measured(name, shape, exposure):
    def true(time):
        return (MOTIONS[name].msd(time, *shape) / MOTIONS[name].msd(np.ones(1), *shape))[None]

    return lambda lags: blurred_msd(true, lags, exposure)


def dense_covariance(msd, frames, errors):
    """The covariance of the moves between these frames, whose points have these error variances."""
    table = msd(np.abs(frames[:, None] - frames).ravel()).reshape(len(frames), -1)
    return np.diff(np.diff(np.diag(errors) - table / 2, axis=0), axis=1)


@pytest.mark.parametrize("alpha", [0.02, 0.5, 1, 1.7])
@pytest.mark.parametrize("exposure", [0, 0.3, 1])
def test_blur_by_quadrature_is_the_closed_form(alpha, exposure):
    acvf = step_acvf(blurred_msd(lambda time: time**alpha, np.arange(41), exposure))
    assert np.allclose(acvf, anodiff.fgn_acvf(alpha / 2, 40, exposure=exposure), atol=1e-6)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 8, 13, 39])
@pytest.mark.parametrize("exposure", [0.0, 1.0])
def test_a_diagonal_and_the_shapes_make_the_dense_covariance(n, exposure):
    index, band = np.arange(1, n + 1), bands(n)
    sines = np.sqrt(2 / (n + 1)) * np.sin(np.pi * np.outer(index, index) / (n + 1))
    for case in CASES:
        msd = measured(*case, exposure)
        found = signal_spectrum(band, step_acvf(msd(np.arange(41))))
        dense = sines @ dense_covariance(msd, np.arange(n + 1), np.zeros(n + 1)) @ sines
        shapes = (
            band.bases[band.parities] * band.noise_spectrum / (band.noise_spectrum + found.decays)
        )
        ours = np.diag(found.own[:, 0]) + shapes.T * found.amplitudes[:, 0] @ shapes
        assert np.allclose(np.linalg.eigvals(np.linalg.solve(dense, ours)), 1, atol=0.05), case


@given(st.integers(1, MAX_PIECE_STEPS), st.floats(0, 1), st.sampled_from(CASES))
def test_every_band_has_a_positive_variance_of_its_own(n, exposure, case):
    acvf = step_acvf(measured(*case, exposure)(np.arange(MAX_PIECE_STEPS + 1)))
    assert (signal_spectrum(bands(n), acvf).own > 0).all()


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize(
    ("n_frames", "missing", "uneven", "within"),
    [(12, 0, 0, 1e-3), (30, 0.6, 0, 1e-6), (150, 0.1, 0, 4e-3), (15, 0.1, 1, 1e-6)],
)
def test_the_likelihood_is_the_dense_one(rng, case, n_frames, missing, uneven, within):
    frames = np.flatnonzero((rng.random(n_frames) >= missing) | (np.arange(n_frames) == 0))
    msd, weights = measured(*case, 1.0), rng.lognormal(0, uneven, len(frames))
    covariance = dense_covariance(msd, frames, 0.09 * weights)
    moves = rng.standard_normal((200, len(covariance))) @ np.linalg.cholesky(covariance).T
    positions = np.pad(moves.cumsum(axis=1), [(0, 0), (1, 0)])[..., None]
    cut = cut_tracks(frames, positions, False)
    if uneven:
        cut = cut_uneven(frames, positions, np.tile(weights, (200, 1)))
    squares, log_det = quadratic_form_and_log_det(cut, Hypotheses(msd, np.array([[0.09]])))
    exact = np.vecdot(moves @ np.linalg.inv(covariance), moves) + np.linalg.slogdet(covariance)[1]
    assert abs(np.mean((squares + log_det)[:, 0] - exact)) < within * len(frames)


@pytest.mark.parametrize("n", [1, 2, 9, 100, 127, 501, 700])
@pytest.mark.parametrize("n_tracks", [1, 70])
def test_the_sine_transform_is_its_definition_in_any_batch(rng, n, n_tracks):
    index, steps = np.arange(1, n + 1), rng.normal(size=(n_tracks, n, 2)).swapaxes(1, 2)
    sines = np.sqrt(2 / (n + 1)) * np.sin(np.pi * np.outer(index, index) / (n + 1))
    assert np.allclose(sine_transform(steps), steps @ sines)


def test_combining_cut_tracks_is_cutting_their_combination(rng):
    frames = np.flatnonzero(rng.random(5000) < 0.98)
    frames, tracks = frames - frames[0], rng.normal(size=(2, len(frames), 2)).cumsum(axis=1)
    combine = partial(np.tensordot, [[1, 0], [2, -3], [0, 1]], axes=1)
    hypotheses = Hypotheses(measured("fbm", [-0.8], 0), np.array([[0, 0.3]]))
    cuts = (
        cut_tracks(frames, tracks, False).combined(combine),
        cut_tracks(frames, combine(tracks), False),
    )
    assert cuts[0].chains
    assert np.allclose(*(quadratic_form_and_log_det(cut, hypotheses)[0] for cut in cuts))
