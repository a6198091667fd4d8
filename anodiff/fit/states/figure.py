"""The usual figures of single-molecule tracking, and the table behind them.

The histograms of jump lengths and of apparent diffusion coefficients are compared with the fitted
model, as in Spot-On (Hansen et al., 2018). The model's curves are histograms too. They come from
tracks that are simulated in the frames of the real ones, so both have the same sampling biases.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from anodiff.fit.states.result import States
from anodiff.fit.states.simulate import simulate_with_states
from anodiff.plots.style import PALETTE, logarithmic
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# The lags of the jump lengths, in steps.
JUMP_LAGS = (1, 2, 4)
# In the table of histograms, this value of `lag` marks the apparent diffusion coefficient.
APPARENT_D = 0
# At most this many real points are counted, and at least this many are simulated. That gives
# smooth curves in a fraction of a second.
HISTOGRAM_POINTS = 100_000
N_BINS = 30
# On a log scale a few tiny jumps would stretch the axis, so the bins start near this quantile.
LOWEST_QUANTILE = 0.002
# The bins extend by this factor beyond the data at both ends.
BIN_MARGIN = 1.2
# More points than this would hide each other in the drawing of the tracks.
DRAWN_POINTS = 3000
OBSERVED_COLOUR = "0.8"


def histograms(found: States) -> pd.DataFrame:
    """Return histograms of the real tracks, beside those of tracks simulated from the states.

    Each row is one bin. ``lag`` is the number of frames that a jump spans, or 0 for the histogram
    of the apparent D of each step's track. ``value`` is the bin's centre. ``observed``, ``model``
    and ``state_0``, ``state_1``, ... are the fractions of all jumps that fall in the bin.
    """
    axes = found.fitted.axes
    tracks = found.fitted.tracks.sample(HISTOGRAM_POINTS).split_at_cuts()[0]
    n_copies = HISTOGRAM_POINTS // len(tracks.track_index) + 1
    copies = tracks.take(np.tile(np.arange(len(tracks)), n_copies))
    simulated, simulated_states = simulate_with_states(found, copies, np.random.default_rng(0))

    tables = []
    jump_lags = tracks.stride() * np.array(JUMP_LAGS)
    for lag in (APPARENT_D, *jump_lags):
        observed = _histogram_values(tracks, axes, lag)
        modelled = _histogram_values(simulated, axes, lag)
        positive = observed[observed > 0]
        if not positive.size:
            continue

        low, high = np.quantile(positive, [LOWEST_QUANTILE, 1])
        edges = np.geomspace(low / BIN_MARGIN, high * BIN_MARGIN, N_BINS + 1)
        observed_counts, _ = np.histogram(positive, edges)

        by_state = {}
        for state in found.states.index:
            counts, _ = np.histogram(modelled[simulated_states == state], edges)
            by_state[f"state_{state}"] = counts / np.isfinite(modelled).sum()

        columns = {
            "lag": lag,
            "value": np.sqrt(edges[1:] * edges[:-1]),
            "observed": observed_counts / np.isfinite(observed).sum(),
            "model": sum(by_state.values()),
            **by_state,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _histogram_values(tracks: Tracks, axes: Array, lag: int) -> Array:
    """Return the length of the jump from each point, or the apparent D of the point's track.

    The value is NaN at a point from which no such jump starts.
    """
    if lag != APPARENT_D:
        squared_lengths = _squared_jumps(tracks, axes, lag).sum(axis=1, min_count=1)
        return np.sqrt(squared_lengths.to_numpy())

    stride = tracks.stride()
    squares = _squared_jumps(tracks, axes, stride).mean(axis=1)
    track_means = squares.groupby(tracks.track_index).transform("mean")
    msd = track_means.where(squares.notna()).to_numpy()
    return msd / (2 * stride * tracks.calibration.interval)


def _squared_jumps(tracks: Tracks, axes: Array, lag: int) -> pd.DataFrame:
    """Return the squared displacement over `lag` frames, by (point, axis), or NaN if unseen."""
    # The tracks are laid end to end on one time axis, too far apart for a jump to join two.
    ages = tracks.ages()
    times = tracks.track_index * (ages.max() + lag + 1) + ages
    later = times.searchsorted(times + lag).clip(max=len(times) - 1)

    jumps = tracks.positions[later] - tracks.positions
    jumps[times[later] != times + lag] = np.nan
    return pd.DataFrame(jumps[:, axes] ** 2)


def _state_colour(state: int) -> Any:
    return PALETTE[state % len(PALETTE)]


def draw_histogram(ax: Axes, found: States, table: pd.DataFrame, lag: int) -> Axes:
    """Draw one lag of the table from `histograms`, with each state's curve and their sum."""
    rows = table[table.lag == lag]
    ax.fill_between(rows.value, rows.observed, step="mid", color=OBSERVED_COLOUR, lw=0)
    for state in found.states.index:
        ax.plot(rows.value, rows[f"state_{state}"], color=_state_colour(state))
    ax.plot(rows.value, rows.model, "k--", lw=1)

    calibration = found.calibration
    if lag == APPARENT_D:
        label = f"a track's apparent D ({calibration.unit('{space}²/{time}')})"
    else:
        label = f"jump in {lag * calibration.interval:.3g} {calibration.time} ({calibration.space})"
    ax.set_xlabel(label, parse_math=False)
    ax.set(ylabel="fraction of jumps", ylim=(0, None))
    logarithmic(ax, "x")
    return ax


