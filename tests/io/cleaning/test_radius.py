import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare


def radii(tracks):
    return [f.values["radius"] for f in prepare(tracks).findings if f.code == "search_radius"]


def linked(rng, drift=0.0):
    """Tracks whose steps a tracker kept only if they were under 2.5."""
    steps = rng.normal(size=(6000, 2)) + drift
    steps = steps[np.hypot(*steps.T) < 2.5][:4000].reshape(200, 20, 2)
    return steps.cumsum(axis=1) + rng.uniform(50, 900, (200, 1, 2))


@pytest.mark.parametrize("drift", [0, 0.5])
def test_the_radius_is_that_of_the_steps_which_the_tracker_saw(rng, drift):
    tracks = linked(rng, drift)
    tracks[rng.random((200, 20)) < 0.05] = -1
    assert radii(tracks) == pytest.approx([2.5], abs=0.02)


def test_nothing_else_is_taken_for_a_radius(rng):
    steps = rng.normal(size=(2000, 4, 2))
    for changed in (steps, (0.5 * steps).round(), steps * rng.lognormal(size=(2000, 1, 1))):
        assert not radii(changed.cumsum(axis=1))
    for dim in [1, 2, 3] * 15:
        assert not radii(rng.normal(size=(40, 20, dim)).cumsum(axis=1))


def test_neither_stand_ins_nor_our_own_cuts_make_a_radius(rng):
    steps = rng.normal(size=(300, 100, 2))
    absent = np.where(rng.random((300, 100, 1)) < 0.2, -1, 300 + steps.cumsum(axis=1))
    wrong = (rng.random((300, 100, 1)) < 0.04) * rng.normal(0, 6, steps.shape)
    assert not radii(absent) and not radii((steps + wrong).cumsum(axis=1))
