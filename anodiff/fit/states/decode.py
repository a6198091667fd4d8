"""Assign a state to each point of each track, and cut the tracks into segments.

This is posterior decoding (Rabiner, 1989): the forward-backward algorithm gives the probability of
each state at each point, given the whole track. A point belongs with the step that ends at it.

A *segment* is a stretch of a track in one state. The likeliest states are smoothed by a majority
vote before the tracks are cut, so that a doubtful point does not make a segment of its own.

Each particle also gets its own diffusivity and exponent in each state. These are posterior means
over the state's mixture components (see `model`), with

    log posterior of a component = log of its weight + log-likelihood of the particle's steps in it,

in which each step counts by its probability of being in that state. So a particle with few steps
gets nearly the state's mean values.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from anodiff.fit.states.estimate import with_enough_nodes
from anodiff.fit.states.forward import forward_backward
from anodiff.fit.states.laws import DIRECTED_ALPHA, alpha_from_shape
from anodiff.fit.states.model import Model
from anodiff.fit.states.steps import MEMORY, Steps, collect_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# Briefer visits are not reported, as in the second AnDi challenge. The majority vote runs over
# 2 * 3 - 1 = 5 points, which is the longest window that keeps a visit of this length.
MIN_SEGMENT_POINTS = 3
# A state's probability is added to its votes with this weight, which is enough only to break ties.
TIE_BREAK_WEIGHT = 0.1
# Decoding takes one pass, so it can afford longer sequences than fitting. This bounds its memory.
MAX_SEQUENCE_STEPS = 2000


class FittedModel(NamedTuple):
    """A fitted model, with its tracks and the settings with which their steps were collected."""

    model: Model
    tracks: Tracks
    axes: Array  # True for each axis that was used.
    length_unit: float  # The model's unit of length, in the unit of the positions.
    focal_depth: float | None

    def collect_steps(self, tracks: Tracks) -> Steps:
        """Collect the steps of any tracks in the form that this model expects."""
        tracks = replace(tracks, positions=tracks.positions[:, self.axes])
        return collect_steps(tracks, MAX_SEQUENCE_STEPS, MEMORY, self.focal_depth, self.length_unit)


def decode(fitted: FittedModel, states: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `States.points` and `States.segments`, given the table `States.states`."""
    tracks = fitted.tracks
    steps = fitted.collect_steps(tracks)
    model = with_enough_nodes(fitted.model, steps)
    probabilities, log_likelihoods = _posterior(model, steps, tracks)

    points = pd.DataFrame({"track": tracks.track_index, "frame": tracks.frames})
    points["state"] = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
    points[[f"p_{state}" for state in states.index]] = probabilities
    points[list(tracks.axes[: len(fitted.axes)])] = tracks.positions

    # A particle has its own diffusivity only if the state moves, and its own exponent only in
    # fractional Brownian motion. Otherwise it takes the state's values.
    variances, alphas = _particle_motions(model, log_likelihoods)
    moves = (states.alpha > 0).to_numpy()
    alphas = np.where(moves & (model.laws == "fbm"), alphas, states.alpha)
    time_step = tracks.calibration.interval * tracks.stride()
    diffusivities = variances * steps.length_unit**2 / 2 / time_step**alphas
    diffusivities = np.where(moves, diffusivities, states.diffusivity)

    segments = _segments(probabilities, tracks)
    segment_alphas = alphas[segments.track, segments.state]
    # Whether a particle is free or directed depends on its own exponent.
    state_kinds = states["kind"].to_numpy()[segments.state]
    own_kinds = np.where(segment_alphas > DIRECTED_ALPHA, "directed", "free")
    segments["kind"] = np.where(np.isin(state_kinds, ["free", "directed"]), own_kinds, state_kinds)
    segments["name"] = states["name"].to_numpy()[segments.state]
    segments["alpha"] = segment_alphas
    segments["diffusivity"] = diffusivities[segments.track, segments.state]

    return _with_original_tracks(points, tracks), _with_original_tracks(segments, tracks)


