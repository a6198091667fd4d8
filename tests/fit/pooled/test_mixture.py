"""The mixture's likelihood and gradient, against direct computations."""

import numpy as np
import pytest
from scipy.linalg import block_diag, toeplitz
from scipy.special import logsumexp
from scipy.stats import multivariate_t

import anodiff
from anodiff.fit.pooled.gaussian import fit_gaussian
from anodiff.fit.pooled.mixture import Camera, Mixture
from anodiff.io.cleaning.clean import prepare
from anodiff.models.camera import step_acvf


def noisy_fbm(rng, alpha, n_steps, n_tracks):
    """Return prepared tracks of FBM in two dimensions, whose diffusivities differ."""
    paths = anodiff.simulate("fbm", alpha, n_steps, n_tracks=n_tracks, dim=2, rng=rng)
    paths *= rng.lognormal(0, 0.4, (n_tracks, 1, 1))
    return prepare(paths + rng.normal(0, 0.3, paths.shape), clean=False)


@pytest.mark.parametrize("exposure", [0.0, 1.0])
def test_the_likelihood_is_that_of_a_mixture_of_t_distributions(rng, exposure):
    n_steps = 12
    n_tracks = 30
    tracks = noisy_fbm(rng, 0.7, n_steps, n_tracks)
    fit = fit_gaussian(tracks, "fbm", Camera(exposure=exposure))

    # Move away from the optimum, so that every parameter has an effect.
    parameters = fit.optimum.parameters._replace(
        noise_variance=np.array([0.2]),
        log_noise_by_axis=np.array([0.3, -0.1]),
        log_motion_by_axis=np.array([-0.2, 0.2]),
        dispersion=np.array([0.1]),
    )
    model = Mixture(fit.model.table, fit.camera)  # without outliers
    actual = model.evaluate(np.concatenate(parameters)).track_log_likelihoods

    # Each track's steps along x are followed by its steps along y.
    positions = tracks.positions.reshape(n_tracks, n_steps + 1, 2) / fit.pooled.length_unit
    steps = np.diff(positions, axis=1).swapaxes(1, 2).reshape(n_tracks, -1)
    of_motion = toeplitz(step_acvf(fit.blurred_msd(np.arange(n_steps + 1), exposure)))
    of_noise = 2 * np.eye(n_steps) - np.eye(n_steps, k=1) - np.eye(n_steps, k=-1)
    noise_variances = parameters.noise_variance * parameters.noise_factors()

    log_terms = []
    for weight, log_variance in zip(parameters.weights, parameters.log_variances, strict=True):
        variances = np.exp(log_variance) * parameters.motion_factors()
        blocks = [variances[axis] * of_motion + noise_variances[axis] * of_noise for axis in (0, 1)]
        density = multivariate_t(shape=block_diag(*blocks), df=2 / parameters.dispersion[0])
        log_terms.append(np.log(weight) + density.logpdf(steps))
    omitted_constant = steps.shape[1] / 2 * np.log(2 * np.pi)
    expected = logsumexp(log_terms, axis=0) + omitted_constant

    assert np.allclose(actual, expected, rtol=0, atol=0.02)


@pytest.mark.parametrize(
    ("motion", "alpha", "camera"),
    [
        ("fbm", 0.7, Camera()),
        ("confined", 0.5, Camera(exposure=0.5)),
        ("persistent", 1.5, Camera()),
    ],
)
def test_the_gradient_matches_finite_differences(rng, motion, alpha, camera):
    fit = fit_gaussian(noisy_fbm(rng, alpha, 40, 15), motion, camera)
    model = fit.model
    optimum = np.concatenate(fit.optimum.parameters)
    point = optimum + rng.uniform(0.005, 0.02, len(optimum))

    step = 1e-6
    slopes = []
    for offset in step * np.eye(len(point)):
        rise = model.evaluate(point + offset).objective - model.evaluate(point - offset).objective
        slopes.append(rise / (2 * step))

    assert np.allclose(model.evaluate(point).gradient, slopes, rtol=1e-4, atol=1e-3)


def test_one_outlying_track_does_not_steer_the_fit(rng):
    paths = anodiff.simulate("fbm", 0.5, 200, n_tracks=10, dim=2, rng=rng)
    outlier = anodiff.simulate("fbm", 1.9, 200, n_tracks=1, dim=2, rng=rng)
    camera = Camera(noise=0, exposure=0)

    alone = fit_gaussian(prepare(paths, clean=False), "fbm", camera)
    together = fit_gaussian(prepare(np.vstack([paths, outlier]), clean=False), "fbm", camera)

    expected = alone.parameters.loc["alpha", "value"]
    assert together.parameters.loc["alpha", "value"] == pytest.approx(expected, abs=0.005)
