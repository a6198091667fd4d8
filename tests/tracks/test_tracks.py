import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.tracks import as_table, as_tracks


def test_the_three_forms_agree_and_rows_keep_the_input_order():
    array = anodiff.simulate("fbm", [0.5, 1.5, 1], 30, dim=2, rng=0)
    parts = {n: pd.DataFrame(t, columns=["x", "y"]) for n, t in zip("cab", array, strict=True)}
    table = pd.concat(parts, names=["particle", "frame"]).reset_index()
    table = table.sort_values("frame", ascending=False, kind="stable")
    fits = [anodiff.fit_fbm(form) for form in (array, list(array), table)]
    assert fits[2].track.tolist() == ["c", "a", "b"]
    assert np.allclose(fits[0].alpha, fits[1].alpha) and np.allclose(fits[0].alpha, fits[2].alpha)


@given(st.lists(st.sets(st.integers(0, 70), max_size=6), min_size=1, max_size=12))
def test_batches_hold_every_track_once_with_its_own_frames(frame_sets):
    tracks = np.full((len(frame_sets), 71, 1), np.nan)
    for track, frames in zip(tracks, frame_sets, strict=True):
        track[list(frames), 0] = list(frames)
    rebuilt = {}
    for batch in as_tracks(tracks).batches(np.ones(len(tracks), bool)):
        for row, positions in zip(batch.rows, batch.positions[..., 0], strict=True):
            assert (
                np.array_equal(positions - positions[0], batch.stride * batch.frames)
                and row not in rebuilt
            )
            rebuilt[row] = set(positions)
    assert rebuilt == {row: frames for row, frames in enumerate(frame_sets) if frames}


