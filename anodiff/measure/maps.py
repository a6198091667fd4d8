"""A map of the diffusion coefficient D, on patches whose size adapts to the density of steps.

The image is divided as in a k-d tree, so that every patch has about the same number of steps. In
each patch, D is given by the covariance-based estimator (Vestergaard, Blainey and Flyvbjerg 2014),

    D = (mean(s_k^2) + 2 * mean(s_k * s_(k+1))) / (2 * mean(t_k)),

where s_k is a step along one axis and t_k is its duration. Localisation error and motion blur
change the first mean by exactly as much as they change twice the second, in the opposite direction.

The variance of D comes from the *influence* of each step, which is its contribution to the error of
the estimate, to first order. Neighbouring steps are correlated, so the influences are summed over
blocks of steps before they are squared. This is a cluster-robust variance. A second term allows for
particles that differ in D.

References
----------
Vestergaard, Blainey and Flyvbjerg (2014). Optimal estimation of diffusion coefficients from
single-particle trajectories. Physical Review E.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import interval_columns, result_table, tracks_with_steps
from anodiff.tracks import TrackInput, Tracks
from anodiff.utils.validation import Array, check_count

# The default for the fewest steps in a patch. So many steps give D to about a fifth.
_DEFAULT_MIN_STEPS = 200

# The number of consecutive steps in a block. Longer blocks would capture longer correlations, but
# there would be fewer of them from which to estimate the variance.
_BLOCK_STEPS = 10

# A variance needs at least two blocks.
_LOWEST_MIN_STEPS = 2 * _BLOCK_STEPS

# The probability that a uniform movie shows any slower or faster zone.
_FAMILY_WISE_ERROR_RATE = 0.05

# The upper quantile of a two-sided 95 % confidence interval.
_UPPER_QUANTILE = 0.975


class _Steps(NamedTuple):
    """The steps of all tracks, in order of track and time."""

    displacement: Array  # shape (n_steps, dim); NaN along an axis that the track lacks
    duration: Array  # shape (n_steps,), in the time unit
    midpoint: Array  # shape (2, n_steps): x and y, or x alone for tracks in one dimension
    track: Array  # shape (n_steps,)
    movie: Array  # shape (n_steps,)
    has_next: Array  # shape (n_steps - 1,): whether the next step begins where this one ends


class _Patches(NamedTuple):
    """A division of the steps into rectangular patches."""

    edges: Array  # shape (n_patches, 2, 2): for x and for y, the lower and the upper edge
    n_steps: Array  # shape (n_patches,)
    of_step: Array  # shape (n_steps,): the patch of each step
    order: Array  # shape (n_steps,): the indices that sort the steps by patch, track and time


class _ClusterSums(NamedTuple):
    """Sums over the clusters of steps in each patch. Each array has shape (n_patches,)."""

    squared_influence: Array  # of the square of a cluster's total influence
    squared_fraction: Array  # of the square of a cluster's fraction of the patch's steps
    cubed_fraction: Array  # of the cube of that fraction


def diffusivity_map(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    min_steps: int | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the diffusion coefficient D in patches of the image, and find slow and fast zones.

    The image is halved repeatedly at the median position of its steps, as in a k-d tree. A step
    belongs to the patch that contains its midpoint. D is given by the covariance-based estimator
    (Vestergaard, Blainey and Flyvbjerg, 2014), which localisation error and motion blur do not
    bias. For anomalous motion it is an apparent D, over the first two frames. The confidence
    intervals allow for particles that differ from each other.

    Parameters
    ----------
    tracks, dt, clean
        As in `fit_fbm`. Motion along z contributes to D, but the patches divide only x and y.
    min_steps : int, optional
        The fewest steps in a patch. The default is 200, or the square root of the total number of
        steps if that is larger.

    Returns
    -------
    DataFrame
        One row for each patch, with these columns:

        - ``movie``, only if there are several. Each movie has its own patches.
        - ``x``, ``y``: the mean position of the patch's steps.
        - ``x_min``, ``x_max``, ``y_min``, ``y_max``: its edges.
        - ``n_steps``, ``n_tracks``: the amount of data in it.
        - ``diffusivity``, with the 95 % limits ``diffusivity_low`` and ``diffusivity_high``. Where
          little moves, the estimate may be negative. It is left so, to keep means unbiased.
        - ``zone``: "slower" or "faster" if D differs significantly from that of the median patch,
          and otherwise empty.

    Examples
    --------
    >>> tracks = np.random.default_rng(0).normal(0, 1, (400, 10, 2)).cumsum(axis=1)
    >>> table = anodiff.diffusivity_map(tracks + 100 * np.arange(400)[:, None, None])
    >>> len(table), round(float(table.diffusivity.mean()), 1), set(table.zone)
    (16, 0.5, {''})
    """
    prepared = prepare(tracks, dt, clean)
    steps = _collect_steps(tracks_with_steps(prepared))
    if min_steps is None:
        min_steps = max(_DEFAULT_MIN_STEPS, int(len(steps.track) ** 0.5))
    check_count("min_steps", min_steps, _LOWEST_MIN_STEPS)
    patches = _divide_into_patches(steps, min_steps)

    diffusivity, influence = _covariance_based_estimate(steps, patches.of_step)
    variance, n_tracks = _variance_and_track_count(diffusivity, influence, steps, patches)
    n_blocks = patches.n_steps / _BLOCK_STEPS
    margin = stdtrit(n_blocks, _UPPER_QUANTILE) * np.sqrt(variance)

    columns = {
        **_position_columns(prepared, steps, patches),
        "n_steps": patches.n_steps,
        "n_tracks": n_tracks,
        **interval_columns("diffusivity", diffusivity, diffusivity - margin, diffusivity + margin),
        "zone": _label_zones(diffusivity, variance),
    }
    return result_table(prepared, columns)


