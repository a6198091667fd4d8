"""What `fit_fbm` expects of a camera whose noise and exposure it is not told."""

from typing import Any

import numpy as np
from scipy.special import erf

from anodiff.utils.validation import Array

# No noise, no blur and full blur are all common, so each has a weight of its own.
# Otherwise the noise, in steps, is half-normal, with a share of half-Cauchy for very noisy films.
EXPOSURE_PRIOR = {0.0: 0.3, 0.2: 0.1, 0.6: 0.2, 1.0: 0.4}
NO_NOISE_PRIOR = 0.3
NOISE_SCALE = 0.9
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


def noise_prior(levels: Array, matching_white: Array) -> Array:
    """Return the prior mass around each noise level on the last axis."""
    middles = (levels[..., 1:] + levels[..., :-1]) / 2
    edges = np.concatenate([levels[..., :1], middles, levels[..., -1:]], axis=-1)
    size = np.sqrt(matching_white) * (np.sqrt(np.expm1(edges)) / NOISE_SCALE)
    below = (1 - HEAVY_TAIL) * erf(size / np.sqrt(2)) + HEAVY_TAIL * 2 / np.pi * np.arctan(size)
    return (1 - NO_NOISE_PRIOR) * np.diff(below) + NO_NOISE_PRIOR * (levels == 0)
