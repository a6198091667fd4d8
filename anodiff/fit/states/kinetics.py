"""Rates, dwell times, run speeds and run lengths, with their confidence limits.

A rate can be measured only within a window. If it is too low, hardly any switch is seen, and the
data give only an upper bound. If it is too high, several switches share a frame, and the data give
only a lower bound. So results are triples of (value, low, high), whose value is NaN if it is only
bounded.

A *visit* is an unbroken stay in a state, and its mean duration is the *dwell time*. The rate of
leaving a group of states A is

    sum over i in A of fraction[i] * (sum over j not in A of rate[i, j]) / total fraction of A.

Arrays of *draws* sample the uncertainty of the fit along their first axis: see `uncertainty`.
"""

from typing import NamedTuple

import numpy as np

from anodiff.fit.states.estimate import CLEAR_STANDARD_ERRORS
from anodiff.fit.states.forward import forward_backward
from anodiff.fit.states.model import Model
from anodiff.fit.states.steps import Steps
from anodiff.fit.states.uncertainty import independent_group_starts, interval
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# Above this many switches per frame, there and back, two switches often share a frame.
MAX_SWITCHES_PER_FRAME = 1.5
# If no switch is seen in a time T, the 95 % upper limit of the rate is 3 / T (the rule of three).
# A Gaussian interval for the rate's square root gives only Z^2 / (2 T). This is their ratio.
RULE_OF_THREE_FACTOR = 3 / (Z_95**2 / 2)

# A run's speed comes from the steps 1 and 3 frames before a step of at least this age. Both are
# then inside the visit, and neither is its first or its last step.
MIN_AGE_FOR_SPEED = 4
# A brief pause may pass for a slow run. So steps are weighted by this power of their probability of
# being inside a visit, which makes the doubtful ones count for little.
CERTAINTY_POWER = 4
# If the tracks are few, blocks of this many steps are taken to be independent.
SPEED_BLOCK_STEPS = 50


class Kinetics(NamedTuple):
    """Draws of the Markov chain between the states, in the tracks' unit of time.

    Several methods take `states`, a boolean mask that selects a group of states.
    """

    rates: Array  # (draw, from, to). The diagonal holds the rate at which a run turns.
    fractions: Array  # (draw, state): the fraction of the time spent in each state.
    time_step: float  # The time that one step takes.
    track_duration: float  # The duration of the track to which a typical point belongs.

    @property
    def n_states(self) -> int:
        return self.fractions.shape[1]

    def switching_rates(self) -> Array:
        """Return the rates between different states, with shape (3, n_states, n_states)."""
        off_diagonal = ~np.eye(self.n_states, dtype=bool)
        return _value_or_bound(self.rates * off_diagonal, self._is_too_fast())

    def time_average(self, values: Array, states: Array) -> Array:
        """Average values of shape (draw, state) over the time spent in a group of states."""
        return np.average(values[:, states], axis=1, weights=self.fractions[:, states])

    def leaving_rate(self, states: Array) -> Array:
        """Return (value, low, high) of the rate of leaving a group of states."""
        return self._rate_between(states, ~states)

    def dwell_time(self, states: Array) -> Array:
        """Return (value, low, high) of the mean duration of a visit to a group of states."""
        rate, low, high = self.leaving_rate(states)
        return 1 / np.array([rate, high, low])

    def run_length(self, speeds: Array, states: Array) -> Array:
        """Return (value, low, high) of the distance from a run's start to its next pause or turn.

        `speeds` has the shape (draw, state).
        """
        all_states = np.ones_like(states)
        speed = self.time_average(speeds, states)
        rate, low, high = self._rate_between(states, all_states)
        if np.isnan(rate):
            return np.array([np.nan, 1 / high, 1 / low]) * speed[0]
        return interval(speed / self._rate_draws(states, all_states))

    def findings(self) -> list[Finding]:
        """Say why each rate or dwell time that has no value is only bounded."""
        findings = []

        is_long = np.zeros(self.n_states, bool)
        for state, mask in enumerate(np.eye(self.n_states, dtype=bool)):
            _, _, highest_rate = self.leaving_rate(mask)
            is_long[state] = self._outlasts_tracks(highest_rate)
        if is_long.any():
            listed = ", ".join(str(state) for state in np.flatnonzero(is_long))
            findings.append(Finding("long_dwell", {"states": listed}))

        rates, _, high = self.switching_rates()
        is_unexplained = np.isnan(rates) & ~is_long[:, None]
        for start, end in np.argwhere(is_unexplained).tolist():
            code = "rate_too_fast" if np.isinf(high[start, end]) else "rate_bound"
            findings.append(Finding(code, {"start": start, "end": end}))
        return findings

    def _is_too_fast(self) -> Array:
        """Mark the pairs of states that may switch too often for the frame rate."""
        _, _, high = interval(self.rates)
        np.fill_diagonal(high, 0)
        return (high + high.T) * self.time_step > MAX_SWITCHES_PER_FRAME

    def _outlasts_tracks(self, highest_rate: float) -> bool:
        return highest_rate * self.track_duration < 1

    def _rate_draws(self, states: Array, targets: Array) -> Array:
        """Return draws of the rate from one group of states to another."""
        return self.time_average(self.rates[..., targets].sum(axis=2), states)

    def _rate_between(self, states: Array, targets: Array) -> Array:
        """Return (value, low, high) of the rate from one group of states to another."""
        is_too_fast = self._is_too_fast()[np.ix_(states, targets)].any()
        rate, low, high = _value_or_bound(self._rate_draws(states, targets), is_too_fast)
        if self._outlasts_tracks(high):
            # Few such visits are seen to end, and those ends may be wrong links.
            return np.array([np.nan, 0, high])
        return np.array([rate, low, high])


