"""`analyze` from end to end, for particles. test_experiments.py has the other kinds."""

import hashlib
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import anodiff
from anodiff.fit import motion as motion_module
from anodiff.report import output

RELEASED_COLUMNS = """condition track n_points alpha alpha_low alpha_high diffusivity
diffusivity_low diffusivity_high noise note model p_attm p_ctrw p_fbm p_lw p_sbm model_alpha
model_alpha_low model_alpha_high model_note diffusivity_unit"""
AWKWARD_NAME = r"_<b>$\x$ 细胞"


def shown(table):
    return table[table["shown"]].set_index("quantity")


@pytest.fixture(scope="module")
def experiment(fbm_table):
    """Two conditions of three days and two cells, whose exponents are 1 and 0.4."""
    movies = []
    for alpha, name in ((1, "=1"), (0.4, AWKWARD_NAME)):
        for day in "xyz":
            for cell in "12":
                number = len(movies)
                table = fbm_table(alpha, seed=number, drug=name, day=day, cell=cell, mass=number)
                movies.append(table.assign(alpha=-number))
    options = {"dt": 0.5, "pixel_size": 0.1, "noise": 0, "exposure": 0}
    return anodiff.analyze(
        pd.concat(movies), condition="drug", replicates=["day", "cell"], **options
    )


def test_an_experiment_is_compared_by_its_days(experiment):
    alpha, diffusivity = shown(experiment.comparisons).itertuples()
    assert (alpha.level, alpha.n_first, alpha.differ, alpha.note) == ("day", 3, True, "")
    assert alpha.value == pytest.approx(-0.6, abs=0.08)
    assert diffusivity.value == pytest.approx(4**-0.6, rel=0.15)
    assert (diffusivity.unit, diffusivity.at) == ("µm^2/s", "2 s")

    assert experiment.conditions.diffusivity[0] == pytest.approx(0.01, rel=0.1)
    assert experiment.conditions.verdict.tolist() == ["consistent with Brownian", "subdiffusive"]
    assert AWKWARD_NAME in str(experiment)


def test_the_p_values_are_those_of_a_paired_t_test_on_the_daily_means(experiment):
    for quantity, transform in (("alpha", np.asarray), ("effective_diffusivity", np.log)):
        by_movie = shown(experiment.replicates).loc[quantity, "value"].to_numpy()
        first, second = transform(by_movie).reshape(2, 3, 2).mean(axis=2)
        expected = 2 * stats.ttest_rel(second, first).pvalue
        assert shown(experiment.comparisons).loc[quantity, "p_value"] == pytest.approx(expected)


def test_the_msd_repeats_the_effective_diffusion_coefficient(experiment):
    means = experiment.means.query("condition == '=1'").set_index("quantity")
    assert means.loc["effective_diffusivity", "value"] == pytest.approx(0.01, rel=0.1)
    assert means.loc["mobility", "value"] == pytest.approx(2 * 4 * 0.1**2, rel=0.1)
    assert means.loc["mobility", "unit"] == "µm² in 2D at 2 s"

    high = shown(experiment.comparisons).loc["effective_diffusivity", "high"]
    assert experiment.differences.diffusivity_ratio_high[0] == pytest.approx(high)


def test_the_table_of_tracks_keeps_its_columns_and_gains_the_users(experiment):
    tracks = experiment.tracks
    assert list(tracks)[:22] == RELEASED_COLUMNS.split() and len(tracks) == 360
    own_columns = ["track", "day", "cell", "mass", "input_alpha"]
    assert tracks.loc[35, own_columns].tolist() == [5, "x", "2", 1, -1]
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
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert all(link.startswith(("data:", "#")) for link in links)
    for name in (path.stem for path in written if path.suffix == ".svg"):
        assert AWKWARD_NAME in ElementTree.fromstring(files[f"figures/{name}.svg"]).itertext()
        assert b"/FontFile2" in files[f"figures/{name}.pdf"]

    assert pd.read_csv("out/tracks.csv").condition[0] == "'=1"
    results = json.loads(files["results.json"], parse_constant=pytest.fail)
    assert results["comparisons"][0]["low"] == experiment.comparisons.low[0]
    assert results["options"]["pixel_size"] == 0.1 and len(results["replicates"]) == 36
    assert [level["n"] for level in results["levels"]] == [3, 6, 3, 6]

    msd = pd.read_csv("out/figures/msd.csv").query("lag == 1")
    for column in ("msd", "fit"):
        assert msd[column].tolist() == pytest.approx([0.04, 0.02 * 2**0.4], rel=0.1)
    steps = pd.read_csv("out/figures/steps.csv").head(30)
    rayleigh = steps.length / 0.01 * np.exp(-(steps.length**2) / 0.02)
    assert np.abs(steps[["density", "model"]].sub(rayleigh, axis=0)).mean().max() < 0.4


