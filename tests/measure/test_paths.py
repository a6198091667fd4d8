from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_measures_match_a_plain_loop(seed, dim):
    rng = np.random.default_rng(seed)
    tracks = [1000 + rng.normal(size=(n, dim)) for n in rng.integers(4, 12, 4)]
    tracks[0][1] = np.nan
    table = anodiff.path_measures(tracks, dt=0.2, clean=False)
    for track, (_, row) in zip(tracks, table.iterrows(), strict=True):
        points = track[np.isfinite(track[:, 0])]
        steps = np.diff(points, axis=0)
        lengths = np.linalg.norm(steps, axis=1)
        net = np.linalg.norm(points[-1] - points[0])
        directions = steps / lengths[:, None]
        cosines = np.vecdot(directions[1:], directions[:-1])
        duration = 0.2 * (len(track) - 1)
        expected = {
            "x": points[:, 0].mean(),
            "duration": duration,
            "path_length": lengths.sum(),
            "speed": lengths.sum() / duration,
            "net_displacement": net,
            "straightness": net / lengths.sum(),
            "turning_angle": np.arccos(cosines.clip(-1, 1)).mean(),
            "radius_of_gyration": np.sqrt(points.var(axis=0).sum()),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)


def test_brownian_paths_match_theory(rng):
    table = anodiff.path_measures(rng.normal(size=(2000, 50, 2)).cumsum(axis=1))
    assert table.speed.mean() == pytest.approx(np.sqrt(np.pi / 2), rel=0.01)
    assert table.turning_angle.mean() == pytest.approx(np.pi / 2, rel=0.01)
    assert np.mean(table.radius_of_gyration**2) == pytest.approx(2 * 50 / 6, rel=0.05)


def test_a_false_link_is_left_out():
    tracks = prepare([[[0, 0], [1, 0], [90, 90], [91, 90]]], clean=False)
    row = anodiff.path_measures(replace(tracks, cuts=np.arange(4) == 2)).iloc[0]
    assert (row.path_length, row.net_displacement, row.speed, row.duration) == (2, 2, 1, 3)
    assert row.radius_of_gyration == pytest.approx(np.std([0, 1, 1, 2]))


def test_short_and_immobile_tracks_do_not_affect_the_others():
    tracks = pd.DataFrame({"track": list("abbccc"), "frame": range(6), "x": [4, 0, 2, 7, 7, 7.0]})
    table = anodiff.path_measures(tracks, clean=False).set_index("track")
    assert table.x.tolist() == [4, 1, 7]
    assert np.allclose(table.speed, [np.nan, 2, 0], equal_nan=True)
    assert table.turning_angle.isna().all() and table.note["a"]


def test_a_common_motion_is_part_of_each_path_unless_its_removal_is_asked_for(rng):
    tracks = rng.normal([1.5, 0], 1, (50, 60, 2)).cumsum(axis=1) + rng.uniform(0, 500, (50, 1, 2))
    net_displacement = np.linalg.norm(tracks[:, -1] - tracks[:, 0], axis=1)
    path_length = np.linalg.norm(np.diff(tracks, axis=1), axis=2).sum(axis=1)

    recorded = anodiff.path_measures(tracks)
    assert np.allclose(recorded.straightness, net_displacement / path_length)
    assert recorded.straightness.mean() > 0.7

    relative = anodiff.path_measures(tracks, clean=["absent", "jumps", "drift"])
    assert relative.straightness.mean() < 0.2


def test_the_other_cleaning_steps_still_apply_to_paths(rng):
    tracks = 50 + rng.normal(0, 0.1, (10, 40, 2)).cumsum(axis=1)
    tracks[:, 20:23] = 0  # the tracker's placeholder for a missing particle
    assert anodiff.path_measures(tracks).path_length.max() < 10
