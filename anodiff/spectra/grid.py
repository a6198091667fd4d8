"""The simulated tracks on which Iglesias Martínez et al. (2025) evaluate their indicators.

Section 4 of the paper has one track for every combination of a model, an anomalous exponent alpha,
a length, and a standard deviation sigma. Its Figures 2 to 11 plot an *indicator*, which is any
function that reduces a track to one number, over this grid.

The paper does not say whether sigma is the size of added noise or the scale of the track, so
`indicator_grid` offers both.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.models.anomalous import simulate
from anodiff.models.benchmark import standardise
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count

# The paper gives only the ends of the range for FBM and SBM. They get the others' spacing of 0.1.
INDICATOR_EXPONENTS = {
    "attm": np.arange(1, 10) / 10,  # 0.1, 0.2, ..., 0.9
    "ctrw": np.arange(1, 10) / 10,
    "fbm": np.arange(1, 40, 2) / 20,  # 0.05, 0.15, ..., 1.95
    "lw": np.arange(11, 20) / 10,  # 1.1, 1.2, ..., 1.9
    "sbm": np.arange(1, 40, 2) / 20,
}

# The paper's track lengths, in points.
LENGTHS = (32, 64, 128, 256, 512, 1024)

# The paper's two values of sigma, in standard deviations of a step.
SIGMAS = (0.5, 1.0)

Indicators = Mapping[str, Callable[[Array], Array]]


class _Setting(NamedTuple):
    """One model, length and sigma. A job simulates all of the model's exponents for it."""

    model: str
    n_points: int
    sigma: float


def indicator_grid(
    indicators: Indicators, n_draws: int = 1, *, sigma_is: str = "noise", rng: Seed = None
) -> pd.DataFrame:
    """Evaluate indicators on every model, exponent, length and sigma of the paper's grid.

    The grid is from Iglesias Martínez et al. (2025). Each track is one-dimensional. As in the AnDi
    benchmark, it is simulated at the greatest length, scaled so that its steps have a standard
    deviation of 1, and then cut to its own length.

    Parameters
    ----------
    indicators : dict
        Maps a name to a function that takes positions of shape ``(n_tracks, n_points)``, and
        returns one number for each track.
    n_draws : int
        Number of independent tracks at each point of the grid. The paper has one.
    sigma_is : {"noise", "scale"}
        Whether sigma is the standard deviation of added noise, or a factor that multiplies a
        track with no noise.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    DataFrame
        One row per track, with the columns ``model``, ``n_points``, ``sigma``, ``alpha`` and
        ``draw``, and a column for each indicator.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> int((grid.model == "ctrw").sum())
    108
    """
    check_choice("sigma_is", sigma_is, ("noise", "scale"))
    check_count("n_draws", n_draws)
    generator = as_generator(rng)

    jobs = []
    for model, n_points, sigma in product(INDICATOR_EXPONENTS, LENGTHS, SIGMAS):
        job_rng = generator.spawn(1)[0]
        jobs.append((_Setting(model, n_points, sigma), indicators, n_draws, sigma_is, job_rng))

    tables = run_jobs(_evaluate_setting, jobs, "Indicators")
    return pd.concat(tables, ignore_index=True)


def _evaluate_setting(
    setting: _Setting, indicators: Indicators, n_draws: int, sigma_is: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Simulate the tracks of one setting, and return their rows of the table."""
    alpha = np.repeat(INDICATOR_EXPONENTS[setting.model], n_draws)
    full_tracks = simulate(setting.model, alpha, n_steps=max(LENGTHS) - 1, rng=rng)
    noise_free = standardise(full_tracks)[:, : setting.n_points, 0]

    if sigma_is == "noise":
        positions = noise_free + rng.normal(0, setting.sigma, noise_free.shape)
    else:
        positions = setting.sigma * noise_free

    draw = np.arange(len(alpha)) % n_draws
    values = {name: indicator(positions) for name, indicator in indicators.items()}
    return pd.DataFrame({**setting._asdict(), "alpha": alpha, "draw": draw, **values})
