import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare

FILL_METHODS = {"interpolated": pd.DataFrame.interpolate, "held": pd.DataFrame.ffill}


def tracks_with_gaps(rng, dim=2, n_tracks=60):
    exact = anodiff.simulate("fbm", 0.6, 80, n_tracks=n_tracks, dim=dim, rng=rng)
    observed = anodiff.observe(exact, noise=0.3, rng=rng)
    is_missing = rng.random((n_tracks, 79)) < 0.15
    observed[:, 1:-1][is_missing] = np.nan
    return observed + 50


def fill_gaps(tracks, method):
    fill = FILL_METHODS[method]
    return np.array([fill(pd.DataFrame(track)) for track in tracks])


def count_dropped(tracks):
    """Return the number of filled points that cleaning drops, by the method of filling."""
    findings = prepare(tracks, clean=["absent"]).findings
    return {values["how"]: values["count"] for code, values in findings if code == "filled"}


@pytest.mark.parametrize("method", FILL_METHODS)
@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("decimals", [2, 12])
def test_filled_points_are_found_even_if_the_file_rounds_them(rng, method, dim, decimals):
    tracks = tracks_with_gaps(rng, dim=dim)
    n_missing = np.isnan(tracks[..., 0]).sum()
    counts = count_dropped(fill_gaps(tracks, method).round(decimals))
    assert counts == {method: pytest.approx(n_missing, rel=0.06 if dim == 1 else 0.01)}


@pytest.mark.parametrize("method", FILL_METHODS)
def test_filled_gaps_give_the_same_results_as_gaps(rng, method):
    tracks = tracks_with_gaps(rng)
    filled = fill_gaps(tracks, method)
    expected = anodiff.fit_fbm(tracks)
    cleaned = anodiff.fit_fbm(filled)
    raw = anodiff.fit_fbm(filled, clean=False)

    assert np.allclose(cleaned.alpha, expected.alpha, atol=0.02)
    assert cleaned.note.str.contains("fill a gap").all()
    assert (raw.n_points == 81).all()
    assert len(anodiff.find_states(filled).states) == 1


def test_a_large_data_set_is_cleaned_beyond_its_sample(rng):
    tracks = tracks_with_gaps(rng, n_tracks=300)
    n_missing = np.isnan(tracks[..., 0]).sum()
    assert count_dropped(fill_gaps(tracks, "held")) == {"held": n_missing}


@given(
    motion=st.sampled_from(
        [("lw", 1.1), ("lw", 1.7), ("ctrw", 0.5), ("ctrw", 1), ("attm", 0.5), ("fbm", 1.9)]
    ),
    camera=st.sampled_from([(1, 0), (8, 0), (8, 1)]),
    n_tracks=st.sampled_from([1, 40]),
    dim=st.integers(1, 3),
    seed=st.integers(0, 1000),
)
def test_flights_and_waits_without_noise_are_kept(motion, camera, n_tracks, dim, seed):
    model, alpha = motion
    substeps, exposure = camera
    paths = anodiff.simulate(model, alpha, 100 * substeps, n_tracks=n_tracks, dim=dim, rng=seed)
    assert not count_dropped(anodiff.observe(paths, substeps=substeps, exposure=exposure))


@pytest.mark.parametrize("pixel", [0.01, 0.05, 0.1, 0.3, 1, 3])
@pytest.mark.parametrize("dim", [1, 2])
def test_rounding_is_not_taken_for_filling(rng, pixel, dim):
    tracks = tracks_with_gaps(rng, dim=dim) * rng.choice([0.2, 1], (60, 1, 1))
    assert not count_dropped(np.round(tracks / pixel))


def test_missing_or_far_smaller_axes_are_not_taken_for_straight_lines(rng):
    tracks = tracks_with_gaps(rng, dim=3, n_tracks=100)
    mixed_dimensions = [track[:, : 1 + k % 3] for k, track in enumerate(tracks)]
    assert not count_dropped(mixed_dimensions)
    assert not count_dropped(tracks * [1, 1e-3, 1e-3])


@pytest.mark.parametrize(("speed_spread", "run_length"), [(0, None), (0.3, None), (0, 5)])
def test_slow_straight_runs_are_not_taken_for_filled_gaps(rng, speed_spread, run_length):
    # Each track has three periods of 30 steps, and each period begins with a run.
    periods = rng.normal(size=(60 * 3, 30, 2))
    for steps in periods:
        speed = 0.5 * rng.lognormal(0, speed_spread)
        angle = rng.uniform(0, 2 * np.pi)
        n_steps = run_length or rng.integers(2, 14)
        steps[:n_steps] = speed * np.array([np.cos(angle), np.sin(angle)])

    tracks = periods.reshape(60, -1, 2).cumsum(axis=1)
    assert not count_dropped(tracks.round(3))
