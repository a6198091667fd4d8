"""`MotionFit`, the result of `fit_motion`."""

from dataclasses import dataclass

import pandas as pd

from anodiff.fit.goodness import FitCheck
from anodiff.fit.parameters import estimate_text, parameter_name
from anodiff.fit.states.result import States
from anodiff.models.motions import NAMES
from anodiff.tracks.findings import Finding
from anodiff.tracks.units import Calibration, as_printed

INTERVALS_NOTE = "Ranges are 95 % confidence intervals."


@dataclass(frozen=True, repr=False)
class MotionFit:
    """One model of motion, fitted to all the tracks. Printing it gives a summary.

    Attributes
    ----------
    motion : str
        The name of the motion, as it was passed to `fit_motion`.
    parameters : DataFrame
        A row for each of the motion's own parameters, for the mean ``diffusivity`` and for the
        typical ``noise`` (the localisation error). The columns are the estimate ``value``, the
        ends ``low`` and ``high`` of its 95 % confidence interval, and its ``unit``. The table is
        empty if there are too few steps to fit.
    fits : bool or None
        Whether tracks simulated from the fit look like the real ones. With fewer than 100 steps
        this test is not made, and `fits` is None.
    differs_in : str
        If the fit fails that test, the respect in which the real tracks differ.
    exposure : float
        The fraction of a frame for which the shutter is open, as given or as fitted. Less motion
        blur looks like more localisation error. So if the exposure was not given, the value of
        ``noise`` assumes this exposure, and its interval covers all exposures.
    states : States or None
        The result of `find_states`, if the motion is "states".
    n_tracks, n_points : int
        The numbers of tracks and of points that were used.
    findings : tuple
        Warnings and other remarks. Each has a ``code``, and prints as a sentence.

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
    camera_known: bool  # whether the user gave the noise or the exposure
    check: FitCheck | None = None

    @property
    def fits(self) -> bool | None:
        if self.check is None:
            return None
        return self.check.passed

    @property
    def differs_in(self) -> str:
        if self.check is None:
            return ""
        return self.check.differs_in

    @property
    def outcome(self) -> str:
        """The result of the goodness-of-fit test, as words that follow the motion's name."""
        if self.fits is None:
            return "was not tested against the tracks, because they have too few steps"
        if self.fits:
            return "fits the tracks"
        return f"does not fit: the tracks differ from it in {self.differs_in}"

    def parameter_lines(self) -> list[str]:
        """Return an indented line for each parameter, and for each state."""
        lines = [f"  {self._describe(name)}" for name in self.parameters.index]
        if self.states is not None:
            for index, (name, *properties) in enumerate(self.states.in_words()):
                lines.append(f"  State {index} ({name}):")
                lines += [f"    {text}" for text in properties]
        return lines

    def _describe(self, name: str) -> str:
        row = self.parameters.loc[name]
        label = parameter_name(name, row["unit"])
        label = label[0].upper() + label[1:]

        if name == "noise" and not self.camera_known:
            unit = as_printed(row["unit"]).removesuffix(".")
            return (
                f"{label}: between {row['low']:.3g} and {row['high']:.3g} {unit}. "
                "It cannot be separated from motion blur unless you give the exposure."
            )
        if name == "diffusivity" and self.states is not None:
            label += ", averaged over all states"
        if name in ("compartment_size", "hop_time"):
            label += ", if the cause is a mesh of barriers"
        return f"{label}: {estimate_text(name, row)}"

    def __repr__(self) -> str:
        lines = [
            f"{NAMES[self.motion]} {self.outcome}.",
            describe_data(self.n_tracks, self.calibration),
            *self.parameter_lines(),
            INTERVALS_NOTE,
            *(f"Note: {finding}" for finding in self.findings),
        ]
        return "\n".join(lines)


def describe_data(n_tracks: int, calibration: Calibration) -> str:
    """Say in a sentence how many tracks were used, and how far apart their frames are."""
    used = "1 track was used" if n_tracks == 1 else f"{n_tracks:,} tracks were used"
    if calibration.dt is None:
        return f"{used}, and time is counted in frames."
    return f"{used}, with {calibration.dt:.4g} {calibration.time} between frames."
