import numpy as np
import pytest

import anodiff

METHODS = {
    "M1": anodiff.hurst_naive,
    "M2": anodiff.hurst_least_squares,
    "M3": anodiff.hurst_network,
    "posterior": anodiff.hurst_posterior,
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def fbm_positions(hurst):
    """Return 50 tracks that do not start at the origin."""
    return anodiff.fgn(hurst, 512, n_tracks=50, rng=0).cumsum(axis=1) + 10


@every_method
@pytest.mark.parametrize("hurst", [0.3, 0.5, 0.9])
def test_positions_are_refused(method, hurst):
    with pytest.raises(ValueError, match="looks like positions"):
        method(fbm_positions(hurst))


@every_method
def test_positions_that_are_as_rough_as_steps_get_a_warning(method):
    with pytest.warns(UserWarning, match="np.diff"):
        method(fbm_positions(0.2))


@every_method
def test_one_series_of_positions_in_a_batch_of_steps_gets_nan(method):
    batch = anodiff.fgn(0.7, 512, n_tracks=10, rng=0)
    batch[4] = batch[4].cumsum()
    with pytest.warns(UserWarning, match="NaN for 1 of the 10 series") as caught:
        estimates = method(batch)

    assert np.flatnonzero(np.isnan(estimates)).tolist() == [4]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("n_steps", [32, 128, 1024])
def test_one_series_of_positions_never_gives_a_high_estimate_silently(rng, n_steps):
    for hurst in rng.uniform(0.05, 0.95, 100):
        positions = anodiff.fgn(hurst, n_steps, rng=rng)[0].cumsum()
        try:
            assert anodiff.hurst_naive(positions) < 0.975
        except (ValueError, UserWarning) as problem:  # The test settings raise every warning.
            assert "np.diff" in str(problem)
