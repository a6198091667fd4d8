"""The motions that can be fitted: their names, and the MSD and parameters of the Gaussian ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from anodiff.utils.validation import Array


# What it takes to describe a Gaussian motion.
class Shape(NamedTuple):
    """A number that sets the MSD's shape, on a scale on which the likelihood changes evenly."""

    low: float
    high: float
    n_scanned: int  # values tried over the whole range
    n_nodes: int  # values through which the likelihood is interpolated, around the best


class Motion(NamedTuple):
    """A motion. Time is counted in steps, and `shape` stands for one argument for each `Shape`."""

    name: str
    shapes: tuple[Shape, ...]
    # (time, *shape): the MSD along one axis, up to a factor.
    msd: Callable[..., Array]
    # (factor, time of a step, dim, *shape): the values that the user reads, by name.
    parameters: Callable[..., dict[str, Any]]
    # (*shape): whether it is far enough from Brownian motion to name a single track after it.
    distinct: Callable[..., Any] = lambda *shape: True
    # Whether the fit gives all tracks one size. That is less precise, but is not misled by steps
    # that are far from Gaussian, as a swimmer's are.
    one_size: bool = False


# Brownian motion, and its limit in which only the noise is left.
BROWNIAN = Motion(
    "brownian", (), lambda time: time, lambda factor, dt, dim: {"diffusivity": factor / (2 * dt)}
)
# No factor within the fit's limits can make this visible.
IMMOBILE = Motion(
    "immobile", (), lambda time: 1e-30 * time, lambda factor, dt, dim: {"diffusivity": 0 * factor}
)


# Brownian motion in a well or a corral: the MSD levels off.
# Between two walls, the odd cosines relax at 1, 9, 25, ... times the slowest rate. The last rate
# stands for all the rest, so that the slope at time 0 is exact. A disc differs little.
_RATES = np.array([1, 9, 25, 49, 240])
_SLOPES = 8 / (np.pi**2 * _RATES[:-1])
_SLOPES = np.r_[_SLOPES, 1 - _SLOPES.sum()]


def _confined_msd(time: Array, log_time: Array, walls: Array) -> Array:
    relaxation = np.exp(log_time)
    modes = [-np.expm1(-rate * time / relaxation) * relaxation / rate for rate in _RATES]
    return (1 - walls) * modes[0] + walls * np.tensordot(_SLOPES, modes, 1)


def _confined_parameters(
    factor: Array, dt: float, dim: int, log_time: Array, walls: Array
) -> dict[str, Array]:
    plateau = factor * np.exp(log_time) * (1 - walls + walls * (_SLOPES / _RATES).sum())
    return {
        "radius": np.sqrt(dim * plateau / 2),
        "relaxation_time": np.exp(log_time) * dt,
        "diffusivity": factor / (2 * dt),
    }


# The shapes are the log of the relaxation time, from half a step to 600 steps, and a blend from a
# harmonic well (0) to hard walls (1).
CONFINED = Motion(
    "confined",
    (Shape(-0.7, 6.4, 11, 5), Shape(0, 1, 1, 2)),
    _confined_msd,
    _confined_parameters,
    lambda log_time, walls: (log_time > -0.5) & (log_time < 3.7),
)


# Brownian motion with a steady velocity, which each track draws for itself.
def _directed_msd(time: Array, log_ratio: Array) -> Array:
    return time + np.exp(log_ratio) * time**2


def _directed_parameters(factor: Array, dt: float, dim: int, log_ratio: Array) -> dict[str, Array]:
    speed = np.sqrt(dim * factor * np.exp(log_ratio)) / dt
    return {"speed": speed, "diffusivity": factor / (2 * dt)}


# The shape is the log of the velocity's variance over that of a diffusive step.
DIRECTED = Motion(
    "directed",
    (Shape(-9, 11, 21, 5),),
    _directed_msd,
    _directed_parameters,
    lambda log_ratio: log_ratio > -3.5,
)


# A velocity that forgets itself exponentially, with or without diffusion on top.
def _run(time: Array, log_time: Array) -> Array:
    """Fürth's formula, with a slope of 1 at long times."""
    return time + np.exp(log_time) * np.expm1(-time * np.exp(-log_time))


def _diffusion(log_time: Array, level: Array) -> Array:
    # The level is linear near no diffusion and logarithmic beyond what a camera can see.
    return 0.005 * np.expm1(level) * _run(np.ones(1), log_time)


