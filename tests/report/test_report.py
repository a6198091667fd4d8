import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.report import figure
from anodiff.report.condition import join_tracks
from anodiff.report.panels import Painter
from anodiff.report.report import Analysis
from anodiff.report.text.facts import Experiment
from anodiff.report.text.render import Prose

NUMBER = r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"


def one_line(text):
    return " ".join(str(text).split())


def read_page(folder):
    return BeautifulSoup((Path(folder) / "report.html").read_text("utf-8"), "html.parser")


def save_and_read(analysis):
    """Return the page, after checking what holds for every report."""
    analysis.save("out")
    page = read_page("out")
    summary = str(analysis)

    assert one_line(summary).startswith(page.h1.get_text())
    assert max(len(line) for line in summary.splitlines()) <= 80
    captions = [caption.get_text() for caption in page.select("figcaption")]
    for number, caption in enumerate(captions, start=1):
        assert caption.startswith(f"Figure {number}. ")

    texts = [summary, page.main.get_text(" ")]
    for path in Path("out/figures").glob("*.svg"):
        texts += ElementTree.parse(path).getroot().itertext()
    assert not re.search(r"a\.u\.|time unit|length unit\b|\bnan\b|\bNone\b", " ".join(texts))
    return page


def figure_titles(page):
    return " ".join(title.get_text() for title in page.select("figcaption strong"))


def molecules(rng, bound_fraction, n_tracks=150):
    is_bound = rng.random((n_tracks, 1, 1)) < bound_fraction
    steps = rng.normal(size=(n_tracks, 10, 2)) * np.where(is_bound, 0.01, 1)
    starts = rng.uniform(0, 50, (n_tracks, 1, 2))
    return anodiff.observe(steps.cumsum(axis=1) + starts, noise=0.1, rng=rng)


@pytest.fixture(scope="module")
def nuclei(tmp_path_factory):
    rng = np.random.default_rng(0)
    movies = {}
    for name, bound_fraction in (("a", 0.3), ("b", 0.7)):
        movies[name] = [molecules(rng, bound_fraction) for _ in range(3)]
    analysis = anodiff.analyze(movies, dt=0.02, pixel_size=0.2, n_states=2)

    folder = tmp_path_factory.mktemp("nuclei")
    analysis.save(folder)
    return analysis, folder


def test_each_movie_gets_its_bound_fraction_and_free_diffusivity(nuclei):
    analysis, folder = nuclei
    means = analysis.means.set_index(["quantity", "condition"]).value
    assert means["bound_share"].tolist() == pytest.approx([0.3, 0.7], abs=0.06)
    assert means["free_diffusivity"].tolist() == pytest.approx([1, 1], rel=0.12)
    assert analysis.comparisons.set_index("quantity").differ[["bound_share"]].all()
    assert "unbinding_rate" not in means and (folder / "figures/jumps.pdf").exists()


def test_the_first_sentence_gives_the_direction_of_the_change(nuclei):
    analysis, _ = nuclei
    assert str(analysis).startswith("Compared with “a”, “b” shows a larger bound fraction.")

    results = analysis._numbers
    changes = analysis.comparisons
    negated = changes.assign(value=-changes.value, low=-changes.high, high=-changes.low)
    opposite = negated[changes.quantity == "bound_share"]
    mirrored = Analysis(replace(results, tables=results.tables | {"comparisons": opposite}))
    assert str(mirrored).startswith("Compared with “a”, “b” shows a smaller bound fraction.")


def test_the_table_gives_the_interval_between_replicates_and_the_p_value(nuclei):
    analysis, folder = nuclei
    row = read_page(folder).select_one("table tbody tr")
    label, *cells, p_value = [cell.get_text() for cell in row.select("th, td")]
    means = analysis.means.query("quantity == 'bound_share'")
    change = analysis.comparisons.query("quantity == 'bound_share'")

    assert label == "Bound fraction (%)"
    expected = 100 * pd.concat([means, change])[["value", "low", "high"]].to_numpy()
    shown = [list(map(float, re.findall(NUMBER, cell))) for cell in cells]
    assert shown == pytest.approx(expected, abs=0.5)
    assert float(p_value.removeprefix("< ")) == pytest.approx(change.p_value.item(), abs=0.001)
    assert all(cell in str(analysis) for cell in [*cells, p_value])


