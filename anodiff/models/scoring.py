"""Apply a method to fresh benchmark tracks, and tabulate its answers beside the true labels.

The tracks are simulated in blocks and then discarded, so a large study needs little memory. Each
block has its own random generator, so the results do not depend on where the blocks are run.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from anodiff.models.benchmark import benchmark_tracks
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_count

# A block of this many tracks takes about 40 MB per dimension. Changing it changes the tracks that
# a seed gives.
_TRACKS_PER_BLOCK = 10_000

Method = Callable[[list[Array]], pd.DataFrame]


def score_classifier(
    method: Method, n_tracks: int, *, rng: Seed = None, **recipe: Any
) -> pd.DataFrame:
    """Apply a classifier to fresh `benchmark_tracks`, and return its answers with the truth.

    Parameters
    ----------
    method : function
        Takes a list of tracks, and returns a table with one row per track, as `classify` does.
    n_tracks : int
        Number of tracks.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness. A seed gives the same tracks for every method, and on any
        joblib backend.
    **recipe
        Any of ``dim``, ``balance``, ``n_points`` and ``noise``, which are passed to
        `benchmark_tracks`.

    Returns
    -------
    DataFrame
        The method's columns, followed by ``true_model``, ``true_alpha``, ``true_noise`` (the mean
        over the coordinates) and ``true_length``.

    Examples
    --------
    >>> result = anodiff.score_classifier(anodiff.classify, 100, dim=2, rng=0)
    >>> bool((result.model == result.true_model).mean() > 0.7)
    True
    """
    check_count("n_tracks", n_tracks)
    generator = as_generator(rng)

    jobs = []
    for start in range(0, n_tracks, _TRACKS_PER_BLOCK):
        block_size = min(_TRACKS_PER_BLOCK, n_tracks - start)
        block_rng = generator.spawn(1)[0]
        jobs.append((method, block_size, recipe, block_rng))

    tables = run_jobs(_score_block, jobs, "Scoring")
    return pd.concat(tables, ignore_index=True)


def _score_block(method: Method, n_tracks: int, recipe: dict[str, Any], rng: Seed) -> pd.DataFrame:
    sample = benchmark_tracks(n_tracks, rng=rng, **recipe)
    answers = method(sample.tracks)
    return answers.assign(
        true_model=sample.model,
        true_alpha=sample.alpha,
        true_noise=sample.noise.mean(axis=1),
        true_length=[len(track) for track in sample.tracks],
    )
