import numpy as np
import pytest

import anodiff


def test_states_follow_the_chain_and_steps_follow_the_states():
    movie = anodiff.simulate_states(
        [0.1, 2], [[9, 1], [3, 9]], 50, n_tracks=1500, alpha=[0.6, 1.4], dt=0.05, rng=0
    )
    state = movie.state.to_numpy().reshape(1500, 51)
    x = movie.x.to_numpy().reshape(1500, 51)
    assert state[:, 0].mean() == pytest.approx(0.25, abs=0.03)
    left = state[:, 1:][state[:, :-1] == 0].mean()
    assert left == pytest.approx(0.25 * (1 - np.exp(-4 * 0.05)), rel=0.06)
    for index, (diffusivity, alpha) in enumerate([(0.1, 0.6), (2, 1.4)]):
        stayed = (state[:, :-2] == index) & (state[:, 1:-1] == index) & (state[:, 2:] == index)
        msd = np.mean((x[:, 2:] - x[:, :-2])[stayed] ** 2)
        assert msd == pytest.approx(2 * diffusivity * 0.1**alpha, rel=0.05)


def test_the_camera_and_the_spread():
    camera = {"n_tracks": 400, "dim": 1, "rng": 0}
    movie = anodiff.simulate_states(3, [[0]], 200, noise=1, exposure=1, **camera)
    assert movie.groupby("track").x.diff().var() == pytest.approx(6 * 2 / 3 + 2, rel=0.02)
    movie = anodiff.simulate_states(3, [[0]], 200, spread=0.5, **camera)
    steps = movie.groupby("track").x.diff()
    diffusivities = steps.groupby(movie.track).var() / 2
    assert diffusivities.mean() == pytest.approx(3, rel=0.08)
    assert np.log(diffusivities).std() == pytest.approx(0.5, rel=0.08)


@pytest.mark.parametrize("rates", [[[0, 1]], [[0, -1], [1, 0]], [[0, np.nan], [1, 0]]])
def test_bad_rates_are_named(rates):
    with pytest.raises(ValueError, match="rates must be a 2 by 2"):
        anodiff.simulate_states([1, 2], rates, 5)


@pytest.mark.parametrize(("name", "value"), [("diffusivity", -1), ("spread", -1), ("alpha", 2)])
def test_a_bad_motion_is_named(name, value):
    arguments = {"diffusivity": 1, "rates": [[0]], "n_steps": 5, name: value}
    with pytest.raises(ValueError, match=f"{name} must be"):
        anodiff.simulate_states(**arguments)
