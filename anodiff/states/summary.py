"""From a fitted model to the film's numbers, each with its interval."""

import numpy as np
import pandas as pd
from scipy.special import expit

from anodiff.checks import Array
from anodiff.states.errors import draws
from anodiff.states.focus import stays_in_focus
from anodiff.states.model import LEAST_NOISE, Model
from anodiff.states.search import CLEAR
from anodiff.states.steps import Steps
from anodiff.statistics.quantiles import Z_95
from anodiff.tracks import Tracks

_FASTEST = 1.5  # switches per frame, there and back; beyond it two switches often share a frame


def summarise(
    model: Model, loose: Model, steps: Steps, sample: Steps, tracks: Tracks
) -> list[pd.DataFrame]:
    """Return the first five tables of `States`. In `loose`, every exponent was free."""
    values, shares, alpha_errors = draws(model, steps, sample, tracks.owner[steps.ends])
    scale, weights = tracks.calibration, model.nodes[1].T
    tick, (variances, exponents) = scale.interval * tracks.stride(), model.motions(values)
    variance, rates = variances @ weights * steps.unit**2, model.rates(values) / tick
    # Blur leaks a little motion into the steps beside a switch, which the model does not follow.
    leak = (rates[0] * tick * (variance[0] / 100 + variance[0, :, None] / 10)).sum(axis=1)
    slip = np.random.default_rng(1).standard_normal(variance[1:].shape) * leak / variance[0]
    variance[1:] *= np.exp((slip * model.get("exposure")).clip(-1, 1))

    still, noises = flat(model, values[:200]), model.noises(values) @ weights
    near, far = np.resize(model.mean_msd(values[:200], [1, 10]), (*variance.shape, 2)).T
    blurred = near[:, 0] - 2 * noises[0]
    # What does not grow with time counts as noise, and only what does as motion.
    variance[:, still] = ((far - near) / 9).T[:, still] * steps.unit**2
    noises[:, still], blurred[still] = (near - (far - near) / 9).T[:, still] / 2, 0
    rattles = still & (near[:, 0] > 9 * near[:, 0].min())  # in a cage that one frame can cross
    if steps.focus:  # divide by the share of a state's steps that fall in the tracks kept
        k, size = steps.fewest, blurred * variance / variance[0] / steps.focus**2
        shares /= k * stays_in_focus(size, k) - (k - 1) * stays_in_focus(size, k + 1)
    shares /= shares.sum(axis=1, keepdims=True)
    pinned = ~model.get("alpha", model.free)
    alpha = np.where(pinned | still, 1, exponents @ weights)
    alphas = _interval(alpha)
    around = loose.get("alpha") + np.outer([-Z_95, Z_95], alpha_errors)
    alphas[1:, pinned] = np.clip(2 * expit(around), [[0], [1]], [[1], [2]])[:, pinned]

    rate, rate_low, rate_high, dwell = _rates(rates, tick)
    states = pd.DataFrame({"kind": np.select([rattles, still], ["confined", "immobile"], "free")})
    columns = {"diffusivity": _interval(variance / 2 / tick**alpha), "alpha": alphas * ~still}
    for name, three in (columns | {"share": _interval(shares), "dwell_time": dwell}).items():
        states[[name, f"{name}_low", f"{name}_high"]] = three.T
    for name, by_node in {"spread": np.log(variances[0]), "alpha_spread": exponents[0]}.items():
        states[name] = np.sqrt((by_node**2 @ weights - (by_node @ weights) ** 2).round(12))
    noises = (noises - LEAST_NOISE - steps.pixel**2 / 6).clip(0) * steps.unit**2
    states["noise"] = np.sqrt(noises[0])
    whole = {
        "diffusivity": np.vecdot(shares, variance) / 2 / tick,
        "noise": np.sqrt(np.vecdot(shares, noises)),
        "exposure": model.get("exposure", values)[:, 0] * tracks.stride(),
    }
    parameters = pd.DataFrame(map(_interval, whole.values()), list(whole), ["value", "low", "high"])
    parameters["unit"] = scale.unit("{space}^2/{time}"), scale.space, "of a frame"
    return [states, *map(pd.DataFrame, (rate, rate_low, rate_high)), parameters]


def _rates(rates: Array, tick: float) -> tuple[Array, Array, Array, Array]:
    """Return the rates, their limits and the dwell times, with NaN where there is only a bound."""
    rate, low, high = _interval(rates)
    rare = np.sqrt(rate) < CLEAR / Z_95 * (np.sqrt(high) - np.sqrt(rate))
    fast = (high + high.T) * tick > _FASTEST
    rate[rare | fast], low[rare], high[fast] = np.nan, 0, np.inf
    high[rare] *= 3 / (Z_95**2 / 2)  # no switch in a time T bounds the rate by 3 / T
    bounds = [np.full(len(rate), np.nan), low.sum(axis=1), high.sum(axis=1)]
    measured = (rate > 0).any(axis=1) & ~fast.any(axis=1)
    with np.errstate(divide="ignore"):
        dwell = 1 / np.where(measured, _interval(rates.sum(axis=2)), bounds)[[0, 2, 1]]
    return rate, low, high, dwell


def flat(model: Model, values: Array) -> Array:
    """Tell which states' measured MSD may hardly grow over ten frames, and grows little."""
    msd = model.mean_msd(values, [1, 10])
    growth, least, most = _interval(msd[..., 1] / msd[..., 0] - 1)
    return (least < 0.15) & (growth < 0.5) & (most < 3)


def _interval(drawn: Array) -> Array:
    return np.stack([drawn[0], *np.quantile(drawn, [0.025, 0.975], axis=0)])
