"""The share of the tracks that each Gaussian motion holds, as a mixture over their shapes."""

from itertools import product
from typing import NamedTuple

import numpy as np

from anodiff.fit.likelihood.interpolation import cardinal_spline
from anodiff.fit.pooled.scan import Scan
from anodiff.models.motions import MOTIONS
from anodiff.utils.validation import Array

_FINER = 2  # shapes between two of the scan's, counting one end
# In log-likelihood. A further kind brings a free share for each of its shapes, and on films of one
# kind gains up to about half of this by chance.
_GAIN_FOR_A_KIND, _GAIN_FOR_MIXED_EXPONENTS = 12, 6


class Shares(NamedTuple):
    """A column for each shape of each motion."""

    names: Array  # of each column's motion
    counts: Array  # how many of the film's tracks it holds
    prior: Array  # one track for each motion, spread over the shapes that single tracks can show

    def by_motion(self) -> dict[str, float]:
        """Return the share of each kind that the film holds, the largest first."""
        shares = {
            name: self.counts[self.names == name].sum() / self.counts.sum() for name in MOTIONS
        }
        return dict(
            sorted(((k, v) for k, v in shares.items() if v >= 0.005), key=lambda kv: -kv[1])
        )

    def probabilities(self, scans: dict[str, Scan], counted: bool) -> Array:
        """Return (track, motion). A track that was `counted` is judged by the others alone."""
        names, counts, prior = (column[np.isin(self.names, list(scans))] for column in self)
        chances = _chances(scans)
        if counted:
            own = chances * counts
            counts = (counts - own / own.sum(axis=1, keepdims=True)).clip(0)
        by_motion = (chances * (counts + prior)) @ np.equal.outer(names, list(MOTIONS))
        return by_motion / by_motion.sum(axis=1, keepdims=True)


def find_shares(scans: dict[str, Scan], main: str, may_mix: bool) -> Shares:
    """If motions may mix, start from all, and drop those that are not needed, the last first."""
    chances = _chances(scans)
    names, distinct, near = (
        np.concatenate(c) for c in zip(*map(_columns, scans.items()), strict=True)
    )

    def shared_out(motions: list[str], more: Array | bool = False) -> tuple[float, Array]:
        return _share_out(chances, np.isin(names, ["immobile", *motions]) & distinct | more)

    best = single = shared_out([main], near & (names == main))
    kept = list(MOTIONS)[1:]
    if may_mix and (best := shared_out(kept))[0] > single[0] + _GAIN_FOR_A_KIND:
        for name in kept[::-1]:
            fewer = [other for other in kept if other != name]
            if (trial := shared_out(fewer))[0] > best[0] - _GAIN_FOR_A_KIND:
                kept, best = fewer, trial
    weights = (best if best[0] > single[0] + _GAIN_FOR_A_KIND else single)[1]
    prior = distinct / (np.equal.outer(names, names) @ distinct.astype(float))
    return Shares(names, weights * len(chances), prior)


def mixed_exponents(scans: dict[str, Scan]) -> bool:
    """Tell whether the tracks that move fit much better with several exponents than with one."""
    chances, near = _chances(scans), np.concatenate([_columns(item)[2] for item in scans.items()])
    # A higher floor keeps one odd track from making the exponents differ.
    several, one = (_share_out(chances, allowed, 1e-3)[0] for allowed in (near | True, near))
    return several > one + _GAIN_FOR_MIXED_EXPONENTS


def _columns(item: tuple[str, Scan]) -> tuple[Array, Array, Array]:
    """Return each column's motion, whether one track can show it, and if it is near the best."""
    name, found = item
    shapes = np.array(list(product(*map(_finer, found.nodes))))
    spacing = [1.01 * np.ptp(nodes[:2]) or np.inf for nodes in found.nodes]
    distinct = np.broadcast_to(MOTIONS[name].distinct(*shapes.T), len(shapes))
    return (
        np.full(len(shapes), name),
        distinct,
        (abs(shapes - found.best_shape) <= spacing).all(axis=1),
    )


def _finer(nodes: Array) -> Array:
    return np.linspace(nodes[0], nodes[-1], _FINER * (len(nodes) - 1) + 1)


def _chances(scans: dict[str, Scan]) -> Array:
    """Return each track's likelihood in each column, over its largest."""
    columns = []
    for found in scans.values():
        weights = np.ones((1, 1))
        for nodes in found.nodes:
            weights = np.kron(weights, cardinal_spline(nodes, 3)(_finer(nodes)))
        columns.append(found.log_likelihood.reshape(len(found.log_likelihood), -1) @ weights.T)
    logs = np.hstack(columns)
    return np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-40).astype(np.float32))


def _share_out(chances: Array, allowed: Array, floor: float = 1e-6) -> tuple[float, Array]:
    """Return the log-likelihood of the best mixture of the allowed columns, and its weights."""
    chosen, weights = chances[:, allowed], np.ones(allowed.sum(), np.float32)
    # Expectation–maximisation, with longer strides once it is near. The floor is for odd tracks.
    for stride in [1] * 10 + [3, 1] * 20:
        weights /= weights.sum()
        gradient = (1 / (chosen @ weights + floor)) @ chosen / len(chosen)
        weights = np.maximum(weights * gradient**stride, 1e-12)
    whole = np.zeros(len(allowed))
    whole[allowed] = weights / weights.sum()
    return float(np.log(chances @ whole + floor).sum()), whole
