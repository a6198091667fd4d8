import numpy as np
import pytest

import anodiff


def step_variance(tracks):
    return np.diff(tracks).var(axis=1)


# Noise raises a unit step variance to 1 + 2 sigma^2, and a scale factor changes it to sigma^2.
@pytest.mark.parametrize(("sigma_is", "expected"), [("noise", [1.5, 3]), ("scale", [0.25, 1])])
def test_sigma_is_noise_or_scale(sigma_is, expected):
    grid = anodiff.indicator_grid({"variance": step_variance}, sigma_is=sigma_is, rng=0)
    full_length = grid.query("model == 'sbm' and n_points == 1024")
    assert np.allclose(full_length.groupby("sigma")["variance"].mean(), expected, rtol=0.05)
