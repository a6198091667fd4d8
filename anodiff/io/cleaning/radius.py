"""Notice a tracker's search radius: it links no step that is longer."""

import numpy as np
from scipy.special import fdtr

from anodiff.tracks import Tracks

_TOP, _TAIL = 10, 200  # a search radius shows in the longest 10 steps, against the next 190
_CHANCE = 1e-4  # rare even in 200 films


def search_radius(tracks: Tracks) -> float | None:
    """Return the limit that the longest steps crowd against, or None if there is none."""
    if len(tracks.track_index) < 16 * _TOP:
        return None
    every, stride = np.fmax(tracks.steps**2, 0) @ np.ones(tracks.steps.shape[1]), tracks.stride()
    squares = every[tracks.links == stride]
    if (n_gaps := min(_TAIL, len(squares) // 4)) < 4 * _TOP:
        return None
    squares = np.sort(np.partition(squares, -n_gaps - 1)[-n_gaps - 1 :])[::-1]
    # In an exponential tail, each gap times its rank has the same exponential law.
    gaps = -np.diff(squares) * np.arange(1, len(squares))
    if np.mean(gaps > 1e-9 * squares[0]) < 0.8:  # whole pixels make ties
        return None
    crowded = fdtr(2 * _TOP, 2 * (n_gaps - _TOP), gaps[:_TOP].mean() / gaps[_TOP:].mean()) < _CHANCE
    # If the steps go on just beyond the limit, it is only where cleaning began to cut.
    if not crowded or (tracks.intervals[abs(every / squares[0] - 1.5) < 0.5] == stride).any():
        return None
    return float(np.sqrt(squares[0]))
