"""Rates, dwell times and run lengths, each measured or only bounded."""

from typing import NamedTuple

import numpy as np

from anodiff.fit.states.errors import groups, interval
from anodiff.fit.states.forward import passes
from anodiff.fit.states.model import Model
from anodiff.fit.states.search import CLEAR
from anodiff.fit.states.steps import Steps
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

_FASTEST = 1.5  # switches per frame, there and back; beyond it two switches often share a frame


class Kinetics(NamedTuple):
    """Draws of the Markov chain. Results are (value, low, high), with NaN for a mere bound."""

    rates: Array  # (draw, from, to), per unit time; the diagonal has a run's changes of velocity
    shares: Array  # (draw, state)
    tick: float  # the time of one step
    duration: float  # of the track that a typical point is in

    @property
    def too_fast(self) -> Array:
        high = interval(self.rates)[2] * ~np.eye(self.shares.shape[1], dtype=bool)
        return (high + high.T) * self.tick > _FASTEST

    def table(self) -> Array:
        """Return the rates between all pairs of states."""
        return _bounded(self.rates * ~np.eye(self.shares.shape[1], dtype=bool), self.too_fast)

    def mean(self, values: Array, states: Array) -> Array:
        """Average each draw's values over the time spent in the marked states."""
        return np.average(values[:, states], axis=1, weights=self.shares[:, states])

    def leaving(self, states: Array) -> Array:
        """Return the rate of leaving the marked states."""
        return self._ends(states, ~states)[1]

    def run_length(self, speeds: Array, states: Array) -> Array:
        """Return the distance from a run's start to its pause or its turn."""
        drawn, (rate, low, high) = self._ends(states, np.ones_like(states))
        speed = self.mean(speeds, states)
        return (
            np.array([rate, 1 / high, 1 / low]) * speed[0]
            if np.isnan(rate)
            else interval(speed / drawn)
        )

    def _ends(self, states: Array, targets: Array) -> tuple[Array, Array]:
        drawn = self.mean(self.rates[..., targets].sum(axis=2), states)
        ends = _bounded(drawn, self.too_fast[states][:, targets].any())
        # Of visits that outlast the tracks few ends are seen, and those may be wrong links.
        return drawn, np.array([np.nan, 0, ends[2]]) if ends[2] * self.duration < 1 else ends

    def findings(self) -> list[Finding]:
        """Where switches are seen, say why a rate or a dwell time is only bounded."""
        (rate, _, high), each = self.table(), np.eye(self.shares.shape[1], dtype=bool)
        long = np.array([self.leaving(state)[2] * self.duration < 1 for state in each])
        found = [Finding("long_dwell", {"states": ", ".join(map(str, np.flatnonzero(long)))})]
        for i, j in np.argwhere(np.isnan(rate) & ~long[:, None]).tolist():
            code = "rate_too_fast" if np.isinf(high[i, j]) else "rate_bound"
            found.append(Finding(code, {"start": i, "end": j}))
        return found[not long.any() :]


def squared_speeds(model: Model, steps: Steps, tracks: Tracks, fitted: Array) -> Array:
    """Draw each state's mean product of steps two frames apart, well inside one visit.

    Neither noise, blur nor diffusion adds to it. The `fitted` values are pulled down by the steps
    in which runs start and stop, so they count as just one product, in case no visit is so long.
    """
    found = passes(model, model.matrices(model.values[None], steps), steps)
    inside = np.vstack([each.posterior[:, 4:].sum(axis=1) for each in found]) @ model.members[0]
    moves = np.nan_to_num(tracks.steps[steps.ends - 1]) / steps.unit
    products = np.vecdot(np.roll(moves, 1, axis=0), np.roll(moves, 3, axis=0))[:, None]
    # A brief pause may pass for a slow run, so doubtful steps count for little. The difference
    # that this makes is added to the error.
    plain, mean = (((w * products).sum(0) + fitted) / (w.sum(0) + 1) for w in (inside, inside**4))
    parts = groups(tracks.track_index[steps.ends], np.arange(len(steps)) // 50)
    errors = np.add.reduceat(inside**4 * (products - mean[0]), parts) / ((inside**4).sum(0) + 1)
    normal = np.random.default_rng(2).standard_normal(mean.shape)
    normal[0] = 0
    return (mean + normal * np.hypot(np.linalg.norm(errors, axis=0), plain[0] - mean[0])).clip(0)


def _bounded(drawn: Array, fast: Array | np.bool_) -> Array:
    rate, low, high = interval(drawn)
    rare = np.sqrt(rate) < CLEAR / Z_95 * (np.sqrt(high) - np.sqrt(rate))
    high = high * np.where(rare, 3 / (Z_95**2 / 2), 1)  # no switch in a time T bounds it by 3 / T
    return np.array(
        [np.where(rare | fast, np.nan, rate), low * ~rare, np.where(fast, np.inf, high)]
    )
