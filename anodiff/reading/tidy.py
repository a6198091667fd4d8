"""Bring the spots of any format to one table, counting every row that is dropped."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.checks import Array
from anodiff.reading.branches import name_segments, segments_from_frames, segments_from_links

_NO_TRACK = ("", "none", "nan", "na", "n/a", "null", "-1", "-1.0")


class UnevenTimes(ValueError):
    """The file has times but no frames, and they do not show the frame interval."""


def tidy(spots: pd.DataFrame, links: Array | None, dt: float | None) -> pd.DataFrame:
    """Return ``track``, ``frame`` and the axes, sorted, with the file's facts in ``attrs``."""
    attrs = {"dt": None, "space_unit": None, "time_unit": None, "dropped": {}, **spots.attrs}
    spots.attrs = {}
    labelled = "track" in spots
    spots["track"] = _names(spots["track"]) if labelled else 0
    clock = "frame" if "frame" in spots else "time"
    axes = [axis for axis in "xyz" if axis in spots and spots[axis].notna().any()]
    if len(axes) == 3 and not spots["z"].fillna(0).any():
        axes.pop()
    # Only AnDi files mix dimensions, and there an axis that a track lacks is NaN.
    needed = axes if axes and attrs["format"] != "AnDi" else ["x"]
    tests = {
        "in no track": lambda: spots["track"].isna(),
        f"without a {clock}": lambda: ~np.isfinite(spots[clock]),
        "without a position": lambda: ~np.isfinite(spots[needed]).all(axis=1),
        "written twice": lambda: _written_twice(spots[["track", clock, *axes]]),
    }
    for reason, test in tests.items():
        dropped = test()
        attrs["dropped"][reason] = int(dropped.sum())
        spots = spots[~dropped] if dropped.any() else spots
    attrs["dropped"] = {reason: n for reason, n in attrs["dropped"].items() if n}
    if spots.empty:
        counts = "".join(f"; {n} rows are {reason}" for reason, n in attrs["dropped"].items())
        raise ValueError(f"the file holds no tracks{counts}")
    if spots["track"].dtype == float:
        spots = spots.astype({"track": np.int64})
    spots = spots.sort_values(["track", clock], kind="stable")
    owner = pd.factorize(spots["track"])[0]
    frames, found_dt = _frames(spots, owner, dt)
    table = spots[["track", *axes]]
    table.insert(1, "frame", frames)
    if not labelled and table["frame"].duplicated().any():
        raise ValueError(
            "no column says which track a spot is in, and frames repeat. Link the spots first, or "
            "name the column with columns={'track': ...}."
        )
    if links is None:
        segment = segments_from_frames(owner, frames)
    else:
        segment = segments_from_links(table.index.to_numpy(), frames, links)
    table, n_cut = name_segments(table, segment)
    table = table.reset_index(drop=True)
    table.attrs = attrs | {"dt": dt or found_dt or attrs["dt"], "n_cut": n_cut}
    return table


def _names(labels: pd.Series) -> Any:
    """Return the names as numbers if all are whole and none is lost so, and else as text."""
    if pd.api.types.is_numeric_dtype(labels):
        return labels
    codes, distinct = pd.factorize(labels)
    text = pd.Series(np.asarray(distinct), dtype=str).str.strip()
    text = text.mask(text.str.lower().isin(_NO_TRACK))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    whole = (numbers % 1 == 0) & (numbers.abs() < 2**53)
    if (whole | text.isna()).all() and numbers.nunique() == text.nunique():
        return numbers.reindex(codes).to_numpy()
    return text.reindex(codes).array


def _written_twice(spots: pd.DataFrame) -> Array:
    twice = spots["x"].duplicated(keep=False).to_numpy(copy=True)  # narrows the costly search
    twice[twice] = spots[twice].duplicated()
    return twice


def _frames(spots: pd.DataFrame, owner: Array, dt: float | None) -> tuple[Array, float | None]:
    """Return whole frames, and the time between them if the table has times."""
    if "frame" not in spots:
        return _frames_from_times(spots["time"].to_numpy(float), owner, dt)
    frames = spots["frame"].to_numpy(float)
    if (odd := (frames % 1 != 0) | (np.abs(frames) > 2**53)).any():
        raise ValueError(
            f"frames must be whole numbers, got {frames[odd][0]}. If that column holds times, "
            "say so with columns={'time': ...}."
        )
    found = None
    if "time" in spots:
        times = spots["time"].to_numpy(float)
        usable = (np.diff(owner) == 0) & np.isfinite(np.diff(times))
        if (elapsed := np.diff(times)[usable].sum()) > 0 and (n := np.diff(frames)[usable].sum()):
            found = float(f"{elapsed / n:.10g}")
    return frames.astype(np.int64), found


def _frames_from_times(times: Array, owner: Array, dt: float | None) -> tuple[Array, float | None]:
    within = np.diff(owner, prepend=-1) == 0
    gaps = np.diff(times, prepend=times[0]) * within
    forward = gaps[gaps > 0]
    if dt is None and len(forward):
        shortest = forward[forward < 1.6 * forward.min()].mean()
        n_frames = np.round(forward / shortest)
        dt = float(f"{forward.sum() / n_frames.sum():.10g}")
        if (
            np.mean(np.abs(forward / shortest - n_frames) > 0.25) > 0.01
            or np.mean(n_frames == 1) < 0.05
        ):
            raise UnevenTimes(
                f"the times are not evenly spaced: they advance by {forward.min():g} to "
                f"{forward.max():g}. Pass dt=, and each is taken to the nearest frame."
            )
    step = dt or 1.0
    # Counted step by step from each track's start, so that rounded times do not add up to a slip.
    counted = np.cumsum(np.round(gaps / step))
    first = np.flatnonzero(~within)[owner]
    frames = np.round((times[first] - times.min()) / step) + counted - counted[first]
    return (frames + np.round(times.min() / step)).astype(np.int64), dt
