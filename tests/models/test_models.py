import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.models.theory import ALPHA_RANGES, MODELS

CASES = [("attm", 0.6), ("ctrw", 0.6), ("fbm", 0.6), ("fbm", 1.5), ("lw", 1.6), ("sbm", 1.5)]


def slope(msd):
    return np.log10(msd[1] / msd[0])


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize(("model", "alpha"), CASES)
def test_ensemble_and_time_averaged_exponents(model, alpha, dim):
    tracks = anodiff.simulate(model, alpha, 1000, n_tracks=3000 // dim, dim=dim, rng=dim)
    assert slope(anodiff.ensemble_msd(tracks, [100, 1000])) == pytest.approx(alpha, abs=0.1)
    in_time = alpha if model in ("fbm", "lw") else 1
    assert slope(anodiff.pooled_msd(tracks, [5, 50])) == pytest.approx(in_time, abs=0.1)


def test_first_waits_of_a_ctrw_follow_the_power_law():
    moved = anodiff.simulate("ctrw", 0.7, 100, n_tracks=20_000, rng=0)[..., 0] != 0
    frames = np.array([1, 4, 20, 100])
    assert np.allclose(1 - moved[:, frames].mean(axis=0), (frames + 1) ** -0.7, atol=0.01)


def test_flights_of_a_levy_walk_have_one_speed_and_follow_the_power_law():
    steps = np.diff(anodiff.simulate("lw", 1.4, 200_000, dim=2, rng=0)[0], axis=0)
    assert np.allclose(np.linalg.norm(steps, axis=1), 1)
    flights = np.diff(np.flatnonzero(np.abs(np.diff(steps, axis=0)).sum(axis=1) > 1e-7))
    for length in (2, 5, 12):
        assert np.mean(flights >= length) == pytest.approx(length**-1.6, rel=0.06)


@given(st.sampled_from(MODELS), st.floats(0.001, 0.999), st.integers(1, 50), st.integers(1, 3))
def test_any_allowed_call_gives_finite_tracks_that_repeat_with_the_seed(model, share, n, dim):
    low, high, _ = ALPHA_RANGES[model]
    first, second = (
        anodiff.simulate(model, low + share * (high - low), n, n_tracks=3, dim=dim, rng=1)
        for _ in range(2)
    )
    assert first.shape == (3, n + 1, dim) and not first[:, 0].any()
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize(("model", "alpha"), [("ctrw", 1.2), ("lw", 1), ("fbm", 2), ("sbm", 0)])
def test_an_impossible_exponent_is_refused_with_the_range(model, alpha):
    with pytest.raises(ValueError, match=f"{model} needs . < alpha"):
        anodiff.simulate(model, alpha, 10)


def test_benchmark_recipe():
    by_alpha = anodiff.benchmark_tracks(4000, balance="alpha", rng=0)
    shares = [np.mean(by_alpha.model == model) for model in MODELS]
    assert np.allclose(shares, [0.125, 0.125, 0.283, 0.175, 0.292], atol=0.02)
    lengths = [len(track) for track in by_alpha.tracks]
    assert (min(lengths), max(lengths)) == (10, 999)
    brownian = (by_alpha.model == "fbm") & (by_alpha.alpha == 1) & (np.array(lengths) > 400)
    for row in np.flatnonzero(brownian):
        lag0, lag1 = anodiff.sample_acvf(np.diff(by_alpha.tracks[row][:, 0]), 2)
        variance = by_alpha.noise[row, 0] ** 2
        assert lag1 / lag0 == pytest.approx(-variance / (1 + 2 * variance), abs=0.13)


def test_camera_gives_the_theoretical_autocovariance():
    fine = anodiff.simulate("fbm", 1.2, 4000, n_tracks=400, rng=0) / 20**0.6
    seen = anodiff.observe(fine, exposure=0.5, noise=0.4, substeps=20, rng=1)
    expected = anodiff.fgn_acvf(0.6, 3, exposure=0.5) + 0.16 * np.array([2, -1, 0])
    assert np.allclose(anodiff.sample_acvf(np.diff(seen[..., 0]), 3).mean(0), expected, atol=0.015)


def test_calls_without_a_seed_differ():
    assert not np.array_equal(anodiff.simulate("sbm", 1, 9), anodiff.simulate("sbm", 1, 9))
