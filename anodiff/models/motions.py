"""The motions that can be fitted: their names, and the MSD and parameters of the Gaussian ones.

A Gaussian motion with stationary steps is completely described by its mean squared displacement
(MSD). So one likelihood and one simulator serve all of them, and this module only has to give the
MSD of each. Along one axis, it is written as

    MSD(t) = factor * msd(t, *shape).

The time t is counted in time steps. The *factor* sets the size of the motion, in the square of the
unit of length. The *shape parameters* set the form of the curve. They are transformed, usually by a
logarithm or a logit, so that the likelihood varies about evenly over their range. Each motion also
converts its factor and shape parameters into the physical parameters that are reported.

To add a Gaussian motion, write those two functions, combine them in a `Motion`, and list it in
`MOTIONS` and `NAMES`. The network behind `identify` has one output for each entry of `NAMES`, so it
must then be retrained.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from anodiff.utils.validation import Array

# Every motion that can be fitted or chosen, with its name as it begins a sentence. The order is
# the order of the outputs of the network behind `identify`.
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

# The motions that count as anomalous: over the times observed, the MSD of the freely moving
# particles is a power of time with an exponent other than 1.
ANOMALOUS = ("attm", "ctrw", "fbm", "lw", "sbm")

# The answer when the data cannot decide between the motions.
UNDECIDED = "undecided"

# The answer when no motion in `NAMES` describes the data.
NONE = "none of these"


def motion_in_words(motion: str) -> str:
    """Return a motion's name as it stands within a sentence, such as "a Lévy walk" for "lw"."""
    title = NAMES[motion]
    if motion == "brownian":
        return title
    return title[0].lower() + title[1:]


class Shape(NamedTuple):
    """The range of one shape parameter, and how finely a fit searches it.

    A fit first scans the whole range, and then interpolates the likelihood near the best value.
    Larger counts make it more accurate and slower.

    Attributes
    ----------
    low, high : float
        The limits of the parameter.
    n_scanned : int
        Number of values in the scan. A parameter that the data barely constrain has 1.
    n_nodes : int
        Number of values through which the likelihood is interpolated.
    """

    low: float
    high: float
    n_scanned: int
    n_nodes: int


class Motion(NamedTuple):
    """A Gaussian motion. Below, ``*shape`` stands for one argument for each entry of `shapes`.

    Attributes
    ----------
    name : str
        Its key in `MOTIONS` and `NAMES`.
    shapes : tuple of Shape
        The range of each shape parameter.
    msd : function
        ``msd(time, *shape)`` is the MSD along one axis divided by the factor, with `time` in time
        steps. The arguments broadcast against each other.
    parameters : function
        ``parameters(factor, dt, dim, *shape)`` returns the physical parameters by name. `dt` is
        the duration of a time step, and `dim` is the number of coordinates.
    one_size : bool
        Whether a fit gives every track the same factor, instead of a distribution of factors.
        That is less precise, but is not misled by steps that are far from Gaussian, such as the
        steps of a swimming cell.
    """

    name: str
    shapes: tuple[Shape, ...]
    msd: Callable[..., Array]
    parameters: Callable[..., dict[str, Any]]
    one_size: bool = False


def _brownian_msd(time: Array) -> Array:
    return time


def _brownian_parameters(factor: Array, dt: float, dim: int) -> dict[str, Array]:
    return {"diffusivity": factor / (2 * dt)}


BROWNIAN = Motion(name="brownian", shapes=(), msd=_brownian_msd, parameters=_brownian_parameters)


def _immobile_msd(time: Array) -> Array:
    """Return the MSD of a particle at rest, whose track is only localisation noise.

    It is positive so that the likelihood can treat it like any other MSD, but is so small that no
    factor within the limits of a fit makes it visible.
    """
    return 1e-30 * time


def _immobile_parameters(factor: Array, dt: float, dim: int) -> dict[str, Array]:
    return {"diffusivity": 0 * factor}  # The product has the same array shape as the factor.


IMMOBILE = Motion(name="immobile", shapes=(), msd=_immobile_msd, parameters=_immobile_parameters)


# Between two reflecting walls, the MSD is a sum over cosine modes k = 1, 3, 5, ... (Kusumi et al.
# 1993). Mode k relaxes at k^2 times the slowest rate, and contributes 8 / (pi k)^2 of the initial
# slope. The first four modes are kept. A fifth stands for all the rest, and has the weight that
# makes the initial slope exact. The MSD in a disc differs little from this.
_WALL_MODE_RATES = np.array([1, 9, 25, 49, 240])
_EXACT_MODE_WEIGHTS = 8 / (np.pi**2 * _WALL_MODE_RATES[:-1])
_WALL_MODE_WEIGHTS = np.append(_EXACT_MODE_WEIGHTS, 1 - _EXACT_MODE_WEIGHTS.sum())

