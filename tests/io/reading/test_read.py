import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anodiff import read_tracks

POINTS = [
    (1, 1, 1.5, 10.25),
    (1, 2, 2.5, 11.0),
    (1, 4, 2.75, 12.5),
    (2, 2, -7.0, 3.5),
    (2, 3, -6.5, 3.0),
]
EXPECTED = pd.DataFrame(POINTS, columns=["track", "frame", "x", "y"])
TRACKMATE = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\n"
# A header, the template of a row, and the frame interval and units that the file states.
TABLES = {
    "TrackMate 7": (
        TRACKMATE + "Label,Spot ID,Track ID,X,Y,Z,T,Frame\n" * 2 + ",,,(µm),(µm),(µm),(sec),",
        "ID9,9,{track},{x},{y},0.0,{time},{frame}",
        (0.05, "µm", "sec"),
    ),
    "old TrackMate": (
        TRACKMATE + "ID3,3,None,1,1,0,0,0",
        "ID9,9,{track},{x},{y},0,{time},{frame}",
        (0.05, None, None),
    ),
    "trackpy": (
        "frame,y,x,wtd_x,frame,particle",
        "{frame},{y},{x},99,{frame}.000,{track}",
        (None,) * 3,
    ),
    "MOSAIC": (
        " \tTrajectory\tFrame\tx\ty\tz\tNPscore",
        "5\t{track}\t{frame}\t{x}\t{y}\t0\t1",
        (None,) * 3,
    ),
    "Imaris": (
        "\nPosition\n ===== \n"
        "Position X,Position Y,Position Z,Unit,Category,Collection,Time,TrackID,ID,",
        "{x},{y},0,um,Spot,Position,{frame},{track},77,",
        (None, "um", None),
    ),
    "quot": ("y,x,x_err,frame,trajectory", "{y},{x},0.1,{frame},{track}", (None,) * 3),
    "ImageJ": ("Track n°,Slice n°,X,Y,Distance", "{track},{frame},{x},{y},-1", (None,) * 3),
    "times": (
        "My cells, day 2\nCELL;Time (s);X [nm];Y [nm]",
        "{track};{time};{x};{y}",
        (0.05, "nm", "s"),
    ),
    "spaces": ("# id frame x_px y_px", "  {track}   {frame} {x}  {y}", (None, "px", None)),
}


def table_text(header, row):
    rows = [
        row.format(**p, time=round(p["frame"] * 0.05, 3)) for p in EXPECTED[::-1].to_dict("records")
    ]
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
@pytest.mark.parametrize("name", TABLES)
def test_every_table_reads_the_same(opened, name, newline, encoding):
    header, row, facts = TABLES[name]
    tracks = opened(table_text(header, row).replace("\n", newline), encoding)
    pd.testing.assert_frame_equal(tracks.iloc[:, :4], EXPECTED)
    assert tuple(tracks.attrs[key] for key in ("dt", "space_unit", "time_unit")) == facts


@given(st.sampled_from(",;\t|"), st.sampled_from(".,"), st.integers(0, 1), st.integers(0, 99))
def test_a_table_survives_being_saved_in_any_dialect(tmp_path_factory, sep, decimal, quoting, seed):
    rng = np.random.default_rng(seed)
    table = EXPECTED.assign(x=rng.normal(0, 10.0 ** rng.integers(-6, 6), 5))
    path = tmp_path_factory.mktemp("dialect") / "file.csv"
    shuffled = table.sample(frac=1, random_state=seed)[rng.permutation(table.columns)]
    shuffled.to_csv(path, sep=sep, decimal=decimal, quoting=quoting, index=seed % 2)
    pd.testing.assert_frame_equal(read_tracks(path), table)


def test_excel(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"remark": ["none"]}).to_excel(book, sheet_name="About")
        EXPECTED.to_excel(book, sheet_name="A", startrow=2)
    pd.testing.assert_frame_equal(read_tracks(path), EXPECTED)
    with pd.ExcelWriter(path, mode="a", engine="openpyxl") as book:
        EXPECTED[:3].to_excel(book, sheet_name="B")
    with pytest.raises(ValueError, match="sheet="):
        read_tracks(path)
    assert len(read_tracks(path, sheet="B")) == 3
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="cut off"):
        read_tracks(path)


def test_andi_tracks_of_mixed_dimensions(opened):
    tracks = opened(
        "1.0;" + ";".join(map(str, range(10))) + "\n2.0;" + ";".join(map(str, range(24)))
    )
    assert tracks.groupby("track").y.count().tolist() == [0, 12]
    assert tracks.iloc[-1].tolist() == [1, 11, 11, 23]


