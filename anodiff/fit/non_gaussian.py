"""ATTM, CTRW, Lévy walks and SBM, for which the Gaussian likelihood does not serve.

The exponent comes from `network`. The size and the noise come from the steps' second moments.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ENDS, parameter_table
from anodiff.fit.pooled.gaussian import GaussianFit
from anodiff.fit.predictive import observe_paths, simulate_paths, template_tracks
from anodiff.models.anomalous import simulate
from anodiff.models.camera import observe
from anodiff.models.theory import ALPHA_RANGES
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# The Gaussian motion whose steps are correlated as each model's are.
NEAREST = {"attm": "brownian", "ctrw": "brownian", "lw": "fbm", "sbm": "brownian"}
_HEAD_START = 0.75  # steps from the clock's start to a first position: half an exposure, and a wait
_NOISE_MARGIN = 0.2  # the Gaussian fit's noise takes up how far it is from the model at short times


def exponent(model: str, mean: float, error: float) -> Array:
    """Return the exponent and its interval, within the range that the model has."""
    low, high, _ = ALPHA_RANGES[model]
    return np.clip(mean + Z_95 * error * np.array([0, -1, 1]), low + 0.02, high - 0.01)


def non_gaussian_parameters(model: str, alphas: Array, nearest: GaussianFit) -> pd.DataFrame:
    """Add the K of the ensemble's MSD, whose clock starts with each track, and the noise."""
    tracks, tick = nearest.pooled.tracks, nearest.pooled.time_step
    if model == "lw":
        factors = np.array(nearest.msd_at(tick))[:, None] / nearest.dim
    else:
        factors = np.transpose([_ageing_factor(tracks, tick, alpha) for alpha in alphas])
    values = factors / 2 / (tick * tracks.calibration.interval) ** alphas
    margins = 1 + _NOISE_MARGIN * np.array([0, -1, 1]) * (nearest.camera.noise is None)
    noise = nearest.parameters.loc["noise", ENDS] * margins
    own = {"alpha": alphas, "diffusivity": (values[0, 0], values.min(), values.max())}
    return parameter_table(own | {"noise": noise.tolist()}, tracks.calibration)


def imitations(
    model: str, alpha: float, nearest: GaussianFit, pixel: float, rng: np.random.Generator
) -> Iterator[Tracks]:
    """Yield tracks for a few values of what is not fitted: the shortest wait, age and exposure."""
    tracks, tick = template_tracks(nearest.pooled.tracks)[0], nearest.pooled.time_step
    given, known = nearest.camera[:2]
    noises = (
        np.linspace(0, nearest.parameters.loc["noise", "high"], 12) if given is None else [given]
    )
    ages, exposures = (
        (0,) if model == "sbm" else (0, 20),
        (1, 0, 0.5) if known is None else (known,),
    )
    for age, exposure, rate in product(ages, exposures, (8, 1, 2)):
        if known is None and exposure * rate % 1:
            continue
        draw = partial(_walks, model, alpha, nearest.pooled.dim, rng, rate, age, exposure)
        paths = simulate_paths(tracks, draw)
        size, noise = _matched(tracks, paths, tick, noises, rng)
        yield observe_paths(tracks, size * paths, noise**2, pixel, rng)


def _walks(
    model: str, alpha: float, dim: int, rng: np.random.Generator, *timing_and_shape: Any
) -> Array:
    rate, age, exposure, n_tracks, n_steps, stride = timing_and_shape
    fine = simulate(model, alpha, rate * (age + n_steps + 1), n_tracks=n_tracks, dim=dim, rng=rng)
    exposure = round(exposure / stride * rate) / rate
    return observe(fine[:, rate * age :], exposure=exposure, substeps=rate)


def _matched(
    tracks: Tracks, paths: Array, tick: int, noises: Any, rng: np.random.Generator
) -> tuple[float, float]:
    """Choose a size and a noise for simulated paths, by the method of simulated moments."""
    rows = np.flatnonzero(tracks.links[:-1] == tick)
    real, drawn, errors = (
        np.nan_to_num(np.diff(values, axis=0)[rows])
        for values in (tracks.positions, paths, rng.normal(size=paths.shape))
    )
    if len(rows) < 2:
        return 1.0, noises[0]
    power = np.mean(real**2)

    def moments(steps: Array) -> Array:
        """Noise shows in how steps turn back, and in how small the small ones are."""
        small = np.quantile(np.abs(steps), 0.25) / power**0.5
        return np.array([np.mean(steps[1:] * steps[:-1]) / power, np.log(small + 0.01) / 2])

    sizes = np.sqrt(np.maximum(power - 2 * np.square(noises), 0) / (np.mean(drawn**2) + 1e-300))
    tried = [moments(size * drawn + n * errors) for size, n in zip(sizes, noises, strict=True)]
    best = np.linalg.norm(tried - moments(real), axis=1).argmin()
    return sizes[best], noises[best]


def _ageing_factor(tracks: Tracks, tick: int, alpha: float) -> Array:
    """Return the MSD along one axis after one step, and its interval."""
    whole = tracks.links == tick
    middle = np.flatnonzero(whole[:-2] & whole[1:-1] & whole[2:]) + 1
    if not len(middle):
        return np.full(3, np.nan)
    # A step times the sum of itself and its neighbours has the mean of a true step's square, under
    # any noise and blur, if the true steps are uncorrelated.
    before, start, end, after = (tracks.positions[middle + k] for k in range(-1, 3))
    energy = np.nanmean((end - start) * (after - before), axis=1)
    _, track_index = np.unique(tracks.track_index[middle], return_inverse=True)
    rates = alpha * (tracks.ages()[middle] / tick + 0.5 + _HEAD_START) ** (alpha - 1)
    factors = np.bincount(track_index, energy) / np.bincount(track_index, rates)
    error = max(factors.std() / abs(factors.mean()) / len(factors) ** 0.5, len(middle) ** -0.5)
    return abs(factors.mean()) * np.exp(Z_95 * error * np.array([0, -1, 1]))
