import numpy as np
import pandas as pd
import pytest

from anodiff.io.reading import table


def paths(tracks):
    return tracks.groupby("track").x.agg(list).to_dict()


def walks(n_tracks=4, n_points=6):
    track, frame = np.indices((n_tracks, n_points)).reshape(2, -1)
    x = np.random.default_rng(0).random(len(track)).round(4)
    return pd.DataFrame({"track": track, "frame": frame, "x": x})


def test_other_columns_follow_their_rows(opened):
    tracks = opened(
        ",mass,x,drug,track,frame,well,dish\n"
        "0,2.5,7,None,2,0,01,1.1\n1,NA,6,taxol,1,1,02,1.10\n2,9,,a,1,2,03,2\n3,3,5,taxol,1,0,02,1.10\n"
    )
    assert list(tracks) == ["track", "frame", "x", "mass", "drug", "well", "dish"]
    assert tracks.mass.fillna(-1).tolist() == [3, -1, 2.5]
    assert tracks.drug.tolist() == ["taxol", "taxol", "None"]
    assert tracks.well.tolist() == ["02", "02", "01"]
    assert tracks.dish.tolist() == ["1.10", "1.10", "1.1"]


def test_a_users_column_never_takes_a_roles_name(opened):
    tracks = opened("track,frame,x,a,z\n1,0,5,6,7\n", columns={"x": "a", "z": None})
    assert tracks.iloc[0].to_dict() == {
        "track": 1,
        "frame": 0,
        "x": 6,
        "x_in_file": 5,
        "z_in_file": 7,
    }


@pytest.mark.parametrize(
    ("headings", "cells", "errors"),
    [
        ("x,y,y_err,x_err", "0.2,0.1", [0.1, 0.2]),
        ("x (µm),y (µm),sigma [nm],uncertainty [nm]", "150,30", [0.03, 0.03]),
        ("x,y,size,ep", "2,0.1", [0.1, 0.1]),
        ("x,y,σx,σy", "0.02,0.03", [0.02, 0.03]),
        ("x [nm],y [nm],Precision X,Precision Y", "20,30", [20, 30]),
        ("x (um),y (um),σx,σy", "0.13,0.13", []),  # the spot's width
        ("x (px),y (px),SigmaX (px),SigmaY (px)", "1.1,1.1", []),
        ("x (um),y (um),size,ep", "2,0.1", []),  # ep is in pixels of unknown size
        ("x,y,sigma,uncertainty (nm)", "1,30", []),
        ("x,y,x_err,y_err", "0,-1", []),
    ],
)
def test_errors_are_in_the_unit_of_the_positions(opened, headings, cells, errors):
    tracks = opened(f"track,frame,{headings}\n1,0,5,6,{cells}\n")
    assert tracks.filter(like="_error").iloc[0].tolist() == pytest.approx(errors)
    assert list(tracks)[4 : 4 + len(errors)] == ["x_error", "y_error"][: len(errors)]


def test_an_error_can_be_named(opened):
    assert opened("frame,x (um),s (nm)\n0,1,20\n", columns={"x_error": "s (nm)"}).x_error[0] == 0.02


@pytest.mark.parametrize("other", ["σx", "Δx", "∆x", "x²", "<x>", "x (µm/s)", "x (sd)", "x'", "x%"])
def test_a_heading_never_matches_by_losing_letters(opened, other):
    assert opened(f"frame,{other},Position X\n0,1,2\n").x[0] == 2


def test_units_in_a_header_parted_by_spaces(opened):
    tracks = opened("track frame x (um) y (um) I A\n0 0 1.5 2.5 473 7\n")
    assert (tracks.y[0], tracks.I[0], tracks.attrs["space_unit"]) == (2.5, 473, "um")
    with pytest.raises(ValueError, match="header has 6 words"):
        opened("frame mean intensity x y area\n0 473 1.5 2.5 7\n")


def test_axes_are_brought_to_the_unit_of_x(opened):
    tracks = opened("frame,x (um),y (µm),z_nm\n0,1,2,3000\n")
    assert tracks.iloc[0, 2:].tolist() == [1, 2, 3] and tracks.attrs["space_unit"] == "um"


