"""The vectors between pairs of tracks."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.tracks import as_tracks, relative


def table_of(rng, n_tracks=4, n_points=8):
    index = pd.MultiIndex.from_product([range(n_tracks), range(n_points)], names=["track", "frame"])
    return pd.DataFrame(rng.normal(size=(len(index), 2)), index, ["x", "y"]).reset_index()


def test_every_pair_has_its_difference_in_the_frames_that_both_have(rng):
    table = table_of(rng).sample(frac=0.8, random_state=0).sort_values(["track", "frame"])
    result = anodiff.relative_tracks(table).set_index(["track", "frame"])

    positions = table.set_index(["track", "frame"])
    expected = {}
    for first, second in combinations(range(4), 2):
        expected[f"{first} and {second}"] = (positions.loc[second] - positions.loc[first]).dropna()
    assert result.to_dict() == pd.concat(expected).to_dict()


@pytest.mark.parametrize("heading", ["movie", "Cell ID", "nucleus"])
def test_tracks_are_paired_only_within_their_movie_or_cell(rng, heading):
    table = table_of(rng)
    table[heading] = table["track"] // 2
    result = anodiff.relative_tracks(table)
    assert result.groupby("track")["movie"].first().to_dict() == {"0 and 1": 0, "2 and 3": 1}


def test_the_units_are_kept_and_the_errors_add_in_quadrature(rng):
    table = table_of(rng, n_tracks=2)
    table["x_error"] = table["y_error"] = 3.0 + table["track"]
    table.attrs = {"dt": 0.5, "time_unit": "s", "space_unit": "nm"}
    result = anodiff.relative_tracks(table)
    assert result.attrs == table.attrs and result["y_error"].eq(5).all()


def test_a_pair_is_cut_where_either_track_is(rng):
    tracks = as_tracks(table_of(rng, n_tracks=2))
    tracks = replace(tracks, cuts=np.isin(np.arange(16), [3, 8 + 6]))
    pair = relative.subtract_pairs(tracks, relative.pair_points(tracks, min_points=2))
    assert pair.frames[pair.cuts].tolist() == [3, 6]


def test_no_pairs_or_too_many_are_refused(rng, monkeypatch):
    one_after_another = table_of(rng).eval("frame = frame + 7 * track")
    with pytest.raises(ValueError, match="No two tracks"):
        anodiff.relative_tracks(one_after_another)

    monkeypatch.setattr(relative, "MAX_PAIRED_POINTS", 47)
    with pytest.raises(ValueError, match="48 pairs of points"):
        anodiff.relative_tracks(table_of(rng))
