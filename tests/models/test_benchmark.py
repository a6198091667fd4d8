import numpy as np
import pytest

import anodiff
from anodiff.models.theory import MODELS


def test_models_lengths_and_noise_follow_the_challenge():
    sample = anodiff.benchmark_tracks(4000, balance="alpha", rng=0)
    fractions = [np.mean(sample.model == model) for model in MODELS]
    assert np.allclose(fractions, [0.125, 0.125, 0.283, 0.175, 0.292], atol=0.02)

    lengths = np.array([len(track) for track in sample.tracks])
    assert lengths.min() == 10
    assert lengths.max() == 999

    # Noise of variance v gives Brownian steps the lag-1 correlation -v / (1 + 2 v).
    is_long_and_brownian = (sample.model == "fbm") & (sample.alpha == 1) & (lengths > 400)
    for index in np.flatnonzero(is_long_and_brownian):
        steps = np.diff(sample.tracks[index][:, 0])
        lag_zero, lag_one = anodiff.sample_acvf(steps, 2)
        noise_variance = sample.noise[index, 0] ** 2
        expected = -noise_variance / (1 + 2 * noise_variance)
        assert lag_one / lag_zero == pytest.approx(expected, abs=0.13)