# The plateau between walls, relative to a harmonic well with the same slope and relaxation time.
_WALL_PLATEAU = np.sum(_WALL_MODE_WEIGHTS / _WALL_MODE_RATES)

# The shape parameter `wall_weight` blends a harmonic well, at 0, with hard walls, at 1.
_WALL_WEIGHT = Shape(low=0, high=1, n_scanned=1, n_nodes=2)


def _confined_msd(time: Array, log_relaxation_time: Array, wall_weight: Array) -> Array:
    """Return the MSD of Brownian motion in a trap, which starts with a slope of 1 and levels off.

    In a harmonic well with the relaxation time tau, it is tau (1 - exp(-t / tau)).
    """
    relaxation_time = np.exp(log_relaxation_time)
    modes = []
    for rate in _WALL_MODE_RATES:
        relaxed_fraction = -np.expm1(-rate * time / relaxation_time)
        modes.append(relaxed_fraction * relaxation_time / rate)

    in_well = modes[0]
    between_walls = np.tensordot(_WALL_MODE_WEIGHTS, modes, axes=1)
    return (1 - wall_weight) * in_well + wall_weight * between_walls


def _confined_parameters(
    factor: Array, dt: float, dim: int, log_relaxation_time: Array, wall_weight: Array
) -> dict[str, Array]:
    relaxation_time = np.exp(log_relaxation_time)
    plateau = factor * relaxation_time * (1 - wall_weight + wall_weight * _WALL_PLATEAU)

    # The plateau is twice the variance of one coordinate. The radius is the root-mean-square
    # distance from the centre of the trap.
    return {
        "radius": np.sqrt(dim * plateau / 2),
        "relaxation_time": relaxation_time * dt,
        "diffusivity": factor / (2 * dt),
    }


CONFINED = Motion(
    name="confined",
    shapes=(
        # The relaxation time is from 0.5 to 600 time steps.
        Shape(low=-0.7, high=6.4, n_scanned=11, n_nodes=5),
        _WALL_WEIGHT,
    ),
    msd=_confined_msd,
    parameters=_confined_parameters,
)


def _directed_msd(time: Array, log_variance_ratio: Array) -> Array:
    """Return the MSD of Brownian motion plus a constant velocity, which is random for each track.

    The variance ratio compares the displacement due to the velocity with the displacement due to
    diffusion, over one time step.
    """
    return time + np.exp(log_variance_ratio) * time**2


def _directed_parameters(
    factor: Array, dt: float, dim: int, log_variance_ratio: Array
) -> dict[str, Array]:
    # The speed is the root mean square over the tracks.
    distance_per_step = np.sqrt(dim * factor * np.exp(log_variance_ratio))
    return {"speed": distance_per_step / dt, "diffusivity": factor / (2 * dt)}


DIRECTED = Motion(
    name="directed",
    # The variance ratio is from 0.0001, nearly pure diffusion, to 60,000, nearly a straight line.
    shapes=(Shape(low=-9, high=11, n_scanned=21, n_nodes=5),),
    msd=_directed_msd,
    parameters=_directed_parameters,
)


# Over one time step, the MSD of the added diffusion is this constant times exp(level) - 1,
# relative to the MSD of the persistent part. So the shape parameter `diffusion_level` is linear
# near zero, and becomes logarithmic once the diffusion is large enough for a camera to detect.
_DETECTABLE_DIFFUSION = 0.005


def _furth_msd(time: Array, log_persistence_time: Array) -> Array:
    """Return Fürth's formula, t - tau (1 - exp(-t / tau)), whose slope is 1 at long times.

    It is the MSD of a particle whose velocity decorrelates exponentially with the persistence time
    tau (Uhlenbeck and Ornstein 1930).
    """
    decay_minus_one = np.expm1(-time * np.exp(-log_persistence_time))
    return time + np.exp(log_persistence_time) * decay_minus_one


def _added_diffusion_slope(log_persistence_time: Array, diffusion_level: Array) -> Array:
    """Return the slope of the MSD of the diffusion that is added to persistent motion."""
    persistent_msd_at_one_step = _furth_msd(np.ones(1), log_persistence_time)
    return _DETECTABLE_DIFFUSION * np.expm1(diffusion_level) * persistent_msd_at_one_step