def test_simple_xml(opened):
    body = "".join(
        "<particle>"
        + "".join(
            f'<detection t="{p.frame}" x="{p.x}" y="{p.y}" z="0"/>' for p in part.itertuples()
        )
        + "</particle>"
        for _, part in EXPECTED.groupby("track")
    )
    tracks = opened(f'<Tracks spaceUnits="µm" frameInterval="60" timeUnits="ms">{body}</Tracks>')
    pd.testing.assert_frame_equal(tracks, EXPECTED.assign(track=EXPECTED.track - 1))
    assert (tracks.attrs["dt"], tracks.attrs["space_unit"]) == (60, "µm")


def test_full_xml_is_cut_at_a_split_and_keeps_the_filter(opened):
    frames = [0, 1, 2, 2, 3, 3, 0, 1, 5]
    spots = "".join(
        f'<Spot ID="{i}" FRAME="{f}" POSITION_T="{2 * f}" POSITION_X="{i}" POSITION_Y="1"/>'
        for i, f in enumerate(frames)
    )
    tracks = ""
    for name, edges in {4: [(0, 1), (1, 2), (3, 1), (2, 4), (3, 5)], 7: [(6, 7)]}.items():
        links = "".join(f'<Edge SPOT_SOURCE_ID="{a}" SPOT_TARGET_ID="{b}"/>' for a, b in edges)
        tracks += f'<Track TRACK_ID="{name}">{links}</Track>'
    kept = '<FilteredTracks><TrackID TRACK_ID="4"/></FilteredTracks>'
    found = opened(f"<TrackMate><Model>{spots}{tracks}{kept}</Model></TrackMate>")
    assert found.groupby("track").x.agg(list).to_dict() == {
        "4/1": [0, 1],
        "4/2": [2, 4],
        "4/3": [3, 5],
    }
    assert (found.attrs["dt"], found.attrs["n_cut"], sum(found.attrs["dropped"].values())) == (
        2,
        1,
        3,
    )


def test_branches_without_links_never_zigzag(opened):
    rows = [(0, 0), (1, 0), (2, 1), (2, 50), (3, 2), (4, 51), (5, 3), (5, 52)]
    tracks = opened("track,frame,x\n" + "".join(f"1,{frame},{x}\n" for frame, x in rows))
    assert len(tracks) == 8 and tracks.groupby("track").x.diff().max() == 0


def test_every_dropped_row_is_counted(opened):
    tracks = opened("track,frame,x\n1,0,1\n1,0,1\n,1,2\n-1,1,2\n1,,3\n1,2,NaN\n1,3,4\n")
    assert len(tracks) == 2
    assert tracks.attrs["dropped"] == {
        "in no track": 2,
        "without a frame": 1,
        "without a position": 1,
        "written twice": 1,
    }


@pytest.mark.parametrize(
    "text",
    [
        'label,track,frame,x\n"two\nlines",1,0,1\nb,1,1,2\n',
        "track,frame,x\n-,-,(um)\n1,0,1\n1,1,2\n",
        '"An open quote in a title\ntrack,frame,x\n\n1,0,1\n1,1,2',
    ],
)
def test_odd_first_rows_lose_nothing(opened, text):
    assert opened(text).x.tolist() == [1, 2]


def test_names_that_only_look_like_one_number_stay_apart(opened):
    assert opened("track,frame,x\n1.1,0,1\n1.10,0,2\n01,0,3\n1,0,4\n").track.nunique() == 4


def test_rounded_times_do_not_slip(opened):
    frames = np.delete(np.arange(3000), [7, 500, 501])
    tracks = opened("id,t,x\n" + "".join(f"a,{f / 30:.2f},{f}\n" for f in frames))
    assert tracks.frame.tolist() == frames.tolist()
    assert tracks.attrs["dt"] == pytest.approx(1 / 30, rel=1e-3)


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
def test_an_ambiguity_names_the_keyword_that_settles_it(opened, text, keyword, value, x):
    with pytest.raises(ValueError, match=f"{keyword}="):
        opened(text)
    assert opened(text, **{keyword: value}).x.tolist() == x


@pytest.mark.parametrize(
    ("text", "cause"),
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
        ("2.0" + ";1.5" * 21, "cut off"),
        ("<Tracks><particle>", "cut off"),
        ("t,x\n0,1\n1,1\n1e30,1\n", "too far out"),
        ('t,x\n0,"1\n1,1\n', "quotation mark"),
        ("<html></html>", "not TrackMate"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Tracks>&b;</Tracks>', "entities"),
        ("\x1f\x8b\x08\0\0\0\x01", "not a text"),
    ],
)
def test_bad_files_are_explained(opened, text, cause):
    with pytest.raises(ValueError, match=cause):
        opened(text)


def test_a_file_past_the_limit_is_refused(opened, monkeypatch):
    monkeypatch.setattr("anodiff.io.reading.text.MOST_BYTES", 10)
    with pytest.raises(ValueError, match="limit"):
        opened("track,frame,x\n1,0,1\n")
