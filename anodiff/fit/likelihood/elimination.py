"""The compiled loops that integrate unknown amplitudes and positions out of the likelihood.

The hypotheses are on every array's last axis, and are the innermost loop, which fills the vector
units. LAPACK would take their small matrices one at a time.
"""

from typing import NamedTuple

import numpy as np

from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

_AT_ONCE = 4  # rows; taking several spares most of the loads and stores
_CACHE_LINE = 8  # numbers
_PIVOTS_BEFORE_OVERFLOW = 16


class Tables(NamedTuple):
    """What the likelihood of one length of track needs to know about the hypotheses."""

    own: Array  # (band, motion): the variance without the shapes and the noise
    decays: Array  # (shape, motion)
    priors: Array  # (shape, motion): the precision of its amplitude
    white: Array  # (level, motion): the noise's variance
    log_det: Array  # by hypothesis: of the variances of the bands and the amplitudes
    end_to_end: Array  # by hypothesis: the variance of the way from the first point to the last
    log_slow_variances: (
        Array  # (motion, mode): of the slowest modes' whole variance, without the noise
    )


@compiled(fastmath={"contract"}, error_model="numpy")
def piece_likelihood(
    products: tuple[Array, ...], n_missing: int, tables: Tables, band: tuple[Array, ...]
) -> tuple[Array, Array]:
    """Return the squares (track, hypothesis), and the log-determinant of one axis.

    The unknowns are each shape's amplitude, and then each missing position. One level of noise is
    taken at a time, so that all the work stays in the processor's cache.
    """
    (power, by_base, by_missing), (white, sizes, parities) = products, band
    (n_levels, n_motions), n_shapes, n_bands = tables.white.shape, len(parities), len(white)
    n_tracks, n_later, size = len(power), by_base.shape[1], n_shapes + n_missing
    factors = np.empty((n_shapes, n_bands, n_motions))
    for shape, b in np.ndindex(n_shapes, n_bands):
        for m in range(n_motions):
            factors[shape, b, m] = white[b] / (white[b] + tables.decays[shape, m])
    system = _workspace(n_shapes * (n_shapes + 1 + 2 * n_later) // 2 + len(by_missing), n_motions)
    precision, shaped = np.empty((n_bands, n_motions)), np.empty((n_bands, n_motions))
    unexplained = np.empty((n_tracks, n_motions))
    squares, log_det = np.empty((n_tracks, n_motions, n_levels)), np.zeros((n_levels, n_motions))
    for level in range(n_levels):
        row = 0
        for b in range(n_bands):
            for m in range(n_motions):
                precision[b, m] = 1 / (tables.own[b, m] + white[b] * tables.white[level, m])
        for shape, parity in enumerate(parities):
            for b in range(n_bands):
                for m in range(n_motions):
                    shaped[b, m] = precision[b, m] * factors[shape, b, m]
            system[row : row + n_shapes - shape] = 0
            for m in range(n_motions):
                system[row, m] = tables.priors[shape, m]
            for other in range(shape, n_shapes):
                total = system[row]
                for b in range(n_bands * (parities[other] == parity)):
                    weight, factor = sizes[parity, b], factors[other, b]
                    for m in range(n_motions * (weight > 0)):
                        total[m] += weight * shaped[b, m] * factor[m]
                row += 1
            np.dot(by_base[parity], shaped, system[row : row + n_later])
            row += n_later
        if n_missing:
            np.dot(by_missing, precision, system[row : row + len(by_missing)])
        np.dot(power, precision, unexplained)
        _eliminate(system, size, n_later - n_missing, unexplained, log_det[level])
        for track in range(n_tracks):
            for m in range(n_motions):
                squares[track, m, level] = unexplained[track, m]
    return squares.reshape(n_tracks, -1), tables.log_det + log_det.T.ravel()


@compiled(fastmath={"contract"})
def dense_chain(msd: Array, white: Array, weights: Array, links: Array) -> tuple[Array, Array]:
    """Return the squares and log-determinants of the moves `links` (link, group, series).

    `msd` is by pair of points and motion. Each group has its own `weights` of the points' noise.
    """
    size, n_groups, n_series = links.shape
    n_motions, n_levels = white.shape
    squares, log_det = np.zeros((n_groups, n_series, white.size)), np.zeros((n_groups, white.size))
    system = _workspace(size * (size + 1) // 2 + size * n_series, white.size)
    for group in range(n_groups):
        pair = 0
        for i in range(size):
            for j in range(i, size):
                share = weights[group, i + 1] * ((i == j) - (i + 1 == j))
                share += weights[group, i] * (i == j)
                for m in range(n_motions):
                    signal = msd[i, j + 1, m] + msd[i + 1, j, m] - msd[i, j, m]
                    signal = (signal - msd[i + 1, j + 1, m]) / 2
                    for level in range(n_levels):
                        system[pair, m * n_levels + level] = signal + share * white[m, level]
                pair += 1
            for series in range(n_series):
                system[pair] = links[i, group, series]
                pair += 1
        _eliminate(system, size, n_series, squares[group], log_det[group])
    return -squares, log_det


@compiled()
def _workspace(n_rows: int, n_columns: int) -> Array:
    """Return zeros that start on a cache line, with spare rows for `_eliminate` to run into."""
    size = (n_rows + _AT_ONCE - 1) * n_columns
    room = np.zeros(size + _CACHE_LINE)
    start = -(np.int64(room.ctypes.data) // room.itemsize) % _CACHE_LINE
    return room[start : start + size].reshape(-1, n_columns)


@compiled(inline="always")
def _dot(start: float, a: tuple[float, ...], b: tuple[float, ...]) -> float:
    return start + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@compiled(fastmath={"contract"}, error_model="numpy")
def _eliminate(system: Array, size: int, n_series: int, squares: Array, log_det: Array) -> None:
    """Take what `size` unknowns explain out of `squares`, and add their log-determinant.

    `system` holds each unknown's products with itself, the later ones and every series, and is
    overwritten. Each row of `squares` serves an equal run of the series.
    """
    width, n_hypotheses, dim = size + n_series, system.shape[1], n_series // len(squares)
    starts = np.arange(size) * (2 * width - 1 - np.arange(size)) // 2  # of a row's column 0
    determinant = np.ones(n_hypotheses)
    inverses, factors = _workspace(size, n_hypotheses), _workspace(_AT_ONCE, n_hypotheses)
    for row in range(size):
        own = system[starts[row] + row :]
        for first in range(0, row, _AT_ONCE):
            # Rows from this one on have inverses of zero, and so count for nothing.
            a, b = system[starts[first] + row :], system[starts[min(first + 1, row - 1)] + row :]
            c = system[starts[min(first + 2, row - 1)] + row :]
            d, inverse = system[starts[min(first + 3, row - 1)] + row :], inverses[first:]
            for h in range(n_hypotheses):
                factors[0, h], factors[1, h] = -a[0, h] * inverse[0, h], -b[0, h] * inverse[1, h]
                factors[2, h], factors[3, h] = -c[0, h] * inverse[2, h], -d[0, h] * inverse[3, h]
            for j in range(width - row):
                for h in range(n_hypotheses):
                    x = factors[0, h], factors[1, h], factors[2, h], factors[3, h]
                    own[j, h] = _dot(own[j, h], x, (a[j, h], b[j, h], c[j, h], d[j, h]))
        for h in range(n_hypotheses):
            determinant[h] *= own[0, h]
            inverses[row, h] = 1 / own[0, h]
        if (size - 1 - row) % _PIVOTS_BEFORE_OVERFLOW == 0:
            for h in range(n_hypotheses):
                log_det[h] += np.log(abs(determinant[h]))
                determinant[h] = 1
        for series in range(n_series):
            products, left = own[size - row + series], squares[series // dim]
            for h in range(n_hypotheses):
                left[h] -= products[h] ** 2 * inverses[row, h]
