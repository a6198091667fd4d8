"""Fit the measured MSDs as a sum of basis functions, by generalised non-negative least squares.

The tracks are grouped by length into cohorts. The model for the mean squared displacement (MSD) of
cohort c, along one axis and at the lag t, is

    MSD_c(t) = L_c * sum_j w_j * B_j(t) + 2 * sigma^2,        with every w_j >= 0.

The basis functions B_j are power laws, traps and persistent walks, each blurred by the camera's
exposure (Savin and Doyle 2005). sigma is the localisation error. The *level* L_c lets one cohort be
faster than another, while all share one shape. The levels have a mean of 1, weighted by steps.

The covariance of the measured MSDs depends on the true MSD, so the fit is iteratively reweighted:

1. Whiten the data by their covariance, which includes the uncertainty of the levels.
2. Fit several candidate subsets of the basis, and choose the one with the least penalised
   chi-squared. This is model selection by an information criterion.
3. Update the levels, and compute the covariance from the fitted MSD.

Columns
-------
The design matrix has a column for each basis function, and a last column for 2 * sigma^2, which is
all zeros if sigma is given. If the exposure is unknown, the basis appears twice, first with no blur
and then with full blur. A blend of the two stands for any exposure in between.

References
----------
Savin and Doyle (2005). Static and dynamic errors in particle tracking microrheology.
Biophysical Journal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import nnls

from anodiff.measure.basis import CONSTANT, DIFFUSION, SQUARE_ROOT, Basis
from anodiff.measure.cohorts import Cohort, split_into_cohorts
from anodiff.models.camera import blurred_msd
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array, check_exposure, check_positive

# The penalty in chi-squared for each parameter of a candidate. A parameter is thus accepted if it
# is about two standard errors from zero, which is stricter than Akaike's penalty of 2.
_PENALTY = 4

# The whole basis has dozens of weights, but the constraint holds most of them at zero. It is
# charged as this many parameters. A larger number would favour the simpler candidates.
_WHOLE_BASIS_PARAMETERS = 6

# The first iteration uses only a rough covariance, so a few more are always made.
_MIN_ITERATIONS = 3
_MAX_ITERATIONS = 12

# The iterations end when the logarithm of no cohort's level changes by more than this.
_LEVEL_TOLERANCE = 0.1

# One iteration changes a level by at most this factor, since the update is only a linearisation.
_MAX_LEVEL_CHANGE = 10

# The covariance assumes at least this much noise, as a fraction of the MSD at one time step, so
# that a cohort that never moves has a finite weight.
_MIN_RELATIVE_NOISE = 1e-4

# A negligible MSD, as a fraction of the largest measured one. It is added wherever an MSD of
# exactly zero would make a covariance singular.
_NEGLIGIBLE_FRACTION = 1e-9

# The limit on the iterations of non-negative least squares, for each column. It is well above
# SciPy's default, because neighbouring basis functions are nearly collinear.
_NNLS_ITERATIONS_PER_COLUMN = 100

# This is added to a divisor that may be exactly zero.
TINY = 1e-300


@dataclass(frozen=True)
class MsdFit:
    """The fitted weights, and the whitened linear model from which intervals are computed."""

    basis: Basis
    cohorts: list[Cohort]
    lags: Array  # every lag that some cohort reaches, in frames
    design: Array  # shape (n_data, n_columns); a column that may not be used is all zeros
    data: Array  # shape (n_data,): the cohorts' MSDs end to end, less a known noise, whitened
    weights: Array  # shape (n_columns,): those of the chosen candidate
    noise_offset: float  # 2 * sigma^2, whether given or fitted

    def per_column(self, per_function: Array) -> Array:
        """Turn values for each basis function into values for each column of the design matrix.

        The shape changes from (n_functions, n_values) to (n_values, n_columns). The noise and the
        unused columns get 0. The product of the result with `weights` is then the fitted value.
        """
        n_copies = len(self.weights) // len(per_function)
        for_noise = np.zeros_like(per_function[0])
        stacked = np.vstack([np.tile(per_function, (n_copies, 1)), for_noise])
        return stacked.T * self.design.any(axis=0)


class _Measurements(NamedTuple):
    """The cohorts' MSDs end to end, with what does not change between the iterations."""

    msd: Array  # shape (n_data,)
    cohort_index: Array  # shape (n_data,)
    step_fractions: Array  # shape (n_cohorts,): each cohort's fraction of all the steps
    negligible_msd: float


class _Candidate(NamedTuple):
    """A subset of the basis. Candidates sort by their number of parameters."""

    n_parameters: int
    functions: list[int]


