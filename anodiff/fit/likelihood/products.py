"""A piece of track, reduced to the sums over bands of modes that its likelihood needs."""

import numpy as np

from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array


@compiled()
def band_products(modes: Array, missing: Array, edges: Array, bases: Array) -> tuple[Array, ...]:
    """Return products of modes (track, axis, mode), summed by band.

    They are those of each track with itself; of each base with every missing position and series;
    and of each missing position with itself, the later ones and every series.
    """
    (n_tracks, dim, n), n_missing, n_bands = modes.shape, len(missing), len(edges) - 1
    rows = modes.reshape(-1, n)
    if n_missing:
        rows = np.vstack((_modes_of_points(missing, n), rows))
    power, by_base = np.zeros((n_tracks, n_bands)), np.zeros((2, len(rows), n_bands))
    by_missing = np.zeros((n_missing * (2 * len(rows) - n_missing + 1) // 2, n_bands))
    pair = 0
    for i, row in enumerate(rows):
        _add_by_band(row, bases[0], edges, by_base[0, i])
        _add_by_band(row, bases[1], edges, by_base[1, i])
        if i >= n_missing:
            _add_by_band(row, row, edges, power[(i - n_missing) // dim])
            continue
        for later in rows[i:]:
            _add_by_band(row, later, edges, by_missing[pair])
            pair += 1
    return power, by_base, by_missing


@compiled(fastmath={"contract"})
def _add_by_band(left: Array, right: Array, edges: Array, sums: Array) -> None:
    for band in range(len(sums)):
        total = 0.0
        for mode in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
            total += left[mode] * right[mode]
        sums[band] += total


@compiled(fastmath={"contract"})
def _modes_of_points(points: Array, n: int) -> Array:
    """Return the modes of a unit shift of each point: a step forth, and then one back."""
    modes = np.empty((len(points), n))
    for row, point in enumerate(points):
        turn, next_turn = np.exp(1j * np.pi / (n + 1) * np.array([point, point + 1]))
        wave = next_wave = np.sqrt(2 / (n + 1)) + 0j
        for mode in range(n):
            wave, next_wave = wave * turn, next_wave * next_turn
            modes[row, mode] = next_wave.imag - wave.imag
    return modes
