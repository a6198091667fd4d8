import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from benchmarks.cleaning import locked


def pixels(tracks):
    return [f.values["size"] for f in prepare(tracks).findings if f.code == "pixel_locking"]


def walk(rng, dim=2):
    return np.cumsum(0.15 * rng.normal(size=(60, 60, dim)), 1) + rng.uniform(0, 100, (60, 1, dim))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("shape", ["linear", "sine"])
@pytest.mark.parametrize(("size", "origin"), [(1, 0), (0.107, 0.04), (160, -80)])
def test_locking_is_found_in_any_unit_and_undone(rng, dim, shape, size, origin):
    true = walk(rng, dim)
    seen = locked(true, 1, 0.4) if shape == "linear" else true - 0.11 * np.sin(2 * np.pi * true)
    seen[..., 2:] = true[..., 2:]
    cleaned = prepare(size * seen + origin)
    assert [(f.code, f.values["size"]) for f in cleaned.findings] == [
        ("pixel_locking", pytest.approx(size, rel=1e-3))
    ]
    steps = cleaned.steps[cleaned.intervals > 0] / size
    assert np.mean(steps**2) == pytest.approx(0.15**2, rel=0.07)
    assert np.mean(steps**4) / np.mean(steps**2) ** 2 == pytest.approx(3, abs=0.3)
    assert not prepare(seen, clean=["absent", "drift"]).findings


def test_whole_pixels_and_walks_on_a_lattice_are_left_alone(rng):
    hops = rng.choice([-1, 0, 1], (60, 60, 2), p=[0.05, 0.9, 0.05]).cumsum(axis=1)
    lattice = hops + rng.integers(0, 100, (60, 1, 2)) + 0.08 * rng.normal(size=hops.shape)
    for tracks in (walk(rng), walk(rng).round(), walk(rng).round(1), lattice):
        assert not pixels(tracks)


def test_diffusion_over_a_row_of_wells_is_left_alone(rng):
    path = [rng.uniform(0, 100, (60, 2))]
    for kick in 0.05 * rng.normal(size=(600, 60, 2)):
        path.append(path[-1] - 0.008 * np.sin(2 * np.pi * path[-1]) + kick)
    tracks = np.swapaxes(path[::5], 0, 1)
    assert np.cos(2 * np.pi * tracks).mean() > 0.3 and not pixels(tracks)
