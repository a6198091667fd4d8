"""Simulated data sets of known motion, for testing `identify` and `fit_motion`.

The ordinary motions share no code with the simulators that trained the network. The anomalous
motions come from `anodiff.simulate`.

A *kind* is one way of simulating a data set, and several kinds can be the same motion. A *path*
holds the true positions at every substep, and a *track* holds what the camera records in each
frame. Times are in frames. Lengths are scaled so that one increment is about 1.

docs/benchmarks.md quotes results for fixed seeds, so the order of the random draws must not change.
"""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

import anodiff

# Positions are simulated this many times per frame, so that the camera can blur them.
SUBSTEPS = 8
SUBSTEP_TIME = 1 / SUBSTEPS

# The number of tracks and the greatest number of frames, for long tracks and for short tracks.
LONG_SIZE = (150, 100)
SHORT_SIZE = (2000, 40)

ORDINARY = (
    "immobile",
    "brownian",
    "spread",  # Brownian, with a different diffusion coefficient in each track
    "bound",  # 30 % of the tracks are immobile, and the others are Brownian
    "switching",  # between a slow and a fast Brownian state
    "well",  # a harmonic trap
    "corral",  # a box with reflecting walls
    "directed",
    "persistent",  # an Ornstein–Uhlenbeck velocity
    "persistent, diffusing",  # the same, plus Brownian motion
    "swimming",  # a constant speed, with rotational diffusion
    "tumbling",  # a constant speed, with sudden turns
)
ANOMALOUS = ("fbm", "attm", "ctrw", "lw", "sbm")

# The kinds of `simulate_settling_states`.
SETTLING = ("binding", "binding, spread", "three states", "release")

# The motion that `identify` should name, where it differs from the name of the kind.
MOTION = {
    "spread": "brownian",
    "bound": "states",
    "switching": "states",
    "well": "confined",
    "corral": "confined",
    "persistent, diffusing": "persistent",
    "swimming": "persistent",
    "tumbling": "persistent",
}

# The true parameters, by the names that `fit_motion` gives them.
Truth = dict[str, float]


def simulate_data_set(
    kind: str, long: bool, rng: Generator, dim: int = 2, track_fraction: float = 1.0
) -> tuple[np.ndarray, Truth]:
    """Simulate a data set with a full exposure and a localisation error of 0.3.

    Parameters
    ----------
    kind : str
        One of `ORDINARY` or `ANOMALOUS`.
    long : bool
        If true, there are 150 tracks of 100 points. Otherwise there are 2,000 tracks of 4 to 40
        points, with a mean of 9.
    track_fraction : float
        The fraction of that number of tracks to simulate.

    Returns
    -------
    tracks : array of shape (n_tracks, n_frames, dim)
        The positions, with NaN after the end of a track.
    truth : dict
        The true parameters.
    """
    noise = 0.3
    n_tracks, n_frames = LONG_SIZE if long else SHORT_SIZE
    paths, truth = simulate_paths(kind, int(n_tracks * track_fraction), n_frames, dim, rng)
    return _observe(paths, long, noise, rng), truth | {"noise": noise}


def simulate_settling_states(kind: str, long: bool, rng: Generator, dim: int = 2) -> np.ndarray:
    """Simulate Brownian states, where every track starts in the same state.

    This happens when molecules come into focus only while they are free. The occupancies then
    settle towards equilibrium, so the size of the increments changes with time, which resembles
    ageing. The tracks of "release" start in the slowest state, and the others in the fastest.
    """
    n_tracks, n_frames = LONG_SIZE if long else SHORT_SIZE
    middle_step_size = rng.uniform(0.25, 0.5)
    slow_step_size = rng.uniform(0, 0.2)
    if kind == "three states":
        step_sizes = np.array([1, middle_step_size, slow_step_size])
    else:
        step_sizes = np.array([1, slow_step_size])

    n_states = len(step_sizes)
    first_state = n_states - 1 if kind == "release" else 0
    states = _simulate_markov_chains(n_states, first_state, n_tracks, n_frames * SUBSTEPS, rng)

    spread = 0.25 if kind == "binding, spread" else 0
    track_scales = rng.lognormal(0, spread, (n_tracks, 1))
    sizes = track_scales * step_sizes[states]
    increments = rng.normal(size=(*states.shape, dim)) * sizes[..., None]
    paths = increments.cumsum(axis=1) / SUBSTEPS**0.5
    return _observe(paths, long, noise=0.2, rng=rng)


