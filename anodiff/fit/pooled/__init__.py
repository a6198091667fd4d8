"""Fit one Gaussian motion to all the tracks of a data set together, by maximum likelihood.

Start with `gaussian.py`, which runs the fit and holds its result. In the order of their use:

tracks.py        prepares the tracks for the likelihood of `fit/likelihood/`
table.py         tabulates each track's likelihood on a small grid, for interpolation
scan.py          searches the whole range of a motion's shapes coarsely, for a starting point
mixture.py       the model: its likelihood and gradient, summed over the tracks
components.py    the model's parameters, and the covariance that they give each component
optimise.py      maximises the likelihood
region.py        the confidence region of the parameters

`track_diffusivity.py` then gives each track its own diffusion coefficient.
"""
