"""Each kind of experiment gets the quantities that suit it, with the right values."""

import numpy as np
import pandas as pd
import pytest
from scipy.constants import Boltzmann

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.report import curves
from anodiff.report.paths import directional_bias
from anodiff.report.residence import survival_curve


def means(analysis, condition):
    """Return the means that the report shows for one condition, by quantity."""
    table = analysis.means
    return table[table["shown"] & (table["condition"] == condition)].set_index("quantity")


def comparisons(analysis):
    return analysis.comparisons.query("shown").set_index("quantity")


def as_table(tracks, first_frames):
    """Lay out tracks of any lengths, each of which starts in a frame of its own."""
    parts = []
    for number, (track, first_frame) in enumerate(zip(tracks, first_frames, strict=True)):
        frames = first_frame + np.arange(len(track))
        parts.append(pd.DataFrame(track, columns=["x", "y"]).assign(track=number, frame=frames))
    return pd.concat(parts, ignore_index=True)


# Molecules.


def binding_molecules(rng, bound_fraction):
    """Simulate molecules that are bound or free, and choose again every six frames."""
    is_bound = (rng.random((100, 3)) < bound_fraction).repeat(6, axis=1)
    steps = rng.normal(size=(100, 18, 2)) * np.where(is_bound, 0.03, 1)[..., None]
    return anodiff.observe(steps.cumsum(axis=1), noise=0.05, rng=rng)


def test_molecules_are_compared_by_their_bound_fraction_and_rates(rng):
    tracks = {"a": binding_molecules(rng, 0.3), "b": binding_molecules(rng, 0.7)}
    analysis = anodiff.analyze(tracks, exposure=0)
    pair = analysis.differences.iloc[0]
    assert pair.bound_share_difference == pytest.approx(0.4, abs=0.12)
    assert pair.unbinding_rate_ratio < 1 < pair.binding_rate_ratio
    assert set(analysis.conditions.kind) == {"molecules"}
    assert "alpha" not in set(analysis.means.quantity)


def molecules_in_a_focal_slice(rng, depth):
    """Simulate molecules of which half are bound. Each stay in the focus is a track of its own."""
    box_height = 3 * depth
    tracks = []
    for is_bound in np.arange(900) % 2:
        step_size = 0.002 if is_bound else 0.3
        path = rng.normal(0, step_size, (10, 3)).cumsum(axis=0) + rng.uniform(0, 20 * box_height, 3)
        observed = path[:, :2] + rng.normal(0, 0.03, (10, 2))
        frames_in_focus = np.flatnonzero(path[:, 2] % box_height < depth)
        returns = np.flatnonzero(np.diff(frames_in_focus) > 1) + 1
        tracks += [observed[stay] for stay in np.split(frames_in_focus, returns) if len(stay)]
    return tracks


def test_the_focal_depth_reaches_the_pooled_fit_and_the_fit_of_each_movie(rng):
    movies = {"a": [molecules_in_a_focal_slice(rng, depth=0.7) for _ in range(2)]}
    for focal_depth, is_corrected in ((None, False), (0.7, True)):
        analysis = anodiff.analyze(movies, n_states=2, exposure=0, focal_depth=focal_depth)
        pooled = analysis.parameters.query("name == 'bound_fraction'")["value"]
        by_movie = analysis.replicates.query("quantity == 'bound_share'")["value"]
        errors = np.array([*pooled, *by_movie]) - 0.5
        assert len(errors) == 3
        assert np.all(np.abs(errors) < 0.05 if is_corrected else errors > 0.05)


def test_a_focal_depth_that_no_fit_can_use_is_pointed_out(fbm_table):
    analysis = anodiff.analyze(fbm_table(0.5, 60), focal_depth=1)
    assert "focal_depth_unused" in set(analysis.findings.code)


# Motors.


