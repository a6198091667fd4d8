"""Estimate the drift of the microscope's stage from the tracks, and subtract it.

A drifting stage adds the same displacement to every particle, whereas the particles' own motions
are independent and average to zero. The drift is therefore estimated by the ensemble mean step,
as in trackpy (Allan et al. 2021). Here the mean is weighted, and is taken over blocks of time.
The drift velocity in block b is

    v_b = sum(w_k * s_k) / sum(w_k),

where the sums run over the steps s_k of all tracks in that block, and w_k is a step's weight.

Each movie is treated separately, as follows.

1. Test whether the tracks have a common motion. If they do not, change nothing.
2. Estimate v_b. Tracks with very large steps get less weight. The width of the blocks is chosen
   by leave-one-track-out cross-validation: one long block suits a steady drift, and many short
   blocks suit a drift that wanders.
3. Compute the mean speed of the common motion, with a confidence interval.
4. Test whether some particles are at rest as recorded, or whether the tracks differ in their speed
   along the common direction, as motor proteins on a filament do. A stage can cause neither, so
   such a motion is reported but not subtracted. If the movies disagree, one decision is made for
   all of them.
5. Otherwise integrate v_b over time, and subtract the resulting path from the positions. A
   leverage correction restores the part of each track's own motion that went into the mean.

The hypothesis tests in 1 and 4 are in the modules `common_motion` and `at_rest`. The
cross-validation in 2, the interval in 3 and the correction in 5 all work from sums of steps, so
they hold only for a mean. Another estimator of v_b, such as a median, would need its own version
of each.

Terms
-----
drift
    A common motion that is attributed to the stage.
flow
    A common motion that is attributed to the particles themselves.
stride
    The usual number of frames between a track's points. It is 1 unless frames were skipped.
step
    The displacement of a track over one stride.
link, cut
    A link joins two successive points of a track. A cut marks a link that is not to be used.
block
    An interval of time in which the drift velocity is taken to be constant.
segment
    The steps of one track that lie in one block.
residual
    A step minus the drift velocity of its block.
leverage
    A segment's fraction of the weight of its block, which is its influence on that block's mean.

A `Tracks` object stores the points of all tracks end to end, in order of track and frame. Its
arrays `positions`, `frames` and `track_index` have one row for each point, as has `steps`, the
displacement to the next point. The array `movies`, and the result of `moves()` (whether a track
ever changes its position), have one entry for each track. `dim` is the number of spatial axes,
and `calibration` holds the frame interval and the units.

References
----------
Allan, Caswell, Keim and van der Wel (2021). Trackpy. doi:10.5281/zenodo.4682814.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from anodiff.io.cleaning.at_rest import some_are_at_rest
from anodiff.io.cleaning.common_motion import (
    MIN_TRACKS,
    MotionKind,
    block_widths,
    have_common_motion,
    have_different_speeds,
    kind_for_all_movies,
    sum_by_group,
    unit_vectors,
)
from anodiff.tracks import Tracks
from anodiff.tracks.container import CommonMotion
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# The test for a common motion uses only a sample of a large movie, to save time. The sample has
# at least this many points and this many tracks. A drift that so many steps cannot reveal is
# too small, compared with a step, to bias a fit.
_SAMPLE_POINTS = 100_000
_SAMPLE_TRACKS = 1000

# A displacement across more strides than this is not used. Trackers seldom link across more.
_MAX_GAP_STRIDES = 10

# A track has full weight unless its mean square step exceeds this multiple of the median over the
# tracks. The limit stops a single very fast track from dominating the mean.
_MAX_FULL_WEIGHT_RATIO = 10

# The leverage correction diverges for a track that is alone in its block, whose leverage is 1.
# This limit on the leverage allows the correction at most to double a segment's mean residual.
MAX_LEVERAGE = 0.75

# If subtracting the drift would multiply a track's mean square step by more than this, the track
# evidently does not move with the stage (it may be a hot pixel), and it is left as it is.
_MAX_MEAN_SQUARE_GROWTH = 4

# Residuals below this fraction of a track's steps are rounding errors. No measurement is so exact.
_ROUNDING_TOLERANCE = 1e-6

# The upper quantile of a two-sided 95 % confidence interval.
_UPPER_QUANTILE = 0.975


class _Steps(NamedTuple):
    """The steps of one movie, in order of track and time. Each array has one row for each step."""

    track: Array  # numbered from 0, counting only the tracks that have steps
    frame: Array  # the frame in which the step begins
    displacement: Array  # shape (n_steps, dim), in the unit of the positions
    start_point: Array  # the row of `Tracks.positions` from which the step begins


class _Segments(NamedTuple):
    """Totals over the steps of one track in one block. Each array has one row for each segment."""

    track: Array  # numbered as in `_Steps`
    block: Array  # numbered in order of time
    weight: Array  # the sum of the steps' weights
    weighted_sum: Array  # shape (n_segments, dim): the sum of weight times displacement


class _DriftFit(NamedTuple):
    """A drift velocity that is constant within each block of time."""

    velocity: Array  # shape (n_blocks, dim): the displacement per stride
    block_edges: Array  # shape (n_blocks + 1,), in frames
    block_weight: Array  # shape (n_blocks,): the sum of the weights of each block's steps
    block_of_step: Array  # shape (n_steps,)
    segment_of_step: Array  # shape (n_steps,)
    segments: _Segments


class _MovieResult(NamedTuple):
    """The common motion of one movie."""

    kind: MotionKind
    speed_with_limits: Array  # the distance per frame, then the lower and upper confidence limits
    positions: Array  # with a drift subtracted, or unchanged for a flow


def subtract_drift(tracks: Tracks, *, kind: MotionKind | None = None) -> Tracks:
    """Subtract the drift of each movie, and record its speed.

    Parameters
    ----------
    tracks : Tracks
        The tracks of one or more movies.
    kind : {"drift", "flow"}, optional
        Treat every common motion as this kind. By default the data decide.

    Returns
    -------
    Tracks
        The corrected tracks. Their attribute `drift` or `flow` holds the speed, and a finding
        (a message for the user) reports it. The speed is an average over the movies, weighted by
        their numbers of points, in which a movie without a common motion counts as zero.
        If there is no common motion, the argument itself is returned.
    """
    if len(tracks) < MIN_TRACKS:
        return tracks

    positions = tracks.positions.copy()
    drift_speed = np.zeros(3)  # the estimate and its two confidence limits
    flow_speed = np.zeros(3)
    kinds_found: list[MotionKind] = []
    for points, movie in _split_into_movies(tracks):
        result = _correct_movie(movie, kind)
        if result is None:
            continue
        kinds_found.append(result.kind)
        positions[points] = result.positions
        contribution = result.speed_with_limits * len(movie.positions) / len(positions)
        if result.kind == "drift":
            drift_speed += contribution
        else:
            flow_speed += contribution

    if len(set(kinds_found)) > 1:
        return subtract_drift(tracks, kind=kind_for_all_movies(kinds_found))

    drift = _per_unit_time(drift_speed, tracks.calibration.interval)
    flow = _per_unit_time(flow_speed, tracks.calibration.interval)
    unit = tracks.calibration.unit("{space}/{time}")

    if drift.speed != 0:
        # fmax replaces the NaN of an axis that a track lacks by 0.
        shifts = np.fmax(np.abs(positions - tracks.positions), 0)
        is_shifted = _sum_over_axes(shifts) > 0
        finding = Finding("drift", {**drift._asdict(), "unit": unit})
        # Each track with a shifted point is also labelled with the code "drift_removed".
        tracks = tracks.with_finding(finding, is_shifted, "drift_removed")
        tracks = replace(tracks, positions=positions, drift=drift)
    if flow.speed != 0:
        # A flow changes no track, so none is labelled.
        finding = Finding("flow", {**flow._asdict(), "unit": unit})
        tracks = replace(tracks, flow=flow, findings=(*tracks.findings, finding))
    return tracks


def _per_unit_time(speed_with_limits: Array, frame_interval: float) -> CommonMotion:
    """Convert a speed and its confidence limits from per frame to per unit of time."""
    speed, low, high = speed_with_limits / frame_interval
    return CommonMotion(float(speed), float(low), float(high))


def _split_into_movies(tracks: Tracks) -> Iterator[tuple[Array | slice, Tracks]]:
    """Yield, for each movie, the rows of its points in `tracks`, and its tracks alone."""
    if tracks.movies is None:
        yield slice(None), tracks
        return

    movie_of_point = tracks.movies[tracks.track_index]
    points_by_movie = pd.Series(movie_of_point).groupby(movie_of_point).indices
    for points in points_by_movie.values():
        members = np.unique(tracks.track_index[points])
        yield points, tracks.take(members)


def _correct_movie(movie: Tracks, kind: MotionKind | None) -> _MovieResult | None:
    """Apply the method to one movie. Return None if its tracks have no common motion."""
    stride = movie.stride()

    # 1. Test for a common motion. The caller has put the tracks in a pseudo-random order (see
    # `in_canonical_order`), so the first ones are a fair sample.
    points_of_first_tracks = movie.n_points[:_SAMPLE_TRACKS].sum()
    sample = movie.sample(max(_SAMPLE_POINTS, points_of_first_tracks))
    steps = _collect_steps(sample, stride)
    if not have_common_motion(steps.track, steps.frame, steps.displacement):
        return None
    if sample is not movie:  # A small movie is its own sample, so its steps are already complete.
        steps = _collect_steps(movie, stride)

    # 2. Estimate its velocity in each block.
    mean_square_step = _mean_square_by_track(steps.track, steps.displacement)
    weights = _track_weights(mean_square_step)[steps.track]
    fit = _fit_velocity(steps, weights, stride)

    # 3. Summarise the velocities by a mean speed per frame.
    speed = _mean_speed_with_interval(fit) / stride

    # 4. Decide between a drift and a flow. If no track has any motion of its own, the residuals
    # are mere rounding errors, and must not be tested.
    fitted = fit.velocity.take(fit.block_of_step, axis=0)
    residuals = steps.displacement - fitted
    mean_square_residual = _mean_square_by_track(steps.track, residuals)
    has_no_own_motion = mean_square_residual < _ROUNDING_TOLERANCE**2 * mean_square_step
    if kind is None and not has_no_own_motion.all():
        kind = _kind_of_motion(steps, fitted, residuals)
    if kind == "flow":
        return _MovieResult("flow", speed, movie.positions)

    # 5. Subtract the drift, except for the part of it that is a track's own motion.
    shift = _drift_path(fit, movie.frames, stride) - _leverage_correction(fit, steps, movie)
    follows_stage = mean_square_residual <= _MAX_MEAN_SQUARE_GROWTH * mean_square_step
    positions = _shift_tracks(movie, steps, shift, follows_stage, has_no_own_motion)
    return _MovieResult("drift", speed, positions)


def _kind_of_motion(steps: _Steps, fitted: Array, residuals: Array) -> MotionKind:
    """Attribute a common motion to the stage, unless the particles do what a stage cannot cause."""
    if have_different_speeds(steps.track, fitted, residuals):
        return "flow"
    if some_are_at_rest(steps.track, steps.displacement, fitted):
        return "flow"
    return "drift"


def _collect_steps(movie: Tracks, stride: int) -> _Steps:
    """List the steps of the tracks that move, each lasting one stride.

    A displacement across a short gap of n strides is divided into n equal steps. If it were left
    out, the localisation errors at the two ends of the gap would not cancel in the sum of the
    track's steps. Links at which a track has been cut are not used.
    """
    # `links` is the number of frames to each point's successor, or -1 at a cut or a track's end.
    n_strides, remainder = np.divmod(movie.links, stride)
    is_short_link = (remainder == 0) & (n_strides > 0) & (n_strides <= _MAX_GAP_STRIDES)
    is_used = is_short_link & movie.moves()[movie.track_index]

    # A point is repeated once for each step into which its link is divided.
    n_repeats = n_strides * is_used
    start_point = np.repeat(np.arange(len(is_used)), n_repeats)
    first_repeat = n_repeats.cumsum() - n_repeats
    strides_into_gap = np.arange(len(start_point)) - first_repeat[start_point]
    frame = movie.frames[start_point] + stride * strides_into_gap

    # The transposes make each axis contiguous in memory, which speeds up the sums over steps.
    whole_displacement = movie.steps.T.take(start_point, axis=1).T
    displacement = whole_displacement / n_strides[start_point, None]
    displacement[np.isnan(displacement)] = 0  # along an axis that the track lacks

    begins_track = np.diff(movie.track_index[start_point], prepend=-1) > 0
    track = begins_track.cumsum() - 1
    return _Steps(track, frame, displacement, start_point)


def _track_weights(mean_square_step: Array) -> Array:
    """Return each track's weight: 1, or for a very fast track an inverse-variance weight."""
    median = np.median(mean_square_step[mean_square_step > 0])
    limit = _MAX_FULL_WEIGHT_RATIO * median
    return limit / np.maximum(mean_square_step, limit)


