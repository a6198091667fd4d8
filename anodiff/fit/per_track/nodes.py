"""The exponents, exposures and noise levels at which one track's likelihood is computed."""

from functools import lru_cache

import numpy as np
from scipy.special import logit

from anodiff.fit.likelihood.hypotheses import Hypotheses, equivalent_noise
from anodiff.fit.likelihood.interpolation import cardinal_spline, noise_levels
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import FBM
from anodiff.utils.validation import Array

MAX_NOISE_LEVEL = 8.0
_LOWEST_ALPHA = 0.002  # and as far below 2 at the other end


class Nodes(Hypotheses):
    """FBM on a grid of exposure by exponent by noise level."""

    def __init__(self, exposures: tuple[float, ...], places: Array, levels: Array) -> None:
        self._alpha_spline, self.level_weights = cardinal_spline(places, 5), cardinal_spline(levels)
        self.shape = len(exposures), len(places), len(levels)
        logits = 4 * np.arctanh(places)[:, None]

        def msd(lags: Array) -> Array:
            return np.vstack(
                [blurred_msd(lambda t: FBM.msd(t, logits), lags, e) for e in exposures]
            )

        self.equivalent_noise = equivalent_noise(msd).reshape(*self.shape[:2], 1)
        super().__init__(msd, self.equivalent_noise.reshape(-1, 1) * np.expm1(levels))

    def alpha_weights(self, alpha: Array) -> Array:
        """Return the weight of each node (last axis) in the value at each of these exponents."""
        return self._alpha_spline(_place(alpha.clip(_LOWEST_ALPHA, 2 - _LOWEST_ALPHA)))


def n_alpha_nodes(n_data: int) -> int:
    """Return enough nodes for the splines to err by a small part of the posterior's width."""
    return 4 * max(3, round(1.75 * n_data ** (1 / 7)))


@lru_cache(maxsize=32)
def nodes_for(n_alphas: int, exposures: tuple[float, ...], noisy: bool) -> Nodes:
    """Return nodes that span every hypothesis."""
    levels = noise_levels(max(8, n_alphas // 2 - 1) if noisy else 1, MAX_NOISE_LEVEL)
    return Nodes(exposures, np.linspace(1, -1, n_alphas) * _place(np.array(_LOWEST_ALPHA)), levels)


def _place(alpha: Array) -> Array:
    """Stretch the exponent near 0 and 2, where the likelihood changes fastest."""
    return np.tanh(logit(alpha / 2) / 4)
