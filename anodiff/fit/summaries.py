"""Summary statistics of a whole data set, for simulation-based inference (Cranmer et al. 2020).

The neural network with which `identify` tells the models of motion apart (see `network`) reads all
these statistics. The goodness-of-fit test compares some of them between real and simulated tracks.
None depends on the unit of length.

Each track is cut into *blocks* of about `BLOCK_LENGTH` time points, so a short track is one block.
Every statistic is a ratio estimator over the blocks b,

    R = sum(numerator[b]) / sum(denominator[b]),

and the scatter of the residuals, numerator[b] - R * denominator[b], gives its standard error by the
delta method.

Many statistics compare two *successive displacements* over a lag k: u = x(t + k) - x(t), and
v = x(t + 2k) - x(t + k). Others use a *bounded size* s / (s + reference) in place of a squared
length s. That lies between 0 and 1, so one huge jump, as when a tracker links two different
particles, cannot dominate the sum.

Terms
-----
slot
    A place in the regular grid of times on which the tracks are laid out. Slots are one frame
    apart, unless the tracks usually skip frames. Lags, ages and gaps are counted in slots.
block
    A run of consecutive slots of one track. A displacement belongs to the block where it starts.
    A block is *fast* or *slow* if its mean squared step is large or small.
family
    A group of statistics that address one question, such as "memory".
step
    A displacement over a lag of 1.
age
    The time since the start of the track.
size
    The bounded size of a displacement, or of a block's mean squared displacement.
contrast
    A block's bounded size, rescaled to run from -1 to 1. It is 0 for a block of the reference size.

Changing the statistics
-----------------------
The network was trained on exactly these statistics, in the order of `INDEX`. After adding, removing
or redefining one, or changing `LAGS` or `BLOCK_LENGTH`, retrain it with
``python -m anodiff.training motion``. The modules `goodness` and `choose.evidence` also look up a
few statistics by name.

To add a statistic:

1. List it in `STATISTICS_BY_LAG` or `STATISTICS_WITHOUT_LAG`.
2. Return its two sums for each block, as a `_Ratio`, from one of the functions that `_ratios`
   calls. For a function of u and v, check that `_FUNCTIONS_OF_PAIRS` maps the statistic to it.
   If the statistic is not a ratio of two sums, first standardise the displacements by
   `_Pairs.mean_squares`, as `_Pairs.sizes` does.
"""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)  # in slots

STATISTICS_BY_LAG = {
    # Does the motion turn back, or carry on?
    "memory": ("correlation", "gapped correlation", "cosine", "distant correlation"),
    # Does it turn one way, or keep to a line?
    "turning": ("cross product", "collinearity"),
    # Do the tracks differ from each other?
    "mixture": (
        "correlation in fast blocks",
        "correlation in slow blocks",
        "cosine of long displacements",
        "variance of correlation",
        "skew of correlation",
        "spread of sizes",
        "size against all blocks",
    ),
    # Are the displacements within one track Gaussian?
    "tails": ("size against own block", "large displacements"),
    # Do large displacements follow each other?
    "bursts": ("displacement sizes", "step sizes"),
    # Do the steps change along a track? Here the "lag" is the upper end of a range of ages.
    "ageing": ("size against own block", "size against all blocks"),
}
STATISTICS_WITHOUT_LAG = {
    "ageing": ("time asymmetry", "trend"),
    "mixture": ("skew of sizes", "tails of sizes", "size with length", "slowest axis"),
    # How were the tracks recorded?
    "design": ("missing steps", "zero steps"),
}

# A statistic is known by its family, its name and its lag, which is 0 if it has none.
Key = tuple[str, str, int]


def _all_keys() -> list[Key]:
    keys = []
    for family, names in STATISTICS_BY_LAG.items():
        keys += [(family, name, lag) for name in names for lag in LAGS]
    for family, names in STATISTICS_WITHOUT_LAG.items():
        keys += [(family, name, 0) for name in names]
    return keys


