"""The argument `clean` and the command's --keep options select exactly the steps that they name."""

import json

import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.report.cli import main
from benchmarks.cleaning import cleaning_findings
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
