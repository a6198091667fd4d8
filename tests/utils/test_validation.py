"""A public function refuses a bad argument with an error that names it."""

import inspect

import numpy as np
import pytest

import anodiff

TRACKS = anodiff.simulate("fbm", 1, 20, n_tracks=2, dim=2, rng=0)
STEPS = anodiff.fgn(0.5, 64, rng=0)[0]

# A valid set of arguments for each function.
VALID_ARGUMENTS = {
    "fit_fbm": {"tracks": TRACKS},
    "classify": {"tracks": TRACKS},
    "classify_spectral": {"tracks": TRACKS},
    "remove_drift": {"tracks": TRACKS},
    "spectral_features": {"tracks": TRACKS},
    "msd_exponent": {"tracks": TRACKS},
    "observe": {"tracks": TRACKS},
    "pooled_msd": {"tracks": TRACKS},
    "ensemble_msd": {"tracks": TRACKS},
    "hurst_naive": {"steps": STEPS},
    "hurst_least_squares": {"steps": STEPS},
    "hurst_network": {"steps": STEPS},
    "hurst_posterior": {"steps": STEPS},
    "sample_acvf": {"steps": STEPS},
    "bispectrum": {"series": STEPS},
    "mean_bispectrum": {"series": STEPS},
    "music_kurtosis": {"series": STEPS},
    "fgn": {"hurst": 0.5, "n_steps": 9},
    "fgn_acvf": {"hurst": 0.5, "n_lags": 4},
    "simulate": {"model": "fbm", "alpha": 1, "n_steps": 9},
    "benchmark_tracks": {"n_tracks": 2},
    "impostor_tracks": {"kind": "confined", "n_steps": 20},
}


@pytest.mark.parametrize("name", VALID_ARGUMENTS)
@pytest.mark.parametrize("nonsense", ["nonsense", [[1.5, 2], [3]], {"a": 1}, 1j], ids=str)
def test_nonsense_gets_an_error_that_names_its_argument(name, nonsense):
    function = getattr(anodiff, name)
    for argument in inspect.signature(function).parameters:
        arguments = VALID_ARGUMENTS[name] | {argument: nonsense}
        singular = argument.removesuffix("s")  # An error about `lags` may speak of one lag.
        with pytest.raises((TypeError, ValueError), match=singular):
            function(**arguments)


@pytest.mark.parametrize("argument", ["dt", "noise", "exposure"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_a_number_out_of_range_is_refused(argument, value):
    with pytest.raises(ValueError, match=argument):
        anodiff.fit_fbm(TRACKS, **{argument: value})
