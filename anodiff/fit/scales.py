"""FBM's exponent on every frame, and on every 2nd, 4th and 8th: does one power law hold?"""

import numpy as np
import pandas as pd

from anodiff.fit.motion import Fitter
from anodiff.fit.parameters import ENDS
from anodiff.fit.per_track.fit import COLUMNS
from anodiff.fit.pooled.gaussian import fit_gaussian
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import TrackInput, Tracks
from anodiff.utils.quantiles import Z_95

_SCALES = (2, 4, 8)
_FEWEST_STEPS = 200
_FEWEST_POINTS = 4  # three steps give as many covariances as there are unknowns: alpha, K and noise
_STANDARD_ERRORS = 3
_LEAST_ERROR = 0.01  # so that a difference too small to matter is no conflict


def exponent_by_scale(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Fit FBM at several time scales. The arguments are those of `pool_fbm`.

    Returns
    -------
    DataFrame
        A row for each of every 1st, 2nd, 4th and 8th frame that leaves enough steps: ``scale``
        in frames, ``n_steps``, the fitted values and ``mixed``, which tells whether the tracks
        seem to differ in their exponents. The coarser scales of many tracks use a sample.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.6, 100, n_tracks=50, rng=0)
    >>> anodiff.exponent_by_scale(tracks).scale.tolist()
    [1, 2, 4, 8]
    """
    return scales_of(Fitter(prepare(tracks, dt, clean), noise, exposure))


def scales_of(fitter: Fitter) -> pd.DataFrame:
    """Do the work of `exponent_by_scale`."""
    fits = {fitter.reduced.time_step: fitter.gaussian("fbm")} if fitter.enough else {}
    for scale in fitter.reduced.time_step * np.array(_SCALES) if fits else ():
        thinned = fitter.reduced.sample.tracks.subsample_frames(scale)
        sizes = thinned.split_at_cuts()[0].n_points
        if np.sum(sizes[sizes >= _FEWEST_POINTS] - 1) < _FEWEST_STEPS or not thinned.moves().any():
            break
        fits[scale] = fit_gaussian(thinned, "fbm", fitter.camera)
    rows = [
        {"scale": scale, "n_steps": int(fit.pooled.n_data.max(axis=0).sum())}
        | as_columns(fit.parameters)
        | {"exposure": fit.exposure / scale}
        for scale, fit in fits.items()
    ]
    table = pd.DataFrame(rows, columns=["scale", "n_steps", *COLUMNS, "exposure"])
    mixed = bool(fits) and any(f.code == "mixed_exponents" for f in fitter.warnings("fbm"))
    return with_units(table.assign(mixed=mixed), fitter.tracks)


def as_columns(parameters: pd.DataFrame) -> dict[str, float]:
    """Lay a table of parameters out as the columns of `fit_fbm`."""
    table = parameters.reindex(["alpha", "diffusivity", "noise"])[ENDS]
    names = [name + end for name in table.index for end in ("", "_low", "_high")]
    return dict(zip(names, table.to_numpy(float).ravel(), strict=True))


def with_units(table: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    scale = tracks.calibration
    units = {"dt": scale.interval, "time_unit": scale.time}
    table = table.assign(**units, diffusivity_unit=scale.unit("{space}^2/{time}^alpha"))
    drift_speed = tracks.drift.speed if tracks.drift else 0.0
    table.attrs = tracks.attrs | units | {"drift_speed": drift_speed}
    return table


def conflict(scales: pd.DataFrame) -> bool:
    """Tell whether the exponents at two scales disagree."""
    alpha, low, high = (scales[name].to_numpy() for name in COLUMNS[:3])
    # A coarser scale uses part of the same data, so its own error bounds that of the difference.
    excess = alpha[:, None] - alpha
    error = np.where(excess > 0, high - alpha, alpha - low) / Z_95
    return bool(np.triu(np.abs(excess) > _STANDARD_ERRORS * np.maximum(error, _LEAST_ERROR)).any())
