"""A set of tracks, prepared once so that its likelihood can be computed under many hypotheses.

Each axis of each track is treated as a *series* of its own, because the motion and the noise may
differ between axes. If a hypothesis gives the n steps x of a series the covariance v C, then

    -2 log L = Q / v + log det C + n log v + constant,    where Q = x' C⁻¹ x.

The quadratic form Q belongs to the series. The log-determinant depends only on the frames that were
seen, and on the relative errors of the points if those are stated. We call that the series'
*pattern*. Many series share a pattern, so log-determinants are stored by pattern.

A track that the cleaning has cut consists of several *segments*. They are taken as independent, so
their terms add, and one series can have several patterns.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from anodiff.fit.likelihood.gaussian import quadratic_form_and_log_det
from anodiff.fit.likelihood.hypotheses import Hypotheses
from anodiff.fit.likelihood.pieces import CutTracks, cut_tracks, cut_tracks_with_uneven_noise
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# Three points give two steps, the fewest whose correlation says anything about the motion.
MIN_POINTS = 3

# Each track of a batch has a value for every hypothesis. Small batches keep those in the cache.
_POINTS_PER_BATCH = 2**14
_TRACKS_PER_BATCH = 64

# The limits on `PooledTracks.sample`, which trade the time of a fit against its starting point.
_MAX_SAMPLE_TRACKS = 2000
_MAX_SAMPLE_POINTS = 50_000
_MAX_SAMPLE_BATCHES = 300  # A track with gaps is usually a batch of its own, and costs the most.
_MIN_SAMPLE_TRACKS = 20
_MAX_SAMPLE_FRACTION = 0.7  # A larger sample would save too little to pay for a second fit.

# Stated errors are ignored unless their 99th percentile is this many times their 1st percentile.
_MIN_ERROR_RATIO = 1.1
# They are kept within these multiples of their median, so that no point dominates the fit.
_ERROR_LIMITS = (0.1, 100)


class Units(NamedTuple):
    """The units in which a fit works, so that its numbers are near 1 for any data."""

    time_step: int  # in frames: the stride that most of the steps have
    length_unit: float  # in the unit of the positions: the median size of a step along one axis


class LikelihoodTerms(NamedTuple):
    """The two terms of the likelihood that depend on the hypothesis."""

    squares: Array  # (dim, n_tracks, n_hypotheses): the quadratic form Q
    log_dets: Array  # (n_patterns, n_hypotheses)


class _Batch(NamedTuple):
    """Series that are seen in the same frames."""

    stride: int  # The frames of `cut` are counted in units of this many.
    cut: CutTracks
    series: Array  # the number of each series, which is ``axis * n_tracks + track``
    patterns: slice  # the number of their common pattern, or of one pattern for each series


class PooledTracks:
    """Tracks in the form that the pooled likelihood reads.

    Parameters
    ----------
    tracks : Tracks
    units : Units, optional
        Give these only for a subset of another `PooledTracks.tracks`, which is to share its units.

    Attributes
    ----------
    tracks : Tracks
        The input. Its `errors` are relative to their typical size, or None if all are alike.
    time_step, length_unit
        As in `Units`.
    rows : ndarray, shape (n_tracks,)
        The indices in `tracks` of the tracks that have a step. Only those are counted below.
    n_data : ndarray, shape (dim, n_tracks)
        The number of steps of each series.
    """

    def __init__(self, tracks: Tracks, units: Units | None = None) -> None:
        if units is None:
            tracks = replace(tracks, errors=_relative_errors(tracks))
        segments, track_of_segment = tracks.split_at_cuts()
        if units is None:
            units = Units(segments.stride(), _median_step(segments))

        self.tracks = tracks
        self.units = units
        self.time_step = units.time_step
        self.length_unit = units.length_unit
        self.dim = tracks.positions.shape[1]
        self.rows = np.unique(track_of_segment[segments.n_points > 1])
        self._longest = int(segments.ages().max(initial=1))
        self._has_cuts = len(segments) > len(self.rows)

        self._batches = self._make_batches(segments, track_of_segment)
        self.n_data = np.zeros((self.dim, len(self.rows)))
        for batch in self._batches:
            np.add.at(self.n_data.reshape(-1), batch.series, batch.cut.n_data)

        self._patterns_by_track = self._count_patterns()
        self._tracks_by_pattern = [counts.T.tocsr() for counts in self._patterns_by_track]

        # Batches of the same stride and length then follow each other, and reuse cached tables.
        self._batches.sort(key=_stride_and_lengths)

    def _make_batches(self, segments: Tracks, track_of_segment: Array) -> list[_Batch]:
        batches = []
        n_patterns = 0
        groups = segments.batches(segments.n_points > 1, _POINTS_PER_BATCH, _TRACKS_PER_BATCH)
        for members, frames, positions, stride in groups:
            # A track may lack an axis, but all the members of a group have the same ones.
            starts = segments.starts[members]
            axes = np.flatnonzero(~np.isnan(segments.positions[starts[0]]))
            track_numbers = self.rows.searchsorted(track_of_segment[members])
            series = (axes[:, None] * len(self.rows) + track_numbers).ravel()
            values = _as_series(positions)[..., None] / self.length_unit

            if self.tracks.errors is None:
                cut = cut_tracks(frames, values, drift=False)
                n_new_patterns = 1
            else:
                points = starts[:, None] + np.arange(len(frames))
                errors = _as_series(self.tracks.errors[points][..., axes])
                cut = cut_tracks_with_uneven_noise(frames, values, errors**2)
                n_new_patterns = len(series)

            if cut.n_data > 0:
                patterns = slice(n_patterns, n_patterns + n_new_patterns)
                batches.append(_Batch(stride, cut, series, patterns))
                n_patterns += n_new_patterns
        return batches

    def _count_patterns(self) -> list[csr_array]:
        """Return a matrix (n_tracks, n_patterns) for each axis: how often a track has a pattern."""
        series = [np.empty(0, int)]
        patterns = [np.empty(0, int)]
        for batch in self._batches:
            numbers = np.arange(batch.patterns.start, batch.patterns.stop)
            series.append(batch.series)
            patterns.append(np.broadcast_to(numbers, batch.series.shape))
        all_series = np.concatenate(series)
        all_patterns = np.concatenate(patterns)

        n_tracks = len(self.rows)
        shape = (self.dim * n_tracks, all_patterns.max(initial=-1) + 1)
        counts = csr_array((np.ones(len(all_series)), (all_series, all_patterns)), shape)
        return [counts[axis * n_tracks : (axis + 1) * n_tracks] for axis in range(self.dim)]

    @cached_property
    def sample(self) -> "PooledTracks":
        """Enough of the tracks to find the shape of a motion. It is `self` if they are few."""
        n_tracks = len(self.rows)
        n_points = len(self.tracks.track_index)
        affordable = min(
            _MAX_SAMPLE_TRACKS / n_tracks,
            _MAX_SAMPLE_POINTS / n_points,
            _MAX_SAMPLE_BATCHES / len(self._batches),
        )
        fraction = max(affordable, _MIN_SAMPLE_TRACKS / n_tracks)
        if fraction >= _MAX_SAMPLE_FRACTION:
            return self

        # Prepared tracks are in an order that is as good as random, so the first ones will do.
        chosen = self.rows[: round(fraction * n_tracks)]
        return PooledTracks(self.tracks.take(chosen), self.units)

    def likelihood_terms(
        self, msd: Callable[[Array], Array], noise_variances: Array
    ) -> LikelihoodTerms:
        """Compute the likelihood of every series, for every motion at every noise variance.

        `msd` takes lags in frames, and returns the MSD with shape (n_motions, n_lags).
        `noise_variances` has shape (n_motions, n_levels). Both are in units of `length_unit`².
        """
        n_hypotheses = noise_variances.size
        n_patterns = self._patterns_by_track[0].shape[1]
        squares = np.zeros((self.n_data.size, n_hypotheses))
        log_dets = np.empty((n_patterns, n_hypotheses))

        stride = None
        for batch in self._batches:
            if batch.stride != stride:
                stride = batch.stride
                strided_msd = partial(_msd_in_strides, msd, stride)
                hypotheses = Hypotheses(strided_msd, noise_variances, self._longest // stride)

            batch_squares, batch_log_dets = quadratic_form_and_log_det(batch.cut, hypotheses)
            log_dets[batch.patterns] = batch_log_dets
            if self._has_cuts:  # Several segments then add to one series, which is slower.
                np.add.at(squares, batch.series, batch_squares)
            else:
                squares[batch.series] = batch_squares

        return LikelihoodTerms(squares.reshape(*self.n_data.shape, -1), log_dets)

    def sum_by_track(self, by_pattern: Array) -> Array:
        """Sum values over each track's patterns, on all its axes.

        `by_pattern` has shape (n_patterns, k), or (dim, n_patterns, k) if the values differ between
        axes. The result has shape (n_tracks, k).
        """
        if by_pattern.ndim == 2:
            return sum(self._patterns_by_track) @ by_pattern

        total = np.zeros((len(self.rows), by_pattern.shape[-1]))
        for counts, values in zip(self._patterns_by_track, by_pattern, strict=True):
            total += counts @ values
        return total

    def sum_by_pattern(self, by_track: Array) -> Array:
        """Sum values (n_tracks, k) over each pattern's tracks, giving (dim, n_patterns, k)."""
        return np.array([counts @ by_track for counts in self._tracks_by_pattern])


