"""False claims and power of the comparisons of `analyze`: ``python -m benchmarks.comparisons [N]``.

The first table tries the statistical tests alone, on simulated exponents of cells. The second tries
the whole analysis, from simulated tracks, on N experiments in each row (20 by default).

An analysis of particles makes two comparisons, of the exponent and of the effective diffusion
coefficient. A *false claim* is a significant difference in either when the conditions are the same.
The *power* is the probability of finding a true difference of `EFFECT` in the exponent.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

import anodiff
from anodiff.report.significance import SIGNIFICANCE_LEVEL, MovieValue, compare_means

SEED = 2027
N_EXPERIMENTS = 4000  # for each design, which measures a rate near 5 % to within about 0.5 %
N_COMPARISONS = 2
EFFECT = 0.25
LEVELS = ["day", "cell"]

# The tracks of one cell, in the second table.
BASE_ALPHA = 0.6
N_TRACKS = 40
N_POINTS = 20


class Design(NamedTuple):
    """An experiment with two conditions. Each spread is a standard deviation of the exponent."""

    shared_day_spread: float = 0.0  # a day shifts both conditions alike
    own_day_spread: float = 0.0  # a day shifts each condition independently
    cell_spread: float = 0.05
    fit_error: float = 0.09  # of 40 tracks of 20 points, with unknown noise and exposure
    n_days: tuple[int, int] = (3, 3)
    n_cells: int = 5
    same_days: bool = True  # whether the two conditions' days have the same names
    spread_ratio: float = 1.0  # how many times more the second condition varies


DAYS_SHIFT_BOTH = Design(shared_day_spread=0.04)
DAYS_SHIFT_EACH = Design(own_day_spread=0.04)
SEPARATE_DAYS = DAYS_SHIFT_EACH._replace(same_days=False)

DESIGNS = {
    "3 days, which shift both conditions alike": DAYS_SHIFT_BOTH,
    "3 days, which shift each condition alone": DAYS_SHIFT_EACH,
    "3 days, with the noise and exposure known": DAYS_SHIFT_EACH._replace(fit_error=0.045),
    "3 days that shift both by 0.3": Design(shared_day_spread=0.3),
    "3 days that shift each by 0.3": Design(own_day_spread=0.3),
    "2 days": DAYS_SHIFT_EACH._replace(n_days=(2, 2)),
    "4 days": DAYS_SHIFT_EACH._replace(n_days=(4, 4)),
    "8 days": DAYS_SHIFT_EACH._replace(n_days=(8, 8)),
    "3 days for each, none in common": SEPARATE_DAYS,
    "3 days for each, one condition three times as variable": SEPARATE_DAYS._replace(
        spread_ratio=3
    ),
    "3 days against 6, three in common": Design(0.04, 0.04, n_days=(3, 6)),
    "6 days against 3 that are three times as variable": SEPARATE_DAYS._replace(
        n_days=(6, 3), spread_ratio=3
    ),
    "5 files for each, and no days": Design(n_days=(5, 5), n_cells=1, same_days=False),
}


class TrackCase(NamedTuple):
    """A row of the second table."""

    days_shift: str
    design: Design
    noises: tuple[float, float]  # each condition's localisation error, relative to a step
    effect: float


TRACK_CASES = [
    TrackCase("each alone", DAYS_SHIFT_EACH, (0.3, 0.3), 0),
    TrackCase("both alike", DAYS_SHIFT_BOTH, (0.15, 0.45), 0),
    TrackCase("both alike", DAYS_SHIFT_BOTH, (0.3, 0.3), EFFECT),
]


def draw_deviations(design: Design, rng: np.random.Generator) -> list[np.ndarray]:
    """Return each condition's true deviations from its mean, with shape (n_days, n_cells)."""
    shared = rng.normal(0, design.shared_day_spread, (max(design.n_days), 1))
    deviations = []
    for n_days, scale in zip(design.n_days, (1, design.spread_ratio), strict=True):
        of_days = rng.normal(0, design.own_day_spread, (n_days, 1))
        of_cells = rng.normal(0, design.cell_spread, (n_days, design.n_cells))
        deviations.append(shared[:n_days] + scale * (of_days + of_cells))
    return deviations