INDEX = _all_keys()
_COLUMN = {key: column for column, key in enumerate(INDEX)}

ENOUGH_POINTS = 32_000  # the most that the network saw in training; callers sample this many
# In slots. This is twice the longest lag, yet short enough to give one long track many blocks.
BLOCK_LENGTH = 128
MAX_GAP = 12  # in slots; a longer gap starts a new track, so that the grid is not mostly empty
_TINY = 1e-300  # avoids division by zero, and is negligible in any unit


class Summaries(NamedTuple):
    """The statistics of one data set, as arrays in the order of `INDEX`.

    A statistic is NaN if the tracks are too short for it. Its standard error is
    sqrt(variance / count).
    """

    values: Array
    variances: Array  # the variance of the value that a single block would give
    counts: Array  # the number of blocks that contribute


class _Ratio(NamedTuple):
    """The two sums of one statistic, each with shape (n_blocks,)."""

    numerators: Array
    denominators: Array


def summarise(tracks: Tracks, wanted: Collection[Key] = INDEX) -> Summaries:
    """Compute the summary statistics. Those that are not `wanted` may be skipped, and left NaN."""
    values = np.full(len(INDEX), np.nan)
    variances = np.full(len(INDEX), np.nan)
    counts = np.zeros(len(INDEX))

    ratios = _ratios(_to_grid(tracks), set(wanted))
    for key, (numerators, denominators) in ratios.items():
        n_blocks = np.count_nonzero(denominators)
        total = denominators.sum()
        if total > _TINY:
            column = _COLUMN[key]
            values[column] = numerators.sum() / total
            # A block's influence on the ratio is its residual over the mean denominator.
            residuals = numerators - values[column] * denominators
            influences = residuals * (n_blocks / total)
            variances[column] = influences @ influences / n_blocks
            counts[column] = n_blocks
    return Summaries(values, variances, counts)


class _Grid(NamedTuple):
    """The tracks laid end to end in slots. A slot in which no point was recorded holds NaN."""

    positions: Array  # (dim, n_slots)
    ages: Array  # for each slot, the number of earlier slots in its track
    remaining: Array  # for each slot, the number of later slots in its track
    block: Array  # for each slot, the index of its block

    def displacements(self, starts: Array, lag: int) -> Array:
        """Return the displacements from these slots, with shape (dim, len(starts))."""
        return self.positions.take(starts + lag, axis=1) - self.positions.take(starts, axis=1)

    def with_points_at(self, starts: Array, *offsets: int) -> Array:
        """Return those slots whose track has a point at each of these offsets from the slot."""
        starts = starts[self.remaining[starts] >= max(offsets)]
        # The sum is NaN if any one of the points is missing.
        total = sum(self.positions[0].take(starts + offset) for offset in offsets)
        return starts[np.isfinite(total)]

    def sum_by_block(self, slots: Array, values: Array | None = None) -> Array:
        """Sum the values that belong to these slots in each block, or else count the slots."""
        return np.bincount(self.block[slots], values, minlength=self.block[-1] + 1)


def _to_grid(tracks: Tracks) -> _Grid:
    """Give each point a slot, and group the slots into blocks.

    A track is split at each long gap, and at each cut (a link that is not to be used as a step).
    """
    tracks, _ = tracks.split_at_cuts()
    times = np.round(tracks.ages() / _usual_interval(tracks)).astype(int)
    intervals = np.diff(times, prepend=0)  # meaningless, and unused, at a track's first point
    starts_track = (np.diff(tracks.track_index, prepend=-1) != 0) | (intervals > MAX_GAP)

    # Each track begins in the slot after the end of the previous track.
    slots_advanced = np.where(starts_track, 1, intervals)
    slots = slots_advanced.cumsum() - 1

    n_slots = slots.max(initial=-1) + 1
    positions = np.full((tracks.positions.shape[1], n_slots), np.nan)
    positions[:, slots] = np.nan_to_num(tracks.positions.T)  # an axis that a track lacks is 0

    first_slots = slots[starts_track]
    lengths = np.diff(first_slots, append=n_slots)
    ages = np.arange(n_slots) - first_slots.repeat(lengths)
    remaining = lengths.repeat(lengths) - 1 - ages

    # A remainder of less than half a block stays with the block before it.
    is_worth_a_block = (ages == 0) | (remaining > BLOCK_LENGTH / 2)
    starts_block = (ages % BLOCK_LENGTH == 0) & is_worth_a_block
    return _Grid(positions, ages, remaining, np.cumsum(starts_block) - 1)


