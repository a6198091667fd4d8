"""The parameters of the pooled model, and the covariance that they give each of its components.

The model (`mixture.py`) is a mixture whose components share the shape of the motion and the camera,
but differ in the variance of the motion. Along axis a, the steps of component c have the covariance

    C = v_c m_a × (covariance of the blurred motion) + σ² k_a × (covariance of unit noise).

The mixture needs the quadratic form Q = x' C⁻¹ x and log det C of every track. This module
interpolates them from a `LikelihoodTable`, which holds them up to a scale factor, as a function of
the shape, the exposure and the *noise level*.

The level and the scale follow from three *powers* at the highest frequency. Each is expressed as
the variance of the localisation noise that would have that power:

    motion = v_c m_a w,
    unblurred = motion × (rho - 1),
    total = motion + r × unblurred + σ² k_a,

    level = log(total / motion),    scale = total / exp(level).

The table gives w and rho. The first is the power of the normalised motion at the table's longest
exposure, and rho is the factor by which an exposure of zero would raise it. The parameter r says
how much of that rise takes place. The scale equals `motion`, unless the level exceeds the table's
highest. The level is then capped, and the scale keeps the total power right.

`Components` also gives the gradient, by applying the chain rule to these steps in reverse order. A
variable named `d_x` is the derivative of the log-likelihood with respect to `x`.
"""

from typing import NamedTuple

import numpy as np

from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, LikelihoodTable
from anodiff.utils.validation import Array


class Parameters(NamedTuple):
    """The parameters of the mixture. Each is a 1-D array, and `np.concatenate` makes one vector.

    Variances are in the squared `length_unit` of the tracks. The same class holds anything else
    that has one entry for each parameter, such as the gradient.

    Attributes
    ----------
    shape : (n_shape_parameters,)
        The parameters that fix the MSD up to a factor, such as FBM's exponent.
    exposure_reduction : (1,)
        r: 0 at the table's longest exposure, and 1 at an exposure of zero.
    noise_variance : (1,)
        σ², the variance of the localisation error.
    log_noise_by_axis : (dim,)
        log k_a, up to a constant.
    log_variances : (n_components,)
        log v_c: each component's factor on `normalised_msd`.
    log_motion_by_axis : (dim,)
        log m_a, up to a constant.
    dispersion : (1,)
        How much the tracks of one component differ in scale; see `mixture.py`.
    weights : (n_components,)
        The fraction of the tracks in each component.
    """

    shape: Array
    exposure_reduction: Array
    noise_variance: Array
    log_noise_by_axis: Array
    log_variances: Array
    log_motion_by_axis: Array
    dispersion: Array
    weights: Array

    def motion_factors(self) -> Array:
        """Return m_a, each axis's factor on the motion's variance. Their mean is 1."""
        factors = np.exp(self.log_motion_by_axis)
        return factors / factors.mean()

    def noise_factors(self) -> Array:
        """Return k_a, each axis's factor on the noise variance. Their geometric mean is 1."""
        return np.exp(self.log_noise_by_axis - self.log_noise_by_axis.mean())


