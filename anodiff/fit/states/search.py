"""Fit a model, and choose its number of states, their spreads and their laws."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from anodiff.fit.states.climb import climb
from anodiff.fit.states.forward import evaluate
from anodiff.fit.states.laws import exponent
from anodiff.fit.states.model import EXTRAS, Model
from anodiff.fit.states.steps import Steps
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

CLEAR = 3.0  # standard errors
DIRECTED = 1.9  # the exponent above which the second AnDi challenge calls a motion directed
_STRONG = 10  # a difference in BIC that Kass and Raftery (1995) call very strong evidence
_FEW_FRAMES = 4
_MIXED_BY_BLUR = 0.9  # left free, this share comes out too low, and so does the fast diffusivity
_LEAST_DIFFERENCE = 0.4  # between states: half as much again in variance, or 0.2 in alpha
_SPACING = 3.0  # between nodes, in standard errors of one run: it costs 0.01 in log-likelihood
_SPREADS = ("size_spread", "shape_spread")
_NEARLY_BROWNIAN = 0.04  # the treatment of switches under blur can move an exponent so far


class Estimate(NamedTuple):
    model: Model
    value: float  # the log-likelihood, plus the log prior
    errors: Array  # rough standard errors
    converged: bool

    @property
    def shown(self) -> Array:
        """Mark the free parameters, less the extras that may well be zero."""
        extra = np.isin(self.model.names, list(EXTRAS))
        return self.model.free & (~extra | (abs(self.model.values) > 2 * self.errors))

    def bic(self, steps: Steps) -> float:
        """Return Schwarz's Bayesian information criterion: the lower, the better."""
        return self.shown.sum() * np.log(len(steps)) - 2 * self.value


def posterior(model: Model, free_values: Array, steps: Steps) -> tuple[float, Array, Array, Array]:
    """Return the log posterior and its gradient, and the last two results of `evaluate`."""
    values = model.at(free_values)
    total, scores, counts = evaluate(model, values, steps)
    centre, width = model.limits[2:]
    z = (values[model.free] - centre) / width
    return total - z @ z / 2, scores.sum(axis=0) - z / width, scores, counts


def scatter(scores: Array, width: Array) -> Array:
    """Estimate the log posterior's negative Hessian from how the chunks' scores vary."""
    plain = np.cov(scores.T, ddof=0) * len(scores) + np.diag(width**-2)
    return plain + 1e-8 * np.diag(plain.diagonal())  # so that rounding leaves it positive


def optimise(model: Model, steps: Steps, tolerance: float = 0.02, **limits: Any) -> Estimate:
    """Climb to the posterior's mode, with the scatter of the scores as the first Hessian."""
    bounds, width = model.limits[:2], model.limits[3]
    here = np.clip(model.values[model.free], *bounds)
    found = (at := partial(posterior, model, steps=steps))(here)
    for_few_chunks = np.eye(len(here)) * len(steps) / len(found[2]) / 10
    hessian = scatter(found[2], width) + for_few_chunks
    here, found, converged = climb(at, here, found, bounds, hessian, tolerance, **limits)
    value, _, scores, _ = found
    errors = np.zeros(len(model.values))
    errors[model.free] = np.sqrt(np.diag(np.linalg.inv(scatter(scores, width))))
    return Estimate(replace(model, values=model.at(here)), value, errors, converged)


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
    n_values = np.average(lengths, weights=lengths) * steps.dim
    spreads = np.column_stack([model.get(name) for name in _SPREADS]) / [1, 2]
    orders = (np.pi * spreads / _SPACING) ** 2 * n_values / 2
    orders = np.ceil(np.maximum(orders, 10 * spreads)).clip(3, 500)  # short runs see the tails too
    return replace(model, orders=np.where(spreads > 1e-9, orders, 1).astype(int))


def _fit(n_states: int, steps: Steps, known: dict[str, float], rival: float) -> Estimate:
    """Fit states in which all particles are alike, and let them differ if that lowers the BIC."""
    model = guess(n_states, steps, known)
    # The rates are held at first, or a state that starts at the wrong size would be emptied.
    rates = model.get("root_rate")
    model = optimise(model.put("root_rate", rates, False), steps, 5, most_moves=4).model
    best = optimise(model.put("root_rate", rates), steps, 0.5, most_moves=16)
    model = best.model
    for name in _SPREADS:
        model = model.put(name, 0.3)
        for _ in range(8):  # as a spread widens it needs more nodes
            fit = optimise(regridded(model, steps), steps, 0.1, rival=rival, most_moves=6)
            model = fit.model
            if fit.converged and (regridded(model, steps).orders <= 1.5 * model.orders).all():
                break
        fits = [best, fit]
        if name != "size_spread" and fit.bic(steps) < best.bic(steps):  # the gain may be another's
            fits.append(optimise(regridded(model.put(name, 0, False), steps), steps, 0.1))
        best = min(fits, key=lambda fit: fit.bic(steps))
        if np.isfinite(rival) and not _distinct(best):  # further spreads would only blur them more
            return best
        model = best.model
    # Runs that turn would leave something for a further state to explain.
    return _with_laws(best, steps, least_alpha=1.5)


