import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.analysis import report
from anodiff.cli import main


def save_tracks(path, alpha=1.0, names=range(150), header=("track", "frame", "x", "y"), drift=0.0):
    tracks = anodiff.simulate("fbm", alpha, 29, n_tracks=len(names), dim=2, rng=int(10 * alpha))
    parts = {
        n: pd.DataFrame(t + drift * np.arange(30)[:, None])
        for n, t in zip(names, tracks, strict=True)
    }
    pd.concat(parts).reset_index().to_csv(path, header=list(header), index=False)
    return str(path)


@pytest.fixture(autouse=True)
def _work_aside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_two_conditions_from_file_to_figure(tmp_path, capsys):
    files = save_tracks("water.csv", drift=0.5), save_tracks("gel.csv", 0.6)
    assert main(["analyze", *files, "--dt", "0.01", "--pixel-size", "0.1", "--out", "a b/c"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    for words in (
        "Consistent with Brownian",
        "it is subdiffusive",
        "left in",
        "µm²/s^alpha",
        "they differ",
    ):
        assert words in text
    table = pd.read_csv("a b/c/tracks.csv")
    assert len(table) == 300 and {"alpha_low", "p_sbm", "note", "model_note"} <= set(table)
    assert table.groupby("condition").alpha.mean()["water"] == pytest.approx(1, abs=0.15)
    assert (tmp_path / "a b/c/summary.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("field", "moved"), [(1, False), (1000, True)])
def test_tracks_that_would_be_specks_are_drawn_from_one_origin(rng, field, moved):
    tracks = anodiff.simulate("fbm", 1, 20, n_tracks=20, dim=2, rng=rng)
    ax = anodiff.analyze({"a": tracks + rng.uniform(0, field, (20, 1, 2))}).figure().axes[0]
    assert all((line.get_xydata()[0] == 0).all() == moved for line in ax.lines) and ax.lines
    assert ("one origin" in ax.get_title()) == moved


def test_units_and_differences():
    tracks = anodiff.simulate("fbm", 1, 40, n_tracks=300, dim=2, rng=1)
    analysis = anodiff.analyze({"a": tracks, "b": 2 * tracks}, dt=0.5, pixel_size=0.1)
    assert analysis.conditions.diffusivity[0] == pytest.approx(0.01, rel=0.06)
    pair = analysis.differences.iloc[0]
    assert [pair.alpha_difference, pair.diffusivity_ratio] == pytest.approx([0, 4], abs=0.01)
    width = analysis.conditions.eval("alpha_high - alpha_low")[0]
    assert pair.alpha_difference_high == pytest.approx(width / np.sqrt(2), rel=0.05)
    assert pair.diffusivity_ratio_low < 4 < pair.diffusivity_ratio_high


def test_different_units_are_not_compared_and_microns_take_no_pixel_size():
    files = [
        save_tracks(f"{u}.csv", names=range(9), header=("track", "frame", f"x ({u})", "y"))
        for u in ("um", "nm")
    ]
    assert "the units differ" in str(anodiff.analyze(files))
    with pytest.raises(ValueError, match="already in µm"):
        anodiff.analyze(files, pixel_size=0.1)


@pytest.mark.parametrize("model", ["attm", "ctrw", "sbm"])
def test_ageing_tracks_are_not_called_brownian(model):
    text = str(anodiff.analyze(anodiff.simulate(model, 0.5, 200, n_tracks=40, dim=2, rng=0)))
    assert "Consistent with Brownian" not in text


def test_names_stay_text():
    source = save_tracks("tracks.csv", names=["=1+1", "$x$", "@a"])
    analysis = anodiff.analyze({r"_$\nonsense$": source, "=2": source})
    analysis.save("out")
    table = pd.read_csv("out/tracks.csv")
    assert set(table.track) == {"'=1+1", "$x$", "'@a"} and "'=2" in set(table.condition)
    assert [text.get_text() for text in analysis.figure().legends[0].get_texts()] == [
        r"_$\nonsense$",
        "=2",
    ]


@pytest.mark.parametrize("source", ["tracks.csv", "other.csv"])
def test_no_file_of_the_users_is_overwritten(tmp_path, capsys, source):
    for name in ("tracks.csv", "other.csv"):
        save_tracks(name, names=[1])
    before = (tmp_path / "tracks.csv").read_bytes()
    assert main(["analyze", source, "--out", "."]) == 1
    assert "choose another folder" in capsys.readouterr().err
    assert (tmp_path / "tracks.csv").read_bytes() == before


def test_a_stopped_run_leaves_the_last_results_whole(tmp_path, monkeypatch):
    arguments = ["analyze", save_tracks("a.csv", names=[1]), "--out", "out"]
    assert main(arguments) == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def interrupted(_, path):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(report, "write_table", interrupted)
    assert main(arguments) == 130
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (None, [], "No such file"),
        ("", [], "empty"),
        ("1,0,2.5\n", [], "--columns track,frame,x,y"),
        ("track,frame,x\n1,0,1\n", ["--exposure", "10"], "from 0 to 1"),
    ],
)
def test_bad_input_gives_one_line_and_no_folder(tmp_path, capsys, text, options, words):
    if text is not None:
        (tmp_path / "in.csv").write_text(text)
    assert main(["analyze", "in.csv", "--out", "out", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not (tmp_path / "out").exists()


def test_tracks_too_short_for_anything_are_counted(tmp_path, capsys):
    (tmp_path / "in.txt").write_text("9 1 0 2.5\n9 1 1 3.5\n9 2 0 1\n")
    assert main(["analyze", "in.txt", "--columns", "_,track,frame,x"]) == 0
    assert "2 tracks (fewer than 3 points)" in capsys.readouterr().out
