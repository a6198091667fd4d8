"""What the measures have in common."""

from typing import Any

import pandas as pd

from anodiff.tracks import Tracks
from anodiff.utils.validation import Array


def with_steps(tracks: Tracks) -> Tracks:
    """Keep the tracks that have steps. There must be one."""
    used = tracks.keep_tracks(tracks.problems(2) == "")
    if not (used.links > 0).any():
        raise ValueError("there are no steps: no track has two points and only one in each frame")
    return used


def with_interval(name: str, value: Array, low: Array, high: Array) -> dict[str, Array]:
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def result_table(tracks: Tracks, columns: dict[str, Any]) -> pd.DataFrame:
    """Return a table whose ``attrs`` hold the units, and what reading and cleaning found."""
    table, scale = pd.DataFrame(columns), tracks.calibration
    units = {"dt": scale.interval, "time_unit": scale.time, "space_unit": scale.space_unit}
    table.attrs = tracks.attrs | units | {"findings": tracks.findings}
    return table