def search(
    fewest: int, most: int, rough: Steps, steps: Steps, known: dict[str, float]
) -> tuple[Estimate, list[Finding]]:
    """Choose the number of states on `rough`, and then their laws on `steps`."""
    chosen, findings = _choose(fewest, most, rough, known)
    fit = _brownian_if_possible(_polish(chosen, steps), steps)
    n = fit.model.n_states
    if n > fewest and fit.model.get("own_noise").any() and not _distinct(fit, 0):
        return search(fewest, n - 1, rough, steps, known)  # only the noise differed
    return _with_laws(fit, steps), findings


def _choose(
    fewest: int, most: int, steps: Steps, known: dict[str, float]
) -> tuple[Estimate, list[Finding]]:
    """Add states while the BIC clearly falls, and while each is a state. Say what is left open."""
    best = _fit(fewest, steps, known, -np.inf)
    for n in range(fewest + 1, most + 1):
        fit = _fit(n, steps, known, best.value)
        gain = best.bic(steps) - fit.bic(steps)
        if gain < -_STRONG or not _distinct(fit):
            break
        frames = _FEW_FRAMES if n > 2 or _long_steps_reverse(fit.model) else 2
        if not _lasts(fit.model.rates(fit.model.values).sum(axis=1).max(), frames):
            brief = Finding("brief_state", {"more": n, "frames": frames})
            return best, [brief] * bool(gain > _STRONG)
        if gain < _STRONG:
            return best, [Finding("states_open", {"fewer": n - 1, "more": n})]
        best = fit
    return best, []


def _long_steps_reverse(model: Model) -> bool:
    """Tell whether the longest steps tend to be undone at once, as after a misplaced point."""
    state = model.get("size").argmax()
    return bool(model.laws[state] == "fbm" and exponent(model.get("shape"))[state] < 0.5)


def _distinct(fit: Estimate, room: float = 1.5) -> bool:
    """Tell whether all states move unlike, and are seen to switch or are `room` spreads apart."""
    model, (i, j) = fit.model, np.triu_indices(fit.model.n_states, 1)
    seen = model.rates(model.values) > model.rates(CLEAR * fit.errors)
    centres = np.array([np.log(np.sinh(model.get("size")) + 0.02), model.get("shape")])
    spreads = np.array([model.get(name) for name in _SPREADS])
    humps = room * (spreads[:, i] + spreads[:, j]) * ~(seen | seen.T)[i, j]
    apart = abs(centres[:, i] - centres[:, j]) > np.maximum(humps, _LEAST_DIFFERENCE)
    return bool(apart.any(axis=0).all())


def _polish(fit: Estimate, steps: Steps) -> Estimate:
    """Drop the spreads that may be zero. An open shutter mixes the step that holds a switch."""
    model = fit.model
    for name in _SPREADS:
        shown = model.get(name, fit.shown)
        model = model.put(name, model.get(name) * shown, shown)
    least = _MIXED_BY_BLUR * model.get("exposure")
    if model.get("midway") < least:
        model = model.put("midway", least, free=False)
    return optimise(regridded(model, steps).slowest_first(), steps)


def _brownian_if_possible(fit: Estimate, steps: Steps) -> Estimate:
    """Take each state for Brownian, if need be with more noise, unless that is clearly wrong."""
    distance = abs(exponent(fit.model.get("shape")) - 1)
    for state in sorted(np.flatnonzero(fit.model.laws == "fbm"), key=distance.take):
        model = fit.model.put("shape", 0, False, state)
        for _ in range(min(model.n_states, 2)):
            trial = optimise(model, steps, rival=fit.value)
            errors_away = np.sqrt(2 * max(fit.value - trial.value, 0))
            if errors_away * (distance[state] - _NEARLY_BROWNIAN) <= CLEAR * distance[state]:
                fit = trial
                break
            # Noise of its own makes a state look subdiffusive, and the others' superdiffusive.
            suspects = (np.arange(model.n_states) == state) == (fit.model.get("shape")[state] < 0)
            suspects |= model.get("own_noise", model.free)
            model = trial.model.put("own_noise", model.get("own_noise"), suspects)
    return fit


def _with_laws(fit: Estimate, steps: Steps, least_alpha: float = 0) -> Estimate:
    """Try a trap for each subdiffusive state, and a run for each superdiffusive one."""
    alphas = exponent(fit.model.get("shape"))
    for state in np.flatnonzero((fit.model.laws == "fbm") & (alphas != 1) & (alphas > least_alpha)):
        laws, runs = fit.model.laws.copy(), alphas[state] > 1
        laws[state] = "run" if runs else "trap"
        model = replace(fit.model, laws=laws).put("shape_spread", 0, False, state)
        model = model.put("root_renewal" if runs else "shape", 0.2, state=state)
        trial = optimise(regridded(model, steps), steps, rival=fit.value)
        gain, model = fit.bic(steps) - trial.bic(steps), trial.model
        # A run that turns within a few frames is mere persistence. A plateau that the tracks are
        # too short to reach may be the cell's own wall.
        lasts = _lasts(model.get("root_renewal")[state] ** 2, _FEW_FRAMES)
        seen = lasts if runs else model.get("shape")[state] < -np.log(steps.first.mean())
        # As alpha nears 2 the two laws become one, and a run is the plainer.
        if seen and gain > (-_STRONG if alphas[state] > DIRECTED else _STRONG):
            fit = trial
    return fit


def _lasts(rate: float, frames: int) -> bool:
    """Tell whether a visit that ends at this rate lasts so many frames, on average."""
    return bool(-np.expm1(-rate) < 1 / frames)
