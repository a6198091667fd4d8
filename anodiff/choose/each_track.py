"""What the chosen model says about each track: its motion, and its own diffusion coefficient.

No model is chosen or fitted anew here. Under a single motion, every track has that motion. Under a
mixture of states, the labels come from the posterior probabilities of the hidden Markov model.
"""

import numpy as np
import pandas as pd

from anodiff.fit.motion import Fitter
from anodiff.fit.pooled.track_diffusivity import track_diffusivities
from anodiff.fit.pooled.tracks import MIN_POINTS
from anodiff.fit.result import MotionFit
from anodiff.fit.states.result import States
from anodiff.models.motions import MOTIONS, NAMES
from anodiff.utils.validation import Array

_MOTION_OF_STATE = {"bound": "immobile", "trapped": "confined", "running": "directed"}


def motion_fractions(motion: str, fit: MotionFit) -> pd.Series:
    """Return the fraction of the particles with each motion, with the largest first."""
    fractions = {}
    states = _resolved_states(motion, fit)
    if states is not None:
        occupancies = states.states["share"]
        fractions = occupancies.groupby(_motions_of_states(states)).sum().to_dict()
    elif motion in NAMES:
        fractions = {motion: 1.0}
    return pd.Series(fractions, name="share", dtype=float).sort_values(ascending=False)


def track_table(
    fitter: Fitter, motion: str, fit: MotionFit, probabilities: dict[str, float]
) -> pd.DataFrame:
    """Return the table `Identification.tracks`, given the chosen `motion` and its `fit`."""
    tracks = fitter.tracks
    by_motion = np.full((len(tracks), len(MOTIONS)), np.nan)
    labels = np.full(len(tracks), None)
    states = _resolved_states(motion, fit)
    if states is not None:
        by_motion = _time_in_each_motion(states)
        has_label = ~np.isnan(by_motion[:, 0])
        labels[has_label] = np.array(list(MOTIONS))[by_motion[has_label].argmax(axis=1)]
    elif fitter.has_enough_steps:
        is_used = fitter.exclusion_codes == ""
        by_motion[is_used] = [probabilities[name] for name in MOTIONS]
        labels[is_used] = motion

    diffusivities = np.full((len(tracks), 3), np.nan)
    if fitter.has_enough_steps:
        gaussian_motion = fit.motion if fit.motion in MOTIONS else "brownian"
        gaussian_fit = fitter.gaussian_fit(gaussian_motion)
        diffusivities[fitter.pooled.rows] = track_diffusivities(gaussian_fit)

    return tracks.table(
        motion=pd.Series(labels, dtype=str),
        **{f"p_{name}": column for name, column in zip(MOTIONS, by_motion.T, strict=True)},
        diffusivity=diffusivities[:, 0],
        diffusivity_low=diffusivities[:, 1],
        diffusivity_high=diffusivities[:, 2],
        **tracks.note_columns(fitter.exclusion_codes, MIN_POINTS),
        diffusivity_unit=tracks.calibration.unit("{space}^2/{time}"),
    )


def _resolved_states(motion: str, fit: MotionFit) -> States | None:
    """Return the states of a mixture, unless its fit could not separate two of them."""
    if motion != "states" or fit.states is None or len(fit.states.states) < 2:
        return None
    return fit.states


def _motions_of_states(states: States) -> Array:
    """Return the name of the motion that each state follows."""
    motions = []
    for name, alpha in zip(states.states["name"], states.states["alpha"], strict=True):
        free_motion = "brownian" if alpha == 1 else "fbm"
        motions.append(_MOTION_OF_STATE.get(name, free_motion))
    return np.array(motions)


def _time_in_each_motion(states: States) -> Array:
    """Return the expected fraction of each track's points in each motion, (n_tracks, n_motions).

    A track with no usable step gets NaN.
    """
    tracks = states.fitted.tracks
    state_columns = [f"p_{index}" for index in states.states.index]
    membership = np.equal.outer(_motions_of_states(states), list(MOTIONS))
    by_point = states.points[state_columns].to_numpy() @ membership

    # The points are in the user's order of tracks, and two movies may use the same track names.
    users_order = np.arange(len(tracks)) if tracks.places is None else np.argsort(tracks.places)
    track_index = np.repeat(users_order, tracks.n_points[users_order])
    by_track = pd.DataFrame(by_point).groupby(track_index).mean()
    return by_track.reindex(range(len(tracks))).to_numpy()
