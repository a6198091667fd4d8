"""Each track in its film's light: the probability of each motion, and its plain diffusivity."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from anodiff.fit.motion import Fitter
from anodiff.fit.per_track.fit import COLUMNS
from anodiff.fit.pooled.gaussian import single_threaded
from anodiff.fit.pooled.scan import Scan, scan
from anodiff.fit.pooled.shares import Shares
from anodiff.fit.pooled.table import MAX_NOISE_LEVEL, ShapeGrid, msd_normaliser, tabulate
from anodiff.fit.pooled.tracks import MIN_POINTS, PooledTracks
from anodiff.models.motions import BROWNIAN, MOTIONS
from anodiff.tracks import Tracks
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array

_TRACKS_AT_ONCE = 1000  # their scan takes some 60 MB


@single_threaded
def judge_tracks(fitter: Fitter, shares: Shares | None, motion: str) -> pd.DataFrame:
    """Return the table `tracks` of an identification, whose main Gaussian motion is this one."""
    tracks = fitter.tracks
    chances, plain = (np.full((len(tracks), n), np.nan) for n in (len(MOTIONS), 3))
    if shares:
        whole = fitter.reduced
        if whole.sample is whole:
            chances[whole.rows] = shares.probabilities(fitter.scans, counted=True)
        else:  # tracks of one length share their tables, so they go together
            rows = whole.rows[np.argsort(whole.tracks.n_points[whole.rows], kind="stable")]
            parts = np.array_split(rows, 1 + len(rows) // _TRACKS_AT_ONCE)
            known = whole.units, fitter.scans, fitter.exposure, shares
            jobs = [(whole.tracks.take(part), *known) for part in parts]
            chances[rows] = np.vstack(run_jobs(_judge_part, jobs, "Judging tracks"))
        plain[whole.rows] = _plain_diffusivities(fitter, motion)
    likeliest = pd.Series(np.array(list(MOTIONS))[chances.argmax(axis=1)], dtype=str)
    return tracks.table(
        motion=likeliest.where(~np.isnan(chances[:, 0])),
        **{f"p_{name}": column for name, column in zip(MOTIONS, chances.T, strict=True)},
        **dict(zip(COLUMNS[3:6], plain.T, strict=True)),
        **tracks.note_columns(fitter.codes, MIN_POINTS),
        diffusivity_unit=tracks.calibration.unit("{space}^2/{time}"),
    )


def _judge_part(
    tracks: Tracks,
    scale: tuple[int, float],
    like: dict[str, Scan],
    exposure: float | None,
    shares: Shares,
) -> Array:
    # Motions of two shapes cost most, and are tried only if the large sample held them.
    held = shares.by_motion()
    motions = [
        MOTIONS[k]
        for k, old in like.items()
        if k in held or old.log_likelihood[0].squeeze().ndim < 2
    ]
    scans = scan(PooledTracks(tracks, scale), motions, exposure, like)
    return shares.probabilities(scans, counted=False)


def _plain_diffusivities(fitter: Fitter, motion: str) -> Array:
    """Return each track's D and its interval, given the motion's shape and the camera.

    At the true D, a track's sum of squares follows the chi-squared law. FBM has no plain D, and
    nor has standing still, so Brownian motion takes their place.
    """
    camera = fitter.gaussian(motion)
    law = BROWNIAN if motion in ("fbm", "immobile") else camera.motion
    reduced, shape, white = (
        fitter.reduced,
        camera.shape[: len(law.shapes)],
        camera.noise_variance / fitter.reduced.length_unit**2,
    )
    request = ShapeGrid(law, tuple(shape[:, None]))
    (table,) = tabulate(reduced, [request], (camera.exposure,), 12, by_axis=False)
    levels = MAX_NOISE_LEVEL * np.linspace(0, 1, 60) ** 2
    squares = table.log_squares[0] @ table.level_weights(levels).T
    n_data = reduced.n_data.sum(axis=0).clip(1)
    distinct, which = np.unique(n_data, return_inverse=True)
    rows, results = np.arange(len(n_data)), []
    for chance in (0.5, 0.025, 0.975):
        scales = np.exp(squares) / chdtri(distinct, chance)[which, None]
        # The level at which a track's noise would be the film's. Noise alone may never reach it.
        noises = scales * np.expm1(levels) - white
        after = (noises < 0).sum(axis=1).clip(1, len(levels) - 1)
        low, high = noises[rows, after - 1], noises[rows, after]
        share = (-low / np.maximum(high - low, 1e-300)).clip(0, 1)
        scale = scales[rows, after - 1] ** (1 - share) * scales[rows, after] ** share
        results.append(scale * (high >= 0))
    factors = (
        np.transpose(results) * reduced.length_unit**2 * np.exp(-table.log_equivalent_noise[0])
    )
    step = reduced.time_step * reduced.tracks.calibration.interval
    factors /= msd_normaliser(law, shape)
    return law.parameters(factors, step, camera.dim, *shape)["diffusivity"]
