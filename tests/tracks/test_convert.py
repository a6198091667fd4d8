"""Arrays, lists and tables become the same tracks, and mistakes in them are explained."""

import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.tracks import as_table, as_tracks

FRAMES_WITH_A_GAP = np.concatenate([np.arange(20), np.arange(25, 40)])
FRAME_THEN_X = np.column_stack([FRAMES_WITH_A_GAP, np.sin(np.arange(35))])
X_THEN_TIME = np.column_stack([np.sin(np.arange(9)), np.arange(9) / 30])


@pytest.fixture
def table():
    """Three two-dimensional tracks of 20 points each."""
    return as_table(anodiff.simulate("fbm", 1, 19, n_tracks=3, dim=2, rng=0))


def test_the_three_forms_agree_and_rows_keep_the_input_order():
    array = anodiff.simulate("fbm", [0.5, 1.5, 1], 30, dim=2, rng=0)
    parts = [pd.DataFrame(track, columns=["x", "y"]) for track in array]
    table = pd.concat(parts, keys=["c", "a", "b"], names=["particle", "frame"]).reset_index()
    table = table.sort_values("frame", ascending=False, kind="stable")

    from_array = anodiff.fit_fbm(array)
    from_list = anodiff.fit_fbm(list(array))
    from_table = anodiff.fit_fbm(table)

    assert from_table.track.tolist() == ["c", "a", "b"]
    assert np.allclose(from_array.alpha, from_list.alpha)
    assert np.allclose(from_array.alpha, from_table.alpha)


