"""The MSD and its exponent, which the solutions of several assignments use."""

import numpy as np


def mean_msd(tracks, lag):
    """Return the time-averaged MSD at `lag` frames, averaged over the tracks and coordinates.

    `tracks` has shape (n_tracks, n_points) or (n_tracks, n_points, dim).
    """
    displacements = tracks[:, lag:] - tracks[:, :-lag]
    return np.mean(displacements**2)


def msd_exponent(tracks, short_lag, long_lag):
    """Return the exponent of the power law through `mean_msd` at two lags."""
    growth = mean_msd(tracks, long_lag) / mean_msd(tracks, short_lag)
    return np.log(growth) / np.log(long_lag / short_lag)
