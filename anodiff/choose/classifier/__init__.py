"""`classify`: a convolutional network that gives a single track's model and exponent.

classify.py    the public function, which runs the steps below in this order
views.py       cuts or thins a track into views like those that the network was trained on
features.py    turns the steps of a view into the network's inputs
evidence.py    the likelihoods of FBM and SBM, which are among those inputs
outputs.py     turns the network's output into probabilities and an exponent
notes.py       flags the tracks whose probabilities should not be trusted

The network itself is defined, and trained, in `anodiff.training`.
"""
