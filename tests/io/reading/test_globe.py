import numpy as np
import pandas as pd
import pytest


def great_circle_steps(longitude, latitude):
    """Return the distances in metres between successive points, which are given in degrees."""
    east, north = np.radians([longitude, latitude])
    on_sphere = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    chords = np.linalg.norm(np.diff(on_sphere), axis=0)
    return 2 * 6.371e6 * np.arcsin(chords / 2)


@pytest.mark.parametrize("start", [(10, 60), (179.99, -35), (-70, 0)])
@pytest.mark.parametrize("columns", [None, {"x": "location-long", "y": "location-lat"}])
def test_steps_are_as_long_as_great_circles(read_content, rng, start, columns):
    longitude, latitude = (start + rng.normal(0, 0.2, (40, 2)).cumsum(axis=0)).T
    table = pd.DataFrame({"id": np.arange(40) // 20, "frame": range(40)})
    table["location-lat"] = latitude
    table["location-long"] = (longitude + 180) % 360 - 180
    tracks = read_content(table.to_csv(index=False), columns=columns)

    within_track = np.diff(table["id"]) == 0
    steps = np.hypot(np.diff(tracks.x), np.diff(tracks.y))
    arcs = great_circle_steps(longitude, latitude)
    assert steps[within_track] == pytest.approx(arcs[within_track], rel=1e-4)
    assert tracks.attrs["space_unit"] == "m"
    assert tracks["location-lat"][0] == pytest.approx(latitude[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("frame,lon,lat\n0,10,120\n", "at most 90"), ("frame,lon\n0,10\n", "needs a latitude")],
)
def test_impossible_coordinates_are_refused(read_content, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_content(text)


def table_text(longitude, latitude, track=0):
    table = pd.DataFrame({"track": track, "lon": longitude, "lat": latitude})
    table["frame"] = table.groupby("track").cumcount()
    return table.to_csv(index=False)


@pytest.mark.parametrize("corner", [(-3, 52), (176, -40)])
def test_a_closed_loop_has_no_net_displacement(read_content, corner):
    longitude = corner[0] + np.array([0, 4, 8, 8, 8, 4, 0, 0, 0])
    latitude = corner[1] + np.array([0, 0, 0, 3, 6, 6, 6, 3, 0])
    tracks = read_content(table_text((longitude + 180) % 360 - 180, latitude))

    positions = tracks[["x", "y"]].to_numpy()
    assert np.array_equal(positions[-1], positions[0])
    steps = np.diff(positions, axis=0)
    arcs = great_circle_steps(longitude, latitude)
    assert np.linalg.norm(steps, axis=1) == pytest.approx(arcs, rel=2e-3)
    assert steps[0, 0] > 0.99 * arcs[0]  # The first step goes east,
    assert steps[2, 1] > 0.99 * arcs[2]  # and the third goes north.


def test_nearby_tracks_meet_at_the_same_position(read_content):
    text = table_text([10.0, 10.3, 10.6, 10.3], [60.0, 60.1, 60.4, 60.1], track=[1, 1, 2, 2])
    positions = read_content(text)[["x", "y"]].to_numpy()
    assert np.array_equal(positions[1], positions[3])


def test_tracks_on_different_continents_keep_their_steps(read_content):
    longitude = [10.0, 10.1, -120.0, -120.1]
    latitude = [60.0, 60.1, -30.0, -30.2]
    tracks = read_content(table_text(longitude, latitude, track=[1, 1, 2, 2]))
    steps = np.hypot(np.diff(tracks.x), np.diff(tracks.y))
    assert steps[::2] == pytest.approx(great_circle_steps(longitude, latitude)[::2], rel=1e-5)


def test_a_track_that_no_map_can_hold_gives_a_warning(read_content):
    # This circle is 40 degrees from the pole, where c / sin(c) is 1.086.
    with pytest.warns(UserWarning, match=r"lengthens it by 8\.6%"):
        read_content(table_text(np.arange(-180, 180), -50))
