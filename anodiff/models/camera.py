"""What a camera's exposure does to the mean squared displacement of any motion."""

from collections.abc import Callable

import numpy as np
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

# Two instants of one exposure differ by a time whose density is a triangle. Near lag 0 an MSD may
# have a cusp, so Gauss's rule is taken in the cube root of that time. From 8 frames on, three
# points that match the triangle's second and fourth moments are as good.
_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(20)
_OFFSETS = ((_ROOTS + 1) / 2) ** 3
_SHARES = 1.5 * _WEIGHTS * _OFFSETS ** (2 / 3) * (1 - _OFFSETS)
_NEAR = np.r_[_OFFSETS, -_OFFSETS], np.r_[_SHARES, _SHARES]
_FAR = np.sqrt(0.4) * np.array([-1, 0, 1]), np.array([5, 14, 5]) / 24
_FAR_LAG = 8


def blurred_msd(msd: Callable[[Array], Array], lags: Array, exposure: float) -> Array:
    """Return the MSD between positions that are each averaged over the exposure.

    `msd` takes times in frames, and returns (..., time). Localisation noise adds twice its variance
    to this at every lag but 0.
    """
    if not exposure:
        return msd(lags.astype(float))

    def averaged(times: Array, offsets: Array, shares: Array) -> Array:
        values = msd(np.abs(times[:, None] + exposure * offsets).ravel())
        return values.reshape(*values.shape[:-1], len(times), len(shares)) @ shares

    near = lags < _FAR_LAG
    first = averaged(np.r_[0, lags[near]], *_NEAR)
    measured = np.empty((*first.shape[:-1], len(lags)))
    measured[..., near], measured[..., ~near] = first[..., 1:], averaged(lags[~near], *_FAR)
    return measured - first[..., :1]


def step_acvf(msd: Array) -> Array:
    """Return the steps' autocovariance at lags 0 to n - 1, from the MSD at lags 0 to n."""
    return np.concatenate([msd[..., 1:2], np.diff(msd, 2) / 2], axis=-1)


def observe(
    tracks: ArrayLike,
    *,
    noise: float = 0.0,
    exposure: float = 0.0,
    missing: float = 0.0,
    substeps: int = 1,
    rng: Seed = None,
) -> Array:
    """Film simulated tracks with an imperfect camera.

    Parameters
    ----------
    tracks : array, shape (n_tracks, n_points, dim)
        True positions, `substeps` of them to a frame.
    noise : float
        Standard deviation of the localisation error, in the positions' unit.
    exposure : float
        Share of each frame over which the position is averaged. ``exposure * substeps`` must be
        a whole number, and the more substeps, the nearer to a continuous average.
    missing : float
        Chance that a frame is missed. Its position is then NaN.
    substeps : int
        Simulated steps in one frame.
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
        raise ValueError(f"tracks must have shape (n_tracks, n_points, dim), got {positions.shape}")
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure, or_unknown=False)
    if not is_number(missing) or not 0 <= missing < 1:
        raise ValueError(f"missing must be a chance from 0 to below 1, got {missing}")
    n_open = round(exposure * check_count("substeps", substeps))
    if not np.isclose(n_open, exposure * substeps):
        raise ValueError(
            f"exposure={exposure} is not a whole number of the {substeps} substeps in a frame. "
            "Simulate on a finer time grid, and pass substeps."
        )
    if positions.shape[1] <= n_open:
        raise ValueError(f"tracks has {positions.shape[1]} points, too few for one frame")
    windows = np.lib.stride_tricks.sliding_window_view(positions, n_open + 1, axis=1)[:, ::substeps]
    trapezoid = np.convolve(np.ones(n_open), [0.5, 0.5]) / n_open if n_open else np.ones(1)
    seen = np.einsum("...t,t->...", windows, trapezoid)
    generator = as_generator(rng)
    if noise:
        seen += noise * generator.standard_normal(seen.shape)
    if missing:
        seen[generator.random(seen.shape[:2]) < missing] = np.nan
    return seen