def test_every_number_in_the_text_is_in_the_results(nuclei):
    analysis, folder = nuclei
    results = json.loads((folder / "results.json").read_text())
    stored = re.findall(NUMBER, json.dumps(results))
    known = np.array([float(number.replace(",", "")) for number in stored])
    fractions = analysis.replicates.query("quantity == 'bound_share'")
    fractions = pd.concat([fractions, analysis.means, analysis.comparisons])
    fractions = fractions.query("quantity == 'bound_share'")[["value", "low", "high"]]
    percentages = 100 * fractions.to_numpy().ravel()
    # The total number of tracks, the confidence level, and the thresholds of the p values.
    allowed = (analysis.conditions.n_given.sum(), 95, 0.05, 0.001, 0.99)

    page = read_page(folder)
    page.select_one(".references").extract()
    text = page.main.get_text(" ") + str(analysis)
    text = re.sub(r", (19|20)\d\d\)|(Figure|Table) \d+", "", text)
    shown = re.findall(f"({NUMBER})( %)?", text)

    assert len(shown) > 100
    for word, percent_sign in shown:
        value = float(word.replace(",", ""))
        tolerance = 0.501 * 10.0 ** -len(word.partition(".")[2])
        candidates = 100 * known if percent_sign else np.append(known, percentages)
        assert value in allowed or np.any(abs(candidates - value) <= tolerance), word


def test_the_methods_say_what_was_done_and_nothing_else(nuclei):
    page = read_page(nuclei[1])
    methods = page.select_one("#methods").get_text()
    for done in ("All 900 trajectories", "interval was 0.02 s", "0.2 µm", "with 2 states"):
        assert done in methods
    assert "fixed in advance" in methods and "n = 3 per condition" in methods
    assert methods.count("-test") == 1 and "Welch's t-test" in methods
    assert "for 2 comparisons" in methods
    assert "drift" not in methods and "one movie" not in methods and "neural" not in methods

    assert "--focal-depth" in page.main.get_text()
    assert not page.select("details")  # what is folded would be lost in print


def test_a_named_motion_is_fitted_and_its_failure_is_said(fbm_table, saved):
    path = saved("gel.csv", fbm_table(0.4, 60))
    analysis = anodiff.analyze(Path(path).absolute(), motion="brownian", noise=0)
    page = save_and_read(analysis)

    assert analysis.parameters.name.tolist() == ["diffusivity", "noise"]
    assert "that was requested, Brownian motion, does not fit" in one_line(analysis)
    assert analysis.conditions.motion[0] == "fbm"
    assert str(Path.cwd()) not in str(page)
    with pytest.raises(ValueError, match="hindered"):
        anodiff.analyze(path, motion="hop")


def test_missing_units_and_excluded_tracks_are_each_said_once(fbm_table, saved):
    table = fbm_table(0.5, 40, 30)
    table = table[(table.track >= 10) | (table.frame < 2)]
    table.loc[table.track == 39, ["x", "y"]] = 7.0
    analysis = anodiff.analyze(saved("gel.csv", table), clean=False)
    page = save_and_read(analysis)

    left_out = "were left out: 10 had fewer than 3 points, and 1 did not move at all."
    for text in (one_line(analysis), one_line(page.main.get_text(" "))):
        assert text.count("--dt") == text.count("--pixel-size") == 1
        assert text.count("left out") == 1 and left_out in text
        assert "29 of 40 tracks" in text


