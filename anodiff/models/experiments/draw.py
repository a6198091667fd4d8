"""The random ingredients from which every kind of experiment is made."""

import numpy as np

from anodiff.models.anomalous import random_directions
from anodiff.models.experiments.walks import relax
from anodiff.models.gaussian import fgn
from anodiff.utils.validation import Array

TICKS = 4  # in a frame


class Draw:
    """Draws for one batch of tracks. Paths are (track, tick, axis), and times are in frames.

    What the whole experiment shares comes from `seed`, so that every batch gets the same values.
    """

    def __init__(
        self, seed: int, rng: np.random.Generator, shape: tuple[int, int, int], n_points: float
    ) -> None:
        self.shared, self.rng = np.random.default_rng(seed), rng
        self.shape, self.n_points = shape, n_points
        self.n_tracks, self.n_ticks, self.dim = shape
        self.alpha = np.nan  # an anomalous kind sets it

    def between(self, low: float, high: float) -> float:
        """Draw a shared number, evenly in its logarithm."""
        return low * (high / low) ** self.shared.random()

    def chance(self, probability: float) -> bool:
        return self.shared.random() < probability

    def time(self) -> float:
        """Draw a shared time that tracks of this length can show."""
        return self.between(1.5, max(self.n_points / 3, min(2.5 * self.n_points, 22)))

    def unequal(self, most: float = 0.8) -> Array:
        """Draw a factor for each track. In half of the experiments, all are 1."""
        spread = self.shared.uniform(0, most) * self.chance(0.5)
        return self.rng.lognormal(0, spread, (self.n_tracks, 1, 1))

    def some(self, low: float, high: float) -> Array:
        """Mark a share of the tracks that lies between these two."""
        return self.rng.random((self.n_tracks, 1, 1)) < self.shared.uniform(low, high)

    def kicks(self) -> Array:
        """Draw Brownian steps, which add up to a variance of 1 in each frame."""
        return self.rng.standard_normal(self.shape) / TICKS**0.5

    def fractional(self, alpha: Array | float) -> Array:
        """Draw steps of FBM, which add up to a variance of 1 in each frame."""
        alphas = np.broadcast_to(np.ravel(alpha), self.n_tracks)
        steps = fgn(alphas.repeat(self.dim) / 2, self.n_ticks, rng=self.rng)
        steps = steps.reshape(self.n_tracks, self.dim, -1).swapaxes(1, 2)
        return steps / TICKS ** (alphas[:, None, None] / 2)

    def relaxing(self, time: Array | float) -> Array:
        """Draw an Ornstein–Uhlenbeck process of variance 1, in equilibrium from the start."""
        keep = np.exp(-np.ones((*self.shape[:2], 1)) / (TICKS * time))
        keep[:, 0] = 0
        return relax(keep, self.rng.standard_normal(self.shape) * np.sqrt(1 - keep**2))

    def headings(self, n_each: int = 1) -> Array:
        """Draw unit vectors, so many for each track."""
        vectors = random_directions(self.n_tracks * n_each, self.dim, self.rng)
        return vectors.reshape(self.n_tracks, n_each, self.dim)

    def uniform(self) -> Array:
        """Draw a number between 0 and 1 for each tick."""
        return self.rng.random((*self.shape[:2], 1))

    def held(self, values: Array, time: Array | float) -> Array:
        """Hold each value until a random renewal, which comes once in `time` on average."""
        renewals = self.uniform()[..., 0] * TICKS * np.reshape(time, (-1, 1)) < 1
        last = np.maximum.accumulate(renewals * np.arange(self.n_ticks), axis=1)
        return values[np.arange(self.n_tracks)[:, None], last]
