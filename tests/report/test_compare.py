import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from anodiff.report import tables
from anodiff.report.compare import Value, condition_mean, contrast


def films(values, prefix="", error=0.0):
    return [
        Value(tuple(f"{prefix}{k}" for k in place), value, error, error)
        for place, value in np.ndenumerate(values)
    ]


def test_unpaired_days_give_students_test_on_their_means(rng):
    a, b = rng.normal(size=(2, 3, 5))
    b = a[::-1] + 1  # the same variance, so that the degrees of freedom are 4
    found, reference = contrast(films(a), films(b, "b")), stats.ttest_ind(b.mean(1), a.mean(1))
    assert [found.low, found.high] == pytest.approx(reference.confidence_interval())
    assert found.p_value == pytest.approx(reference.pvalue)
    assert found[4:8] == (0, 3, 3, "unpaired")


@pytest.mark.parametrize(("n_days", "share"), [(3, 0.6), (8, 1)])
def test_days_in_both_conditions_are_paired(rng, n_days, share):
    a, b = rng.normal(size=(2, n_days)) + 100 * np.arange(n_days)
    found, reference = contrast(films(a), films(b)[::-1], 0.5), stats.ttest_rel(b, a)
    assert found.test == "paired"
    assert found[1:3] == pytest.approx(reference.confidence_interval(1 - 0.025 * share))
    assert found.p_value == pytest.approx(min(1, 2 * reference.pvalue / share))


def test_each_cell_counts_once_in_its_day_and_each_day_once():
    labels = [("1", "a", "f"), ("1", "a", "g"), ("1", "b", "h"), ("2", "a", "i")]
    values = [Value(label, v) for label, v in zip(labels, [0, 2, 5, 9], strict=True)]
    assert condition_mean(values) == pytest.approx((6, *stats.t.interval(0.95, 1, 6, 3)))


def test_one_day_is_compared_by_its_cells(rng):
    a, b = rng.normal(size=(2, 1, 5))
    assert contrast(films(a), films(b, "b"))[4:8] == (1, 5, 5, "unpaired")


def test_a_lone_replicate_borrows_the_others_spread():
    a, b = np.array([1.0, 2, 4]), np.array([9.0])
    interval = stats.ttest_ind(b, a).confidence_interval()
    assert contrast(films(a), films(b, "b"))[1:3] == pytest.approx(interval)


def test_single_films_are_compared_by_the_errors_that_face_each_other():
    found = contrast([Value(("a",), 0, 9, 0.3)], [Value(("b",), 2, 0.4, 12)])
    assert found.test == "films only"
    assert found[:3] == pytest.approx((2, 2 - 1.96 * 0.5, 2 + 1.96 * 15), rel=1e-4)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(4))


def test_replicates_that_agree_exactly_keep_the_errors_of_their_fits():
    found = contrast(films(np.zeros(4), error=1), films(np.full(4, 0.1), error=1))
    assert found.high - found.value == pytest.approx(1.96 * np.sqrt(2 / 4), rel=1e-4)


def test_an_error_that_a_conditions_films_share_is_added_whole():
    a, b = (
        [Value((str(k),), v, shared=shared) for k in range(9)] for v, shared in ((0, 3), (1, 4))
    )
    assert contrast(a, b).high == pytest.approx(1 + 1.96 * 5, rel=1e-4)
    assert condition_mean(a)[2] == pytest.approx(1.96 * 3, rel=1e-4)


@given(st.integers(1, 5), st.integers(1, 5), st.floats(-3, 3), st.integers(0, 999))
def test_swapping_and_scaling_change_no_answer(n_a, n_b, effect, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(n_a, 2)), rng.normal(effect, size=(n_b, 2))
    found = contrast(films(a, error=0.5), films(b, error=0.5))
    swapped = contrast(films(7 * b + 3, error=3.5), films(7 * a + 3, error=3.5))
    assert (swapped.value, swapped.high, swapped.low) == pytest.approx(-7 * np.array(found[:3]))
    assert (found.p_value < 0.05) == (not found.low <= 0 <= found.high)


@pytest.mark.parametrize(("shared", "own"), [(0.04, 0), (0, 0.04), (0, 0.3)])
def test_false_claims_are_rare_and_a_real_effect_is_found(rng, shared, own):
    ends = []
    for _ in range(600):
        days = rng.normal(0, shared, (3, 1)) + rng.normal(0, own, (2, 3, 1))
        a, b = days + rng.normal(0, np.hypot(0.05, 0.09), (2, 3, 5))
        ends.append(contrast(films(a, error=0.09), films(b, error=0.09), 0.75)[1:3])
    low, high = np.transpose(ends)
    assert np.mean((low > 0) | (high < 0)) < 0.07 * 0.75
    assert own > 0.1 or np.mean(low + 0.25 > 0) > 0.8


def measured(n_conditions, **quantities):
    rows = [
        (str(k), ("f",), name, *np.multiply(ends, 1 + k), "", 0)
        for k in range(n_conditions)
        for name, ends in quantities.items()
    ]
    names = ["condition", "labels", "quantity", "value", "low", "high", "unit", "shared_error"]
    groups = tables.as_groups(pd.DataFrame(rows, columns=names))
    return tables.compare(groups, [*groups], ["file"])


def test_the_error_rate_is_shared_among_pairs_and_quantities():
    long, wide = measured(3, alpha=(0, -1.96, 1.96), mobility=(1, np.exp(-1.96), np.exp(1.96)))
    assert wide.alpha_difference_high[0] == pytest.approx(stats.norm.isf(0.025 / 4) * 5**0.5, 1e-4)
    ratio = np.exp(stats.norm.isf(0.025 / 12) * 2**0.5)
    assert wide.diffusivity_ratio_high[0] == pytest.approx(2 * ratio, rel=1e-3)
    assert list(long.kind[:2]) == ["difference", "ratio"] and "one movie" in long.note[0]


@pytest.mark.parametrize(("n_conditions", "n_pairs"), [(1, 0), (12, 66), (200, 199)])
def test_many_conditions_are_each_compared_with_the_first(n_conditions, n_pairs):
    assert len(measured(n_conditions, alpha=(1, 0.9, 1.1))[1]) == n_pairs


def test_an_interval_that_reaches_zero_or_infinity_still_counts():
    long, _ = measured(2, speed=(1, 1e-12, 1.01), radius=(1, 0.99, np.inf), rate=(0, 0, 1))
    assert long.value.tolist() == pytest.approx([2, 2, 2])
    assert not long.differ.any() and np.isfinite(long.high).all()
