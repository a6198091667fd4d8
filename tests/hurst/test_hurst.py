from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz

import anodiff
from anodiff.hurst import screening

METHODS = {
    "M1": anodiff.hurst_naive,
    "M2": anodiff.hurst_least_squares,
    "M3": anodiff.hurst_network,
    "posterior": anodiff.hurst_posterior,
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
# Mean absolute errors at 32 to 1,024 steps, from an independent implementation.
REFERENCE = {
    1: {
        "M1": [0.1254, 0.0983, 0.0779, 0.0629, 0.0487, 0.0389],
        "M2": [0.1233, 0.0980, 0.0767, 0.0607, 0.0466, 0.0362],
        "M3": [0.0696, 0.0475, 0.0330, 0.0228, 0.0165, 0.0125],
        "posterior": [0.0662, 0.0451, 0.0306, 0.0212, 0.0150, 0.0108],
    },
    None: {
        "M1": [0.0955, 0.0698, 0.0511, 0.0377, 0.0278, 0.0206],
        "M2": [0.1075, 0.0822, 0.0614, 0.0464, 0.0347, 0.0260],
        "M3": [0.0793, 0.0560, 0.0399, 0.0291, 0.0211, 0.0160],
        "posterior": [0.0766, 0.0543, 0.0381, 0.0274, 0.0192, 0.0138],
    },
}


@pytest.mark.parametrize("variance", REFERENCE)
def test_errors_are_those_of_the_reference(variance):
    methods = {name: partial(method, variance=variance) for name, method in METHODS.items()}
    study = anodiff.monte_carlo(methods, 12_000, rng=0)
    errors = study[list(methods)].sub(study.hurst, axis=0).abs()
    assert errors.notna().all(axis=None)
    for name, reference in REFERENCE[variance].items():
        assert (errors[name].groupby(study.n_steps).mean() < 1.05 * np.array(reference)).all()


@pytest.mark.parametrize("variance", REFERENCE)
def test_the_network_is_no_worse_on_very_long_series(variance):
    hurst = np.linspace(0.01, 0.99, 60)
    found = anodiff.hurst_network(anodiff.fgn(hurst, 100_000, rng=0), variance=variance)
    assert np.abs(found - hurst).mean() < REFERENCE[variance]["M3"][-1]


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("n", [4, 8, 33, 150])
def test_posterior_median_is_that_of_the_dense_likelihood(rng, n, drift):
    truth = rng.uniform(0, 1, 2000)
    steps = anodiff.fgn(truth, n, rng=rng)
    grid, logs = (np.arange(200) + 0.5) / 200, []
    for hurst in grid:
        precision = np.linalg.inv(toeplitz(anodiff.fgn_acvf(hurst, n)))
        log_det = -np.linalg.slogdet(precision)[1]
        if drift:
            log_det += np.log(precision.sum())
            precision -= np.outer(*[precision.sum(axis=0)] * 2) / precision.sum()
        logs.append(-(log_det + (n - drift) * np.log(np.vecdot(steps @ precision, steps))) / 2)
    below = np.exp(logs - np.max(logs, axis=0)).cumsum(axis=0)
    exact = [np.interp(0.5, column / column[-1], grid + 0.0025) for column in below.T]
    found = anodiff.hurst_posterior(steps + 3 * drift, drift=drift)
    least_error = np.abs(exact - truth).mean()
    assert np.abs(found - truth).mean() < 1.02 * least_error
    assert np.abs(found - exact).mean() < 0.1 * least_error


@every_method
@given(power=st.floats(-9, 9), n=st.integers(32, 300))
def test_the_unit_does_not_matter(method, power, n):
    steps = anodiff.fgn([0.2, 0.5, 0.7], n, rng=n)
    assert np.allclose(method(steps * 10**power), method(steps), atol=1e-5)
    known = method(steps * 10**power, variance=100**power)
    assert np.allclose(known, method(steps, variance=1), atol=1e-5)


@every_method
def test_bad_rows_spoil_only_themselves(method):
    steps = anodiff.fgn(0.4, 64, n_tracks=6, rng=0)
    expected = method(steps)
    steps[1], steps[2, 5], steps[3, 0] = 2.5, np.nan, np.inf
    expected[1:4] = np.nan
    assert np.allclose(method(steps.reshape(2, 3, 64)), expected.reshape(2, 3), equal_nan=True)


@every_method
@pytest.mark.parametrize("hurst", [0.3, 0.5, 0.9])
def test_positions_are_refused(method, hurst):
    with pytest.raises(ValueError, match="looks like positions"):
        method(anodiff.fgn(hurst, 512, n_tracks=50, rng=0).cumsum(axis=1) + 10)


@every_method
def test_positions_as_rough_as_steps_can_be_get_a_warning(method):
    with pytest.warns(UserWarning, match="np.diff"):
        method(anodiff.fgn(0.2, 512, n_tracks=50, rng=0).cumsum(axis=1) + 10)


@pytest.mark.parametrize("n", [32, 128, 1024])
def test_one_series_of_positions_never_gives_a_silent_high_answer(rng, n):
    for hurst in rng.uniform(0.05, 0.95, 100):
        positions = anodiff.fgn(hurst, n, rng=rng)[0].cumsum()
        try:
            assert anodiff.hurst_naive(positions) < 0.975
        except (ValueError, UserWarning) as complaint:
            assert "np.diff" in str(complaint)


@every_method
def test_bad_arguments_are_explained(method):
    with pytest.raises(ValueError, match=r"too short.*swapaxes"):
        method(np.ones((100, 1)))
    with pytest.raises(ValueError, match="variance must be one positive number"):
        method(np.arange(64), variance=0)


@pytest.mark.parametrize("mean", [1, -1e6])
def test_a_mean_does_not_pass_for_a_long_memory(mean):
    method = anodiff.hurst_posterior
    steps = anodiff.fgn(np.repeat([0.3, 0.5], 20), 1000, rng=0)
    assert np.abs(method(steps + mean) - method(steps)).max() < 0.02


def test_the_papers_method_is_untouched_on_steps_of_mean_zero(rng):
    steps = anodiff.fgn(rng.uniform(0, 1, 5000), 128, rng=rng)
    by_hand = np.log2(np.clip(2 + 2 * np.vecdot(steps[:, 1:], steps[:, :-1]) / 128, 1, 4)) / 2
    assert np.allclose(anodiff.hurst_naive(steps, variance=1), by_hand)


@pytest.mark.parametrize("variance", [None, 1])
@pytest.mark.parametrize("n", [32, 256])
def test_allowing_for_a_mean_costs_nothing_without_one(rng, n, variance):
    truth = rng.uniform(0, 1, 4000)
    steps = anodiff.fgn(truth, n, rng=rng)
    zero, either, free = (
        np.abs(anodiff.hurst_posterior(steps, variance=variance, drift=drift) - truth).mean()
        for drift in (False, None, True)
    )
    assert either < 1.01 * zero and free > 1.02 * zero


@pytest.mark.parametrize("variance", [None, 1])
def test_the_default_weighs_the_two_models_as_a_sum_over_means_does(variance):
    steps = anodiff.fgn(0.5, 48, rng=1)[0] + 1.2
    hurst, density = anodiff.hurst_density(steps, variance=variance)
    size, means = steps.std() if variance is None else 1, np.linspace(-30, 30, 3001)
    prior = 0.015 * 0.02 / (np.pi * size * (1 + (steps.mean() / size) ** 2))
    exact, shifted = [], steps - np.r_[0, means][:, None]
    for value in hurst:
        covariance = toeplitz(anodiff.fgn_acvf(value, 48))
        squares = np.vecdot(shifted @ np.linalg.inv(covariance), shifted)
        fits = np.exp(-squares / 2) if variance else squares**-24
        exact.append((fits[0] + prior * fits[1:].sum()) / np.sqrt(np.linalg.det(covariance)))
    assert np.abs(density - exact / np.mean(exact)).mean() < 0.03
    assert anodiff.hurst_posterior(steps, drift=False) > anodiff.hurst_posterior(steps) + 0.02


@pytest.mark.parametrize(("period", "n"), [(12, 360), (52.18, 520), (365.25, 1500)])
@pytest.mark.parametrize("shape", [np.positive, np.exp])
def test_a_yearly_cycle_does_not_pass_for_a_long_memory(period, n, shape):
    method = anodiff.hurst_posterior
    steps = anodiff.fgn(np.repeat([0.3, 0.5, 0.7], 4), n, rng=0)
    seasons = 2 * shape(np.sin(2 * np.pi * np.arange(n) / period + 1))
    assert np.abs(method(steps + seasons - seasons.mean()) - method(steps)).mean() < 0.03
    assert np.isnan(method(np.sin(2 * np.pi * np.arange(n) / period)))


@pytest.mark.parametrize(("n", "height"), [(100, 10), (1000, 2), (1000, 1000)])
def test_a_straight_trend_does_not_pass_for_a_long_memory(n, height):
    method = anodiff.hurst_posterior
    steps = anodiff.fgn(np.repeat([0.2, 0.5, 0.6], 8), n, rng=0)
    assert np.abs(method(steps + height * np.linspace(-1, 1, n)) - method(steps)).mean() < 0.03


def test_a_trend_is_kept_if_the_mean_is_known_or_memory_explains_it():
    rising = anodiff.fgn(0.5, 1000, rng=0) + np.linspace(-2, 2, 1000)
    assert anodiff.hurst_posterior(rising, drift=False) > 0.7
    steps = anodiff.fgn(np.linspace(0.01, 0.99, 20_000), 64, rng=1)
    assert (screening._without_trend(steps) != steps).any(axis=1).sum() <= 1
