import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from anodiff import read_tracks

TABLE = pd.DataFrame({"track": [4, 4, 7, 7], "frame": [0, 2, 1, 2], "x": [1.5, 2, 3, 4], "y": 0.5})

# TABLE with a column of dates, as pandas saved it under the keys "fixed", "indexed" and "table".
PANDAS_FILE = Path(__file__).parent / "data" / "pandas.h5"


@pytest.fixture
def pandas_file(tmp_path):
    """Return a copy of the file that a test may change."""
    return shutil.copy(PANDAS_FILE, tmp_path / "pandas.h5")


@pytest.mark.parametrize("key", ["fixed", "indexed", "table"])
def test_each_of_pandas_layouts(key):
    tracks = read_tracks(PANDAS_FILE, sheet=key)
    pd.testing.assert_frame_equal(tracks[list(TABLE)], TABLE)
    assert tracks.attrs["dt"] == 30


def test_the_table_layout_may_hold_text():
    assert read_tracks(PANDAS_FILE, sheet="table").kind.tolist() == ["a", "a", "µ", "µ"]


def test_several_tables_need_a_choice():
    with pytest.raises(ValueError, match="Choose one with sheet="):
        read_tracks(PANDAS_FILE)


def test_trackpys_store_has_a_table_for_each_frame(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for frame, rows in TABLE.groupby("frame"):
            file[f"Frame_{frame}"] = rows.to_records(index=False)
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "a.h5"), TABLE)


def test_a_pickle_is_never_run(pandas_file, trap):
    with h5py.File(pandas_file, "r+") as file:
        file["table/table"].attrs["values_block_0_dtype"] = np.bytes_(pickle.dumps(trap, 0))
        del file["fixed/block0_values"]
        block = file.create_dataset("fixed/block0_values", 1, h5py.vlen_dtype(np.uint8))
        block[0] = np.frombuffer(pickle.dumps(trap), np.uint8)
    with pytest.raises(ValueError, match="pickle, which could run code"):
        read_tracks(pandas_file)
    assert not trap.path.exists()
