"""Judging a classifier

A classifier was applied to 2,000 tracks. `probabilities` holds the probability that it gave to each
of five models for each track, and has the shape (2000, 5). `labels` holds the true model of each
track, as a number from 0 to 4.

The classifier's *prediction* for a track is the model with the highest probability. Give every
fraction as a number from 0 to 1, not as a percentage.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from tools.course.questions import asks

N_TRACKS = 2000
N_MODELS = 5


def draw(rng):
    labels = rng.integers(N_MODELS, size=N_TRACKS)

    # Each model has one Gaussian feature, whose mean is shifted if that model is the true one.
    shifts = rng.uniform(0.8, 2.5, N_MODELS)
    one_hot_labels = np.eye(N_MODELS)[labels]
    features = shifts * one_hot_labels + rng.standard_normal((N_TRACKS, N_MODELS))
    log_likelihoods = shifts * features - shifts**2 / 2

    # Bayes' rule would use a factor of 1, so this classifier is overconfident.
    exaggeration = rng.uniform(1.5, 3)
    probabilities = softmax(exaggeration * log_likelihoods, axis=1)
    return {"probabilities": probabilities, "labels": labels}


@asks(within=1e-4)
def recalls(probabilities, labels):
    """The *recall* of a model is the fraction of the tracks of that model for which the prediction
    is correct. Give the five recalls, for the models 0 to 4."""
    is_correct = probabilities.argmax(axis=1) == labels
    return [is_correct[labels == model].mean() for model in range(N_MODELS)]


@asks(within=1e-3)
def overconfidence(probabilities, labels):
    """The classifier's *confidence* for a track is the probability that it gives to its prediction.
    Its *accuracy* is the fraction of its predictions that are correct. Give the mean confidence
    minus the accuracy."""
    confidence = probabilities.max(axis=1)
    is_correct = probabilities.argmax(axis=1) == labels
    return confidence.mean() - is_correct.mean()


@asks(within=0.02)
def temperature(probabilities, labels):
    """Calibrate the classifier by temperature scaling. Raise every probability to the power
    $1 / T$, and then normalise each row so that it sums to 1. Find the temperature $T$ that
    maximises the mean logarithm of the probability of the true model. Search with a resolution of
    0.01 or finer, and give $T$."""
    rows = np.arange(len(labels))

    def cross_entropy(trial_temperature):
        log_probabilities = log_softmax(np.log(probabilities) / trial_temperature, axis=1)
        return -log_probabilities[rows, labels].mean()

    return minimize_scalar(cross_entropy, bounds=(0.5, 10)).x


@asks(within=1e-4)
def shares(probabilities):
    """The classifier assumes that the five models are equally likely. Suppose that in your
    laboratory, model 0 is six times as common as each of the other models. Use Bayes' rule to
    correct the original probabilities (without temperature scaling) for this prior, and make the
    predictions again. What fraction of the 2,000 tracks is now predicted to be each model? Give
    five numbers, for the models 0 to 4."""
    prior_weights = [6, 1, 1, 1, 1]
    predictions = np.argmax(probabilities * prior_weights, axis=1)
    return np.bincount(predictions, minlength=N_MODELS) / len(predictions)
