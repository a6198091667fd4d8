"""Each track's own diffusion coefficient, given the motion and the camera of the pooled fit.

Write the covariance of a track's n steps x as s C(r). The scale s is proportional to the track's
diffusion coefficient, and r is the ratio of the localisation error's variance to s. At the true
scale,

    x' C(r)⁻¹ x / s  follows a chi-squared distribution with n degrees of freedom.

Setting this pivot to the median, and to the 97.5 % and 2.5 % quantiles, gives an estimate of s and
an exact confidence interval. The error's variance r s is known from the pooled fit, so each
equation is solved along a grid of r.
"""

import numpy as np
from scipy.special import chdtri

from anodiff.fit.pooled.gaussian import GaussianFit, single_threaded
from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, ShapeGrid, msd_normaliser, tabulate
from anodiff.models.motions import BROWNIAN
from anodiff.utils.quantiles import MEDIAN_AND_INTERVAL
from anodiff.utils.validation import Array

N_TABULATED_LEVELS = 12  # the likelihood is computed at these, and a spline gives the rest
# The noise levels log(1 + r) at which a solution is sought. They are densest where most lie.
_LEVELS = MAX_NOISE_LEVEL * np.linspace(0, 1, 60) ** 2


@single_threaded
def track_diffusivities(fit: GaussianFit) -> Array:
    """Return each track's D and the ends of its 95 % interval, with shape (n_tracks, 3).

    The tracks are those of `fit.pooled.rows`. FBM and immobile particles have no diffusion
    coefficient D, so Brownian motion takes their place.
    """
    pooled = fit.pooled
    motion = BROWNIAN if fit.motion.name in ("fbm", "immobile") else fit.motion
    shape = fit.shape[: len(motion.shapes)]

    grid = ShapeGrid(motion, tuple(shape[:, None]))
    (table,) = tabulate(pooled, [grid], (fit.exposure,), N_TABULATED_LEVELS, by_axis=False)
    quadratic_forms = np.exp(table.log_squares[0] @ table.level_weights(_LEVELS).T)

    n_steps = pooled.n_data.sum(axis=0).clip(min=1)
    distinct_n_steps, which = np.unique(n_steps, return_inverse=True)
    noise_variance = fit.noise_variance / pooled.length_unit**2
    solutions = []
    for upper_tail in MEDIAN_AND_INTERVAL:
        quantiles = chdtri(distinct_n_steps, upper_tail)[which]
        solutions.append(
            _scale_at_known_noise(quadratic_forms / quantiles[:, None], noise_variance)
        )
    scales = np.column_stack(solutions)

    amplitudes = scales * pooled.length_unit**2 * np.exp(-table.log_equivalent_noise[0])
    amplitudes /= msd_normaliser(motion, shape)
    duration = pooled.time_step * pooled.tracks.calibration.interval
    return motion.parameters(amplitudes, duration, fit.dim, *shape)["diffusivity"]


def _scale_at_known_noise(scales: Array, noise_variance: float) -> Array:
    """Interpolate each track's scale to the noise level that implies the known `noise_variance`.

    `scales` has shape (n_tracks, n_levels). A track whose steps are smaller than the noise alone
    would make them has no solution, and gets 0.
    """
    excess = scales * np.expm1(_LEVELS) - noise_variance
    above = np.count_nonzero(excess < 0, axis=1).clip(1, len(_LEVELS) - 1)
    below = above - 1

    rows = np.arange(len(scales))
    rise = np.maximum(excess[rows, above] - excess[rows, below], 1e-300)
    weight = (-excess[rows, below] / rise).clip(0, 1)
    interpolated = scales[rows, below] ** (1 - weight) * scales[rows, above] ** weight
    return np.where(excess[rows, above] >= 0, interpolated, 0.0)
