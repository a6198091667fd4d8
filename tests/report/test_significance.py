"""The tests between conditions, against SciPy's and against simulated experiments."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from anodiff.report.significance import MovieValue, compare_means, condition_mean

LEVELS = ["day", "cell"]


def movies(values, prefix="", error=0.0):
    """Label each value by its indices. Conditions with different prefixes share no replicate."""
    result = []
    for indices, value in np.ndenumerate(values):
        labels = tuple(f"{prefix}{index}" for index in indices)
        result.append(MovieValue(labels, value, error, error))
    return result


def assert_matches(result, reference, n_comparisons=1):
    interval = reference.confidence_interval(1 - 0.05 / n_comparisons)
    assert (result.low, result.high) == pytest.approx(interval)
    assert result.p_unadjusted == pytest.approx(reference.pvalue)
    assert result.p_value == pytest.approx(min(1, n_comparisons * reference.pvalue))
    assert result.degrees_of_freedom == pytest.approx(reference.df)


@pytest.mark.parametrize("sizes", [(3, 3), (10, 14)])
def test_different_days_get_welchs_test_on_their_means(rng, sizes):
    first = rng.normal(size=(sizes[0], 5))
    second = rng.normal(1, 3, size=(sizes[1], 5))
    result = compare_means(movies(first), movies(second, "b"), LEVELS, n_comparisons=2)

    assert_matches(result, stats.ttest_ind(second.mean(1), first.mean(1), equal_var=False), 2)
    assert (result.test_name, result.depth) == ("Welch's t-test", 0)
    assert (result.n_first, result.n_second) == sizes


@pytest.mark.parametrize("day_spread", [0, 100])
def test_the_same_days_are_paired_whatever_the_values(rng, day_spread):
    first, second = rng.normal(size=(2, 3)) + day_spread * np.arange(3)
    result = compare_means(movies(first), movies(second)[::-1], ["day"], n_comparisons=2)
    assert result.test == "paired"
    assert_matches(result, stats.ttest_rel(second, first), 2)


def test_files_with_the_same_names_are_not_paired(rng):
    first, second = rng.normal(size=(2, 4))
    assert compare_means(movies(first), movies(second), ["file"]).test_name == "Welch's t-test"


@pytest.mark.parametrize(
    ("level", "names", "test"),
    [
        ("cell", "1 2 3", "unpaired"),
        ("Cell ID", "0 1 3", "unpaired"),
        ("cell", "cell_01 cell_02 cell_03", "unpaired"),
        ("mouse", "1 2 3", "unpaired"),
        ("folder", "cell1 cell2 cell3", "unpaired"),
        ("subfolder", "1 2 3", "unpaired"),
        ("cell", "17 23 41", "paired"),
        ("cell", "A1 B4 C2", "paired"),
        ("cell", "pair1 pair2 pair3", "paired"),
        ("pair", "1 2 3", "paired"),
        ("Day", "1 2 3", "paired"),
        ("folder", "1 2 3", "paired"),
        ("folder", "day_1 day_2 day_3", "paired"),
        ("folder", "monday tuesday friday", "paired"),
    ],
)
def test_replicates_that_are_merely_counted_are_not_paired(rng, level, names, test):
    first = [MovieValue((name,), rng.normal()) for name in names.split()]
    second = [MovieValue((name,), rng.normal()) for name in names.split()]
    assert compare_means(first, second, [level]).test == test


def test_few_replicates_in_unequal_numbers_get_the_smaller_degrees_of_freedom(rng):
    first = rng.normal(size=3)
    second = rng.normal(size=6)
    result = compare_means(movies(first), movies(second), ["day"])
    statistic = stats.ttest_ind(second, first, equal_var=False).statistic
    assert result.p_value == pytest.approx(2 * stats.t.sf(abs(statistic), df=2))


def test_each_cell_counts_once_in_its_day_and_each_day_once():
    values = {("1", "a", "f"): 0, ("1", "a", "g"): 2, ("1", "b", "h"): 5, ("2", "a", "i"): 9}
    mean = condition_mean([MovieValue(labels, value) for labels, value in values.items()])
    assert (mean.value, mean.n_replicates) == (6, 2)
    assert (mean.low, mean.high) == pytest.approx(stats.t.interval(0.95, 1, 6, 3))


def test_one_day_is_compared_by_its_cells(rng):
    first, second = rng.normal(size=(2, 1, 5))
    result = compare_means(movies(first), movies(second), LEVELS)
    assert (result.depth, result.n_first, result.n_second, result.test) == (1, 5, 5, "unpaired")


def test_a_single_replicate_borrows_the_variance_of_the_other_condition():
    first = np.array([1.0, 2, 4])
    second = np.array([9.0])
    result = compare_means(movies(first), movies(second, "b"), ["day"])
    assert_matches(result, stats.ttest_ind(second, first))


def test_single_movies_are_compared_by_the_errors_that_face_each_other():
    first = MovieValue(("a",), 0, error_below=9, error_above=0.3)
    second = MovieValue(("b",), 2, error_below=0.4, error_above=12)
    result = compare_means([first], [second], ["file"])
    assert result.test == "films only"
    assert (result.low, result.high) == pytest.approx((2 - 1.96 * 0.5, 2 + 1.96 * 15), rel=1e-4)
    assert result.p_value == pytest.approx(2 * stats.norm.sf(4))


def test_replicates_that_agree_exactly_keep_the_errors_of_their_fits():
    first = movies(np.zeros(4), error=1)
    result = compare_means(first, movies(np.full(4, 0.1), error=1), ["day"])
    assert result.high - result.value == pytest.approx(1.96 * np.sqrt(2 / 4), rel=1e-4)
    assert condition_mean(first).high == pytest.approx(1.96 / 2, rel=1e-4)


def test_an_error_that_all_movies_share_widens_their_mean():
    values = movies(np.array([-1.0, 0, 1]))
    alone = condition_mean(values).high
    expected = np.hypot(alone, 1.96 * 3)
    assert condition_mean(values, shared_error=3).high == pytest.approx(expected, rel=1e-4)


@given(st.integers(1, 5), st.integers(1, 5), st.floats(-3, 3), st.integers(0, 999))
def test_swapping_and_scaling_change_no_answer(n_first, n_second, effect, seed):
    rng = np.random.default_rng(seed)
    first = rng.normal(size=(n_first, 2))
    second = rng.normal(effect, size=(n_second, 2))
    result = compare_means(movies(first), movies(second), LEVELS)
    swapped = compare_means(movies(7 * second + 3), movies(7 * first + 3), LEVELS)

    expected = -7 * np.array([result.value, result.high, result.low])
    assert (swapped.value, swapped.low, swapped.high) == pytest.approx(expected)
    assert (result.p_value < 0.05) == (not result.low <= 0 <= result.high)


@pytest.mark.parametrize(
    ("n_days", "spreads", "prefix"),
    [((3, 3), (1, 1), ""), ((3, 3), (1, 1), "b"), ((6, 3), (1, 3), "b"), ((4, 2), (1, 3), "b")],
)
def test_false_claims_stay_at_five_per_cent(rng, n_days, spreads, prefix):
    n_experiments = 1000
    n_claims = 0
    for _ in range(n_experiments):
        first = rng.normal(0, spreads[0], n_days[0])
        second = rng.normal(0, spreads[1], n_days[1])
        n_claims += compare_means(movies(first), movies(second, prefix), ["day"]).p_value < 0.05
    assert n_claims <= stats.binom.ppf(0.99, n_experiments, 0.05)
