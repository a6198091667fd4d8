"""Two impostors

This assignment is about two ordinary motions that can be mistaken for anomalous diffusion. `caged`
and `switching` each hold 100 tracks in two dimensions, in µm. Each has the shape (100, 300, 2), for
the tracks, the frames and the coordinates. The time between frames is 0.05 s, and there is no
localisation error.

- In `caged`, each particle is held in a harmonic trap (a spring) whose centre is the origin.
- In `switching`, each particle switches at random between slow and fast Brownian motion.

An *increment* is the change in position from one frame to the next. `fast` has the shape
(100, 299), with one value for each increment of `switching`. The value is `True` if the particle
was in the fast state during that increment.
"""

import numpy as np
from scipy.signal import lfilter

from assignments._msd import msd_exponent
from tools.course.questions import asks

DT = 0.05  # s
N_TRACKS = 100
N_FRAMES = 400
BURN_IN = 100  # These first frames are dropped, so that both motions are stationary.


def _simulate_states(rng):
    """Return a two-state Markov chain for each track, which is True in the fast state."""
    p_slow_to_fast, p_fast_to_slow = rng.uniform(0.02, 0.1, 2)
    uniforms = rng.random((N_FRAMES - 1, N_TRACKS))

    is_fast = np.zeros((N_TRACKS, N_FRAMES), dtype=bool)
    for frame, uniform in enumerate(uniforms):
        stays_fast = uniform > p_fast_to_slow
        becomes_fast = uniform < p_slow_to_fast
        is_fast[:, frame + 1] = np.where(is_fast[:, frame], stays_fast, becomes_fast)
    return is_fast


def draw(rng):
    shape = (N_TRACKS, N_FRAMES, 2)
    relaxation_frames = rng.uniform(3, 10)
    correlation = np.exp(-1 / relaxation_frames)
    innovation_size = rng.uniform(0.03, 0.1)
    innovations = rng.normal(0, innovation_size, shape)
    caged = lfilter([1], [1, -correlation], innovations, axis=1)

    is_fast = _simulate_states(rng)
    fast_step_size = rng.uniform(0.1, 0.2)
    slow_step_size = rng.uniform(0.02, 0.04)
    step_sizes = np.where(is_fast, fast_step_size, slow_step_size)
    increments = step_sizes[..., None] * rng.standard_normal(shape)
    switching = increments.cumsum(axis=1)

    return {
        "caged": caged[:, BURN_IN:],
        "switching": switching[:, BURN_IN:],
        "fast": is_fast[:, BURN_IN + 1 :],
    }


@asks(within=0.003)
def slopes(caged):
    """Compute the time-averaged MSD of `caged`, and average it over the tracks. Give two numbers:
    the exponent of the power law through its values at lags of 1 and 2 frames, and the exponent for
    lags of 16 and 32 frames. For fractional Brownian motion, the two exponents would be equal."""
    return [msd_exponent(caged, 1, 2), msd_exponent(caged, 16, 32)]


@asks(fraction=0.005)
def radius(caged):
    """Give the root mean square distance of the particles in `caged` from the centre of the trap,
    in µm. Average over all tracks and frames."""
    squared_distances = np.sum(caged**2, axis=2)
    return np.sqrt(squared_distances.mean())


@asks(fraction=0.02)
def relaxation_time(caged):
    r"""In the trap, the correlation between two positions that are a time $t$ apart is
    $e^{-t / \tau}$. Estimate the correlation at a lag of one frame: divide the mean product of
    consecutive positions by the mean square position. Average over all tracks, all times and both
    coordinates. Give the relaxation time $\tau$, in seconds."""
    correlation = np.mean(caged[:, 1:] * caged[:, :-1]) / np.mean(caged**2)
    return -DT / np.log(correlation)


@asks(fraction=0.005)
def diffusivities(switching, fast):
    """Use `switching` and `fast` to estimate the diffusion coefficient $D$ of each state from its
    mean square increment. Give two numbers, in µm²/s: $D$ of the slow state, and $D$ of the fast
    state."""
    increments = np.diff(switching, axis=1)
    slow_diffusivity = np.mean(increments[~fast] ** 2) / (2 * DT)
    fast_diffusivity = np.mean(increments[fast] ** 2) / (2 * DT)
    return [slow_diffusivity, fast_diffusivity]


@asks(fraction=0.01)
def dwell_time(fast):
    """Take all the fast increments that are not the last increment of their track. Find the
    fraction of them that are followed by a slow increment. This fraction estimates the probability
    of leaving the fast state in one frame. Use it to compute the mean dwell time in the fast state.
    You can compare your result with `anodiff.find_states`, which is not given the states, but that
    comparison is not marked.

    Give the mean dwell time, in seconds."""
    was_fast = fast[:, :-1]
    is_slow_next = ~fast[:, 1:]
    p_leaving = is_slow_next[was_fast].mean()
    return DT / p_leaving
