"""Labelled tracks, generated as in the benchmark of the AnDi challenge (Muñoz-Gil et al. 2021).

Each track goes through five steps:

1. Its model and anomalous exponent are drawn (`draw_labels`).
2. It is simulated at full length (`simulate_mixed`).
3. Each coordinate is divided by the standard deviation of its steps (`standardise`).
4. Each coordinate gets Gaussian localisation noise, and is multiplied by a random factor, so that
   the scale of a track says nothing about its model (`corrupt`).
5. It is cut to a random length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anodiff.models.anomalous import simulate
from anodiff.models.theory import ALPHA_GRID, MODELS, benchmark_prior
from anodiff.utils.validation import Array, Seed, as_generator, as_numbers, check_count

# The challenge simulates every track for this many points before it cuts it.
FULL_LENGTH = 1000

# The challenge's three levels of noise, in standard deviations of a step.
NOISE_LEVELS = (0.1, 0.5, 1.0)

# Only this many full-length tracks are in memory at once. Changing it changes what a seed gives.
_TRACKS_PER_BLOCK = 1024

# The steps of a Lévy walk that never turns are all equal, so their standard deviation is zero or a
# rounding error. The challenge divides by that error, which makes the track so large that its noise
# is negligible. This floor, relative to the first step, has the same effect for any rounding.
_MIN_RELATIVE_DEVIATION = 1e-14


class LabelledTracks(NamedTuple):
    """Tracks, with each one's model, exponent and noise level per coordinate."""

    tracks: list[Array]  # Each has the shape (n_points, dim).
    model: Array  # (n_tracks,), names such as "fbm"
    alpha: Array  # (n_tracks,)
    noise: Array  # (n_tracks, dim), in standard deviations of a step


def benchmark_tracks(
    n_tracks: int,
    *,
    dim: int = 1,
    balance: str = "model",
    n_points: int | tuple[int, int] = (10, 999),
    noise: float | Sequence[float] = NOISE_LEVELS,
    rng: Seed = None,
) -> LabelledTracks:
    """Simulate labelled tracks in the same way as the AnDi challenge (Muñoz-Gil et al. 2021).

    Each track is simulated for 1,000 points, or more if `n_points` asks for more. Each coordinate
    is divided by the standard deviation of its steps, given Gaussian noise, and multiplied by a
    standard Gaussian random number. The track is then cut to its length.

    Parameters
    ----------
    n_tracks : int
        Number of tracks.
    dim : {1, 2, 3}
        Number of coordinates.
    balance : {"model", "alpha"}
        Whether every model is equally probable, as in the challenge's task 2, or every exponent
        is, as in its task 1.
    n_points : int or (int, int)
        The length of every track, or the least and greatest of uniformly distributed lengths.
    noise : float or sequence of float
        The noise levels, in standard deviations of a step. Each coordinate draws one of them.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    named tuple
        ``tracks`` is a list of arrays of shape ``(n_points, dim)``. ``model`` and ``alpha`` have
        one entry per track, and ``noise`` has the shape ``(n_tracks, dim)``.

    Examples
    --------
    >>> sample = anodiff.benchmark_tracks(3, dim=2, n_points=50, rng=0)
    >>> sample.tracks[0].shape, sample.noise.shape
    ((50, 2), (3, 2))
    """
    generator = as_generator(rng)
    min_length, max_length = _length_range(n_points)
    noise_choices = _noise_choices(noise)
    check_count("n_tracks", n_tracks)
    check_count("dim", dim)

    model_index, alpha = draw_labels(n_tracks, benchmark_prior(balance), generator)
    lengths = generator.integers(min_length, max_length, n_tracks, endpoint=True)
    noise_levels = generator.choice(noise_choices, (n_tracks, dim))

    n_steps = max(FULL_LENGTH, max_length) - 1
    tracks = []
    for start in range(0, n_tracks, _TRACKS_PER_BLOCK):
        block = slice(start, start + _TRACKS_PER_BLOCK)
        simulated = simulate_mixed(model_index[block], alpha[block], n_steps, dim, generator)
        standardised = standardise(simulated)[:, :max_length]
        noisy = corrupt(standardised, noise_levels[block], generator)
        for track, length in zip(noisy, lengths[block], strict=True):
            tracks.append(track[:length].copy())  # A view would keep the whole block in memory.

    model_names = np.array(MODELS)[model_index]
    return LabelledTracks(tracks, model_names, alpha, noise_levels)


def _length_range(n_points: int | tuple[int, int]) -> tuple[int, int]:
    """Check `n_points`, and return the least and the greatest length."""
    given = np.array(n_points, dtype=object).ravel()
    lengths = [check_count("n_points", length, 2) for length in given]
    if len(lengths) not in (1, 2) or lengths[0] > lengths[-1]:
        raise ValueError(
            "n_points must be one length, or the least and the greatest length in that order, "
            f"but it is {n_points}."
        )
    return lengths[0], lengths[-1]


def _noise_choices(noise: float | Sequence[float]) -> Array:
    """Check `noise`, and return its levels as a one-dimensional array."""
    levels = as_numbers("noise", noise).ravel()
    is_valid = np.isfinite(levels) & (levels >= 0)
    if len(levels) == 0 or not is_valid.all():
        raise ValueError(
            f"noise must be one or more finite levels that are not negative, but it is {noise}."
        )
    return levels


def draw_labels(n_tracks: int, prior: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw each track's model, as an index into `MODELS`, and its exponent.

    `prior` holds the probability of each model and exponent, as `benchmark_prior` returns it.
    """
    flat_index = rng.choice(prior.size, n_tracks, p=prior.ravel())
    model_index, alpha_index = np.divmod(flat_index, len(ALPHA_GRID))
    return model_index, ALPHA_GRID[alpha_index]


def simulate_mixed(
    model_index: Array, alpha: Array, n_steps: int, dim: int, rng: np.random.Generator
) -> Array:
    """Simulate positions (n_tracks, n_steps + 1, dim), each with its own model and exponent."""
    tracks = np.empty((len(model_index), n_steps + 1, dim))
    for index, model in enumerate(MODELS):
        rows = model_index == index
        tracks[rows] = simulate(model, alpha[rows], n_steps, dim=dim, rng=rng)
    return tracks


def standardise(tracks: Array) -> Array:
    """Divide each coordinate of tracks (n_tracks, n_points, dim) by the deviation of its steps.

    A coordinate that never moves is left as it is.
    """
    # Sums along a contiguous last axis are faster.
    steps = np.diff(np.ascontiguousarray(tracks.swapaxes(1, 2)))
    floor = _MIN_RELATIVE_DEVIATION * np.abs(steps[..., 0])
    deviation = np.maximum(steps.std(axis=-1), floor)
    divisor = np.where(deviation > 0, deviation, 1)
    return tracks / divisor[:, None]


def corrupt(tracks: Array, noise: Array, rng: np.random.Generator) -> Array:
    """Add Gaussian noise to each coordinate, and multiply it by a standard Gaussian number.

    `tracks` has the shape (n_tracks, n_points, dim), and `noise`, the standard deviation of the
    noise, has the shape (n_tracks, dim).
    """
    noisy = tracks + noise[:, None] * rng.standard_normal(tracks.shape)
    scale = rng.standard_normal(noise.shape)
    return noisy * scale[:, None]
