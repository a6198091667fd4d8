"""`pool_fbm`: the exponent and the verdict of `identify`, as one row of a table."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.choose.identify import identify
from anodiff.choose.result import Identification
from anodiff.fit.per_track.fit import COLUMNS
from anodiff.fit.scales import as_columns, with_units
from anodiff.io.cleaning.clean import Cleaning
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import note


def pool_fbm(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Estimate one anomalous exponent from many tracks, each with a diffusivity of its own.

    This runs `identify`, and returns its ``verdict`` and its ``exponent_fit`` as a row of a table.
    If the motion is anomalous, the numbers come from the model that was chosen; for ATTM, CTRW,
    SBM and the Lévy walk, the exponent is that of the ensemble-averaged MSD. Otherwise the numbers
    come from a fit of FBM. If the verdict is "no single exponent", that fit's exponent depends on
    the time scale: see `exponent_by_scale`.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. Tracks of 3 points or more are used.

    Returns
    -------
    DataFrame
        One row. It has the ``n_tracks`` and ``n_points`` that were used; the columns of `fit_fbm`
        from ``alpha`` on, with ``noise_low`` and ``noise_high`` added; and the ``exposure`` that
        the value of ``noise`` assumes. The diffusivity is the mean over the tracks. ``verdict``,
        ``motion``, ``headline`` and ``p_anomalous`` are those of `Identification`, and ``fitted``
        names the motion that the numbers come from.

    Examples
    --------
    >>> pooled = anodiff.pool_fbm(anodiff.simulate("fbm", 0.6, 30, n_tracks=300, dim=2, rng=0))
    >>> round(float(pooled.alpha[0]), 1), pooled.verdict[0]
    (0.6, 'subdiffusive')
    """
    found = identify(tracks, dt=dt, noise=noise, exposure=exposure, clean=clean)
    return pooled_row(found)


def pooled_row(found: Identification) -> pd.DataFrame:
    """Lay an identification out as the row that `pool_fbm` returns."""
    fit = found.exponent_fit
    estimates = as_columns(fit.parameters)

    findings = list(fit.findings)
    if found.motion != "states":  # the findings of a mixture concern numbers that this row lacks
        codes = {finding.code for finding in findings}
        findings += [finding for finding in found.fit.findings if finding.code not in codes]
    findings += found.choice_findings

    row: dict[str, Any] = {
        "n_tracks": fit.n_tracks,
        "n_points": fit.n_points,
        **{name: estimates[name] for name in COLUMNS},
        "verdict": found.verdict,
        "note": note(findings),
        "motion": found.motion,
        "headline": found.headline,
        "noise_low": estimates["noise_low"],
        "noise_high": estimates["noise_high"],
        "exposure": fit.exposure,
        "findings": "; ".join(finding.code for finding in findings),
        "p_anomalous": found.p_anomalous if found.fitter.has_enough_steps else np.nan,
        "fitted": fit.motion,
    }
    return with_units(pd.DataFrame([row]), found.fitter.tracks)
