"""Read each track in the light of the film's states: its points, and its segments."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from anodiff.fit.states.forward import passes
from anodiff.fit.states.laws import exponent
from anodiff.fit.states.model import Model
from anodiff.fit.states.search import DIRECTED, regridded
from anodiff.fit.states.steps import MEMORY, Steps, steps_of
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

SHORTEST_SEGMENT = 3  # points


class Fitted(NamedTuple):
    """A fitted model, with its tracks and what it takes to measure their steps as it does."""

    model: Model
    tracks: Tracks
    axes: Array  # True for those that were used
    unit: float
    focal_depth: float | None

    def steps(self, tracks: Tracks, longest: int = 2000) -> Steps:
        used = replace(tracks, positions=tracks.positions[:, self.axes])
        return steps_of(used, longest, MEMORY, self.focal_depth, self.unit)


def read(fitted: Fitted, states: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the points and the segments, in the user's order of tracks."""
    tracks, steps = fitted.tracks, fitted.steps(fitted.tracks)
    chances, variance, alpha = _smoothed(regridded(fitted.model, steps), steps, tracks)
    points = pd.DataFrame({"track": tracks.track_index, "frame": tracks.frames})
    points["state"] = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))
    points[[f"p_{index}" for index in states.index]] = chances
    points[list(tracks.axes[: len(fitted.axes)])] = tracks.positions

    # A particle has its own exponent only in FBM, and its own diffusivity only if it moves.
    moves, tick = (states.alpha > 0).to_numpy(), tracks.calibration.interval * tracks.stride()
    power_law = moves & (fitted.model.laws == "fbm")
    alpha = np.where(power_law, alpha, states.alpha)
    diffusivity = np.where(moves, variance * steps.unit**2 / 2 / tick**alpha, states.diffusivity)
    segments = segments_of(chances, tracks)
    own, kind = (segments.track, segments.state), states.kind.to_numpy()[segments.state]
    spreads = np.where(alpha[own] > DIRECTED, "directed", "free")
    segments["kind"] = np.where(np.isin(kind, ["free", "directed"]), spreads, kind)
    segments["name"] = states["name"].to_numpy()[segments.state]
    segments["alpha"], segments["diffusivity"] = alpha[own], diffusivity[own]
    return _as_given(points, tracks), _as_given(segments, tracks)


def _as_given(table: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    if tracks.places is not None:
        table = table.take(np.argsort(tracks.places[table.track], kind="stable"))
    return table.assign(track=tracks.names[table.track]).reset_index(drop=True)


def _smoothed(model: Model, steps: Steps, tracks: Tracks) -> tuple[Array, Array, Array]:
    """Return each point's probabilities, and each track's variance and exponent in each state.

    A track's own values weigh every node by the film's spread, times the likelihood of all the
    steps that the track spent in that state.
    """
    weights, track_index = model.nodes[1], tracks.track_index[steps.ends]
    n_own, sides = weights.shape[1], np.empty((2, len(steps), model.n_states))
    members, evidence = model.members[0, :n_own], np.zeros((len(tracks), n_own))
    for found in passes(model, model.matrices(model.values[None], steps), steps):
        sides[:, found.chunk] = found.posterior.sum(axis=1) @ model.members
        inside = found.posterior[..., :n_own] @ members @ members.T
        by_step = np.einsum("tak,tak->tk", inside, found.logs[..., :n_own])
        np.add.at(evidence, track_index[found.chunk], by_step)
    chances = np.full((len(tracks.track_index), model.n_states), np.nan)
    chances[steps.ends - 1], chances[steps.ends] = sides
    own, (variance, shape) = np.empty((2, len(tracks), len(weights))), model.motions(model.values)
    for state, row in enumerate(weights):
        posterior = softmax(evidence[:, row > 0] + np.log(row[row > 0]), axis=1)
        own[..., state] = np.array([variance, exponent(shape)])[:, row > 0] @ posterior.T
    return chances, own[0], own[1]


def segments_of(chances: Array, tracks: Tracks) -> pd.DataFrame:
    """Cut the tracks where the state that is likeliest at most of five points changes."""
    known = np.isfinite(chances[:, 0])
    track_index, frames, chances = tracks.track_index[known], tracks.frames[known], chances[known]
    votes = (chances == chances.max(axis=1, keepdims=True)) + chances / 10  # the rest breaks ties
    smooth, opens = votes.copy(), np.diff(track_index, prepend=-1) != 0
    for shift in range(1, SHORTEST_SEGMENT):
        same = (track_index[shift:] == track_index[:-shift])[:, None]
        smooth[shift:] += votes[:-shift] * same
        smooth[:-shift] += votes[shift:] * same
    state = smooth.argmax(axis=1)
    starts = np.flatnonzero(opens | (np.diff(state, prepend=0) != 0))
    lengths = np.diff(starts, append=len(state))
    # A short run takes the state of the run before it, or else after it, or else its own track's.
    runs = pd.Series(state[starts]).where(lengths >= SHORTEST_SEGMENT)
    runs = runs.groupby(track_index[starts]).ffill().groupby(track_index[starts]).bfill()
    overall = np.add.reduceat(chances, np.flatnonzero(opens)).argmax(axis=1)[opens.cumsum() - 1]
    state = runs.fillna(pd.Series(overall[starts])).to_numpy(int).repeat(lengths)
    starts = np.flatnonzero(opens | (np.diff(state, prepend=0) != 0))
    stops = np.where(np.roll(opens, -1), frames + 1, np.roll(frames, -1))[np.roll(starts, -1) - 1]
    columns = {"track": track_index[starts], "start": frames[starts], "stop": stops}
    return pd.DataFrame(columns | {"state": state[starts]})
