import numpy as np
import pandas as pd
import pytest

from anodiff.io.cleaning.clean import prepare
from anodiff.tracks.units import Calibration

FRAMES = np.arange(60)


def film(times, heading="time", frames=None):
    """Return a table of tracks, one for each row of times, whose x is the point's number."""
    times = np.atleast_2d(times)
    track, x = np.indices(times.shape).reshape(2, -1)
    table = pd.DataFrame({"track": track, "x": x, heading: times.ravel()})
    return (table if frames is None else table.assign(frame=frames[x])).to_csv(index=False)


def calibration(tracks):
    return tracks.attrs["dt"], tracks.attrs["time_unit"]


@pytest.mark.parametrize("rate", [24, 30, 45, 60, 70, 75, 100])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_rounded_times_give_the_true_rate_and_the_true_gaps(opened, rate, missing):
    frames = np.flatnonzero(np.random.default_rng(rate).random(400) >= missing)
    tracks = opened(film(np.round(frames / rate, 2)))
    assert np.diff(tracks.frame).tolist() == np.diff(frames).tolist()
    assert tracks.attrs["dt"] == pytest.approx(1 / rate, rel=2e-3)


def test_short_tracks_share_the_films_rounded_clock(opened):
    tracks = opened(film(np.round((np.arange(0, 200, 2)[:, None] + np.arange(3)) / 60, 2)))
    assert tracks.groupby("track").frame.diff().max() == 1
    assert tracks.attrs["dt"] == pytest.approx(1 / 60, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("missing", [0, 0.05])
def test_jittered_times(opened, seed, missing):
    rng = np.random.default_rng(seed)
    frames = np.flatnonzero(rng.random(200) >= missing)
    text = film(10 * frames + rng.uniform(-3, 3, (6, len(frames))), "time (ms)")
    tracks = opened(text)
    assert tracks.groupby("track").frame.diff().dropna().tolist() == 6 * np.diff(frames).tolist()
    assert calibration(tracks) == (pytest.approx(10, rel=3e-3), "ms")
    assert calibration(given := opened(text, dt=0.01)) == (0.01, "s")
    assert given.frame.equals(tracks.frame)


def test_a_clock_that_wanders_is_counted_step_by_step(opened):
    tracks = opened(film(np.random.default_rng(0).normal(27.8, 1.5, 2000).cumsum()))
    assert set(np.diff(tracks.frame)) == {1}


@pytest.mark.parametrize("frames", [None, FRAMES])
@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%X"],
)
def test_clock_times_across_midnight(opened, style, frames):
    times = pd.date_range("2026-03-04 23:50", periods=60, freq="30s").strftime(style)
    tracks = opened(film(times, frames=frames))
    assert calibration(tracks) == (30, "s")
    assert tracks.frame.tolist() == tracks.x.tolist() == FRAMES.tolist()


def test_minutes_and_seconds_need_their_fraction(opened):
    assert calibration(opened(film(["00:59.5", "01:00.0", "01:00.5"]))) == (0.5, "s")
    with pytest.raises(ValueError, match="h:mm:ss"):
        opened(film(["00:58", "00:59", "01:00"]))


@pytest.mark.parametrize(
    ("heading", "step", "frames", "dt", "expected"),
    [
        ("time (ms)", 10, FRAMES, 0.02, (0.02, "s")),  # a correction
        ("time (ms)", 10, FRAMES, 10, (10, "ms")),  # in the file's own unit
        ("time (ms)", 10, None, 10, (10, "ms")),
        ("time \uff08min\uff09", 2, None, 120, (120, "s")),
        ("time (min)", 2, None, 120, (120, "s")),
        ("time", 10, None, 0.01, (0.01, None)),
        ("t", 1, None, 0.05, (0.05, None)),  # these times count frames
        ("mass", 1, FRAMES, 0.05, (0.05, "s")),
    ],
)
def test_dt_is_in_seconds_unless_the_times_show_otherwise(
    opened, heading, step, frames, dt, expected
):
    tracks = opened(film(step * FRAMES, heading, frames), dt=dt)
    assert calibration(tracks) == expected
    assert tracks.frame.tolist() == FRAMES.tolist()


def test_uneven_times_go_to_the_nearest_frame_in_either_unit(opened):
    text = film([0, 21, 69, 130], "time (ms)")
    for dt, unit in ((0.01, "s"), (10, "ms")):
        tracks = opened(text, dt=dt)
        assert (tracks.frame.tolist(), calibration(tracks)) == ([0, 2, 7, 13], (dt, unit))


@pytest.mark.parametrize("dt", [0.05, 0.2, 5])
def test_a_dt_at_odds_with_the_only_clock_is_refused(opened, dt):
    with pytest.raises(ValueError, match=r"times advance by 0\.1 s"):
        opened(film(0.1 * FRAMES, "time (s)"), dt=dt)


@pytest.mark.parametrize(
    "times",
    [
        np.where(FRAMES < 30, 0.1, 1.0).cumsum(),
        np.outer([0.1, 0.125], FRAMES),
        0.1 * FRAMES + 5 * (FRAMES > 40),
        -0.1 * FRAMES,
    ],
    ids=["two rates", "a rate for each track", "a pause", "backwards"],
)
def test_times_at_odds_with_the_frames_are_refused(opened, times):
    text = film(times, frames=FRAMES)
    for dt in (None, 0.1):
        with pytest.raises(ValueError, match="times and the frames disagree"):
            opened(text, dt=dt)
    assert calibration(opened(text, columns={"time": None}, dt=0.1)) == (0.1, "s")


