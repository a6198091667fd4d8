import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff


def test_bispectrum_is_the_transform_of_the_third_moments(rng):
    x = rng.exponential(size=12)
    x -= x.mean()
    moments = [[np.sum(x * np.roll(x, -a) * np.roll(x, -b)) for b in range(12)] for a in range(12)]
    assert np.allclose(anodiff.bispectrum(x + 7), np.fft.fft2(moments))


@given(st.integers(4, 70), st.integers(0, 10**6))
def test_the_fast_mean_equals_that_of_the_grid(n, seed):
    series = np.random.default_rng(seed).normal(size=(2, n)).cumsum(axis=1)
    grid = np.abs(anodiff.bispectrum(series)).mean(axis=(1, 2))
    assert np.allclose(anodiff.mean_bispectrum(series), grid, rtol=1e-10)


@pytest.mark.parametrize(("coupled", "low", "high"), [(True, 0.95, 1), (False, 0, 0.05)])
def test_bicoherence_sees_phase_coupling(rng, coupled, low, high):
    phases = rng.uniform(0, 2 * np.pi, (3, 200, 1))
    phases[2] = phases[0] + phases[1] if coupled else phases[2]
    angles = 2 * np.pi * np.array([3, 7, 10])[:, None, None] * np.arange(32) / 32
    series = np.cos(angles + phases).sum(axis=0).ravel() + rng.normal(0, 0.1, 6400)
    assert low < anodiff.bicoherence(series, segment=32)[3, 7] < high


def test_gaussian_noise_has_a_bicoherence_of_one_over_the_segments(rng):
    coherence = anodiff.bicoherence(rng.normal(size=64 * 100), segment=64)
    assert coherence[1:16, 16:32].mean() == pytest.approx(0.01, rel=0.2)


def test_a_huge_grid_is_refused_but_its_mean_is_not(rng):
    series = rng.normal(size=10**6)
    with pytest.raises(ValueError, match=r"GiB.*mean_bispectrum"):
        anodiff.bispectrum(series)
    # Each |X| is Rayleigh, with the mean sqrt(pi N) / 2.
    assert anodiff.mean_bispectrum(series) == pytest.approx((np.pi * 1e6 / 4) ** 1.5, rel=0.01)
