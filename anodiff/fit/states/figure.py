"""The figures of single-molecule tracking, and the tables behind them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from anodiff.fit.states.result import States
from anodiff.fit.states.simulate import with_states
from anodiff.plots.style import PALETTE, logarithmic
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

_POINTS, _DRAWN_POINTS, _BINS = 100_000, 3000, 30
_LAGS = (1, 2, 4)


def histograms(found: States) -> pd.DataFrame:
    """Return the tracks' histograms, beside those of tracks simulated from the states.

    ``lag`` is the frames that a jump spans, or 0 for the apparent D of each step's track. A row
    is a bin round ``value``. ``observed``, ``model`` and ``state_0``, ... are fractions of jumps.
    """
    tracks = found.fitted.tracks.sample(_POINTS).split_at_cuts()[0]
    copies = tracks.take(np.tile(np.arange(len(tracks)), _POINTS // len(tracks.track_index) + 1))
    drawn, states = with_states(found, copies, np.random.default_rng(0))
    tables = []
    for lag in (0, *(tracks.stride() * np.array(_LAGS))):
        real, model = (_measure(each, found.fitted.axes, lag) for each in (tracks, drawn))
        if (seen := real[real > 0]).size:
            low, high = np.quantile(seen, [0.002, 1])
            edges = np.geomspace(low / 1.2, high * 1.2, _BINS + 1)
            columns = {
                f"state_{k}": np.histogram(model[states == k], edges)[0] / np.sum(model >= 0)
                for k in found.states.index
            }
            table = {"lag": lag, "value": np.sqrt(edges[1:] * edges[:-1])}
            table["observed"] = np.histogram(seen, edges)[0] / np.sum(real >= 0)
            tables.append(pd.DataFrame(table | {"model": sum(columns.values())} | columns))
    return pd.concat(tables, ignore_index=True)


def _measure(tracks: Tracks, axes: Array, lag: int) -> Array:
    """Return each point's jump over `lag` frames, or its track's apparent D; else NaN."""
    stride = tracks.stride()
    clock = tracks.track_index * (tracks.ages().max() + max(lag, stride) + 1) + tracks.ages()
    later = clock.searchsorted(wanted := clock + (lag or stride)).clip(max=len(clock) - 1)
    squares = pd.DataFrame(tracks.positions[later] - tracks.positions).loc[:, axes] ** 2
    squares = squares.mask(pd.Series(clock[later] != wanted), axis=0)
    if lag:
        return np.sqrt(squares.sum(axis=1, min_count=1).to_numpy())
    mean = (each := squares.mean(axis=1)).groupby(tracks.track_index).transform("mean")
    return mean.where(each.notna()).to_numpy() / (2 * stride * tracks.calibration.interval)


def draw_histogram(ax: Axes, found: States, table: pd.DataFrame, lag: int) -> Axes:
    """Draw one lag of `histograms`, with the states' curves and their sum."""
    rows, scale = table[table.lag == lag], found.calibration
    ax.fill_between(rows.value, rows.observed, step="mid", color="0.8", lw=0)
    for k in found.states.index:
        ax.plot(rows.value, rows[f"state_{k}"], color=PALETTE[k % len(PALETTE)])
    ax.plot(rows.value, rows.model, "k--", lw=1)
    jump = f"jump in {lag * scale.interval:.3g} {scale.time} ({scale.space})"
    label = jump if lag else f"a track's apparent D ({scale.unit('{space}²/{time}')})"
    ax.set_xlabel(label, parse_math=False)
    ax.set(ylabel="fraction of jumps", ylim=(0, None))
    logarithmic(ax, "x")
    return ax


def draw_tracks(ax: Axes, found: States) -> Axes:
    """Draw a random sample of the tracks, with each step in its state's colour."""
    tracks, scale = found.fitted.tracks.sample(_DRAWN_POINTS), found.calibration
    points = found.points[found.points.track.isin(tracks.names)]
    names = ["time", *tracks.axes[: min(len(found.fitted.axes), 2)]][-2:]
    places = points.assign(time=points.frame * scale.interval)[names].to_numpy()
    ends = np.flatnonzero((points.track == points.track.shift()) & (points.state >= 0))
    colours = np.take(PALETTE, points.state.to_numpy()[ends], mode="wrap")
    lines = LineCollection(list(np.stack([places[ends - 1], places[ends]], axis=1)), lw=0.7)
    lines.set_color(list(colours))
    ax.add_collection(lines)
    ax.autoscale()
    ax.set_aspect("auto" if "time" in names else "equal", "datalim")
    for name, axis in zip(names, (ax.xaxis, ax.yaxis), strict=True):
        unit = scale.time if name == "time" else scale.space
        axis.set_label_text(f"{name} ({unit})", parse_math=False)
    return ax


def legend(found: States) -> list[Any]:
    """Return the handles that name the colours and lines of these figures."""
    styles: list[dict[str, Any]] = [
        {"color": PALETTE[k % len(PALETTE)], "label": f"{k}: {name}"}
        for k, name in enumerate(found.states["name"])
    ]
    styles += [{"color": "k", "ls": "--", "lw": 1, "label": "all states"}]
    return [Line2D([], [], **s) for s in [*styles, {"color": "0.8", "lw": 8, "label": "observed"}]]


def overview(found: States) -> Figure:
    """Draw the jump lengths at three lags, the distribution of D, and the tracks."""
    figure, table = Figure(figsize=(7, 6.5), layout="constrained"), histograms(found)
    grid = figure.add_gridspec(len(_LAGS), 2)
    for row, lag in enumerate(table.lag.unique()[1:]):
        ax = figure.add_subplot(grid[row, 0], sharex=figure.axes[0] if row else None)
        draw_histogram(ax, found, table, lag)
    draw_histogram(figure.add_subplot(grid[0, 1]), found, table, 0)
    draw_tracks(figure.add_subplot(grid[1:, 1]), found)
    figure.legend(handles=legend(found), loc="outside upper center", ncols=4, frameon=False)
    return figure
