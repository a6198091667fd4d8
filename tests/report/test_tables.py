"""From the estimates in each movie to means and comparisons."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from anodiff.report import tables

COLUMNS = ["condition", "labels", "quantity", "value", "low", "high"]


def samples_of(rows, repeats=()):
    table = pd.DataFrame(rows, columns=COLUMNS).assign(unit="", at="", shared_error=0.0)
    return tables.collect_samples(table.assign(shown=~table["quantity"].isin(repeats)))


def compare_single_movies(n_conditions, repeats=(), **estimates):
    """Compare conditions of one movie each. The k-th has k times the given estimates."""
    rows = []
    for number in range(1, n_conditions + 1):
        for quantity, estimate in estimates.items():
            rows.append((str(number), ("movie",), quantity, *np.multiply(estimate, number)))
    samples = samples_of(rows, repeats)
    pairs = tables.pairs_to_compare(list(samples))
    comparisons = tables.comparison_table(samples, pairs, ["file"])
    return comparisons, tables.difference_table(comparisons, pairs)


def mean_of(quantity, estimates):
    rows = [("a", (str(day),), quantity, *estimate) for day, estimate in enumerate(estimates)]
    return tables.mean_table(samples_of(rows), ["day"]).iloc[0]


def test_the_error_rate_is_divided_equally_among_the_comparisons_shown():
    lognormal = (1, np.exp(-1.96), np.exp(1.96))
    comparisons, differences = compare_single_movies(
        3,
        repeats=["mobility"],
        alpha=(0, -1.96, 1.96),
        effective_diffusivity=lognormal,
        mobility=lognormal,
    )
    assert comparisons["n_comparisons"].eq(6).all() and comparisons["shown"].sum() == 6
    assert comparisons["kind"].tolist()[:2] == ["difference", "ratio"]
    assert "one movie" in comparisons["note"][0]

    critical_value = stats.norm.isf(0.025 / 6)
    first_pair = differences.iloc[0]
    assert first_pair.alpha_difference_high == pytest.approx(critical_value * 5**0.5, rel=1e-4)
    expected_ratio = 2 * np.exp(critical_value * 2**0.5)
    assert first_pair.diffusivity_ratio_high == pytest.approx(expected_ratio, rel=1e-3)


@pytest.mark.parametrize(("n_conditions", "n_pairs"), [(1, 0), (12, 66), (200, 199)])
def test_many_conditions_are_each_compared_with_the_first(n_conditions, n_pairs):
    _, differences = compare_single_movies(n_conditions, alpha=(1, 0.9, 1.1))
    assert len(differences) == n_pairs


def test_an_interval_that_reaches_zero_or_infinity_makes_no_claim():
    comparisons, _ = compare_single_movies(2, speed=(1, 0, 1.01), radius=(1, 0.99, np.inf))
    assert comparisons["value"].tolist() == pytest.approx([2, 2])
    assert comparisons["low"].eq(0).all() and not comparisons["differ"].any()


def test_a_modulus_that_may_be_zero_is_compared_by_its_difference():
    comparisons, _ = compare_single_movies(2, storage=(0.01, -0.1, 0.1), loss=(1, 0.9, 1.1))
    assert comparisons["kind"].tolist() == ["difference", "ratio"]


def test_a_ratio_has_a_geometric_mean_and_a_fraction_stays_within_its_limits():
    speed = mean_of("speed", [(1, 0.9, 1.1), (4, 3.9, 4.1)])
    assert speed["geometric"] and speed["value"] == pytest.approx(2)
    fraction = mean_of("bound_share", [(0.2, 0.1, 0.3), (0.6, 0.5, 0.7)])
    assert fraction[["value", "low", "high"]].tolist() == pytest.approx([0.4, 0, 1])


def test_one_movie_keeps_its_own_interval():
    mean = mean_of("speed", [(2, 1.5, 7)])
    assert mean[["value", "low", "high"]].tolist() == pytest.approx([2, 1.5, 7])


def test_a_mean_is_a_bound_if_most_movies_give_only_a_bound():
    bound = (np.nan, 3, np.inf)
    mostly_known = mean_of("residence_time", [(4, 3, 5), (9, 8, 10), bound])
    assert (mostly_known["value"], mostly_known["n_films"]) == pytest.approx((6, 2))
    mostly_bounds = mean_of("residence_time", [(4, 2, 5), bound, bound])
    assert np.isnan(mostly_bounds["value"])
    assert (mostly_bounds["low"], mostly_bounds["high"]) == (2, np.inf)
