"""A table of each track's likelihood on a small grid of hypotheses, for spline interpolation.

Computing the likelihood from the positions is the slow part of a fit. So it is done once, on a grid
of *nodes*, and the optimiser then works on interpolated values. For steps x with the covariance C,
the table holds log Q, where Q = x' C⁻¹ x, and log det C. A factor on C can be applied afterwards.

The grid has three kinds of axis:

- The motion's *shape* parameters, which fix its MSD up to a factor. FBM has one, for its exponent.
- The exposure, as a fraction of the frame interval. There are one or two values, the longest first.
- The *noise level*, which is log(1 + noise variance / equivalent noise).

A motion's *equivalent noise* w(e), at the exposure e, is the variance of the noise that has the
motion's own power at the highest frequency. Less blur gives a larger w, and looks almost exactly
like more noise. That part of the exposure's effect is therefore counted in the noise level. With
e₀ the longest exposure, the measured MSD at a node is, for lags above zero,

    [blurred MSD at exposure e - 2 (w(e) - w(e₀))] / w(e₀) + 2 (exp(level) - 1).

What remains of the exposure's effect is so small that it can be interpolated linearly.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from anodiff.fit.likelihood.gaussian import MIN_QUADRATIC_FORM
from anodiff.fit.likelihood.hypotheses import equivalent_noise
from anodiff.fit.likelihood.interpolation import cardinal_spline, noise_levels
from anodiff.fit.pooled.tracks import PooledTracks
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import Motion
from anodiff.utils.validation import Array

# At this level, 2,000 steps of the motion add less to the MSD than the noise does.
MAX_NOISE_LEVEL = 16.0
# The default number of noise levels, which trades the table's accuracy against its cost.
_N_LEVELS = 18
# Up to this number, the levels are far apart, and get a spline of degree 5 instead of 7.
_FEW_LEVELS = 12

# The MSD is normalised at this lag, in time steps. Tracks fix the MSD there well whatever the
# shape, so the fitted factor and shape are nearly uncorrelated.
_REFERENCE_LAG = 2.0
# The normaliser has this floor, so that the vanishing MSD of the immobile motion stays vanishing.
_MIN_NORMALISER = 1e-12


class ShapeGrid(NamedTuple):
    """A motion, with the nodes of each of its shape parameters."""

    motion: Motion
    nodes: tuple[Array, ...]

    def shapes(self) -> Array:
        """Return every combination of the nodes, with shape (n_shapes, n_shape_parameters)."""
        return np.array(list(product(*self.nodes)))


class LikelihoodTable(NamedTuple):
    """The likelihood of some tracks on the grid of one motion.

    The columns run over (shape, exposure, level), with the level varying fastest.

    Attributes
    ----------
    level_weights : callable
        Maps noise levels (...) to the interpolation weights of the nodes (..., n_levels).
    log_squares : ndarray, shape (dim, n_tracks, n_columns)
        log Q.
    log_dets : ndarray, shape (n_patterns, n_columns)
        log det C. Series that are seen in the same frames share a pattern; see `PooledTracks`.
    log_equivalent_noise : ndarray, shape (n_shapes,)
        log w(e₀) of `normalised_msd`.
    log_unblurred_ratio : ndarray, shape (n_shapes,)
        log(w(0) / w(e₀)).
    """

    pooled: PooledTracks
    motion: Motion
    nodes: tuple[Array, ...]
    exposures: tuple[float, ...]
    level_weights: BSpline
    log_squares: Array
    log_dets: Array
    log_equivalent_noise: Array
    log_unblurred_ratio: Array

    def shape_weights(self, shape: Array) -> Array:
        """Return the interpolation weights of the tabulated shapes, and their derivatives.

        The result has shape (1 + n_shape_parameters, n_shapes). Row 0 holds the weights at `shape`.
        Row 1 + i holds their derivatives with respect to shape parameter i.
        """
        n_rows = 1 + len(self.nodes)
        weights = np.ones((n_rows, 1))
        for index, (nodes, value) in enumerate(zip(self.nodes, shape, strict=True)):
            spline = cardinal_spline(nodes)
            factors = np.tile(spline(value), (n_rows, 1))
            factors[1 + index] = spline(value, nu=1)
            # The weights on a grid are the outer product of those along each of its axes.
            weights = (weights[:, :, None] * factors[:, None, :]).reshape(n_rows, -1)
        return weights


def tabulate(
    pooled: PooledTracks,
    grids: Sequence[ShapeGrid],
    exposures: tuple[float, ...],
    n_levels: int = _N_LEVELS,
    *,
    by_axis: bool = True,
) -> list[LikelihoodTable]:
    """Return a table for each grid. They are computed together, in one pass over the tracks.

    `exposures` has the longest first. If `by_axis` is false, Q is summed over the axes, and the
    first dimension of `log_squares` has length 1.
    """
    shapes_by_grid = [grid.shapes() for grid in grids]

    def true_msd(frames: Array) -> Array:
        """Return the MSD of every shape of every motion, with shape (n_shapes, n_lags)."""
        times = frames / pooled.time_step
        rows = []
        for grid, shapes in zip(grids, shapes_by_grid, strict=True):
            rows.append(normalised_msd(grid.motion, times, shapes.T[..., None]))
        return np.vstack(rows)

    def equivalent_noise_at(exposure: float) -> Array:
        return equivalent_noise(partial(blurred_msd, true_msd, exposure=exposure))

    noise_by_exposure = [equivalent_noise_at(exposure) for exposure in exposures]
    unit = noise_by_exposure[0]

    def node_msd(lags: Array) -> Array:
        """Return the first term of the module's equation, with a row per shape and exposure."""
        by_exposure = []
        for exposure, noise in zip(exposures, noise_by_exposure, strict=True):
            counted_as_noise = np.outer(2 * (noise - unit), lags > 0)
            msd = blurred_msd(true_msd, lags, exposure) - counted_as_noise
            by_exposure.append(msd / unit[:, None])
        return np.stack(by_exposure, axis=1).reshape(-1, len(lags))

    levels = noise_levels(n_levels, MAX_NOISE_LEVEL)
    level_weights = cardinal_spline(levels, degree=5 if n_levels <= _FEW_LEVELS else 7)
    noise_variances = np.tile(np.expm1(levels), (len(unit) * len(exposures), 1))

    squares, log_dets = pooled.likelihood_terms(node_msd, noise_variances)
    if not by_axis:
        squares = squares.sum(axis=0, keepdims=True)
    # The array is large, so its memory is reused. The floor is for an axis that a track lacks.
    np.maximum(squares, MIN_QUADRATIC_FORM, out=squares)
    log_squares = np.log(squares, out=squares)

    log_equivalent_noise = np.log(unit)
    log_unblurred_ratio = np.log(equivalent_noise_at(0)) - log_equivalent_noise

    # Give each motion its own part of the results.
    tables = []
    columns_per_shape = len(exposures) * n_levels
    start = 0
    for grid, shapes in zip(grids, shapes_by_grid, strict=True):
        stop = start + len(shapes)
        columns = slice(start * columns_per_shape, stop * columns_per_shape)
        table = LikelihoodTable(
            pooled=pooled,
            motion=grid.motion,
            nodes=grid.nodes,
            exposures=exposures,
            level_weights=level_weights,
            log_squares=np.ascontiguousarray(log_squares[..., columns]),
            log_dets=log_dets[:, columns].copy(),
            log_equivalent_noise=log_equivalent_noise[start:stop],
            log_unblurred_ratio=log_unblurred_ratio[start:stop],
        )
        tables.append(table)
        start = stop
    return tables


def normalised_msd(motion: Motion, time: Array, shape: Array) -> Array:
    """Return the MSD along one axis, scaled so that it is 2 at a `time` of two steps."""
    return motion.msd(time, *shape) / msd_normaliser(motion, shape)


def msd_normaliser(motion: Motion, shape: Array) -> Array:
    """Return the number by which `normalised_msd` divides ``motion.msd``."""
    reference_msd = motion.msd(np.array([_REFERENCE_LAG]), *shape)
    return reference_msd / _REFERENCE_LAG + _MIN_NORMALISER
