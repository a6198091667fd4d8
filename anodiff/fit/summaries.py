"""Summary statistics of a whole set of tracks, which are free of its units and of their order.

Each is a ratio of two sums over blocks of track, so the blocks' scatter gives its standard error.
`identify` reads them all, and the check of a fit compares some with those of simulated tracks.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)
_BY_LAG = {
    "memory": ("plain", "gapped", "cosine", "distant"),
    "turning": ("cross", "collinear"),
    "mixture": ("fast", "slow", "long", "spread", "skew", "sizes", "overall"),
    "tails": ("within", "far out"),
    "bursts": ("displacements", "steps"),
    "ageing": ("within", "overall"),
}
_ONCE = {
    "ageing": ("arrow", "trend"),
    "mixture": ("skew of sizes", "tails of sizes", "size with length", "unlike axes"),
    "design": ("gaps", "zeros"),
}
# The family, the name and the lag of each statistic.
INDEX = [(f, name, lag) for f, names in _BY_LAG.items() for name in names for lag in LAGS]
INDEX += [(f, name, 0) for f, names in _ONCE.items() for name in names]
_COLUMN = {key: column for column, key in enumerate(INDEX)}
ENOUGH_POINTS = 32_000
_BLOCK, _LONGEST_GAP, _TINY = 128, 12, 1e-300
_Terms = Iterator[tuple[tuple[str, str, int], Array, Array]]  # with its two sums, by block


class Summaries(NamedTuple):
    """Arrays in the order of `INDEX`. A statistic that the tracks are too short for is NaN."""

    values: Array
    variances: Array  # of the value from one block
    counts: Array  # of the blocks that reach it


class _Grid(NamedTuple):
    """Tracks laid end to end, with a slot for every frame, which is NaN if it was missed."""

    positions: Array  # (axis, slot)
    ages: Array
    to_go: Array  # slots left in the track
    block: Array

    def moves(self, starts: Array, lag: int) -> Array:
        return self.positions.take(starts + lag, axis=1) - self.positions.take(starts, axis=1)

    def seen(self, starts: Array, *offsets: int) -> Array:
        """Keep the starts that have a point at each of these offsets."""
        starts = starts[self.to_go[starts] >= max(offsets)]
        return starts[np.isfinite(sum(self.positions[0].take(starts + k) for k in offsets))]

    def sums(self, starts: Array, values: Array | None = None) -> Array:
        return np.bincount(self.block[starts], values, self.block[-1] + 1)


def summarise(tracks: Tracks, wanted: Collection[tuple[str, str, int]] = INDEX) -> Summaries:
    """Measure the statistics, or at least those that are `wanted`."""
    values, variances, counts = np.full((3, len(INDEX)), np.nan)
    grid, counts = _on_grid(tracks), np.zeros(len(INDEX))
    for key, tops, bottoms in _terms(grid, set(wanted)) if len(grid.ages) else ():
        if (n := np.count_nonzero(bottoms)) and (total := bottoms.sum()) > _TINY:
            column, value = _COLUMN[key], tops.sum() / total
            misses = (tops - value * bottoms) * (n / total)
            values[column], variances[column], counts[column] = value, misses @ misses / n, n
    return Summaries(values, variances, counts)


def usual_interval(tracks: Tracks) -> int:
    """Return the median number of frames between two points, which is the unit of the lags."""
    links = tracks.links[tracks.links > 0]
    return int(np.quantile(links, 0.4, method="lower")) if len(links) else 1


def _on_grid(tracks: Tracks) -> _Grid:
    tracks = tracks.split_at_cuts()[0]
    times = np.round(tracks.ages() / usual_interval(tracks)).astype(int)
    spans = np.diff(times, prepend=0)
    opens = (np.diff(tracks.track_index, prepend=-1) != 0) | (spans > _LONGEST_GAP)
    slots = np.where(opens, 1, spans).cumsum() - 1
    positions = np.full((tracks.positions.shape[1], slots.max(initial=-1) + 1), np.nan)
    positions[:, slots] = np.nan_to_num(tracks.positions.T)
    sizes = np.diff(slots[opens], append=positions.shape[1])
    ages = np.arange(sizes.sum()) - slots[opens].repeat(sizes)
    to_go = sizes.repeat(sizes) - 1 - ages
    block = np.cumsum((ages % _BLOCK == 0) & ((ages == 0) | (to_go > _BLOCK / 2))) - 1
    return _Grid(positions, ages, to_go, block)


def _terms(grid: _Grid, wanted: set[tuple[str, str, int]]) -> _Terms:
    starts = grid.seen(np.arange(len(grid.ages)), 0, 1)
    if not len(starts):
        return
    steps, n = grid.moves(starts, 1), grid.sums(starts)
    energy = _dot(steps, steps)
    usual = grid.sums(starts, energy) / n.clip(1)
    ranks = np.sort(usual[n > 0])
    fast, typical = ranks.searchsorted(usual) / len(ranks), ranks[len(ranks) // 2] + _TINY
    # Sizes are mapped into 0 to 1, so that one wrong link counts for little.
    sizes = _share(energy, usual[grid.block[starts]])
    overall = _share(energy, usual[grid.block[starts]] + 2 * energy.mean())
    centred, by_slot = np.zeros((2, len(grid.ages)))
    centred[starts] = sizes - (grid.sums(starts, sizes) / n.clip(1))[grid.block[starts]]
    by_slot[starts], weights = energy, 1 / (usual + 2 * typical)
    for lag in LAGS:
        own = {(f, name, lag) for f, names in _BY_LAG.items() if f != "ageing" for name in names}
        left = (own & wanted) - {("memory", "distant", lag), ("bursts", "steps", lag)}
        terms = _of_displacements(grid, lag, fast)
        while left and (term := next(terms, None)):
            left.discard(term[0])
            yield term
        if ("bursts", "steps", lag) in wanted and len(early := grid.seen(starts, 2, lag + 2)):
            products = _dot(grid.moves(early, 1), grid.moves(early + 2, lag))
            bottoms = grid.sums(early, by_slot[early]) * weights
            yield ("memory", "distant", lag), grid.sums(early, products) * weights, bottoms
            first, second = centred[early], centred[early + lag + 1]
            bottoms = grid.sums(early, first**2 + second**2) / 2
            yield ("bursts", "steps", lag), grid.sums(early, first * second), bottoms
    yield from _of_ageing(grid, starts, sizes, overall)
    contrast = (n > 0) * (2 * _share(usual, np.exp(np.log(ranks + _TINY).mean())) - 1)
    lengths = np.log(n.clip(1)) - np.log(n[n > 0]).mean()
    yield ("mixture", "skew of sizes", 0), contrast**3, contrast**2
    yield ("mixture", "tails of sizes", 0), contrast**4, contrast**2
    yield ("mixture", "size with length", 0), contrast * lengths, 1.0 * (n > 0)
    by_axis = np.array([grid.sums(starts, axis**2) for axis in steps]) * weights
    yield ("mixture", "unlike axes", 0), by_axis[by_axis.sum(axis=1).argmin()], by_axis.mean(axis=0)
    links = np.flatnonzero(grid.to_go)
    yield ("design", "gaps", 0), grid.sums(links) - n, grid.sums(links)
    yield ("design", "zeros", 0), grid.sums(starts, np.mean(steps == 0, axis=0)), n


def _of_displacements(grid: _Grid, lag: int, fast: Array) -> _Terms:
    """Compare each displacement over a lag with the next."""
    starts = grid.seen(np.arange(0, len(grid.ages), max(lag // 3, 1)), 0, lag, 2 * lag)
    if not len(starts):
        return
    first, second, n = grid.moves(starts, lag), grid.moves(starts + lag, lag), grid.sums(starts)
    early, late, product = _dot(first, first), _dot(second, second), _dot(first, second)
    power, along = grid.sums(starts, early + late) / 2, grid.sums(starts, product)
    usual, used = power / n.clip(1), 1.0 * (n > 0)
    typical, own = np.median(usual[n > 0]) + _TINY, usual[grid.block[starts]]
    # Tracks that go very far count for less, so that they do not drown the rest.
    weights, cosine = 1 / (usual + 2 * typical), product / (np.sqrt(early) * np.sqrt(late) + _TINY)
    yield ("memory", "plain", lag), along * weights, power * weights
    yield ("memory", "cosine", lag), grid.sums(starts, cosine), n
    if len(first) > 1:
        cross = grid.sums(starts, first[0] * second[1] - first[1] * second[0])
        yield ("turning", "cross", lag), cross * weights, power * weights
        yield ("turning", "collinear", lag), grid.sums(starts, cosine**2) - n / len(first), n
    if len(apart := grid.seen(starts, lag + 1, 2 * lag + 1)):  # noise and blur do not reach so far
        one, other = grid.moves(apart, lag), grid.moves(apart + lag + 1, lag)
        bottoms = grid.sums(apart, _dot(one, one) + _dot(other, other)) * weights / 2
        yield ("memory", "gapped", lag), grid.sums(apart, _dot(one, other)) * weights, bottoms
    correlation = along / (power + _TINY)
    for name, side in {"fast": n * fast**3, "slow": n * (1 - fast) ** 3}.items():
        yield ("mixture", name, lag), correlation * side, side
    excess = correlation - correlation @ n / n.sum()
    yield ("mixture", "spread", lag), n * excess**2, n
    yield ("mixture", "skew", lag), n * excess**3, n * excess**2
    yield ("mixture", "sizes", lag), used * (2 * _share(usual, typical) - 1) ** 2, used
    yield ("mixture", "overall", lag), grid.sums(starts, _share(early, early.mean())), n
    early, late = _share(early, own), _share(late, own)
    both, sizes = (early * late) ** 2, grid.sums(starts, early + late) / 2
    yield ("mixture", "long", lag), grid.sums(starts, both * cosine), grid.sums(starts, both)
    yield ("tails", "within", lag), sizes, n
    yield ("tails", "far out", lag), grid.sums(starts, (early**4) ** 2), n
    early, late = early - sizes.sum() / n.sum(), late - sizes.sum() / n.sum()
    bottoms = grid.sums(starts, early**2 + late**2) / 2
    yield ("bursts", "displacements", lag), grid.sums(starts, early * late), bottoms


def _of_ageing(grid: _Grid, starts: Array, sizes: Array, overall: Array) -> _Terms:
    """Compare the sizes of steps at each age with those of their own track."""
    track, ages = np.cumsum(grid.ages == 0)[starts], grid.ages[starts]

    def centred(values: Array) -> Array:
        return values - (np.bincount(track, values) / np.bincount(track).clip(1))[track]

    sizes, overall, n = centred(sizes), centred(overall), grid.sums(starts)
    stage = np.searchsorted(LAGS, ages + 1)
    for index, lag in enumerate(LAGS):
        chosen = np.flatnonzero(stage == index)
        for name, values in {"within": sizes, "overall": overall}.items():
            at = starts[chosen]
            yield ("ageing", name, lag), grid.sums(at, values[chosen]), grid.sums(at)
    # A stationary motion looks the same played backwards.
    arrow, logs = np.log((ages + 1) / grid.to_go[starts]), centred(np.log(ages + 1))
    yield ("ageing", "arrow", 0), grid.sums(starts, overall * arrow), n
    yield ("ageing", "trend", 0), grid.sums(starts, overall * logs), grid.sums(starts, logs**2)


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("dn,dn->n", first, second)


def _share(value: Array, usual: Array | float) -> Array:
    return value / (value + usual + _TINY)
