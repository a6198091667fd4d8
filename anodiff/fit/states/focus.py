"""The probability that a diffusing molecule stays in the focal slab.

Fast molecules leave a thin focus sooner than slow ones, so they are under-counted (Hansen et al.,
2018). To correct for that, the slab is divided into equal layers. If T[i, j] is the probability
that a Gaussian step takes a molecule from layer i to layer j, then a molecule that starts anywhere
is still in focus at each of the next n frames with probability

    mean over i of the sum over j of (T^n)[i, j].

This is tabulated for a range of step sizes and interpolated. Lengths are in units of the slab's
thickness.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr

from anodiff.utils.validation import Array

# The tabulated standard deviations of a step. At the two ends, nearly all molecules stay in focus
# and nearly all leave it.
STEP_SIZES = np.geomspace(1e-3, 1e2, 200)
# More layers follow the depletion near the slab's faces better, at a cost that grows as the cube.
N_LAYERS = 32


def stays_in_focus(variance: Array, n_steps: int) -> Array:
    """Return the probability that a molecule stays in a slab of thickness 1 for `n_steps`.

    Its steps along the optical axis are independent, with this `variance`. The result has the
    shape of `variance`.
    """
    log_step_size = np.log(variance.clip(1e-30)) / 2  # The floor avoids log(0).
    log_probability = np.interp(log_step_size, np.log(STEP_SIZES), _log_probabilities(n_steps))
    return np.exp(log_probability)


@cache
def _log_probabilities(n_steps: int) -> Array:
    """Tabulate the log probability of staying in focus, for each of `STEP_SIZES`."""
    step_sizes = STEP_SIZES[:, None]

    # Averaging the Gaussian density over a starting and an ending layer integrates it twice. The
    # result is a second difference of the integral of the normal distribution function.
    z = np.arange(-1, N_LAYERS + 1) / N_LAYERS / step_sizes
    normal_density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    double_integral = step_sizes * (z * ndtr(z) + normal_density)
    by_separation = N_LAYERS * np.diff(double_integral, 2)

    layers = np.arange(N_LAYERS)
    separations = abs(layers - layers[:, None])
    transitions = by_separation[:, separations]

    by_starting_layer = np.linalg.matrix_power(transitions, n_steps).sum(axis=2)
    probability = by_starting_layer.mean(axis=1)
    return np.log(probability.clip(1e-300))
