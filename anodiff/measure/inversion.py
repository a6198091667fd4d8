"""The sums of simple MSDs that fit the tracks: the plainest one, and the extremes of all the rest.

Weights come from generalised non-negative least squares. Intervals are profile intervals under
the constraint that no weight is negative.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import brentq, nnls

from anodiff.measure.cohorts import Cohort, in_cohorts
from anodiff.measure.terms import DIFFUSION, INSTANT, SQUARE_ROOT, Terms
from anodiff.models.camera import blurred_msd
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array, check_exposure, check_positive

_PENALTY = 4  # in chi-squared, for each parameter of a sum
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 12  # of fitting, and weighting by the fit
_SETTLED = 0.1  # the change in the logarithm of any cohort's level at which the rounds end
_NEAR = 0.03  # in standard errors: how closely the end of an interval is found
_FIRM = 1e5  # the weight of a row that is to hold exactly
_LEAST_NOISE = 1e-4  # of a squared step, so that tracks that never move have a finite weight
_SLIGHT = 1e-9  # of the measured MSD: a motion that keeps a covariance from being zero


@dataclass(frozen=True)
class Inversion:
    """A whitened linear model. Its columns are each term at each exposure, and last the noise."""

    terms: Terms
    cohorts: list[Cohort]
    lags: Array  # in frames
    design: Array
    data: Array
    plausible: list[Array]  # the weights of the plainest sum, then all that `furthest` has found
    offset: float  # what noise adds to the plainest sum's MSD along an axis

    @property
    def weights(self) -> Array:
        return self.plausible[0]

    def columns(self, values: Array) -> Array:
        """Turn a value for each term into one for each column, shape (n_values, n_columns)."""
        repeats = [values] * (len(self.weights) // len(values))
        return np.vstack([*repeats, 0 * values[0]]).T * self.design.any(axis=0)

    @cached_property
    def _misfits(self) -> tuple[float, float]:
        """The least chi-squared, and the greatest that is plausible."""
        least = _solve(self.design, self.data)[1]
        plainest = np.sum((self.design @ self.weights - self.data) ** 2)
        excess = max(least / max(len(self.data) - len(self.cohorts), 1), 1)  # Birge's ratio
        return least, max(least + excess * Z_95**2, plainest + excess)

    def furthest(self, top: Array, bottom: Array | None, end: float) -> float:
        """Push a value of order 1 from the estimate towards `end`, while the fit stays plausible.

        The value is ``top @ weights``, over ``bottom @ weights`` if that is given.
        """
        least, most = self._misfits
        design, data = np.vstack([self.design, top]), np.append(self.data, 0)

        @cache
        def held_at(value: float) -> tuple[Array, float]:
            row, target = (top, value) if bottom is None else (top - value * bottom, 0)
            design[-1], data[-1] = _FIRM * row, _FIRM * target
            return _solve(design, data)

        def excess(value: float) -> float:  # nearly linear, so that its root is soon found
            beyond = Z_95 * ((max(held_at(value)[1] - least, 0) / (most - least)) ** 0.5 - 1)
            return beyond if abs(beyond) > _NEAR else 0

        if excess(end) > 0:
            known = np.array(self.plausible)
            values = known @ top / (1 if bottom is None else (known @ bottom).clip(1e-300))
            start = values[np.abs(values - end).argmin()]
            end = brentq(excess, start, end, xtol=1e-6) if excess(start) < 0 else start
        self.plausible.append(held_at(end)[0])
        return end


def invert(tracks: Tracks, noise: float | None, exposure: float | None) -> Inversion:
    """Fit each cohort's MSD as its own level times one sum of terms, plus the noise."""
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)
    cohorts, tick = in_cohorts(tracks)
    lags = tick * np.unique(np.concatenate([cohort.lags for cohort in cohorts]))
    terms = Terms.between(tick, lags[-1])

    def seen(times: Array) -> Array:
        # A blend of no blur and full blur stands for any exposure in between.
        exposures = (0, 1) if exposure is None else (exposure,)
        blurred = np.stack([blurred_msd(terms.msd, times, share) for share in exposures])
        blurred[:, INSTANT] = 1  # what lies above the noise is motion, however quick
        return blurred.reshape(-1, len(times)).T

    which = np.repeat(np.arange(len(cohorts)), [len(cohort.lags) for cohort in cohorts])
    members = which[:, None] == np.arange(len(cohorts))
    shares = np.array([cohort.n_steps for cohort in cohorts]) / sum(c.n_steps for c in cohorts)
    shapes = seen(np.concatenate([cohort.times for cohort in cohorts]))
    every_tick = seen(tick * np.arange(max(cohort.length for cohort in cohorts) + 1))
    known = 2 * (noise or 0) ** 2
    measured = np.concatenate([cohort.msd for cohort in cohorts])
    slight = _SLIGHT * (measured.max() or 1)
    noise_column = np.full(len(measured), float(noise is None))

    rough = np.concatenate([np.sqrt(cohort.lags / cohort.n_steps) for cohort in cohorts])
    covariance = np.diag((rough * (measured + known + slight)) ** 2)
    levels = np.array([cohort.msd[0] + slight for cohort in cohorts])
    motion = (measured + slight) / levels[which] * (shares @ levels)
    levels /= shares @ levels
    for n_rounds in range(1, _MOST_ROUNDS + 1):
        # The cohorts' levels are uncertain, but their mean is 1. This marginalises them.
        free = members * motion[:, None] * levels
        free -= np.outer(free.sum(axis=1), shares * levels)
        root = np.linalg.cholesky(covariance + free @ free.T)
        design = np.c_[shapes * levels[which, None], noise_column]
        design, data = (solve_triangular(root, v, lower=True) for v in (design, measured - known))
        weights = _plainest(design, data, terms)
        weights[DIFFUSION] += slight / lags[-1]
        motion, offset = shapes @ weights[:-1], known + weights[-1]
        change = np.clip(1 + free.T @ solve_triangular(root.T, data - design @ weights), 0.1, 10)
        change /= shares @ (levels * change)
        if n_rounds >= _FEWEST_ROUNDS and np.abs(np.log(change)).max() < _SETTLED:
            break
        levels *= change
        curve, pairs = every_tick @ weights[:-1], zip(cohorts, levels, strict=True)
        white = offset + _LEAST_NOISE * curve[1]
        covariance = block_diag(*(c.covariance(level * curve, white) for c, level in pairs))
    # Blur hides nearly all of a very flat power law, so any band could hold a large one. They are
    # left out, unless the tracks call for them.
    term = np.arange(len(weights)) % len(terms)
    flattest = term[(weights > 0) & (term > INSTANT)].min() - 1
    design[:, (term > INSTANT) & (term < min(flattest, SQUARE_ROOT))] = 0
    return Inversion(terms, cohorts, lags, design, data, [weights], offset)