@pytest.mark.parametrize(
    ("tracks", "cause"),
    [
        (np.zeros((10, 2)), r"pass \[track\]"),
        ([np.zeros((10, 4))], "dim 1, 2 or 3"),
        ("spots.csv", "read_tracks"),
        (pd.DataFrame({"track": [1], "x": [0]}), "lacks.*frame"),
        (pd.DataFrame({"track": [1], "frame": [0.5], "x": [0]}), "whole numbers"),
        (pd.DataFrame({"track": [1], "frame": [0], "x": [0], "Y": [0]}), "rename Y to y"),
        ([np.c_[np.r_[:20, 25:40], np.sin(range(35))]], "column 0 .* like a frame"),
        ([np.c_[np.sin(range(9)), np.arange(9) / 30]] * 3, "column 1 .* like a frame"),
    ],
)
def test_bad_tracks_are_explained(tracks, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        as_tracks(tracks)


@pytest.mark.parametrize("name", ["fit_fbm", "classify", "classify_spectral", "pool_fbm"])
@pytest.mark.parametrize("tracks", [[], [np.zeros((0, 2))], [np.full((12, 1), np.nan)]])
def test_nothing_to_analyse_gives_no_numbers(name, tracks):
    result = getattr(anodiff, name)(tracks)
    assert result.filter(regex="^(alpha|p_)").isna().all(axis=None) and (result.note != "").all()


@pytest.fixture
def table():
    return as_table(anodiff.simulate("fbm", 1, 19, n_tracks=3, dim=2, rng=0))


def test_a_list_of_tables_is_read_by_their_headings(table):
    parts = [part[["frame", "y", "x"]].iloc[::2] for _, part in table.groupby("track")]
    found = as_tracks(parts)
    assert np.array_equal(found.positions, table[["x", "y"]][::2]) and found.stride() == 2
    assert as_tracks([table, table]).names.tolist() == ["0/0", "0/1", "0/2", "1/0", "1/1", "1/2"]
    assert len(as_tracks([table[table.track == 0]] * 2)) == 2


@pytest.mark.parametrize(("column", "later"), [("movie", 0), ("Movie_ID", 50), ("batch", 0)])
def test_a_column_that_restarts_the_numbers_parts_the_tracks(table, rng, column, later):
    both = pd.concat([table, table.assign(frame=table.frame + later)])
    both = both.assign(mass=rng.random(120), state=rng.integers(2, size=120))
    found = as_tracks(both.assign(**{column: np.repeat(["a", "b"], 60)}))
    assert found.names.tolist() == ["a/0", "a/1", "a/2", "b/0", "b/1", "b/2"]
    assert found.movies.tolist() == [0, 0, 0, 1, 1, 1] and (found.n_points == 20).all()
    assert column in str(found.findings[0])
    assert (anodiff.fit_fbm(both).findings == "repeated_frame").all() == (later == 0)


def test_a_file_for_each_frame_is_not_a_movie(table):
    found = as_tracks(table.assign(file=table.frame.astype(str) + ".tif"))
    assert len(found) == 3 and found.movies is None


def test_fast_directed_tracks_are_no_clock(rng):
    flow = rng.normal([6, 0], size=(5, 40, 2)).cumsum(axis=1)
    flights = np.repeat([[0.6, 0.8], [0.8, -0.6]], [30, 10], axis=0).cumsum(axis=0)
    for tracks in (flow, flow.round(), [flights]):
        assert as_tracks(tracks).positions.shape[1] == 2


def test_an_error_that_cannot_be_one_is_unknown(table):
    errors = as_tracks(table.assign(x_error=[0, -1, np.inf, 0.5] * 15)).errors[:, 0]
    assert np.array_equal(errors, [np.nan, np.nan, np.nan, 0.5] * 15, equal_nan=True)


def test_errors_and_other_columns_follow_their_points(table):
    extra = {
        "y_error": 1 + table.frame,
        "mass": table.frame,
        "dye": table.track.map("rgb".__getitem__),
    }
    table = table.assign(**extra, state=["on", "off"] * 30)[::-1]
    found = as_tracks(table)
    assert np.allclose(found.errors[:, 1], 1 + found.frames) and np.isnan(found.errors[:, 0]).all()
    others = found.other_columns()
    assert others.dye.tolist() == ["b", "g", "r"] and (others.mass == 9.5).all()
    assert list(others) == ["mass", "dye", "state"] and others.state.isna().all()
    pd.testing.assert_frame_equal(found.to_table(), table)


def test_what_the_reader_found_becomes_findings(table):
    table.attrs = {"dropped": {"in no track": 7}, "n_cut": 2, "one_track": True, "dt": 1.0}
    table.attrs |= {"dt_in_doubt": True, "parted_by": ["cell"]}
    fits = anodiff.fit_fbm(table.assign(cell=table.track))
    assert dict(fits.attrs["findings"]) == {
        "dropped": {"count": 7, "why": "in no track"},
        "branches": {"count": 2},
        "one_track": {},
        "dt_in_doubt": {},
        "movies": {"columns": "cell"},
    }
    assert (fits.time_unit == "frame").all()


@pytest.mark.parametrize("odd_z", [1e-9, 1.0])
def test_a_flat_axis_is_flat_whatever_other_tracks_do(table, odd_z):
    with_z = table.assign(z=np.where(table.index == 5, odd_z, 0))
    fits = [anodiff.fit_fbm(form, clean=False).diffusivity for form in (table, with_z)]
    assert np.allclose(*(fit[int(odd_z) :] for fit in fits))


def test_a_few_whole_pixel_moves_may_miss_an_axis_by_chance():
    found = as_tracks([[[0, 0], [1, 0], [2, 0]], [[0, 0], [0.3, 0], [1, 0]], [[0, 0], [1, 1]]])
    assert np.isnan(found.positions[:, 1]).tolist() == [False] * 3 + [True] * 3 + [False] * 2


def test_one_track_does_not_set_the_stride_of_the_others(table):
    table["frame"] *= np.where(table.track == 2, 1, 5)
    found = as_tracks(table)
    assert found.strides.tolist() == [5, 5, 1] and found.stride() == 5
    features = anodiff.spectral_features(table)
    assert np.allclose(features, anodiff.spectral_features(table.assign(frame=table.index % 20)))
