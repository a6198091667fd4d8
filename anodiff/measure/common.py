"""The selection of usable tracks, and the layout of the tables that the measures return."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding, add_note, in_words
from anodiff.utils.validation import Array

MIN_POINTS = 2  # Every measure needs at least one step.


def tracks_with_steps(tracks: Tracks) -> Tracks:
    """Keep the tracks that have a step and no repeated frame. Raise an error if there is none."""
    is_usable = tracks.problems(MIN_POINTS) == ""
    usable = tracks.keep_tracks(is_usable)
    if not (usable.links > 0).any():
        raise ValueError(
            "There are no steps to measure. At least one track must have two or more points, "
            "and no more than one point in each frame."
        )
    return usable


def interval_columns(name: str, value: Array, low: Array, high: Array) -> dict[str, Array]:
    """Return the three columns of an estimate and the limits of its confidence interval."""
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def result_table(tracks: Tracks, columns: dict[str, Any]) -> pd.DataFrame:
    """Return a table whose ``attrs`` hold the units and the findings of `tracks`."""
    table = pd.DataFrame(columns)
    table.attrs = {
        **tracks.attrs,
        "dt": tracks.calibration.interval,
        "time_unit": tracks.calibration.time,
        "space_unit": tracks.calibration.space_unit,
        "findings": tracks.findings,
    }
    return table


def add_row_findings(table: pd.DataFrame, rows_by_code: dict[str, Array]) -> None:
    """Add a ``note`` column to a result table, and the same findings to its ``attrs``.

    `rows_by_code` maps the code of each finding to a boolean mask of the rows that it concerns.
    """
    codes = np.full(len(table), "", dtype=object)
    for code, rows in rows_by_code.items():
        if rows.any():
            add_note(codes, rows, code)
            table.attrs["findings"] += (Finding(code),)
    table["note"] = pd.array(in_words(codes), str)
