"""What `identify` returns. Each table is worked out when it is first read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from anodiff.choose import evidence
from anodiff.choose.each_track import judge_tracks
from anodiff.fit.motion import Fitter
from anodiff.fit.non_gaussian import NEAREST
from anodiff.fit.parameters import in_words
from anodiff.fit.pooled.shares import Shares, find_shares
from anodiff.fit.result import MotionFit
from anodiff.fit.scales import scales_of
from anodiff.fit.states.result import States
from anodiff.models.motions import ANOMALOUS, MOTIONS, NAMES, NONE, UNDECIDED
from anodiff.tracks.findings import Finding, percent

_SURE = 0.9  # of being anomalous, or of not being so
_TITLES = NAMES | {UNDECIDED: "Undecided", NONE: "None of the motions tried"}
_HEADLINE = {"states": ["bound_fraction", "free_diffusivity", "speed", "run_length"]}


@dataclass(repr=False)
class Identification:
    """The motion of some tracks. Printing it gives a summary. Intervals are 95 %.

    Attributes
    ----------
    p_anomalous : float
        The probability of the five anomalous motions, plus half that of "none of these".
    anomalous : bool or None
        True if that is 0.9 or more, False if it is 0.1 or less, and else None.
    motion : str
        Ordinary: "immobile", "brownian", "states", "confined", "hindered", "directed" or
        "persistent". Anomalous: "fbm", "attm", "ctrw", "lw" or "sbm". Or "none of these". It is
        "undecided" unless one of those is likelier than all the rest together, and is on a side
        that is sure; but "states" may leave the side open.
    fit : MotionFit
        The result of `fit_motion` for the motion, or else for the first candidate.
    parameters, states
        Those of that fit.
    candidates : DataFrame
        A row per motion, the likeliest first, with its ``probability``; what is left of 1 is that
        of "none of these". ``fits`` and ``differs_in`` are the result of the check, or None if it
        was not made. For Gaussian motions, ``support`` is the log-likelihood, less the penalty of
        the Bayesian information criterion, counted from the best.
    reasons : tuple of str
        What in the tracks speaks most for the first candidate.
    tracks : DataFrame
        A row per track: its likeliest Gaussian ``motion``, their probabilities ``p_immobile`` to
        ``p_hindered``, and its plain ``diffusivity`` with ``_low`` and ``_high``. That is the D
        of the ordinary motion that was found, or else of Brownian motion.
    shares : Series
        The share of the tracks with each Gaussian motion.
    scales : DataFrame
        The result of `exponent_by_scale`.
    findings : tuple
        What else to know. Each has a ``code``, and prints as a sentence.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.6, 100, n_tracks=50, dim=2, rng=0)
    >>> anodiff.identify(tracks).parameters.index.tolist()
    ['alpha', 'diffusivity', 'noise']
    """

    fitter: Fitter
    probabilities: dict[str, float]  # empty if there are too few steps
    warnings: tuple[Finding, ...] = ()

    @property
    def p_anomalous(self) -> float:
        named = sum(self.probabilities.get(name, 0) for name in ANOMALOUS)
        return float(named + self.probabilities.get(NONE, not self.probabilities) / 2)

    @property
    def anomalous(self) -> bool | None:
        return self.p_anomalous > 0.5 if abs(self.p_anomalous - 0.5) >= _SURE - 0.5 else None

    @property
    def motion(self) -> str:
        winner = next((name for name, p in self.probabilities.items() if p > 0.5), UNDECIDED)
        # A mixture is one whether or not its free molecules are anomalous.
        return winner if winner in (NONE, "states") or self.anomalous is not None else UNDECIDED

    @property
    def leader(self) -> str:
        """The likeliest motion, on the side that is sure if one is."""
        side = [name for name in NAMES if self.anomalous in (None, name in ANOMALOUS)]
        return max(side, key=lambda name: (self.probabilities.get(name, 0), name == "brownian"))

    @property
    def fit(self) -> MotionFit:
        return self.fitter.fit(self.leader)

    @property
    def parameters(self) -> pd.DataFrame:
        return self.fit.parameters

    @property
    def states(self) -> States | None:
        return self.fit.states

    @property
    def findings(self) -> tuple[Finding, ...]:
        close = {"motions": " and ".join(self.leading).replace(" and", ",", len(self.leading) - 2)}
        rivals = [Finding("close_rivals", close)] * (
            self.motion == UNDECIDED and len(self.leading) > 1
        )
        return (*self.fit.findings, *self.warnings, *rivals)

    @property
    def leading(self) -> list[str]:
        """The three likeliest motions, as far as they are in the running."""
        ranked = sorted(NAMES, key=lambda name: -self.probabilities.get(name, 0))
        return [n for n in ranked[:3] if self.probabilities.get(n, 0) >= evidence.IN_THE_RUNNING]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return evidence.candidates(self.fitter, self.probabilities, self.leader)

    @cached_property
    def scales(self) -> pd.DataFrame:
        return scales_of(self.fitter)

    @cached_property
    def reasons(self) -> tuple[str, ...]:
        answer = NONE if self.motion == NONE else self.leader
        speaks = self.fitter.enough and not self.warnings
        return evidence.reasons(self.fitter.reading, answer) if speaks else ()

    @property
    def _gaussian(self) -> str:
        return self.leader if self.leader in MOTIONS else NEAREST.get(self.leader, "brownian")

    @cached_property
    def _shares(self) -> Shares | None:
        mixed = self.motion in ("states", NONE)
        return find_shares(self.fitter.scans, self._gaussian, mixed) if self.fitter.enough else None

    @property
    def shares(self) -> pd.Series:
        return pd.Series(
            self._shares.by_motion() if self._shares else {}, name="share", dtype=float
        )

    @cached_property
    def tracks(self) -> pd.DataFrame:
        return judge_tracks(self.fitter, self._shares, self._gaussian)

    @property
    def side(self) -> str:
        """Whether it is anomalous, and if so which way, in words."""
        if not self.anomalous:
            return "it may or may not be anomalous" if self.anomalous is None else "not anomalous"
        alpha = self.parameters["value"].get("alpha", 1)
        return "subdiffusive" if alpha < 1 else "superdiffusive"

    @property
    def answer(self) -> str:
        """The motion, whether it is anomalous, and any failure of its check."""
        failed = f", but it {self.fit.outcome}" * (self.motion in NAMES and self.fit.fits is False)
        return f"{_TITLES[self.motion]} ({self.side}){failed}"

    @property
    def headline(self) -> str:
        """The motion, whether it is anomalous, and its own parameters, in brief."""
        own = self.parameters.drop(["noise", "compartment_size", "hop_time"], errors="ignore")
        names = own.index.intersection(_HEADLINE.get(self.motion, own.index))
        shown = names if self.motion in NAMES and self.motion != "immobile" else []
        values = "; ".join(in_words(name, own.loc[name]) for name in shown)
        doubts = [f" Beware: {f}." for f in self.findings if f.code == "cleaning_matters"]
        return f"{self.answer}{': ' * bool(values)}{values.rstrip('.')}.{''.join(doubts)}"

    def figure(self) -> Any:
        """Draw the MSD with the leading motions' fits, and every motion's probability."""
        from anodiff.choose.figure import draw

        return draw(self.fitter, self.candidates, f"{_TITLES[self.motion]} ({self.side})")

    def __repr__(self) -> str:
        tracks = self.fitter.tracks
        lines = [self.answer, f"{len(tracks):,} tracks; {tracks.calibration}"]
        lines.append(f"probability that it is anomalous: {percent(self.p_anomalous)}")
        for name in [self.motion] if self.motion in NAMES else self.leading:
            fit = self.fitter.fit(name)
            lines.append(f"{name} has {percent(self.probabilities[name])}, and {fit.outcome}")
            lines += fit.lines()
        lines += [f"evidence: {reason}" for reason in self.reasons]
        return "\n".join([*lines, *(f"note: {finding}" for finding in self.findings)])