@pytest.mark.parametrize("exposure", [None, 0])
def test_the_localisation_error_is_given_once(exposure, rng):
    paths = rng.normal(0, 0.05, (60, 40, 2)).cumsum(axis=1)
    tracks = {"gel": anodiff.observe(paths, noise=0.03, rng=rng)}
    analysis = anodiff.analyze(tracks, dt=0.1, length_unit="um", exposure=exposure)
    text = one_line(save_and_read(analysis).main.get_text(" "))

    (shown,) = re.findall(r"fitted localisation error .*? is (.*?)\. ", text)
    columns = ["low", "high"] if exposure is None else ["value", "low", "high"]
    expected = analysis.parameters.set_index("name").loc["noise", columns].tolist()
    numbers = re.findall(NUMBER, shown.replace("95 %", ""))
    assert list(map(float, numbers)) == pytest.approx(expected, abs=0.001)
    assert ("--exposure" in text) == (exposure is None)


def test_the_legend_of_days_has_a_title_and_reads_in_order(fbm_table):
    for day in range(4):
        Path(f"gel/day{day}").mkdir(parents=True)
        for cell in range(2):
            table = fbm_table(1, 10, 20, seed=2 * day + cell)
            table.to_csv(f"gel/day{day}/cell{cell}.csv", index=False)
    summary = anodiff.analyze("gel", motion="brownian", noise=0).figure()
    summary.draw_without_rendering()
    legend = summary.axes[0].get_legend()

    def row_and_column(text):
        box = text.get_window_extent()
        return -round(box.y0), box.x0

    in_reading_order = sorted(legend.get_texts(), key=row_and_column)
    assert [text.get_text() for text in in_reading_order] == ["day0", "day1", "day2", "day3"]
    assert legend.get_title().get_text() == "day"


def test_each_panel_is_painted_once(fbm_table, monkeypatch):
    analysis = anodiff.analyze({"gel": fbm_table()})
    painted = []
    paint = figure._paint

    def paint_and_count(panel, ax):
        painted.append(panel)
        paint(panel, ax)

    monkeypatch.setattr(figure, "_paint", paint_and_count)
    analysis.save("out")
    assert len(painted) == len({id(panel) for panel in painted}) > 4
    assert len(analysis.figure().axes) == 4


def test_the_maps_of_two_conditions_share_a_colour_scale(nuclei):
    maps = []
    for name, size in (("a", 1), ("b", 3)):
        tracks = size * anodiff.simulate("fbm", 1, 50, n_tracks=50, dim=2, rng=0)
        maps.append(anodiff.diffusivity_map(tracks).assign(condition=name))
    table = pd.concat(maps, ignore_index=True).assign(length_unit="µm", time_unit="s")

    limits = []
    for panel in Painter(nuclei[0]._numbers).panels("map", table):
        ax = Figure().subplots()
        panel.paint(ax)
        limits.append(ax.collections[0].get_clim())
    assert limits[0] == limits[1] and limits[0][1] >= table.diffusivity.max()


def test_residence_times_get_survival_curves(rng):
    def movie(mean_frames):
        lengths = 2 + rng.exponential(mean_frames, 150).astype(int)
        return [rng.normal(size=(length, 2)) for length in lengths]

    analysis = anodiff.analyze(
        {"wt": movie(8)}, dt=0.5, residence=True, bleaching_control=movie(30)
    )
    page = save_and_read(analysis)
    assert page.h1.get_text().startswith("Molecules stay bound for an average of")
    assert figure_titles(page) == "Figure 1. Survival curves."
    assert "bleaching control" in page.figcaption.get_text()
    bleaching_time = re.search(f"1/kb, was ({NUMBER}) s", page.select_one("#methods").get_text())
    assert float(bleaching_time[1]) == pytest.approx(15, rel=0.2)

    page = save_and_read(anodiff.analyze({"wt": movie(8)}, dt=0.5, residence=True))
    assert page.h1.get_text().startswith("Molecules stay bound for at least")
    assert "control" not in page.figcaption.get_text()


