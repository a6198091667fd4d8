"""A program that follows the documents of release 0.1.0 keeps working.

Arguments and columns may be added, but only after those that were released.
"""

import inspect

import numpy as np
import pandas as pd
import pytest

import anodiff

FIT = "alpha alpha_low alpha_high diffusivity diffusivity_low diffusivity_high noise"
CHANCES = "model p_attm p_ctrw p_fbm p_lw p_sbm"
VERDICTS = {
    "subdiffusive",
    "superdiffusive",
    "consistent with Brownian",
    "no single exponent",
    "undecided",
}
# Each call's arguments. Those before the star may be given by place.
ARGUMENTS = """
analyze sources * dt pixel_size noise exposure columns decimal sheet
classify tracks * exposure
classify_spectral tracks
data_path name
hurst_least_squares steps * variance max_lag
hurst_naive steps * variance
hurst_network steps * variance max_lag
remove_drift tracks
fit_fbm tracks * dt noise exposure drift
exponent_by_scale tracks * dt noise exposure
pool_fbm tracks * dt noise exposure
hurst_density steps * variance drift
hurst_interval steps * variance drift
hurst_posterior steps * variance drift
network_record name
read_tracks path * columns dt decimal sheet
benchmark_tracks n_tracks * dim balance n_points noise rng
observe tracks * noise exposure missing substeps rng
fgn hurst n_steps * n_tracks method rng
impostor_tracks kind n_steps * n_tracks dim alpha rng
simulate model alpha n_steps * n_tracks dim rng
sample_acvf steps n_lags
bicoherence series * segment
bispectrum series * segment
mean_bispectrum series
ensemble_msd tracks lags
ergodicity_breaking tracks lags
msd_exponent tracks * max_lag
pooled_msd tracks lags
time_averaged_msd tracks lags
music_kurtosis series * order n_signal n_fft
music_pseudospectrum series * order n_signal n_fft
spectral_features tracks
acvf_examples n_tracks * lengths n_lags rng
monte_carlo estimators n_tracks * lengths rng
indicator_grid indicators n_draws * sigma_is rng
compare_models grid indicator
separation grid indicator
score_classifier method n_tracks * rng
check_answer what answer expected * within
mark_mystery seed answers n_tracks
mystery_tracks seed n_tracks
fgn_acvf hurst n_lags * exposure
plots.shades n
plots.band ax x mean error
plots.mean_band ax groups
plots.log_axis ax ticks label
plots.confusion ax truth answers
plots.flipbook figure draw values label alt
plots.plus_minus groups digits
"""


def starts_with(table, columns):
    return list(table)[: len(columns.split())] == columns.split()


@pytest.fixture(scope="module")
def tracks():
    return anodiff.simulate("fbm", 0.5, 60, n_tracks=40, dim=2, rng=0)


@pytest.fixture(scope="module")
def analysis(tracks):
    free = anodiff.simulate("fbm", 1.0, 60, n_tracks=40, dim=2, rng=1)
    return anodiff.analyze({"gel": tracks, "water": free}, dt=0.01, noise=0, exposure=0)


@pytest.mark.parametrize("line", ARGUMENTS.strip().splitlines(), ids=lambda line: line.split()[0])
def test_every_call_takes_its_released_arguments(line):
    (name, *by_place), by_name = (part.split() for part in line.partition("*")[::2])
    track_index = anodiff.plots if name.startswith("plots.") else anodiff
    parameters = inspect.signature(getattr(track_index, name.removeprefix("plots."))).parameters
    positional = [p.name for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert positional[: len(by_place)] == by_place and set(by_name) <= set(parameters)
    added = [p for p in parameters.values() if p.name not in by_place + by_name]
    assert all(p.default is not p.empty or p.kind is p.VAR_KEYWORD for p in added)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("fit_fbm", f"track n_points {FIT} note"),
        ("pool_fbm", f"n_tracks n_points {FIT} verdict note"),
        ("exponent_by_scale", f"scale n_steps {FIT} exposure mixed"),
        ("classify", f"track n_points {CHANCES} alpha alpha_low alpha_high note"),
        ("classify_spectral", f"track n_points {CHANCES} note"),
        ("remove_drift", "track frame x y"),
    ],
)
def test_tables_start_with_their_released_columns(name, columns, tracks):
    table = getattr(anodiff, name)(tracks[:10])
    assert starts_with(table, columns) and table.index.equals(pd.RangeIndex(len(table)))
    kinds = dict.fromkeys(["track", "frame", "scale", "n_tracks", "n_points", "n_steps"], "i")
    kinds |= dict.fromkeys(["model", "verdict", "note"], "O") | {"mixed": "b"}
    assert all(table[column].dtype.kind == kinds.get(column, "f") for column in columns.split())


