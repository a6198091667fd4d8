"""The final project: tracks of a student's own, and their marking."""

import numpy as np
import pandas as pd

from anodiff.models.benchmark import LabelledTracks, benchmark_tracks

_TOLERANCE = 0.25


def mystery_tracks(seed: int | str, n_tracks: int = 30) -> pd.DataFrame:
    """Make two-dimensional tracks of 50 to 500 points, of hidden models and exponents.

    Parameters
    ----------
    seed : int or str
        Whoever knows the seed can find the answers, so a teacher hands out the table alone.
    n_tracks : int
        Number of tracks.

    Returns
    -------
    DataFrame
        Columns ``track``, ``frame``, ``x`` and ``y``.

    Examples
    --------
    >>> anodiff.mystery_tracks("spring, student 7").track.nunique()
    30
    """
    tables = {
        name: pd.DataFrame(track, columns=["x", "y"])
        for name, track in enumerate(_draw(seed, n_tracks).tracks)
    }
    return pd.concat(tables, names=["track", "frame"]).reset_index()


def mark_mystery(seed: int | str, answers: pd.DataFrame, n_tracks: int = 30) -> pd.DataFrame:
    """Mark answers to `mystery_tracks` with the same `seed` and `n_tracks`.

    A track earns half a mark for the right model, and half for an exponent within 0.25.

    Parameters
    ----------
    answers : DataFrame
        Columns ``track``, ``model`` and ``alpha``. A track that is absent earns nothing.

    Returns
    -------
    DataFrame
        A row per track: the answers, ``true_model``, ``true_alpha`` and ``mark``.

    Examples
    --------
    >>> answers = anodiff.classify(anodiff.mystery_tracks(7), exposure=0)
    >>> bool(anodiff.mark_mystery(7, answers).mark.mean() > 0.6)
    True
    """
    if missing := [name for name in ("track", "model", "alpha") if name not in answers]:
        raise ValueError(f"the answers lack the columns {missing}")
    odd = answers["track"].duplicated() | ~answers["track"].isin(range(n_tracks))
    if odd.any():
        raise ValueError(
            f"each track from 0 to {n_tracks - 1} may be answered once; "
            f"{answers['track'][odd].tolist()} are repeated or unknown"
        )
    truth = _draw(seed, n_tracks)
    marked = answers.set_index("track")[["model", "alpha"]].reindex(range(n_tracks))
    marked = marked.assign(true_model=truth.model, true_alpha=truth.alpha)
    named = marked["model"].astype(str).str.strip().str.lower() == truth.model
    # As plain floats, since a nullable type would give a blank no mark at all, and not zero.
    alpha = pd.to_numeric(marked["alpha"]).to_numpy(float, na_value=np.nan)
    near = np.abs(alpha - truth.alpha) <= _TOLERANCE + 1e-9
    return marked.assign(mark=named / 2 + near / 2).reset_index()


def _draw(seed: int | str, n_tracks: int) -> LabelledTracks:
    rng = np.random.default_rng(list(str(seed).encode()))
    return benchmark_tracks(n_tracks, dim=2, n_points=(50, 500), noise=(0.1, 0.5), rng=rng)
