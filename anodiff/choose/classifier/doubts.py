"""The notes that say when a track's five probabilities should not be taken at face value."""

import numpy as np

from anodiff.choose.classifier.features import OTHER_KINDS
from anodiff.models.theory import ALPHA_GRID, MODELS
from anodiff.tracks import Batch
from anodiff.tracks.findings import add_note
from anodiff.utils.validation import Array

_OTHER_CODES = {
    "confined": "looks_confined",
    "drifting": "looks_drifting",
    "jump": "looks_mislinked",
}


def add_doubts(codes: Array, batches: list[Batch], cells: Array, others: Array) -> None:
    """Add to the codes of the batches' tracks, given the network's output for them."""
    immobile, rounded = (
        np.concatenate([test(batch.positions) for batch in batches]) & cells.any(axis=(1, 2))
        for test in (_immobile, _rounded)
    )
    alien = (others.sum(axis=1) > 0.5) & ~immobile
    add_note(codes, immobile, "looks_immobile")
    add_note(codes, rounded, "looks_rounded")
    for index, kind in enumerate(OTHER_KINDS):
        add_note(codes, alien & (others.argmax(axis=1) == index), _OTHER_CODES[kind])
    add_note(codes, _brownian(cells) & ~alien, "looks_brownian")


def _rounded(positions: Array) -> Array:
    """Tell which tracks mostly stand still, and otherwise move by one fixed amount."""
    sizes = np.abs(np.diff(positions, axis=1)).reshape(len(positions), -1)
    if sizes.all():
        return np.zeros(len(sizes), bool)
    n_moves = np.count_nonzero(sizes, axis=1)
    smallest = sizes.min(axis=1, keepdims=True, initial=np.inf, where=sizes > 0)
    n_smallest = np.count_nonzero((sizes > 0) & (sizes < 1.001 * smallest), axis=1)
    return (n_moves < 0.5 * sizes.shape[1]) & (n_smallest >= np.maximum(n_moves / 2, 3))


def _immobile(positions: Array) -> Array:
    """Tell which tracks have successive positions no more alike than white noise gives."""
    _, n_points, dim = positions.shape
    axes = np.ascontiguousarray((positions - positions[:, :1]).swapaxes(1, 2))
    axes -= axes.mean(axis=-1, keepdims=True)
    power = np.vecdot(axes, axes)
    correlation = np.vecdot(axes[..., 1:], axes[..., :-1]) / np.where(power > 0, power, 1)
    # White noise exceeds 2.33 standard errors once in 100 tracks; a short track gets less room.
    return correlation.mean(axis=1) < min(0.2, 2.33 / np.sqrt(n_points * dim))


def _brownian(cells: Array) -> Array:
    """Tell which tracks may be both FBM and SBM, with an exponent from 0.85 to 1.15."""
    near_one = cells[:, [MODELS.index("fbm"), MODELS.index("sbm")]] @ (abs(ALPHA_GRID - 1) < 0.17)
    shares = near_one / np.maximum(cells.sum(axis=(1, 2)), 1e-300)[:, None]
    return (shares.sum(axis=1) > 0.35) & (shares.min(axis=1) > 0.05)
