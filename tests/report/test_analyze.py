import hashlib
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import anodiff
from anodiff.report import output
from anodiff.report.timescale import Scale, on_scale
from anodiff.tracks import as_tracks

RELEASED = """condition track n_points alpha alpha_low alpha_high diffusivity diffusivity_low
diffusivity_high noise note model p_attm p_ctrw p_fbm p_lw p_sbm model_alpha model_alpha_low
model_alpha_high model_note diffusivity_unit"""
AWKWARD = r"_<b>$\x$ 细胞"


@pytest.fixture(scope="module")
def experiment(film):
    """Two conditions of three days and two cells, whose exponents are 1 and 0.4."""
    places = [
        (a, name, d, c) for a, name in ((1, "=1"), (0.4, AWKWARD)) for d in "xyz" for c in "12"
    ]
    table = pd.concat(
        film(a, seed=k, drug=name, day=day, cell=cell, mass=k, alpha_=-k)
        for k, (a, name, day, cell) in enumerate(places)
    ).rename(columns={"alpha_": "alpha"})
    options = {"dt": 0.5, "pixel_size": 0.1, "noise": 0, "exposure": 0}
    return anodiff.analyze(table, condition="drug", replicates=["day", "cell"], **options)


def test_an_experiment_is_compared_by_its_days(experiment):
    alpha, mobility = experiment.comparisons.itertuples()
    assert (alpha.level, alpha.n_first, alpha.differ, alpha.note) == ("day", 3, True, "")
    assert alpha.value == pytest.approx(-0.6, abs=0.08)
    assert (
        mobility.value == pytest.approx(4**-0.6, rel=0.15) and mobility.unit == "µm² in 2D at 2 s"
    )
    assert experiment.means.value[1] == pytest.approx(2 * 4 * 0.1**2, rel=0.1)
    assert experiment.differences.diffusivity_ratio_high[0] == mobility.high
    assert experiment.conditions.diffusivity[0] == pytest.approx(0.01, rel=0.1)
    assert experiment.conditions.verdict.tolist() == ["consistent with Brownian", "subdiffusive"]
    assert f"{AWKWARD} against =1: they differ in alpha as FBM, MSD" in str(experiment)


def test_the_table_of_tracks_keeps_its_columns_and_gains_the_users(experiment):
    tracks = experiment.tracks
    assert list(tracks)[:22] == RELEASED.split() and len(tracks) == 360
    assert tracks.loc[35, ["track", "day", "cell", "mass", "input_alpha"]].tolist() == [
        5,
        "x",
        "2",
        1,
        -1,
    ]
    assert set(tracks.diffusivity_unit) == {"µm^2/s^alpha"} and tracks.noise.eq(0).all()


