import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.measure.basis import Basis
from anodiff.measure.cohorts import _gaussian_covariance
from benchmarks.measures import (
    MSDS,
    bound_and_free_movie,
    gaussian_movie,
    heterogeneous_movie,
    msd_scores,
)

VALUES = ["msd", "msd_low", "msd_high"]


@pytest.mark.parametrize("motion", MSDS)
def test_bands_contain_the_true_values_and_are_narrow(rng, motion):
    rows = []
    for blur in (False, True, False, True):
        table = anodiff.corrected_msd(gaussian_movie(rng, motion, blur=blur))
        rows.append(msd_scores(table, motion))
    scores = pd.DataFrame(rows).mean()

    assert min(scores["MSD covered"], scores["alpha covered"]) >= 0.9
    assert scores["MSD error"] < 0.1 and scores["alpha error"] < 0.06
    assert scores["alpha band"] < 0.45


@pytest.mark.parametrize("bound", [False, True])
def test_the_curve_does_not_bend_where_slow_tracks_last_longer(rng, bound):
    tracks, level = bound_and_free_movie(rng) if bound else heterogeneous_movie(rng, "Brownian")
    first, later = anodiff.pooled_msd(tracks, [5, 37])
    assert later / first < 0.7 * 37 / 5
    scores = msd_scores(anodiff.corrected_msd(tracks), "Brownian", level)
    assert scores["MSD covered"] == scores["alpha covered"] == 1
    assert scores["MSD error"] < 0.15


def test_noise_may_be_a_fast_trap_unless_it_is_given(rng):
    # At the first lag, motion contributes 2 to the MSD and noise contributes 4.
    movie = gaussian_movie(rng, "Brownian", noise=1.0)
    unknown = anodiff.corrected_msd(movie, exposure=0).iloc[0]
    right = anodiff.corrected_msd(movie, noise=1, exposure=0).iloc[0]
    none = anodiff.corrected_msd(movie, noise=0, exposure=0).iloc[0]

    assert unknown.msd_low < 2 and unknown.msd_high > 5.9
    assert 1.7 < right.msd_low < 2 < right.msd_high < 2.3
    assert none.msd == pytest.approx(6, rel=0.04)


def test_a_given_exposure_is_corrected_for(rng):
    movie = gaussian_movie(rng, "Brownian", noise=0, blur=True)
    full = anodiff.corrected_msd(movie, noise=0, exposure=1).msd[0]
    none = anodiff.corrected_msd(movie, noise=0, exposure=0).msd[0]
    assert full == pytest.approx(2, rel=0.04)
    assert none == pytest.approx(2 * 2 / 3, rel=0.05)


def test_a_few_straight_tracks_are_ballistic(rng):
    for _ in range(5):
        tracks = [rng.normal(rng.normal(0, 5, 2), 1, (n, 2)).cumsum(axis=0) for n in (20, 50, 150)]
        assert anodiff.corrected_msd(tracks, clean=False).alpha[4] > 1.8


