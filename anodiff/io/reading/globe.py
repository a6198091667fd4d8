"""Convert longitude and latitude to metres east and north.

The Earth is taken to be a sphere of radius R, and is mapped by the azimuthal equidistant
projection. A point whose angle from the centre of the map is c, and whose bearing from there is b,
goes to

    east = R c sin(b),    north = R c cos(b).

Distances from the centre are exact. Distances at right angles to those are stretched by the factor
``c / sin(c)``, which is about ``1 + c**2 / 6``. No flat map keeps every distance.
"""

from typing import NamedTuple

import numpy as np

from anodiff.utils.validation import Array

EARTH_RADIUS = 6_371_009  # The mean radius, in metres.

# If every point is within this many metres of the centre, one map stretches no step by more than
# 0.01 %, and all tracks share it. Otherwise each track has a map that is centred on itself.
MAX_SHARED_MAP_RADIUS = 150e3


class MapPositions(NamedTuple):
    """Positions in metres, with shape (n_points,), and how much the map distorts the tracks."""

    east: Array
    north: Array
    stretch: float  # The largest relative excess of a track's length over its true length.


def degrees_to_metres(longitude: Array, latitude: Array, track_index: Array) -> MapPositions:
    """Project points onto a plane. The arrays have shape (n_points,), and are sorted by track."""
    largest_latitude = np.abs(latitude).max()
    if not largest_latitude <= 90:
        raise ValueError(f"a latitude is at most 90 degrees, but one is {largest_latitude:g}.")

    points = _unit_vectors(np.radians(longitude), np.radians(latitude))
    centre = points.sum(axis=1, keepdims=True)
    positions = _project(points, centre)

    if np.hypot(*positions).max() > MAX_SHARED_MAP_RADIUS:
        # The centre of each track keeps its place on the shared map.
        sums_by_track = np.array([np.bincount(track_index, weights=axis) for axis in points])
        track_centres = sums_by_track[:, track_index]
        positions = _project(track_centres, centre) + _project(points, track_centres)

    east, north = positions
    return MapPositions(east, north, _largest_stretch(points, positions, track_index))


def _unit_vectors(longitude: Array, latitude: Array) -> Array:
    """Return points on the unit sphere, with shape (3, n_points), from angles in radians."""
    x = np.cos(latitude) * np.cos(longitude)
    y = np.cos(latitude) * np.sin(longitude)
    return np.array([x, y, np.sin(latitude)])


def _project(points: Array, centres: Array) -> Array:
    """Return the metres east and north of the centres, with shape (2, n_points).

    `points` has shape (3, n_points), and `centres` has that shape or (3, 1). Only the directions of
    these vectors matter.
    """
    centre_longitude = np.arctan2(centres[1], centres[0])
    centre_latitude = np.arctan2(centres[2], np.hypot(centres[0], centres[1]))

    # Rotate each point into the axes east, north and up at its centre.
    x, y, z = points
    east = y * np.cos(centre_longitude) - x * np.sin(centre_longitude)
    outward = x * np.cos(centre_longitude) + y * np.sin(centre_longitude)
    north = z * np.cos(centre_latitude) - outward * np.sin(centre_latitude)
    up = z * np.sin(centre_latitude) + outward * np.cos(centre_latitude)

    distance = EARTH_RADIUS * np.arctan2(np.hypot(east, north), up)
    bearing = np.arctan2(east, north)
    return distance * np.array([np.sin(bearing), np.cos(bearing)])


def _largest_stretch(points: Array, positions: Array, track_index: Array) -> float:
    """Compare the length of each track on the map with its length along great circles."""
    is_step = np.diff(track_index) == 0
    track_of_step = track_index[1:][is_step]

    chords = np.linalg.norm(np.diff(points), axis=0)[is_step]
    true_steps = 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))
    map_steps = np.linalg.norm(np.diff(positions), axis=0)[is_step]

    true_lengths = np.bincount(track_of_step, weights=true_steps)
    map_lengths = np.bincount(track_of_step, weights=map_steps)
    # In a track that is shorter than a metre, the ratio would show only rounding errors.
    moves = true_lengths > 1
    return float(np.max(map_lengths[moves] / true_lengths[moves] - 1, initial=0))
