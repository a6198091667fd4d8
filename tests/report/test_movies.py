"""Reading, selecting, calibrating and cleaning each movie."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from anodiff.report.movies import load_movies
from anodiff.report.options import Options
from anodiff.report.sources import Source, list_sources


def load(sources, **options):
    return load_movies(list_sources(sources), Options(**options).checked())


def load_tracks(sources, **options):
    """Return the cleaned tracks of the only movie."""
    (movie,), _ = load(sources, **options)
    return movie.tracks


def codes(tracks):
    return [finding.code for finding in tracks.findings]


def test_frames_and_then_lengths_select_points_and_count_them(fbm_table):
    table = fbm_table(n_tracks=6).query("frame < 7 + track")
    (movie,), _ = load(table, frames=(2, 11), min_length=7)
    assert movie.tracks.table().to_numpy().tolist() == [[2, 7], [3, 8], [4, 9], [5, 9]]
    assert [finding.values["count"] for finding in movie.tracks.findings] == [12, 1, 11]
    assert movie.n_given == 6 and +movie.excluded == {"below_min_length": 2}
    with pytest.raises(ValueError, match="No point is left"):
        load(table, min_length=99)


@pytest.mark.parametrize(
    ("heading", "options", "size", "unit"),
    [
        ("x", {"pixel_size": 0.1}, 0.1, "µm"),
        ("x", {"length_unit": "nm"}, 1, "nm"),
        ("x", {"pixel_size": 0.1, "length_unit": "nm"}, 100, "nm"),
        ("x (nm)", {"length_unit": "microns"}, 1e-3, "µm"),
    ],
)
def test_positions_and_their_errors_take_the_unit(fbm_table, saved, heading, options, size, unit):
    table = fbm_table(n_tracks=2).drop(columns="y")
    tracks = load_tracks(saved("a.csv", table.rename(columns={"x": heading})), **options)
    assert tracks.to_table().x.to_numpy() == pytest.approx(size * table.x)
    assert tracks.calibration.space == unit
    if heading == "x":
        assert load_tracks(table.assign(x_error=2.0), **options).errors[0] == 2 * size


@pytest.mark.parametrize(
    ("unit", "options"),
    [
        ("um", {"pixel_size": 0.1}),
        ("um", {"pixel_size": 0.1, "z_size": 0.5}),
        ("nm", {"pixel_size": 1, "z_size": 0.5}),
        ("px", {"length_unit": "um"}),
    ],
)
def test_a_unit_that_cannot_apply_is_refused(fbm_table, saved, unit, options):
    path = saved("a.csv", fbm_table().rename(columns={"x": f"x ({unit})"}))
    with pytest.raises(ValueError, match=r"a.csv: The positions are"):
        load(path, **options)


def test_each_movie_loses_its_own_drift_unless_that_is_turned_off(fbm_table):
    tables = [
        fbm_table(seed=1).eval("x = x + 2 * frame"),
        fbm_table(seed=2).eval("x = x - 2 * frame"),
    ]
    movies, _ = load({"a": tables})
    assert [codes(movie.tracks) for movie in movies] == [["drift"], ["drift"]]
    assert movies[0].recorded.to_table().x.equals(tables[0].x)

    movies, _ = load({"a": tables}, clean=["jumps"])
    assert [codes(movie.tracks) for movie in movies] == [[], []]


def test_a_bad_file_or_a_copy_is_recorded_and_stops_no_other(saved):
    saved("a/1.csv")
    saved("a/2.csv")
    saved("a/3.csv", seed=1)
    Path("a/4.csv").write_text("")
    movies, records = load(["a", "absent.csv"])
    assert len(movies) == 2
    for record, words in zip(records, ["", "copy of", "", "empty", "No such file"], strict=True):
        assert words in record.get("why", "")
        assert ("why" in record) == bool(words)


def test_a_copy_is_recognised_by_its_points(fbm_table, saved):
    saved("a/1.csv")
    saved("a/3.csv", seed=1)
    saved("b/1.csv")
    shuffled = fbm_table().sample(frac=1, random_state=0).eval("track = 99 - track")
    shuffled.to_csv("a/2.csv", sep=";", decimal=",", float_format="%.6g")

    movies, records = load(["a", "b"])
    assert [codes(movie.tracks) for movie in movies] == [[], [], ["same_film"]]
    assert "1.csv in a" in str(movies[2].tracks.findings[0])
    assert "copy of 1.csv" in records[1]["why"]

    movies, _ = load({"a": [fbm_table(), shuffled]})
    assert codes(movies[1].tracks) == ["same_film"]


def test_a_slice_has_its_own_size_or_z_is_left_out(fbm_table):
    table = fbm_table(n_tracks=2).assign(z=fbm_table(n_tracks=2, seed=1).x, z_error=1.0)
    deep = load_tracks(table, pixel_size=0.1, z_size=0.5, length_unit="nm")
    expected = table[["x", "y", "z"]].to_numpy() * [100, 100, 500]
    assert deep.to_table()[["x", "y", "z"]].to_numpy() == pytest.approx(expected)
    assert deep.errors[0, 2] == 500 and not codes(deep)

    flat = load_tracks(table, pixel_size=0.1)
    assert flat.axes == ("x", "y") and codes(flat) == ["z_left_out"]
    assert load_tracks(table).axes == ("x", "y", "z")


def test_slices_can_be_calibrated_when_x_and_y_are_in_micrometres(fbm_table, saved):
    table = fbm_table(n_tracks=2).assign(z=fbm_table(n_tracks=2, seed=1).x)
    path = saved("a.csv", table.rename(columns={"x": "x (µm)", "y": "y (µm)"}))
    tracks = load_tracks(path, pixel_size=1, z_size=0.5)
    expected = table[["x", "y", "z"]].to_numpy() * [1, 1, 0.5]
    assert tracks.to_table()[["x", "y", "z"]].to_numpy() == pytest.approx(expected)


def test_spot_on_files_are_in_micrometres_and_seconds(rng):
    frames = np.arange(1, 6)[:, None]
    structs = np.empty(3, dtype=[("xy", object), ("Frame", object), ("TimeStamp", object)])
    for index in range(3):
        structs[index] = (rng.normal(size=(5, 2)), frames, 0.01 * frames)
    savemat("cell.mat", {"trackedPar": structs})

    tracks = load_tracks("cell.mat")
    assert (tracks.calibration.space, tracks.calibration.time) == ("µm", "s")
    assert load_tracks("cell.mat", length_unit="nm").positions == pytest.approx(
        1e3 * tracks.positions
    )
    assert load_tracks("cell.mat", pixel_size=0.1).positions == pytest.approx(
        0.1 * tracks.positions
    )


def exposure_of(table, settings):
    source = Source("a", {"file": "a"}, table, settings)
    (movie,), _ = load_movies([source], Options().checked())
    return movie.exposure


@pytest.mark.parametrize(
    "settings", [{"exposure_time": 0.01}, {"exposure_percent": 50}, {"exposure": 0.5}]
)
def test_a_sheets_exposure_becomes_a_fraction_of_the_frame(fbm_table, settings):
    assert exposure_of(fbm_table(), settings | {"dt": 0.02}) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exposure": 10}, "needs a unit"),
        ({"exposure": 0.01, "dt": 0.02}, "needs a unit"),
        ({"exposure_time": 0.01}, "needs the time between frames"),
        ({"exposure_time": 10, "dt": 0.02}, "as long as a frame"),
    ],
)
def test_an_exposure_that_is_ambiguous_or_impossible_is_refused(fbm_table, settings, words):
    with pytest.raises(ValueError, match=words):
        exposure_of(fbm_table(), settings)
