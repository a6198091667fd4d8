"""The argument `clean` and the command's --keep options select exactly the steps that they name."""

import json

import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.io.cleaning.clean import cleaning_steps, prepare
from anodiff.report import run
from anodiff.report.cli import main
from anodiff.tracks import as_table
from benchmarks.cleaning import add_pixel_locking, cleaning_findings
from tests.io.cleaning.helpers import brownian, steady_drift


@pytest.fixture
def animal_file(rng, tmp_path):
    """A DeepLabCut file of six body parts that move together, with five unreliable points."""
    positions = brownian(rng, 6, 60) + steady_drift([0.3, 0], 60)
    likelihood = np.ones((6, 60, 1))
    likelihood[0, 10:15] = 0.1
    by_frame = np.concatenate([positions, likelihood], axis=2).swapaxes(0, 1)

    levels = [["network"], list("abcdef"), ["x", "y", "likelihood"]]
    headings = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    path = tmp_path / "animal.csv"
    pd.DataFrame(by_frame.reshape(60, -1), columns=headings).to_csv(path)
    return path


def codes_from_command(path, options):
    """Run the command on one file, and return the codes of its findings."""
    folder = path.parent / "results"
    assert main(["analyze", str(path), "--out", str(folder), "--jobs", "1", *options]) == 0
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    return {finding["code"] for finding in results["findings"]}


@pytest.mark.parametrize(
    ("clean", "expected_step"),
    [(True, 0.3), (["auto_drift"], 0.3), (["drift"], 0), (["absent", "drift", "jumps"], 0)],
)
def test_an_animals_motion_is_subtracted_only_on_request(animal_file, clean, expected_step):
    cleaned = prepare(anodiff.read_tracks(animal_file), clean=clean)
    mean_step = cleaned.steps[cleaned.links == 1, 0].mean()
    assert mean_step == pytest.approx(expected_step, abs=0.03)


def test_auto_drift_subtracts_the_drift_of_other_tracks(rng):
    tracks = brownian(rng) + steady_drift(0.1)
    assert set(cleaning_findings(tracks, clean=["auto_drift"])) == {"drift"}


@pytest.mark.parametrize(("clean", "is_subtracted"), [(True, False), (["drift"], True)])
def test_analyze_subtracts_an_animals_motion_only_on_request(animal_file, clean, is_subtracted):
    codes = set(anodiff.analyze(animal_file, clean=clean).findings["code"])
    assert ("drift" in codes) == is_subtracted


@pytest.mark.parametrize("options", [[], ["--keep-jumps"], ["--keep-absent"]])
def test_the_command_keeps_an_animals_motion(animal_file, options):
    assert "drift" not in codes_from_command(animal_file, options)


@pytest.fixture
def examples(rng, animal_file):
    """Tracks with one fault each, keyed by the code of the finding that reports its correction."""
    with_placeholders = brownian(rng)
    with_placeholders[:, 40] = -1

    held = brownian(rng)
    held[:, 40:45] = held[:, 39:40]

    mislinked = brownian(rng)
    mislinked[0, 50:] += 5

    in_pixels = brownian(rng, 60, 60) + rng.uniform(0, 100, (60, 1, 2))
    return {
        "dropped": anodiff.read_tracks(animal_file),
        "absent": with_placeholders,
        "filled": held,
        "periodic_box": brownian(rng) % 3,
        "pixel_locking": add_pixel_locking(in_pixels, 1, 0.4),
        "jumps": mislinked,
        "drift": brownian(rng) + steady_drift(0.1),
    }


def corrected_faults(examples, clean):
    return {
        code for code, tracks in examples.items() if code in cleaning_findings(tracks, clean=clean)
    }


@pytest.mark.parametrize(
    ("name", "corrected"),
    [
        ("absent", {"dropped", "absent", "filled"}),
        ("jumps", {"periodic_box", "pixel_locking", "jumps"}),
        ("drift", {"drift"}),
        ("low_likelihood", {"dropped"}),
        ("placeholders", {"absent"}),
        ("filled_gaps", {"filled"}),
        ("periodic_box", {"periodic_box"}),
        ("pixel_locking", {"pixel_locking"}),
        ("wrong_links", {"jumps"}),
    ],
)
def test_a_name_selects_only_its_own_steps(examples, name, corrected):
    assert corrected_faults(examples, [name]) == corrected


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ([], set()),
        (["--keep-absent"], {"absent", "filled"}),
        (["--keep-drift"], {"drift"}),
        (["--keep-jumps"], {"jumps"}),
        (["--keep-low-likelihood"], {"dropped"}),
        (["--keep-pixel-locking"], {"pixel_locking"}),
        (["--keep-wrapped"], {"periodic_box"}),
    ],
)
def test_an_option_switches_off_only_its_own_steps(examples, options, kept, monkeypatch, tmp_path):
    corrected = set()

    def clean_and_stop(paths, *, clean, **others):
        corrected.update(corrected_faults(examples, cleaning_steps(clean)))
        raise ValueError("The rest of the analysis is not needed.")

    monkeypatch.setattr(run, "analyze", clean_and_stop)
    main(["analyze", "tracks.csv", "--out", str(tmp_path / "results"), *options])
    assert corrected == set(examples) - kept


def test_the_command_unwraps_a_box_while_it_keeps_jumps(rng, tmp_path):
    path = tmp_path / "box.csv"
    as_table(brownian(rng, 20, 30) % 2).to_csv(path, index=False)
    assert "periodic_box" in codes_from_command(path, ["--keep-jumps"])


@pytest.mark.parametrize(
    ("clean", "names"),
    [
        (True, ["absent", "auto_drift", "jumps"]),
        (False, []),
        (["jumps", "drift", "absent"], ["absent", "drift", "jumps"]),
        (["wrong_links", "pixel_locking", "periodic_box"], ["jumps"]),
        (["wrong_links", "absent", "placeholders"], ["absent", "wrong_links"]),
    ],
)
def test_the_recorded_list_names_complete_groups(clean, names):
    assert cleaning_steps(clean) == names