def test_the_readme_program_runs():
    tracks = anodiff.read_tracks(anodiff.data_path("saspt_sample"))
    assert list(tracks) == ["track", "frame", "x", "y"]
    assert {"format", "dt", "space_unit", "time_unit", "dropped", "n_cut"} <= set(tracks.attrs)
    tracks = tracks[:3000]
    assert anodiff.pool_fbm(tracks).verdict[0] in VERDICTS
    sizes = tracks.groupby("track").size()
    # A column that is always empty would make `dropna` drop every row.
    assert 0 < len(anodiff.fit_fbm(tracks).dropna()) <= (sizes >= 5).sum()
    assert 0 < len(anodiff.classify(tracks).dropna()) <= (sizes >= 10).sum()


def test_a_files_interval_is_used_in_its_own_unit(tracks, tmp_path):
    table = anodiff.remove_drift(tracks[:3])
    table.assign(time_ms=10 * table.frame).to_csv(tmp_path / "spots.csv", index=False)
    plain = anodiff.fit_fbm(table, dt=10).diffusivity
    for dt in (None, 10):
        read = anodiff.read_tracks(tmp_path / "spots.csv", dt=dt)
        assert (read.attrs["dt"], read.attrs["time_unit"]) == (10, "ms")
        assert np.allclose(anodiff.fit_fbm(read).diffusivity, plain)


def test_a_trackpy_table_comes_back_with_a_track_column(tracks):
    table = anodiff.remove_drift(tracks).rename(columns={"track": "particle"})
    still = anodiff.remove_drift(table.assign(x=table.x + table.frame))
    assert still.track.equals(table.particle)
    assert still.attrs["drift_speed"] == pytest.approx(1, rel=0.05)


def test_an_analysis_has_its_released_tables(analysis):
    assert starts_with(analysis.conditions, f"condition n_tracks n_points {FIT} verdict note")
    assert starts_with(analysis.scales, f"condition scale n_steps {FIT} exposure mixed")
    assert starts_with(
        analysis.differences,
        "first second alpha_difference alpha_difference_low alpha_difference_high "
        "diffusivity_ratio diffusivity_ratio_low diffusivity_ratio_high",
    )
    assert "diffusivity_unit" in analysis.conditions and "diffusivity_unit" in analysis.scales
    assert analysis.conditions.verdict.tolist() == ["subdiffusive", "consistent with Brownian"]
    assert analysis.differences.alpha_difference_low[0] > 0
    assert "the motion is subdiffusive" in " ".join(str(analysis).split())


def test_saving_writes_the_released_files(analysis, tmp_path):
    analysis.save(tmp_path)
    assert (tmp_path / "summary.png").exists()
    assert starts_with(
        pd.read_csv(tmp_path / "tracks.csv"),
        f"condition track n_points {FIT} note {CHANCES} "
        "model_alpha model_alpha_low model_alpha_high model_note diffusivity_unit",
    )


@pytest.mark.parametrize(
    ("model", "alpha", "end"),
    [
        ("attm", 0.6, [-2.31345, -4.375607]),
        ("ctrw", 0.8, [-8.763128, -2.323295]),
        ("fbm", 0.6, [0.91455, 2.600148]),
        ("lw", 1.5, [-0.348986, -38.060087]),
        ("sbm", 1.4, [-31.382864, -7.414281]),
    ],
)
def test_a_seed_gives_the_released_track(model, alpha, end):
    assert anodiff.simulate(model, alpha, 50, dim=2, rng=7)[0, -1] == pytest.approx(end, abs=1e-6)
