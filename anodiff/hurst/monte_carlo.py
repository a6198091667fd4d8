"""Experiments on fractional Gaussian noise with H uniform on (0, 1), a block at a time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from anodiff.hurst.autocovariance import sample_acvf
from anodiff.models.gaussian import fgn
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_count

LENGTHS = (32, 64, 128, 256, 512, 1024)
_STEPS_PER_BLOCK = 2**20

Estimators = Mapping[str, Callable[[Array], Array]]


def monte_carlo(
    estimators: Estimators, n_tracks: int, *, lengths: Sequence[int] = LENGTHS, rng: Seed = None
) -> pd.DataFrame:
    """Run several estimators of H on the same simulated series of unit variance.

    Only the estimates are kept, so the series never fill the memory.

    Parameters
    ----------
    estimators : dict
        Maps a name to a function of a batch of steps.
    n_tracks : int
        Series for each length, with H uniform on (0, 1).
    lengths : sequence of int
        Numbers of steps.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same numbers on any joblib backend.

    Returns
    -------
    DataFrame
        A row per series: ``n_steps``, the true ``hurst``, and a column per estimator.

    Examples
    --------
    >>> anodiff.monte_carlo({"M1": anodiff.hurst_naive}, 100, lengths=[32, 64], rng=0).shape
    (200, 3)
    """
    jobs = [(estimators, *block) for block in _blocks(n_tracks, lengths, rng)]
    return pd.concat(run_jobs(_estimate, jobs, "Monte Carlo"), ignore_index=True)


def acvf_examples(
    n_tracks: int, *, lengths: Sequence[int] = LENGTHS, n_lags: int = 32, rng: Seed = None
) -> tuple[Array, Array]:
    """Make training examples for M3: sample autocovariances, and the H behind each.

    Parameters
    ----------
    n_tracks, lengths, rng
        As in `monte_carlo`. The examples come in order of length.
    n_lags : int
        Lags to keep. Those beyond the end of a series are zero.

    Returns
    -------
    acvf : ndarray, shape (n_tracks * len(lengths), n_lags)
    hurst : ndarray, shape (n_tracks * len(lengths),)

    Examples
    --------
    >>> acvf, hurst = anodiff.acvf_examples(10, rng=0)
    >>> acvf.shape
    (60, 32)
    """
    jobs = [(n_lags, *block) for block in _blocks(n_tracks, lengths, rng)]
    acvf, hurst = zip(*run_jobs(_summarise, jobs, "Simulating"), strict=True)
    return np.concatenate(acvf), np.concatenate(hurst)


def _blocks(n_tracks: int, lengths: Sequence[int], rng: Seed) -> list[tuple[int, int, Generator]]:
    check_count("n_tracks", n_tracks)
    sizes = []
    for n_steps in lengths:
        block = max(1, _STEPS_PER_BLOCK // check_count("length", n_steps))
        sizes += [(min(block, n_tracks - start), n_steps) for start in range(0, n_tracks, block)]
    streams = as_generator(rng).spawn(len(sizes))
    return [(*size, stream) for size, stream in zip(sizes, streams, strict=True)]


def _draw(n_tracks: int, n_steps: int, rng: Generator) -> tuple[Array, Array]:
    hurst = rng.uniform(1e-9, 1, n_tracks)
    return hurst, fgn(hurst, n_steps, rng=rng)


def _estimate(estimators: Estimators, n_tracks: int, n_steps: int, rng: Generator) -> pd.DataFrame:
    hurst, steps = _draw(n_tracks, n_steps, rng)
    estimates = {name: estimator(steps) for name, estimator in estimators.items()}
    return pd.DataFrame({"n_steps": n_steps, "hurst": hurst, **estimates})


def _summarise(n_lags: int, n_tracks: int, n_steps: int, rng: Generator) -> tuple[Array, Array]:
    hurst, steps = _draw(n_tracks, n_steps, rng)
    acvf = np.zeros((n_tracks, n_lags), np.float32)
    acvf[:, :n_steps] = sample_acvf(steps, min(n_lags, n_steps))
    return acvf, hurst.astype(np.float32)
