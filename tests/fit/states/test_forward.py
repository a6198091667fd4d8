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
from anodiff.fit.states.forward import evaluate
from anodiff.fit.states.model import LEAST_NOISE, Model
from anodiff.fit.states.steps import steps_of
from anodiff.tracks import as_tracks


def model_of(n_states, **values):
    model = Model.blank(n_states)
    for name, value in values.items():
        model = model.put(name, logit(np.divide(value, 2)) if name == "shape" else value)
    return model


def dense(moves, variance, alpha, noise, exposure):
    acvf = variance * anodiff.fgn_acvf(alpha / 2, len(moves) + 1, exposure=exposure)
    acvf[:2] += (noise + LEAST_NOISE) * np.array([2, -1])
    return np.sum(multivariate_normal(cov=toeplitz(acvf[:-1])).logpdf(moves.T))


@given(st.floats(0.1, 1.9), st.floats(0, 2), st.floats(0, 1), st.integers(1, 3))
def test_one_state_is_the_dense_gaussian(alpha, noise, exposure, dim):
    track = anodiff.simulate("fbm", 1.0, 6, dim=dim, rng=0)
    steps = steps_of(as_tracks(track), 64, memory=5, unit=1)
    model = model_of(1, size=np.arcsinh(1.5), shape=alpha, noise=noise, exposure=round(exposure, 2))
    expected = dense(np.diff(track[0], axis=0), 1.5, alpha, noise, round(exposure, 2))
    assert evaluate(model, model.values, steps)[0] == pytest.approx(expected)


def test_two_states_are_the_sum_over_every_history(rng):
    moves, sizes, alphas = rng.standard_normal((5, 2)), [0.3, 2.0], [0.6, 1.4]
    steps = steps_of(as_tracks([np.vstack([[0, 0], moves.cumsum(axis=0)])]), 64, memory=5, unit=1)
    camera = {"noise": 0.1, "exposure": 0.5, "midway": 0}
    chain = {"root_rate": np.sqrt([0.2, 0.4]), "start": np.log([0.3, 0.7])}
    model = model_of(2, size=np.arcsinh(sizes), shape=alphas, **camera, **chain)
    change, total, time_in_1 = expm([[-0.2, 0.2], [0.4, -0.4]]), 0, 0
    for history in map(np.array, product([0, 1], repeat=5)):
        chance = ([0.3, 0.7] @ change)[history[0]] * change[history[:-1], history[1:]].prod()
        for visit in np.split(np.arange(5), np.flatnonzero(np.diff(history)) + 1):
            state = history[visit[0]]
            chance *= np.exp(dense(moves[visit], sizes[state], alphas[state], 0.1, 0.5))
        total, time_in_1 = total + chance, time_in_1 + chance * history.sum()
    found, _, counts = evaluate(model, model.values, steps)
    assert found == pytest.approx(np.log(total))
    assert counts.sum(axis=0)[1] == pytest.approx(time_in_1 / total)


def test_a_step_over_a_gap_has_the_variance_of_its_span():
    track = np.array([[0], [1], [np.nan], [np.nan], [4.0], [3.5]])
    model = model_of(1, size=np.arcsinh(2), shape=1.3, noise=0.1, exposure=0)
    found = evaluate(model, model.values, steps_of(as_tracks([track]), 64, 5, unit=1))[0]
    spread = np.sqrt(2 * np.array([1, 3, 1]) ** 1.3 + 2 * (0.1 + LEAST_NOISE))
    assert found == pytest.approx(norm.logpdf([1, 3, -0.5], scale=spread).sum())


def test_the_slopes_are_those_of_the_likelihood(rng):
    tracks = anodiff.observe(
        anodiff.simulate("fbm", 1.0, 30, n_tracks=4, rng=rng), missing=0.2, rng=1
    )
    steps = steps_of(as_tracks(tracks), 20, memory=3)
    model = model_of(2, size=[0.5, 2], noise=0.2, root_rate=[0.2, 0.3], size_spread=0.4)
    model = replace(model.put("shape_spread", 0.3), orders=np.full((2, 2), 3))
    nudges = 1e-5 * np.eye(len(model.values))[model.free]
    up, down = ([evaluate(model, model.values + s * n, steps)[0] for n in nudges] for s in (1, -1))
    slopes = evaluate(model, model.values, steps)[1].sum(axis=0)
    np.testing.assert_allclose(slopes, np.subtract(up, down) / 2e-5, rtol=1e-3, atol=1e-3)
