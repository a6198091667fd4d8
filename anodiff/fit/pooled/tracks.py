"""Tracks as the likelihood reads them: each axis of each track is a series of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import CutTracks, cut_tracks, cut_uneven
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

MIN_POINTS = 3
_IN_CACHE = 2**14, 64  # points and tracks in a batch; each track has a value for every hypothesis


class Likelihoods(NamedTuple):
    """With a scale s, a series' log-likelihood is -(squares / s + log_det + n_data log s) / 2."""

    squares: Array  # (axis, track, hypothesis)
    log_dets: Array  # (pattern, hypothesis): series with the same frames share one


class _Part(NamedTuple):
    stride: int
    cut: CutTracks
    series: Array  # indices into the flattened (axis, track)
    patterns: slice


class PooledTracks:
    """The tracks of a film, reduced once for any number of hypotheses.

    Lengths are in `unit`, and a motion's times are in steps of `tick` frames. A part of a film is
    given the `scale` of the whole, and its tracks must come from the whole's.
    """

    def __init__(self, tracks: Tracks, scale: tuple[int, float] | None = None) -> None:
        tracks = tracks if scale else replace(tracks, errors=_relative_errors(tracks))
        pieces, parent = tracks.split_at_cuts()
        self.tracks, self.dim = tracks, tracks.positions.shape[1]
        self.time_step, self.length_unit = self.units = scale or (
            pieces.stride(),
            _typical_step(pieces),
        )
        self.rows = np.unique(parent[pieces.n_points > 1])  # the tracks that have a step
        self.longest = int(pieces.ages().max(initial=1))
        self.parts: list[_Part] = []
        self._has_cuts = len(parent) > len(self.rows)
        starts, errors = pieces.starts, tracks.errors
        n_tracks, n_patterns, used = len(self.rows), 0, []
        self.n_data = np.zeros((self.dim, n_tracks))
        for rows, frames, positions, stride in pieces.batches(pieces.n_points > 1, *_IN_CACHE):
            axes = np.flatnonzero(~np.isnan(pieces.positions[starts[rows[0]]]))
            series = (axes[:, None] * n_tracks + self.rows.searchsorted(parent[rows])).ravel()
            values = positions.transpose(2, 0, 1).reshape(len(series), -1, 1) / self.length_unit
            if errors is None:
                cut, pattern = cut_tracks(frames, values, False), 0 * series
            else:
                own = errors[starts[rows, None] + np.arange(len(frames))][..., axes] ** 2
                own = own.transpose(2, 0, 1).reshape(len(series), -1)
                cut, pattern = cut_uneven(frames, values, own), np.arange(len(series))
            if cut.n_data:
                patterns = slice(n_patterns, n_patterns + pattern[-1] + 1)
                self.parts.append(_Part(stride, cut, series, patterns))
                np.add.at(self.n_data.reshape(-1), series, cut.n_data)
                used.append((series, n_patterns + pattern))
                n_patterns = patterns.stop
        where = np.hstack(used) if used else np.zeros((2, 0), int)
        uses = csr_array((np.ones(where.shape[1]), tuple(where)), (self.n_data.size, n_patterns))
        # For each axis: how many times each track has each pattern.
        self.uses = [uses[axis * n_tracks : (axis + 1) * n_tracks] for axis in range(self.dim)]
        self.users = [each.T.tocsr() for each in self.uses]
        self.parts.sort(key=lambda part: (part.stride, [p.band.n_steps for p in part.cut.pieces]))

    @cached_property
    def sample(self) -> "PooledTracks":
        """Enough of the tracks to find a motion's shape."""
        # Tracks with gaps cost the most, since no two share their covariance.
        n_tracks, n_points = len(self.rows), len(self.tracks.track_index)
        share = max(min(2000 / n_tracks, 5e4 / n_points, 300 / len(self.parts)), 20 / n_tracks)
        if share >= 0.7:
            return self
        return PooledTracks(self.tracks.take(self.rows[: round(share * n_tracks)]), self.units)

    def likelihoods(self, msd: Callable[[Array], Array], white: Array) -> Likelihoods:
        """Weigh the motions of `msd`, whose lags are in frames, under each level of noise."""
        squares = np.zeros((self.n_data.size, white.size))
        log_dets = np.empty((self.uses[0].shape[1], white.size))
        hypotheses: dict[int, Hypotheses] = {}
        for stride, cut, series, patterns in self.parts:
            if stride not in hypotheses:
                strided = partial(_strided, msd, stride)
                hypotheses = {stride: Hypotheses(strided, white, self.longest // stride)}
            found, log_dets[patterns] = quadratic_form_and_log_det(cut, hypotheses[stride])
            if self._has_cuts:
                np.add.at(squares, series, found)
            else:
                squares[series] = found
        return Likelihoods(squares.reshape(*self.n_data.shape, -1), log_dets)


def _relative_errors(tracks: Tracks) -> Array | None:
    """Return each position's error over the usual one, if the file says that they differ.

    Only the ratios are believed, since trackers often misjudge the size of their errors.
    """
    if tracks.errors is None or not (stated := tracks.errors[tracks.errors > 0]).size:
        return None
    low, usual, high = np.quantile(stated, [0.01, 0.5, 0.99], method="lower")
    if high < 1.1 * low:
        return None
    errors = np.where(tracks.errors > 0, tracks.errors, usual).clip(usual / 10, 100 * usual)
    return errors / np.sqrt(np.mean(np.minimum(errors, high) ** 2))


def _strided(msd: Callable[[Array], Array], stride: int, lags: Array) -> Array:
    return msd(stride * lags)


def _typical_step(pieces: Tracks) -> float:
    sizes = np.abs(np.diff(pieces.positions, axis=0)[np.diff(pieces.track_index) == 0])
    return float(np.median(moved)) if (moved := sizes[sizes > 0]).size else 1.0
