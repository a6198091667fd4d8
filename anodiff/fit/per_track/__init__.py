"""Fit fractional Brownian motion (FBM) to each track alone, by Bayesian inference on a grid.

fit.py          `fit_fbm`: prepares the tracks, and lays out the results
posterior.py    the joint posterior of one track's parameters
prior.py        the prior of the exposure and of the localisation error
nodes.py        the coarse grid on which the likelihood is computed
grid.py         the fine grid, to which it is interpolated
zoom.py         narrows the fine grid around a sharp posterior
misfit.py       tests whether a track looks like FBM at all
"""
