"""The likelihoods of the two Gaussian models, FBM and SBM, as inputs to the network.

These two models have a tractable likelihood, so the network need not learn it. For each axis of a
track, it is computed at 40 exponents and 10 noise levels. The scale of the steps is profiled out:

    log L = -(n / 2) log(Q / n) - (1 / 2) log det C,    Q = x' C⁻¹ x.

For FBM, Q comes from Whittle's approximation, which treats the coefficients of the sine transform
as independent. For SBM, C is tridiagonal, and Q comes from the innovations of a Kalman filter.
Averaging L over the noise levels gives the *evidence* (the marginal likelihood) of each exponent.
"""

from functools import cache

import numpy as np

from anodiff.fit.likelihood.sine import mode_variances, noise_spectrum, sine_transform
from anodiff.models.theory import ALPHA_GRID, fgn_acvf
from anodiff.utils.compiled import compiled
from anodiff.utils.validation import Array

MAX_STEPS = 1024  # the length of the longest training tracks
N_CURVES = 5  # see `gaussian_evidence`

# The noise levels, in units of one step. Three of them are those of the AnDi benchmark.
_NOISE_LEVELS = np.array([0, 0.02, 0.1, 0.22, 0.35, 0.5, 0.7, 1, 1.5, 2.5])
_IS_BENCHMARK_NOISE = np.isin(_NOISE_LEVELS, (0.1, 0.5, 1))
_BENCHMARK_LENGTH = 1000  # the benchmark scales each track by the steps of this many points

# The spectrum is summed in bins, which are evenly spaced in the cube root of the frequency. That
# keeps the lowest frequencies apart.
N_BINS = 128
_BIN_POWER = 3
N_COARSE_BINS = 8  # for the summary of the spectrum


def gaussian_evidence(steps: Array, n_steps: Array) -> tuple[Array, Array]:
    """Compute the evidence for FBM and SBM, from padded steps of shape (n_tracks, dim, length).

    Returns
    -------
    evidence : ndarray, shape (n_tracks, N_CURVES, n_exponents)
        The log-evidence, relative to the track's best. The five curves are for FBM with the
        benchmark's noise, with any noise, and with blur; and for SBM with the benchmark's noise,
        and with any noise.
    summary : ndarray, shape (n_tracks, dim, 21)
        For each axis: its coarse spectrum, the support for each noise level, and how well each
        model fits.
    """
    n = n_steps.astype(np.float32)[:, None, None]
    power, counts = _binned_power(steps, n_steps)
    sharp_fbm, blurred_fbm = _fbm_log_likelihoods(power, counts, n)
    sbm = _sbm_log_likelihoods(steps, n_steps, n)

    any_noise = np.stack([_average_over_noise(each) for each in (sharp_fbm, blurred_fbm, sbm)], 2)
    curves = [
        _average_over_noise(sharp_fbm[:, :, _IS_BENCHMARK_NOISE]),
        any_noise[:, :, 0],
        any_noise[:, :, 1],
        _average_over_noise(sbm[:, :, _IS_BENCHMARK_NOISE]),
        any_noise[:, :, 2],
    ]
    evidence = np.stack(curves, axis=2).sum(axis=1)  # the axes are independent
    evidence -= evidence.max(axis=(1, 2), keepdims=True)

    best_by_model = any_noise.max(axis=-1)
    best_by_noise = sharp_fbm.max(axis=-1)
    best_of_fbm = best_by_model[..., :1]
    summary = [
        _coarse_log_spectrum(power, counts) / 3,
        np.log1p(best_by_noise.max(axis=-1, keepdims=True) - best_by_noise) / 2,
        np.arcsinh(best_by_model[..., 1:] - best_of_fbm) / 2,
        np.arcsinh(2 * best_of_fbm / n),
    ]
    return evidence, np.concatenate(summary, axis=-1)


def _fbm_log_likelihoods(power: Array, counts: Array, n: Array) -> Array:
    """Return FBM's log-likelihoods, as (exposure of 0 or 1, track, axis, noise, exponent)."""
    precisions, log_variances = _fbm_tables()
    is_used = counts.any(axis=0)  # short tracks leave most bins empty
    quadratic_forms = power.reshape(-1, N_BINS)[:, is_used] @ precisions[is_used]
    log_dets = counts[:, is_used] @ log_variances[is_used]
    return _profile_log_likelihoods(quadratic_forms, log_dets, n)


def _sbm_log_likelihoods(steps: Array, n_steps: Array, n: Array) -> Array:
    """Return SBM's log-likelihoods, with the axes (track, axis, noise, exponent)."""
    _, dim, length = steps.shape
    gains, precisions, log_dets = _sbm_tables()
    series = steps.reshape(-1, length)
    quadratic_forms = _innovation_squares(series, n_steps.repeat(dim), gains, precisions)
    return _profile_log_likelihoods(quadratic_forms, log_dets[n_steps - 1], n)[0]


def _profile_log_likelihoods(quadratic_forms: Array, log_dets: Array, n: Array) -> Array:
    """Apply the formula of the module's docstring. For speed, it overwrites `quadratic_forms`.

    The result has the axes (exposure, track, axis, noise, exponent).
    """
    values = quadratic_forms.reshape(len(n), -1, quadratic_forms.shape[-1])
    values /= n
    values += 1e-12
    np.log(values, out=values)
    values *= -0.5 * n
    values -= 0.5 * log_dets[:, None]

    n_tracks, dim, _ = values.shape
    values = values.reshape(n_tracks, dim, -1, len(_NOISE_LEVELS), len(ALPHA_GRID))
    return np.moveaxis(values, 2, 0)


