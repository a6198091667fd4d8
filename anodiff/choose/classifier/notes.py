"""Flag the tracks whose five probabilities should not be taken at face value."""

import numpy as np

from anodiff.choose.classifier.features import OTHER_KINDS
from anodiff.models.theory import ALPHA_GRID, MODELS
from anodiff.tracks import Batch
from anodiff.tracks.findings import add_note
from anodiff.utils.validation import Array

_CODES_OF_OTHER_KINDS = {
    "confined": "looks_confined",
    "drifting": "looks_drifting",
    "jump": "looks_mislinked",
}


def add_notes(codes: Array, batches: list[Batch], cells: Array, others: Array) -> None:
    """Append findings to `codes`, which has an entry for each track of the batches.

    `cells` and `others` are the network's probabilities, as in `outputs.read_logits`.
    """
    was_classified = cells.any(axis=(1, 2))
    is_immobile = np.concatenate([_looks_immobile(batch.positions) for batch in batches])
    is_immobile &= was_classified
    is_rounded = np.concatenate([_looks_rounded(batch.positions) for batch in batches])
    is_rounded &= was_classified
    add_note(codes, is_immobile, "looks_immobile")
    add_note(codes, is_rounded, "looks_rounded")

    is_other_kind = (others.sum(axis=1) > 0.5) & ~is_immobile
    likeliest_kind = others.argmax(axis=1)
    for index, kind in enumerate(OTHER_KINDS):
        add_note(codes, is_other_kind & (likeliest_kind == index), _CODES_OF_OTHER_KINDS[kind])
    add_note(codes, _looks_brownian(cells) & ~is_other_kind, "looks_brownian")


def _looks_rounded(positions: Array) -> Array:
    """Tell which tracks mostly stand still, and otherwise mostly move by one fixed amount."""
    sizes = np.abs(np.diff(positions, axis=1)).reshape(len(positions), -1)
    if sizes.all():
        return np.zeros(len(sizes), bool)
    is_move = sizes > 0
    n_moves = np.count_nonzero(is_move, axis=1)
    smallest = sizes.min(axis=1, keepdims=True, initial=np.inf, where=is_move)
    n_smallest = np.count_nonzero(is_move & (sizes < 1.001 * smallest), axis=1)

    mostly_still = n_moves < 0.5 * sizes.shape[1]
    mostly_one_size = n_smallest >= np.maximum(n_moves / 2, 3)
    return mostly_still & mostly_one_size


def _looks_immobile(positions: Array) -> Array:
    """Tell which tracks have successive positions that are no more correlated than white noise."""
    _, n_points, dim = positions.shape
    series = np.ascontiguousarray((positions - positions[:, :1]).swapaxes(1, 2))
    series -= series.mean(axis=-1, keepdims=True)
    squares = np.vecdot(series, series)
    products = np.vecdot(series[..., 1:], series[..., :-1])
    correlation = products / np.where(squares > 0, squares, 1)

    # White noise exceeds 2.33 standard errors in 1 % of tracks. The cap keeps a short track that
    # really moves from being flagged.
    threshold = min(0.2, 2.33 / np.sqrt(n_points * dim))
    return correlation.mean(axis=1) < threshold


def _looks_brownian(cells: Array) -> Array:
    """Tell which tracks could be either FBM or SBM, with an exponent from 0.85 to 1.15."""
    gaussian_models = [MODELS.index("fbm"), MODELS.index("sbm")]
    is_near_one = abs(ALPHA_GRID - 1) < 0.17
    totals = np.maximum(cells.sum(axis=(1, 2)), 1e-300)
    probabilities = cells[:, gaussian_models] @ is_near_one / totals[:, None]
    return (probabilities.sum(axis=1) > 0.35) & (probabilities.min(axis=1) > 0.05)