def _collect_steps(tracks: Tracks) -> _Steps:
    """Return every step, except those across the false links that cleaning has cut."""
    first_points = np.flatnonzero(tracks.links > 0)
    start = tracks.positions.take(first_points, axis=0)
    end = tracks.positions.take(first_points + 1, axis=0)

    # The copy puts each axis together in memory, which makes dividing the image faster.
    midpoint = np.nan_to_num((start + end).T[:2] / 2).copy()

    track = tracks.track_index[first_points]
    movie = np.zeros(len(track), int) if tracks.movies is None else tracks.movies[track]
    return _Steps(
        displacement=end - start,
        duration=tracks.links[first_points] * tracks.calibration.interval,
        midpoint=midpoint,
        track=track,
        movie=movie,
        has_next=np.diff(first_points) == 1,
    )


def _divide_into_patches(steps: _Steps, min_steps: int) -> _Patches:
    """Divide the bounding box of each movie's steps into patches of at least `min_steps` steps."""
    edges = []
    members = []
    steps_by_movie = pd.Series(steps.movie).groupby(steps.movie).indices
    for indices in steps_by_movie.values():
        midpoints = steps.midpoint.take(indices, axis=1)
        bounding_box = np.column_stack([midpoints.min(axis=1), midpoints.max(axis=1)])
        for box, inside in _halve_repeatedly(bounding_box, indices, midpoints, min_steps):
            edges.append(box)
            members.append(inside)

    n_steps = np.array([len(inside) for inside in members])
    order = np.concatenate(members)
    patch_of_step = np.empty(len(order), int)
    patch_of_step[order] = np.arange(len(n_steps)).repeat(n_steps)
    return _Patches(np.array(edges), n_steps, patch_of_step, order)


def _halve_repeatedly(
    box: Array, indices: Array, midpoints: Array, min_steps: int
) -> Iterator[tuple[Array, Array]]:
    """Yield the edges of each patch in a box, and the indices of its steps.

    `box` has a row for each axis, with its lower and upper edge. `indices` and `midpoints` are
    those of the steps in the box. It is cut across its longest side, at the median midpoint.
    """
    axis = np.diff(box).argmax()
    middle = len(indices) // 2
    median = np.partition(midpoints[axis], middle)[middle]
    is_below = midpoints[axis] < median

    n_below = np.count_nonzero(is_below)
    if min(n_below, len(indices) - n_below) < min_steps:
        yield box, indices
        return

    lower_box = box.copy()
    lower_box[axis, 1] = median
    upper_box = box.copy()
    upper_box[axis, 0] = median
    for half, is_inside in [(lower_box, is_below), (upper_box, ~is_below)]:
        inside = np.flatnonzero(is_inside)
        own_midpoints = midpoints.take(inside, axis=1)
        yield from _halve_repeatedly(half, indices[inside], own_midpoints, min_steps)


def _position_columns(tracks: Tracks, steps: _Steps, patches: _Patches) -> dict[str, Array]:
    """Return the columns that say where each patch is: its movie, mean position and edges."""
    columns = {}
    if tracks.movies is not None:
        last_steps = patches.order[patches.n_steps.cumsum() - 1]
        columns["movie"] = steps.movie[last_steps]

    for index, coordinates in enumerate(steps.midpoint):
        axis = tracks.axes[index]
        columns[axis] = np.bincount(patches.of_step, coordinates) / patches.n_steps
        columns[f"{axis}_min"] = patches.edges[:, index, 0]
        columns[f"{axis}_max"] = patches.edges[:, index, 1]
    return columns


def _covariance_based_estimate(steps: _Steps, patch: Array) -> tuple[Array, Array]:
    """Return each patch's D, shape (n_patches,), and each step's influence, shape (n_steps,)."""
    # A product with ones adds up short rows faster than `sum` does.
    n_axes = np.isfinite(steps.displacement) @ np.ones(steps.displacement.shape[1])
    displacement = np.nan_to_num(steps.displacement)
    squares = np.einsum("nd,nd->n", displacement, displacement) / n_axes
    products = np.einsum("nd,nd->n", displacement[1:], displacement[:-1])
    products = products * steps.has_next / n_axes[1:]

    # Each product is credited to both of its steps, which may lie in different patches.
    product_totals = _credit_to_both_steps(products)
    n_neighbours = _credit_to_both_steps(steps.has_next)

    ones = np.ones(len(patch))
    mean_square, square_influence = _patch_means(squares, ones, patch)
    mean_product, product_influence = _patch_means(product_totals, n_neighbours, patch)
    denominator, denominator_influence = _patch_means(2 * steps.duration, ones, patch)
    diffusivity = (mean_square + 2 * mean_product) / denominator

    # The influence on a ratio follows from the quotient rule.
    numerator_influence = square_influence + 2 * product_influence
    influence = numerator_influence - diffusivity[patch] * denominator_influence
    return diffusivity, influence / denominator[patch]


