"""Goodness of fit by simulation: do tracks drawn from a fit have the same summary statistics?"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from anodiff.fit.summaries import INDEX, Summaries, summarise
from anodiff.tracks import Tracks

# For each family: the statistic, its lags, its words, and a tolerance. No real tracks follow a
# model exactly, so a statistic must differ by that much as well as surely.
_FAMILIES = {
    "memory": ("plain", (1, 2, 4, 8, 16), "how their steps are correlated", 0.05),
    "turning": ("cross", (1, 2, 4, 8, 16), "turning one way", 0.05),
    "bursts": ("steps", (1, 3), "having fast and slow spells", 0.06),
    "tails": ("within", (1,), "the spread of their steps' sizes", 0.06),
    "ageing": ("within", (1, 2, 4, 8, 16, 32, 64), "how their steps change with age", 0.03),
}
_COLUMNS = {
    family: [INDEX.index((family, name, lag)) for lag in lags]
    for family, (name, lags, *_) in _FAMILIES.items()
}
CHECKED = [INDEX[column] for columns in _COLUMNS.values() for column in columns]
_STANDARD_ERRORS, _FEWEST_BLOCKS = 4, 30
FEWEST_STEPS = 100  # with fewer, the test could reject next to nothing
_GROSS = 0.3  # in a correlation; FBM of 0.4 and Brownian motion differ by about as much


class Check(NamedTuple):
    """`excess` is the largest clear difference, observed less simulated, in each family."""

    simulated: Tracks
    excess: dict[str, float]
    distance: float  # over all the statistics, in tolerances or errors

    @property
    def differs_in(self) -> str:
        return " and ".join(_FAMILIES[family][2] for family in self.excess)

    @property
    def fails_badly(self) -> bool:
        """Whether even the shape of the MSD, or the way that tracks turn, is far off."""
        return any(abs(self.excess.get(family, 0)) > _GROSS for family in ("memory", "turning"))


def best_check(seen: Summaries, imitations: Iterable[Tracks]) -> Check:
    """Return the first check that passes, or else the nearest."""
    failed = []
    for simulated in imitations:
        if not (check := check_fit(seen, simulated)).excess:
            return check
        failed.append(check)
    return min(failed, key=lambda check: check.distance)


def check_fit(seen: Summaries, simulated: Tracks) -> Check:
    """Compare the summaries of real tracks with those of tracks that were drawn like them."""
    drawn = summarise(simulated, CHECKED)
    variances = np.fmax(seen.variances, drawn.variances) / seen.counts.clip(1)
    errors = np.sqrt(variances + drawn.variances / drawn.counts)
    # A lag that only a few of the blocks reach says too little about its own error.
    enough = seen.counts >= min(_FEWEST_BLOCKS, seen.counts[0] / 3)
    differences = np.nan_to_num(seen.values - drawn.values) * enough
    # A steady speed makes steps more even than a Gaussian's, which is no fault in a motion.
    differences[_COLUMNS["bursts"]] *= (differences > 0)[_COLUMNS["bursts"]]
    excess, distance = {}, 0.0
    for family, columns in _COLUMNS.items():
        limits = np.fmax(_STANDARD_ERRORS * errors[columns], _FAMILIES[family][3])
        distance += np.sum((differences[columns] / limits) ** 2)
        if len(clear := differences[columns][abs(differences[columns]) > limits]):
            excess[family] = float(max(clear, key=abs))
    return Check(simulated, excess, distance)