def simulate_paths(
    kind: str, n_tracks: int, n_frames: int, dim: int, rng: Generator
) -> tuple[np.ndarray, Truth]:
    """Return paths of shape (n_tracks, n_frames * SUBSTEPS + 1, dim), and the true parameters."""
    # Every kind draws these Brownian increments and this time scale, even if it does not use them.
    shape = (n_tracks, n_frames * SUBSTEPS + 1, dim)
    increments = rng.normal(0, np.sqrt(SUBSTEP_TIME), shape)
    time_scale = rng.uniform(4, 20)

    if kind == "immobile":
        return np.zeros(shape), {}
    if kind in ("brownian", "spread", "bound"):
        return _brownian(kind, increments, rng)
    if kind == "switching":
        return _switching(increments, time_scale, rng)
    if kind in ("well", "corral"):
        return _confined(kind, increments, time_scale, rng)
    if kind == "directed":
        return _directed(increments, rng)
    if kind in ("persistent", "persistent, diffusing"):
        return _persistent(kind, increments, time_scale, rng)
    if kind in ("swimming", "tumbling"):
        return _constant_speed(kind, increments, time_scale, rng)
    return _anomalous(kind, shape, rng)


def short_track_lengths(n_tracks: int, rng: Generator) -> np.ndarray:
    """Draw a column of track lengths, which are at least 4 points and have a mean of 9."""
    return 3 + rng.geometric(1 / 6, (n_tracks, 1))


def _brownian(kind: str, increments: np.ndarray, rng: Generator) -> tuple[np.ndarray, Truth]:
    """Simulate tracks that each keep one diffusion coefficient. The truth is their mean."""
    paths = increments.cumsum(axis=1)
    per_track = (len(paths), 1, 1)
    if kind == "spread":
        variances = rng.lognormal(-0.125, 0.5, per_track)  # Their mean is 1.
        return np.sqrt(variances) * paths, {"diffusivity": 0.5}
    if kind == "bound":
        is_free = rng.random(per_track) > 0.3
        return is_free * paths, {"diffusivity": 0.35}
    return paths, {"diffusivity": 0.5}


def _switching(
    increments: np.ndarray, dwell_time: float, rng: Generator
) -> tuple[np.ndarray, Truth]:
    slow_step_size = 0.15
    switches = rng.random(increments.shape[:2]) < SUBSTEP_TIME / dwell_time
    # Half of the tracks start in each state.
    switches[:, 0] = rng.random(len(increments)) < 0.5
    is_slow = switches.cumsum(axis=1) % 2 == 1

    step_sizes = np.where(is_slow, slow_step_size, 1)
    paths = np.cumsum(step_sizes[..., None] * increments, axis=1)
    return paths, {"diffusivity": (1 + slow_step_size**2) / 4}


def _confined(
    kind: str, increments: np.ndarray, relaxation_time: float, rng: Generator
) -> tuple[np.ndarray, Truth]:
    n_tracks, _, dim = increments.shape
    if kind == "well":
        paths = _ornstein_uhlenbeck(increments.shape, relaxation_time / 2, relaxation_time, rng)
        radius = np.sqrt(dim * relaxation_time / 2)
    else:
        # The slowest mode of a box relaxes in side² / (π² D). Folding a free path reflects it.
        side = np.pi * np.sqrt(relaxation_time / 2)
        free_paths = increments.cumsum(axis=1) + rng.uniform(0, side, (n_tracks, 1, dim))
        paths = np.abs(free_paths % (2 * side) - side)
        radius = side * np.sqrt(dim / 12)
    return paths, {"diffusivity": 0.5, "relaxation_time": relaxation_time, "radius": radius}


def _directed(increments: np.ndarray, rng: Generator) -> tuple[np.ndarray, Truth]:
    n_tracks, _, dim = increments.shape
    speed = np.exp(rng.uniform(np.log(0.3), 0.4))  # from 0.3 to 1.5
    headings = rng.normal(size=(n_tracks, 1, dim))
    velocities = speed * headings / np.linalg.norm(headings, axis=2, keepdims=True)
    paths = np.cumsum(increments + SUBSTEP_TIME * velocities, axis=1)
    return paths, {"speed": speed, "diffusivity": 0.5}


def _persistent(
    kind: str, increments: np.ndarray, persistence_time: float, rng: Generator
) -> tuple[np.ndarray, Truth]:
    is_diffusing = kind == "persistent, diffusing"
    velocity_variance = 0.5 if is_diffusing else 1
    velocities = _ornstein_uhlenbeck(increments.shape, velocity_variance, persistence_time, rng)

    displacements = SUBSTEP_TIME * velocities
    diffusivity = velocity_variance * persistence_time
    if is_diffusing:
        displacements += increments / 2**0.5
        diffusivity += 1 / 4
    truth = {"persistence_time": persistence_time, "diffusivity": diffusivity}
    return displacements.cumsum(axis=1), truth


