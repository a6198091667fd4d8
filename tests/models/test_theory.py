from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz

from anodiff import fgn_acvf


def in_high_precision(hurst, lag, exposure):
    with localcontext(prec=80):
        alpha, e = 2 * Decimal(hurst), Decimal(exposure)

        def blurred(k):
            if not e:
                return Decimal(abs(k)) ** alpha
            second = sum(w * abs(k + s * e) ** (alpha + 2) for w, s in [(1, -1), (-2, 0), (1, 1)])
            return second / ((alpha + 1) * (alpha + 2) * e**2)

        return float((blurred(lag + 1) + blurred(lag - 1)) / 2 - blurred(lag))


@pytest.mark.parametrize("exposure", [0, 0.001, 0.5, 1])
@pytest.mark.parametrize("hurst", [0.1, 0.45, 0.9])
def test_autocovariance_is_accurate_out_to_lag_100000(hurst, exposure):
    lags = [0, 1, 2, 15, 16, 1000, 100_000]
    exact = [in_high_precision(hurst, lag, exposure) for lag in lags]
    assert fgn_acvf(hurst, 100_001, exposure=exposure)[lags] == pytest.approx(exact, rel=1e-6)


@given(st.floats(0.01, 0.99), st.integers(1, 80))
def test_autocovariance_adds_up_to_the_msd(hurst, n):
    assert toeplitz(fgn_acvf(hurst, n)).sum() == pytest.approx(n ** (2 * hurst), rel=1e-6)


@given(st.floats(0, 1))
def test_blurred_brownian_motion(exposure):
    expected = [1 - exposure / 3, exposure / 6, 0]
    assert np.allclose(fgn_acvf(0.5, 3, exposure=exposure), expected)
