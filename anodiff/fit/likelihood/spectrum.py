"""A motion's steps as sine modes, which are almost independent.

What ties them together comes from the track's two ends, and has a very low rank: it is as if a few
shapes were added to the steps, each with a random amplitude. The first is a velocity. The others
decay from both ends, as odd and as even modes. If the steps' correlation is one exponential, the
shapes of that rate are exact; a power law is nearly a sum of a slow exponential and a fast one.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from anodiff.fit.likelihood.sine import angles, mode_covariances, mode_variances, noise_spectrum
from anodiff.utils.validation import Array

MAX_PIECE_STEPS = 2048
N_SLOW_MODES = 16  # each of these is a band of its own
_VELOCITY, _SLOW, _FAST = range(3)


@dataclass(eq=False)
class Bands:
    """Runs of neighbouring modes that are given one variance, that of the middle one."""

    n_steps: int
    edges: Array
    middles: Array
    noise_spectrum: Array  # each band's variance under localisation noise of variance 1
    bases: Array  # (2, mode): the odd and the even shape that do not decay
    sizes: Array  # (2, band): their squares, summed by band
    parities: Array  # each shape's base
    rates: Array  # each shape's kind of decay
    matched: Array  # (2, shape): the pairs of modes whose covariance the shapes make exact


class Spectrum(NamedTuple):
    """A column for each motion, in the unit of its MSD."""

    own: Array  # each band's variance, without the shapes' part
    decays: Array  # a shape is its base times white / (white + decay), by band
    amplitudes: Array  # each shape's variance, which is negative if it takes covariance away
    end_to_end: Array  # the variance of the steps' sum, as the above have it
    slow: Array  # the whole variance of each of the slowest modes


@lru_cache(maxsize=1024)
def bands(n: int) -> Bands:
    """Split modes 1 to n into bands no wider than an eighth of their frequency."""
    edges = [0]
    while (start := edges[-1]) < n:
        width = min(max(1, min(start // 8, n // 20)), n - start)
        edges.append(start + width - (width + 1) % 2)
    middles, modes = edges[:-1] + (np.diff(edges) + 1) // 2, np.arange(1, n + 1)
    base = np.sqrt(0.5 / (n + 1)) / np.tan(angles(n, modes) / 2)
    bases = np.array([modes % 2, 1 - modes % 2]) * base
    white, sizes = noise_spectrum(n, middles), np.add.reduceat(bases**2, edges[:-1], axis=1)
    return Bands(n, np.array(edges), middles, white, bases, sizes, *_shapes(n))


def _shapes(n: int) -> tuple[Array, Array, Array]:
    """Return the parities, rates and matched pairs of as many shapes as n steps have room for."""
    # The pairs are spread over the spectrum: the slowest, near the root of n, and further up.
    # The tests bound what is then left of the dense covariance, for every motion.
    root, far = (n / 2) ** 0.5, 0.66 * (n / 2) ** 0.8
    odd, even = (0, 1, 1 + root, 2 + far), (0, root, 1 + far)
    shapes = []
    for parity, (first_rate, places) in enumerate([(_VELOCITY, odd), (_SLOW, even)]):
        room = (n - 1 - parity) // 2 - len(places) + 1
        chosen = sorted(
            {2 * max(min(round(p), room + i), 0) + parity for i, p in enumerate(places)}
        )
        shapes += [(parity, first_rate + i, *pair) for i, pair in enumerate(pairwise(chosen))]
    if not shapes:  # one or two steps have no pair to match, but may still drift
        return np.zeros(1, int), np.zeros(1, int), np.zeros((2, 0), int)
    table = np.array(shapes, int).T
    return table[0], table[1], table[2:]


def _decay_rates(acvf: Array, n: int) -> Array:
    """Return the rates (kind, motion), as 2 cosh(rate) - 2, which is how they enter the modes."""
    # Lags 0 and 1 are diagonal in the modes. The weights lift the steepest power law to flat.
    end = max(n, 4) - 1
    weighted = acvf[:, 2:end] * np.arange(2, end) ** 4.0
    ratio = np.vecdot(weighted, acvf[:, 3 : end + 1]) / (
        np.vecdot(weighted, acvf[:, 2:end]) + 1e-300
    )
    # The limits only keep the three rates apart, so that their amplitudes can be solved for.
    slow = -np.log(ratio.clip(0.05, np.exp(-0.02 / n)))
    return 2 * np.cosh([0 * slow, slow, np.maximum(4 * slow, 2.5 / n**0.5)]) - 2


def signal_spectrum(band: Bands, acvf: Array) -> Spectrum:
    """Split the covariance of the modes into a diagonal and the shapes."""
    n, parities = band.n_steps, band.parities
    decays, acvf = _decay_rates(acvf, n)[band.rates, None], acvf[:, :n]
    bases = band.bases[parities]
    factors = band.noise_spectrum[:, None] / (band.noise_spectrum[:, None] + decays)
    amplitudes = np.full((1, len(acvf)), 1e-30)
    if band.matched.size:
        falls = noise_spectrum(n, band.matched + 1)[..., None]
        products = (bases[:, band.matched, None] * falls / (falls + decays[:, None])).prod(axis=1)
        covariances = mode_covariances(acvf, band.matched)[..., None]
        amplitudes = np.linalg.solve(products.T, covariances)[..., 0].T
        amplitudes[amplitudes == 0] = 1e-30  # Brownian motion has none, and they are divided by
    exact = mode_variances(acvf, band.middles).T
    own = exact - np.einsum(
        "sb,sbm,sm->bm", bases[:, band.middles - 1] ** 2, factors**2, amplitudes
    )
    # The first shape is half a unit velocity, and a product with that velocity sums the steps.
    sums = 2 * band.sizes[0] @ factors * (parities == 0)[:, None]
    end_to_end = 4 * band.sizes[0] @ own + (sums**2 * amplitudes).sum(axis=0)
    return Spectrum(own, decays[:, 0], amplitudes, end_to_end, exact[:N_SLOW_MODES].copy())
