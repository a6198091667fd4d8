"""A map of the diffusion coefficient D, on patches whose size adapts to the density of steps.

The image is divided as in a k-d tree, so that every patch has about the same number of steps. In
each patch, D is given by the covariance-based estimator (Vestergaard, Blainey and Flyvbjerg 2014),

    D = (mean(s_k^2) + 2 * mean(s_k * s_(k+1))) / (2 * mean(t_k)),

where s_k is a step along one axis and t_k is its duration. Localisation error and motion blur
change the first mean by exactly as much as they change twice the second, in the opposite direction.

Tracks of two points have no successive steps, and need the localisation error sigma and the
exposure e, as a fraction of the frame interval dt. If sigma is given, the estimator is

    D = (mean(s_k^2) - 2 * sigma^2) / (2 * mean(t_k) - 2 * e * dt / 3).

If the tracks show a flow, the steps are taken relative to it.

The variance of D comes from the *influence* of each step, which is its contribution to the error of
the estimate, to first order. Neighbouring steps are correlated, so the influences are summed over
blocks of steps before they are squared. This is a cluster-robust variance. A second term allows for
particles that differ in D.

References
----------
Vestergaard, Blainey and Flyvbjerg (2014). Optimal estimation of diffusion coefficients from
single-particle trajectories. Physical Review E.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import (
    add_row_findings,
    interval_columns,
    result_table,
    tracks_with_steps,
)
from anodiff.measure.flow import has_local_flow, n_flow_parameters, subtract_local_flow
from anodiff.measure.patches import Patches, Steps, collect_steps, divide_into_patches
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array, check_count, check_exposure, check_positive

# The default for the fewest steps in a patch. So many steps give D to about a fifth.
_DEFAULT_MIN_STEPS = 200

# The number of consecutive steps in a block. Longer blocks would capture longer correlations, but
# there would be fewer of them from which to estimate the variance.
_BLOCK_STEPS = 10

# A variance needs at least two blocks.
_LOWEST_MIN_STEPS = 2 * _BLOCK_STEPS

# The covariance-based estimator needs this many pairs of successive steps in a patch, or half the
# number of steps if that is less. With fewer, the variance of their mean product is unreliable.
_MIN_PAIRS = 10

# The probability that a uniform movie shows any slower or faster zone.
_FAMILY_WISE_ERROR_RATE = 0.05

# The upper quantile of a two-sided 95 % confidence interval.
_UPPER_QUANTILE = 0.975


class _Estimate(NamedTuple):
    """The diffusion coefficient of each patch."""

    diffusivity: Array  # shape (n_patches,)
    influence: Array  # shape (n_steps,)
    needs_noise: Array  # shape (n_patches,): True where the value still includes the noise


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
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the diffusion coefficient D in patches of the image, and find slow and fast zones.

    The image is halved repeatedly at the median position of its steps, as in a k-d tree. A step
    belongs to the patch that contains its midpoint. D is given by the covariance-based estimator
    (Vestergaard, Blainey and Flyvbjerg, 2014), which localisation error and motion blur do not
    bias. For anomalous motion it is an apparent D, over the first two frames. The confidence
    intervals allow for particles that differ from each other.

    If the particles are carried by a steady flow, which may vary from place to place, D describes
    their motion relative to it. The finding ``local_flow`` in ``attrs["findings"]`` then says so.

    Parameters
    ----------
    tracks, dt, clean
        As in `fit_fbm`. Motion along z contributes to D, but the patches divide only x and y.
    min_steps : int, optional
        The fewest steps in a patch. The default is 200, or the square root of the total number of
        steps if that is larger.
    noise, exposure : float, optional
        As in `fit_fbm`. Give both if the tracks have only two points, since the usual estimator
        needs successive steps. D is then found from the mean square step. If only `noise` is
        given, the estimate assumes no blur, and the upper limit allows for any exposure.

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
        - ``note``: what is missing, if anything. A patch that needs `noise` has NaN for its
          diffusivity, and only an upper bound.

    Examples
    --------
    >>> tracks = np.random.default_rng(0).normal(0, 1, (400, 10, 2)).cumsum(axis=1)
    >>> table = anodiff.diffusivity_map(tracks + 100 * np.arange(400)[:, None, None])
    >>> len(table), round(float(table.diffusivity.mean()), 1), set(table.zone)
    (16, 0.5, {''})
    """
    _check_camera(noise, exposure)
    prepared = prepare(tracks, dt, clean)
    frame_interval = prepared.calibration.interval
    steps = collect_steps(tracks_with_steps(prepared))
    if min_steps is None:
        min_steps = max(_DEFAULT_MIN_STEPS, int(len(steps.track) ** 0.5))
    check_count("min_steps", min_steps, _LOWEST_MIN_STEPS)
    patches = divide_into_patches(steps, min_steps)

    # A tiny movie has one tiny patch, in which a fitted flow would leave too little to measure.
    has_flow = patches.n_steps.min() >= _LOWEST_MIN_STEPS and has_local_flow(steps, patches)
    fitted_fraction = np.zeros(len(patches.n_steps))
    if has_flow:
        steps = subtract_local_flow(steps, patches)
        fitted_fraction = n_flow_parameters(steps) / patches.n_steps

    if noise is None:
        estimate = _covariance_based_estimate(steps, patches, fitted_fraction)
    else:
        exposure_time = 0 if exposure is None else exposure * frame_interval
        estimate = _known_noise_estimate(steps, patches, fitted_fraction, noise, exposure_time)

    variance, n_tracks = _variance_and_track_count(estimate, steps, patches)
    n_blocks = patches.n_steps / _BLOCK_STEPS
    margin = stdtrit(n_blocks, _UPPER_QUANTILE) * np.sqrt(variance)
    diffusivity = np.where(estimate.needs_noise, np.nan, estimate.diffusivity)
    low = np.where(estimate.needs_noise, 0, estimate.diffusivity - margin)
    high = estimate.diffusivity + margin

    # Where blur has been neither cancelled nor given, the upper limit allows for the most blur.
    needs_exposure = np.full(len(high), noise is not None and exposure is None)
    may_be_blurred = estimate.needs_noise | needs_exposure
    mean_duration = np.bincount(patches.of_step, steps.duration) / patches.n_steps
    blur_factor = mean_duration / _effective_duration(mean_duration, frame_interval)
    high = np.where(may_be_blurred, blur_factor * high, high)

    columns = {
        **_position_columns(prepared, steps, patches),
        "n_steps": patches.n_steps,
        "n_tracks": n_tracks,
        **interval_columns("diffusivity", diffusivity, low, high),
        "zone": _label_zones(diffusivity, variance),
    }
    table = result_table(prepared, columns)
    if has_flow:
        table.attrs["findings"] += (Finding("local_flow"),)
    missing = {"map_needs_noise": estimate.needs_noise, "map_needs_exposure": needs_exposure}
    add_row_findings(table, missing)
    return table


