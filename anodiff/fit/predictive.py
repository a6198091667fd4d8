"""Simulate tracks from a fitted model, with the same frames and first positions as the real ones.

This is a parametric bootstrap. The check of a fit (`goodness.py`) compares summary statistics of
the real tracks with those of the simulated ones. Since both have the same lengths and gaps, any
bias that those cause is the same in both.

A simulation has three steps, which the non-Gaussian models use too:

1. `template_tracks` chooses the real tracks whose frames are to be copied.
2. `simulate_paths` draws the motion, and reads it off at those frames.
3. `observe_paths` adds the localisation noise and any rounding to pixels.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anodiff.fit.pooled.gaussian import GaussianFit
from anodiff.fit.summaries import ENOUGH_POINTS
from anodiff.models.camera import step_acvf
from anodiff.models.gaussian import gaussian_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# A small data set is simulated several times over, up to this many points, so that the simulation
# adds little to the sampling error of the comparison.
_TARGET_POINTS = 10_000
# With this many copies, the simulation adds only 1/30 to the variance of the comparison.
_MAX_COPIES = 30
# This bounds the memory that a track with a huge gap needs. A path stands still beyond it.
_MAX_STEPS = 2**20


def template_tracks(tracks: Tracks) -> tuple[Tracks, Array]:
    """Return a sample of many tracks, or several copies of a few, and their indices in `tracks`."""
    rows = np.flatnonzero(tracks.sample(ENOUGH_POINTS).n_points > 1)
    n_points = len(tracks.track_index)
    n_copies = min(math.ceil(_TARGET_POINTS / n_points), _MAX_COPIES)
    rows = np.tile(rows, n_copies)
    return tracks.take(rows), rows


def simulate_paths(tracks: Tracks, draw: Callable[[int, int, int], Array]) -> Array:
    """Return a simulated position for each point of `tracks`, with shape (n_points, dim).

    ``draw(n_tracks, n_steps, stride)`` must return positions `stride` frames apart, with shape
    (n_tracks, n_steps + 1, dim). In the result, each track starts at the origin.
    """
    strides = tracks.strides[tracks.track_index]
    step_numbers = tracks.ages() // strides

    # Each track's length is rounded up to a power of 2, so that few calls of `draw` are needed.
    n_steps = tracks.reduce_by_track(np.maximum, step_numbers).clip(2, _MAX_STEPS)
    exponents = np.log2(n_steps - 1).astype(int) + 1
    rounded_lengths = 2 ** exponents[tracks.track_index]

    paths = np.zeros(tracks.positions.shape)
    for stride in np.unique(strides).tolist():
        has_stride = strides == stride
        for length in np.unique(rounded_lengths[has_stride]).tolist():
            points = np.flatnonzero(has_stride & (rounded_lengths == length))
            members, member_of_point = np.unique(tracks.track_index[points], return_inverse=True)
            drawn = draw(len(members), length, stride)
            positions = drawn[member_of_point, step_numbers[points].clip(max=length)]
            paths[points] = positions - drawn[member_of_point, 0]
    return paths


def observe_paths(
    tracks: Tracks, paths: Array, variances: Array | float, pixel: float, rng: np.random.Generator
) -> Tracks:
    """Return `tracks` with simulated positions: `paths` with noise, from each track's first point.

    `variances` is the whole variance of the localisation error, and must broadcast to the shape of
    `paths`. If `pixel` is above zero, positions are rounded to that size, and the rounding counts
    as part of the error.
    """
    rounding_variance = pixel**2 / 12
    noise = np.sqrt(np.maximum(variances - rounding_variance, 0))
    observed = paths + noise * rng.normal(size=paths.shape)

    if pixel:
        # Each track starts at a random place within its pixel.
        offsets = rng.random((len(tracks), paths.shape[1]))
        observed = pixel * np.round(observed / pixel + offsets[tracks.track_index])

    first_positions = tracks.positions[tracks.first_points()]
    return replace(tracks, positions=first_positions + observed)


def simulate_from_fit(fit: GaussianFit, pixel: float, rng: np.random.Generator) -> Tracks:
    """Simulate a Gaussian motion, giving each track the variance fitted to its template."""
    pooled = fit.pooled
    parameters = fit.optimum.parameters
    tracks, rows = template_tracks(pooled.tracks)

    # Draw each track's mixture component from its posterior. A track that has no step in the fit
    # borrows the posterior of a neighbour.
    fitted_rows = pooled.rows.searchsorted(rows).clip(max=len(pooled.rows) - 1)
    components = _draw_categories(fit.optimum.responsibilities[fitted_rows], rng)
    scales = pooled.length_unit**2 * fit.optimum.scales[fitted_rows, components][:, None]

    # The variances have shape (n_tracks, dim). A noise that was given is not scaled with its track.
    component_variances = np.exp(parameters.log_variances[components, None])
    motion_variances = scales * component_variances * fit.axis_factors
    if fit.camera.noise is not None:
        scales = np.full_like(scales, pooled.length_unit**2)
    noise_variances = scales * (parameters.noise_variance * parameters.noise_factors())

    noise_by_point = noise_variances[tracks.track_index]
    if tracks.errors is not None:
        noise_by_point = noise_by_point * tracks.errors**2

    def draw(n_tracks: int, n_steps: int, stride: int) -> Array:
        # Summing n_steps + 1 steps gives that many positions.
        msd = fit.blurred_msd(stride * np.arange(n_steps + 2), fit.exposure)
        steps = gaussian_steps(step_acvf(msd), n_tracks * pooled.dim, rng)
        positions = steps.reshape(n_tracks, pooled.dim, -1).cumsum(axis=-1)
        return positions.swapaxes(1, 2)

    paths = simulate_paths(tracks, draw) * np.sqrt(motion_variances)[tracks.track_index]
    return observe_paths(tracks, paths, noise_by_point, pixel, rng)


def _draw_categories(weights: Array, rng: np.random.Generator) -> Array:
    """Draw a column for each row of `weights`, with probabilities in proportion to that row."""
    cumulative = weights.cumsum(axis=1)
    thresholds = rng.random((len(weights), 1)) * cumulative[:, -1:]
    return (cumulative < thresholds).sum(axis=1)
