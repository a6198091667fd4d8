"""Cut tracks into parts whose Gaussian likelihood is cheap to compute.

There are two kinds of part:

- A *piece* is a run of consecutive frames, whose steps are stored as sine modes (`sine.py`). Each
  missing position is an unknown that is integrated out. The cost grows linearly with the length,
  but at least as the square of the number of missing frames, so both are limited.
- A *chain* is a short sequence of points at any frames, whose covariance matrix is inverted in
  full. The displacement from one of its points to the next is a *link*.

Most tracks are a single piece. A track that is too long, or misses too many frames, is cut into
pieces that share their end points. Those end points form chains, and the likelihood is taken as

    p(track) = Π p(chain) × Π p(piece | its end-to-end displacement).

Treating the pieces as independent would be simpler. But it would count a lasting velocity as new
evidence in each piece, and so give intervals that are too narrow.

All the tracks in one call are seen in the same `frames`, which count from 0. Their `positions` have
shape (n_tracks, n_points, dim). The cutting does not depend on the motion, so it is done once.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from anodiff.fit.likelihood.sine import sine_transform
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, Bands, bands_for
from anodiff.utils.validation import Array

# The next three limits trade speed against the small error that each cut makes.
# The most missing frames in a piece.
_MAX_MISSING = 32
# A known noise and exposure leave fewer hypotheses, so a track can stay whole up to this number.
_MAX_MISSING_IF_CALIBRATED = 224
# The most links in a chain of end points.
_MAX_LINKS = 16

# Up to this many parts with the same gaps are computed together. The limit bounds the memory used.
_MAX_STACKED = 16


class Piece(NamedTuple):
    """A run of consecutive frames of a batch of tracks, as sine modes.

    Several runs with the same length and gaps may be stacked, and then count as further axes.
    """

    band: Bands  # the grouping of the modes, for this number of steps
    modes: Array  # (n_tracks, dim, n_steps)
    missing: Array  # the frames that were not seen, counted from the first of the piece
    end_to_end: Array  # (n_tracks, dim): the displacement from the first point to the last

    @property
    def dim(self) -> int:
        return self.modes.shape[1]


class Chain(NamedTuple):
    """A short sequence of points of a batch of tracks. Chains can be stacked as pieces are."""

    frames: Array  # (n_points,)
    links: Array  # (n_points - 1, n_tracks, dim)
    noise_weights: Array | None = None  # (n_tracks, n_points): factors on the noise variance
    sign: int = 1  # -1 divides by this chain's likelihood, because two others both include it


@dataclass
class CutTracks:
    """A batch of tracks, ready for `quadratic_form_and_log_det`.

    If `drift` is true, each piece has an unknown constant velocity, which is integrated out.
    """

    pieces: list[Piece]
    chains: list[Chain]
    drift: bool

    @property
    def n_tracks(self) -> int:
        if self.pieces:
            return len(self.pieces[0].modes)
        return self.chains[0].links.shape[1]

    @cached_property
    def n_data(self) -> int:
        """The degrees of freedom of one track's likelihood, summed over its axes."""
        n_data = 0
        for piece in self.pieces:
            n_per_axis = piece.band.n_steps - len(piece.missing)
            if self.drift or self.chains:
                n_per_axis -= 1  # The end-to-end displacement fits the drift, or is in a chain.
            n_data += piece.dim * n_per_axis

        for chain in self.chains:
            n_links, _, dim = chain.links.shape
            n_data += chain.sign * n_links * dim
        return n_data

    def combined(self, combine: Callable[[Array], Array]) -> "CutTracks":
        """Return linear combinations of these tracks, without cutting and transforming again.

        `combine` is a linear function of an array whose first axis runs over the tracks.
        """
        pieces = [
            piece._replace(modes=combine(piece.modes), end_to_end=combine(piece.end_to_end))
            for piece in self.pieces
        ]
        chains = []
        for chain in self.chains:
            links_by_track = combine(chain.links.swapaxes(0, 1))
            chains.append(chain._replace(links=links_by_track.swapaxes(0, 1)))
        return CutTracks(pieces, chains, self.drift)


def cut_tracks(
    frames: Array, positions: Array, drift: bool, *, calibrated: bool = False
) -> CutTracks:
    """Cut tracks whose points all have the same noise variance.

    Parameters
    ----------
    frames : ndarray of int, shape (n_points,)
    positions : ndarray, shape (n_tracks, n_points, dim)
    drift : bool
        Whether the tracks have an unknown constant velocity.
    calibrated : bool
        Whether the noise and the exposure are known, which pays for cutting less often.
    """
    n_points = len(frames)
    n_steps = frames[-1]
    n_missing = n_steps + 1 - n_points

    max_missing = _MAX_MISSING
    if calibrated:
        # The cost of a whole track grows as its missing frames times those in one piece.
        affordable = _MAX_MISSING_IF_CALIBRATED**2 // max(n_missing, 1)
        max_missing = max(max_missing, affordable)

    if not drift and n_points <= max_missing and n_points < n_missing:
        # More frames are missing than seen, so the full covariance is the smaller problem.
        runs = _runs_of_end_points(frames, spans=[], max_links=n_points)
        chains = [_make_chain(frames[run], positions[:, run]) for run in runs]
        return CutTracks([], chains, drift)

    if n_steps <= MAX_PIECE_STEPS and n_missing <= max_missing:
        return CutTracks([_make_piece(frames, positions)], [], drift)

    spans = _split_into_spans(frames, max_missing)
    pieces = [_make_piece(*stack) for stack in _stack_alike(frames, positions, spans)]
    if drift:
        # Each piece has its own unknown velocity, so its end points carry no information.
        return CutTracks(pieces, [], drift)

    runs = _runs_of_end_points(frames, spans, _MAX_LINKS)
    chains = [_make_chain(*stack) for stack in _stack_alike(frames, positions, runs)]
    return CutTracks(pieces, chains, drift)


