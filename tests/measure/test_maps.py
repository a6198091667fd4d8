import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import anodiff
from benchmarks.measures import coverage, zoned_movie


def test_a_slow_zone_is_found_and_measured(rng):
    table = anodiff.diffusivity_map(zoned_movie(rng), dt=0.1)
    radius = np.hypot(table.x, table.y)
    inner = table[radius < 18]
    outer = table[radius > 32]
    assert inner.diffusivity.mean() == pytest.approx(1.25, rel=0.2)
    assert outer.diffusivity.mean() == pytest.approx(5, rel=0.05)
    assert set(inner.zone) == {"slower"} and set(outer.zone) == {""}


@pytest.mark.parametrize("spread", [0, 0.7])
def test_a_uniform_movie_has_no_zones(rng, spread):
    table = pd.concat(anodiff.diffusivity_map(zoned_movie(rng, 1, spread)) for _ in range(4))
    assert set(table.zone) == {""}
    assert 0.9 < coverage(table, "diffusivity", 0.5) < 0.99


def test_gaps_do_not_bias_the_map(rng):
    movie = zoned_movie(rng, 1)
    movie[rng.random(movie.shape[:2]) < 0.3] = np.nan
    assert anodiff.diffusivity_map(movie).diffusivity.mean() == pytest.approx(0.5, rel=0.05)


def test_patches_tile_the_field_and_are_small_where_steps_are_dense(rng):
    movie = rng.normal(size=(800, 11, 2)).cumsum(axis=1) + rng.normal(0, 100, (800, 1, 2))
    table = anodiff.diffusivity_map(movie, min_steps=100)
    assert table.n_steps.sum() == 8000 and table.n_steps.between(100, 200).all()
    areas = (table.x_max - table.x_min) * (table.y_max - table.y_min)
    middles = (movie[:, 1:] + movie[:, :-1]) / 2
    assert areas.sum() == pytest.approx(np.ptp(middles, axis=(0, 1)).prod())
    assert areas.corr(np.hypot(table.x, table.y), method="spearman") > 0.7
    other = anodiff.diffusivity_map(1e-3 * movie[::-1], min_steps=100)
    assert np.allclose(1e6 * other.diffusivity, table.diffusivity)
    assert np.allclose(1e6 * other.diffusivity_high, table.diffusivity_high)
    with pytest.raises(ValueError, match="min_steps"):
        anodiff.diffusivity_map(movie, min_steps=2)


def test_each_movie_has_its_own_patches(rng):
    index = pd.MultiIndex.from_product(
        [[0, 1], range(30), range(11)], names=["movie", "track", "frame"]
    )
    walks = rng.normal(size=(60, 11, 2)).cumsum(axis=1) * np.repeat([1, 3], 30)[:, None, None]
    table = anodiff.diffusivity_map(
        pd.DataFrame(walks.reshape(-1, 2), index, ["x", "y"]).reset_index()
    )
    assert np.allclose(table.groupby("movie").diffusivity.mean(), [0.5, 4.5], rtol=0.3)
    with pytest.raises(ValueError, match="several movies"):
        anodiff.draw_map(Figure().subplots(), table)


def test_the_picture_shows_each_patch_and_marks_the_zones(rng):
    table = anodiff.diffusivity_map(zoned_movie(rng))
    ax = anodiff.draw_map(Figure().subplots(), table)
    assert np.allclose(ax.collections[0].get_array(), table.diffusivity)
    assert np.allclose(ax.lines[0].get_xdata(), table.x[table.zone == "slower"])
    assert ax.get_xlim() == pytest.approx((table.x_min.min(), table.x_max.max()))
