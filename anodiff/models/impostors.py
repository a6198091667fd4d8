"""Motion that is none of the five models, for testing whether a method notices."""

import numpy as np

from anodiff.models.anomalous import random_directions, simulate
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count

KINDS = ("confined", "drifting", "jump", "immobile", "switching")


def impostor_tracks(
    kind: str,
    n_steps: int,
    *,
    n_tracks: int = 1,
    dim: int = 1,
    alpha: float = 1.0,
    rng: Seed = None,
) -> Array:
    """Simulate tracks that none of the five models describes, of varied severity.

    Parameters
    ----------
    kind : {"confined", "drifting", "jump", "immobile", "switching"}
        Brownian motion in a well or a box that it crosses in 2 to ``n_steps / 10`` frames; with
        a drift that carries it 3 to 20 times as far as diffusion; with one jump of 6 to 50
        steps, undone at once in half the tracks; white noise; or Brownian motion whose step size
        changes once, by a factor of 2 to 5.
    n_steps, n_tracks, dim : int
        As in `simulate`.
    alpha : float
        Exponent of the FBM that takes the place of the Brownian motion.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps + 1, dim)

    Examples
    --------
    >>> anodiff.impostor_tracks("confined", 200, n_tracks=4, dim=2, rng=0).shape
    (4, 201, 2)
    """
    check_choice("kind", kind, KINDS)
    check_count("n_tracks", n_tracks, 0)
    generator = as_generator(rng)
    check_count("n_steps", n_steps, 4)
    free = simulate("fbm", alpha, n_steps, n_tracks=n_tracks, dim=dim, rng=generator)
    time = np.arange(n_steps + 1)[:, None]

    def severity(low: float, high: float) -> Array:
        return np.exp(generator.uniform(np.log(low), np.log(high), (n_tracks, 1, 1)))

    def coin() -> Array:
        return generator.random((n_tracks, 1, 1)) < 0.5

    direction = random_directions(n_tracks, dim, generator)[:, None]
    if kind == "drifting":
        return free + direction * severity(3, 20) * time * n_steps ** (alpha / 2 - 1)
    if kind == "immobile":
        return generator.standard_normal(free.shape)
    if kind == "jump":
        when = generator.integers(1, n_steps, (n_tracks, 1, 1))
        return free + direction * severity(6, 50) * np.where(coin(), time >= when, time == when)
    steps = np.diff(free, axis=1, prepend=0)
    if kind == "switching":
        late = time > generator.uniform(0.25, 0.75, (n_tracks, 1, 1)) * n_steps
        return (steps * np.where(late == coin(), severity(2, 5), 1)).cumsum(axis=1)
    crossing = severity(2, max(2.0, n_steps / 10))
    return np.where(coin(), _in_well(steps, crossing), _in_box(free, crossing, generator))


def _in_well(steps: Array, relaxation: Array) -> Array:
    from scipy.signal import lfilter

    memories = np.exp(-1 / relaxation.ravel())
    return np.array(
        [lfilter([1], [1, -m], s, axis=0) for m, s in zip(memories, steps, strict=True)]
    )


def _in_box(free: Array, relaxation: Array, rng: np.random.Generator) -> Array:
    width = np.pi * np.sqrt(relaxation / 2)
    start = width * rng.random(free[:, :1].shape)
    return np.abs((free + start) % (2 * width) - width)
