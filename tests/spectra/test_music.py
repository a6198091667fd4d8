import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.stats import kurtosis

import anodiff


def by_singular_vectors(series, order, n_signal, n_fft):
    x = series - series.mean()
    windows = np.array([x[start : start + order] for start in range(len(x) - order + 1)])
    noise = np.linalg.svd(np.vstack([windows, windows[:, ::-1]]))[2][n_signal:]
    waves = np.exp(2j * np.pi * np.outer(np.arange(order), np.fft.rfftfreq(n_fft)))
    return order / np.sum(np.abs(noise @ waves) ** 2, axis=0)


@pytest.mark.parametrize("noise", [1, 1e-6])
@pytest.mark.parametrize(("order", "n_signal", "n_fft"), [(16, 2, 100), (9, 3, 33), (12, 2, 12)])
def test_matches_the_slow_definition(rng, noise, order, n_signal, n_fft):
    series = np.sin(2 * np.pi * 0.25 * np.arange(100)) + noise * rng.normal(size=100)
    options = {"order": order, "n_signal": n_signal, "n_fft": n_fft}
    expected = by_singular_vectors(series, **options)
    assert np.allclose(
        anodiff.music_pseudospectrum(series, **options), expected, rtol=1e-2 if noise < 1 else 1e-8
    )
    assert anodiff.music_kurtosis(series, **options) == pytest.approx(
        kurtosis(expected, fisher=False)
    )


def test_resolves_two_tones_closer_than_one_over_the_length(rng):
    series = np.cos(2 * np.pi * np.outer([0.2, 0.206], np.arange(128))).sum(axis=0)
    spectrum = anodiff.music_pseudospectrum(
        series + rng.normal(0, 0.02, 128), order=48, n_signal=4, n_fft=4000
    )
    peaks = find_peaks(spectrum, height=spectrum.max() / 100)[0] / 4000
    assert peaks == pytest.approx([0.2, 0.206], abs=0.001)


def test_bad_rows_spoil_only_themselves_and_the_unit_does_not_matter(rng):
    walk = rng.normal(size=64).cumsum()
    found = anodiff.music_kurtosis([walk, 1e-200 * walk, walk * np.nan, np.full(64, 0.1)])
    assert found[0] == pytest.approx(found[1]) and np.isnan(found[2:]).all()


def test_the_signal_subspace_must_leave_room_for_noise():
    with pytest.raises(ValueError, match="below the order"):
        anodiff.music_kurtosis(np.arange(50), order=4, n_signal=4)
