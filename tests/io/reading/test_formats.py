"""The text and XML files of particular tracking programs."""

import gzip
from typing import NamedTuple

import pandas as pd
import pytest

# Two tracks, as frame, x and y. They are the points of the fixture `two_tracks`.
PATHS = [[[1, 1.5, 10.25], [2, 2.5, 11.0], [4, 2.75, 12.5]], [[2, -7.0, 3.5], [3, -6.5, 3.0]]]


def paths_of(tracks):
    """Return tracks in the form of `PATHS`."""
    return [part[["frame", "x", "y"]].to_numpy().tolist() for _, part in tracks.groupby("track")]


def calibration_of(tracks):
    return tracks.attrs["dt"], tracks.attrs["space_unit"], tracks.attrs["time_unit"]


def write_paths(point, opening="", closing=""):
    """Write `PATHS` with a template for each point, and templates that open and close a track."""
    parts = []
    for track, path in enumerate(PATHS, start=1):
        parts.append(opening.format(track=track))
        for frame, x, y in path:
            parts.append(point.format(track=track, frame=frame, x=x, y=y, time=30 * frame))
        parts.append(closing)
    return "".join(parts)


class TableExample(NamedTuple):
    header: str
    row: str
    dt: float | None = None
    space_unit: str | None = None
    time_unit: str | None = None


TRACKMATE_HEADER = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\n"
TRACKMATE_LABELS = "Label,Spot ID,Track ID,X,Y,Z,T,Frame\n"
TABLES = {
    "TrackMate 7": TableExample(
        TRACKMATE_HEADER + 2 * TRACKMATE_LABELS + ",,,(µm),(µm),(µm),(sec),",
        "ID9,9,{track},{x},{y},0.0,{time},{frame}",
        dt=0.05,
        space_unit="µm",
        time_unit="sec",
    ),
    "old TrackMate": TableExample(
        TRACKMATE_HEADER + "ID3,3,None,1,1,0,0,0", "ID9,9,{track},{x},{y},0,{time},{frame}", dt=0.05
    ),
    "trackpy": TableExample(
        "frame,y,x,wtd_x,frame,particle", "{frame},{y},{x},99,{frame}.000,{track}"
    ),
    "MOSAIC": TableExample(
        " \tTrajectory\tFrame\tx\ty\tz\tNPscore", "5\t{track}\t{frame}\t{x}\t{y}\t0\t1"
    ),
    "Imaris": TableExample(
        "\nPosition\n ===== \n"
        "Position X,Position Y,Position Z,Unit,Category,Collection,Time,TrackID,ID,",
        "{x},{y},0,um,Spot,Position,{frame},{track},77,",
        space_unit="um",
    ),
    "quot": TableExample("y,x,x_err,frame,trajectory", "{y},{x},0.1,{frame},{track}"),
    "ImageJ": TableExample("Track n°,Slice n°,X,Y,Distance", "{track},{frame},{x},{y},-1"),
    "times": TableExample(
        "My cells, day 2\nCELL;Time (s);X [nm];Y [nm]",
        "{track};{time};{x};{y}",
        dt=0.05,
        space_unit="nm",
        time_unit="s",
    ),
    "spaces": TableExample("# id frame x_px y_px", "  {track}   {frame} {x}  {y}", space_unit="px"),
}


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
@pytest.mark.parametrize("name", TABLES)
def test_every_table_reads_the_same(read_content, two_tracks, name, newline, encoding):
    example = TABLES[name]
    lines = [example.header]
    for point in two_tracks[::-1].to_dict("records"):
        time = round(point["frame"] * 0.05, 3)
        lines.append(example.row.format(**point, time=time))
    text = "\n".join(lines) + "\n"

    tracks = read_content(text.replace("\n", newline), encoding)
    pd.testing.assert_frame_equal(tracks.iloc[:, :4], two_tracks)
    assert calibration_of(tracks) == (example.dt, example.space_unit, example.time_unit)


class FileExample(NamedTuple):
    text: str
    dt: float | None = None
    space_unit: str | None = None
    n_dropped: int = 0


