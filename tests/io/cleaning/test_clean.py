import numpy as np
import pytest

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from anodiff.tracks.findings import note
from benchmarks.cleaning import cleaning_findings
from tests.io.cleaning.helpers import brownian, in_input_order, steady_drift, step_variance


@pytest.fixture
def faulty(rng):
    """Drifting tracks with a wrong link, an outlier and four placeholders."""
    tracks = brownian(rng) + steady_drift([0.03, 0.04])
    tracks[0, 50:] += 5
    tracks[1, 20] += 5
    tracks[2, [0, 30, 31, 99]] = 0
    return tracks


def test_every_fault_is_corrected_and_counted(faulty):
    findings = cleaning_findings(faulty, dt=0.1)
    low = findings["drift"].pop("low")
    high = findings["drift"].pop("high")
    assert 0.4 < low < 0.5 < high < 0.6
    assert findings == {
        "absent": {"count": 4, "position": "(0, 0)"},
        "leaps": {"count": 1},
        "jumps": {"count": 1, "n_tracks": 1},
        "drift": {"speed": pytest.approx(0.5, rel=0.1), "unit": "length unit/s"},
    }

    tracks = in_input_order(prepare(faulty))
    assert step_variance(tracks) == pytest.approx(0.01, rel=0.05)
    assert tracks.n_points[:4].tolist() == [100, 99, 96, 100]
    assert np.flatnonzero(tracks.cuts).tolist() == [50]
    assert "4 points at (0, 0)" in note(tracks.findings)


@pytest.mark.parametrize("function", [anodiff.fit_fbm, anodiff.classify])
def test_results_are_cleaned_unless_that_is_turned_off(faulty, function):
    result = function(faulty)
    first_codes = [codes.split("; ")[0] for codes in result.findings[:4]]
    assert first_codes == ["cut", "leap_dropped", "absent_dropped", "drift_removed"]
    assert len(result) == 40
    assert len(result.attrs["findings"]) == 4
    assert abs(result.alpha.median() - 1) < 0.1

    raw = function(faulty, clean=False)
    assert not raw.attrs["findings"]
    assert raw.alpha.median() > 1.2


@pytest.mark.parametrize(
    ("clean", "codes"),
    [
        (False, set()),
        (["absent"], {"absent"}),
        ("drift", {"drift"}),
        ({"absent", "jumps"}, {"absent", "jumps", "leaps"}),
    ],
)
def test_each_step_can_be_chosen(faulty, clean, codes):
    assert set(cleaning_findings(faulty, clean=clean)) == codes


@pytest.mark.parametrize("clean", [["drifts"], None, 1, {"drift": False}, [["drift"]]])
def test_an_invalid_choice_is_refused(clean):
    with pytest.raises(ValueError, match="clean must be"):
        prepare([], clean=clean)


def test_tracks_are_cleaned_only_once(faulty):
    assert not prepare(prepare(faulty, clean=False)).findings

    once = prepare(faulty)
    assert prepare(once).findings == once.findings
    assert prepare(once, dt=2).calibration.dt == 2


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_benchmark_tracks_are_left_alone(dim):
    assert not cleaning_findings(anodiff.benchmark_tracks(300, dim=dim, rng=dim).tracks)


def test_giving_dt_removes_the_warning_about_the_files_interval(rng):
    table = as_table(brownian(rng, 2))
    table.attrs = {"dt": 1.0, "time_unit": "sec", "dt_in_doubt": True}
    assert [finding.code for finding in prepare(table).findings] == ["dt_in_doubt"]
    assert not prepare(table, dt=1).findings

    table.attrs["dt"] = 0.05
    assert prepare(table).calibration.dt == 0.05
    assert not prepare(table).findings
