"""The few hypotheses at which the likelihood is computed. Splines give it everywhere between."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import logit

from anodiff.camera import blurred_msd
from anodiff.checks import Array
from anodiff.likelihood.hypotheses import Hypotheses, matching_white
from anodiff.motions import FBM

# Noise is measured by its level: log(1 + noise power / signal power) at the highest frequency.
HIGHEST_LEVEL = 8.0
_LOWEST_ALPHA = 0.002  # and as far below 2 at the other end
_MARGIN, _FEWEST = 3, 8  # nodes on each side of a range, and in all: a spline is poor near its ends


class Nodes(Hypotheses):
    """FBM on a grid of exposure by exponent by noise level."""

    def __init__(self, exposures: tuple[float, ...], places: Array, levels: Array) -> None:
        self._alpha_spline = make_interp_spline(places, np.eye(len(places)), k=5)
        degree = min(7, len(levels) - 1)
        self._level_spline = make_interp_spline(levels, np.eye(len(levels)), k=degree)
        self.shape = len(exposures), len(places), len(levels)
        logits = 4 * np.arctanh(places)[:, None]

        def msd(lags: Array) -> Array:
            return np.vstack(
                [blurred_msd(lambda t: FBM.msd(t, logits), lags, e) for e in exposures]
            )

        self.matching_white = matching_white(msd).reshape(*self.shape[:2], 1)
        super().__init__(msd, self.matching_white.reshape(-1, 1) * np.expm1(levels))

    def alpha_weights(self, alpha: Array) -> Array:
        """Return the weight of each node (last axis) in the value at each of these exponents."""
        return self._alpha_spline(_place(alpha.clip(_LOWEST_ALPHA, 2 - _LOWEST_ALPHA)))

    def level_weights(self, levels: Array) -> Array:
        """Return the weight of each node (last axis) in the value at each of these levels."""
        return self._level_spline(levels)


def n_alpha_nodes(n_data: int) -> int:
    """Return enough nodes for the splines to err by a small part of the posterior's width."""
    return 4 * max(3, round(1.75 * n_data ** (1 / 7)))


def nodes_for(n_data: int, exposures: tuple[float, ...], noisy: bool, *around: Array) -> Nodes:
    """Return nodes for any hypothesis, or only for those `around` some exponents and levels."""
    n_alphas = n_alpha_nodes(n_data)
    spans = map(_span, _layout(noisy, n_alphas), (_place(around[0]), around[1])) if around else ()
    return _shared_nodes(exposures, noisy, n_alphas, *spans)


@lru_cache(maxsize=32)
def _shared_nodes(exposures: tuple[float, ...], noisy: bool, n_alphas: int, *spans: range) -> Nodes:
    both = _layout(noisy, n_alphas)
    return Nodes(exposures, *(map(np.take, both, spans) if spans else both))


def _layout(noisy: bool, n_alphas: int) -> tuple[Array, Array]:
    """Return the places of the exponents, and the noise levels."""
    levels = HIGHEST_LEVEL * np.linspace(0, 1, max(8, n_alphas // 2 - 1) if noisy else 1) ** 1.3
    return np.linspace(1, -1, n_alphas) * _place(np.array(_LOWEST_ALPHA)), levels


def _span(nodes: Array, values: Array) -> range:
    low, high = nodes.searchsorted([values.min(), values.max()])
    start = max(min(low - _MARGIN, len(nodes) - _FEWEST), 0)
    return range(start, min(max(high + _MARGIN, start + _FEWEST), len(nodes)))


def _place(alpha: Array) -> Array:
    """Stretch the exponent near 0 and 2, where the likelihood changes fastest."""
    return np.tanh(logit(alpha / 2) / 4)
