"""Draw tracks from a fit, with the frames and first positions of the real ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anodiff.fit.pooled.gaussian import GaussianFit
from anodiff.fit.summaries import ENOUGH_POINTS
from anodiff.models.camera import step_acvf
from anodiff.models.gaussian import gaussian_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

_FEWEST_POINTS, _MOST_COPIES = 10_000, 30


def template_tracks(tracks: Tracks) -> tuple[Tracks, Array]:
    """Return a sample of many tracks, or copies of a few; and which track each one is."""
    rows = np.flatnonzero(tracks.sample(ENOUGH_POINTS).n_points > 1)
    rows = np.tile(rows, min(-(-_FEWEST_POINTS // len(tracks.track_index)), _MOST_COPIES))
    return tracks.take(rows), rows


def simulate_paths(tracks: Tracks, draw: Callable[[int, int, int], Array]) -> Array:
    """Return a position for each point, from `draw(n_tracks, n_steps, stride)`.

    That gives paths (track, step, axis). Tracks are drawn together if they have one stride, and
    lengths within a factor of 2.
    """
    strides = tracks.strides[tracks.track_index]
    ages, paths = tracks.ages() // strides, np.zeros(tracks.positions.shape)
    powers = np.log2(tracks.reduce_by_track(np.maximum, ages).clip(2, 2**20) - 1).astype(int) + 1
    batches = strides * 32 + powers[tracks.track_index]
    for batch in np.unique(batches):
        points, (stride, power) = np.flatnonzero(batches == batch), divmod(int(batch), 32)
        _, track_index = np.unique(tracks.track_index[points], return_inverse=True)
        walks = draw(track_index[-1] + 1, 2**power, stride)
        paths[points] = walks[track_index, ages[points].clip(max=2**power)] - walks[track_index, 0]
    return paths


def observe_paths(
    tracks: Tracks, paths: Array, variances: Array | float, pixel: float, rng: np.random.Generator
) -> Tracks:
    """Add noise of these variances, of which rounding to a `pixel` makes a part."""
    paths = paths + np.sqrt(np.maximum(variances - pixel**2 / 12, 0)) * rng.normal(size=paths.shape)
    if pixel:
        offsets = rng.random((len(tracks), paths.shape[1]))[tracks.track_index]
        paths = pixel * np.round(paths / pixel + offsets)
    return replace(tracks, positions=tracks.positions[tracks.first_points()] + paths)


def simulate_from_fit(found: GaussianFit, pixel: float, rng: np.random.Generator) -> Tracks:
    """Give each track the size that the fit found for it."""
    reduced, fit, p = found.pooled, found.fit, found.fit.parameters
    tracks, rows = template_tracks(reduced.tracks)
    rows = reduced.rows.searchsorted(rows).clip(max=len(reduced.rows) - 1)
    chances = fit.shares[rows].cumsum(axis=1)
    atom = (chances < rng.random((len(rows), 1)) * chances[:, -1:]).sum(axis=1)
    scales = reduced.length_unit**2 * fit.scales[rows, atom][:, None]

    def draw(n_tracks: int, n_steps: int, stride: int) -> Array:
        acvf = step_acvf(found.blurred(stride * np.arange(n_steps + 2), found.exposure))
        steps = gaussian_steps(acvf, n_tracks * reduced.dim, rng)
        return steps.reshape(n_tracks, reduced.dim, -1).cumsum(axis=-1).swapaxes(1, 2)

    sizes = np.sqrt(scales * np.exp(p.atoms[atom, None]) * p.motion_factors())
    if found.model.camera.noise is not None:  # a noise that is given is not scaled with its track
        scales = np.full_like(scales, reduced.length_unit**2)
    variances = (scales * (p.white * p.noise_factors()).T)[tracks.track_index]
    variances = variances if tracks.errors is None else variances * tracks.errors**2
    return observe_paths(
        tracks, simulate_paths(tracks, draw) * sizes[tracks.track_index], variances, pixel, rng
    )
