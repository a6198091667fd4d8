"""Walks in which each step depends on where the last one ended. Arrays are (track, tick, axis)."""

from functools import cache

import numpy as np
from scipy import ndimage

from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

# By dimension: the threshold of site percolation, and the exponent 2 / d_w of a walk there.
PERCOLATION = {2: (0.5927, 0.70), 3: (0.3116, 0.52)}


@compiled()
def relax(keep: Array, kicks: Array) -> Array:
    """Keep a share of the last value, and add a kick."""
    values = kicks.copy()
    for track, tick, axis in np.ndindex(values.shape):
        if tick:
            values[track, tick, axis] += keep[track, tick, 0] * values[track, tick - 1, axis]
    return values


@compiled()
def among_fences(kicks: Array, starts: Array, passes: Array) -> Array:
    """Bounce off a fence at every whole number, except at the ticks where `passes` is True."""
    path = np.empty_like(kicks)
    for track, tick, axis in np.ndindex(path.shape):
        here = path[track, tick - 1, axis] if tick else starts[track, axis]
        there, fence = here + kicks[track, tick, axis], np.floor(here)
        bounced = fence + 1 - abs((there - fence) % 2 - 1)
        path[track, tick, axis] = there if passes[track, tick, axis] else bounced
    return path


@compiled()
def in_capsule(kicks: Array, half_length: float) -> Array:
    """Stay within a distance 1 of a rod along the first axis: a disc, a ball or a bacterium."""
    path = np.zeros_like(kicks)
    for track in range(len(kicks)):
        here = np.zeros(kicks.shape[2])
        for tick in range(kicks.shape[1]):
            here += kicks[track, tick]
            nearest = min(max(here[0], -half_length), half_length)
            here[0] -= nearest
            distance = np.sqrt(np.sum(here**2))
            if distance > 1:
                here *= (abs((distance - 1) % 4 - 2) - 1) / distance
            here[0] += nearest
            path[track, tick] = here
    return path


def on_percolation_cluster(shape: tuple[int, int, int], rng: np.random.Generator) -> Array:
    """Let blind ants walk on the largest cluster of a lattice at its threshold."""
    cluster, sites = _largest_cluster(shape[2], int(rng.integers(4)))
    moves = rng.integers(0, 2 * shape[2], shape[:2])
    strides = np.array(cluster.strides) // cluster.itemsize
    visited = _ants(cluster.ravel(), rng.choice(sites, shape[0]), np.r_[strides, -strides][moves])
    return np.stack(np.unravel_index(visited, cluster.shape), axis=-1).astype(float)


@cache
def _largest_cluster(dim: int, seed: int) -> tuple[Array, Array]:
    occupied = np.random.default_rng(seed).random((round(1e6 ** (1 / dim)),) * dim)
    labels = ndimage.label(np.pad(occupied < PERCOLATION[dim][0], 1))[0]
    cluster = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    return cluster, np.flatnonzero(cluster)


@compiled()
def _ants(free: Array, sites: Array, moves: Array) -> Array:
    visited = np.empty_like(moves)
    for track, tick in np.ndindex(moves.shape):
        if free[sites[track] + moves[track, tick]]:
            sites[track] += moves[track, tick]
        visited[track, tick] = sites[track]
    return visited
