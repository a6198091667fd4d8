import numpy as np
import pytest

import anodiff


def test_states_follow_the_chain_and_steps_follow_the_states():
    film = anodiff.simulate_states(
        [0.1, 2], [[9, 1], [3, 9]], 50, n_tracks=1500, alpha=[0.6, 1.4], dt=0.05, rng=0
    )
    state, x = (film[name].to_numpy().reshape(1500, 51) for name in ("state", "x"))
    assert state[:, 0].mean() == pytest.approx(0.25, abs=0.03)
    left = state[:, 1:][state[:, :-1] == 0].mean()
    assert left == pytest.approx(0.25 * (1 - np.exp(-4 * 0.05)), rel=0.06)
    for index, (size, alpha) in enumerate([(0.1, 0.6), (2, 1.4)]):
        stayed = (state[:, :-2] == index) & (state[:, 1:-1] == index) & (state[:, 2:] == index)
        msd = np.mean((x[:, 2:] - x[:, :-2])[stayed] ** 2)
        assert msd == pytest.approx(2 * size * 0.1**alpha, rel=0.05)


def test_the_camera_and_the_spread():
    camera = {"n_tracks": 400, "dim": 1, "rng": 0}
    film = anodiff.simulate_states(3, [[0]], 200, noise=1, exposure=1, **camera)
    assert film.groupby("track").x.diff().var() == pytest.approx(6 * 2 / 3 + 2, rel=0.02)
    film = anodiff.simulate_states(3, [[0]], 200, spread=0.5, **camera)
    own = film.groupby("track").x.diff().groupby(film.track).var() / 2
    assert (own.mean(), np.log(own).std()) == pytest.approx((3, 0.5), rel=0.08)


@pytest.mark.parametrize("rates", [[[0, 1]], [[0, -1], [1, 0]], [[0, np.nan], [1, 0]]])
def test_bad_rates_are_named(rates):
    with pytest.raises(ValueError, match="rates must be a 2 by 2"):
        anodiff.simulate_states([1, 2], rates, 5)