def pausing_motors(rng, speed):
    """Simulate motors that run for 20 frames and pause for 40, on average."""
    is_running = rng.random(40) < 1 / 3
    states = []
    for _ in range(100):
        states.append(is_running)
        is_running = is_running ^ (rng.random(40) < np.where(is_running, 1 / 20, 1 / 40))
    angles = rng.uniform(0, 2 * np.pi, (40, 1))
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    steps = speed * np.transpose(states)[..., None] * directions
    return anodiff.observe(
        steps.cumsum(axis=1) + rng.uniform(0, 99, (40, 1, 2)), noise=0.2, rng=rng
    )


def test_motors_that_pause_get_a_speed_a_run_length_and_a_paused_fraction(rng):
    analysis = anodiff.analyze({"a": pausing_motors(rng, speed=1)}, exposure=0)
    values = means(analysis, "a")["value"]
    assert values.index.tolist() == ["speed", "run_length", "paused_fraction"]
    assert values["speed"] == pytest.approx(1, rel=0.1)
    assert values["run_length"] == pytest.approx(20, rel=0.35)
    assert values["paused_fraction"] == pytest.approx(2 / 3, abs=0.12)

    runs = analysis._numbers.runs
    assert len(runs) > 40 and runs["speed"].median() == pytest.approx(1, rel=0.1)


def test_the_run_of_a_motor_that_never_pauses_ends_with_its_track(rng):
    tracks = []
    for n_steps in rng.geometric(1 / 15, 300):
        angle = rng.uniform(0, 2 * np.pi)
        steps = rng.normal([0.1 * np.cos(angle), 0.1 * np.sin(angle)], 0.02, (n_steps + 1, 2))
        tracks.append(steps.cumsum(axis=0) + rng.uniform(0, 50, 2))
    table = as_table(tracks, rng.integers(0, 2000, 300))
    values = means(anodiff.analyze({"a": table}, motion="directed"), "a")["value"]
    assert values.to_dict() == pytest.approx({"speed": 0.1, "run_length": 1.5}, rel=0.15)


# Cells.


def crawling_cells(rng, bias=0.0, n_cells=30):
    """Simulate cells whose velocity has a correlation time of four frames."""
    correlation = np.exp(-1 / 4)
    velocities = rng.normal(size=(n_cells, 50, 2))
    for frame in range(1, 50):
        innovation = np.sqrt(1 - correlation**2) * velocities[:, frame]
        velocities[:, frame] = correlation * velocities[:, frame - 1] + innovation
    steps = velocities + np.array([bias, 0])
    return steps.cumsum(axis=1) + rng.uniform(0, 500, (n_cells, 1, 2))


def test_chemotaxis_shows_in_the_paths_as_they_were_recorded(rng):
    movies = {
        "control": [crawling_cells(rng) for _ in range(5)],
        "gradient": [crawling_cells(rng, bias=1) for _ in range(5)],
    }
    analysis = anodiff.analyze(movies, dt=60, length_unit="µm")
    control = means(analysis, "control")["value"]
    assert list(control.index) == [
        "path_speed",
        "straightness",
        "persistence_time",
        "directional_bias",
    ]
    assert control["path_speed"] == pytest.approx(np.sqrt(np.pi / 2) / 60, rel=0.05)
    assert control["persistence_time"] == pytest.approx(240, rel=0.25)

    # The mean length of a unit Gaussian step with a bias of 1 is 1.55.
    compared = comparisons(analysis)
    assert compared.loc["directional_bias", "value"] == pytest.approx(1 / 1.55, abs=0.1)
    assert compared["differ"][["straightness", "directional_bias"]].all()
    assert not compared["differ"]["persistence_time"]

    in_paths = analysis.path_comparisons.set_index("quantity")
    assert in_paths.loc["straightness", "low"] == compared.loc["straightness", "low"]


