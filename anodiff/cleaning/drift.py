"""Find and remove the motion that all tracks share, such as that of a drifting stage."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtri

from anodiff.checks import Array
from anodiff.tracks import Tracks

_FEWEST_TRACKS = 4
_STANDARD_ERRORS = 7  # the agreement has a chi-square tail, so chance gives this in 1 film in 1,000
_CHANCE = 1e-3  # that tracks with no drift have velocities so alike
_LONGEST_GAP = 10  # in strides; trackers seldom link across more
_WILD = 10  # times the median track's mean square step; a track beyond it counts for less
_MOST_OWN_SHARE = 0.75  # of a block's steps; if a track is alone, nothing can be given back
_ROUNDING = 1e-6  # of a step; no measurement is so exact
_MOST_HARM = 4  # a track whose mean square step would grow more cannot share the drift
_DENSE = 4  # cells for each step, up to which a full matrix is quicker than a sparse one


def without_drift(tracks: Tracks) -> tuple[Tracks, float]:
    """Return the tracks less their common drift, and its mean speed per frame; 0 if none."""
    if tracks.movies is None:
        return _without_one_drift(tracks)
    positions, distance = tracks.positions.copy(), 0.0
    for points in pd.Series(tracks.owner).groupby(tracks.movies[tracks.owner]).indices.values():
        still, speed = _without_one_drift(tracks.take(np.unique(tracks.owner[points])))
        positions[points] = still.positions
        distance += speed * len(points)
    return replace(tracks, positions=positions), distance / max(len(positions), 1)


def _without_one_drift(tracks: Tracks) -> tuple[Tracks, float]:
    if len(tracks) < _FEWEST_TRACKS:
        return tracks, 0.0
    stride = tracks.stride()
    starts, time, steps = _even_steps(tracks, stride)
    if len(starts) < 2 * _FEWEST_TRACKS:
        return tracks, 0.0
    owner, first, time = tracks.owner[starts], time.min(), time - time.min()
    widths = [
        int(time.max() // 4**level) + 1 for level in range(int(np.log2(time.max() + 1) / 2) + 2)
    ]
    if not _one_velocity(owner, steps) and not any(
        _shared(owner, time // width, steps) for width in widths[:4]
    ):
        return tracks, 0.0

    sizes = _mean_squares(owner, steps, len(tracks))
    usual = _WILD * np.median(sizes[sizes > 0])
    weights = (usual / np.maximum(sizes, usual))[owner]
    width = min(widths, key=lambda width: _left_out_error(owner, time // width, steps, weights))
    which, blocks = pd.factorize(time // width, sort=True)
    velocity = _means(which, steps, weights) / stride
    edges = first + np.r_[blocks * width, time.max() + stride]
    path = np.vstack([0 * velocity[:1], np.cumsum(velocity * np.diff(edges)[:, None], axis=0)])
    shift = np.column_stack([np.interp(tracks.frames, edges, axis) for axis in path.T])
    speed = float(np.linalg.norm(velocity, axis=1)[which].mean())
    # The mean holds a share of each track's own motion, which is given back in the right amount.
    visit = _visits(owner, which)
    share = np.bincount(visit, weights)[visit] / np.bincount(which, weights)[which]
    given_back = ((1 - np.minimum(share, _MOST_OWN_SHARE)[:, None]) ** -0.5 - 1) * (
        _means(visit, steps, weights)[visit] - stride * velocity[which]
    )
    own = _sums(starts + 1, given_back, len(shift)).cumsum(axis=0)
    shift -= own - own[tracks.first_points()]
    after = _mean_squares(owner, steps - stride * velocity[which], len(tracks))
    drifts = tracks.moves() & (after <= _MOST_HARM * sizes)
    positions = tracks.positions - shift * drifts[tracks.owner, None]
    # Of a track that did nothing but drift, rounding errors are left, which are not a motion.
    still = (drifts & (after < _ROUNDING**2 * sizes))[tracks.owner]
    positions[still] = positions[tracks.first_points()[still]]
    return replace(tracks, positions=positions), speed


def _even_steps(tracks: Tracks, stride: int) -> tuple[Array, Array, Array]:
    """Return the point, the frame and the step for every stride that the tracks link.

    A short gap is shared out evenly, or else the noise at its two ends would not cancel.
    """
    parts, rest = np.divmod(tracks.links, stride)
    used = (rest == 0) & (parts > 0) & (parts <= _LONGEST_GAP) & tracks.moves()[tracks.owner]
    counts = parts * used
    starts = np.repeat(np.arange(len(used)), counts)
    time = (tracks.frames - stride * (counts.cumsum() - counts))[starts]
    steps = np.diff(tracks.positions, axis=0).T.take(starts, axis=1).T  # each axis lies together
    steps /= parts[starts, None]
    steps[np.isnan(steps)] = 0
    return starts, time + stride * np.arange(len(starts)), steps


def _visits(owner: Array, block: Array) -> Array:
    """Number the stays of one track in one block."""
    return np.cumsum(np.r_[False, (np.diff(owner) != 0) | (np.diff(block) != 0)])


def _sums(group: Array, steps: Array, n_groups: int = 0) -> Array:
    return np.column_stack([np.bincount(group, axis, n_groups) for axis in steps.T])


def _means(group: Array, steps: Array, weights: Array) -> Array:
    return _sums(group, steps * weights[:, None]) / np.bincount(group, weights)[:, None]


def _mean_squares(owner: Array, steps: Array, n_tracks: int) -> Array:
    sums = np.bincount(owner, np.vecdot(steps, steps), n_tracks)
    return sums / np.maximum(np.bincount(owner, minlength=n_tracks), 1)


def _one_velocity(owner: Array, steps: Array) -> bool:
    """Test whether the tracks' velocities have a mean, which even a few tracks can show."""
    # These weights give the slope of a straight line, which a track's jitter disturbs least.
    track = _visits(owner, owner)
    sizes = np.bincount(track)
    to_come = sizes.cumsum()[track] - np.arange(len(track))
    velocities = _means(track, steps, to_come * (sizes[track] + 1.0 - to_come))
    n_tracks, dim = velocities.shape
    if n_tracks < _FEWEST_TRACKS:
        return False
    # The widest scatter stands for every axis, which errs on the safe side.
    scatter = np.linalg.eigvalsh(np.atleast_2d(np.cov(velocities.T)))[-1]
    signal = n_tracks * np.sum(velocities.mean(axis=0) ** 2) / dim
    return bool(signal > scatter * fdtri(dim, dim * (n_tracks - 1), 1 - _CHANCE))


