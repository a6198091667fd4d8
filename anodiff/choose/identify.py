"""`identify`: choose the model of motion for a data set, and say whether it is anomalous.

This is Bayesian model selection. A neural network (`anodiff.fit.network`) gives the posterior
probability of each motion. The probability that the tracks are anomalous is

    p_anomalous = P(FBM) + P(ATTM) + P(CTRW) + P(SBM) + P(Lévy walk) + P(none of these) / 2.

The exponent that is fitted to the tracks then has two roles. FBM with an exponent very near 1
counts as normal diffusion. And no verdict is given that the exponent's interval contradicts.
"""

from typing import NamedTuple

import numpy as np

from anodiff.choose.result import CAMERA_BIAS, Identification, Verdict
from anodiff.fit.motion import Fitter
from anodiff.fit.network import Prediction
from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.models.motions import ANOMALOUS, NAMES, NONE, UNDECIDED, motion_in_words
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import Finding

SURE = 0.9  # the probability from which tracks are called anomalous, or not anomalous
NEAR_ONE = 0.2  # an exponent within this distance of 1 is at most weakly anomalous
# Weak subdiffusion is the commonest case in cells, but is rare among the network's training
# examples, which have no exponent within 0.13 of 1. So its prior probability is raised this much.
# Weak superdiffusion gets no such factor: it is rare, and a slow camera can imitate it.
WEAK_FBM_PRIOR_FACTOR = 4
MIN_STILL_POINTS = 40  # more points that never move are immobile, though they have no step to fit


def identify(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    clean: Cleaning = True,
) -> Identification:
    """Say how probable it is that the motion is anomalous, name it, and fit its parameters.

    Motion is *anomalous* if the MSD of the freely moving particles follows a power law whose
    exponent is not 1, over the times that were observed. Confinement, flow, persistence, hindered
    diffusion and mixtures of states are *ordinary*. A mixture is ordinary even if its bound
    molecules move subdiffusively with whatever they are bound to.

    A neural network, trained on `simulate_experiment`, reads summary statistics of the tracks and
    gives the probability of each motion. `fit_motion` then fits the most probable one. If that fit
    fails its goodness-of-fit test badly, its probability goes to "none of these". The exception is
    a mixture of states, which keeps its name and reports the failure.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_motion`. A noise or an exposure that is given also informs the choice.
    focal_depth : float, optional
        As in `find_states`. It is used if the motion turns out to be a mixture of states.

    Returns
    -------
    Identification

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 1.0, 60, n_tracks=100, dim=2, rng=0)
    >>> found = anodiff.identify(anodiff.observe(tracks, noise=0.5, rng=1))
    >>> found.motion, found.anomalous
    ('brownian', False)
    """
    fitter = Fitter(prepare(tracks, dt, clean), noise, exposure, focal_depth)
    return choose(fitter)


class _Exponent(NamedTuple):
    """A fitted exponent with its 95 % confidence interval."""

    value: float
    low: float
    high: float

    def overlaps(self, low: float, high: float) -> bool:
        return self.low <= high and low <= self.high

    @property
    def contains_one(self) -> bool:
        return self.overlaps(1, 1)

    @property
    def is_near_one(self) -> bool:
        """Whether the exponent is known well, and is no farther from 1 than a camera can put it."""
        is_precise = self.low >= 1 - NEAR_ONE and self.high <= 1 + NEAR_ONE
        return is_precise and abs(self.value - 1) <= CAMERA_BIAS


def choose(fitter: Fitter) -> Identification:
    """Do the work of `identify`, for tracks that have been cleaned."""
    if not fitter.has_enough_steps:
        return _without_steps(fitter)
    probabilities, warnings = _posterior(fitter)

    is_near_normal = fitter.can_test and _exponent(fitter, "fbm").is_near_one
    anomalous_motions = [name for name in ANOMALOUS if name != "fbm" or not is_near_normal]
    p_anomalous = sum(probabilities[name] for name in anomalous_motions) + probabilities[NONE] / 2

    # The best motion is sought on the side that is sure, if one is.
    if p_anomalous >= SURE:
        best = max(anomalous_motions, key=probabilities.__getitem__)
        verdict = _anomalous_verdict(_exponent(fitter, best))
    elif p_anomalous <= 1 - SURE:
        ordinary_motions = [name for name in NAMES if name not in anomalous_motions]
        best = max(ordinary_motions, key=probabilities.__getitem__)
        verdict = _ordinary_verdict(best, _exponent(fitter, "fbm"))
    else:
        best = max(NAMES, key=probabilities.__getitem__)
        verdict = Verdict.UNDECIDED

    motion = _motion_to_name(probabilities, verdict)
    # The network never met an exponent so near 1, and guesses at its cause. Unless it is sure of
    # one, the exponent itself is the best description of the motion.
    has_cause = motion == "brownian" or probabilities.get(motion, 0) >= SURE
    if verdict == Verdict.CLOSE_TO_NORMAL and not has_cause:
        motion = best = "fbm"
    return Identification(
        motion=motion,
        verdict=verdict.value,
        p_anomalous=float(p_anomalous),
        probabilities=probabilities,
        best_motion=best,
        warnings=warnings,
        fitter=fitter,
    )