def test_one_answer_in_any_unit_and_single_movies_speak_only_for_themselves(fbm_table, saved):
    def analyze_in(*units):
        paths = []
        for alpha, (space, size, time, dt) in zip((1, 0.5), units, strict=True):
            table = fbm_table(alpha, 60, size=size).eval(f"frame = frame * {dt}")
            table.columns = ["track", f"time ({time})", f"x ({space})", f"y ({space})"]
            paths.append(saved(f"{alpha}.csv", table))
        return anodiff.analyze(paths, noise=0)

    large = ("um", 1, "s", 0.01)
    small = ("nm", 1000, "ms", 10)
    first = analyze_in(large, large)
    assert first.comparisons.differ.all() and "one movie" in " ".join(str(first).split())
    for other in (analyze_in(small, small), analyze_in(large, small)):
        pd.testing.assert_frame_equal(other.differences, first.differences, rtol=2e-3)
    digest = hashlib.sha256(Path("1.csv").read_bytes()).hexdigest()
    assert other._numbers.inputs[0]["sha256"] == digest

    unlike = analyze_in(large, ("px", 1, "s", 0.01))
    assert unlike.comparisons.quantity.tolist() == ["alpha"]
    assert "units_differ" in set(unlike.findings.code)


def trapped(rng, n_tracks, n_points, radius=1.0):
    """Simulate particles in a harmonic trap that they explore in five frames."""
    tracks = rng.normal(size=(n_tracks, n_points, 2))
    correlation = np.exp(-1 / 5)
    for frame in range(1, n_points):
        innovation = np.sqrt(1 - correlation**2) * tracks[:, frame]
        tracks[:, frame] = correlation * tracks[:, frame - 1] + innovation
    return radius / np.sqrt(2) * tracks


@pytest.mark.parametrize("motion", [None, "fbm"])
def test_the_same_motion_in_tracks_of_other_lengths_does_not_differ(rng, motion):
    tracks = {"short": trapped(rng, 500, 8), "long": trapped(rng, 20, 200)}
    analysis = anodiff.analyze(tracks, noise=0, motion=motion)
    assert analysis.conditions.alpha_high[1] < analysis.conditions.alpha_low[0]
    assert analysis.comparisons.shown.sum() >= 2 and not analysis.comparisons.differ.any()


def test_traps_are_compared_by_their_radii_and_have_no_exponent(rng):
    analysis = anodiff.analyze({"a": trapped(rng, 30, 60), "b": trapped(rng, 30, 60, 2)}, noise=0)
    assert analysis.differences.radius_ratio[0] == pytest.approx(2, rel=0.12)
    assert "alpha" not in set(analysis.means.quantity)


def test_a_faster_camera_is_thinned_to_the_frames_of_the_slower(fbm_table, saved):
    saved("slow.csv", fbm_table(0.6, 40, 20, seed=1, size=2**0.3))
    saved("fast.csv", pd.concat([fbm_table(0.6, 40, 39), fbm_table(0.6, 1, 9, 2, track=99)]))
    Path("sheet.csv").write_text("file,condition,fps\nslow.csv,a,5\nfast.csv,b,10\n")
    analysis = anodiff.analyze(samples="sheet.csv", noise=0, exposure=0)

    assert analysis.replicates.points_used.eq(800).all() and not analysis.comparisons.differ.any()
    assert analysis.differences.diffusivity_ratio[0] == pytest.approx(1, abs=0.15)
    assert analysis.exclusions.iloc[:, :3].to_numpy().tolist() == [["b", "shorter_than_piece", 1]]


def test_a_sheets_pixel_sizes_and_exposures_are_used(fbm_table, saved):
    saved("a.csv", fbm_table(size=1))
    saved("b.csv", fbm_table(size=2))
    sheet = "file,condition,um_per_px,dt,exposure\na.csv,a,0.2,10 ms,0\nb.csv,b,0.1,10 ms,0 ms\n"
    Path("sheet.csv").write_text(sheet)
    analysis = anodiff.analyze(samples="sheet.csv")
    assert analysis.differences.diffusivity_ratio[0] == pytest.approx(1, abs=0.01)
    assert analysis.conditions.exposure.tolist() == [0, 0]
    with pytest.raises(ValueError, match="gives every file its own"):
        anodiff.analyze(samples="sheet.csv", dt=0.5)


def test_one_day_and_a_movie_that_is_too_small_are_pointed_out(fbm_table):
    sizes = [("a", 30), ("a", 30), ("a", 1), ("b", 30), ("b", 30)]
    movies = []
    for cell, (name, n_tracks) in enumerate(sizes):
        movies.append(fbm_table(n_tracks=n_tracks, seed=cell, drug=name, day=1, cell=cell))
    analysis = anodiff.analyze(pd.concat(movies), condition="drug", replicates=["day", "cell"])
    assert analysis.comparisons.n_first[0] == 2 and "one day" in analysis.comparisons.note[0]
    assert "few_steps" in set(analysis.findings.code)
    assert analysis.exclusions.reason.tolist() == ["small_movie"]


