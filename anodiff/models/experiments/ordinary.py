"""The ordinary kinds of motion.

Each public function is one kind of experiment. It draws its own parameters from a `Sampler`, and
returns true paths with the shape (n_tracks, n_substeps, dim).
"""

import numpy as np

from anodiff.models.experiments.sampler import SUBSTEPS, Sampler
from anodiff.models.experiments.walks import among_barriers, autoregression, in_capsule
from anodiff.utils.validation import Array


def still(sampler: Sampler) -> Array:
    """Particles that do not move."""
    return np.zeros(sampler.shape)


def diffusing(sampler: Sampler) -> Array:
    """Brownian motion."""
    return sampler.brownian_steps().cumsum(axis=1)


def spread_of_d(sampler: Sampler) -> Array:
    """Brownian particles whose D is log-normal, or log-uniform over as many as four decades."""
    gaussian = sampler.rng.normal(0, 0.3, sampler.n_tracks)
    uniform = sampler.rng.random(sampler.n_tracks)
    if sampler.coin(0.6):
        log_scales = sampler.log_uniform(0.5, 3) * gaussian
    else:
        log_scales = sampler.log_uniform(1, 4.8) * uniform
    return np.exp(log_scales)[:, None, None] * diffusing(sampler)


def well(sampler: Sampler) -> Array:
    """Brownian motion in a harmonic trap."""
    relaxation_time = sampler.time_scale() * sampler.track_factors(1.2)
    return sampler.ornstein_uhlenbeck(relaxation_time) * np.sqrt(relaxation_time / 2)


def corral(sampler: Sampler) -> Array:
    """Brownian motion in a box with reflecting walls."""
    relaxation_time = sampler.time_scale() * sampler.track_factors(1.2)
    side = np.pi * np.sqrt(relaxation_time / 2)
    start = sampler.rng.random((sampler.n_tracks, 1, sampler.dim))
    unfolded = diffusing(sampler) / side + start
    return side * np.abs(unfolded % 2 - 1)


def disc(sampler: Sampler, half_length: float = 0.0) -> Array:
    """Brownian motion in a disc or a ball, which `half_length` (in radii) stretches to a rod."""
    # A disc's slowest mode relaxes in the time radius² / (3.39 D), and D is 1/2.
    radius = np.sqrt(1.7 * sampler.time_scale() * sampler.track_factors(1.2))
    steps = sampler.brownian_steps() / radius

    # The first step leads from the centre to a random starting point.
    direction = sampler.directions()[:, 0]
    distance = sampler.rng.random((sampler.n_tracks, 1)) ** (1 / sampler.dim)
    steps[:, 0] = direction * distance
    steps[:, 0, 0] += sampler.rng.uniform(-half_length, half_length, sampler.n_tracks)
    return radius * in_capsule(steps, half_length)


def bacterium(sampler: Sampler) -> Array:
    """Brownian motion in rod-shaped cells, which point every way or lie side by side."""
    paths = disc(sampler, half_length=sampler.log_uniform(0.7, 5))
    matrices = sampler.rng.standard_normal((sampler.n_tracks, sampler.dim, sampler.dim))
    rotations, _ = np.linalg.qr(matrices)
    if sampler.coin(0.6):
        return paths @ rotations
    return paths


def hopping(sampler: Sampler) -> Array:
    """Hop diffusion: Brownian motion in a mesh of barriers that are seldom crossed."""
    relaxation_time = sampler.log_uniform(0.4, 1) * sampler.time_scale()
    side = np.pi * np.sqrt(relaxation_time / 2) * sampler.track_factors(0.4)
    slowing = sampler.log_uniform(0.03, 0.4)  # the D at long times, divided by the free D
    p_cross = slowing / (1 - slowing) * (np.pi / 2 / SUBSTEPS) ** 0.5 / side

    may_cross = sampler.rng.random(sampler.shape) < p_cross
    steps = sampler.brownian_steps() / side
    starts = sampler.rng.random((sampler.n_tracks, sampler.dim))
    return side * among_barriers(steps, starts, may_cross)


