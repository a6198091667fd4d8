"""The rate at which long-lived tracks end, by maximum likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from anodiff.measure.common import with_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

_FALL = 3  # in log-likelihood: a range of rates that holds the 95 % interval
_BRIEFER = 3  # times, at least; closer rates cannot be told apart
_GRIDS = (41, 41, 201)  # each zooms in on the rates that the one before left plausible
_EM_STEPS = 60


@dataclass(frozen=True)
class Survival:
    """The profile likelihood of the slower of one or two rates. Times are in frames."""

    rates: Array
    deviance: Array  # twice the fall in log-likelihood from its peak
    brief_fraction: float  # of the tracks; 0 if they show none clearly
    brief_rate: float
    n_tracks: int
    longest: int
    tick: float  # the usual time from one point to the next

    @property
    def rate(self) -> float:
        return float(self.rates[self.deviance.argmin()])


def fit_survival(tracks: Tracks) -> Survival:
    """Fit durations that are left-truncated at the shortest, and censored by the movie's end."""
    stepping = with_steps(tracks)
    tick, stride = float(np.median(stepping.intervals[stepping.intervals > 0])), stepping.stride()
    # A lone spot is as often a false detection as a molecule, but it shows that the movie ran.
    last = tracks.reduce_by_track(np.maximum, tracks.frames)
    movies = np.zeros(len(tracks), int) if tracks.movies is None else tracks.movies
    ends = np.full(movies.max() + 1, tracks.frames.min())
    np.maximum.at(ends, movies[tracks.track_index], tracks.frames)
    durations = last - tracks.reduce_by_track(np.minimum, tracks.frames)
    ended, durations = (last + tick <= ends[movies])[durations > 0], durations[durations > 0]
    waits = (durations - durations.min()) / stride
    (waits, ended), counts = np.unique([waits, ended], axis=1, return_counts=True)
    single = np.log1p((counts @ ended + 1e-9) / (counts @ waits + 1e-9))
    rates, likelihood, fraction, brief = _zoomed(waits, ended, counts, 0)
    gain = likelihood.max() - _log_chance(single, waits, ended)[0] @ counts
    if gain < np.log(len(durations) + 1):  # the BIC's penalty for two more parameters
        # A few brief tracks may still hide among the rest, and would shorten their mean life.
        rates, likelihood, *_ = _zoomed(waits, ended, counts, single)
        fraction, brief = 0 * rates, np.nan * rates
    best = likelihood.argmax()
    return Survival(
        rates / stride,
        2 * (likelihood[best] - likelihood),
        float(fraction[best]),
        float(brief[best] / stride),
        len(durations),
        int(durations.max()),
        tick,
    )


def _zoomed(waits: Array, ended: Array, counts: Array, usual: float) -> tuple[Array, ...]:
    """Return plausible slow rates, and at each the log-likelihood and the brief population.

    That population's rate is well above both the slow rate and the `usual` one.
    """
    low, high = 1e-6 / (counts @ waits + 1), 10.0
    for size in _GRIDS:
        rates = np.geomspace(low, high, size)
        slow, least = _log_chance(rates, waits, ended), _BRIEFER * np.maximum(rates, usual)
        fraction, brief = np.full(size, 0.5), 3 * least
        for _ in range(_EM_STEPS):  # expectation–maximisation, at every slow rate at once
            odds = np.log(fraction / (1 - fraction))[:, None]
            members = counts * expit(odds + _log_chance(brief, waits, ended) - slow)
            fraction = np.clip(members.sum(axis=1) / counts.sum(), 1e-9, 1 - 1e-9)
            brief = np.maximum(np.log1p(members @ ended / (members @ waits + 1e-9)), least)
        quick = np.log(fraction)[:, None] + _log_chance(brief, waits, ended)
        mixed = np.logaddexp(quick, np.log1p(-fraction)[:, None] + slow) @ counts
        likelihood = np.maximum(mixed, slow @ counts)
        near = np.flatnonzero(likelihood > likelihood.max() - _FALL)
        low, high = rates[np.clip([near[0] - 1, near[-1] + 1], 0, size - 1)]
    return rates, likelihood, fraction, brief


def _log_chance(rates: Array, waits: Array, ended: Array) -> Array:
    """An exponential life that is seen in whole frames has a geometric distribution."""
    return np.outer(np.log(-np.expm1(-rates)), ended) - np.outer(rates, waits)
