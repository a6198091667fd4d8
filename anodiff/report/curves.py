"""The numbers behind each figure."""

import numpy as np
import pandas as pd

from anodiff.fit.curve import msd_and_fit
from anodiff.fit.states.figure import histograms
from anodiff.measure.maps import diffusivity_map
from anodiff.report.condition import Condition
from anodiff.report.movies import step_lengths
from anodiff.report.results import Results

_ALWAYS = ("paths", "msd", "steps", "scales")
_MOST_CONDITIONS = 8  # the palette's colours
_MOST_STATES = 4  # conditions whose states are drawn, each in panels of its own
_MOST_PATHS, _MOST_POINTS, _N_BINS = 6, 500, 30
_FEWEST_PATCHES, _FEWEST_VISITS = 16, 10  # for a map; a visit is a track in the usual patch


def numbers(results: Results) -> dict:
    """Return a table for each figure that is called for. Most hold only the first conditions."""
    conditions = results.conditions
    tables = {}
    if sum(len(c.movies) for c in conditions) > 1 and len(results.tables["means"]):
        tables["replicates"] = _replicates(results)
    makers = {
        "paths": _paths,
        "msd": lambda c: msd_and_fit(c.tracks, c.fit),
        "steps": _steps,
        "map": _map,
    }
    makers |= {"exponent": lambda c: c.tables["msd"], "scales": lambda c: c.tables["scales"]}
    for name, make in makers.items():
        parts = [
            make(c).assign(condition=c.name, length_unit=c.tracks.calibration.space)
            for c in conditions[:_MOST_CONDITIONS]
        ]
        if len(table := pd.concat(parts, ignore_index=True)) or name in _ALWAYS:
            tables[name] = table
    for c in conditions[:_MOST_STATES]:
        if c.fit.states:
            table = histograms(c.fit.states).assign(condition=c.name)
            for name, rows in (("jumps", table["lag"] > 0), ("states", table["lag"] == 0)):
                tables[name] = pd.concat([tables.get(name), table[rows]], ignore_index=True)
    return tables


def _replicates(results: Results) -> pd.DataFrame:
    """Return the means, each movie's value, and the means of any level above the movies."""
    keys = ["condition", "quantity", "unit"]
    means = results.tables["means"].query("shown")
    movies = results.tables["replicates"].query("shown")
    movies = movies.assign(point="film", label=[labels[0] for labels in movies["labels"]])
    nested = means.query("1 < n_replicates < n_films")[keys]
    outer = results.tables["replicate_means"].merge(nested).assign(point="outer")
    points = pd.concat([movies, outer])[[*keys, "point", "label", "value"]]
    means = means[[*keys, "value", "low", "high", "n_films"]].assign(point="mean")
    return pd.concat([means, points], ignore_index=True)


def _steps(c: Condition) -> pd.DataFrame:
    seen = step_lengths(c.tracks)
    drawn = step_lengths(c.fit.check.simulated) if c.fit.check else seen[:0]
    edges = np.linspace(0, 1.2 * seen.max(initial=0) or 1, _N_BINS + 1)
    table = {"length": (edges[1:] + edges[:-1]) / 2}
    for name, lengths in (("density", seen), ("model", drawn)):
        table[name] = np.histogram(lengths, edges)[0] / max(len(lengths), 1) / edges[1]
    return pd.DataFrame(table)


def _map(c: Condition) -> pd.DataFrame:
    """Map the largest film, if its tracks cover a plane densely enough."""
    film = max(c.movies, key=lambda film: len(film.tracks.track_index))
    if film.tracks.movies is not None or not (film.tracks.links > 0).any():
        return pd.DataFrame()
    table = diffusivity_map(film.tracks).assign(film=film.name, time_unit=c.tracks.calibration.time)
    dense = len(table) >= _FEWEST_PATCHES and table["n_tracks"].median() >= _FEWEST_VISITS
    return table if dense and "y" in table else pd.DataFrame()


def _paths(c: Condition) -> pd.DataFrame:
    """Take the longest tracks, each about its own centre, and thinned if it is very long."""
    rank = np.argsort(np.argsort(-c.tracks.n_points, kind="stable"))
    tracks = c.tracks.keep_tracks(rank < _MOST_PATHS)
    table = pd.DataFrame(dict(zip("xy", tracks.positions.T, strict=False)), columns=["x", "y"])
    table = (table - table.groupby(tracks.track_index).transform("mean")).astype(float)
    table = table.assign(rank=rank[tracks.track_index], frame=tracks.frames)
    return table[table.index % (1 + tracks.n_points[tracks.track_index] // _MOST_POINTS) == 0]
