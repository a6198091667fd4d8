"""The Gaussian likelihood of a batch of tracks, under a whole grid of hypotheses at once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.estimators.spectrum import MOST_STEPS, Bands, bands, signal_spectrum
from anodiff.statistics.sine import angles, sine_transform, waves

MOST_MISSING = 32


class Piece(NamedTuple):
    """A stretch of a batch of tracks, reduced to sums over bands of sine modes, and over ties."""

    band: Bands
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
    kept: Array | slice = field(default_factory=lambda: slice(None))  # of the flattened grid
    _tables: dict[Bands, tuple[Array, Array, Array]] = field(default_factory=dict, repr=False)

    def only(self, kept: Array) -> "Hypotheses":
        return Hypotheses(self.exposures, self.alpha, self.noise, kept)

    def tables(self, band: Bands) -> tuple[Array, Array, Array]:
        """Return the precision (bands, then ties), the log-determinant, the velocity's variance."""
        if (tables := self._tables.get(band)) is None:
            tables = self._tabulate(band)
            self._tables = {band: tables}  # only the last is kept: tracks come sorted by length
        return tables

    def _tabulate(self, band: Bands) -> tuple[Array, Array, Array]:
        signal, covariances, velocity = signal_spectrum(band, self.alpha, self.exposures)
        curves = np.arange(self.noise.size)[self.kept] // self.noise.shape[-1]
        table = np.concatenate([signal, covariances]).reshape(-1, velocity.size).take(curves, 1)
        diagonal, ties = table[: len(signal)], table[len(signal) :]
        diagonal += np.outer(band.noise, self.noise.ravel()[self.kept])
        log_det = band.sizes @ np.log(diagonal, dtype=np.float32).astype(float)
        np.reciprocal(diagonal, out=diagonal)
        # The ties are weak, so the inverse of the covariance needs only its first order in them.
        weights = diagonal[band.ties[0]] * diagonal[band.ties[1]]
        log_det += np.einsum("ph,ph,ph->h", ties, ties, weights)
        ties *= -weights
        return table, log_det, velocity.take(curves)


def cut_into_pieces(frames: Array, positions: Array, *, fine: bool = False) -> list[Piece]:
    """Reduce tracks (track, point, axis) to pieces of bounded length and number of gaps."""
    return [_reduce(frames[s] - frames[s][0], positions[:, s], fine) for s in _spans(frames)]


def squares_and_volume(
    pieces: list[Piece], hypotheses: Hypotheses, drift: bool
) -> tuple[Array, Array, int]:
    """Return the sum of squares (track, hypothesis), the log-determinant, and the data's count.

    With a step variance v, the log-likelihood is -(squares / v + log_det + count * log v) / 2.
    Pieces count as independent.
    """
    total_squares, total_log_det, count = np.zeros(()), np.zeros(()), 0
    for piece in pieces:
        precision, log_det, velocity = hypotheses.tables(piece.band)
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
        count += dim * (piece.band.n_steps - piece.n_missing - drift)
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


def _reduce(frames: Array, positions: Array, fine: bool) -> Piece:
    n = int(frames[-1])
    band = bands(n, fine)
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
        _products(unknowns[first], unknowns[second], band),
        _products(unknowns[:, None, None], data, band),
        _products(data, data, band).sum(axis=1),
    )
    return Piece(band, len(unknowns) - 1, *products)


def _products(left: Array, right: Array, band: Bands) -> Array:
    first, second = band.ties
    within = np.add.reduceat(left * right, band.starts, axis=-1)
    across = left[..., first] * right[..., second] + left[..., second] * right[..., first]
    return np.concatenate([within, across], axis=-1)


_pairs = cache(np.triu_indices)
