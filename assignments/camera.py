"""What did the camera do?

`flashed` and `blurred` come from two movies of the same kind of Brownian particle. Each holds 100
tracks in two dimensions, in µm. Each has the shape (100, 200, 2), for the tracks, the frames and
the coordinates. The time between frames is 0.01 s.

- In `flashed`, each frame was lit by a very short flash, so there is no motion blur.
- In `blurred`, the light was on all the time.

The two movies have different localisation errors. An *increment* is the change in one coordinate
from one frame to the next. In every question, average over all tracks, all times and both
coordinates. Do not subtract the mean from the increments.
"""

import numpy as np

import anodiff
from assignments._msd import msd_exponent
from tools.course.questions import asks

DT = 0.01  # s
SUBSTEPS = 20  # Positions are simulated this many times per frame, so that they can be blurred.


def _simulate_movie(step_size, exposure, noise, rng):
    increments = rng.normal(0, step_size / np.sqrt(SUBSTEPS), (100, 201 * SUBSTEPS, 2))
    paths = increments.cumsum(axis=1)
    tracks = anodiff.observe(paths, noise=noise, exposure=exposure, substeps=SUBSTEPS, rng=rng)
    return tracks[:, :200]


def draw(rng):
    step_size = rng.uniform(0.05, 0.15)
    large_noise = step_size * rng.uniform(0.5, 1)
    flashed = _simulate_movie(step_size, exposure=0, noise=large_noise, rng=rng)
    small_noise = step_size * rng.uniform(0.15, 0.3)
    blurred = _simulate_movie(step_size, exposure=1, noise=small_noise, rng=rng)
    return {"flashed": flashed, "blurred": blurred}


def _moments(tracks):
    """Return the mean square increment, and the mean product of consecutive increments."""
    increments = np.diff(tracks, axis=1)
    mean_square = np.mean(increments**2)
    mean_product = np.mean(increments[:, 1:] * increments[:, :-1])
    return mean_square, mean_product


def _corrected_diffusivity(tracks):
    mean_square, mean_product = _moments(tracks)
    return (mean_square + 2 * mean_product) / (2 * DT)


@asks(within=0.003)
def false_alphas(flashed, blurred):
    """Compute the time-averaged MSD at lags of 1 and 2 frames, and find the exponent of the power
    law through these two points. Give two numbers: the exponent for `flashed`, and the exponent for
    `blurred`. With a perfect camera, both would be 1."""
    return [msd_exponent(flashed, 1, 2), msd_exponent(blurred, 1, 2)]


@asks(fraction=0.005)
def flashed_noise(flashed):
    """Estimate the localisation error of `flashed` from the mean product of consecutive increments.
    Give it as a standard deviation, in µm."""
    _, mean_product = _moments(flashed)
    return np.sqrt(-mean_product)


@asks(fraction=0.005)
def diffusivities(flashed, blurred):
    """Consider two moments: the mean square increment, and the mean product of consecutive
    increments. Find a weighted sum of them that depends neither on the localisation error nor on
    the motion blur, and use it to estimate the diffusion coefficient $D$. Give two numbers, in
    µm²/s: $D$ from `flashed`, and $D$ from `blurred`."""
    return [_corrected_diffusivity(flashed), _corrected_diffusivity(blurred)]


@asks(fraction=0.01)
def blurred_noise(blurred):
    """Let $v$ be the variance of a Brownian increment without blur. When the light is on all the
    time, motion blur reduces this variance to $2v/3$, and gives consecutive increments a covariance
    of $v/6$. The localisation error changes both moments further. Estimate the localisation error
    of `blurred`, using only the two moments of that movie. Give it as a standard deviation, in
    µm."""
    mean_square, mean_product = _moments(blurred)
    return np.sqrt((mean_square - 4 * mean_product) / 6)
