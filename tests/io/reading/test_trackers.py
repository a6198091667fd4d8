import gzip
import sys

import hdf5storage
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from anodiff import read_tracks

# Two tracks, as frame, x and y. The first has a gap.
PATHS = [[[1, 1.5, 10.25], [2, 2.5, 11.0], [4, 2.75, 12.5]], [[2, -7.0, 3.5], [3, -6.5, 3.0]]]
ROWS = [[number, *point] for number, path in enumerate(PATHS, start=1) for point in path]
TABLE = pd.DataFrame(ROWS, columns=["track", "frame", "x", "y"])


def paths(tracks):
    return [part[["frame", "x", "y"]].to_numpy().tolist() for _, part in tracks.groupby("track")]


def listed(opening, point, closing=""):
    return "".join(
        opening.format(k=k)
        + "".join(point.format(k=k, f=f, x=x, y=y, t=30 * f) for f, x, y in path)
        + closing
        for k, path in enumerate(PATHS, start=1)
    )


DETECTION = '<detection t="{f}" x="{x}" y="{y}" z="0" type="1"/>'
GAP_FILLED = '<detection t="9" x="0" y="0" z="0" type="2"/></track>'
PALM = "Width\tPixel_Size(um)\tFrame_Duration(s)\n64\t0.16\t0.02\n"
PALM += "Track\tPlane\tCentroidX(px)\tCentroidY(px)\tCentroidZ(um)\tid\n"
# A file's text, and the interval, the unit of length and the number of dropped rows.
FILES = {
    "Icy XML": (
        "<root><trackgroup>"
        + listed('<track id="-{k}">', DETECTION, GAP_FILLED)
        + "</trackgroup></root>",
        (None, None, 2),
    ),
    "ISBI 2012 XML": (
        '\n<?xml version="1.0"?><root><TrackContestISBI2012>'
        + listed("<particle>", DETECTION, "</particle>")
        + "</TrackContestISBI2012></root>",
        (None, None, 0),
    ),
    "Icy table": (
        listed("track #,{k}\n,,t,x,y,z,virtual\n", ",,{f},{x},{y},0,0\n", ",,9,0,0,0,1\n,,,,,,\n"),
        (None, None, 2),
    ),
    "MTrackJ": (
        "MTrackJ 1.5.1 Data File\n"
        + listed("Cluster {k} FF0000\nTrack 1 FF0000 true\n", "Point 1 {x} {y} 1.0 {f}.0 1.0\n")
        + "End of MTrackJ Data File\n",
        (None, None, 0),
    ),
    "MTrackJ or MotilityLab table": (
        "Nr\tTID\tPID\tx [micron]\ty [micron]\tt [sec]\n"
        + listed("", "0\t{k}\t9\t{x}\t{y}\t{t}\n"),
        (30, "micron", 0),
    ),
    "AnDi 2 or FreeTrace": (
        "traj_idx,frame,x,y,z\n" + listed("", "{k}.0,{f}.0,{x},{y},0.0\n"),
        (None, None, 0),
    ),
    "PALMTracer": (PALM + listed("", " {k}\t {f}\t {x}\t {y}\t 0\t 7\n"), (0.02, "px", 0)),
    "Imaris": (
        "Position X,Position Y,Unit,Collection,Birth [s],Death [s],TrackID,ID\n"
        + listed("", "{x},{y},um,Position,{t},999,{k},7\n"),
        (30, "um", 0),
    ),
    "TrackMate table": (
        "TRACK_ID,TRACK_VISIBLE,POSITION_X,POSITION_Y,POSITION_T,FRAME\nø,ø,1,1,0,0\n7,0,1,1,0,0\n"
        + listed("", "{k},1,{x},{y},{t},{f}\n"),
        (30, None, 2),
    ),
}


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("cp1252")),
    ],
    ids=["plain", "windows", "gzip"],
)
@pytest.mark.parametrize("name", FILES)
def test_every_tracker_reads_the_same(opened, name, save):
    text, facts = FILES[name]
    tracks = opened(save(text))
    attrs = tracks.attrs
    assert paths(tracks) == PATHS and "z" not in tracks and attrs["format"] == name
    assert (attrs["dt"], attrs["space_unit"], sum(attrs["dropped"].values())) == facts


def test_palmtracers_z_is_brought_to_pixels(opened):
    tracks = opened(PALM + "1\t1\t5\t6\t0.32\t7\n")
    assert (tracks.z[0], tracks.attrs["pixel_size"]) == (2, 0.16)


