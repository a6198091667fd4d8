"""The mean squared displacement (MSD), corrected for localisation error and motion blur.

`msd_fit` fits the measured MSD as a sum of basis functions B_j that the camera has blurred, plus a
constant for the noise. The same weights w_j, applied to the functions without blur, give the
corrected MSD and its local exponent:

    MSD(t) = dim * sum_j w_j * B_j(t),        alpha(t) = d log MSD / d log t.

The confidence bands are profile-likelihood intervals, found at each lag by `profile`.
"""

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import interval_columns, result_table
from anodiff.measure.msd_fit import MsdFit, fit_msd
from anodiff.measure.profile import MAX_RELATIVE_VALUE, Profile
from anodiff.tracks import TrackInput
from anodiff.utils.validation import Array

# No sum of the basis functions grows faster than ballistic motion.
_MAX_ALPHA = 2


def corrected_msd(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the MSD and its local exponent, corrected for localisation error and motion blur.

    No model of the motion is assumed. The MSD is fitted as a sum of power laws, traps and
    persistent walks, with non-negative weights. The estimate is the simplest sum that fits, and
    the 95 % confidence bands cover every sum that fits. The bands are therefore wide at short
    lags, where localisation error cannot be told from a trap that relaxes within a frame. Give
    `noise` and `exposure` to narrow them.

    Tracks of different lengths may have different mobilities, so the curve does not bend if slow
    particles stay in view for longer than fast ones.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. Every track of two points or more is used, weighted by its steps.

    Returns
    -------
    DataFrame
        One row for each lag, with these columns:

        - ``lag``, in frames, and ``time``, in the ``time_unit``.
        - ``msd``, summed over the axes, with ``msd_low`` and ``msd_high``. Where ``msd_low`` is 0,
          all the apparent motion may be noise.
        - ``alpha``, the slope on log-log axes, with ``alpha_low`` and ``alpha_high``.
        - ``n_tracks``, the number of tracks that contribute at this lag.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.5, 100, n_tracks=200, dim=2, rng=0)
    >>> table = anodiff.corrected_msd(anodiff.observe(tracks, noise=0.5, rng=1))
    >>> table.alpha.round(1).unique()
    array([0.5])
    """
    prepared = prepare(tracks, dt, clean)
    fit = fit_msd(prepared, noise, exposure)

    # Both have shape (n_lags, n_columns). All MSDs are along one axis until the table is made.
    msd_terms = fit.per_column(fit.basis.msd(fit.lags))
    slope_terms = fit.per_column(fit.basis.slope(fit.lags))
    msd_low, msd_high, alpha_low, alpha_high = _confidence_bands(fit, msd_terms, slope_terms)

    # An MSD that may be zero has no exponent.
    msd = msd_terms @ fit.weights
    alpha = np.where(msd_low > 0, slope_terms @ fit.weights / msd, np.nan)

    # The basis resolves alpha to a few thousandths, so its band is rounded outwards to hundredths.
    alpha_low = np.floor(100 * alpha_low) / 100
    alpha_high = np.ceil(100 * alpha_high) / 100

    dim = _mean_dimension(fit)
    columns = {
        "lag": fit.lags,
        "time": fit.lags * prepared.calibration.interval,
        **interval_columns("msd", dim * msd, dim * msd_low, dim * msd_high),
        **interval_columns("alpha", alpha, alpha_low, alpha_high),
        "n_tracks": _count_tracks_by_lag(fit),
        "time_unit": prepared.calibration.time,
    }
    return result_table(prepared, columns)


def _confidence_bands(fit: MsdFit, msd_terms: Array, slope_terms: Array) -> Array:
    """Return the lower and upper limits of the MSD and then of alpha, with shape (4, n_lags)."""
    profile = Profile(fit)
    observed_msds = msd_terms @ fit.weights + fit.noise_offset

    limits = []
    for msd_row, slope_row, scale in zip(msd_terms, slope_terms, observed_msds, strict=True):
        relative_msd = msd_row / scale
        relative_slope = slope_row / scale
        msd_low = scale * profile.limit(relative_msd, towards=0)
        msd_high = scale * profile.limit(relative_msd, towards=MAX_RELATIVE_VALUE)
        alpha_low = profile.limit(relative_slope, relative_msd, towards=0)
        alpha_high = profile.limit(relative_slope, relative_msd, towards=_MAX_ALPHA)
        limits.append([msd_low, msd_high, alpha_low, alpha_high])
    return np.transpose(limits)


def _mean_dimension(fit: MsdFit) -> float:
    """Return the number of axes, averaged over the steps, since some tracks may lack an axis."""
    dims = [cohort.dim for cohort in fit.cohorts]
    n_steps = [cohort.n_steps for cohort in fit.cohorts]
    return float(np.average(dims, weights=n_steps))


def _count_tracks_by_lag(fit: MsdFit) -> Array:
    """Return the number of tracks in the cohorts that reach each lag."""
    time_step = fit.lags[0]
    n_tracks = np.zeros(len(fit.lags), int)
    for cohort in fit.cohorts:
        is_reached = np.isin(fit.lags, time_step * cohort.lags)
        n_tracks[is_reached] += cohort.n_tracks
    return n_tracks
