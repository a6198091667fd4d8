"""Simulation-based inference: a neural network reads the summary statistics of a data set.

The network is a small feed-forward one, trained by `anodiff.training.motion` on the simulated
experiments of `anodiff.models.experiments`. With a cross-entropy loss, its outputs approximate
posterior probabilities under the prior from which those experiments were drawn. It gives

- the probability of each motion, by which `identify` chooses;
- a Gaussian posterior of the exponent α under each anomalous motion, which `fit_motion` needs for
  the motions that have no tractable likelihood;
- the probability of each kind of experiment, a finer division than the motions.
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
# The indices at which the output vector is split into the four fields of `NetworkOutputs`.
OUTPUT_STARTS = [len(CLASSES) + k * len(ANOMALOUS) for k in range(3)]

# These kinds of experiment resemble FBM, but bias the exponent that FBM's likelihood gives.
_KINDS_THAT_BIAS_FBM = ("fbm_switching", "fbm_carried", "percolation")

# The correlations of successive displacements enter a second time, as approximate z scores.
_CORRELATIONS = [column for column, (family, _, _) in enumerate(INDEX) if family == "memory"]
_LAG_OF_CORRELATION = [LAGS.index(INDEX[column][2]) for column in _CORRELATIONS]
# A count of pairs for each lag, four numbers for the tracks' size, and two for the camera.
_N_DESIGN_INPUTS = len(LAGS) + 4 + 2
# The family of each input. "design" says how the tracks were recorded, not how they move.
FAMILIES = np.array(
    [family for family, _, _ in INDEX]
    + ["memory"] * len(_CORRELATIONS)
    + ["design"] * _N_DESIGN_INPUTS
)


class NetworkOutputs(NamedTuple):
    """The network's raw outputs. The first axis of each array runs over data sets."""

    class_logits: Array  # in the order of `CLASSES`
    alpha_means: Array  # in the order of `ANOMALOUS`
    alpha_deviations: Array
    kind_logits: Array  # in the order of `KINDS`


class GaussianPosterior(NamedTuple):
    mean: float
    deviation: float

    def cdf(self, value: Array | float) -> Array:
        return ndtr((value - self.mean) / self.deviation)


class Prediction(NamedTuple):
    """What the network makes of one data set."""

    summaries: Summaries
    inputs: Array
    probabilities: dict[str, float]  # of each class
    alphas: dict[str, GaussianPosterior]  # under each anomalous motion
    p_fbm_is_biased: float  # the probability of a kind of experiment that biases a fit of FBM


def predict(tracks: Tracks, noise: float | None, exposure: float | None) -> Prediction:
    """Run the network on a data set, which should hold at most `ENOUGH_POINTS`, as in training."""
    summaries = summarise(tracks)
    inputs = network_inputs(tracks, summaries, noise, exposure)
    outputs = run_on_inputs(inputs[None])

    probabilities = dict(zip(CLASSES, softmax(outputs.class_logits[0]), strict=True))
    alphas = {}
    for index, motion in enumerate(ANOMALOUS):
        mean = float(outputs.alpha_means[0, index])
        deviation = float(outputs.alpha_deviations[0, index])
        alphas[motion] = GaussianPosterior(mean, deviation)

    biases_fbm = np.isin(list(KINDS), _KINDS_THAT_BIAS_FBM)
    p_fbm_is_biased = float(softmax(outputs.kind_logits[0]) @ biases_fbm)
    return Prediction(summaries, inputs, probabilities, alphas, p_fbm_is_biased)


def run_on_inputs(inputs: Array) -> NetworkOutputs:
    """Run the network on inputs of shape (n_data_sets, n_inputs). NaN marks a missing input."""
    values = run_network("motion", {"summaries": inputs.astype(np.float32)}).astype(float)
    class_logits, means, log_deviations, kind_logits = np.split(values, OUTPUT_STARTS, axis=1)
    return NetworkOutputs(class_logits, means, np.exp(log_deviations), kind_logits)


def model_averaged_interval(prediction: Prediction, low: float, high: float) -> tuple[float, float]:
    """Widen the likelihood's interval of FBM's exponent by Bayesian model averaging.

    The posterior of α is taken to be a mixture of two Gaussians. One has the 95 % interval from
    `low` to `high`, and holds if the tracks are FBM as the likelihood assumes it. The other is the
    network's, and holds if they only resemble FBM. The interval is never made narrower.
    """
    deviation = (high - low + 1e-9) / (2 * Z_95)
    from_likelihood = GaussianPosterior((low + high) / 2, deviation)
    from_network = prediction.alphas["fbm"]
    weight = prediction.p_fbm_is_biased

    alphas = np.linspace(0, 2, 2001)
    cdf = (1 - weight) * from_likelihood.cdf(alphas) + weight * from_network.cdf(alphas)
    mixture_low, mixture_high = np.interp([0.025, 0.975], cdf, alphas)
    return min(low, mixture_low), max(high, mixture_high)


def network_inputs(
    tracks: Tracks, summaries: Summaries, noise: float | None, exposure: float | None
) -> Array:
    """Return the input vector: the summaries, how far they can be trusted, and the camera.

    An unknown `noise` or `exposure` becomes NaN.
    """
    pieces, _ = tracks.split_at_cuts()
    lengths = pieces.n_points
    lags = np.array(LAGS)

    # The number of independent pairs of successive displacements, at each lag.
    n_pairs = np.maximum(lengths[:, None] - 2 * lags, 0).sum(axis=0) / lags
    z_scores = summaries.values[_CORRELATIONS] * np.sqrt(n_pairs + 1)[_LAG_OF_CORRELATION]

    mean_dim = np.isfinite(tracks.positions).sum() / len(tracks.positions)
    size = [np.log(len(lengths)), np.log(lengths.mean()), mean_dim == 1, mean_dim > 2]

    relative_noise = np.nan
    if noise is not None:
        steps = np.diff(tracks.positions, axis=0)[tracks.links[:-1] > 0]
        relative_noise = min(noise / np.nanmean(np.abs(steps)), 2) ** 2
    camera = [relative_noise, np.nan if exposure is None else exposure]

    return np.concatenate([summaries.values, z_scores, np.log1p(n_pairs), size, camera])
