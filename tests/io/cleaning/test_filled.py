import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anodiff
from anodiff.io.cleaning.clean import prepare

FILLS = {"interpolated": pd.DataFrame.interpolate, "held": pd.DataFrame.ffill}


def gappy(rng, alpha=0.6, dim=2, n_tracks=60):
    clean = anodiff.simulate("fbm", alpha, 80, n_tracks=n_tracks, dim=dim, rng=rng)
    seen = anodiff.observe(clean, noise=0.3, rng=rng)
    seen[:, 1:-1][rng.random((n_tracks, 79)) < 0.15] = np.nan
    return seen + 50


def filled(tracks, how):
    return np.array([FILLS[how](pd.DataFrame(track)) for track in tracks])


def n_dropped(tracks):
    findings = prepare(tracks, clean=["absent"]).findings
    return {f.values["how"]: f.values["count"] for f in findings if f.code == "filled"}


@pytest.mark.parametrize("how", FILLS)
@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("decimals", [2, 12])
def test_filled_points_are_found_though_the_file_rounds_them(rng, how, dim, decimals):
    tracks = gappy(rng, dim=dim)
    n_missing = np.isnan(tracks[..., 0]).sum()
    found = n_dropped(filled(tracks, how).round(decimals))
    assert found == {how: pytest.approx(n_missing, rel=0.06 if dim == 1 else 0.01)}


@pytest.mark.parametrize("how", FILLS)
def test_filled_gaps_give_the_results_of_gaps(rng, how):
    tracks = gappy(rng)
    true, mended, raw = (
        anodiff.fit_fbm(given, clean=clean)
        for given, clean in (
            (tracks, True),
            (filled(tracks, how), True),
            (filled(tracks, how), False),
        )
    )
    assert np.allclose(mended.alpha, true.alpha, atol=0.02)
    assert (raw.n_points == 81).all() and mended.note.str.contains("fill a gap").all()
    assert len(anodiff.find_states(filled(tracks, how)).states) == 1


def test_a_large_film_is_mended_beyond_its_sample(rng):
    tracks = gappy(rng, n_tracks=300)
    assert n_dropped(filled(tracks, "held")) == {"held": np.isnan(tracks[..., 0]).sum()}


@given(
    st.sampled_from(
        [("lw", 1.1), ("lw", 1.7), ("ctrw", 0.5), ("ctrw", 1), ("attm", 0.5), ("fbm", 1.9)]
    ),
    st.sampled_from([(1, 0), (8, 0), (8, 1)]),
    st.sampled_from([1, 40]),
    st.integers(1, 3),
    st.integers(0, 1000),
)
def test_flights_and_waits_without_noise_are_kept(motion, camera, n_tracks, dim, seed):
    fine = anodiff.simulate(*motion, 100 * camera[0], n_tracks=n_tracks, dim=dim, rng=seed)
    assert not n_dropped(anodiff.observe(fine, substeps=camera[0], exposure=camera[1]))


@pytest.mark.parametrize("pixel", [0.01, 0.05, 0.1, 0.3, 1, 3])
@pytest.mark.parametrize("dim", [1, 2])
def test_rounding_alone_fills_nothing(rng, pixel, dim):
    tracks = gappy(rng, dim=dim) * rng.choice([0.2, 1], (60, 1, 1))
    assert not n_dropped(np.round(tracks / pixel))


def test_axes_that_are_absent_or_far_smaller_make_no_lines(rng):
    tracks = gappy(rng, dim=3, n_tracks=100)
    assert not n_dropped([track[:, : 1 + k % 3] for k, track in enumerate(tracks)])
    assert not n_dropped(tracks * [1, 1e-3, 1e-3])


@pytest.mark.parametrize(("spread", "length"), [(0, None), (0.3, None), (0, 5)])
def test_slow_straight_runs_are_no_filled_gaps(rng, spread, length):
    steps = rng.normal(size=(60, 3, 30, 2))
    for spell in steps.reshape(-1, 30, 2):
        speed, angle = 0.5 * rng.lognormal(0, spread), rng.uniform(0, 2 * np.pi)
        spell[: length or rng.integers(2, 14)] = speed * np.cos(angle), speed * np.sin(angle)
    assert not n_dropped(steps.reshape(60, -1, 2).cumsum(axis=1).round(3))
