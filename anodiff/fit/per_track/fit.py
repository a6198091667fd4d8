"""Fit FBM to each of many measured tracks."""

from collections import defaultdict
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from anodiff.fit.likelihood.pieces import cut_tracks
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS
from anodiff.fit.per_track.marginals import resolution, track_posterior
from anodiff.fit.per_track.misfit import spread_misfits, step_misfits
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import Batch, TrackInput, in_jobs
from anodiff.tracks.findings import add_note
from anodiff.utils.parallel import run_jobs
from anodiff.utils.quantiles import MEDIAN_AND_INTERVAL
from anodiff.utils.validation import Array, check_choice, check_exposure, check_positive

FEWEST_POINTS = 5
COLUMNS = (
    *("alpha", "alpha_low", "alpha_high"),
    *("diffusivity", "diffusivity_low", "diffusivity_high", "noise"),
)
_TRACKS_IN_CACHE = 64
_ROUNDING = 1e-14  # of the largest coordinate: some tens of the last digit of a double
_UNFIT = ("only_drift", "too_sparse")
_Fitted = tuple[Array, Any, dict[str, Any]]  # some rows, their values, and which have each code


def fit_fbm(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    drift: bool = False,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Estimate each track's exponent and diffusivity, allowing for noise, blur and gaps.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        An array ``(n_tracks, n_points, dim)``, a list of ``(n_points, dim)`` arrays, or a table
        with the columns ``track`` (or ``particle``), ``frame``, ``x`` and perhaps ``y`` and ``z``.
        Absent frames and NaN positions count as missing. A list of tables serves too.
    dt : float, optional
        Seconds between frames. By default the file's interval, if `read_tracks` found one, and
        else time is in frames.
    noise : float, optional
        Standard deviation of the localisation error per coordinate, in the positions' unit.
        By default it is integrated out, even if the table has ``x_error``: a noise that is given
        a fifth too low does more harm than one that is not given.
    exposure : float, optional
        Share of each frame for which the shutter is open. By default it is integrated out.
    drift : bool
        Whether each track may have a constant velocity of its own.
    clean : bool or list of {"absent", "drift", "jumps"}
        What is done first: dropping what a tracker wrote for an absent spot, such as (0, 0) or
        an interpolated or held position; removing the drift that the tracks share; and cutting at
        jumps that the motion cannot explain. A track that is cut keeps one row, which is fitted
        from all its pieces.

    Returns
    -------
    DataFrame
        A row per track: ``track``, ``n_points``, the posterior medians ``alpha``,
        ``diffusivity`` and ``noise``, the 95 % intervals of the first two (``_low``, ``_high``),
        ``note``, its codes in ``findings``, ``dt``, ``time_unit`` and ``diffusivity_unit``. The
        diffusivity is the K of MSD = 2 dim K t^alpha. A track of fewer than 5 points gets NaN,
        and the note says so; it also says what was cleaned, and when FBM does not fit.
        ``attrs["findings"]`` counts what was cleaned in the whole film.

    Examples
    --------
    >>> tracks = anodiff.observe(anodiff.simulate("fbm", 0.6, 5000, dim=2, rng=0), noise=0.3, rng=1)
    >>> fit = anodiff.fit_fbm(tracks).iloc[0]
    >>> bool(fit.alpha_low < 0.6 < fit.alpha_high)
    True
    """
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)
    check_choice("drift", drift, (False, True))
    # The likelihood takes the two sides of so long a gap for separate pieces.
    found = prepare(tracks, dt, clean).with_cuts_as_gaps(MAX_PIECE_STEPS + 1)
    codes = found.exclusion_codes(FEWEST_POINTS)
    usable, known = codes == "", (found.calibration.interval, noise, exposure, bool(drift))
    jobs = [(batches, *known) for batches in in_jobs(found.batches(usable))]
    values = np.full((len(found), len(COLUMNS)), np.nan)
    misfits = defaultdict(
        lambda: np.zeros(len(found), bool), step_misfits(found.keep_tracks(usable))
    )
    for rows, fitted, more in chain(*run_jobs(_fit_job, jobs, "Fitting FBM")):
        values[rows] = fitted
        for code, shown in more.items():
            misfits[code][rows] = shown
    for code, shown in misfits.items():
        add_note(codes, shown & (np.isfinite(values[:, 0]) | (code in _UNFIT)), code)
    return found.table(
        **dict(zip(COLUMNS, values.T, strict=True)),
        **found.note_columns(codes, FEWEST_POINTS),
        diffusivity_unit=found.calibration.unit("{space}^2/{time}^alpha"),
    )


def _fit_job(
    batches: list[Batch], dt: float, noise: float | None, exposure: float | None, drift: bool
) -> list[_Fitted]:
    """Tracks whose gaps differ are cut one by one, but their posteriors are summed together."""
    groups, results, n_done = defaultdict(list), [], 0
    calibrated = None not in (noise, exposure)
    for rows, frames, positions, stride in batches:
        dim = positions.shape[2]
        scaled, sizes = _in_steps(frames, positions, drift)
        if drift:
            results.append((rows[sizes == 0], np.nan, {"only_drift": True}))
            rows, scaled, sizes = (values[sizes > 0] for values in (rows, scaled, sizes))
        for start in range(0, len(rows), _TRACKS_IN_CACHE):
            part = slice(start, start + _TRACKS_IN_CACHE)
            cut = cut_tracks(frames, scaled[part], drift, calibrated=calibrated)
            if (n_data := cut.n_data) < dim * (FEWEST_POINTS - 2):
                results.append((rows[part], np.nan, {"too_sparse": True}))
                continue
            key = stride, resolution(n_data), n_done // _TRACKS_IN_CACHE
            groups[key].append((rows[part], sizes[part], cut))
            n_done += len(rows[part])
    fitted = (_fit_group(group, key[0], dt, noise, exposure) for key, group in groups.items())
    return [*results, *fitted]


def _in_steps(frames: Array, positions: Array, drift: bool) -> tuple[Array, Array]:
    """Return the tracks in units of their own steps, and those units; 0 if all is drift."""
    moved = positions
    if drift:  # the likelihood ignores this line, but would lose digits to it
        moved = moved - (moved[:, -1:] - moved[:, :1]) * (frames / frames[-1])[:, None]
    steps = (moved[:, 1:] - moved[:, :-1]).reshape(len(moved), -1)
    sizes = np.sqrt(np.vecdot(steps, steps) / steps.shape[1])
    if drift:
        sizes[sizes < _ROUNDING * np.abs(positions).max(axis=(1, 2))] = 0
    return moved / np.where(sizes, sizes, 1)[:, None, None], sizes


def _fit_group(
    group: list[Any], stride: int, dt: float, noise: float | None, exposure: float | None
) -> _Fitted:
    rows, sizes, cuts = zip(*group, strict=True)
    unit = np.concatenate(sizes)[:, None]
    found = track_posterior(cuts, None if noise is None else noise / unit[:, 0], exposure, stride)
    per_step = np.exp(-np.log(dt * stride) * found.alpha_draws) if dt * stride != 1 else 1
    diffusivity = unit**2 * _quantiles(found.variance_draws * per_step / 2)
    noises = unit * _quantiles(found.noise_draws)[:, :1] if noise is None else 0 * unit + noise
    values = np.hstack([found.alpha, diffusivity, noises])
    return np.concatenate(rows), values, spread_misfits(cuts, found.best)


def _quantiles(draws: Array) -> Array:
    ranks = np.array(MEDIAN_AND_INTERVAL) * draws.shape[1]
    return np.sort(draws, axis=1)[:, ranks.astype(int)]
