"""The errors that a camera and a tracking program add to true paths.

Each error occurs in a fraction of the experiments, with a random size. Lengths are in units of a
typical step.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from anodiff.models.camera import observe
from anodiff.models.experiments.sampler import SUBSTEPS, Sampler
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array


class Points(NamedTuple):
    """The points of all tracks, end to end."""

    track_index: Array
    frames: Array
    positions: Array  # (n_points, dim)

    @property
    def n_tracks(self) -> int:
        return self.track_index[-1] + 1

    def select(self, is_kept: Array) -> "Points":
        return Points(self.track_index[is_kept], self.frames[is_kept], self.positions[is_kept])

    def steps(self) -> Array:
        """Return the step that leads to each point, which is zero at a track's start."""
        continues_track = np.diff(self.track_index, prepend=-1) == 0
        return np.diff(self.positions, axis=0, prepend=0) * continues_track[:, None]


def blur(paths: Array, exposure: float, lag: float) -> Array:
    """Average each frame over its exposure. A slow camera keeps the fraction `lag` of the last."""
    positions = observe(paths, exposure=exposure, substeps=SUBSTEPS)
    if not lag:
        return positions
    return lfilter([1 - lag], [1, -lag], positions - positions[:, :1], axis=1)


def keep_in_focus(sampler: Sampler, points: Points) -> Points:
    """Keep the points that lie within a slab across the last axis, and drop that axis.

    Each track's frames must still count from 0.
    """
    first_points = np.arange(len(points.frames)) - points.frames
    change_in_depth = points.positions[:, -1] - points.positions[first_points, -1]
    # Depths are in units of the slab, which runs from 0 to 1.
    first_depths = sampler.rng.uniform(-0.2, 1.2, points.n_tracks)[points.track_index]
    depths = change_in_depth / sampler.log_uniform(2.5, 20) + first_depths

    # The first track is kept whole, so that the experiment is never empty.
    is_seen = (np.abs(depths - 0.5) < 0.5) | (points.track_index == 0)
    return points._replace(positions=points.positions[:, :-1]).select(is_seen)


def add_localisation_error(sampler: Sampler, points: Points, noise: float) -> Points:
    """Add Gaussian errors of the typical size `noise`, which may differ in several ways."""
    track_index, frames, positions = points
    n_points, dim = positions.shape

    spread_between_tracks = sampler.sometimes(sampler.shared.uniform(0, 0.5), probability=0.6)
    by_track = noise * sampler.rng.lognormal(0, spread_between_tracks, points.n_tracks)
    spread_between_points = sampler.sometimes(sampler.shared.uniform(0, 0.65), probability=0.3)
    sizes = by_track[track_index] * sampler.rng.lognormal(0, spread_between_points, n_points)

    if sampler.coin(0.16):  # the error grows as the dye bleaches
        # For a track without gaps, this square root is its number of points.
        lengths = np.bincount(track_index, 2 * frames + 1)[track_index] ** 0.5
        sizes *= 1 + sampler.shared.uniform(0, 1.6) * frames / lengths
    if sampler.coin(0.15):  # a fast spot is smeared, and so is harder to locate
        squared_steps = np.mean(points.steps() ** 2, axis=1)
        root_sums = np.sqrt(np.bincount(track_index, squared_steps) + 1e-9)
        speeds = root_sums[track_index] / np.sqrt(np.bincount(track_index)[track_index])
        sizes *= 1 + 0.5 * np.tanh(speeds)

    # The last axis is noisier in 20 % of 2D experiments, and in 70 % of 3D ones.
    axis_factors = np.ones(dim)
    if sampler.coin(0.1 * dim**2 - 0.2):
        axis_factors[-1] = sampler.log_uniform(1, 3.5)
    errors = sizes[:, None] * axis_factors * sampler.rng.standard_normal(positions.shape)
    return points._replace(positions=positions + errors)


def link_points(sampler: Sampler, points: Points) -> Tracks:
    """Return the tracks that an imperfect tracking program would make of these points."""
    latest_start = sampler.sometimes(3 * sampler.n_points, probability=0.5)
    first_frames = sampler.rng.integers(0, int(1 + latest_start), points.n_tracks)
    points = points._replace(frames=points.frames + first_frames[points.track_index])
    points = points._replace(positions=_displaced_positions(sampler, points))

    p_missed = sampler.sometimes(sampler.log_uniform(0.01, 0.4), probability=0.4)
    is_seen = sampler.rng.random(len(points.frames)) >= p_missed
    is_seen[0] = True
    return _break_tracks(sampler, points.select(is_seen))


def _displaced_positions(sampler: Sampler, points: Points) -> Array:
    """Add stray points, wrong links, drift, a place in the field of view, and pixel effects."""
    positions = points.positions
    dim = positions.shape[1]

    def rare_jumps() -> Array:
        is_jump = sampler.rng.random((len(positions), 1)) < sampler.log_uniform(0.001, 0.025)
        return is_jump * sampler.rng.normal(0, sampler.log_uniform(2, 10), positions.shape)

    if sampler.coin(0.25):  # single points that belong to a neighbour
        positions = positions + rare_jumps()
    if sampler.coin(0.12):  # wrong links, after which the track follows the neighbour
        positions = positions + rare_jumps().cumsum(axis=0)
    if sampler.coin(0.12):  # a drifting stage
        velocity = sampler.shared.normal(0, sampler.log_uniform(0.01, 0.5), dim)
        positions = positions + velocity * points.frames[:, None]

    places = sampler.rng.uniform(100, 900, (points.n_tracks, dim))
    positions = positions + places[points.track_index]

    if sampler.coin(0.13):  # rounding to whole pixels (a pull of 1), or pixel locking
        pixel_size = sampler.log_uniform(0.5, 4.5)
        pull = sampler.shared.choice([1, 1, sampler.shared.random()])
        pixel_centres = pixel_size * np.round(positions / pixel_size)
        positions = positions + pull * (pixel_centres - positions)
    return positions


def _break_tracks(sampler: Sampler, points: Points) -> Tracks:
    """Start a new track after a step beyond the search radius, and after too long a gap."""
    step_lengths = np.linalg.norm(points.steps(), axis=1)
    search_radius = np.inf
    if sampler.coin(0.15):
        search_radius = np.quantile(step_lengths, 1 - sampler.log_uniform(0.001, 0.05))
    max_interval = sampler.shared.choice([1, 2, 3, 9])

    ends_track = np.diff(points.track_index) > 0
    ends_track |= np.diff(points.frames) > max_interval
    ends_track |= step_lengths[1:] > search_radius
    track_index = np.concatenate([[0], ends_track.cumsum()])
    names = np.arange(track_index[-1] + 1)
    return Tracks(names, track_index, points.frames, points.positions)