def _as_series(values: Array) -> Array:
    """Rearrange (n_tracks, n_points, n_axes) as (n_axes * n_tracks, n_points)."""
    return values.transpose(2, 0, 1).reshape(-1, values.shape[1])


def _stride_and_lengths(batch: _Batch) -> tuple[int, list[int]]:
    return batch.stride, [piece.band.n_steps for piece in batch.cut.pieces]


def _msd_in_strides(msd: Callable[[Array], Array], stride: int, lags: Array) -> Array:
    return msd(stride * lags)


def _relative_errors(tracks: Tracks) -> Array | None:
    """Return each position's stated error over the typical one, or None if they hardly differ.

    Only the ratios are used, because trackers often misjudge the size of their errors.
    """
    if tracks.errors is None:
        return None
    is_stated = tracks.errors > 0
    if not is_stated.any():
        return None

    low, median, high = np.quantile(tracks.errors[is_stated], [0.01, 0.5, 0.99], method="lower")
    if high < _MIN_ERROR_RATIO * low:
        return None

    errors = np.where(is_stated, tracks.errors, median)
    errors = errors.clip(*np.multiply(_ERROR_LIMITS, median))
    # The largest 1 % are capped, so that a few failed localisations do not set the unit.
    root_mean_square = np.sqrt(np.mean(np.minimum(errors, high) ** 2))
    return errors / root_mean_square


def _median_step(segments: Tracks) -> float:
    """Return the median size of the non-zero steps along an axis, or 1 if nothing moves."""
    within_segment = np.diff(segments.track_index) == 0
    sizes = np.abs(np.diff(segments.positions, axis=0)[within_segment])
    nonzero_sizes = sizes[sizes > 0]
    if not nonzero_sizes.size:
        return 1.0
    return float(np.median(nonzero_sizes))
