"""FBM's steps as sine modes, which are almost independent.

What is left is a velocity that all odd modes share, and weak ties among the slowest modes.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit

from anodiff.checks import Array
from anodiff.statistics.sine import angles, mode_covariances, mode_variances, noise_variances
from anodiff.theory import fgn_acvf

MOST_STEPS = 2048
_TIED_MODES = {False: 10, True: 24}  # by whether the likelihood is to be fine
_KNOTS = np.linspace(-7, 7, 36)  # logit of H, at which the variances are computed exactly


@dataclass(eq=False)
class Bands:
    """Runs of neighbouring modes that are given one variance, that of the middle one."""

    n_steps: int
    starts: Array
    sizes: Array
    middles: Array
    noise: Array  # each band's variance under localisation noise of variance 1
    constant: Array  # the sine transform of a unit velocity, for every mode
    ties: Array  # (2, pair): indices of slow modes, each a band, that are both odd or both even


class Spectrum(NamedTuple):
    """By exposure and exponent, in units of the variance of one unblurred step."""

    variances: Array  # (band, exposure, alpha)
    covariances: Array  # (pair, exposure, alpha)
    velocity: Array  # its variance


@lru_cache(maxsize=MOST_STEPS)
def bands(n: int, fine: bool) -> Bands:
    """Split modes 1 to n into bands no wider than an eighth of their frequency."""
    edges = [0]
    while (start := edges[-1]) < n:
        width = min(max(1, min(start // 8, n // 20)), n - start)
        edges.append(start + width - (width + 1) % 2)
    starts, sizes = np.array(edges[:-1]), np.diff(edges)
    middles = starts + (sizes + 1) // 2
    modes = np.arange(1, n + 1)
    constant = modes % 2 * np.sqrt(2 / (n + 1)) / np.tan(angles(n, modes) / 2)
    ties = [
        pair for pair in combinations(range(min(n, _TIED_MODES[fine])), 2) if sum(pair) % 2 == 0
    ]
    pairs = np.array(ties, dtype=int).reshape(-1, 2).T
    return Bands(n, starts, sizes, middles, noise_variances(n, middles), constant, pairs)


def signal_spectrum(band: Bands, alpha: Array, exposures: tuple[float, ...]) -> Spectrum:
    """Interpolate the exact values to these exponents."""
    logs, correlations = (t @ _interpolation(alpha.tobytes()) for t in _at_knots(band, exposures))
    whole, variances = np.exp(logs[0]), np.exp(logs[1:])
    covariances = correlations * np.sqrt(variances[band.ties].prod(axis=0))
    return Spectrum(variances, covariances, (whole - variances[0]) / band.constant[0] ** 2)


@lru_cache(maxsize=1024)
def _at_knots(band: Bands, exposures: tuple[float, ...]) -> tuple[Array, Array]:
    """Tabulate log-variances (mode 1's whole, then each band's own), and the ties' strengths."""
    n = band.n_steps
    acvf = _knot_acvf(exposures)[..., :n].reshape(-1, n)
    exact, covariances = mode_variances(acvf, band.middles), mode_covariances(acvf, band.ties)
    shared = band.constant[band.ties].prod(axis=0)
    # Long memory correlates the odd modes, much as a random velocity would. Its variance is
    # chosen so that the covariance of modes 1 and 3 is exact.
    velocity = covariances[:, 0] / shared[0] if n >= 3 else np.zeros(len(acvf))
    own = exact - np.outer(velocity, band.constant[band.middles - 1] ** 2)
    correlations = (covariances - np.outer(velocity, shared)) / np.sqrt(own[:, band.ties].prod(1))
    shape = -1, len(exposures), len(_KNOTS)
    return np.log(np.c_[exact[:, 0], own].T).reshape(shape), correlations.T.reshape(shape)


@lru_cache(maxsize=8)
def _knot_acvf(exposures: tuple[float, ...]) -> Array:
    return np.array([fgn_acvf(expit(_KNOTS), MOST_STEPS, exposure=share) for share in exposures])


@lru_cache(maxsize=16)
def _interpolation(alpha: bytes) -> Array:
    return _spline()(logit(np.frombuffer(alpha) / 2).clip(_KNOTS[0], _KNOTS[-1])).T


@cache
def _spline() -> CubicSpline:
    return CubicSpline(_KNOTS, np.eye(len(_KNOTS)))
