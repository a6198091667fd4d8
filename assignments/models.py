"""Five mechanisms, unlabelled

`groups` holds five groups of 200 tracks in one dimension. Each track starts at the origin at time 0
and has 400 increments, so the shape of `groups` is (5, 200, 401). An *increment* is the change in
position during one time step. There is no localisation error.

Each group was simulated with a different one of the five models of anomalous diffusion, and has its
own exponent and its own length scale. In every question, give five values, in the order of the
groups.
"""

import numpy as np

import anodiff
from tools.course.questions import asks

# The exponents are far enough from 1 that no model can be mistaken for Brownian motion.
ALPHA_RANGES = {
    "attm": (0.4, 0.7),
    "ctrw": (0.4, 0.7),
    "fbm": (0.4, 0.7),
    "sbm": (0.4, 0.7),
    "lw": (1.3, 1.7),
}


def draw(rng):
    names = rng.permutation(list(ALPHA_RANGES)).tolist()
    groups = []
    for name in names:
        alpha = rng.uniform(*ALPHA_RANGES[name])
        tracks = anodiff.simulate(name, alpha, 400, n_tracks=200, rng=rng)
        groups.append(tracks[..., 0])
    scales = rng.uniform(0.5, 2, (5, 1, 1))
    return {"groups": scales * np.array(groups), "true_models": names}


@asks(within=0.003)
def alphas(groups):
    """For each group, compute the ensemble-averaged MSD at the times 20 and 400. Give the exponent
    of the power law through these two points."""
    early_msd = np.mean(groups[..., 20] ** 2, axis=1)
    late_msd = np.mean(groups[..., 400] ** 2, axis=1)
    return np.log(late_msd / early_msd) / np.log(400 / 20)


@asks(fraction=0.01)
def scatter(groups):
    """Compute the time-averaged MSD of each track at a lag of 1. For each group, give the variance
    of these 200 numbers (with `ddof=0`) divided by the square of their mean."""
    track_msds = np.mean(np.diff(groups) ** 2, axis=2)
    return track_msds.var(axis=1) / track_msds.mean(axis=1) ** 2


@asks(within=0.003)
def ageing(groups):
    """For each group, compute the mean square of the last 100 increments, and the mean square of
    the first 100 increments. Average both over all the tracks of the group. Give the late value
    divided by the early value."""
    squares = np.diff(groups) ** 2
    early = squares[..., :100].mean(axis=(1, 2))
    late = squares[..., -100:].mean(axis=(1, 2))
    return late / early


@asks()
def models(true_models):
    """Identify the model of each group. Use your results above, and plot some of the tracks. Give a
    list of five strings, such as `["sbm", "lw", "fbm", "ctrw", "attm"]`."""
    return true_models
