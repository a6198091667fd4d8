"""The likelihood of tracks that share a motion's shape and a camera, but differ in diffusivity.

The *shape* is the parameters that fix the mean squared displacement up to a factor, such as the
anomalous exponent. The camera adds localisation noise and motion blur.

Real particles differ in how fast they move. One diffusivity for all would bias the shape and the
noise, and so would a free diffusivity for each short track. So the tracks are modelled as a finite
mixture of multivariate Student t distributions, with a further component for outliers:

1. A track belongs to component c with the probability π_c. The components differ only in the
   variance of the motion. `components.py` gives their covariance matrices C_c.
2. The track's steps are Gaussian with the covariance s C_c. Its *scale* s is random: 1 / s has a
   gamma distribution with mean 1 and variance 1 / nu. We call 1 / nu the *dispersion*. The t
   distribution that results has 2 nu degrees of freedom (not nu). All the components share one
   dispersion, which is fitted unless `_parameter_limits` fixes it.
3. A small fraction ε of the tracks are *outliers*, which follow a broad model that the caller
   supplies. This keeps a single unusual track from steering the fit.

Let the vector x hold a track's steps along all its axes, n numbers in total. With
Q_c = x' C_c⁻¹ x, the scale integrates out in closed form:

    t_c = Γ(nu + n/2) / (Γ(nu) nu^(n/2)) × det(C_c)^(-1/2) × (1 + Q_c / (2 nu))^-(nu + n/2),

    likelihood of the track = Σ_c π_c t_c + ε × likelihood under the broad model.

A constant factor (2π)^(-n/2) is left out. The *responsibility* of a component for a track is its
term in this sum, divided by the sum: the posterior probability that the track belongs to it.

The *objective* that `optimise.py` maximises is the sum of the tracks' log-likelihoods, plus weak
Gaussian priors, less N (Σ_c π_c - 1) for N tracks. This last term takes the place of a constraint
on the weights, with N as its Lagrange multiplier. If N_c is the sum of component c's
responsibilities, the derivative with respect to π_c is N_c / π_c - N, which vanishes at
π_c = N_c / N. So the best weights sum to the fraction of tracks that are not outliers.

`components.Parameters` lists all the parameters.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from anodiff.fit.pooled.components import Components, Parameters
from anodiff.fit.pooled.table import LikelihoodTable
from anodiff.utils.validation import Array

# More components would follow a wide spread of diffusivities more closely, but take longer to fit.
_MAX_COMPONENTS = 6
# ε. A track is an outlier only if the broad model makes it about 1,000 times as likely.
_OUTLIER_FRACTION = 1e-3

# The standard deviations of the weak priors, which are centred on zero.
# The parameter `exposure_reduction` runs from 0 at the table's longest exposure to 1 at an exposure
# of zero. If the exposure is unknown, the longest is a whole frame, as in most cameras. The prior
# picks that exposure where the tracks cannot tell blur from noise.
_EXPOSURE_REDUCTION_PRIOR = 0.7
# Each axis has one factor on the motion's variance, and one on the noise variance. This prior is
# for their logarithms. The factors are normalised before use, so only the prior sets their scale.
_AXIS_FACTOR_PRIOR = 1.0

# These limits only keep the arithmetic finite.
_LOG_VARIANCE_LIMITS = (-25, 25)
_LOG_MOTION_FACTOR_LIMITS = (-9, 9)
_LOG_NOISE_FACTOR_LIMITS = (-6, 6)
# The weights are not normalised, so one may exceed 1 on the way to the optimum.
_WEIGHT_LIMITS = (1e-9, 2)
# At the least dispersion, a component is as good as Gaussian. From 0.5 on, the scale s would have
# an infinite variance.
_MIN_DISPERSION = 1e-4
_MAX_DISPERSION = 0.45

# Smaller responsibilities are raised to this, because arithmetic near underflow is slow.
_MIN_LOG_RESPONSIBILITY = -200


class Camera(NamedTuple):
    """What is known about the camera. None means unknown, and that value is fitted."""

    noise: float | None = None  # the standard deviation, in the unit of the positions
    exposure: float | None = None  # as a fraction of the frame interval


class Evaluation(NamedTuple):
    """The mixture at one set of parameters.

    Attributes
    ----------
    objective : float
    gradient : ndarray, shape (n_parameters,)
        Of the objective, in the order of ``np.concatenate(parameters)``.
    track_log_likelihoods : ndarray, shape (n_tracks,)
    responsibilities : ndarray, shape (n_tracks, n_components)
        What a row lacks of 1 is the probability that the track is an outlier.
    scales : ndarray, shape (n_tracks, n_components)
        The posterior mean of the track's scale s, if it belongs to that component.
    converged : bool
        False if an optimiser stopped here because it had run out of iterations.
    """

    parameters: Parameters
    objective: float
    gradient: Array
    track_log_likelihoods: Array
    responsibilities: Array
    scales: Array
    converged: bool = True


class Mixture:
    """The model for the tracks and the motion of one table.

    Parameters
    ----------
    table : LikelihoodTable
        Each track's Q and log det C on a grid of shapes, exposures and noise levels. The tracks
        themselves are `table.pooled`.
    camera : Camera
    outlier_log_likelihoods : ndarray, shape (n_tracks,), optional
        Each track's log-likelihood under the broad model. Without it, there are no outliers.

    Attributes
    ----------
    n_data : ndarray, shape (n_tracks,)
        n: the number of steps of each track, summed over its axes.
    limits : ndarray, shape (n_parameters, 2)
        The least and the greatest value of each parameter. They are equal if it is fixed.
    prior_precisions : ndarray, shape (n_parameters,)
        Zero where a parameter has no prior.
    """

    def __init__(
        self, table: LikelihoodTable, camera: Camera, outlier_log_likelihoods: Array | None = None
    ) -> None:
        self.table = table
        self.camera = camera
        self.n_data = table.pooled.n_data.sum(axis=0)  # from shape (dim, n_tracks)
        self.n_tracks = len(self.n_data)

        # A mixture would mistake the non-Gaussian steps of a self-propelled particle for
        # differences between tracks. Such a motion sets `one_size`, to get a single component.
        if table.motion.one_size:
            n_components = 1
            outlier_log_likelihoods = None
        else:
            n_components = min(_MAX_COMPONENTS, self.n_tracks)

        self.outlier_log_likelihoods = outlier_log_likelihoods
        if outlier_log_likelihoods is None:
            self._log_outlier_terms = np.full(self.n_tracks, -np.inf)
        else:
            self._log_outlier_terms = outlier_log_likelihoods + np.log(_OUTLIER_FRACTION)

        # Gamma functions are slow, so they are computed once for each distinct length of track.
        self._distinct_half_n, self._length_index = np.unique(self.n_data / 2, return_inverse=True)

        # Each field of `Parameters` is a group, which takes up one slice of the parameter vector.
        limits_by_group = _parameter_limits(table, camera, n_components)
        self.limits = np.vstack(limits_by_group)
        group_sizes = [len(limits) for limits in limits_by_group]
        group_edges = accumulate(group_sizes, initial=0)
        self._slices = [slice(start, stop) for start, stop in pairwise(group_edges)]

        self.prior_precisions = np.zeros(len(self.limits))
        views = self.unpack(self.prior_precisions)  # Writing to these fills `prior_precisions`.
        views.exposure_reduction[:] = _EXPOSURE_REDUCTION_PRIOR**-2
        views.log_noise_by_axis[:] = _AXIS_FACTOR_PRIOR**-2
        views.log_motion_by_axis[:] = _AXIS_FACTOR_PRIOR**-2

    def unpack(self, vector: Array) -> Parameters:
        """Split a vector with an entry for each parameter into named views of it."""
        return Parameters._make(vector[part] for part in self._slices)

    def clip(self, vector: Array) -> Array:
        """Return the nearest vector of parameters that is within the limits."""
        return vector.clip(self.limits[:, 0], self.limits[:, 1])

    def evaluate(self, vector: Array) -> Evaluation:
        """Compute the objective and its exact gradient at a vector of parameters."""
        parameters = self.unpack(vector)
        components = Components(self.table, parameters)
        nu = 1 / parameters.dispersion[0]

        # Compute log(π_c t_c). It and the other arrays have shape (n_tracks, n_components).
        exponent = nu + self.n_data[:, None] / 2
        # `components.squares` holds Q along each axis, with shape (dim, n_tracks, n_components).
        quadratic_forms = components.squares.sum(axis=0)
        misfit = quadratic_forms / (2 * nu)
        log_base = np.log1p(misfit)  # The last factor of t_c is base^-exponent.
        log_constant, constant_slope = self._log_constant(nu)
        log_terms = -exponent * log_base - components.log_dets / 2
        log_terms += log_constant + np.log(parameters.weights)

        track_log_likelihoods, responsibilities = self._sum_over_components(log_terms)
        weight_penalty = (parameters.weights.sum() - 1) * self.n_tracks
        prior_penalty = self.prior_precisions @ vector**2 / 2
        objective = track_log_likelihoods.sum() - (weight_penalty + prior_penalty)

        # Given the track and its component, 1 / s has a gamma distribution with this rate, and with
        # `exponent` as its shape parameter. The posterior means of 1 / s and of s follow.
        posterior_rate = nu * (1 + misfit)
        mean_inverse_scales = exponent / posterior_rate
        mean_scales = posterior_rate / (exponent - 1)

        # The gradients of the log(π_c t_c) add, weighted by the responsibilities. As a function
        # of C, log t_c varies as -(E[1/s] Q + log det C) / 2, with E the posterior mean.
        # `components.gradient` differentiates such a sum, given the weights of Q and of log det C.
        gradient = components.gradient(
            square_weights=responsibilities * mean_inverse_scales, log_det_weights=responsibilities
        )
        slopes_in_nu = constant_slope - log_base + mean_inverse_scales * misfit
        # The dispersion is 1 / nu, so the chain rule gives a factor of -nu².
        gradient.dispersion[:] = -np.vdot(responsibilities, slopes_in_nu) * nu**2
        n_members = np.ones(self.n_tracks) @ responsibilities  # N_c
        gradient.weights[:] = n_members / parameters.weights - self.n_tracks

        return Evaluation(
            parameters=parameters,
            objective=objective,
            gradient=np.concatenate(gradient) - self.prior_precisions * vector,
            track_log_likelihoods=track_log_likelihoods,
            responsibilities=responsibilities,
            scales=mean_scales,
        )

    def _log_constant(self, nu: float) -> tuple[Array, Array]:
        """Return the log of the first factor of t_c, and its slope in nu, each (n_tracks, 1)."""
        half_n = self._distinct_half_n
        value = gammaln(nu + half_n) - gammaln(nu) - half_n * np.log(nu)
        slope = digamma(nu + half_n) - digamma(nu) - half_n / nu
        return value[self._length_index, None], slope[self._length_index, None]

    def _sum_over_components(self, log_terms: Array) -> tuple[Array, Array]:
        """Return each track's log-likelihood and the responsibilities, by the log-sum-exp trick.

        NumPy reduces a short last axis slowly, hence the transposed copy and the product with ones.
        """
        largest = np.maximum(log_terms.T.copy().max(axis=0), self._log_outlier_terms)
        terms = np.exp(np.maximum(log_terms - largest[:, None], _MIN_LOG_RESPONSIBILITY))
        outlier_terms = np.exp(self._log_outlier_terms - largest)

        total = terms @ np.ones(terms.shape[1]) + outlier_terms
        return largest + np.log(total), terms / total[:, None]


def _parameter_limits(table: LikelihoodTable, camera: Camera, n_components: int) -> Parameters:
    """Return the limits of each group of parameters, as an array of shape (n_in_group, 2)."""
    pooled = table.pooled
    n_tracks = len(pooled.rows)  # `rows` holds the index of each track that has a step.
    fixed_at_zero = (0, 0)

    # The shape cannot leave the table.
    shape = [(nodes[0], nodes[-1]) for nodes in table.nodes]
    # A known exposure is the only one in the table, so there is nothing to reduce.
    exposure_reduction = (0, 1) if camera.exposure is None else fixed_at_zero

    if camera.noise is None:
        noise_variance = (0.0, np.inf)
    else:
        # The fit measures lengths in `length_unit`, which is the size of a typical step.
        known_variance = (camera.noise / pooled.length_unit) ** 2
        noise_variance = (known_variance, known_variance)

    motion_factor = fixed_at_zero
    noise_factor = fixed_at_zero
    if pooled.dim > 1:
        motion_factor = _LOG_MOTION_FACTOR_LIMITS
        if camera.noise is None:
            noise_factor = _LOG_NOISE_FACTOR_LIMITS

    # A track's scale multiplies its noise too, so it must stay at 1 if a noise above zero is given.
    # It is not needed if every track can have a component to itself. Nor is it wanted with a single
    # component, which means that the motion allows no differences between tracks (`one_size`).
    may_scale_noise = camera.noise is None or camera.noise == 0
    if may_scale_noise and 1 < n_components < n_tracks:
        dispersion = (_MIN_DISPERSION, _MAX_DISPERSION)
    else:
        dispersion = (_MIN_DISPERSION, _MIN_DISPERSION)

    return Parameters(
        shape=np.reshape(shape, (-1, 2)),
        exposure_reduction=np.array([exposure_reduction]),
        noise_variance=np.array([noise_variance]),
        log_noise_by_axis=np.tile(noise_factor, (pooled.dim, 1)),
        log_variances=np.tile(_LOG_VARIANCE_LIMITS, (n_components, 1)),
        log_motion_by_axis=np.tile(motion_factor, (pooled.dim, 1)),
        dispersion=np.array([dispersion]),
        weights=np.tile(_WEIGHT_LIMITS, (n_components, 1)),
    )