def test_every_track_is_either_used_or_counted_under_one_reason(fbm_table):
    table = fbm_table(n_tracks=40)
    table = table.query("not (track < 2 and frame > 0)")  # only before the first frame used
    table = table.query("not (2 <= track < 5 and frame > 1)")  # one point is left
    table = table.query("not (5 <= track < 9 and frame > 2)")  # two points are left
    table.loc[table.track == 9, ["x", "y"]] = [3.0, 4.0]
    analysis = anodiff.analyze(table, frames=(1, None), min_length=2, motion="fbm", clean=False)

    counts = analysis.exclusions.set_index("reason").n_tracks.to_dict()
    assert counts == {"outside_frames": 2, "below_min_length": 3, "too_short": 4, "never_moves": 1}
    assert analysis.conditions.loc[0, ["n_given", "n_used"]].tolist() == [40, 30]


@pytest.mark.parametrize(("lag", "expected_lag"), [(None, 0.5), (1.2, 1.2)])
def test_the_effective_diffusion_coefficient_is_the_msd_over_four_lags(
    fbm_table, lag, expected_lag
):
    analysis = anodiff.analyze(fbm_table(0.5, 100, 30), dt=0.1, noise=0, exposure=0, lag=lag)
    row = shown(analysis.means).loc["effective_diffusivity"]
    true_msd = 2 * (expected_lag / 0.1) ** 0.5
    assert row["at"] == f"{expected_lag} s"
    assert row["value"] == pytest.approx(true_msd / (4 * expected_lag), rel=0.08)


def test_a_single_movie_is_fitted_once_and_has_one_exponent(fbm_table, monkeypatch):
    fits = []
    fit_gaussian = motion_module.fit_gaussian

    def counting(tracks, motion, camera):
        fits.append((motion, len(tracks.tracks.frames)))
        return fit_gaussian(tracks, motion, camera)

    monkeypatch.setattr(motion_module, "fit_gaussian", counting)
    analysis = anodiff.analyze(fbm_table(0.5, 60))
    assert fits.count(("fbm", 60 * 12)) == 1  # the exponent by time scale fits fewer points

    in_means = shown(analysis.means).loc["alpha", ["value", "low", "high"]]
    in_conditions = analysis.conditions.loc[0, ["alpha", "alpha_low", "alpha_high"]]
    assert in_means.tolist() == pytest.approx(in_conditions.tolist())


def test_ageing_tracks_get_one_verdict_and_the_exponent_that_goes_with_it():
    analysis = anodiff.analyze(anodiff.simulate("sbm", 0.5, 100, n_tracks=40, dim=2, rng=0))
    assert analysis.conditions.verdict[0] == "subdiffusive" and "subdiffusive" in str(analysis)
    assert shown(analysis.means).loc["alpha", "value"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"pixelsize": 0.1}, TypeError, "pixelsize"),
        ({"clean": ["drfit"]}, ValueError, "drfit"),
        ({"frames": 100}, ValueError, "start, stop"),
        ({"min_length": 2.5}, TypeError, "whole number"),
        ({"focal_depth": -1}, ValueError, "positive"),
        ({"samples": "sheet.csv"}, ValueError, "no other files"),
        ({"sheet": "Day2"}, ValueError, "applies to files"),
        ({"focal_depth": 1, "motion": "fbm"}, ValueError, "mixture of states"),
        ({"pixel_size": 1, "z_size": 1}, ValueError, "no z"),
        ({"temperature": 300}, ValueError, "without bead_radius"),
        ({"bead_radius": 1, "temperature": 25}, ValueError, "kelvin"),
        ({"bead_radius": 1}, ValueError, "time between frames"),
        ({"bleaching_control": "h2b.csv"}, ValueError, "without residence"),
        ({"residence": True, "lag": 1}, ValueError, "does not go with"),
        ({"residence": True, "pairs": True}, ValueError, "does not go with"),
        ({"lag": 1}, ValueError, "time between frames is unknown"),
        ({"lag": 0.01, "dt": 0.1}, ValueError, "from 0.1 to 1.1 s"),
        ({"lag": 5, "dt": 0.1}, ValueError, "from 0.1 to 1.1 s"),
    ],
)
def test_an_option_that_is_bad_or_would_be_ignored_is_refused(fbm_table, options, error, words):
    with pytest.raises(error, match=words):
        anodiff.analyze(fbm_table(), **options)


def test_particles_that_stand_still_are_less_mobile_and_have_no_exponent(rng):
    still = rng.normal(0, 0.2, (3, 20, 15, 2))
    moving = still + rng.normal(size=still.shape).cumsum(axis=2)
    analysis = anodiff.analyze({"still": list(still), "moving": list(moving)})
    (row,) = shown(analysis.comparisons).itertuples()
    assert row.Index == "effective_diffusivity" and row.low > 1