def _usual_interval(tracks: Tracks) -> int:
    """Return the number of frames between points that serves as the unit of the lags.

    The 40 % quantile is a little below the median, so it prefers the shorter of two intervals
    that are about equally common.
    """
    # `links` is the number of frames to each point's successor, or -1 at a cut or a track's end.
    intervals = tracks.links[tracks.links > 0]
    if not len(intervals):
        return 1
    return int(np.quantile(intervals, 0.4, method="lower"))


class _Steps:
    """The steps between neighbouring slots, and what several statistics need to know of them."""

    def __init__(self, grid: _Grid, starts: Array) -> None:
        self.grid = grid
        self.starts = starts  # the slot that each step leaves
        self.vectors = grid.displacements(starts, 1)
        self.squares = _dot(self.vectors, self.vectors)

        # These arrays have a value for each block.
        self.counts = grid.sum_by_block(starts)
        self.mean_squares = grid.sum_by_block(starts, self.squares) / self.counts.clip(min=1)
        self.sorted_mean_squares = np.sort(self.mean_squares[self.counts > 0])
        n_blocks = len(self.sorted_mean_squares)
        # A block's rank is the fraction of the blocks that have a smaller mean squared step.
        self.ranks = self.sorted_mean_squares.searchsorted(self.mean_squares) / n_blocks
        # The weights limit the influence of blocks far above the median (the middle sorted value).
        self.weights = _block_weights(self.mean_squares, self.sorted_mean_squares[n_blocks // 2])

        # These have a value for each step: its bounded size, against two references. The first
        # removes the differences between blocks. The second keeps them, by including the mean over
        # all blocks, and its own block's term stops a fast block's sizes from all being near 1.
        own_mean_square = self.mean_squares[grid.block[starts]]
        self.sizes = _bounded_size(self.squares, own_mean_square)
        self.overall_sizes = _bounded_size(self.squares, own_mean_square + 2 * self.squares.mean())

    @cached_property
    def squares_by_slot(self) -> Array:
        """The squared length of the step that leaves each slot."""
        return self._by_slot(self.squares)

    @cached_property
    def centred_sizes_by_slot(self) -> Array:
        """The bounded size of the step that leaves each slot, minus its block's mean."""
        means = self.grid.sum_by_block(self.starts, self.sizes) / self.counts.clip(min=1)
        return self._by_slot(self.sizes - means[self.grid.block[self.starts]])

    def _by_slot(self, values: Array) -> Array:
        """Place each step's value at the slot that it leaves. Slots without a step get 0."""
        by_slot = np.zeros(len(self.grid.ages))
        by_slot[self.starts] = values
        return by_slot


class _Pairs:
    """Pairs of successive displacements over one lag.

    `first` holds u and `second` holds v, each with shape (dim, n_pairs). For each block,
    `product_sums` is the sum of u . v, and `square_sums` is the sum of (|u|^2 + |v|^2) / 2.
    """

    def __init__(self, steps: _Steps, starts: Array, lag: int) -> None:
        self.grid = steps.grid
        self.starts = starts  # the slot at which each u begins
        self.lag = lag
        self.first = self.grid.displacements(starts, lag)
        self.second = self.grid.displacements(starts + lag, lag)
        self.first_squares = _dot(self.first, self.first)
        self.second_squares = _dot(self.second, self.second)

        products = _dot(self.first, self.second)
        length_products = np.sqrt(self.first_squares) * np.sqrt(self.second_squares)
        self.cosines = products / (length_products + _TINY)

        # These arrays have a value for each block.
        self.counts = self.grid.sum_by_block(starts)
        self.step_ranks = steps.ranks  # from 0 for the slowest block to 1 for the fastest
        self.product_sums = self.sum_by_block(products)
        self.square_sums = self.sum_by_block(self.first_squares + self.second_squares) / 2
        self.mean_squares = self.square_sums / self.counts.clip(min=1)
        self.median_square = np.median(self.mean_squares[self.counts > 0])
        self.weights = _block_weights(self.mean_squares, self.median_square)

    def sum_by_block(self, values: Array) -> Array:
        return self.grid.sum_by_block(self.starts, values)

    def mean_of(self, values: Array) -> _Ratio:
        """Return the sums whose ratio is the mean of one value for each pair."""
        return _Ratio(self.sum_by_block(values), self.counts)

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The bounded sizes of u and of v, against the mean square of their own block."""
        reference = self.mean_squares[self.grid.block[self.starts]]
        first = _bounded_size(self.first_squares, reference)
        second = _bounded_size(self.second_squares, reference)
        return first, second


def _ratios(grid: _Grid, wanted: set[Key]) -> dict[Key, _Ratio]:
    """Return the sums of at least the `wanted` statistics, as far as the tracks are long enough."""
    n_slots = len(grid.ages)
    # A step needs a point in its own slot (offset 0) and in the next slot (offset 1).
    step_starts = grid.with_points_at(np.arange(n_slots), 0, 1)
    if not len(step_starts):
        return {}
    steps = _Steps(grid, step_starts)
    ratios = _ageing(steps) | _differences_between_blocks(steps) | _design(steps)

    for lag in LAGS:
        if any((family, name, lag) in wanted for family, name in _DISTANT_STATISTICS):
            ratios |= _distant_steps(steps, lag)
        # A function that computes several wanted statistics appears in this list several times.
        functions = [
            function
            for (family, name), function in _FUNCTIONS_OF_PAIRS.items()
            if (family, name, lag) in wanted
        ]
        if not functions:
            continue
        # Pairs start about a third of a lag apart. Closer ones would take time, and would overlap
        # too much to add information.
        candidates = np.arange(0, n_slots, max(lag // 3, 1))
        starts = grid.with_points_at(candidates, 0, lag, 2 * lag)
        if len(starts):
            pairs = _Pairs(steps, starts, lag)
            for function in dict.fromkeys(functions):  # each function once, in order
                ratios |= function(pairs)
    return ratios


def _correlation(pairs: _Pairs) -> dict[Key, _Ratio]:
    """Return the correlation of u and v.

    For fractional Brownian motion with the anomalous exponent α, it is 2^(α - 1) - 1 at every lag.
    """
    ratio = _Ratio(pairs.product_sums * pairs.weights, pairs.square_sums * pairs.weights)
    return {("memory", "correlation", pairs.lag): ratio}


def _other_memory(pairs: _Pairs) -> dict[Key, _Ratio]:
    """Return two measures of memory that are more robust than the correlation of u and v.

    The "cosine" is the mean cosine of the angle between u and v, which outliers affect little.
    The "gapped correlation" is their correlation when v starts one slot after u ends. The two
    displacements then share no point, and so share neither localisation noise nor motion blur.
    """
    grid, lag = pairs.grid, pairs.lag
    ratios = {("memory", "cosine", lag): pairs.mean_of(pairs.cosines)}

    # Every pair already has the two points of u, so only those of the delayed v are checked.
    starts = grid.with_points_at(pairs.starts, lag + 1, 2 * lag + 1)
    if len(starts):
        first = grid.displacements(starts, lag)
        second = grid.displacements(starts + lag + 1, lag)
        products = grid.sum_by_block(starts, _dot(first, second))
        squares = grid.sum_by_block(starts, _dot(first, first) + _dot(second, second))
        gapped = _Ratio(products * pairs.weights, squares * pairs.weights / 2)
        ratios["memory", "gapped correlation", lag] = gapped
    return ratios


def _turning(pairs: _Pairs) -> dict[Key, _Ratio]:
    """Return two measures of the turn from u to v.

    The "cross product" is the mean of u × v in the xy plane, over the mean squared displacement.
    The "collinearity" is the excess of the squared cosine of the angle over its isotropic mean.
    """
    first, second, lag = pairs.first, pairs.second, pairs.lag
    dim = len(first)
    if dim == 1:
        return {}
    cross_products = pairs.sum_by_block(first[0] * second[1] - first[1] * second[0])
    excess = pairs.sum_by_block(pairs.cosines**2) - pairs.counts / dim
    return {
        ("turning", "cross product", lag): _Ratio(
            cross_products * pairs.weights, pairs.square_sums * pairs.weights
        ),
        ("turning", "collinearity", lag): _Ratio(excess, pairs.counts),
    }


def _mixture(pairs: _Pairs) -> dict[Key, _Ratio]:
    """Return measures of how much the blocks differ, in their correlation and in their size.

    With r for a block's own correlation of u and v, and d for r minus its mean over the blocks,
    the statistics are

    - "correlation in fast blocks" and "correlation in slow blocks": weighted means of r;
    - "cosine of long displacements": the mean cosine, weighted towards pairs with long u and v;
    - "variance of correlation": mean(d^2);
    - "skew of correlation": mean(d^3) / mean(d^2);
    - "spread of sizes": the mean squared contrast of the blocks;
    - "size against all blocks": the mean bounded size of u, against the mean of |u|^2 in all pairs.

    In every mean of r or d, a block counts in proportion to its number of pairs.
    """
    counts = pairs.counts
    correlations = pairs.product_sums / (pairs.square_sums + _TINY)
    mean_correlation = correlations @ counts / counts.sum()
    deviations = correlations - mean_correlation

    # Cubing the ranks puts most of the weight on the fastest, or the slowest, quarter of blocks.
    fast_weights = counts * pairs.step_ranks**3
    slow_weights = counts * (1 - pairs.step_ranks) ** 3

    # A block's contrast runs from -1 to 1, and is 0 if its size is the median.
    contrasts = 2 * _bounded_size(pairs.mean_squares, pairs.median_square + _TINY) - 1
    has_pairs = (counts > 0).astype(float)
    overall_sizes = _bounded_size(pairs.first_squares, pairs.first_squares.mean())

    first_sizes, second_sizes = pairs.sizes
    # This weight is near 1 if u and v are both long for their block, and near 0 otherwise.
    both_long = (first_sizes * second_sizes) ** 2

    by_name = {
        "correlation in fast blocks": _Ratio(correlations * fast_weights, fast_weights),
        "correlation in slow blocks": _Ratio(correlations * slow_weights, slow_weights),
        "cosine of long displacements": _Ratio(
            pairs.sum_by_block(both_long * pairs.cosines), pairs.sum_by_block(both_long)
        ),
        "variance of correlation": _Ratio(counts * deviations**2, counts),
        "skew of correlation": _Ratio(counts * deviations**3, counts * deviations**2),
        "spread of sizes": _Ratio(has_pairs * contrasts**2, has_pairs),
        "size against all blocks": pairs.mean_of(overall_sizes),
    }
    return {("mixture", name, pairs.lag): ratio for name, ratio in by_name.items()}


def _tails_and_bursts(pairs: _Pairs) -> dict[Key, _Ratio]:
    """Return two moments of the bounded sizes, and the correlation of the sizes of u and v.

    The mean is "size against own block", which heavy tails lower. The eighth moment is "large
    displacements", which heavy tails raise. The correlation is "displacement sizes".
    """
    first_sizes, second_sizes = pairs.sizes
    size_sums = pairs.sum_by_block(first_sizes + second_sizes) / 2
    eighth_powers = (first_sizes**4) ** 2

    mean_size = size_sums.sum() / pairs.counts.sum()
    first_centred = first_sizes - mean_size
    second_centred = second_sizes - mean_size
    covariances = pairs.sum_by_block(first_centred * second_centred)
    variances = pairs.sum_by_block(first_centred**2 + second_centred**2) / 2
    return {
        ("tails", "size against own block", pairs.lag): _Ratio(size_sums, pairs.counts),
        ("tails", "large displacements", pairs.lag): pairs.mean_of(eighth_powers),
        ("bursts", "displacement sizes", pairs.lag): _Ratio(covariances, variances),
    }


# The function that computes each statistic of pairs, so that those not wanted can be skipped.
_FUNCTIONS_OF_PAIRS: dict[tuple[str, str], Callable[[_Pairs], dict[Key, _Ratio]]] = {
    ("memory", "correlation"): _correlation,
    ("memory", "gapped correlation"): _other_memory,
    ("memory", "cosine"): _other_memory,
    ("bursts", "displacement sizes"): _tails_and_bursts,
    **{("turning", name): _turning for name in STATISTICS_BY_LAG["turning"]},
    **{("mixture", name): _mixture for name in STATISTICS_BY_LAG["mixture"]},
    **{("tails", name): _tails_and_bursts for name in STATISTICS_BY_LAG["tails"]},
}
# These statistics have a lag but do not use pairs. `_distant_steps` computes both.
_DISTANT_STATISTICS = {("memory", "distant correlation"), ("bursts", "step sizes")}


def _distant_steps(steps: _Steps, lag: int) -> dict[Key, _Ratio]:
    """Compare each step with the `lag` steps that follow after a gap of one step.

    The "distant correlation" is the sum of the steps' autocorrelation at lags 2 to lag + 1. The
    "step sizes" statistic is the correlation between the sizes of steps lag + 1 slots apart.
    """
    grid = steps.grid
    starts = grid.with_points_at(steps.starts, 2, lag + 2)
    if not len(starts):
        return {}
    products = _dot(grid.displacements(starts, 1), grid.displacements(starts + 2, lag))
    product_sums = grid.sum_by_block(starts, products)
    square_sums = grid.sum_by_block(starts, steps.squares_by_slot[starts])

    earlier = steps.centred_sizes_by_slot[starts]
    later = steps.centred_sizes_by_slot[starts + lag + 1]
    covariances = grid.sum_by_block(starts, earlier * later)
    variances = grid.sum_by_block(starts, earlier**2 + later**2) / 2
    return {
        ("memory", "distant correlation", lag): _Ratio(
            product_sums * steps.weights, square_sums * steps.weights
        ),
        ("bursts", "step sizes", lag): _Ratio(covariances, variances),
    }


def _ageing(steps: _Steps) -> dict[Key, _Ratio]:
    """Compare the sizes of the steps at each age with the mean size in their own track.

    "size against own block" and "size against all blocks" are the mean difference in each range of
    ages, for `_Steps.sizes` and `_Steps.overall_sizes` respectively. "time asymmetry" and "trend"
    cover all ages, and are positive if the steps grow along a track.
    """
    grid, starts = steps.grid, steps.starts
    track = np.cumsum(grid.ages == 0)[starts]  # for each step, the number of its track, from 1
    ages = grid.ages[starts] + 1  # at the end of each step, so that the logarithm is finite

    def minus_track_mean(values: Array) -> Array:
        means = np.bincount(track, values) / np.bincount(track).clip(min=1)
        return values - means[track]

    own_sizes = minus_track_mean(steps.sizes)
    overall_sizes = minus_track_mean(steps.overall_sizes)

    ratios = {}
    # Group g holds the ages above LAGS[g - 1], up to and including LAGS[g].
    age_group = np.searchsorted(LAGS, ages)
    for group, oldest in enumerate(LAGS):
        members = np.flatnonzero(age_group == group)
        slots = starts[members]
        counts = grid.sum_by_block(slots)
        own_sums = grid.sum_by_block(slots, own_sizes[members])
        overall_sums = grid.sum_by_block(slots, overall_sizes[members])
        ratios["ageing", "size against own block", oldest] = _Ratio(own_sums, counts)
        ratios["ageing", "size against all blocks", oldest] = _Ratio(overall_sums, counts)

    # The lateness is negative in the first half of a track, and positive in the second. Reversing
    # time flips its sign, so the asymmetry averages to 0 if the steps are stationary.
    lateness = np.log(ages / grid.remaining[starts])
    asymmetry = grid.sum_by_block(starts, overall_sizes * lateness)
    ratios["ageing", "time asymmetry", 0] = _Ratio(asymmetry, steps.counts)

    # This is the slope of a regression of the size on the logarithm of the age.
    log_ages = minus_track_mean(np.log(ages))
    covariances = grid.sum_by_block(starts, overall_sizes * log_ages)
    ratios["ageing", "trend", 0] = _Ratio(covariances, grid.sum_by_block(starts, log_ages**2))
    return ratios


def _differences_between_blocks(steps: _Steps) -> dict[Key, _Ratio]:
    """Describe the distribution of the blocks' mean squared steps, and compare the axes.

    With c for a block's contrast against the geometric mean of all blocks, the statistics are

    - "skew of sizes": sum(c^3) / sum(c^2);
    - "tails of sizes": sum(c^4) / sum(c^2);
    - "size with length": the covariance of c with the log of the block's number of steps;
    - "slowest axis": the smallest mean squared step along one axis, over the mean for all axes.
    """
    has_steps = steps.counts > 0
    geometric_mean = np.exp(np.log(steps.sorted_mean_squares + _TINY).mean())
    contrasts = has_steps * (2 * _bounded_size(steps.mean_squares, geometric_mean) - 1)
    log_lengths = np.log(steps.counts.clip(min=1)) - np.log(steps.counts[has_steps]).mean()

    by_axis = np.array([steps.grid.sum_by_block(steps.starts, axis**2) for axis in steps.vectors])
    by_axis *= steps.weights
    slowest_axis = by_axis.sum(axis=1).argmin()
    return {
        ("mixture", "skew of sizes", 0): _Ratio(contrasts**3, contrasts**2),
        ("mixture", "tails of sizes", 0): _Ratio(contrasts**4, contrasts**2),
        ("mixture", "size with length", 0): _Ratio(
            contrasts * log_lengths, has_steps.astype(float)
        ),
        ("mixture", "slowest axis", 0): _Ratio(by_axis[slowest_axis], by_axis.mean(axis=0)),
    }


def _design(steps: _Steps) -> dict[Key, _Ratio]:
    """Return two statistics of how the tracks were recorded.

    "missing steps" is the fraction of the steps that gaps removed. "zero steps" is the fraction of
    the steps' coordinates that are exactly 0, so each axis counts separately.
    """
    grid = steps.grid
    # A step could leave any slot except the last of a track, where `remaining` is 0.
    n_possible = grid.sum_by_block(np.flatnonzero(grid.remaining))
    n_zero = grid.sum_by_block(steps.starts, np.mean(steps.vectors == 0, axis=0))
    return {
        ("design", "missing steps", 0): _Ratio(n_possible - steps.counts, n_possible),
        ("design", "zero steps", 0): _Ratio(n_zero, steps.counts),
    }


def _dot(first: Array, second: Array) -> Array:
    """Return the dot products of vectors that are stored with shape (dim, n)."""
    return np.einsum("dn,dn->n", first, second)


def _bounded_size(squares: Array, reference: Array | float) -> Array:
    """Map squared lengths into the range 0 to 1. The reference itself maps to 1/2."""
    return squares / (squares + reference + _TINY)


def _block_weights(mean_squares: Array, median: float) -> Array:
    """Return weights that keep a few blocks with very large displacements from dominating.

    Blocks far below the median get about equal weights. Far above it, the weight is inversely
    proportional to the mean square, which bounds what the block adds to a sum of squares.
    """
    return 1 / (mean_squares + 2 * (median + _TINY))