def _persistent_msd(time: Array, log_time: Array, level: Array) -> Array:
    return _run(time, log_time) + _diffusion(log_time, level) * time


def _persistent_parameters(
    factor: Array, dt: float, dim: int, log_time: Array, level: Array
) -> dict[str, Array]:
    return {
        "persistence_time": np.exp(log_time) * dt,
        "diffusivity": factor * (1 + _diffusion(log_time, level)) / (2 * dt),
    }


# The shapes are the log of the persistence time, from a third of a step to 200 steps, and the
# level of the diffusion.
PERSISTENT = Motion(
    "persistent",
    (Shape(-1.1, 5.3, 7, 4), Shape(0, 9.8, 7, 4)),
    _persistent_msd,
    _persistent_parameters,
    lambda log_time, level: (log_time > -0.5) & (log_time < 3.5) & (level < 7.3),
    one_size=True,
)


# Fractional Brownian motion: one power law at all times.
def _fbm_msd(time: Array, logit: Array) -> Array:
    return time ** (2 * expit(logit))


def _fbm_parameters(factor: Array, dt: float, dim: int, logit: Array) -> dict[str, Array]:
    alpha = 2 * expit(logit)
    return {"alpha": alpha, "diffusivity": factor / (2 * dt**alpha)}


# The shape is the logit of alpha / 2, for exponents from 0.02 to 1.98. Single tracks are named
# after it from 0.25 away from 1.
FBM = Motion(
    "fbm", (Shape(-4.6, 4.6, 17, 5),), _fbm_msd, _fbm_parameters, lambda logit: abs(logit) > 0.5
)


# Diffusion that slows from one rate to another: the MSD is a straight line plus a trap's.
# Hop diffusion, a tether on a moving anchor and a bead in a Maxwell fluid all have it.
def _hindered_msd(time: Array, log_time: Array, logit: Array, walls: Array) -> Array:
    return expit(logit) * time + expit(-logit) * CONFINED.msd(time, log_time, walls)


def _hindered_parameters(
    factor: Array, dt: float, dim: int, log_time: Array, logit: Array, walls: Array
) -> dict[str, Array]:
    trap = CONFINED.parameters(factor * expit(-logit), dt, dim, log_time, walls)
    long = factor * expit(logit) / (2 * dt)
    # Between fences a distance L apart, the line meets the axis at (L² / 6) (1 - slowing)².
    size = trap["radius"] * np.sqrt(12 / dim) / expit(-logit)
    return {
        "diffusivity": factor / (2 * dt),
        "long_diffusivity": long,
        "radius": trap["radius"],
        "relaxation_time": trap["relaxation_time"],
        "compartment_size": size,
        "hop_time": size**2 / (2 * dim * long),
    }


# The shapes are those of a trap, and between them the logit of the long-time D over the first.
HINDERED = Motion(
    "hindered",
    (Shape(-2, 5.3, 7, 4), Shape(-6, 2, 5, 4), Shape(0, 1, 1, 2)),
    _hindered_msd,
    _hindered_parameters,
    lambda log_time, logit, walls: (
        (log_time > -0.5) & (log_time < 3) & (logit > -3.5) & (logit < -0.5)
    ),
)


# Every motion that can be fitted or chosen, in words, and which of them are anomalous.
UNDECIDED, NONE = "undecided", "none of these"
NAMES = {
    "immobile": "No motion beyond the noise",
    "brownian": "Brownian motion",
    "states": "A mixture of states",
    "confined": "Confined motion",
    "hindered": "Hindered diffusion",
    "directed": "Directed motion",
    "persistent": "Persistent motion",
    "fbm": "Fractional Brownian motion",
    "attm": "Annealed transient time motion",
    "ctrw": "A continuous-time random walk",
    "lw": "A Lévy walk",
    "sbm": "Scaled Brownian motion",
}
# The MSD of the particles that move freely is a power of time other than 1, at the times seen.
ANOMALOUS = ("attm", "ctrw", "fbm", "lw", "sbm")


# The Gaussian motions. Each is its MSD and its parameters; one simulator serves them all.
MOTIONS = {m.name: m for m in (IMMOBILE, BROWNIAN, CONFINED, DIRECTED, PERSISTENT, FBM, HINDERED)}


def motion_in_words(motion: str) -> str:
    """Return a motion's name as it stands within a sentence, such as "a Lévy walk" for "lw"."""
    title = NAMES[motion]
    if motion == "brownian":
        return title
    return title[0].lower() + title[1:]