def _average_over_noise(log_likelihoods: Array) -> Array:
    """Return the logarithm of the mean likelihood over the noise levels, which are the third axis.

    SciPy's logsumexp takes several times as long, which would double the cost of a short track.
    """
    values = np.moveaxis(log_likelihoods, 2, 0).copy()  # NumPy reduces the first axis fastest
    largest = values.max(axis=0)
    values -= largest
    np.maximum(values, -60, out=values)  # avoids slow subnormal numbers
    np.exp(values, out=values)
    return np.log(values.mean(axis=0)) + largest


def _binned_power(steps: Array, n_steps: Array) -> tuple[Array, Array]:
    """Sum the squared sine coefficients in each bin, as (track, axis, bin), and count them."""
    n_tracks, dim, _ = steps.shape
    power = np.zeros((n_tracks, dim, N_BINS), np.float32)
    counts = np.zeros((n_tracks, N_BINS), np.float32)
    for n in np.unique(n_steps):
        rows = np.flatnonzero(n_steps == n)
        bins, first_modes, n_modes = _bins(int(n))
        squares = sine_transform(steps[rows, :, :n]) ** 2
        sums = np.add.reduceat(squares, first_modes, axis=-1)
        power[rows[:, None], :, bins] = sums.swapaxes(1, 2)
        counts[rows[:, None], bins] = n_modes
    return power, counts


def _coarse_log_spectrum(power: Array, counts: Array) -> Array:
    n_tracks, dim, _ = power.shape
    coarse_power = power.reshape(n_tracks, dim, N_COARSE_BINS, -1).sum(axis=-1)
    coarse_counts = counts.reshape(n_tracks, 1, N_COARSE_BINS, -1).sum(axis=-1)
    return np.log((coarse_power + 1e-4) / (coarse_counts + 1e-4))


@cache
def _bins(n_steps: int) -> tuple[Array, Array, Array]:
    """Return the bins that a track's modes fall into, each bin's first mode, and their numbers."""
    frequencies = np.arange(1, n_steps + 1) / (n_steps + 1)
    bin_of_mode = (N_BINS * frequencies ** (1 / _BIN_POWER)).astype(int)
    return np.unique(bin_of_mode, return_index=True, return_counts=True)


@cache
def _fbm_tables() -> tuple[Array, Array]:
    """Return the precisions and the log-variances, as (bin, exposure × noise × exponent)."""
    n_steps = 2**14 - 1  # so long a track has a mode near the centre of every bin
    centres = ((np.arange(N_BINS) + 0.5) / N_BINS) ** _BIN_POWER
    modes = np.maximum(np.rint((n_steps + 1) * centres), 1).astype(int)

    hurst = np.minimum(ALPHA_GRID, 1.99) / 2
    acvf = np.array([fgn_acvf(hurst, n_steps, exposure=exposure) for exposure in (0, 1)])
    # The benchmark measures noise against the variance of the steps about their own mean.
    sample_variance = 1 - float(_BENCHMARK_LENGTH) ** (2 * hurst - 2)
    of_motion = mode_variances(acvf, modes) / sample_variance[:, None]
    of_noise = _NOISE_LEVELS[:, None, None] ** 2 * noise_spectrum(n_steps, modes)

    variances = (of_motion[:, None] + of_noise).reshape(-1, N_BINS).T
    variances = np.ascontiguousarray(variances, dtype=np.float32)
    return 1 / variances, np.log(variances)


@cache
def _sbm_tables() -> tuple[Array, Array, Array]:
    """Run the part of the Kalman filter that does not depend on the data.

    Returns the gains, the precisions of the innovations, and log det C for a track that ends at
    each step. All three have the axes (step, noise × exponent).
    """
    clock = np.arange(1.0, MAX_STEPS + 2)[:, None] ** ALPHA_GRID
    n_steps = _BENCHMARK_LENGTH - 1
    step_variances = np.diff(clock, axis=0) * n_steps / (clock[n_steps] - 1)
    noise_variances = _NOISE_LEVELS[:, None] ** 2

    variances = step_variances[:, None] + 2 * noise_variances
    gains = np.zeros_like(variances)
    for t in range(1, MAX_STEPS):
        gains[t] = noise_variances / variances[t - 1]
        variances[t] -= noise_variances * gains[t]

    def flattened(table: Array) -> Array:
        return table.reshape(MAX_STEPS, -1).astype(np.float32)

    return flattened(gains), flattened(1 / variances), flattened(np.log(variances).cumsum(axis=0))


@compiled()
def _innovation_squares(steps: Array, n_steps: Array, gains: Array, precisions: Array) -> Array:
    """Return Q for each series of steps and each hypothesis, from the Kalman filter."""
    n_hypotheses = gains.shape[1]
    totals = np.zeros((len(steps), n_hypotheses), np.float32)
    innovations = np.zeros_like(totals)
    chunk = 32  # so many rows of the tables stay in the processor's cache
    for first in range(0, steps.shape[1], chunk):
        for row in range(len(steps)):
            for t in range(first, min(first + chunk, n_steps[row])):
                step = steps[row, t] + np.float32(1e-12)  # avoids slow subnormal numbers
                for j in range(n_hypotheses):
                    innovation = step + gains[t, j] * innovations[row, j]
                    innovations[row, j] = innovation
                    totals[row, j] += precisions[t, j] * innovation * innovation
    return totals
