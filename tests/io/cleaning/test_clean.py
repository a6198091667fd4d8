import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from anodiff.tracks.findings import note
from benchmarks.cleaning import MOTIONS, changed, films, mislink


def brownian(rng, n_tracks=40, n_points=100, dim=2):
    """Steps of 0.1, so that K is 0.005 a frame."""
    steps = 0.1 * rng.normal(size=(n_tracks, n_points, dim))
    return steps.cumsum(axis=1) + rng.uniform(10, 30, (n_tracks, 1, dim))


def found(tracks, **options):
    return {finding.code: finding.values for finding in prepare(tracks, **options).findings}


def as_given(tracks):
    """Undo the canonical order."""
    return tracks.take(np.argsort(tracks.places))


def step_variance(tracks):
    pieces = tracks.split_at_cuts()[0]
    return np.mean(np.diff(pieces.positions, axis=0)[pieces.intervals[:-1] == 1] ** 2)


@pytest.fixture
def spoilt(rng):
    tracks = brownian(rng) + np.arange(100)[:, None] * [0.03, 0.04]
    tracks[0, 50:] += 5
    tracks[1, 20] += 5
    tracks[2, [0, 30, 31, 99]] = 0
    return tracks


def test_every_fault_is_mended_and_counted(spoilt):
    findings = found(spoilt, dt=0.1)
    assert 0.4 < findings["drift"].pop("low") < 0.5 < findings["drift"].pop("high") < 0.6
    assert findings == {
        "absent": {"count": 4, "position": "(0, 0)"},
        "leaps": {"count": 1},
        "jumps": {"count": 1, "n_tracks": 1},
        "drift": {"speed": pytest.approx(0.5, rel=0.1), "unit": "length unit/s"},
    }
    tracks = as_given(prepare(spoilt))
    assert step_variance(tracks) == pytest.approx(0.01, rel=0.05)
    assert tracks.n_points[:4].tolist() == [100, 99, 96, 100]
    assert np.flatnonzero(tracks.cuts).tolist() == [50]
    assert "4 points at (0, 0)" in note(tracks.findings)


@pytest.mark.parametrize("function", [anodiff.fit_fbm, anodiff.classify])
def test_results_are_cleaned_unless_that_is_turned_off(spoilt, function):
    result, raw = function(spoilt), function(spoilt, clean=False)
    first = [codes.split("; ")[0] for codes in result.findings[:4]]
    assert first == ["cut", "leap_dropped", "absent_dropped", "drift_removed"]
    assert len(result) == 40 and len(result.attrs["findings"]) == 4 and not raw.attrs["findings"]
    assert abs(result.alpha.median() - 1) < 0.1 and raw.alpha.median() > 1.2


@pytest.mark.parametrize(
    ("clean", "codes"),
    [
        (False, set()),
        (["absent"], {"absent"}),
        ("drift", {"drift"}),
        ({"absent", "jumps"}, {"absent", "jumps", "leaps"}),
    ],
)
def test_each_step_can_be_chosen(spoilt, clean, codes):
    assert set(found(spoilt, clean=clean)) == codes


@pytest.mark.parametrize("clean", [["drifts"], None, 1, {"drift": False}, [["drift"]]])
def test_a_wrong_choice_is_refused(clean):
    with pytest.raises(ValueError, match="clean must be"):
        prepare([], clean=clean)


def test_tracks_are_cleaned_only_once(spoilt):
    assert not prepare(prepare(spoilt, clean=False)).findings
    once = prepare(spoilt)
    assert prepare(once).findings == once.findings and prepare(once, 2).calibration.dt == 2


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("value", [0, -1, -999, 65535])
@pytest.mark.parametrize("where", ["scattered", "before", "after"])
def test_stand_ins_are_dropped(rng, dim, value, where):
    tracks, frames = brownian(rng, 10, dim=dim), np.arange(100)
    absent = {"before": frames < 30, "after": frames > 10}.get(where, rng.random(100) < 0.5)
    tracks[:, absent] = value
    assert (prepare(tracks).n_points == np.sum(~absent)).all()


def test_a_start_at_the_origin_stays_when_stand_ins_go():
    tracks = anodiff.simulate("fbm", 1, 400, n_tracks=20, dim=2, rng=0)
    tracks[:, 300] = 0
    assert found(tracks)["absent"]["count"] == 20


