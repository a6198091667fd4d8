"""Integrate missing positions out of the likelihood, by Gaussian elimination."""

import numba
import numpy as np

from anodiff.checks import Array

_HYPOTHESES_IN_CACHE = 256


@numba.njit(cache=True, nogil=True)
def integrate_missing(unknowns: Array, cross: Array, squares: Array) -> Array:
    """Eliminate all unknowns but the last, in place, and return their determinant.

    `unknowns` holds the upper triangle, row by row. The hypotheses, on every array's last axis,
    are the innermost loop: LAPACK would take their small matrices one at a time.
    """
    size, n_tracks, dim, n_hypotheses = cross.shape
    determinant = np.ones(n_hypotheses)
    for low in range(0, n_hypotheses, _HYPOTHESES_IN_CACHE):
        part = slice(low, low + _HYPOTHESES_IN_CACHE)
        pivot = 0
        for row in range(size - 1):
            determinant[part] *= unknowns[pivot, part]
            inverse = 1 / unknowns[pivot, part]
            target = pivot + size - row
            for i in range(1, size - row):
                factor = unknowns[pivot + i, part] * inverse
                for j in range(i, size - row):
                    _subtract(unknowns[target, part], factor, unknowns[pivot + j, part])
                    target += 1
                for track, axis in np.ndindex(n_tracks, dim):
                    _subtract(
                        cross[row + i, track, axis, part], factor, cross[row, track, axis, part]
                    )
            for track, axis in np.ndindex(n_tracks, dim):
                data = cross[row, track, axis, part]
                _subtract(squares[track, part], data * inverse, data)
            pivot += size - row
    return determinant


@numba.njit(cache=True, inline="always")
def _subtract(target: Array, factor: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] -= factor[i] * source[i]
