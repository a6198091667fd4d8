"""M1, M2 and M3 follow the equations of Szarek et al. (2020), whatever the series contains."""

import warnings

import numpy as np
import pytest

import anodiff
from anodiff.networks import run_network

N_STEPS = 600
TIME = np.arange(N_STEPS)
# Each key is the phrase by which the warning names the component.
COMPONENTS = {
    "a cycle": np.sin(2 * np.pi * TIME / 12),
    "a linear trend": np.linspace(-1.5, 1.5, N_STEPS),
    "a non-zero mean": np.full(N_STEPS, 0.8),
}


def equation_6(steps, variance):
    """Return the sample autocovariance at lags 0 to 31, divided by the variance of a step."""
    n_steps = len(steps)
    sums = [steps[: n_steps - lag] @ steps[lag:] for lag in range(32)]
    acvf = np.array(sums) / n_steps
    if variance is None:
        return acvf / acvf[0]
    return acvf / variance


def equation_7(steps, variance):
    return np.log2(2 * equation_6(steps, variance)[1] + 2) / 2


def equation_8(steps, variance):
    hurst = np.linspace(0.001, 0.999, 9981)
    alpha = 2 * hurst[:, None]
    lags = np.arange(1, 32)
    theory = ((lags + 1) ** alpha + (lags - 1) ** alpha - 2 * lags**alpha) / 2
    residuals = equation_6(steps, variance)[1:] - theory
    return hurst[np.sum(residuals**2, axis=1).argmin()]


def network_on_equation_6(steps, variance):
    name = "m3_unknown" if variance is None else "m3_known"
    acvf = equation_6(steps, variance).astype(np.float32)
    return run_network(name, {"acvf": acvf[None]})[0, 0]


@pytest.mark.parametrize("variance", [None, 1.5])
@pytest.mark.parametrize("component", COMPONENTS)
@pytest.mark.parametrize(
    ("method", "definition", "tolerance"),
    [
        (anodiff.hurst_naive, equation_7, 1e-12),
        (anodiff.hurst_least_squares, equation_8, 2e-4),
        (anodiff.hurst_network, network_on_equation_6, 1e-5),
    ],
    ids=["M1", "M2", "M3"],
)
def test_a_component_is_reported_but_not_subtracted(
    method, definition, tolerance, component, variance
):
    steps = anodiff.fgn(0.5, N_STEPS, rng=0)[0] + COMPONENTS[component]
    with pytest.warns(UserWarning, match=f"has {component} .* hurst_posterior") as caught:
        estimate = method(steps, variance=variance)

    assert estimate == pytest.approx(definition(steps, variance), abs=tolerance)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_pure_sine_gets_the_value_of_the_formula():
    sine = COMPONENTS["a cycle"]
    with pytest.warns(UserWarning, match="has a cycle"):
        assert anodiff.hurst_naive(sine) == pytest.approx(equation_7(sine, None))


def test_a_batch_warns_only_if_more_than_one_percent_is_affected():
    steps = anodiff.fgn(0.5, N_STEPS, n_tracks=200, rng=0)
    steps[:2] += 1
    with warnings.catch_warnings(action="error"):
        estimates = anodiff.hurst_naive(steps)
    assert estimates[0] == pytest.approx(equation_7(steps[0], None))

    steps[2] += 1
    with pytest.warns(UserWarning, match="3 of the 200 series have a non-zero mean"):
        anodiff.hurst_naive(steps)


def test_m1_follows_equation_7_on_fractional_gaussian_noise_with_any_exponent(rng):
    steps = anodiff.fgn(rng.uniform(0, 1, 5000), 128, rng=rng)
    lag_one = np.vecdot(steps[:, 1:], steps[:, :-1]) / 128
    expected = np.log2(np.clip(2 + 2 * lag_one, 1, 4)) / 2
    assert np.allclose(anodiff.hurst_naive(steps, variance=1), expected)
