"""Analyse the relative motion of pairs of tracks, and notice when that is called for.

See `anodiff.tracks.relative` for why the vector between two particles is useful.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.fit.pooled.tracks import MIN_POINTS
from anodiff.io.cleaning.clean import prepare
from anodiff.report.movies import Movie, scaled, with_finding
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.relative import PairedPoints, pair_points, pairing_groups, subtract_pairs
from anodiff.utils.validation import Array

# From four tracks on, cleaning can measure a common motion and subtract it.
MAX_TRACKS_FOR_ADVICE = 3
# Each pair is cut into this many stretches. Long stretches show a slow common motion best, but
# each gives only one displacement to the test.
N_STRETCHES = 8
# The advice is given if the correlation of the displacements is this many standard errors above
# zero, which chance almost never causes, and is also large enough to distort the MSD.
MIN_Z_SCORE = 4
MIN_CORRELATION = 0.2


def as_pairs(movie: Movie) -> Movie:
    """Replace a movie's tracks by the vectors between them, scaled to the motion of one particle.

    Dividing the vector by √2 gives it the MSD and the localisation error of one particle. So every
    later estimate is one particle's, and a `noise` that the user gives applies as it stands.
    """
    tracks = movie.tracks
    paired = pair_points(tracks, MIN_POINTS)
    relative = scaled(subtract_pairs(tracks, paired), 1 / np.sqrt(2), tracks.calibration.space_unit)

    used_points = np.union1d(paired.first, paired.second)
    n_partnered = len(np.unique(tracks.track_index[used_points]))
    excluded = movie.excluded + Counter(no_partner=len(tracks) - n_partnered)
    if not len(relative):
        return replace(movie, tracks=relative, recorded=relative, excluded=excluded)

    # n tracks give n(n - 1)/2 vectors in a frame, but only n - 1 of those are independent.
    groups = pairing_groups(tracks)[tracks.track_index[used_points]]
    n_frames = len(np.unique(np.column_stack([groups, tracks.frames[used_points]]), axis=0))
    n_independent = len(used_points) - n_frames
    error_inflation = float(np.sqrt(len(paired.pair) / n_independent))
    if error_inflation > 1:
        relative = with_finding(relative, Finding("pairs_share_tracks"))

    relative = prepare(relative, clean=False)
    return replace(
        movie,
        tracks=relative,
        recorded=relative,
        excluded=excluded,
        error_inflation=error_inflation,
    )


def advise_pairs(movies: list[Movie]) -> list[Finding]:
    """Return a finding if the tracks come in twos or threes that move together.

    For independent particles, the dot product of two simultaneous displacements is as likely to be
    negative as positive. So the sum of the products, divided by the square root of the sum of their
    squares, is close to a standard normal variable.
    """
    products = []
    squared_lengths = []
    for movie in movies:
        tracks = _in_small_groups(movie.tracks)
        if tracks is None:
            continue
        first, second = _displacements(tracks, pair_points(tracks, N_STRETCHES + 1))
        products.append(np.sum(first * second, axis=1))
        squared_lengths.append(np.sum(first**2 + second**2, axis=1) / 2)
    if not products:
        return []

    all_products = np.concatenate(products)
    total = all_products.sum()
    if total <= MIN_Z_SCORE * np.linalg.norm(all_products):
        return []
    correlation = total / np.concatenate(squared_lengths).sum()
    if correlation < MIN_CORRELATION:
        return []
    return [Finding("moves_together", {"correlation": correlation})]


def _in_small_groups(tracks: Tracks) -> Tracks | None:
    """Keep the tracks whose movie or cell holds only two or three, or return None if none does."""
    groups = pairing_groups(tracks)
    group_sizes = np.bincount(groups)[groups]
    is_kept = (group_sizes > 1) & (group_sizes <= MAX_TRACKS_FOR_ADVICE)
    return tracks.keep_tracks(is_kept) if is_kept.any() else None


def _displacements(tracks: Tracks, paired: PairedPoints) -> tuple[Array, Array]:
    """Return the displacements of both tracks over each stretch, with shape (n_stretches, dim)."""
    by_pair = pd.Series(paired.pair).groupby(paired.pair)
    place_in_pair = by_pair.cumcount().to_numpy()
    stretch_length = (by_pair.transform("size").to_numpy() - 1) // N_STRETCHES
    ends = np.flatnonzero(place_in_pair % stretch_length == 0)
    is_within_pair = np.diff(paired.pair[ends]) == 0

    positions = np.nan_to_num(tracks.positions)
    first = np.diff(positions[paired.first[ends]], axis=0)
    second = np.diff(positions[paired.second[ends]], axis=0)
    return first[is_within_pair], second[is_within_pair]
