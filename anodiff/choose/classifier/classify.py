"""`classify`: estimate each track's model and exponent with the whole-track network."""

from collections import defaultdict

import numpy as np
import pandas as pd

from anodiff.choose.classifier.features import (
    OTHER_KINDS,
    PADDED_LENGTHS,
    network_inputs,
    pad_tracks,
)
from anodiff.choose.classifier.notes import add_notes
from anodiff.choose.classifier.outputs import (
    TRAINING_PRIOR,
    likelihood,
    model_and_alpha,
    read_logits,
)
from anodiff.choose.classifier.views import MAX_INTERVAL, MIN_POINTS, View, views_of
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.models.theory import MODELS
from anodiff.networks import run_network
from anodiff.spectra.classifier import model_columns
from anodiff.tracks import Batch, TrackInput, in_jobs
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, check_exposure

STEPS_PER_CALL = 2**14  # the network's activations for this many steps fit into the cache
_ALPHA_COLUMNS = ("alpha", "alpha_low", "alpha_high")


def classify(
    tracks: TrackInput, *, exposure: float | None = None, clean: Cleaning = True
) -> pd.DataFrame:
    """Give each track's probability of following each of five models, and its exponent.

    Each track is classified alone, by a neural network that was trained on simulations. To choose a
    motion for a whole data set, ordinary motions included, use `identify`.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`, in one to three dimensions. Short gaps are bridged, and the network is told
        where they are. The two sides of a long gap are joined. For a track of more than 1,025
        points, the network reads its start in full detail, and thinned copies that together hold
        all its points.
    exposure : float, optional
        The fraction of each frame for which the shutter is open. By default it is unknown. The
        tracks of the AnDi benchmark have no motion blur, so pass 0 for those.
    clean : bool or list of str
        As in `fit_fbm`.

    Returns
    -------
    DataFrame
        A row per track, with the columns ``track`` and ``n_points``; the most probable ``model``;
        the probabilities ``p_attm``, ``p_ctrw``, ``p_fbm``, ``p_lw`` and ``p_sbm``, for a prior in
        which the five models are equally probable; the posterior median ``alpha``, with
        ``alpha_low`` and ``alpha_high``, for a prior in which all exponents are equally probable; a
        ``note``, and its codes in ``findings``; and ``dt`` and ``time_unit``. The note says when a
        track looks like none of the five models. A track of fewer than 10 points gets NaN.

    Examples
    --------
    >>> tracks = anodiff.simulate("lw", 1.5, 300, n_tracks=2, dim=2, rng=0)
    >>> anodiff.classify(tracks).model.tolist()
    ['lw', 'lw']
    """
    check_exposure(exposure)
    cleaned = prepare(tracks, clean=clean)
    codes = cleaned.problems(MIN_POINTS)
    # A cut becomes a gap that is too long to be bridged, even in a track that is thinned threefold.
    with_gaps = cleaned.with_cuts_as_gaps(6 * MAX_INTERVAL)
    groups = in_jobs(with_gaps.batches(codes == ""))

    values = np.full((len(cleaned), len(MODELS) + len(_ALPHA_COLUMNS)), np.nan)
    results = run_jobs(_classify_batches, [(group, exposure) for group in groups], "Classifying")
    for group, (group_values, group_codes) in zip(groups, results, strict=True):
        rows = np.concatenate([batch.rows for batch in group])
        values[rows] = group_values
        codes[rows] = group_codes

    probabilities, alphas = np.hsplit(values, [len(MODELS)])
    return cleaned.table(
        **model_columns(probabilities),
        **dict(zip(_ALPHA_COLUMNS, alphas.T, strict=True)),
        **cleaned.note_columns(codes, MIN_POINTS),
    )


def _classify_batches(batches: list[Batch], exposure: float | None) -> tuple[Array, Array]:
    """Return each track's five probabilities and three quantiles of α, and its findings' codes."""
    views_by_shape, codes = _group_views(batches)
    n_tracks = len(codes)

    # The log-likelihoods of a track's views add up. Any one view can show another kind of motion.
    log_likelihoods = np.zeros((n_tracks, *TRAINING_PRIOR.shape))
    others = np.zeros((n_tracks, len(OTHER_KINDS)))
    has_view = np.zeros(n_tracks, bool)
    for (length, _), views in views_by_shape.items():
        rows = np.concatenate([view.rows for view in views])
        view_log_likelihoods, view_others = _run_on_views(views, length, exposure)
        np.add.at(log_likelihoods, rows, view_log_likelihoods)
        np.maximum.at(others, rows, view_others)
        has_view[rows] = True
    cells = TRAINING_PRIOR * np.exp(log_likelihoods) * has_view[:, None, None]

    is_classified = cells.any(axis=(1, 2))
    values = np.full((n_tracks, len(MODELS) + len(_ALPHA_COLUMNS)), np.nan)
    values[is_classified] = np.hstack(model_and_alpha(cells[is_classified]))
    add_notes(codes, batches, cells, others)
    return values, codes


def _group_views(batches: list[Batch]) -> tuple[dict[tuple[int, int], list[View]], Array]:
    """Return the tracks' views by padded length and dimension, and a code for each track.

    The views' rows count the tracks of these batches from 0.
    """
    views_by_shape = defaultdict(list)
    codes: list[str] = []
    for batch in batches:
        local_rows = len(codes) + np.arange(len(batch.rows))
        views, code = views_of(batch._replace(rows=local_rows))
        codes += [code] * len(batch.rows)
        for view in views:
            length = PADDED_LENGTHS[PADDED_LENGTHS.searchsorted(view.frames[-1])]
            dim = view.positions.shape[2]
            views_by_shape[length, dim].append(view)
    return views_by_shape, np.array(codes, object)


def _run_on_views(views: list[View], length: int, exposure: float | None) -> tuple[Array, Array]:
    """Return the views' weighted log-likelihoods, and their probabilities of other motions."""
    stacks = [(view.frames, view.positions) for view in views]
    steps, n_steps, is_filled = pad_tracks(stacks, length)
    n_tracks = [len(view.rows) for view in views]
    strides = np.repeat([view.stride for view in views], n_tracks)
    weights = np.repeat([view.weight for view in views], n_tracks)

    logits = []
    tracks_per_call = STEPS_PER_CALL // length
    for start in range(0, len(steps), tracks_per_call):
        part = slice(start, start + tracks_per_call)
        inputs = network_inputs(steps[part], n_steps[part], is_filled[part])
        logits.append(run_network("classifier", inputs))

    # In a thinned view, the same exposure is a smaller fraction of the time between points.
    exposures = None if exposure is None else exposure / strides
    cells, others = read_logits(np.vstack(logits), exposures)
    return weights[:, None, None] * np.log(likelihood(cells) + 1e-200), others
