"""Likelihoods of the two Gaussian models, FBM and SBM, as inputs to the network."""

from functools import cache

import numpy as np

from anodiff.fit.likelihood.sine import mode_variances, noise_spectrum, sine_transform
from anodiff.models.theory import ALPHA_GRID, fgn_acvf
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

MAX_STEPS = 1024
N_CURVES = 5
_NOISE = np.array([0, 0.02, 0.1, 0.22, 0.35, 0.5, 0.7, 1, 1.5, 2.5])
_BENCHMARK_NOISE = np.isin(_NOISE, (0.1, 0.5, 1))
_N_BINS, _N_COARSE = 128, 8
# Bins of frequency are even in its cube root, so that the lowest waves are kept apart.
_ROOT = 3


def gaussian_evidence(steps: Array, n_steps: Array) -> tuple[Array, Array]:
    """Weigh FBM and SBM at each exponent, for padded steps of shape (n_tracks, dim, length).

    Returns five curves of log-evidence per track (FBM with the benchmark's noise, with any
    noise, and blurred; SBM with the benchmark's noise, and with any), and a summary of each
    coordinate: its spectrum, its likely noise, and how well each model fits it.
    """
    (n_tracks, dim, length), n = steps.shape, n_steps.astype(np.float32)[:, None, None]
    power, counts = _binned_power(steps, n_steps)
    precision, log_variance = _fbm_tables()
    gain, weight, cumulative_log = _sbm_tables()
    used = counts.any(axis=0)  # short tracks leave most bins empty
    of_fbm = power.reshape(-1, _N_BINS)[:, used] @ precision[used]
    of_sbm = _innovation_squares(steps.reshape(-1, length), n_steps.repeat(dim), gain, weight)
    sharp, blurred = _log_likelihoods(of_fbm, counts[:, used] @ log_variance[used], n)
    (scaled,) = _log_likelihoods(of_sbm, cumulative_log[n_steps - 1], n)
    any_noise = np.stack([_log_mean_exp(fit) for fit in (sharp, blurred, scaled)], axis=2)
    usual_noise = [_log_mean_exp(fit[:, :, _BENCHMARK_NOISE]) for fit in (sharp, scaled)]
    curves = [usual_noise[0], any_noise[:, :, 0], any_noise[:, :, 1]]
    curves += [usual_noise[1], any_noise[:, :, 2]]
    evidence = np.stack(curves, axis=2).sum(axis=1)

    best, by_noise = any_noise.max(axis=-1), sharp.max(axis=-1)
    coarse = power.reshape(n_tracks, dim, _N_COARSE, -1).sum(axis=-1)
    n_coarse = counts.reshape(-1, 1, _N_COARSE, _N_BINS // _N_COARSE).sum(axis=-1)
    summary = [
        np.log((coarse + 1e-4) / (n_coarse + 1e-4)) / 3,
        np.log1p(by_noise.max(axis=-1, keepdims=True) - by_noise) / 2,
        np.arcsinh(best - best[..., :1])[..., 1:] / 2,
        np.arcsinh(2 * best[..., :1] / n),
    ]
    return evidence - evidence.max(axis=(1, 2), keepdims=True), np.concatenate(summary, axis=-1)


def _log_likelihoods(squares: Array, log_det: Array, n: Array) -> Array:
    """Overwrite the squares with the log-likelihood, by model, track, axis, noise and exponent."""
    fit = squares.reshape(len(n), -1, squares.shape[-1])
    fit /= n
    fit += 1e-12
    np.log(fit, out=fit)
    fit *= -0.5 * n
    fit -= 0.5 * log_det[:, None]
    return np.moveaxis(fit.reshape(*fit.shape[:2], -1, len(_NOISE), len(ALPHA_GRID)), 2, 0)


def _log_mean_exp(fit: Array) -> Array:
    # SciPy's logsumexp takes several times as long, which would double the cost of a short track.
    fit = np.moveaxis(fit, 2, 0).copy()  # the noise goes first, where NumPy reduces quickest
    fit -= (top := fit.max(axis=0))
    return np.log(np.exp(np.maximum(fit, -60, out=fit), out=fit).mean(axis=0)) + top


def _binned_power(steps: Array, n_steps: Array) -> tuple[Array, Array]:
    """Sum the squared sine coefficients, and count them, in fixed bins of frequency."""
    power = np.zeros((*steps.shape[:2], _N_BINS), np.float32)
    counts = np.zeros((len(steps), _N_BINS), np.float32)
    for n in np.unique(n_steps):
        rows = np.flatnonzero(n_steps == n)
        bins, starts, sizes = _bins(int(n))
        squared = sine_transform(steps[rows, :, :n]) ** 2
        power[rows[:, None], :, bins] = np.add.reduceat(squared, starts, axis=-1).swapaxes(1, 2)
        counts[rows[:, None], bins] = sizes
    return power, counts


@cache
def _bins(n: int) -> tuple[Array, Array, Array]:
    index = (_N_BINS * (np.arange(1, n + 1) / (n + 1)) ** (1 / _ROOT)).astype(int)
    return np.unique(index, return_index=True, return_counts=True)


@cache
def _fbm_tables() -> tuple[Array, Array]:
    """Tabulate each bin's variance by exposure (0, 1), noise and exponent."""
    n = 2**14 - 1
    centres = np.maximum(np.rint((n + 1) * ((np.arange(_N_BINS) + 0.5) / _N_BINS) ** _ROOT), 1)
    modes = centres.astype(int)
    hurst = np.minimum(ALPHA_GRID, 1.99) / 2
    # The benchmark measures noise against the steps' spread about their own mean.
    spread = 1 - 1000.0 ** (2 * hurst - 2)
    acvf = np.array([fgn_acvf(hurst, n, exposure=exposure) for exposure in (0, 1)])
    signal = mode_variances(acvf, modes) / spread[:, None]
    variance = signal[:, None] + _NOISE[:, None, None] ** 2 * noise_spectrum(n, modes)
    variance = np.ascontiguousarray(variance.reshape(-1, _N_BINS).T, dtype=np.float32)
    return 1 / variance, np.log(variance)


@cache
def _sbm_tables() -> tuple[Array, Array, Array]:
    """Run the part of a Kalman filter that does not depend on the data."""
    clock = np.arange(1.0, MAX_STEPS + 2)[:, None] ** ALPHA_GRID
    signal = np.diff(clock, axis=0) * 999 / (clock[999] - 1)
    noise_variance = _NOISE[:, None] ** 2
    variance = signal[:, None] + 2 * noise_variance
    gain = np.zeros_like(variance)
    for t in range(1, MAX_STEPS):
        gain[t] = noise_variance / variance[t - 1]
        variance[t] -= noise_variance * gain[t]
    tables = gain, 1 / variance, np.log(variance).cumsum(axis=0)
    gain, weight, log_det = (table.reshape(MAX_STEPS, -1).astype(np.float32) for table in tables)
    return gain, weight, log_det


@compiled()
def _innovation_squares(steps: Array, n_steps: Array, gain: Array, weight: Array) -> Array:
    total = np.zeros((len(steps), gain.shape[1]), np.float32)
    innovation = np.zeros_like(total)
    for first in range(0, steps.shape[1], 32):  # a slab of the tables stays in the cache
        for row in range(len(steps)):
            for t in range(first, min(first + 32, n_steps[row])):
                step = steps[row, t] + np.float32(1e-12)  # keeps clear of slow subnormal numbers
                for j in range(gain.shape[1]):
                    value = step + gain[t, j] * innovation[row, j]
                    innovation[row, j] = value
                    total[row, j] += weight[t, j] * value * value
    return total
