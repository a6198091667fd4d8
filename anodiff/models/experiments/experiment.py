"""Draw a whole experiment: a kind of motion, its tracks' lengths, a camera and a tracker."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anodiff.models.experiments import anomalous, ordinary
from anodiff.models.experiments.draw import TICKS, Draw
from anodiff.models.experiments.tracker import Points, exposed, in_focus, tracked, with_noise
from anodiff.models.motions import NONE
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count

# Each kind's simulator, the motion that `identify` should name, and how often it is drawn.
_LIST: list[tuple[Callable[[Draw], Array], str, float]] = [
    (ordinary.still, "immobile", 1.5),
    (ordinary.diffusing, "brownian", 9),
    (ordinary.spread_of_d, "brownian", 4),
    (ordinary.bound_and_free, "states", 5),
    (ordinary.switching, "states", 4),
    (ordinary.wandering_d, "states", 1.5),
    (ordinary.caged_and_free, "states", 2),
    (ordinary.some_carried, "states", 2),
    (ordinary.run_and_pause, "states", 3),
    (ordinary.brief_traps, "states", 2.5),
    (ordinary.well, "confined", 3.5),
    (ordinary.corral, "confined", 2),
    (ordinary.disc, "confined", 1.5),
    (ordinary.bacterium, "confined", 1.5),
    (ordinary.hopping, "hindered", 2.5),
    (ordinary.moving_tether, "hindered", 2.5),
    (ordinary.directed, "directed", 4),
    (ordinary.swimming, "persistent", 7),
    (anomalous.fbm, "fbm", 9),
    (anomalous.fbm_unequal, "fbm", 3),
    (anomalous.fbm_and_stuck, "fbm", 2),
    (anomalous.fbm_carried, "fbm", 1.5),
    (anomalous.fbm_switching, "fbm", 2),
    (anomalous.polymer, "fbm", 1.5),
    (anomalous.percolation, "fbm", 1.5),
    (anomalous.ctrw, "ctrw", 3.5),
    (anomalous.aged_ctrw, "ctrw", 1.5),
    (anomalous.trapped_fbm, "ctrw", 1.5),
    (anomalous.attm, "attm", 3.5),
    (anomalous.levy_walk, "lw", 4),
    (anomalous.sbm, "sbm", 3.5),
    (anomalous.levy_flight, NONE, 0.7),
    (anomalous.circling, NONE, 1.5),
]
KINDS = {paths.__name__: (paths, motion, weight) for paths, motion, weight in _LIST}
_LONGEST = 1000
_VISIBLE_LAG = 0.12  # from here on, a lagging camera makes Brownian motion persistent


class Experiment(NamedTuple):
    """Tracks, with the truth about them."""

    tracks: Any
    kind: str
    motion: str
    alpha: float
    noise: float
    exposure: float


def simulate_experiment(
    kind: str | None = None,
    *,
    n_tracks: int | None = None,
    n_points: int | None = None,
    dim: int | None = None,
    rng: Seed = None,
) -> Experiment:
    """Simulate an experiment as untidy as a real one. Whatever is not given is drawn at random.

    Particles may differ from each other. The camera may have uneven noise, any exposure, a lag
    and a thin focus. The tracker may leave gaps, stray points, wrong links, whole or locked pixels
    and some drift, and may have a search radius. `identify` learned from these experiments.

    Parameters
    ----------
    kind : str, optional
        Ordinary: "still", "diffusing", "spread_of_d", "bound_and_free", "switching",
        "wandering_d", "caged_and_free", "some_carried", "run_and_pause", "brief_traps", "well",
        "corral", "disc", "bacterium", "hopping", "moving_tether", "directed" or "swimming".
        Anomalous: "fbm", "fbm_unequal", "fbm_and_stuck", "fbm_carried", "fbm_switching",
        "polymer", "percolation", "ctrw", "aged_ctrw", "trapped_fbm", "attm", "levy_walk" or
        "sbm". Fitted by no model: "levy_flight" or "circling".
    n_tracks, n_points : int, optional
        The particles, and their mean number of frames. The tracker may break their tracks.
    dim : {1, 2, 3}, optional
        Number of coordinates.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    named tuple
        ``tracks`` (a table, in which a step is about 1), the ``kind``, the ``motion`` that
        `identify` should name, its ``alpha`` (NaN unless it is anomalous), the typical ``noise``
        and the ``exposure``.

    Examples
    --------
    >>> anodiff.simulate_experiment("hopping", n_tracks=20, n_points=50, rng=0).motion
    'hindered'
    """
    check_choice("kind", kind, (None, *KINDS))
    check_choice("dim", dim, (None, 1, 2, 3))
    n_tracks = None if n_tracks is None else check_count("n_tracks", n_tracks)
    n_points = None if n_points is None else check_count("n_points", n_points, 3)
    found = draw_experiment(as_generator(rng), kind, n_tracks, n_points, dim)
    return found._replace(tracks=found.tracks.to_table())


def draw_experiment(
    rng: np.random.Generator,
    kind: str | None = None,
    n_tracks: int | None = None,
    n_points: int | None = None,
    dim: int | None = None,
) -> Experiment:
    """Do the work of `simulate_experiment`, and leave the tracks in their inner form."""
    weights = np.array([weight for *_, weight in KINDS.values()])
    kind = kind or str(rng.choice(list(KINDS), p=weights / weights.sum()))
    (simulator, motion, _), seeds = KINDS[kind], rng.integers(2**63, size=2)
    d = Draw(seeds[0], rng, (0, 0, 0), 0)
    d.n_points = n_points or round(d.between(5, 160) if d.chance(0.75) else d.between(3, _LONGEST))
    size = d.between(4000, 32_000) if d.chance(0.6) else d.between(10, 4000)
    lengths = _lengths(d, n_tracks or int(np.ceil(size / d.n_points)))
    dim = dim or int(rng.choice([1, 2, 3], p=[0.17, 0.66, 0.17]))
    thin = dim < 3 and d.chance(0.6 if kind == "bound_and_free" else 0.1)
    exposure = rng.choice([0, 0, 0.25, 0.5, 0.75, 1, 1])
    lag = rng.uniform(0, 0.5) * d.chance(0.12 if motion == "brownian" else 0.05)
    batches = []
    for power in np.unique(powers := np.ceil(np.log2(lengths))):  # like lengths are drawn together
        own = lengths[powers == power]
        shape = len(own), TICKS * own.max() + 1, dim + thin
        batch = Draw(seeds[1], rng, shape, d.n_points)
        paths = simulator(batch) * batch.unequal(0.45)
        batches.append(
            exposed(paths, exposure, lag)[:, : own.max()][np.arange(own.max()) < own[:, None]]
        )
    track_index = np.arange(len(lengths)).repeat(lengths)
    ages = np.arange(len(track_index)) - (lengths.cumsum() - lengths)[track_index]
    points = Points(track_index, ages, np.concatenate(batches))
    sizes = np.abs(points.steps()[ages > 0])
    step = np.sqrt(np.mean(np.minimum(sizes, np.quantile(sizes, 0.998)) ** 2)) or 1
    stretch = rng.lognormal(0, d.between(0.05, 0.8) * d.chance(0.08), dim + thin)
    points = points._replace(positions=points.positions * stretch / step)
    noise = d.between(0.08, 0.7) if d.chance(0.7) else d.between(0.01, 2) * d.chance(0.7)
    noise = 1.0 if motion == "immobile" else noise
    tracks = tracked(d, with_noise(d, in_focus(d, points) if thin else points, noise))
    motion = "persistent" if motion == "brownian" and lag > _VISIBLE_LAG else motion
    return Experiment(tracks, kind, motion, float(batch.alpha), noise, float(exposure))


def _lengths(d: Draw, n_tracks: int) -> Array:
    """Tracks last for the whole film; or they bleach, and the shortest are thrown away."""
    shortest = max(2, round(d.n_points * d.shared.uniform(0, 0.7)))
    lengths = shortest - 1 + d.rng.geometric(1 / (d.n_points - shortest + 1), n_tracks)
    longest = max(min(d.n_points * d.between(1.3, 12), _LONGEST), d.n_points)
    return (
        np.full(n_tracks, d.n_points) if d.chance(0.35) else np.sort(lengths).clip(3, int(longest))
    )
