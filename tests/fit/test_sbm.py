import numpy as np
import pytest
from scipy.linalg import solve

import anodiff
from anodiff.fit import sbm
from anodiff.tracks import as_tracks


def dense_log_likelihood(frames, positions, alpha, noise_variance, first_age, exposure):
    """Build the covariance of one track's steps from its definition, and use it directly."""
    instants = (np.arange(200) + 0.5) / 200
    times = (frames[:, None] + first_age + exposure * instants).ravel()
    fine = np.minimum.outer(times, times) ** alpha
    n = len(frames)
    of_points = fine.reshape(n, 200, n, 200).mean(axis=(1, 3)) + noise_variance * np.eye(n)
    differences = np.diff(np.eye(n), axis=0)
    covariance = differences @ of_points @ differences.T

    steps = np.diff(positions, axis=0)
    quadratic_form = np.sum(steps * solve(covariance, steps))
    log_determinant = np.linalg.slogdet(covariance).logabsdet
    return -(steps.size * np.log(quadratic_form) + steps.shape[1] * log_determinant) / 2


@pytest.mark.parametrize(("alpha", "exposure"), [(0.5, 1.0), (1.6, 0.4)])
def test_the_tridiagonal_likelihood_equals_a_dense_one_with_gaps(rng, alpha, exposure):
    paths = rng.normal(size=(3, 9, 2)).cumsum(axis=1)
    paths[1, [2, 5, 6]] = np.nan
    steps = sbm._collect_steps(as_tracks(paths), time_step=1)
    noiseless, _ = sbm._covariance(steps, alpha, 0, 0.3, exposure)
    fast = sbm._log_likelihoods(steps, *sbm._covariance(steps, alpha, 0.2, 0.3, exposure))

    for path, value in zip(paths, fast, strict=True):
        frames = np.flatnonzero(np.isfinite(path[:, 0]))
        camera = (0.2 * noiseless.mean(), 0.3, exposure)
        expected = dense_log_likelihood(frames, path[frames], alpha, *camera)
        assert value == pytest.approx(expected, abs=1e-3)


def test_the_exponent_is_precise_and_its_interval_covers_when_tracks_differ(rng):
    alphas = np.linspace(0.3, 1.8, 10)
    n_covered = 0
    for alpha in alphas:
        paths = anodiff.simulate("sbm", alpha, 100, n_tracks=150, dim=2, rng=rng)
        paths *= rng.lognormal(0, 0.4, (150, 1, 1))
        tracks = as_tracks(anodiff.observe(paths, noise=0.2, missing=0.05, rng=rng))
        estimate, standard_error = sbm.fit_sbm_exponent(tracks, exposure=None)
        assert standard_error < 0.04
        n_covered += abs(estimate - alpha) < 1.96 * standard_error
    assert n_covered >= 8


def test_fit_motion_takes_the_exponent_of_sbm_from_its_likelihood(rng):
    tracks = anodiff.simulate("sbm", 0.7, 100, n_tracks=300, dim=2, rng=rng)
    alpha = anodiff.fit_motion(tracks, "sbm").parameters.loc["alpha"]
    assert 0.64 < alpha.low < 0.7 < alpha.high < 0.76
