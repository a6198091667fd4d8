"""The prior that `fit_fbm` uses for a camera whose exposure and localisation error are unknown.

No blur, full blur and no localisation error are all common, so each has a point mass of its own.
Without those masses, the intervals would miss the true exponent too often in just these cases.
"""

from typing import Any

import numpy as np
from scipy.special import erf

from anodiff.utils.validation import Array

# The probability of each exposure, as a fraction of the frame.
EXPOSURE_PRIOR = {0.0: 0.3, 0.2: 0.1, 0.6: 0.2, 1.0: 0.4}
NO_NOISE_PRIOR = 0.3  # the probability that there is no localisation error
NOISE_SCALE = 0.9  # otherwise the error has this scale, in units of one step
# The error is half-Cauchy with this probability, and otherwise half-normal. The heavy tail keeps
# very noisy Brownian tracks from being called subdiffusive. More of it would widen every interval.
HEAVY_TAIL = 0.35


def fit_fbm_prior() -> dict[str, Any]:
    """Return the prior that `fit_fbm` uses for a camera whose noise and exposure are unknown.

    Returns
    -------
    dict
        ``exposure`` maps each exposure, as a fraction of the frame, to its prior probability.
        ``p_no_noise`` is the probability that there is no localisation error. Otherwise the error,
        in units of one step, has the scale ``noise_scale``, and is half-Cauchy with probability
        ``p_heavy_tail`` and half-normal with the remaining probability.

    Examples
    --------
    >>> anodiff.fit_fbm_prior()["p_no_noise"]
    0.3
    """
    return {
        "exposure": dict(EXPOSURE_PRIOR),
        "p_no_noise": NO_NOISE_PRIOR,
        "noise_scale": NOISE_SCALE,
        "p_heavy_tail": HEAVY_TAIL,
    }


def noise_prior(levels: Array, equivalent_noise: Array) -> Array:
    """Return the prior probability of the cell around each noise level, along the last axis.

    `nodes.py` defines the noise level and the equivalent noise.
    """
    midpoints = (levels[..., 1:] + levels[..., :-1]) / 2
    edges = np.concatenate([levels[..., :1], midpoints, levels[..., -1:]], axis=-1)
    scaled_noise = np.sqrt(equivalent_noise) * (np.sqrt(np.expm1(edges)) / NOISE_SCALE)

    half_normal_cdf = erf(scaled_noise / np.sqrt(2))
    half_cauchy_cdf = 2 / np.pi * np.arctan(scaled_noise)
    cdf = (1 - HEAVY_TAIL) * half_normal_cdf + HEAVY_TAIL * half_cauchy_cdf
    return (1 - NO_NOISE_PRIOR) * np.diff(cdf) + NO_NOISE_PRIOR * (levels == 0)
