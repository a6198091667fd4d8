import numpy as np

from anodiff.choose.classifier.outputs import N_CELLS, OTHER_FRACTION, TRAINING_PRIOR
from anodiff.networks import run_network
from anodiff.training.classifier_data import training_batch


def test_the_shipped_network_fits_the_training_recipe(rng):
    inputs, labels = training_batch(4, 1500, rng)
    five = labels[labels < N_CELLS]
    assert abs(1 - len(five) / 1500 - OTHER_FRACTION) < 0.02
    assert (TRAINING_PRIOR.ravel()[five % TRAINING_PRIOR.size] > 0).all()
    logits = run_network("classifier", inputs)
    loss = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(1500), labels]
    guessing = -np.log(TRAINING_PRIOR.ravel()[five % TRAINING_PRIOR.size]).mean()
    assert loss.mean() < guessing - 1.5
