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
