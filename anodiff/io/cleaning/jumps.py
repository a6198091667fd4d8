"""Cut tracks at steps that their motion cannot explain, such as wrong links.

A fast state lasts for some steps, and a wrong link does not. So a step is a jump if it is too
long for the fastest motion that the film keeps up for two steps in a row. Tracks that only rest
between their jumps are hopping from trap to trap, and are left alone.
"""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
from scipy.special import chdtrc, chdtri, pdtrik

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_CHANCE = 1e-7  # that a Gaussian step is taken for a jump: 5.7 standard deviations, in a plane
_FEWEST_STEPS = 16  # for a median to give a track's variance within a factor of about 2
_ENOUGH_STEPS = 10_000  # for a median that is good to about 1 %
_GAP_EXPONENT = 1.5  # of the MSD across a gap: halfway from Brownian to ballistic
_ODD = 3  # times the square of the next tracks' fastest pair, which Gaussian tracks seldom reach
_FALSE_SHARE = 0.02  # of the jumps found, that may be a Gaussian's longest steps
_MOST_JUMPS = 0.05  # of all steps: any more are the motion itself
_STEADY = 2.5  # times the variance of steady steps, which leaves room for the medians' errors
_LEAST_BURST = 0.3  # standard deviations: steps that are about a sixth longer
_HUGE = 1e15  # usual steps. Single precision, which halves the work, can still square this
_LAG, _LEAST_GROWTH = 4, 1.12  # the MSD's growth to that lag, for alpha = 0.2 and noise of 1 step


def cut_at_jumps(tracks: Tracks) -> Tracks:
    """Drop each single point that leaps away and back, and cut at the other jumps."""
    cuts = find_jumps(tracks)
    if not np.count_nonzero(cuts):
        return tracks
    leaps = _leaps(_returns(_steps(tracks)), cuts)
    if leaps.any():
        tracks = tracks.with_finding(
            Finding("leaps", {"count": int(leaps.sum())}), leaps, "leap_dropped"
        )
        tracks, cuts = tracks.select_points(~leaps), (cuts & ~np.roll(leaps, 1))[~leaps]
    if cuts.any():
        counts = {"count": int(cuts.sum()), "n_tracks": len(np.unique(tracks.track_index[cuts]))}
        tracks = replace(tracks.with_finding(Finding("jumps", counts), cuts, "cut"), cuts=cuts)
    return tracks


def find_jumps(tracks: Tracks) -> Array:
    """Mark the points that are reached by a jump."""
    track_index, dim = tracks.track_index, tracks.positions.shape[1]
    steps = _steps(tracks)
    squares = _squares(steps)
    moved, none = squares > 0, np.zeros(len(track_index), bool)
    far, typical = _limits(dim)
    n_moved = np.count_nonzero(moved)
    if n_moved < _FEWEST_STEPS or squares.max() * typical < far * _typical(squares):
        return none
    n_steps = tracks.reduce_by_track(np.add, moved.astype(np.int32))
    own = squares * (typical / _medians(tracks, squares, n_steps)).astype(np.float32)[track_index]
    sizes = _sizes(tracks, squares, own, returns := _returns(steps), n_steps)
    # If long steps only tail off, those at the end of the tail are no different from the rest.
    if np.count_nonzero(sizes > far / 2) - n_moved * chdtrc(dim, far / 2) > 3 * np.sum(sizes > far):
        sizes /= 4
    jumps = sizes > far
    if not jumps.any() or _come_in_bursts(own, moved, jumps | _legs(_leaps(returns, jumps))):
        return none
    linked = (
        np.roll(tracks.intervals >= 0, 1)
        & tracks.reduce_by_track(np.logical_or, jumps)[track_index]
    )
    if _rests_exactly(squares[linked]):
        return none
    if not _spreads(steps, linked & (own < chdtri(dim, 0.01))):
        # A hopping particle seldom returns at once to where it was.
        legs = _legs(_leaps(returns, jumps))
        return legs if 2 * np.sum(legs & jumps) > jumps.sum() else none
    # Where wrong links are common, a shorter step is more likely to be one.
    jumps = sizes > chdtri(dim, max(_CHANCE, _FALSE_SHARE * jumps.sum() / n_moved))
    return jumps | _legs(_leaps(returns, jumps))


