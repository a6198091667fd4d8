"""The final project: each student gets their own tracks, and must identify their motion.

Nothing is stored between handing out the tracks and marking the answers. The marking simulates
the same tracks again from the student's seed. Teachers keep those seeds, so a change to anything
in `_simulate`, or to the random numbers that `benchmark_tracks` draws, would invalidate their
marks.
"""

import numpy as np
import pandas as pd

from anodiff.models.benchmark import LabelledTracks, benchmark_tracks

# An exponent earns its half mark if it is within this distance of the true value.
_EXPONENT_TOLERANCE = 0.25

# This margin keeps a rounding error from failing an answer that is exactly at the tolerance.
_ROUNDING_MARGIN = 1e-9


def mystery_tracks(seed: int | str, n_tracks: int = 30) -> pd.DataFrame:
    """Simulate tracks whose models and anomalous exponents are hidden, for a student to identify.

    The tracks are two-dimensional, have 50 to 500 points, and include localisation error.

    Parameters
    ----------
    seed : int or str
        The seed that determines the tracks. Anyone who knows it can compute the answers, so a
        teacher should hand out only the table.
    n_tracks : int, default 30
        The number of tracks.

    Returns
    -------
    DataFrame
        One row for each point, with the columns ``track``, ``frame``, ``x`` and ``y``.

    Examples
    --------
    >>> anodiff.mystery_tracks("spring, student 7").track.nunique()
    30
    """
    tracks = _simulate(seed, n_tracks).tracks
    tables = {name: pd.DataFrame(track, columns=["x", "y"]) for name, track in enumerate(tracks)}
    return pd.concat(tables, names=["track", "frame"]).reset_index()


def mark_mystery(seed: int | str, answers: pd.DataFrame, n_tracks: int = 30) -> pd.DataFrame:
    """Mark a student's answers for the tracks of `mystery_tracks`.

    Each track earns half a mark for the right model, and half a mark for an anomalous exponent
    within 0.25 of the true value.

    Parameters
    ----------
    seed : int or str
        The seed that was given to `mystery_tracks`.
    answers : DataFrame
        The columns ``track``, ``model`` and ``alpha``. A track that has no row earns nothing.
    n_tracks : int, default 30
        The number of tracks that was given to `mystery_tracks`.

    Returns
    -------
    DataFrame
        One row for each track, with the student's answers, ``true_model``, ``true_alpha`` and
        ``mark``.

    Examples
    --------
    >>> answers = anodiff.classify(anodiff.mystery_tracks(7), exposure=0)
    >>> bool(anodiff.mark_mystery(7, answers).mark.mean() > 0.6)
    True
    """
    _check_answers(answers, n_tracks)
    truth = _simulate(seed, n_tracks)
    sheet = answers.set_index("track")[["model", "alpha"]].reindex(range(n_tracks))

    models = sheet["model"].astype(str).str.strip().str.lower()
    model_is_right = models == truth.model

    # With pandas' nullable types, a blank answer would get a missing mark in place of zero.
    alphas = pd.to_numeric(sheet["alpha"]).to_numpy(float, na_value=np.nan)
    alpha_is_right = np.abs(alphas - truth.alpha) <= _EXPONENT_TOLERANCE + _ROUNDING_MARGIN

    marks = model_is_right / 2 + alpha_is_right / 2
    marked = sheet.assign(true_model=truth.model, true_alpha=truth.alpha, mark=marks)
    return marked.reset_index()


def _check_answers(answers: pd.DataFrame, n_tracks: int) -> None:
    missing = [name for name in ("track", "model", "alpha") if name not in answers]
    if missing:
        raise ValueError(
            f"The answers lack the columns {missing}. They need track, model and alpha."
        )

    tracks = answers["track"]
    is_invalid = tracks.duplicated() | ~tracks.isin(range(n_tracks))
    if is_invalid.any():
        raise ValueError(
            f"The tracks {tracks[is_invalid].tolist()} are repeated or unknown. "
            f"Give at most one answer for each track from 0 to {n_tracks - 1}."
        )


def _simulate(seed: int | str, n_tracks: int) -> LabelledTracks:
    """Simulate the tracks for a seed, together with their true models and exponents."""
    # Seeding with the bytes of the text allows any string, and makes 7 and "7" the same seed.
    seed_bytes = list(str(seed).encode())
    rng = np.random.default_rng(seed_bytes)
    return benchmark_tracks(n_tracks, dim=2, n_points=(50, 500), noise=(0.1, 0.5), rng=rng)
