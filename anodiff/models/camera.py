"""The camera: motion blur, localisation noise and missed frames, in theory and in simulation.

A camera records the mean position of a particle during its *exposure* e, which is given as a
fraction of the time between frames. For any motion with stationary steps and the mean squared
displacement (MSD) m(t), the recorded positions have the MSD (Savin and Doyle 2005)

    m_blurred(k) = E[m(|k + e u|)] - E[m(|e u|)]

at a lag of k frames. Here e u is the time between two random instants of one exposure, so u has
the triangular density 1 - |u| on (-1, 1). `blurred_msd` computes the two expectations by numerical
quadrature. Localisation noise adds twice its variance to the MSD at every lag except 0.

`observe` applies the same camera to simulated tracks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    as_numbers,
    check_count,
    check_exposure,
    check_positive,
    is_number,
)


class _Quadrature(NamedTuple):
    """A rule for the triangular density: E[f(u)] is the sum of weights * f(nodes)."""

    nodes: Array
    weights: Array


def _gauss_rule_for_cusp(n_nodes_per_side: int) -> _Quadrature:
    """Return a Gauss-Legendre rule that stays accurate for a function with a cusp at u = 0.

    An MSD such as |t|^alpha has that cusp. The substitution |u| = s^3 smooths it, and so the rule
    is applied to s on (0, 1) and mirrored.
    """
    roots, legendre_weights = np.polynomial.legendre.leggauss(n_nodes_per_side)
    nodes = ((roots + 1) / 2) ** 3

    # The map from (-1, 1) to s contributes 1 / 2, du / ds is 3 u^(2/3), and the density is 1 - u.
    weights = 1.5 * legendre_weights * nodes ** (2 / 3) * (1 - nodes)
    return _Quadrature(np.concatenate([nodes, -nodes]), np.concatenate([weights, weights]))


# More nodes would be more accurate at the cusp, at the cost of more evaluations of the MSD.
_SHORT_LAG_RULE = _gauss_rule_for_cusp(n_nodes_per_side=20)

# Far from the cusp three nodes suffice. These match the density's moments E[u^2] = 1 / 6 and
# E[u^4] = 1 / 15.
_LONG_LAG_RULE = _Quadrature(
    nodes=np.sqrt(0.4) * np.array([-1, 0, 1]), weights=np.array([5, 14, 5]) / 24
)

# From this lag on, in frames, the three-node rule is as accurate as the other.
_FIRST_LONG_LAG = 8


def blurred_msd(msd: Callable[[Array], Array], lags: Array, exposure: float) -> Array:
    """Return the MSD of positions that are each averaged over the exposure, without noise.

    Parameters
    ----------
    msd : function
        The MSD of the true motion. It takes times in frames, of shape (n_times,), and returns an
        array of shape (..., n_times).
    lags : ndarray, shape (n_lags,)
        The lags, in frames.
    exposure : float
        Fraction of each frame over which the position is averaged.

    Returns
    -------
    ndarray, shape (..., n_lags)
    """
    if not exposure:
        return msd(lags.astype(float))

    # Lag 0 is put in front of the short lags, so that one call gives the term to subtract too.
    is_short = lags < _FIRST_LONG_LAG
    zero_and_short_lags = np.concatenate([[0], lags[is_short]])
    at_zero_and_short = _average_over_exposure(msd, zero_and_short_lags, exposure, _SHORT_LAG_RULE)
    at_zero = at_zero_and_short[..., :1]

    averaged = np.empty((*at_zero.shape[:-1], len(lags)))
    averaged[..., is_short] = at_zero_and_short[..., 1:]
    averaged[..., ~is_short] = _average_over_exposure(
        msd, lags[~is_short], exposure, _LONG_LAG_RULE
    )
    return averaged - at_zero


def _average_over_exposure(
    msd: Callable[[Array], Array], lags: Array, exposure: float, rule: _Quadrature
) -> Array:
    """Return E[msd(|lag + exposure * u|)] for each lag, shape (..., n_lags)."""
    times = np.abs(lags[:, None] + exposure * rule.nodes)
    values = msd(times.ravel())
    return values.reshape(*values.shape[:-1], *times.shape) @ rule.weights


def step_acvf(msd: Array) -> Array:
    """Return the autocovariance of the steps at lags 0 to n - 1, from the MSD at lags 0 to n.

    The variance of a step is the MSD at lag 1. At every later lag, the autocovariance is half the
    second difference of the MSD. Lags are on the last axis.
    """
    variance = msd[..., 1:2]
    covariances = np.diff(msd, 2) / 2
    return np.concatenate([variance, covariances], axis=-1)


def observe(
    tracks: ArrayLike,
    *,
    noise: float = 0.0,
    exposure: float = 0.0,
    missing: float = 0.0,
    substeps: int = 1,
    rng: Seed = None,
) -> Array:
    """Record simulated tracks as a camera would, with motion blur, noise and missed frames.

    Parameters
    ----------
    tracks : array, shape (n_tracks, n_points, dim)
        The true positions, with `substeps` points per frame.
    noise : float
        Standard deviation of the localisation error, in the unit of the positions.
    exposure : float
        Fraction of each frame over which the position is averaged. ``exposure * substeps`` must be
        a whole number. More substeps come closer to a continuous average.
    missing : float
        Probability that a frame is missed. Its position is then NaN.
    substeps : int
        Number of simulated steps in one frame.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_frames, dim)
        One position for each frame whose exposure ends within the track.

    Examples
    --------
    >>> fine = anodiff.simulate("fbm", 1.0, 1000, n_tracks=3, rng=0)
    >>> anodiff.observe(fine, exposure=1, substeps=10, noise=0.5, rng=1).shape
    (3, 100, 1)
    """
    positions = as_numbers("tracks", tracks)
    if positions.ndim != 3:
        raise ValueError(
            "tracks must have the shape (n_tracks, n_points, dim), but its shape is "
            f"{positions.shape}."
        )
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure, or_unknown=False)
    if not is_number(missing) or not 0 <= missing < 1:
        raise ValueError(
            f"missing must be a probability, at least 0 and below 1, but it is {missing!r}."
        )
    check_count("substeps", substeps)
    generator = as_generator(rng)

    recorded = _blur(positions, _n_exposed_substeps(exposure, substeps), substeps)
    if noise:
        recorded += noise * generator.standard_normal(recorded.shape)
    if missing:
        is_missed = generator.random(recorded.shape[:2]) < missing
        recorded[is_missed] = np.nan
    return recorded


def _n_exposed_substeps(exposure: float, substeps: int) -> int:
    """Return the number of substeps for which the shutter is open, which must be whole."""
    n_exposed = round(exposure * substeps)
    if not np.isclose(n_exposed, exposure * substeps):
        raise ValueError(
            f"An exposure of {exposure} does not cover a whole number of the {substeps} substeps "
            "in a frame. Simulate on a finer time grid, and pass substeps."
        )
    return n_exposed


def _blur(positions: Array, n_exposed: int, substeps: int) -> Array:
    """Average the positions over the first `n_exposed` substeps of each frame, into a new array."""
    n_points = positions.shape[1]
    if n_points <= n_exposed:
        raise ValueError(
            f"The tracks have {n_points} points, but one exposure needs {n_exposed + 1}. "
            "Simulate longer tracks."
        )

    # The trapezoid rule gives the two ends of the exposure half the weight of the other points.
    weights = np.ones(n_exposed + 1)
    if n_exposed > 0:
        weights[[0, -1]] = 0.5
        weights /= n_exposed

    exposures = sliding_window_view(positions, n_exposed + 1, axis=1)[:, ::substeps]
    return np.einsum("...t,t->...", exposures, weights)
