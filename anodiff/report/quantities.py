"""Measure the same quantities in every film. See docs/comparing.md."""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.fit.motion import Fitter
from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.fit.pooled.gaussian import fit_gaussian
from anodiff.fit.pooled.mixture import Camera
from anodiff.measure.paths import path_measures
from anodiff.models.motions import ANOMALOUS
from anodiff.report.condition import Condition
from anodiff.report.sources import FILE
from anodiff.report.timescale import Pieces, Scale, common_scale, on_scale
from anodiff.tracks import Tracks
from anodiff.utils.parallel import run_jobs
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# These are compared by their difference, and all other quantities by their ratio.
DIFFERENCES = {"alpha", "bound_share", "running_fraction", "spread", "drift_speed"}
DIFFERENCES |= {f"{motion}_alpha" for motion in ANOMALOUS}
# What the paths show as they were seen, noise included, and the units.
PATHS = {"path_speed": "{space}/{time}", "straightness": "", "turning_angle": "rad"}
PATHS |= {"radius_of_gyration": "{space}"}
_PATH_POINTS = 100_000
_WORDS = {"alpha": "alpha as FBM", "mobility": "MSD", "bound_share": "bound fraction"}
_WORDS |= {"drift_speed": "speed of the common motion"}
_BENT = {"confined", "hindered", "directed", "persistent"}  # FBM would misjudge their MSD
_NOT_COMPARED = ["noise", "compartment_size", "hop_time"]  # the last two follow from the others
_FEWEST_SHARE = 1 / 16  # of the usual film's points: fewer give over four times its error
_PRECISE = 0.03  # a film's error in alpha that is already below the usual spread between cells
_ONE_CAMERA = 1.5  # times the squared errors: 15 films from one camera exceed it once in 20
_UNRESOLVED = 4  # a mobility further below its upper end is chance, and would swamp the spread
_COLUMNS = [
    "condition",
    "film",
    "labels",
    "quantity",
    *ESTIMATE_COLUMNS,
    "unit",
    "points_used",
    "shared_error",
]


def label(name: str) -> str:
    """Return a parameter's name as a sentence has it."""
    return "spread of ln D" if name == "spread" else name.replace("_", " ")


def in_words(quantity: str) -> str:
    """Return a quantity's name as a sentence has it."""
    return _WORDS.get(quantity, label(quantity))


def measure(conditions: list[Condition], options: dict) -> tuple[pd.DataFrame, list[str], Scale]:
    """Return a row for each film and quantity, the levels of the films' labels, and the scale."""
    films = [film for c in conditions for film in c.films]
    scale = common_scale([c.tracks for c in conditions], {f.tracks.calibration.time for f in films})
    drifts = any(film.tracks.drift or film.tracks.flow for film in films)
    deepest_first = sorted((film.labels for film in films), key=len, reverse=True)
    levels = list(dict.fromkeys(level for labels in deepest_first for level in labels))
    if levels[1:] and all(len({f.labels[FILE] for f in c.films}) == 1 for c in conditions):
        levels.remove(FILE)  # one table holds all of a condition
    # A lone film has nothing to be set beside.
    motions = {c.fit.motion for c in conditions}
    bent = motions.pop() if len(motions) == 1 and motions <= _BENT else None  # one method for all
    jobs = [(c, scale, levels, drifts, bent, options) for c in conditions if len(films) > 1]
    rows = [row for part in run_jobs(_measure, jobs, "Measuring films") for row in part]
    return pd.DataFrame(rows, columns=_COLUMNS).dropna(ignore_index=True), levels, scale


def _measure(
    c: Condition, scale: Scale, levels: list[str], drifts: bool, bent: str | None, options: dict
) -> list:
    camera, rows = Camera(options["noise"], options["exposure"]), []
    fewest = _FEWEST_SHARE * np.median([len(film.tracks.track_index) for film in c.films])
    films = [film for film in c.films if len(film.tracks.track_index) >= fewest]
    cuts = [on_scale(film.tracks, scale) for film in films]
    values, shared = np.array([_exponent_and_msd(cut, camera)[0] for cut in cuts]), np.zeros(2)
    moves, all_pooled = c.found.motion != "immobile", len(c.tracks) == len(c.tables["tracks"])
    if None in camera[:2] and moves and all_pooled:
        values, shared = _with_one_camera(values, cuts, on_scale(c.tracks, scale), camera)
    for film, cut, (alpha, mobility) in zip(films, cuts, values, strict=True):
        units, used = cut.tracks.calibration, len(cut.tracks.track_index)
        lag = f"{cut.lag * units.interval:.4g} {units.time.replace('frame', 'frames')}"
        unit = f"{units.space}² in {cut.tracks.positions.shape[1]}D at {lag}"
        found = [("alpha", *alpha, "", used, shared[0])] if moves else []
        if bent:
            mobility = _exponent_and_msd(cut, camera, bent)[0][1]
        found += [("mobility", *np.exp(mobility), unit, used, shared[1])]
        found += _own(c, film.tracks, options) + _drift(film.tracks) * drifts + _paths(cut.tracks)
        labels = tuple(film.labels.get(level, "") for level in levels)
        rows += [(c.name, film.name, labels, *row) for row in found]
    return rows


