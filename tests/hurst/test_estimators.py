"""Accuracy and input handling of M1, M2 and M3, and of the posterior to which they are compared."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff

METHODS = {
    "M1": anodiff.hurst_naive,
    "M2": anodiff.hurst_least_squares,
    "M3": anodiff.hurst_network,
    "posterior": anodiff.hurst_posterior,
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)

# Mean absolute errors at 32 to 1,024 steps, from an independent implementation. The outer key is
# the argument `variance`.
REFERENCE_ERRORS = {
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


@pytest.mark.parametrize("variance", REFERENCE_ERRORS)
def test_errors_are_no_larger_than_the_reference(variance):
    methods = {name: partial(method, variance=variance) for name, method in METHODS.items()}
    study = anodiff.monte_carlo(methods, 12_000, rng=0)
    errors = study[list(methods)].sub(study.hurst, axis=0).abs()

    assert errors.notna().all(axis=None)
    for name, reference in REFERENCE_ERRORS[variance].items():
        mean_errors = errors[name].groupby(study.n_steps).mean()
        assert (mean_errors < 1.05 * np.array(reference)).all()


@pytest.mark.parametrize("variance", REFERENCE_ERRORS)
def test_the_network_is_no_worse_on_very_long_series(variance):
    hurst = np.linspace(0.01, 0.99, 60)
    steps = anodiff.fgn(hurst, 100_000, rng=0)
    estimates = anodiff.hurst_network(steps, variance=variance)
    assert np.abs(estimates - hurst).mean() < REFERENCE_ERRORS[variance]["M3"][-1]


@every_method
@given(log_unit=st.floats(-9, 9), n_steps=st.integers(32, 300))
def test_the_unit_does_not_matter(method, log_unit, n_steps):
    steps = anodiff.fgn([0.2, 0.5, 0.7], n_steps, rng=n_steps)
    rescaled = steps * 10**log_unit
    assert np.allclose(method(rescaled), method(steps), atol=1e-5)

    with_known_variance = method(rescaled, variance=100**log_unit)
    assert np.allclose(with_known_variance, method(steps, variance=1), atol=1e-5)


@every_method
def test_an_unusable_series_does_not_affect_the_others(method):
    steps = anodiff.fgn(0.4, 64, n_tracks=6, rng=0)
    expected = method(steps)

    steps[1] = 2.5
    steps[2, 5] = np.nan
    steps[3, 0] = np.inf
    expected[1:4] = np.nan
    estimates = method(steps.reshape(2, 3, 64))
    assert np.allclose(estimates, expected.reshape(2, 3), equal_nan=True)


@every_method
def test_bad_arguments_are_explained(method):
    with pytest.raises(ValueError, match=r"too short.*swapaxes"):
        method(np.ones((100, 1)))
    with pytest.raises(ValueError, match="variance must be one positive number"):
        method(np.arange(64), variance=0)