@pytest.mark.parametrize(
    ("animals", "names"),
    [("", ["nose", "tail"]), ("individuals,a,a,a,b,b,b\n", ["a/nose", "b/tail"])],
)
def test_deeplabcut(opened, animals, names):
    tracks = opened(
        f"scorer,s,s,s,s,s,s\n{animals}bodyparts,nose,nose,nose,tail,tail,tail\n"
        "coords,x,y,likelihood,x,y,likelihood\n0,,,,5,6,0.5\n1,1,2,0.9,7,8,0.25\n"
    )
    assert paths(tracks) == [[[1, 1, 2]], [[0, 5, 6], [1, 7, 8]]]
    assert (list(tracks.track.unique()), tracks.likelihood.tolist()) == (names, [0.9, 0.5, 0.25])


@pytest.mark.parametrize("label", ["{}", "None", "-1"])
def test_spots_that_were_never_linked_are_refused(opened, label):
    with pytest.raises(ValueError, match="Link the spots"):
        opened("id,frame,x\n" + "".join(f"{label.format(i)},{i // 4},1.5\n" for i in range(12)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<Tracks nTracks="0"></Tracks>', "holds no tracks"),
        ("<TrackMate><Model/></TrackMate>", "holds no tracks"),
        ("MTrackJ 1.5.1 Data File\nEnd of MTrackJ Data File", "holds no tracks"),
        (FILES["MTrackJ"][0][:-30], "cut off"),
        (gzip.compress(b"frame,x\n0,1\n", mtime=0)[:-9], "cut off"),
        (b"PAR1\0\0\0", "Parquet file is cut off"),
        (b"MATLAB 5.0 MAT-file", "MATLAB file is cut off"),
    ],
)
def test_bad_files_are_explained(opened, content, cause):
    with pytest.raises(ValueError, match=cause):
        opened(content)


def test_a_gzip_that_would_pass_the_limit_is_refused_from_its_start(opened, monkeypatch):
    monkeypatch.setattr("anodiff.io.reading.text._BLOCK_BYTES", 2**20)
    # The damaged end would be reported instead, if it were reached.
    with pytest.raises(ValueError, match="unpacks to about"):
        opened(gzip.compress(b"0,1\n" * 2**20) * 500 + b"damaged")


def test_parquet(tmp_path, monkeypatch):
    time = pd.Timestamp("2026-03-04") + pd.to_timedelta(2 * TABLE.frame, unit="s")
    table = TABLE.assign(time=time, drug=pd.Categorical(list("aaabb")), x_err=0.5)
    table["outline"] = [[1, 2]] * 5
    table = table.astype({"track": "Int64", "frame": "uint8", "x": "float32"})
    table[::-1].set_index("track").to_parquet(path := tmp_path / "tracks")
    tracks = read_tracks(path)
    assert paths(tracks) == PATHS and tracks.drug.tolist() == list("aaabb")
    assert (tracks.attrs["dt"], tracks.attrs["time_unit"], tracks.x_error[0]) == (2, "s", 0.5)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match=r"anodiff\[formats\]"):
        read_tracks(path)


@pytest.fixture(params=["5", "7.3"])
def matlab(request, tmp_path):
    def save_and_read(variables, **options):
        (path := tmp_path / "tracks.mat").unlink(missing_ok=True)
        if request.param == "5":
            savemat(path, variables)
        else:
            hdf5storage.savemat(str(path), variables, store_python_metadata=False)
        return read_tracks(path, **options)

    return save_and_read


def structs(fields, rows):
    array = np.empty((1, len(rows)), [(field, object) for field in fields])
    for index, row in enumerate(rows):
        array[0, index] = tuple(np.atleast_2d(np.asarray(value, float)) for value in row)
    return array


@pytest.mark.parametrize("tracks", [[*PATHS, [[7, 1, 2]]], PATHS[:1], [[[7, 1, 2]]] * 2])
def test_spot_on(matlab, tracks):
    rows = [(p[:, 1:], p[:, :1], 0.5 * p[:, :1]) for p in map(np.array, tracks)]
    found = matlab({"trackedPar": structs(["xy", "Frame", "TimeStamp"], rows), "m": np.eye(3)})
    assert paths(found) == tracks and found.attrs["dt"] == (0.5 if len(found) > 2 else None)


def utrack(*segments):
    start = min(path[0][0] for path in segments)
    values = np.full((len(segments), max(path[-1][0] for path in segments) + 1 - start, 8), np.nan)
    for row, path in zip(values, segments, strict=True):
        for frame, x, y in path:
            row[frame - start] = x, y, 0, 9, 0.1, 0.2, 0, 1
    events = [[start, 1, 1, np.nan], [segments[0][-1][0], 2, 1, np.nan]]
    return values.reshape(len(segments), -1), events