def _plainest(design: Array, data: Array, terms: Terms) -> Array:
    """Choose between diffusion, one term, one term with diffusion, and all, by penalised misfit."""
    others = list(range(INSTANT + 1, len(terms)))
    sums = [(1, [DIFFUSION]), (6, others)]
    sums += [(2, pair) for pair in terms.neighbours()]
    sums += [(3, [*pair, DIFFUSION]) for pair in terms.neighbours() if DIFFUSION not in pair]
    if not design[:, -1].any():  # only a known noise can be told from the quickest trap
        sums += [(2, [INSTANT, DIFFUSION]), (6, [INSTANT, *others])]
    firsts, best = range(0, design.shape[1] - 1, len(terms)), np.inf
    least = _solve(design, data)[1]
    for n_parameters, chosen in sorted(sums):
        if least + _PENALTY * n_parameters >= best:  # no sum that is left can win
            break
        columns = [*(first + term for first in firsts for term in chosen), -1]
        found, misfit = _solve(design[:, columns], data)
        if misfit + _PENALTY * n_parameters < best:
            best, weights = misfit + _PENALTY * n_parameters, np.zeros(design.shape[1])
            weights[columns] = found
    return weights


def _solve(design: Array, data: Array) -> tuple[Array, float]:
    """Return the best weights of zero or more, and their chi-squared."""
    sizes = np.sqrt(np.einsum("ij,ij->j", design, design)) + 1e-300
    weights, distance = nnls(design / sizes, data, maxiter=100 * len(sizes))
    return weights / sizes, distance**2
