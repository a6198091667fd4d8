"""Read every column of the result from the network's one posterior."""

from anodiff.classifier.features import EXPOSURE_CLASSES
from anodiff.theory import benchmark_prior

# How the training tracks were drawn. Dividing by this turns the output into a likelihood.
TRAINING_PRIOR = (benchmark_prior("model") + benchmark_prior("alpha")) / 2
BLURRED_SHARE = 0.13
OTHER_SHARE = 0.05
N_CELLS = len(EXPOSURE_CLASSES) * TRAINING_PRIOR.size
