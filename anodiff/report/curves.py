"""Choose the figures of an analysis, and gather the numbers that each one draws.

Each figure has one table, which is saved beside it as ``figures/NAME.csv``. The tables keep the
units of the input.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from anodiff.fit.curve import msd_and_fit
from anodiff.fit.states.figure import APPARENT_D, histograms
from anodiff.measure.maps import diffusivity_map
from anodiff.report.condition import Condition
from anodiff.report.movies import step_lengths
from anodiff.report.results import Results
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding

# The figures that the report shows for each kind of experiment: first those of the results, and
# then those that check the model. The other figures are only written to files.
RESULT_FIGURES = {
    "particles": ("replicates", "msd", "paths", "map"),
    "molecules": ("replicates", "jumps", "states", "map"),
    "motors": ("replicates", "runs", "paths"),
    "cells": ("replicates", "paths"),
    "residence": ("survival", "replicates"),
    "beads": ("moduli", "replicates", "exponent", "paths"),
}
CHECK_FIGURES = {
    "particles": ("exponent", "steps", "scales"),
    "molecules": ("msd",),
    "motors": ("msd", "steps"),
    "cells": ("msd", "steps"),
}

MAX_CONDITIONS = 8  # the number of colours in the palette
MAX_CONDITIONS_WITH_STATES = 4  # each of them takes five panels
N_PATHS = 6  # tracks per condition that can be seen side by side
N_PATHS_OF_CELLS = 30  # drawn from one origin, it takes more to show a preferred direction
MAX_PATH_POINTS = 500  # a longer track is thinned, which keeps the files small
N_STEP_BINS = 30
N_RUN_BINS = 20
BIN_MARGIN = 1.2  # the bins extend beyond the longest step, to show if the model has longer ones
# A map with fewer patches, or with fewer tracks in its typical patch, would show mostly noise.
MIN_PATCHES = 16
MIN_TRACKS_PER_PATCH = 10
# A point of the MSD is drawn open if fewer than this fraction of the tracks reach its lag.
MIN_FRACTION_OF_TRACKS = 0.8


def figure_tables(results: Results) -> dict[str, pd.DataFrame]:
    """Return the table of each figure that is to be drawn, by the figure's name."""
    conditions = results.conditions[:MAX_CONDITIONS]
    kinds = set(results.tables["conditions"]["kind"])
    get_paths = _paths_from_origin if "cells" in kinds else _centred_paths
    tables = {"paths": _of_each(conditions, get_paths)}

    if "residence" in kinds:
        survival = results.tables["survival"]
        is_drawn = survival["condition"].isin([each.name for each in conditions])
        optional = {"survival": survival[is_drawn | survival["is_control"]]}
    elif "beads" in kinds:
        tables["exponent"] = _of_each(conditions, lambda each: each.tables["msd"])
        optional = {"moduli": _rows_of(conditions, results.tables["moduli"])}
    else:
        tables["msd"] = _of_each(conditions, lambda each: msd_and_fit(each.tracks, each.fit))
        tables["steps"] = _of_each(conditions, _steps)
        tables["scales"] = _of_each(conditions, lambda each: each.tables["scales"])
        optional = {
            "exponent": _of_each(conditions, lambda each: each.tables["msd"]),
            "map": _of_each(conditions, lambda each: _map(each, results.options.noise)),
            "runs": _runs(_rows_of(conditions, results.runs)),
            **_state_histograms(conditions[:MAX_CONDITIONS_WITH_STATES]),
        }

    if sum(len(each.movies) for each in results.conditions) > 1:
        optional["replicates"] = _replicates(results)
    return tables | {name: table for name, table in optional.items() if len(table)}


def shown_figures(results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, bool]:
    """Return the figures of the report in their order, and whether each is a check of the model."""
    conditions = results.tables["conditions"]
    is_usable = conditions["condition"].isin(results.tables["means"].query("shown")["condition"])
    kinds = conditions.loc[is_usable, "kind"].unique()

    shown: dict[str, bool] = {}
    for by_kind, is_check in ((RESULT_FIGURES, False), (CHECK_FIGURES, True)):
        for kind in kinds:
            for name in by_kind.get(kind, ()):
                if name in tables and len(tables[name]):
                    shown.setdefault(name, is_check)
    return shown