def _value_or_bound(rate_draws: Array, is_too_fast: Array | np.bool_) -> Array:
    """Return (value, low, high) of rates, with NaN as the value of one that is only bounded."""
    rate, low, high = interval(rate_draws)

    # It is the square root of a rate whose error is nearly Gaussian.
    standard_error = (np.sqrt(high) - np.sqrt(rate)) / Z_95
    may_be_zero = np.sqrt(rate) < CLEAR_STANDARD_ERRORS * standard_error

    rate = np.where(may_be_zero | is_too_fast, np.nan, rate)
    low = np.where(may_be_zero, 0, low)
    high = np.where(may_be_zero, high * RULE_OF_THREE_FACTOR, high)
    high = np.where(is_too_fast, np.inf, high)
    return np.array([rate, low, high])


def squared_speeds(model: Model, steps: Steps, tracks: Tracks, fitted: Array) -> Array:
    """Return draws of each state's mean squared speed, in the model's units.

    The estimate is the mean dot product of two steps that are two frames apart, well inside one
    visit. Noise, blur and diffusion add nothing to that product, so only the velocity remains.

    `fitted` holds the model's own squared speeds, with shape (draw, state). These are biased low by
    the steps in which runs start and stop. They count as just one product, so they matter only if
    no visit is long enough. The `tracks` may have more axes than were used for the `steps`.
    """
    by_block = []
    for result in forward_backward(model, steps):
        by_block.append(result.posterior[:, MIN_AGE_FOR_SPEED:].sum(axis=1))
    probability_inside = np.vstack(by_block) @ model.starts_in

    displacements = np.nan_to_num(tracks.steps[steps.end_points - 1]) / steps.length_unit
    later = np.roll(displacements, 1, axis=0)
    earlier = np.roll(displacements, 3, axis=0)
    products = np.vecdot(later, earlier)[:, None]

    def weighted_mean(weights: Array) -> Array:
        return ((weights * products).sum(axis=0) + fitted) / (weights.sum(axis=0) + 1)

    weights = probability_inside**CERTAINTY_POWER
    mean = weighted_mean(weights)

    block_index = np.arange(len(steps)) // SPEED_BLOCK_STEPS
    group_starts = independent_group_starts(tracks.track_index[steps.end_points], block_index)
    residuals = np.add.reduceat(weights * (products - mean[0]), group_starts)
    sampling_error = np.linalg.norm(residuals / (weights.sum(axis=0) + 1), axis=0)
    # The choice of weights is somewhat arbitrary, so the difference that it makes is an error too.
    weighting_error = weighted_mean(probability_inside)[0] - mean[0]

    # The seed is fixed for repeatable intervals, and differs from those of the other draws.
    normal = np.random.default_rng(2).standard_normal(mean.shape)
    normal[0] = 0
    return (mean + normal * np.hypot(sampling_error, weighting_error)).clip(0)
