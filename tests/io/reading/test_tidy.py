"""The names of tracks, several movies in one table, branches, and rows that are dropped."""

import numpy as np
import pandas as pd
import pytest


def make_points(n_tracks=4, n_points=6):
    track, frame = np.indices((n_tracks, n_points)).reshape(2, -1)
    x = np.random.default_rng(0).random(len(track)).round(4)
    return pd.DataFrame({"track": track, "frame": frame, "x": x})


def join_as_csv(tables):
    return pd.concat(tables).to_csv(index=False)


@pytest.mark.parametrize("names", [["1.1", "1.10", "1.2"], ["007", "08", "9"], ["1", "1.0", "1e3"]])
def test_names_stay_as_written(read_content, names):
    rows = "".join(f"{name},0,1\n" for name in names)
    assert read_content("track,frame,x\n" + rows).track.tolist() == names


def test_names_that_only_look_like_one_number_stay_apart(read_content):
    tracks = read_content("track,frame,x\n1.1,0,1\n1.10,0,2\n01,0,3\n1,0,4\n")
    assert tracks.track.nunique() == 4


@pytest.mark.parametrize("name", ["3", "3.0", "3.000", "3.000000000000000000e+00"])
def test_whole_numbers_stay_numbers(read_content, name):
    assert read_content(f"track,frame,x\n{name},0,1\n").track.tolist() == [3]


@pytest.mark.parametrize(
    ("heading", "n_tracks", "one_track"), [("TID", 2, False), ("who", 1, True)]
)
def test_a_file_that_is_read_as_one_track_says_so(read_content, heading, n_tracks, one_track):
    tracks = read_content(f"{heading},frame,x\n1,0,1\n1,1,2\n2,2,3\n")
    assert tracks.track.nunique() == n_tracks
    assert tracks.attrs["one_track"] is one_track


@pytest.mark.parametrize(("heading", "delay"), [("movie", 0), ("File name", 100), ("run", 0)])
def test_movies_that_reuse_track_numbers_are_separated(read_content, heading, delay):
    points = make_points()
    first = points.assign(**{heading: "a"})
    second = points.assign(frame=points.frame + delay, **{heading: "b"})
    both = pd.concat([first, second]).assign(spot=range(48))
    tracks = read_content(both.sample(frac=1, random_state=0).to_csv(index=False))

    expected = {}
    for movie in "ab":
        for number, track in points.groupby("track"):
            expected[f"{movie}/{number}"] = track.x.tolist()
    assert tracks.groupby("track").x.agg(list).to_dict() == expected
    assert tracks[heading].tolist() == ["a"] * 24 + ["b"] * 24
    assert tracks.attrs["parted_by"] == [heading]
    assert tracks.attrs["n_cut"] == 0
    assert tracks.attrs["dropped"] == {}


def test_movies_that_no_column_tells_apart_are_refused(read_content):
    with pytest.raises(ValueError, match="add a column that names the movie"):
        read_content(join_as_csv([make_points(), make_points().assign(x=2.0)]))


def test_movies_may_be_named_by_two_columns(read_content):
    movies = [make_points().assign(day=day, cell=cell) for day in (1, 2) for cell in (1, 2, 3)]
    tracks = read_content(join_as_csv(movies))
    assert tracks.groupby("track").size().tolist() == [6] * 24


def test_a_column_that_changes_along_tracks_does_not_separate_them(read_content):
    points = make_points(4, 40)
    points["file"] = points.frame
    points["state"] = points.frame // 10 % 2
    second_spot_in_a_frame = points[:1].assign(x=9, state=1)

    tracks = read_content(join_as_csv([points, second_spot_in_a_frame]))
    assert tracks.attrs["n_cut"] == 1
    assert (tracks.groupby("track").size() == 40).sum() == 3


def test_segments_never_hop_between_branches(read_content):
    points = [(0, 0), (1, 0), (2, 1), (2, 50), (3, 2), (4, 51), (5, 3), (5, 52)]
    rows = "".join(f"1,{frame},{x}\n" for frame, x in points)
    tracks = read_content("track,frame,x\n" + rows)
    assert len(tracks) == 8
    assert tracks.groupby("track").x.diff().max() == 0


def test_every_dropped_row_is_counted(read_content):
    tracks = read_content("track,frame,x\n1,0,1\n1,0,1\n,1,2\n-1,1,2\n1,,3\n1,2,NaN\n1,3,4\n")
    assert len(tracks) == 2
    assert tracks.attrs["dropped"] == {
        "in no track": 2,
        "without a frame": 1,
        "without a position": 1,
        "written twice": 1,
    }


@pytest.mark.parametrize("label", ["{row}", "None", "-1"])
def test_spots_that_were_never_linked_are_refused(read_content, label):
    rows = "".join(f"{label.format(row=row)},{row // 4},1.5\n" for row in range(12))
    with pytest.raises(ValueError, match="Link the spots"):
        read_content("id,frame,x\n" + rows)


def test_rows_of_totals_and_averages_are_not_tracks(read_content, two_tracks):
    summaries = "Total,12,-6.75,40.25\nMean:,2.4,-1.35,8.05\n"
    tracks = read_content(two_tracks.to_csv(index=False) + summaries)
    pd.testing.assert_frame_equal(tracks, two_tracks)
    assert tracks.attrs["dropped"] == {"totals or averages": 2}


def test_a_whole_track_may_be_called_mean(read_content):
    tracks = read_content("track,frame,x\nmean,0,1\nmean,1,2\n")
    assert tracks.track.tolist() == ["mean", "mean"]