@pytest.mark.parametrize(
    ("tracks", "cause"),
    [
        (np.zeros((10, 2)), r"pass \[track\]"),
        ([np.zeros((10, 4))], "dim 1, 2 or 3"),
        ("spots.csv", "read_tracks"),
        (pd.DataFrame({"track": [1], "x": [0]}), r"lacks the columns \['frame'\]"),
        (pd.DataFrame({"track": [1], "frame": [0.5], "x": [0]}), "whole numbers"),
        (pd.DataFrame({"track": [1], "frame": [0], "x": [0], "Y": [0]}), "rename Y to y"),
        ([FRAME_THEN_X], "column 0 .* like a frame"),
        ([X_THEN_TIME] * 3, "column 1 .* like a frame"),
    ],
)
def test_bad_tracks_are_explained(tracks, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        as_tracks(tracks)


@pytest.mark.parametrize("name", ["fit_fbm", "classify", "classify_spectral", "pool_fbm"])
@pytest.mark.parametrize("tracks", [[], [np.zeros((0, 2))], [np.full((12, 1), np.nan)]])
def test_nothing_to_analyse_gives_no_numbers(name, tracks):
    result = getattr(anodiff, name)(tracks)

    estimates = result.filter(regex="^(alpha|p_)")
    assert estimates.isna().all(axis=None)
    assert (result.note != "").all()


def test_a_list_of_tables_is_read_by_their_headings(table):
    parts = [part[["frame", "y", "x"]].iloc[::2] for _, part in table.groupby("track")]

    tracks = as_tracks(parts)

    assert np.array_equal(tracks.positions, table[["x", "y"]][::2])
    assert tracks.stride() == 2


def test_tracks_with_the_same_name_in_different_tables_stay_separate(table):
    two_movies = as_tracks([table, table])
    assert two_movies.names.tolist() == ["0/0", "0/1", "0/2", "1/0", "1/1", "1/2"]

    one_track = table[table.track == 0]
    assert len(as_tracks([one_track, one_track])) == 2


@pytest.mark.parametrize(("column", "delay"), [("movie", 0), ("Movie_ID", 50), ("batch", 0)])
def test_a_column_in_which_track_numbers_restart_separates_the_movies(table, rng, column, delay):
    stacked = pd.concat([table, table.assign(frame=table.frame + delay)])
    stacked = stacked.assign(mass=rng.random(120), state=rng.integers(2, size=120))
    labelled = stacked.assign(**{column: np.repeat(["a", "b"], 60)})

    tracks = as_tracks(labelled)

    assert tracks.names.tolist() == ["a/0", "a/1", "a/2", "b/0", "b/1", "b/2"]
    assert tracks.movies.tolist() == [0, 0, 0, 1, 1, 1]
    assert (tracks.n_points == 20).all()
    assert column in str(tracks.findings[0])

    # Without the column, neither the mass nor the state is mistaken for it.
    frames_repeat = (anodiff.fit_fbm(stacked).findings == "repeated_frame").all()
    assert frames_repeat == (delay == 0)


def test_a_file_for_each_frame_is_not_a_movie(table):
    tracks = as_tracks(table.assign(file=table.frame.astype(str) + ".tif"))

    assert len(tracks) == 3
    assert tracks.movies is None


def test_fast_directed_motion_is_not_mistaken_for_a_time_column(rng):
    flow = rng.normal([6, 0], size=(5, 40, 2)).cumsum(axis=1)
    two_straight_flights = np.repeat([[0.6, 0.8], [0.8, -0.6]], [30, 10], axis=0).cumsum(axis=0)

    for tracks in (flow, flow.round(), [two_straight_flights]):
        assert as_tracks(tracks).positions.shape[1] == 2


def test_an_impossible_localisation_error_counts_as_unknown(table):
    tracks = as_tracks(table.assign(x_error=[0, -1, np.inf, 0.5] * 15))

    expected = [np.nan, np.nan, np.nan, 0.5] * 15
    assert np.array_equal(tracks.errors[:, 0], expected, equal_nan=True)


def test_errors_and_other_columns_follow_their_points(table):
    table = table.assign(
        y_error=1 + table.frame,
        mass=table.frame,
        dye=table.track.map({0: "r", 1: "g", 2: "b"}),
        state=["on", "off"] * 30,
    )
    reversed_table = table[::-1]

    tracks = as_tracks(reversed_table)

    assert np.isnan(tracks.errors[:, 0]).all()
    assert np.allclose(tracks.errors[:, 1], 1 + tracks.frames)
    others = tracks.other_columns()
    assert list(others) == ["mass", "dye", "state"]
    assert (others.mass == 9.5).all()
    assert others.dye.tolist() == ["b", "g", "r"]
    assert others.state.isna().all()
    pd.testing.assert_frame_equal(tracks.to_table(), reversed_table)


def test_what_the_reader_recorded_becomes_findings(table):
    table.attrs = {
        "dropped": {"in no track": 7},
        "n_cut": 2,
        "one_track": True,
        "dt": 1.0,
        "dt_in_doubt": True,
        "parted_by": ["cell"],
    }

    fits = anodiff.fit_fbm(table.assign(cell=table.track))

    assert dict(fits.attrs["findings"]) == {
        "dropped": {"count": 7, "why": "in no track"},
        "branches": {"count": 2},
        "one_track": {},
        "dt_in_doubt": {},
        "movies": {"columns": "cell"},
    }
    assert (fits.time_unit == "frame").all()


@pytest.mark.parametrize(("one_z", "unaffected"), [(1e-9, [0, 1, 2]), (1.0, [1, 2])])
def test_a_flat_axis_is_flat_whatever_other_tracks_do(table, one_z, unaffected):
    # Only one point of the first track has a z other than 0.
    with_z = table.assign(z=np.where(table.index == 5, one_z, 0))

    expected = anodiff.fit_fbm(table, clean=False).diffusivity
    diffusivity = anodiff.fit_fbm(with_z, clean=False).diffusivity

    assert np.allclose(diffusivity[unaffected], expected[unaffected])


def test_a_few_whole_pixel_moves_may_miss_an_axis_by_chance():
    whole_pixels_along_x = [[0, 0], [1, 0], [2, 0]]
    continuous_along_x = [[0, 0], [0.3, 0], [1, 0]]
    diagonal = [[0, 0], [1, 1]]

    tracks = as_tracks([whole_pixels_along_x, continuous_along_x, diagonal])

    lacks_y = np.isnan(tracks.positions[:, 1])
    assert lacks_y.tolist() == [False] * 3 + [True] * 3 + [False] * 2
