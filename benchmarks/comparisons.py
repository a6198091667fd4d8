"""False claims and power of `analyze`'s comparisons: ``python -m benchmarks.comparisons [N]``.

The first table tries the statistics on simulated values of cells. The second tries the whole chain,
from tracks, on N experiments a row (20 by default).
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind, ttest_rel

import anodiff
from anodiff.report.compare import Value, contrast
from anodiff.report.tables import WEIGHTS

N_EXPERIMENTS, EFFECT = 2000, 0.25
PARTS = np.array([WEIGHTS["alpha"], 1]) / (WEIGHTS["alpha"] + 1)  # the exponent's, the mobility's


class Design(NamedTuple):
    """Spreads of alpha: between days for both conditions alike, for each alone, and by cell."""

    shared: float = 0.0
    own: float = 0.0
    cell: float = 0.05
    days: tuple[int, int] = (3, 3)
    n_cells: int = 5
    paired: bool = True
    wider: float = 1.0  # how many times more the second condition varies
    # The errors from 40 tracks of 20 points: each cell's own, and its condition's camera's.
    errors: tuple[float, float] = (0.045, 0.023)


DESIGNS = {
    "3 days, which shift both conditions alike": Design(shared=0.04),
    "3 days, which shift each condition alone": Design(own=0.04),
    "3 days for each, none in common": Design(own=0.04, paired=False),
    "3 days that do not differ": Design(),
    "3 days that shift both by 0.3": Design(shared=0.3),
    "3 days that shift each by 0.3": Design(own=0.3),
    "3 days, and each film with a camera of its own": Design(own=0.04, errors=(0.09, 0)),
    "2 days": Design(own=0.04, days=(2, 2)),
    "5 days": Design(own=0.04, days=(5, 5)),
    "8 days": Design(own=0.04, days=(8, 8)),
    "3 days against 6, three in common": Design(shared=0.04, own=0.04, days=(3, 6)),
    "3 days, one condition three times as variable": Design(own=0.04, paired=False, wider=3),
    "6 days against 3 that are three times as variable": Design(
        own=0.04, days=(6, 3), paired=False, wider=3
    ),
    "5 files for each, and no days": Design(cell=0.05, days=(5, 5), n_cells=1, paired=False),
}
CHAIN = [
    ("each alone", 0, (0.3, 0.3)),
    ("both alike", 0, (0.15, 0.45)),
    ("each alone", EFFECT, (0.3, 0.3)),
    ("both alike", EFFECT, (0.3, 0.3)),
]


def true_values(design: Design, rng: np.random.Generator) -> list[np.ndarray]:
    """Return each condition's departures from its mean, with shape (days, cells)."""
    shared = rng.normal(0, design.shared, (max(design.days), 1))
    return [
        shared[:n]
        + scale * rng.normal(0, design.own, (n, 1))
        + scale * rng.normal(0, design.cell, (n, design.n_cells))
        for n, scale in zip(design.days, (1, design.wider), strict=True)
    ]


def on_values(design: Design, rng: np.random.Generator) -> list[float]:
    """Return the false claims and the power: ours, with cells pooled, and of a paired t test."""
    found, seen, (own, shared) = [], [], design.errors
    for _ in range(N_EXPERIMENTS):
        cells = true_values(design, rng)
        seen.append([v + rng.normal(0, own, v.shape) + rng.normal(0, shared) for v in cells])
        first, second = (
            [
                Value((f"{day} {'' if design.paired else side}", str(cell)), v, own, own, shared)
                for (day, cell), v in np.ndenumerate(values)
            ]
            for side, values in enumerate(seen[-1])
        )
        found.append([contrast(first, second, part)[1:3] for part in PARTS])
    low, high = np.transpose(found)
    # The two quantities are taken to be independent, which is the worst case.
    ours = [1 - np.mean((low < 0) & (high > 0), axis=1).prod(), np.mean(low[0] + EFFECT > 0)]
    a, b = (np.array(side) for side in zip(*seen, strict=True))
    pooled = ttest_ind(a.reshape(len(a), -1), b.reshape(len(b), -1), axis=1).pvalue
    n = min(design.days)
    paired = ttest_rel(a.mean(axis=2)[:, :n], b.mean(axis=2)[:, :n] + EFFECT, axis=1).pvalue
    false_if_pooled = 1 - np.prod([np.mean(pooled > 0.05 * part) for part in PARTS])
    return [*ours, false_if_pooled, np.mean(paired < 0.05 * PARTS[0])]


def experiment(
    design: Design, effect: float, noises: tuple, rng: np.random.Generator
) -> pd.DataFrame:
    """Film 40 tracks of 20 points in each cell. Each condition's noise is given in steps."""
    cells, values = {}, true_values(design, rng)
    index = pd.MultiIndex.from_product([range(40), range(20)], names=["track", "frame"])
    for side, name in enumerate("ab"):
        for (day, cell), value in np.ndenumerate(0.6 + side * effect + values[side]):
            clean = anodiff.simulate("fbm", value, 19, n_tracks=40, dim=2, rng=rng)
            points = anodiff.observe(clean, noise=noises[side], rng=rng).reshape(-1, 2)
            cells[name, day, cell] = pd.DataFrame(points, index, ["x", "y"])
    return pd.concat(cells, names=["condition", "day", "cell"]).reset_index()


def on_tracks(case: tuple, n: int, rng: np.random.Generator) -> str:
    """Count the experiments that claim anything, and an exponent; and give the mean difference."""
    found = []
    for _ in range(n):
        table = experiment(*case, rng)
        rows = anodiff.analyze(table, condition="condition", replicates=["day", "cell"]).comparisons
        found.append((rows.differ.any(), rows.differ[0], rows.value[0]))
    anything, exponent, difference = np.sum(found, axis=0)
    return f"{anything:.0f} of {n} | {exponent:.0f} of {n} | {difference / n:+.3f}"


if __name__ == "__main__":
    rng, n = np.random.default_rng(2027), int(sys.argv[1]) if sys.argv[1:] else 20
    print("| design | false claims | power | false claims, cells pooled | power, paired t alone |")
    print("|---|--:|--:|--:|--:|")
    for name, design in DESIGNS.items():
        shares = " | ".join(f"{100 * share:.1f} %" for share in on_values(design, rng))
        print(f"| {name} | {shares} |", flush=True)
    print("\n| days shift | noise | true difference | any claim | on the exponent | mean found |")
    print("|---|---|--:|--:|--:|--:|")
    for days, effect, noises in CHAIN if n else []:
        design = Design(shared=0.04) if days == "both alike" else Design(own=0.04)
        counts = on_tracks((design, effect, noises), n, rng)
        print(f"| {days} | {noises[0]} and {noises[1]} | {effect} | {counts} |", flush=True)
