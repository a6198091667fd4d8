"""The hypotheses at which the likelihood of a single track of FBM is computed.

The posterior of a track needs its likelihood at thousands of combinations of the exponent alpha
and the localisation noise. The likelihood is smooth in both, so it is computed only on a coarse
grid of *nodes*, and interpolated by splines (`likelihood/interpolation.py`). The same nodes serve
every track of a similar length. The exposure is not interpolated: each value has its own nodes.

The nodes are spaced in coordinates in which the likelihood varies evenly:

    stretched exponent = tanh(logit(alpha / 2) / 4),
    noise level = log(1 + noise variance / equivalent noise).

The *equivalent noise* is the variance of noise that has the motion's own power at the highest
frequency. All variances are in units of the variance of one step without blur.
"""

from functools import lru_cache

import numpy as np
from scipy.special import logit

from anodiff.fit.likelihood.hypotheses import Hypotheses, equivalent_noise
from anodiff.fit.likelihood.interpolation import cardinal_spline, noise_levels
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import FBM
from anodiff.utils.validation import Array

# At this level, the noise has about 3,000 times the power of the motion's fastest mode.
MAX_NOISE_LEVEL = 8.0
# The nodes stop this far from the exponents 0 and 2, where the covariance degenerates.
_ALPHA_MARGIN = 0.002
# The divisor in the stretched exponent. A larger one puts more nodes near the exponents 0 and 2.
_STRETCH = 4
_ALPHA_SPLINE_DEGREE = 5

# The fewest nodes, which short tracks get. More would be more accurate, and slower.
_MIN_ALPHA_NODES = 12
_MIN_NOISE_NODES = 8
# The number of exponents is a multiple of this, so that many lengths of track share cached nodes.
_ALPHA_NODE_STEP = 4


class Nodes(Hypotheses):
    """FBM on a grid of exposures, stretched exponents and noise levels.

    Attributes
    ----------
    shape : tuple
        (n_exposures, n_exponents, n_levels). An array over the hypotheses can be reshaped to this.
    equivalent_noise : ndarray, shape (n_exposures, n_exponents, 1)
    level_weights : callable
        Maps noise levels (...) to the interpolation weights of the nodes (..., n_levels).
    """

    def __init__(
        self, exposures: tuple[float, ...], stretched_alphas: Array, levels: Array
    ) -> None:
        self.shape = (len(exposures), len(stretched_alphas), len(levels))
        self.level_weights = cardinal_spline(levels)
        self._alpha_spline = cardinal_spline(stretched_alphas, _ALPHA_SPLINE_DEGREE)
        logits = _STRETCH * np.arctanh(stretched_alphas)

        def true_msd(times: Array) -> Array:
            return FBM.msd(times, logits[:, None])

        def measured_msd(lags: Array) -> Array:
            return np.vstack([blurred_msd(true_msd, lags, exposure) for exposure in exposures])

        noise_by_motion = equivalent_noise(measured_msd)
        self.equivalent_noise = noise_by_motion.reshape(len(exposures), len(logits), 1)
        super().__init__(measured_msd, noise_by_motion[:, None] * np.expm1(levels))

    def alpha_weights(self, alpha: Array) -> Array:
        """Map exponents (...) to the interpolation weights of the nodes (..., n_exponents)."""
        within_nodes = alpha.clip(_ALPHA_MARGIN, 2 - _ALPHA_MARGIN)
        return self._alpha_spline(_stretch(within_nodes))


def n_alpha_nodes(n_data: int) -> int:
    """Return the number of exponents for a track with `n_data` steps, counted over all its axes.

    More data give a narrower posterior, which needs a more accurate spline. The rule is empirical:
    the tests check that more nodes do not change a fit.
    """
    wanted = 7 * n_data ** (1 / 7)
    rounded = _ALPHA_NODE_STEP * round(wanted / _ALPHA_NODE_STEP)
    return max(_MIN_ALPHA_NODES, rounded)


@lru_cache(maxsize=32)
def nodes_for(n_alphas: int, exposures: tuple[float, ...], noisy: bool) -> Nodes:
    """Return nodes that span all exponents and, if `noisy`, all noise levels."""
    n_levels = max(_MIN_NOISE_NODES, n_alphas // 2 - 1) if noisy else 1
    levels = noise_levels(n_levels, MAX_NOISE_LEVEL)

    half_range = -_stretch(np.array(_ALPHA_MARGIN))
    stretched_alphas = half_range * np.linspace(-1, 1, n_alphas)
    return Nodes(exposures, stretched_alphas, levels)


def _stretch(alpha: Array) -> Array:
    """Stretch the exponent near 0 and 2, where the likelihood changes fastest."""
    return np.tanh(logit(alpha / 2) / _STRETCH)
