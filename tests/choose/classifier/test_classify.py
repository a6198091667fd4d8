"""`classify` is accurate and calibrated, and is not affected by units, gaps or other tracks."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import ortho_group

import anodiff

classify_unblurred = partial(anodiff.classify, exposure=0)


def estimates(result):
    return result.filter(regex="^(p_|alpha)").to_numpy()


def mean_absolute_error(result, sample):
    return (result.alpha - sample.alpha).abs().mean()


def accuracy(sample):
    return np.mean(classify_unblurred(sample.tracks).model == sample.model)


@pytest.fixture(scope="module")
def sample():
    return anodiff.benchmark_tracks(400, dim=3, n_points=(10, 400), rng=0)


@pytest.mark.parametrize(
    ("dim", "record", "mae"), [(1, 0.871, 0.152), (2, 0.889, 0.138), (3, 0.928, 0.124)]
)
def test_ahead_of_the_challenge_and_calibrated(dim, record, mae):
    models = anodiff.score_classifier(classify_unblurred, 3000, dim=dim, rng=50 + dim)
    is_correct = models.model == models.true_model
    assert is_correct.mean() > record

    confidence = models.filter(regex="^p_").max(axis=1)
    by_confidence = (is_correct - confidence).groupby((confidence * 10).astype(int))
    calibration_error = by_confidence.sum().abs().sum() / len(models)
    assert calibration_error < 0.02

    exponents = anodiff.score_classifier(
        classify_unblurred, 2000, dim=dim, balance="alpha", rng=60 + dim
    )
    assert (exponents.alpha - exponents.true_alpha).abs().mean() < mae
    assert (
        0.93 < exponents.true_alpha.between(exponents.alpha_low, exponents.alpha_high).mean() < 0.97
    )


@pytest.mark.parametrize("classify", [anodiff.classify, anodiff.classify_spectral])
def test_unit_origin_mirror_axes_and_other_tracks_do_not_matter(sample, classify):
    changed = [1e-7 * (track[:, [2, 0, 1]] * [1, -1, 1] + 3) for track in sample.tracks[:0:-1]]
    expected = estimates(classify(sample.tracks))[:0:-1]
    assert np.allclose(estimates(classify(changed)), expected, atol=2e-3)


def test_rotation_changes_little(sample, rng):
    rotated = classify_unblurred(
        [track @ ortho_group.rvs(3, random_state=rng) for track in sample.tracks]
    )
    original = classify_unblurred(sample.tracks)
    assert np.mean(rotated.model == original.model) > 0.88
    assert np.median(np.abs(rotated.alpha - original.alpha)) < 0.05


@pytest.mark.parametrize("recipe", [{"noise": 0}, {"n_points": 10_000}])
def test_clean_and_long_tracks_are_no_harder(recipe):
    assert accuracy(anodiff.benchmark_tracks(200, dim=2, rng=1, **recipe)) > 0.9


@pytest.mark.parametrize("exposure", [None, 1])
def test_blurred_brownian_motion_is_several_models_with_an_exponent_of_one(exposure):
    paths = anodiff.simulate("fbm", 1, 5000, n_tracks=150, dim=2, rng=0)
    result = anodiff.classify(anodiff.observe(paths, exposure=1, substeps=10), exposure=exposure)
    assert abs(result.alpha.mean() - 1) < 0.05
    assert (result.alpha_low > 1).mean() < 0.08
    assert result[["p_attm", "p_fbm", "p_sbm"]].mean().between(0.1, 0.6).all()
    assert result.note.str.contains("Brownian").mean() > 0.5


@pytest.mark.parametrize(
    ("kind", "words"),
    [("confined", "confined"), ("drifting", "drift"), ("jump", "jump"), ("immobile", "immobile")],
)
def test_other_motion_gets_a_note(kind, words):
    tracks = anodiff.impostor_tracks(kind, 500, n_tracks=100, dim=2, rng=0)
    assert anodiff.classify(tracks, clean=False).note.str.contains(words).mean() > 0.7


@pytest.mark.parametrize("gaps", ["scattered", "every second", "long"])
def test_gaps_do_not_spoil_the_accuracy(rng, gaps):
    simulated = anodiff.benchmark_tracks(300, dim=2, n_points=600, rng=2)
    frames = np.arange(600)
    for track in simulated.tracks:
        is_missing = {
            "scattered": rng.random(600) < 0.2,
            "every second": frames % 2 == 1,
            "long": (frames > 400) & (frames < 500),
        }
        track[is_missing[gaps]] = np.nan
    assert accuracy(simulated) > 0.82


def test_coarse_pixels_get_a_note_and_true_waiting_does_not():
    pixels = np.round(0.3 * anodiff.simulate("fbm", 1, 200, n_tracks=20, dim=2, rng=0))
    waiting = anodiff.simulate("ctrw", 0.7, 200, n_tracks=20, dim=2, rng=0)
    assert anodiff.classify(pixels).note.str.contains("rounded").all()
    assert not anodiff.classify(waiting).note.str.contains("rounded").any()


def test_unusable_tracks_get_a_note(rng):
    sparse = np.full((400, 2), np.nan)
    sparse[np.arange(1, 20) ** 2] = rng.normal(size=(19, 2))
    result = anodiff.classify([np.ones((9, 2)), sparse, np.ones((50, 2))])
    assert result.alpha[:2].isna().all()
    assert result.model[:2].isna().all()
    for note, words in zip(result.note, ["fewer than 10", "missing", "immobile"], strict=True):
        assert words in note


def test_the_spectral_classifier_is_right_four_times_in_five():
    result = anodiff.score_classifier(anodiff.classify_spectral, 2000, rng=70)
    assert (result.model == result.true_model).mean() > 0.8


def test_the_exposure_that_is_given_is_the_one_assumed():
    paths = anodiff.simulate("fbm", 1, 3000, n_tracks=60, dim=2, rng=0)
    tracks = anodiff.observe(paths, exposure=1, substeps=10)
    with_blur = anodiff.classify(tracks, exposure=1)
    without_blur = classify_unblurred(tracks)
    assert abs(with_blur.alpha.mean() - 1) < 0.06
    assert without_blur.alpha.mean() > 1.12


def test_every_point_of_a_long_track_counts(rng):
    track = anodiff.observe(anodiff.simulate("fbm", 0.8, 1999, rng=rng), noise=0.3, rng=rng)[0]
    changed = np.repeat([track], 5, axis=0)
    changed[[1, 2, 3, 4], [3, 1500, 1501, 1999]] += 1
    # Cleaning would remove the motion that the copies have in common, as if it were a drift.
    alpha = classify_unblurred(changed, clean=False).alpha
    assert (abs(alpha[1:] - alpha[0]) > 1e-5).all()


def test_a_longer_track_gives_a_better_exponent_that_is_still_calibrated():
    simulated = anodiff.benchmark_tracks(250, dim=2, n_points=6000, rng=3)
    whole = classify_unblurred(simulated.tracks)
    start = classify_unblurred([track[:1025] for track in simulated.tracks])
    assert mean_absolute_error(whole, simulated) < 0.85 * mean_absolute_error(start, simulated)
    assert (
        np.mean((whole.alpha_low <= simulated.alpha) & (simulated.alpha <= whole.alpha_high)) > 0.92
    )


def test_both_sides_of_a_long_gap_count():
    simulated = anodiff.benchmark_tracks(200, dim=2, n_points=300, rng=4)
    both = np.array(simulated.tracks)
    both[:, 100:150] = np.nan
    one = np.array(simulated.tracks)
    one[:, :150] = np.nan
    error_with_both_sides = mean_absolute_error(classify_unblurred(both), simulated)
    error_with_one_side = mean_absolute_error(classify_unblurred(one), simulated)
    assert error_with_both_sides < 0.75 * error_with_one_side

    both[:, 125] = 0.5
    assert classify_unblurred(both[:5], clean=False).findings.str.contains("points_unused").all()


def test_the_exposure_shrinks_with_the_stride():
    paths = anodiff.simulate("fbm", 1, 3000, n_tracks=10, dim=2, rng=0)
    tracks = anodiff.observe(paths, exposure=1, substeps=10)
    halved = anodiff.classify(tracks[:, ::2], exposure=0.5)
    tracks[:, 1::2] = np.nan
    assert np.allclose(
        estimates(anodiff.classify(tracks, exposure=1)), estimates(halved), atol=1e-5
    )


@pytest.mark.parametrize("n_points", [12, 80, 1500])
def test_tracks_that_share_their_frames_are_judged_as_if_alone(rng, n_points):
    tracks = np.array(anodiff.benchmark_tracks(4, dim=2, n_points=n_points, rng=5).tracks)
    tracks[1] = tracks[1, :, :1] * [1, 2]  # on a slanted line
    tracks[:, 5:-1][:, rng.random(n_points - 6) < 0.1] = np.nan
    alone = np.vstack([estimates(classify_unblurred(track[None], clean=False)) for track in tracks])
    assert np.allclose(estimates(classify_unblurred(tracks, clean=False)), alone, atol=1e-4)
