"""The model: states of Gaussian motion, a Markov chain between them, and a camera.

A particle that enters a state draws its step variance and its shape from that state's spread,
which a few quadrature *nodes* stand for. Further nodes stand for a step that holds a switch.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm
from scipy.special import roots_hermitenorm, softmax

from anodiff.fit.states.laws import LAWS
from anodiff.fit.states.steps import Steps
from anodiff.utils.validation import Array

# Each parameter's bounds, and the centre and width of a weak Gaussian prior. The scales are those
# on which the likelihood is nearly Gaussian, even when the truth is zero.
EXTRAS = {  # a state has these only if the tracks show them
    "size_spread": (0, 4, 0, 1),  # between particles, of the variance's logarithm
    "shape_spread": (0, 3, 0, 1),
    "own_noise": (0, 1e9, 0, 30),  # a variance, beyond the film's
    "root_renewal": (0, 1.2, 0, 0.5),  # the root of a run's changes of velocity per frame
}
_BY_STATE = {
    "size": (1e-6, 25, 0, 10),  # asinh of the median variance of a true step
    "shape": (-5, 8, 0, 2),  # see `laws`
    "start": (-15, 15, 0, 3),  # the log odds of starting in the state
} | EXTRAS
_PARAMETERS = _BY_STATE | {
    "root_rate": (1e-4, 1.2, 0, 0.5),  # the root of the switches per frame, for each pair
    "noise": (0, 1e9, 0, 30),  # as a variance
    "exposure": (0.02, 1, 0.5, 0.3),  # for a small exponent, the blur leaps at 0
    "midway": (0, 1, 0.7, 0.3),  # the chance that a switch falls well inside a step
    "depth": (-2, 2, 0, 0.5),  # log factor on the focus in which tracks last: gaps are bridged
    "survival": (0.01, 0.9999, 0.9, 0.3),  # the chance of not bleaching in a frame
}
LEAST_NOISE = 1e-3  # a variance: without it, steps of exactly zero would be infinitely likely
_REACH = 3.1  # nodes further out than so many standard deviations are dropped


class Matrices(NamedTuple):
    """What the forward algorithm needs. Each has a first axis, for several sets of parameters."""

    weights: Array  # (product, age, node): the log emission density is products @ weights
    enter: Array  # (span, hub, node): the chance of starting afresh at a node
    keep: Array  # (span, node): the chance of staying
    start: Array  # (hub,)


@dataclass(frozen=True)
class Model:
    """One vector of parameters, in frames and in the steps' unit."""

    laws: Array  # each state's key in `LAWS`
    names: Array
    values: Array
    free: Array
    orders: Array  # (n_states, 2): how finely the nodes sample each of the two spreads

    @classmethod
    def blank(cls, n: int) -> "Model":
        counts = dict.fromkeys(_BY_STATE, n) | {"root_rate": n * (n - 1)}
        names = np.repeat(list(_PARAMETERS), [counts.get(name, 1) for name in _PARAMETERS])
        centres = np.array([_PARAMETERS[name][2] for name in names], float)
        free = ~np.isin(names, list(EXTRAS))
        return cls(np.full(n, "fbm", object), names, centres, free, np.ones((n, 2), int))

    @property
    def n_states(self) -> int:
        return len(self.laws)

    def get(self, name: str, values: Array | None = None) -> Array:
        return (self.values if values is None else values)[..., self.names == name]

    def put(
        self, name: str, value: ArrayLike, free: ArrayLike = True, state: Any = slice(None)
    ) -> "Model":
        values, marks = self.values.copy(), self.free.copy()
        where = np.flatnonzero(self.names == name)[state]
        values[where], marks[where] = value, free
        return replace(self, values=values, free=marks)

    @cached_property
    def limits(self) -> Array:
        """The four columns of `_PARAMETERS`, for the free ones."""
        return np.array([_PARAMETERS[name] for name in self.names[self.free]], float).T

    def at(self, free_values: Array) -> Array:
        """Return whole vectors, with the free parameters set to these, within their bounds."""
        values = np.tile(self.values, (*free_values.shape[:-1], 1))
        values[..., self.free] = np.clip(free_values, *self.limits[:2])
        return values

    def inwards(self, values: Array) -> Array:
        """Return, for each free parameter, the sign of the way to its further bound."""
        return np.where(values[self.free] < self.limits[:2].mean(axis=0), 1.0, -1.0)

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """Each node's place in standard deviations, and its weight in each state (a row each)."""
        places, weights = [], []
        for state, orders in enumerate(self.orders):
            (a, weight_a), (b, weight_b) = map(roots_hermitenorm, orders)
            i, j = np.nonzero(np.hypot(a[:, None], b) < _REACH)
            weight = weight_a[i] * weight_b[j]
            places.append([a[i], b[j]])
            weights.append(np.outer(np.arange(self.n_states) == state, weight / weight.sum()))
        return np.hstack(places), np.hstack(weights)

    @cached_property
    def owners(self) -> Array:
        """The state of each of the states' own nodes."""
        return self.nodes[1].argmax(axis=0)

    @cached_property
    def pairs(self) -> tuple[Array, ...]:
        """The state before and the state after each kind of switch. A run may follow a run."""
        return np.nonzero(~np.diag(self.laws != "run"))

    @cached_property
    def hubs(self) -> Array:
        """The state in which each node ends, plus `n_states` if it leaves no motion to go on."""
        return np.concatenate([self.owners, self.n_states + self.pairs[1]])

    @cached_property
    def members(self) -> Array:
        """Mark the state in which each node's step starts, and that in which it ends."""
        return np.eye(self.n_states)[np.array([np.append(self.owners, s) for s in self.pairs])]

    @cached_property
    def blend(self) -> Array:
        """The matrix from the states' nodes to all nodes: a switch is half of either state."""
        mixed = np.mean([self.nodes[1][side] for side in self.pairs], axis=0).T
        return np.hstack([np.eye(len(mixed)), mixed])

    def motions(self, values: Array) -> tuple[Array, Array]:
        """Return the step variance and the shape of each node of the states."""
        names = "size", "shape", "size_spread", "shape_spread"
        size, shape, size_spread, shape_spread = (
            self.get(name, values)[..., self.owners] for name in names
        )
        first, second = self.nodes[0]
        variance = np.sinh(size) * np.exp(size_spread * first)
        return variance, shape + shape_spread * second

    def rates(self, values: Array) -> Array:
        """Return the switches per frame, from row to column."""
        rates = np.zeros((*values.shape[:-1], self.n_states, self.n_states))
        rates[..., ~np.eye(self.n_states, dtype=bool)] = self.get("root_rate", values) ** 2
        return rates

    def transitions(self, values: Array) -> Array:
        """Return the transition matrix over one frame."""
        rates = self.rates(values)
        return expm(rates - np.eye(self.n_states) * rates.sum(axis=-1, keepdims=True))

    def msd(self, values: Array, lags: ArrayLike, blurred: bool = True) -> Array:
        """Return the MSD along one axis, without noise, by (set, node, lag)."""
        (variance, shape), lags = self.motions(values), np.asarray(lags)
        msd = np.empty((*shape.shape, len(lags)))
        exposures = self.get("exposure", values)[:, 0] * blurred
        for exposure, law in product(set(exposures), set(self.laws)):
            part = np.ix_(exposures == exposure, self.laws[self.owners] == law)
            msd[part] = LAWS[law](lags, shape[part][..., None], exposure)
        return variance[..., None] * msd

    def noises(self, values: Array) -> Array:
        """Return the variance of the localisation error at each node of the states."""
        by_state = self.get("noise", values) + self.get("own_noise", values)
        return by_state[..., self.owners] + LEAST_NOISE

    def slowest_first(self) -> "Model":
        sizes = self.msd(self.values[None], [1]).ravel() + 2 * self.noises(self.values)
        order = np.argsort(self.nodes[1] @ sizes)
        model = replace(self, laws=self.laws[order], orders=self.orders[order])
        for name in _BY_STATE:
            model = model.put(name, self.get(name)[order], self.get(name, self.free)[order])
        rates = self.rates(self.values)[np.ix_(order, order)]
        return model.put("root_rate", np.sqrt(rates[~np.eye(self.n_states, dtype=bool)]))

    def matrices(self, values: Array, steps: Steps) -> Matrices:
        n, (before, after), node_weights = self.n_states, self.pairs, self.nodes[1]
        change = self.transitions(values)
        change = np.stack([np.linalg.matrix_power(change, span) for span in steps.spans], axis=1)
        renewals = self.get("root_renewal", values)[:, None] ** 2 * steps.spans[:, None]
        stay = change * np.eye(n) * np.exp(-renewals)[..., None]
        midway = (change - stay) * self.get("midway", values)[..., None, None]
        sharp, inside = change - stay - midway, midway[..., after] * np.eye(n)[:, before]
        enter = np.block([[sharp @ node_weights, inside], [(sharp + stay) @ node_weights, inside]])
        keep = stay.sum(axis=-1)[..., self.hubs % n] * (self.hubs < n)
        start = np.pad(softmax(self.get("start", values), axis=1), [(0, 0), (n, 0)])

        lags = np.append(np.arange(steps.memory + 2), steps.spans[1:])
        motion = self.msd(values, lags).transpose(2, 0, 1) @ self.blend
        noise = self.noises(values) @ self.blend
        weights = _weights(motion + 2 * noise * (lags > 0)[:, None, None], steps)
        if steps.focus:
            axial = motion[1] * np.exp(-2 * self.get("depth", values))
            first, then = (steps.followed(axial, motion[1] + 2 * noise, k) for k in (0, 1))
            lasts = (then / first).clip(1e-9, 1) * self.get("survival", values)
            goes_on = keep[:, 0] * lasts + np.vecdot(enter[:, 0], lasts[:, None])[:, self.hubs]
            weights[:, -2], weights[:, -1] = np.log(lasts)[:, None], np.log1p(-goes_on)[:, None]
        return Matrices(weights, enter, keep, start)


