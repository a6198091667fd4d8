"""The anomalous kinds of motion, and two strange kinds that no model describes.

Each public function is one kind of experiment. It draws its own parameters from a `Sampler`, and
returns true paths with the shape (n_tracks, n_substeps, dim). An anomalous kind also records its
exponent in `sampler.alpha`.
"""

import numpy as np

from anodiff.models.anomalous import simulate
from anodiff.models.camera import step_acvf
from anodiff.models.experiments.ordinary import diffusing, steady_transport
from anodiff.models.experiments.sampler import SUBSTEPS, Sampler
from anodiff.models.experiments.walks import PERCOLATION, on_percolation_cluster
from anodiff.models.gaussian import gaussian_steps
from anodiff.utils.validation import Array

# Exponents within 0.13 of 1 are left out, because cameras and trackers can shift one that far.
SUBDIFFUSIVE_RANGE = (0.15, 0.87)
SUPERDIFFUSIVE_RANGE = (1.13, 1.92)


def _draw_exponent(sampler: Sampler, p_superdiffusive: float) -> float:
    if sampler.coin(p_superdiffusive):
        sampler.alpha = sampler.shared.uniform(*SUPERDIFFUSIVE_RANGE)
    else:
        sampler.alpha = sampler.shared.uniform(*SUBDIFFUSIVE_RANGE)
    return sampler.alpha


def fbm(sampler: Sampler) -> Array:
    """Fractional Brownian motion."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0.35)
    return sampler.fbm_steps(alpha).cumsum(axis=1)


def fbm_unequal(sampler: Sampler) -> Array:
    """FBM whose exponent and generalised diffusion coefficient differ between the tracks."""
    mean_alpha = _draw_exponent(sampler, p_superdiffusive=0.25)
    alphas = sampler.rng.normal(mean_alpha, sampler.shared.uniform(0, 0.18), sampler.n_tracks)
    # Rounding lets many tracks share one spectrum, which makes the simulation faster.
    steps = sampler.fbm_steps(alphas.round(1).clip(0.1, 1.9))
    return steps.cumsum(axis=1) * sampler.track_factors()


def fbm_and_stuck(sampler: Sampler) -> Array:
    """FBM, with some particles that hardly move."""
    paths = fbm(sampler)
    is_stuck = sampler.some_tracks(0.05, 0.5)
    return paths * np.where(is_stuck, sampler.log_uniform(0.005, 0.15), 1)


def fbm_carried(sampler: Sampler) -> Array:
    """FBM with a slow, steady velocity, which overtakes it late in the track or not at all."""
    paths = fbm(sampler)
    # At this speed, the two displacements are equal at the end of a track.
    matching_speed = max(sampler.n_points, 30) ** (sampler.alpha / 2 - 1)
    return paths + steady_transport(sampler, 0.3 * matching_speed, 2.5 * matching_speed)


def fbm_switching(sampler: Sampler) -> Array:
    """FBM that switches between a fast and a slow state, which may have separate memories."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0.2)
    fast_steps = sampler.fbm_steps(alpha)
    slow_steps = sampler.fbm_steps(alpha) if sampler.coin(0.3) else fast_steps

    mean_time = sampler.time_scale() * sampler.log_uniform(1, 3)
    levels = sampler.hold(sampler.uniform(), mean_time)
    is_slow = levels < sampler.shared.uniform(0.2, 0.8)
    slow_steps = slow_steps * sampler.log_uniform(0.15, 0.6)
    return np.where(is_slow, slow_steps, fast_steps).cumsum(axis=1)


def polymer(sampler: Sampler) -> Array:
    """A monomer of a Rouse chain (α = 1/2) or a Zimm chain (α = 2/3).

    It diffuses freely at the shortest times, and with the whole chain at the longest.
    """
    alpha = sampler.alpha = sampler.shared.choice([0.5, 0.5, 0.5, 2 / 3])
    monomer_time = sampler.log_uniform(0.01, 1)
    chain_time = max(sampler.n_points, 30) * sampler.log_uniform(2, 1000)

    time = np.arange(sampler.n_substeps + 2) / SUBSTEPS
    msd = (time + monomer_time) ** alpha - monomer_time**alpha + time * chain_time ** (alpha - 1)
    steps = gaussian_steps(step_acvf(msd), sampler.n_tracks * sampler.dim, sampler.rng)
    steps = steps[:, : sampler.n_substeps].reshape(sampler.n_tracks, sampler.dim, -1)
    return steps.swapaxes(1, 2).cumsum(axis=1)