def test_every_file_is_written_and_names_stay_text(experiment, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    experiment.save("~/out")
    written = [path for path in Path("out").rglob("[!.]*") if path.is_file()]
    files = {path.relative_to("out").as_posix(): path.read_bytes() for path in written}
    assert set(output.NAMES[:19]) <= set(files) <= set(output.NAMES)  # five figures always come
    page = files["report.html"].decode()
    assert "<b>" not in page and "&lt;b&gt;" in page and "<script" not in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    for name in (path.stem for path in written if path.suffix == ".svg"):
        assert AWKWARD in ElementTree.fromstring(files[f"figures/{name}.svg"]).itertext()
        assert b"/FontFile2" in files[f"figures/{name}.pdf"]
    assert pd.read_csv("out/tracks.csv").condition[0] == "'=1"
    results = json.loads(files["results.json"], parse_constant=pytest.fail)
    assert results["comparisons"][0]["low"] == experiment.comparisons.low[0]
    assert results["options"]["pixel_size"] == 0.1 and len(results["replicates"]) == 30
    msd = pd.read_csv("out/figures/msd.csv").query("lag == 1")
    for column in ("msd", "fit"):
        assert msd[column].tolist() == pytest.approx([0.04, 0.02 * 2**0.4], rel=0.1)
    steps = pd.read_csv("out/figures/steps.csv").head(30)
    rayleigh = steps.length / 0.01 * np.exp(-(steps.length**2) / 0.02)
    assert np.abs(steps[["density", "model"]].sub(rayleigh, axis=0)).mean().max() < 0.4


def test_one_answer_in_any_unit_and_single_films_speak_only_for_themselves(film, saved):
    def run(*units):
        paths = []
        for alpha, (space, size, time, dt) in zip((1, 0.5), units, strict=True):
            table = film(alpha, 60, size=size).eval(f"frame = frame * {dt}")
            table.columns = ["track", f"time ({time})", f"x ({space})", f"y ({space})"]
            paths.append(saved(f"{alpha}.csv", table))
        return anodiff.analyze(paths, noise=0)

    large, small = ("um", 1, "s", 0.01), ("nm", 1000, "ms", 10)
    first = run(large, large)
    assert "the films differ" in str(first) and "one movie" in " ".join(str(first).split())
    for other in (run(small, small), run(large, small)):
        pd.testing.assert_frame_equal(other.differences, first.differences, rtol=2e-3)
    digest = hashlib.sha256(Path("1.csv").read_bytes()).hexdigest()
    assert other._results()["inputs"][0]["sha256"] == digest
    apart = run(large, ("px", 1, "s", 0.01))
    assert apart.comparisons.quantity.tolist() == ["alpha"] and "units_differ" in [
        *apart.findings.code
    ]


def cage(rng, n_tracks, n_points, radius=1.0):
    """Film particles in a harmonic trap that they explore in five frames."""
    tracks, kept = rng.normal(size=(n_tracks, n_points, 2)), np.exp(-1 / 5)
    for k in range(1, n_points):
        tracks[:, k] = kept * tracks[:, k - 1] + np.sqrt(1 - kept**2) * tracks[:, k]
    return radius / np.sqrt(2) * tracks


def test_the_same_motion_in_tracks_of_other_lengths_does_not_differ(rng):
    analysis = anodiff.analyze({"short": cage(rng, 500, 8), "long": cage(rng, 20, 200)}, noise=0)
    assert analysis.conditions.alpha_high[1] < analysis.conditions.alpha_low[0]
    assert len(analysis.comparisons) >= 2 and not analysis.comparisons.differ.any()


def test_cages_are_compared_by_their_radii(rng):
    analysis = anodiff.analyze({"a": cage(rng, 30, 60), "b": cage(rng, 30, 60, 2)}, noise=0)
    assert analysis.differences.radius_ratio[0] == pytest.approx(2, rel=0.12)


def test_states_are_compared_by_their_shares(rng):
    def switching(share):
        bound = (rng.random((100, 3)) < share).repeat(6, axis=1)[..., None]
        moved = np.cumsum(rng.normal(size=(100, 18, 2)) * np.where(bound, 0.03, 1), axis=1)
        return anodiff.observe(moved, noise=0.05, rng=rng)

    analysis = anodiff.analyze({"a": switching(0.3), "b": switching(0.7)}, exposure=0)
    pair = analysis.differences.iloc[0]
    assert pair.bound_share_difference == pytest.approx(0.4, abs=0.12)
    assert pair.unbinding_rate_ratio < 1 < pair.binding_rate_ratio


def test_a_faster_camera_is_thinned_to_the_slowers_frames(film, saved):
    saved("slow.csv", film(0.6, 40, 20, seed=1, size=2**0.3)), saved("fast.csv", film(0.6, 40, 39))
    Path("sheet.csv").write_text("file,condition,dt\nslow.csv,a,0.2\nfast.csv,b,0.1\n")
    analysis = anodiff.analyze(samples="sheet.csv", noise=0, exposure=0)
    assert analysis.replicates.points_used.eq(800).all() and not analysis.comparisons.differ.any()
    assert analysis.differences.diffusivity_ratio[0] == pytest.approx(1, abs=0.15)


def test_pieces_are_whole_and_of_one_length():
    tracks = as_tracks([np.arange(n, dtype=float)[:, None] for n in (4, 5, 17)])
    pieces = on_scale(tracks, Scale(2, 3, 2, "frame")).tracks.split_at_cuts()[0]
    assert pieces.positions.reshape(-1, 3).tolist() == [
        [0, 2, 4],
        [0, 2, 4],
        [6, 8, 10],
        [12, 14, 16],
    ]


def test_one_day_and_a_film_that_is_too_small_are_pointed_out(film):
    sizes = [("a", 30), ("a", 30), ("a", 1), ("b", 30), ("b", 30)]
    parts = [
        film(n_tracks=n, seed=k, drug=name, day=1, cell=k) for k, (name, n) in enumerate(sizes)
    ]
    analysis = anodiff.analyze(pd.concat(parts), condition="drug", replicates=["day", "cell"])
    assert analysis.comparisons.n_first[0] == 2 and "one day" in analysis.comparisons.note[0]
    assert "few_steps" in [*analysis.findings.code]


def test_ageing_tracks_get_one_verdict_in_the_table_and_the_words():
    analysis = anodiff.analyze(anodiff.simulate("sbm", 0.5, 100, n_tracks=40, dim=2, rng=0))
    assert analysis.conditions.verdict[0] == "subdiffusive" and "subdiffusive" in str(analysis)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"pixelsize": 0.1}, TypeError),
        ({"clean": ["drfit"]}, ValueError),
        ({"frames": 100}, ValueError),
        ({"min_length": 2.5}, TypeError),
        ({"focal_depth": -1}, ValueError),
        ({"samples": "sheet.csv"}, ValueError),
        ({"sheet": "Day2"}, ValueError),
    ],
)
def test_a_bad_or_unknown_option_is_an_error(film, options, error):
    with pytest.raises(error):
        anodiff.analyze(film(), **options)


@pytest.mark.parametrize(("noises", "shared"), [([0.3] * 6, True), ([0, 0.8] * 3, False)])
def test_small_films_share_a_camera_only_if_it_suits_them(rng, noises, shared):
    tracks = anodiff.simulate("fbm", 0.8, 19, n_tracks=240, dim=2, rng=rng).reshape(6, 40, 20, 2)
    films = [anodiff.observe(t, noise=n, rng=rng) for t, n in zip(tracks, noises, strict=True)]
    alphas = anodiff.analyze({"a": films}, exposure=0).replicates.query("quantity == 'alpha'")
    assert alphas.shared_error.between(0.015, 0.045).all() == shared
    assert ((alphas.high - alphas.low).mean() < 0.2) == shared
    assert alphas.value.mean() == pytest.approx(0.8, abs=0.1)


def test_particles_that_stand_still_are_less_mobile_and_have_no_exponent(rng):
    still = rng.normal(0, 0.2, (3, 20, 15, 2))
    moving = still + rng.normal(size=still.shape).cumsum(axis=2)
    (row,) = anodiff.analyze({"still": [*still], "moving": [*moving]}).comparisons.itertuples()
    assert row.quantity == "mobility" and row.low > 1
