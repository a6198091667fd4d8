"""Cut tracks into pieces whose likelihood is cheap, and chains that hold them together."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from anodiff.fit.likelihood.sine import sine_transform
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, Bands, bands
from anodiff.utils.validation import Array

_MOST_MISSING = 32
_MOST_MISSING_IF_CALIBRATED = 224
_MOST_STACKED = 16
_MOST_LINKS = 16


class Piece(NamedTuple):
    """A stretch of a batch of tracks, as sine modes."""

    band: Bands
    modes: Array  # (track, axis, mode); stretches that are stacked count as further axes
    missing: Array  # the frames that were not seen, counted from the piece's first
    end_to_end: Array  # (track, axis): the way from the first point to the last

    @property
    def dim(self) -> int:
        return self.modes.shape[1]


class Chain(NamedTuple):
    """A run of the points at which the tracks were cut."""

    frames: Array
    links: Array  # from each point to the next, (link, track, axis)
    weights: Array | None = None  # of the noise's variance, (track, point), if it is uneven
    sign: int = 1  # -1 takes out what two other chains both count


@dataclass
class CutTracks:
    """If there are chains, a piece tells only what its two ends do not."""

    pieces: list[Piece]
    chains: list[Chain]
    drift: bool

    @property
    def n_tracks(self) -> int:
        return len(self.pieces[0].modes) if self.pieces else self.chains[0].links.shape[1]

    @cached_property
    def n_data(self) -> int:
        """Return how many numbers the likelihood of one track reads."""
        spent = self.drift or bool(self.chains)
        within = sum(p.dim * (p.band.n_steps - len(p.missing) - spent) for p in self.pieces)
        return within + sum(chain.sign * chain.links[:, 0].size for chain in self.chains)

    def combined(self, combine: Callable[[Array], Array]) -> "CutTracks":
        """Return the cut of sums of these tracks, which `combine` takes along its first axis."""
        pieces = [
            piece._replace(modes=combine(piece.modes), end_to_end=combine(piece.end_to_end))
            for piece in self.pieces
        ]
        chains = [
            chain._replace(links=combine(chain.links.swapaxes(0, 1)).swapaxes(0, 1))
            for chain in self.chains
        ]
        return CutTracks(pieces, chains, self.drift)


def cut_tracks(
    frames: Array, positions: Array, drift: bool, *, calibrated: bool = False
) -> CutTracks:
    """Reduce tracks (track, point, axis) to pieces of bounded length and number of gaps.

    A known camera leaves a quarter of the hypotheses, which pays for cutting less often.
    """
    n_points, most_missing = len(frames), _MOST_MISSING
    if calibrated:
        n_missing = frames[-1] + 1 - n_points
        most_missing = max(most_missing, _MOST_MISSING_IF_CALIBRATED**2 // max(n_missing, 1))
    if not drift and n_points <= min(most_missing, frames[-1] - n_points):
        # More is missing than seen, so the dense covariance is the smaller problem.
        runs = list(_runs_of_ends(frames, [], n_points))
        return CutTracks([], [_chain(frames[run], positions[:, run]) for run in runs], drift)
    if frames[-1] <= min(MAX_PIECE_STEPS, n_points - 1 + most_missing):
        return CutTracks([_reduce(frames, positions)], [], drift)
    spans = list(_spans(frames, most_missing))
    pieces = [_reduce(*alike) for alike in _stacked(frames, positions, spans)]
    # With a drift, each piece has a free velocity, so the way from end to end tells nothing.
    runs = [] if drift else list(_runs_of_ends(frames, spans, _MOST_LINKS))
    return CutTracks(pieces, [_chain(*alike) for alike in _stacked(frames, positions, runs)], drift)


def cut_uneven(frames: Array, positions: Array, weights: Array) -> CutTracks:
    """Cut tracks of one axis whose points each have their own noise, given as `weights`.

    Such noise is not diagonal in any fixed modes, so all goes into short chains.
    """
    spans = (
        list(_spans(frames, MAX_PIECE_STEPS, _MOST_LINKS)) if len(frames) > _MOST_LINKS + 1 else []
    )
    runs = [(points, 1) for points in _runs_of_ends(frames, spans, _MOST_LINKS)]
    for span in spans:
        runs += [(np.r_[span], 1), (np.array([span.start, span.stop - 1]), -1)]
    chains = [_chain(frames[p], positions[:, p], weights.take(p, 1), sign) for p, sign in runs]
    return CutTracks([], chains, False)


def _stacked(frames: Array, positions: Array, parts: list[Any]) -> Iterator[tuple[Array, Array]]:
    """Yield each part's frames and positions. Neighbours with like frames become further axes."""
    for start in range(0, len(parts), _MOST_STACKED):
        some = parts[start : start + _MOST_STACKED]
        for _, group in groupby(some, lambda part: (frames[part] - frames[part][0]).tobytes()):
            first, *others = group
            axes = np.hstack([positions[:, part].swapaxes(1, 2) for part in (first, *others)])
            yield frames[first] - frames[first][0], axes.swapaxes(1, 2)


def _chain(frames: Array, positions: Array, weights: Array | None = None, sign: int = 1) -> Chain:
    return Chain(frames, np.diff(positions.swapaxes(0, 1), axis=0), weights, sign)


def _runs_of_ends(frames: Array, spans: list[slice], longest: int) -> Iterator[Array]:
    """Yield the points that lie inside no span, in runs of at most so many links."""
    is_end = np.ones(len(frames), bool)
    for span in spans:
        is_end[span.start + 1 : span.stop - 1] = False
    ends = np.flatnonzero(is_end)
    # Across a longer gap, the links' covariance would be lost to rounding.
    for run in np.split(ends, np.flatnonzero(np.diff(frames[ends]) > MAX_PIECE_STEPS) + 1):
        for start in range(0, len(run) - 1, longest):
            yield run[start : start + longest + 1]


def _spans(frames: Array, most_missing: int, most_links: int = MAX_PIECE_STEPS) -> Iterator[slice]:
    missing = frames - np.arange(len(frames))
    # Pieces of about equal length, so that no short remainder is left, with a quick transform.
    longest = math.ceil(frames[-1] / math.ceil(frames[-1] / MAX_PIECE_STEPS))
    longest = min(next_fast_len(longest + 1) - 1, MAX_PIECE_STEPS)
    start = 0
    while start < len(frames) - 1:
        stop = min(
            frames.searchsorted(frames[start] + longest, side="right"),
            missing.searchsorted(missing[start] + most_missing, side="right"),
            start + most_links + 1,
        )
        if stop - start > 1:
            yield slice(start, stop)
        start = max(stop - 1, start + 1)


def _reduce(frames: Array, positions: Array) -> Piece:
    axes = positions.swapaxes(1, 2)
    steps, missing = axes[..., 1:] - axes[..., :-1], frames[:0]
    if len(frames) <= frames[-1]:
        # Where the missing positions are put makes no difference: they are integrated out.
        intervals = frames[1:] - frames[:-1]
        steps = (steps / intervals).repeat(intervals, axis=-1)
        (missing,) = (np.bincount(frames) == 0).nonzero()
    modes, way = np.ascontiguousarray(sine_transform(steps)), axes[..., -1] - axes[..., 0]
    return Piece(bands(int(frames[-1])), modes, missing, way)
