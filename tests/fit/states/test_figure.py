import numpy as np
import pytest

import anodiff
from anodiff.fit.states.figure import histograms
from benchmarks.molecules import FOCAL_DEPTH, motors, nucleus


@pytest.mark.parametrize("kind", ["nucleus", "motors"])
def test_the_states_curves_pass_through_the_jump_lengths(kind):
    if kind == "nucleus":
        movie, _ = nucleus(1002, 15_000)
        found = anodiff.find_states(movie, n_states=2, focal_depth=FOCAL_DEPTH)
    else:
        movie, _ = motors(1001, 50)
        found = anodiff.find_states(movie, n_states=2)
    table = histograms(found)
    for lag in (1, 2, 4):
        rows = table[table.lag == lag]
        assert abs(np.cumsum(rows.observed - rows.model)).max() < 0.05
        np.testing.assert_allclose(rows.model, rows.state_0 + rows.state_1)
        pairs = movie.merge(movie.assign(frame=movie.frame - lag), on=["track", "frame"])
        jumps = np.hypot(pairs.x_x - pairs.x_y, pairs.y_x - pairs.y_y)
        assert rows.observed @ rows.value == pytest.approx(jumps.mean(), rel=0.03)
    apparent = table[table.lag == 0]
    steps = movie.groupby("track")[["frame", "x", "y"]].diff().query("frame == 1")
    expected = np.mean(steps.x**2 + steps.y**2) / 4 / movie.attrs["dt"]
    assert apparent.observed @ apparent.value == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("shape", [(1, 3, 2), (30, 2, 2), (5, 30, 1), (5, 30, 3)])
def test_any_movie_can_be_drawn(shape, rng):
    found = anodiff.find_states(rng.standard_normal(shape).cumsum(axis=1), n_states=1)
    (lines,) = found.figure().axes[-1].collections
    assert len(lines.get_segments()) == shape[0] * (shape[1] - 1)