def moving_tether(sampler: Sampler) -> Array:
    """Brownian motion in a harmonic trap whose centre diffuses."""
    around_centre = well(sampler)
    centre_scale = np.sqrt(sampler.log_uniform(0.02, 0.6)) * sampler.track_factors(0.4)
    return around_centre + centre_scale * diffusing(sampler)


def steady_transport(sampler: Sampler, min_speed: float, max_speed: float = 4) -> Array:
    """Return straight paths. Each has a velocity of its own, but all may be biased one way."""
    directions = sampler.directions()
    is_biased = sampler.coin(0.15)
    bias = sampler.log_uniform(0.3, 5)
    if is_biased:
        directions[..., 0] += bias
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)

    speeds = sampler.log_uniform(min_speed, max_speed) * sampler.track_factors()
    return speeds * directions * np.arange(sampler.n_substeps)[:, None] / SUBSTEPS


def directed(sampler: Sampler) -> Array:
    """Brownian motion with a steady velocity, which is fast enough to show within a track."""
    diffusion = diffusing(sampler)
    if not sampler.coin(0.95):
        diffusion = 0.02 * diffusion  # nearly straight lines
    min_speed = max(sampler.n_points**-0.5, 0.1)
    return diffusion + steady_transport(sampler, min_speed)


def swimming(sampler: Sampler) -> Array:
    """Persistent motion, with or without diffusion. Some of the swimmers may be stuck."""
    persistence_time = sampler.time_scale() * sampler.track_factors()
    style = ("relaxing", "steady speed", "tumbling")[sampler.shared.integers(3)]
    velocity = sampler.ornstein_uhlenbeck(persistence_time) / sampler.dim**0.5
    if style == "steady speed" and sampler.dim > 1:
        velocity /= np.linalg.norm(velocity, axis=2, keepdims=True)
    elif style != "relaxing":
        velocity = sampler.hold(sampler.directions(sampler.n_substeps), persistence_time)

    is_swimming = ~sampler.some_tracks(0, sampler.sometimes(0.3, probability=0.3))
    swimming_steps = velocity * sampler.track_factors(0.6) * is_swimming / SUBSTEPS
    diffusion_scale = sampler.sometimes(sampler.log_uniform(0.15, 1.3), probability=0.7)
    steps = swimming_steps + sampler.brownian_steps() * diffusion_scale
    return steps.cumsum(axis=1)


def _bound_steps(sampler: Sampler) -> Array:
    """Return the steps of molecules on a structure that is still, diffuses or subdiffuses."""
    alpha = sampler.shared.uniform(0.25, 0.8) if sampler.coin(0.5) else 1
    steps = sampler.fbm_steps(alpha)
    scale = sampler.sometimes(sampler.log_uniform(0.03, 0.25), probability=0.7)
    return steps * scale * sampler.track_factors(0.5)


def _hidden_level(sampler: Sampler, mean_time: float) -> Array:
    """Return a number from 0 to 1 that is drawn anew once in `mean_time`, and selects a state.

    In some experiments every track starts in the same state, as when molecules enter the focus.
    """
    levels = sampler.uniform()
    if sampler.coin(0.3):
        levels[:, 0] = 1.0 if sampler.coin(0.75) else 0.0
    return sampler.hold(levels, mean_time)


def bound_and_free(sampler: Sampler) -> Array:
    """Molecules that bind and unbind, or that keep their state throughout."""
    mean_time = sampler.time_scale()
    mean_time *= sampler.log_uniform(1, 100) if sampler.coin(0.7) else 1e6
    levels = _hidden_level(sampler, mean_time)
    is_free = levels > sampler.shared.uniform(0.1, 0.88)

    free_steps = sampler.brownian_steps() * sampler.track_factors(0.5)
    return np.where(is_free, free_steps, _bound_steps(sampler)).cumsum(axis=1)


