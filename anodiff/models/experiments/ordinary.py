"""Ordinary motions. Each function draws its own parameters, and returns paths."""

import numpy as np

from anodiff.models.experiments.draw import TICKS, Draw
from anodiff.models.experiments.walks import among_fences, in_capsule, relax
from anodiff.utils.validation import Array


def still(d: Draw) -> Array:
    return np.zeros(d.shape)


def diffusing(d: Draw) -> Array:
    return d.kicks().cumsum(axis=1)


def spread_of_d(d: Draw) -> Array:
    """The logarithm of D is Gaussian, or even over as many as four decades."""
    gaussian, even = d.rng.normal(0, 0.3, d.n_tracks), d.rng.random(d.n_tracks)
    logs = d.between(0.5, 3) * gaussian if d.chance(0.6) else d.between(1, 4.8) * even
    return np.exp(logs)[:, None, None] * diffusing(d)


def well(d: Draw) -> Array:
    time = d.time() * d.unequal(1.2)
    return d.relaxing(time) * np.sqrt(time / 2)


def corral(d: Draw) -> Array:
    side = np.pi * np.sqrt(d.time() * d.unequal(1.2) / 2)
    start = d.rng.random((d.n_tracks, 1, d.dim))
    return side * np.abs((diffusing(d) / side + start) % 2 - 1)


def disc(d: Draw, half_length: float = 0.0) -> Array:
    radius = np.sqrt(1.7 * d.time() * d.unequal(1.2))
    kicks = d.kicks() / radius
    kicks[:, 0] = d.headings()[:, 0] * d.rng.random((d.n_tracks, 1)) ** (1 / d.dim)
    kicks[:, 0, 0] += d.rng.uniform(-half_length, half_length, d.n_tracks)
    return radius * in_capsule(kicks, half_length)


def bacterium(d: Draw) -> Array:
    """Rods point every way, or lie side by side."""
    paths = disc(d, d.between(0.7, 5))
    turns = np.linalg.qr(d.rng.standard_normal((d.n_tracks, d.dim, d.dim)))[0]
    return paths @ turns if d.chance(0.6) else paths


def hopping(d: Draw) -> Array:
    side = np.pi * np.sqrt(d.between(0.4, 1) * d.time() / 2) * d.unequal(0.4)
    slowing = d.between(0.03, 0.4)  # the long-time D, over the free one
    passes = d.rng.random(d.shape) < slowing / (1 - slowing) * (np.pi / 2 / TICKS) ** 0.5 / side
    return side * among_fences(d.kicks() / side, d.rng.random((d.n_tracks, d.dim)), passes)


def moving_tether(d: Draw) -> Array:
    return well(d) + np.sqrt(d.between(0.02, 0.6)) * d.unequal(0.4) * diffusing(d)


def carried(d: Draw, slowest: float = 0.15, fastest: float = 4) -> Array:
    """Each track has a velocity of its own, or all lean one way."""
    headings = d.headings() + d.chance(0.15) * d.between(0.3, 5) * np.eye(d.dim)[0]
    headings /= np.linalg.norm(headings, axis=2, keepdims=True)
    speeds = d.between(slowest, fastest) * d.unequal()
    return speeds * headings * np.arange(d.n_ticks)[:, None] / TICKS


def directed(d: Draw) -> Array:
    return diffusing(d) * (d.chance(0.95) or 0.02) + carried(d, max(d.n_points**-0.5, 0.1))


def swimming(d: Draw) -> Array:
    """The velocity relaxes, or only its direction does, or it changes in tumbles."""
    time, style = d.time() * d.unequal(), d.shared.integers(3)
    velocity = d.relaxing(time) / d.dim**0.5
    if style == 1 and d.dim > 1:
        velocity /= np.linalg.norm(velocity, axis=2, keepdims=True)
    elif style:
        velocity = d.held(d.headings(d.n_ticks), time)
    moving = ~d.some(0, 0.3 * d.chance(0.3))
    steps = velocity * d.unequal(0.6) * moving / TICKS
    return (steps + d.kicks() * d.between(0.15, 1.3) * d.chance(0.7)).cumsum(axis=1)


def bound(d: Draw) -> Array:
    """Return the steps of molecules on something that is still, or creeps, or wriggles."""
    alpha = d.shared.uniform(0.25, 0.8) if d.chance(0.5) else 1
    return d.fractional(alpha) * d.between(0.03, 0.25) * d.chance(0.7) * d.unequal(0.5)


def in_state(d: Draw, time: float) -> Array:
    """Return a number from 0 to 1 that changes once in `time`. All tracks may start at one end."""
    levels = d.uniform()
    if d.chance(0.3):
        levels[:, 0] = d.chance(0.75)
    return d.held(levels, time)


def bound_and_free(d: Draw) -> Array:
    free = in_state(d, d.time() * (d.between(1, 100) if d.chance(0.7) else 1e6))
    free = free > d.shared.uniform(0.1, 0.88)
    return np.where(free, d.kicks() * d.unequal(0.5), bound(d)).cumsum(axis=1)


def switching(d: Draw) -> Array:
    """Two, three or four Brownian states."""
    sizes = np.cumprod([d.between(1.8, 7) for _ in range(d.shared.choice([2, 2, 3, 3, 4]))])
    edges = d.shared.dirichlet(np.full(len(sizes), 3)).cumsum()[:-1]
    states = edges.searchsorted(in_state(d, d.time() * d.between(1, 3)))
    return (d.kicks() * sizes[states]).cumsum(axis=1)


def wandering_d(d: Draw) -> Array:
    wander = d.relaxing(d.time())
    sizes = np.exp(d.shared.uniform(0.3, 0.9) * wander[..., :1])
    sizes = sizes if d.chance(0.6) else np.linalg.norm(wander, axis=2, keepdims=True)
    return (d.kicks() * sizes).cumsum(axis=1)


def caged_and_free(d: Draw) -> Array:
    cage = well if d.chance(0.6) else corral
    return np.where(d.some(0.15, 0.8), cage(d) * d.between(0.5, 1.2), diffusing(d))


def some_carried(d: Draw) -> Array:
    """The rest diffuse, or are caged, or are stuck."""
    rest = [diffusing, diffusing, well, still][d.shared.integers(4)](d)
    return np.where(d.some(0.08, 0.7), diffusing(d) + carried(d, 0.4), rest)


def run_and_pause(d: Draw) -> Array:
    """Cargo runs along one line, perhaps both ways, or takes a new line after each pause."""
    time, levels = d.time(), d.uniform()
    share, backwards = d.shared.uniform(0.1, 0.7), d.shared.choice([0, 0.2, 0.5])
    headings = d.headings(1 if d.chance(0.65) else d.n_ticks)
    velocities = headings * np.where(levels < share * backwards, -1, levels < share)
    velocities = d.held(velocities * (1 + d.between(0.01, 0.3) * (2 * d.uniform() - 1)), time)
    jitter = d.kicks() if d.chance(0.75) else np.diff(d.relaxing(1), axis=1, prepend=0)
    return (velocities * d.unequal(0.4) / TICKS + d.between(0.02, 0.8) * jitter).cumsum(axis=1)


def brief_traps(d: Draw) -> Array:
    trapped = d.held(d.uniform(), d.time() * d.between(0.7, 3)) < d.shared.uniform(0.2, 0.85)
    kicks, keep = d.kicks(), np.exp(-1 / TICKS / d.between(0.2, 4))
    in_trap = relax(keep * trapped, kicks * trapped)
    steps = np.where(trapped, np.diff(in_trap, axis=1, prepend=0), kicks)
    return steps.cumsum(axis=1)