def _fit_velocity(steps: _Steps, weights: Array, stride: int) -> _DriftFit:
    """Choose the width of the blocks, and compute the weighted mean step in each block.

    `weights` has shape (n_steps,). A period without steps gets no block of its own, and is
    covered by the block before it.
    """
    first_frame = steps.frame.min()
    elapsed = steps.frame - first_frame
    weighted_steps = steps.displacement * weights[:, None]

    def error_for_width(width: int) -> float:
        segments, _ = _sum_segments(steps.track, elapsed // width, weighted_steps, weights)
        return _cross_validation_error(segments)

    # The candidate widths fall geometrically from the whole movie to one frame.
    width = min(block_widths(elapsed), key=error_for_width)

    block_of_step, occupied_blocks = pd.factorize(elapsed // width, sort=True)
    block_edges = first_frame + np.append(occupied_blocks * width, elapsed.max() + stride)
    block_weight = np.bincount(block_of_step, weights)
    velocity = sum_by_group(block_of_step, weighted_steps) / block_weight[:, None]

    segments, segment_of_step = _sum_segments(steps.track, block_of_step, weighted_steps, weights)
    return _DriftFit(velocity, block_edges, block_weight, block_of_step, segment_of_step, segments)


def _sum_segments(
    track: Array, block: Array, weighted_steps: Array, weights: Array
) -> tuple[_Segments, Array]:
    """Sum the steps of each track in each block. Also return the segment of each step.

    Every argument has one row for each step.
    """
    track_changes = track[1:] != track[:-1]
    block_changes = block[1:] != block[:-1]
    begins_segment = np.append(True, track_changes | block_changes)
    segment_of_step = begins_segment.cumsum() - 1

    segments = _Segments(
        track=track[begins_segment],
        block=block[begins_segment],
        weight=np.bincount(segment_of_step, weights),
        weighted_sum=sum_by_group(segment_of_step, weighted_steps),
    )
    return segments, segment_of_step


def _cross_validation_error(segments: _Segments) -> float:
    """Return the error of predicting each track's steps from the other tracks in the same block.

    Let m be the weighted mean step of the other tracks. A segment with total weight W and
    weighted sum S has the squared error

        sum(w_k * |s_k - m|^2) = sum(w_k * |s_k|^2) + m . (W * m - 2 * S).

    The first term does not depend on the choice of blocks, so only the second is added up.
    """
    # Renumbering skips the empty blocks, of which a long pause can make very many.
    block, _ = pd.factorize(segments.block)

    # The vectors are held as (dim, n_segments), so that each axis is contiguous in memory.
    own_sum = segments.weighted_sum.T
    block_sum = sum_by_group(block, segments.weighted_sum).T
    others_sum = block_sum.take(block, axis=1) - own_sum
    others_weight = np.bincount(block, segments.weight)[block] - segments.weight

    # With the lower limit on the weight, a track that is alone in its block is predicted by 0.
    # A step of full weight counts 1, so the limit otherwise acts only if the other tracks are all
    # very fast. It then shrinks their noisy mean towards 0.
    prediction = others_sum / np.maximum(others_weight, 1)
    return float(np.vdot(prediction, prediction * segments.weight - 2 * own_sum))


def _mean_speed_with_interval(fit: _DriftFit) -> Array:
    """Return the mean drift speed per stride, and the limits of its 95 % confidence interval.

    The mean speed is the weighted mean of |v_b| over the blocks. Steps of one track may be
    correlated, so its standard error is the cluster-robust one, with tracks as the clusters.
    """
    segments = fit.segments
    block_weight = fit.block_weight
    total_weight = block_weight.sum()
    block_speed = np.linalg.norm(fit.velocity, axis=1)

    # To first order, a residual changes the speed only by its component along the drift.
    segment_velocity = fit.velocity.take(segments.block, axis=0)
    residual_sum = segments.weighted_sum - segments.weight[:, None] * segment_velocity
    direction = unit_vectors(fit.velocity).take(segments.block, axis=0)
    along_drift = np.vecdot(residual_sum, direction)
    track_influence = np.bincount(segments.track, along_drift) / total_weight

    n_tracks = len(track_influence)
    variance = track_influence @ track_influence * n_tracks / (n_tracks - 1)
    t_quantile = stdtrit(n_tracks - 1, _UPPER_QUANTILE)
    margin = t_quantile * np.sqrt(variance)

    # The sampling error of v_b adds its variance to |v_b|^2, whichever way the error points.
    # The lower limit therefore starts from a speed with this bias subtracted.
    squared_residual = np.vecdot(residual_sum, residual_sum)
    velocity_variance = np.bincount(segments.block, squared_residual) / block_weight**2
    debiased_block_speed = np.sqrt(np.maximum(block_speed**2 - velocity_variance, 0))

    speed = block_speed @ block_weight / total_weight
    debiased_speed = debiased_block_speed @ block_weight / total_weight
    return np.array([speed, max(debiased_speed - margin, 0), speed + margin])


def _drift_path(fit: _DriftFit, frames: Array, stride: int) -> Array:
    """Integrate the velocity to get the stage's displacement at `frames`, shape (n_points, dim)."""
    durations = np.diff(fit.block_edges)
    block_displacement = fit.velocity / stride * durations[:, None]
    origin = np.zeros(fit.velocity.shape[1])
    path_at_edges = np.vstack([origin, block_displacement.cumsum(axis=0)])
    coordinates = [np.interp(frames, fit.block_edges, values) for values in path_at_edges.T]
    return np.column_stack(coordinates)


def _leverage_correction(fit: _DriftFit, steps: _Steps, movie: Tracks) -> Array:
    """Return the displacement that restores each track's own motion, shape (n_points, dim).

    A segment's leverage h is its fraction of the weight of its block. The block's mean contains
    that fraction of the segment's own motion, so subtracting the mean multiplies the variance of
    the segment's mean step by 1 - h. With few tracks this would bias the diffusion coefficient
    downwards. As for standardised residuals in regression, the remedy is to divide the segment's
    mean residual by sqrt(1 - h).
    """
    segments = fit.segments
    leverage = np.minimum(segments.weight / fit.block_weight[segments.block], MAX_LEVERAGE)
    extra_fraction = (1 - leverage) ** -0.5 - 1

    mean_step = segments.weighted_sum / segments.weight[:, None]
    mean_residual = mean_step - fit.velocity.take(segments.block, axis=0)
    segment_correction = extra_fraction[:, None] * mean_residual
    step_correction = segment_correction.take(fit.segment_of_step, axis=0)

    # Accumulate the corrections of the steps along each track, starting from 0.
    end_point = steps.start_point + 1
    increments = sum_by_group(end_point, step_correction, n_groups=len(movie.positions))
    running_total = increments.cumsum(axis=0)
    total_at_track_start = running_total.take(movie.first_points(), axis=0)  # for each point
    return running_total - total_at_track_start


def _shift_tracks(
    movie: Tracks, steps: _Steps, shift: Array, follows_stage: Array, has_no_own_motion: Array
) -> Array:
    """Subtract `shift` from the tracks that move with the stage, and return all the positions.

    Parameters
    ----------
    shift : array of shape (n_points, dim)
        The displacement to subtract from each point.
    follows_stage, has_no_own_motion : boolean arrays, indexed by `steps.track`
        Whether each track moves with the stage, and whether it has no other motion.
    """
    # `steps.track` skips the tracks that have no steps, so find each one's index in the movie.
    begins_track = np.diff(steps.track, prepend=-1) > 0
    index_in_movie = movie.track_index[steps.start_point[begins_track]]

    # A track without usable steps is assumed to follow the stage, unless it never moves.
    is_shifted = movie.moves()
    is_shifted[index_in_movie] = follows_stage
    positions = movie.positions - shift * is_shifted[movie.track_index, None]

    # Make a track that only drifts exactly constant, or a fit would take its rounding errors
    # for motion.
    is_constant = np.zeros(len(movie), bool)
    is_constant[index_in_movie] = has_no_own_motion
    constant_points = is_constant[movie.track_index]
    positions[constant_points] = positions[movie.first_points()[constant_points]]
    return positions


def _mean_square_by_track(track: Array, vectors: Array) -> Array:
    """Return each track's mean squared length of `vectors`, which has shape (n_steps, dim)."""
    squared_lengths = _sum_over_axes(vectors**2)
    return np.bincount(track, squared_lengths) / np.bincount(track)


def _sum_over_axes(values: Array) -> Array:
    """Sum each row. For rows of two or three, a matrix product is faster than `sum(axis=1)`."""
    return values @ np.ones(values.shape[1])
