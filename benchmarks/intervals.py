"""How often the default intervals of `fit_fbm` and `pool_fbm` contain the true exponent.

Usage: ``python -m benchmarks.intervals``

The tracks are two-dimensional FBM. Localisation errors are in units of one increment.
"""

from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

import anodiff

SEED = 2027

# Positions are simulated this many times per frame if the camera blurs them.
SUBSTEPS = 16

# Each camera is a set of arguments of `anodiff.observe`.
Camera = dict[str, float]


def cameras() -> list[Camera]:
    """Return nine combinations of localisation error and exposure, and one camera with gaps."""
    combinations = product((0, 0.5, 1), (0, 0.5, 1))
    without_gaps = [{"noise": noise, "exposure": exposure} for noise, exposure in combinations]
    return [*without_gaps, {"noise": 0.5, "exposure": 0.5, "missing": 0.2}]


def simulate_fbm(alphas: np.ndarray, n_points: int, camera: Camera, rng: Generator) -> np.ndarray:
    """Return one track for each exponent, with shape (n_tracks, n_points, 2)."""
    substeps = SUBSTEPS if camera["exposure"] else 1
    paths = anodiff.simulate("fbm", alphas, substeps * n_points, dim=2, rng=rng)
    paths /= substeps ** (alphas[:, None, None] / 2)
    tracks = anodiff.observe(paths, substeps=substeps, rng=rng, **camera)
    return tracks[:, :n_points]


def score_single_tracks(
    n_points: int, camera: Camera, rng: Generator, n_tracks: int = 600
) -> dict[str, float]:
    """Score `fit_fbm` on tracks with a range of exponents, and on Brownian tracks."""
    alphas = np.linspace(0.2, 1.8, n_tracks)
    fits = anodiff.fit_fbm(simulate_fbm(alphas, n_points, camera, rng))
    brownian_fits = anodiff.fit_fbm(simulate_fbm(np.ones(n_tracks), n_points, camera, rng))

    covers = (fits["alpha_low"] <= alphas) & (fits["alpha_high"] >= alphas)
    excludes_one = (brownian_fits["alpha_low"] > 1) | (brownian_fits["alpha_high"] < 1)
    has_note = fits["note"] != ""
    widths = fits["alpha_high"] - fits["alpha_low"]
    return {
        "points": n_points,
        "cover": covers.mean(),
        "Brownian, exclude 1": excludes_one.mean(),
        "false notes": has_note.mean(),
        "width": widths.mean(),
    }


def simulate_short_tracks(alpha: float, rng: Generator, n_tracks: int = 2000) -> list[np.ndarray]:
    """Simulate tracks of 5 to 20 points, whose diffusivities span a factor of ten."""
    step_sizes = np.sqrt(10 ** rng.uniform(-0.5, 0.5, (n_tracks, 1, 1)))
    paths = simulate_fbm(np.full(n_tracks, alpha), 20, {"noise": 0, "exposure": 0}, rng)
    tracks = anodiff.observe(step_sizes * paths, noise=0.5, rng=rng)
    lengths = rng.integers(5, 21, n_tracks)
    return [track[:length] for track, length in zip(tracks, lengths, strict=True)]


def score_pooled_fit(alpha: float, rng: Generator) -> dict[str, float]:
    """Score `pool_fbm` on one data set of short tracks."""
    fit = anodiff.pool_fbm(simulate_short_tracks(alpha, rng)).iloc[0]
    is_clearly_anomalous = abs(alpha - 1) > 0.1
    return {
        "MAE": abs(fit["alpha"] - alpha),
        "cover": fit["alpha_low"] < alpha < fit["alpha_high"],
        "undecided": fit["motion"] == "undecided",
        "false notes": fit["findings"] not in ("", "close_rivals"),
        "called ordinary": is_clearly_anomalous and fit["motion"] not in ("fbm", "undecided"),
    }


def main() -> None:
    rng = np.random.default_rng(SEED)
    rows = []
    for n_points, camera in product((20, 100, 1000), cameras()):
        rows.append(score_single_tracks(n_points, camera, rng))
    range_over_cameras = pd.DataFrame(rows).groupby("points").agg(["min", "max"])
    print(range_over_cameras.round(3).to_string())

    rows = [score_pooled_fit(alpha, rng) for alpha in np.linspace(0.3, 1.7, 100)]
    print(pd.DataFrame(rows).mean().round(3).to_string())


if __name__ == "__main__":
    main()
