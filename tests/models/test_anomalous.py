import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.models.theory import ALPHA_RANGES, MODELS

CASES = [("attm", 0.6), ("ctrw", 0.6), ("fbm", 0.6), ("fbm", 1.5), ("lw", 1.6), ("sbm", 1.5)]


def slope_over_a_decade(msd):
    return np.log10(msd[1] / msd[0])


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize(("model", "alpha"), CASES)
def test_ensemble_and_time_averaged_exponents(model, alpha, dim):
    tracks = anodiff.simulate(model, alpha, 1000, n_tracks=3000 // dim, dim=dim, rng=dim)
    ensemble_slope = slope_over_a_decade(anodiff.ensemble_msd(tracks, [100, 1000]))
    assert ensemble_slope == pytest.approx(alpha, abs=0.1)

    # ATTM, the CTRW and SBM are not ergodic, and their time-averaged MSD is linear.
    expected = alpha if model in ("fbm", "lw") else 1
    time_averaged_slope = slope_over_a_decade(anodiff.pooled_msd(tracks, [5, 50]))
    assert time_averaged_slope == pytest.approx(expected, abs=0.1)


def test_the_first_wait_of_a_ctrw_follows_the_power_law():
    positions = anodiff.simulate("ctrw", 0.7, 100, n_tracks=20_000, rng=0)[..., 0]
    frames = np.array([1, 4, 20, 100])
    fraction_waiting = np.mean(positions[:, frames] == 0, axis=0)
    assert np.allclose(fraction_waiting, (frames + 1) ** -0.7, atol=0.01)


def test_the_flights_of_a_levy_walk_have_one_speed_and_follow_the_power_law():
    track = anodiff.simulate("lw", 1.4, 200_000, dim=2, rng=0)[0]
    steps = np.diff(track, axis=0)
    assert np.allclose(np.linalg.norm(steps, axis=1), 1)

    velocity_changes = np.abs(np.diff(steps, axis=0)).sum(axis=1)
    turn_frames = np.flatnonzero(velocity_changes > 1e-7)
    durations = np.diff(turn_frames)
    for duration in (2, 5, 12):
        assert np.mean(durations >= duration) == pytest.approx(duration**-1.6, rel=0.06)


@given(
    model=st.sampled_from(MODELS),
    fraction=st.floats(0.001, 0.999),
    n_steps=st.integers(1, 50),
    dim=st.integers(1, 3),
)
def test_any_allowed_call_gives_finite_tracks_that_the_seed_repeats(model, fraction, n_steps, dim):
    low, high, _ = ALPHA_RANGES[model]
    alpha = low + fraction * (high - low)
    first = anodiff.simulate(model, alpha, n_steps, n_tracks=3, dim=dim, rng=1)
    second = anodiff.simulate(model, alpha, n_steps, n_tracks=3, dim=dim, rng=1)

    assert first.shape == (3, n_steps + 1, dim)
    assert (first[:, 0] == 0).all()
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)


@pytest.mark.parametrize(("model", "alpha"), [("ctrw", 1.2), ("lw", 1), ("fbm", 2), ("sbm", 0)])
def test_an_impossible_exponent_is_refused_with_the_range(model, alpha):
    with pytest.raises(ValueError, match=f"'{model}' needs . < alpha"):
        anodiff.simulate(model, alpha, 10)


def test_calls_without_a_seed_differ():
    assert not np.array_equal(anodiff.simulate("sbm", 1, 9), anodiff.simulate("sbm", 1, 9))
