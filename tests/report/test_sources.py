from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from anodiff.report.samples import read_samples
from anodiff.report.sources import list_sources, split


def places(sources):
    return [(source.condition, *source.labels.values()) for source in sources]


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def test_a_file_or_a_folder_is_a_condition_and_subfolders_are_days():
    touch("a/1.csv", "a/2.csv", "a/.DS_Store", "a/~$1.xlsx", "b/mon/1.csv", "c.csv")
    touch("a/out/.anodiff-written", "a/out/tracks.csv", "a/out/figures/msd.csv")
    expected = [("a", "1.csv"), ("a", "2.csv"), ("b", "mon", "1.csv"), ("c", "c")]
    assert places(list_sources(["a", "b/", "c.csv"])) == expected
    assert [s.condition for s in list_sources(["a/1.csv", "b/mon/1.csv"])] == [
        str(Path("a/1.csv")),
        str(Path("b/mon/1.csv")),
    ]


def test_a_list_holds_replicates_unless_it_holds_single_tracks(film):
    many, table = np.zeros((4, 5, 2)), film()
    for replicates in (["1.csv", "2.csv"], [many, many], [table, table], [list(many), list(many)]):
        assert len(list_sources({"a": replicates})) == 2
    for tracks in (many, list(many), many.tolist(), [rows for _, rows in table.groupby("track")]):
        assert len(list_sources({"a": tracks})) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "\ufeffFile;Cell;Condition;Day;notes\nx.csv;01;a;1.10;\n;;;;\n",
            ("a", "1.10", "01", "x.csv"),
        ),
        ("file,condition,cell,mouse\nx.csv, NA ,1,m\n", ("NA", "m", "1", "x.csv")),
    ],
)
def test_a_sample_sheet_nests_cells_in_whatever_groups_them(text, expected):
    touch("in/sheet.csv")
    Path("in/sheet.csv").write_text(text, "utf-8")
    (source,) = read_samples(Path("in/sheet.csv"), [])
    assert places([source]) == [expected] and source.data == Path("in/x.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,day\nx.csv,1\n", "needs a condition"),
        ("file,condition,day\nx.csv,a,1\ny.csv,a,\n", "needs a day"),
        ("file,condition\nx.csv,a\nx.csv,b\n", "x.csv is listed twice"),
        ("file,condition,dt\nx.csv,a,fast\n", "fast"),
        ("file,condition,dt\nx.csv,a,0,01\n", "more cells than the header"),
        ("file,condition,dt (Hz)\nx.csv,a,100\n", "cannot be turned into s"),
        ("file,condition,pixel size\nx.csv,a,0\n", "positive"),
        ("file,condition,mouse\nx.csv,a,1\ny.csv,a,\n", "needs a mouse"),
        ("", "sample sheet"),
    ],
)
def test_a_bad_sample_sheet_is_refused_by_name(text, words):
    Path("sheet.csv").write_text(text)
    with pytest.raises(ValueError, match=words):
        read_samples(Path("sheet.csv"), [])


@pytest.mark.parametrize(
    "data",
    [
        b"File,Condition,Pixel Size,dt (s)\nx.csv,a,0.16,0.01\n",
        b"Each file and condition\r\n\r\nfile;condition;pixel_size;dt;Notes;\r\n"
        b"x.csv;a;0,16;0,01;10 \xb5M, dim;\r\n",
        "File name\tGroup\tpixel size [nm/px]\tInterval_ms\tdish\nx.csv\ta\t160\t10\n".encode(
            "utf-16"
        ),
        pd.DataFrame([["x.csv", "a", 0.16, 0.01]], None, ["file", "condition", "pixel size", "dt"]),
    ],
)
def test_a_sample_sheet_is_read_as_any_table_is(data):
    path = Path("sheet.xlsx")
    path.write_bytes(data) if isinstance(data, bytes) else data.to_excel(path, index=False)
    (source,) = read_samples(path, [])
    assert places([source]) == [("a", "x.csv")]
    assert source.settings == pytest.approx({"pixel_size": 0.16, "dt": 0.01})


def test_a_file_is_inside_its_day_and_outside_its_cells(film):
    (source,) = list_sources({"a": film(n_tracks=2, day="mon", cell=lambda t: t.track)})
    assert places(split(source, None, ["day"])) == [("a", "mon", "a")]
    assert places(split(source, "day", ["cell"])) == [("mon", "a", "0"), ("mon", "a", "1")]
    with pytest.raises(ValueError, match="no column 'dish'"):
        list(split(source, None, ["dish"]))
    with pytest.raises(ValueError, match="24 rows have no day"):
        list(split(source._replace(data=source.data.assign(day=None)), None, ["day"]))
