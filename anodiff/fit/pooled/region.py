"""The parameters that the tracks allow, from the Hessian of their likelihood.

The region is where the log-likelihood is within 1.92 of its best. The least and greatest values
that any quantity takes there are its 95 % profile interval.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import nnls
from scipy.special import stdtrit

from anodiff.fit.pooled.mixture import NUDGE, Evaluation, Mixture
from anodiff.fit.sandwich import sandwich
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

_N_DIRECTIONS = 120  # in at most five dimensions, besides each effect's own
_NEARLY_FLAT = 0.05  # a Hessian, in rough standard errors, that is too slight to be measured well
_ATOM_PRIOR = 1.5  # holds the log of an atom that no track needs


class ConfidenceRegion(NamedTuple):
    """On each array's last axis: the best fit, and then points on the region's edge."""

    shape: Array
    noise_variance: Array  # the variance of the typical track's noise
    factor: Array  # on `scaled_msd`, the mean over tracks


def confidence_region(best: Evaluation, model: Mixture) -> ConfidenceRegion:
    """Approximate the log-likelihood by a parabola, within the parameters' limits.

    `model` may hold a sample of the tracks that `best` was fitted to.
    """
    centre = np.concatenate(best.parameters)
    here, times = model.evaluate(centre), len(best.shares) / len(model.n_data)
    unit = model.rough_errors(here)
    index = model.unpack(np.arange(len(centre)))
    limits, prior = model.limits.copy(), np.zeros(len(centre))
    for place, shape in zip(index.shape, model.table.motion.shapes, strict=True):
        limits[place], prior[place] = (shape.low, shape.high), (shape.high - shape.low) ** -2.0
    prior[index.atoms] = _ATOM_PRIOR**-2
    prior[index.white] = (best.parameters.white + np.exp(best.parameters.atoms.max())) ** -2
    free = np.flatnonzero(np.ptp(limits[: index.scatter[0]], axis=1) > 0)
    # From here on, parameters are counted from the best, in rough standard errors.
    slope, (hessian, nudged) = (best.gradient * unit)[free], model.hessian(here, free)
    hessian = times * hessian + np.diag((prior * unit**2)[free])
    scores = np.transpose([fit.log_likelihood - here.log_likelihood for fit in nudged]) / NUDGE
    effects = np.array([_summary(fit) - _summary(here) for fit in nudged]).T / NUDGE
    # One more parameter stands for the chance that drew these tracks and not others.
    effects = np.column_stack([effects, np.eye(len(effects))[-1] * _between_tracks(best)])
    bounds = ((limits - centre[:, None]) / unit[:, None])[free][free <= index.white[0]]
    covariance = sandwich(_not_flat(hessian, scores), times**0.5 * scores)
    # Only at a limit does the likelihood still climb.
    pressing = slope * np.isclose(centre[:, None], limits).any(axis=1)[free]
    pressing[len(bounds) :] = 0
    for place, shape in zip(index.shape, model.table.motion.shapes, strict=True):
        if shape.n_scanned == 1:  # too subtle for the tracks' word on it to be believed
            covariance += (
                np.outer(*[covariance[place] / covariance[place, place]] * 2) / unit[place] ** 2
            )
            pressing[place] = 0
    moves = _edge(np.r_[covariance @ pressing, 0], block_diag(covariance, 1), effects, bounds)
    *shape, white, log_factor = _summary(best)[:, None] + effects @ np.pad(moves, [(0, 0), (1, 0)])
    return ConfidenceRegion(
        np.array(shape),
        np.where(white > 1e-6 * white.max(), white, 0),
        np.exp(log_factor.clip(-60, 60)),
    )


def _summary(fit: Evaluation) -> Array:
    """Return the shape, the typical noise variance and the log of the mean factor."""
    p, weights = fit.parameters, fit.shares.sum(axis=0)
    factor = (fit.shares * fit.scales).sum(axis=0) @ np.exp(p.atoms) / weights.sum()
    return np.r_[p.shape, p.white, np.log(factor)]


def _between_tracks(fit: Evaluation) -> float:
    """Return the relative error of the mean factor, stretched as Student's t asks."""
    usual = fit.shares.sum(axis=1)
    factors = fit.mean_by_track(np.exp(fit.parameters.atoms))[usual >= usual.max() / 100]
    freedom = max(len(factors) - 1, 2)
    return np.std(factors) / np.mean(factors) / freedom**0.5 * stdtrit(freedom, 0.975) / Z_95


def _not_flat(hessian: Array, scores: Array) -> Array:
    """A direction in which the tracks' scores differ is not flat, even if the Hessian is."""
    values, vectors = np.linalg.eigh(hessian)
    scatter = np.var(scores @ vectors, axis=0) * len(scores)
    return vectors * np.maximum(values, np.minimum(scatter, _NEARLY_FLAT)) @ vectors.T


def _edge(peak: Array, covariance: Array, effects: Array, bounds: Array) -> Array:
    """Find the moves (parameter, point) that push the effects furthest in many directions."""
    values, vectors = np.linalg.eigh(effects @ covariance @ effects.T)
    pushes = covariance @ effects.T @ (vectors / np.sqrt(values.clip(1e-30)))
    headings = np.random.default_rng(0).standard_normal((len(effects), _N_DIRECTIONS))
    own = np.sqrt(values.clip(1e-30))[:, None] * vectors.T
    headings = np.hstack([headings, own, -own])
    pushes = pushes @ (headings / np.linalg.norm(headings, axis=0))
    # A limit takes up part of a push, so harder ones are tried too.
    moves = peak[:, None] + Z_95 * np.hstack([pushes, 2 * pushes, 5 * pushes])
    moves = np.hstack([moves, Z_95 * pushes])  # these leave a limit that is pressed hard
    moves = _within(moves, covariance, bounds)
    weighted = np.linalg.solve(covariance, moves)
    quadratic, rise = np.sum(moves * weighted, axis=0) + 1e-30, np.minimum(peak @ weighted, 0)
    return moves * np.minimum((rise + np.sqrt(rise**2 + quadratic * Z_95**2)) / quadratic, 1)


def _within(moves: Array, covariance: Array, bounds: Array) -> Array:
    """Take each move to the likeliest point at which its first rows are within their bounds.

    This is Lawson and Hanson's least-distance problem, which non-negative least squares solves.
    """
    n, moves, finite = len(bounds), moves.copy(), np.isfinite(bounds.T).ravel()
    root = np.linalg.cholesky(covariance)[:, :n]
    sides = np.vstack([root[:n], -root[:n]])[finite]
    misses = np.vstack([bounds[:, :1] - moves[:n], moves[:n] - bounds[:, 1:]])[finite]
    system, last = np.vstack([sides.T, np.zeros(len(sides))]), np.eye(n + 1)[n]
    for column in np.flatnonzero((misses > 0).any(axis=0)):
        system[n] = misses[:, column] / (scale := misses[:, column].max())
        residual = system @ nnls(system, last)[0] - last
        moves[:, column] -= scale * root @ residual[:n] / min(residual[n], -1e-300)
    return moves
