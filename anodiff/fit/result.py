"""What `fit_motion` returns."""

from dataclasses import dataclass

import pandas as pd

from anodiff.fit.goodness import Check
from anodiff.fit.parameters import in_words
from anodiff.fit.states.result import States
from anodiff.models.motions import NAMES
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import Calibration


@dataclass(frozen=True, repr=False)
class MotionFit:
    """One motion, fitted to all the tracks. Printing it gives a summary. Intervals are 95 %.

    Attributes
    ----------
    motion : str
        Its name, as it was asked for.
    parameters : DataFrame
        ``value``, ``low``, ``high`` and ``unit`` of the motion's own parameters, of the mean
        ``diffusivity`` and of the typical ``noise``. It is empty if there are too few steps.
    fits : bool or None
        Whether tracks simulated from the fit look like the real ones. It is None, for untested,
        with fewer than 100 steps.
    differs_in : str
        If they do not, in what.
    exposure : float
        The share of a frame that goes with the noise's value. Blur and noise can stand in for
        each other, so if the exposure was not given, the noise's interval spans all exposures.
    states : States or None
        The result of `find_states`, if the motion is "states".
    n_tracks, n_points : int
        How many were used.
    findings : tuple
        What else to know. Each has a ``code``, and prints as a sentence.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.5, 100, n_tracks=20, dim=2, rng=0)
    >>> anodiff.fit_motion(tracks, "brownian", noise=0).differs_in
    'how their steps are correlated'
    """

    motion: str
    parameters: pd.DataFrame
    exposure: float
    states: States | None
    n_tracks: int
    n_points: int
    findings: tuple[Finding, ...]
    calibration: Calibration
    camera_known: bool  # then the noise's value assumes nothing
    check: Check | None = None

    @property
    def fits(self) -> bool | None:
        return None if self.check is None else not self.check.excess

    @property
    def differs_in(self) -> str:
        return self.check.differs_in if self.check else ""

    @property
    def outcome(self) -> str:
        """The result of the check, in words."""
        failed = f"does not fit: the tracks differ from it in {self.differs_in}"
        return {True: "fits", False: failed, None: "is untested, with so few steps"}[self.fits]

    def lines(self) -> list[str]:
        """Return a line for each parameter."""
        lines = {name: in_words(name, row) for name, row in self.parameters.iterrows()}
        if "noise" in lines and not self.camera_known:
            lines["noise"] += f", the first figure for an exposure of {self.exposure:.2g}"
        if self.states:
            lines["diffusivity"] += ", the mean of all states"
        for name in lines.keys() & {"compartment_size", "hop_time"}:
            lines[name] += ", if the cause is fences"
        states = enumerate(self.states.in_words() if self.states else [])
        each = [f"state {index}, " + "\n    ".join(words) for index, words in states]
        return [f"  {line}" for line in (*lines.values(), *each)]

    def __repr__(self) -> str:
        used = f"{self.n_tracks:,} tracks; {self.calibration}"
        first = [f"{NAMES[self.motion]} {self.outcome}", used]
        return "\n".join([*first, *self.lines(), *(f"note: {f}" for f in self.findings)])
