"""From longitude and latitude to metres."""

import numpy as np

from anodiff.utils.validation import Array

_RADIUS = 6_371_009  # the Earth's mean radius in metres


def in_metres(longitude: Array, latitude: Array, track_index: Array) -> tuple[Array, Array]:
    """Add up each track's steps to the east and north, whose lengths no map would keep."""
    if not (most := np.abs(latitude).max()) <= 90:
        raise ValueError(f"a latitude is at most 90 degrees, but one is {most:g}")
    east, north = np.radians(longitude), np.radians(latitude)
    first = np.searchsorted(track_index, track_index)
    turns = np.diff(np.unwrap(east), prepend=east[0])  # the short way round
    walked = np.cumsum(turns * np.cos(north - np.diff(north, prepend=north[0]) / 2))
    start = np.angle(np.exp(1j * east) / np.exp(1j * east).mean()) * np.cos(north)
    return _RADIUS * (start[first] + walked - walked[first]), _RADIUS * (north - north.mean())
