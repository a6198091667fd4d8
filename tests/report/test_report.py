import json
import re
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.report.condition import join_tracks

NUMBER = r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"


def molecules(rng, bound, n_tracks=150):
    still = rng.random((n_tracks, 1, 1)) < bound
    moved = np.cumsum(rng.normal(size=(n_tracks, 10, 2)) * np.where(still, 0.01, 1), axis=1)
    return anodiff.observe(moved + rng.uniform(0, 50, (n_tracks, 1, 2)), noise=0.1, rng=rng)


@pytest.fixture(scope="module")
def nuclei(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("nuclei")
    films = {name: [molecules(rng, p) for _ in "xyz"] for name, p in (("a", 0.3), ("b", 0.7))}
    analysis = anodiff.analyze(films, dt=0.02, pixel_size=0.2, n_states=2)
    analysis.save(folder)
    return analysis, folder, BeautifulSoup((folder / "report.html").read_text(), "html.parser")


def test_each_film_gets_its_bound_fraction_and_free_diffusivity(nuclei):
    analysis, folder, _ = nuclei
    means = analysis.means.set_index(["quantity", "condition"]).value
    assert means["bound_share"].tolist() == pytest.approx([0.3, 0.7], abs=0.06)
    assert means["free_diffusivity"].tolist() == pytest.approx([1, 1], rel=0.12)
    assert analysis.comparisons.set_index("quantity").differ[["bound_share"]].all()
    assert "unbinding_rate" not in means and (folder / "figures/jumps.pdf").exists()


def test_every_number_in_the_text_is_in_the_results(nuclei):
    analysis, folder, page = nuclei
    stored = re.findall(NUMBER, json.dumps(json.loads((folder / "results.json").read_text())))
    known = np.array([float(number.replace(",", "")) for number in stored])
    sums = len(analysis.comparisons), 95  # the rows of a table, and the level of the intervals
    for references in page.select("ul.small, style"):
        references.extract()
    text = re.sub(r"\b(19|20)\d\d\)", "", page.get_text(" ")) + str(analysis)  # years of papers
    shown = re.findall(f"({NUMBER})( %)?", text)
    assert len(shown) > 200
    for word, percent in shown:
        value, digits = float(word.replace(",", "")), len(word.partition(".")[2])
        reach = 0.501 * 10.0**-digits if "e" not in word else value / 100
        assert value in sums or (abs(known * (100 if percent else 1) - value) <= reach).any(), word


def test_the_methods_say_what_was_done_and_nothing_else(nuclei):
    methods = " ".join(nuclei[2].get_text().partition("Methods")[2].split())
    for done in ("450 tracks from 3 films (a)", "0.02 s apart", "0.2 µm", "hidden Markov model"):
        assert done in methods
    assert "fixed at 2" in methods and "n = 3 (a), 3 (b)" in methods and "t tests" in methods
    assert "drift" not in methods and "one film each" not in methods
    assert not nuclei[2].select("details")  # what is folded would be lost in print


def test_a_named_motion_is_fitted_and_its_failure_is_said(fbm_table, saved):
    path = saved("gel.csv", fbm_table(0.4, 60))
    analysis = anodiff.analyze(Path(path).absolute(), motion="brownian", noise=0)
    analysis.save("out")
    assert analysis.parameters.name.tolist() == ["diffusivity", "noise"]
    assert "as asked for, does not fit" in " ".join(str(analysis).split())
    assert analysis.conditions.motion[0] == "fbm"
    assert str(Path.cwd()) not in Path("out/report.html").read_text()
    with pytest.raises(ValueError, match="hindered"):
        anodiff.analyze(path, motion="hop")


def test_speeds_and_paths_are_compared(rng):
    def motors(speed):
        steps = rng.normal(0, 0.1, (30, 30, 2)) + [speed, 0] * rng.lognormal(0, 0.2, (30, 1, 1))
        return steps.cumsum(axis=1) + rng.uniform(0, 500, (30, 1, 2))

    analysis = anodiff.analyze({s: [motors(s) for _ in "xyz"] for s in (1, 2)})
    pair, paths = analysis.differences.iloc[0], analysis.path_comparisons.set_index("quantity")
    assert (pair.speed_ratio, paths.value["path_speed"]) == pytest.approx((2, 2), rel=0.15)
    assert pair.drift_speed_difference == pytest.approx(1, abs=0.2)
    assert analysis.tracks.straightness.min() > 0.9


def test_short_tracks_at_two_frame_rates_are_compared_by_their_d(rng, saved, fbm_table):
    for name, size in (("fast", 0.1), ("slow", 0.1 * 5**0.5)):
        saved(f"{name}.csv", fbm_table(1, 400, 8, size=size, seed=rng))
    Path("sheet.csv").write_text("file,condition,dt\nfast.csv,a,0.01\nslow.csv,b,0.05\n")
    analysis = anodiff.analyze(samples="sheet.csv", motion="brownian")
    assert analysis.differences.diffusivity_ratio[0] == pytest.approx(1, abs=0.15)
    assert "no clear difference" in str(analysis)


def test_pooling_remembers_where_tracks_were_cut(rng):
    tracks = rng.normal(size=(40, 40, 2)).cumsum(axis=1)
    tracks[:5, 20:] += 300
    joined = join_tracks([prepare(tracks), prepare(tracks[5:])])
    assert joined.cuts.sum() == 5 and np.abs(joined.steps[joined.links > 0]).max() < 10


def test_one_film_gets_the_very_answer_of_identify():
    path = anodiff.data_path("telomeres")
    found, analysis = anodiff.identify(anodiff.read_tracks(path)), anodiff.analyze(path)
    assert analysis.conditions.p_anomalous[0] == found.p_anomalous
    assert analysis.parameters.value.tolist() == found.parameters.value.tolist()
