import numpy as np
import pytest
from scipy.linalg import toeplitz

import anodiff


def dense_log_likelihood(steps, hurst, drift):
    """Return each series' log-likelihood, with the variance and any mean integrated out."""
    n_steps = steps.shape[1]
    precision = np.linalg.inv(toeplitz(anodiff.fgn_acvf(hurst, n_steps)))
    log_det = -np.linalg.slogdet(precision).logabsdet
    degrees_of_freedom = n_steps

    if drift:
        column_sums = precision.sum(axis=0)
        log_det += np.log(column_sums.sum())
        precision -= np.outer(column_sums, column_sums) / column_sums.sum()
        degrees_of_freedom -= 1

    quadratic_form = np.vecdot(steps @ precision, steps)
    return -(log_det + degrees_of_freedom * np.log(quadratic_form)) / 2


def dense_posterior_medians(steps, drift):
    cell_centres = (np.arange(200) + 0.5) / 200
    upper_edges = cell_centres + 0.0025
    log_likelihood = np.array([dense_log_likelihood(steps, h, drift) for h in cell_centres]).T

    posterior = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    cumulative = posterior.cumsum(axis=1)
    return np.array([np.interp(0.5, row / row[-1], upper_edges) for row in cumulative])


def mean_absolute_difference(first, second):
    return np.abs(first - second).mean()


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("n_steps", [4, 8, 33, 150])
def test_the_posterior_median_matches_the_dense_likelihood(rng, n_steps, drift):
    truth = rng.uniform(0, 1, 2000)
    steps = anodiff.fgn(truth, n_steps, rng=rng)
    exact = dense_posterior_medians(steps, drift)
    mean = 3 if drift else 0
    estimates = anodiff.hurst_posterior(steps + mean, drift=drift)

    least_error = mean_absolute_difference(exact, truth)
    assert mean_absolute_difference(estimates, truth) < 1.02 * least_error
    assert mean_absolute_difference(estimates, exact) < 0.1 * least_error


@pytest.mark.parametrize("mean", [1, -1e6])
def test_a_mean_is_not_mistaken_for_long_memory(mean):
    steps = anodiff.fgn(np.repeat([0.3, 0.5], 20), 1000, rng=0)
    change = anodiff.hurst_posterior(steps + mean) - anodiff.hurst_posterior(steps)
    assert np.abs(change).max() < 0.02


@pytest.mark.parametrize("variance", [None, 1])
@pytest.mark.parametrize("n_steps", [32, 256])
def test_allowing_for_a_mean_costs_almost_nothing_if_there_is_none(rng, n_steps, variance):
    truth = rng.uniform(0, 1, 4000)
    steps = anodiff.fgn(truth, n_steps, rng=rng)
    errors = {}
    for drift in (False, None, True):
        estimates = anodiff.hurst_posterior(steps, variance=variance, drift=drift)
        errors[drift] = mean_absolute_difference(estimates, truth)

    assert errors[None] < 1.01 * errors[False]
    assert errors[True] > 1.02 * errors[False]


@pytest.mark.parametrize("variance", [None, 1])
def test_the_default_posterior_matches_a_numerical_integral_over_the_mean(variance):
    n_steps = 48
    steps = anodiff.fgn(0.5, n_steps, rng=1)[0] + 1.2
    hurst, density = anodiff.hurst_density(steps, variance=variance)

    means, spacing = np.linspace(-30, 30, 3001, retstep=True)
    step_size = steps.std() if variance is None else 1
    cauchy_density = 1 / (np.pi * step_size * (1 + (steps.mean() / step_size) ** 2))
    weight_of_each_mean = 0.015 * cauchy_density * spacing

    # The first row is for the model whose mean is zero.
    residuals = steps - np.concatenate([[0], means])[:, None]
    exact = []
    for value in hurst:
        covariance = toeplitz(anodiff.fgn_acvf(value, n_steps))
        quadratic_forms = np.vecdot(residuals @ np.linalg.inv(covariance), residuals)
        if variance is None:
            likelihoods = quadratic_forms ** (-n_steps / 2)
        else:
            likelihoods = np.exp(-quadratic_forms / 2)
        total = likelihoods[0] + weight_of_each_mean * likelihoods[1:].sum()
        exact.append(total / np.sqrt(np.linalg.det(covariance)))

    assert mean_absolute_difference(density, exact / np.mean(exact)) < 0.03
    assert anodiff.hurst_posterior(steps, drift=False) > anodiff.hurst_posterior(steps) + 0.02


@pytest.mark.parametrize(("period", "n_steps"), [(12, 360), (52.18, 520), (365.25, 1500)])
@pytest.mark.parametrize("distortion", [np.positive, np.exp], ids=["sine", "with overtones"])
def test_a_yearly_cycle_is_not_mistaken_for_long_memory(period, n_steps, distortion):
    steps = anodiff.fgn(np.repeat([0.3, 0.5, 0.7], 4), n_steps, rng=0)
    phases = 2 * np.pi * np.arange(n_steps) / period
    seasons = 2 * distortion(np.sin(phases + 1))

    with_seasons = anodiff.hurst_posterior(steps + seasons - seasons.mean())
    assert mean_absolute_difference(with_seasons, anodiff.hurst_posterior(steps)) < 0.03
    assert np.isnan(anodiff.hurst_posterior(np.sin(phases)))


@pytest.mark.parametrize(("n_steps", "height"), [(100, 10), (1000, 2), (1000, 1000)])
def test_a_linear_trend_is_not_mistaken_for_long_memory(n_steps, height):
    steps = anodiff.fgn(np.repeat([0.2, 0.5, 0.6], 8), n_steps, rng=0)
    with_trend = anodiff.hurst_posterior(steps + height * np.linspace(-1, 1, n_steps))
    assert mean_absolute_difference(with_trend, anodiff.hurst_posterior(steps)) < 0.03


def test_a_trend_is_kept_if_the_mean_is_known_to_be_zero():
    rising = anodiff.fgn(0.5, 1000, rng=0) + np.linspace(-2, 2, 1000)
    assert anodiff.hurst_posterior(rising, drift=False) > 0.7