def test_few_cells_do_not_look_more_biased_than_many(rng):
    def mean_bias(n_cells):
        movies = [prepare(crawling_cells(rng, n_cells=n_cells), clean=False) for _ in range(200)]
        return np.mean([directional_bias(movie).value for movie in movies])

    # The length of the plain mean would be about 0.14 for five cells, and 0.04 for fifty.
    assert mean_bias(5) == pytest.approx(mean_bias(50), abs=0.05)


# Residence times.


def bound_molecules(rng, residence_time, bleaching_time=20.0, dt=0.5):
    lifetime = 1 / (1 / residence_time + 1 / bleaching_time)
    n_points = 1 + (rng.exponential(lifetime, 300) / dt).astype(int)
    tracks = [rng.normal(rng.uniform(0, 50, 2), 0.03, (n, 2)) for n in n_points]
    return as_table(tracks, rng.integers(0, 1000, 300))


def test_residence_times_are_corrected_by_the_control_and_compared(rng, saved):
    movies = {time: [bound_molecules(rng, time) for _ in range(3)] for time in (12, 5)}
    for name in "ab":
        saved(f"h2b/{name}.csv", bound_molecules(rng, np.inf))
    analysis = anodiff.analyze(movies, dt=0.5, residence=True, bleaching_control="h2b")

    # The standard error of the longer time is about 6 %.
    assert analysis.means["value"].tolist() == pytest.approx([12, 5], rel=0.2)
    assert (analysis.means["low"] < [12, 5]).all() and (analysis.means["high"] > [12, 5]).all()
    (row,) = comparisons(analysis).itertuples()
    assert (row.Index, row.differ, row.n_first) == ("residence_time", True, 3)
    assert analysis.replicates["shared_error"].between(0.005, 0.1).all()
    assert set(analysis.survival["condition"]) == {"12", "5", "bleaching control"}
    assert set(analysis.exclusions["min_points"]) == {2}


def test_without_a_control_the_residence_time_is_a_bound(rng):
    movies = {time: bound_molecules(rng, time) for time in (12, 5)}
    analysis = anodiff.analyze(movies, dt=0.5, residence=True)
    bound = means(analysis, "12").loc["residence_time"]
    assert np.isnan(bound["value"]) and 5 < bound["low"] < 12
    assert comparisons(analysis)["differ"].to_dict() == {"apparent_residence_time": True}
    assert "no_bleaching_control" in set(analysis.findings.code)


def test_placeholders_do_not_prolong_the_residence_time(rng):
    table = bound_molecules(rng, 5)
    last_points = table.groupby("track").tail(1)[::2]
    placeholders = [last_points.assign(x=0.0, y=0.0, frame=last_points.frame + n) for n in (1, 2)]
    padded = pd.concat([table, *placeholders], ignore_index=True)
    control = bound_molecules(rng, np.inf)

    analysis = anodiff.analyze({"a": padded}, dt=0.5, residence=True, bleaching_control=control)
    expected = anodiff.residence_time(table, control, dt=0.5).parameters["value"]["residence_time"]
    assert analysis.means["value"][0] == pytest.approx(expected, rel=0.02)
    assert "Cleaning removed" in " ".join(str(analysis).split())


def test_a_track_below_the_length_filter_is_reported_and_does_no_harm(rng):
    table = bound_molecules(rng, 5)
    n_points = table.groupby("track")["frame"].transform("size")
    stray_track = table["track"][n_points == 2].iloc[0]
    filtered = table[(n_points >= 6) | (table["track"] == stray_track)]
    control = bound_molecules(rng, np.inf)

    analysis = anodiff.analyze({"a": filtered}, dt=0.5, residence=True, bleaching_control=control)
    assert analysis.means["value"][0] == pytest.approx(5, rel=0.25)
    assert "below_length_filter" in set(analysis.findings.code)


