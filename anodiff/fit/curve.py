"""The measured MSD beside that of a fit."""

import numpy as np
import pandas as pd

from anodiff.fit.result import MotionFit
from anodiff.fit.summaries import ENOUGH_POINTS
from anodiff.tracks import Tracks
from anodiff.tracks.msd import time_averaged_msd

_LONGEST_LAG = 256


def msd_and_fit(tracks: Tracks, fit: MotionFit) -> pd.DataFrame:
    """Return the tracks' mean MSD by lag, and that of the tracks which checked the fit.

    Those have the real ones' lengths, and so the same bias at long lags.
    """
    tracks, units = tracks.sample(ENOUGH_POINTS).split_at_cuts()[0], tracks.calibration
    sizes = tracks.n_points[tracks.n_points > 2]
    longest = np.clip(np.quantile(sizes, 0.95) // 2, 2, _LONGEST_LAG) if len(sizes) else 1
    lags = np.unique(np.geomspace(1, longest, 10).round().astype(int)) * tracks.stride()
    msd = pd.DataFrame(time_averaged_msd(tracks, lags))
    drawn = time_averaged_msd(fit.check.simulated.split_at_cuts()[0], lags) if fit.check else None
    table = {"lag": lags * units.interval, "msd": msd.mean(), "standard_error": msd.sem()}
    table |= {"n_tracks": msd.count(), "fit": pd.DataFrame(drawn, dtype=float).mean()}
    return pd.DataFrame(table).assign(time_unit=units.time)
