"""What `find_states` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from anodiff.fit.states.read import Fitted
from anodiff.tracks.findings import Finding, interval_text
from anodiff.tracks.units import Calibration, as_printed


@dataclass(frozen=True, repr=False)
class States:
    """The states of a film, and each track read in their light. Intervals are 95 %.

    Attributes
    ----------
    states : DataFrame
        A row per state, slowest first: ``kind``; then ``diffusivity`` (the mean over particles),
        ``alpha``, ``share`` (of the time) and ``dwell_time``, each with ``_low`` and ``_high``;
        the standard deviations between particles, ``spread`` (of log diffusivity) and
        ``alpha_spread``; the ``noise``; the ``name`` (bound, slow, free, trapped or running); and
        a trap's ``radius`` and a run's ``speed`` and ``run_length``, with their limits. ``alpha``
        is exactly 1 unless the tracks clearly say otherwise, 0 if the MSD is flat, and 2 in a run.
    rates : DataFrame
        Switches per unit time, from row to column. A rate that is too slow or too fast for the
        film is NaN, and only its limits are given. So is a dwell time, also if it outlasts the
        tracks.
    rates_low : DataFrame
        The rates' lower limits.
    rates_high : DataFrame
        Their upper limits.
    points : DataFrame
        ``track``, ``frame``, the likeliest ``state``, the probabilities ``p_0``, ``p_1``, ...,
        and the cleaned position. A point on no usable step has state -1.
    segments : DataFrame
        ``track``, ``start``, ``stop`` (excluded), ``state``, ``kind``, the state's ``name``, and
        that particle's own ``alpha`` and ``diffusivity`` in the state.
        Visits of under three points are passed over.
    parameters : DataFrame
        ``value``, ``low``, ``high`` and ``unit`` of the ``noise``, the ``exposure``, and the
        film's mean ``diffusivity``, as a plain D over one frame. Where they apply, also
        ``bound_fraction``, ``unbinding_rate`` and ``binding_rate``, for all bound states together;
        ``free_diffusivity``, the plain D of the free state, and the ``spread`` of its
        logarithm; and the runs' ``speed``, ``run_length`` and ``running_fraction``.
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
    calibration: Calibration
    findings: tuple[Finding, ...]
    fitted: Fitted

    switches = property(lambda self: bool((self.rates_low > 0).any(axis=None)))

    def in_words(self) -> list[list[str]]:
        """Return each state's name, and a phrase for each of its numbers."""
        described = []
        for _, row in self.states.iterrows():
            units = {"diffusivity": "{space}²/{time}" + "^alpha" * (row.alpha not in (0, 1))}
            units |= {"radius": "{space}"} if row.kind == "confined" else {}
            units |= {"alpha": ""} if row.alpha not in (0, 1) else {}
            if row.kind == "directed":
                units = {"speed": "{space}/{time}", "run_length": "{space}"}
            units |= {"share": "", "dwell_time": "{time}"} if len(self.states) > 1 else {}
            described.append(words := [row["name"]])
            for name, unit in units.items():
                text = interval_text(*row[[name, f"{name}_low", f"{name}_high"]])
                label = name.replace("_", " ").replace("share", "occupancy")
                words.append(f"{label} {text} {as_printed(self.calibration.unit(unit))}".rstrip())
            words += [f"spread of ln D {row.spread:.2g}"] * (row.spread > 0 and row.alpha > 0)
        return described

    def __repr__(self) -> str:
        scale, n = self.calibration, len(self.states)
        lines = [
            f"{n} state{'s' * (n > 1)} in {len(self.fitted.tracks.track_index):,} points; {scale}"
        ]
        lines += [f"state {k}, " + "\n  ".join(words) for k, words in enumerate(self.in_words())]
        for name, row in self.parameters.filter(regex="^(bound_|free_|noise)", axis=0).iterrows():
            text = f"{name} {interval_text(*row.iloc[:3])} {as_printed(row.unit)}"
            lines += [text.replace("_", " ").rstrip()] * (n > 2 or name == "noise")
        return "\n".join([*lines, *(f"note: {finding}" for finding in self.findings)])

    def figure(self) -> Any:
        """Draw the jump lengths at three lags, the distribution of D, and tracks by state."""
        from anodiff.fit.states.figure import overview

        return overview(self)
