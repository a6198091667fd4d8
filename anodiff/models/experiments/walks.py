"""Walks in which each step depends on where the last one ended, and which therefore need a loop.

Paths and steps have the shape (n_tracks, n_substeps, dim).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array


class Percolation(NamedTuple):
    threshold: float  # the fraction of open sites at which a cluster first spans the lattice
    alpha: float  # the exponent 2 / d_w of a walk on that cluster, whose walk dimension is d_w


PERCOLATION = {2: Percolation(0.5927, 0.70), 3: Percolation(0.3116, 0.52)}  # by dimension
N_LATTICE_SITES = 1e6  # so many that a walk seldom feels the edge of the lattice
N_LATTICES = 4  # finding a cluster is slow, so a few are kept and reused


@compiled()
def autoregression(decay: Array, innovations: Array) -> Array:
    """Return x with x[t] = decay[t] * x[t - 1] + innovations[t], along the second axis."""
    values = innovations.copy()
    for track, time, axis in np.ndindex(values.shape):
        if time > 0:
            values[track, time, axis] += decay[track, time, 0] * values[track, time - 1, axis]
    return values


@compiled()
def among_barriers(steps: Array, starts: Array, may_cross: Array) -> Array:
    """Walk with a reflecting barrier at every whole number, which is open where `may_cross`."""
    path = np.empty_like(steps)
    for track, time, axis in np.ndindex(path.shape):
        position = path[track, time - 1, axis] if time > 0 else starts[track, axis]
        target = position + steps[track, time, axis]
        if may_cross[track, time, axis]:
            path[track, time, axis] = target
        else:
            lower_barrier = np.floor(position)
            path[track, time, axis] = lower_barrier + 1 - abs((target - lower_barrier) % 2 - 1)
    return path


@compiled()
def in_capsule(steps: Array, half_length: float) -> Array:
    """Walk within a distance 1 of a line segment along the first axis, reflecting off the wall.

    A `half_length` of 0 gives a disc or a ball, and a positive one a rod-shaped bacterium.
    """
    path = np.zeros_like(steps)
    for track in range(len(steps)):
        position = np.zeros(steps.shape[2])
        for time in range(steps.shape[1]):
            position += steps[track, time]
            # Measure the position from the nearest point of the segment, and reflect it radially.
            nearest = min(max(position[0], -half_length), half_length)
            position[0] -= nearest
            distance = np.sqrt(np.sum(position**2))
            if distance > 1:
                reflected = abs((distance - 1) % 4 - 2) - 1
                position *= reflected / distance
            position[0] += nearest
            path[track, time] = position
    return path


def on_percolation_cluster(
    n_tracks: int, n_moves: int, dim: int, rng: np.random.Generator
) -> Array:
    """Walk on the largest cluster of a lattice at its percolation threshold.

    This is the "blind ant": it tries a random neighbour, and stays put if that site is blocked.
    """
    cluster, open_sites = _largest_cluster(dim, int(rng.integers(N_LATTICES)))
    directions = rng.integers(0, 2 * dim, (n_tracks, n_moves))

    # Sites are indices into the flattened lattice, so a move adds or subtracts a stride.
    strides = np.array(cluster.strides) // cluster.itemsize
    moves = np.concatenate([strides, -strides])[directions]
    starts = rng.choice(open_sites, n_tracks)
    visited = _walk_on_lattice(cluster.ravel(), starts, moves)
    return np.stack(np.unravel_index(visited, cluster.shape), axis=-1).astype(float)


@cache
def _largest_cluster(dim: int, seed: int) -> tuple[Array, Array]:
    """Return the cluster as a Boolean lattice with a closed border, and its flat indices."""
    side = round(N_LATTICE_SITES ** (1 / dim))
    is_open = np.random.default_rng(seed).random((side,) * dim) < PERCOLATION[dim].threshold
    labels, _ = ndimage.label(np.pad(is_open, 1))
    cluster_sizes = np.bincount(labels.ravel())[1:]
    cluster = labels == 1 + cluster_sizes.argmax()
    return cluster, np.flatnonzero(cluster)


@compiled()
def _walk_on_lattice(is_open: Array, sites: Array, moves: Array) -> Array:
    visited = np.empty_like(moves)
    for track, time in np.ndindex(moves.shape):
        if is_open[sites[track] + moves[track, time]]:
            sites[track] += moves[track, time]
        visited[track, time] = sites[track]
    return visited
