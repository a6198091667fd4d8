"""Frames and intervals, from columns of frames, times and timestamps."""

import numpy as np
import pandas as pd
import pytest

from anodiff.io.cleaning.clean import prepare
from anodiff.tracks.units import Calibration

FRAMES = np.arange(60)


def table_text(times, heading="time", frames=None):
    """Write a table with one track for each row of `times`. Its x counts the points of a track."""
    times = np.atleast_2d(times)
    track, x = np.indices(times.shape).reshape(2, -1)
    table = pd.DataFrame({"track": track, "x": x, heading: times.ravel()})
    if frames is not None:
        table["frame"] = frames[x]
    return table.to_csv(index=False)


def interval_and_unit(tracks):
    return tracks.attrs["dt"], tracks.attrs["time_unit"]


@pytest.mark.parametrize("rate", [24, 30, 45, 60, 70, 75, 100])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_rounded_times_give_the_true_rate_and_the_true_gaps(read_content, rate, missing_fraction):
    frames = np.flatnonzero(np.random.default_rng(rate).random(400) >= missing_fraction)
    tracks = read_content(table_text(np.round(frames / rate, 2)))
    assert np.diff(tracks.frame).tolist() == np.diff(frames).tolist()
    assert tracks.attrs["dt"] == pytest.approx(1 / rate, rel=2e-3)


def test_rounding_errors_do_not_add_up_along_a_track(read_content):
    frames = np.delete(np.arange(3000), [7, 500, 501])
    rows = "".join(f"a,{frame / 30:.2f},{frame}\n" for frame in frames)
    tracks = read_content("id,t,x\n" + rows)
    assert tracks.frame.tolist() == frames.tolist()
    assert tracks.attrs["dt"] == pytest.approx(1 / 30, rel=1e-3)


def test_short_tracks_together_reveal_the_rate_of_rounded_times(read_content):
    frames = np.arange(0, 200, 2)[:, None] + np.arange(3)
    tracks = read_content(table_text(np.round(frames / 60, 2)))
    assert tracks.groupby("track").frame.diff().max() == 1
    assert tracks.attrs["dt"] == pytest.approx(1 / 60, rel=0.01)


def test_too_few_rounded_times_need_dt_to_show_their_rate(read_content):
    text = table_text(np.round(np.arange(10) / 60, 2))
    as_written = read_content(text)
    assert as_written.frame.max() * as_written.attrs["dt"] == pytest.approx(0.15)
    assert read_content(text, dt=1 / 60).frame.tolist() == list(range(10))

    text = table_text(np.round(np.arange(10) / 75, 2))
    assert read_content(text, dt=1 / 75).frame.max() == 9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("missing_fraction", [0, 0.05])
def test_jittered_times(read_content, seed, missing_fraction):
    rng = np.random.default_rng(seed)
    frames = np.flatnonzero(rng.random(200) >= missing_fraction)
    jitter = rng.uniform(-3, 3, (6, len(frames)))
    text = table_text(10 * frames + jitter, "time (ms)")

    tracks = read_content(text)
    frame_counts = tracks.groupby("track").frame.diff().dropna()
    assert frame_counts.tolist() == 6 * np.diff(frames).tolist()
    assert interval_and_unit(tracks) == (pytest.approx(10, rel=3e-3), "ms")

    with_dt = read_content(text, dt=0.01)
    assert interval_and_unit(with_dt) == (0.01, "s")
    assert with_dt.frame.equals(tracks.frame)


def test_a_clock_that_wanders_is_counted_step_by_step(read_content):
    durations = np.random.default_rng(0).normal(27.8, 1.5, 2000)
    tracks = read_content(table_text(durations.cumsum()))
    assert set(np.diff(tracks.frame)) == {1}


@pytest.mark.parametrize("frames", [None, FRAMES])
@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%X"],
)
def test_timestamps_across_midnight(read_content, style, frames):
    times = pd.date_range("2026-03-04 23:50", periods=60, freq="30s").strftime(style)
    tracks = read_content(table_text(times, frames=frames))
    assert interval_and_unit(tracks) == (30, "s")
    assert tracks.frame.tolist() == tracks.x.tolist() == FRAMES.tolist()


