"""Tracks that belong to none of the five AnDi models, for testing whether a method notices.

A classifier that knows only five models assigns one of them to any track. The *impostors* here are
ordinary effects that can be mistaken for anomalous diffusion: confinement, drift, a tracking error,
an immobile particle, and a change in the diffusion coefficient.

Most start from free motion whose steps have unit variance. The strength of the effect is drawn for
each track from a log-uniform distribution, so that a sample has both mild and obvious cases.
"""

import numpy as np
from numpy.random import Generator

from anodiff.models.anomalous import random_directions, simulate
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count

KINDS = ("confined", "drifting", "jump", "immobile", "switching")

# The ranges below define the impostors on which `classify` is trained. Weaker effects would be
# harder to tell from free motion.
# The distance drifted over the whole track, relative to the distance diffused along one axis.
_DRIFT_RANGE = (3, 20)
# The length of a jump, in standard deviations of a step.
_JUMP_RANGE = (6, 50)
# The ratio of the step sizes on the two sides of a switch.
_SWITCH_RATIO_RANGE = (2, 5)
# The time of a switch, as a fraction of the track, so that neither part is very short.
_SWITCH_TIME_RANGE = (0.25, 0.75)
# The relaxation time of a confined track is at least this many frames...
_MIN_RELAXATION_TIME = 2
# ...and is short enough for the track to last this many relaxation times, if it can.
_MIN_RELAXATIONS_PER_TRACK = 10

# In a shorter track, a switch could fall before the first step.
_MIN_STEPS = 4


def impostor_tracks(
    kind: str,
    n_steps: int,
    *,
    n_tracks: int = 1,
    dim: int = 1,
    alpha: float = 1.0,
    rng: Seed = None,
) -> Array:
    """Simulate tracks that none of the five AnDi models describes, with effects of varied strength.

    Parameters
    ----------
    kind : {"confined", "drifting", "jump", "immobile", "switching"}
        - "confined": Brownian motion in a harmonic well or a box, with a relaxation time of 2 to
          ``n_steps / 10`` frames.
        - "drifting": Brownian motion with a drift that carries it 3 to 20 times as far as
          diffusion does.
        - "jump": Brownian motion with one jump that is 6 to 50 steps long. In half of the tracks
          the particle jumps back in the next frame.
        - "immobile": localisation noise around a fixed point.
        - "switching": Brownian motion whose step size changes once, by a factor of 2 to 5.
    n_steps : int
        Number of steps in each track, at least 4.
    n_tracks : int
        Number of tracks.
    dim : {1, 2, 3}
        Number of coordinates.
    alpha : float
        If this is not 1, fractional Brownian motion with this exponent replaces Brownian motion.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps + 1, dim)
        The positions.

    Examples
    --------
    >>> anodiff.impostor_tracks("confined", 200, n_tracks=4, dim=2, rng=0).shape
    (4, 201, 2)
    """
    check_choice("kind", kind, KINDS)
    check_count("n_tracks", n_tracks, 0)
    check_count("n_steps", n_steps, _MIN_STEPS)
    generator = as_generator(rng)

    # Every kind draws both of these. Skipping either would change the tracks that a seed gives.
    free = simulate("fbm", alpha, n_steps, n_tracks=n_tracks, dim=dim, rng=generator)
    directions = random_directions(n_tracks, dim, generator)[:, None]

    if kind == "drifting":
        return _add_drift(free, directions, alpha, generator)
    if kind == "jump":
        return _add_jump(free, directions, generator)
    if kind == "switching":
        return _switch_step_size(free, generator)
    if kind == "immobile":
        return generator.standard_normal(free.shape)
    return _confine(free, generator)


# In the functions below, `free` holds positions of shape (n_tracks, n_points, dim), and a value
# that is drawn for each track has the shape (n_tracks, 1, 1), so that it broadcasts against them.


def _add_drift(free: Array, directions: Array, alpha: float, rng: Generator) -> Array:
    n_tracks, n_points, _ = free.shape
    n_steps = n_points - 1
    time = np.arange(n_points)[:, None]

    # Free motion spreads by n_steps^(alpha / 2) over the track. This speed covers that distance.
    diffusive_speed = n_steps ** (alpha / 2 - 1)
    relative_speed = _log_uniform(*_DRIFT_RANGE, n_tracks, rng)
    return free + directions * relative_speed * time * diffusive_speed


def _add_jump(free: Array, directions: Array, rng: Generator) -> Array:
    n_tracks, n_points, _ = free.shape
    time = np.arange(n_points)[:, None]
    jump_time = rng.integers(1, n_points - 1, (n_tracks, 1, 1))
    jump_length = _log_uniform(*_JUMP_RANGE, n_tracks, rng)

    is_permanent = _coin_flips(n_tracks, rng)
    is_displaced = np.where(is_permanent, time >= jump_time, time == jump_time)
    return free + directions * jump_length * is_displaced


def _switch_step_size(free: Array, rng: Generator) -> Array:
    n_tracks, n_points, _ = free.shape
    time = np.arange(n_points)[:, None]
    switch_time = rng.uniform(*_SWITCH_TIME_RANGE, (n_tracks, 1, 1)) * (n_points - 1)
    is_after_switch = time > switch_time

    speeds_up = _coin_flips(n_tracks, rng)
    is_fast = np.where(speeds_up, is_after_switch, ~is_after_switch)
    ratio = _log_uniform(*_SWITCH_RATIO_RANGE, n_tracks, rng)

    steps = np.diff(free, axis=1, prepend=0)
    return np.cumsum(steps * np.where(is_fast, ratio, 1), axis=1)


def _confine(free: Array, rng: Generator) -> Array:
    """Put each track in a harmonic well or in a box, with equal probability."""
    n_tracks, n_points, _ = free.shape
    max_relaxation_time = max(_MIN_RELAXATION_TIME, (n_points - 1) / _MIN_RELAXATIONS_PER_TRACK)
    relaxation_time = _log_uniform(_MIN_RELAXATION_TIME, max_relaxation_time, n_tracks, rng)

    is_in_well = _coin_flips(n_tracks, rng)
    in_well = _in_harmonic_well(free, relaxation_time)
    in_box = _in_box(free, relaxation_time, rng)
    return np.where(is_in_well, in_well, in_box)


def _in_harmonic_well(free: Array, relaxation_time: Array) -> Array:
    """Apply the recursion x[t] = exp(-1 / relaxation_time) x[t - 1] + step[t] to each track."""
    from scipy.signal import lfilter  # This import is slow, and only this kind needs it.

    steps = np.diff(free, axis=1, prepend=0)
    decay_factors = np.exp(-1 / relaxation_time.ravel())

    positions = np.empty_like(steps)
    for track, decay in enumerate(decay_factors):
        positions[track] = lfilter([1], [1, -decay], steps[track], axis=0)
    return positions


def _in_box(free: Array, relaxation_time: Array, rng: Generator) -> Array:
    """Reflect each track between two walls along every axis, from a random starting point."""
    n_tracks, _, dim = free.shape

    # The slowest mode in a box relaxes in width^2 / (pi^2 D), and unit steps have D = 1 / 2.
    width = np.pi * np.sqrt(relaxation_time / 2)
    start = width * rng.random((n_tracks, 1, dim))

    # Folding the line with a period of twice the width reflects the path at both walls.
    return np.abs((free + start) % (2 * width) - width)


def _log_uniform(low: float, high: float, n_tracks: int, rng: Generator) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), (n_tracks, 1, 1)))


def _coin_flips(n_tracks: int, rng: Generator) -> Array:
    return rng.random((n_tracks, 1, 1)) < 0.5
