"""The parameters of a hidden Markov model of diffusive states, and what follows from them.

A particle switches between a few states of motion, as a Markov chain in continuous time. In each
state its steps are Gaussian, and a camera adds motion blur and localisation noise. See Rabiner
(1989) for hidden Markov models, and Persson et al. (2013) for their use in particle tracking.

Particles in one state need not be alike. On entering a state, a particle draws two independent
standard normal numbers z1 and z2, which set its motion until it leaves:

    variance = median_variance * exp(log_variance_sd * z1)
    shape    = mean_shape + shape_sd * z2
    measured MSD(lag) = variance * law(lag, shape, exposure) + 2 * noise_variance

In `PARAMETERS`, median_variance is stored as "asinh_variance" and mean_shape as "shape".
`Model.noise_variances` adds up the parts of the noise variance.

The integral over z1 and z2 is done by Gauss-Hermite quadrature. That turns each state into a
finite mixture, with one component for each quadrature node.

This module only holds the parameters and derives each component's motion from them. The transition
and emission matrices are built in `matrices`, and the parameters are fitted in `estimate`.

Terms
-----
law
    The form of a state's mean squared displacement (MSD): "fbm" for fractional Brownian motion,
    "trap" for a harmonic well, or "run" for diffusion plus a velocity. Each law is scaled to be 1
    at a lag of one frame, before blur. The module `laws` has the formulas.
shape
    The law's one parameter. For "fbm" it is logit(alpha / 2), where alpha is the anomalous
    exponent, so that 0 is Brownian motion. For "trap" it is the log of the relaxation time. For
    "run" it is the logit of the fraction of a step's variance that is due to the velocity.
exposure
    The fraction of a frame for which the shutter is open. It sets the amount of motion blur.
spread
    Either of the two standard deviations between particles, `log_variance_sd` and `shape_sd`.
state component
    One quadrature node of one state, with its own variance and shape.
switch component
    A step during which the particle switches. There is one for each possible switch, and its MSD
    is the mean of the two states' MSDs. Arrays over all components list these last, so that
    n_components = n_state_components + n_switch_components.
focal depth
    The thickness of the layer in which particles can be seen. The user may give it.

Times are in frames, and variances are for one axis. The unit of length is a typical step of the
slowest motion in the data (`Steps.length_unit`), so the same bounds and priors suit any data set.

Several methods take `values`, a parameter vector that is laid out like `Model.values`. It may have
leading axes, so that many vectors (finite differences, or random draws) are evaluated at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm
from scipy.special import roots_hermitenorm

from anodiff.fit.states.laws import LAWS
from anodiff.utils.validation import Array

# This is added to every noise variance. Otherwise steps of exactly zero would be infinitely likely.
MIN_NOISE_VARIANCE = 1e-3
# Quadrature nodes further than this many standard deviations from the centre are dropped. They
# cost as much as any other, and the region beyond holds under 1 % of the probability.
MAX_NODE_DISTANCE = 3.1


class Parameter(NamedTuple):
    """A parameter's bounds, and its weak Gaussian prior.

    All four numbers are on the scale on which the parameter is stored. For example, the prior of
    "sqrt_rate" is Gaussian in the square root of the rate. The prior is truncated at the bounds.

    The prior mean is also the default value. It may lie just outside the bounds, because a fit
    clips its starting values.
    """

    lower: float
    upper: float
    prior_mean: float
    prior_sd: float


# Parameters are stored on scales on which the likelihood is nearly Gaussian, even if the true value
# is zero. That is why rates appear as square roots, and the step variance as its inverse hyperbolic
# sine, which is linear near zero and logarithmic for large values.

# Every state has each of these.
BASIC_STATE_PARAMETERS = {
    # The asinh of the median variance of a step over one frame, before blur and noise.
    "asinh_variance": Parameter(lower=1e-6, upper=25, prior_mean=0, prior_sd=10),
    # The mean of the shape over particles.
    "shape": Parameter(lower=-5, upper=8, prior_mean=0, prior_sd=2),
    # The softmax of these gives the probability that a track starts in each state.
    "start_logit": Parameter(lower=-15, upper=15, prior_mean=0, prior_sd=3),
}
# Every state has these too, but they are fixed at zero unless the module `selection` frees them.
OPTIONAL_STATE_PARAMETERS = {
    # The standard deviation between particles of the log of the step variance.
    "log_variance_sd": Parameter(lower=0, upper=4, prior_mean=0, prior_sd=1),
    # The standard deviation between particles of the shape.
    "shape_sd": Parameter(lower=0, upper=3, prior_mean=0, prior_sd=1),
    # The localisation variance that this state has on top of the shared "noise_variance".
    "extra_noise_variance": Parameter(lower=0, upper=1e9, prior_mean=0, prior_sd=30),
    # The square root of the rate per frame at which a run draws a new velocity.
    "sqrt_turning_rate": Parameter(lower=0, upper=1.2, prior_mean=0, prior_sd=0.5),
}
STATE_PARAMETERS = BASIC_STATE_PARAMETERS | OPTIONAL_STATE_PARAMETERS

# Every ordered pair of different states has one of these. The pairs are in the order of the
# off-diagonal entries of a matrix, row by row: (0, 1), (0, 2), ..., (1, 0), (1, 2), ...
PAIR_PARAMETERS = {
    # The square root of the rate of switching, per frame. At the upper bound the rate is 1.44, so
    # a visit to the state lasts less than one frame on average.
    "sqrt_rate": Parameter(lower=1e-4, upper=1.2, prior_mean=0, prior_sd=0.5),
}

# The whole model has one of each of these.
SHARED_PARAMETERS = {
    # The variance of the localisation error.
    "noise_variance": Parameter(lower=0, upper=1e9, prior_mean=0, prior_sd=30),
    # The fraction of a frame for which the shutter is open. If alpha is small, the motion blur
    # changes abruptly near an exposure of zero. That would stall the fit, hence the lower bound.
    "exposure": Parameter(lower=0.02, upper=1, prior_mean=0.5, prior_sd=0.3),
    # The probability that a switch gives a step that mixes both states (a switch component).
    # Otherwise it falls between two steps, each of which belongs wholly to one state.
    "mid_step_probability": Parameter(lower=0, upper=1, prior_mean=0.7, prior_sd=0.3),
    # The log of the effective focal depth over the given one. Trackers bridge short excursions
    # out of focus, so tracks last longer than the given depth implies.
    "log_depth_factor": Parameter(lower=-2, upper=2, prior_mean=0, prior_sd=0.5),
    # The probability that a particle does not bleach in one frame. This parameter and the one
    # above are used only if a focal depth is given.
    "survival_probability": Parameter(lower=0.01, upper=0.9999, prior_mean=0.9, prior_sd=0.3),
}

PARAMETERS = STATE_PARAMETERS | PAIR_PARAMETERS | SHARED_PARAMETERS
# The parameters that need quadrature, in the order of the columns of `Model.quadrature_orders`.
SPREADS = ("log_variance_sd", "shape_sd")


class Quadrature(NamedTuple):
    """The quadrature nodes of all states, with one entry for each state component."""

    variance_nodes: Array  # The value of z1, with shape (n_state_components,).
    shape_nodes: Array  # The value of z2, with shape (n_state_components,).
    # The shape is (n_states, n_state_components). A state's row sums to 1 over its own components,
    # and is zero elsewhere. So `weights @ x` averages x over the particles in each state.
    weights: Array


@dataclass(frozen=True)
class Model:
    """A model's structure and its parameter values. Methods return changed copies.

    Attributes
    ----------
    laws : ndarray of shape (n_states,)
        Each state's law, as a key of `LAWS`.
    names : ndarray of shape (n_values,)
        The key in `PARAMETERS` of each entry of `values`. A name is repeated for each state, or
        for each pair of states.
    values : ndarray of shape (n_values,)
        All the parameters, in one vector.
    free : ndarray of shape (n_values,)
        True for the entries that are fitted, and False for those that are held fixed.
    quadrature_orders : ndarray of shape (n_states, 2)
        Each state's number of quadrature nodes for the variance, and for the shape.

    Examples
    --------
    >>> model = Model.default(2).with_value("sqrt_rate", [0.1, 0.2])
    >>> model.rates(model.values).round(2).tolist()
    [[0.0, 0.01], [0.04, 0.0]]
    """

    laws: Array
    names: Array
    values: Array
    free: Array
    quadrature_orders: Array

    @classmethod
    def default(cls, n_states: int) -> "Model":
        """Return a model of "fbm" states, with all values at the prior mean.

        Every shape is therefore 0 (Brownian motion), but is free. The optional parameters, which
        include the spreads, are fixed at zero.
        """
        names: list[str] = []
        for name in STATE_PARAMETERS:
            names += [name] * n_states
        for name in PAIR_PARAMETERS:
            names += [name] * (n_states * (n_states - 1))
        names += list(SHARED_PARAMETERS)

        return cls(
            laws=np.full(n_states, "fbm", object),
            names=np.array(names),
            values=np.array([PARAMETERS[name].prior_mean for name in names], float),
            free=np.array([name not in OPTIONAL_STATE_PARAMETERS for name in names]),
            quadrature_orders=np.ones((n_states, len(SPREADS)), int),
        )

    @property
    def n_states(self) -> int:
        return len(self.laws)

    # Reading and changing parameters by name.

    def get(self, name: str, values: Array | None = None) -> Array:
        """Return the entries of `values` that have this name. By default, use the model's own.

        The last axis of the result runs over states or pairs. For a shared parameter its length
        is 1.
        """
        if values is None:
            values = self.values
        return values[..., self.names == name]

    def is_free(self, name: str) -> Array:
        """Tell whether each entry with this name is fitted."""
        return self.free[self.names == name]

    def with_value(
        self, name: str, value: ArrayLike, *, free: ArrayLike = True, state: int | None = None
    ) -> "Model":
        """Return a copy in which a parameter has this value, and is either free or fixed.

        For one of the `STATE_PARAMETERS`, `state` may be given, and then only that state's entry
        changes. Otherwise `value` and `free` are broadcast over all entries with this name. The
        changed entries become free unless `free` is False, even if they were fixed before.
        """
        entries = np.flatnonzero(self.names == name)
        if state is not None:
            entries = entries[state]

        new_values = self.values.copy()
        new_values[entries] = value
        new_free = self.free.copy()
        new_free[entries] = free
        return replace(self, values=new_values, free=new_free)

    def sorted_by_step_size(self) -> "Model":
        """Return the same model with its states renumbered in order of increasing step size.

        A state's step size is its measured MSD at a lag of one frame, averaged over its particles.
        All the switching rates are free in the result.
        """
        one_vector = self.values[None]
        one_frame_msd = self.msd(one_vector, lags=[1])[0, :, 0]  # (n_state_components,)
        measured_msd = one_frame_msd + 2 * self.noise_variances(self.values)
        order = np.argsort(self.quadrature.weights @ measured_msd)

        model = replace(
            self, laws=self.laws[order], quadrature_orders=self.quadrature_orders[order]
        )
        for name in STATE_PARAMETERS:
            model = model.with_value(name, self.get(name)[order], free=self.is_free(name)[order])

        rates = self.rates(self.values)[np.ix_(order, order)]
        off_diagonal = ~np.eye(self.n_states, dtype=bool)
        return model.with_value("sqrt_rate", np.sqrt(rates[off_diagonal]))

    # The free parameters, as the optimiser sees them.

    @cached_property
    def _free_parameters(self) -> list[Parameter]:
        return [PARAMETERS[name] for name in self.names[self.free]]

    @cached_property
    def bounds(self) -> Array:
        """The lower and the upper bounds of the free parameters, with shape (2, n_free)."""
        lower = [parameter.lower for parameter in self._free_parameters]
        upper = [parameter.upper for parameter in self._free_parameters]
        return np.array([lower, upper], float)

    @cached_property
    def prior_means(self) -> Array:
        """The prior mean of each free parameter."""
        return np.array([parameter.prior_mean for parameter in self._free_parameters], float)

    @cached_property
    def prior_sds(self) -> Array:
        """The prior standard deviation of each free parameter."""
        return np.array([parameter.prior_sd for parameter in self._free_parameters], float)

    def full_values(self, free_values: Array) -> Array:
        """Combine free values of shape (..., n_free) with the fixed ones, into (..., n_values).

        Free values beyond their bounds are moved to the nearest bound.
        """
        leading_shape = free_values.shape[:-1]
        values = np.tile(self.values, (*leading_shape, 1))
        lower, upper = self.bounds
        values[..., self.free] = np.clip(free_values, lower, upper)
        return values

    def inward_signs(self, values: Array) -> Array:
        """Return +1 or -1 for each free parameter: the direction away from its nearer bound.

        A finite difference that is taken in this direction stays within the bounds.
        """
        midpoints = self.bounds.mean(axis=0)
        return np.where(values[self.free] < midpoints, 1.0, -1.0)

    # The mixture components. These depend on the model's structure, but not on its values.

    @cached_property
    def quadrature(self) -> Quadrature:
        """A two-dimensional Gauss-Hermite rule for each state, without its outermost nodes."""
        variance_nodes = []
        shape_nodes = []
        weight_columns = []
        for state, (variance_order, shape_order) in enumerate(self.quadrature_orders):
            z1, z1_weights = roots_hermitenorm(variance_order)
            z2, z2_weights = roots_hermitenorm(shape_order)
            distances = np.hypot(z1[:, None], z2)
            z1_index, z2_index = np.nonzero(distances < MAX_NODE_DISTANCE)
            variance_nodes.append(z1[z1_index])
            shape_nodes.append(z2[z2_index])

            weights = z1_weights[z1_index] * z2_weights[z2_index]
            # Each node gets a column of `Quadrature.weights`, which is zero for the other states.
            columns = np.zeros((self.n_states, len(weights)))
            columns[state] = weights / weights.sum()
            weight_columns.append(columns)

        return Quadrature(
            variance_nodes=np.concatenate(variance_nodes),
            shape_nodes=np.concatenate(shape_nodes),
            weights=np.hstack(weight_columns),
        )

    @cached_property
    def component_states(self) -> Array:
        """The state to which each state component belongs, with shape (n_state_components,)."""
        # A component's column of weights is zero except in the row of its own state.
        return self.quadrature.weights.argmax(axis=0)

    @property
    def n_state_components(self) -> int:
        return len(self.component_states)

    @cached_property
    def switches(self) -> tuple[Array, Array]:
        """The state before and the state after each switch component, as two arrays.

        Any state may follow any other. A run may also follow itself, with a new velocity. The
        rate of such turns comes from "sqrt_turning_rate", and is not part of `rates`.
        """
        is_possible = ~np.eye(self.n_states, dtype=bool)
        np.fill_diagonal(is_possible, self.laws == "run")
        before, after = np.nonzero(is_possible)
        return before, after

    @cached_property
    def starts_in(self) -> Array:
        """The state in which each component's step starts, one-hot encoded.

        The shape is (n_components, n_states). A state component starts and ends in its own state.
        """
        before, _ = self.switches
        return np.eye(self.n_states)[np.append(self.component_states, before)]

    @cached_property
    def ends_in(self) -> Array:
        """The state in which each component's step ends, one-hot encoded like `starts_in`."""
        _, after = self.switches
        return np.eye(self.n_states)[np.append(self.component_states, after)]

    @cached_property
    def to_all_components(self) -> Array:
        """A matrix that extends a quantity from the state components to all components.

        Its shape is (n_state_components, n_components). In `x @ to_all_components`, each state
        component keeps its own x, and each switch component gets the mean x of its two states.
        """
        before, after = self.switches
        weights = self.quadrature.weights
        switch_weights = (weights[before] + weights[after]) / 2
        return np.hstack([np.eye(self.n_state_components), switch_weights.T])

    # The motion of each state component, for given parameter values.

    def variances(self, values: Array) -> Array:
        """Return the step variance before blur and noise, with shape (..., n_state_components)."""
        median = np.sinh(self._by_component("asinh_variance", values))
        log_sd = self._by_component("log_variance_sd", values)
        return median * np.exp(log_sd * self.quadrature.variance_nodes)

    def shapes(self, values: Array) -> Array:
        """Return the law's shape parameter, with shape (..., n_state_components)."""
        mean = self._by_component("shape", values)
        sd = self._by_component("shape_sd", values)
        return mean + sd * self.quadrature.shape_nodes

    def noise_variances(self, values: Array) -> Array:
        """Return the variance of the localisation error, with shape (..., n_state_components)."""
        shared = self.get("noise_variance", values)
        extra = self._by_component("extra_noise_variance", values)
        return shared + extra + MIN_NOISE_VARIANCE

    def msd(self, values: Array, lags: ArrayLike, blurred: bool = True) -> Array:
        """Return the MSD of each state component along one axis, without localisation noise.

        Parameters
        ----------
        values : ndarray of shape (n_vectors, n_values)
            Parameter vectors. Here there must be exactly one leading axis.
        lags : array-like of shape (n_lags,)
            The lags, in frames.
        blurred : bool
            Whether to include motion blur. If False, the exposure is taken to be zero.

        Returns
        -------
        ndarray of shape (n_vectors, n_state_components, n_lags)
        """
        lags = np.asarray(lags)
        shapes = self.shapes(values)
        component_laws = self.laws[self.component_states]
        exposures = self.get("exposure", values)[:, 0] if blurred else np.zeros(len(values))

        # A law takes many shapes but only one exposure, so equal exposures are evaluated together.
        msd_per_variance = np.empty((*shapes.shape, len(lags)))
        for exposure in set(exposures):
            for law in set(self.laws):
                # Select the vectors with this exposure, and the components with this law.
                selected = np.ix_(exposures == exposure, component_laws == law)
                selected_shapes = shapes[selected][..., None]  # The new axis is for the lags.
                msd_per_variance[selected] = LAWS[law](lags, selected_shapes, exposure)

        return self.variances(values)[..., None] * msd_per_variance

    def _by_component(self, name: str, values: Array) -> Array:
        """Repeat each state's value of a parameter for all the components of that state."""
        return self.get(name, values)[..., self.component_states]

    # The Markov chain between the states.

    def rates(self, values: Array) -> Array:
        """Return the switches per frame from row to column, with shape (..., n_states, n_states).

        The diagonal is zero.
        """
        rates = np.zeros((*values.shape[:-1], self.n_states, self.n_states))
        off_diagonal = ~np.eye(self.n_states, dtype=bool)
        rates[..., off_diagonal] = self.get("sqrt_rate", values) ** 2
        return rates

    def transition_matrix(self, values: Array) -> Array:
        """Return the transition probabilities over one frame, with shape (..., n_states, n_states).

        Entry (i, j) is the probability that a particle in state i is in state j one frame later.
        """
        rates = self.rates(values)
        leaving_rates = rates.sum(axis=-1, keepdims=True)
        generator = rates - np.eye(self.n_states) * leaving_rates
        return expm(generator)
