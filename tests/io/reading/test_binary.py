import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from anodiff import read_tracks

TABLE = pd.DataFrame({"track": [4, 4, 7, 7], "frame": [0, 2, 1, 2], "x": [1.5, 2, 3, 4], "y": 0.5})
DATA = Path(__file__).parent / "data"  # TABLE, saved by pandas with PyTables


class Trap:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("key", ["fixed", "indexed", "table"])
def test_pandas_tables_in_hdf5(key):
    tracks = read_tracks(DATA / "pandas.h5", sheet=key)
    pd.testing.assert_frame_equal(tracks[list(TABLE)], TABLE)
    if key == "table":
        assert tracks.kind.tolist() == ["a", "a", "µ", "µ"]
    assert tracks.attrs["dt"] == 30  # from a column of dates
    with pytest.raises(ValueError, match="Choose one with sheet="):
        read_tracks(DATA / "pandas.h5")


def test_trackpys_store_of_frames_and_plain_records(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for frame, rows in TABLE.groupby("frame"):
            file[f"Frame_{frame}"] = rows.to_records(index=False)
    np.save(tmp_path / "a.npy", TABLE.to_records(index=False))
    for name in ("a.h5", "a.npy"):
        pd.testing.assert_frame_equal(read_tracks(tmp_path / name), TABLE)


@pytest.mark.parametrize("kind", ["pkl", "npy", "h5"])
def test_no_pickle_is_ever_run(tmp_path, kind):
    path, trap = tmp_path / f"a.{kind}", Trap(tmp_path / "sprung")
    if kind == "pkl":
        path.write_bytes(pickle.dumps(trap))
    elif kind == "npy":
        np.save(path, np.array([trap]))
    else:
        path.write_bytes((DATA / "pandas.h5").read_bytes())
        with h5py.File(path, "r+") as file:
            file["table/table"].attrs["values_block_0_dtype"] = np.bytes_(pickle.dumps(trap, 0))
            del file["fixed/block0_values"]
            block = file.create_dataset("fixed/block0_values", 1, h5py.vlen_dtype(np.uint8))
            block[0] = np.frombuffer(pickle.dumps(trap), np.uint8)
    with pytest.raises(ValueError, match="pickle, which could run code"):
        read_tracks(path)
    assert not trap.path.exists()


@pytest.mark.parametrize("nested", [True, False])
def test_minflux_gives_the_last_iteration_of_valid_rows(tmp_path, nested):
    fields = [("tid", "i4"), ("tim", "f8"), ("vld", "?")]
    place = ("loc", "f8", 3)
    positions = 1e-9 * np.arange(30).reshape(5, 2, 3) * [1, 1, 0]
    if nested:
        rows = np.zeros((5, 1), [*fields, ("itr", [place], 2)])
        rows["itr"]["loc"][:, 0] = positions
    else:
        rows = np.zeros((5, 2), [*fields, place, ("itr", "i4"), ("fnl", "?")])
        rows["loc"], rows["fnl"] = positions, [False, True]
    rows["tid"], rows["vld"] = 9, np.arange(5)[:, None] != 1
    rows["tim"] = 0.002 * np.arange(5)[:, None]
    np.save(tmp_path / "a.npy", rows.ravel())
    tracks = read_tracks(tmp_path / "a.npy")
    assert tracks.x.tolist() == pytest.approx([3, 15, 21, 27]) and "z" not in tracks
    assert tracks.frame.tolist() == [0, 2, 3, 4] and tracks.attrs["dropped"] == {"not valid": 1}
    assert [tracks.attrs[k] for k in ("dt", "time_unit", "space_unit")] == [0.002, "s", "nm"]


@pytest.mark.parametrize("kind", ["mat", "npy"])
def test_the_rows_of_a_matrix_of_positions_are_its_frames(tmp_path, rng, kind):
    paths, cells = rng.normal(size=(3, 5, 2)), np.empty(3, object)
    cells[:] = list(paths)
    savemat(tmp_path / "a.mat", {"paths": cells})
    np.save(tmp_path / "a.npy", paths)
    tracks = read_tracks(tmp_path / f"a.{kind}", columns=["x", "y"])
    assert tracks.frame.tolist() == 3 * [0, 1, 2, 3, 4] and tracks.track.nunique() == 3
    assert np.array_equal(tracks[["x", "y"]], paths.reshape(-1, 2))
    with pytest.raises(ValueError, match="none of the 2 columns"):
        read_tracks(tmp_path / f"a.{kind}")


def test_a_missing_name_in_a_typed_table_is_no_track(tmp_path):
    names = pd.array(["a", "a", "b", None], "string")
    TABLE.assign(track=names, movie=pd.array([True, True, None, None])).to_parquet(tmp_path / "a")
    assert read_tracks(tmp_path / "a").track.tolist() == ["a", "a", "b"]


def test_a_folder_is_called_one(tmp_path):
    with pytest.raises(ValueError, match="this is a folder"):
        read_tracks(tmp_path)
