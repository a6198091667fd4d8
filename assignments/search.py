"""A target that you cannot see

The data come from three separate experiments.

1. `heights` holds the positions of 2,000 Brownian particles in one dimension, in µm. They were
   recorded every 0.01 s for 2 s, so the shape is (2000, 201). All the particles start at the same
   height above zero. There is no wall at zero, so they can pass through it.
2. `walks` holds 20 paths of fractional Brownian motion in three dimensions, and has the shape
   (20, 4097, 3). The unit of length is the standard deviation of one increment.
3. `arrivals` holds the times, in seconds, at which 20,000 Brownian proteins first touched a target.
   The target is an absorbing sphere in unbounded three-dimensional space. Each protein started
   0.1 µm from the centre of the sphere. The observation ended after 0.01 s. If a protein had not
   arrived by then, its time is `inf`.
"""

import numpy as np
from scipy.special import erf

import anodiff
from assignments._msd import msd_exponent
from tools.course.questions import asks

DT = 0.01  # s between the frames of `heights`
DURATION = 2  # s, the length of `heights`
N_PROTEINS = 20_000
START_DISTANCE = 0.1  # µm from the centre of the target
OBSERVATION_TIME = 0.01  # s


def _simulate_arrivals(radius, diffusivity, rng):
    """Return the first-passage times to an absorbing sphere, or inf if none was observed.

    A protein ever arrives with probability radius / START_DISTANCE. If it does, its time has the
    same distribution as the time to reach a plane that touches the sphere's nearest point.
    """
    gap = START_DISTANCE - radius
    times = gap**2 / (2 * diffusivity * rng.standard_normal(N_PROTEINS) ** 2)
    ever_arrives = rng.random(N_PROTEINS) < radius / START_DISTANCE
    is_observed = ever_arrives & (times < OBSERVATION_TIME)
    return np.where(is_observed, times, np.inf)


def draw(rng):
    step_size = rng.uniform(0.05, 0.2)
    increments = rng.normal(0, step_size, (2000, 200))
    displacements = np.pad(increments.cumsum(axis=1), [(0, 0), (1, 0)])

    radius = rng.uniform(0.015, 0.05)
    diffusivity = rng.uniform(1, 6)
    arrivals = _simulate_arrivals(radius, diffusivity, rng)

    start_height = step_size * rng.uniform(2, 10)
    alpha = rng.uniform(0.3, 0.9)
    walks = anodiff.simulate("fbm", alpha, 4096, n_tracks=20, dim=3, rng=rng)
    return {
        "heights": displacements + start_height,
        "walks": walks,
        "arrivals": arrivals,
        "true_radius": radius,
        "true_diffusivity": diffusivity,
    }


def _mean_cubes_visited(walks, n_points):
    """Return the mean number of different cubes of side 2 among each walk's first points."""
    cubes = np.floor(walks[:, :n_points] / 2)
    counts = [len(np.unique(cubes_of_walk, axis=0)) for cubes_of_walk in cubes]
    return np.mean(counts)


@asks(within=0.002)
def survival(heights):
    """Use `heights` to find the survival probability in two ways:

    1. Compute the fraction of the particles that are above zero in every frame.
    2. Estimate the diffusion coefficient $D$ from the mean square increment. Use it to compute the
       theoretical probability that a particle does not touch zero at any time during the 2 s.

    Give the two numbers in this order."""
    observed = np.mean(heights.min(axis=1) > 0)

    diffusivity = np.mean(np.diff(heights) ** 2) / (2 * DT)
    start_height = heights[0, 0]
    theoretical = erf(start_height / np.sqrt(4 * diffusivity * DURATION))
    return [observed, theoretical]


@asks(fraction=0.005)
def walk_dimension(walks):
    """Compute the time-averaged MSD of `walks` at lags of 1 and 16, and average it over the paths.
    Use these two values to estimate the walk dimension."""
    return 2 / msd_exponent(walks, 1, 16)


@asks(within=0.005)
def exploring(walks):
    """Divide space into cubes of side 2, so that a point lies in the cube `np.floor(point / 2)`.
    For each path in `walks`, count the different cubes that its first 256 points visit. Do the same
    for its first 4,096 points. Average each count over the paths. The mean count grows as a power
    of the number of points. Compare its exponent with the value that the walk dimension predicts;
    this comparison is not marked.

    Give the exponent of the power law through your two mean counts."""
    growth = _mean_cubes_visited(walks, 4096) / _mean_cubes_visited(walks, 256)
    return np.log(growth) / np.log(4096 / 256)


@asks(fraction=0.06)
def radius(true_radius):
    """Use `arrivals` to estimate the radius of the target, in µm."""
    return true_radius


@asks(fraction=0.15)
def search_time(true_radius, true_diffusivity):
    """Suppose that one of these proteins and one of these targets are in a cell nucleus with a
    volume of 500 µm³. Estimate the mean time that the protein needs to find the target, in
    seconds."""
    return 500 / (4 * np.pi * true_diffusivity * true_radius)
