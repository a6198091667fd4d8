"""The Gaussian likelihood of a batch of tracks, under a whole grid of hypotheses at once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.estimators.spectrum import MOST_STEPS, bands, signal_spectrum
from anodiff.statistics.sine import angles, sine_transform, waves

MOST_MISSING = 32


class Piece(NamedTuple):
    """A stretch of a batch of tracks, reduced to sums over bands of sine modes."""

    n_steps: int
    n_missing: int
    # Products of the unknowns (each missing position, then the velocity) and the data:
    unknowns: Array  # with each other, (pair, band)
    cross: Array  # with the data, (unknown, track, axis, band)
    power: Array  # of the data with itself, summed over the axes, (track, band)


@dataclass
class Hypotheses:
    """A grid of exposure by exponent by noise, the noise as a variance per variance of a step."""

    exposures: tuple[float, ...]
    alpha: Array
    noise: Array  # (exposure, alpha, noise level)
    _tables: dict[int, tuple[Array, Array, Array]] = field(default_factory=dict, repr=False)

    def tables(self, n: int) -> tuple[Array, Array, Array]:
        """Return each band's precision, the log-determinant and the velocity's variance."""
        if n not in self._tables:
            signal, velocity = signal_spectrum(n, self.alpha, self.exposures)
            variance = np.multiply.outer(bands(n).noise, self.noise)
            variance += signal[..., None]
            variance = variance.reshape(len(signal), -1)
            log_det = bands(n).sizes @ np.log(variance, dtype=np.float32).astype(float)
            # Only the last length is kept: tracks come sorted by length.
            self._tables = {n: (1 / variance, log_det, velocity.repeat(self.noise.shape[-1]))}
        return self._tables[n]


def cut_into_pieces(frames: Array, positions: Array) -> list[Piece]:
    """Reduce tracks (track, point, axis) to pieces of bounded length and number of gaps."""
    return [_reduce(frames[span] - frames[span][0], positions[:, span]) for span in _spans(frames)]


def squares_and_volume(
    pieces: list[Piece], hypotheses: Hypotheses, drift: bool
) -> tuple[Array, Array, int]:
    """Return the sum of squares (track, hypothesis), the log-determinant, and the data's count.

    With a step variance v, the log-likelihood is -(squares / v + log_det + count * log v) / 2.
    Pieces count as independent.
    """
    total_squares, total_log_det, count = np.zeros(()), np.zeros(()), 0
    for piece in pieces:
        precision, log_det, velocity = hypotheses.tables(piece.n_steps)
        dim, n_bands = piece.cross.shape[2:]
        squares = piece.power @ precision
        unknowns = piece.unknowns @ precision
        cross = (piece.cross.reshape(-1, n_bands) @ precision).reshape(
            *piece.cross.shape[:3], len(log_det)
        )
        if piece.n_missing:
            from anodiff.estimators.missing import integrate_missing

            log_det = log_det + np.log(integrate_missing(unknowns, cross, squares))
        # The velocity is the last unknown: free if the track may drift, else part of FBM itself.
        widening = unknowns[-1] if drift else 1 + velocity * unknowns[-1]
        explained = np.einsum("tdh,tdh->th", cross[-1], cross[-1])
        explained *= (1 if drift else velocity) / widening
        squares -= explained
        total_squares = squares if count == 0 else total_squares + squares
        total_log_det = total_log_det + dim * (log_det + np.log(widening))
        count += dim * (piece.n_steps - piece.n_missing - drift)
    return total_squares, total_log_det, count


def _spans(frames: Array) -> Iterator[slice]:
    missing = frames - np.arange(len(frames))
    # Pieces of equal length, so that no short remainder is left.
    longest = np.ceil(frames[-1] / np.ceil(frames[-1] / MOST_STEPS))
    start = 0
    while start < len(frames) - 1:
        stop = min(
            np.searchsorted(frames, frames[start] + longest, side="right"),
            np.searchsorted(missing, missing[start] + MOST_MISSING, side="right"),
        )
        if stop - start > 1:
            yield slice(start, stop)
        start = max(stop - 1, start + 1)


def _reduce(frames: Array, positions: Array) -> Piece:
    n = int(frames[-1])
    band = bands(n)
    steps = np.diff(positions.swapaxes(1, 2))
    unknowns = band.constant[None]
    if len(frames) <= n:
        # Where the missing positions are put makes no difference: they are integrated out.
        intervals = np.diff(frames)
        steps = np.repeat(steps / intervals, intervals, axis=-1)
        missing = np.flatnonzero(np.bincount(frames) == 0)
        modes = np.arange(1, n + 1)
        size = np.sqrt(8 / (n + 1)) * np.sin(angles(n, modes) / 2)
        unknowns = np.vstack([size * waves(n, modes, 2 * missing + 1, np.cos), unknowns])
    data = sine_transform(steps)
    first, second = _pairs(len(unknowns))
    products = (
        unknowns[first] * unknowns[second],
        unknowns[:, None, None] * data,
        np.einsum("tdk,tdk->tk", data, data),
    )
    sums = (np.add.reduceat(product, band.starts, axis=-1) for product in products)
    return Piece(n, len(unknowns) - 1, *sums)


_pairs = cache(np.triu_indices)