def fit_msd(tracks: Tracks, noise: float | None, exposure: float | None) -> MsdFit:
    """Fit each cohort's MSD as its own level times one sum of basis functions, plus the noise.

    Parameters
    ----------
    tracks : Tracks
    noise : float or None
        The standard deviation of the localisation error, or None to fit it.
    exposure : float or None
        The fraction of a frame for which the shutter is open, or None if it is unknown.
    """
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)

    cohorts, time_step = split_into_cohorts(tracks)
    measured = _join_cohorts(cohorts)
    lags = time_step * np.unique(np.concatenate([cohort.lags for cohort in cohorts]))
    basis = Basis.for_lags(time_step, lags[-1])

    # The fit needs the basis at the measured lags, and the covariance needs it at every time step.
    measured_times = np.concatenate([cohort.times for cohort in cohorts])
    basis_at_data = _blurred_basis(basis, measured_times, exposure)
    most_steps = max(cohort.steps_per_track for cohort in cohorts)
    basis_at_every_step = _blurred_basis(basis, time_step * np.arange(most_steps + 1), exposure)

    if noise is None:
        known_offset = 0.0
        noise_column = np.ones(len(measured.msd))
    else:
        known_offset = 2 * noise**2
        noise_column = np.zeros(len(measured.msd))

    covariance = _rough_covariance(cohorts, measured, known_offset)
    levels, shared_msd = _initial_levels(cohorts, measured)
    for iteration in range(1, _MAX_ITERATIONS + 1):
        # Treating the levels as random effects, with a broad prior, marginalises over them.
        level_effects = _level_effects(measured, shared_msd, levels)
        cholesky = np.linalg.cholesky(covariance + level_effects @ level_effects.T)
        motion_columns = basis_at_data * levels[measured.cohort_index, None]
        design = solve_triangular(cholesky, np.c_[motion_columns, noise_column], lower=True)
        data = solve_triangular(cholesky, measured.msd - known_offset, lower=True)

        weights = _fit_best_candidate(design, data, basis)
        weights[DIFFUSION] += measured.negligible_msd / lags[-1]
        shared_msd = basis_at_data @ weights[:-1]
        noise_offset = known_offset + weights[-1]

        # The best linear prediction of the random effects gives the change in each level.
        weighted_residuals = solve_triangular(cholesky.T, data - design @ weights)
        level_change = 1 + level_effects.T @ weighted_residuals
        level_change = np.clip(level_change, 1 / _MAX_LEVEL_CHANGE, _MAX_LEVEL_CHANGE)
        level_change /= measured.step_fractions @ (levels * level_change)
        has_converged = np.abs(np.log(level_change)).max() < _LEVEL_TOLERANCE
        if has_converged and iteration >= _MIN_ITERATIONS:
            break

        levels *= level_change
        msd_at_every_step = basis_at_every_step @ weights[:-1]
        covariance = _fitted_covariance(cohorts, levels, msd_at_every_step, noise_offset)

    design[:, _needless_flat_power_laws(weights, basis)] = 0
    return MsdFit(basis, cohorts, lags, design, data, weights, noise_offset)


def solve_non_negative(design: Array, data: Array) -> tuple[Array, float]:
    """Return the least-squares weights, none of them negative, and their chi-squared."""
    # The columns differ by many orders of magnitude, so each is scaled to length 1.
    norms = np.sqrt(np.einsum("ij,ij->j", design, design)) + TINY
    max_iterations = _NNLS_ITERATIONS_PER_COLUMN * len(norms)
    scaled_weights, residual_norm = nnls(design / norms, data, maxiter=max_iterations)
    return scaled_weights / norms, residual_norm**2


def _join_cohorts(cohorts: list[Cohort]) -> _Measurements:
    msd = np.concatenate([cohort.msd for cohort in cohorts])
    n_lags = [len(cohort.lags) for cohort in cohorts]
    n_steps = np.array([cohort.n_steps for cohort in cohorts])
    scale = msd.max() if msd.any() else 1
    return _Measurements(
        msd=msd,
        cohort_index=np.repeat(np.arange(len(cohorts)), n_lags),
        step_fractions=n_steps / n_steps.sum(),
        negligible_msd=_NEGLIGIBLE_FRACTION * scale,
    )


def _blurred_basis(basis: Basis, times: Array, exposure: float | None) -> Array:
    """Return the basis as the camera sees it, with shape (n_times, n_columns - 1)."""
    exposures = (0, 1) if exposure is None else (exposure,)
    blurred = np.stack([blurred_msd(basis.msd, times, each) for each in exposures])

    # Blur would erase the constant. It is kept, because any offset above a known noise is motion.
    blurred[:, CONSTANT] = 1
    return blurred.reshape(-1, len(times)).T


