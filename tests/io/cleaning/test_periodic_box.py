import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import cleaning_findings
from tests.io.cleaning.helpers import brownian, in_input_order


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("width", [1, 3])
def test_a_periodic_box_is_unwrapped(rng, width, dim):
    tracks = brownian(rng, 60, 100, dim)
    cleaned = in_input_order(prepare(tracks % width))
    steps = np.diff(cleaned.positions.reshape(tracks.shape), axis=1)
    assert np.allclose(steps, np.diff(tracks, axis=1), atol=0.01)
    assert [finding.code for finding in cleaned.findings] == ["periodic_box"]


def test_steps_across_a_small_field_are_not_taken_for_crossings(rng):
    noise = rng.normal(size=(1, 20_000, 2))
    hops = rng.random(noise.shape) < 0.05
    two_traps = 0.01 * noise + hops.cumsum(axis=1) % 2
    whole_pixels = (0.22 * noise).round()
    for tracks in (noise, noise[:, :30], whole_pixels, two_traps):
        assert "periodic_box" not in cleaning_findings(tracks)
