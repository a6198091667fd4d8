"""The mean squared displacement without the camera's noise and blur."""

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import result_table, with_interval
from anodiff.measure.inversion import invert
from anodiff.tracks import TrackInput


def corrected_msd(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the MSD and its local exponent, free of noise and blur, with no motion assumed.

    The MSD is fitted as a sum of power laws, traps and persistent walks, with weights of zero or
    more. The estimate is the plainest sum that fits, and the bands reach as far as any sum that
    fits. So they are wide where noise cannot be told from a quick trap; give `noise` and
    `exposure` to narrow them. The curve does not bend where slow tracks outlast fast ones.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. Tracks of 2 points or more are used, each in proportion to its steps.

    Returns
    -------
    DataFrame
        A row per ``lag``, in frames: ``time``; ``msd``, summed over the axes; ``alpha``, its slope
        on log-log axes; the ``_low`` and ``_high`` ends of both; ``n_tracks``, the number that
        reach the lag; and ``time_unit``. Where ``msd_low`` is 0, all may be noise.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.5, 100, n_tracks=200, dim=2, rng=0)
    >>> table = anodiff.corrected_msd(anodiff.observe(tracks, noise=0.5, rng=1))
    >>> table.alpha.round(1).unique()
    array([0.5])
    """
    found = prepare(tracks, dt, clean)
    fit = invert(found, noise, exposure)
    curves, slopes = fit.columns(fit.terms.msd(fit.lags)), fit.columns(fit.terms.slope(fit.lags))
    msd, ends = curves @ fit.weights, []
    for curve, slope, size in zip(curves, slopes, msd + fit.offset, strict=True):
        ends.append([size * fit.furthest(curve / size, None, end) for end in (0, 30)])
        ends[-1] += [fit.furthest(slope / size, curve / size, end) for end in (0, 2)]
    low, high, alpha_low, alpha_high = np.transpose(ends)
    # The grid of terms resolves alpha to a few thousandths, so its band is rounded outwards.
    alpha_low, alpha_high = np.floor(100 * alpha_low) / 100, np.ceil(100 * alpha_high) / 100
    alpha = np.where(low > 0, slopes @ fit.weights / msd, np.nan)
    dim = np.average([c.dim for c in fit.cohorts], weights=[c.n_steps for c in fit.cohorts])
    reached = (len(c.influence) * np.isin(fit.lags, fit.lags[0] * c.lags) for c in fit.cohorts)
    columns = {
        "lag": fit.lags,
        "time": fit.lags * found.calibration.interval,
        **with_interval("msd", dim * msd, dim * low, dim * high),
        **with_interval("alpha", alpha, alpha_low, alpha_high),
        "n_tracks": sum(reached),
        "time_unit": found.calibration.time,
    }
    return result_table(found, columns)
