"""How old is this sample?

The first three arrays come from one continuous-time random walk in one dimension. Each walker waits
for a random time, makes a Gaussian jump, and then waits again. The unit of time is one frame.

- `waits` holds 20,000 waiting times. No waiting time is shorter than one frame.
- `young` holds the positions of 4,000 walkers, and has the shape (4000, 401). This movie starts at
  the moment when the walkers were released.
- `old` holds the positions of 4,000 other walkers, and has the same shape. This movie starts at an
  unknown time after their release.

`flights` comes from a different experiment. It holds the positions of 2,000 Lévy flights after 30,
100 and 300 jumps, and has the shape (2000, 3).
"""

import numpy as np
from scipy.special import gamma

from assignments._msd import msd_exponent
from tools.course.questions import asks, marked_by

N_WALKERS = 4000
N_STEPS = 400


def _simulate_walkers(alpha, age, rng):
    """Return the positions in a movie that starts `age` frames after the walkers' release."""
    jumps = np.zeros((N_WALKERS, N_STEPS + 1))
    jump_times = np.full(N_WALKERS, -age, dtype=float)
    active = np.arange(N_WALKERS)
    while active.size:
        jump_times[active] += 1 + rng.pareto(alpha, active.size)
        is_during_movie = (jump_times[active] > 0) & (jump_times[active] <= N_STEPS)
        jumping = active[is_during_movie]
        frames = np.ceil(jump_times[jumping]).astype(int)
        jumps[jumping, frames] = rng.standard_normal(jumping.size)
        active = np.flatnonzero(jump_times < N_STEPS)
    return jumps.cumsum(axis=1)


def draw(rng):
    alpha = rng.uniform(0.4, 0.65)
    age = 10 ** rng.uniform(1.7, 3)
    mu = rng.uniform(0.6, 1.4)
    jump_size = rng.uniform(0.5, 3)

    signs = rng.choice([-1, 1], (2000, 300))
    flight_jumps = signs * (1 + rng.pareto(mu, (2000, 300)))
    flights = flight_jumps.cumsum(axis=1)[:, [29, 99, 299]]

    waits = 1 + rng.pareto(alpha, 20_000)
    young = jump_size * _simulate_walkers(alpha, 0, rng)
    old = jump_size * _simulate_walkers(alpha, age, rng)
    flight_scale = rng.uniform(0.5, 3)
    return {
        "waits": waits,
        "young": young,
        "old": old,
        "flights": flight_scale * flights,
        "true_age": age,
        "true_mu": mu,
    }


def _laplace_transform(waits, s):
    return np.mean(np.exp(-s * waits))


def _mark_age(answer, data):
    ratio = answer / data["true_age"]
    return float(0.5 <= ratio <= 2)


@asks(within=0.002)
def alpha(waits):
    r"""Use `waits` to estimate the Laplace transform $\tilde\psi(s)$ of the waiting-time
    distribution, at $s$ = 0.0001 and $s$ = 0.001 per frame. Use the form of $\tilde\psi(s)$ at
    small $s$ to find the exponent $\alpha$ from these two values."""
    at_smaller_s = 1 - _laplace_transform(waits, 1e-4)
    at_larger_s = 1 - _laplace_transform(waits, 1e-3)
    return np.log10(at_larger_s / at_smaller_s)


@asks(within=0.003)
def slopes(young):
    """Use `young` to find the exponents of two power laws:

    1. The power law through the ensemble-averaged MSD at the times 40 and 400.
    2. The power law through the time-averaged MSD, averaged over the walkers, at the lags 1 and 10.

    Give the two exponents in this order."""
    early_msd = np.mean(young[:, 40] ** 2)
    late_msd = np.mean(young[:, 400] ** 2)
    return [np.log10(late_msd / early_msd), msd_exponent(young, 1, 10)]


@asks(fraction=0.01)
def breaking(young, waits):
    """Measure the ergodicity-breaking parameter of `young` at a lag of 1 frame. Then compute its
    theoretical limit for long tracks, using your `alpha` from Question 1. Think about why the
    measured value is larger; you do not need to write down the reason.

    Give two numbers: the measured value, and the theoretical limit."""
    track_msds = np.mean(np.diff(young) ** 2, axis=1)
    measured = track_msds.var() / track_msds.mean() ** 2

    exponent = alpha(waits)
    limit = 2 * gamma(1 + exponent) ** 2 / gamma(1 + 2 * exponent) - 1
    return [measured, limit]


@marked_by(_mark_age)
def age(true_age):
    """Estimate the age of the walkers in `old`. This is the time from their release to the start of
    their movie, in frames. (To within a factor of two.)"""
    return true_age


@asks(fraction=0.08)
def mu(true_mu):
    r"""In a Lévy flight, the probability that a jump is longer than $x$ is proportional to
    $x^{-\mu}$. Use `flights` to estimate $\mu$."""
    return true_mu
