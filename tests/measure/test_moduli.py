import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.measure.bead_drift import subtract_drift_of_few_beads
from benchmarks.measures import MSD_PER_COMPLIANCE, beads, coverage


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


def codes(table):
    return [finding.code for finding in table.attrs["findings"]]


def beads_in_a_solid(rng, modulus, n_beads=10, relaxation_frames=0.01, noise=0.0):
    """Return tracks of 600 points, in a Kelvin–Voigt solid of the given modulus in Pa."""
    correlation = np.exp(-1 / relaxation_frames)
    variance = MSD_PER_COMPLIANCE / modulus / 2 * (1 - correlation**2)
    innovations = rng.normal(0, np.sqrt(variance), (n_beads, 600, 2))
    return rng.normal(lfilter([1], [1, -correlation], innovations, axis=1), noise)


def test_a_stiff_gel_is_only_bounded_until_the_noise_is_given(rng):
    tracks = beads_in_a_solid(rng, 3, noise=0.01)
    table = anodiff.moduli(tracks, 0.5, dt=0.02)
    assert table[["storage", "loss", "viscosity"]].isna().all(axis=None)
    assert table.storage_low.between(0.5, 3).all() and np.isinf(table.storage_high).all()
    assert codes(table) == ["moduli_need_noise"]
    assert table.note.str.startswith("Give the localisation error").all()

    table = anodiff.moduli(tracks, 0.5, dt=0.02, noise=0.01)
    assert np.allclose(table.storage, 3, rtol=0.15)
    assert set(table.note) == {""}


def test_motion_below_a_known_noise_is_only_bounded(rng):
    table = anodiff.moduli(beads_in_a_solid(rng, 1e4, noise=0.02), 0.5, dt=0.02, noise=0.02)
    assert table.storage.isna().all() and table.storage_low.between(5, 1e4).all()
    assert codes(table) == ["moduli_below_noise"]


def test_only_the_frequencies_that_an_unknown_noise_dominates_lose_their_estimate(rng):
    # The noise adds as much to the MSD as diffusion does in 8 frames.
    tracks = rng.normal(rng.normal(0, 0.01, (30, 600, 2)).cumsum(axis=1), 0.02)
    table = anodiff.moduli(tracks, 0.5, dt=1)
    assert table.viscosity[table.omega > 1 / 6].isna().all()
    assert np.allclose(table.viscosity[table.omega < 1 / 12], MSD_PER_COMPLIANCE / 1e-4, rtol=0.1)
    assert (table.viscosity.isna() == (table.note != "")).all()


@pytest.mark.parametrize("n_beads", [2, 3])
def test_a_steady_drift_is_subtracted_from_a_few_beads(rng, n_beads):
    still = beads_in_a_solid(rng, 0.5, n_beads, relaxation_frames=4)
    drifting = still + np.arange(600)[:, None] * [0.003, -0.004]
    table = anodiff.moduli(drifting, 0.5, dt=0.02, noise=0, exposure=0)
    assert np.allclose(table.storage[table.omega < 10], 0.5, rtol=0.25)

    (finding,) = table.attrs["findings"]
    assert finding.code == "few_beads_drift"
    assert finding.values["speed"] == pytest.approx(0.005 / 0.02, rel=0.05)


def test_subtracting_the_mean_velocity_does_not_slow_brownian_beads(rng):
    index = pd.MultiIndex.from_product(
        [range(300), range(2), range(20)], names=["movie", "track", "frame"]
    )
    walks = rng.normal(size=(600, 20, 2)).cumsum(axis=1)
    table = pd.DataFrame(walks.reshape(-1, 2), index, ["x", "y"]).reset_index()
    corrected = subtract_drift_of_few_beads(prepare(table, clean=False)).positions
    corrected = corrected.reshape(600, 20, 2)
    assert np.mean((corrected[:, -1] - corrected[:, 0]) ** 2) == pytest.approx(19, rel=0.15)


@pytest.mark.parametrize(("n_beads", "clean"), [(1, True), (3, False)])
def test_a_drift_that_is_left_in_is_named_beside_the_negative_modulus(rng, n_beads, clean):
    still = beads_in_a_solid(rng, 0.5, n_beads, relaxation_frames=4)
    drifting = still + np.arange(600)[:, None] * [0.009, -0.012]
    table = anodiff.moduli(drifting, 0.5, dt=0.02, noise=0, exposure=0, clean=clean)
    assert codes(table) == ["negative_storage"]
    assert (table.note.str.contains("drift") == (table.storage < 0)).all()
