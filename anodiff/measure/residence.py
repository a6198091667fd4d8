"""How long molecules stay bound: the rate at which their tracks end, less that of bleaching."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from anodiff.io.cleaning.clean import Cleaning, cleaning_steps, prepare
from anodiff.measure.survival import fit_survival
from anodiff.tracks import TrackInput
from anodiff.tracks.findings import interval_text
from anodiff.tracks.units import factor
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

_SAME_INTERVAL = 0.1  # the share by which the control's frame interval may differ


@dataclass(frozen=True, repr=False)
class Residence:
    """What `residence_time` returns.

    Attributes
    ----------
    parameters : DataFrame
        ``value``, ``low``, ``high`` and ``unit`` of the ``residence_time`` and the
        ``bleaching_time``. A time that has only a lower bound has the value NaN.
    n_tracks : int
        The tracks of two points or more.
    brief_fraction : float
        The fraction of them in a second, brief population; 0 if they show none clearly.
    brief_time : float
        The mean life of those tracks, with no allowance for bleaching; NaN if there are none.

    Examples
    --------
    >>> anodiff.residence_time([np.ones((n, 1)) for n in (3, 5, 9, 20)]).brief_fraction
    0.0
    """

    parameters: pd.DataFrame
    n_tracks: int
    brief_fraction: float
    brief_time: float

    def __repr__(self) -> str:
        lines = []
        for name, (value, low, high, unit) in self.parameters.iterrows():
            text = f"at least {low:.3g}" if np.isnan(value) else interval_text(value, low, high)
            text = "unknown, with no control" if np.isnan(low) else f"{text} {unit}"
            lines.append(f"{name.replace('_', ' ')}: {text}")
        lines.append(f"from {self.n_tracks:,} tracks")
        if self.brief_fraction:
            share, time = 100 * self.brief_fraction, self.brief_time
            lines[-1] += f", of which {share:.0f} % are brief ({time:.2g} {unit}) and do not count"
        return "\n".join(lines)


def residence_time(
    tracks: TrackInput,
    control: TrackInput | None = None,
    *,
    dt: float | None = None,
    clean: Cleaning = True,
) -> Residence:
    """Measure how long bound molecules stay, from the durations of their tracks in slow imaging.

    Durations are fitted as two exponentials, a lasting and a brief, allowing for a minimum length
    and for the movie's end. The slower rate is that of unbinding plus that of bleaching, which is
    the control's slower rate. Intervals are profile likelihood intervals. With no control, or if
    the stay may outlast the tracks, there is only a lower bound.

    Parameters
    ----------
    tracks, dt, clean
        As in `fit_fbm`, of bound molecules. Frames must count from the movie's start, or a track
        that its end cut short cannot be known. No step of cleaning changes a duration.
    control : array, list of arrays or DataFrame, optional
        Tracks of a molecule that does not unbind, such as histone H2B, filmed and tracked alike.

    Returns
    -------
    Residence

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> def film(life):
    ...     return [rng.normal(size=(2 + int(n), 2)) for n in rng.exponential(life, 400)]
    >>> anodiff.residence_time(film(20), control=film(60), dt=0.5)
    residence time: 14.6 (12.1 to 18.6) s
    bleaching time: 32.7 (28.2 to 38.5) s
    from 400 tracks
    """
    cleaning_steps(clean)
    found = prepare(tracks, dt, clean=False)
    bound, scale = fit_survival(found), found.calibration
    longest, plausible = bound.longest, bound.rates[bound.deviance <= Z_95**2]
    rows = [(np.nan, 1 / plausible.max(), np.inf), (np.nan, np.nan, np.nan)]
    if control is not None:
        other = prepare(control, dt, clean=False)
        lasting, theirs = fit_survival(other), other.calibration
        frame = theirs.interval * (factor(theirs.time, scale.time) or np.nan) / scale.interval
        if not abs(frame * lasting.tick / bound.tick - 1) < _SAME_INTERVAL:
            raise ValueError(
                "the control must be filmed as the tracks are, but its points are "
                f"{lasting.tick * theirs.interval:g} {theirs.time} apart, and theirs "
                f"{bound.tick * scale.interval:g} {scale.time}"
            )
        bleaching, rate = lasting.rates / frame, lasting.rate / frame
        rows[1] = _time(rate, bleaching[lasting.deviance <= Z_95**2], lasting.longest * frame)
        jointly = bound.deviance[:, None] + lasting.deviance <= Z_95**2
        unbinding = (bound.rates[:, None] - bleaching)[jointly]
        if unbinding.max() > 0:  # else the tracks outlast the control, which then tells nothing
            rows[0] = _time(bound.rate - rate, unbinding, longest)
    names = pd.Index(["residence_time", "bleaching_time"], name="parameter")
    table = pd.DataFrame(rows, names, ["value", "low", "high"]) * scale.interval
    brief = bound.brief_fraction, scale.interval / bound.brief_rate
    return Residence(table.assign(unit=scale.time), bound.n_tracks, *brief)


def _time(rate: float, plausible: Array, longest: float) -> tuple[float, float, float]:
    """Return one over a rate, with its interval; or a bound, if it may outlast the tracks."""
    if plausible.min() <= 0 or rate * longest < 1:
        return np.nan, 1 / plausible.max(), np.inf
    return 1 / rate, 1 / plausible.max(), 1 / plausible.min()
