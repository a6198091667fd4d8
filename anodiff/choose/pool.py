"""One exponent from many tracks, with the verdict of `identify` on whether it means anything."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.choose.identify import identify
from anodiff.choose.result import Identification
from anodiff.fit.per_track.fit import COLUMNS
from anodiff.fit.scales import as_columns, conflict, with_units
from anodiff.io.cleaning.clean import Cleaning
from anodiff.models.motions import UNDECIDED
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import Finding, note
from anodiff.tracks.messages import STATE_MESSAGES

_NEARLY_BROWNIAN = 0.1  # in the exponent


def pool_fbm(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Estimate one exponent from many tracks, each with a diffusivity of its own.

    The verdict is that of `identify`, whose probability is in ``p_anomalous``. If it finds an
    ordinary motion that is not Brownian, no single exponent describes the tracks. The fit is then
    repeated on every 2nd, 4th and 8th frame, and if those disagree, the note gives them all and
    the row is that of the coarsest. For ageing and Lévy walks, the exponent is that of the
    ensemble's MSD. ``fitted`` names the motion that the numbers come from.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. Tracks of 3 points or more are used.

    Returns
    -------
    DataFrame
        One row: ``n_tracks`` and ``n_points`` used, the columns of `fit_fbm` from ``alpha`` on,
        ``verdict``, the ``motion`` and its parameters in a ``headline``, ``noise_low`` and
        ``noise_high``, and the ``exposure`` that the noise's value assumes. The diffusivity is the
        mean over tracks. The verdict is "subdiffusive", "superdiffusive", "consistent with
        Brownian", "no single exponent" or "undecided".

    Examples
    --------
    >>> pooled = anodiff.pool_fbm(anodiff.simulate("fbm", 0.6, 30, n_tracks=300, dim=2, rng=0))
    >>> round(float(pooled.alpha[0]), 1), pooled.verdict[0]
    (0.6, 'subdiffusive')
    """
    return pooled_row(identify(tracks, dt=dt, noise=noise, exposure=exposure, clean=clean))


def pooled_row(found: Identification) -> pd.DataFrame:
    """Do the work of `pool_fbm`."""
    fitter = found.fitter
    fit = found.fit if found.anomalous else fitter.fit("fbm")
    # Warnings about states are for their own numbers, which this row does not hold.
    own = [f for f in found.findings if f.code not in STATE_MESSAGES]
    findings = [*own, *(f for f in fit.findings if f.code not in {other.code for other in own})]
    values = as_columns(fit.parameters) | {"exposure": fit.exposure}
    verdict = _verdict(found, values["alpha"])
    if verdict == "no single exponent" and conflict(found.scales):
        values |= found.scales.iloc[-1][list(COLUMNS[:6])].to_dict()
        by_scale = ", ".join(
            f"{s.alpha:.2f} ({s.alpha_low:.2f} to {s.alpha_high:.2f}) at {s.scale}"
            for s in found.scales.itertuples()
        )
        findings.append(Finding("no_power_law", {"by_scale": by_scale}))
    used = fitter.tracks.n_points[fitter.codes == ""]
    row: dict[str, Any] = {"n_tracks": len(used), "n_points": int(used.sum())}
    row |= {name: values.pop(name) for name in COLUMNS}
    row |= {"verdict": verdict, "note": note(findings), "motion": found.motion}
    row |= {"headline": found.headline, **values, "findings": "; ".join(f.code for f in findings)}
    row |= {"p_anomalous": found.p_anomalous if fitter.enough else np.nan, "fitted": fit.motion}
    return with_units(pd.DataFrame([row]), fitter.tracks)


def _verdict(found: Identification, alpha: float) -> str:
    """Put the answer of `identify` in five words."""
    if found.anomalous is not False:
        return found.side if found.anomalous else UNDECIDED
    diffuses = found.leader == "states" and abs(alpha - 1) < _NEARLY_BROWNIAN
    return (
        "consistent with Brownian"
        if diffuses or found.leader == "brownian"
        else "no single exponent"
    )