def as_movies(values: np.ndarray, day_prefix: str) -> list[MovieValue]:
    movies = []
    for (day, cell), value in np.ndenumerate(values):
        movies.append(MovieValue((f"{day_prefix}{day}", str(cell)), value))
    return movies


def rates_on_values(design: Design, rng: np.random.Generator) -> list[float]:
    """Return the rate of false claims, the power, and the rate if cells counted as replicates."""
    intervals = []
    first_cells = []
    second_cells = []
    for _ in range(N_EXPERIMENTS):
        true_values = draw_deviations(design, rng)
        first, second = (rng.normal(values, design.fit_error) for values in true_values)
        second_prefix = "" if design.same_days else "other "
        result = compare_means(
            as_movies(first, ""), as_movies(second, second_prefix), LEVELS, N_COMPARISONS
        )
        intervals.append((result.low, result.high))
        first_cells.append(first.ravel())
        second_cells.append(second.ravel())

    low, high = np.transpose(intervals)
    false_rate = np.mean((low > 0) | (high < 0))
    # A true effect would shift the interval, and leave its width as it is.
    power = np.mean(low + EFFECT > 0)
    cell_p_values = ttest_ind(first_cells, second_cells, axis=1).pvalue
    false_rate_by_cell = np.mean(cell_p_values < SIGNIFICANCE_LEVEL / N_COMPARISONS)
    return [rate_of_any(false_rate), power, rate_of_any(false_rate_by_cell)]


def rate_of_any(rate_of_one: float) -> float:
    """Return the probability of a claim in any comparison, if they are independent."""
    return 1 - (1 - rate_of_one) ** N_COMPARISONS


def simulate_experiment(case: TrackCase, rng: np.random.Generator) -> pd.DataFrame:
    """Return one table with the tracks of every cell of both conditions."""
    index = pd.MultiIndex.from_product([range(N_TRACKS), range(N_POINTS)], names=["track", "frame"])
    means = (BASE_ALPHA, BASE_ALPHA + case.effect)
    conditions = zip("ab", means, draw_deviations(case.design, rng), case.noises, strict=True)

    cells = {}
    for name, mean, deviations, noise in conditions:
        for (day, cell), alpha in np.ndenumerate(mean + deviations):
            true = anodiff.simulate("fbm", alpha, N_POINTS - 1, n_tracks=N_TRACKS, dim=2, rng=rng)
            observed = anodiff.observe(true, noise=noise, rng=rng)
            cells[name, day, cell] = pd.DataFrame(observed.reshape(-1, 2), index, ["x", "y"])
    return pd.concat(cells, names=["condition", *LEVELS]).reset_index()


def counts_on_tracks(case: TrackCase, n_experiments: int, rng: np.random.Generator) -> list[str]:
    """Count the experiments with any claim and with one on the exponent; average its difference."""
    n_with_any_claim = 0
    exponent_rows = []
    for _ in range(n_experiments):
        table = simulate_experiment(case, rng)
        comparisons = anodiff.analyze(table, condition="condition", replicates=LEVELS).comparisons
        n_with_any_claim += comparisons["differ"].any()
        exponent_rows.append(comparisons.query("quantity == 'alpha'"))

    exponents = pd.concat(exponent_rows)
    return [
        f"{n_with_any_claim} of {n_experiments}",
        f"{exponents['differ'].sum()} of {n_experiments}",
        f"{exponents['value'].mean():+.3f}",
    ]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main(n_experiments_on_tracks: int) -> None:
    rng = np.random.default_rng(SEED)
    print_row("design", "false claims", "power", "false claims if cells were counted")
    print("|---|--:|--:|--:|")
    for name, design in DESIGNS.items():
        rates = rates_on_values(design, rng)
        print_row(name, *(f"{100 * rate:.1f} %" for rate in rates))
    if not n_experiments_on_tracks:
        return

    print()
    print_row(
        "days shift", "noise", "true difference", "any claim", "on the exponent", "mean found"
    )
    print("|---|---|--:|--:|--:|--:|")
    for case in TRACK_CASES:
        noises = f"{case.noises[0]} and {case.noises[1]}"
        counts = counts_on_tracks(case, n_experiments_on_tracks, rng)
        print_row(case.days_shift, noises, case.effect, *counts)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
