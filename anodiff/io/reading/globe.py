"""Convert longitude and latitude to metres east and north."""

import numpy as np

from anodiff.utils.validation import Array

EARTH_RADIUS = 6_371_009  # The mean radius, in metres.


def degrees_to_metres(longitude: Array, latitude: Array, track_index: Array) -> tuple[Array, Array]:
    """Add up each track's steps to the east and north. All arrays have shape (n_points,)."""
    largest_latitude = np.abs(latitude).max()
    if not largest_latitude <= 90:
        raise ValueError(f"a latitude is at most 90 degrees, but one is {largest_latitude:g}.")
    longitude = np.radians(longitude)
    latitude = np.radians(latitude)

    # Unwrapping takes each step the short way round the globe.
    longitude_steps = np.diff(np.unwrap(longitude), prepend=longitude[0])
    middle_latitude = latitude - np.diff(latitude, prepend=latitude[0]) / 2
    travelled = np.cumsum(longitude_steps * np.cos(middle_latitude))

    directions = np.exp(1j * longitude)
    east_of_centre = np.angle(directions / directions.mean()) * np.cos(latitude)
    track_start = np.searchsorted(track_index, track_index)
    east = east_of_centre[track_start] + travelled - travelled[track_start]
    north = latitude - latitude.mean()
    return EARTH_RADIUS * east, EARTH_RADIUS * north