def test_minutes_and_seconds_need_their_fraction(read_content):
    tracks = read_content(table_text(["00:59.5", "01:00.0", "01:00.5"]))
    assert interval_and_unit(tracks) == (0.5, "s")
    with pytest.raises(ValueError, match="h:mm:ss"):
        read_content(table_text(["00:58", "00:59", "01:00"]))


@pytest.mark.parametrize(
    ("heading", "interval", "frames", "dt", "expected"),
    [
        ("time (ms)", 10, FRAMES, 0.02, (0.02, "s")),  # dt corrects the file.
        ("time (ms)", 10, FRAMES, 10, (10, "ms")),  # dt is in the file's own unit.
        ("time (ms)", 10, None, 10, (10, "ms")),
        ("time \uff08min\uff09", 2, None, 120, (120, "s")),
        ("time (min)", 2, None, 120, (120, "s")),
        ("time", 10, None, 0.01, (0.01, None)),
        ("t", 1, None, 0.05, (0.05, None)),  # These times count frames.
        ("mass", 1, FRAMES, 0.05, (0.05, "s")),
    ],
)
def test_dt_is_in_seconds_unless_the_times_show_otherwise(
    read_content, heading, interval, frames, dt, expected
):
    tracks = read_content(table_text(interval * FRAMES, heading, frames), dt=dt)
    assert interval_and_unit(tracks) == expected
    assert tracks.frame.tolist() == FRAMES.tolist()


@pytest.mark.parametrize(("dt", "unit"), [(0.01, "s"), (10, "ms")])
def test_uneven_times_go_to_the_nearest_frame_in_either_unit(read_content, dt, unit):
    tracks = read_content(table_text([0, 21, 69, 130], "time (ms)"), dt=dt)
    assert tracks.frame.tolist() == [0, 2, 7, 13]
    assert interval_and_unit(tracks) == (dt, unit)


@pytest.mark.parametrize("dt", [0.05, 0.2, 5])
def test_a_dt_that_contradicts_the_times_is_refused(read_content, dt):
    with pytest.raises(ValueError, match=r"times advance by 0\.1 s"):
        read_content(table_text(0.1 * FRAMES, "time (s)"), dt=dt)


@pytest.mark.parametrize(
    "times",
    [
        np.where(FRAMES < 30, 0.1, 1.0).cumsum(),
        np.outer([0.1, 0.125], FRAMES),
        0.1 * FRAMES + np.where(FRAMES > 40, 5, 0),
        -0.1 * FRAMES,
    ],
    ids=["two rates", "a rate for each track", "a pause", "backwards"],
)
def test_times_that_contradict_the_frames_are_refused(read_content, times):
    text = table_text(times, frames=FRAMES)
    for dt in (None, 0.1):
        with pytest.raises(ValueError, match="times and the frames disagree"):
            read_content(text, dt=dt)
    by_frames = read_content(text, columns={"time": None}, dt=0.1)
    assert interval_and_unit(by_frames) == (0.1, "s")


def test_two_rates_can_be_read_by_their_times_if_one_divides_the_other(read_content):
    text = table_text([0, 0.1, 0.2, 1.2, 2.2], frames=FRAMES)
    assert read_content(text, columns={"frame": None}).frame.tolist() == [0, 1, 2, 12, 22]


def test_two_other_rates_go_on_a_grid_whose_error_is_reported(read_content):
    times = np.outer([0.1, 0.15], FRAMES)
    tracks = read_content(table_text(times))
    last_frames = tracks.groupby("track").frame.last()
    errors = 1 - times[:, -1] / (tracks.attrs["dt"] * last_frames)
    assert tracks.attrs["time_error"] == pytest.approx(abs(errors).mean(), rel=0.1)


