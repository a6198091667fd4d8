import numpy as np
import pytest

import anodiff
from anodiff.fit.states.figure import histograms
from anodiff.fit.states.simulate import simulate_like
from benchmarks.molecules import FOCUS, motors, nucleus


def test_simulated_tracks_keep_their_frames_and_have_the_theorys_msd(rng):
    film = anodiff.simulate_states(2, [[0]], 40, n_tracks=200, alpha=0.6, noise=0.5, rng=rng)
    found = anodiff.find_states(film[rng.random(len(film)) > 0.1], n_states=1, exposure=0)
    tracks = found.fitted.tracks
    drawn = next(simulate_like(found, tracks, rng))
    assert (drawn.frames == tracks.frames).all() and (drawn.track_index == tracks.track_index).all()
    assert abs(np.corrcoef(drawn.steps[:, 0], tracks.steps[:, 0])[0, 1]) < 0.05
    squares = ((drawn.positions - drawn.positions[drawn.first_points()]) ** 2).mean(axis=1)
    for lags in ([1, 2, 3], range(25, 35)):
        chosen = np.isin(drawn.ages(), lags)
        theory = 4 * drawn.ages()[chosen] ** 0.6 + 0.5
        assert np.mean(squares[chosen] / theory) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("kind", ["nucleus", "motors"])
def test_the_states_curves_pass_through_the_jump_lengths(kind):
    film = nucleus(1002, 15_000)[0] if kind == "nucleus" else motors(1001, 50)[0]
    found = anodiff.find_states(film, n_states=2, focal_depth=FOCUS if kind == "nucleus" else None)
    table = histograms(found)
    for lag in (1, 2, 4):
        rows = table[table.lag == lag]
        assert abs(np.cumsum(rows.observed - rows.model)).max() < 0.05
        np.testing.assert_allclose(rows.model, rows.state_0 + rows.state_1)
        pairs = film.merge(film.assign(frame=film.frame - lag), on=["track", "frame"])
        jumps = np.hypot(pairs.x_x - pairs.x_y, pairs.y_x - pairs.y_y)
        assert rows.observed @ rows.value == pytest.approx(jumps.mean(), rel=0.03)
    apparent = table[table.lag == 0]
    steps = film.groupby("track")[["frame", "x", "y"]].diff().query("frame == 1")
    expected = np.mean(steps.x**2 + steps.y**2) / 4 / film.attrs["dt"]
    assert apparent.observed @ apparent.value == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("shape", [(1, 3, 2), (30, 2, 2), (5, 30, 1), (5, 30, 3)])
def test_any_film_can_be_drawn(shape, rng):
    found = anodiff.find_states(rng.standard_normal(shape).cumsum(axis=1), n_states=1)
    (lines,) = found.figure().axes[-1].collections
    assert len(lines.get_segments()) == shape[0] * (shape[1] - 1)
