import numpy as np
import pytest

import anodiff
from anodiff.models.experiments.experiment import KINDS
from anodiff.models.experiments.sampler import SUBSTEPS, Sampler
from anodiff.models.motions import ANOMALOUS, NAMES


def paths(kind, seed, shape=(300, 129, 2)):
    sampler = Sampler(seed, np.random.default_rng(seed), shape, 32)
    return KINDS[kind].simulate_paths(sampler)[:, ::SUBSTEPS], sampler.alpha


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_a_table_in_any_dimension_and_only_anomalous_ones_an_exponent(kind):
    for dim in (1, 2, 3):
        made = anodiff.simulate_experiment(kind, n_tracks=5, n_points=12, dim=dim, rng=dim)
        assert list(made.tracks) == ["track", "frame", *"xyz"[:dim]]
        assert np.isfinite(made.tracks.to_numpy(float)).all() and made.kind == kind
        assert np.isfinite(made.alpha) == (made.motion in ANOMALOUS)


def test_every_motion_is_drawn_and_a_seed_repeats():
    assert {kind.motion for kind in KINDS.values()} == {*NAMES, "none of these"}
    one, again, other = (anodiff.simulate_experiment(n_tracks=9, rng=s).tracks for s in (1, 1, 2))
    assert one.equals(again) and not one.equals(other)
    with pytest.raises(ValueError, match="hopping"):
        anodiff.simulate_experiment("hop")


@pytest.mark.parametrize("kind", ["fbm", "fbm_and_stuck", "percolation"])
def test_the_stated_exponent_is_that_of_the_msd(kind):
    for seed in range(3):
        walks, alpha = paths(kind, seed)
        near, far = anodiff.ensemble_msd(walks, [4, 32])
        assert np.log(far / near) / np.log(8) == pytest.approx(alpha, abs=0.13)


@pytest.mark.parametrize("kind", ["diffusing", "well", "corral", "disc"])
def test_free_and_caged_particles_start_with_steps_of_1_and_only_cages_level_off(kind):
    walks = paths(kind, 3, (200, 1601, 2))[0]
    step, near, far = anodiff.pooled_msd(walks, [1, 100, 200]) / 2
    assert 0.6 < step < 1.05
    assert far / near == pytest.approx(2 if kind == "diffusing" else 1, rel=0.15)


def test_the_stated_exposure_blurs_the_tracks():
    # Blur correlates successive Brownian steps: by 1/4 for a full exposure, and not for a flash.
    correlations = {0.0: [], 1.0: []}
    for seed in range(80):
        made = anodiff.simulate_experiment("diffusing", n_tracks=20, n_points=60, dim=1, rng=seed)
        if made.exposure in correlations and made.noise < 0.2 and made.motion == "brownian":
            steps = made.tracks.groupby("track").x.diff()
            correlations[made.exposure].append(steps.corr(steps.shift(), method="spearman"))
    assert np.median(correlations[1.0]) - np.median(correlations[0.0]) > 0.12