def _constant_speed(
    kind: str, increments: np.ndarray, persistence_time: float, rng: Generator
) -> tuple[np.ndarray, Truth]:
    """Simulate particles whose heading changes gradually ("swimming") or suddenly ("tumbling").

    The Gaussian `increments` supply the random directions. In one dimension a heading cannot change
    gradually, so both kinds tumble.
    """
    n_tracks, n_positions, dim = increments.shape
    headings = rng.normal(size=(n_tracks, dim))
    displacements = np.empty(increments.shape)
    for step in range(n_positions):
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        displacements[:, step] = headings * np.sqrt(dim) * SUBSTEP_TIME
        if kind == "swimming" and dim > 1:
            headings += increments[:, step] * np.sqrt(2 / (dim - 1) / persistence_time)
        else:
            tumbles = rng.random((n_tracks, 1)) < SUBSTEP_TIME / persistence_time
            headings = np.where(tumbles, increments[:, step], headings)
    truth = {"persistence_time": persistence_time, "diffusivity": persistence_time}
    return displacements.cumsum(axis=1), truth


def _anomalous(model: str, shape: tuple[int, ...], rng: Generator) -> tuple[np.ndarray, Truth]:
    n_tracks, n_positions, dim = shape
    subdiffusive_alpha = rng.uniform(0.4, 0.7)
    superdiffusive_alpha = rng.uniform(1.3, 1.7)
    is_superdiffusive = rng.random() < 0.5 if model in ("fbm", "sbm") else model == "lw"
    alpha = superdiffusive_alpha if is_superdiffusive else subdiffusive_alpha

    paths = anodiff.simulate(model, alpha, n_positions - 1, n_tracks=n_tracks, dim=dim, rng=rng)
    return with_unit_increments(paths), {"alpha": alpha}


def with_unit_increments(paths: np.ndarray) -> np.ndarray:
    """Scale paths so that their increments over one frame have a standard deviation of 1."""
    increments = np.diff(paths[:, ::SUBSTEPS], axis=1)
    return paths / increments.std()


def _ornstein_uhlenbeck(
    shape: tuple[int, ...], variance: float, relaxation_time: float, rng: Generator
) -> np.ndarray:
    """Return a stationary Ornstein–Uhlenbeck process, with time on the second axis."""
    correlation = np.exp(-SUBSTEP_TIME / relaxation_time)
    innovations = rng.normal(0, np.sqrt(variance), shape)
    innovations[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations, axis=1)


def _simulate_markov_chains(
    n_states: int, first_state: int, n_tracks: int, n_substeps: int, rng: Generator
) -> np.ndarray:
    """Draw transition rates at random, and return states of shape (n_tracks, n_substeps + 1)."""
    log_rates = rng.uniform(np.log(0.01), np.log(0.3), (n_states, n_states))
    rates = np.exp(log_rates) / (n_states - 1)
    np.fill_diagonal(rates, 0)
    p_staying = 1 - rates.sum(axis=1) / SUBSTEPS
    transitions = rates / SUBSTEPS + np.diag(p_staying)

    # The next state is the number of these thresholds that a uniform random number exceeds.
    thresholds = transitions.cumsum(axis=1)[:, :-1]
    states = np.full((n_tracks, n_substeps + 1), first_state)
    for step in range(n_substeps):
        uniforms = rng.random((n_tracks, 1))
        states[:, step + 1] = np.sum(uniforms > thresholds[states[:, step]], axis=1)
    return states


def _observe(paths: np.ndarray, long: bool, noise: float, rng: Generator) -> np.ndarray:
    """Add motion blur and localisation error, shorten the tracks, and scatter their origins."""
    n_tracks, n_positions, dim = paths.shape
    n_frames = n_positions // SUBSTEPS
    tracks = anodiff.observe(paths, exposure=1, substeps=SUBSTEPS)
    tracks += noise * rng.standard_normal(tracks.shape)
    tracks = tracks[:, :n_frames]

    if not long:
        has_ended = np.arange(n_frames) >= short_track_lengths(n_tracks, rng)
        tracks[has_ended] = np.nan
    origins = rng.uniform(100, 900, (n_tracks, 1, dim))
    return tracks + origins