def _with_original_tracks(table: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    """Restore the order and the names that the user's tracks had."""
    if tracks.places is not None:
        table = table.take(np.argsort(tracks.places[table.track], kind="stable"))
    return table.assign(track=tracks.names[table.track]).reset_index(drop=True)


def _posterior(model: Model, steps: Steps, tracks: Tracks) -> tuple[Array, Array]:
    """Run the forward-backward algorithm, and collect its results by point and by track.

    Returns
    -------
    probabilities : ndarray of shape (n_points, n_states)
        The probability of each state. It is NaN for a point that is on no usable step.
    log_likelihoods : ndarray of shape (n_tracks, n_state_components)
        For each component, the log-likelihood of the steps that the track spent in its state.
    """
    n_components = model.n_state_components
    membership = model.starts_in[:n_components]
    step_tracks = tracks.track_index[steps.end_points]

    at_step_start = np.empty((len(steps), model.n_states))
    at_step_end = np.empty((len(steps), model.n_states))
    log_likelihoods = np.zeros((len(tracks), n_components))
    for result in forward_backward(model, steps):
        by_component = result.posterior.sum(axis=1)
        at_step_start[result.block] = by_component @ model.starts_in
        at_step_end[result.block] = by_component @ model.ends_in

        # Every component is given the probability of its whole state, by (step, age, component).
        in_state = result.posterior[..., :n_components] @ membership @ membership.T
        by_step = np.einsum("tak,tak->tk", in_state, result.log_densities[..., :n_components])
        np.add.at(log_likelihoods, step_tracks[result.block], by_step)

    # The second assignment overwrites the first, except at points where no step ends.
    probabilities = np.full((len(tracks.track_index), model.n_states), np.nan)
    probabilities[steps.end_points - 1] = at_step_start
    probabilities[steps.end_points] = at_step_end
    return probabilities, log_likelihoods


def _particle_motions(model: Model, log_likelihoods: Array) -> tuple[Array, Array]:
    """Return each track's posterior mean variance and exponent, both by (track, state)."""
    component_variances = model.variances(model.values)
    component_alphas = alpha_from_shape(model.shapes(model.values))

    variances = np.empty((len(log_likelihoods), model.n_states))
    alphas = np.empty_like(variances)
    for state, weights in enumerate(model.quadrature.weights):
        in_state = weights > 0
        posterior = softmax(log_likelihoods[:, in_state] + np.log(weights[in_state]), axis=1)
        variances[:, state] = posterior @ component_variances[in_state]
        alphas[:, state] = posterior @ component_alphas[in_state]
    return variances, alphas


def _segments(probabilities: Array, tracks: Tracks) -> pd.DataFrame:
    """Return the track index, first frame, stop frame (excluded) and state of each segment."""
    has_state = np.isfinite(probabilities[:, 0])
    probabilities = probabilities[has_state]
    track_index = tracks.track_index[has_state]
    frames = tracks.frames[has_state]

    starts_track = np.diff(track_index, prepend=-1) != 0
    states = _majority_states(probabilities, track_index)
    states = _merge_short_segments(states, probabilities, track_index, starts_track)

    # A segment stops at the frame of the next point, or one frame after its track's last point.
    ends_track = np.roll(starts_track, -1)
    next_frames = np.where(ends_track, frames + 1, np.roll(frames, -1))
    first_points = _segment_starts(states, starts_track)
    last_points = np.append(first_points[1:], len(states)) - 1

    columns = {
        "track": track_index[first_points],
        "start": frames[first_points],
        "stop": next_frames[last_points],
        "state": states[first_points],
    }
    return pd.DataFrame(columns)


def _segment_starts(states: Array, starts_track: Array) -> Array:
    """Return the indices of the points at which a track starts or the state changes."""
    changes_state = np.diff(states, prepend=0) != 0
    return np.flatnonzero(starts_track | changes_state)


def _majority_states(probabilities: Array, track_index: Array) -> Array:
    """Give each point the state that is likeliest at most of the nearby points of its track."""
    is_likeliest = probabilities == probabilities.max(axis=1, keepdims=True)
    votes = is_likeliest + TIE_BREAK_WEIGHT * probabilities

    totals = votes.copy()
    for shift in range(1, MIN_SEGMENT_POINTS):
        same_track = (track_index[shift:] == track_index[:-shift])[:, None]
        totals[shift:] += votes[:-shift] * same_track
        totals[:-shift] += votes[shift:] * same_track
    return totals.argmax(axis=1)


def _merge_short_segments(
    states: Array, probabilities: Array, track_index: Array, starts_track: Array
) -> Array:
    """Give each short segment the state of the long segment before it, or else after it.

    A track with no long segment takes the state that is likeliest over the whole track.
    """
    first_points = _segment_starts(states, starts_track)
    lengths = np.diff(first_points, append=len(states))
    segment_tracks = track_index[first_points]

    segment_states = pd.Series(states[first_points]).where(lengths >= MIN_SEGMENT_POINTS)
    segment_states = segment_states.groupby(segment_tracks).ffill()
    segment_states = segment_states.groupby(segment_tracks).bfill()

    track_states = np.add.reduceat(probabilities, np.flatnonzero(starts_track)).argmax(axis=1)
    track_numbers = starts_track.cumsum() - 1
    segment_states = segment_states.fillna(pd.Series(track_states[track_numbers[first_points]]))
    return segment_states.to_numpy(int).repeat(lengths)