@given(st.sampled_from(["ctrw", "attm", "sbm"]), st.floats(0.1, 1), st.integers(1, 3), st.data())
def test_simulated_tracks_have_no_stand_ins(model, alpha, dim, data):
    seed, n_tracks = data.draw(st.integers(0, 999)), data.draw(st.sampled_from([1, 30]))
    tracks = anodiff.simulate(model, alpha, 200, n_tracks=n_tracks, dim=dim, rng=seed)
    assert not found(tracks, clean="absent")


@pytest.mark.parametrize("shape", ["long", "short"])
@pytest.mark.parametrize("name", MOTIONS)
def test_a_motion_keeps_its_own_steps_and_loses_wrong_links(rng, name, shape):
    tracks = next(films(MOTIONS[name], shape, rng))
    assert changed(tracks).any(axis=1).mean() < 0.01 and not found(tracks, clean="drift")
    # A wrong link cannot be told from a hop, nor from a step of a far faster track.
    if not name.startswith("CTRW") and "unrelated" not in name:
        linked, wrong = mislink(tracks, rng)
        assert changed(linked)[wrong].mean() > 0.85


def test_the_benchmarks_tracks_are_left_alone():
    for dim in (1, 2, 3):
        assert not found(anodiff.benchmark_tracks(300, dim=dim, rng=dim).tracks)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("width", [1, 3])
def test_a_periodic_box_is_unwrapped(rng, width, dim):
    tracks = brownian(rng, 60, 100, dim)
    cleaned = as_given(prepare(tracks % width))
    steps = np.diff(cleaned.positions.reshape(tracks.shape), axis=1)
    assert np.allclose(steps, np.diff(tracks, axis=1), atol=0.01)
    assert [finding.code for finding in cleaned.findings] == ["periodic_box"]


def test_steps_across_a_small_field_are_no_box(rng):
    noise = rng.normal(size=(1, 20_000, 2))
    two_traps = 0.01 * noise + (rng.random(noise.shape) < 0.05).cumsum(axis=1) % 2
    for tracks in (noise, noise[:, :30], (0.22 * noise).round(), two_traps):
        assert "periodic_box" not in found(tracks)


def test_a_cut_track_is_fitted_from_all_its_pieces(rng):
    whole = brownian(rng, 30, 200)
    broken = whole + 5 * (np.arange(200) >= 100)[:, None] * rng.choice([-1, 1], (30, 1, 2))
    for function in (anodiff.fit_fbm, anodiff.classify):
        expected, result = function(whole), function(broken)
        assert result.findings.str.contains("cut").all()
        assert (result.alpha - expected.alpha).abs().median() < 0.03
        widths = [(fit.alpha_high - fit.alpha_low).mean() for fit in (expected, result)]
        assert widths[1] < 1.1 * widths[0]
    fits = anodiff.fit_fbm(broken, noise=0, exposure=0)
    assert fits.diffusivity.mean() == pytest.approx(0.005, rel=0.05)


@given(st.floats(-9, 9))
def test_the_unit_does_not_matter(power):
    tracks = mislink(10 * brownian(np.random.default_rng(0), 10), np.random.default_rng(1))[0]
    assert changed(tracks).any() and np.array_equal(changed(tracks * 10**power), changed(tracks))


def test_a_wandering_stage_is_followed_whatever_one_wild_track_does(rng):
    still = brownian(rng)
    tracks = still + 0.2 * rng.normal(size=(100, 2)).cumsum(axis=0)
    tracks[0] *= 1000
    steps = np.diff(as_given(prepare(tracks)).positions.reshape(still.shape) - still, axis=1)
    assert steps[1:].std() < 0.03


def test_a_track_that_does_not_share_the_drift_is_left_alone(rng):
    tracks = brownian(rng) + 0.1 * np.arange(100)[:, None]
    tracks[0] = 1e-4 * brownian(rng)[0]
    cleaned = as_given(prepare(tracks))
    assert np.array_equal(cleaned.positions[:100], tracks[0])
    assert cleaned.codes[:2].tolist() == ["", "drift_removed"]


def test_tracks_that_only_drift_are_left_exactly_still(rng):
    cleaned = prepare(rng.uniform(5, 30, (30, 1, 2)) + np.arange(30)[:, None] * [0.1, 0.05])
    assert not cleaned.moves().any() and set(cleaned.codes) == {"drift_removed"}


