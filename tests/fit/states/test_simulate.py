import numpy as np
import pytest

import anodiff
from anodiff.fit.states.simulate import simulate_like


def test_simulated_tracks_keep_their_frames_and_have_the_theoretical_msd(rng):
    movie = anodiff.simulate_states(2, [[0]], 40, n_tracks=200, alpha=0.6, noise=0.5, rng=rng)
    found = anodiff.find_states(movie[rng.random(len(movie)) > 0.1], n_states=1, exposure=0)
    tracks = found.fitted.tracks
    drawn = next(simulate_like(found, tracks, rng))
    assert (drawn.frames == tracks.frames).all()
    assert (drawn.track_index == tracks.track_index).all()
    assert abs(np.corrcoef(drawn.steps[:, 0], tracks.steps[:, 0])[0, 1]) < 0.05
    squares = ((drawn.positions - drawn.positions[drawn.first_points()]) ** 2).mean(axis=1)
    for lags in ([1, 2, 3], range(25, 35)):
        chosen = np.isin(drawn.ages(), lags)
        theory = 4 * drawn.ages()[chosen] ** 0.6 + 0.5
        assert np.mean(squares[chosen] / theory) == pytest.approx(1, abs=0.2)
