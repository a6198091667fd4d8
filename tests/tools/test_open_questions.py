"""Some questions are marked against the truth. A student must be able to reach it from the data.

Each solver here takes one student's data, and uses only the part that the student is given.
"""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import constants, optimize, special, stats

from tools.course.assignments import Assignment


def solve_gel(free, pulled, **_):
    """Use the generalised Einstein relation: mean displacement = force × MSD / (2 k_B T)."""
    thermal_energy = constants.k * 293 * 1e18  # pN µm
    lags = np.arange(1, 11)
    msd = [np.mean((free[:, lag:] - free[:, :-lag]) ** 2) for lag in lags]
    mean_displacements = np.mean(pulled[:, lags, 0] - pulled[:, :1, 0], axis=0)
    return {"force": 2 * thermal_energy * mean_displacements.sum() / sum(msd)}


def solve_waits(waits, old, flights, **_):
    # The probability that a walker never jumps in the movie is the cumulative distribution of
    # Beta(alpha, 1 - alpha), evaluated at age / (age + duration).
    alpha = 1 / np.log(waits).mean()
    fraction_at_rest = np.mean(old[:, -1] == 0)
    relative_age = stats.beta.ppf(fraction_at_rest, alpha, 1 - alpha)
    age = 400 * relative_age / (1 - relative_age)

    # The width of a Lévy flight grows as the number of jumps to the power 1 / mu.
    after_30, _, after_300 = np.median(np.abs(flights), axis=0)
    return {"age": age, "mu": 1 / np.log10(after_300 / after_30)}


def solve_search(arrivals, **_):
    """Fit the fraction of the proteins that have arrived by each time."""
    start = 0.1

    def p_arrived(time, radius, diffusivity):
        return radius / start * special.erfc((start - radius) / np.sqrt(4 * diffusivity * time))

    times = np.geomspace(1e-4, 0.01, 30)
    fraction_arrived = np.mean(arrivals[:, None] < times, axis=0)
    (radius, diffusivity), _ = optimize.curve_fit(p_arrived, times, fraction_arrived, [0.03, 3])
    return {"radius": radius, "search_time": 500 / (4 * np.pi * diffusivity * radius)}


def solve_flicker(curves, lags, waists, **_):
    """Find how the half-time grows with the spot's area.

    Its exponent is 1 / alpha for FBM, and 1 for a mixture of Brownian species.
    """

    def anomalous_curve(lag, amplitude, half_time, alpha):
        return amplitude / (1 + (lag / half_time) ** alpha)

    alphas = []
    for sample in curves:
        fits = []
        for curve in sample:
            fit, _ = optimize.curve_fit(
                anomalous_curve, lags, curve, [0.2, 0.01, 0.7], bounds=(0, 9)
            )
            fits.append(fit)
        _, half_times, apparent_alphas = np.transpose(fits)

        apparent_alpha = apparent_alphas.mean()
        growth_exponent, _ = np.polyfit(np.log(waists**2), np.log(half_times), 1)
        is_fbm = growth_exponent > (1 + 1 / apparent_alpha) / 2
        alphas.append(apparent_alpha if is_fbm else 1)
    return {"alphas": alphas}


class Candidate(NamedTuple):
    """A motion whose MSD is a sum of `msd_terms`, with coefficients that are not negative."""

    motion: str
    long_time_alpha: float
    is_penalised: bool
    msd_terms: list[np.ndarray]


def lineup_candidates(lags):
    candidates = [
        Candidate("brownian", 1, False, [lags]),
        Candidate("directed", 2, True, [lags, lags**2]),
    ]
    for alpha in np.arange(0.2, 1.8, 0.01):
        candidates.append(Candidate("fbm", alpha, True, [lags**alpha]))

    time_scales = np.geomspace(0.7, 20, 40)
    for tau in time_scales:
        candidates.append(Candidate("confined", 0, True, [-np.expm1(-lags / tau)]))
    for tau in time_scales[:-10]:
        persistent_msd = lags + tau * np.expm1(-lags / tau)
        candidates.append(Candidate("persistent", 1, True, [persistent_msd, lags]))
    return candidates


def solve_lineup(samples, **_):
    """Fit the increments' autocorrelation with each motion, and choose by a penalised error."""
    # The autocovariance at lags 0 to 29 is the second difference of the MSD at lags -1 to 30.
    lags = np.abs(np.arange(-1, 31))
    localisation_error_term = lags > 0
    candidates = lineup_candidates(lags)

    motions = []
    alphas = []
    for increments in np.diff(samples, axis=2):
        autocovariance = np.zeros(30)
        for lag in range(30):
            autocovariance[lag] = np.mean(increments[:, lag:] * increments[:, : 99 - lag])

        scores = []
        for candidate in candidates:
            design = np.diff([*candidate.msd_terms, localisation_error_term], 2).T
            _, residual_norm = optimize.nnls(design, autocovariance / autocovariance[0])
            penalty = 12 if candidate.is_penalised else 0
            scores.append(residual_norm**2 * increments.size + penalty)

        best = candidates[np.argmin(scores)]
        motions.append(best.motion)
        alphas.append(best.long_time_alpha)
    return {"motions": motions, "alphas": alphas}


SOLVERS = {
    "gel": solve_gel,
    "waits": solve_waits,
    "search": solve_search,
    "flicker": solve_flicker,
    "lineup": solve_lineup,
}


@pytest.mark.parametrize("name", SOLVERS)
def test_the_methods_of_the_book_reach_the_true_values(name):
    assignment = Assignment(name)
    questions = {question.name: question for question in assignment.questions}
    data = assignment.draw("s", "a")
    answers = SOLVERS[name](**data)

    marks = [questions[variable].mark(answer, data) for variable, answer in answers.items()]
    assert min(marks) >= 0.9
