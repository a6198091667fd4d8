"""Run a method on fresh benchmark tracks, and set its answers beside the truth."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from anodiff.models.benchmark import benchmark_tracks
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_count

_TRACKS_PER_BLOCK = 10_000

Method = Callable[[list[Array]], pd.DataFrame]


def score_classifier(
    method: Method, n_tracks: int, *, rng: Seed = None, **recipe: Any
) -> pd.DataFrame:
    """Apply `method` to fresh `benchmark_tracks`, a block at a time.

    Parameters
    ----------
    method : function
        Takes a list of tracks and returns a table with a row for each, as `classify` does.
    n_tracks : int
        Number of tracks.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same tracks, for every method and on any joblib backend.
    **recipe
        ``dim``, ``balance``, ``n_points`` and ``noise``, for `benchmark_tracks`.

    Returns
    -------
    DataFrame
        The method's columns, then ``true_model``, ``true_alpha``, ``true_noise`` (the mean over
        the axes) and ``true_length``.

    Examples
    --------
    >>> result = anodiff.score_classifier(anodiff.classify, 100, dim=2, rng=0)
    >>> bool((result.model == result.true_model).mean() > 0.7)
    True
    """
    starts = range(0, check_count("n_tracks", n_tracks), _TRACKS_PER_BLOCK)
    streams = as_generator(rng).spawn(len(starts))
    jobs = [
        (method, min(_TRACKS_PER_BLOCK, n_tracks - start), recipe, stream)
        for start, stream in zip(starts, streams, strict=True)
    ]
    return pd.concat(run_jobs(_answer, jobs, "Scoring"), ignore_index=True)


def _answer(method: Method, n_tracks: int, recipe: dict[str, Any], rng: Seed) -> pd.DataFrame:
    sample = benchmark_tracks(n_tracks, rng=rng, **recipe)
    return method(sample.tracks).assign(
        true_model=sample.model,
        true_alpha=sample.alpha,
        true_noise=sample.noise.mean(axis=1),
        true_length=[len(track) for track in sample.tracks],
    )
