"""The grid of tracks on which Iglesias Martínez et al. (2025) show their indicators."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
import pandas as pd

from anodiff.hurst.monte_carlo import LENGTHS
from anodiff.models.anomalous import simulate
from anodiff.models.benchmark import standardise
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count

_SLOW, _WIDE = np.arange(1, 10) / 10, np.arange(1, 40, 2) / 20
INDICATOR_EXPONENTS = {
    "attm": _SLOW,
    "ctrw": _SLOW,
    "fbm": _WIDE,
    "lw": np.arange(11, 20) / 10,
    "sbm": _WIDE,
}
SIGMAS = (0.5, 1.0)

Indicators = Mapping[str, Callable[[Array], Array]]


def indicator_grid(
    indicators: Indicators, n_draws: int = 1, *, sigma_is: str = "noise", rng: Seed = None
) -> pd.DataFrame:
    """Evaluate indicators on every model, exponent, length and sigma of the paper's grid.

    Each track is one-dimensional. As in the AnDi benchmark, it is simulated at full length,
    scaled to steps of unit standard deviation, and cut.

    Parameters
    ----------
    indicators : dict
        Maps a name to a function of positions, shape ``(n_tracks, n_points)``.
    n_draws : int
        Tracks at each grid point. The paper has one.
    sigma_is : {"noise", "scale"}
        Whether sigma is the size of added noise, or a factor on a track without noise.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    DataFrame
        A row per track: ``model``, ``n_points``, ``sigma``, ``alpha``, ``draw``, and a column
        per indicator.

    Examples
    --------
    >>> grid = anodiff.indicator_grid({"mean": anodiff.mean_bispectrum}, rng=0)
    >>> int((grid.model == "ctrw").sum())
    108
    """
    check_choice("sigma_is", sigma_is, ("noise", "scale"))
    cells = list(product(INDICATOR_EXPONENTS, LENGTHS, SIGMAS))
    streams = as_generator(rng).spawn(len(cells))
    shared = indicators, check_count("n_draws", n_draws), sigma_is
    jobs = [(*shared, *cell, stream) for cell, stream in zip(cells, streams, strict=True)]
    return pd.concat(run_jobs(_evaluate, jobs, "Indicators"), ignore_index=True)


def _evaluate(
    indicators: Indicators,
    n_draws: int,
    sigma_is: str,
    model: str,
    n_points: int,
    sigma: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    alpha = np.repeat(INDICATOR_EXPONENTS[model], n_draws)
    clean = standardise(simulate(model, alpha, max(LENGTHS) - 1, rng=rng))[:, :n_points, 0]
    series = clean + rng.normal(0, sigma, clean.shape) if sigma_is == "noise" else sigma * clean
    labels = {"model": model, "n_points": n_points, "sigma": sigma, "alpha": alpha}
    values = {name: indicator(series) for name, indicator in indicators.items()}
    return pd.DataFrame({**labels, "draw": np.arange(len(alpha)) % n_draws, **values})