def _credit_to_both_steps(pair_values: Array) -> Array:
    """Give each step the sum of the values of the two pairs of successive steps that it is in."""
    return np.r_[0, pair_values] + np.r_[pair_values, 0]


def _patch_means(totals: Array, counts: Array, patch: Array) -> tuple[Array, Array]:
    """Return sum(totals) / sum(counts) in each patch, and each step's influence on that ratio."""
    patch_counts = np.bincount(patch, counts).clip(1)
    means = np.bincount(patch, totals) / patch_counts
    influence = (totals - counts * means[patch]) / patch_counts[patch]
    return means, influence


def _variance_and_track_count(
    diffusivity: Array, influence: Array, steps: _Steps, patches: _Patches
) -> tuple[Array, Array]:
    """Return the variance of each patch's D, and the number of tracks that visit the patch."""
    influence = influence[patches.order]
    patch = patches.of_step[patches.order]
    track = steps.track[patches.order]

    starts_patch = np.diff(patch, prepend=-1) != 0
    starts_track = starts_patch | (np.diff(track, prepend=-1) != 0)
    starts_block = starts_track | (np.arange(len(patch)) % _BLOCK_STEPS == 0)
    blocks = _sum_over_clusters(influence, patch, starts_block)
    tracks = _sum_over_clusters(influence, patch, starts_track)

    # Influences are measured from the patch's own mean, which shrinks their squares by this factor
    # (Bessel's correction, for clusters of unequal size). A single block gives no variance.
    shrinkage = 1 - blocks.squared_fraction
    sampling_variance = np.full(len(diffusivity), np.inf)
    np.divide(blocks.squared_influence, shrinkage, out=sampling_variance, where=shrinkage > 0)

    spread = _relative_variance_between_particles(diffusivity, sampling_variance, tracks)
    variance = sampling_variance + spread * tracks.squared_fraction * diffusivity**2
    return variance, np.bincount(patch[starts_track])


def _sum_over_clusters(influence: Array, patch: Array, starts_cluster: Array) -> _ClusterSums:
    """Group steps that are sorted by patch into clusters, each from one True to the next."""
    first_steps = np.flatnonzero(starts_cluster)
    patch_of_cluster = patch[first_steps]
    cluster_influence = np.add.reduceat(influence, first_steps)
    cluster_sizes = np.diff(first_steps, append=len(patch))
    fractions = cluster_sizes / np.bincount(patch)[patch_of_cluster]
    return _ClusterSums(
        squared_influence=np.bincount(patch_of_cluster, cluster_influence**2),
        squared_fraction=np.bincount(patch_of_cluster, fractions**2),
        cubed_fraction=np.bincount(patch_of_cluster, fractions**3),
    )


def _relative_variance_between_particles(
    diffusivity: Array, sampling_variance: Array, tracks: _ClusterSums
) -> float:
    """Estimate Var(D) / D^2 between particles, by the method of moments.

    One patch may hold only a few tracks, so a single value is estimated from all the patches. It
    is the scatter between tracks that sampling does not explain, divided by the scatter that a
    relative variance of 1 would cause.
    """
    finite_variance = np.where(np.isfinite(sampling_variance), sampling_variance, 0)
    explained = finite_variance * (1 - tracks.squared_fraction)
    excess = np.sum(tracks.squared_influence - explained)

    size_factor = tracks.squared_fraction - 2 * tracks.cubed_fraction + tracks.squared_fraction**2
    excess_per_unit_variance = np.sum(diffusivity**2 * size_factor)
    if excess_per_unit_variance <= 0:
        return 0.0
    return max(excess, 0) / excess_per_unit_variance


def _label_zones(diffusivity: Array, variance: Array) -> Array:
    """Compare each patch with the median patch, by z-tests with Bonferroni's correction."""
    n_patches = len(diffusivity)
    median = np.median(diffusivity)

    # A patch that is slow by chance has too small a variance, so each gets at least the median one.
    # The median of n values adds its own variance, which is pi / (2 n) times that of one value.
    floored_variance = np.maximum(variance, np.median(variance))
    standard_error = np.sqrt(floored_variance * (1 + np.pi / 2 / n_patches))

    critical_value = -ndtri(_FAMILY_WISE_ERROR_RATE / 2 / n_patches)
    margin = critical_value * standard_error
    is_slower = diffusivity < median - margin
    is_faster = diffusivity > median + margin
    return np.select([is_slower, is_faster], ["slower", "faster"], "")
