"""Turn any track into views like those that the network was trained on."""

from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.classifier.evidence import MAX_STEPS

FEWEST_POINTS = 10
_LONGEST_INTERVAL = 4
_MOST_MISSING = 0.3


class View(NamedTuple):
    """Positions at every `stride`-th frame, with NaN where one is missing."""

    positions: Array
    stride: int


def views_of(frames: Array, positions: Array) -> tuple[list[View], str]:
    """Return the views of one track (point, axis), and a note if they leave something out."""
    positions = _natural_axes(positions)
    stride = int(np.gcd.reduce(frames))
    frames, n_points = frames // stride, len(frames)
    note = ""
    if frames[-1] >= n_points:
        frames, positions, thinning = _best_stretch(frames, positions)
        stride *= thinning
        if len(frames) < FEWEST_POINTS:
            return [], "too many frames are missing"
        if len(frames) < 0.9 * n_points:
            note = f"because of gaps, only {len(frames)} of its points were used"
    views = [_view(frames, positions, 1, stride)]
    if frames[-1] > 2 * MAX_STEPS:  # the start in full detail, and the whole from afar
        views.append(_view(frames, positions, -(-frames[-1] // MAX_STEPS), stride))
    return views, note


def _view(frames: Array, positions: Array, thinning: int, stride: int) -> View:
    if thinning == 1 and frames[-1] < len(frames):
        return View(positions[: MAX_STEPS + 1], stride)
    kept = (frames % thinning == 0) & (frames <= thinning * MAX_STEPS)
    places = frames[kept] // thinning
    dense = np.full((places[-1] + 1, positions.shape[1]), np.nan)
    dense[places] = positions[kept]
    return View(dense, stride * thinning)


def _best_stretch(frames: Array, positions: Array) -> tuple[Array, Array, int]:
    """Find the most points that have only short gaps between them, thinning them if that helps."""
    best = frames[:0], positions[:0], 1
    for thinning in (1, 2, 3):
        kept = np.flatnonzero(frames % thinning == 0)
        for longest in range(_LONGEST_INTERVAL, 0, -1):
            breaks = np.flatnonzero(np.diff(frames[kept]) > longest * thinning) + 1
            edges = np.r_[0, breaks, len(kept)]
            run = np.diff(edges).argmax()
            chosen = kept[edges[run] : edges[run + 1]]
            places = (frames[chosen] - frames[chosen[0]]) // thinning
            if len(places) >= (1 - _MOST_MISSING) * (places[-1] + 1):
                if len(places) > len(best[0]):
                    best = places, positions[chosen], thinning
                break
        if 2 * len(best[0]) > len(frames):
            break
    return best


def _natural_axes(positions: Array) -> Array:
    """Turn a slanted track to its own axes, and drop any axis along which it does not move."""
    if positions.shape[1] == 1:
        return positions
    steps = (positions[1:] - positions[:-1]).T.copy()
    turns = steps[:, 1:] - steps[:, :-1]
    sizes = np.abs(steps).max(axis=1)
    signs = np.sign(turns) * (np.abs(turns) > 1e-6 * sizes[:, None])
    agreement = signs @ signs.T
    chance_level = 1.3 * np.sqrt(agreement.max())
    if np.count_nonzero(np.abs(agreement) > 5 * chance_level) > len(steps):
        axes = np.linalg.eigh(turns @ turns.T).eigenvectors
        positions, sizes = (positions - positions[0]) @ axes, np.abs(axes.T @ steps).max(axis=1)
        sizes *= sizes > 1e-7 * sizes.max()
    return positions[:, sizes > 0] if sizes.any() and not sizes.all() else positions
