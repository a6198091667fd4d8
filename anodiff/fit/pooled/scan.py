"""A coarse look at every track under every shape of every motion, each track at its own size."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, LikelihoodTable, ShapeGrid, tabulate
from anodiff.fit.pooled.tracks import PooledTracks
from anodiff.models.motions import IMMOBILE, Motion
from anodiff.utils.validation import Array

_LEVELS = MAX_NOISE_LEVEL * np.linspace(0, 1, 24) ** 1.8
_MOBILE = _LEVELS < 7  # beyond that, the noise is ten steps of Brownian motion
_MOST_SAY = 15  # in log-likelihood, that one track has in where a film's fit starts
_LOG_SIZES = np.log(20)  # a track's size has an even prior over so wide a range of its logarithm


class Scan(NamedTuple):
    """One motion. The last axes are the nodes of its shapes."""

    nodes: tuple[Array, ...]
    log_likelihood: Array  # each track's log-likelihood, given that it moves
    levels: Array  # the share of each level of noise in the film, for each shape
    best_shape: Array  # the shape that suits the film as a whole


def scan(
    reduced: PooledTracks,
    motions: Iterable[Motion],
    exposure: float | None,
    like: dict[str, Scan] | None = None,
) -> dict[str, Scan]:
    """Scan the film. The levels of noise are learnt from it, or taken from an earlier scan."""
    requests = [ShapeGrid(motion, coarse_nodes(motion)) for motion in motions]
    tables = tabulate(
        reduced, requests, (1.0 if exposure is None else exposure,), 10, by_axis=False
    )
    return {t.motion.name: _scan(t, like[t.motion.name].levels if like else None) for t in tables}


def coarse_nodes(motion: Motion) -> tuple[Array, ...]:
    """Spread each shape's values over its range. A single one stands in the middle."""
    return tuple(
        np.linspace(low, high, n) if n > 1 else np.array([(low + high) / 2])
        for low, high, n, _ in motion.shapes
    )


def broad_likelihood(scans: dict[str, Scan]) -> Array:
    """Return each track's log-likelihood if it might have any of these motions."""
    evidence = np.hstack(
        [s.log_likelihood.reshape(len(s.log_likelihood), -1) for s in scans.values()]
    )
    top = evidence.max(axis=1)
    return top + np.log(np.exp(evidence - top[:, None]).mean(axis=1))


def _scan(table: LikelihoodTable, shares: Array | None) -> Scan:
    reduced, sizes = table.reduced, [len(nodes) for nodes in table.nodes]
    half = reduced.n_data.sum(axis=0).clip(1e-9)[:, None] / 2
    squares = table.log_squares[0] - np.log(2)
    logs = gammaln(half) - half * squares - sum(reduced.uses) @ table.log_dets / 2 - _LOG_SIZES
    top = logs.max(axis=1, keepdims=True)
    # Single precision halves the cost. The axes are shape, level and track.
    by_shape = (
        (logs - top).astype(np.float32).reshape(len(logs), len(table.log_equivalent_noise), -1)
    )
    fine = table.level_weights(_LEVELS).astype(np.float32) @ by_shape.transpose(1, 2, 0)
    peak = fine.max(axis=1, keepdims=True)
    chances = np.exp(np.maximum(fine - peak, -60))
    if shares is None:
        shares = np.full((len(fine), 1, len(_LEVELS)), 1 / len(_LEVELS), np.float32)
        for _ in range(8):  # expectation–maximisation, with one track's worth of the even prior
            counts = shares * ((1 / (shares @ chances)) @ chances.swapaxes(1, 2))
            shares = (counts + 1 / len(_LEVELS)) / (len(logs) + 1)
    whole = (np.log(shares @ chances) + peak)[:, 0]
    chosen = np.maximum(whole, whole.max(axis=0) - _MOST_SAY).sum(axis=1).argmax()
    allowed = shares * (_LEVELS == MAX_NOISE_LEVEL if table.motion is IMMOBILE else _MOBILE)
    evidence = np.log(allowed / allowed.sum(axis=2, keepdims=True) @ chances) + peak
    best = np.array(list(product(*table.nodes))[chosen])
    return Scan(table.nodes, (evidence[:, 0].T + top).reshape(-1, *sizes), shares, best)
