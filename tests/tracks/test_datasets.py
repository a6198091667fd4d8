"""The packaged data hold what data/README.md says that they hold."""

import numpy as np
import pandas as pd
import pytest
import tifffile

import anodiff


def test_every_data_file_is_served_and_credited():
    folder = anodiff.data_path("telomeres").parent
    readme = (folder / "README.md").read_text(encoding="utf-8")
    for path in folder.iterdir():
        if path.is_file() and path.suffix not in {".py", ".md"}:
            assert f"`{path.name}`" in readme
            assert path.name.startswith("LICENSE") or anodiff.data_path(path.stem) == path


@pytest.mark.parametrize("name", ["telomere", "README", "LICENSE-kinisi", "../nile_aswan"])
def test_an_unknown_name_is_refused_with_the_known_ones(name):
    with pytest.raises(ValueError, match=r"saspt_sample.*telomeres"):
        anodiff.data_path(name)


def test_the_tracks_lie_on_the_spots_of_the_movie():
    movie = tifffile.imread(anodiff.data_path("telomere_film"))
    table = pd.read_csv(anodiff.data_path("telomeres"))
    pixel_size = 0.11
    row = (table["y (µm)"] / pixel_size).round().astype(int)
    column = (table["x (µm)"] / pixel_size).round().astype(int)

    assert movie.shape == (200, 133, 162)
    assert np.allclose(table["time (s)"], 0.05 * table["frame"])

    # The noise of 2 counts can hide one pixel of a dim spot, so each track's mean is tested.
    table["height"] = movie[table["frame"], row, column] - np.median(movie)
    assert table.groupby("track")["height"].mean().min() > 8


def test_the_lithium_is_unwrapped():
    with np.load(anodiff.data_path("lithium")) as lithium:
        longest_step = np.abs(np.diff(lithium["positions"], axis=1)).max()
        assert 1 < longest_step < lithium["cell"][0, 0] / 4
