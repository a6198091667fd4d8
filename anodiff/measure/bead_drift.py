"""Subtract a steady drift from movies of two or three passive beads.

Cleaning leaves such movies alone, because so few particles might be travelling together under their
own power. Microrheology assumes that they are not, so their mean velocity can only be a drift.

Let v_i be the mean velocity of track i, and h_i its fraction of the movie's total track time. The
common velocity is v = sum(h_i * v_i). It includes part of each bead's own motion, so subtracting it
multiplies the variance of a Brownian bead's velocity by 1 - h_i. Each track is therefore left with
the velocity (v_i - v) / sqrt(1 - h_i), as for standardised residuals in regression. This does no
harm if there is no drift, so no test for one is needed.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.io.cleaning.common_motion import MIN_TRACKS
from anodiff.io.cleaning.drift import MAX_LEVERAGE
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding


def subtract_drift_of_few_beads(tracks: Tracks) -> Tracks:
    """Subtract the mean velocity in each movie that has too few tracks for cleaning to do so.

    A movie of one bead is left as it is, since its drift cannot be told from the bead's diffusion.
    """
    is_linked = tracks.links > 0
    steps = np.nan_to_num(tracks.steps) * is_linked[:, None]
    displacements = tracks.reduce_by_track(np.add, steps)
    durations = tracks.reduce_by_track(np.add, tracks.links * is_linked)
    movies = np.zeros(len(tracks), int) if tracks.movies is None else tracks.movies

    # Velocities are per frame.
    velocity_to_subtract = np.zeros_like(displacements)
    drift_speeds = []
    for members in pd.Series(movies).groupby(movies).indices.values():
        beads = members[durations[members] > 0]
        if not 1 < len(beads) < MIN_TRACKS:
            continue
        bead_durations = durations[beads, None]
        velocities = displacements[beads] / bead_durations
        fractions = bead_durations / bead_durations.sum()
        drift = np.sum(fractions * velocities, axis=0)

        own_velocities = (velocities - drift) / np.sqrt(1 - np.minimum(fractions, MAX_LEVERAGE))
        velocity_to_subtract[beads] = velocities - own_velocities
        drift_speeds.append(np.linalg.norm(drift))

    if not drift_speeds:
        return tracks

    shifts = velocity_to_subtract[tracks.track_index] * tracks.ages()[:, None]
    values = {
        "speed": float(np.mean(drift_speeds)) / tracks.calibration.interval,
        "unit": tracks.calibration.unit("{space}/{time}"),
    }
    findings = (*tracks.findings, Finding("few_beads_drift", values))
    return replace(tracks, positions=tracks.positions - shifts, findings=findings)
