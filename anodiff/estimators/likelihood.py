"""The Gaussian likelihood of a batch of tracks, under a whole grid of hypotheses at once."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.estimators.elimination import band_products, eliminate
from anodiff.estimators.nodes import Nodes
from anodiff.estimators.spectrum import MOST_STEPS, Bands, bands
from anodiff.statistics.sine import angles, sine_transform, waves

MOST_MISSING = 32
_MOST_STACKED = 16


class Piece(NamedTuple):
    """A stretch of a batch of tracks, reduced to sums over bands of sine modes."""

    band: Bands
    n_missing: int
    dim: int  # axes, times the stretches that are stacked
    # Products of the unknowns (each missing position, then each shape's amplitude) and the data:
    unknowns: Array  # with each other, (pair, band)
    cross: Array  # with the data, (unknown and track and axis, band)
    power: Array  # of the data with itself, summed over the axes, (track, band)


def cut_into_pieces(
    frames: Array, positions: Array, most_missing: int = MOST_MISSING
) -> list[Piece]:
    """Reduce tracks (track, point, axis) to pieces of bounded length and number of gaps."""
    spans, pieces = list(_spans(frames, most_missing)), []
    # Stretches with the same frames are independent and alike, just as axes are.
    for start in range(0, len(spans), _MOST_STACKED):
        part = spans[start : start + _MOST_STACKED]
        for _, group in groupby(part, lambda span: np.diff(frames[span]).tobytes()):
            first, *others = group
            stacked = np.concatenate([positions[:, span] for span in (first, *others)], axis=2)
            pieces.append(_reduce(frames[first] - frames[first][0], stacked))
    return pieces


def count_data(pieces: list[Piece], drift: bool) -> int:
    """Return how many numbers the likelihood of one track reads."""
    return sum(piece.dim * (piece.band.n_steps - piece.n_missing - drift) for piece in pieces)


def squares_and_volume(pieces: list[Piece], nodes: Nodes, drift: bool) -> tuple[Array, Array]:
    """Return the sum of squares (track, node) and the log-determinant.

    With a step variance v, the log-likelihood is -(squares / v + log_det + count * log v) / 2.
    Pieces count as independent.
    """
    total_squares, total_log_det = np.zeros(()), np.zeros(())
    for piece in pieces:
        precision, log_det, amplitudes = nodes.tables(piece.band)
        squares, unknowns = piece.power @ precision, piece.unknowns @ precision
        cross = (piece.cross @ precision).reshape(
            piece.n_missing + len(amplitudes), -1, len(log_det)
        )
        # A missing position is free. So is the first shape, the velocity, if the track may drift.
        amplitudes = amplitudes[int(drift) :]
        from_end = np.arange(len(amplitudes), 0, -1)
        unknowns[-from_end * (from_end + 1) // 2] += 1 / amplitudes
        log_det = (
            log_det + np.log(abs(amplitudes.prod(axis=0))) + eliminate(unknowns, cross, squares)
        )
        total_squares = total_squares + squares
        total_log_det = total_log_det + piece.dim * log_det
    # The floor is for a track that moves only where it is cut.
    return np.maximum(total_squares, 1e-20), total_log_det


def _spans(frames: Array, most_missing: int) -> Iterator[slice]:
    missing = frames - np.arange(len(frames))
    # Pieces of equal length, so that no short remainder is left.
    longest = math.ceil(frames[-1] / math.ceil(frames[-1] / MOST_STEPS))
    start = 0
    while start < len(frames) - 1:
        stop = min(
            frames.searchsorted(frames[start] + longest, side="right"),
            missing.searchsorted(missing[start] + most_missing, side="right"),
        )
        if stop - start > 1:
            yield slice(start, stop)
        start = max(stop - 1, start + 1)


def _reduce(frames: Array, positions: Array) -> Piece:
    n, (n_tracks, n_points, dim) = int(frames[-1]), positions.shape
    band = bands(n)
    steps, unknowns = np.diff(positions.swapaxes(1, 2)), band.shapes
    if n_points <= n:
        # Where the missing positions are put makes no difference: they are integrated out.
        intervals = np.diff(frames)
        steps = np.repeat(steps / intervals, intervals, axis=-1)
        missing = np.flatnonzero(np.bincount(frames) == 0)
        modes = np.arange(1, n + 1)
        size = np.sqrt(8 / (n + 1)) * np.sin(angles(n, modes) / 2)
        unknowns = np.vstack([size * waves(n, modes, 2 * missing + 1, np.cos), unknowns])
    data = np.ascontiguousarray(sine_transform(steps))
    return Piece(
        band,
        n + 1 - n_points,
        dim,
        band_products(unknowns, unknowns, band.edges, True),
        band_products(unknowns, data.reshape(n_tracks * dim, n), band.edges, False),
        np.add.reduceat(np.einsum("tdn,tdn->tn", data, data), band.edges[:-1], axis=1),
    )
