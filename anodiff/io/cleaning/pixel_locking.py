"""Detect pixel locking, and correct it by histogram equalisation.

The centroid of a small spot is biased towards the centre of its pixel. This *pixel locking*
shortens the steps within a pixel, and lengthens the steps between pixels.

True positions are uniformly distributed within a pixel. Let u be a measured offset from the centre
of the pixel, between -1/2 and 1/2, and let F be the empirical distribution function of |u|. The
corrected offset

    sign(u) * F(|u|) / 2

is uniformly distributed again, and preserves the order of the positions.

The positions may be in any unit, so the size of a pixel is found from the data. It is the period
of the highest peak in the power spectrum of the histogram of positions. Only x and y are corrected.
"""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# Fewer steps than this would give too noisy an estimate of F.
_MIN_STEPS = 500

# To save time, the size of a pixel and F are estimated from this many points.
_SAMPLE_POINTS = 10_000

# F is interpolated linearly between these quantiles. More would follow its sampling noise.
_QUANTILES = np.linspace(0, 1, 17)

# The strength of locking is the mean of cos(2 pi u). Below this value, it changes the diffusion
# coefficient by less than 2 %.
_MIN_STRENGTH = 0.1

# Offsets must predict the direction of the next change of pixel by this many standard errors.
_MIN_PREDICTION_Z = 4

# The background of the spectrum is the median power in a band of this many independent
# frequencies. The lowest band is not searched, so the field must span at least this many pixels.
_BAND_WIDTH = 16

# A peak must have this many times the power of the background.
_MIN_PEAK_RATIO = 10

# The field must span this many mean steps, so that the spectrum has several bands.
_MIN_FIELD_IN_STEPS = 4 * _BAND_WIDTH

# The histogram has at least this many bins to a mean step, which resolves pixels of two steps.
# Smaller pixels only add a little noise. The limit on the number of bins bounds the time taken.
_BINS_PER_STEP = 2
_MAX_BINS = 2**13

# The histogram is padded with zeros to this multiple of its length, so that a peak cannot fall
# between two frequencies.
_PADDING = 4

# The peak is then located more finely, at these offsets in units of the spacing of frequencies.
_FINE_OFFSETS = np.linspace(-0.5, 0.5, 11)


def correct_pixel_locking(tracks: Tracks) -> Tracks:
    """Spread x and y uniformly within their pixels, if they show pixel locking."""
    sample = tracks.positions[:_SAMPLE_POINTS, :2]
    has_step = tracks.intervals[: len(sample)][:-1] > 0
    if has_step.sum() < _MIN_STEPS or np.isnan(sample).any():
        return tracks

    mean_step = np.abs(np.diff(sample, axis=0)[has_step]).mean()
    pixel_size = _find_period(sample, mean_step)
    if pixel_size is None:
        return tracks

    # For each axis, the modulus of this circular mean is the strength of the locking, and its
    # phase locates the centres of the pixels.
    circular_mean = np.exp(2j * np.pi * sample / pixel_size).mean(axis=0)
    if np.abs(circular_mean).mean() < _MIN_STRENGTH:
        return tracks
    origin = np.angle(circular_mean) / (2 * np.pi)

    # Work in pixels, with the centres at whole numbers.
    measured = tracks.positions[:, :2] / pixel_size - origin
    corrected = _equalise_offsets(measured)
    if not _is_camera_artefact(measured[: len(sample)], corrected[: len(sample)], has_step):
        return tracks

    positions = np.hstack([(corrected + origin) * pixel_size, tracks.positions[:, 2:]])
    finding = Finding("pixel_locking", {"size": pixel_size, "unit": tracks.calibration.space})
    all_points = np.ones(len(positions), bool)
    tracks = tracks.with_finding(finding, all_points, "unlocked")
    return replace(tracks, positions=positions)


def _equalise_offsets(positions: Array) -> Array:
    """Make the offsets from the nearest whole numbers uniform. `positions` is in pixels."""
    centres = positions.round()
    offsets = positions - centres
    distances = np.abs(offsets)
    quantiles = np.quantile(distances[:_SAMPLE_POINTS], _QUANTILES)
    uniform_distances = np.interp(distances, quantiles, _QUANTILES / 2)
    return centres + np.sign(offsets) * uniform_distances