@cache
def _limits(dim: int) -> list[float]:
    """Return the square of a jump and of a median step, for a variance of 1 along each axis."""
    return chdtri(dim, [_CHANCE, 0.5]).tolist()


def _steps(tracks: Tracks) -> Array:
    """Return the step to each point, (axis, point), scaled to one interval; 0 at a start."""
    steps, later = np.zeros(tracks.positions.shape[::-1]), tracks.intervals[:-1]
    onward = tracks.steps[:-1].T
    np.copyto(steps[:, 1:], onward, where=(later > 0) & ~np.isnan(onward))
    if len(gaps := (later > 1).nonzero()[0]):
        spans = later[gaps] / tracks.strides[tracks.track_index[gaps]]
        steps[:, gaps + 1] /= spans ** (_GAP_EXPONENT / 2)
    for axis in steps:
        axis /= _typical(axis)  # the axes may differ in their noise, as z often does
    return steps.clip(-_HUGE, _HUGE, out=steps).astype(np.float32)


def _squares(steps: Array) -> Array:
    return reduce(np.add, steps * steps)


def _medians(tracks: Tracks, squares: Array, n_steps: Array) -> Array:
    """Return each track's median square that is not zero. Positive floats sort as their bits do."""
    ranked = (
        np.sort(tracks.track_index << 32 | squares.view(np.int32)).astype(np.int32).view(np.float32)
    )
    last = tracks.starts + tracks.n_points - 1
    low, high = (ranked[last - half] for half in (n_steps // 2, (n_steps - 1).clip(0) // 2))
    return np.where(n_steps > 0, (low + high) / 2, 1)


def _typical(values: Array) -> float:
    """Return the median size of the values that are not zero, or of an even sample of them."""
    moved = values[values != 0]
    (sizes := np.abs(moved[:: 1 + len(moved) // _ENOUGH_STEPS])).sort()
    return (sizes[len(sizes) // 2] + sizes[(len(sizes) - 1) // 2]) / 2 if len(sizes) else 1.0


def _sizes(tracks: Tracks, squares: Array, own: Array, returns: Array, n_steps: Array) -> Array:
    """Return each step's square over the largest variance that could explain it.

    `own` is that square over the variance that its own track's median step shows.
    """
    long = (n_steps := n_steps[tracks.track_index]) >= _FEWEST_STEPS
    # A short track's median may be a few times too high, or itself a jump, so the film decides
    # about a step that is unlike its neighbours.
    doubt = np.where(n_steps > _FEWEST_STEPS / 3, 3 * own, np.inf)
    against_own = np.where(long | _like_neighbours(squares, returns), own, doubt)
    sizes = np.minimum(against_own, squares / _fastest_variance(tracks, squares, returns))
    # If long tracks keep to their own step sizes, then a slow one can be held to its own.
    variance = _fastest_variance(tracks, own * long, returns)
    return np.maximum(sizes, own * long / max(variance, 1)) if variance < _STEADY else sizes


def _returns(steps: Array) -> Array:
    """Mark the steps that undo most of the one before."""
    return 4 * _squares(steps + np.roll(steps, 1, axis=1)) < _squares(steps)


def _leaps(returns: Array, jumps: Array) -> Array:
    """Mark the points at which a track turns back from a jump, with no other jump beside."""
    leaps = np.roll(returns, -1) & (jumps | np.roll(jumps, -1))
    return leaps & ~np.roll(jumps, 1) & ~np.roll(jumps, -2)


def _legs(leaps: Array) -> Array:
    """Mark the steps to and from the marked points."""
    return leaps | np.roll(leaps, 1)


def _like_neighbours(squares: Array, returns: Array) -> Array:
    """Mark the steps that have a neighbour of a third of their length, which does not undo them."""
    before, after = np.roll(squares, 1) * ~returns, np.roll(squares * ~returns, -1)
    return 9 * np.maximum(before, after) > squares


def _fastest_variance(tracks: Tracks, squares: Array, returns: Array) -> float:
    """Return the variance, per axis, that the film's fastest pairs of steps show."""
    kept_up = np.minimum(squares, np.roll(squares, 1))
    paired = kept_up > 0
    kept_up *= ~returns
    # One odd track must not set the film's scale, nor must a few in a large film.
    fastest = tracks.reduce_by_track(np.maximum, kept_up)
    most_odd = round(np.sqrt(np.count_nonzero(fastest)) / 4)
    odd = fastest > _ODD * np.sort(fastest)[-1 - most_odd]
    pairs = np.sort(kept_up[paired & ~odd[tracks.track_index]])[::-1]
    if len(pairs) < _FEWEST_STEPS - 2:
        return np.inf
    # Two wrong links follow each other by chance, so the few longest pairs do not count. How few
    # depends on the rate of jumps, which is lowered until it is that of the likely jumps. A few
    # tracks say little about their fastest motion, and get the benefit of the doubt.
    sure, room, rate = (0.995, 2, _MOST_JUMPS) if most_odd > 1 else (0.9, 1, _MOST_JUMPS / 2)
    dim = tracks.positions.shape[1]
    n_moved = np.count_nonzero(squares > 0)
    for _ in range(3):
        rank = room * int(np.ceil(pdtrik(sure, len(pairs) * rate**2 + 1e-9)))
        lower = min(8 * (rank + 1), len(pairs)) - 1
        # The shorter of two Gaussian steps has an exponential tail, whose scale is their variance.
        variance = max(
            pairs[rank] / chdtri(dim, np.sqrt((rank + 1) / len(pairs))),
            (pairs[rank] - pairs[lower]) / np.log((lower + 1) / (rank + 1)),
        )
        n_jumps = np.count_nonzero(squares > float(variance * chdtri(dim, _CHANCE**0.5)))
        rate = min(rate, n_jumps / n_moved)
    return float(variance) or np.inf


def _come_in_bursts(own: Array, moved: Array, jumps: Array) -> bool:
    """Tell whether the steps near the jumps are long too. A wrong link comes at any time."""
    others = moved & ~jumps
    near = others & reduce(np.logical_or, [np.roll(jumps, k) for k in range(-_LAG, _LAG + 1)])
    if not near.any():
        return False
    levels = np.log1p(own)
    excess = (levels[near].mean() - levels[others].mean()) / max(levels[others].std(), 1e-9)
    return bool(excess > max(2 / np.sqrt(near.sum()), _LEAST_BURST))


def _rests_exactly(squares: Array) -> bool:
    """Tell whether most steps are exactly zero, though the others are not whole pixels."""
    moves = squares[squares > 0]
    return 2 * len(moves) < len(squares) and 2 * len(np.unique(moves)) > len(moves)


def _spreads(steps: Array, calm: Array) -> bool:
    """Tell whether the calm steps carry their tracks further than noise about a trap would."""
    ends = np.flatnonzero(reduce(np.logical_and, [np.roll(calm, lag) for lag in range(_LAG)]))
    last = [steps.take(ends - lag, axis=1) for lag in range(_LAG)]
    near, far = _squares(last[0]), _squares(np.sum(last, axis=0))
    # How often the longer lag goes further is a share that a few small hops cannot sway.
    n_trials = np.count_nonzero(far != near)
    return bool(np.count_nonzero(far > _LEAST_GROWTH * near) > n_trials / 2 + np.sqrt(n_trials))
