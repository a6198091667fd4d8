"""`simulate_experiment`: a kind of motion, tracks of various lengths, a camera and a tracker."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anodiff.models.experiments import anomalous, ordinary, recording
from anodiff.models.experiments.recording import Points
from anodiff.models.experiments.sampler import SUBSTEPS, Sampler
from anodiff.models.motions import NONE
from anodiff.utils.validation import Array, Seed, as_generator, check_choice, check_count


class Kind(NamedTuple):
    """A kind of experiment."""

    simulate_paths: Callable[[Sampler], Array]
    motion: str  # the name that `identify` should give
    weight: float  # how often it is drawn, relative to the other kinds


_KINDS = [
    Kind(ordinary.still, "immobile", 1.5),
    Kind(ordinary.diffusing, "brownian", 9),
    Kind(ordinary.spread_of_d, "brownian", 4),
    Kind(ordinary.bound_and_free, "states", 5),
    Kind(ordinary.switching, "states", 4),
    Kind(ordinary.wandering_d, "states", 1.5),
    Kind(ordinary.caged_and_free, "states", 2),
    Kind(ordinary.some_carried, "states", 2),
    Kind(ordinary.run_and_pause, "states", 3),
    Kind(ordinary.brief_traps, "states", 2.5),
    Kind(ordinary.well, "confined", 3.5),
    Kind(ordinary.corral, "confined", 2),
    Kind(ordinary.disc, "confined", 1.5),
    Kind(ordinary.bacterium, "confined", 1.5),
    Kind(ordinary.hopping, "hindered", 2.5),
    Kind(ordinary.moving_tether, "hindered", 2.5),
    Kind(ordinary.directed, "directed", 4),
    Kind(ordinary.swimming, "persistent", 7),
    Kind(anomalous.fbm, "fbm", 9),
    Kind(anomalous.fbm_unequal, "fbm", 3),
    Kind(anomalous.fbm_and_stuck, "fbm", 2),
    Kind(anomalous.fbm_carried, "fbm", 1.5),
    Kind(anomalous.fbm_switching, "fbm", 2),
    Kind(anomalous.polymer, "fbm", 1.5),
    Kind(anomalous.percolation, "fbm", 1.5),
    Kind(anomalous.ctrw, "ctrw", 3.5),
    Kind(anomalous.aged_ctrw, "ctrw", 1.5),
    Kind(anomalous.trapped_fbm, "ctrw", 1.5),
    Kind(anomalous.attm, "attm", 3.5),
    Kind(anomalous.levy_walk, "lw", 4),
    Kind(anomalous.sbm, "sbm", 3.5),
    Kind(anomalous.levy_flight, NONE, 0.7),
    Kind(anomalous.circling, NONE, 1.5),
]
KINDS = {kind.simulate_paths.__name__: kind for kind in _KINDS}

MAX_TRACK_LENGTH = 1000  # in frames, unless the user asks for more; longer tracks are slow to draw
# A camera that keeps more than this fraction of the last frame makes Brownian motion persistent.
VISIBLE_CAMERA_LAG = 0.12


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

    The particles may differ from each other. The camera may have uneven localisation error, any
    exposure, a lag between frames and a thin focus. The tracking program may leave gaps, stray
    points, wrong links, rounded or pixel-locked positions and some drift, and may have a search
    radius. The network of `identify` was trained on these experiments.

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
        The number of particles, and the mean number of frames for which each is seen. The tracker
        may break a particle's path into several tracks.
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
    if n_tracks is not None:
        n_tracks = check_count("n_tracks", n_tracks)
    if n_points is not None:
        n_points = check_count("n_points", n_points, 3)
    experiment = draw_experiment(as_generator(rng), kind, n_tracks, n_points, dim)
    return experiment._replace(tracks=experiment.tracks.to_table())


def draw_experiment(
    rng: np.random.Generator,
    kind: str | None = None,
    n_tracks: int | None = None,
    n_points: int | None = None,
    dim: int | None = None,
) -> Experiment:
    """Do the work of `simulate_experiment`, and return its tracks as a `Tracks` object."""
    if kind is None:
        weights = np.array([each.weight for each in KINDS.values()])
        kind = str(rng.choice(list(KINDS), p=weights / weights.sum()))
    motion = KINDS[kind].motion
    design_seed, motion_seed = rng.integers(2**63, size=2)

    # This sampler draws the design of the experiment and its errors, but no paths.
    sampler = Sampler(design_seed, rng, shape=(0, 0, 0), n_points=0)
    sampler.n_points = n_points or _draw_mean_length(sampler)
    lengths = _draw_lengths(sampler, n_tracks)
    dim = dim or int(rng.choice([1, 2, 3], p=[0.17, 0.66, 0.17]))
    has_thin_focus = dim < 3 and sampler.coin(0.6 if kind == "bound_and_free" else 0.1)
    exposure = rng.choice([0, 0, 0.25, 0.5, 0.75, 1, 1])
    lag = sampler.sometimes(rng.uniform(0, 0.5), 0.12 if motion == "brownian" else 0.05)

    # A thin focus needs one more axis, for the depth. Tracks of similar length are drawn together.
    simulated_dim = dim + 1 if has_thin_focus else dim
    batch_of_track = np.ceil(np.log2(lengths))
    batches = []
    for batch in np.unique(batch_of_track):
        batch_lengths = lengths[batch_of_track == batch]
        n_frames = batch_lengths.max()
        shape = (len(batch_lengths), SUBSTEPS * n_frames + 1, simulated_dim)
        motion_sampler = Sampler(motion_seed, rng, shape, sampler.n_points)
        paths = KINDS[kind].simulate_paths(motion_sampler) * motion_sampler.track_factors(0.45)
        positions = recording.blur(paths, exposure, lag)[:, :n_frames]
        batches.append(positions[np.arange(n_frames) < batch_lengths[:, None]])
    points = _scaled_points(sampler, lengths, np.concatenate(batches))

    noise = _draw_noise(sampler)
    if motion == "immobile":
        noise = 1.0
    if has_thin_focus:
        points = recording.keep_in_focus(sampler, points)
    points = recording.add_localisation_error(sampler, points, noise)
    tracks = recording.link_points(sampler, points)

    if motion == "brownian" and lag > VISIBLE_CAMERA_LAG:
        motion = "persistent"
    return Experiment(tracks, kind, motion, float(motion_sampler.alpha), noise, float(exposure))


def _draw_mean_length(sampler: Sampler) -> int:
    if sampler.coin(0.75):
        return round(sampler.log_uniform(5, 160))
    return round(sampler.log_uniform(3, MAX_TRACK_LENGTH))


def _draw_lengths(sampler: Sampler, n_tracks: int | None) -> Array:
    """Return each track's number of frames, in ascending order.

    The tracks last for the whole movie. Or they end by bleaching, and the shortest are discarded.
    """
    mean_length = sampler.n_points
    if sampler.coin(0.6):
        total_points = sampler.log_uniform(4000, 32_000)
    else:
        total_points = sampler.log_uniform(10, 4000)
    n_tracks = n_tracks or int(np.ceil(total_points / mean_length))

    shortest = max(2, round(mean_length * sampler.shared.uniform(0, 0.7)))
    p_bleach = 1 / (mean_length - shortest + 1)
    lengths = shortest - 1 + sampler.rng.geometric(p_bleach, n_tracks)
    longest = min(mean_length * sampler.log_uniform(1.3, 12), MAX_TRACK_LENGTH)
    if sampler.coin(0.35):
        return np.full(n_tracks, mean_length)
    return np.sort(lengths).clip(3, int(max(longest, mean_length)))


def _scaled_points(sampler: Sampler, lengths: Array, positions: Array) -> Points:
    """Label the points, and scale them to steps of about 1. A few experiments are anisotropic."""
    track_index = np.arange(len(lengths)).repeat(lengths)
    first_points = lengths.cumsum() - lengths
    frames = np.arange(len(track_index)) - first_points[track_index]
    points = Points(track_index, frames, positions)

    # The largest steps are clipped, so that one jump of a Lévy flight does not set the scale.
    sizes = np.abs(points.steps()[frames > 0])
    sizes = np.minimum(sizes, np.quantile(sizes, 0.998))
    typical_step = np.sqrt(np.mean(sizes**2)) or 1

    anisotropy = sampler.sometimes(sampler.log_uniform(0.05, 0.8), probability=0.08)
    stretch = sampler.rng.lognormal(0, anisotropy, positions.shape[1])
    return points._replace(positions=positions * stretch / typical_step)


def _draw_noise(sampler: Sampler) -> float:
    """Draw the localisation error in steps: a usual value, or else an extreme one or none."""
    if sampler.coin(0.7):
        return sampler.log_uniform(0.08, 0.7)
    return sampler.sometimes(sampler.log_uniform(0.01, 2), probability=0.7)
