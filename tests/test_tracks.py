import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.tracks import as_tracks


def test_the_three_forms_agree_and_rows_keep_the_input_order():
    array = anodiff.simulate("fbm", [0.5, 1.5, 1], 30, dim=2, rng=0)
    parts = {n: pd.DataFrame(t, columns=["x", "y"]) for n, t in zip("cab", array, strict=True)}
    table = pd.concat(parts, names=["particle", "frame"]).reset_index()
    table = table.sort_values("frame", ascending=False, kind="stable")
    fits = [anodiff.fit_fbm(form) for form in (array, list(array), table)]
    assert fits[2].track.tolist() == ["c", "a", "b"]
    assert np.allclose(fits[0].alpha, fits[1].alpha) and np.allclose(fits[0].alpha, fits[2].alpha)


@given(st.lists(st.sets(st.integers(0, 70), max_size=6), min_size=1, max_size=12))
def test_batches_hold_every_track_once_with_its_own_frames(frame_sets):
    tracks = np.full((len(frame_sets), 71, 1), np.nan)
    for track, frames in zip(tracks, frame_sets, strict=True):
        track[list(frames), 0] = list(frames)
    rebuilt = {}
    for batch in as_tracks(tracks).batches(np.ones(len(tracks), bool)):
        for row, positions in zip(batch.rows, batch.positions[..., 0], strict=True):
            assert np.array_equal(positions - positions[0], batch.frames) and row not in rebuilt
            rebuilt[row] = set(positions)
    assert rebuilt == {row: frames for row, frames in enumerate(frame_sets) if frames}


@pytest.mark.parametrize(
    ("tracks", "cause"),
    [
        (np.zeros((10, 2)), r"pass \[track\]"),
        ([np.zeros((10, 4))], "dim 1, 2 or 3"),
        ("spots.csv", "read_tracks"),
        (pd.DataFrame({"track": [1], "x": [0]}), "lacks.*frame"),
        (pd.DataFrame({"track": [1], "frame": [0.5], "x": [0]}), "whole numbers"),
    ],
)
def test_bad_tracks_are_explained(tracks, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        as_tracks(tracks)


@pytest.mark.parametrize("name", ["fit_fbm", "classify", "classify_spectral", "pool_fbm"])
@pytest.mark.parametrize("tracks", [[], [np.zeros((0, 2))], [np.full((12, 1), np.nan)]])
def test_nothing_to_analyse_gives_no_numbers(name, tracks):
    result = getattr(anodiff, name)(tracks)
    assert result.filter(regex="^(alpha|p_)").isna().all(axis=None) and (result.note != "").all()
