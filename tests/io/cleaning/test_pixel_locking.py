import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import add_pixel_locking, cleaning_findings


def walk_in_pixels(rng, dim=2):
    """Return Brownian tracks with steps of 0.15 pixels, in a field of 100 pixels."""
    steps = 0.15 * rng.normal(size=(60, 60, dim))
    return steps.cumsum(axis=1) + rng.uniform(0, 100, (60, 1, dim))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("bias", ["linear", "sine"])
@pytest.mark.parametrize(("pixel_size", "origin"), [(1, 0), (0.107, 0.04), (160, -80)])
def test_locking_is_found_in_any_unit_and_corrected(rng, dim, bias, pixel_size, origin):
    true = walk_in_pixels(rng, dim)
    if bias == "linear":
        measured = add_pixel_locking(true, 1, 0.4)
    else:
        measured = true - 0.11 * np.sin(2 * np.pi * true)
    measured[..., 2:] = true[..., 2:]

    cleaned = prepare(pixel_size * measured + origin)
    (finding,) = cleaned.findings
    assert finding.code == "pixel_locking"
    assert finding.values["size"] == pytest.approx(pixel_size, rel=1e-3)

    steps = cleaned.steps[cleaned.intervals > 0] / pixel_size
    variance = np.mean(steps**2)
    kurtosis = np.mean(steps**4) / variance**2
    assert variance == pytest.approx(0.15**2, rel=0.07)
    assert kurtosis == pytest.approx(3, abs=0.3)

    assert not prepare(measured, clean=["absent", "drift"]).findings


def test_rounded_positions_and_walks_on_a_lattice_are_left_alone(rng):
    hops = rng.choice([-1, 0, 1], (60, 60, 2), p=[0.05, 0.9, 0.05])
    sites = hops.cumsum(axis=1) + rng.integers(0, 100, (60, 1, 2))
    lattice = sites + 0.08 * rng.normal(size=sites.shape)
    unrounded = walk_in_pixels(rng)
    whole_pixels = walk_in_pixels(rng).round()
    tenths_of_pixels = walk_in_pixels(rng).round(1)
    for tracks in (unrounded, whole_pixels, tenths_of_pixels, lattice):
        assert "pixel_locking" not in cleaning_findings(tracks)


def test_diffusion_in_a_periodic_potential_is_left_alone(rng):
    path = [rng.uniform(0, 100, (60, 2))]
    for increment in 0.05 * rng.normal(size=(600, 60, 2)):
        force = -0.008 * np.sin(2 * np.pi * path[-1])
        path.append(path[-1] + force + increment)
    tracks = np.swapaxes(path[::5], 0, 1)

    assert np.cos(2 * np.pi * tracks).mean() > 0.3
    assert "pixel_locking" not in cleaning_findings(tracks)
