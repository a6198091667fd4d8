"""The AnDi benchmark's recipe for noise, scale and length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anodiff.models.anomalous import simulate
from anodiff.models.theory import ALPHA_GRID, MODELS, benchmark_prior
from anodiff.utils.validation import Array, Seed, as_generator, as_numbers, check_count

FULL_LENGTH = 1000
NOISE_LEVELS = (0.1, 0.5, 1.0)
_TRACKS_AT_ONCE = 1024


class LabelledTracks(NamedTuple):
    """Tracks, with each one's model, exponent and noise level per coordinate."""

    tracks: list[Array]
    model: Array
    alpha: Array
    noise: Array


def benchmark_tracks(
    n_tracks: int,
    *,
    dim: int = 1,
    balance: str = "model",
    n_points: int | tuple[int, int] = (10, 999),
    noise: float | Sequence[float] = NOISE_LEVELS,
    rng: Seed = None,
) -> LabelledTracks:
    """Draw labelled tracks by the recipe of the AnDi challenge (Muñoz-Gil et al. 2021).

    Each track is simulated for 1,000 points (more if `n_points` asks for more). Each coordinate
    is divided by the standard deviation of its steps, given noise and multiplied by a Gaussian
    number. The track is then cut to length.

    Parameters
    ----------
    n_tracks : int
        Number of tracks.
    dim : {1, 2, 3}
        Number of coordinates.
    balance : {"model", "alpha"}
        What is equally likely: every model (the challenge's task 2) or every exponent (task 1).
    n_points : int or (int, int)
        The length, or the least and greatest length.
    noise : float or sequence of float
        The noise levels that each coordinate draws from, in standard deviations of a step.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    named tuple
        ``tracks`` (a list of ``(n_points, dim)`` arrays), ``model``, ``alpha`` and ``noise``.

    Examples
    --------
    >>> sample = anodiff.benchmark_tracks(3, dim=2, n_points=50, rng=0)
    >>> sample.tracks[0].shape, sample.noise.shape
    ((50, 2), (3, 2))
    """
    generator = as_generator(rng)
    ends = [check_count("n_points", n, 2) for n in np.array(n_points, object).ravel()]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"n_points must be a length, or the least and greatest; got {n_points}")
    shortest, longest, choices = ends[0], ends[-1], as_numbers("noise", noise).ravel()
    if not len(choices) or not np.all((choices >= 0) & (choices < np.inf)):
        raise ValueError(f"noise must be zero or more, got {noise}")
    model, alpha = draw_labels(
        check_count("n_tracks", n_tracks), benchmark_prior(balance), generator
    )
    lengths = generator.integers(shortest, longest, n_tracks, endpoint=True)
    levels = generator.choice(choices, (n_tracks, check_count("dim", dim)))
    tracks: list[Array] = []
    for start in range(0, n_tracks, _TRACKS_AT_ONCE):
        rows = slice(start, start + _TRACKS_AT_ONCE)
        n_steps = max(FULL_LENGTH, longest) - 1
        clean = standardise(simulate_mixed(model[rows], alpha[rows], n_steps, dim, generator))
        noisy = corrupt(clean[:, :longest], levels[rows], generator)
        tracks += [track[:n].copy() for track, n in zip(noisy, lengths[rows], strict=True)]
    return LabelledTracks(tracks, np.array(MODELS)[model], alpha, levels)


def draw_labels(n_tracks: int, prior: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw each track's model, as an index, and its exponent."""
    model, column = np.divmod(rng.choice(prior.size, n_tracks, p=prior.ravel()), len(ALPHA_GRID))
    return model, ALPHA_GRID[column]


def simulate_mixed(
    model: Array, alpha: Array, n_steps: int, dim: int, rng: np.random.Generator
) -> Array:
    """Simulate tracks that each have their own model index and exponent."""
    tracks = np.empty((len(model), n_steps + 1, dim))
    for index, name in enumerate(MODELS):
        rows = model == index
        tracks[rows] = simulate(name, alpha[rows], n_steps, dim=dim, rng=rng)
    return tracks


def standardise(tracks: Array) -> Array:
    """Divide each coordinate by the standard deviation of its steps."""
    steps = np.diff(np.ascontiguousarray(tracks.swapaxes(1, 2)))
    # In the challenge, a Lévy walk that never turns is divided by its rounding error, which
    # leaves it free of noise. The floor does that whatever the rounding.
    spread = np.maximum(steps.std(axis=-1), 1e-14 * np.abs(steps[..., 0]))
    return tracks / np.where(spread > 0, spread, 1)[:, None]


def corrupt(tracks: Array, noise: Array, rng: np.random.Generator) -> Array:
    """Give each coordinate its own noise and its own random scale."""
    noisy = tracks + noise[:, None] * rng.standard_normal(tracks.shape)
    return noisy * rng.standard_normal(noise.shape)[:, None]
