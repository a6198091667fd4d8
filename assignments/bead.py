"""A bead in an unknown liquid

`tracks` holds the positions of 40 beads in two dimensions, in µm. Its shape is (40, 201, 2), for
the beads, the frames, and the coordinates x and y.

The beads have a radius of 0.5 µm, the temperature is 293 K, and the time between frames is 0.02 s.
The microscope's stage drifts at a constant velocity. An *increment* is the change in a bead's
position from one frame to the next.
"""

import numpy as np
from scipy import constants, stats

from assignments._msd import msd_exponent
from tools.course.questions import asks

DT = 0.02  # s
RADIUS = 0.5e-6  # m
TEMPERATURE = 293  # K


def draw(rng):
    diffusivity = rng.uniform(0.05, 0.4)
    angle = rng.uniform(0, 2 * np.pi)
    speed = rng.uniform(1, 3)
    velocity = speed * np.array([np.cos(angle), np.sin(angle)])

    increments = rng.normal(velocity * DT, np.sqrt(2 * diffusivity * DT), (40, 201, 2))
    origins = rng.uniform(0, 50, (40, 1, 2))
    return {"tracks": increments.cumsum(axis=1) + origins}


def _increments_without_drift(tracks):
    increments = np.diff(tracks, axis=1)
    return increments - increments.mean(axis=(0, 1))


@asks(fraction=0.005)
def velocity(tracks):
    """Estimate the drift velocity from the mean increment, averaged over all beads and frames. Give
    two numbers, in µm/s: the velocity along x, and the velocity along y."""
    return np.diff(tracks, axis=1).mean(axis=(0, 1)) / DT


@asks(fraction=0.005)
def diffusivity(tracks):
    """Subtract the drift from every increment. Use the mean square of the corrected increments to
    estimate the diffusion coefficient $D$, in µm²/s."""
    return np.mean(_increments_without_drift(tracks) ** 2) / (2 * DT)


@asks(fraction=0.005)
def viscosity(tracks):
    """Use your $D$ and the Stokes–Einstein relation to compute the viscosity of the liquid, in
    mPa s."""
    diffusivity_in_si = 1e-12 * diffusivity(tracks)  # m²/s
    viscosity_in_si = constants.k * TEMPERATURE / (6 * np.pi * RADIUS * diffusivity_in_si)  # Pa s
    return 1e3 * viscosity_in_si


@asks(within=0.003)
def false_alpha(tracks):
    """Suppose that you had not noticed the drift. From the original tracks, compute the
    time-averaged MSD at lags of 1 and 20 frames, and average it over the beads. What is the
    exponent of the power law through these two points?"""
    return msd_exponent(tracks, 1, 20)


@asks(within=0.002)
def kurtosis(tracks):
    """The kurtosis shows whether the increments are Gaussian. Subtract the drift from the
    increments, and treat their x and y components as one sample. Give the kurtosis, which is the
    mean fourth power divided by the square of the mean square."""
    return stats.kurtosis(_increments_without_drift(tracks), axis=None, fisher=False)
