"""The simulation study of Szarek et al. (2020, Section 5), and the training data for their network.

Both draw series of fractional Gaussian noise with unit variance, at several lengths, and with a
Hurst exponent H that is uniform on (0, 1). `monte_carlo` applies estimators of H to the series,
and `acvf_examples` reduces each series to its sample autocovariance.

The series are simulated in blocks and then discarded, so a large study needs little memory. Each
block has its own random generator, so the results do not depend on where the blocks are run.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.hurst.autocovariance import sample_acvf
from anodiff.models.gaussian import fgn
from anodiff.utils.blocks import row_blocks
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array, Seed, as_generator, check_count

# The numbers of steps in the paper's study.
LENGTHS = (32, 64, 128, 256, 512, 1024)

# A block of this many steps takes 8 MiB. Changing it changes the series that a seed gives.
_STEPS_PER_BLOCK = 2**20

# H is drawn from here to 1, because H = 0 itself cannot be simulated.
_MIN_HURST = 1e-9

Estimators = Mapping[str, Callable[[Array], Array]]


class _Block(NamedTuple):
    """A set of series of one length, which one job simulates."""

    n_series: int
    n_steps: int
    rng: np.random.Generator


def monte_carlo(
    estimators: Estimators, n_tracks: int, *, lengths: Sequence[int] = LENGTHS, rng: Seed = None
) -> pd.DataFrame:
    """Apply several estimators of H to the same simulated series.

    The series are fractional Gaussian noise of unit variance, with H uniform on (0, 1). Only the
    estimates are kept, so a large study needs little memory.

    Parameters
    ----------
    estimators : dict
        Maps a name to a function that takes steps of shape ``(n_series, n_steps)``, and returns
        an estimate for each series.
    n_tracks : int
        Number of series of each length.
    lengths : sequence of int
        The lengths of the series, in steps. The default is the six lengths of Szarek et al. (2020).
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness. A seed gives the same numbers on any joblib backend.

    Returns
    -------
    DataFrame
        One row per series, with its ``n_steps``, its true ``hurst``, and a column per estimator.

    Examples
    --------
    >>> anodiff.monte_carlo({"M1": anodiff.hurst_naive}, 100, lengths=[32, 64], rng=0).shape
    (200, 3)
    """
    jobs = [(block, estimators) for block in _plan_blocks(n_tracks, lengths, rng)]
    tables = run_jobs(_estimates_for_block, jobs, "Monte Carlo")
    return pd.concat(tables, ignore_index=True)


def acvf_examples(
    n_tracks: int, *, lengths: Sequence[int] = LENGTHS, n_lags: int = 32, rng: Seed = None
) -> tuple[Array, Array]:
    """Simulate training examples for M3: sample autocovariances, and the true H of each.

    The series are drawn as in `monte_carlo`. The examples are grouped by length, in the order of
    `lengths`.

    Parameters
    ----------
    n_tracks : int
        Number of series of each length.
    lengths : sequence of int
        The lengths of the series, in steps.
    n_lags : int
        Number of lags to keep. The autocovariance is zero at lags beyond the end of a series.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    acvf : float32 ndarray, shape (n_tracks * len(lengths), n_lags)
        The inputs of the network.
    hurst : float32 ndarray, shape (n_tracks * len(lengths),)
        The targets of the network.

    Examples
    --------
    >>> acvf, hurst = anodiff.acvf_examples(10, rng=0)
    >>> acvf.shape
    (60, 32)
    """
    jobs = [(block, n_lags) for block in _plan_blocks(n_tracks, lengths, rng)]
    examples = run_jobs(_examples_for_block, jobs, "Simulating")
    acvf_blocks, hurst_blocks = zip(*examples, strict=True)
    return np.concatenate(acvf_blocks), np.concatenate(hurst_blocks)


def _plan_blocks(n_tracks: int, lengths: Sequence[int], rng: Seed) -> list[_Block]:
    """Divide `n_tracks` series of each length into blocks with independent random generators."""
    check_count("n_tracks", n_tracks)
    generator = as_generator(rng)

    blocks = []
    for n_steps in lengths:
        check_count("length", n_steps)
        for rows in row_blocks(n_tracks, n_steps, _STEPS_PER_BLOCK):
            block_rng = generator.spawn(1)[0]
            blocks.append(_Block(rows.stop - rows.start, n_steps, block_rng))
    return blocks


def _simulate_block(block: _Block) -> tuple[Array, Array]:
    """Return the true H, shape (n_series,), and the steps, shape (n_series, n_steps)."""
    hurst = block.rng.uniform(_MIN_HURST, 1, block.n_series)
    steps = fgn(hurst, block.n_steps, rng=block.rng)
    return hurst, steps


def _estimates_for_block(block: _Block, estimators: Estimators) -> pd.DataFrame:
    hurst, steps = _simulate_block(block)
    estimates = {name: estimator(steps) for name, estimator in estimators.items()}
    return pd.DataFrame({"n_steps": block.n_steps, "hurst": hurst, **estimates})


def _examples_for_block(block: _Block, n_lags: int) -> tuple[Array, Array]:
    hurst, steps = _simulate_block(block)
    n_available_lags = min(n_lags, block.n_steps)
    acvf = np.zeros((block.n_series, n_lags), np.float32)
    acvf[:, :n_available_lags] = sample_acvf(steps, n_available_lags)
    return acvf, hurst.astype(np.float32)
