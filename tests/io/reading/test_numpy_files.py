import numpy as np
import pandas as pd
import pytest

from anodiff import read_tracks


def test_records(tmp_path, two_tracks):
    np.save(tmp_path / "a.npy", two_tracks.to_records(index=False))
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.npy"), two_tracks)


def test_the_rows_of_a_matrix_of_positions_are_its_frames(tmp_path, rng):
    positions = rng.normal(size=(3, 5, 2))
    np.save(tmp_path / "a.npy", positions)
    tracks = read_tracks(tmp_path / "a.npy", columns=["x", "y"])
    assert tracks.frame.tolist() == 3 * [0, 1, 2, 3, 4]
    assert tracks.track.nunique() == 3
    assert np.array_equal(tracks[["x", "y"]], positions.reshape(-1, 2))
    with pytest.raises(ValueError, match="none of the 2 columns"):
        read_tracks(tmp_path / "a.npy")


def test_a_pickle_is_never_run(tmp_path, trap):
    np.save(tmp_path / "a.npy", np.array([trap]))
    with pytest.raises(ValueError, match="pickle, which could run code"):
        read_tracks(tmp_path / "a.npy")
    assert not trap.path.exists()


@pytest.mark.parametrize("nested", [True, False])
def test_minflux_gives_the_last_iteration_of_valid_rows(tmp_path, nested):
    fields = [("tid", "i4"), ("tim", "f8"), ("vld", "?")]
    location = ("loc", "f8", 3)
    # Five localisations of two iterations each, in metres.
    positions = 1e-9 * np.arange(30).reshape(5, 2, 3) * [1, 1, 0]
    if nested:
        records = np.zeros((5, 1), [*fields, ("itr", [location], 2)])
        records["itr"]["loc"][:, 0] = positions
    else:
        records = np.zeros((5, 2), [*fields, location, ("itr", "i4"), ("fnl", "?")])
        records["loc"] = positions
        records["fnl"] = [False, True]
    records["tid"] = 9
    records["vld"] = np.arange(5)[:, None] != 1
    records["tim"] = 0.002 * np.arange(5)[:, None]
    np.save(tmp_path / "a.npy", records.ravel())

    tracks = read_tracks(tmp_path / "a.npy")
    assert tracks.x.tolist() == pytest.approx([3, 15, 21, 27])
    assert "z" not in tracks
    assert tracks.frame.tolist() == [0, 2, 3, 4]
    assert tracks.attrs["dropped"] == {"not valid": 1}
    assert [tracks.attrs[key] for key in ("dt", "time_unit", "space_unit")] == [0.002, "s", "nm"]


@pytest.mark.parametrize("dtype", [float, [("frame", int), ("x", float)]])
@pytest.mark.parametrize("shape", [(0,), (0, 2), (0, 5, 2), (3, 0, 2)])
def test_an_empty_array_is_called_empty(tmp_path, shape, dtype):
    np.save(tmp_path / "a.npy", np.empty(shape, dtype))
    with pytest.raises(ValueError, match="the array is empty"):
        read_tracks(tmp_path / "a.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_with_an_array_for_each_column(tmp_path, two_tracks, save):
    columns = {heading: column.to_numpy() for heading, column in two_tracks.items()}
    save(tmp_path / "a.npz", **columns, exposure=0.01, image=np.eye(3))
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.npz"), two_tracks)


def test_npz_with_records(tmp_path, two_tracks):
    np.savez(tmp_path / "a.npz", image=np.eye(3), spots=two_tracks.to_records(index=False))
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.npz"), two_tracks)


def test_npz_with_several_matrices_needs_a_choice(tmp_path, rng):
    positions = rng.normal(size=(3, 5, 2))
    np.savez(tmp_path / "a.npz", before=np.zeros((4, 2)), after=positions)
    with pytest.raises(ValueError, match="Choose one with sheet="):
        read_tracks(tmp_path / "a.npz", columns=["x", "y"])
    tracks = read_tracks(tmp_path / "a.npz", columns=["x", "y"], sheet="after")
    assert np.array_equal(tracks[["x", "y"]], positions.reshape(-1, 2))


def test_a_pickle_in_an_npz_is_never_run(tmp_path, two_tracks, trap):
    np.savez(tmp_path / "a.npz", spots=two_tracks.to_records(index=False), notes=np.array([trap]))
    with pytest.raises(ValueError, match="pickle, which could run code"):
        read_tracks(tmp_path / "a.npz")
    assert len(read_tracks(tmp_path / "a.npz", sheet="spots")) == len(two_tracks)
    assert not trap.path.exists()


def test_an_npz_that_cannot_be_read_is_explained(tmp_path, monkeypatch):
    path = tmp_path / "a.npz"
    np.savez(path)
    with pytest.raises(ValueError, match="holds no tracks"):
        read_tracks(path)

    np.savez_compressed(path, spots=np.zeros((10_000, 2)))
    monkeypatch.setattr("anodiff.io.reading.text.MAX_BYTES", 100_000)
    with pytest.raises(ValueError, match="unpacks to about"):
        read_tracks(path)

    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="NumPy file is cut off"):
        read_tracks(path)
