"""Parameters and simulations for ATTM, CTRW, SBM and the Lévy walk.

The pooled likelihood of `anodiff.fit.pooled` assumes Gaussian steps whose statistics do not change
with time. None of these four models has such steps, so their parameters come from elsewhere:

- The exponent α comes from `anodiff.fit.sbm` for SBM, and from `anodiff.fit.network` for the rest.
- The generalised diffusion coefficient K of the ensemble's MSD, 2 · dim · K · t^α, comes from the
  method of moments. The clock t starts with each track.
- The localisation error comes from a fit of the *proxy*: the stationary Gaussian motion whose steps
  are correlated as the model's are.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ESTIMATE_COLUMNS, parameter_table
from anodiff.fit.pooled.gaussian import GaussianFit
from anodiff.fit.predictive import observe_paths, simulate_paths, template_tracks
from anodiff.models.anomalous import simulate
from anodiff.models.camera import observe
from anodiff.models.theory import ALPHA_RANGES
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

PROXY_MOTIONS = {"attm": "brownian", "ctrw": "brownian", "lw": "fbm", "sbm": "brownian"}

# The clock's age at a track's first point, in time steps: half an exposure, and a short wait.
FIRST_AGE = 0.75
# The proxy's localisation error absorbs its mismatch with the model at short times, so the
# interval of that error is widened by this fraction on each side.
NOISE_MARGIN = 0.2

# An estimate, and the lower and upper ends of its interval, lie on these sides of the estimate.
_SIDES = np.array([0, -1, 1])


class _Setting(NamedTuple):
    """What a simulation needs to know, but the fit does not estimate."""

    age: int  # the time steps that pass before a track's first point
    exposure: float
    substeps: int  # the model's shortest waits or flights in one time step


def exponent_interval(model: str, estimate: float, standard_error: float) -> Array:
    """Return the exponent and the ends of its 95 % interval, within the range of the model."""
    lowest, highest, _ = ALPHA_RANGES[model]
    # The limits themselves are left out, because the simulators cannot all reach them.
    return np.clip(estimate + Z_95 * standard_error * _SIDES, lowest + 0.02, highest - 0.01)


def non_stationary_parameters(model: str, alphas: Array, proxy: GaussianFit) -> pd.DataFrame:
    """Return the table of α, K and the localisation error.

    `alphas` holds the exponent and the two ends of its interval.
    """
    tracks = proxy.pooled.tracks
    time_step = proxy.pooled.time_step

    # The MSD along one axis after one time step. The rows are its estimate and the ends of its
    # interval, and the columns belong to the three exponents.
    if model == "lw":
        first_msd = np.array(proxy.msd_at(time_step))[:, None] / proxy.dim
    else:
        first_msd = np.column_stack([_ageing_msd(tracks, time_step, alpha) for alpha in alphas])
    duration = time_step * tracks.calibration.interval
    diffusivities = first_msd / 2 / duration**alphas

    noise = proxy.parameters.loc["noise", ESTIMATE_COLUMNS].to_numpy(float)
    if proxy.camera.noise is None:
        noise = noise * (1 + NOISE_MARGIN * _SIDES)

    estimates = {
        "alpha": alphas,
        "diffusivity": (diffusivities[0, 0], diffusivities.min(), diffusivities.max()),
        "noise": noise,
    }
    return parameter_table(estimates, tracks.calibration)


def _ageing_msd(tracks: Tracks, time_step: int, alpha: float) -> Array:
    """Estimate c in MSD = c t^α along one axis, with t in time steps, for uncorrelated steps.

    The true step at age t has the variance c α t^(α - 1). Localisation error and motion blur
    only move variance between neighbouring steps. So the product of a measured step with the sum
    of itself and its two neighbours has that same mean, whatever the camera.

    Returns the estimate, and the two ends of its 95 % interval.
    """
    is_step = tracks.links == time_step
    has_neighbours = is_step[:-2] & is_step[1:-1] & is_step[2:]
    starts = np.flatnonzero(has_neighbours) + 1
    if not len(starts):
        return np.full(3, np.nan)

    positions = tracks.positions
    steps = positions[starts + 1] - positions[starts]
    three_steps = positions[starts + 2] - positions[starts - 1]
    products = np.nanmean(steps * three_steps, axis=1)

    ages_at_midpoint = tracks.ages()[starts] / time_step + 0.5 + FIRST_AGE
    expected = alpha * ages_at_midpoint ** (alpha - 1)
    _, track_index = np.unique(tracks.track_index[starts], return_inverse=True)
    by_track = np.bincount(track_index, products) / np.bincount(track_index, expected)

    # The scatter between a few tracks may be small by accident, so counting error is the floor.
    estimate = abs(by_track.mean())
    between_tracks = by_track.std() / estimate / np.sqrt(len(by_track))
    relative_error = max(between_tracks, 1 / np.sqrt(len(starts)))
    return estimate * np.exp(Z_95 * relative_error * _SIDES)


def simulate_non_stationary(
    model: str, alpha: float, proxy: GaussianFit, pixel_size: float, rng: np.random.Generator
) -> Iterator[Tracks]:
    """Yield tracks for the goodness-of-fit test, one set for each plausible `_Setting`."""
    template, _ = template_tracks(proxy.pooled.tracks)
    if proxy.camera.noise is None:
        noises = np.linspace(0, proxy.parameters.loc["noise", "high"], 12)
    else:
        noises = np.array([proxy.camera.noise])

    for setting in _settings(model, proxy.camera.exposure):
        draw = partial(_draw_paths, model, alpha, proxy.pooled.dim, setting, rng)
        paths = simulate_paths(template, draw)
        scale, noise = _match_moments(template, paths, proxy.pooled.time_step, noises, rng)
        yield observe_paths(template, scale * paths, noise**2, pixel_size, rng)


def _settings(model: str, exposure: float | None) -> Iterator[_Setting]:
    """Yield the settings to try, with the most usual first."""
    ages = [0] if model == "sbm" else [0, 20]
    exposures = [1, 0, 0.5] if exposure is None else [exposure]
    for age, trial_exposure, substeps in product(ages, exposures, [8, 1, 2]):
        is_whole = (trial_exposure * substeps) % 1 == 0
        if is_whole or exposure is not None:
            yield _Setting(age, trial_exposure, substeps)


def _draw_paths(
    model: str,
    alpha: float,
    dim: int,
    setting: _Setting,
    rng: np.random.Generator,
    n_tracks: int,
    n_steps: int,
    stride: int,
) -> Array:
    """Return blurred paths without localisation error, with shape (n_tracks, n_points, dim)."""
    age, exposure, substeps = setting
    n_substeps = substeps * (age + n_steps + 1)
    paths = simulate(model, alpha, n_substeps, n_tracks=n_tracks, dim=dim, rng=rng)
    n_open_substeps = round(exposure / stride * substeps)
    aged = paths[:, substeps * age :]
    return observe(aged, exposure=n_open_substeps / substeps, substeps=substeps)


def _match_moments(
    tracks: Tracks, paths: Array, time_step: int, noises: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """Choose a scale for the paths, and one of the `noises`, by the method of simulated moments.

    `paths` has a simulated position for each point of `tracks`. For each localisation error, the
    scale is the one that gives the observed mean squared step. Two further moments then decide.
    """
    starts = np.flatnonzero(tracks.links[:-1] == time_step)

    def steps_of(positions: Array) -> Array:
        return np.nan_to_num(np.diff(positions, axis=0)[starts])

    observed = steps_of(tracks.positions)
    simulated = steps_of(paths)
    unit_errors = steps_of(rng.normal(size=paths.shape))
    if len(starts) < 2:
        return 1.0, noises[0]
    mean_square = np.mean(observed**2)

    def moments(steps: Array) -> Array:
        """Localisation error shows in how steps turn back, and in the size of the small steps."""
        correlation = np.mean(steps[1:] * steps[:-1]) / mean_square
        lower_quartile = np.quantile(np.abs(steps), 0.25) / np.sqrt(mean_square)
        return np.array([correlation, np.log(lower_quartile + 0.01) / 2])

    motion_variances = np.maximum(mean_square - 2 * noises**2, 0)
    scales = np.sqrt(motion_variances / (np.mean(simulated**2) + 1e-300))
    target = moments(observed)
    distances = [
        np.linalg.norm(moments(scale * simulated + noise * unit_errors) - target)
        for scale, noise in zip(scales, noises, strict=True)
    ]
    best = np.argmin(distances)
    return scales[best], noises[best]
