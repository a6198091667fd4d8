"""Anomalous motions, and strange ones that no model describes. Each function returns paths."""

import numpy as np

from anodiff.models.anomalous import simulate
from anodiff.models.camera import step_acvf
from anodiff.models.experiments.draw import TICKS, Draw
from anodiff.models.experiments.ordinary import carried, diffusing
from anodiff.models.experiments.walks import PERCOLATION, on_percolation_cluster
from anodiff.models.gaussian import gaussian_steps
from anodiff.utils.validation import Array


def _exponent(d: Draw, chance_above: float) -> float:
    """An exponent within 0.13 of 1 is left out, since cameras and trackers move one so far."""
    above = d.chance(chance_above)
    d.alpha = d.shared.uniform(1.13, 1.92) if above else d.shared.uniform(0.15, 0.87)
    return d.alpha


def fbm(d: Draw) -> Array:
    return d.fractional(_exponent(d, 0.35)).cumsum(axis=1)


def fbm_unequal(d: Draw) -> Array:
    alphas = d.rng.normal(_exponent(d, 0.25), d.shared.uniform(0, 0.18), d.n_tracks)
    return d.fractional(alphas.round(1).clip(0.1, 1.9)).cumsum(axis=1) * d.unequal()


def fbm_and_stuck(d: Draw) -> Array:
    return fbm(d) * np.where(d.some(0.05, 0.5), d.between(0.005, 0.15), 1)


def fbm_carried(d: Draw) -> Array:
    """The drift of each track overtakes its FBM late, if at all."""
    paths, late = fbm(d), max(d.n_points, 30) ** (d.alpha / 2 - 1)
    return paths + carried(d, 0.3 * late, 2.5 * late)


def fbm_switching(d: Draw) -> Array:
    """One memory runs through both states, or each has its own."""
    steps = d.fractional(_exponent(d, 0.2))
    others = d.fractional(d.alpha) if d.chance(0.3) else steps
    slow = d.held(d.uniform(), d.time() * d.between(1, 3)) < d.shared.uniform(0.2, 0.8)
    return np.where(slow, others * d.between(0.15, 0.6), steps).cumsum(axis=1)


def polymer(d: Draw) -> Array:
    """A monomer of Rouse's chain, or of Zimm's, is free at first, and drifts with it at last."""
    d.alpha, first = d.shared.choice([0.5, 0.5, 0.5, 2 / 3]), d.between(0.01, 1)
    last, time = max(d.n_points, 30) * d.between(2, 1000), np.arange(d.n_ticks + 2) / TICKS
    msd = (time + first) ** d.alpha - first**d.alpha + time * last ** (d.alpha - 1)
    steps = gaussian_steps(step_acvf(msd), d.n_tracks * d.dim, d.rng)[:, : d.n_ticks]
    return steps.reshape(d.n_tracks, d.dim, -1).swapaxes(1, 2).cumsum(axis=1)


def percolation(d: Draw) -> Array:
    dim, moves = max(d.dim, 2), round(d.between(1, 8))  # in a tick
    d.alpha = PERCOLATION[dim][1]
    paths = on_percolation_cluster((d.n_tracks, moves * d.n_ticks, dim), d.rng)
    return paths[:, ::moves, : d.dim]


def _renewal_walk(d: Draw, model: str, alpha: float, chance_aged: float) -> Array:
    """The model's shortest time is a frame or less. It may have begun before the film did."""
    rate = d.shared.choice([1, 2, 4, 8, 16])
    age = d.between(1, min(3 * d.n_points, 100)) * d.chance(chance_aged)
    times = (rate * (age + np.arange(d.n_ticks) / TICKS)).astype(int)
    return simulate(model, alpha, times[-1] + 1, n_tracks=d.n_tracks, dim=d.dim, rng=d.rng)[
        :, times
    ]


def ctrw(d: Draw) -> Array:
    return _renewal_walk(d, "ctrw", _exponent(d, 0), 0)


def aged_ctrw(d: Draw) -> Array:
    return _renewal_walk(d, "ctrw", _exponent(d, 0), 1)


def attm(d: Draw) -> Array:
    return _renewal_walk(d, "attm", _exponent(d, 0), 0.2)


def sbm(d: Draw) -> Array:
    return _renewal_walk(d, "sbm", _exponent(d, 0.5), 0)


def levy_walk(d: Draw) -> Array:
    return _renewal_walk(d, "lw", _exponent(d, 1), 0.3)


def trapped_fbm(d: Draw) -> Array:
    """FBM takes a step whenever a CTRW would, so the two exponents multiply."""
    clock, memory = d.shared.uniform(0.45, 0.9), d.shared.uniform(0.4, 0.9)
    walks = simulate("ctrw", clock, d.n_ticks, n_tracks=d.n_tracks, rng=d.rng)
    counts = (np.diff(walks, axis=1) != 0).cumsum(axis=1).clip(max=d.n_ticks - 1)
    d.alpha = clock * memory
    return np.take_along_axis(d.fractional(memory).cumsum(axis=1), counts, axis=1)


def levy_flight(d: Draw) -> Array:
    """Jumps of every length, whose MSD is infinite."""
    from scipy.stats import levy_stable  # slow to import, and nothing else needs it

    index = d.shared.uniform(0.8, 1.6)
    lengths = levy_stable.rvs(index, 0, size=(*d.shape[:2], 1), random_state=d.rng)
    steps = lengths * d.headings(d.n_ticks)
    return steps.cumsum(axis=1)


def circling(d: Draw) -> Array:
    """Swimmers circle, one way or both; or they are shaken along a line."""
    turning = d.between(max(2 / d.n_points, 0.05), 1.5) * d.unequal(0.3)
    turning *= np.where(d.some(0, d.chance(0.3)), -1, 1)
    angle = turning * np.arange(d.n_ticks)[:, None] / TICKS + 7 * d.uniform()[:, :1]
    waves = np.concatenate([np.cos(angle), np.sin(angle) * d.chance(0.7), 0 * angle], axis=2)
    return waves[..., : d.dim] / abs(turning) + d.between(0.05, 1) * diffusing(d)
