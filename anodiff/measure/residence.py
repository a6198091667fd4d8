"""The residence time of bound molecules, from the durations of their tracks.

A track ends when its molecule unbinds or when its dye bleaches, so the two rates add. The bleaching
rate is measured on a control, a molecule that does not unbind, and is subtracted:

    1 / residence time = (rate at which the tracks end) - (rate at which the control's tracks end).

`survival` gives the profile likelihood of each rate. The two data sets are independent, so their
deviances (twice the fall of the log-likelihood from its maximum) add. The confidence interval of
the difference is its range over all pairs of rates whose total deviance is at most 1.96^2.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, cleaning_steps, prepare
from anodiff.measure.survival import MAX_DEVIANCE, Survival, fit_survival
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding, interval_text
from anodiff.tracks.units import Calibration, factor
from anodiff.utils.validation import Array

# The control's time step may differ from that of the tracks by this fraction. A dye bleaches with
# each exposure, so a control at another frame rate would bleach at another rate.
_TIME_STEP_TOLERANCE = 0.1


@dataclass(frozen=True, repr=False)
class Residence:
    """The result of `residence_time`.

    Attributes
    ----------
    parameters : DataFrame
        The rows ``residence_time`` and ``bleaching_time``, with the columns ``value``, ``low``,
        ``high`` and ``unit``. If the data give only a lower bound, ``value`` is NaN.
    n_tracks : int
        The number of tracks of two points or more.
    brief_fraction : float
        Among the tracks that pass the minimum length, the fraction that belong to a second,
        short-lived population. It is 0 if there is no clear evidence of one.
    brief_time : float
        The mean lifetime of that population, not corrected for bleaching, or NaN if there is none.
    findings : tuple of Finding
        What reading and cleaning found, which tracks were left out, and what would turn a lower
        bound into an estimate. They are printed with the result.

    Examples
    --------
    >>> anodiff.residence_time([np.ones((n, 1)) for n in (3, 5, 9, 20)]).brief_fraction
    0.0
    """

    parameters: pd.DataFrame
    n_tracks: int
    brief_fraction: float
    brief_time: float
    findings: tuple[Finding, ...] = ()

    def __repr__(self) -> str:
        lines = []
        for name, row in self.parameters.iterrows():
            lines.append(f"{name.replace('_', ' ')}: {_format_time(row)}")

        counts = f"from {self.n_tracks:,} tracks"
        if self.brief_fraction:
            unit = self.parameters.unit.iloc[0]
            counts += (
                f", of which {100 * self.brief_fraction:.0f} % are brief "
                f"({self.brief_time:.2g} {unit}) and do not count"
            )
        lines.append(counts)
        lines += [str(finding) for finding in self.findings]
        return "\n".join(lines)


class _Time(NamedTuple):
    """A mean lifetime with its 95 % confidence limits, in frames."""

    value: float
    low: float
    high: float


def residence_time(
    tracks: TrackInput,
    control: TrackInput | None = None,
    *,
    dt: float | None = None,
    clean: Cleaning = True,
) -> Residence:
    """Measure how long molecules stay bound, from the durations of their tracks in a slow movie.

    The durations are fitted as a mixture of two exponential distributions, one long-lived and one
    brief. The slower rate is the sum of the rates of unbinding and of bleaching, and the control
    gives the rate of bleaching. The intervals are 95 % profile-likelihood intervals.

    The fit allows for the end of the movie, for gaps, and for a minimum track length. That minimum
    is inferred for each movie from the distribution of lengths, and shorter tracks are left out.

    The result is only a lower bound if there is no control, or if binding may outlast the tracks.

    Parameters
    ----------
    tracks, dt
        As in `fit_fbm`, for tracks of bound molecules. Frames must be counted from the start of
        the movie, so that the tracks which its end cut short can be recognised.
    control : array, list of arrays or DataFrame, optional
        Tracks of a molecule that does not unbind, such as histone H2B, recorded and tracked in the
        same way.
    clean : bool or list of str
        As in `fit_fbm`, for both sets of tracks. Placeholders for missing positions do not prolong
        a track, and a track that is cut at a false link counts as two. Drift changes no duration.

    Returns
    -------
    Residence

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> def movie(lifetime):
    ...     return [rng.normal(size=(2 + int(n), 2)) for n in rng.exponential(lifetime, 400)]
    >>> anodiff.residence_time(movie(20), control=movie(60), dt=0.5)
    residence time: 14.6 (12.1 to 18.6) s
    bleaching time: 32.7 (28.2 to 38.5) s
    from 400 tracks
    """
    # A drift changes no duration, so no time is spent on estimating one.
    steps = [step for step in cleaning_steps(clean) if step not in ("drift", "auto_drift")]
    prepared = prepare(tracks, dt, steps)
    calibration = prepared.calibration
    survival = fit_survival(prepared)

    if control is None:
        residence = _lower_bound(survival.plausible_rates)
        bleaching = _Time(np.nan, np.nan, np.nan)
    else:
        prepared_control = prepare(control, dt, steps)
        control_survival = _fit_control(prepared_control, calibration, survival.time_step)
        residence = _subtract_bleaching(survival, control_survival)
        bleaching = _mean_lifetime(
            control_survival.rate,
            control_survival.plausible_rates,
            control_survival.longest_duration,
        )

    findings = list(prepared.findings)
    if survival.n_below_filter:
        findings.append(Finding("below_length_filter", {"count": survival.n_below_filter}))
    if control is None:
        findings.append(Finding("residence_needs_control"))
    elif np.isnan(residence.value):
        findings.append(Finding("residence_outlasts_tracks"))

    names = pd.Index(["residence_time", "bleaching_time"], name="parameter")
    parameters = pd.DataFrame([residence, bleaching], index=names) * calibration.interval
    return Residence(
        parameters=parameters.assign(unit=calibration.time),
        n_tracks=survival.n_tracks,
        brief_fraction=survival.brief_fraction,
        brief_time=calibration.interval / survival.brief_rate,
        findings=tuple(findings),
    )


def _fit_control(control: Tracks, calibration: Calibration, time_step: float) -> Survival:
    """Fit the control, and express its slow rate in the frames of the other tracks.

    `calibration` and `time_step`, in frames, are those of the other tracks.
    """
    survival = fit_survival(control)

    # The units cannot be converted if one movie is timed in seconds and the other only in frames.
    unit_ratio = factor(control.calibration.time, calibration.time) or np.nan
    frame_ratio = control.calibration.interval * unit_ratio / calibration.interval
    mismatch = abs(frame_ratio * survival.time_step / time_step - 1)
    if np.isnan(mismatch) or mismatch >= _TIME_STEP_TOLERANCE:
        raise ValueError(
            "The control must be recorded at the same frame rate as the tracks, but its points are "
            f"{survival.time_step * control.calibration.interval:g} {control.calibration.time} "
            f"apart, and theirs are {time_step * calibration.interval:g} {calibration.time} apart."
        )

    return replace(
        survival,
        rates=survival.rates / frame_ratio,
        longest_duration=survival.longest_duration * frame_ratio,
    )


def _subtract_bleaching(survival: Survival, control: Survival) -> _Time:
    """Return the residence time, from the difference between the two rates."""
    differences = survival.rates[:, None] - control.rates
    total_deviance = survival.deviance[:, None] + control.deviance
    plausible_rates = differences[total_deviance <= MAX_DEVIANCE]

    # If the tracks clearly outlast the control, it cannot be a measure of their bleaching.
    if plausible_rates.max() <= 0:
        return _lower_bound(survival.plausible_rates)
    return _mean_lifetime(survival.rate - control.rate, plausible_rates, survival.longest_duration)


def _mean_lifetime(rate: float, plausible_rates: Array, longest_duration: float) -> _Time:
    """Return 1 / rate with its interval, or only a bound if it may outlast all the tracks."""
    if plausible_rates.min() <= 0 or rate * longest_duration < 1:
        return _lower_bound(plausible_rates)
    return _Time(1 / rate, 1 / plausible_rates.max(), 1 / plausible_rates.min())


def _lower_bound(plausible_rates: Array) -> _Time:
    return _Time(np.nan, 1 / plausible_rates.max(), np.inf)


def _format_time(row: pd.Series) -> str:
    """Format one row of `Residence.parameters`."""
    if np.isnan(row.low):
        return "unknown, with no control"
    if np.isnan(row.value):
        return f"at least {row.low:.3g} {row.unit}"
    return f"{interval_text(row.value, row.low, row.high)} {row.unit}"
