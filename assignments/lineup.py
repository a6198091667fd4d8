"""Which of these is FBM?

`samples` holds ten samples, each with 100 tracks of 100 points in two dimensions. Its shape is
(10, 100, 100, 2), for the samples, the tracks, the frames and the coordinates. All the particles in
one sample have the same kind of motion. There is no motion blur. Every position has a Gaussian
localisation error, whose size is unknown and is constant within a sample.

The MSD of every sample has an apparent exponent that differs from 1, but only some of the samples
are fractional Brownian motion (FBM). There are five possible motions:

- `"fbm"`: fractional Brownian motion.
- `"brownian"`: Brownian motion.
- `"confined"`: Brownian motion in a harmonic trap (a spring).
- `"directed"`: Brownian motion plus a constant velocity, whose direction differs between tracks.
- `"persistent"`: motion with a random velocity, whose autocorrelation decays with time.

When you compute an MSD, average over all the tracks of the sample, all times and both coordinates.
Do not subtract the mean displacement.
"""

import numpy as np
from scipy.signal import lfilter

import anodiff
from assignments._msd import msd_exponent
from tools.course.questions import asks, marked_by

N_SAMPLES = 10
N_TRACKS = 100
N_POINTS = 100
SHAPE = (N_TRACKS, N_POINTS, 2)

# The motions other than FBM, and the exponent of each one's MSD at long times.
IMPOSTORS = {"brownian": 1, "confined": 0, "directed": 2, "persistent": 1}


def _ornstein_uhlenbeck(relaxation_time, rng):
    """Return a stationary Ornstein–Uhlenbeck process with a variance of 1."""
    correlation = np.exp(-1 / relaxation_time)
    innovations = rng.standard_normal(SHAPE)
    innovations[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations, axis=1)


def _simulate_paths(motion, alpha, rng):
    if motion == "fbm":
        return anodiff.simulate("fbm", alpha, N_POINTS - 1, n_tracks=N_TRACKS, dim=2, rng=rng)
    if motion == "confined":
        return _ornstein_uhlenbeck(rng.uniform(4, 10), rng)
    if motion == "persistent":
        velocities = _ornstein_uhlenbeck(rng.uniform(1.5, 4), rng)
        return velocities.cumsum(axis=1)

    # Brownian motion is directed motion with a speed of zero, and makes the same random draws.
    speed = rng.uniform(0.4, 0.7)
    if motion == "brownian":
        speed = 0
    angles = rng.uniform(0, 2 * np.pi, (N_TRACKS, 1))
    velocities = speed * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    increments = velocities + rng.standard_normal(SHAPE)
    return increments.cumsum(axis=1)


def _simulate_sample(motion, alpha, rng):
    paths = _simulate_paths(motion, alpha, rng)
    step_size = np.diff(paths, axis=1).std()

    # Brownian motion looks anomalous only if its localisation error is large.
    noise = rng.uniform(0.7, 1.2) if motion == "brownian" else rng.uniform(0.1, 0.3)
    tracks = rng.normal(paths / step_size, noise)

    scale = rng.uniform(0.03, 0.3)
    origins = rng.uniform(0, 50, (N_TRACKS, 1, 2))
    return scale * tracks + origins


def draw(rng):
    # Four of the motions are random, so that no sample can be named by elimination.
    fixed_motions = [*IMPOSTORS, "fbm", "fbm"]
    random_motions = rng.choice(fixed_motions, 4)
    motions = rng.permutation([*fixed_motions, *random_motions]).tolist()

    signs = rng.choice([-1, 1], N_SAMPLES)
    fbm_alphas = 1 + signs * rng.uniform(0.25, 0.55, N_SAMPLES)

    alphas = []
    samples = []
    for motion, fbm_alpha in zip(motions, fbm_alphas, strict=True):
        alpha = fbm_alpha if motion == "fbm" else IMPOSTORS[motion]
        alphas.append(alpha)
        samples.append(_simulate_sample(motion, alpha, rng))
    return {"samples": np.array(samples), "true_motions": motions, "true_alphas": alphas}


def _exponents(samples, short_lag, long_lag):
    return np.array([msd_exponent(tracks, short_lag, long_lag) for tracks in samples])


def _one_per_sample(answer, dtype):
    if np.shape(answer) != (N_SAMPLES,):
        raise ValueError("the answer must be a list of ten values, one for each sample")
    return np.array(answer, dtype=dtype)


def _mark_motions(answer, data):
    return np.mean(_one_per_sample(answer, str) == data["true_motions"])


def _mark_alphas(answer, data):
    errors = np.abs(_one_per_sample(answer, float) - data["true_alphas"])
    return np.mean(errors <= 0.1)


@asks(within=0.003)
def slopes(samples):
    """For each sample, compute the time-averaged MSD at lags of 1 and 10 frames, and find the
    exponent of the power law through these two points. A simple analysis would report this as the
    anomalous exponent. Give the ten exponents."""
    return _exponents(samples, 1, 10)


@asks(within=0.003)
def bends(samples):
    """If the MSD is a power law, it has the same exponent at all lags. For each sample, compute the
    exponent for lags of 16 and 32 frames minus the exponent for lags of 1 and 2 frames. Give the
    ten differences."""
    return _exponents(samples, 16, 32) - _exponents(samples, 1, 2)


@marked_by(_mark_motions)
def motions(true_motions):
    """Identify the motion of each sample, using a method of your own. Give a list of ten strings,
    each of which is `"fbm"`, `"brownian"`, `"confined"`, `"directed"` or `"persistent"`. Each
    correct name earns one tenth of the mark."""
    return true_motions


@marked_by(_mark_alphas)
def alphas(true_alphas):
    """Suppose that the tracks were infinitely long. What exponent would the MSD of each sample have
    at very long lags? Give ten numbers. Each number that is within 0.1 of the true value earns one
    tenth of the mark."""
    return true_alphas
