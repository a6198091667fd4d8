"""A film's likelihoods at a few nodes, from which any hypothesis near them is interpolated.

A shorter exposure leaves more white power than the longest, and so counts towards the noise level.
"""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from anodiff.fit.likelihood.hypotheses import equivalent_noise
from anodiff.fit.likelihood.interpolation import cardinal_spline, noise_levels
from anodiff.fit.pooled.tracks import PooledTracks
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import Motion
from anodiff.utils.validation import Array

MAX_NOISE_LEVEL = 16.0  # there, 2,000 steps of the motion add less than the noise does


class ShapeGrid(NamedTuple):
    """A motion, with the nodes of each of its shapes."""

    motion: Motion
    nodes: tuple[Array, ...]


class LikelihoodTable(NamedTuple):
    """A column for each combination of the shapes' nodes, the exposures and the levels."""

    reduced: PooledTracks
    motion: Motion
    nodes: tuple[Array, ...]
    exposures: tuple[float, ...]  # the longest first
    level_weights: BSpline  # gives the weight of each level's column
    log_squares: Array  # (axis, track, column)
    log_dets: Array  # (pattern, column)
    log_equivalent_noise: (
        Array  # by shape node: the log of the motion's white power, at the longest exposure
    )
    sharpening: Array  # by shape node: the log of the factor on it when the exposure is 0

    def shape_weights(self, shape: Array) -> Array:
        """Return the nodes' weights at this shape, and then their slope along each shape."""
        splines = map(cardinal_spline, self.nodes)
        bases = [(spline(x), spline(x, 1)) for spline, x in zip(splines, shape, strict=True)]
        rows = [
            [basis[int(i == row)] for i, basis in enumerate(bases)] for row in range(-1, len(bases))
        ]
        return np.array([np.ravel(reduce(np.multiply.outer, row, 1.0)) for row in rows])


def tabulate(
    reduced: PooledTracks,
    requests: Sequence[ShapeGrid],
    exposures: tuple[float, ...],
    n_levels: int = 18,
    *,
    by_axis: bool = True,
) -> list[LikelihoodTable]:
    """Compute the tables of several motions in one pass over the film; by axis, or summed."""
    shapes = [np.array(list(product(*nodes))).T[..., None] for _, nodes in requests]
    motions = [motion for motion, _ in requests]

    def unblurred(frames: Array) -> Array:
        each = zip(motions, shapes, strict=True)
        return np.vstack([scaled_msd(m, frames / reduced.time_step, shape) for m, shape in each])

    def white_at(exposure: float) -> Array:
        return equivalent_noise(partial(blurred_msd, unblurred, exposure=exposure))[:, None]

    whites = [white_at(exposure) for exposure in exposures]

    def msd(lags: Array) -> Array:
        rows = [
            (blurred_msd(unblurred, lags, e) - 2 * (white - whites[0]) * (lags > 0)) / whites[0]
            for e, white in zip(exposures, whites, strict=True)
        ]
        return np.stack(rows, axis=1).reshape(-1, len(lags))

    levels = noise_levels(n_levels, MAX_NOISE_LEVEL)
    spline = cardinal_spline(levels, 7 if n_levels > 12 else 5)
    white = np.tile(np.expm1(levels), (len(whites[0]) * len(exposures), 1))
    squares, log_dets = reduced.likelihoods(msd, white)
    squares = squares if by_axis else squares.sum(axis=0, keepdims=True)
    np.log(np.maximum(squares, 1e-20, out=squares), out=squares)
    log_equivalent_noise, tables, start = np.log(whites[0][:, 0]), [], 0
    sharpening = np.log(white_at(0)[:, 0]) - log_equivalent_noise
    for request in requests:
        rows = slice(start, start := start + int(np.prod([len(n) for n in request.nodes])))
        columns = slice(*(end * len(exposures) * n_levels for end in (rows.start, rows.stop)))
        logs = np.ascontiguousarray(squares[..., columns]), log_dets[:, columns].copy()
        tables.append(
            LikelihoodTable(
                reduced,
                *request,
                exposures,
                spline,
                *logs,
                log_equivalent_noise[rows],
                sharpening[rows],
            )
        )
    return tables


def scaled_msd(motion: Motion, time: Array, shape: Array) -> Array:
    """Return the MSD, scaled to 2 at two steps: its factor then hardly depends on the shape."""
    return motion.msd(time, *shape) / msd_normaliser(motion, shape)


def msd_normaliser(motion: Motion, shape: Array) -> Array:
    """Return what `scaled_msd` divides by. The floor keeps an invisible motion invisible."""
    return motion.msd(np.array([2.0]), *shape) / 2 + 1e-12