def test_two_rates_can_be_read_by_their_times_if_one_divides_the_other(opened):
    text = film([0, 0.1, 0.2, 1.2, 2.2], frames=FRAMES)
    assert opened(text, columns={"frame": None}).frame.tolist() == [0, 1, 2, 12, 22]
    tracks = opened(film(np.outer([0.1, 0.15], FRAMES)))
    errors = 1 - np.array([5.9, 8.85]) / tracks.attrs["dt"] / tracks.frame[[59, 119]]
    assert tracks.attrs["time_error"] == pytest.approx(abs(errors).mean(), rel=0.1)


def test_times_coarser_than_the_frames_still_give_their_rate(opened):
    frames = np.arange(1000)
    tracks = opened(film(frames // 10, frames=frames))
    assert tracks.attrs["dt"] == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("header", ["frame,x,T (°C)", "frame,x,T [K]", "frame,x,T\n,um,°C"])
def test_a_temperature_is_no_time(opened, header):
    tracks = opened(f"{header}\n0,1,21.0\n1,2,21.1\n")
    assert calibration(tracks) == (None, None) and tracks.iloc[:, 3].tolist() == [21, 21.1]


@pytest.mark.parametrize(
    ("step", "dt", "doubt"), [(1, None, True), (2, None, False), (1, 1, False)]
)
def test_trackmates_one_second_is_in_doubt(opened, step, dt, doubt):
    text = f"TRACK_ID,POSITION_X,POSITION_T,FRAME\n,(pixel),(sec),\n0,5,0,0\n0,6,{step},1\n"
    attrs = opened(text, dt=dt).attrs
    assert (attrs["dt"], attrs["dt_in_doubt"]) == (step, doubt)
    assert Calibration.from_attrs(attrs).dt == (None if doubt else step)
    assert not opened(film(FRAMES, "time (s)")).attrs["dt_in_doubt"]


def test_rounded_times_too_few_to_show_their_rate_are_uneven_without_dt(opened):
    text = film(np.round(np.arange(10) / 60, 2))
    assert (opened(text).frame * opened(text).attrs["dt"]).max() == pytest.approx(0.15)
    assert opened(text, dt=1 / 60).frame.tolist() == list(range(10))
    assert opened(film(np.round(np.arange(10) / 75, 2)), dt=1 / 75).frame.max() == 9


UNEVEN = {
    "repeated attempts": lambda rng, n: rng.geometric(0.55, n) + rng.uniform(0, 0.15, n),
    "exponential": lambda rng, n: rng.exponential(2, n),
    "uniform": lambda rng, n: rng.uniform(0.5, 4, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 0.5, n),
}


@pytest.mark.parametrize("law", UNEVEN)
def test_uneven_times_keep_every_point_and_the_diffusivity(opened, rng, law):
    gaps = 2e-4 * UNEVEN[law](rng, (60, 100))
    x, y = np.cumsum(np.sqrt(2 * 0.5 * gaps) * rng.normal(size=(2, *gaps.shape)), axis=-1)
    times = gaps.cumsum(axis=1) + 3 * np.arange(60)[:, None]
    columns = {"tid": np.arange(60).repeat(100), "time (s)": times, "x (um)": x + 9, "y (um)": y}
    tracks = opened(pd.DataFrame({k: v.ravel() for k, v in columns.items()}).to_csv(index=False))
    taken = tracks.attrs["dt"] * np.diff(tracks.frame.to_numpy().reshape(60, 100))
    error = np.mean(abs(taken - gaps[:, 1:]) / np.maximum(taken, gaps[:, 1:]))
    assert taken.min() > 0 and tracks.attrs["time_error"] == pytest.approx(error) and error < 0.1
    (finding,) = prepare(tracks).findings
    assert f"{error:.1%}" in str(finding)
    assert np.mean(np.diff(x) ** 2 / taken) == pytest.approx(2 * 0.5, rel=0.05)


@pytest.mark.parametrize("minutes", [-20, 1, 30, 50, 59 * 60 + 10])
def test_an_extra_point_among_hourly_ones_is_dropped_only_if_dt_leaves_no_room(opened, minutes):
    text = film(np.append(3600 * FRAMES, 60 * minutes), "time (s)")
    tracks = opened(text, dt=3600)
    assert tracks.x.tolist() == np.cumsum(tracks.frame.diff().fillna(0)).tolist() == [*FRAMES]
    assert tracks.attrs["dropped"] == {"between two frames": 1} and tracks.attrs["dt"] == 3600
    assert len(opened(text)) == 61


def test_trackmates_interval_in_frames_is_no_interval(opened):
    spots = '<particle><detection t="0" x="1" y="2"/><detection t="1" x="2" y="3"/></particle>'
    text = f'<Tracks spaceUnits="micron" frameInterval="0.001" timeUnits="frame">{spots}</Tracks>'
    scale = Calibration.from_attrs(opened(text).attrs)
    assert (scale.interval, scale.time) == (1, "frame")
    assert opened(text.replace('"frame"', '"sec"')).attrs["dt"] == 0.001
