"""`fit_fbm`: estimate the exponent and the diffusivity of each of many measured tracks.

This module handles the bookkeeping. It scales each track to steps of size 1, groups the tracks so
that their posteriors can be computed together (see `posterior.py`), and restores the units.
"""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.likelihood.pieces import CutTracks, cut_tracks
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS
from anodiff.fit.per_track.misfit import spectrum_misfits, step_misfits
from anodiff.fit.per_track.posterior import resolution, track_posterior
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import Batch, TrackInput, in_jobs
from anodiff.tracks.findings import add_note
from anodiff.utils.parallel import run_jobs
from anodiff.utils.quantiles import MEDIAN_AND_INTERVAL
from anodiff.utils.validation import Array, check_choice, check_exposure, check_positive

MIN_POINTS = 5  # four steps, which is one more than the three unknowns: α, K and the noise
COLUMNS = (
    "alpha",
    "alpha_low",
    "alpha_high",
    "diffusivity",
    "diffusivity_low",
    "diffusivity_high",
    "noise",
)
TRACKS_PER_GROUP = 64  # the grids of this many tracks fit into the processor's cache
# Steps smaller than this fraction of the largest coordinate are floating-point rounding errors.
ROUNDING_ERROR = 1e-14


class _Options(NamedTuple):
    """The arguments of `fit_fbm` that the jobs need."""

    dt: float
    noise: float | None
    exposure: float | None
    drift: bool


class _ScaledBatch(NamedTuple):
    """Some tracks with the same frames, each in units of its own typical step."""

    rows: Array  # the tracks' indices in the whole data set
    step_sizes: Array
    cut: CutTracks