def _rough_covariance(cohorts: list[Cohort], measured: _Measurements, known_offset: float) -> Array:
    """Return a diagonal covariance to start from, in which variance grows with the lag."""
    relative_errors = np.concatenate([np.sqrt(cohort.lags / cohort.n_steps) for cohort in cohorts])
    errors = relative_errors * (measured.msd + known_offset + measured.negligible_msd)
    return np.diag(errors**2)


def _initial_levels(cohorts: list[Cohort], measured: _Measurements) -> tuple[Array, Array]:
    """Return each cohort's level, judged by its first lag, and the data scaled to a level of 1."""
    first_msds = np.array([cohort.msd[0] for cohort in cohorts]) + measured.negligible_msd
    mean_first_msd = measured.step_fractions @ first_msds
    relative_msd = (measured.msd + measured.negligible_msd) / first_msds[measured.cohort_index]
    return first_msds / mean_first_msd, relative_msd * mean_first_msd


def _level_effects(measured: _Measurements, shared_msd: Array, levels: Array) -> Array:
    """Return the derivative of the model by each log level, with shape (n_data, n_cohorts)."""
    is_in_cohort = measured.cohort_index[:, None] == np.arange(len(levels))
    effects = is_in_cohort * shared_msd[:, None] * levels

    # The mean level is held at 1, so raising one level lowers them all in compensation.
    return effects - np.outer(effects.sum(axis=1), measured.step_fractions * levels)


def _fitted_covariance(
    cohorts: list[Cohort], levels: Array, msd_at_every_step: Array, noise_offset: float
) -> Array:
    """Return the covariance of all the data. Cohorts share no track, so it is block diagonal."""
    offset = noise_offset + _MIN_RELATIVE_NOISE * msd_at_every_step[1]
    blocks = []
    for cohort, level in zip(cohorts, levels, strict=True):
        blocks.append(cohort.covariance(level * msd_at_every_step, offset))
    return block_diag(*blocks)


def _candidates(basis: Basis, noise_is_known: bool) -> list[_Candidate]:
    """List the subsets of the basis among which the estimate is chosen, the simplest first.

    They are diffusion alone, any one function, one function with diffusion, and the whole basis.
    One function has two parameters: its weight, and its exponent or time constant.
    """
    all_but_constant = list(range(CONSTANT + 1, len(basis)))
    candidates = [_Candidate(1, [DIFFUSION]), _Candidate(_WHOLE_BASIS_PARAMETERS, all_but_constant)]
    for pair in basis.adjacent_pairs():
        candidates.append(_Candidate(2, pair))
        if DIFFUSION not in pair:
            candidates.append(_Candidate(3, [*pair, DIFFUSION]))

    # An unknown noise is a constant too, and could not be told from this one.
    if noise_is_known:
        candidates.append(_Candidate(2, [CONSTANT, DIFFUSION]))
        candidates.append(_Candidate(_WHOLE_BASIS_PARAMETERS, [CONSTANT, *all_but_constant]))
    return sorted(candidates)


def _fit_best_candidate(design: Array, data: Array, basis: Basis) -> Array:
    """Return the weights, shape (n_columns,), of the candidate with the least penalised misfit."""
    n_columns = design.shape[1]
    noise_column = n_columns - 1
    noise_is_known = not design[:, noise_column].any()
    _, least_chi_squared = solve_non_negative(design, data)

    best_score = np.inf
    for candidate in _candidates(basis, noise_is_known):
        # No subset fits better than all the columns do, and the penalties only grow from here.
        penalty = _PENALTY * candidate.n_parameters
        if least_chi_squared + penalty >= best_score:
            break

        columns = []
        for start_of_copy in range(0, noise_column, len(basis)):
            columns += [start_of_copy + function for function in candidate.functions]
        columns.append(noise_column)

        candidate_weights, chi_squared = solve_non_negative(design[:, columns], data)
        if chi_squared + penalty < best_score:
            best_score = chi_squared + penalty
            weights = np.zeros(n_columns)
            weights[columns] = candidate_weights
    return weights


def _needless_flat_power_laws(weights: Array, basis: Basis) -> Array:
    """Mark the columns of the power laws flatter than t^0.5 that the estimate does not call for.

    Blur hides nearly all of a very flat power law, so a large one would fit almost any data and
    would widen every confidence band. The flattest function in the estimate is kept, as is its
    flatter neighbour.
    """
    function = np.arange(len(weights)) % len(basis)  # The noise wraps round to CONSTANT.
    is_not_constant = function > CONSTANT
    flattest_used = function[(weights > 0) & is_not_constant].min()
    flattest_kept = min(flattest_used - 1, SQUARE_ROOT)
    return is_not_constant & (function < flattest_kept)