def draw_tracks(ax: Axes, found: States) -> Axes:
    """Draw a random sample of the tracks, with each step in the colour of its state."""
    calibration = found.calibration
    tracks = found.fitted.tracks.sample(DRAWN_POINTS)
    points = found.points[found.points.track.isin(tracks.names)]
    points = points.assign(time=points.frame * calibration.interval)

    # One-dimensional tracks are drawn against time.
    is_one_dimensional = len(found.fitted.axes) == 1
    columns = ["time", tracks.axes[0]] if is_one_dimensional else list(tracks.axes[:2])
    coordinates = points[columns].to_numpy()

    continues_track = points.track == points.track.shift()
    step_ends = np.flatnonzero(continues_track & (points.state >= 0))
    step_lines = np.stack([coordinates[step_ends - 1], coordinates[step_ends]], axis=1)
    collection = LineCollection(list(step_lines), lw=0.7)
    collection.set_color([_state_colour(state) for state in points.state.to_numpy()[step_ends]])
    ax.add_collection(collection)

    ax.autoscale()
    ax.set_aspect("auto" if is_one_dimensional else "equal", "datalim")
    for column, axis in zip(columns, (ax.xaxis, ax.yaxis), strict=True):
        unit = calibration.time if column == "time" else calibration.space
        axis.set_label_text(f"{column} ({unit})", parse_math=False)
    return ax


def legend(found: States) -> list[Line2D]:
    """Return the legend handles for the colours and lines of these figures."""
    handles = []
    for state, name in enumerate(found.states["name"]):
        handles.append(Line2D([], [], color=_state_colour(state), label=f"{state}: {name}"))
    handles.append(Line2D([], [], color="k", ls="--", lw=1, label="all states"))
    handles.append(Line2D([], [], color=OBSERVED_COLOUR, lw=8, label="observed"))
    return handles


def overview(found: States) -> Figure:
    """Draw the jump lengths at three lags, the distribution of D, and the tracks."""
    table = histograms(found)
    figure = Figure(figsize=(7, 6.5), layout="constrained")
    grid = figure.add_gridspec(len(JUMP_LAGS), 2)

    jump_lags = table.lag[table.lag != APPARENT_D].unique()
    for row, lag in enumerate(jump_lags):
        top_axes = figure.axes[0] if row > 0 else None
        ax = figure.add_subplot(grid[row, 0], sharex=top_axes)
        draw_histogram(ax, found, table, lag)

    draw_histogram(figure.add_subplot(grid[0, 1]), found, table, APPARENT_D)
    draw_tracks(figure.add_subplot(grid[1:, 1]), found)
    figure.legend(handles=legend(found), loc="outside upper center", ncols=4, frameon=False)
    return figure
