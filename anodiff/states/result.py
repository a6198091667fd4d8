"""What `find_states` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from anodiff.findings import Finding, interval_text
from anodiff.tracks import AXES
from anodiff.units import Calibration


@dataclass(frozen=True, repr=False)
class States:
    """The states of a film, and each track read in their light. Intervals are 95 %.

    Attributes
    ----------
    states : DataFrame
        A row per state, slowest first: ``kind``; then ``diffusivity`` (the mean over particles),
        ``alpha``, ``share`` (of the time) and ``dwell_time``, each with ``_low`` and ``_high``;
        the standard deviations between particles, ``spread`` (of log diffusivity) and
        ``alpha_spread``; and the ``noise``. ``alpha`` is exactly 1 unless the tracks clearly say
        otherwise, and 0 if the MSD is flat.
    rates : DataFrame
        Switches per unit time, from row to column. A rate that is too slow or too fast for the
        film is NaN, and only its limits are given; a dwell time likewise.
    rates_low : DataFrame
        The rates' lower limits.
    rates_high : DataFrame
        Their upper limits.
    points : DataFrame
        ``track``, ``frame``, the likeliest ``state``, the probabilities ``p_0``, ``p_1``, ...,
        and the cleaned position. A point on no usable step has state -1.
    segments : DataFrame
        ``track``, ``start``, ``stop`` (excluded), ``state``, ``kind``, and that particle's own
        ``alpha`` and ``diffusivity`` in the state. Visits of under three points are passed over.
    parameters : DataFrame
        ``value``, ``low``, ``high`` and ``unit`` of the ``noise``, the ``exposure``, and the
        film's mean ``diffusivity``, as a plain D over one frame.
    anomalous : bool
        Whether a state that moves has an exponent clearly other than 1.
    switches : bool
        Whether any switch is clearly seen.

    Examples
    --------
    >>> film = anodiff.simulate_states([0.1, 9], [[0, 0.1], [0.1, 0]], 50, n_tracks=20, rng=0)
    >>> anodiff.find_states(film, n_states=2).switches
    True
    """

    states: pd.DataFrame
    rates: pd.DataFrame
    rates_low: pd.DataFrame
    rates_high: pd.DataFrame
    parameters: pd.DataFrame
    points: pd.DataFrame
    segments: pd.DataFrame
    anomalous: bool
    switches: bool
    calibration: Calibration
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        scale, n = self.calibration, len(self.states)
        lines = [f"{n} state{'s' * (n > 1)} in {len(self.points):,} points; {scale}"]
        for index, row in self.states.iterrows():
            text = {
                name: interval_text(*row[[name, f"{name}_low", f"{name}_high"]])
                for name in ("diffusivity", "alpha", "share", "dwell_time")
            }
            power = "" if row.alpha in (0, 1) else "^alpha"
            unit = scale.unit("{space}²/{time}") + power
            lines.append(f"state {index}, {row.kind}: diffusivity {text['diffusivity']} {unit}")
            lines.append(f"  alpha {text['alpha']}; share {text['share']}")
            lines += [f"  dwell time {text['dwell_time']} {scale.time}"] * (n > 1)
        noise = interval_text(*self.parameters.loc["noise"].iloc[:3])
        lines.append(f"noise {noise} {scale.space}")
        return "\n".join([*lines, *(f"note: {finding}" for finding in self.findings)])

    def figure(self) -> Any:
        """Draw the lengths of each state's steps, and the segments of the 20 longest tracks."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 3.2), layout="constrained")
        left, right = figure.subplots(1, 2)
        by_track, scale = self.points.groupby("track", sort=False), self.calibration
        moves = by_track[[axis for axis in AXES if axis in self.points]].diff()
        lengths = np.sqrt((moves**2).sum(axis=1))
        lengths = lengths[lengths > 0]
        chances = self.points.filter(regex="^p_").loc[lengths.index].fillna(0)
        bins = np.geomspace(lengths.quantile(0.002) / 1.1, lengths.max() * 1.1, 50)
        for index, kind in enumerate(self.states.kind):
            style = {"alpha": 0.6, "color": f"C{index}", "label": f"{index}: {kind}"}
            left.hist(lengths, bins, weights=chances[f"p_{index}"], histtype="stepfilled", **style)
        left.set(xscale="log", ylabel="steps")
        left.set_xlabel(f"step length ({scale.space})", parse_math=False)
        spans = self.segments.assign(length=self.segments.stop - self.segments.start)
        for row, name in enumerate(
            spans.groupby("track", sort=False).length.sum().nlargest(20).index
        ):
            own = spans[spans.track == name]
            times = (own.start - own.start.min()) * scale.interval
            right.barh(row, own.length * scale.interval, left=times, color="C" + own.state.map(str))
        right.set(ylabel="the longest tracks", yticks=[])
        right.set_xlabel(f"time ({scale.time})", parse_math=False)
        figure.legend(title=str(scale), loc="outside upper center", ncols=4, frameon=False)
        return figure
