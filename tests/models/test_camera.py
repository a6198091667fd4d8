import numpy as np

import anodiff


def test_observed_tracks_have_the_theoretical_autocovariance():
    # The tracks are scaled so that the 20 substeps of a frame have a total variance of 1.
    fine = anodiff.simulate("fbm", 1.2, 4000, n_tracks=400, rng=0) / 20**0.6
    observed = anodiff.observe(fine, exposure=0.5, noise=0.4, substeps=20, rng=1)
    mean_acvf = anodiff.sample_acvf(np.diff(observed[..., 0]), 3).mean(axis=0)

    noise_acvf = 0.4**2 * np.array([2, -1, 0])
    expected = anodiff.fgn_acvf(0.6, 3, exposure=0.5) + noise_acvf
    assert np.allclose(mean_acvf, expected, atol=0.015)
