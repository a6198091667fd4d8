"""Collect the steps of the tracks, and divide them among rectangular patches of the image.

The image is halved repeatedly at the median position of its steps, as in a k-d tree. Every patch
then has about the same number of steps, and the patches are small where the steps are dense. A step
belongs to the patch that contains its midpoint.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.tracks import Tracks
from anodiff.utils.validation import Array


class Steps(NamedTuple):
    """The steps of all tracks, in order of track and time."""

    displacement: Array  # shape (n_steps, dim); NaN along an axis that the track lacks
    duration: Array  # shape (n_steps,), in the time unit
    midpoint: Array  # shape (2, n_steps): x and y, or x alone for tracks in one dimension
    track: Array  # shape (n_steps,)
    movie: Array  # shape (n_steps,)
    has_next: Array  # shape (n_steps - 1,): whether the next step begins where this one ends


class Patches(NamedTuple):
    """A division of the steps into rectangular patches."""

    edges: Array  # shape (n_patches, 2, 2): for x and for y, the lower and the upper edge
    n_steps: Array  # shape (n_patches,)
    of_step: Array  # shape (n_steps,): the patch of each step
    order: Array  # shape (n_steps,): the indices that sort the steps by patch, track and time


def collect_steps(tracks: Tracks) -> Steps:
    """Return every step, except those across the false links that cleaning has cut."""
    first_points = np.flatnonzero(tracks.links > 0)
    start = tracks.positions.take(first_points, axis=0)
    end = tracks.positions.take(first_points + 1, axis=0)

    # The copy puts each axis together in memory, which makes dividing the image faster.
    midpoint = np.nan_to_num((start + end).T[:2] / 2).copy()

    track = tracks.track_index[first_points]
    movie = np.zeros(len(track), int) if tracks.movies is None else tracks.movies[track]
    return Steps(
        displacement=end - start,
        duration=tracks.links[first_points] * tracks.calibration.interval,
        midpoint=midpoint,
        track=track,
        movie=movie,
        has_next=np.diff(first_points) == 1,
    )


def divide_into_patches(steps: Steps, min_steps: int) -> Patches:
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
    return Patches(np.array(edges), n_steps, patch_of_step, order)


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
