"""Sample sheets: their levels of replication, and their settings."""

from pathlib import Path

import pandas as pd
import pytest

from anodiff.report.sample_sheet import read_sample_sheet


def read(text, levels=()):
    path = Path("in/sheet.csv")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return read_sample_sheet(path, list(levels))


def place(source):
    return (source.condition, *source.labels.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffFile;Cell;Condition;Day;notes\nx.csv;01;a;1.10;\n;;;;\n", ("a", "1.10", "01")),
        ("file,condition,cell,mouse\nx.csv, NA ,1,m\n", ("NA", "m", "1")),
        ("file,condition,cell,Mouse ID\nx.csv,a,1,7\n", ("a", "7", "1")),
        ("file,condition,microscope\nx.csv,a,left\n", ("a", "left")),
    ],
)
def test_cells_are_nested_in_whatever_groups_them(text, expected):
    (source,), findings = read(text)
    assert place(source) == (*expected, "x.csv")
    assert source.data == Path("in/x.csv") and not findings


def test_an_unknown_column_of_numbers_is_a_level_only_if_it_is_named():
    text = "file,condition,laser\nx.csv,a,20\n"
    (source,), (finding,) = read(text)
    assert place(source) == ("a", "x.csv")
    assert "'laser'" in str(finding) and "--replicates" in str(finding)

    (source,), findings = read(text, levels=["Laser"])
    assert place(source) == ("a", "20", "x.csv") and not findings


@pytest.mark.parametrize(
    ("heading", "cell", "settings"),
    [
        ("um_per_px", "0.16", {"pixel_size": 0.16}),
        ("nm/pixel", "160", {"pixel_size": 0.16}),
        ("pixel size", "160 nm", {"pixel_size": 0.16}),
        ("fps", "50", {"dt": 0.02}),
        ("Frame rate (Hz)", "50", {"dt": 0.02}),
        ("dt", "10 ms", {"dt": 0.01}),
        ("ms per frame", "10", {"dt": 0.01}),
        ("exposure", "10ms", {"exposure_time": 0.01}),
        ("exposure_ms", "10", {"exposure_time": 0.01}),
        ("exposure", "50 %", {"exposure_percent": 50}),
        ("exposure", "0.5", {"exposure": 0.5}),
    ],
)
def test_a_setting_is_read_in_its_unit_and_is_no_level(heading, cell, settings):
    (source,), findings = read(f"file,condition,{heading}\nx.csv,a,{cell}\n")
    assert source.settings == pytest.approx(settings)
    assert place(source) == ("a", "x.csv") and not findings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,day\nx.csv,1\n", "needs a condition"),
        ("file,condition,day\nx.csv,a,1\ny.csv,a,\n", "needs a day"),
        ("file,condition\nx.csv,a\nx.csv,b\n", "x.csv is listed twice"),
        ("file,condition,dt\nx.csv,a,fast\n", "'fast', which is not a number"),
        ("file,condition,dt\nx.csv,a,0,01\n", "more cells than the header"),
        ("file,condition,dt (Hz)\nx.csv,a,100\n", "cannot be turned into s"),
        ("file,condition,fps\nx.csv,a,10 ms\n", "cannot be turned into Hz"),
        ("file,condition,pixel size\nx.csv,a,0\n", "positive"),
        ("file,condition,mouse\nx.csv,a,1\ny.csv,a,\n", "needs a mouse"),
        ("", "sample sheet"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(text, words):
    with pytest.raises(ValueError, match=words):
        read(text)


PLAIN = b"File,Condition,Pixel Size,dt (s)\nx.csv,a,0.16,0.01\n"
EUROPEAN = (
    b"Each file and condition\r\n\r\nfile;condition;pixel_size;dt;Notes;\r\n"
    b"x.csv;a;0,16;0,01;10 \xb5M, dim;\r\n"
)
WITH_TABS = "File name\tGroup\tpixel size [nm/px]\tInterval_ms\tdish\nx.csv\ta\t160\t10\n"
WORKBOOK = pd.DataFrame([{"file": "x.csv", "condition": "a", "pixel size": 0.16, "dt": 0.01}])


@pytest.mark.parametrize("data", [PLAIN, EUROPEAN, WITH_TABS.encode("utf-16"), WORKBOOK])
def test_a_sheet_is_read_as_any_table_is(data):
    path = Path("sheet.xlsx")
    if isinstance(data, bytes):
        path.write_bytes(data)
    else:
        data.to_excel(path, index=False)
    (source,), _ = read_sample_sheet(path, [])
    assert place(source) == ("a", "x.csv")
    assert source.settings == pytest.approx({"pixel_size": 0.16, "dt": 0.01})