def _posterior(fitter: Fitter) -> tuple[dict[str, float], tuple[Finding, ...]]:
    """Return the probability of each class, and a warning if the best motion fits very badly."""
    probabilities = _with_prior_for_weak_fbm(fitter.prediction)
    best = max(NAMES, key=probabilities.__getitem__)
    # The network learned from mixtures that a hidden Markov model cannot describe, so the failure
    # of that model is no evidence against a mixture.
    if best == "states" or not fitter.can_test:
        return probabilities, ()

    check = fitter.fit(best).check
    if check is None or not check.fails_badly:
        return probabilities, ()
    probabilities[NONE] += probabilities[best]
    probabilities[best] = 0.0
    warning = Finding("misfit", {"motion": motion_in_words(best), "what": check.differs_in})
    return probabilities, (warning,)


def _with_prior_for_weak_fbm(prediction: Prediction) -> dict[str, float]:
    """Reweight the network's probabilities to a prior with more weakly subdiffusive FBM."""
    alpha = prediction.alphas["fbm"]
    p_weak = float(alpha.cdf(1) - alpha.cdf(1 - NEAR_ONE))
    weights = dict(prediction.probabilities)
    weights["fbm"] *= (1 - p_weak) + WEAK_FBM_PRIOR_FACTOR * p_weak
    total = sum(weights.values())
    return {name: float(weight / total) for name, weight in weights.items()}


def _exponent(fitter: Fitter, motion: str) -> _Exponent:
    parameters = fitter.estimate(motion).parameters
    return _Exponent(*parameters.loc["alpha", ESTIMATE_COLUMNS])


def _anomalous_verdict(exponent: _Exponent) -> Verdict:
    """Return the verdict on tracks that the network finds anomalous."""
    if exponent.contains_one or np.isnan(exponent.value):
        return Verdict.UNDECIDED
    return Verdict.SUBDIFFUSIVE if exponent.value < 1 else Verdict.SUPERDIFFUSIVE


def _ordinary_verdict(motion: str, exponent: _Exponent) -> Verdict:
    """Return the verdict on tracks whose best motion is not anomalous. `exponent` is FBM's."""
    is_power_law = motion in ("brownian", "fbm")
    # A mixture of Brownian states has the MSD of Brownian motion too.
    is_diffusive = is_power_law or (motion == "states" and exponent.is_near_one)
    if exponent.contains_one:
        return Verdict.BROWNIAN if is_diffusive else Verdict.NO_SINGLE_EXPONENT
    if is_power_law:
        camera_could_explain = exponent.overlaps(1 - CAMERA_BIAS, 1 + CAMERA_BIAS)
        return Verdict.CLOSE_TO_NORMAL if camera_could_explain else Verdict.UNDECIDED
    return Verdict.CLOSE_TO_NORMAL if exponent.is_near_one else Verdict.NO_SINGLE_EXPONENT


def _motion_to_name(probabilities: dict[str, float], verdict: Verdict) -> str:
    """Name a motion only if it is more probable than all the others together."""
    best = max(probabilities, key=probabilities.__getitem__)
    if probabilities[best] <= 0.5:
        return UNDECIDED
    # A mixture is a mixture, whether or not its free particles are anomalous.
    if verdict != Verdict.UNDECIDED or best in (NONE, "states"):
        return best
    return UNDECIDED


def _without_steps(fitter: Fitter) -> Identification:
    """Return the answer for tracks that have too few steps to fit."""
    tracks = fitter.tracks
    if len(tracks.positions) > MIN_STILL_POINTS and not tracks.moves().any():
        return Identification(
            motion="immobile",
            verdict=Verdict.NO_SINGLE_EXPONENT.value,
            p_anomalous=0.0,
            probabilities={"immobile": 1.0},
            best_motion="immobile",
            warnings=(),
            fitter=fitter,
        )
    return Identification(
        motion=UNDECIDED,
        verdict=Verdict.UNDECIDED.value,
        p_anomalous=0.5,
        probabilities={},
        best_motion="brownian",
        warnings=(),
        fitter=fitter,
    )
