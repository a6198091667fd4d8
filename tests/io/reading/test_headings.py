"""The roles and units of columns, localisation errors, and tracks that stand side by side."""

import pytest


def x_by_track(tracks):
    return tracks.groupby("track").x.agg(list).to_dict()


def test_other_columns_follow_their_rows(read_content):
    tracks = read_content(
        ",mass,x,drug,track,frame,well,dish\n"
        "0,2.5,7,None,2,0,01,1.1\n"
        "1,NA,6,taxol,1,1,02,1.10\n"
        "2,9,,a,1,2,03,2\n"
        "3,3,5,taxol,1,0,02,1.10\n"
    )
    assert list(tracks) == ["track", "frame", "x", "mass", "drug", "well", "dish"]
    assert tracks.mass.fillna(-1).tolist() == [3, -1, 2.5]
    assert tracks.drug.tolist() == ["taxol", "taxol", "None"]
    assert tracks.well.tolist() == ["02", "02", "01"]
    assert tracks.dish.tolist() == ["1.10", "1.10", "1.1"]


def test_another_column_never_takes_the_name_of_a_role(read_content):
    tracks = read_content("track,frame,x,a,z\n1,0,5,6,7\n", columns={"x": "a", "z": None})
    expected = {"track": 1, "frame": 0, "x": 6, "x_in_file": 5, "z_in_file": 7}
    assert tracks.iloc[0].to_dict() == expected


@pytest.mark.parametrize(
    ("headings", "cells", "errors"),
    [
        ("x,y,y_err,x_err", "0.2,0.1", [0.1, 0.2]),
        ("x (µm),y (µm),sigma [nm],uncertainty [nm]", "150,30", [0.03, 0.03]),
        ("x,y,size,ep", "2,0.1", [0.1, 0.1]),
        ("x,y,σx,σy", "0.02,0.03", [0.02, 0.03]),
        ("x [nm],y [nm],Precision X,Precision Y", "20,30", [20, 30]),
        ("x (um),y (um),σx,σy", "0.13,0.13", []),  # This is the width of the spot.
        ("x (px),y (px),SigmaX (px),SigmaY (px)", "1.1,1.1", []),
        ("x (um),y (um),size,ep", "2,0.1", []),  # ep is in pixels, whose size is unknown.
        ("x,y,sigma,uncertainty (nm)", "1,30", []),
        ("x,y,x_err,y_err", "0,-1", []),
    ],
)
def test_errors_are_in_the_unit_of_the_positions(read_content, headings, cells, errors):
    tracks = read_content(f"track,frame,{headings}\n1,0,5,6,{cells}\n")
    assert tracks.filter(like="_error").iloc[0].tolist() == pytest.approx(errors)
    assert list(tracks)[4 : 4 + len(errors)] == ["x_error", "y_error"][: len(errors)]


def test_the_user_can_name_the_column_of_errors(read_content):
    tracks = read_content("frame,x (um),s (nm)\n0,1,20\n", columns={"x_error": "s (nm)"})
    assert tracks.x_error[0] == 0.02


@pytest.mark.parametrize("other", ["σx", "Δx", "∆x", "x²", "<x>", "x (µm/s)", "x (sd)", "x'", "x%"])
def test_a_quantity_derived_from_x_is_not_x(read_content, other):
    assert read_content(f"frame,{other},Position X\n0,1,2\n").x[0] == 2


def test_units_in_a_header_that_is_separated_by_spaces(read_content):
    tracks = read_content("track frame x (um) y (um) I A\n0 0 1.5 2.5 473 7\n")
    assert tracks.y[0] == 2.5
    assert tracks.I[0] == 473
    assert tracks.attrs["space_unit"] == "um"
    with pytest.raises(ValueError, match="header has 6 words"):
        read_content("frame mean intensity x y area\n0 473 1.5 2.5 7\n")


def test_axes_are_converted_to_the_unit_of_x(read_content):
    tracks = read_content("frame,x (um),y (µm),z_nm\n0,1,2,3000\n")
    assert tracks.iloc[0, 2:].tolist() == [1, 2, 3]
    assert tracks.attrs["space_unit"] == "um"


def test_a_list_of_columns_is_understood_or_refused(read_content):
    text = "a,b,c,d (um),movie\n1,0,5,6,first\n"
    tracks = read_content(text, columns=["particle", "Frame", "Y", "x"])
    assert tracks.iloc[0].to_dict() == {"track": 1, "frame": 0, "x": 6, "y": 5, "movie": "first"}
    assert tracks.attrs["space_unit"] == "um"
    for columns in (["track", "frame", "x", "yy"], ["track", "frame", "x", "x"], {"x": 2, "y": 2}):
        with pytest.raises(ValueError, match="columns"):
            read_content(text, columns=columns)


@pytest.mark.parametrize(
    "header",
    [
        "frame,x,y,x,y",
        "frame,x,y,x.1,y.1",
        "frame,X1 (um),Y1 (um),X2 (um),Y2 (um)",
        "time_s,bead1_x,bead1_y,bead2_x,bead2_y",
    ],
)
def test_columns_side_by_side_are_more_tracks(read_content, header):
    tracks = read_content(f"{header}\n0,1,2,5,6\n1,3,4,7,8\n2,,,9,10\n")
    assert x_by_track(tracks) == {1: [1, 3], 2: [5, 7, 9]}
    assert (tracks.y == tracks.x + 1).all()


def test_whole_tables_side_by_side(read_content):
    text = "track,frame,x,,track,frame,x\n1,0,1,,1,4,5\n,,,,1,5,6\n,,,,2,0,7\n1,1,2,,,,\n"
    assert x_by_track(read_content(text)) == {"1/1": [1, 2], "2/1": [5, 6], "2/2": [7]}
    first_table = read_content(text, columns={"track": 0, "frame": 1, "x": 2})
    assert x_by_track(first_table) == {1: [1, 2]}


def test_a_copied_column_or_a_bounding_box_is_not_another_track(read_content):
    assert x_by_track(read_content("frame,x,y,x,y\n0,1,2,1,2\n")) == {0: [1]}
    assert x_by_track(read_content("track,frame,x,y,x1,y1,x2,y2\n7,0,5,5,4,4,6,6\n")) == {7: [5]}


def test_two_different_columns_of_tracks_need_a_choice(read_content):
    text = "track,track,frame,x\n1,2,0,5\n"
    with pytest.raises(ValueError, match="2 columns are track"):
        read_content(text)
    assert x_by_track(read_content(text, columns={"track": 0})) == {1: [5]}
