"""Compare the forward-backward algorithm with slow and direct calculations."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm, toeplitz
from scipy.special import logit
from scipy.stats import multivariate_normal, norm

import anodiff
from anodiff.fit.states.forward import evaluate_likelihood
from anodiff.fit.states.model import MIN_NOISE_VARIANCE, Model
from anodiff.fit.states.steps import collect_steps
from anodiff.tracks import as_tracks


def fbm_model(variances, alphas, **values):
    """Return a model with these step variances and exponents, and other parameters by name."""
    model = Model.default(len(variances))
    model = model.with_value("asinh_variance", np.arcsinh(variances))
    model = model.with_value("shape", logit(np.divide(alphas, 2)))
    for name, value in values.items():
        model = model.with_value(name, value)
    return model


def steps_of(tracks):
    return collect_steps(as_tracks(tracks), 64, memory=5, length_unit=1)


def dense_log_likelihood(displacements, variance, alpha, noise_variance, exposure):
    """Evaluate the Gaussian density of one visit from its whole covariance matrix."""
    n_steps = len(displacements)
    autocovariance = variance * anodiff.fgn_acvf(alpha / 2, n_steps + 1, exposure=exposure)
    autocovariance[:2] += (noise_variance + MIN_NOISE_VARIANCE) * np.array([2, -1])
    gaussian = multivariate_normal(cov=toeplitz(autocovariance[:-1]))
    return np.sum(gaussian.logpdf(displacements.T))


@given(st.floats(0.1, 1.9), st.floats(0, 2), st.floats(0, 1), st.integers(1, 3))
def test_one_state_is_the_dense_gaussian(alpha, noise_variance, exposure, dim):
    exposure = round(exposure, 2)
    track = anodiff.simulate("fbm", 1.0, 6, dim=dim, rng=0)
    model = fbm_model([1.5], [alpha], noise_variance=noise_variance, exposure=exposure)

    found = evaluate_likelihood(model, model.values, steps_of(track))

    displacements = np.diff(track[0], axis=0)
    expected = dense_log_likelihood(displacements, 1.5, alpha, noise_variance, exposure)
    assert found.log_likelihood == pytest.approx(expected)


def test_two_states_are_the_sum_over_every_history(rng):
    displacements = rng.standard_normal((5, 2))
    track = np.vstack([[0, 0], displacements.cumsum(axis=0)])
    variances = [0.3, 2.0]
    alphas = [0.6, 1.4]
    start = np.array([0.3, 0.7])
    camera = {"noise_variance": 0.1, "exposure": 0.5}
    chain = {"sqrt_rate": np.sqrt([0.2, 0.4]), "start_logit": np.log(start)}
    model = fbm_model(variances, alphas, mid_step_probability=0, **camera, **chain)

    transitions = expm([[-0.2, 0.2], [0.4, -0.4]])
    likelihood = 0
    weighted_steps_in_state_1 = 0
    for history in np.array(list(product([0, 1], repeat=5))):
        probability = (start @ transitions)[history[0]]
        probability *= transitions[history[:-1], history[1:]].prod()
        switches = np.flatnonzero(np.diff(history)) + 1
        for visit in np.split(np.arange(5), switches):
            state = history[visit[0]]
            motion = variances[state], alphas[state]
            probability *= np.exp(dense_log_likelihood(displacements[visit], *motion, **camera))
        likelihood += probability
        weighted_steps_in_state_1 += probability * history.sum()

    found = evaluate_likelihood(model, model.values, steps_of([track]))
    assert found.log_likelihood == pytest.approx(np.log(likelihood))
    assert found.counts.sum(axis=0)[1] == pytest.approx(weighted_steps_in_state_1 / likelihood)


def test_a_step_over_a_gap_has_the_variance_of_its_span():
    track = np.array([[0], [1], [np.nan], [np.nan], [4.0], [3.5]])
    model = fbm_model([2], [1.3], noise_variance=0.1, exposure=0)

    found = evaluate_likelihood(model, model.values, steps_of([track]))

    spans = np.array([1, 3, 1])
    variances = 2 * spans**1.3 + 2 * (0.1 + MIN_NOISE_VARIANCE)
    expected = norm.logpdf([1, 3, -0.5], scale=np.sqrt(variances)).sum()
    assert found.log_likelihood == pytest.approx(expected)


def test_the_scores_add_up_to_the_gradient_of_the_log_likelihood(rng):
    paths = anodiff.simulate("fbm", 1.0, 30, n_tracks=4, rng=rng)
    tracks = anodiff.observe(paths, missing=0.2, rng=1)
    steps = collect_steps(as_tracks(tracks), 20, memory=3)
    spreads = {"log_variance_sd": 0.4, "shape_sd": 0.3}
    model = fbm_model([0.5, 3.6], [1, 1], noise_variance=0.2, sqrt_rate=[0.2, 0.3], **spreads)
    model = replace(model, quadrature_orders=np.full((2, 2), 3))

    central_differences = []
    for offset in 1e-5 * np.eye(len(model.values))[model.free]:
        above = evaluate_likelihood(model, model.values + offset, steps).log_likelihood
        below = evaluate_likelihood(model, model.values - offset, steps).log_likelihood
        central_differences.append((above - below) / 2e-5)

    gradient = evaluate_likelihood(model, model.values, steps).scores.sum(axis=0)
    np.testing.assert_allclose(gradient, central_differences, rtol=1e-3, atol=1e-3)
