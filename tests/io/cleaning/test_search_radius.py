import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import cleaning_findings


def has_radius(tracks):
    return "search_radius" in cleaning_findings(tracks)


def truncated_tracks(rng, drift):
    """Return tracks from a tracker that links only the steps shorter than 2.5."""
    steps = rng.normal(size=(6000, 2)) + drift
    linked = steps[np.hypot(*steps.T) < 2.5]
    steps = linked[:4000].reshape(200, 20, 2)
    return steps.cumsum(axis=1) + rng.uniform(50, 900, (200, 1, 2))


@pytest.mark.parametrize("drift", [0, 0.5])
def test_the_radius_is_measured_before_the_drift_is_removed(rng, drift):
    tracks = truncated_tracks(rng, drift)
    tracks[rng.random((200, 20)) < 0.05] = -1
    cleaned = prepare(tracks)
    assert cleaned.search_radius == pytest.approx(2.5, abs=0.02)

    reported = [values["radius"] for code, values in cleaned.findings if code == "search_radius"]
    assert reported == [cleaned.search_radius]


def test_untruncated_steps_show_no_radius(rng):
    gaussian = rng.normal(size=(2000, 4, 2))
    whole_pixels = (0.5 * gaussian).round()
    unequal = gaussian * rng.lognormal(size=(2000, 1, 1))
    for steps in (gaussian, whole_pixels, unequal):
        assert not has_radius(steps.cumsum(axis=1))

    for dim in [1, 2, 3] * 15:
        assert not has_radius(rng.normal(size=(40, 20, dim)).cumsum(axis=1))


def test_neither_placeholders_nor_cuts_are_taken_for_a_radius(rng):
    steps = rng.normal(size=(300, 100, 2))
    is_absent = rng.random((300, 100, 1)) < 0.2
    with_placeholders = np.where(is_absent, -1, 300 + steps.cumsum(axis=1))
    assert not has_radius(with_placeholders)

    is_wrong = rng.random((300, 100, 1)) < 0.04
    wrong_links = is_wrong * rng.normal(0, 6, steps.shape)
    assert not has_radius((steps + wrong_links).cumsum(axis=1))