def switching(sampler: Sampler) -> Array:
    """Switching between two, three or four Brownian states."""
    n_states = sampler.shared.choice([2, 2, 3, 3, 4])
    scales = np.cumprod([sampler.log_uniform(1.8, 7) for _ in range(n_states)])
    occupancies = sampler.shared.dirichlet(np.full(n_states, 3))

    mean_time = sampler.time_scale() * sampler.log_uniform(1, 3)
    states = np.searchsorted(occupancies.cumsum()[:-1], _hidden_level(sampler, mean_time))
    return (sampler.brownian_steps() * scales[states]).cumsum(axis=1)


def wandering_d(sampler: Sampler) -> Array:
    """Diffusing diffusivity: Brownian motion whose D changes smoothly and at random."""
    hidden = sampler.ornstein_uhlenbeck(sampler.time_scale())
    scales = np.exp(sampler.shared.uniform(0.3, 0.9) * hidden[..., :1])
    if not sampler.coin(0.6):
        scales = np.linalg.norm(hidden, axis=2, keepdims=True)
    return (sampler.brownian_steps() * scales).cumsum(axis=1)


def caged_and_free(sampler: Sampler) -> Array:
    """Some particles are confined, and the others diffuse freely."""
    cage = well if sampler.coin(0.6) else corral
    is_caged = sampler.some_tracks(0.15, 0.8)
    caged = cage(sampler) * sampler.log_uniform(0.5, 1.2)
    return np.where(is_caged, caged, diffusing(sampler))


def some_carried(sampler: Sampler) -> Array:
    """Some particles have a steady velocity. The others diffuse, or are confined, or are stuck."""
    other_motion = [diffusing, diffusing, well, still][sampler.shared.integers(4)]
    others = other_motion(sampler)
    is_carried = sampler.some_tracks(0.08, 0.7)
    carried = diffusing(sampler) + steady_transport(sampler, min_speed=0.4)
    return np.where(is_carried, carried, others)


def run_and_pause(sampler: Sampler) -> Array:
    """Cargo runs along one line, perhaps both ways, or takes a new line after each pause."""
    mean_time = sampler.time_scale()
    levels = sampler.uniform()
    running_fraction = sampler.shared.uniform(0.1, 0.7)
    backward_fraction = sampler.shared.choice([0, 0.2, 0.5])
    is_running = levels < running_fraction
    signs = np.where(levels < running_fraction * backward_fraction, -1, is_running)

    directions = sampler.directions(1 if sampler.coin(0.65) else sampler.n_substeps)
    speeds = 1 + sampler.log_uniform(0.01, 0.3) * (2 * sampler.uniform() - 1)
    velocities = sampler.hold(directions * signs * speeds, mean_time)

    # The cargo also diffuses, or else rattles on its tether.
    if sampler.coin(0.75):
        jitter = sampler.brownian_steps()
    else:
        jitter = np.diff(sampler.ornstein_uhlenbeck(1), axis=1, prepend=0)
    run_steps = velocities * sampler.track_factors(0.4) / SUBSTEPS
    return (run_steps + sampler.log_uniform(0.02, 0.8) * jitter).cumsum(axis=1)


def brief_traps(sampler: Sampler) -> Array:
    """A diffusing particle is held in a small harmonic trap from time to time."""
    mean_time = sampler.time_scale() * sampler.log_uniform(0.7, 3)
    levels = sampler.hold(sampler.uniform(), mean_time)
    is_trapped = levels < sampler.shared.uniform(0.2, 0.85)

    free_steps = sampler.brownian_steps()
    decay = np.exp(-1 / SUBSTEPS / sampler.log_uniform(0.2, 4))
    offsets_in_trap = autoregression(decay * is_trapped, free_steps * is_trapped)
    trapped_steps = np.diff(offsets_in_trap, axis=1, prepend=0)
    return np.where(is_trapped, trapped_steps, free_steps).cumsum(axis=1)
