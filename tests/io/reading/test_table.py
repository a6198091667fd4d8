"""Tables in text: the header, the style of the numbers, and rows that are not data."""

import numpy as np
import pandas as pd
import pytest

from anodiff.io.reading import table


@pytest.fixture
def points():
    """Return four tracks of six points."""
    track, frame = np.indices((4, 6)).reshape(2, -1)
    x = np.random.default_rng(0).random(len(track)).round(4)
    return pd.DataFrame({"track": track, "frame": frame, "x": x})


@pytest.fixture
def small_sample(monkeypatch):
    """Make the end of a short file lie beyond the sample, and in a chunk of its own."""
    monkeypatch.setattr(table, "SAMPLE_SIZE", 64)
    monkeypatch.setattr(table, "CHUNK_ROWS", 12)


def x_by_track(tracks):
    return tracks.groupby("track").x.agg(list).to_dict()


@pytest.mark.usefixtures("small_sample")
def test_every_row_is_read_or_counted_anywhere_in_the_file(read_content, points):
    text = points.assign(mass=1.5).to_csv(index=False, sep=";", decimal=",")
    tracks = read_content(text + "# a remark\n;;;\n3;6\n" + text + "Mean;;;\nThe end")
    assert tracks.x.tolist() == 2 * points.x.tolist()
    assert tracks.track.nunique() == 8
    assert tracks.mass.tolist() == [1.5] * 48
    assert tracks.attrs["dropped"] == {"not data": 3, "without a position": 1}


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("3,6,1,5,a\n", "more cells"),
        ("3,6,1,a\n3,7,1,5,2,5,a\n", "more cells"),
        ('3,6,"1,5",a\n', "decimal="),
        ("3,6,#REF!,a\n", "row 25 has '#REF!'"),
        ('3,6,1,"a\n3,7,1,a\n3,8,1,a"\n', "quotation mark"),
        ('"3,6,1,a\n3,7,1,a\n"3,8,1,a\n', "quotation mark"),
        ('3,6,1,"a\n3,7,1,a\n', "quotation mark"),
    ],
)
def test_a_fault_beyond_the_sample_is_found(read_content, points, rows, cause):
    with pytest.raises(ValueError, match=cause):
        read_content(points.assign(note="a").to_csv(index=False) + rows)


@pytest.mark.parametrize(
    "text",
    [
        'label,track,frame,x\n"two\nlines",1,0,1\nb,1,1,2\n',
        "track,frame,x\n-,-,(um)\n1,0,1\n1,1,2\n",
        '"An open quote in a title\ntrack,frame,x\n\n1,0,1\n1,1,2',
    ],
)
def test_unusual_first_rows_lose_no_data(read_content, text):
    assert read_content(text).x.tolist() == [1, 2]


def test_a_title_that_names_roles_is_not_the_header(read_content):
    tracks = read_content("Beads: x against time\nid time x\n4 0 1.5\n")
    assert x_by_track(tracks) == {4: [1.5]}


def test_a_row_of_units_does_not_hide_the_first_block(read_content):
    assert x_by_track(read_content("t,x\ns,um\n0,1\nt,x\n0,2\n")) == {0: [1], 1: [2]}


def test_data_above_the_header_are_refused(read_content):
    with pytest.raises(ValueError, match="below rows of data"):
        read_content("0,1\n1,2\nframe,x\n2,3\n")


def test_a_table_from_r_has_no_heading_for_its_row_names(read_content):
    tracks = read_content('"id" "t" "x"\n"1" "a" 0 1.5\n"2" "a" 2 2.5\n')
    assert x_by_track(tracks) == {"a": [1.5, 2.5]}


@pytest.mark.parametrize("cell", ["1.234,5", "1,234.5", "1 234,5", "1'234.5", "1234,5"])
def test_unambiguous_thousands_are_read(read_content, cell):
    tracks = read_content(f"frame;x;y\n0;{cell};−2\n")
    assert tracks.iloc[0, 2:].tolist() == [1234.5, -2]


@pytest.mark.parametrize(
    "text",
    ['frame,x,y\n0,"12,286","1,000"', "frame\tx\ty\n0\t12,286\t903", "frame;x (nm)\n0;12,286"],
)
def test_a_comma_that_may_mark_thousands_is_asked_about(read_content, text):
    with pytest.raises(ValueError, match="decimal="):
        read_content(text)
    assert read_content(text, decimal=".").x[0] == 12286
    assert read_content(text, decimal=",").x[0] == 12.286