def _is_camera_artefact(measured: Array, corrected: Array, has_step: Array) -> bool:
    """Tell pixel locking from two real motions whose positions also cluster periodically.

    `measured` and `corrected` are in pixels, with shape (n_points, n_axes). `has_step`, with shape
    (n_points - 1,), marks the points that are linked to the next one.
    """
    # Under pixel locking, a particle tends to leave its pixel on the side to which it is offset.
    # For a walk on a lattice the offset is only noise, and predicts nothing. This is a sign test.
    centres = measured.round()
    offsets = (measured - centres)[:-1][has_step]
    pixel_changes = np.diff(centres, axis=0)[has_step]
    agreements = np.sign(offsets * pixel_changes)
    standard_error = np.linalg.norm(agreements)
    if agreements.sum() < _MIN_PREDICTION_Z * standard_error + 1:
        return False

    # Diffusion in a periodic potential passes that test. But its steps are nearly Gaussian as
    # measured, and the correction would give them heavier tails.
    measured_steps = np.diff(measured, axis=0)[has_step]
    corrected_steps = np.diff(corrected, axis=0)[has_step]
    return _tail_weight(corrected_steps) <= _tail_weight(measured_steps)


def _tail_weight(steps: Array) -> float:
    """Return mean(s^2) / mean(|s|)^2, which is pi / 2 if Gaussian, and more for heavy tails."""
    return float(np.mean(steps**2) / np.mean(np.abs(steps)) ** 2)


def _find_period(positions: Array, mean_step: float) -> float | None:
    """Return the period with which the positions cluster, or None if no period stands out.

    `positions` has shape (n_points, n_axes), and `mean_step` is the mean absolute step per axis.
    """
    positions = positions - positions.min(axis=0)
    field_size = positions.max()
    if not 0 < _MIN_FIELD_IN_STEPS * mean_step < field_size:
        return None

    power = _histogram_spectrum(positions, field_size, mean_step)
    peak_index = _highest_peak(power)
    if peak_index is None:
        return None

    def amplitude(frequency: float) -> float:
        fourier_sums = np.exp(2j * np.pi * frequency * positions).sum(axis=0)
        return np.abs(fourier_sums).sum()

    frequencies = (peak_index + _FINE_OFFSETS) / (_PADDING * field_size)
    return float(1 / max(frequencies, key=amplitude))


def _histogram_spectrum(positions: Array, field_size: float, mean_step: float) -> Array:
    """Return the power spectrum of the histogram of the positions, summed over the axes.

    Entry k of the result is at the frequency k / (_PADDING * field_size).
    """
    bins_needed = _BINS_PER_STEP * field_size / mean_step
    next_power_of_two = 2 ** int(np.ceil(np.log2(bins_needed)))
    n_bins = min(next_power_of_two, _MAX_BINS)

    power = np.zeros(_PADDING * n_bins // 2)
    for axis in positions.T:
        bin_index = (axis * (n_bins / field_size)).astype(int)
        transform = np.fft.rfft(np.bincount(bin_index), _PADDING * n_bins)
        # Without the Nyquist frequency, the spectrum divides evenly into bands.
        power += np.abs(transform[:-1]) ** 2
    return power


def _highest_peak(power: Array) -> int | None:
    """Return the index of the highest peak that stands above the background, or None."""
    band_length = _BAND_WIDTH * _PADDING
    bands = power.reshape(-1, band_length)
    medians = np.median(bands, axis=1, keepdims=True)

    # The spectrum falls with frequency. Comparing each band with the previous band too prevents
    # the start of a band from passing for a peak.
    searched = bands[1:]
    background = np.maximum(medians[1:], medians[:-1])
    peaks = np.where(searched > _MIN_PEAK_RATIO * background, searched, 0)
    if not peaks.any():
        return None
    return band_length + int(peaks.argmax())