def _shared(owner: Array, block: Array, steps: Array) -> bool:
    """Test whether tracks move together more than they would with their signs flipped at random."""
    dim, n_blocks = steps.shape[1], block.max() + 1
    if (n_cells := (owner[-1] + 1) * n_blocks) < _DENSE * len(steps):
        moves = _sums(owner * n_blocks + block, steps, n_cells).reshape(-1, n_blocks * dim)
    else:
        columns = (block[:, None] * dim + np.arange(dim)).ravel()
        moves = csr_array((steps.ravel(), (owner.repeat(dim), columns)))
    own = (moves**2).sum(axis=1)
    # With each track scaled to length 1, a few fast ones cannot drown the rest.
    moves = moves * (1 / np.sqrt(np.where(own > 0, own, 1)))[:, None]
    n_tracks = np.count_nonzero(own)
    agreement = np.sum(moves.sum(axis=0) ** 2) - n_tracks
    variance = 2 * (((moves.T @ moves) ** 2).sum() - n_tracks)
    # A few tracks cannot reach many standard errors, so they are asked to be nearly unanimous
    # over several blocks. In one dimension, straight tracks would too often be so by chance.
    telling = dim > 1 and n_tracks * block.max() > 3 * _FEWEST_TRACKS
    unanimous = 0.95 * n_tracks * (n_tracks - 1) if telling else np.inf
    enough = min(_STANDARD_ERRORS * np.sqrt(max(variance, 1)), unanimous)
    return bool(n_tracks >= _FEWEST_TRACKS and agreement > enough)


def _left_out_error(owner: Array, block: Array, steps: Array, weights: Array) -> float:
    """Predict each track's steps from the mean of the other tracks' in the same block."""
    block = pd.factorize(block)[0]
    visit, weighted = _visits(owner, block), steps * weights[:, None]
    others = _sums(block, weighted)[block] - _sums(visit, weighted)[visit]
    total = np.bincount(block, weights)[block] - np.bincount(visit, weights)[visit]
    misses = steps - others / np.maximum(total, 1)[:, None]
    return float(np.vecdot(misses, misses) @ weights)
