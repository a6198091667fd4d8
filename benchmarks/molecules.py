"""Simulate single molecules and motors, independently of the model that `find_states` fits.

Lengths are in µm and times in seconds.
"""

import numpy as np
import pandas as pd

import anodiff

FOCAL_DEPTH = 0.7
NUCLEUS_RADIUS = 4.0
# The standard deviation of ln D in `four_decades`, which is that of a uniform distribution.
FOUR_DECADES_SPREAD = np.log(1e4) / np.sqrt(12)


def nucleus(
    seed: int, n_molecules: int = 40_000, wall: bool = True
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Simulate bound and free molecules in a sphere, as they bleach and leave the focus.

    The seed sets the bound fraction, the free D and the frame interval. With an odd seed the bound
    molecules are subdiffusive, as chromatin is. Returns the tracks and the true values.
    """
    rng = np.random.default_rng(seed)
    n_frames = 50
    bound_fraction, free_diffusivity, dt = rng.uniform([0.1, 1, 0.005], [0.85, 12, 0.013])
    is_bound = rng.random(n_molecules) < bound_fraction
    frames_until_bleached = rng.geometric(1 / 5, n_molecules)

    steps = np.sqrt(2 * free_diffusivity * dt) * rng.standard_normal((n_molecules, 3, n_frames))
    bound_alpha, bound_diffusivity = (0.4, 0.003) if seed % 2 else (1.0, 0.005)
    unit_steps = anodiff.fgn(bound_alpha / 2, n_frames, n_tracks=3 * is_bound.sum(), rng=rng)
    bound_step_size = np.sqrt(2 * bound_diffusivity * dt**bound_alpha)
    steps[is_bound] = bound_step_size * unit_steps.reshape(-1, 3, n_frames)
    paths = _paths_in_sphere(steps, wall, rng)

    is_unbleached = np.arange(n_frames) < frames_until_bleached[:, None]
    is_in_focus = abs(paths[..., 2]) < FOCAL_DEPTH / 2
    molecule, frame = np.nonzero(is_unbleached & is_in_focus)

    # The tracker bridges a gap of one frame. After a longer gap it starts a new track.
    is_new_molecule = np.diff(molecule, prepend=-1) > 0
    follows_long_gap = np.diff(frame, prepend=0) > 2
    activation_frames = rng.integers(20_000, size=n_molecules)
    movie = pd.DataFrame({"frame": frame + activation_frames[molecule]})
    movie["track"] = np.cumsum(is_new_molecule | follows_long_gap)
    movie[["x", "y"]] = paths[molecule, frame, :2] + 0.035 * rng.standard_normal((len(movie), 2))
    movie.attrs = {"dt": dt, "time_unit": "s", "space_unit": "µm"}

    truth = {
        "bound": bound_fraction,
        "in focus": is_bound[molecule].mean(),
        "free D": free_diffusivity,
    }
    return movie, truth


def _paths_in_sphere(steps: np.ndarray, wall: bool, rng: np.random.Generator) -> np.ndarray:
    """Add up steps of shape (molecule, axis, frame), from uniform starts in the nucleus."""
    n_molecules, _, n_frames = steps.shape
    positions = rng.standard_normal((n_molecules, 3))
    radii = NUCLEUS_RADIUS * rng.random((n_molecules, 1)) ** (1 / 3)
    positions *= radii / np.linalg.norm(positions, axis=1, keepdims=True)

    paths = np.empty((n_molecules, n_frames, 3))
    for frame in range(n_frames):
        paths[:, frame] = positions
        positions = positions + steps[..., frame]
        if wall:
            # A molecule beyond the wall is reflected along the radius.
            radii = np.linalg.norm(positions, axis=1, keepdims=True)
            positions *= np.minimum(1, 2 * NUCLEUS_RADIUS / radii - 1)
    return paths


def motors(
    seed: int, n_tracks: int = 100, reversals: float = 0.0, exposure: float = 1.0
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Simulate motors that run and pause, for 10 s at 10 frames per second.

    Each motor keeps to one straight filament, and reverses `reversals` times a second on average.
    Returns the tracks and the true values.
    """
    rng = np.random.default_rng(seed)
    speed = 0.8
    run_time = 2
    pause_time = 3
    diffusivity = 0.0005
    substeps = 10
    substep_time = 0.01
    running_fraction = run_time / (run_time + pause_time)

    is_running = rng.random(n_tracks) < running_fraction
    signs = np.ones(n_tracks)
    velocities = np.empty((n_tracks, 101 * substeps))
    for time in range(velocities.shape[1]):
        mean_durations = np.where(is_running, run_time, pause_time)
        is_running ^= rng.random(n_tracks) < substep_time / mean_durations
        reverses = rng.random(n_tracks) < substep_time * reversals
        signs[reverses] *= -1
        velocities[:, time] = speed * is_running * signs

    angles = rng.uniform(0, 2 * np.pi, (n_tracks, 1))
    filaments = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    steps = substep_time * velocities[..., None] * filaments
    steps += np.sqrt(2 * diffusivity * substep_time) * rng.standard_normal(steps.shape)
    paths = steps.cumsum(axis=1)
    observed = anodiff.observe(paths, noise=0.02, exposure=exposure, substeps=substeps, rng=rng)

    track, frame = np.indices(observed.shape[:2]).reshape(2, -1)
    movie = pd.DataFrame({"track": track, "frame": frame})
    movie[["x", "y"]] = observed.reshape(-1, 2)
    movie.attrs = {"dt": 0.1, "time_unit": "s", "space_unit": "µm"}

    run_length = speed / (1 / run_time + reversals)
    return movie, {"speed": speed, "run_length": run_length, "running_fraction": running_fraction}


def four_decades(seed: int, n_tracks: int = 3000) -> np.ndarray:
    """Simulate Brownian tracks of 30 points, whose D is log-uniform from 0.001 to 10."""
    rng = np.random.default_rng(seed)
    diffusivities = 10 ** rng.uniform(-3, 1, (n_tracks, 1, 1))
    steps = np.sqrt(2 * diffusivities) * rng.standard_normal((n_tracks, 30, 2))
    return steps.cumsum(axis=1) + 0.02 * rng.standard_normal(steps.shape)
