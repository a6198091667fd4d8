"""The likelihood of a film whose tracks share a motion's shape and a camera, but not their size.

A track's step variance lies near one of a few free values, the atoms.
Around its atom, a track's
whole covariance is scaled by an inverse-gamma number, which integrates out by hand. The motion may
differ by axis, and so may the noise. One track in a thousand is expected to be odd,
and to follow none of this.
"""

from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import digamma, gammaln

from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, LikelihoodTable
from anodiff.utils.validation import Array

_MOST_ATOMS = 6
_ODD_SHARE, _MOST_NEWTON_STEPS = 1e-3, 12
NUDGE = 1e-3  # in rough standard errors; the gradient is exact, so it can be tiny
_value = attrgetter("value")
# Standard deviations of weak priors. Where the tracks cannot tell blur from noise, the first
# chooses the full exposure of most cameras. The others are for the logs of variances.
_SHARPNESS_PRIOR, _AXIS_PRIOR = 0.7, 1.0


class Parameters(NamedTuple):
    """Each field is an array."""

    shape: Array
    sharpness: Array  # from 0 at the table's longest exposure to 1 at none
    white: Array  # the noise's variance
    by_axis: Array  # the log of a factor on it
    atoms: Array  # the logs of the factors on `scaled_msd`
    stretch: Array  # the log of each axis's factor on the motion
    scatter: Array  # the variance of the inverse of the number that scales a track
    weights: Array

    def motion_factors(self) -> Array:
        """Return each axis's factor on the motion. Their mean is 1."""
        return np.exp(self.stretch) / np.exp(self.stretch).mean()

    def noise_factors(self) -> Array:
        """Return the factors (axis, 1) on the noise's variance."""
        return np.exp(self.by_axis[:, None] - self.by_axis.mean())


class Camera(NamedTuple):
    """What is known or assumed. The noise is in the tracks' unit; None is unknown."""

    noise: float | None = None
    exposure: float | None = None


class Evaluation(NamedTuple):
    """A point in the parameters, and how the tracks stand there."""

    parameters: Parameters
    value: float  # the log-likelihood, with the priors
    gradient: Array
    log_likelihood: Array  # by track
    shares: Array  # (track, atom); they sum to less than 1 for an odd track
    scales: Array  # (track, atom): the mean of the number that scales it
    converged: bool = True

    def mean_by_track(self, by_atom: Array) -> Array:
        """Average a variance of each atom over what is known of each track."""
        return (self.shares * self.scales) @ by_atom / (self.shares.sum(axis=1) + 1e-300)