def _weights(msd: Array, steps: Steps) -> Array:
    """Predict a step from the `age` steps before it, by Durbin and Levinson's recursion.

    A search radius truncates the density. Its loss is reckoned as for a prediction of zero.
    """
    memory, dim = steps.memory, steps.dim
    lags = np.arange(memory + 1)
    acvf = (msd[lags + 1] + msd[abs(lags - 1)]) / 2 - msd[lags]
    i, j = np.triu_indices(memory + 1)
    gaps = msd[memory + 2 :]
    weights = np.zeros((memory + 1, 3 + len(i) + 2 * len(gaps), *msd.shape[1:]))
    taps, error = np.zeros_like(acvf), acvf[0]  # the prediction's error is taps @ steps
    taps[0] = 1
    for age in lags:
        if age:
            reflection = (taps[:age] * acvf[age:0:-1]).sum(axis=0) / error
            taps[: age + 1] -= reflection * taps[age::-1]
            error = error * (1 - reflection**2)
        weights[age, 0] = -np.log(2 * np.pi * error) / 2 - np.log(steps.within(error)) / dim
        weights[age, 1 : 1 + len(i)] = (
            taps[i] * taps[j] / (-(1.0 + (i == j))[:, None, None] * error)
        )
    within = steps.within(gaps, np.arange(1, len(steps.spans))[:, None, None])
    weights[:, 1 + len(i) : -2 : 2] = -np.log(2 * np.pi * gaps) / 2 - np.log(within) / dim
    weights[:, 2 + len(i) : -2 : 2] = -0.5 / gaps
    return np.ascontiguousarray(weights.transpose(2, 1, 0, 3))
