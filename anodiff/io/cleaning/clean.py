"""Convert, calibrate and clean tracks. Every analysis of measured tracks begins with `prepare`."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from anodiff.io.cleaning.absent import drop_low_likelihood, drop_placeholders
from anodiff.io.cleaning.common_motion import MotionKind
from anodiff.io.cleaning.drift import subtract_drift
from anodiff.io.cleaning.filled_gaps import drop_filled_gaps
from anodiff.io.cleaning.jumps import cut_at_jumps, find_jumps
from anodiff.io.cleaning.periodic_box import unwrap_periodic_box
from anodiff.io.cleaning.pixel_locking import correct_pixel_locking
from anodiff.io.cleaning.search_radius import find_search_radius
from anodiff.io.cleaning.sensitivity import warn_if_cuts_matter, warn_if_drift_matters
from anodiff.tracks import TrackInput, Tracks, as_table, as_tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.order import in_canonical_order
from anodiff.tracks.units import Calibration

# The type of the argument `clean`: True, False, or the names of the steps to carry out.
Cleaning: TypeAlias = bool | Collection[str]

# The steps that clean=True carries out, in order. `_apply_steps` shows what each one calls.
# "auto_drift" is the step "drift", except that it skips DeepLabCut's tracks. Those are the body
# parts of an animal, whose common motion is its own.
_DEFAULT_STEPS = (
    "low_likelihood",
    "placeholders",
    "filled_gaps",
    "periodic_box",
    "pixel_locking",
    "wrong_links",
    "auto_drift",
)

# Names that stand for several steps.
_GROUPS = {
    "absent": {"low_likelihood", "placeholders", "filled_gaps"},
    "jumps": {"periodic_box", "pixel_locking", "wrong_links"},
}

_VALID_NAMES = (*_GROUPS, "drift", *_DEFAULT_STEPS)


def prepare(tracks: TrackInput, dt: float | None = None, clean: Cleaning = True) -> Tracks:
    """Convert any accepted form of tracks to `Tracks`, and calibrate and clean them.

    Parameters
    ----------
    tracks : array, list of arrays, DataFrame or Tracks
        Tracks that have already been prepared are not cleaned again.
    dt : float, optional
        The time between frames in seconds. It overrides the file's value.
    clean : bool or list of str
        True for the default steps, False for none, or the names of steps or of groups of steps.

    Returns
    -------
    Tracks
        The cleaned tracks, in an order that does not depend on their names or on the order of
        the input. Their `findings` tell the user what was done. Later computations use the
        attributes `cuts`, `search_radius`, `drift` and `flow`.
    """
    steps = _individual_steps(clean)
    converted = as_tracks(tracks)
    if dt is not None:
        converted = _with_frame_interval(converted, dt)
    if converted.prepared:
        return converted

    cleaned = _apply_steps(in_canonical_order(converted), steps)
    return replace(cleaned, prepared=True)


def cleaning_steps(clean: Cleaning) -> Collection[str]:
    """Check the argument `clean`, and return a list of names that has the same effect.

    Reports record this list, so it is sorted, and a complete group is given by the group's name.
    """
    names = _individual_steps(clean)
    for group, members in _GROUPS.items():
        if members <= names:
            names = (names - members) | {group}
    return sorted(names)


def _individual_steps(clean: Cleaning) -> set[str]:
    """Check the argument `clean`, and return the steps that it asks for, with groups expanded."""
    if isinstance(clean, bool | np.bool_):
        return set(_DEFAULT_STEPS) if clean else set()

    names = clean
    if isinstance(clean, str):
        names = [clean]
    elif isinstance(clean, np.ndarray):
        names = clean.tolist()

    # A dict is refused because {"drift": False} would be read as a request for "drift".
    is_list = isinstance(names, Collection) and not isinstance(names, dict)
    if not is_list or any(name not in _VALID_NAMES for name in names):
        raise ValueError(
            f"clean must be True, False or a list of cleaning steps, but it is {clean!r}. "
            f"Choose the steps from {', '.join(map(repr, _VALID_NAMES))}."
        )

    steps: set[str] = set()
    for name in names:
        steps |= _GROUPS.get(name, {name})
    return steps


def _with_frame_interval(tracks: Tracks, dt: float) -> Tracks:
    """Use the caller's time between frames, which makes any warning about the file's obsolete."""
    findings = tuple(finding for finding in tracks.findings if finding.code != "dt_in_doubt")
    return replace(tracks, calibration=tracks.calibration.with_dt(dt), findings=findings)


def _apply_steps(tracks: Tracks, steps: Collection[str]) -> Tracks:
    """Carry out the named cleaning steps, and look for a search radius.

    The order matters: placeholders would be mistaken for jumps, and both for a drift.
    """
    if "low_likelihood" in steps:
        tracks = drop_low_likelihood(tracks)
    if "placeholders" in steps:
        tracks = drop_placeholders(tracks)
    if "filled_gaps" in steps:
        tracks = drop_filled_gaps(tracks)
    if "periodic_box" in steps:
        tracks = unwrap_periodic_box(tracks)
    if "pixel_locking" in steps:
        tracks = correct_pixel_locking(tracks)
    if "wrong_links" in steps:
        tracks = cut_at_jumps(tracks)
        tracks = warn_if_cuts_matter(tracks)

    # The tracker applied its search radius to steps that still included the drift.
    radius = find_search_radius(tracks)

    is_animal = tracks.attrs.get("format") == "DeepLabCut"
    if "drift" in steps or ("auto_drift" in steps and not is_animal):
        tracks = warn_if_drift_matters(before=tracks, after=subtract_drift(tracks))

    if radius is not None:
        finding = Finding("search_radius", {"radius": radius, "unit": tracks.calibration.space})
        tracks = replace(tracks, search_radius=radius, findings=(*tracks.findings, finding))
    return tracks


def with_common_motion_as(recorded: Tracks, kind: MotionKind) -> Tracks:
    """Repeat the drift step with a given decision, on cleaned tracks that still have any drift."""
    findings = tuple(finding for finding in recorded.findings if finding.code != "flow")
    undecided = replace(recorded, flow=None, findings=findings)
    return warn_if_drift_matters(before=undecided, after=subtract_drift(undecided, kind=kind))


def remove_drift(tracks: TrackInput) -> pd.DataFrame:
    """Subtract the motion that is common to the tracks, if it is statistically significant.

    The drift velocity is estimated by the mean step of all the tracks, in blocks of time whose
    length is chosen by cross-validation. At least four tracks are needed to tell a drift from the
    particles' own motion.

    The automatic cleaning in the fits keeps a common motion if some particles are at rest, or if
    the tracks follow it at different speeds, because a drifting stage can cause neither. This
    function subtracts it in any case.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. A frame number must mean the same time in every track.

    Returns
    -------
    DataFrame
        The same table, with the drift subtracted from the positions. Arrays become a table with
        the columns ``track``, ``frame`` and one for each axis. ``attrs["drift_speed"]`` is the
        mean distance that the drift covers per frame, or 0 if no drift was found.

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 1.0, 200, n_tracks=100, rng=0)
    >>> drifting = tracks + 0.5 * np.arange(201)[:, None]
    >>> round(anodiff.remove_drift(drifting).attrs["drift_speed"], 1)
    0.5
    """
    converted = as_tracks(as_table(tracks))
    ordered = in_canonical_order(converted)

    # Placeholders and jumps are left out of the estimate, but their rows stay in the table.
    measured = drop_placeholders(ordered)
    measured = replace(measured, cuts=find_jumps(measured))

    # Without a calibration, the speed comes out per frame.
    uncalibrated = replace(measured, calibration=Calibration())
    corrected = subtract_drift(uncalibrated, kind="drift")
    speed = 0.0 if corrected.drift is None else corrected.drift.speed

    table = corrected.to_table()
    if "track" not in table:
        table["track"] = table["particle"]
    table.attrs = {**corrected.attrs, "drift_speed": speed}
    return table
