"""The one entry by which tracks are converted, calibrated and cleaned."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from anodiff.io.cleaning.absent import without_stand_ins, without_unsure
from anodiff.io.cleaning.box import unwrapped
from anodiff.io.cleaning.drift import without_drift
from anodiff.io.cleaning.filled import without_filled_gaps
from anodiff.io.cleaning.jumps import cut_at_jumps, find_jumps
from anodiff.io.cleaning.locking import unlocked
from anodiff.io.cleaning.matters import with_both_answers
from anodiff.io.cleaning.radius import search_radius
from anodiff.tracks import TrackInput, Tracks, as_table, as_tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.order import in_canonical_order
from anodiff.tracks.units import Calibration

STEPS = ("absent", "drift", "jumps")
Cleaning: TypeAlias = bool | Collection[str]


def prepare(tracks: TrackInput, dt: float | None = None, clean: Cleaning = True) -> Tracks:
    """Convert, calibrate and clean tracks, unless that has been done. `dt` is in seconds."""
    steps = cleaning_steps(clean)
    found = as_tracks(tracks)
    if dt is not None:  # the caller has settled any doubt about the file's
        findings = tuple(f for f in found.findings if f.code != "dt_in_doubt")
        found = replace(found, calibration=found.calibration.with_dt(dt), findings=findings)
    if found.prepared:
        return found
    found = in_canonical_order(found)
    # Stand-ins would pass for jumps, and either would pass for a drift.
    if "absent" in steps:
        found = without_filled_gaps(without_stand_ins(without_unsure(found)))
    if "jumps" in steps:
        found = with_both_answers(cut_at_jumps(unlocked(unwrapped(found))))
    radius = search_radius(found)  # the tracker saw the steps with their drift
    # DeepLabCut's tracks are the parts of an animal, whose common motion is the animal's.
    if "drift" in steps and found.attrs.get("format") != "DeepLabCut":
        found = with_both_answers(without_drift(found), found)
    findings = found.findings
    if radius is not None:
        values = {"radius": radius, "unit": found.calibration.space}
        findings += (Finding("search_radius", values),)
    return replace(found, findings=findings, search_radius=radius, prepared=True)


def cleaning_steps(clean: Cleaning) -> Collection[str]:
    """Check the argument `clean`, and return the steps that it asks for."""
    if isinstance(clean, bool | np.bool_):
        return STEPS if clean else ()
    steps = [clean] if isinstance(clean, str) else clean
    if isinstance(steps, np.ndarray):
        steps = steps.tolist()
    if (
        not isinstance(steps, Collection)
        or isinstance(steps, dict)
        or any(step not in STEPS for step in steps)
    ):
        raise ValueError(f"clean must be True, False or a list of some of {STEPS}, got {clean!r}")
    return steps


def remove_drift(tracks: TrackInput) -> pd.DataFrame:
    """Subtract the motion that the tracks share, if they share more than chance would give.

    The drift's velocity is the mean step of all tracks, in blocks of time whose length is chosen
    by cross-validation. It takes at least four tracks to tell drift from a track's own motion.
    Unlike the cleaning in the fits, this also removes a flow that some tracks outrun.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. The frames of all tracks must be counted on one clock.

    Returns
    -------
    DataFrame
        The same table, less the drift; arrays become ``track``, ``frame`` and the axes. Its
        ``attrs["drift_speed"]`` is the drift's mean distance per frame, or 0 if none was found.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 1.0, 200, n_tracks=100, rng=0)
    >>> drifting = tracks + 0.5 * np.arange(201)[:, None]
    >>> round(anodiff.remove_drift(drifting).attrs["drift_speed"], 1)
    0.5
    """
    found = without_stand_ins(in_canonical_order(as_tracks(as_table(tracks))))
    per_frame = replace(found, cuts=find_jumps(found), calibration=Calibration())
    still = without_drift(per_frame, always=True)
    speed = still.drift.speed if still.drift else 0.0
    table = still.to_table()
    if "track" not in table:
        table["track"] = table["particle"]
    table.attrs = {**still.attrs, "drift_speed": speed}
    return table
