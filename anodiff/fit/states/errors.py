"""The joint error of a model's parameters, and of the time spent in each state."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from anodiff.fit.sandwich import sandwich
from anodiff.fit.states.model import Model
from anodiff.fit.states.search import posterior, scatter
from anodiff.fit.states.steps import Steps
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

_DRAWS = 1000  # each is also mirrored
_FEWEST_TRACKS = 8  # to judge the error from how the tracks differ


class Draws(NamedTuple):
    values: Array  # (draw, parameter); the first draw is the estimate
    shares: Array  # (draw, state): of the steps that span one frame
    occupancy: Array  # by node of the states: its share of its state's steps
    shape_limits: Array  # (2, state): of each state's shape, were it free


def draws(model: Model, steps: Steps, sample: Steps, track_index: Array) -> Draws:
    """Draw from the sandwich covariance between tracks, with the Hessian measured on `sample`."""
    wide = model.put("shape", model.get("shape"))
    here, free = wide.values[wide.free], model.free[wide.free]
    hessian, share_slopes = _changes(wide, sample)
    _, gradient, scores, by_node = posterior(wide, here, steps)
    counts = by_node @ model.members.mean(axis=0) + 1e-12
    # At a bound the likelihood falls with its gradient, and need not curve downwards at all.
    at_bound = (abs(here - wide.limits[:2]) < 1e-8).any(axis=0)
    information = np.diag(wide.limits[3] ** -2 + at_bound * gradient**2)
    information -= (hessian + hessian.T) * len(steps) / 2
    floor = scatter(scores, wide.limits[3]) / 4

    def covariance_root(chosen: Array) -> Array:
        sizes, axes = eigh(*(matrix[np.ix_(chosen, chosen)] for matrix in (information, floor)))
        return axes / np.sqrt(abs(sizes).clip(1))

    root = covariance_root(np.ones_like(free))
    shape_roots = root[wide.names[wide.free] == "shape"]
    shapes = model.get("shape") + shape_roots @ (gradient @ root)  # one step of Newton's method
    limits = shapes + np.outer([-Z_95, Z_95], np.linalg.norm(shape_roots, axis=1))
    root, share = covariance_root(free), counts.sum(axis=0) / counts.sum()
    # With the parameters whitened, and each share as one more estimating equation.
    n, stiff = free.sum(), 100 * counts.sum()  # so stiff that only the scatter sets their error
    surplus = (counts - counts.sum(axis=1)[:, None] * share) / counts.sum()
    scores = np.hstack([scores[:, free] @ root, stiff * surplus])
    owners = track_index[[chunk.start for chunk in steps.chunks()]]
    scores = np.add.reduceat(scores, groups(owners, np.arange(len(owners))))
    scores *= np.sqrt(len(scores) / max(len(scores) - 3, 1))
    joint = sandwich(np.diag(np.repeat([1, stiff], [n, model.n_states])), scores)
    # The draws only do an integral, so one fixed seed gives the same numbers every time.
    rng, zero = np.random.default_rng(0), np.zeros(len(joint))
    errors = rng.multivariate_normal(zero, joint, _DRAWS, check_valid="ignore")
    errors = np.vstack([zero, errors, -errors])
    shifts = errors[:, :n] @ root.T
    shares = (share + errors[:, n:] + shifts @ share_slopes[free]).clip(1e-12)
    occupancy = by_node.sum(axis=0)[: len(model.owners)] + model.nodes[1].sum(axis=0)
    occupancy /= np.bincount(model.owners, occupancy)[model.owners]
    values = model.at(here[free] + shifts)
    return Draws(values, shares, occupancy, limits)


def _changes(model: Model, steps: Steps) -> list[Array]:
    """Differentiate the gradient per step, and the states' shares, by each free parameter."""
    here, is_rate = model.values[model.free], np.char.startswith(model.names[model.free], "root")
    # Round a rate of zero the likelihood is flat at first, so look as far as a few switches.
    nudges = np.where(is_rate, min(5 / len(steps) ** 0.5, 0.1), 1e-4) * model.inwards(model.values)
    near = [posterior(model, at, steps)[2:] for at in np.vstack([here, here + np.diag(nudges)])]
    gradients, counts = (np.sum(each, axis=1) for each in zip(*near, strict=True))
    shares = counts @ model.members.mean(axis=0) / max(counts[0].sum(), 1)
    return [(each[1:] - each[0]) / nudges[:, None] for each in (gradients / len(steps), shares)]


def groups(track_index: Array, blocks: Array) -> Array:
    """Return where each independent part starts: a track, or a block if the tracks are few."""
    starts = np.unique(track_index, return_index=True)[1]
    return starts if len(starts) >= _FEWEST_TRACKS else np.unique(blocks, return_index=True)[1]


def interval(drawn: Array) -> Array:
    """Return the estimate and its 95 % limits, from draws along the first axis."""
    return np.stack([drawn[0], *np.quantile(drawn, [0.025, 0.975], axis=0)])