def cut_tracks_with_uneven_noise(
    frames: Array, positions: Array, noise_weights: Array
) -> CutTracks:
    """Cut tracks of one axis, each of whose points has its own noise variance.

    `noise_weights` has shape (n_tracks, n_points), and multiplies the noise variance. The sine
    transform does not diagonalise such noise, so short chains take the place of the pieces.
    """

    def chain_through(points: Array, sign: int = 1) -> Chain:
        chain = _make_chain(frames[points], positions[:, points])
        return chain._replace(noise_weights=noise_weights.take(points, axis=1), sign=sign)

    spans = []
    if len(frames) - 1 > _MAX_LINKS:
        spans = _split_into_spans(frames, max_missing=MAX_PIECE_STEPS, max_links=_MAX_LINKS)

    chains = [chain_through(run) for run in _runs_of_end_points(frames, spans, _MAX_LINKS)]
    for span in spans:
        # p(span | its end points) = p(span) / p(its end points).
        points = np.arange(span.start, span.stop)
        chains.append(chain_through(points))
        chains.append(chain_through(points[[0, -1]], sign=-1))
    return CutTracks([], chains, drift=False)


def _split_into_spans(
    frames: Array, max_missing: int, max_links: int = MAX_PIECE_STEPS
) -> list[slice]:
    """Return the slices of points that become pieces. Each starts at the last one's final point.

    A gap that no piece can hold is left between two spans.
    """
    # Aim at equal lengths, so that no short remainder is left, and at a length with a fast FFT.
    n_pieces = math.ceil(frames[-1] / MAX_PIECE_STEPS)
    equal_length = math.ceil(frames[-1] / n_pieces)
    max_steps = min(next_fast_len(equal_length + 1) - 1, MAX_PIECE_STEPS)
    missing_so_far = frames - np.arange(len(frames))

    spans = []
    start = 0
    while start < len(frames) - 1:
        stop = min(
            frames.searchsorted(frames[start] + max_steps, side="right"),
            missing_so_far.searchsorted(missing_so_far[start] + max_missing, side="right"),
            start + max_links + 1,
        )
        if stop - start > 1:
            spans.append(slice(start, stop))
        start = max(stop - 1, start + 1)
    return spans


def _runs_of_end_points(frames: Array, spans: list[slice], max_links: int) -> list[Array]:
    """Return the indices of the points that are inside no span, in runs that become chains."""
    is_end = np.ones(len(frames), bool)
    for span in spans:
        is_end[span.start + 1 : span.stop - 1] = False
    ends = np.flatnonzero(is_end)

    # A longer gap is not bridged, because the covariance of its link would be lost to rounding.
    long_gaps = np.flatnonzero(np.diff(frames[ends]) > MAX_PIECE_STEPS)

    runs = []
    for connected in np.split(ends, long_gaps + 1):
        for start in range(0, len(connected) - 1, max_links):
            runs.append(connected[start : start + max_links + 1])
    return runs


def _stack_alike(
    frames: Array, positions: Array, parts: Sequence[slice | Array]
) -> Iterator[tuple[Array, Array]]:
    """Yield the frames and positions of the parts, each of which selects some points.

    Successive parts with the same pattern of frames have the same covariance. They are yielded
    together, as further axes of one part.
    """

    def relative_frames(part: slice | Array) -> Array:
        return frames[part] - frames[part][0]

    for start in range(0, len(parts), _MAX_STACKED):
        batch = parts[start : start + _MAX_STACKED]
        for _, group in groupby(batch, key=lambda part: relative_frames(part).tobytes()):
            alike = list(group)
            # Stacking with time last keeps each series contiguous for the sine transform.
            series = np.hstack([positions[:, part].swapaxes(1, 2) for part in alike])
            yield relative_frames(alike[0]), series.swapaxes(1, 2)


def _make_chain(frames: Array, positions: Array) -> Chain:
    return Chain(frames, links=np.diff(positions.swapaxes(0, 1), axis=0))


def _make_piece(frames: Array, positions: Array) -> Piece:
    n_steps = int(frames[-1])
    series = positions.swapaxes(1, 2)
    steps = series[..., 1:] - series[..., :-1]

    missing = np.empty(0, frames.dtype)
    if len(frames) < n_steps + 1:
        # Fill the gaps by straight lines. The filled positions are integrated out later, so their
        # values make no difference.
        intervals = frames[1:] - frames[:-1]
        steps = (steps / intervals).repeat(intervals, axis=-1)
        missing = np.flatnonzero(np.bincount(frames) == 0)

    modes = np.ascontiguousarray(sine_transform(steps))
    end_to_end = series[..., -1] - series[..., 0]
    return Piece(bands_for(n_steps), modes, missing, end_to_end)
