"""The evidence behind the choice of `identify`: its main reasons, and how each candidate fares."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from anodiff.fit.goodness import FitCheck, check_fit
from anodiff.fit.motion import Fitter
from anodiff.fit.network import CLASSES, FAMILIES, Prediction, run_on_inputs
from anodiff.fit.pooled.gaussian import GaussianFit, fit_candidates
from anodiff.fit.pooled.scan import scan
from anodiff.fit.predictive import simulate_from_fit
from anodiff.fit.summaries import INDEX, LAGS, Summaries
from anodiff.models.motions import MOTIONS, NAMES

SERIOUS_CANDIDATE = 0.1  # the probability from which a motion is fitted in full, and printed
MIN_LOG_GAIN = np.log(2)  # a reason must at least double the probability of the answer

_FAMILIES_IN_WORDS = {
    "memory": "the correlation of successive displacements",
    "turning": "the angles by which the tracks turn",
    "mixture": "how much the tracks differ from each other",
    "tails": "the distribution of step sizes within a track",
    "bursts": "whether the steps come in slow and fast periods",
    "ageing": "how the steps change as a track gets older",
}


def reasons(prediction: Prediction, motion: str) -> tuple[str, ...]:
    """Describe the two families of summary statistics that are the best evidence for a motion.

    The network is shown each family alone, as it sometimes was in training. A family's gain is the
    rise in the motion's log-probability over what the design of the experiment alone gives.
    """
    families = list(_FAMILIES_IN_WORDS)
    is_design = FAMILIES == "design"
    shown = [is_design] + [is_design | (family == FAMILIES) for family in families]
    outputs = run_on_inputs(np.where(shown, prediction.inputs, np.nan))
    log_probabilities = log_softmax(outputs.class_logits, axis=1)[:, CLASSES.index(motion)]

    gains = pd.Series(log_probabilities[1:] - log_probabilities[0], families).nlargest(2)
    strongest = gains.index[gains > MIN_LOG_GAIN]
    return tuple(_describe(family, prediction.summaries) for family in strongest)


def _describe(family: str, summaries: Summaries) -> str:
    """Put a family of statistics in words, with its values where they are easy to read."""
    if family == "memory":
        return f"{_FAMILIES_IN_WORDS[family]} ({_correlations_in_words(summaries)})"

    trend = summaries.values[INDEX.index(("ageing", "trend", 0))]
    if family != "ageing" or np.isnan(trend):
        return _FAMILIES_IN_WORDS[family]
    if abs(trend) < 0.01:
        return "that the steps hardly change as a track gets older"
    return f"that the steps {'shrink' if trend < 0 else 'grow'} as a track gets older"


def _correlations_in_words(summaries: Summaries) -> str:
    """Give the correlation at one frame, and at the next and the longest well-sampled lag."""
    columns = {lag: INDEX.index(("memory", "correlation", lag)) for lag in LAGS if lag <= 16}
    min_blocks = summaries.counts[columns[1]] / 20
    longer = [lag for lag in columns if lag > 1 and summaries.counts[columns[lag]] > min_blocks]

    parts = [f"{summaries.values[columns[1]]:+.2f} at a lag of 1 frame"]
    for lag in sorted({*longer[:1], *longer[-1:]}):
        parts.append(f"{summaries.values[columns[lag]]:+.2f} at {lag} frames")
    return ", ".join(parts)


def candidates(fitter: Fitter, probabilities: dict[str, float], best_motion: str) -> pd.DataFrame:
    """Return the table `Identification.candidates`, with a row for every motion."""
    motions = pd.Index(list(NAMES), name="motion")
    table = pd.DataFrame({"support": np.nan, "fits": None, "differs_in": ""}, motions)
    table["probability"] = [probabilities.get(motion, 0.0) for motion in motions]
    if not fitter.has_enough_steps:
        return table

    # Every Gaussian motion gets a rough fit, which uses a sample if there are very many tracks.
    sample = fitter.pooled.sample
    scans = scan(sample, MOTIONS.values(), fitter.exposure)
    rough_fits = fit_candidates(sample, scans, fitter.camera)
    for motion, fit in rough_fits.items():
        bic_penalty = _n_parameters(motion) / 2 * np.log(sample.n_data.sum())
        table.loc[motion, "support"] = fit.log_likelihood - bic_penalty
    table["support"] -= table["support"].max()

    for motion in motions:
        is_serious = probabilities.get(motion, 0) >= SERIOUS_CANDIDATE
        sample_will_do = motion in rough_fits and sample is not fitter.pooled
        if motion == best_motion or (is_serious and not sample_will_do):
            check = fitter.fit(motion).check
        elif motion in rough_fits and fitter.can_test:
            check = _check_rough_fit(fitter, rough_fits[motion])
        else:
            check = None
        if check is not None:
            table.loc[motion, "fits"] = check.passed
            table.loc[motion, "differs_in"] = check.differs_in
    return table.sort_values(["probability", "support"], ascending=False)


def _check_rough_fit(fitter: Fitter, fit: GaussianFit) -> FitCheck:
    simulated = simulate_from_fit(fit, fitter.pixel_size, np.random.default_rng(0))
    return check_fit(fitter.summaries, simulated)


def _n_parameters(motion: str) -> int:
    """Count a motion's amplitude and its shape parameters, but not those too subtle to scan."""
    if motion == "immobile":
        return 0
    return 1 + sum(shape.n_scanned > 1 for shape in MOTIONS[motion].shapes)