class Mixture:
    """`odd` is each track's log-likelihood under a broad model."""

    def __init__(
        self,
        table: LikelihoodTable,
        camera: Camera,
        odd: Array | None = None,
    ) -> None:
        self.table, self.camera, reduced = table, camera, table.reduced
        self.n_data = reduced.n_data.sum(axis=0)
        n_tracks = len(self.n_data)
        self._sizes, self._size_index = np.unique(self.n_data / 2, return_inverse=True)
        self.odd = odd = None if table.motion.one_size else odd
        self._odd = np.full(n_tracks, -np.inf) if odd is None else odd + np.log(_ODD_SHARE)
        n_atoms = 1 if table.motion.one_size else min(_MOST_ATOMS, n_tracks)
        known = None if camera.noise is None else (camera.noise / reduced.length_unit) ** 2
        # The scatter would scale the noise too, which must stay as it was given.
        scatters = n_tracks > n_atoms > 1 and not known
        limits = Parameters(
            np.array([nodes[[0, -1]] for nodes in table.nodes]).reshape(-1, 2),
            np.array([(0, camera.exposure is None)]),
            np.array([(0, np.inf) if known is None else (known, known)]),
            np.tile([-6, 6], (reduced.dim, 1)) * (known is None and reduced.dim > 1),
            np.tile([-25, 25], (n_atoms, 1)),
            np.tile([-9, 9], (reduced.dim, 1)) * (reduced.dim > 1),
            np.array([(1e-4, 0.45 if scatters else 1e-4)]),
            np.tile([1e-9, 2], (n_atoms, 1)),
        )
        self.limits = np.vstack(limits)
        self._slices = [slice(*ends) for ends in pairwise(accumulate(map(len, limits), initial=0))]
        self._prior = np.zeros(len(self.limits))
        prior = self.unpack(self._prior)
        prior.sharpness[:], prior.by_axis[:] = _SHARPNESS_PRIOR**-2, _AXIS_PRIOR**-2
        prior.stretch[:] = _AXIS_PRIOR**-2

    def unpack(self, vector: Array) -> Parameters:
        return Parameters._make(vector[part] for part in self._slices)

    def first_guess(self, shape: Array) -> Parameters:
        """Spread the atoms over the sizes that the tracks would choose, each for itself."""
        table, start = self.table, self.unpack(np.zeros(len(self.limits)))
        nodes, levels = table.shape_weights(shape)[0], np.linspace(0, MAX_NOISE_LEVEL**0.5, 20) ** 2
        blend = np.eye(len(table.exposures))[0]
        columns = np.kron(np.kron(nodes, blend)[:, None], table.level_weights(levels).T)
        n_data = np.maximum(self.n_data, 1)[:, None]
        sizes = np.log(np.exp(table.log_squares @ columns).sum(axis=0) / n_data)
        costs = n_data * sizes + sum(table.reduced.uses) @ (table.log_dets @ columns) + levels
        best = costs.argmin(axis=1)
        own = sizes[np.arange(len(best)), best]
        atoms = np.quantile(own, np.linspace(0.03, 0.99, len(start.atoms)))
        return start._replace(
            shape=shape,
            white=0.7 * np.exp(np.quantile(own + levels[best], [0.4])),
            atoms=atoms - nodes @ table.log_equivalent_noise,
            scatter=np.array([0.02]),
            weights=np.ones(len(start.weights)),
        )

    def maximise(self, start: Parameters, tolerance: float = 3e-3) -> Evaluation:
        """Maximise the likelihood from a start, which may come from another motion's fit."""
        best = self.evaluate(self._adapted(start))
        if best.shares.sum() < 0.9 * len(best.shares):  # tracks that count as odd have no gradient
            plain = Mixture(self.table, self.camera)
            of_all = plain.maximise(best.parameters).parameters
            best = max(best, self.evaluate(np.concatenate(of_all)), key=_value)
        origin, first = np.concatenate(best.parameters), best
        unit = self.rough_errors(first)

        def cost(scaled: Array) -> tuple[float, Array]:
            nonlocal best
            vector = (origin + scaled * unit).clip(*self.limits.T)
            fit = self.evaluate(vector) if scaled.any() else first
            best = max(best, fit, key=_value)
            # The offset turns the relative tolerance into one of the log-likelihood itself.
            return first.value + 1e4 - fit.value, -fit.gradient * unit

        options = {"maxcor": 30, "maxiter": 300, "gtol": 0.02, "ftol": tolerance / 1e4}
        bounds = (self.limits - origin[:, None]) / unit[:, None]
        found = minimize(cost, 0 * origin, (), "L-BFGS-B", True, bounds=bounds, options=options)
        return best._replace(converged=found.nit < options["maxiter"])

    def newton(self, sample: "Mixture", start: Evaluation) -> Evaluation:
        """Go on from the best fit of a sample by Newton's method, with the sample's Hessian."""
        free = np.flatnonzero(np.ptp(self.limits, axis=1) > 0)
        unit, times = sample.rough_errors(start)[free], len(self.n_data) / len(sample.n_data)
        # The damping holds back what the sample could not tell at all.
        hessian = times * (sample.hessian(start, free)[0] + 0.1 * np.eye(len(free)))
        here = np.concatenate(start.parameters).clip(*self.limits.T)
        best, root = self.evaluate(here), np.linalg.cholesky(hessian)
        for _ in range(_MOST_NEWTON_STEPS):
            bounds = (self.limits[free].T - here[free]) / unit
            move = lsq_linear(root.T, np.linalg.solve(root, best.gradient[free] * unit), bounds).x
            if move @ (best.gradient[free] * unit) < 1:  # twice what is left to gain
                return best
            there = (here + np.bincount(free, move * unit, len(here))).clip(*self.limits.T)
            if (trial := self.evaluate(there)).value > best.value:
                here, best = there, trial
            else:
                root = 2 * root
        return best

    def hessian(self, fit: Evaluation, free: Array) -> tuple[Array, list[Evaluation]]:
        """Return that of the cost in these parameters' rough errors, and each nudged fit."""
        centre, unit = np.concatenate(fit.parameters), self.rough_errors(fit)
        nudged = [self.evaluate(centre + move) for move in np.diag(NUDGE * unit)[free]]
        rows = np.array([((fit.gradient - other.gradient) * unit)[free] for other in nudged])
        values, vectors = np.linalg.eigh((rows + rows.T) / (2 * NUDGE))
        return vectors * values.clip(1e-9) @ vectors.T, nudged

    def _adapted(self, start: Parameters) -> Array:
        start = start._replace(weights=start.weights / start.weights.sum())
        return np.concatenate(start).clip(*self.limits.T)

    def rough_errors(self, fit: Evaluation) -> Array:
        """Guess each parameter's standard error. In such units the optimiser needs few steps."""
        p, n, n_tracks = fit.parameters, self.n_data @ fit.shares + 1, len(self.n_data)
        nodes = self.table.shape_weights(p.shape)[0]
        own = np.exp(p.atoms + nodes @ self.table.log_equivalent_noise)
        extra = own * np.expm1(nodes @ self.table.sharpening)
        whites = own + p.sharpness * extra + p.white
        of_noise = n * (p.white / whites) ** 2 / 10
        diagonal = Parameters(
            np.full(len(p.shape), n.sum() / 100),
            np.array([n @ (extra / whites) ** 2 / 10]),
            np.array([n @ whites**-2 / 10]),
            np.full(len(p.by_axis), of_noise.sum() / len(p.by_axis)),
            n / 8 * (own / whites) ** 0.5,
            np.full(len(p.stretch), n @ (own / whites) ** 0.5 / 8 / len(p.stretch)),
            np.array([n_tracks / 4 / (p.scatter[0] + 2 * n_tracks / n.sum()) ** 2]),
            n_tracks / (p.weights + 0.05) / 2,
        )
        return (np.concatenate(diagonal) + self._prior + 1) ** -0.5

    def evaluate(self, vector: Array) -> Evaluation:
        """Return the likelihood and its gradient."""
        table, reduced, p = self.table, self.table.reduced, self.unpack(vector)
        nodes, n_atoms = table.shape_weights(p.shape), len(p.atoms)
        log_equivalent_noise, sharpening = (
            nodes @ table.log_equivalent_noise,
            nodes @ table.sharpening,
        )
        blend = np.r_[1 - p.sharpness, p.sharpness] if len(table.exposures) > 1 else np.ones(1)
        signal = np.outer(nodes[0], blend).ravel()
        # White powers, by axis and atom: the motion's own, what sharpness adds, and the noise.
        own = np.outer(p.motion_factors(), np.exp(p.atoms + log_equivalent_noise[0]))
        extra, factors = own * np.expm1(sharpening[0]), p.noise_factors()
        whites = own + p.sharpness * extra + p.white * factors
        levels = np.minimum(np.log(whites / own), MAX_NOISE_LEVEL)
        log_scales = np.log(whites) - levels
        by_level = table.level_weights(levels).swapaxes(1, 2)
        columns = (signal[:, None, None] * by_level[:, None]).reshape(reduced.dim, -1, n_atoms)

        squares = np.exp(table.log_squares @ columns - log_scales[:, None])
        log_dets = sum(u @ d for u, d in zip(reduced.uses, table.log_dets @ columns, strict=True))
        freedom, half = 1 / p.scatter[0], self.n_data[:, None] / 2
        spent = squares.sum(axis=0) / (2 * freedom)
        logs = np.log1p(spent)
        constant = gammaln(freedom + self._sizes) - gammaln(freedom) - self._sizes * np.log(freedom)
        shares = -(freedom + half) * logs - (log_dets + reduced.n_data.T @ log_scales) / 2
        shares += constant[self._size_index, None] + np.log(p.weights)
        top = np.maximum(shares.T.copy().max(axis=0), self._odd)
        shares = np.exp(np.maximum(shares - top[:, None], -200))
        total = shares @ np.ones(n_atoms) + np.exp(self._odd - top)
        shares /= total[:, None]
        log_likelihood = top + np.log(total)

        # Now backwards, from the shares to the slope along each of the quantities above.
        precisions = (freedom + half) / (freedom * (1 + spent))
        d_squares = squares * (shares * precisions)
        by_pattern = np.array([users @ shares for users in reduced.users])
        d_columns = table.log_squares.swapaxes(1, 2) @ d_squares + table.log_dets.T @ by_pattern
        d_columns = d_columns.reshape(reduced.dim, len(signal), -1, n_atoms) / -2
        d_signal = np.einsum("xsla,xla->s", d_columns, by_level).reshape(len(nodes[0]), -1)
        d_levels = np.einsum("xsla,s,xal->xa", d_columns, signal, table.level_weights(levels, 1))
        d_scales = (np.ones(len(top)) @ d_squares - reduced.n_data @ shares) / 2
        d_levels = (d_levels - d_scales) * (levels < MAX_NOISE_LEVEL)
        d_whites = (d_scales + d_levels) / whites
        d_own = d_whites * (own + p.sharpness * extra) - d_levels
        d_noise = d_whites * factors
        d_shape = nodes[1:] @ d_signal @ blend + log_equivalent_noise[1:] * d_own.sum()
        d_shape += sharpening[1:] * p.sharpness * np.sum(d_whites * (own + extra))
        d_constant = digamma(freedom + self._sizes) - digamma(freedom) - self._sizes / freedom
        members = np.ones(len(top)) @ shares
        d_freedom = np.vdot(shares, d_constant[self._size_index, None] - logs + precisions * spent)
        gradient = Parameters(
            d_shape,
            np.sum(d_whites * extra) + np.diff(nodes[0] @ d_signal).sum(keepdims=True),
            d_noise.sum(keepdims=True)[0],
            p.white * (d_noise.sum(axis=1) - d_noise.sum() / reduced.dim),
            d_own.sum(axis=0),
            d_own.sum(axis=1) - d_own.sum() * p.motion_factors() / reduced.dim,
            np.array([-d_freedom * freedom**2]),
            # Each weight has a penalty, which makes the best ones sum to 1 with no constraint.
            members / p.weights - len(top),
        )
        cost = (p.weights.sum() - 1) * len(top) + self._prior @ vector**2 / 2
        slope = np.concatenate(gradient) - self._prior * vector
        scales = freedom * (1 + spent) / (freedom + half - 1)
        return Evaluation(p, log_likelihood.sum() - cost, slope, log_likelihood, shares, scales)