class Components:
    """The Gaussian likelihood of every track under every component, at one set of parameters.

    Attributes
    ----------
    squares : ndarray, shape (dim, n_tracks, n_components)
        Q, along each axis.
    log_dets : ndarray, shape (n_tracks, n_components)
        log det C, summed over the axes.
    """

    def __init__(self, table: LikelihoodTable, parameters: Parameters) -> None:
        self._table = table
        self._parameters = parameters
        pooled = table.pooled
        reduction = parameters.exposure_reduction

        # In these three arrays, row 0 is the value, and the others are its derivatives by shape.
        self._shape_weights = table.shape_weights(parameters.shape)
        self._log_w = self._shape_weights @ table.log_equivalent_noise
        self._log_rho = self._shape_weights @ table.log_unblurred_ratio

        # The powers, levels and scales have shape (dim, n_components).
        power_by_component = np.exp(parameters.log_variances + self._log_w[0])
        noise_by_axis = parameters.noise_variance * parameters.noise_factors()
        self._motion = np.outer(parameters.motion_factors(), power_by_component)
        self._unblurred = self._motion * np.expm1(self._log_rho[0])
        self._total = self._motion + reduction * self._unblurred + noise_by_axis[:, None]
        self._levels = np.minimum(np.log(self._total / self._motion), MAX_NOISE_LEVEL)
        log_scales = np.log(self._total) - self._levels

        # A column's weight is the product of the weights of its shape, exposure and level. The
        # first two are the same for all axes and components, and together are called the *signal*.
        if len(table.exposures) == 1:
            self._exposure_weights = np.ones(1)
        else:
            self._exposure_weights = np.concatenate([1 - reduction, reduction])
        self._signal_weights = np.outer(self._shape_weights[0], self._exposure_weights).ravel()
        self._level_weights = table.level_weights(self._levels).swapaxes(1, 2)
        column_weights = self._signal_weights[:, None, None] * self._level_weights[:, None]
        column_weights = column_weights.reshape(pooled.dim, -1, len(power_by_component))

        # Scaling C by s divides Q by s, and adds log s to log det C for each step.
        self.squares = np.exp(table.log_squares @ column_weights - log_scales[:, None])
        unscaled_log_dets = pooled.sum_by_track(table.log_dets @ column_weights)
        self.log_dets = unscaled_log_dets + pooled.n_data.T @ log_scales

    def gradient(self, square_weights: Array, log_det_weights: Array) -> Parameters:
        """Return the gradient of -Σ (square_weights × Q + log_det_weights × log det C) / 2.

        The weights are constants, with shape (n_tracks, n_components). The entries for
        `dispersion` and `weights` are zero, since C does not depend on them.
        """
        parameters = self._parameters
        reduction = parameters.exposure_reduction
        dim = self._table.pooled.dim
        d_signal_weights, d_levels, d_log_scales = self._gradient_of_lookup(
            square_weights, log_det_weights
        )

        # From the scales and levels back to the powers. A capped level does not vary.
        d_levels = np.where(self._levels < MAX_NOISE_LEVEL, d_levels - d_log_scales, 0)
        d_total = (d_log_scales + d_levels) / self._total
        d_log_motion = d_total * (self._motion + reduction * self._unblurred) - d_levels

        # The shape acts through the weights of its nodes, through w, and through rho.
        d_shape = self._shape_weights[1:] @ d_signal_weights @ self._exposure_weights
        d_shape += self._log_w[1:] * d_log_motion.sum()
        through_rho = np.sum(d_total * (self._motion + self._unblurred))
        d_shape += self._log_rho[1:] * reduction * through_rho

        # The reduction acts through the total power, and through the weights of two exposures.
        d_reduction = np.sum(d_total * self._unblurred)
        if len(self._exposure_weights) == 2:
            d_longest, d_shortest = self._shape_weights[0] @ d_signal_weights
            d_reduction += d_shortest - d_longest

        # The subtracted terms come from the normalisation of the axes' factors.
        d_noise = d_total * parameters.noise_factors()[:, None]
        d_noise_by_axis = d_noise.sum(axis=1) - d_noise.sum() / dim
        motion_normalisation = d_log_motion.sum() * parameters.motion_factors() / dim

        return Parameters(
            shape=d_shape,
            exposure_reduction=np.array([d_reduction]),
            noise_variance=np.array([d_noise.sum()]),
            log_noise_by_axis=parameters.noise_variance * d_noise_by_axis,
            log_variances=d_log_motion.sum(axis=0),
            log_motion_by_axis=d_log_motion.sum(axis=1) - motion_normalisation,
            dispersion=np.zeros(1),
            weights=np.zeros_like(parameters.weights),
        )

    def _gradient_of_lookup(
        self, square_weights: Array, log_det_weights: Array
    ) -> tuple[Array, Array, Array]:
        """Differentiate the interpolation in the table, with respect to each of its inputs.

        Returns
        -------
        d_signal_weights : ndarray, shape (n_shapes, n_exposures)
        d_levels, d_log_scales : ndarray, shape (dim, n_components)
        """
        table = self._table
        pooled = table.pooled
        n_tracks, n_components = square_weights.shape
        n_shapes = self._shape_weights.shape[1]

        weighted_squares = self.squares * square_weights
        through_squares = table.log_squares.swapaxes(1, 2) @ weighted_squares
        through_log_dets = table.log_dets.T @ pooled.sum_by_pattern(log_det_weights)
        d_columns = (through_squares + through_log_dets) / -2

        # In the subscripts, a is the axis, s the signal, l the level's node and c the component.
        d_columns = d_columns.reshape(pooled.dim, len(self._signal_weights), -1, n_components)
        d_signal_weights = np.einsum("aslc,alc->s", d_columns, self._level_weights)
        level_slopes = table.level_weights(self._levels, nu=1)
        d_levels = np.einsum("aslc,s,acl->ac", d_columns, self._signal_weights, level_slopes)

        # A product with ones sums over the tracks faster than `sum` does.
        summed_squares = np.ones(n_tracks) @ weighted_squares
        d_log_scales = (summed_squares - pooled.n_data @ log_det_weights) / 2
        return d_signal_weights.reshape(n_shapes, -1), d_levels, d_log_scales
