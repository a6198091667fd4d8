import numpy as np
import pytest
from scipy.linalg import solve_triangular, toeplitz

from anodiff import fgn


@pytest.mark.parametrize("method", ["davies-harte", "cholesky"])
@pytest.mark.parametrize(("hurst", "n"), [(0.02, 7), (0.3, 1), (0.5, 16), (0.9, 23), (0.999, 11)])
def test_whitened_steps_have_the_identity_as_covariance(method, hurst, n):
    lag = np.arange(n)
    gamma = ((lag + 1) ** (2 * hurst) + abs(lag - 1) ** (2 * hurst)) / 2 - lag ** (2 * hurst)
    steps = fgn(hurst, n, n_tracks=40_000, method=method, rng=0)
    white = solve_triangular(np.linalg.cholesky(toeplitz(gamma)), steps.T, lower=True)
    assert np.abs(white @ white.T / 40_000 - np.eye(n)).max() < 0.025


def test_each_track_gets_its_own_exponent():
    hurst = np.tile([0.7, 0.2, 0.5], 30)
    steps = fgn(hurst, 20_000, rng=0)
    assert np.allclose(
        np.mean(steps[:, 1:] * steps[:, :-1], 1), 2 ** (2 * hurst - 1) - 1, atol=0.04
    )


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
    with pytest.raises(ValueError, match=cause):
        fgn(**{"hurst": 0.5, "n_steps": 8} | arguments)
