"""What in the tracks speaks for an answer, and how each rival stands."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from anodiff.fit.goodness import FEWEST_STEPS, check_fit
from anodiff.fit.motion import Fitter
from anodiff.fit.network import CLASSES, FAMILIES, Reading, outputs
from anodiff.fit.pooled.gaussian import fit_candidates
from anodiff.fit.predictive import simulate_from_fit
from anodiff.fit.summaries import INDEX, LAGS, Summaries
from anodiff.models.motions import MOTIONS, NAMES
from anodiff.utils.validation import Array

IN_THE_RUNNING = 0.1  # the probability from which a motion is fitted in full, and shown
_FAMILIES = ("memory", "turning", "mixture", "tails", "bursts", "ageing")
_WORTH_SAYING = np.log(2)


def reasons(reading: Reading, motion: str) -> tuple[str, ...]:
    """Show the network each family of statistics alone, and describe the two that help most."""
    shown = np.array([np.isin(FAMILIES, [family, "design"]) for family in ("", *_FAMILIES)])
    logits = outputs(np.where(shown, reading.inputs, np.nan))[0]
    before, *after = log_softmax(logits, axis=1)[:, CLASSES.index(motion)]
    gains = pd.Series(after, _FAMILIES).nlargest(2) - before
    return tuple(_describe(str(f), reading.summaries) for f in gains.index[gains > _WORTH_SAYING])


def _describe(family: str, summaries: Summaries) -> str:
    def value(name: str, lag: int) -> float:
        return summaries.values[INDEX.index((family, name, lag))]

    if family == "memory":
        counts = summaries.counts[: len(LAGS)]
        lags = [lag for lag, n in zip(LAGS[1:8], counts[1:], strict=False) if n > counts[0] / 20]
        ends = [f"{value('plain', k):+.2f} at {k}" for k in sorted({1, *lags[:1], *lags[-1:]})]
        return f"the correlation of successive displacements ({', '.join(ends)} frames)"
    if family == "ageing" and np.isfinite(trend := value("trend", 0)):
        change = "hardly change" if abs(trend) < 0.01 else "shrink" if trend < 0 else "grow"
        return f"that steps {change} as a track gets older"
    return {
        "turning": "the angles by which the tracks turn",
        "tails": "the spread of step sizes within a track",
        "mixture": "how alike or unlike the tracks are",
        "bursts": "whether steps come in slow and fast spells",
    }.get(family, "how steps change as a track gets older")


def candidates(fitter: Fitter, probabilities: dict[str, float], leader: str) -> pd.DataFrame:
    """Return a row for every motion, the likeliest first."""
    table = pd.DataFrame(
        {"support": np.nan, "fits": None, "differs_in": ""}, pd.Index(list(NAMES), name="motion")
    )
    table["probability"] = [probabilities.get(name, 0.0) for name in NAMES]
    if not fitter.enough:
        return table
    sample = fitter.reduced.sample
    rivals = fit_candidates(sample, fitter.scans, fitter.camera)
    for name in NAMES:
        if name in rivals:
            penalty = _n_parameters(name) / 2 * np.log(sample.n_data.sum())  # Schwarz's, as in BIC
            table.loc[name, "support"] = rivals[name].log_likelihood - penalty
        # Of very many tracks, the sample will do to check a Gaussian runner-up.
        in_full = sample is fitter.reduced or name not in rivals or name == leader
        if in_full and probabilities.get(name, 0) >= IN_THE_RUNNING:
            check = fitter.fit(name).check
        elif name in rivals and fitter.n_steps >= FEWEST_STEPS:
            drawn = simulate_from_fit(rivals[name], fitter.pixel, np.random.default_rng(0))
            check = check_fit(fitter.summaries, drawn)
        else:
            continue
        if check:
            table.loc[name, ["fits", "differs_in"]] = not check.excess, check.differs_in
    table["support"] -= table["support"].max()
    return table.sort_values(["probability", "support"], ascending=False)


def _n_parameters(motion: str) -> Array:
    """Count the size and the shapes, but not one that is too subtle to be scanned."""
    return np.sum([motion != "immobile", *(s.n_scanned > 1 for s in MOTIONS[motion].shapes)])