def test_beads_get_their_moduli_against_frequency(fbm_table):
    tracks = {"gel": fbm_table(0.2, 10, 100, size=0.02)}
    options = {"dt": 0.02, "length_unit": "um", "noise": 0, "exposure": 0}
    page = save_and_read(anodiff.analyze(tracks, bead_radius=0.5, **options))
    assert "more elastic than viscous" in page.h1.get_text()
    assert "G″ against frequency" in figure_titles(page)


def test_motors_get_histograms_of_their_runs(rng):
    directions = np.exp(2j * np.pi * rng.random(40))
    tracks = []
    for direction, length in zip(directions, rng.integers(10, 40, 40), strict=True):
        path = direction * np.arange(length)
        tracks.append(np.column_stack([path.real, path.imag]) + rng.normal(0, 0.1, (length, 2)))
    page = save_and_read(anodiff.analyze({"motor": tracks}, motion="directed"))

    assert "directed runs" in page.h1.get_text()
    assert "speeds and lengths of individual runs" in figure_titles(page)
    histograms = pd.read_csv("out/figures/runs.csv")
    assert histograms.groupby("quantity").n_runs.sum().to_dict() == {"run_length": 40, "speed": 40}


def test_crawling_cells_are_described_in_minutes(fbm_table):
    analysis = anodiff.analyze({"cells": fbm_table(1.5, 20, 30, size=3)}, dt=300, length_unit="um")
    page = save_and_read(analysis)
    speed = analysis.means.query("quantity == 'path_speed'").value.item()
    shown = re.search(f"({NUMBER}) µm/min", page.h1.get_text())
    assert float(shown[1]) == pytest.approx(60 * speed, rel=0.02)


def test_an_open_question_is_called_open():
    analysis = anodiff.analyze(anodiff.data_path("telomeres"))
    results = analysis._numbers
    (condition,) = results.conditions
    probabilities = dict.fromkeys(condition.identification.probabilities, 0.0)
    undecided = replace(
        condition.identification,
        motion="undecided",
        verdict="undecided",
        p_anomalous=0.31,
        probabilities=probabilities | {"fbm": 0.31, "hindered": 0.55},
    )
    conditions = [replace(condition, identification=undecided)]
    text = one_line(Analysis(replace(results, conditions=conditions)))

    assert text.startswith("These tracks cannot show whether the motion is anomalous.")
    assert "slowed by barriers (hindered diffusion, probability 55 %), or anomalous" in text
    methods = Prose(Experiment(replace(results, conditions=conditions))).methods
    assert "not distinguish between hindered diffusion and fractional Brownian motion" in methods
    assert "most probable" not in methods


def test_many_conditions_are_compared_with_the_first(fbm_table):
    movies = {}
    for index, (name, size) in enumerate((("a", 1), ("b", 1), ("c", 0.2), ("d", 0.1))):
        movies[name] = [fbm_table(size=size, seed=3 * index + seed) for seed in range(3)]
    page = save_and_read(anodiff.analyze(movies, dt=1, motion="brownian", noise=0))

    assert page.h1.get_text() == "Compared with “a”, “c” and “d” show slower diffusion."
    assert "From b to c" in page.main.get_text()


def test_the_summary_says_how_many_conditions_it_leaves_to_the_report(fbm_table):
    movies = {f"dose {index}": fbm_table(seed=index) for index in range(7)}
    analysis = anodiff.analyze(movies, dt=1, motion="brownian", noise=0)

    assert "The report has 3 more conditions." in one_line(analysis)


def test_tracks_that_are_too_short_give_no_result():
    page = save_and_read(anodiff.analyze({"brief": np.arange(12.0).reshape(3, 2, 2) ** 2}))
    assert page.h1.get_text().startswith("Nothing could be measured")
    assert not page.select("figure, table.results")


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


def test_one_movie_gets_the_very_answer_of_identify():
    path = anodiff.data_path("telomeres")
    found, analysis = anodiff.identify(anodiff.read_tracks(path)), anodiff.analyze(path)
    assert analysis.conditions.p_anomalous[0] == found.p_anomalous
    assert analysis.parameters.value.tolist() == found.parameters.value.tolist()