DETECTION = '<detection t="{frame}" x="{x}" y="{y}" z="0" type="1"/>'
INTERPOLATED_DETECTION = '<detection t="9" x="0" y="0" z="0" type="2"/>'
PALMTRACER_HEADER = (
    "Width\tPixel_Size(um)\tFrame_Duration(s)\n"
    "64\t0.16\t0.02\n"
    "Track\tPlane\tCentroidX(px)\tCentroidY(px)\tCentroidZ(um)\tid\n"
)
FILES = {
    "Icy XML": FileExample(
        "<root><trackgroup>"
        + write_paths(DETECTION, '<track id="-{track}">', INTERPOLATED_DETECTION + "</track>")
        + "</trackgroup></root>",
        n_dropped=2,
    ),
    "ISBI 2012 XML": FileExample(
        '\n<?xml version="1.0"?><root><TrackContestISBI2012>'
        + write_paths(DETECTION, "<particle>", "</particle>")
        + "</TrackContestISBI2012></root>"
    ),
    "Icy table": FileExample(
        write_paths(
            ",,{frame},{x},{y},0,0\n",
            opening="track #,{track}\n,,t,x,y,z,virtual\n",
            closing=",,9,0,0,0,1\n,,,,,,\n",
        ),
        n_dropped=2,
    ),
    "MTrackJ": FileExample(
        "MTrackJ 1.5.1 Data File\n"
        + write_paths(
            "Point 1 {x} {y} 1.0 {frame}.0 1.0\n",
            opening="Cluster {track} FF0000\nTrack 1 FF0000 true\n",
        )
        + "End of MTrackJ Data File\n"
    ),
    "MTrackJ or MotilityLab table": FileExample(
        "Nr\tTID\tPID\tx [micron]\ty [micron]\tt [sec]\n"
        + write_paths("0\t{track}\t9\t{x}\t{y}\t{time}\n"),
        dt=30,
        space_unit="micron",
    ),
    "AnDi 2 or FreeTrace": FileExample(
        "traj_idx,frame,x,y,z\n" + write_paths("{track}.0,{frame}.0,{x},{y},0.0\n")
    ),
    "PALMTracer": FileExample(
        PALMTRACER_HEADER + write_paths(" {track}\t {frame}\t {x}\t {y}\t 0\t 7\n"),
        dt=0.02,
        space_unit="px",
    ),
    "Imaris": FileExample(
        "Position X,Position Y,Unit,Collection,Birth [s],Death [s],TrackID,ID\n"
        + write_paths("{x},{y},um,Position,{time},999,{track},7\n"),
        dt=30,
        space_unit="um",
    ),
    "TrackMate table": FileExample(
        "TRACK_ID,TRACK_VISIBLE,POSITION_X,POSITION_Y,POSITION_T,FRAME\nø,ø,1,1,0,0\n7,0,1,1,0,0\n"
        + write_paths("{track},1,{x},{y},{time},{frame}\n"),
        dt=30,
        n_dropped=2,
    ),
}


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("cp1252")),
    ],
    ids=["utf-8", "windows", "gzip"],
)
@pytest.mark.parametrize("name", FILES)
def test_every_tracker_reads_the_same(read_content, name, encode):
    example = FILES[name]
    tracks = read_content(encode(example.text))
    assert paths_of(tracks) == PATHS
    assert "z" not in tracks
    assert tracks.attrs["format"] == name
    assert tracks.attrs["dt"] == example.dt
    assert tracks.attrs["space_unit"] == example.space_unit
    assert sum(tracks.attrs["dropped"].values()) == example.n_dropped


def test_pyminflux_is_in_nanometres_and_seconds(read_content):
    tracks = read_content(",tid,tim,x,y,z,efo\n" + write_paths("0,{track},{time},{x},{y},0,9\n"))
    assert paths_of(tracks) == PATHS
    assert calibration_of(tracks) == (30, "nm", "s")


def test_palmtracer_for_python(read_content):
    header = "Track,Plane,Id,X,Y,Z,Integrated Intensity\n"
    tracks = read_content(header + write_paths("{track},{frame},{time},{x},{y},0,9\n"))
    assert paths_of(tracks) == PATHS
    assert calibration_of(tracks) == (None, None, None)


def test_palmtracers_z_is_converted_to_pixels(read_content):
    tracks = read_content(PALMTRACER_HEADER + "1\t1\t5\t6\t0.32\t7\n")
    assert tracks.z[0] == 2
    assert tracks.attrs["pixel_size"] == 0.16


