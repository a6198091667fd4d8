"""A rheometer made of beads

The first two arrays hold the positions of beads in a gel, in two dimensions, in µm. The beads have
a radius of 0.5 µm, the temperature is 293 K, and the time between frames is 0.05 s. There is no
localisation error.

- `free` holds 60 beads on which no external force acts. Its shape is (60, 801, 2), for the beads,
  the frames and the coordinates.
- `pulled` holds 200 more beads in the same gel, and has the shape (200, 101, 2). From the first
  frame onwards, a magnet pulls every bead along x with the same constant force.

`velocities` comes from a different experiment. It holds one component of the velocities of 200
atoms in a liquid, in nm/ps, recorded every 0.01 ps. Its shape is (200, 1000).
"""

import numpy as np
from scipy import constants, signal, special

import anodiff
from assignments._msd import mean_msd, msd_exponent
from tools.course.questions import asks

DT = 0.05  # s
FRAMES_PER_SECOND = 20
RADIUS = 0.5  # µm
THERMAL_ENERGY = constants.k * 293 * 1e18  # k_B T, in pN µm
ATOMS_DT = 0.01  # ps


def _simulate_beads(alpha, msd_at_1_s, n_tracks, n_steps, rng):
    paths = anodiff.simulate("fbm", alpha, n_steps, n_tracks=n_tracks, dim=2, rng=rng)
    step_size = np.sqrt(msd_at_1_s * DT**alpha)
    origins = rng.uniform(0, 50, (n_tracks, 1, 2))
    return step_size * paths + origins


def _simulate_velocities(rng):
    """Return velocities whose autocorrelation oscillates as it decays.

    An atom in a liquid behaves in this way because it rebounds from its neighbours. The velocity is
    the real part of a complex autoregressive process.
    """
    decay_rate = rng.uniform(0.04, 0.08)
    angular_frequency = rng.uniform(0.05, 0.12)
    coefficient = np.exp(-decay_rate + 1j * angular_frequency)
    force_size = rng.uniform(0.03, 0.08)
    random_forces = rng.normal(0, force_size, (200, 1200, 2)) @ [1, 1j]
    velocities = signal.lfilter([1], [1, -coefficient], random_forces).real
    # The first 200 values are dropped, so that the rest are stationary.
    return velocities[:, 200:]


def draw(rng):
    alpha = rng.uniform(0.25, 0.75)
    msd_at_1_s = 10 ** rng.uniform(-3.3, -2)
    force = rng.uniform(0.4, 3)

    # By the generalised Einstein relation, the mean displacement is force × MSD / (2 k_B T).
    pulled = _simulate_beads(alpha, msd_at_1_s, n_tracks=200, n_steps=100, rng=rng)
    times = DT * np.arange(101)
    pulled[..., 0] += force / (2 * THERMAL_ENERGY) * msd_at_1_s * times**alpha

    velocities = _simulate_velocities(rng)
    free = _simulate_beads(alpha, msd_at_1_s, n_tracks=60, n_steps=800, rng=rng)
    return {"free": free, "pulled": pulled, "velocities": velocities, "true_force": force}


@asks(within=0.003)
def alpha(free):
    r"""Compute the time-averaged MSD of one coordinate, and average it over the beads in `free` and
    over both coordinates. Find the power law that passes through its values at lags of 0.05 s and
    1 s. Use this power law in the next two questions also. Give its exponent $\alpha$."""
    return msd_exponent(free, 1, FRAMES_PER_SECOND)


@asks(fraction=0.01)
def kernel(free):
    r"""The memory kernel of a bead in this gel has the form $A\, t^{-\alpha}$. Give the value of
    the kernel at $t$ = 1 s, in pN/µm."""
    msd_at_1_s = mean_msd(free, FRAMES_PER_SECOND)
    return 2 * THERMAL_ENERGY / msd_at_1_s * np.sinc(alpha(free))


@asks(fraction=0.01)
def moduli(free):
    """Compute the viscoelastic moduli of the gel at an angular frequency of 5 rad/s. Give two
    numbers, in Pa: the storage modulus $G'$, and the loss modulus $G''$."""
    exponent = alpha(free)
    lag = 1 / 5  # s, the inverse of the angular frequency
    msd = mean_msd(free, FRAMES_PER_SECOND) * lag**exponent
    magnitude = THERMAL_ENERGY / (3 * np.pi * RADIUS * special.gamma(1 + exponent) * msd)
    phase = np.pi * exponent / 2
    return [magnitude * np.cos(phase), magnitude * np.sin(phase)]


@asks(fraction=0.01)
def diffusivity(velocities):
    """Compute the velocity autocorrelation function of the atoms, averaged over all atoms and
    times. Do not subtract the mean velocity. Then use the Green–Kubo relation, and integrate from 0
    to 1 ps with the trapezium rule (`np.trapezoid`). Give the diffusion coefficient $D$ of the
    atoms, in nm²/ps."""
    n_times = velocities.shape[1]
    autocorrelation = []
    for lag in range(101):
        products = velocities[:, lag:] * velocities[:, : n_times - lag]
        autocorrelation.append(products.mean())
    return np.trapezoid(autocorrelation, dx=ATOMS_DT)


@asks(fraction=0.08)
def force(true_force):
    """The magnet has not been calibrated. Use the tracks of the beads to estimate the force with
    which it pulls one bead, in pN."""
    return true_force