def test_times_coarser_than_the_frames_still_give_their_rate(read_content):
    frames = np.arange(1000)
    tracks = read_content(table_text(frames // 10, frames=frames))
    assert tracks.attrs["dt"] == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("header", ["frame,x,T (°C)", "frame,x,T [K]", "frame,x,T\n,um,°C"])
def test_a_temperature_is_not_a_time(read_content, header):
    tracks = read_content(f"{header}\n0,1,21.0\n1,2,21.1\n")
    assert interval_and_unit(tracks) == (None, None)
    assert tracks.iloc[:, 3].tolist() == [21, 21.1]


@pytest.mark.parametrize(
    ("interval", "dt", "may_be_default"), [(1, None, True), (2, None, False), (1, 1, False)]
)
def test_trackmates_interval_of_one_second_may_be_its_default(
    read_content, interval, dt, may_be_default
):
    text = f"TRACK_ID,POSITION_X,POSITION_T,FRAME\n,(pixel),(sec),\n0,5,0,0\n0,6,{interval},1\n"
    attrs = read_content(text, dt=dt).attrs
    assert attrs["dt"] == interval
    assert attrs["dt_in_doubt"] is may_be_default
    assert Calibration.from_attrs(attrs).dt == (None if may_be_default else interval)


def test_an_interval_of_one_second_from_another_program_is_trusted(read_content):
    assert not read_content(table_text(FRAMES, "time (s)")).attrs["dt_in_doubt"]


def test_trackmates_interval_in_frames_is_ignored(read_content):
    spots = '<particle><detection t="0" x="1" y="2"/><detection t="1" x="2" y="3"/></particle>'
    text = f'<Tracks spaceUnits="micron" frameInterval="0.001" timeUnits="frame">{spots}</Tracks>'
    calibration = Calibration.from_attrs(read_content(text).attrs)
    assert calibration.interval == 1
    assert calibration.time == "frame"
    assert read_content(text.replace('"frame"', '"sec"')).attrs["dt"] == 0.001


UNEVEN_DURATIONS = {
    "repeated attempts": lambda rng, size: rng.geometric(0.55, size) + rng.uniform(0, 0.15, size),
    "exponential": lambda rng, size: rng.exponential(2, size),
    "uniform": lambda rng, size: rng.uniform(0.5, 4, size),
    "lognormal": lambda rng, size: rng.lognormal(0, 0.5, size),
}


@pytest.mark.parametrize("distribution", UNEVEN_DURATIONS)
def test_uneven_times_keep_every_point_and_the_diffusivity(read_content, rng, distribution):
    n_tracks = 60
    n_points = 100
    diffusivity = 0.5
    durations = 2e-4 * UNEVEN_DURATIONS[distribution](rng, (n_tracks, n_points))
    steps = np.sqrt(2 * diffusivity * durations) * rng.normal(size=(2, n_tracks, n_points))
    x, y = steps.cumsum(axis=-1)
    times = durations.cumsum(axis=1) + 3 * np.arange(n_tracks)[:, None]
    table = pd.DataFrame(
        {
            "tid": np.arange(n_tracks).repeat(n_points),
            "time (s)": times.ravel(),
            "x (um)": x.ravel() + 9,
            "y (um)": y.ravel(),
        }
    )
    tracks = read_content(table.to_csv(index=False))

    true_durations = durations[:, 1:]
    frames = tracks.frame.to_numpy().reshape(n_tracks, n_points)
    gridded = tracks.attrs["dt"] * np.diff(frames)
    error = np.mean(abs(gridded - true_durations) / np.maximum(gridded, true_durations))
    assert gridded.min() > 0
    assert tracks.attrs["time_error"] == pytest.approx(error)
    assert error < 0.1
    assert np.mean(np.diff(x) ** 2 / gridded) == pytest.approx(2 * diffusivity, rel=0.05)

    (finding,) = prepare(tracks).findings
    assert f"{error:.1%}" in str(finding)


@pytest.mark.parametrize("minutes", [-20, 1, 30, 50, 59 * 60 + 10])
def test_an_extra_point_among_hourly_ones_is_dropped_only_if_dt_is_given(read_content, minutes):
    text = table_text(np.append(3600 * FRAMES, 60 * minutes), "time (s)")
    tracks = read_content(text, dt=3600)
    assert tracks.x.tolist() == FRAMES.tolist()
    assert (tracks.frame - tracks.frame[0]).tolist() == FRAMES.tolist()
    assert tracks.attrs["dropped"] == {"between two frames": 1}
    assert tracks.attrs["dt"] == 3600
    assert len(read_content(text)) == 61
