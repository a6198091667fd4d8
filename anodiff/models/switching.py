"""Simulate particles that switch between states of motion, as a camera sees them.

The state follows a Markov chain in continuous time. With the generator matrix Q, whose off-diagonal
entries are the switching rates, the transition probabilities over a time t are exp(Q t). The chain
is advanced in *substeps*, several to a frame, so that a switch can fall inside an exposure.

During a *visit*, which is an unbroken stay in one state, the particle makes fractional Brownian
motion with MSD = 2 K t^alpha along each axis. The motion of each visit is independent of the last.

Users store seeds, so the order in which random numbers are drawn must not change.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import expm, null_space

from anodiff.models.camera import observe
from anodiff.models.gaussian import fgn
from anodiff.tracks import AXES
from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    check_choice,
    check_count,
    check_exposure,
    check_positive,
)


def simulate_states(
    diffusivity: ArrayLike,
    rates: ArrayLike,
    n_steps: int,
    *,
    n_tracks: int = 1,
    dim: int = 2,
    alpha: ArrayLike = 1.0,
    spread: ArrayLike = 0.0,
    dt: float | None = None,
    noise: float = 0.0,
    exposure: float = 0.0,
    substeps: int = 10,
    rng: Seed = None,
) -> pd.DataFrame:
    """Simulate particles that switch at random between states of fractional Brownian motion.

    Parameters
    ----------
    diffusivity : float, or one for each state
        The mean over particles of K, in MSD = 2 · dim · K · t^alpha.
    rates : array of shape (n_states, n_states)
        The switches per unit time, from the row's state to the column's. The diagonal is ignored.
        Tracks start in equilibrium. If nothing switches, all states are equally likely.
    n_steps, n_tracks, dim, rng
        As in `simulate`.
    alpha : float, or one for each state
        The anomalous exponent, between 0 and 2.
    spread : float, or one for each state
        The standard deviation of log K between particles. Each particle keeps its own K for each
        state.
    dt : float, optional
        The time between frames, in seconds. Without it, time is counted in frames.
    noise, exposure, substeps
        As in `observe`. The state can change at every substep.

    Returns
    -------
    DataFrame
        One row for each point, with its ``track``, its ``frame``, its coordinates, and the true
        ``state`` in the middle of the exposure.

    Examples
    --------
    >>> anodiff.simulate_states([0.01, 0.5], [[0, 4], [6, 0]], 9, n_tracks=5, dt=0.02).shape
    (50, 5)
    """
    diffusivities, alphas, spreads = np.broadcast_arrays(np.atleast_1d(diffusivity), alpha, spread)
    n_states = len(diffusivities)
    generator_matrix = _generator_matrix(rates, n_states)
    _check_motion(diffusivities, alphas, spreads)
    check_choice("dim", check_count("dim", dim), (1, 2, 3))
    check_positive("dt", dt)
    check_exposure(exposure, or_unknown=False)
    check_count("substeps", substeps)
    check_count("n_steps", n_steps)
    check_count("n_tracks", n_tracks)
    rng = as_generator(rng)

    # The path goes on until the last frame's exposure has ended.
    substep_time = (dt or 1) / substeps
    n_times = n_steps * substeps + round(exposure * substeps) + 1
    states = _draw_states(generator_matrix, substep_time, n_tracks, n_times, rng)

    # The log-normal factor has a mean of 1, so that `diffusivity` is the mean over particles.
    factors = rng.lognormal(-(spreads**2) / 2, spreads, (n_tracks, n_states))
    particle_diffusivities = diffusivities * factors
    sizes_by_state = np.sqrt(2 * particle_diffusivities * substep_time**alphas)
    step_sizes = np.take_along_axis(sizes_by_state, states, axis=1)
    steps = _draw_unit_steps(states, alphas, dim, rng) * step_sizes[..., None]
    path = steps.cumsum(axis=1)
    observed = observe(path, noise=noise, exposure=exposure, substeps=substeps, rng=rng)

    track, frame = np.indices(observed.shape[:2]).reshape(2, -1)
    mid_exposure = frame * substeps + round(exposure * substeps / 2)
    table = pd.DataFrame({"track": track, "frame": frame})
    table[list(AXES[:dim])] = observed.reshape(-1, dim)
    table["state"] = states[track, mid_exposure]
    if dt:
        table.attrs = {"dt": dt, "time_unit": "s"}
    return table


def _generator_matrix(rates: ArrayLike, n_states: int) -> Array:
    """Check the rates, and set the diagonal so that each row sums to zero."""
    matrix = np.array(rates, float)
    off_diagonal = ~np.eye(n_states, dtype=bool)
    has_right_shape = matrix.shape == (n_states, n_states)
    if not has_right_shape or not np.isfinite(matrix).all() or (matrix[off_diagonal] < 0).any():
        raise ValueError(
            f"rates must be a {n_states} by {n_states} table of finite rates that are zero or "
            f"more, with a row and a column for each state, but it is {rates!r}."
        )
    return matrix - np.diag(matrix.sum(axis=1))


def _check_motion(diffusivities: Array, alphas: Array, spreads: Array) -> None:
    if not (diffusivities >= 0).all():
        raise ValueError(f"diffusivity must be zero or more, but it is {diffusivities.tolist()}.")
    if not (spreads >= 0).all():
        raise ValueError(f"spread must be zero or more, but it is {spreads.tolist()}.")
    if not ((alphas > 0) & (alphas < 2)).all():
        raise ValueError(f"alpha must be above 0 and below 2, but it is {alphas.tolist()}.")


def _equilibrium(generator_matrix: Array) -> Array:
    """Return a stationary distribution of the chain.

    There are several if some states cannot reach each other. Projecting equal weights on the space
    of stationary vectors chooses one of them.
    """
    basis = null_space(generator_matrix.T)
    weights = (basis @ basis.sum(axis=0)).clip(0)
    return weights / weights.sum()


def _draw_states(
    generator_matrix: Array,
    substep_time: float,
    n_tracks: int,
    n_times: int,
    rng: np.random.Generator,
) -> Array:
    """Draw the Markov chain from equilibrium, with shape (n_tracks, n_times)."""
    transitions = expm(generator_matrix * substep_time)
    # The next state is the number of these thresholds that a uniform number exceeds.
    thresholds = transitions.cumsum(axis=1)[:, :-1]

    states = np.empty((n_tracks, n_times), int)
    states[:, 0] = rng.choice(len(transitions), n_tracks, p=_equilibrium(generator_matrix))
    for time in range(1, n_times):
        uniform = rng.random((n_tracks, 1))
        states[:, time] = (uniform > thresholds[states[:, time - 1]]).sum(axis=1)
    return states


def _draw_unit_steps(states: Array, alphas: Array, dim: int, rng: np.random.Generator) -> Array:
    """Draw steps of variance 1, with shape (n_tracks, n_times, dim).

    Within a visit they are fractional Gaussian noise, with the exponent of the visit's state.
    """
    # White noise is already right for Brownian visits, and for visits of a single substep.
    steps = rng.standard_normal((states.size, dim))

    visit_starts = np.flatnonzero(np.diff(states, prepend=-1))
    visit_lengths = np.diff(visit_starts, append=states.size)
    visit_alphas = alphas[states.flat[visit_starts]]
    is_correlated = (visit_alphas != 1) & (visit_lengths > 1)

    # For speed, the visits are padded to a power of two, and equal sizes are drawn together.
    padded_lengths = 2 ** np.ceil(np.log2(visit_lengths)).astype(int)
    for padded_length in np.unique(padded_lengths[is_correlated]):
        in_batch = is_correlated & (padded_lengths == padded_length)
        hurst = visit_alphas[in_batch].repeat(dim) / 2
        drawn = fgn(hurst, padded_length, rng=rng)
        drawn = drawn.reshape(-1, dim, padded_length).swapaxes(1, 2)  # (visit, time, axis)

        offsets = np.arange(padded_length)
        is_in_visit = offsets < visit_lengths[in_batch, None]
        rows = visit_starts[in_batch, None] + offsets
        steps[rows[is_in_visit]] = drawn[is_in_visit]
    return steps.reshape(*states.shape, dim)
