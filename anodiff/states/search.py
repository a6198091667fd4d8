"""Fit a model, and choose how many states it has and which of its freedoms the tracks need."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from anodiff.checks import Array
from anodiff.climbing import climb
from anodiff.states.forward import evaluate
from anodiff.states.model import Model
from anodiff.states.steps import Steps

CLEAR = 3.0  # standard errors
_MIXED_BY_BLUR = 0.9  # left free, this share comes out too low, and so does the fast diffusivity
_LEAST_DIFFERENCE = 0.4  # between states: half as much again in variance, or 0.2 in alpha
_SPACING = 3.5  # between nodes, in standard errors of one run: it costs 0.04 in log-likelihood
_SPREADS = ("size_spread", "alpha_spread")
_NEARLY_BROWNIAN = 0.04  # the treatment of switches under blur can move an exponent so far


class Fit(NamedTuple):
    model: Model
    score: float  # the log-likelihood, plus the log prior
    errors: Array  # rough standard errors
    converged: bool


def posterior(model: Model, free_values: Array, steps: Steps) -> tuple[float, Array, Array, Array]:
    """Return the log posterior and its slopes, and the last two results of `evaluate`."""
    values = model.at(free_values)
    total, scores, counts = evaluate(model, values, steps)
    centre, width = model.limits[2:]
    pull = (values[model.free] - centre) / width
    return total - pull @ pull / 2, scores.sum(axis=0) - pull / width, scores, counts


def scatter(scores: Array, width: Array) -> Array:
    """Estimate the log posterior's curvature from how the chunks' slopes vary."""
    plain = np.cov(scores.T, ddof=0) * len(scores) + np.diag(width**-2)
    return plain + 1e-8 * np.diag(plain.diagonal())  # so that rounding leaves it positive


def optimise(model: Model, steps: Steps, tolerance: float = 0.02) -> Fit:
    """Climb to the best fit, with the scatter of the chunks' slopes as the first curvature."""
    bounds, width = model.limits[:2], model.limits[3]
    here = np.clip(model.values[model.free], *bounds)
    found = (at := partial(posterior, model, steps=steps))(here)
    for_few_chunks = np.eye(len(here)) * len(steps) / len(found[2]) / 10
    curvature = scatter(found[2], width) + for_few_chunks
    here, (score, _, scores, _), converged = climb(at, here, found, bounds, curvature, tolerance)
    errors = np.zeros(len(model.values))
    errors[model.free] = np.sqrt(np.diag(np.linalg.inv(scatter(scores, width))))
    return Fit(replace(model, values=model.at(here)), score, errors, converged)


def guess(n_states: int, steps: Steps, known: dict[str, float]) -> Model:
    """Space the states over the sizes that the steps have."""
    low, high = np.quantile(steps.levels, [0.1, 0.9]).clip(0.5)
    sizes = np.geomspace(low, high, n_states) if n_states > 1 else steps.levels.mean()
    model = Model.blank(n_states).put("size", np.arcsinh(0.7 * sizes)).put("noise", 0.2)
    model = model.put("root_rate", np.sqrt(0.05 / n_states))
    for name, value in known.items():
        model = model.put(name, value, free=False)
    return model


def regridded(model: Model, steps: Steps) -> Model:
    """Give each spread as many nodes as a run of steps can tell apart."""
    lengths = np.diff(np.append(np.flatnonzero(steps.first), len(steps)))
    n_values = np.average(lengths, weights=lengths) * steps.products[:, 0].max()
    spreads = np.column_stack([model.get(name) for name in _SPREADS]) / [1, 2]
    spreads[:, 0] = np.maximum(spreads[:, 0], model.get("noise_spread"))
    orders = (np.pi * spreads / _SPACING) ** 2 * n_values / 2
    orders = np.ceil(np.maximum(orders, 10 * spreads)).clip(3, 150)  # short runs see the tails too
    return replace(model, orders=np.where(spreads > 0, orders, 1).astype(int))


def _fit(n_states: int, steps: Steps, known: dict[str, float]) -> Fit:
    """Fit states in which all particles are alike, and let them differ if that fits better."""
    plain = optimise(guess(n_states, steps, known), steps, tolerance=0.5)
    model = plain.model.put("size_spread", 0.3).put("alpha_spread", 0.3).put("skew", 0)
    for _ in range(3):
        model = regridded(model, steps)
        varied = optimise(model, steps, tolerance=0.1)
        model = varied.model
        if (regridded(model, steps).orders <= 1.5 * model.orders).all():
            break
    price = CLEAR**2 / 2 + n_states
    if varied.score < plain.score + price:
        return plain
    if n_states > 1:  # spots differ in brightness, which would pass for a spread of slow motions
        noisy = optimise(regridded(model.put("noise_spread", 0.4), steps), steps, tolerance=0.1)
        return noisy if noisy.score > varied.score + price else varied
    return varied


