import inspect

import pytest

import anodiff
from anodiff.report.films import load
from anodiff.report.sources import list_sources

DEFAULTS = {name: p.default for name, p in inspect.signature(anodiff.analyze).parameters.items()}


def loaded(sources, **options):
    films, records = load(list_sources(sources), DEFAULTS | {"replicates": []} | options)
    return [film.tracks for film in films], records


def codes(tracks):
    return [finding.code for finding in tracks.findings]


def test_frames_and_then_lengths_select_points_and_count_them(film):
    table = film(n_tracks=6).query("frame < 7 + track")
    (tracks,), _ = loaded(table, frames=(2, 11), min_length=7)
    assert tracks.table().to_numpy().tolist() == [[2, 7], [3, 8], [4, 9], [5, 9]]
    assert [finding.values["count"] for finding in tracks.findings] == [12, 1, 11]
    with pytest.raises(ValueError, match="no point is left"):
        loaded(table, min_length=99)


@pytest.mark.parametrize(
    ("heading", "options", "size", "unit"),
    [
        ("x", {"pixel_size": 0.1}, 0.1, "µm"),
        ("x", {"length_unit": "nm"}, 1, "nm"),
        ("x", {"pixel_size": 0.1, "length_unit": "nm"}, 100, "nm"),
        ("x (nm)", {"length_unit": "microns"}, 1e-3, "µm"),
    ],
)
def test_positions_and_their_errors_take_the_unit(film, saved, heading, options, size, unit):
    table = film(n_tracks=2).drop(columns="y")
    (tracks,), _ = loaded(saved("a.csv", table.rename(columns={"x": heading})), **options)
    assert tracks.to_table().x.to_numpy() == pytest.approx(size * table.x)
    assert tracks.calibration.space == unit
    if heading == "x":
        assert loaded(table.assign(x_error=2.0), **options)[0][0].errors[0] == 2 * size


def test_a_unit_that_cannot_apply_is_refused(film, saved):
    for unit, options in (("um", {"pixel_size": 0.1}), ("px", {"length_unit": "um"})):
        path = saved("a.csv", film().rename(columns={"x": f"x ({unit})"}))
        with pytest.raises(ValueError, match=r"a.csv: the positions are"):
            loaded(path, **options)


def test_each_film_loses_its_own_drift_unless_that_is_turned_off(film):
    pair = {"a": [film(seed=1).eval("x = x + 2 * frame"), film(seed=2).eval("x = x - 2 * frame")]}
    assert [codes(tracks) for tracks in loaded(pair)[0]] == [["drift"], ["drift"]]
    assert [codes(tracks) for tracks in loaded(pair, clean=["jumps"])[0]] == [[], []]


def test_a_bad_file_or_a_copy_is_recorded_and_stops_no_other(saved, tmp_path):
    saved("a/1.csv"), saved("a/2.csv"), saved("a/3.csv", seed=1)
    (tmp_path / "a/4.csv").write_text("")
    tracks, records = loaded(["a", "absent.csv"])
    assert len(tracks) == 2
    for record, words in zip(records, ["", "copy of", "", "empty", "No such file"], strict=True):
        assert words in record.get("why", "") and ("why" in record) == bool(words)


def test_a_film_is_known_again_by_its_points(film, saved):
    saved("a/1.csv"), saved("a/3.csv", seed=1), saved("b/1.csv")
    again = film().sample(frac=1, random_state=0).eval("track = 99 - track")
    again.to_csv("a/2.csv", sep=";", decimal=",", float_format="%.6g")
    tracks, records = loaded(["a", "b"])
    assert [codes(one) for one in tracks] == [[], [], ["same_film"]]
    assert "1.csv in a" in str(tracks[2].findings[0]) and "copy of 1.csv" in records[1]["why"]
    assert codes(loaded({"a": [film(), again]})[0][1]) == ["same_film"]


def test_a_slice_has_its_own_size_or_z_is_left_out(film):
    table = film(n_tracks=2).assign(z=film(n_tracks=2, seed=1).x, z_error=1.0)
    (deep,), _ = loaded(table, pixel_size=0.1, z_size=0.5, length_unit="nm")
    expected = table[["x", "y", "z"]].to_numpy() * [100, 100, 500]
    assert deep.to_table()[["x", "y", "z"]].to_numpy() == pytest.approx(expected)
    assert deep.errors[0, 2] == 500 and not codes(deep)
    (flat,), _ = loaded(table, pixel_size=0.1)
    assert flat.axes == ("x", "y") and codes(flat) == ["z_left_out"]
    assert loaded(table)[0][0].axes == ("x", "y", "z")