def test_a_track_that_reaches_the_end_of_the_movie_is_censored():
    tracks = [np.zeros((n_points, 2)) for n_points in (2, 3, 3, 5, 6)]
    table = as_table(tracks, first_frames=[0, 0, 7, 0, 0])
    curve = survival_curve(prepare(table, clean=False))
    assert curve["time"].tolist() == [1, 2, 4, 5]
    assert curve["survival"].tolist() == pytest.approx([1, 4 / 5, 3 / 5, 3 / 10])


# Beads.


def beads(rng, storage, viscosity, temperature=293, radius=0.5, dt=0.02):
    """Simulate beads in a Kelvin–Voigt material, with positions in micrometres."""
    diffusivity = 1e18 * Boltzmann * temperature / (6 * np.pi * viscosity * radius)
    rate = max(storage / viscosity, 1e-9)
    step_variance = -diffusivity / rate * np.expm1(-2 * rate * dt)
    tracks = rng.normal(0, np.sqrt(step_variance), (10, 300, 2))
    for frame in range(1, 300):
        tracks[:, frame] += np.exp(-rate * dt) * tracks[:, frame - 1]
    return tracks + rng.uniform(0, 50, (10, 1, 2))


def test_gels_are_compared_by_their_moduli_at_the_frequency_of_the_lag(rng):
    movies = {storage: [beads(rng, storage, 0.1) for _ in range(3)] for storage in (0.5, 1.5)}
    analysis = anodiff.analyze(movies, dt=0.02, noise=0, exposure=0, bead_radius=0.5, lag=0.2)
    soft = means(analysis, "0.5")
    assert soft["value"].to_dict() == pytest.approx({"storage": 0.5, "loss": 0.5}, rel=0.2)
    assert set(soft["at"]) == {"5 rad/s"} and set(soft["unit"]) == {"Pa"}

    compared = comparisons(analysis)
    assert compared.loc["storage", "value"] == pytest.approx(3, rel=0.25)
    assert compared["differ"].to_dict() == {"storage": True, "loss": False}


def test_a_liquid_gets_its_viscosity_at_the_given_temperature(rng):
    tracks = {"water": beads(rng, 0, 0.001, temperature=350)}
    analysis = anodiff.analyze(
        tracks, dt=0.02, noise=0, exposure=0, bead_radius=0.5, temperature=350
    )
    assert means(analysis, "water").loc["viscosity", "value"] == pytest.approx(0.001, rel=0.06)
    assert analysis.conditions.is_liquid[0] and len(analysis.moduli) > 5


@pytest.mark.parametrize("clean", [True, ["absent", "jumps"]])
def test_three_beads_lose_their_drift_unless_it_is_to_be_kept(rng, clean):
    drifting = beads(rng, 0, 0.1)[:3] + 0.01 * np.arange(300)[:, None]
    analysis = anodiff.analyze(drifting, dt=0.02, noise=0, exposure=0, bead_radius=0.5, clean=clean)
    codes = set(analysis.findings.code)
    if clean is True:
        assert "few_beads_drift" in codes
        assert means(analysis, "tracks").loc["viscosity", "value"] == pytest.approx(0.1, rel=0.2)
    else:
        assert "negative_storage" in codes and "few_beads_drift" not in codes


def test_a_gel_too_stiff_to_measure_gets_a_lower_bound_and_asks_for_the_noise(rng):
    tracks = anodiff.observe(beads(rng, 500, 1), noise=0.01, rng=rng)
    analysis = anodiff.analyze({"gel": tracks}, dt=0.02, bead_radius=0.5)
    storage = means(analysis, "gel").loc["storage"]
    assert np.isnan(storage["value"]) and 0 < storage["low"] < 500 < storage["high"]
    assert "moduli_need_noise" in set(analysis.findings.code)
    assert "--noise" in str(analysis)


# Maps.


