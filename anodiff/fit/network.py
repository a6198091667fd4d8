"""Simulation-based inference: a network reads the summary statistics of a set of tracks.

It was trained on `experiments`. It gives each motion's probability, and the exponent that each
anomalous motion would have, for which four of the five have no likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from anodiff.fit.summaries import INDEX, LAGS, Summaries, summarise
from anodiff.models.experiments.experiment import KINDS
from anodiff.models.motions import ANOMALOUS, NAMES, NONE
from anodiff.networks import run_network
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

CLASSES = (*NAMES, NONE)
OUTPUT_STARTS = [len(CLASSES) + k * len(ANOMALOUS) for k in range(3)]  # see `outputs`
_BIASING = ("fbm_switching", "fbm_carried", "percolation")  # FBM's likelihood misjudges these
_SIGNED = [i for i, (family, *_) in enumerate(INDEX) if family == "memory"]
_LAG_OF_SIGNED = [LAGS.index(INDEX[i][2]) for i in _SIGNED]
# The family of each input. The design is how the tracks were filmed, and the last two the camera.
FAMILIES = np.array([key[0] for key in INDEX] + ["memory"] * len(_SIGNED) + ["design"] * 16)


class Reading(NamedTuple):
    """What the network makes of some tracks."""

    summaries: Summaries
    inputs: Array
    probabilities: dict[str, float]
    alphas: dict[str, tuple[float, float]]  # the posterior's mean and standard deviation
    p_not_plain: float  # the chance of a kind that passes for FBM, but biases its fit


def read_tracks_with_network(
    tracks: Tracks, noise: float | None, exposure: float | None
) -> Reading:
    """Read a sample of up to `ENOUGH_POINTS`, as in training."""
    summaries = summarise(tracks)
    inputs = network_inputs(tracks, summaries, noise, exposure)
    (logits,), (means,), (errors,), (kinds,) = outputs(inputs[None])
    alphas = dict(zip(ANOMALOUS, zip(means.tolist(), errors.tolist(), strict=True), strict=True))
    chances = softmax(kinds) @ np.isin(list(KINDS), _BIASING)
    by_class = dict(zip(CLASSES, softmax(logits), strict=True))
    return Reading(summaries, inputs, by_class, alphas, float(chances))


def outputs(inputs: Array) -> tuple[Array, ...]:
    """Return the classes' logits, the exponents' means and deviations, and the kinds' logits."""
    values = run_network("motion", {"summaries": inputs.astype(np.float32)}).astype(float)
    logits, means, logs, kinds = np.split(values, OUTPUT_STARTS, axis=1)
    return logits, means, np.exp(logs), kinds


def averaged_interval(reading: Reading, low: float, high: float) -> Array:
    """Widen FBM's interval of alpha by Bayesian model averaging, over plain FBM and the rest."""
    grid, chance = np.linspace(0, 2, 2001), reading.p_not_plain
    mean, error = reading.alphas["fbm"]
    plain = ndtr((grid - (low + high) / 2) / (high - low + 1e-9) * 2 * Z_95)
    below = (1 - chance) * plain + chance * ndtr((grid - mean) / error)
    ends = np.interp([0.025, 0.975], below, grid)
    return np.array([min(low, ends[0]), max(high, ends[1])])


def network_inputs(
    tracks: Tracks, summaries: Summaries, noise: float | None, exposure: float | None
) -> Array:
    """Add how much the statistics can be trusted, and what is known of the camera, or NaN."""
    lengths, lags = tracks.split_at_cuts()[0].n_points, np.array(LAGS)
    n_pairs = np.maximum(lengths[:, None] - 2 * lags, 0).sum(axis=0) / lags
    scores = summaries.values[_SIGNED] * np.sqrt(n_pairs + 1)[_LAG_OF_SIGNED]
    steps = np.abs(np.diff(tracks.positions, axis=0)[tracks.links[:-1] > 0])
    dim = np.isfinite(tracks.positions).sum() / len(tracks.positions)
    design = [*np.log1p(n_pairs), np.log(len(lengths)), np.log(lengths.mean()), dim == 1, dim > 2]
    ratio = np.nan if noise is None else min(noise / np.nanmean(steps), 2) ** 2
    return np.r_[summaries.values, scores, design, ratio, np.nan if exposure is None else exposure]
