"""Tracks and measurements that several tests of cleaning use."""

import numpy as np


def brownian(rng, n_tracks=40, n_points=100, dim=2):
    """Return Brownian tracks with steps of 0.1, so that K is 0.005 per frame."""
    steps = 0.1 * rng.normal(size=(n_tracks, n_points, dim))
    return steps.cumsum(axis=1) + rng.uniform(10, 30, (n_tracks, 1, dim))


def steady_drift(velocity, n_points=100):
    """Return the displacement in each frame. A number is the velocity along every axis."""
    return np.arange(n_points)[:, None] * np.asarray(velocity)


def in_input_order(tracks):
    """Undo the canonical order of prepared tracks."""
    return tracks.take(np.argsort(tracks.places))


def step_variance(tracks):
    """Return the mean square, per axis, of the steps that span neither a gap nor a cut."""
    pieces, _ = tracks.split_at_cuts()
    steps = np.diff(pieces.positions, axis=0)
    return np.mean(steps[pieces.intervals[:-1] == 1] ** 2)
