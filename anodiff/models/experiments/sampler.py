"""The random ingredients from which every kind of experiment is made."""

import numpy as np

from anodiff.models.anomalous import random_directions
from anodiff.models.experiments.walks import autoregression
from anodiff.models.gaussian import fgn
from anodiff.utils.validation import Array

SUBSTEPS = 4  # simulated time steps in one frame; enough to show the blur of an exposure


class Sampler:
    """Draws the parameters and the random paths of one batch of tracks.

    Paths have the shape (n_tracks, n_substeps, dim). Times are in frames, and lengths are such that
    a free particle's step has a variance of 1 along each axis.

    An experiment is simulated in several batches, of tracks of similar length. Its parameters come
    from the generator `shared`, which every batch starts from the same seed, so that all batches
    get the same values. Whatever differs between tracks comes from the generator `rng`.
    """

    def __init__(
        self, seed: int, rng: np.random.Generator, shape: tuple[int, int, int], n_points: float
    ) -> None:
        self.shared = np.random.default_rng(seed)
        self.rng = rng
        self.shape = shape
        self.n_tracks, self.n_substeps, self.dim = shape
        self.n_points = n_points  # the mean length of the experiment's tracks, in frames
        self.alpha = np.nan  # the simulator of an anomalous kind sets this

    def log_uniform(self, low: float, high: float) -> float:
        """Draw a parameter of the experiment, uniformly in its logarithm."""
        return low * (high / low) ** self.shared.random()

    def coin(self, probability: float) -> bool:
        """Decide for the whole experiment, returning True with this probability."""
        return self.shared.random() < probability

    def sometimes(self, value: float, probability: float) -> float:
        """Return `value` with this probability, and otherwise 0, for the whole experiment."""
        return value if self.coin(probability) else 0.0

    def time_scale(self) -> float:
        """Draw a characteristic time that tracks of this length can reveal."""
        # Many short tracks together can reveal a time that is longer than each of them.
        longest = max(self.n_points / 3, min(2.5 * self.n_points, 22))
        return self.log_uniform(1.5, longest)

    def track_factors(self, max_spread: float = 0.8) -> Array:
        """Draw a log-normal factor for each track, with shape (n_tracks, 1, 1).

        In half of the experiments the tracks are alike, and every factor is 1.
        """
        spread = self.sometimes(self.shared.uniform(0, max_spread), 0.5)
        return self.rng.lognormal(0, spread, (self.n_tracks, 1, 1))

    def some_tracks(self, min_fraction: float, max_fraction: float) -> Array:
        """Mark a random fraction of the tracks as True, with shape (n_tracks, 1, 1)."""
        fraction = self.shared.uniform(min_fraction, max_fraction)
        return self.rng.random((self.n_tracks, 1, 1)) < fraction

    def brownian_steps(self) -> Array:
        """Draw Brownian substeps, which add up to a variance of 1 in each frame."""
        return self.rng.standard_normal(self.shape) / SUBSTEPS**0.5

    def fbm_steps(self, alpha: Array | float) -> Array:
        """Draw substeps of FBM, which add up to a variance of 1 in each frame."""
        alphas = np.broadcast_to(np.ravel(alpha), self.n_tracks)
        steps = fgn(alphas.repeat(self.dim) / 2, self.n_substeps, rng=self.rng)
        steps = steps.reshape(self.n_tracks, self.dim, -1).swapaxes(1, 2)
        return steps / SUBSTEPS ** (alphas[:, None, None] / 2)

    def ornstein_uhlenbeck(self, relaxation_time: Array | float) -> Array:
        """Draw an Ornstein–Uhlenbeck process of variance 1, in equilibrium from the start."""
        ones = np.ones((self.n_tracks, self.n_substeps, 1))
        decay = np.exp(-ones / (SUBSTEPS * relaxation_time))
        decay[:, 0] = 0
        innovations = self.rng.standard_normal(self.shape) * np.sqrt(1 - decay**2)
        return autoregression(decay, innovations)

    def directions(self, n_per_track: int = 1) -> Array:
        """Draw unit vectors, with shape (n_tracks, n_per_track, dim)."""
        vectors = random_directions(self.n_tracks * n_per_track, self.dim, self.rng)
        return vectors.reshape(self.n_tracks, n_per_track, self.dim)

    def uniform(self) -> Array:
        """Draw a number between 0 and 1 for each substep, with shape (n_tracks, n_substeps, 1)."""
        return self.rng.random((self.n_tracks, self.n_substeps, 1))

    def hold(self, values: Array, mean_time: Array | float) -> Array:
        """Keep each of the `values` until the next event of a Poisson process.

        The values have one entry for each track and substep. The events are `mean_time` apart.
        """
        is_event = self.uniform()[..., 0] * SUBSTEPS * np.reshape(mean_time, (-1, 1)) < 1
        last_event = np.maximum.accumulate(is_event * np.arange(self.n_substeps), axis=1)
        return values[np.arange(self.n_tracks)[:, None], last_event]