def test_each_movie_has_its_own_drift(rng):
    line = 0.1 * np.arange(100)[:, None]
    tracks = prepare([as_table(brownian(rng, 20) + sign * line) for sign in (1, -1)])
    assert len(tracks) == 40 and step_variance(tracks) == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("heading", ["Scene", "series_no", "movie number"])
def test_a_movie_need_not_restart_the_numbers_to_have_its_own_drift(rng, heading):
    sign = np.repeat([1, -1], 20)[:, None, None]
    table = as_table(brownian(rng) + sign * 0.1 * np.arange(100)[:, None])
    tracks = prepare(table.assign(**{heading: table.track // 20}))
    assert step_variance(tracks) == pytest.approx(0.01, rel=0.05)


def test_an_interval_from_the_caller_ends_the_doubt_about_the_files(rng):
    table = as_table(brownian(rng, 2))
    table.attrs = {"dt": 1.0, "time_unit": "sec", "dt_in_doubt": True}
    assert [finding.code for finding in prepare(table).findings] == ["dt_in_doubt"]
    assert not prepare(table, dt=1).findings
    table.attrs["dt"] = 0.05
    assert prepare(table).calibration.dt == 0.05 and not prepare(table).findings


def test_remove_drift_returns_the_same_table_less_the_drift(rng):
    table = as_table(brownian(rng)).assign(x=3.0, cell="a", mass=rng.random(4000))
    table = table.sample(frac=1, random_state=0)
    result = anodiff.remove_drift(table.assign(y=table.y + 0.2 * table.frame))
    pd.testing.assert_frame_equal(result.drop(columns="y"), table.drop(columns="y"))
    assert (result.y - table.y).abs().max() < 0.5
    assert result.attrs["drift_speed"] == pytest.approx(0.2, rel=0.05)


def test_a_slow_drift_shows_in_a_dozen_jittering_tracks(rng):
    tracks = anodiff.simulate("fbm", 0.4, 200, n_tracks=12, dim=2, rng=rng)
    tracks = anodiff.observe(tracks, noise=1, rng=rng)
    assert "drift" in found(tracks + np.arange(201)[:, None] * [0.03, 0]) and not found(tracks)


def test_the_largest_float_is_no_position(rng):
    tracks = brownian(rng, 2)
    tracks[0, 5] = np.finfo(np.float32).max
    assert prepare(tracks).table().n_points.tolist() == [99, 100]


def test_a_wrong_link_is_not_taken_for_a_drift(rng):
    tracks = brownian(rng, 10) + 0.1 * np.arange(100)[:, None]
    tracks[0, 50:] += 3
    speed = anodiff.remove_drift(tracks).attrs["drift_speed"]
    tracks[0, 50:] -= 3
    assert speed == pytest.approx(anodiff.remove_drift(tracks).attrs["drift_speed"], rel=0.005)


def test_a_few_tracks_keep_their_own_share_of_the_mean(rng):
    tracks = brownian(rng, 5, 400) + rng.normal(size=(400, 2)).cumsum(axis=0)
    assert step_variance(prepare(tracks)) == pytest.approx(0.01, rel=0.08)


def test_the_real_telomeres_drift_though_they_jitter_and_blink():
    drift = found(anodiff.read_tracks(anodiff.data_path("telomeres")))["drift"]
    assert (drift["speed"], drift["unit"]) == (pytest.approx(0.015, rel=0.2), "µm/s")


def test_a_step_across_a_long_gap_is_no_jump(rng):
    tracks = brownian(rng, n_points=300)
    tracks[:, 100:200] = np.nan
    assert not found(tracks)


def test_a_walk_that_rests_exactly_keeps_even_a_huge_hop():
    tracks = anodiff.simulate("ctrw", 0.9, 300, n_tracks=30, dim=2, rng=0)
    tracks[0, 20:] += 50
    assert not found(tracks)


def test_deeplabcuts_guesses_are_dropped_and_counted(rng):
    table = as_table(rng.normal(size=(3, 100, 2)).cumsum(axis=1)).sample(frac=1, random_state=0)
    unsure = rng.random(300) < 0.2
    table = table.assign(x=table.x + 9 * unsure, likelihood=np.where(unsure, 0.59, 0.6))
    assert "dropped" not in found(table)
    table.attrs["format"] = "DeepLabCut"
    assert found(table) == {"dropped": {"count": unsure.sum(), "why": "a likelihood under 0.6"}}
    assert sorted(prepare(table).rows) == np.flatnonzero(~unsure).tolist()
    assert len(prepare(table, clean=["drift"]).rows) == 300
