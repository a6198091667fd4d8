import sys

import pandas as pd
import pytest

from anodiff import read_tracks


def test_columns_of_every_type(tmp_path, two_tracks):
    table = two_tracks.astype({"track": "Int64", "frame": "uint8", "x": "float32"})
    table["time"] = pd.Timestamp("2026-03-04") + pd.to_timedelta(2 * two_tracks.frame, unit="s")
    table["drug"] = pd.Categorical(list("aaabb"))
    table["x_err"] = 0.5
    table["outline"] = [[1, 2]] * 5
    table[::-1].set_index("track").to_parquet(tmp_path / "tracks")

    tracks = read_tracks(tmp_path / "tracks")
    pd.testing.assert_frame_equal(tracks[list(two_tracks)], two_tracks, check_exact=True)
    assert tracks.drug.tolist() == list("aaabb")
    assert tracks.x_error[0] == 0.5
    assert tracks.attrs["dt"] == 2
    assert tracks.attrs["time_unit"] == "s"


def test_a_row_with_a_missing_name_is_in_no_track(tmp_path, two_tracks):
    table = two_tracks[1:].assign(
        track=pd.array(["a", "a", "b", None], "string"),
        movie=pd.array([True, True, None, None]),
    )
    table.to_parquet(tmp_path / "tracks")
    assert read_tracks(tmp_path / "tracks").track.tolist() == ["a", "a", "b"]


def test_a_missing_library_is_named(tmp_path, two_tracks, monkeypatch):
    two_tracks.to_parquet(tmp_path / "tracks")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match=r"anodiff\[formats\]"):
        read_tracks(tmp_path / "tracks")