def search(
    fewest: int, most: int, sample: Steps, steps: Steps, known: dict[str, float]
) -> tuple[Fit, Fit]:
    """Choose a model on `sample`. Fit it to `steps` with free exponents, and at its simplest."""
    loose = _polish(_choose(fewest, most, sample, known), steps)
    fit = _simplest(loose, steps)
    if fit.model.n_states > fewest and fit.model.get("own_noise").any() and not _distinct(fit, 0):
        return search(fewest, fit.model.n_states - 1, sample, steps, known)  # only noise differed
    return loose, fit


def _choose(fewest: int, most: int, steps: Steps, known: dict[str, float]) -> Fit:
    """Add states while each clearly raises the likelihood, and is more than part of a spread."""
    best = _fit(fewest, steps, known)
    for n in range(fewest + 1, most + 1):
        fit = _fit(n, steps, known)
        if fit.score < best.score + _price(fit, steps) or not _distinct(fit):
            break
        best = fit
    return best


def _price(fit: Fit, steps: Steps) -> float:
    """Return the log-likelihood that the last state must bring."""
    model, order = fit.model, np.argsort(fit.model.get("size"))
    # Two for each new parameter; and the model's approximations gain in proportion to the film.
    price = 2 * (2 * model.n_states + 1) + len(steps) / 6000
    if model.rates(model.values).sum(axis=1).max() > 0.5 or steps.pixel > 1:
        return price + len(steps) / 50  # heavy tails, or rounding, also pass for brief states
    if not _exchange(fit)[order[:-1], order[1:]].all():
        return price + len(steps) / 400  # neighbours that never swap may be one lopsided spread
    return price


def _exchange(fit: Fit) -> Array:
    """Tell which pairs of states are clearly seen to switch, either way."""
    seen = fit.model.rates(fit.model.values) > fit.model.rates(CLEAR * fit.errors)
    return seen | seen.T


def _distinct(fit: Fit, room: float = 1.5) -> bool:
    """Tell whether all states differ, and are seen to switch or are `room` spreads apart."""
    model, (i, j) = fit.model, fit.model.pairs
    centres = np.array([np.log(np.sinh(model.get("size")) + 0.02), model.get("alpha")])
    spreads = np.array([model.get(name) for name in _SPREADS])
    humps = room * (spreads[:, i] + spreads[:, j]) * ~_exchange(fit)[i, j]
    apart = abs(centres[:, i] - centres[:, j]) > np.maximum(humps, _LEAST_DIFFERENCE)
    return bool(apart.any(axis=0).all())


def _polish(fit: Fit, steps: Steps) -> Fit:
    """Fit to all the steps, knowing that an open shutter mixes the step that holds a switch."""
    model = fit.model
    for name in ("noise_spread", "alpha_spread", "size_spread"):  # drop those that may be zero
        shown = model.get(name) > 2 * model.get(name, fit.errors)
        model = model.put(name, model.get(name) * shown, shown)
    model = regridded(model.put("skew", model.get("skew") * shown, shown), steps)
    least = _MIXED_BY_BLUR * model.get("exposure")
    if model.get("midway") < least:
        model = model.put("midway", least, free=False)
    return optimise(model.slowest_first(), steps)


def _simplest(fit: Fit, steps: Steps) -> Fit:
    """Take each state for Brownian, if need be with more noise, unless that is clearly wrong."""
    distance = abs(np.tanh(fit.model.get("alpha") / 2))  # of the exponent, from 1
    for state in np.argsort(distance):
        alpha, free = fit.model.get("alpha"), fit.model.get("alpha", fit.model.free)
        alpha[state], free[state] = 0, False
        model = fit.model.put("alpha", alpha, free)
        for _ in range(min(model.n_states, 2)):
            trial = optimise(model, steps)
            errors_away = np.sqrt(2 * max(fit.score - trial.score, 0))
            if errors_away * (distance[state] - _NEARLY_BROWNIAN) <= CLEAR * distance[state]:
                fit = trial
                break
            # Noise of its own makes a state look subdiffusive, and the others' superdiffusive.
            suspects = (np.arange(len(free)) == state) == (fit.model.get("alpha")[state] < 0)
            suspects |= model.get("own_noise", model.free)
            model = trial.model.put("own_noise", model.get("own_noise"), suspects)
    return fit
