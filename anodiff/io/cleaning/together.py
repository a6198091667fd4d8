"""Do the tracks move together? And if so, are all carried alike, as they are by a stage?"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtri

from anodiff.utils.validation import Array

FEWEST_TRACKS = 4
_STANDARD_ERRORS = 7  # the agreement has a chi-square tail, so chance gives this in 1 film in 1,000
_CHANCE = 1e-3  # that tracks with no drift have velocities so alike
_SURE = 0.99  # of own speeds, in each of two tests: it does more harm to take motors for a stage
_DENSE = 4  # cells for each step, up to which a full matrix is quicker than a sparse one
_ODD_SHARE = 0.05  # of the tracks may be hot pixels, or motors among beads


def sums(group: Array, steps: Array, n_groups: int = 0) -> Array:
    return np.array([np.bincount(group, axis, n_groups) for axis in steps.T]).T


def block_widths(time: Array) -> list[int]:
    """Return the whole film's length, a quarter of it, and so on down to one frame."""
    return [int(time.max() // 4**k) + 1 for k in range(int(np.log2(time.max() + 1) / 2) + 2)]


def move_together(track_index: Array, time: Array, steps: Array) -> bool:
    """Test for a common motion, steady or not. Tracks are numbered from 0, with no gap."""
    if (
        not len(track_index)
        or track_index[-1] + 1 < FEWEST_TRACKS
        or len(track_index) < 2 * FEWEST_TRACKS
    ):
        return False
    time = time - time.min()
    blocks = (time // width for width in block_widths(time)[:4])
    return _one_velocity(track_index, steps) or any(
        _agree(track_index, block, steps) for block in blocks
    )


def have_own_speeds(track_index: Array, common: Array, own: Array) -> bool:
    """Test whether some tracks keep ahead of the common motion and others behind it.

    That is so of motors on a filament, or of a flow past stuck particles, but never of a stage.
    Each step is split into `common` and `own`. An analysis of variance sets the tracks' leads
    against two things that their own motion gives as well: the change of lead from a track's
    first half to its second, and its stray to the side.
    """
    n_steps, dim = np.bincount(track_index), own.shape[1]
    way = sums(track_index, common)
    way /= np.linalg.norm(way, axis=1, keepdims=True).clip(1e-300)
    half = np.sign(
        np.arange(len(track_index)) - (n_steps.cumsum() - (n_steps + 1) / 2)[track_index]
    )
    net, change = sums(track_index, own), sums(track_index, own * half[:, None])
    lead = np.vecdot(net, way) ** 2
    aside = (np.vecdot(net, net) - lead) / max(dim - 1, 1)
    squares = np.array([lead, np.vecdot(change, way) ** 2, aside]) / n_steps
    squares = np.sort(squares[:, n_steps > 1])
    if (n_kept := int((1 - _ODD_SHARE) * squares.shape[1])) < FEWEST_TRACKS - 1:
        return False
    lead, *by_chance = squares[:, :n_kept].sum(axis=1)
    # Satterthwaite's degrees of freedom, which are fewer if some tracks are far faster.
    sizes = np.sort(np.bincount(track_index, np.vecdot(own, own)) / n_steps)[:n_kept]
    freedom = max(sizes.sum() ** 2 / (sizes @ sizes or np.inf) - 1, 1)
    # However many tracks there are, their own speeds must give most of the scatter.
    return bool(lead > max(by_chance) * max(fdtri(freedom, freedom, _SURE), 2))


def _one_velocity(track_index: Array, steps: Array) -> bool:
    """Test whether the tracks' velocities have a mean, which even a few tracks can show."""
    # These weights give the slope of a straight line, which a track's jitter disturbs least.
    sizes = np.bincount(track_index)
    to_come = sizes.cumsum()[track_index] - np.arange(len(track_index))
    weights = to_come * (sizes[track_index] + 1.0 - to_come)
    velocities = (
        sums(track_index, steps * weights[:, None]) / np.bincount(track_index, weights)[:, None]
    )
    n_tracks, dim = velocities.shape
    # The widest scatter stands for every axis, which errs on the safe side.
    scatter = np.linalg.eigvalsh(np.atleast_2d(np.cov(velocities.T)))[-1]
    signal = n_tracks * np.sum(velocities.mean(axis=0) ** 2) / dim
    return bool(signal > scatter * fdtri(dim, dim * (n_tracks - 1), 1 - _CHANCE))


def _agree(track_index: Array, block: Array, steps: Array) -> bool:
    """Test whether tracks move together more than they would with their signs flipped at random."""
    dim, n_blocks = steps.shape[1], block.max() + 1
    if (n_cells := (track_index[-1] + 1) * n_blocks) < _DENSE * len(steps):
        moves = sums(track_index * n_blocks + block, steps, n_cells).reshape(-1, n_blocks * dim)
    else:
        columns = (block[:, None] * dim + np.arange(dim)).ravel()
        moves = csr_array((steps.ravel(), (track_index.repeat(dim), columns)))
    own = (moves**2).sum(axis=1)
    # With each track scaled to length 1, a few fast ones cannot drown the rest.
    moves = moves * (1 / np.sqrt(np.where(own > 0, own, 1)))[:, None]
    n_tracks = np.count_nonzero(own)
    agreement = np.sum(moves.sum(axis=0) ** 2) - n_tracks
    variance = 2 * (((moves.T @ moves) ** 2).sum() - n_tracks)
    # A few tracks cannot reach many standard errors, so they are asked to be nearly unanimous
    # over several blocks. In one dimension, straight tracks would too often be so by chance.
    telling = dim > 1 and n_tracks * block.max() > 3 * FEWEST_TRACKS
    unanimous = 0.95 * n_tracks * (n_tracks - 1) if telling else np.inf
    enough = min(_STANDARD_ERRORS * np.sqrt(max(variance, 1)), unanimous)
    return bool(n_tracks >= FEWEST_TRACKS and agreement > enough)
