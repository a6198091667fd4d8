"""The measured mean squared displacement (MSD) beside the MSD of a fitted motion."""

import numpy as np
import pandas as pd

from anodiff.fit.result import MotionFit
from anodiff.fit.summaries import ENOUGH_POINTS
from anodiff.tracks import Tracks
from anodiff.tracks.msd import time_averaged_msd
from anodiff.utils.validation import Array

MAX_LAG = 256  # frames; a figure gains little from longer lags, which cost time
N_LAGS = 10  # enough points to show a curve's shape on logarithmic axes


def msd_and_fit(tracks: Tracks, fit: MotionFit) -> pd.DataFrame:
    """Return the mean time-averaged MSD of the tracks, and of tracks simulated from the fit.

    The simulated tracks are those of the goodness-of-fit test. They have the lengths of the real
    tracks, and so their MSD has the same bias at long lags.

    Returns
    -------
    DataFrame
        A row per ``lag``, in ``time_unit``: the measured ``msd``, its ``standard_error``, the
        ``n_tracks`` that reach the lag, and the simulated MSD ``fit`` (NaN if no test was made).
    """
    sample, _ = tracks.sample(ENOUGH_POINTS).split_at_cuts()
    lags = _lags_to_show(sample)
    measured = pd.DataFrame(time_averaged_msd(sample, lags))

    fitted: pd.Series | float = np.nan
    if fit.check is not None:
        simulated, _ = fit.check.simulated.split_at_cuts()
        fitted = pd.DataFrame(time_averaged_msd(simulated, lags)).mean()

    return pd.DataFrame(
        {
            "lag": lags * tracks.calibration.interval,
            "msd": measured.mean(),
            "standard_error": measured.sem(),
            "n_tracks": measured.count(),
            "fit": fitted,
            "time_unit": tracks.calibration.time,
        }
    )


def _lags_to_show(tracks: Tracks) -> Array:
    """Return lags in frames, spaced logarithmically up to half the length of the long tracks."""
    lengths = tracks.n_points[tracks.n_points > 2]
    longest = 1
    if len(lengths):
        longest = np.clip(np.quantile(lengths, 0.95) // 2, 2, MAX_LAG)
    lags = np.geomspace(1, longest, N_LAGS).round().astype(int)
    return np.unique(lags) * tracks.stride()
