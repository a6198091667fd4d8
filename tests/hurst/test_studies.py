import tracemalloc

import numpy as np
import pytest

import anodiff


def test_memory_stays_bounded_as_a_study_grows():
    peaks = []
    for n_tracks in (1100, 11_000):
        tracemalloc.start()
        anodiff.monte_carlo({"M1": anodiff.hurst_naive}, n_tracks, lengths=[1024], rng=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_overlap_of_indicators_with_known_answers(rng):
    grid = anodiff.indicator_grid({"noise": lambda tracks: rng.random(len(tracks))}, 8, rng=0)
    grid["perfect"] = grid.model.factorize()[0] + grid.n_points
    assert (anodiff.separation(grid, "perfect") == 1).all(axis=None)
    assert anodiff.separation(grid, "noise").mean(axis=None) < 0.54
    for column, expected in [("perfect", 1), ("noise", 0)]:
        values = anodiff.compare_models(grid, column).query("reading == 'values'")
        assert values.correlation.mean() == pytest.approx(expected, abs=0.04)


def test_sigma_is_noise_or_scale():
    size = {"size": lambda tracks: np.diff(tracks).var(axis=1)}
    for meaning, expected in [("noise", [1.5, 3]), ("scale", [0.25, 1])]:
        grid = anodiff.indicator_grid(size, sigma_is=meaning, rng=0)
        whole = grid.query("model == 'sbm' and n_points == 1024")
        assert np.allclose(whole.groupby("sigma")["size"].mean(), expected, rtol=0.05)