def percolation(sampler: Sampler) -> Array:
    """A walk among obstacles at the percolation threshold. One axis of a plane serves for 1D."""
    lattice_dim = max(sampler.dim, 2)
    sampler.alpha = PERCOLATION[lattice_dim].alpha
    moves_per_substep = round(sampler.log_uniform(1, 8))
    n_moves = moves_per_substep * sampler.n_substeps
    paths = on_percolation_cluster(sampler.n_tracks, n_moves, lattice_dim, sampler.rng)
    return paths[:, ::moves_per_substep, : sampler.dim]


def _benchmark_model(sampler: Sampler, model: str, alpha: float, p_aged: float) -> Array:
    """Simulate one of the five models, with a shortest time of one frame or less.

    With the probability `p_aged`, the motion began some time before the recording did.
    """
    steps_per_frame = sampler.shared.choice([1, 2, 4, 8, 16])
    age = sampler.log_uniform(1, min(3 * sampler.n_points, 100))
    age = sampler.sometimes(age, p_aged)

    frames = age + np.arange(sampler.n_substeps) / SUBSTEPS
    times = (steps_per_frame * frames).astype(int)
    paths = simulate(
        model, alpha, times[-1] + 1, n_tracks=sampler.n_tracks, dim=sampler.dim, rng=sampler.rng
    )
    return paths[:, times]


def ctrw(sampler: Sampler) -> Array:
    """A continuous-time random walk that starts with the recording."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0)
    return _benchmark_model(sampler, "ctrw", alpha, p_aged=0)


def aged_ctrw(sampler: Sampler) -> Array:
    """A continuous-time random walk that began before the recording."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0)
    return _benchmark_model(sampler, "ctrw", alpha, p_aged=1)


def attm(sampler: Sampler) -> Array:
    """Annealed transient time motion."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0)
    return _benchmark_model(sampler, "attm", alpha, p_aged=0.2)


def sbm(sampler: Sampler) -> Array:
    """Scaled Brownian motion."""
    alpha = _draw_exponent(sampler, p_superdiffusive=0.5)
    return _benchmark_model(sampler, "sbm", alpha, p_aged=0)


def levy_walk(sampler: Sampler) -> Array:
    """A Lévy walk."""
    alpha = _draw_exponent(sampler, p_superdiffusive=1)
    return _benchmark_model(sampler, "lw", alpha, p_aged=0.3)


def trapped_fbm(sampler: Sampler) -> Array:
    """FBM that takes a step whenever a CTRW jumps (subordination). The two exponents multiply."""
    ctrw_alpha = sampler.shared.uniform(0.45, 0.9)
    fbm_alpha = sampler.shared.uniform(0.4, 0.9)
    sampler.alpha = ctrw_alpha * fbm_alpha

    n_substeps = sampler.n_substeps
    walks = simulate("ctrw", ctrw_alpha, n_substeps, n_tracks=sampler.n_tracks, rng=sampler.rng)
    n_jumps = np.cumsum(np.diff(walks, axis=1) != 0, axis=1).clip(max=n_substeps - 1)
    paths = sampler.fbm_steps(fbm_alpha).cumsum(axis=1)
    return np.take_along_axis(paths, n_jumps, axis=1)


def levy_flight(sampler: Sampler) -> Array:
    """Jumps from a Lévy stable distribution, whose MSD is infinite."""
    from scipy.stats import levy_stable  # slow to import, and nothing else needs it

    stability_index = sampler.shared.uniform(0.8, 1.6)
    size = (sampler.n_tracks, sampler.n_substeps, 1)
    lengths = levy_stable.rvs(stability_index, 0, size=size, random_state=sampler.rng)
    steps = lengths * sampler.directions(sampler.n_substeps)
    return steps.cumsum(axis=1)


def circling(sampler: Sampler) -> Array:
    """Swimmers that circle, one way or both ways; or particles that oscillate along a line."""
    min_frequency = max(2 / sampler.n_points, 0.05)
    frequency = sampler.log_uniform(min_frequency, 1.5) * sampler.track_factors(0.3)
    is_reversed = sampler.some_tracks(0, sampler.sometimes(1, probability=0.3))
    frequency = np.where(is_reversed, -frequency, frequency)  # in radians per frame

    initial_angle = 7 * sampler.uniform()[:, :1]  # any range of about a full turn would do
    angle = frequency * np.arange(sampler.n_substeps)[:, None] / SUBSTEPS + initial_angle
    y_amplitude = sampler.sometimes(1, probability=0.7)
    axes = [np.cos(angle), y_amplitude * np.sin(angle), np.zeros_like(angle)]
    orbits = np.concatenate(axes[: sampler.dim], axis=2) / abs(frequency)
    return orbits + sampler.log_uniform(0.05, 1) * diffusing(sampler)
