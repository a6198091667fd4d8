"""The verdicts of `identify` on FBM with an exponent near 1: ``python -m benchmarks.near_one``."""

import numpy as np
import pandas as pd

import anodiff

EXPONENTS = (0.85, 0.9, 0.95)
N_DATA_SETS = 40  # for each exponent
N_TRACKS = 3000
MAX_POINTS = 40
SUBSTEPS = 4  # in a frame, for the motion blur


def short_tracks(alpha: float, rng: np.random.Generator) -> np.ndarray:
    """Return tracks of about 12 points, padded with NaN, from a camera with random settings."""
    exposure = rng.choice([0, 0.5, 1])
    noise = rng.choice([0.15, 0.3, 0.5])
    n_substeps = SUBSTEPS * (MAX_POINTS + 1)
    paths = anodiff.simulate("fbm", alpha, n_substeps, n_tracks=N_TRACKS, dim=2, rng=rng)
    paths /= SUBSTEPS ** (alpha / 2)
    spread_between_tracks = rng.choice([0, 0.25])
    paths *= rng.lognormal(0, spread_between_tracks, (N_TRACKS, 1, 1))

    tracks = anodiff.observe(paths, noise=noise, exposure=exposure, substeps=SUBSTEPS, rng=rng)
    lengths = np.minimum(4 + rng.geometric(1 / 8, N_TRACKS), MAX_POINTS)
    tracks[np.arange(tracks.shape[1]) >= lengths[:, None]] = np.nan
    return tracks


def main() -> None:
    rng = np.random.default_rng(77)
    for alpha in EXPONENTS:
        verdicts = [anodiff.identify(short_tracks(alpha, rng)).verdict for _ in range(N_DATA_SETS)]
        print(alpha, pd.Series(verdicts).value_counts().to_dict(), flush=True)


if __name__ == "__main__":
    main()
