"""The result of `find_states`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from anodiff.fit.states.decode import FittedModel
from anodiff.tracks.findings import Finding, interval_text
from anodiff.tracks.units import Calibration, as_printed


@dataclass(frozen=True, repr=False)
class States:
    """The states of motion in a set of tracks, and the state of each track at each time.

    All confidence limits are at 95 %. They are in columns that end in ``_low`` and ``_high``.

    Attributes
    ----------
    states : DataFrame
        One row for each state, slowest first, with these columns.

        - ``kind``: the state's own motion, which is immobile, confined, free or directed.
        - ``name``: its role beside the other states, which is bound, slow, free, trapped or
          running. A bound state that still diffuses slowly has the kind "free".
        - ``diffusivity``: the mean over particles of K, in MSD = 2 · dim · K · t^alpha.
        - ``alpha``: the anomalous exponent. It is exactly 1 unless the tracks clearly show
          otherwise, 0 if the MSD is flat, and 2 in a run.
        - ``share``: the occupancy, which is the fraction of the time spent in the state.
        - ``dwell_time``: the mean duration of a visit. It is NaN, with only its limits given, if
          it is too short for the frame rate or too long for the tracks.
        - ``spread`` and ``alpha_spread``: the standard deviations between particles of the log
          diffusivity and of the exponent.
        - ``noise``: the standard deviation of the localisation error.
        - ``radius``: in a trap, the root mean square distance from its centre.
        - ``speed`` and ``run_length``: in a run, the speed and the distance to the next pause or
          turn.
    rates : DataFrame
        The switches per unit time, from the row's state to the column's. A rate that is too low or
        too high to be measured is NaN, and only its limits are given.
    rates_low : DataFrame
        The lower limits of the rates.
    rates_high : DataFrame
        The upper limits of the rates.
    parameters : DataFrame
        The ``value``, ``low``, ``high`` and ``unit`` of quantities that describe the whole data
        set. The rows ``noise``, ``exposure`` and ``diffusivity`` are always present. The last is
        the mean over all states of the ordinary diffusion coefficient D over one frame. These
        rows are present where they apply.

        - ``bound_fraction``, ``unbinding_rate`` and ``binding_rate``, for all bound states
          together.
        - ``free_diffusivity``, the D over one frame of the state named free, and ``spread``, the
          standard deviation of its logarithm between particles.
        - ``speed``, ``run_length`` and ``running_fraction``, for all running states together.
    points : DataFrame
        One row for each point, with its ``track``, its ``frame``, its likeliest ``state``, the
        probabilities ``p_0``, ``p_1``, ... of the states, and its position after cleaning. A point
        that is on no usable step has the state -1.
    segments : DataFrame
        One row for each stretch of a track in one state, with its ``track``, its ``start`` frame,
        its ``stop`` frame (excluded), its ``state`` and that state's ``name``. The ``kind``,
        ``alpha`` and ``diffusivity`` are those of this particle in the state. Visits of fewer than
        three points are merged into their neighbours.
    switches : bool
        Whether any switch between states is clearly seen.

    Examples
    --------
    >>> tracks = anodiff.simulate_states([0.1, 9], [[0, 0.1], [0.1, 0]], 50, n_tracks=20, rng=0)
    >>> anodiff.find_states(tracks, n_states=2).switches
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
    fitted: FittedModel

    @property
    def switches(self) -> bool:
        return bool((self.rates_low > 0).any(axis=None))

    def in_words(self) -> list[list[str]]:
        """Describe each state by a list of its name and a phrase for each of its quantities."""
        return [self._describe_state(state) for _, state in self.states.iterrows()]

    def _describe_state(self, state: pd.Series) -> list[str]:
        phrases = [state["name"]]

        def add_phrase(label: str, column: str, unit: str = "") -> None:
            text = interval_text(state[column], state[f"{column}_low"], state[f"{column}_high"])
            printed_unit = as_printed(self.calibration.unit(unit))
            phrases.append(f"{label} {text} {printed_unit}".rstrip())

        if state.kind == "directed":
            add_phrase("speed", "speed", "{space}/{time}")
            add_phrase("run length", "run_length", "{space}")
        else:
            is_anomalous = state.alpha not in (0, 1)
            unit = "{space}²/{time}^alpha" if is_anomalous else "{space}²/{time}"
            add_phrase("diffusivity", "diffusivity", unit)
            if state.kind == "confined":
                add_phrase("radius", "radius", "{space}")
            if is_anomalous:
                add_phrase("alpha", "alpha")

        if len(self.states) > 1:
            add_phrase("occupancy", "share")
            add_phrase("dwell time", "dwell_time", "{time}")
        if state.spread > 0 and state.alpha > 0:
            phrases.append(f"spread of ln D {state.spread:.2g}")
        return phrases

    def __repr__(self) -> str:
        n_states = len(self.states)
        noun = "state" if n_states == 1 else "states"
        lines = [f"{n_states} {noun} in {len(self.points):,} points; {self.calibration}"]

        for index, phrases in enumerate(self.in_words()):
            lines.append(f"state {index}, " + "\n  ".join(phrases))

        # With one or two states, the bound fraction and the free D would repeat the lines above.
        shown = ["noise", "bound_fraction", "free_diffusivity"] if n_states > 2 else ["noise"]
        for name, row in self.parameters.filter(items=shown, axis=0).iterrows():
            label = name.replace("_", " ")
            text = interval_text(row.value, row.low, row.high)
            lines.append(f"{label} {text} {as_printed(row.unit)}".rstrip())

        lines += [f"note: {finding}" for finding in self.findings]
        return "\n".join(lines)

    def figure(self) -> Any:
        """Draw the jump lengths at three lags, the distribution of D, and the tracks by state."""
        # The import is here so that importing anodiff does not load matplotlib.
        from anodiff.fit.states.figure import overview

        return overview(self)
