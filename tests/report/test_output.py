"""Results are replaced together or not at all, and no file of the user's is harmed."""

import errno
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from anodiff.report import output

FILES = {"tracks.csv": b"table", "summary.png": b"image", "figures/msd.csv": b"numbers"}
OUT = Path("out")


def contents():
    return {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()}


def test_unchanged_results_are_replaced_and_other_files_are_left():
    output.write_together(OUT, FILES)
    (OUT / "notes.txt").write_text("mine")
    for again in (b"second", b"third"):
        output.write_together(OUT, dict.fromkeys(FILES, again))
        assert {(OUT / name).read_bytes() for name in FILES} == {again}
    assert (OUT / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", [*FILES, "report.html"])
@pytest.mark.parametrize("earlier", [True, False])
def test_a_file_that_the_user_wrote_or_changed_is_never_lost(name, earlier):
    (OUT / "figures").mkdir(parents=True)
    if earlier:
        output.write_together(OUT, FILES)
    (OUT / name).write_text("mine")
    before = contents()
    with pytest.raises(ValueError, match="choose another folder"):
        output.write_together(OUT, FILES)
    assert contents() == before


@pytest.mark.parametrize("locked", FILES)
@pytest.mark.parametrize("call", ["open", "replace"])
def test_a_locked_file_is_named_and_nothing_changes(monkeypatch, locked, call):
    output.write_together(OUT, FILES)
    before = contents()
    original = getattr(Path, call)

    def as_on_windows(path, *args, **options):
        is_reading = "rb" in (*args, *options.values())
        if OUT / locked in (path, *args) and not is_reading:
            raise PermissionError(errno.EACCES, "Permission denied")
        return original(path, *args, **options)

    monkeypatch.setattr(Path, call, as_on_windows)
    with pytest.raises(PermissionError, match="open in another program") as caught:
        output.write_together(OUT, {"report.html": b"new", "tracks.csv": b"new"})
    assert contents() == before and caught.value.filename == str(OUT / locked)


def test_an_earlier_figure_that_is_not_drawn_again_goes():
    output.write_together(OUT, FILES | {"figures/map.csv": b"map"})
    output.write_together(OUT, FILES)
    assert set(contents()) == {OUT / name for name in (*FILES, output.RECORD)}


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_stopped_run_or_a_full_disk_leaves_the_last_results_whole(monkeypatch, stop):
    output.write_together(OUT, FILES)
    before = contents()
    write = Path.write_bytes

    def failing(path, data):
        write(path, data[:2])
        if path.name == "summary.png":
            raise stop

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises(type(stop)) as caught:
        output.write_together(OUT, dict.fromkeys(FILES, b"new"))
    assert contents() == before and getattr(caught.value, "filename", "out") == "out"


def test_checking_makes_no_folder_and_sees_a_file_in_the_way():
    output.check_folder(OUT / "deep")
    assert not OUT.exists()
    OUT.write_text("a file")
    with pytest.raises(ValueError, match="a file is in the way"):
        output.check_folder(OUT / "deep")


def test_no_name_or_heading_runs_as_a_formula():
    table = pd.DataFrame({"=h": ["=1+1", " @a", "plain"], "mixed": [-1, "-x", None], "n": -1.5})
    read = pd.read_csv(io.BytesIO(output.as_csv(table)))
    assert read["'=h"].tolist() == ["'=1+1", "' @a", "plain"] and read.n.eq(-1.5).all()
    assert read.mixed[:2].tolist() == ["-1", "'-x"]


def test_a_table_is_written_as_pandas_would(rng):
    numbers = np.r_[np.nan, np.inf, 0, 10.0 ** rng.uniform(-9, 9, 5)]
    words = ["nan", "a,b", 'say "x"', "two\nlines", None, "µ", "", "a,b"]
    table = pd.DataFrame({"x": numbers, "n": range(8), "w, quoted": words, "yes": numbers > 1})
    table["mixed"] = pd.Series([[1, 2], 1, 1.0, True, None, "", 0.5, "k"], dtype=object)
    table["single"] = table["x"].astype("float32")
    table["category"] = table["w, quoted"].astype("category")
    table["nullable"] = pd.array([1, None] * 4)
    for part in (table, table[:0]):
        assert output.as_csv(part) == part.to_csv(index=False, float_format="%.6g").encode()
