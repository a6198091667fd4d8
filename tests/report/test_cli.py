"""The command: its options, its exit status and its messages."""

import errno
import inspect
import io
import json
import os
import sys
from pathlib import Path

import pytest

import anodiff
from anodiff.report import cli, run
from anodiff.report.cli import main


def test_folders_from_files_to_report_with_one_bad_file(saved, capsys, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for seed, name in enumerate(["a/1", "a/2", "b/1", "b/2"]):
        saved(f"{name}.csv", seed=seed, n_tracks=15)
    Path("b/3.csv").write_text("")
    options = "--dt 2 --length-unit um --frames 1: --min-length 3 --keep-drift --out=~/x"
    assert main(["analyze", "a", "b", *options.split()]) == 1
    printed = capsys.readouterr()
    assert "no clear difference between “a” and “b”" in printed.out and "3.csv" in printed.err
    lines = printed.out.splitlines()[:-1]
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    used = json.loads(Path("home/x/results.json").read_text())["options"]
    assert used["frames"] == [1, None] and used["min_length"] == 3
    assert used["clean"] == ["absent", "jumps"]
    assert Path("home/x/summary.png").read_bytes().startswith(b"\x89PNG") and not Path("~").exists()


def test_many_files_that_are_too_short_for_anything_fit_a_screen(capsys):
    paths = [f"{number}.txt" for number in range(14)]
    for number, path in enumerate(paths):
        Path(path).write_text(f"9 1 0 2.5\n9 1 1 3.{number}\n9 2 0 1\n")
    assert main(["analyze", *paths, "--columns", "_,track,frame,x"]) == 0
    text = capsys.readouterr().out
    assert (
        "too few steps" in text
        and "All the tracks were left out" in text
        and text.count("\n") <= 40
    )


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (None, [], "No such file"),
        ("", [], "empty"),
        ("1,0,2.5\n", [], "--columns track,frame,x,y"),
        ("track,frame,x\n1,0,1\n", ["--exposure", "10"], "from 0 to 1"),
        ("track,frame,x\n1,0,1\n", ["--states", "0"], "at least 1"),
        ("track,frame,x\n1,0,1\n", ["--states", "2", "--motion", "fbm"], "does not go with"),
        ("track,frame,x\n1,0,1\n", ["--z-size", "0.5"], "size of a pixel too"),
        ("track,frame,x\n1,0,1\n", ["--condition", "drug"], "no column 'drug'"),
    ],
)
def test_bad_input_gives_one_line_and_no_folder(capsys, text, options, words):
    if text is not None:
        Path("in.csv").write_text(text)
    assert main(["analyze", "in.csv", "--out", "out", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--lag 0.5 --pairs --states 2", {"lag": 0.5, "pairs": True, "n_states": 2}),
        ("--residence --bleaching-control h2b", {"residence": True, "bleaching_control": "h2b"}),
        ("--bead-radius 0.5 --temperature 310", {"bead_radius": 0.5, "temperature": 310}),
        ("--focal-depth 0.7", {"focal_depth": 0.7}),
    ],
)
def test_each_option_becomes_an_argument_of_analyze(monkeypatch, options, expected):
    signature = inspect.signature(run.analyze)
    received = {}

    def record_and_stop(*arguments, **keywords):
        received.update(signature.bind(*arguments, **keywords).arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "analyze", record_and_stop)
    main(["analyze", "in.csv", *options.split()])
    assert {name: received[name] for name in expected} == expected


def test_the_folder_is_checked_before_any_work(saved, monkeypatch, capsys):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(run, "analyze", lambda *_, **__: pytest.fail("the work began"))
    assert main(["analyze", saved("tracks.csv"), "--out", "."]) == 1
    monkeypatch.setattr(Path, "mkdir", refuse)
    assert main(["analyze", "tracks.csv"]) == 1
    taken, locked = capsys.readouterr().err.splitlines()
    assert "choose another folder" in taken and "Permission denied" in locked


@pytest.mark.parametrize(
    ("stop", "status", "words"),
    [(KeyboardInterrupt(), 130, "stopped"), (OSError(errno.ENOSPC, "No space"), 1, "No space")],
)
def test_a_failed_save_names_its_cause(saved, monkeypatch, capsys, stop, status, words):
    def fail(*_):
        raise stop

    monkeypatch.setattr(anodiff.Analysis, "save", fail)
    assert main(["analyze", saved("a.csv", n_tracks=1)]) == status
    message = capsys.readouterr().err
    assert words in message and "None" not in message


def test_a_plain_console_and_a_closed_pipe_give_no_traceback():
    console = io.TextIOWrapper(io.BytesIO(), "ascii", newline="\n")
    cli._print("α in µm², 细", console)
    assert console.buffer.getvalue() == b"alpha in um^2, ?\n"
    if sys.platform != "win32":
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer, "w") as pipe:  # closing it would raise, were the text still waiting
            cli._print("nobody listens", pipe)


def test_advice_names_options_and_leaves_names_alone():
    advice = "dt=5.csv and dt=7.csv: pass columns={'time': None} and dt= or decimal=','."
    expected = "dt=5.csv and dt=7.csv: pass --columns time=_ and --dt or --decimal ,."
    assert cli._reword_for_command(advice) == expected
