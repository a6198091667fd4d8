"""The default lag, and the pieces on which unlike movies are compared."""

import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from anodiff.report.timescale import TimeScale, choose_time_scale, cut_into_pieces
from anodiff.tracks import as_tracks


def movie(rng, n_points, dt=None):
    return prepare(rng.normal(size=(5, n_points, 2)), dt, clean=False)


def test_pieces_are_whole_and_of_one_length():
    tracks = as_tracks([np.arange(n, dtype=float)[:, None] for n in (4, 5, 17)])
    pieces, _ = cut_into_pieces(tracks, TimeScale(2, 3, 2, "frame")).split_at_cuts()
    expected = [[0, 2, 4], [0, 2, 4], [6, 8, 10], [12, 14, 16]]
    assert pieces.positions.reshape(-1, 3).tolist() == expected


@pytest.mark.parametrize(
    ("dt", "n_points", "lag"),
    [(0.1, 50, 0.5), (0.00748, 50, 0.02), (None, 50, 5), (0.1, 6, 0.2), (0.03, 3, 0.03)],
)
def test_the_default_lag_is_round_and_at_most_half_a_track(rng, dt, n_points, lag):
    assert choose_time_scale([[movie(rng, n_points, dt)]], None).lag == lag


@pytest.mark.parametrize(
    ("n_points", "dt", "expected"), [(24, 0.1, False), (60, 0.1, True), (20, 0.05, True)]
)
def test_tracks_are_cut_only_if_their_lengths_or_frame_rates_differ(rng, n_points, dt, expected):
    scale = choose_time_scale([[movie(rng, 20, 0.1)], [movie(rng, n_points, dt)]], None)
    assert scale.fits_use_pieces == expected and scale.paths_use_pieces
