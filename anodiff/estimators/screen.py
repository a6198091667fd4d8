"""A first look at a track with gaps, so that its costly likelihood can skip most of the grid."""

import numpy as np

from anodiff.checks import Array
from anodiff.estimators.likelihood import Piece, cut_into_pieces

_WINDOW = 16
_FEWEST_WINDOWS = 10


def gapless_windows(frames: Array, positions: Array) -> list[Piece]:
    """Return the short stretches of one track that have no gap, as if each were more axes.

    The list is empty if the look would not pay.
    """
    if len(positions) > 1 or frames[-1] < len(frames) + 2:
        return []
    starts = np.arange(0, len(frames) - _WINDOW, _WINDOW)
    starts = starts[frames[starts + _WINDOW] - frames[starts] == _WINDOW]
    if len(starts) < _FEWEST_WINDOWS:
        return []
    span = np.arange(_WINDOW + 1)
    return cut_into_pieces(span, positions[0, span[:, None] + starts].reshape(1, len(span), -1))
