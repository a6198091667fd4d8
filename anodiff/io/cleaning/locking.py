"""Undo pixel locking: a centroid of a small spot is drawn towards the centre of its pixel.

True positions are equally likely anywhere in a pixel. So each offset from a centre is replaced by
its quantile among all the offsets, which is histogram equalisation.
"""

from dataclasses import replace

import numpy as np

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_FEWEST_POINTS, _ENOUGH_POINTS = 500, 10_000
_BAND = 16  # independent frequencies, whose median power is the background; and the fewest pixels
_PADDING, _MOST_BINS = 4, 2**13
_PEAK = 10  # times the background
_LEAST_CROWDING = 0.1  # the mean cosine of the offsets; with less, D errs by under 2 %
_QUANTILES = np.linspace(0, 1, 17)


def unlocked(tracks: Tracks) -> Tracks:
    """Spread x and y evenly within their pixels, if the camera has made them crowd there."""
    if len(places := tracks.positions[:_ENOUGH_POINTS, :2]) < _FEWEST_POINTS:
        return tracks
    linked = tracks.intervals[: len(places)][:-1] > 0
    if linked.sum() < _FEWEST_POINTS or np.isnan(places).any():
        return tracks
    if not (pixel := _period(places, np.abs(np.diff(places, axis=0)[linked]).mean())):
        return tracks
    crowding = np.exp(2j * np.pi * places / pixel).mean(axis=0)
    if np.abs(crowding).mean() < _LEAST_CROWDING:
        return tracks
    origin = np.angle(crowding) / (2 * np.pi)
    seen = tracks.positions[:, :2] / pixel - origin
    centres = seen.round()
    offsets = seen - centres
    edges = np.quantile(np.abs(offsets[: len(places)]), _QUANTILES)
    even = centres + np.sign(offsets) * np.interp(np.abs(offsets), edges, _QUANTILES / 2)
    before, after, crossings = (
        np.diff(x[: len(places)], axis=0)[linked] for x in (seen, even, centres)
    )
    # A walk on a lattice crowds too, but its noise does not tell which way it will hop next.
    foretold = np.sign(offsets[: len(linked)][linked] * crossings)
    # So does diffusion over a row of wells, but spreading it would make its steps less Gaussian.
    if foretold.sum() < 4 * np.linalg.norm(foretold) + 1 or _tails(after) > _tails(before):
        return tracks
    positions = np.hstack([(even + origin) * pixel, tracks.positions[:, 2:]])
    finding = Finding("pixel_locking", {"size": pixel, "unit": tracks.calibration.space})
    return replace(
        tracks.with_finding(finding, tracks.track_index >= 0, "unlocked"), positions=positions
    )


def _period(places: Array, step: float) -> float:
    """Return the period of the highest peak in the positions' spectrum, or 0 if none stands out."""
    places = places - places.min(axis=0)
    if not 0 < 4 * _BAND * step < (field := places.max()):
        return 0.0
    # Pixels that are smaller than two steps only add a little noise.
    n_bins = min(2 ** int(np.ceil(np.log2(2 * field / step))), _MOST_BINS)
    counts = [np.bincount((axis * (n_bins / field)).astype(int)) for axis in places.T]
    power = sum(np.abs(np.fft.rfft(axis, _PADDING * n_bins)[:-1]) ** 2 for axis in counts)
    bands = np.reshape(power, (-1, _BAND * _PADDING))
    floor = np.median(bands, axis=1, keepdims=True)
    peaks = bands[1:] * (bands[1:] > _PEAK * np.maximum(floor[1:], floor[:-1]))
    if not peaks.any():
        return 0.0
    near = (peaks.argmax() + _BAND * _PADDING + np.linspace(-0.5, 0.5, 11)) / (_PADDING * field)
    return float(1 / max(near, key=lambda k: np.abs(np.exp(2j * np.pi * k * places).sum(0)).sum()))


def _tails(steps: Array) -> float:
    return float(np.mean(steps**2) / np.mean(np.abs(steps)) ** 2)
