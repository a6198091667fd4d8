import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import anodiff
from benchmarks.measures import channel_movie, coverage, zoned_movie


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


def codes(table):
    return [finding.code for finding in table.attrs["findings"]]


@pytest.mark.parametrize("camera", [{}, {"noise": 0.4, "exposure": 0}])
def test_a_parabolic_flow_is_not_taken_for_diffusion(rng, camera):
    maps = [anodiff.diffusivity_map(channel_movie(rng), **camera) for _ in range(4)]
    assert all("local_flow" in codes(table) for table in maps)

    table = pd.concat(maps)
    assert set(table.zone) == {""}
    assert table.diffusivity.mean() == pytest.approx(0.5, rel=0.03)
    assert coverage(table, "diffusivity", 0.5) > 0.9


def test_a_slow_zone_is_still_found_in_a_flow(rng):
    slow = 0.5 * channel_movie(rng, n_tracks=400) + [0, 200]
    table = anodiff.diffusivity_map(np.concatenate([channel_movie(rng), slow]))
    assert set(table.zone[table.y_min > 150]) == {"slower"}


def test_persistent_particles_are_not_a_flow(rng):
    velocities = rng.normal(size=(1000, 1, 2))
    movie = rng.normal(velocities, 1, (1000, 15, 2)).cumsum(axis=1)
    movie += rng.uniform(0, 1000, (1000, 1, 2))
    assert codes(anodiff.diffusivity_map(movie)) == []


def test_a_cloud_that_spreads_from_one_point_is_not_a_flow(rng):
    movie = rng.normal(rng.normal(size=(2000, 10, 2)).cumsum(axis=1), 0.5)
    table = anodiff.diffusivity_map(movie)
    assert codes(table) == []
    assert table.diffusivity.mean() == pytest.approx(0.5, rel=0.05)


def test_fitting_a_flow_biases_even_small_patches_only_slightly(rng):
    table = anodiff.diffusivity_map(channel_movie(rng), min_steps=30)
    assert table.diffusivity.mean() == pytest.approx(0.5, rel=0.06)


def test_tracks_of_two_points_give_only_a_bound_until_the_camera_is_given(rng):
    movie = zoned_movie(rng, 1, n_tracks=6000, n_points=2)
    unknown = anodiff.diffusivity_map(movie)
    assert unknown.diffusivity.isna().all() and set(unknown.zone) == {""}
    assert coverage(unknown, "diffusivity", 0.5) == 1
    assert codes(unknown) == ["map_needs_noise"]
    assert unknown.note.str.startswith("Give the localisation error").all()

    ax = anodiff.draw_map(Figure().subplots(), unknown)
    assert np.allclose(ax.collections[0].get_array(), unknown.diffusivity_high)
    assert ax.figure.axes[-1].get_ylabel().startswith("upper bound on D")

    noise_only = anodiff.diffusivity_map(movie, noise=0.4)
    assert coverage(noise_only, "diffusivity", 0.5) > 0.85
    assert codes(noise_only) == ["map_needs_exposure"]

    both = anodiff.diffusivity_map(movie, dt=0.1, noise=0.4, exposure=1)
    assert both.diffusivity.mean() == pytest.approx(5, rel=0.06)
    assert set(both.note) == {""}

    with pytest.raises(ValueError, match="only together with the noise"):
        anodiff.diffusivity_map(movie, exposure=1)


def test_only_the_patches_without_longer_tracks_need_the_noise(rng):
    pairs = zoned_movie(rng, 1, n_tracks=2000, n_points=2) + np.array([1000, 0])
    table = anodiff.diffusivity_map([*pairs, *zoned_movie(rng, 1, n_tracks=200, n_points=11)])
    assert (table.diffusivity.isna() == (table.x > 500)).all()
    assert table.diffusivity.mean() == pytest.approx(0.5, rel=0.15)