@pytest.mark.parametrize("noise", [None, 0.5])
def test_a_map_of_two_point_tracks_needs_the_noise(rng, noise):
    starts = rng.uniform(0, 500, (4000, 1, 2))
    paths = starts + rng.normal(size=(4000, 2, 2)).cumsum(axis=1)
    tracks = anodiff.observe(paths, noise=0.5, rng=rng)
    analysis = anodiff.analyze(tracks, noise=noise, exposure=0, n_states=1)

    table = curves.figure_tables(analysis._numbers)["map"]
    drawn = curves.contents("map", table, n_conditions=1)
    assert ("bounds" in drawn) == (noise is None)
    assert "flow" not in drawn
    if noise is not None:
        assert table["diffusivity"].mean() == pytest.approx(0.5, rel=0.1)


def test_a_map_says_if_it_is_relative_to_a_flow(rng):
    starts = rng.uniform(0, 500, (500, 1, 2))
    shear = (starts[..., 1:] - 250) / 100 * np.array([1, 0])
    tracks = starts + (shear + rng.normal(size=(500, 10, 2))).cumsum(axis=1)
    analysis = anodiff.analyze(tracks, motion="brownian", clean=False)
    table = curves.figure_tables(analysis._numbers)["map"]
    assert "flow" in curves.contents("map", table, n_conditions=1)


# Pairs of loci.


def loci(rng, glide, n_loci=2, n_nuclei=12):
    """Simulate loci with an exponent of 0.5, in nuclei that glide `glide` in each frame."""
    nuclei = []
    for nucleus in range(n_nuclei):
        own = anodiff.simulate("fbm", 0.5, 99, n_tracks=n_loci, dim=2, rng=rng)
        angle = rng.uniform(0, 2 * np.pi)
        common = glide * np.arange(100)[:, None] * [np.cos(angle), np.sin(angle)]
        tracks = own + common + rng.uniform(0, 50, (n_loci, 1, 2))
        nuclei.append(as_table(tracks, [0] * n_loci).assign(movie=nucleus))
    return pd.concat(nuclei, ignore_index=True)


def test_pairs_give_the_motion_of_one_locus(rng):
    table = loci(rng, glide=0.3).query("not (movie == 0 and track == 1)")
    analysis = anodiff.analyze({"a": table}, pairs=True, noise=0, exposure=0)
    values = means(analysis, "a")["value"]
    assert values["alpha"] == pytest.approx(0.5, abs=0.06)
    assert values["effective_diffusivity"] == pytest.approx(2 * 5**0.5 / 20, rel=0.1)
    assert analysis.conditions.loc[0, ["n_given", "n_used", "n_pairs"]].tolist() == [23, 22, 11]


def test_a_movie_without_a_pair_is_counted_and_stops_no_other(rng):
    table = loci(rng, glide=0.3, n_nuclei=4).query("not (movie == 0 and track == 1)")
    analysis = anodiff.analyze(table, pairs=True, replicates="movie")
    assert analysis.means["n_replicates"].eq(3).all()
    assert analysis.exclusions["reason"].tolist() == ["no_partner"]
    assert analysis.findings.query("code == 'no_pairs'")["film"].tolist() == ["tracks/0"]


@pytest.mark.parametrize(("glide", "is_advised"), [(0.3, True), (0, False)])
def test_loci_that_move_together_point_to_the_option_for_pairs(rng, glide, is_advised):
    texts = anodiff.analyze(loci(rng, glide)).findings["text"]
    assert texts.str.contains("--pairs").any() == is_advised


def test_pairs_that_share_tracks_do_not_narrow_the_interval(rng):
    table = loci(rng, glide=0, n_loci=8, n_nuclei=1)
    widths = []
    for pairs in (False, True):
        analysis = anodiff.analyze({"a": table}, pairs=pairs, noise=0, exposure=0)
        row = means(analysis, "a").loc["effective_diffusivity"]
        widths.append(np.log(row["high"] / row["low"]))
    assert widths[1] == pytest.approx(widths[0], rel=0.3)
    assert "pairs_share_tracks" in set(analysis.findings.code)
