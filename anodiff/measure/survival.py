"""Survival analysis of tracks: the rate at which the long-lived ones end, by maximum likelihood.

A molecule's lifetime is exponential, so the number of frames for which it is seen is geometric. A
track that survives w time steps beyond its entry time has the probability

    P(w; k) = exp(-k w) * (1 - exp(-k))    if it then ends, and
    P(w; k) = exp(-k w)                    if the movie ends first (right censoring).

The entry time is the age at which a track has passed the tracker's minimum length. Counting w from
it allows for the discarded short tracks (left truncation). The module `durations` finds w.

Many molecules also bind briefly and non-specifically, so the model is a mixture,

    (1 - f) * P(w; slow rate) + f * P(w; brief rate).

The result is the profile likelihood of the slow rate. At each slow rate on a grid, the fraction f
and the brief rate are fitted by expectation–maximisation (EM). The Bayesian information criterion
(BIC; Schwarz 1978) decides whether the brief population is reported.

References
----------
Schwarz (1978). Estimating the dimension of a model. Annals of Statistics.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from anodiff.measure.durations import measure_durations
from anodiff.tracks import Tracks
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# The deviance at the limits of a 95 % profile-likelihood interval.
MAX_DEVIANCE = Z_95**2

# The brief rate is at least this multiple of the slow rate. Closer rates cannot be told apart.
_MIN_RATE_RATIO = 3

# The numbers of slow rates in successive grids. Each grid spans the rates that the previous one
# left plausible, and the last is fine enough to read the confidence limits from.
_GRID_SIZES = (41, 41, 201)

# A rate stays in the next grid if its log-likelihood is within this of the maximum. The 95 %
# interval needs only 1.92, so this leaves a margin.
_LOG_LIKELIHOOD_RANGE = 3

# The first grid runs from a rate at which this many tracks would be expected to end, which is as
# good as zero, to a rate per time step at which practically every track ends at once.
_NEGLIGIBLE_EXPECTED_ENDS = 1e-6
_MAX_RATE = 10.0

# EM starts with half of the tracks brief, at this multiple of the lowest brief rate allowed. It
# makes a fixed number of iterations, so that all the slow rates can be treated in one array.
_INITIAL_BRIEF_MULTIPLE = 3
_EM_ITERATIONS = 60

# This keeps counts and fractions away from zero, where a logarithm or a ratio would diverge.
_EPSILON = 1e-9


@dataclass(frozen=True)
class Survival:
    """The profile likelihood of the slow rate. Times are in frames, and rates are per frame."""

    rates: Array  # a grid of slow rates
    deviance: Array  # at each of them, twice the fall of the log-likelihood from its maximum
    brief_fraction: float  # 0 if there is no clear brief population
    brief_rate: float  # NaN if there is none
    n_tracks: int  # of two points or more
    n_below_filter: int  # how many of those were shorter than the filter, and were not used
    longest_duration: float
    time_step: float  # the median time from one point to the next

    @property
    def rate(self) -> float:
        """The maximum-likelihood estimate of the slow rate."""
        return float(self.rates[self.deviance.argmin()])

    @property
    def plausible_rates(self) -> Array:
        """The rates of the grid that lie in the 95 % confidence interval."""
        return self.rates[self.deviance <= MAX_DEVIANCE]


class _Lifetimes(NamedTuple):
    """The distinct outcomes of the tracks. Each array has shape (n_outcomes,)."""

    survived: Array  # the time steps beyond the entry time
    ended: Array  # 1 if the track ended, and 0 if it was censored
    n_tracks: Array  # the number of tracks with this outcome


class _Profile(NamedTuple):
    """The best mixture at each slow rate of a grid. Each array has shape (n_rates,)."""

    slow_rate: Array
    log_likelihood: Array
    brief_fraction: Array
    brief_rate: Array


def fit_survival(tracks: Tracks) -> Survival:
    """Fit the durations of the tracks, allowing for a minimum duration and the movie's end."""
    durations = measure_durations(tracks)

    # Tracks with the same outcome are fitted together. Each outcome is coded as one integer.
    outcomes, counts = np.unique(2 * durations.survived + durations.ended, return_counts=True)
    lifetimes = _Lifetimes(survived=outcomes // 2, ended=outcomes % 2, n_tracks=counts)

    profile = _profile_with_model_selection(lifetimes)
    best = profile.log_likelihood.argmax()
    return Survival(
        rates=profile.slow_rate / durations.time_step,
        deviance=2 * (profile.log_likelihood[best] - profile.log_likelihood),
        brief_fraction=float(profile.brief_fraction[best]),
        brief_rate=float(profile.brief_rate[best] / durations.time_step),
        n_tracks=durations.n_tracks,
        n_below_filter=durations.n_below_filter,
        longest_duration=durations.longest * durations.time_step,
        time_step=durations.time_step,
    )


def _profile_with_model_selection(lifetimes: _Lifetimes) -> _Profile:
    """Profile the slow rate, and report a brief population only if the BIC favours one."""
    n_ended = lifetimes.n_tracks @ lifetimes.ended
    time_at_risk = lifetimes.n_tracks @ lifetimes.survived
    single_rate = np.log1p((n_ended + _EPSILON) / (time_at_risk + _EPSILON))
    single_log_likelihood = _log_probability(single_rate, lifetimes)[0] @ lifetimes.n_tracks

    # The BIC charges half the logarithm of the sample size for each of two more parameters.
    mixture = _profile_on_finer_grids(lifetimes, reference_rate=0)
    penalty = np.log(lifetimes.n_tracks.sum() + 1)
    if mixture.log_likelihood.max() - single_log_likelihood > penalty:
        return mixture

    # A few brief tracks may still hide among the rest, and would shorten their mean lifetime. So
    # the profile still allows for a population that is much briefer than the single rate.
    profile = _profile_on_finer_grids(lifetimes, reference_rate=single_rate)
    return profile._replace(
        brief_fraction=np.zeros_like(profile.slow_rate),
        brief_rate=np.full_like(profile.slow_rate, np.nan),
    )


def _profile_on_finer_grids(lifetimes: _Lifetimes, reference_rate: float) -> _Profile:
    """Profile the slow rate on grids that close in on its plausible values.

    The brief rate is kept well above both the slow rate and `reference_rate`.
    """
    time_at_risk = lifetimes.n_tracks @ lifetimes.survived
    low = _NEGLIGIBLE_EXPECTED_ENDS / (time_at_risk + 1)
    high = _MAX_RATE
    for size in _GRID_SIZES:
        slow_rates = np.geomspace(low, high, size)
        profile = _fit_brief_population(lifetimes, slow_rates, reference_rate)

        threshold = profile.log_likelihood.max() - _LOG_LIKELIHOOD_RANGE
        plausible = np.flatnonzero(profile.log_likelihood > threshold)
        low = slow_rates[max(plausible[0] - 1, 0)]
        high = slow_rates[min(plausible[-1] + 1, size - 1)]
    return profile


def _fit_brief_population(
    lifetimes: _Lifetimes, slow_rates: Array, reference_rate: float
) -> _Profile:
    """Fit the fraction and rate of the brief population by EM, at every slow rate at once."""
    log_slow = _log_probability(slow_rates, lifetimes)
    min_brief_rate = _MIN_RATE_RATIO * np.maximum(slow_rates, reference_rate)

    n_tracks = max(lifetimes.n_tracks.sum(), 1)
    fraction = np.full(len(slow_rates), 0.5)
    brief_rate = _INITIAL_BRIEF_MULTIPLE * min_brief_rate
    for _ in range(_EM_ITERATIONS):
        # The E step finds the expected number of brief tracks with each outcome.
        prior_log_odds = np.log(fraction / (1 - fraction))[:, None]
        log_odds = prior_log_odds + _log_probability(brief_rate, lifetimes) - log_slow
        n_brief = lifetimes.n_tracks * expit(log_odds)

        # The M step fits a geometric distribution to those tracks.
        fraction = np.clip(n_brief.sum(axis=1) / n_tracks, _EPSILON, 1 - _EPSILON)
        n_ended = n_brief @ lifetimes.ended
        time_at_risk = n_brief @ lifetimes.survived
        brief_rate = np.maximum(np.log1p(n_ended / (time_at_risk + _EPSILON)), min_brief_rate)

    brief_part = np.log(fraction)[:, None] + _log_probability(brief_rate, lifetimes)
    slow_part = np.log1p(-fraction)[:, None] + log_slow
    with_brief = np.logaddexp(brief_part, slow_part) @ lifetimes.n_tracks

    # EM approaches a fraction of zero only slowly, so that case is evaluated directly.
    without_brief = log_slow @ lifetimes.n_tracks
    return _Profile(slow_rates, np.maximum(with_brief, without_brief), fraction, brief_rate)


def _log_probability(rates: Array, lifetimes: _Lifetimes) -> Array:
    """Return log P(w; k) for each rate and each outcome, with shape (n_rates, n_outcomes)."""
    log_ending_probability = np.log(-np.expm1(-rates))
    return np.outer(log_ending_probability, lifetimes.ended) - np.outer(rates, lifetimes.survived)
