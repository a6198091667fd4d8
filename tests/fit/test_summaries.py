import numpy as np
import pytest

import anodiff
from anodiff.fit.summaries import INDEX, summarise
from anodiff.tracks import as_tracks


def statistic(tracks, *key):
    found, column = summarise(as_tracks(tracks)), INDEX.index(key)
    return found.values[column], np.sqrt(found.variances[column] / found.counts[column])


@pytest.mark.parametrize("alpha", [0.5, 1, 1.4])
@pytest.mark.parametrize("lag", [1, 4])
def test_the_memory_of_fbm_is_the_same_at_every_lag_with_gaps_too(rng, alpha, lag):
    tracks = anodiff.simulate("fbm", alpha, 100, n_tracks=150, dim=2, rng=rng)
    value, _ = statistic(
        anodiff.observe(tracks, missing=0.1, rng=rng), "memory", "correlation", lag
    )
    assert value == pytest.approx(2 ** (alpha - 1) - 1, abs=0.035)


def test_the_standard_error_is_the_scatter_between_data_sets(rng):
    data_sets = rng.normal(size=(60, 40, 20, 2)).cumsum(axis=2)
    values, errors = np.transpose(
        [statistic(tracks, "memory", "correlation", 2) for tracks in data_sets]
    )
    assert errors.mean() == pytest.approx(values.std(), rel=0.25)


def test_turning_has_the_sign_and_size_of_the_turn():
    angles = 0.5 * np.arange(30)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert statistic([circle], "turning", "cross product", 1)[0] == pytest.approx(np.sin(0.5))
    assert statistic([circle[::-1]], "turning", "cross product", 1)[0] == pytest.approx(
        -np.sin(0.5)
    )


def test_no_statistic_depends_on_the_unit_and_long_lags_need_long_tracks(rng):
    tracks = rng.normal(size=(30, 20, 2)).cumsum(axis=1)
    plain, tiny = (summarise(as_tracks(size * tracks)).values for size in (1, 1e-9))
    assert np.allclose(plain, tiny, equal_nan=True, atol=1e-6)
    assert np.isnan(plain[INDEX.index(("memory", "correlation", 12))])