def contents(name: str, table: pd.DataFrame, n_conditions: int) -> set[str]:
    """Return the optional elements of a figure, so that its caption names only what is drawn."""
    n_drawn = table["condition"].nunique()
    has = {"several conditions": n_drawn > 1, "not all conditions": n_drawn < n_conditions}
    if name == "replicates":
        has["replicate means"] = (table["point"] == "outer").any()
    elif name == "paths":
        has["one axis"] = table["y"].isna().any()
    elif name == "msd":
        has["model"] = table["fit"].notna().any()
        has["error bars"] = table["standard_error"].notna().any()
        has["open points"] = is_from_few_tracks(table).any()
    elif name == "steps":
        has["model"] = table["model"].any()
    elif name == "map":
        has["slower"] = (table["zone"] == "slower").any()
        has["faster"] = (table["zone"] == "faster").any()
        has["flow"] = table["relative_to_flow"].any()
        has["bounds"] = table["diffusivity"].isna().any()
        has["unknown blur"] = (table["note"] == str(Finding("map_needs_exposure"))).any()
    elif name == "survival":
        has["control"] = table["is_control"].any()
        has["not all conditions"] = n_conditions > MAX_CONDITIONS
    elif name == "moduli":
        has["hidden values"] = not (table[["storage_low", "loss_low"]] > 0).all(axis=None)
    return {element for element, is_drawn in has.items() if is_drawn}


def is_from_few_tracks(msd: pd.DataFrame) -> pd.Series:
    """Mark the rows of the MSD's table at whose lag many of the tracks have ended."""
    most_tracks = msd.groupby("condition")["n_tracks"].transform("max")
    return msd["n_tracks"] <= MIN_FRACTION_OF_TRACKS * most_tracks


def _of_each(
    conditions: list[Condition], get_table: Callable[[Condition], pd.DataFrame]
) -> pd.DataFrame:
    """Make a table for each condition, and join them."""
    parts = []
    for condition in conditions:
        length_unit = condition.tracks.calibration.space
        parts.append(get_table(condition).assign(condition=condition.name, length_unit=length_unit))
    return pd.concat(parts, ignore_index=True)


def _rows_of(conditions: list[Condition], table: pd.DataFrame) -> pd.DataFrame:
    return table[table["condition"].isin([each.name for each in conditions])]


def _replicates(results: Results) -> pd.DataFrame:
    """Return the means, each movie's value, and the means of any level above the movies."""
    keys = ["condition", "quantity", "unit", "at"]
    means = results.tables["means"].query("shown").dropna(subset="value")
    if means.empty:
        return pd.DataFrame()

    movies = results.tables["replicates"].merge(means[keys]).dropna(subset="value")
    movies = movies.assign(point="film", label=[labels[0] for labels in movies["labels"]])
    nested = means.query("1 < n_replicates < n_films")
    outer = results.tables["replicate_means"].merge(nested[keys]).assign(point="outer")

    points = pd.concat([movies, outer])[[*keys, "point", "label", "value"]]
    means = means[[*keys, "value", "low", "high", "n_films"]].assign(point="mean")
    table = pd.concat([means, points], ignore_index=True)
    table["at"] = table.pop("at")  # programs may read the other columns by their place
    return table


def _steps(condition: Condition) -> pd.DataFrame:
    """Return the probability density of the step lengths, measured and simulated from the fit."""
    measured = step_lengths(condition.tracks)
    check = condition.fit.check
    simulated = np.empty(0) if check is None else step_lengths(check.simulated)

    longest = measured.max(initial=0)
    edges = np.linspace(0, BIN_MARGIN * longest or 1, N_STEP_BINS + 1)
    bin_width = edges[1]
    table = {"length": edges[:-1] + bin_width / 2}
    for column, lengths in (("density", measured), ("model", simulated)):
        counts, _ = np.histogram(lengths, edges)
        table[column] = counts / max(len(lengths), 1) / bin_width
    return pd.DataFrame(table)


