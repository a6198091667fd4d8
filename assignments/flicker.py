"""Light from a spot

The data come from three experiments on molecules in a two-dimensional membrane. Every laser spot
has a Gaussian profile.

1. **Fluorescence correlation spectroscopy (FCS) of one Brownian species.** `counts` holds the
   number of photons detected from each of 64 spots in each of 2,000 intervals of 1 ms. Its shape is
   (64, 2000). The waist of each spot is 0.25 µm.
2. **Fluorescence recovery after photobleaching (FRAP) of another Brownian species.** Some of these
   molecules are immobile. `recovery` holds the signal after the bleaching flash, divided by the
   signal before the flash. It was measured at the `times`, in seconds. The waist of the spot is
   1 µm.
3. **FCS of four more samples, with spots of three sizes.** `curves` holds the autocorrelation
   curves. Its shape is (4, 3, 40), for the samples, the three `waists` in µm, and the 40 `lags` in
   seconds. Each sample is either fractional Brownian motion (FBM) or a mixture of two Brownian
   species.
"""

import numpy as np
from scipy.optimize import curve_fit

from tools.course.questions import asks

DT = 0.001  # s
N_TIMES = 2000
WAIST = 0.25  # µm
SIDE = 8  # µm, the side of the square membrane, which has periodic boundaries
SPACING = 1  # µm between the spots, which form a square grid
SPOTS_PER_SIDE = SIDE // SPACING


def _simulate_counts(n_molecules, diffusivity, rng):
    """Return the photon counts of the grid of spots, with shape (n_spots, N_TIMES)."""
    increments = rng.normal(0, np.sqrt(2 * diffusivity * DT), (2, N_TIMES, n_molecules))
    positions = increments.cumsum(axis=1) + rng.uniform(0, SIDE, (2, 1, n_molecules))

    # The spots are four waists apart, so only the nearest spot lights a molecule.
    nearest_spot = np.round(positions / SPACING)
    squared_distance = np.sum((positions - SPACING * nearest_spot) ** 2, axis=0)
    intensity = np.exp(-2 * squared_distance / WAIST**2)

    row, column = nearest_spot.astype(int) % SPOTS_PER_SIDE
    time_index = np.arange(N_TIMES)[:, None]
    signal = np.zeros((SPOTS_PER_SIDE, SPOTS_PER_SIDE, N_TIMES))
    np.add.at(signal, (row, column, time_index), intensity)

    brightness = rng.uniform(1, 4)
    return rng.poisson(brightness * signal.reshape(-1, N_TIMES))


def _simulate_curves(alpha, waists, lags, rng):
    """Return noisy FCS curves, with shape (n_waists, n_lags).

    If `alpha` is below 1 the sample is FBM. Otherwise it is two Brownian species that imitate FBM.
    """
    relative_area = (waists[:, None] / WAIST) ** 2
    diffusion_time = rng.uniform(0.005, 0.02)
    scaled_lags = lags / diffusion_time
    if alpha < 1:
        decay = 1 / (1 + scaled_lags**alpha / relative_area)
    else:
        contrast = rng.uniform(3, 5)
        fast_decay = 1 / (1 + scaled_lags * contrast / relative_area)
        slow_decay = 1 / (1 + scaled_lags * (1 / contrast) / relative_area)
        decay = (fast_decay + slow_decay) / 2

    noisy_decay = decay + rng.normal(0, 0.015, decay.shape)
    molecules_in_spot = rng.uniform(2, 10) * relative_area
    return noisy_decay / molecules_in_spot


def _recovery_curve(times, bleach_depth, half_time, immobile_fraction):
    still_bleached = immobile_fraction + (1 - immobile_fraction) / (1 + times / half_time)
    return 1 - bleach_depth * still_bleached


def draw(rng):
    times = np.linspace(0.02, 4, 200)
    lags = np.geomspace(2e-4, 0.5, 40)
    waists = np.array([0.18, 0.25, 0.4])

    bleach_depth = rng.uniform(0.3, 0.5)
    half_time = rng.uniform(0.2, 0.8)
    immobile_fraction = rng.uniform(0.1, 0.5)
    exact_recovery = _recovery_curve(times, bleach_depth, half_time, immobile_fraction)

    # There is always one mixture and one FBM. The other two samples can be either.
    fbm_alpha = rng.uniform(0.5, 0.8)
    other_alphas = rng.choice([1, 1, 0.55, 0.7], 2)
    alphas = rng.permutation([1, fbm_alpha, *other_alphas])

    n_molecules = rng.integers(150, 500)
    diffusivity = rng.uniform(0.5, 3)
    counts = _simulate_counts(n_molecules, diffusivity, rng)
    recovery = exact_recovery + rng.normal(0, 0.003, len(times))
    curves = [_simulate_curves(alpha, waists, lags, rng) for alpha in alphas]
    return {
        "counts": counts,
        "times": times,
        "recovery": recovery,
        "waists": waists,
        "lags": lags,
        "curves": np.array(curves),
        "true_alphas": alphas,
    }


@asks(fraction=0.005)
def correlations(counts):
    """Compute the normalised autocorrelation $G$ of `counts`. Use one mean count for all spots and
    times, average over all spots and times, and do not apply any correction. Think about why $G$
    is so much larger at a lag of 0 than at 1 ms; you do not need to write down the reason.

    Give three numbers: $G$ at lags of 0, 1 and 10 ms."""
    fluctuations = counts / counts.mean() - 1
    values = []
    for lag in (0, 1, 10):
        products = fluctuations[:, lag:] * fluctuations[:, : N_TIMES - lag]
        values.append(products.mean())
    return values


def _fit_normal_diffusion(counts):
    """Return the mean number of molecules in a spot, N, and the diffusion time.

    For normal diffusion, 1 / G = N (1 + lag / diffusion time) is a straight line in the lag.
    """
    _, at_1_ms, at_10_ms = correlations(counts)
    slope, n_molecules = np.polyfit([DT, 10 * DT], [1 / at_1_ms, 1 / at_10_ms], 1)
    return n_molecules, n_molecules / slope


@asks(fraction=0.01)
def density(counts):
    """Find the FCS curve of normal diffusion that passes exactly through your values of $G$ at 1 ms
    and 10 ms. Use this curve to compute the density of the molecules, in molecules per µm²."""
    n_molecules, _ = _fit_normal_diffusion(counts)
    return n_molecules / (np.pi * WAIST**2)


@asks(fraction=0.01)
def diffusivity(counts):
    """Use the same curve to compute the diffusion coefficient $D$, in µm²/s."""
    _, diffusion_time = _fit_normal_diffusion(counts)
    return WAIST**2 / (4 * diffusion_time)


@asks(within=0.015)
def immobile(times, recovery):
    """Use `times` and `recovery` to estimate the fraction of the molecules that are immobile, as a
    number from 0 to 1. Note that the recovery is not complete at the end of the measurement."""
    parameters, _ = curve_fit(_recovery_curve, times, recovery, p0=[0.4, 0.5, 0.3])
    _, _, immobile_fraction = parameters
    return immobile_fraction


@asks(within=0.07)
def alphas(true_alphas):
    """Suppose that you could track the molecules in the four samples of `curves`. What exponent
    would the MSD of each sample have? Give four numbers, in the order of the samples."""
    return true_alphas
