import numpy as np
import pytest
from scipy.linalg import solve_triangular, toeplitz

from anodiff import fgn


@pytest.mark.parametrize("method", ["davies-harte", "cholesky"])
@pytest.mark.parametrize(
    ("hurst", "n_steps"), [(0.02, 7), (0.3, 1), (0.5, 16), (0.9, 23), (0.999, 11)]
)
def test_whitened_steps_have_the_identity_as_covariance(method, hurst, n_steps):
    lag = np.arange(n_steps)
    alpha = 2 * hurst
    acvf = ((lag + 1) ** alpha + abs(lag - 1) ** alpha) / 2 - lag**alpha
    cholesky_factor = np.linalg.cholesky(toeplitz(acvf))

    steps = fgn(hurst, n_steps, n_tracks=40_000, method=method, rng=0)
    whitened = solve_triangular(cholesky_factor, steps.T, lower=True)
    covariance = whitened @ whitened.T / 40_000
    assert np.abs(covariance - np.eye(n_steps)).max() < 0.025


def test_each_track_gets_its_own_exponent():
    hurst = np.tile([0.7, 0.2, 0.5], 30)
    steps = fgn(hurst, 20_000, rng=0)
    lag_one = np.mean(steps[:, 1:] * steps[:, :-1], axis=1)
    assert np.allclose(lag_one, 2 ** (2 * hurst - 1) - 1, atol=0.04)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"hurst": 1.2}, "alpha / 2"),
        ({"hurst": np.nan}, "between 0 and 1"),
        ({"n_steps": 0}, "at least 1"),
        ({"hurst": [0.2, 0.3], "n_tracks": 3}, "2 values"),
        ({"method": "hosking"}, "davies-harte"),
        ({"method": "cholesky", "n_steps": 10**6}, "at most"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause):
    all_arguments = {"hurst": 0.5, "n_steps": 8} | arguments
    with pytest.raises(ValueError, match=cause):
        fgn(**all_arguments)