def _runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Return histograms of the runs' speeds and lengths, with the same bins in all conditions."""
    if runs.empty:
        return pd.DataFrame()

    runs = runs.assign(
        speed_unit=runs["length_unit"] + "/" + runs["time_unit"],
        run_length_unit=runs["length_unit"],
    )
    parts = []
    for quantity in ("speed", "run_length"):
        edges = np.linspace(0, runs[quantity].max() or 1, N_RUN_BINS + 1)
        for (condition, unit), rows in runs.groupby(["condition", f"{quantity}_unit"], sort=False):
            counts, _ = np.histogram(rows[quantity], edges)
            columns = {
                "condition": condition,
                "quantity": quantity,
                "unit": unit,
                "from": edges[:-1],
                "to": edges[1:],
                "n_runs": counts,
                "fraction": counts / len(rows),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _state_histograms(conditions: list[Condition]) -> dict[str, pd.DataFrame]:
    """Return the histograms of jump lengths and of apparent D, if any condition has states."""
    parts = []
    for condition in conditions:
        if condition.fit.states is not None:
            parts.append(histograms(condition.fit.states).assign(condition=condition.name))
    if not parts:
        return {}

    table = pd.concat(parts, ignore_index=True)
    is_apparent_d = table["lag"] == APPARENT_D
    return {"jumps": table[~is_apparent_d], "states": table[is_apparent_d]}


def _map(condition: Condition, noise: float | None) -> pd.DataFrame:
    """Map the largest movie, if its tracks cover a plane densely enough.

    The given `noise` is used only if the tracks are too short for the usual estimator, which
    cancels localisation error and blur without having to know them.
    """
    movie = max(condition.movies, key=lambda each: each.n_points)
    tracks = movie.tracks
    if tracks.movies is not None or not (tracks.links > 0).any():
        return pd.DataFrame()

    table = diffusivity_map(tracks)
    if noise is not None and _has_finding(table, "map_needs_noise"):
        table = diffusivity_map(tracks, noise=noise, exposure=movie.exposure)
    is_dense = len(table) >= MIN_PATCHES and table["n_tracks"].median() >= MIN_TRACKS_PER_PATCH
    if not is_dense or "y" not in table:
        return pd.DataFrame()
    return table.assign(
        film=movie.name,
        time_unit=condition.tracks.calibration.time,
        relative_to_flow=_has_finding(table, "local_flow"),
    )


def _has_finding(table: pd.DataFrame, code: str) -> bool:
    return any(finding.code == code for finding in table.attrs["findings"])


def _centred_paths(condition: Condition) -> pd.DataFrame:
    return _longest_paths([condition.tracks], N_PATHS, origin="mean")


def _paths_from_origin(condition: Condition) -> pd.DataFrame:
    recorded = [movie.recorded for movie in condition.pooled_movies]
    return _longest_paths(recorded, N_PATHS_OF_CELLS, origin="first")


def _longest_paths(movies: list[Tracks], n_paths: int, origin: str) -> pd.DataFrame:
    """Return the longest tracks of some movies, each relative to its "mean" or "first" position."""
    all_lengths = np.concatenate([tracks.n_points for tracks in movies])
    all_ranks = np.argsort(np.argsort(-all_lengths, kind="stable"))
    first_tracks = np.cumsum([len(tracks) for tracks in movies])[:-1]

    parts = []
    for tracks, ranks in zip(movies, np.split(all_ranks, first_tracks), strict=True):
        longest = tracks.keep_tracks(ranks < n_paths)
        coordinates = dict(zip("xy", longest.positions.T, strict=False))
        table = pd.DataFrame(coordinates, columns=["x", "y"], dtype=float)
        table -= table.groupby(longest.track_index).transform(origin)
        table = table.assign(rank=ranks[longest.track_index], frame=longest.frames)

        stride = 1 + longest.n_points[longest.track_index] // MAX_PATH_POINTS
        parts.append(table[table.groupby("rank").cumcount() % stride == 0])
    return pd.concat(parts, ignore_index=True)
