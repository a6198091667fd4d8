"""FBM's steps as sine modes: independent within bands of frequency, plus one shared velocity."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit

from anodiff.checks import Array
from anodiff.statistics.sine import angles, mode_variances, noise_variances, waves
from anodiff.theory import fgn_acvf

MOST_STEPS = 2048
_KNOTS = np.linspace(-7, 7, 36)  # logit of H, at which the variances are computed exactly


class Bands(NamedTuple):
    """Runs of neighbouring modes that are given one variance, that of the middle one."""

    starts: Array
    sizes: Array
    middles: Array
    noise: Array  # each band's variance under localisation noise of variance 1
    constant: Array  # the sine transform of a unit velocity, for every mode


@lru_cache(maxsize=MOST_STEPS)
def bands(n: int) -> Bands:
    """Split modes 1 to n into bands no wider than an eighth of their frequency."""
    edges = [0]
    while (start := edges[-1]) < n:
        width = min(max(1, min(start // 8, n // 20)), n - start)
        edges.append(start + width - (width + 1) % 2)
    starts, sizes = np.array(edges[:-1]), np.diff(edges)
    middles = starts + (sizes + 1) // 2
    modes = np.arange(1, n + 1)
    constant = modes % 2 * np.sqrt(2 / (n + 1)) / np.tan(angles(n, modes) / 2)
    return Bands(starts, sizes, middles, noise_variances(n, middles), constant)


def signal_spectrum(n: int, alpha: Array, exposures: tuple[float, ...]) -> tuple[Array, Array]:
    """Return the variances of the bands (band, exposure, alpha) and of the shared velocity.

    The unit is the variance of one unblurred step.
    """
    variances = np.exp(_log_variances(n, exposures) @ _interpolation(alpha.tobytes()))
    return variances[1:], (variances[0] - variances[1]) / bands(n).constant[0] ** 2


@lru_cache(maxsize=256)
def _log_variances(n: int, exposures: tuple[float, ...]) -> Array:
    """Tabulate the whole variance of mode 1, then each band's without the shared velocity."""
    band = bands(n)
    acvf = _knot_acvf(exposures)[..., :n].reshape(-1, n)
    exact = mode_variances(acvf, band.middles)
    velocity = np.zeros(len(acvf))
    if n >= 3:
        # Long memory correlates the odd modes, much as a random velocity would. Its variance is
        # chosen so that the covariance of modes 1 and 3 is exact.
        pair = np.array([1, 3])
        sums, angle = acvf @ waves(n, pair, 2 * np.arange(n)), angles(n, pair)
        covariance = sums @ (np.sin(angle[::-1]) * [-1, 1]) * 2 / (n + 1) / np.diff(np.cos(angle))
        velocity = covariance / (band.constant[0] * band.constant[2])
    own = exact - np.outer(velocity, band.constant[band.middles - 1] ** 2)
    return np.log(np.column_stack([exact[:, 0], own]).T).reshape(-1, len(exposures), len(_KNOTS))


@lru_cache(maxsize=8)
def _knot_acvf(exposures: tuple[float, ...]) -> Array:
    return np.array([fgn_acvf(expit(_KNOTS), MOST_STEPS, exposure=share) for share in exposures])


@lru_cache(maxsize=16)
def _interpolation(alpha: bytes) -> Array:
    return _spline()(logit(np.frombuffer(alpha) / 2).clip(_KNOTS[0], _KNOTS[-1])).T


@cache
def _spline() -> CubicSpline:
    return CubicSpline(_KNOTS, np.eye(len(_KNOTS)))
