import pytest

import anodiff


def test_a_perfect_indicator_and_a_random_one_get_the_extreme_scores(rng):
    grid = anodiff.indicator_grid({"random": lambda tracks: rng.random(len(tracks))}, 8, rng=0)
    model_index, _ = grid.model.factorize()
    grid["perfect"] = model_index + grid.n_points

    assert (anodiff.separation(grid, "perfect") == 1).all(axis=None)
    assert anodiff.separation(grid, "random").mean(axis=None) < 0.54
    for indicator, expected in [("perfect", 1), ("random", 0)]:
        correlations = anodiff.compare_models(grid, indicator).query("reading == 'values'")
        assert correlations.correlation.mean() == pytest.approx(expected, abs=0.04)