@pytest.mark.parametrize(
    "header",
    [
        "frame,x,y,x,y",
        "frame,x,y,x.1,y.1",
        "frame,X1 (um),Y1 (um),X2 (um),Y2 (um)",
        "time_s,bead1_x,bead1_y,bead2_x,bead2_y",
    ],
)
def test_columns_side_by_side_are_more_tracks(opened, header):
    tracks = opened(f"{header}\n0,1,2,5,6\n1,3,4,7,8\n2,,,9,10\n")
    assert paths(tracks) == {1: [1, 3], 2: [5, 7, 9]} and (tracks.y == tracks.x + 1).all()


def test_whole_tables_side_by_side(opened):
    text = "track,frame,x,,track,frame,x\n1,0,1,,1,4,5\n,,,,1,5,6\n,,,,2,0,7\n1,1,2,,,,\n"
    assert paths(opened(text)) == {"1/1": [1, 2], "2/1": [5, 6], "2/2": [7]}
    assert paths(opened(text, columns={"track": 0, "frame": 1, "x": 2})) == {1: [1, 2]}


def test_a_copied_column_or_a_bounding_box_is_no_further_track(opened):
    assert paths(opened("frame,x,y,x,y\n0,1,2,1,2\n")) == {0: [1]}
    assert paths(opened("track,frame,x,y,x1,y1,x2,y2\n7,0,5,5,4,4,6,6\n")) == {7: [5]}
    with pytest.raises(ValueError, match="2 columns are track"):
        opened(text := "track,track,frame,x\n1,2,0,5\n")
    assert paths(opened(text, columns={"track": 0})) == {1: [5]}


@pytest.mark.parametrize("names", [["1.1", "1.10", "1.2"], ["007", "08", "9"], ["1", "1.0", "1e3"]])
def test_names_stay_as_written(opened, names):
    assert opened("track,frame,x\n" + "".join(f"{n},0,1\n" for n in names)).track.tolist() == names


@pytest.mark.parametrize("name", ["3", "3.0", "3.000", "3.000000000000000000e+00"])
def test_whole_numbers_stay_numbers(opened, name):
    assert opened(f"track,frame,x\n{name},0,1\n").track.tolist() == [3]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("细胞 é 0", "utf-8"), ("Клетка", "utf-16"), ("Zelle ü €", "cp1252"), ("Ã©", "utf-8")],
)
@pytest.mark.parametrize("n_before", [0, 15000])
def test_names_are_decoded_wherever_they_stand(opened, name, encoding, n_before):
    text = "track,frame,x\n" + "".join(f"a,{f},1.5\n" for f in range(n_before)) + f"{name},0,1\n"
    assert name in set(opened(text, encoding).track)


def test_a_file_that_is_taken_for_one_track_says_so(opened):
    rows = "\n1,0,1\n1,1,2\n2,2,3\n"
    named, unnamed = opened("TID,frame,x" + rows), opened("who,frame,x" + rows)
    assert (named.track.nunique(), named.attrs["one_track"]) == (2, False)
    assert (unnamed.track.nunique(), unnamed.attrs["one_track"]) == (1, True)


@pytest.mark.parametrize(("heading", "later"), [("movie", 0), ("File name", 100), ("run", 0)])
def test_a_film_that_restarts_the_numbers_parts_the_tracks(opened, heading, later):
    first, second = walks(), walks().assign(frame=lambda t: t.frame + later)
    both = pd.concat([first.assign(**{heading: "a"}), second.assign(**{heading: "b"})])
    tracks = opened(both.assign(spot=range(48)).sample(frac=1, random_state=0).to_csv(index=False))
    assert paths(tracks) == {f"{m}/{k}": xs for m in "ab" for k, xs in paths(first).items()}
    assert tracks[heading].tolist() == ["a"] * 24 + ["b"] * 24 and tracks.attrs["parted_by"] == [
        heading
    ]
    assert (tracks.attrs["n_cut"], tracks.attrs["dropped"]) == (0, {})


