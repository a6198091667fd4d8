import numpy as np
import pandas as pd
import pytest

import anodiff
from benchmarks.measures import beads, coverage


@pytest.mark.parametrize("material", ["gel", "Maxwell fluid"])
def test_moduli_match_the_material(rng, material):
    tracks, modulus = beads(rng, material)
    table = anodiff.moduli(tracks, 0.5, dt=0.01, noise=0.01)
    truth = modulus(table.omega.to_numpy())
    middle = table.omega.between(1.4, 14)
    for name, part in (("storage", truth.real), ("loss", truth.imag)):
        assert np.allclose(table[name][middle], part[middle], rtol=0.15)
        assert coverage(table, name, part) >= 0.9
        assert np.median((table[f"{name}_high"] - table[f"{name}_low"]) / np.abs(truth)) < 0.6


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_brownian_beads_give_the_viscosity_of_stokes_and_einstein(rng, dim):
    diffusivity = 1.380649e-23 * 310 / (6 * np.pi * 0.002 * 0.2e-6) * 1e12
    tracks = rng.normal(0, np.sqrt(2 * diffusivity * 0.05), (300, 20, dim)).cumsum(axis=1)
    table = anodiff.moduli(tracks, 0.2, 310, dt=0.05, noise=0, exposure=0)
    assert np.allclose(table.viscosity, 0.002, rtol=0.05)
    assert coverage(table, "storage", 0) == 1


def test_radius_temperature_and_the_files_units_count(rng):
    x = rng.normal(0, 0.1, 600).cumsum()
    tracks = pd.DataFrame({"track": np.arange(600) // 6, "frame": np.arange(600), "x": x})
    table = anodiff.moduli(tracks, 0.5, 300, dt=0.01)
    assert np.allclose(anodiff.moduli(tracks, 1, 150, dt=0.01).loss, table.loss / 4)
    other = tracks.assign(x=1000 * x)
    other.attrs = {"space_unit": "nm", "dt": 10, "time_unit": "ms"}
    assert np.allclose(anodiff.moduli(other, 0.5, 300)[["omega", "loss"]], table[["omega", "loss"]])
    other.attrs["space_unit"] = "px"
    with pytest.raises(ValueError, match="real lengths"):
        anodiff.moduli(other, 0.5)
    with pytest.raises(ValueError, match="pass dt"):
        anodiff.moduli(tracks, 0.5)
    with pytest.raises(ValueError, match="radius"):
        anodiff.moduli(tracks, 0, dt=1)


@pytest.mark.parametrize(("celsius", "kelvin"), [(25, "298.15"), (37, "310.15"), (90, "363.15")])
def test_a_temperature_in_celsius_is_refused(rng, celsius, kelvin):
    tracks = rng.normal(size=(5, 20, 2)).cumsum(axis=1)
    with pytest.raises(ValueError, match=f"in kelvin.*pass {kelvin}"):
        anodiff.moduli(tracks, 0.5, temperature=celsius, dt=0.01)
