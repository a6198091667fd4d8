"""The covariance of a motion's sine modes, as a diagonal matrix plus a few boundary terms.

The sine modes of n steps (`sine.py`) are nearly independent. What correlates them comes from the
two ends of the track, and has a very low rank. So their covariance is approximated by

    C = diag(d) + Σ_s a_s u_s u_s',

which the Woodbury identity inverts cheaply (`elimination.py`). Each term of the sum is a
*boundary term*. It acts as if a fixed pattern of steps, with the modes u_s, were added to the track
with a random amplitude of variance a_s. The element of u_s for mode k is

    u_sk = p_k w_k / (w_k + decay_s).

Here w is the spectrum of localisation noise, and p is one of two *profiles*. The profile of
*parity* 0 is a constant velocity, which has only odd modes. For parity 1 it is a velocity that
falls linearly through zero, which has only even modes. The factor after p makes the pattern decay
exponentially with the distance from the track's ends.

There are up to five terms: a constant velocity, and a slow and a fast decay for each parity. If the
steps' autocovariance is one exponential, terms that decay at its rate are exact. A power law is
close to the sum of a slow and a fast exponential. The variances a_s are solved for so that C is
exact for as many pairs of modes as there are terms, and d so that its diagonal is exact.

To save time, neighbouring modes are grouped into *bands*. All the modes of a band are given the d
and the w of its middle mode.

tests/fit/likelihood/test_spectrum.py bounds the error against the exact covariance.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from anodiff.fit.likelihood.sine import (
    frequencies,
    mode_covariances,
    mode_variances,
    noise_spectrum,
)
from anodiff.utils.validation import Array

# Longer tracks are cut into pieces. This bounds the lags at which an MSD must be tabulated.
MAX_PIECE_STEPS = 2048

# A band spans at most 1/8 of its own frequency, and 1/20 of all the modes, so that the variance
# changes little within it. Narrower bands would be more accurate, and slower.
_FREQUENCY_PER_BAND_WIDTH = 8
_MIN_BANDS = 20
# By that rule, each of the slowest 16 modes is a band of its own, so its variance is exact.
N_SLOW_MODES = 16

# The kinds of decay that a boundary term can have.
_NO_DECAY = 0
_SLOW_DECAY = 1
_FAST_DECAY = 2

# These limits only keep the three rates of decay apart, so that the variances can be solved for.
_MIN_DECAY_OVER_PIECE = 0.02  # the slow rate, times the number of steps
_MIN_RATIO_PER_STEP = 0.05  # exp(-slow rate)
_MIN_FAST_OVER_SLOW = 4
_MIN_FAST_RATE = 2.5  # divided by the square root of the number of steps

# Stands for a variance a_s of zero, as in Brownian motion, because its reciprocal is needed.
_NEGLIGIBLE_VARIANCE = 1e-30


@dataclass(eq=False)  # It is hashed by identity, as the key of a cache.
class Bands:
    """The bands and boundary terms for one number of steps. They do not depend on the motion.

    Attributes
    ----------
    n_steps : int
    edges : ndarray, shape (n_bands + 1,)
        Band b is the slice ``edges[b]:edges[b + 1]`` of an array of modes.
    middles : ndarray, shape (n_bands,)
        The number of each band's middle mode, counted from 1.
    noise_spectrum : ndarray, shape (n_bands,)
        w: the variance of the middle mode under localisation noise of variance 1.
    profiles : ndarray, shape (2, n_steps)
        p, for each parity.
    profile_power : ndarray, shape (2, n_bands)
        The sum of p² over each band.
    parities, decay_kinds : ndarray, shape (n_terms,)
        The profile and the kind of decay of each boundary term.
    matched_modes : ndarray, shape (2, n_terms)
        The numbers of the pairs of modes whose covariance is made exact.
    """

    n_steps: int
    edges: Array
    middles: Array
    noise_spectrum: Array
    profiles: Array
    profile_power: Array
    parities: Array
    decay_kinds: Array
    matched_modes: Array


class Spectrum(NamedTuple):
    """The covariance of the modes without noise, in the unit of the MSD, for several motions."""

    diagonal: Array  # (n_bands, n_motions): d
    decays: Array  # (n_terms, n_motions)
    term_variances: Array  # (n_terms, n_motions): a, which is negative if it removes covariance
    end_to_end_variance: Array  # (n_motions,): the variance of the sum of the steps, under C
    slow_variances: Array  # (n_modes, n_motions): the whole variance of the slowest modes


@lru_cache(maxsize=1024)
def bands_for(n_steps: int) -> Bands:
    """Group the modes of `n_steps` steps into bands, and lay out their boundary terms."""
    edges = _band_edges(n_steps)
    middles = edges[:-1] + (np.diff(edges) + 1) // 2

    # The odd modes of `profile` are those of steps that all equal 1/2.
    modes = np.arange(1, n_steps + 1)
    profile = np.sqrt(0.5 / (n_steps + 1)) / np.tan(frequencies(n_steps, modes) / 2)
    is_odd = modes % 2 == 1
    profiles = np.where([is_odd, ~is_odd], profile, 0)

    parities, decay_kinds, matched_modes = _boundary_terms(n_steps)
    return Bands(
        n_steps=n_steps,
        edges=edges,
        middles=middles,
        noise_spectrum=noise_spectrum(n_steps, middles),
        profiles=profiles,
        profile_power=np.add.reduceat(profiles**2, edges[:-1], axis=1),
        parities=parities,
        decay_kinds=decay_kinds,
        matched_modes=matched_modes,
    )


def _band_edges(n_steps: int) -> Array:
    edges = [0]
    while edges[-1] < n_steps:
        start = edges[-1]
        n_remaining = n_steps - start
        width = min(start // _FREQUENCY_PER_BAND_WIDTH, n_steps // _MIN_BANDS, n_remaining)
        if width % 2 == 0:  # Only a band of odd width has a middle mode.
            width -= 1
        edges.append(start + max(width, 1))
    return np.array(edges)


def _boundary_terms(n_steps: int) -> tuple[Array, Array, Array]:
    """Return the parities, kinds of decay and matched modes of as many terms as there is room for.

    Each parity has a few modes picked out, and a term for each successive pair of them.
    """
    # The picks are spread over the spectrum: the slowest modes, one near the square root of the
    # number of modes, and one further up. The last formula is empirical.
    n_per_parity = n_steps / 2
    middle_rank = n_per_parity**0.5
    high_rank = 0.66 * n_per_parity**0.8
    layouts = [
        (0, [_NO_DECAY, _SLOW_DECAY, _FAST_DECAY], [0, 1, 1 + middle_rank, 2 + high_rank]),
        (1, [_SLOW_DECAY, _FAST_DECAY], [0, middle_rank, 1 + high_rank]),
    ]

    terms = []
    for parity, decay_kinds, ranks in layouts:
        pairs = pairwise(_pick_modes(n_steps, parity, ranks))
        for decay_kind, (first, second) in zip(decay_kinds, pairs, strict=False):
            terms.append((parity, decay_kind, first, second))

    if not terms:
        # One or two steps have no pair to match, but a drift still needs the velocity's term.
        return np.array([0]), np.array([_NO_DECAY]), np.zeros((2, 0), int)
    columns = np.array(terms).T
    return columns[0], columns[1], columns[2:]


def _pick_modes(n_steps: int, parity: int, ranks: list[float]) -> list[int]:
    """Return the numbers of the modes with about these ranks among the modes of one parity.

    A rank is lowered if the later ones would not fit above it. A very short piece gets fewer modes.
    """
    last_rank = (n_steps - 1 - parity) // 2
    modes = set()
    for index, rank in enumerate(ranks):
        n_later = len(ranks) - 1 - index
        possible_rank = max(min(round(rank), last_rank - n_later), 0)
        modes.add(2 * possible_rank + parity + 1)
    return sorted(modes)


def signal_spectrum(bands: Bands, acvf: Array) -> Spectrum:
    """Split the covariance of the modes into the diagonal and the boundary terms.

    `acvf` is the autocovariance of the steps, with shape (n_motions, n_lags). It must have at
    least `bands.n_steps` lags, and at least 4.
    """
    decays = _decays(acvf, bands.n_steps)[bands.decay_kinds]
    acvf = acvf[:, : bands.n_steps]
    term_variances = _term_variances(bands, acvf, decays)

    # The diagonal is what the boundary terms leave of each mode's exact variance. In the
    # subscripts, s is the term, b the band and m the motion.
    noise = bands.noise_spectrum[:, None]
    decay_factors = noise / (noise + decays[:, None])
    profiles = bands.profiles[bands.parities][:, bands.middles - 1]
    from_terms = np.einsum("sb,sbm,sm->bm", profiles**2, decay_factors**2, term_variances)
    exact_variances = mode_variances(acvf, bands.middles).T
    diagonal = exact_variances - from_terms

    # The first profile is a velocity of 1/2, so twice the dot product with it sums the steps.
    # Under a term of the other parity, the steps sum to zero.
    velocity_power = bands.profile_power[0]
    term_sums = 2 * velocity_power @ decay_factors
    term_sums[bands.parities == 1] = 0
    end_to_end_variance = 4 * velocity_power @ diagonal
    end_to_end_variance += (term_sums**2 * term_variances).sum(axis=0)

    slow_variances = exact_variances[:N_SLOW_MODES].copy()
    return Spectrum(diagonal, decays, term_variances, end_to_end_variance, slow_variances)


def _decays(acvf: Array, n_steps: int) -> Array:
    """Return each kind of decay for each motion, with shape (3, n_motions).

    A pattern that falls as exp(-rate * step) enters the modes through decay = 2 cosh(rate) - 2.
    """
    # Estimate the ratio γ(τ + 1) / γ(τ) by weighted least squares. Lags 0 and 1 are left out, as
    # they add only to the diagonal. With weights τ⁴, all lags count alike even if γ falls as τ⁻².
    last_lag = max(n_steps, 4) - 1
    current = acvf[:, 2:last_lag]
    following = acvf[:, 3 : last_lag + 1]
    weighted = current * np.arange(2, last_lag) ** 4.0
    ratio = np.vecdot(weighted, following) / (np.vecdot(weighted, current) + 1e-300)

    max_ratio = np.exp(-_MIN_DECAY_OVER_PIECE / n_steps)
    slow_rate = -np.log(ratio.clip(_MIN_RATIO_PER_STEP, max_ratio))
    fast_rate = np.maximum(_MIN_FAST_OVER_SLOW * slow_rate, _MIN_FAST_RATE / n_steps**0.5)
    rates = [np.zeros_like(slow_rate), slow_rate, fast_rate]
    return 2 * np.cosh(rates) - 2


def _term_variances(bands: Bands, acvf: Array, decays: Array) -> Array:
    """Solve Σ_s a_s u_sj u_sk = Cov(y_j, y_k) for a, over the matched pairs of modes (j, k)."""
    if not bands.matched_modes.size:
        return np.full((1, len(acvf)), _NEGLIGIBLE_VARIANCE)

    # `elements` holds u, with shape (n_terms, 2, n_pairs, n_motions).
    profiles = bands.profiles[bands.parities][:, bands.matched_modes - 1, None]
    noise = noise_spectrum(bands.n_steps, bands.matched_modes)[..., None]
    elements = profiles * noise / (noise + decays[:, None, None])
    coefficients = elements.prod(axis=1).T

    covariances = mode_covariances(acvf, bands.matched_modes)
    solution = np.linalg.solve(coefficients, covariances[..., None])
    variances = solution[..., 0].T
    variances[variances == 0] = _NEGLIGIBLE_VARIANCE
    return variances