def test_films_that_no_column_tells_apart_are_refused(opened):
    with pytest.raises(ValueError, match="add a column that names the film"):
        opened(pd.concat([walks(), walks().assign(x=2.0)]).to_csv(index=False))


def test_nested_films(opened):
    films = [walks().assign(day=day, cell=cell) for day in (1, 2) for cell in (1, 2, 3)]
    assert opened(pd.concat(films).to_csv(index=False)).groupby("track").size().tolist() == [6] * 24


def test_a_column_that_changes_along_tracks_parts_none(opened):
    spots = walks(4, 40).assign(file=lambda t: t.frame, state=lambda t: t.frame // 10 % 2)
    tracks = opened(pd.concat([spots, spots[:1].assign(x=9, state=1)]).to_csv(index=False))
    assert tracks.attrs["n_cut"] == 1 and (tracks.groupby("track").size() == 40).sum() == 3


@pytest.fixture
def small_samples(monkeypatch):
    """Make the end of a short file lie beyond the sample, and in a chunk of its own."""
    monkeypatch.setattr(table, "_SAMPLE_BYTES", 64)
    monkeypatch.setattr(table, "_CHUNK_ROWS", 12)


@pytest.mark.usefixtures("small_samples")
def test_every_row_is_read_or_counted_wherever_it_stands(opened):
    text = walks().assign(mass=1.5).to_csv(index=False, sep=";", decimal=",")
    tracks = opened(text + "# a remark\n;;;\n3;6\n" + text + "Mean;;;\nThe end")
    assert tracks.x.tolist() == 2 * walks().x.tolist() and tracks.track.nunique() == 8
    assert tracks.mass.tolist() == [1.5] * 48
    assert tracks.attrs["dropped"] == {"not data": 3, "without a position": 1}


@pytest.mark.usefixtures("small_samples")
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
def test_a_fault_far_down_is_found(opened, rows, cause):
    with pytest.raises(ValueError, match=cause):
        opened(walks().assign(note="a").to_csv(index=False) + rows)


def test_a_title_is_no_header_and_no_data_hides_above_one(opened):
    assert paths(opened("Beads: x against time\nid time x\n4 0 1.5\n")) == {4: [1.5]}
    assert paths(opened("t,x\ns,um\n0,1\nt,x\n0,2\n")) == {0: [1], 1: [2]}
    with pytest.raises(ValueError, match="below rows of data"):
        opened("0,1\n1,2\nframe,x\n2,3\n")


@pytest.mark.parametrize("cell", ["1.234,5", "1,234.5", "1 234,5", "1'234.5", "1234,5"])
def test_thousands_that_leave_no_doubt(opened, cell):
    assert opened(f"frame;x;y\n0;{cell};−2\n").iloc[0, 2:].tolist() == [1234.5, -2]


@pytest.mark.parametrize(
    "text",
    ['frame,x,y\n0,"12,286","1,000"', "frame\tx\ty\n0\t12,286\t903", "frame;x (nm)\n0;12,286"],
)
def test_a_comma_that_may_mark_thousands_is_asked_about(opened, text):
    with pytest.raises(ValueError, match="decimal="):
        opened(text)
    assert [opened(text, decimal=sign).x[0] for sign in ".,"] == [12286, 12.286]


def test_a_list_of_columns_is_understood_or_refused(opened):
    text = "a,b,c,d (um),movie\n1,0,5,6,first\n"
    tracks = opened(text, columns=["particle", "Frame", "Y", "x"])
    assert tracks.iloc[0].to_dict() == {"track": 1, "frame": 0, "x": 6, "y": 5, "movie": "first"}
    assert tracks.attrs["space_unit"] == "um"
    for columns in (["track", "frame", "x", "yy"], ["track", "frame", "x", "x"], {"x": 2, "y": 2}):
        with pytest.raises(ValueError, match="columns"):
            opened(text, columns=columns)


def test_a_table_from_r_has_no_heading_for_its_row_names(opened):
    assert paths(opened('"id" "t" "x"\n"1" "a" 0 1.5\n"2" "a" 2 2.5\n')) == {"a": [1.5, 2.5]}