def _persistent_msd(time: Array, log_persistence_time: Array, diffusion_level: Array) -> Array:
    """Return the MSD of a persistent random walk plus independent Brownian motion."""
    added_slope = _added_diffusion_slope(log_persistence_time, diffusion_level)
    return _furth_msd(time, log_persistence_time) + added_slope * time


def _persistent_parameters(
    factor: Array, dt: float, dim: int, log_persistence_time: Array, diffusion_level: Array
) -> dict[str, Array]:
    # The diffusivity is the value at long times, to which both parts contribute.
    long_time_slope = 1 + _added_diffusion_slope(log_persistence_time, diffusion_level)
    return {
        "persistence_time": np.exp(log_persistence_time) * dt,
        "diffusivity": factor * long_time_slope / (2 * dt),
    }


PERSISTENT = Motion(
    name="persistent",
    shapes=(
        # The persistence time is from a third of a time step to 200 time steps.
        Shape(low=-1.1, high=5.3, n_scanned=7, n_nodes=4),
        # The added diffusion is from nothing to 90 times the persistent part, over one time step.
        Shape(low=0, high=9.8, n_scanned=7, n_nodes=4),
    ),
    msd=_persistent_msd,
    parameters=_persistent_parameters,
    one_size=True,
)


def _fbm_msd(time: Array, logit_hurst: Array) -> Array:
    """Return the MSD of fractional Brownian motion, t^alpha, where alpha = 2H."""
    alpha = 2 * expit(logit_hurst)
    return time**alpha


def _fbm_parameters(factor: Array, dt: float, dim: int, logit_hurst: Array) -> dict[str, Array]:
    alpha = 2 * expit(logit_hurst)
    return {"alpha": alpha, "diffusivity": factor / (2 * dt**alpha)}


FBM = Motion(
    name="fbm",
    # The exponent alpha is from 0.02 to 1.98.
    shapes=(Shape(low=-4.6, high=4.6, n_scanned=17, n_nodes=5),),
    msd=_fbm_msd,
    parameters=_fbm_parameters,
)


def _hindered_msd(
    time: Array, log_relaxation_time: Array, logit_free_fraction: Array, wall_weight: Array
) -> Array:
    """Return the MSD of diffusion that slows from one rate at short times to another at long times.

    It is a weighted sum of free and confined diffusion. The weight of the free part, the *free
    fraction*, is the long-time diffusivity over the short-time diffusivity. Hop diffusion between
    compartments, a tether on a moving anchor, and a bead in a Maxwell fluid all have this form.
    """
    free_fraction = expit(logit_free_fraction)
    confined_fraction = expit(-logit_free_fraction)
    confined = _confined_msd(time, log_relaxation_time, wall_weight)
    return free_fraction * time + confined_fraction * confined


def _hindered_parameters(
    factor: Array,
    dt: float,
    dim: int,
    log_relaxation_time: Array,
    logit_free_fraction: Array,
    wall_weight: Array,
) -> dict[str, Array]:
    free_fraction = expit(logit_free_fraction)
    confined_fraction = expit(-logit_free_fraction)
    confined_factor = factor * confined_fraction
    trap = _confined_parameters(confined_factor, dt, dim, log_relaxation_time, wall_weight)
    long_diffusivity = factor * free_fraction / (2 * dt)

    # Between barriers a distance L apart, the long-time line of the MSD has the intercept
    # (L * confined_fraction)^2 / 6. Equating this to the plateau, 2 radius^2 / dim, gives L.
    compartment_size = trap["radius"] * np.sqrt(12 / dim) / confined_fraction
    return {
        "diffusivity": factor / (2 * dt),
        "long_diffusivity": long_diffusivity,
        "radius": trap["radius"],
        "relaxation_time": trap["relaxation_time"],
        "compartment_size": compartment_size,
        "hop_time": compartment_size**2 / (2 * dim * long_diffusivity),
    }


HINDERED = Motion(
    name="hindered",
    shapes=(
        # The relaxation time is from 0.14 to 200 time steps.
        Shape(low=-2, high=5.3, n_scanned=7, n_nodes=4),
        # The free fraction is from 0.0025 to 0.88.
        Shape(low=-6, high=2, n_scanned=5, n_nodes=4),
        _WALL_WEIGHT,
    ),
    msd=_hindered_msd,
    parameters=_hindered_parameters,
)


# The Gaussian motions, by name.
MOTIONS = {
    motion.name: motion
    for motion in (IMMOBILE, BROWNIAN, CONFINED, DIRECTED, PERSISTENT, FBM, HINDERED)
}
