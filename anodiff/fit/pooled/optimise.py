"""Maximise the objective of a `Mixture`: its log-likelihood, with weak priors.

The mixture has a few components, which differ in the variance of the motion (`mixture.py`). Its
gradient is exact. `maximise` uses the quasi-Newton method L-BFGS-B, from an `initial_guess` or from
an earlier fit. For a large data set, `maximise_by_newton` continues from the fit of a sample.

The data determine some parameters far more closely than others. So every function here works in
*scaled* parameters: each is divided by an approximation to its standard error. The
curvature of the objective is then near 1 in all directions, and the optimiser needs few steps.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear, minimize

from anodiff.fit.pooled.components import Parameters
from anodiff.fit.pooled.mixture import Evaluation, Mixture
from anodiff.fit.pooled.table import MAX_NOISE_LEVEL
from anodiff.utils.validation import Array

# The initial guess. These values were simply chosen, and mainly affect the number of iterations.
_N_TRIAL_LEVELS = 20  # noise levels that each track is tried at
_COMPONENT_QUANTILES = (0.03, 0.99)  # of the tracks' own variances: the slowest and fastest start
_NOISE_QUANTILE = 0.4  # of the tracks' own total powers
_NOISE_FRACTION = 0.7  # of that power is taken to be noise
_INITIAL_DISPERSION = 0.02

# If the start leaves less than this fraction of the tracks as inliers, it is improved first.
_MIN_INLIER_FRACTION = 0.9

# L-BFGS-B stops when an iteration gains less than this in log-likelihood, or the scaled gradient
# is below the next value. Both are far below the 0.5 that one standard error costs.
_TOLERANCE = 3e-3
_GRADIENT_TOLERANCE = 0.02
_MAX_ITERATIONS = 300
# It remembers more steps than there are parameters, and so can learn the whole Hessian.
_MEMORY = 30
# SciPy's tolerance is relative to the cost. Adding this offset to the cost makes it absolute.
_COST_OFFSET = 1e4

_MAX_NEWTON_STEPS = 12
# Newton's method stops when a step promises less than this gain, or one standard error.
_NEWTON_TOLERANCE = 0.5
# Added to the scaled Hessian's diagonal, to hold back what the sample could not determine.
_NEWTON_DAMPING = 0.1

# The step of the finite differences, in scaled parameters. The gradient is exact, so it is tiny.
DIFFERENCE_STEP = 1e-3
# Smaller eigenvalues of the scaled Hessian are raised to this, to make it positive definite.
_MIN_CURVATURE = 1e-9


def initial_guess(model: Mixture, shape: Array) -> Parameters:
    """Spread the components over the variances that the tracks would have if fitted one by one."""
    table = model.table
    shape_weights = table.shape_weights(shape)[0]
    log_powers, levels = _fit_each_track(model, shape_weights)

    zeros = model.unpack(np.zeros(len(model.limits)))
    n_components = len(zeros.weights)
    component_powers = np.quantile(log_powers, np.linspace(*_COMPONENT_QUANTILES, n_components))
    total_power = np.exp(np.quantile(log_powers + levels, [_NOISE_QUANTILE]))
    return zeros._replace(
        shape=shape,
        noise_variance=_NOISE_FRACTION * total_power,
        log_variances=component_powers - shape_weights @ table.log_equivalent_noise,
        dispersion=np.array([_INITIAL_DISPERSION]),
        weights=np.ones(n_components),
    )


def _fit_each_track(model: Mixture, shape_weights: Array) -> tuple[Array, Array]:
    """Return the log of the motion's power, and the noise level, that fit each track best.

    Powers are taken at the highest frequency, and the level is log(total power / motion's power).
    """
    table = model.table
    levels = np.linspace(0, MAX_NOISE_LEVEL**0.5, _N_TRIAL_LEVELS) ** 2
    longest_exposure = np.eye(len(table.exposures))[0]
    signal_weights = np.kron(shape_weights, longest_exposure)
    column_weights = np.kron(signal_weights[:, None], table.level_weights(levels).T)

    # At each level, the best power is Q / n. The arrays have shape (n_tracks, n_trial_levels).
    n_data = np.maximum(model.n_data, 1)[:, None]
    squares = np.exp(table.log_squares @ column_weights).sum(axis=0)
    log_powers = np.log(squares / n_data)
    log_dets = table.pooled.sum_by_track(table.log_dets @ column_weights)
    deviances = n_data * log_powers + log_dets

    # Adding the level favours less noise, where a short track cannot tell.
    best = (deviances + levels).argmin(axis=1)
    return log_powers[np.arange(model.n_tracks), best], levels[best]


def maximise(model: Mixture, start: Parameters, tolerance: float = _TOLERANCE) -> Evaluation:
    """Maximise the objective by L-BFGS-B. `start` may come from the fit of another table."""
    start = start._replace(weights=start.weights / start.weights.sum())
    initial = model.evaluate(model.clip(np.concatenate(start)))

    # An outlier adds nothing to the gradient. A poor start can make outliers of long tracks, and
    # the optimiser would then never move towards them. A fit that allows no outliers does.
    if initial.responsibilities.sum() < _MIN_INLIER_FRACTION * model.n_tracks:
        without_outliers = maximise(Mixture(model.table, model.camera), initial.parameters)
        initial = better_of(initial, model.evaluate(np.concatenate(without_outliers.parameters)))

    origin = np.concatenate(initial.parameters)
    scale = approximate_errors(model, initial)
    best = initial

    def cost_and_gradient(scaled: Array) -> tuple[float, Array]:
        nonlocal best
        trial = model.evaluate(model.clip(origin + scaled * scale)) if scaled.any() else initial
        best = better_of(best, trial)
        return initial.objective + _COST_OFFSET - trial.objective, -trial.gradient * scale

    result = minimize(
        cost_and_gradient,
        np.zeros_like(origin),
        method="L-BFGS-B",
        jac=True,
        bounds=(model.limits - origin[:, None]) / scale[:, None],
        options={
            "maxcor": _MEMORY,
            "maxiter": _MAX_ITERATIONS,
            "gtol": _GRADIENT_TOLERANCE,
            "ftol": tolerance / _COST_OFFSET,
        },
    )
    return best._replace(converged=result.nit < _MAX_ITERATIONS)


def better_of(first: Evaluation, second: Evaluation) -> Evaluation:
    """Return the evaluation with the higher objective, or the first if they are equal."""
    return second if second.objective > first.objective else first


def maximise_by_newton(model: Mixture, sample: Mixture, sample_fit: Evaluation) -> Evaluation:
    """Maximise the objective of many tracks, starting from the optimum for a sample of them.

    Each evaluation of `model` is expensive. The sample's Hessian, scaled up to the number of
    tracks, is cheap and accurate enough that Newton's method needs only a few.
    """
    free = np.flatnonzero(model.limits[:, 0] < model.limits[:, 1])
    scale = approximate_errors(sample, sample_fit)[free]
    sample_hessian = estimate_curvature(sample, sample_fit, free).hessian
    damped = sample_hessian + _NEWTON_DAMPING * np.eye(len(free))
    cholesky = np.linalg.cholesky(model.n_tracks / sample.n_tracks * damped)

    best = model.evaluate(model.clip(np.concatenate(sample_fit.parameters)))
    for _ in range(_MAX_NEWTON_STEPS):
        vector = np.concatenate(best.parameters)
        gradient = best.gradient[free] * scale
        bounds = (model.limits[free].T - vector[free]) / scale

        # With H = L L', the Newton step within bounds minimises |L' step - L⁻¹ gradient|.
        step = lsq_linear(cholesky.T, np.linalg.solve(cholesky, gradient), bounds).x
        expected_gain = step @ gradient / 2
        if expected_gain < _NEWTON_TOLERANCE:
            break

        vector[free] += step * scale
        trial = model.evaluate(model.clip(vector))
        if trial.objective > best.objective:
            best = trial
        else:
            cholesky = 2 * cholesky  # The next step is then a quarter as long.
    return best


class Curvature(NamedTuple):
    """The result of `estimate_curvature`."""

    hessian: Array  # (n_free, n_free): of minus the objective, in scaled parameters
    displaced: list[Evaluation]  # with each free parameter in turn raised by `DIFFERENCE_STEP`


def estimate_curvature(model: Mixture, fit: Evaluation, free: Array) -> Curvature:
    """Estimate the Hessian by finite differences of the gradient. It is made positive definite.

    `free` indexes the parameters to vary. The displaced evaluations are returned too, because
    they give the derivatives of other quantities at no further cost.
    """
    optimum = np.concatenate(fit.parameters)
    scale = approximate_errors(model, fit)
    offsets = np.diag(DIFFERENCE_STEP * scale)[free]
    displaced = [model.evaluate(optimum + offset) for offset in offsets]

    gradient_changes = np.array([fit.gradient - other.gradient for other in displaced])
    scaled_changes = (gradient_changes * scale)[:, free]
    symmetric = (scaled_changes + scaled_changes.T) / (2 * DIFFERENCE_STEP)

    eigenvalues, eigenvectors = np.linalg.eigh(symmetric)
    hessian = (eigenvectors * eigenvalues.clip(_MIN_CURVATURE)) @ eigenvectors.T
    return Curvature(hessian, displaced)


def approximate_errors(model: Mixture, fit: Evaluation) -> Array:
    """Approximate each parameter's standard error, from the diagonal of the Fisher information.

    The errors only scale the parameters, so their order of magnitude is enough. The divisors
    below are round numbers of about the right size.
    """
    table = model.table
    parameters = fit.parameters
    n_tracks = model.n_tracks
    dim = table.pooled.dim

    # For each component: its number of steps, and its powers as `components.py` defines them.
    n_steps = model.n_data @ fit.responsibilities + 1
    shape_weights = table.shape_weights(parameters.shape)[0]
    motion = np.exp(parameters.log_variances + shape_weights @ table.log_equivalent_noise)
    unblurred = motion * np.expm1(shape_weights @ table.log_unblurred_ratio)
    total = motion + parameters.exposure_reduction * unblurred + parameters.noise_variance

    # A parameter's information is about the number of steps, times the square of its effect on
    # the logarithm of the total power.
    of_reduction = n_steps @ (unblurred / total) ** 2 / 10
    of_noise = n_steps @ total**-2 / 10
    of_log_noise = np.sum(n_steps * (parameters.noise_variance / total) ** 2 / 10)

    # The motion dominates the slow modes, and this is about the fraction of such modes.
    visible_fraction = (motion / total) ** 0.5
    of_log_motion = n_steps @ visible_fraction / 8

    # The observed variance of the tracks' scales is the dispersion plus their sampling variance.
    observed_dispersion = parameters.dispersion[0] + 2 * n_tracks / n_steps.sum()

    information = Parameters(
        shape=np.full(len(parameters.shape), n_steps.sum() / 100),
        exposure_reduction=np.array([of_reduction]),
        noise_variance=np.array([of_noise]),
        log_noise_by_axis=np.full(dim, of_log_noise / dim),
        log_variances=n_steps / 8 * visible_fraction,
        log_motion_by_axis=np.full(dim, of_log_motion / dim),
        dispersion=np.array([n_tracks / 4 / observed_dispersion**2]),
        weights=n_tracks / (parameters.weights + 0.05) / 2,
    )
    # Adding 1 keeps every error below 1, even where the data say nothing.
    return (np.concatenate(information) + model.prior_precisions + 1) ** -0.5