class _JobResult(NamedTuple):
    rows: Array
    values: Array | float  # (len(rows), len(COLUMNS)), or NaN if these tracks have no fit
    flags: dict[str, Array | bool]  # for each finding's code, which of these tracks have it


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

    Each track is modelled as fractional Brownian motion (FBM), seen through a camera with
    localisation error and motion blur. The results are posterior medians and credible intervals.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        An array of shape ``(n_tracks, n_points, dim)``; a list of arrays of shape
        ``(n_points, dim)``; a table with the columns ``track`` (or ``particle``), ``frame``, ``x``
        and optionally ``y`` and ``z``; or a list of such tables. Absent frames and NaN positions
        count as missing.
    dt : float, optional
        The time between frames, in seconds. By default it is the interval that `read_tracks` found
        in the file. If there is none, time is counted in frames.
    noise : float, optional
        The standard deviation of the localisation error along one axis, in the unit of the
        positions. By default it is unknown, and is integrated out. That holds even if the table has
        a column ``x_error``, because a value that is 20 % too low does more harm than no value.
    exposure : float, optional
        The fraction of each frame for which the shutter is open. By default it is integrated out.
    drift : bool
        Whether each track may have a constant velocity of its own.
    clean : bool or list of str
        The cleaning that is done first: the default steps (True), none (False), or those listed.

        - "absent" drops positions that a tracker wrote for an absent spot. It stands for the steps
          "low_likelihood" (DeepLabCut's doubtful points), "placeholders" (such as (0, 0)) and
          "filled_gaps" (interpolated or repeated positions).
        - "jumps" stands for "periodic_box" (unwrap a simulation), "pixel_locking" (undo it) and
          "wrong_links" (cut tracks at jumps that their motion cannot explain). A track that is cut
          still gets one row, which is fitted from all its pieces.
        - "drift" subtracts the motion that all the tracks share. The default, "auto_drift", does
          the same except for DeepLabCut's body parts, whose common motion is the animal's.

    Returns
    -------
    DataFrame
        A row per track, with the columns ``track`` and ``n_points``; the posterior medians
        ``alpha``, ``diffusivity`` and ``noise``; the 95 % intervals of the first two (ending in
        ``_low`` and ``_high``); a ``note``, and its codes in ``findings``; and ``dt``,
        ``time_unit`` and ``diffusivity_unit``. The diffusivity is the K in
        MSD = 2 · dim · K · t^alpha. A track of fewer than 5 points gets NaN. The note says why a
        track has no fit, what was cleaned, and whether the track differs from FBM.
        ``attrs["findings"]`` says what was cleaned in the whole data set.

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
    cleaned = prepare(tracks, dt, clean)
    # The likelihood treats the two sides of so long a gap as separate pieces.
    cleaned = cleaned.with_cuts_as_gaps(MAX_PIECE_STEPS + 1)
    codes = cleaned.exclusion_codes(MIN_POINTS)
    is_usable = codes == ""

    options = _Options(cleaned.calibration.interval, noise, exposure, bool(drift))
    jobs = [(batches, options) for batches in in_jobs(cleaned.batches(is_usable))]
    results = chain.from_iterable(run_jobs(_fit_batches, jobs, "Fitting FBM"))

    values = np.full((len(cleaned), len(COLUMNS)), np.nan)
    flags = step_misfits(cleaned.keep_tracks(is_usable))
    for result in results:
        values[result.rows] = result.values
        for code, is_flagged in result.flags.items():
            if code not in flags:
                flags[code] = np.zeros(len(cleaned), bool)
            flags[code][result.rows] = is_flagged

    # A track without a fit is told why it has none, but not how it differs from FBM.
    has_fit = np.isfinite(values[:, 0])
    for code, is_flagged in flags.items():
        explains_missing_fit = code in ("only_drift", "too_sparse")
        add_note(codes, is_flagged if explains_missing_fit else is_flagged & has_fit, code)

    return cleaned.table(
        **dict(zip(COLUMNS, values.T, strict=True)),
        **cleaned.note_columns(codes, MIN_POINTS),
        diffusivity_unit=cleaned.calibration.unit("{space}^2/{time}^alpha"),
    )


def _fit_batches(batches: list[Batch], options: _Options) -> list[_JobResult]:
    """Fit the tracks of one job.

    Tracks whose gaps differ must be prepared separately. Their posteriors can still be computed
    together, so they are gathered into groups that share a stride and a grid.
    """
    camera_known = options.noise is not None and options.exposure is not None
    results = []
    groups = defaultdict(list)
    n_grouped = 0
    for rows, frames, positions, stride in batches:
        scaled, step_sizes = _scale_to_unit_steps(frames, positions, options.drift)
        if options.drift:
            moves = step_sizes > 0
            results.append(_JobResult(rows[~moves], np.nan, {"only_drift": True}))
            rows = rows[moves]
            scaled = scaled[moves]
            step_sizes = step_sizes[moves]

        min_data = positions.shape[2] * (MIN_POINTS - 2)
        for start in range(0, len(rows), TRACKS_PER_GROUP):
            part = slice(start, start + TRACKS_PER_GROUP)
            cut = cut_tracks(frames, scaled[part], options.drift, calibrated=camera_known)
            if cut.n_data < min_data:
                results.append(_JobResult(rows[part], np.nan, {"too_sparse": True}))
                continue
            key = (stride, resolution(cut.n_data), n_grouped // TRACKS_PER_GROUP)
            groups[key].append(_ScaledBatch(rows[part], step_sizes[part], cut))
            n_grouped += len(rows[part])

    for (stride, _, _), group in groups.items():
        results.append(_fit_group(group, stride, options))
    return results


def _scale_to_unit_steps(frames: Array, positions: Array, drift: bool) -> tuple[Array, Array]:
    """Divide each track by its root mean square step. Return the scaled tracks, and those sizes.

    `positions` has shape (n_tracks, n_points, dim). A track that only drifts gets the size 0.
    """
    scaled = positions
    if drift:
        # The likelihood ignores a steady velocity, but a large one would cost it precision.
        end_to_end = positions[:, -1:] - positions[:, :1]
        scaled = positions - end_to_end * (frames / frames[-1])[:, None]

    steps = (scaled[:, 1:] - scaled[:, :-1]).reshape(len(scaled), -1)
    sizes = np.sqrt(np.vecdot(steps, steps) / steps.shape[1])
    if drift:
        sizes[sizes < ROUNDING_ERROR * np.abs(positions).max(axis=(1, 2))] = 0
    divisors = np.where(sizes > 0, sizes, 1)
    return scaled / divisors[:, None, None], sizes


def _fit_group(group: list[_ScaledBatch], stride: int, options: _Options) -> _JobResult:
    """Compute the posteriors of a group of tracks, and convert them to the user's units."""
    rows = np.concatenate([batch.rows for batch in group])
    step_sizes = np.concatenate([batch.step_sizes for batch in group])
    cuts = [batch.cut for batch in group]
    scaled_noise = None if options.noise is None else options.noise / step_sizes
    posterior = track_posterior(cuts, scaled_noise, options.exposure, stride)

    # A step of duration t has the variance 2 K t^α, so each draw of K needs its own draw of α.
    diffusivity_draws = posterior.variance_draws / 2
    duration = options.dt * stride
    if duration != 1:
        diffusivity_draws *= np.exp(-np.log(duration) * posterior.alpha_draws)
    diffusivities = step_sizes[:, None] ** 2 * _median_and_interval(diffusivity_draws)

    if options.noise is None:
        noises = step_sizes * _median_and_interval(posterior.noise_draws)[:, 0]
    else:
        noises = np.full(len(rows), options.noise)
    values = np.column_stack([posterior.alpha, diffusivities, noises])
    return _JobResult(rows, values, {**spectrum_misfits(cuts, posterior.mode)})


def _median_and_interval(draws: Array) -> Array:
    """Return three quantiles of each row of draws, with shape (n_tracks, 3)."""
    ranks = np.array(MEDIAN_AND_INTERVAL) * draws.shape[1]
    return np.sort(draws, axis=1)[:, ranks.astype(int)]
