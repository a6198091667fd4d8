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


def test_a_pickle_in_another_table_does_not_stop_the_chosen_one(pandas_file):
    with h5py.File(pandas_file, "r+") as file:
        del file["fixed/block0_values"]
        file.create_dataset("fixed/block0_values", 1, h5py.vlen_dtype(np.uint8))
    assert len(read_tracks(pandas_file, sheet="table")) == len(TABLE)


# The helpers below write what pandas writes through PyTables, which is not a dependency.


def write_array(group, key, values):
    """Write an array. Like PyTables, store booleans as bit fields, also within records."""

    def file_type(dtype):
        if dtype.names:
            compound = h5py.h5t.create(h5py.h5t.COMPOUND, dtype.itemsize)
            for name, (field_type, offset) in dtype.fields.items():
                compound.insert(name.encode(), offset, file_type(field_type))
            return compound
        return h5py.h5t.STD_B8LE if dtype.kind == "b" else h5py.h5t.py_create(dtype)

    hdf5_type = file_type(values.dtype)
    space = h5py.h5s.create_simple(values.shape)
    dataset = h5py.h5d.create(group.id, key.encode(), hdf5_type, space)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values), hdf5_type)
    return group[key]


def write_fixed_layout(group, table):
    group.attrs["pandas_type"] = np.bytes_(b"frame")
    group.attrs["nblocks"] = table.shape[1]
    index = write_array(group, "axis1", np.arange(len(table)))
    index.attrs["name"] = np.bytes_(b"N.")
    for block, (heading, column) in enumerate(table.items()):
        write_array(group, f"block{block}_items", np.array([heading.encode()]))
        write_array(group, f"block{block}_values", column.to_numpy()[:, None])


def write_table_layout(group, table):
    fields = {}
    attributes = {}
    for block, (heading, column) in enumerate(table.items()):
        field = f"values_block_{block}"
        values = column.to_numpy()
        if column.dtype == "category":
            values = column.cat.codes.to_numpy()
            attributes[f"{field}_meta"] = b"category"
            categories = pd.DataFrame({"values": column.cat.categories})
            write_table_layout(group.create_group(f"meta/{field}/meta"), categories)
        elif values.dtype == object:
            values = np.array([text.encode() for text in values])
        fields[field] = values
        attributes[f"{field}_dtype"] = values.dtype.name.encode()
        attributes[f"{field}_kind"] = pickle.dumps([heading], protocol=0)

    records = np.rec.fromarrays(fields.values(), names=list(fields))
    dataset = write_array(group, "table", records)
    for name, value in attributes.items():
        dataset.attrs[name] = np.bytes_(value)


def save_and_read(folder, write_layout, table):
    with h5py.File(folder / "a.h5", "w") as file:
        write_layout(file.create_group("spots"), table)
    return read_tracks(folder / "a.h5")


def test_categories_keep_their_names(tmp_path):
    table = TABLE.assign(
        track=pd.Categorical([40, 40, 70, 70]), drug=pd.Categorical(["wt", "wt", "Δ7", None])
    )
    tracks = save_and_read(tmp_path, write_table_layout, table)
    assert tracks.track.tolist() == [40, 40, 70, 70]
    assert tracks.drug.fillna("missing").tolist() == ["wt", "wt", "Δ7", "missing"]


@pytest.mark.parametrize("write_layout", [write_fixed_layout, write_table_layout])
def test_headings_may_have_any_letters(tmp_path, write_layout):
    table = TABLE.rename(columns={"x": "x (µm)", "y": "y (µm)"}).assign(Δ=2.0)
    tracks = save_and_read(tmp_path, write_layout, table)
    pd.testing.assert_frame_equal(tracks, TABLE.assign(Δ=2.0))
    assert tracks.attrs["space_unit"] == "µm"


@pytest.mark.parametrize("write_layout", [write_fixed_layout, write_table_layout])
def test_booleans_are_read(tmp_path, write_layout):
    table = TABLE.assign(in_focus=[True, False, False, True])
    pd.testing.assert_frame_equal(save_and_read(tmp_path, write_layout, table), table)


def test_an_unsupported_compression_is_named(tmp_path):
    blosc = 32001  # The number under which the filter is registered.
    records = TABLE.to_records(index=False)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"chunks": records.shape, "compression": blosc, "allow_unknown_filter": True}
        dataset = file.create_dataset("spots", records.shape, records.dtype, **options)
        dataset.id.write_direct_chunk((0,), b"compressed bytes")
    with pytest.raises(ValueError, match=r"compressed with (blosc|filter 32001).*zlib"):
        read_tracks(tmp_path / "a.h5")