@pytest.mark.parametrize("compound", [False, True])
def test_utrack(matlab, compound):
    rows = [utrack(*PATHS)] if compound else [utrack(path) for path in PATHS]
    tracks = matlab({"tracksFinal": structs(["tracksCoordAmpCG", "seqOfEvents"], rows)})
    assert paths(tracks) == PATHS and tracks.attrs["n_cut"] == compound
    assert list(tracks.track.unique()) == (["1/1", "1/2"] if compound else [1, 2])
    assert tracks.loc[0, ["x_error", "y_error", "amplitude"]].tolist() == [0.1, 0.2, 9]


def test_matlab_matrices(matlab):
    matrix, columns = np.array(ROWS), ["track", "frame", "x", "y"]
    assert paths(matlab({"m": matrix, "dt": 0.1, "name": "a"}, columns=columns)) == PATHS
    assert len(matlab({"m": matrix, "n": matrix[:3]}, columns=columns, sheet="n")) == 3
    cells = np.empty((2, 1), object)
    cells[0, 0], cells[1, 0] = map(np.array, PATHS)
    assert paths(matlab({"tracks": cells}, columns=columns[1:])) == PATHS
    for variables, cause in [
        ({"m": matrix}, "columns="),
        ({"m": matrix, "n": matrix}, "sheet="),
        ({"dt": 0.1}, "holds no tracks"),
    ]:
        with pytest.raises(ValueError, match=cause):
            matlab(variables)


@pytest.mark.parametrize(
    ("header", "row", "scale"),
    [
        (",tid,tim,x,y,z,efo", "0,{k},{t},{x},{y},0,9", (30, "s", "nm")),
        ("Track,Plane,Id,X,Y,Z,Integrated Intensity", "{k},{f},{t},{x},{y},0,9", (None,) * 3),
    ],
    ids=["pyMINFLUX", "PALMTracer for Python"],
)
def test_newer_tables(opened, header, row, scale):
    tracks = opened(f"{header}\n" + listed("", f"{row}\n"))
    assert paths(tracks) == PATHS
    assert tuple(tracks.attrs[key] for key in ("dt", "time_unit", "space_unit")) == scale


def test_pylake_has_one_axis_in_two_units(opened):
    header = "track index;time (pixels);coordinate (pixels);time (seconds);position (um)"
    tracks = opened(f"# Exported\n# {header}\n" + listed("", "{k};{f}.0e+00;{y};{t};{x}\n"))
    assert tracks[["track", "frame", "x"]].equals(TABLE.drop(columns="y")) and "y" not in tracks
    assert (tracks.attrs["dt"], tracks.attrs["space_unit"]) == (30, "um")


def test_mtrackjs_table_numbers_tracks_within_each_cluster(opened):
    rows = [f"{k}\t1\t{f}\t{f + k}\t{100 * k + f}\n" for k in (1, 2) for f in (1, 2, 3)]
    tracks = opened("CID\tTID\tPID\tx [micron]\tt [sec]\n" + "".join(rows))
    assert tracks.track.tolist() == 3 * ["1/1"] + 3 * ["2/1"]


@pytest.mark.parametrize("start", [(10, 60), (179.99, -35), (-70, 0)])
@pytest.mark.parametrize("columns", [None, {"x": "location-long", "y": "location-lat"}])
def test_degrees_become_steps_as_long_as_great_circles(opened, rng, start, columns):
    lon, lat = (start + rng.normal(0, 0.2, (40, 2)).cumsum(axis=0)).T
    table = {"id": np.arange(40) // 20, "frame": range(40), "location-lat": lat}
    table["location-long"] = (lon + 180) % 360 - 180
    tracks = opened(pd.DataFrame(table).to_csv(index=False), columns=columns)
    east, north = np.radians([lon, lat])
    on_sphere = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    arcs = 2 * 6.371e6 * np.arcsin(np.linalg.norm(np.diff(on_sphere), axis=0) / 2)
    steps = np.hypot(np.diff(tracks.x), np.diff(tracks.y))
    assert np.delete(steps, 19) == pytest.approx(np.delete(arcs, 19), rel=1e-4)
    assert tracks.attrs["space_unit"] == "m" and tracks["location-lat"][0] == pytest.approx(lat[0])
    with pytest.raises(ValueError, match="at most 90"):
        opened("frame,lon,lat\n0,10,120\n")
    with pytest.raises(ValueError, match="needs a latitude"):
        opened("frame,lon\n0,10\n")
