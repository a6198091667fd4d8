"""Measure the motion that the tracks share, and remove it if it may be a drifting stage's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from anodiff.io.cleaning.together import (
    FEWEST_TRACKS,
    block_widths,
    have_own_speeds,
    move_together,
    sums,
)
from anodiff.tracks import Tracks
from anodiff.tracks.container import CommonMotion
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_LONGEST_GAP = 10  # in strides; trackers seldom link across more
_WILD = 10  # times the median track's mean square step; a track beyond it counts for less
_MOST_OWN_SHARE = 0.75  # of a block's steps; if a track is alone, nothing can be given back
_ROUNDING = 1e-6  # of a step; no measurement is so exact
_MOST_HARM = 4  # a track whose mean square step would grow more cannot share the drift
_ENOUGH_POINTS, _ENOUGH_TRACKS = 100_000, 1000  # a drift that these do not show does no harm


class _Steps(NamedTuple):
    """A row for every stride that the tracks link."""

    track_index: Array  # among the tracks that have steps
    time: Array
    steps: Array
    starts: Array  # the point that each leaves


def without_drift(tracks: Tracks, *, always: bool = False) -> Tracks:
    """Remove each movie's drift. A flow of the tracks' own is only measured, unless `always`."""
    if len(tracks) < FEWEST_TRACKS:
        return tracks
    movies: list = [(slice(None), tracks)]
    if tracks.movies is not None:
        groups = (
            pd.Series(tracks.track_index)
            .groupby(tracks.movies[tracks.track_index])
            .indices.values()
        )
        movies = [(points, tracks.take(np.unique(tracks.track_index[points]))) for points in groups]
    positions, speeds = tracks.positions.copy(), {"drift": np.zeros(3), "flow": np.zeros(3)}
    for points, movie in movies:
        if found := _common_motion(movie, always):
            code, speed, positions[points] = found
            speeds[code] += speed * len(movie.track_index) / len(positions)
    for code in [code for code in speeds if speeds[code][0]]:
        scale = tracks.calibration
        low_high = zip(("speed", "low", "high"), speeds[code] / scale.interval, strict=True)
        values = {name: float(value) for name, value in low_high}
        moved = np.fmax(np.abs(positions - tracks.positions), 0) @ np.ones(positions.shape[1]) > 0
        finding = Finding(code, values | {"unit": scale.unit("{space}/{time}")})
        tracks = replace(tracks.with_finding(finding, moved, "drift_removed"), positions=positions)
        if code == "drift":
            tracks = replace(tracks, drift=CommonMotion(**values))
        else:
            tracks = replace(tracks, flow=CommonMotion(**values))
    return tracks


def _common_motion(tracks: Tracks, always: bool) -> tuple[str, Array, Array] | None:
    """Return its kind, its speed per frame with an interval, and the positions to go on with."""
    enough = max(_ENOUGH_POINTS, tracks.n_points[:_ENOUGH_TRACKS].sum())
    stride, sample = tracks.stride(), tracks.sample(enough)
    if not move_together(*(even := _even_steps(sample, stride))[:3]):
        return None
    track_index, time, steps, starts = even if sample is tracks else _even_steps(tracks, stride)
    first, time, sizes = time.min(), time - time.min(), _mean_squares(track_index, steps)
    usual = _WILD * np.median(sizes[sizes > 0])
    weights = (usual / np.maximum(sizes, usual))[track_index]
    weighted = np.vstack([steps.T * weights, weights]).T
    width = min(block_widths(time), key=lambda w: _left_out_error(track_index, time // w, weighted))
    block, blocks = pd.factorize(time // width, sort=True)
    visit = (firsts := _new_visits(track_index, block)).cumsum() - 1
    by_block, by_visit = sums(block, weighted), sums(visit, weighted)
    velocity = by_block[:, :-1] / by_block[:, -1:]
    common = velocity.take(block, axis=0)
    own = steps - common
    speed = _speed(track_index[firsts], block[firsts], velocity, by_visit) / stride
    after = _mean_squares(track_index, own)
    still = after < _ROUNDING**2 * sizes  # rounding errors are left, which are not a motion
    if not always and not still.all() and have_own_speeds(track_index, common, own):
        return "flow", speed, tracks.positions

    edges = first + np.r_[blocks * width, time.max() + stride]
    path = np.cumsum(velocity / stride * np.diff(edges)[:, None], axis=0)
    shift = np.column_stack([np.interp(tracks.frames, edges, np.r_[0, axis]) for axis in path.T])
    # The mean holds a share of each track's own motion, which is given back in the right amount.
    held, of_block = by_visit[:, -1:], by_block[block[firsts], -1:]
    gain = (1 - np.minimum(held / of_block, _MOST_OWN_SHARE)) ** -0.5 - 1
    leads = by_visit[:, :-1] / held - velocity.take(block[firsts], axis=0)
    given_back = (gain * leads).take(visit, axis=0)
    back, first_points = sums(starts + 1, given_back, len(shift)).cumsum(0), tracks.first_points()
    shift -= back - back.take(first_points, axis=0)
    drifts, rests = tracks.moves(), np.zeros(len(tracks), bool)
    rows = tracks.track_index[starts[np.diff(track_index, prepend=-1) > 0]]
    drifts[rows], rests[rows] = after <= _MOST_HARM * sizes, still
    positions = tracks.positions - shift * drifts[tracks.track_index, None]
    positions[rests[tracks.track_index]] = positions[first_points[rests[tracks.track_index]]]
    return "drift", speed, positions


def _even_steps(tracks: Tracks, stride: int) -> _Steps:
    """Share a short gap out evenly, or else the noise at its two ends would not cancel."""
    parts, rest = np.divmod(tracks.links, stride)
    used = (rest == 0) & (parts > 0) & (parts <= _LONGEST_GAP) & tracks.moves()[tracks.track_index]
    counts = parts * used
    starts = np.repeat(np.arange(len(used)), counts)
    time = (tracks.frames - stride * (counts.cumsum() - counts))[starts]
    steps = tracks.steps.T.take(starts, axis=1).T / parts[starts, None]  # each axis lies together
    steps[np.isnan(steps)] = 0
    track_index = np.cumsum(np.diff(tracks.track_index[starts], prepend=-1) > 0) - 1
    return _Steps(track_index, time + stride * np.arange(len(starts)), steps, starts)


def _speed(track_index: Array, block: Array, velocity: Array, visits: Array) -> Array:
    """Return the mean speed and its 95 % interval, from the scatter between the tracks' visits."""
    speeds, n_steps = np.linalg.norm(velocity, axis=1), np.bincount(block, visits[:, -1])
    own = visits[:, :-1] - visits[:, -1:] * velocity.take(block, axis=0)
    ways = (velocity / speeds.clip(1e-300)[:, None]).take(block, axis=0)
    leads = np.bincount(track_index, np.vecdot(own, ways)) / n_steps.sum()
    error = stdtrit(len(leads) - 1, 0.975) * np.sqrt(leads @ leads * len(leads) / (len(leads) - 1))
    # An error in a block's velocity adds to its speed, whichever way it points.
    least = np.sqrt((speeds**2 - np.bincount(block, np.vecdot(own, own)) / n_steps**2).clip(0))
    speed, least = np.array([speeds, least]) @ n_steps / n_steps.sum()
    return np.array([speed, max(least - error, 0), speed + error])


def _new_visits(track_index: Array, block: Array) -> Array:
    """Mark the first step of each stay of one track in one block."""
    return np.r_[True, (track_index[1:] != track_index[:-1]) | (block[1:] != block[:-1])]


def _mean_squares(track_index: Array, steps: Array) -> Array:
    return np.bincount(track_index, steps**2 @ np.ones(steps.shape[1])) / np.bincount(track_index)


def _left_out_error(track_index: Array, block: Array, weighted: Array) -> float:
    """Predict each track's steps from the other tracks' in the same block, up to a constant.

    The last column of `weighted` holds the weights, and the others the steps times them.
    """
    firsts = _new_visits(track_index, block)
    block, visits = pd.factorize(block[firsts])[0], sums(firsts.cumsum() - 1, weighted).T
    others = sums(block, visits.T).T.take(block, axis=1) - visits
    means = others[:-1] / np.maximum(others[-1], 1)
    return float(np.vdot(means, means * visits[-1] - 2 * visits[:-1]))