def test_uneven_times_on_a_fine_grid(rng):
    gaps = 1 + rng.exponential(100, 6000).astype(int)
    x = rng.normal(0, np.sqrt(gaps)).cumsum()
    tracks = pd.DataFrame({"track": np.arange(6000) // 100, "frame": gaps.cumsum(), "x": x})
    table = anodiff.corrected_msd(tracks, clean=False).head(8)
    assert np.allclose(table.msd / table.lag, 1, rtol=0.1)


def test_units_order_and_preparation_change_nothing(rng):
    tracks = heterogeneous_movie(rng, "hindered")[0][:100]
    table = anodiff.corrected_msd(tracks, noise=0.5)
    other = anodiff.corrected_msd([1e-6 * t for t in tracks[::-1]], noise=0.5e-6, dt=0.02)
    assert np.allclose(other[VALUES] * 1e12, table[VALUES], rtol=0.005)
    assert np.allclose(other.alpha, table.alpha, atol=1e-3)
    assert np.allclose(other.time, 0.02 * table.lag) and set(other.time_unit) == {"s"}
    pd.testing.assert_frame_equal(anodiff.corrected_msd(prepare(tracks), noise=0.5), table)


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([None, 0, 5]))
def test_any_steps_get_an_answer_inside_its_band(seed, dim, noise):
    rng = np.random.default_rng(seed)
    tracks = []
    for n in rng.integers(2, 30, rng.integers(1, 5)):
        track = rng.choice([0, 1, 30]) * rng.normal(size=(n, dim)).cumsum(axis=0)
        is_missed = rng.random(n - 2) < 0.3
        track[1:-1][is_missed] = np.nan
        tracks.append(track)
    table = anodiff.corrected_msd(tracks, noise=noise, clean=False)

    assert (table.msd_low <= 1.001 * table.msd).all()
    assert (table.msd <= 1.001 * table.msd_high).all()
    assert table.msd.is_monotonic_increasing
    assert np.isfinite(table[VALUES]).all(axis=None)
    assert not (table.alpha < table.alpha_low - 1e-6).any()
    assert not (table.alpha > table.alpha_high + 1e-6).any()
    assert "nan" not in anodiff.describe_msd(table)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no steps"):
        anodiff.corrected_msd(np.zeros((5, 1, 2)))
    for name in ("noise", "exposure", "dt"):
        with pytest.raises(ValueError, match=name):
            anodiff.corrected_msd([[[0], [1], [3]]], **{name: -1})


def test_the_covariance_of_time_averages_matches_dense_matrices():
    times = np.arange(13)
    lags = np.array([1, 2, 5])
    msd = np.r_[0, times[1:] ** 0.7 + 0.3]
    position_covariance = (msd[:, None] + msd - msd[np.abs(times[:, None] - times)]) / 2

    # Each of these matrices turns the positions into the displacements over one lag.
    differences = [np.eye(13)[lag:] - np.eye(13)[:-lag] for lag in lags]
    expected = np.empty((3, 3))
    for row, a in enumerate(differences):
        for column, b in enumerate(differences):
            expected[row, column] = 2 * np.mean((a @ position_covariance @ b.T) ** 2)
    assert np.allclose(_gaussian_covariance(msd, lags), expected)


def test_slopes_and_transforms_match_numerical_calculus():
    basis = Basis.for_lags(1, 2)
    time = np.array([1.5])
    finite_difference = (basis.msd(time * 1.0001) - basis.msd(time)) / 1e-4
    assert np.allclose(basis.slope(time), finite_difference, rtol=1e-3)

    s = 0.5

    def integrand(t, index):
        return basis.msd(np.array([t]))[index, 0] * np.exp(-s * t)

    transforms = basis.transform(np.array([s / 1j]))[:, 0]
    for index, transform in enumerate(transforms):
        integral, _ = quad(integrand, 0, 60, args=(index,))
        assert transform == pytest.approx(s * integral)


@pytest.mark.parametrize(
    ("alpha", "width", "words"),
    [
        ([0.5] * 4, 0.05, "alpha is 0.5 (0.45 to 0.55) from 20 ms to 10 s"),
        ([0.5, 0.5, 0.5, 0.9], 0.25, "alpha is 0.5 (0.25 to 0.75) from 20 ms to 1 s"),
        ([1] * 4, 0.7, "alpha is between 0.30 and 1.70 from 20 ms to 10 s"),
        (
            [0.5, 0.5, 0.5, 0.9],
            0.05,
            "alpha is 0.5 (0.45 to 0.55) from 20 ms to 1 s, "
            "and rises to 0.9 (0.85 to 0.95) by 10 s",
        ),
        (
            [1.0, 0.6, 0.3, 0.9],
            0.1,
            "alpha is 1.0 (0.90 to 1.10) at 20 ms, falls to 0.3 (0.20 to 0.40) by 1 s, "
            "and rises to 0.9 (0.80 to 1.00) by 10 s",
        ),
        (
            [0.2, 1, 1, 1],
            [0.6, 0.1, 0.1, 0.1],
            "alpha is 1.0 (0.90 to 1.10) from 100 ms to 10 s; at shorter times it is uncertain",
        ),
    ],
)
def test_only_changes_beyond_the_bands_are_put_into_words(alpha, width, words):
    table = pd.DataFrame(
        {"time": [0.02, 0.1, 1, 10], "alpha": alpha, "time_unit": "s", "msd_low": 1}
    )
    table = table.assign(alpha_low=table.alpha - width, alpha_high=table.alpha + width)
    assert anodiff.describe_msd(table) == words


def test_noise_alone_has_no_exponent(rng):
    table = anodiff.corrected_msd(rng.normal(size=(50, 50, 2)))
    assert table.alpha.isna().all()
    assert anodiff.describe_msd(table).startswith("the corrected MSD cannot be told from 0")


def test_describe_msd_says_which_table_it_needs(rng):
    tracks = rng.normal(size=(5, 20, 2)).cumsum(axis=1)
    with pytest.raises(TypeError, match=r"ndarray.*describe_msd\(corrected_msd"):
        anodiff.describe_msd(tracks)
    with pytest.raises(ValueError, match=r"lacks the columns time.*describe_msd\(corrected_msd"):
        anodiff.describe_msd(pd.DataFrame({"track": 0, "frame": [0, 1], "x": [0.0, 1.0]}))
    with pytest.raises(ValueError, match="no rows"):
        anodiff.describe_msd(anodiff.corrected_msd(tracks).head(0))
