import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff


def test_the_bispectrum_is_the_transform_of_the_third_moments(rng):
    series = rng.exponential(size=12)
    series -= series.mean()

    moments = np.empty((12, 12))
    for first_lag, second_lag in np.ndindex(moments.shape):
        products = series * np.roll(series, -first_lag) * np.roll(series, -second_lag)
        moments[first_lag, second_lag] = products.sum()
    assert np.allclose(anodiff.bispectrum(series + 7), np.fft.fft2(moments))


@given(n_points=st.integers(4, 70), seed=st.integers(0, 10**6))
def test_the_fast_mean_equals_the_mean_of_the_full_bispectrum(n_points, seed):
    series = np.random.default_rng(seed).normal(size=(2, n_points)).cumsum(axis=1)
    expected = np.abs(anodiff.bispectrum(series)).mean(axis=(1, 2))
    assert np.allclose(anodiff.mean_bispectrum(series), expected, rtol=1e-10)


@pytest.mark.parametrize(("coupled", "low", "high"), [(True, 0.95, 1), (False, 0, 0.05)])
def test_the_bicoherence_detects_phase_coupling(rng, coupled, low, high):
    # Three waves get new phases in each of 200 segments.
    phases = rng.uniform(0, 2 * np.pi, (3, 200, 1))
    if coupled:
        phases[2] = phases[0] + phases[1]
    harmonics = np.array([3, 7, 10])[:, None, None]
    waves = np.cos(2 * np.pi * harmonics * np.arange(32) / 32 + phases)

    series = waves.sum(axis=0).ravel() + rng.normal(0, 0.1, 6400)
    assert low < anodiff.bicoherence(series, segment=32)[3, 7] < high


def test_gaussian_noise_has_a_bicoherence_of_one_over_the_number_of_segments(rng):
    bicoherence = anodiff.bicoherence(rng.normal(size=64 * 100), segment=64)
    assert bicoherence[1:16, 16:32].mean() == pytest.approx(0.01, rel=0.2)


def test_a_huge_bispectrum_is_refused_but_its_mean_is_computed(rng):
    series = rng.normal(size=10**6)
    with pytest.raises(ValueError, match=r"GiB.*mean_bispectrum"):
        anodiff.bispectrum(series)

    # Each |X| has a Rayleigh distribution, whose mean is sqrt(pi N) / 2.
    assert anodiff.mean_bispectrum(series) == pytest.approx((np.pi * 1e6 / 4) ** 1.5, rel=0.01)