def _own(c: Condition, tracks: Tracks, options: dict) -> list[tuple[Any, ...]]:
    """Fit the condition's motion to whole tracks, since its parameters hold at any time scale."""
    if (motion := c.fit.motion) in ("fbm", "immobile"):  # alpha and the mobility say it all
        return []
    fitter = Fitter(tracks, options["noise"], options["exposure"], options["focal_depth"])
    fit = fitter.estimate(motion, c.fit.states)
    # What all the films together can only bound, one alone cannot measure.
    table = fit.parameters.filter(c.fit.parameters.dropna().index, axis=0)
    if motion in (*ANOMALOUS, "states"):  # K's unit depends on alpha; states have their own Ds
        table = table.drop("diffusivity", errors="ignore")
    names = {"bound_fraction": "bound_share", "alpha": f"{motion}_alpha"}
    table = table.drop(_NOT_COMPARED, errors="ignore").rename(names)
    return [(*row, fit.n_points, 0) for row in table.itertuples()]


def _drift(tracks: Tracks) -> list[tuple[Any, ...]]:
    """Return the speed of the tracks' common motion, removed or not. It is 0 if they have none."""
    ends = tracks.drift or tracks.flow or (0.0, 0.0, 0.0)
    return [
        (
            "drift_speed",
            *ends,
            tracks.calibration.unit("{space}/{time}"),
            len(tracks.track_index),
            0,
        )
    ]


def _paths(cut: Tracks) -> list[tuple[Any, ...]]:
    """Average over pieces of one length and frame rate, which would otherwise bias these."""
    pieces = cut.split_at_cuts()[0].sample(_PATH_POINTS)
    table = path_measures(pieces).rename(columns={"speed": "path_speed"})[[*PATHS]]
    means, reach = table.mean(), Z_95 * table.sem()
    ends = pd.concat([means, means - reach, means + reach], axis=1).itertuples()
    return [(*row, cut.calibration.unit(PATHS[row[0]]), len(pieces.track_index), 0) for row in ends]


def _exponent_and_msd(
    cut: Pieces, camera: Camera, motion: str = "fbm"
) -> tuple[Array, float, float]:
    """Return alpha and the mobility's logarithm with their ends, the noise, and the likelihood."""
    exposure = camera.exposure and camera.exposure / cut.every
    try:
        fit = fit_gaussian(cut.tracks, motion, camera._replace(exposure=exposure))
    except ValueError:  # too few steps
        return np.full((2, 3), np.nan), 0, 0
    alpha = fit.parameters.reindex(["alpha"]).iloc[0][ESTIMATE_COLUMNS]
    values = np.array([alpha, np.log(fit.msd_at(cut.lag))], float)
    values[1, 0] = max(values[1, 0], values[1, 2] - np.log(_UNRESOLVED))
    return values, fit.parameters.loc["noise", "value"], fit.log_likelihood


def _with_one_camera(own: Array, cuts: list[Pieces], whole: Pieces, camera: Camera) -> Any:
    """Fit small films again with their condition's noise and exposure, if those suit them.

    Most of a small film's error comes from not knowing these. What is left of that error is the
    same for all the films, so their spread cannot show it, and it is returned as well.
    """

    def variance(values: Array) -> Array:
        return ((values[..., 2] - values[..., 1]) / 2 / Z_95) ** 2

    seen = np.isfinite(own[:, 0, 0])
    if seen.sum() < 2 or np.median(variance(own[seen, 0])) < _PRECISE**2:
        return own, np.zeros(2)
    # Blur and noise can stand in for each other in the whole, but not in films that differ.
    tried = {}
    for exposure in (0.0, 1.0) if camera.exposure is None else (camera.exposure,):
        fixed = Camera(_exponent_and_msd(whole, Camera(camera.noise, exposure))[1], exposure)
        tried[fixed] = [_exponent_and_msd(cut, fixed) for cut in cuts]
    best = max(tried, key=lambda fixed: sum(fit[2] for fit in tried[fixed]))
    # One noise for all tracks may bias the fits, and the whole shows by how much.
    free, held = _exponent_and_msd(whole, camera)[0], _exponent_and_msd(whole, best)[0]
    again = np.array([fit[0] for fit in tried[best]]) + (free - held)[:, :1]
    if np.sum((again - own)[seen, 0, 0] ** 2) > _ONE_CAMERA * variance(own[seen, 0]).sum():
        return own, np.zeros(2)
    return again, np.sqrt(np.maximum(variance(free) - variance(held), 0))
