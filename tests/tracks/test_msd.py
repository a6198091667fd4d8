"""The classic MSDs agree with direct calculations and with theory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff


def time_average_by_loop(track, lag):
    squares = []
    for earlier, later in zip(track, track[lag:], strict=False):
        square = np.sum((later - earlier) ** 2)
        if not np.isnan(square):
            squares.append(square)
    return np.mean(squares) if squares else np.nan


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3]))
def test_time_averages_match_a_simple_loop(seed, missing_fraction):
    rng = np.random.default_rng(seed)
    tracks = [rng.normal(size=(n_points, 2)) for n_points in rng.integers(1, 15, 5)]
    for track in tracks:
        track[rng.random(len(track)) < missing_fraction] = np.nan
    lags = [3, 1, 20]

    msd = anodiff.time_averaged_msd(tracks, lags)

    for track, values in zip(tracks, msd, strict=True):
        expected = [time_average_by_loop(track, lag) for lag in lags]
        assert values.tolist() == pytest.approx(expected, nan_ok=True)


def test_ergodicity_breaking_of_brownian_motion_is_two_over_the_number_of_steps():
    tracks = anodiff.simulate("fbm", 1, 100, n_tracks=5000, rng=0)
    assert anodiff.ergodicity_breaking(tracks, [1])[0] == pytest.approx(0.02, rel=0.08)


def test_msd_exponent_is_a_least_squares_slope():
    tracks = anodiff.simulate("fbm", 0.7, 60, n_tracks=3, rng=0)
    log_lags = np.log(np.arange(1, 11))
    log_msd = np.log(anodiff.time_averaged_msd(tracks))

    slopes, _ = np.polyfit(log_lags, log_msd.T, 1)

    assert np.allclose(anodiff.msd_exponent(tracks), slopes)


@pytest.mark.parametrize("n_lags", [5, 250])
def test_sample_acvf_matches_numpy(rng, n_lags):
    n_steps = 300
    steps = rng.normal(size=(2, 3, n_steps))
    series = steps[1, 2]

    sums_from_lag_zero = np.correlate(series, series, "full")[n_steps - 1 :]

    expected = sums_from_lag_zero[:n_lags] / n_steps
    assert np.allclose(anodiff.sample_acvf(steps, n_lags)[1, 2], expected)
