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


def runs_and_pauses(rng, n_tracks=60, n_points=100, run=20, pause=20, dim=2):
    """Return motors that all run along x at 0.08 per frame, and pause at random.

    `run` and `pause` are the mean durations in frames.
    """
    is_running = np.empty((n_tracks, n_points), bool)
    is_running[:, 0] = rng.random(n_tracks) < run / (run + pause)
    for frame in range(1, n_points):
        was_running = is_running[:, frame - 1]
        switches = rng.random(n_tracks) < np.where(was_running, 1 / run, 1 / pause)
        is_running[:, frame] = was_running ^ switches

    steps = 0.02 * rng.normal(size=(n_tracks, n_points, dim))
    steps[..., 0] += 0.08 * is_running
    starts = rng.uniform(10, 30, (n_tracks, 1, dim))
    return starts + steps.cumsum(axis=1) + 0.025 * rng.normal(size=steps.shape)
