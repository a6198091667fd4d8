"""Models of motion: their theory, their simulators, and the camera that observes them.

The two papers need these modules:

- theory.py: the five models' ranges of exponents, and the exact autocovariance of FBM's steps.
- gaussian.py: exact simulation of fractional Gaussian noise, the steps of FBM.
- anomalous.py: simulators for the five models of the AnDi challenge.
- benchmark.py: labelled tracks with the challenge's noise, scale and lengths.
- scoring.py: runs a classifier on such tracks, and puts the truth beside its answers.

The analysis of measured tracks also needs these:

- camera.py: localisation noise, motion blur and missed frames, in theory and in simulation.
- motions.py: the names of all motions, and the MSD and parameters of each Gaussian motion.
- impostors.py: tracks that are none of the five models, to test whether a method notices.
- switching.py: particles that switch between states of motion.
- experiments/: whole simulated experiments, with the faults of a real tracker.

FBM is fractional Brownian motion, and MSD is the mean squared displacement.
"""