def _check_camera(noise: float | None, exposure: float | None) -> None:
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)
    if noise is None and exposure is not None:
        raise ValueError(
            "A map uses the exposure only together with the noise. Give both, or give neither if "
            "the tracks have three points or more."
        )


def _position_columns(tracks: Tracks, steps: Steps, patches: Patches) -> dict[str, Array]:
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


def _covariance_based_estimate(steps: Steps, patches: Patches, fitted_fraction: Array) -> _Estimate:
    """Estimate D from the squares of the steps and the products of successive steps.

    `fitted_fraction` is the fraction of each patch's degrees of freedom that a flow has taken.
    """
    patch = patches.of_step
    displacement, squares, n_axes = _squares_per_axis(steps)
    products = np.einsum("nd,nd->n", displacement[1:], displacement[:-1])
    products = products * steps.has_next / n_axes[1:]

    # Each product is credited to both of its steps, which may lie in different patches.
    product_totals = _credit_to_both_steps(products)
    n_neighbours = _credit_to_both_steps(steps.has_next)
    n_pairs = np.bincount(patch, n_neighbours) / 2
    needs_noise = n_pairs < np.minimum(_MIN_PAIRS, patches.n_steps / 2)
    product_totals[needs_noise[patch]] = 0

    ones = np.ones(len(patch))
    mean_square, square_influence = _patch_means(squares, ones, patch)
    mean_product, product_influence = _patch_means(product_totals, n_neighbours, patch)

    # Fitting a flow lowers each square by the fitted fraction of 2 D t. It lowers a product by as
    # much, but only if both steps lie in the same patch.
    stays_in_patch = steps.has_next & (patch[1:] == patch[:-1])
    inner_fraction, _ = _patch_means(_credit_to_both_steps(stays_in_patch), n_neighbours, patch)
    remaining_fraction = 1 - fitted_fraction * (1 + 2 * inner_fraction)
    diffusivity, influence = _divide_by_time(
        numerator=mean_square + 2 * mean_product,
        numerator_influence=square_influence + 2 * product_influence,
        durations=steps.duration * remaining_fraction[patch],
        patch=patch,
    )
    return _Estimate(diffusivity, influence, needs_noise)