@pytest.mark.parametrize(
    ("individuals", "names"),
    [("", ["nose", "tail"]), ("individuals,a,a,a,b,b,b\n", ["a/nose", "b/tail"])],
)
def test_deeplabcut(read_content, individuals, names):
    tracks = read_content(
        f"scorer,s,s,s,s,s,s\n{individuals}bodyparts,nose,nose,nose,tail,tail,tail\n"
        "coords,x,y,likelihood,x,y,likelihood\n0,,,,5,6,0.5\n1,1,2,0.9,7,8,0.25\n"
    )
    assert paths_of(tracks) == [[[1, 1, 2]], [[0, 5, 6], [1, 7, 8]]]
    assert list(tracks.track.unique()) == names
    assert tracks.likelihood.tolist() == [0.9, 0.5, 0.25]


def test_pylake_has_one_axis_in_two_units(read_content, two_tracks):
    header = "track index;time (pixels);coordinate (pixels);time (seconds);position (um)"
    rows = write_paths("{track};{frame}.0e+00;{y};{time};{x}\n")
    tracks = read_content(f"# Exported\n# {header}\n{rows}")
    assert tracks[["track", "frame", "x"]].equals(two_tracks.drop(columns="y"))
    assert "y" not in tracks
    assert calibration_of(tracks) == (30, "um", "seconds")


def test_mtrackjs_table_numbers_tracks_within_each_cluster(read_content):
    text = "CID\tTID\tPID\tx [micron]\tt [sec]\n"
    for cluster in (1, 2):
        for point in (1, 2, 3):
            text += f"{cluster}\t1\t{point}\t{point + cluster}\t{100 * cluster + point}\n"
    assert read_content(text).track.tolist() == 3 * ["1/1"] + 3 * ["2/1"]


def test_andi_tracks_of_mixed_dimensions(read_content):
    one_dimensional = "1.0;" + ";".join(map(str, range(10)))
    two_dimensional = "2.0;" + ";".join(map(str, range(24)))
    tracks = read_content(f"{one_dimensional}\n{two_dimensional}")
    assert tracks.groupby("track").y.count().tolist() == [0, 12]
    assert tracks.iloc[-1].tolist() == [1, 11, 11, 23]


def test_trackmates_exported_xml(read_content, two_tracks):
    detection = '<detection t="{frame}" x="{x}" y="{y}" z="0"/>'
    body = write_paths(detection, "<particle>", "</particle>")
    text = f'<Tracks spaceUnits="µm" frameInterval="60" timeUnits="ms">{body}</Tracks>'
    tracks = read_content(text)
    pd.testing.assert_frame_equal(tracks, two_tracks.assign(track=two_tracks.track - 1))
    assert calibration_of(tracks) == (60, "µm", "ms")


def test_trackmates_session_is_cut_at_a_split_and_keeps_its_filter(read_content):
    model = ""
    for spot, frame in enumerate([0, 1, 2, 2, 3, 3, 0, 1, 5]):
        model += f'<Spot ID="{spot}" FRAME="{frame}" POSITION_T="{2 * frame}" '
        model += f'POSITION_X="{spot}" POSITION_Y="1"/>'
    edges_by_track = {4: [(0, 1), (1, 2), (3, 1), (2, 4), (3, 5)], 7: [(6, 7)]}
    for track, edges in edges_by_track.items():
        links = "".join(f'<Edge SPOT_SOURCE_ID="{a}" SPOT_TARGET_ID="{b}"/>' for a, b in edges)
        model += f'<Track TRACK_ID="{track}">{links}</Track>'
    model += '<FilteredTracks><TrackID TRACK_ID="4"/></FilteredTracks>'

    tracks = read_content(f"<TrackMate><Model>{model}</Model></TrackMate>")
    spots_by_segment = tracks.groupby("track").x.agg(list).to_dict()
    assert spots_by_segment == {"4/1": [0, 1], "4/2": [2, 4], "4/3": [3, 5]}
    assert tracks.attrs["dt"] == 2
    assert tracks.attrs["n_cut"] == 1
    assert sum(tracks.attrs["dropped"].values()) == 3


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    ("table", "header"),
    [
        ("Tracks", "LABEL,TRACK_INDEX,TRACK_ID,NUMBER_SPOTS,TRACK_START,TRACK_X_LOCATION"),
        ("Edges", "LABEL,TRACK_ID,SPOT_SOURCE_ID,SPOT_TARGET_ID,EDGE_TIME,EDGE_X_LOCATION"),
    ],
)
def test_trackmates_other_tables_point_to_the_spots_table(read_content, table, header, separator):
    text = f"{header}\n,,,,(sec),(micron)\nTrack_0,0,0,12,0.5,3.25\n"
    with pytest.raises(ValueError, match=f"{table} table.*Export the Spots table"):
        read_content(text.replace(",", separator))
