"""Name each track's model and exponent with the whole-track network."""

from collections import defaultdict

import numpy as np
import pandas as pd

from anodiff.choose.classifier.doubts import add_doubts
from anodiff.choose.classifier.features import (
    OTHER_KINDS,
    PADDED_LENGTHS,
    network_inputs,
    pad_tracks,
)
from anodiff.choose.classifier.outputs import (
    TRAINING_PRIOR,
    likelihood,
    model_and_alpha,
    read_logits,
)
from anodiff.choose.classifier.views import FEWEST_POINTS, LONGEST_INTERVAL, View, views_of
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.models.theory import MODELS
from anodiff.networks import run_network
from anodiff.spectra.classifier import model_columns
from anodiff.tracks import Batch, TrackInput, Tracks, in_jobs
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, check_exposure

_STEPS_IN_CACHE = 2**14


def classify(
    tracks: TrackInput, *, exposure: float | None = None, clean: Cleaning = True
) -> pd.DataFrame:
    """Give each track's chance of being each of five models, and its anomalous exponent.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`, in one to three dimensions. Short gaps are bridged, and the network is
        told where; the sides of a long gap are joined. A track of more than 1,025 points is judged
        by its start in full detail, and by thinned copies that together hold all its points.
    exposure : float, optional
        Share of each frame for which the shutter is open. By default it is unknown. The AnDi
        benchmark has none: pass 0.
    clean : bool or list of str
        As in `fit_fbm`.

    Returns
    -------
    DataFrame
        A row per track: ``track``, ``n_points``, the likeliest ``model``, the probabilities
        ``p_attm``, ``p_ctrw``, ``p_fbm``, ``p_lw`` and ``p_sbm`` (if all five were equally likely
        beforehand), the median ``alpha`` with ``alpha_low`` and ``alpha_high`` (if all exponents
        were), ``note``, its codes in ``findings``, ``dt`` and ``time_unit``. The note says when a
        track looks like none of the five. A track of fewer than 10 points gets NaN.

    Examples
    --------
    >>> tracks = anodiff.simulate("lw", 1.5, 300, n_tracks=2, dim=2, rng=0)
    >>> anodiff.classify(tracks).model.tolist()
    ['lw', 'lw']
    """
    check_exposure(exposure)
    found = prepare(tracks, clean=clean)
    codes = found.problems(FEWEST_POINTS)
    groups = _share_out(found)
    values = np.full((len(found), len(MODELS) + 3), np.nan)
    results = run_jobs(_classify, [(group, exposure) for group in groups], "Classifying")
    for group, result in zip(groups, results, strict=True):
        rows = np.concatenate([batch.rows for batch in group])
        values[rows], codes[rows] = result
    alpha = dict(zip(("alpha", "alpha_low", "alpha_high"), values.T[-3:], strict=True))
    return found.table(
        **model_columns(values[:, :-3]), **alpha, **found.note_columns(codes, FEWEST_POINTS)
    )


def _share_out(tracks: Tracks) -> list[list[Batch]]:
    """Put the tracks that can be judged into jobs."""
    # So long a gap is not bridged, even in a track that is thinned threefold.
    apart = tracks.with_cuts_as_gaps(6 * LONGEST_INTERVAL)
    return in_jobs(apart.batches(tracks.problems(FEWEST_POINTS) == ""))


def _classify(batches: list[Batch], exposure: float | None) -> tuple[Array, Array]:
    cells, others, codes = _weigh(batches, exposure)
    judged = cells.any(axis=(1, 2))
    values = np.full((len(codes), len(MODELS) + 3), np.nan)
    values[judged] = np.hstack(model_and_alpha(cells[judged]))
    add_doubts(codes, batches, cells, others)
    return values, codes


def _weigh(batches: list[Batch], exposure: float | None) -> tuple[Array, Array, Array]:
    """Return each track's odds by model and exponent, its chances of other kinds, and its code."""
    codes: list[str] = []
    by_shape = defaultdict(list)
    for batch in batches:
        views, code = views_of(batch._replace(rows=len(codes) + np.arange(len(batch.rows))))
        codes += [code] * len(batch.rows)
        for view in views:
            length = PADDED_LENGTHS[PADDED_LENGTHS.searchsorted(view.frames[-1])]
            by_shape[length, view.positions.shape[2]].append(view)
    log_likelihood = np.zeros((len(codes), *TRAINING_PRIOR.shape))
    others, judged = np.zeros((len(codes), len(OTHER_KINDS))), np.zeros((len(codes), 1, 1))
    for (length, _), views in by_shape.items():
        rows = np.concatenate([view.rows for view in views])
        view_logs, view_others = _judge(views, length, exposure)
        np.add.at(log_likelihood, rows, view_logs)
        np.maximum.at(others, rows, view_others)
        judged[rows] = 1
    return TRAINING_PRIOR * np.exp(log_likelihood) * judged, others, np.array(codes, object)


def _judge(views: list[View], length: int, exposure: float | None) -> tuple[Array, Array]:
    """Return each track's weighted log-likelihoods, and its chances of other kinds of motion."""
    padded = pad_tracks([(view.frames, view.positions) for view in views], length)
    sizes = [len(view.rows) for view in views]
    strides, weights = np.repeat([(view.stride, view.weight) for view in views], sizes, axis=0).T
    block = _STEPS_IN_CACHE // length
    logits = [
        run_network("classifier", network_inputs(*(each[start : start + block] for each in padded)))
        for start in range(0, len(weights), block)
    ]
    cells, others = read_logits(np.vstack(logits), None if exposure is None else exposure / strides)
    return weights[:, None, None] * np.log(likelihood(cells) + 1e-200), others
