"""What a camera and a tracking program make of true paths."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from anodiff.models.camera import observe
from anodiff.models.experiments.draw import TICKS, Draw
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array


class Points(NamedTuple):
    """Each point's track, the frames since that began, and its position."""

    track_index: Array
    ages: Array
    positions: Array

    def where(self, kept: Array) -> "Points":
        return Points(*(values[kept] for values in self))

    def steps(self) -> Array:
        """Return the step to each point, which is zero at a track's start."""
        linked = np.diff(self.track_index, prepend=-1) == 0
        return np.diff(self.positions, axis=0, prepend=0) * linked[:, None]


def exposed(paths: Array, exposure: float, lag: float) -> Array:
    """Blur each frame. A lagging camera keeps a share of the last one, too."""
    seen = observe(paths, exposure=exposure, substeps=TICKS)
    return lfilter([1 - lag], [1, -lag], seen - seen[:, :1], axis=1) if lag else seen


def in_focus(d: Draw, points: Points) -> Points:
    """Keep the points within a slab across the last axis, which is not seen itself."""
    depth = (
        points.positions[:, -1] - points.positions[np.arange(len(points.ages)) - points.ages, -1]
    )
    start = d.rng.uniform(-0.2, 1.2, points.track_index[-1] + 1)[points.track_index]
    inside = np.abs(depth / d.between(2.5, 20) + start - 0.5) < 0.5
    return points._replace(positions=points.positions[:, :-1]).where(
        inside | (points.track_index == 0)
    )


def with_noise(d: Draw, points: Points, noise: float) -> Points:
    """The noise may differ between tracks, points and axes, and grow as a dye bleaches."""
    track_index, ages, positions = points
    n_points, dim = positions.shape
    sizes = noise * d.rng.lognormal(
        0, d.shared.uniform(0, 0.5) * d.chance(0.6), track_index[-1] + 1
    )
    sizes = sizes[track_index] * d.rng.lognormal(
        0, d.shared.uniform(0, 0.65) * d.chance(0.3), n_points
    )
    if d.chance(0.16):
        sizes *= (
            1
            + d.shared.uniform(0, 1.6)
            * ages
            / np.bincount(track_index, 2 * ages + 1)[track_index] ** 0.5
        )
    if d.chance(0.15):  # a fast spot is smeared, and so harder to place
        speeds = np.sqrt(np.bincount(track_index, (points.steps() ** 2).mean(axis=1)) + 1e-9)
        sizes *= 1 + 0.5 * np.tanh(
            speeds[track_index] / np.sqrt(np.bincount(track_index)[track_index])
        )
    by_axis = np.r_[np.ones(dim - 1), d.between(1, 3.5) if d.chance(0.1 * dim**2 - 0.2) else 1]
    errors = sizes[:, None] * by_axis * d.rng.standard_normal(positions.shape)
    return points._replace(positions=positions + errors)


def tracked(d: Draw, points: Points) -> Tracks:
    """Add a tracker's faults, each to a share of the experiments. A step is about 1."""
    track_index, ages, positions = points
    frames = (
        ages
        + d.rng.integers(0, int(1 + 3 * d.n_points * d.chance(0.5)), track_index[-1] + 1)[
            track_index
        ]
    )

    def leaps() -> Array:
        struck = d.rng.random((len(track_index), 1)) < d.between(0.001, 0.025)
        return struck * d.rng.normal(0, d.between(2, 10), positions.shape)

    if d.chance(0.25):  # stray points, from a neighbour
        positions = positions + leaps()
    if d.chance(0.12):  # wrong links, after which the track goes on
        positions = positions + leaps().cumsum(axis=0)
    if d.chance(0.12):  # a stage that drifts
        velocity = d.shared.normal(0, d.between(0.01, 0.5), positions.shape[1])
        positions = positions + velocity * frames[:, None]
    positions = (
        positions + d.rng.uniform(100, 900, (track_index[-1] + 1, positions.shape[1]))[track_index]
    )
    if d.chance(0.13):  # whole pixels, or positions that are drawn to the pixels' centres
        pixel, pull = d.between(0.5, 4.5), d.shared.choice([1, 1, d.shared.random()])
        positions = positions + pull * (pixel * np.round(positions / pixel) - positions)
    seen = d.rng.random(len(track_index)) >= d.between(0.01, 0.4) * d.chance(0.4)
    seen[0] = True
    points = Points(track_index, frames, positions).where(seen)
    lengths = np.linalg.norm(points.steps(), axis=1)
    radius = np.quantile(lengths, 1 - d.between(0.001, 0.05)) if d.chance(0.15) else np.inf
    memory = d.shared.choice([1, 2, 3, 9])  # the most frames that a link may span
    ends = (
        (np.diff(points.track_index) > 0) | (np.diff(points.ages) > memory) | (lengths[1:] > radius)
    )
    track_index = np.r_[0, ends.cumsum()]
    return Tracks(np.arange(track_index[-1] + 1), track_index, points.ages, points.positions)
