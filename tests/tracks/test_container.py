"""Batches, strides and cuts of a `Tracks` object."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.tracks import Tracks, as_table, as_tracks

# This is beyond the 52 frames that fit in a bit mask, so both ways of grouping are tested.
LAST_FRAME = 70


@given(st.lists(st.sets(st.integers(0, LAST_FRAME), max_size=6), min_size=1, max_size=12))
def test_batches_hold_every_track_once_with_its_own_frames(frame_sets):
    # Each position equals its frame, so a batch's positions reveal the original frames.
    tracks = np.full((len(frame_sets), LAST_FRAME + 1, 1), np.nan)
    for track, frames in zip(tracks, frame_sets, strict=True):
        track[list(frames), 0] = list(frames)
    every_track = np.ones(len(tracks), bool)

    rebuilt = {}
    for batch in as_tracks(tracks).batches(every_track):
        for row, positions in zip(batch.rows, batch.positions[..., 0], strict=True):
            assert np.array_equal(positions - positions[0], batch.stride * batch.frames)
            assert row not in rebuilt
            rebuilt[row] = set(positions)

    assert rebuilt == {row: frames for row, frames in enumerate(frame_sets) if frames}


def test_one_track_does_not_set_the_stride_of_the_others():
    consecutive = as_table(anodiff.simulate("fbm", 1, 19, n_tracks=3, dim=2, rng=0))
    strides = np.where(consecutive.track == 2, 1, 5)
    spaced = consecutive.assign(frame=strides * consecutive.frame)

    tracks = as_tracks(spaced)

    assert tracks.strides.tolist() == [5, 5, 1]
    assert tracks.stride() == 5
    assert np.allclose(anodiff.spectral_features(spaced), anodiff.spectral_features(consecutive))


@pytest.fixture
def cut_tracks():
    """Two tracks. The first has a stride of 2, and is cut before its third point."""
    tracks = Tracks(
        names=np.array(["a", "b"]),
        track_index=np.array([0, 0, 0, 0, 1, 1]),
        frames=np.array([0, 2, 5, 7, 3, 4]),
        positions=np.array([[0.0], [1], [50], [52], [7], [8]]),
    )
    return replace(tracks, cuts=np.arange(6) == 2)


def test_splitting_at_cuts_gives_each_segment_its_parent(cut_tracks):
    segments, parents = cut_tracks.split_at_cuts()

    assert parents.tolist() == [0, 0, 1]
    assert segments.names.tolist() == ["a", "a", "b"]
    assert segments.n_points.tolist() == [2, 2, 2]


def test_a_cut_becomes_a_gap_with_no_displacement(cut_tracks):
    tracks = cut_tracks.with_cuts_as_gaps(10)

    assert tracks.frames.tolist() == [0, 2, 22, 24, 3, 4]
    assert tracks.positions[:, 0].tolist() == [0, 1, 1, 3, 7, 8]


def test_a_cut_survives_when_the_point_after_it_is_dropped(cut_tracks):
    tracks = cut_tracks.select_points(~cut_tracks.cuts)

    assert tracks.links.tolist() == [2, -1, -1, 1, -1]
