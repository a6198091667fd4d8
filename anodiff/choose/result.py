"""`Identification`, the result of `identify`."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import pandas as pd

from anodiff.choose import each_track, evidence
from anodiff.fit.motion import Fitter
from anodiff.fit.parameters import estimate_text, parameter_name
from anodiff.fit.result import INTERVALS_NOTE, MotionFit, describe_data
from anodiff.fit.scales import fit_scales
from anodiff.fit.states.result import States
from anodiff.models.motions import NAMES, NONE, UNDECIDED, motion_in_words
from anodiff.tracks.findings import Finding, percent

CAMERA_BIAS = 0.1  # errors of the camera and the tracker can shift an exponent about this far

# A headline has room for the main parameters only.
_HEADLINE_OF_STATES = ["bound_fraction", "free_diffusivity", "speed", "run_length"]
_NOT_IN_A_HEADLINE = ["noise", "compartment_size", "hop_time"]


class Verdict(StrEnum):
    """What the tracks show about the exponent of their MSD."""

    SUBDIFFUSIVE = "subdiffusive"
    SUPERDIFFUSIVE = "superdiffusive"
    BROWNIAN = "consistent with Brownian"
    CLOSE_TO_NORMAL = "close to normal diffusion"
    NO_SINGLE_EXPONENT = "no single exponent"
    UNDECIDED = "undecided"


@dataclass(frozen=True, repr=False)
class Identification:
    """The model of motion that was chosen for some tracks. Printing it gives a summary.

    The choice is complete when this object is made. The tables that describe it further are
    computed when they are first read, and cannot change it. Intervals are 95 % confidence
    intervals.

    Attributes
    ----------
    p_anomalous : float
        The probability of the five anomalous motions, plus half the probability of "none of
        these". FBM is left out if its exponent is measured precisely and is within 0.1 of 1.
    anomalous : bool or None
        True if `p_anomalous` is 0.9 or more, and False if it is 0.1 or less. It is None in
        between, and also if the interval of the exponent contradicts that answer.
    verdict : str
        If `anomalous` is True, "subdiffusive" or "superdiffusive". If it is None, "undecided". If
        it is False, "consistent with Brownian" (the exponent's interval contains 1), "close to
        normal diffusion" (it does not, but camera errors could explain the difference) or "no
        single exponent" (the MSD is not a power law).
    motion : str
        An ordinary motion: "immobile", "brownian", "states", "confined", "hindered", "directed"
        or "persistent". An anomalous one: "fbm", "attm", "ctrw", "lw" or "sbm". Or "none of
        these". It is "undecided" if no motion is more probable than all the others together, or
        if the verdict is undecided; but "states" may be named without a verdict. Tracks that are
        close to normal diffusion are called "brownian" or "fbm", unless another motion has a
        probability of 0.9 or more.
    fit : MotionFit
        The result of `fit_motion` for that motion, or else for the best candidate.
    parameters, states
        The attributes of `fit` with these names.
    exponent_fit : MotionFit
        The fit whose exponent goes with the verdict. It is `fit` if the motion is anomalous, and
        otherwise a fit of FBM.
    candidates : DataFrame
        A row per motion, with the most probable first. What the column ``probability`` lacks of 1
        is the probability of "none of these". ``fits`` and ``differs_in`` are the result of the
        goodness-of-fit test, with None if it was not made. For the stationary Gaussian motions,
        ``support`` is the log-likelihood minus the penalty of the Bayesian information criterion,
        relative to the best.
    reasons : tuple of str
        The features of the tracks that are the strongest evidence for the best candidate.
    tracks : DataFrame
        A row per track. Its ``motion`` and the probabilities ``p_immobile`` to ``p_hindered`` come
        from the chosen model. So they are the same for all tracks, unless the model is a mixture of
        states: then they give the fraction of the track's time in states of each motion. (If the
        fit cannot separate the states, every track's motion is "states".) The
        track's own ``diffusivity``, with ``_low`` and ``_high``, is the D of the chosen ordinary
        motion, or else of Brownian motion.
    shares : Series
        The fraction of the particles with each motion. For a mixture these are the occupancies of
        its states, and the bound states count as "immobile". It is empty if no motion was chosen.
    scales : DataFrame
        The result of `exponent_by_scale`.
    findings : tuple
        Warnings and other remarks. Each has a ``code``, and prints as a sentence.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.6, 100, n_tracks=50, dim=2, rng=0)
    >>> found = anodiff.identify(tracks)
    >>> found.verdict, found.parameters.index.tolist()
    ('subdiffusive', ['alpha', 'diffusivity', 'noise'])
    """

    motion: str
    verdict: str
    p_anomalous: float
    probabilities: dict[str, float]  # of each class; empty if there are too few steps
    best_motion: str  # always one that can be fitted, even if `motion` is undecided
    warnings: tuple[Finding, ...]  # about the choice, as opposed to the tracks or the fit
    fitter: Fitter

    @property
    def anomalous(self) -> bool | None:
        if self.verdict == Verdict.UNDECIDED:
            return None
        return self.verdict in (Verdict.SUBDIFFUSIVE, Verdict.SUPERDIFFUSIVE)

    @property
    def fit(self) -> MotionFit:
        return self.fitter.fit(self.best_motion)

    @property
    def exponent_fit(self) -> MotionFit:
        return self.fit if self.anomalous else self.fitter.estimate("fbm")

    @property
    def parameters(self) -> pd.DataFrame:
        return self.fit.parameters

    @property
    def states(self) -> States | None:
        return self.fit.states

    @property
    def leading_motions(self) -> list[str]:
        """Up to three motions that are serious candidates, with the most probable first."""
        ranked = sorted(NAMES, key=lambda name: self.probabilities.get(name, 0), reverse=True)
        threshold = evidence.SERIOUS_CANDIDATE
        return [name for name in ranked[:3] if self.probabilities.get(name, 0) >= threshold]

    @property
    def choice_findings(self) -> tuple[Finding, ...]:
        """The findings about the choice itself."""
        if self.motion != UNDECIDED or len(self.leading_motions) < 2:
            return self.warnings
        *others, last = map(motion_in_words, self.leading_motions)
        motions = f"{', '.join(others)} and {last}"
        return (*self.warnings, Finding("close_rivals", {"motions": motions}))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self.fit.findings, *self.choice_findings)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return evidence.candidates(self.fitter, self.probabilities, self.best_motion)

    @cached_property
    def scales(self) -> pd.DataFrame:
        return fit_scales(self.fitter)

    @cached_property
    def reasons(self) -> tuple[str, ...]:
        # After a failed fit the answer is not the network's, so the network cannot explain it.
        if not self.fitter.has_enough_steps or self.warnings:
            return ()
        answer = NONE if self.motion == NONE else self.best_motion
        return evidence.reasons(self.fitter.prediction, answer)

    @property
    def shares(self) -> pd.Series:
        return each_track.motion_fractions(self.motion, self.fit)

    @cached_property
    def tracks(self) -> pd.DataFrame:
        return each_track.track_table(self.fitter, self.motion, self.fit, self.probabilities)

    @property
    def _is_described_by_exponent(self) -> bool:
        """Whether the tracks are close to normal diffusion, with no cause found for the rest."""
        return self.verdict == Verdict.CLOSE_TO_NORMAL and self.motion in ("brownian", "fbm")

    @property
    def answer(self) -> str:
        """Whether the motion is anomalous and which model describes it, without parameters."""
        if self._is_described_by_exponent:
            alpha = estimate_text("alpha", self.exponent_fit.parameters.loc["alpha"])
            return (
                f"The motion is close to normal diffusion: α = {alpha}. Camera and tracking errors "
                f"can shift α by about {CAMERA_BIAS}, so this small difference from 1 is not "
                "evidence of anomalous diffusion."
            )
        if self.motion == NONE:
            return "None of the models that were tried describes this motion."

        if self.anomalous is None:
            sentences = ["These tracks cannot show whether the motion is anomalous."]
        else:
            sentences = [f"The motion is {self.verdict if self.anomalous else 'not anomalous'}."]

        if self.motion != UNDECIDED:
            failure = f", but it {self.fit.outcome}" if self.fit.fits is False else ""
            sentences.append(f"The best model is {motion_in_words(self.motion)}{failure}.")
        elif self.anomalous is not None:
            sentences.append("The tracks cannot show which model describes it.")
        return " ".join(sentences)

    @property
    def headline(self) -> str:
        """The answer and the main parameters, in a few sentences that can be quoted."""
        sentences = [self.answer]
        estimates = []
        for name in self._headline_parameters():
            row = self.parameters.loc[name]
            estimates.append(f"{parameter_name(name, row['unit'])} = {estimate_text(name, row)}")
        if estimates:
            sentences.append(f"The estimates are: {'; '.join(estimates).removesuffix('.')}.")
        sentences += [str(each) for each in self.findings if each.code == "cleaning_matters"]
        return " ".join(sentences)

    def _headline_parameters(self) -> list[str]:
        if self.motion not in NAMES or self.motion == "immobile" or self._is_described_by_exponent:
            return []
        if self.motion == "states":
            return [name for name in self.parameters.index if name in _HEADLINE_OF_STATES]
        return [name for name in self.parameters.index if name not in _NOT_IN_A_HEADLINE]

    def figure(self) -> Any:
        """Draw the MSD with the fits of the leading motions, and each motion's probability."""
        from anodiff.choose.figure import draw_identification  # loads matplotlib

        title = f"Verdict: {self.verdict}"
        if self.motion in NAMES:
            title = f"{NAMES[self.motion]} ({self.verdict})"
        return draw_identification(self.fitter, self.candidates, title)

    def __repr__(self) -> str:
        lines = [
            self.answer,
            f"The probability that it is anomalous is {percent(self.p_anomalous)}.",
            describe_data(self.fit.n_tracks, self.fit.calibration),
        ]
        shown = [self.motion] if self.motion in NAMES else self.leading_motions
        for name in shown:
            fit = self.fitter.fit(name)
            probability = percent(self.probabilities[name])
            lines.append(f"{NAMES[name]} (probability {probability}) {fit.outcome}.")
            lines += fit.parameter_lines()
        if shown:
            lines.append(INTERVALS_NOTE)
        if self.reasons:
            lines.append(f"The strongest evidence is {', and '.join(self.reasons)}.")
        lines += [f"Note: {finding}" for finding in self.findings]
        return "\n".join(lines)
