import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3]))
def test_time_averages_match_a_plain_loop(seed, missing):
    rng = np.random.default_rng(seed)
    tracks = [rng.normal(size=(n, 2)) for n in rng.integers(1, 15, 5)]
    for track in tracks:
        track[rng.random(len(track)) < missing] = np.nan
    lags = [3, 1, 20]
    for track, row in zip(tracks, anodiff.time_averaged_msd(tracks, lags), strict=True):
        for lag, value in zip(lags, row, strict=True):
            squares = [np.sum((b - a) ** 2) for a, b in zip(track, track[lag:], strict=False)]
            squares = [s for s in squares if not np.isnan(s)]
            assert value == pytest.approx(np.mean(squares) if squares else np.nan, nan_ok=True)


def test_ergodicity_breaking_of_brownian_motion_is_two_over_n():
    tracks = anodiff.simulate("fbm", 1, 100, n_tracks=5000, rng=0)
    assert anodiff.ergodicity_breaking(tracks, [1])[0] == pytest.approx(0.02, rel=0.08)


def test_msd_exponent_is_a_least_squares_slope():
    tracks = anodiff.simulate("fbm", 0.7, 60, n_tracks=3, rng=0)
    slopes = np.polyfit(np.log(np.arange(1, 11)), np.log(anodiff.time_averaged_msd(tracks)).T, 1)[0]
    assert np.allclose(anodiff.msd_exponent(tracks), slopes)


@pytest.mark.parametrize("n_lags", [5, 250])
def test_sample_acvf_matches_numpy(rng, n_lags):
    steps = rng.normal(size=(2, 3, 300))
    expected = np.correlate(steps[1, 2], steps[1, 2], "full")[299 : 299 + n_lags] / 300
    assert np.allclose(anodiff.sample_acvf(steps, n_lags)[1, 2], expected)
