import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.stats import kurtosis

import anodiff


def pseudospectrum_by_svd(series, order, n_signal, n_fft):
    centred = series - series.mean()
    n_windows = len(series) - order + 1
    windows = np.array([centred[start : start + order] for start in range(n_windows)])
    forward_and_backward = np.vstack([windows, windows[:, ::-1]])

    noise_vectors = np.linalg.svd(forward_and_backward).Vh[n_signal:]
    steering_vectors = np.exp(2j * np.pi * np.outer(np.arange(order), np.fft.rfftfreq(n_fft)))
    return order / np.sum(np.abs(noise_vectors @ steering_vectors) ** 2, axis=0)


@pytest.mark.parametrize(("noise", "tolerance"), [(1, 1e-8), (1e-6, 1e-2)])
@pytest.mark.parametrize(("order", "n_signal", "n_fft"), [(16, 2, 100), (9, 3, 33), (12, 2, 12)])
def test_the_pseudospectrum_matches_its_definition(rng, noise, tolerance, order, n_signal, n_fft):
    series = np.sin(2 * np.pi * 0.25 * np.arange(100)) + noise * rng.normal(size=100)
    options = {"order": order, "n_signal": n_signal, "n_fft": n_fft}
    expected = pseudospectrum_by_svd(series, **options)
    expected_kurtosis = kurtosis(expected, fisher=False)

    assert np.allclose(anodiff.music_pseudospectrum(series, **options), expected, rtol=tolerance)
    assert anodiff.music_kurtosis(series, **options) == pytest.approx(expected_kurtosis)


def test_two_tones_closer_than_one_over_the_length_are_resolved(rng):
    frequencies = [0.2, 0.206]
    tones = np.cos(2 * np.pi * np.outer(frequencies, np.arange(128)))
    series = tones.sum(axis=0) + rng.normal(0, 0.02, 128)

    spectrum = anodiff.music_pseudospectrum(series, order=48, n_signal=4, n_fft=4000)
    peaks, _ = find_peaks(spectrum, height=spectrum.max() / 100)
    assert peaks / 4000 == pytest.approx(frequencies, abs=0.001)


def test_an_unusable_series_affects_no_other_and_the_unit_does_not_matter(rng):
    walk = rng.normal(size=64).cumsum()
    values = anodiff.music_kurtosis([walk, 1e-200 * walk, walk * np.nan, np.full(64, 0.1)])
    assert values[0] == pytest.approx(values[1])
    assert np.isnan(values[2:]).all()


def test_the_signal_subspace_must_leave_room_for_noise():
    with pytest.raises(ValueError, match="below the order"):
        anodiff.music_kurtosis(np.arange(50), order=4, n_signal=4)
