"""Kinds of file, encodings, and the messages for files that cannot be read."""

import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anodiff import read_tracks


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    quoting=st.integers(0, 1),
    seed=st.integers(0, 99),
)
def test_a_table_survives_being_saved_in_any_dialect(
    tmp_path_factory, separator, decimal, quoting, seed
):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-6, 6)
    table = pd.DataFrame({"track": [1, 1, 1, 2, 2], "frame": [1, 2, 4, 2, 3]})
    table["x"] = rng.normal(0, scale, 5)
    table["y"] = [10.25, 11.0, 12.5, 3.5, 3.0]

    shuffled = table.sample(frac=1, random_state=seed)[rng.permutation(table.columns)]
    path = tmp_path_factory.mktemp("dialect") / "file.csv"
    shuffled.to_csv(path, sep=separator, decimal=decimal, quoting=quoting, index=seed % 2)
    pd.testing.assert_frame_equal(read_tracks(path), table)


def test_excel(tmp_path, two_tracks):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"remark": ["none"]}).to_excel(workbook, sheet_name="About")
        two_tracks.to_excel(workbook, sheet_name="A", startrow=2)
    pd.testing.assert_frame_equal(read_tracks(path), two_tracks)

    with pd.ExcelWriter(path, mode="a", engine="openpyxl") as workbook:
        two_tracks[:3].to_excel(workbook, sheet_name="B")
    with pytest.raises(ValueError, match="sheet="):
        read_tracks(path)
    assert len(read_tracks(path, sheet="B")) == 3

    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="cut off"):
        read_tracks(path)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("细胞 é 0", "utf-8"), ("Клетка", "utf-16"), ("Zelle ü €", "cp1252"), ("Ã©", "utf-8")],
)
@pytest.mark.parametrize("n_rows_before", [0, 15000])
def test_names_are_decoded_anywhere_in_the_file(read_content, name, encoding, n_rows_before):
    ascii_rows = "".join(f"a,{frame},1.5\n" for frame in range(n_rows_before))
    tracks = read_content(f"track,frame,x\n{ascii_rows}{name},0,1\n", encoding)
    assert name in set(tracks.track)


@pytest.mark.parametrize(
    ("text", "keyword", "value", "x"),
    [
        ("1 0 5.5\n1 1 6.5\n", "columns", ["track", "frame", "x"], [5.5, 6.5]),
        ("who,when,a\n1,0,5\n", "columns", {"track": "who", "frame": "When", "x": "a"}, [5]),
        ("track,frame,x (px),x (um)\n1,0,10,1\n", "columns", {"x": "x (um)"}, [1]),
        ("track;frame;x\n1;0;998\n1;1;999\n1;2;1,001\n", "decimal", ".", [998, 999, 1001]),
        ("track;frame;x\n1;0;998\n1;1;1.234\n", "decimal", ",", [998, 1234]),
    ],
)
def test_an_ambiguity_names_the_keyword_that_settles_it(read_content, text, keyword, value, x):
    with pytest.raises(ValueError, match=f"{keyword}="):
        read_content(text)
    assert read_content(text, **{keyword: value}).x.tolist() == x


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("track,frame,x,y\n", "no complete row"),
        ("track,frame,x,y\n1,0,1,2\n1,1,3", "cut off"),
        ("track,frame,x,y,mass\n1,0,1,2,9\n1,1,3,2.", "cut off"),
        ("name,age\nAda,36\n", "not a table of tracks"),
        ("frame,x,y\n0,1,1\n0,2,2\n", "Link the spots"),
        ("track,frame,x\n1,0,1\n1,1,oops\n", "row 2 has 'oops'"),
        ("track,frame,x\n1,0,oops\n1,1,1\n", "row 1 has 'oops'"),
        ("track,frame,x,y\n1,0,1,5,2,5\n", "more cells"),
        ("track,frame,x\n1,0.5,1\n", "whole numbers"),
        ("track,frame,x (um),z (px)\n1,0,1,2\n", "different units"),
        ("t,x\n0,1\n1,1\n1e30,1\n", "too far out"),
        ('t,x\n0,"1\n1,1\n', "quotation mark"),
        ("2.0" + ";1.5" * 21, "cut off"),
        ("<Tracks><particle>", "cut off"),
        ("<html></html>", "not TrackMate"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Tracks>&b;</Tracks>', "entities"),
        ('<Tracks nTracks="0"></Tracks>', "holds no tracks"),
        ("<TrackMate><Model/></TrackMate>", "holds no tracks"),
        ("MTrackJ 1.5.1 Data File\nEnd of MTrackJ Data File", "holds no tracks"),
        ("MTrackJ 1.5.1 Data File\nTrack 1 FF0000 true\nPoint 1 1.5 2.5 1.0 1.0 1", "cut off"),
        ("\x1f\x8b\x08\0\0\0\x01", "not a text"),
        (gzip.compress(b"frame,x\n0,1\n", mtime=0)[:-9], "cut off"),
        (b"PAR1\0\0\0", "Parquet file is cut off"),
        (b"MATLAB 5.0 MAT-file", "MATLAB file is cut off"),
    ],
)
def test_bad_files_are_explained(read_content, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_content(content)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="this is a folder"):
        read_tracks(tmp_path)


def test_a_pickle_is_never_run(read_content, trap):
    with pytest.raises(ValueError, match="pickle, which could run code"):
        read_content(pickle.dumps(trap))
    assert not trap.path.exists()


def test_a_file_over_the_limit_is_refused(read_content, monkeypatch):
    monkeypatch.setattr("anodiff.io.reading.text.MAX_BYTES", 10)
    with pytest.raises(ValueError, match="limit"):
        read_content("track,frame,x\n1,0,1\n")


def test_a_gzip_that_would_pass_the_limit_is_refused_from_its_start(read_content, monkeypatch):
    monkeypatch.setattr("anodiff.io.reading.text.GZIP_BLOCK_BYTES", 2**20)
    member = gzip.compress(b"0,1\n" * 2**20)
    # The damaged end would be reported instead, if it were reached.
    with pytest.raises(ValueError, match="unpacks to about"):
        read_content(member * 500 + b"damaged")
