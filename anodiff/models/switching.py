"""Tracks that switch between states, as a camera sees them."""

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
    diffusivity, alpha, spread : float or one per state
        The mean K, the exponent, and the standard deviation of log K between particles.
    rates : array, shape (n_states, n_states)
        Switches per unit time, from row to column. The diagonal is ignored. Tracks start in
        equilibrium, or in equal shares if nothing switches.
    n_steps, n_tracks, dim, rng
        As in `simulate`.
    dt : float, optional
        Seconds between frames. Without it, time is in frames.
    noise, exposure, substeps
        As in `observe`. The state can change at every substep.

    Returns
    -------
    DataFrame
        ``track``, ``frame``, the axes, and the true ``state`` in the middle of the exposure.

    Examples
    --------
    >>> anodiff.simulate_states([0.01, 0.5], [[0, 4], [6, 0]], 9, n_tracks=5, dt=0.02).shape
    (50, 5)
    """
    sizes, alphas, spreads = np.broadcast_arrays(np.atleast_1d(diffusivity), alpha, spread)
    n, flow = len(sizes), np.array(rates, float)
    if flow.shape != (n, n) or not np.isfinite(flow).all() or (flow * (1 - np.eye(n)) < 0).any():
        raise ValueError(f"rates must be a {n} by {n} table with none negative, got {rates!r}")
    if not ((sizes >= 0) & (spreads >= 0) & (alphas > 0) & (alphas < 2)).all():
        raise ValueError("diffusivity and spread must be zero or more, and alpha between 0 and 2")
    check_choice("dim", check_count("dim", dim), (1, 2, 3))
    check_positive("dt", dt)
    check_exposure(exposure, or_unknown=False)
    generator, tick = as_generator(rng), (dt or 1) / check_count("substeps", substeps)
    flow -= np.diag(flow.sum(axis=1))
    still = null_space(flow.T)
    odds, change = (still @ still.sum(axis=0)).clip(0), expm(flow * tick).cumsum(axis=1)[:, :-1]
    n_ticks = check_count("n_steps", n_steps) * substeps + round(exposure * substeps)
    state = np.empty((check_count("n_tracks", n_tracks), n_ticks + 1), int)
    state[:, 0] = generator.choice(n, n_tracks, p=odds / odds.sum())
    for t in range(n_ticks):
        state[:, t + 1] = (generator.random((n_tracks, 1)) > change[state[:, t]]).sum(axis=1)
    own = sizes * generator.lognormal(-(spreads**2) / 2, spreads, (n_tracks, n))
    scale = np.take_along_axis(np.sqrt(2 * own * tick**alphas), state, axis=1)
    path = (_visits(state, alphas, dim, generator) * scale[..., None]).cumsum(axis=1)
    seen = observe(path, noise=noise, exposure=exposure, substeps=substeps, rng=generator)
    track, frame = np.indices(seen.shape[:2]).reshape(2, -1)
    table = pd.DataFrame({"track": track, "frame": frame})
    table[list(AXES[:dim])] = seen.reshape(-1, dim)
    table["state"] = state[track, frame * substeps + round(exposure * substeps / 2)]
    table.attrs = {"dt": dt, "time_unit": "s"} if dt else {}
    return table


def _visits(state: Array, alphas: Array, dim: int, rng: np.random.Generator) -> Array:
    """Draw steps of variance 1, which forget their past at every switch."""
    steps = rng.standard_normal((state.size, dim))
    starts = np.flatnonzero(np.diff(state, prepend=-1))
    lengths, alpha = np.diff(starts, append=state.size), alphas[state.flat[starts]]
    padded = 2 ** np.ceil(np.log2(lengths)).astype(int) * (alpha != 1)
    for size in np.unique(padded[padded > 1]):
        rows, ages = padded == size, np.arange(size)
        drawn = fgn(alpha[rows].repeat(dim) / 2, size, rng=rng).reshape(-1, dim, size)
        used = ages < lengths[rows, None]
        steps[(starts[rows, None] + ages)[used]] = drawn.swapaxes(1, 2)[used]
    return steps.reshape(*state.shape, dim)
