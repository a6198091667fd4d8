import inspect

import numpy as np
import pytest

import anodiff

TRACKS = anodiff.simulate("fbm", 1, 20, n_tracks=2, dim=2, rng=0)
STEPS = anodiff.fgn(0.5, 64, rng=0)[0]
OF_TRACKS = "fit_fbm classify classify_spectral remove_drift spectral_features msd_exponent observe"
OF_STEPS = "hurst_naive hurst_least_squares hurst_network hurst_posterior sample_acvf"
CALLS = {
    **{name: {"tracks": TRACKS} for name in [*OF_TRACKS.split(), "pooled_msd", "ensemble_msd"]},
    **{name: {"steps": STEPS} for name in OF_STEPS.split()},
    **{name: {"series": STEPS} for name in ("bispectrum", "mean_bispectrum", "music_kurtosis")},
    "fgn": {"hurst": 0.5, "n_steps": 9},
    "fgn_acvf": {"hurst": 0.5, "n_lags": 4},
    "simulate": {"model": "fbm", "alpha": 1, "n_steps": 9},
    "benchmark_tracks": {"n_tracks": 2},
    "impostor_tracks": {"kind": "confined", "n_steps": 20},
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("nonsense", ["nonsense", [[1.5, 2], [3]], {"a": 1}, 1j], ids=str)
def test_nonsense_gets_an_error_that_names_its_argument(name, nonsense):
    function = getattr(anodiff, name)
    for argument in inspect.signature(function).parameters:
        with pytest.raises((TypeError, ValueError), match=argument.removesuffix("s")):
            function(**CALLS[name] | {argument: nonsense})


@pytest.mark.parametrize("argument", ["dt", "noise", "exposure"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_a_number_out_of_range_is_refused(argument, value):
    with pytest.raises(ValueError, match=argument):
        anodiff.fit_fbm(TRACKS, **{argument: value})
