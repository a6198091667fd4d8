from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz

from anodiff import fgn_acvf


def decimal_blurred_power(lag, alpha, exposure):
    if not exposure:
        return Decimal(abs(lag)) ** alpha

    power = alpha + 2
    second_difference = (
        abs(lag - exposure) ** power - 2 * abs(lag) ** power + abs(lag + exposure) ** power
    )
    return second_difference / (power * (power - 1) * exposure**2)


def high_precision_acvf(hurst, lag, exposure):
    """Evaluate the closed form with 80 digits, which is enough to survive its cancellations."""
    with localcontext(prec=80):
        alpha = 2 * Decimal(hurst)
        before = decimal_blurred_power(lag - 1, alpha, Decimal(exposure))
        at_lag = decimal_blurred_power(lag, alpha, Decimal(exposure))
        after = decimal_blurred_power(lag + 1, alpha, Decimal(exposure))
        return float((before + after) / 2 - at_lag)


@pytest.mark.parametrize("exposure", [0, 0.001, 0.5, 1])
@pytest.mark.parametrize("hurst", [0.1, 0.45, 0.9])
def test_autocovariance_is_accurate_out_to_lag_100000(hurst, exposure):
    lags = [0, 1, 2, 15, 16, 1000, 100_000]
    exact = [high_precision_acvf(hurst, lag, exposure) for lag in lags]
    assert fgn_acvf(hurst, 100_001, exposure=exposure)[lags] == pytest.approx(exact, rel=1e-6)


@given(st.floats(0.01, 0.99), st.integers(1, 80))
def test_autocovariance_adds_up_to_the_msd(hurst, n_steps):
    covariance = toeplitz(fgn_acvf(hurst, n_steps))
    assert covariance.sum() == pytest.approx(n_steps ** (2 * hurst), rel=1e-6)


@given(st.floats(0, 1))
def test_blurred_brownian_motion(exposure):
    expected = [1 - exposure / 3, exposure / 6, 0]
    assert np.allclose(fgn_acvf(0.5, 3, exposure=exposure), expected)
