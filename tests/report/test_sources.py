"""The condition and the replicate of each file or table."""

from pathlib import Path

import numpy as np
import pytest

from anodiff.report.sources import list_sources, split_table


def places(sources):
    return [(source.condition, *source.labels.values()) for source in sources]


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def test_a_file_or_a_folder_is_a_condition_and_subfolders_are_days():
    touch("a/1.csv", "a/2.csv", "a/.DS_Store", "a/~$1.xlsx", "b/mon/1.csv", "c.csv")
    touch("a/out/.anodiff-written", "a/out/tracks.csv", "a/out/figures/msd.csv")
    expected = [("a", "1.csv"), ("a", "2.csv"), ("b", "mon", "1.csv"), ("c", "c")]
    assert places(list_sources(["a", "b/", "c.csv"])) == expected


def test_files_with_the_same_name_are_named_by_their_paths():
    paths = ["a/1.csv", "b/mon/1.csv"]
    conditions = [source.condition for source in list_sources(paths)]
    assert conditions == [str(Path(path)) for path in paths]


def test_a_list_holds_replicates_unless_it_holds_single_tracks(fbm_table):
    array = np.zeros((4, 5, 2))
    table = fbm_table()
    for movies in (["1.csv", "2.csv"], [array, array], [table, table], [list(array), list(array)]):
        assert len(list_sources({"a": movies})) == 2

    table_per_track = [rows for _, rows in table.groupby("track")]
    for tracks in (array, list(array), array.tolist(), table_per_track):
        assert len(list_sources({"a": tracks})) == 1


def test_a_file_is_inside_its_day_and_outside_its_cells(fbm_table):
    table = fbm_table(n_tracks=2, day="mon", cell=lambda points: points.track)
    (source,) = list_sources({"a": table})
    assert places(split_table(source, None, ["day"])) == [("a", "mon", "a")]
    assert places(split_table(source, "day", ["cell"])) == [("mon", "a", "0"), ("mon", "a", "1")]

    with pytest.raises(ValueError, match="no column 'dish'"):
        list(split_table(source, None, ["dish"]))
    without_days = source._replace(data=table.assign(day=None))
    with pytest.raises(ValueError, match="24 rows have no day"):
        list(split_table(without_days, None, ["day"]))