def _known_noise_estimate(
    steps: Steps, patches: Patches, fitted_fraction: Array, noise: float, exposure_time: float
) -> _Estimate:
    """Estimate D from the squares of the steps, given the localisation error and the exposure."""
    patch = patches.of_step
    _, squares, _ = _squares_per_axis(steps)

    # Fitting a flow lowers the mean square by the fitted fraction, which is restored here.
    squares /= 1 - fitted_fraction[patch]
    mean_square, square_influence = _patch_means(squares, np.ones(len(patch)), patch)
    diffusivity, influence = _divide_by_time(
        numerator=mean_square - 2 * noise**2,
        numerator_influence=square_influence,
        durations=_effective_duration(steps.duration, exposure_time),
        patch=patch,
    )
    return _Estimate(diffusivity, influence, needs_noise=np.zeros(len(diffusivity), bool))


def _effective_duration(duration: Array, exposure_time: float) -> Array:
    """Return the time in which unblurred diffusion would spread as far as a blurred step does."""
    return duration - exposure_time / 3


def _squares_per_axis(steps: Steps) -> tuple[Array, Array, Array]:
    """Return the steps with 0 for a missing axis, their mean squares, and their numbers of axes."""
    # A product with ones adds up short rows faster than `sum` does.
    n_axes = np.isfinite(steps.displacement) @ np.ones(steps.displacement.shape[1])
    displacement = np.nan_to_num(steps.displacement)
    squares = np.einsum("nd,nd->n", displacement, displacement) / n_axes
    return displacement, squares, n_axes


def _divide_by_time(
    numerator: Array, numerator_influence: Array, durations: Array, patch: Array
) -> tuple[Array, Array]:
    """Return D = numerator / (2 * mean duration) in each patch, and each step's influence on it."""
    denominator, denominator_influence = _patch_means(2 * durations, np.ones(len(patch)), patch)
    diffusivity = numerator / denominator

    # The influence on a ratio follows from the quotient rule.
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
    estimate: _Estimate, steps: Steps, patches: Patches
) -> tuple[Array, Array]:
    """Return the variance of each patch's D, and the number of tracks that visit the patch."""
    diffusivity = estimate.diffusivity
    influence = estimate.influence[patches.order]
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
    """Compare each patch with the median patch, by z-tests with Bonferroni's correction.

    A patch whose diffusivity is NaN takes no part, and gets no label.
    """
    is_measured = ~np.isnan(diffusivity)
    n_patches = np.count_nonzero(is_measured)
    if n_patches == 0:
        return np.full(len(diffusivity), "")
    median = np.median(diffusivity[is_measured])

    # A patch that is slow by chance has too small a variance, so each gets at least the median one.
    # The median of n values adds its own variance, which is pi / (2 n) times that of one value.
    floored_variance = np.maximum(variance, np.median(variance[is_measured]))
    standard_error = np.sqrt(floored_variance * (1 + np.pi / 2 / n_patches))

    critical_value = -ndtri(_FAMILY_WISE_ERROR_RATE / 2 / n_patches)
    margin = critical_value * standard_error
    is_slower = diffusivity < median - margin
    is_faster = diffusivity > median + margin
    return np.select([is_slower, is_faster], ["slower", "faster"], "")
