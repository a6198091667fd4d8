"""The five models of the AnDi challenge, each written once for every dimension."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from anodiff.models.gaussian import fgn
from anodiff.models.theory import ALPHA_RANGES, allows
from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    check_choice,
    check_count,
    one_per_track,
)

_VALUES_IN_CACHE = 2**17
_FIRST_DRAWS = 16  # of periods, for each track; twice as many are drawn each time they run out


def simulate(
    model: str,
    alpha: ArrayLike,
    n_steps: int,
    *,
    n_tracks: int | None = None,
    dim: int = 1,
    rng: Seed = None,
) -> Array:
    """Simulate tracks of one model of anomalous diffusion, free of noise and blur.

    The rules are those of the AnDi challenge (Muñoz-Gil et al. 2021).

    Parameters
    ----------
    model : {"attm", "ctrw", "fbm", "lw", "sbm"}
        Annealed transient time motion (0 < alpha <= 1), continuous-time random walk
        (0 < alpha <= 1), fractional Brownian motion (0 < alpha < 2), Lévy walk
        (1 < alpha <= 2) or scaled Brownian motion (0 < alpha <= 2).
    alpha : float or array
        Anomalous exponent: one number, or one per track.
    n_steps : int
        Steps in each track.
    n_tracks : int, optional
        By default, as many as there are exponents.
    dim : {1, 2, 3}
        Number of coordinates.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps + 1, dim)
        Positions, from the origin.

    Examples
    --------
    >>> anodiff.simulate("ctrw", 0.7, 100, n_tracks=5, dim=2, rng=0).shape
    (5, 101, 2)
    """
    check_choice("model", model, _STEPS)
    alphas = one_per_track("alpha", alpha, n_tracks)
    if not allows(model, alphas).all():
        low, high, closed = ALPHA_RANGES[model]
        allowed = f"{low} < alpha {'<=' if closed else '<'} {high}"
        raise ValueError(f"{model} needs {allowed}, got {alphas[~allows(model, alphas)][0]}")
    check_count("n_steps", n_steps)
    if check_count("dim", dim) > 3:
        raise ValueError(f"dim must be 1, 2 or 3, got {dim}")
    generator = as_generator(rng)
    tracks = np.zeros((len(alphas), n_steps + 1, dim))
    block = max(1, _VALUES_IN_CACHE // n_steps)
    for start in range(0, len(alphas), block):
        rows = slice(start, start + block)
        steps = _STEPS[model](alphas[rows], n_steps, dim, generator)
        np.add.accumulate(steps, axis=1, out=tracks[rows, 1:])
    return tracks


def _attm(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    # The condition sigma / alpha <= sigma + 1 is an upper limit on sigma. Under alpha = 0.03 it
    # leaves nothing of the challenge's range, so the lower limit gives way.
    highest = alpha / np.maximum(1 - alpha, alpha / 3.3)
    sigma = rng.uniform(np.where(highest > 0.03, 0.03, highest / 2), highest)
    # With D = U^(1 / sigma), the duration D^-gamma is U^(-1 / alpha).
    track, _, duration, uniform = _renewals(alpha, n_steps, rng, whole=True)
    size = np.sqrt(2) * uniform ** (0.5 / sigma[track])
    steps = _gaussian_jumps(len(alpha) * n_steps, dim, rng)
    steps *= np.repeat(size, duration)[:, None]
    return steps.reshape(-1, n_steps, dim)


def _ctrw(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    track, frame, _, _ = _renewals(alpha, n_steps + 1, rng, whole=False)
    jumped = frame > 0  # waits are at least one frame, so no frame has two jumps
    steps = np.zeros((len(alpha), n_steps, dim))
    steps[track[jumped], frame[jumped] - 1] = _gaussian_jumps(int(jumped.sum()), dim, rng)
    return steps


def _fbm(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    steps = fgn(np.repeat(alpha / 2, dim), n_steps, rng=rng)
    return steps.reshape(-1, dim, n_steps).swapaxes(1, 2)


def _lw(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    tail = np.where(alpha == 2, 1 - rng.random(len(alpha)), 3 - alpha)
    _, _, duration, _ = _renewals(tail, n_steps + 1, rng, whole=True)
    steps = np.repeat(random_directions(len(duration), dim, rng), duration, axis=0)
    return steps.reshape(-1, n_steps + 1, dim)[:, 1:]


def _sbm(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    steps = rng.standard_normal((len(alpha), dim, n_steps))
    distinct, which = np.unique(alpha, return_inverse=True)
    steps *= np.sqrt(np.diff(np.arange(1.0, n_steps + 2) ** distinct[:, None]))[which, None]
    return steps.swapaxes(1, 2)


def _renewals(
    tail: Array, horizon: int, rng: Generator, *, whole: bool
) -> tuple[Array, Array, Array, Array]:
    """Fill each track's time up to `horizon` with periods that last U^(-1 / tail).

    Returns each period's track, first frame, number of frames and U, in order of track and time.
    """
    active, clock = np.arange(len(tail)), np.zeros(len(tail))
    found = []
    n_draws = _FIRST_DRAWS
    while len(active):
        uniform = 1 - rng.random((len(active), n_draws))
        wait = np.exp(np.minimum(np.log(uniform) / -tail[active, None], np.log(2.0 * horizon)))
        edges = np.column_stack([clock, np.floor(wait) if whole else wait]).cumsum(axis=1)
        frames = np.minimum(edges, horizon).astype(np.intp)
        begun = frames[:, :-1] < horizon
        track = np.repeat(active, begun.sum(axis=1))
        found.append((track, frames[:, :-1][begun], np.diff(frames)[begun], uniform[begun]))
        unfinished = edges[:, -1] < horizon
        active, clock = active[unfinished], edges[unfinished, -1]
        n_draws *= 2
    track, frame, duration, uniform = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(track, kind="stable")
    return track[order], frame[order], duration[order], uniform[order]


def random_directions(n: int, dim: int, rng: Generator) -> Array:
    """Draw `n` unit vectors, uniformly."""
    vectors = rng.standard_normal((n, dim))
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def _gaussian_jumps(n: int, dim: int, rng: Generator) -> Array:
    if dim == 3:  # the challenge's rule: one Gaussian length in a uniform direction
        return rng.standard_normal((n, 1)) * random_directions(n, dim, rng)
    return rng.standard_normal((n, dim))


_STEPS: dict[str, Callable[[Array, int, int, Generator], Array]] = {
    "attm": _attm,
    "ctrw": _ctrw,
    "fbm": _fbm,
    "lw": _lw,
    "sbm": _sbm,
}
