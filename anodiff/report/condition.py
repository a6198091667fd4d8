"""Analyse the movies of one condition together: choose the motion, fit it, and fit every track.

The intervals of these pooled fits treat all tracks as independent. They serve to choose the model
and to draw it. The quantities that the report quotes come from `estimates`.
"""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.choose.identify import choose
from anodiff.choose.pool import pooled_row
from anodiff.choose.result import Identification
from anodiff.fit.motion import Fitter
from anodiff.fit.result import MotionFit
from anodiff.measure.msd import corrected_msd
from anodiff.measure.paths import path_measures
from anodiff.measure.words import describe_msd
from anodiff.models.motions import NAMES
from anodiff.report.movies import Movie
from anodiff.report.options import Options
from anodiff.report.pairs import advise_pairs
from anodiff.report.sources import FILE
from anodiff.report.timescale import INTERVAL_TOLERANCE
from anodiff.report.track_columns import fbm_columns, model_columns
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.order import in_canonical_order
from anodiff.utils.parallel import run_jobs
from anodiff.utils.validation import Array


@dataclass(frozen=True)
class Condition:
    """One condition, and what was found in its movies together.

    Attributes
    ----------
    name : str
    movies : list of Movie
        All its movies, in the order in which they were given.
    pooled_movies : list of Movie
        Those with the commonest frame interval and units, which is nearly always all of them.
    tracks : Tracks
        The tracks of `pooled_movies`, joined.
    identification : Identification
    fit : MotionFit
        The fit of the motion that the user named, or else of the most probable one.
    findings : list of Finding
        Those about the whole condition. Each movie's own findings are in its tracks.
    tables : dict of DataFrame
        This condition's rows of some tables of the results, by name.
    """

    name: str
    movies: list[Movie]
    pooled_movies: list[Movie]
    tracks: Tracks
    identification: Identification
    fit: MotionFit
    findings: list[Finding]
    tables: dict[str, pd.DataFrame]

    @property
    def exposure(self) -> float | None:
        """The exposure that was given for all the pooled movies, if there is one."""
        return self.identification.fitter.exposure


class _PooledFit(NamedTuple):
    identification: Identification
    fit: MotionFit
    tables: dict[str, pd.DataFrame]


def analyze_condition(name: str, movies: list[Movie], options: Options) -> Condition:
    """Identify and fit the motion in the pooled movies, and describe every track."""
    groups = group_by_calibration(movies)
    joined = [join_tracks([movie.tracks for movie in group]) for group in groups]

    # The pooled fit and the fits of single tracks are independent, so they run side by side.
    jobs: list[Any] = [(_fit_pooled, joined[0], _common_exposure(groups[0]), options)]
    for group, tracks in zip(groups, joined, strict=True):
        jobs.append((fbm_columns, tracks, options.noise, _common_exposure(group)))
    pooled, *fbm_tables = run_jobs(operator.call, jobs, "Fitting")

    movies_in_table_order = [movie for group in groups for movie in group]
    fbm_table = pd.concat(fbm_tables, ignore_index=True)
    track_table = _track_table(movies_in_table_order, fbm_table, pooled.identification)

    pixel_sizes = {movie.tracks.attrs.get("pixel_size") for movie in movies}
    summary = pooled.tables["conditions"].assign(
        n_films=len(movies),
        pixel_sizes=[sorted(size for size in pixel_sizes if size)],
    )

    findings = _fit_findings(pooled, options)
    if len(groups) > 1:
        counts = {"count": len(movies) - len(groups[0]), "total": len(movies)}
        findings.append(Finding("other_calibration", counts))
    if not options.pairs:
        findings += advise_pairs(movies)

    return Condition(
        name=name,
        movies=movies,
        pooled_movies=groups[0],
        tracks=joined[0],
        identification=pooled.identification,
        fit=pooled.fit,
        findings=findings,
        tables=pooled.tables | {"conditions": summary, "tracks": track_table},
    )


def group_by_calibration(movies: list[Movie]) -> list[list[Movie]]:
    """Group the movies that have the same units and frame interval, the largest group first."""
    groups: list[list[Movie]] = []
    for movie in movies:
        own = movie.tracks.calibration
        for group in groups:
            other = group[0].tracks.calibration
            same_units = (own.space, own.time) == (other.space, other.time)
            if same_units and abs(other.interval / own.interval - 1) < INTERVAL_TOLERANCE:
                group.append(movie)
                break
        else:
            groups.append([movie])
    return sorted(groups, key=len, reverse=True)


def join_tracks(parts: list[Tracks]) -> Tracks:
    """Join the tracks of several movies. A movie that lacks an axis gets NaN in it."""
    # A single movie stays as it is, so that it gets the very answer that `identify` gives.
    if len(parts) == 1:
        return parts[0]

    track_indices = []
    cuts = []
    codes = []
    places = []
    movie_numbers = []
    n_tracks = 0
    n_movies = 0
    for part in parts:
        track_indices.append(n_tracks + part.track_index)
        cuts.append(_or_default(part.cuts, np.zeros(len(part.frames), bool)))
        codes.append(_or_default(part.codes, np.full(len(part), "", object)))
        places.append(n_tracks + _or_default(part.places, np.arange(len(part))))
        movie_numbers.append(n_movies + _or_default(part.movies, np.zeros(len(part), int)))
        n_tracks += len(part)
        n_movies = movie_numbers[-1].max(initial=n_movies) + 1

    # The joined tracks have stated errors, or a search radius, only if every part has them.
    errors = [part.errors for part in parts if part.errors is not None]
    radii = [part.search_radius for part in parts if part.search_radius]
    joined = Tracks(
        names=np.concatenate([part.names for part in parts], dtype=object),
        track_index=np.concatenate(track_indices),
        frames=np.concatenate([part.frames for part in parts]),
        positions=_stack_rows([part.positions for part in parts]),
        calibration=parts[0].calibration,
        errors=_stack_rows(errors) if len(errors) == len(parts) else None,
        cuts=np.concatenate(cuts),
        codes=np.concatenate(codes),
        places=np.concatenate(places),
        movies=np.concatenate(movie_numbers),
        search_radius=max(radii) if len(radii) == len(parts) else None,
        prepared=True,
    )
    return in_canonical_order(joined)


def _or_default(values: Array | None, default: Array) -> Array:
    return default if values is None else values


def _stack_rows(arrays: list[Array]) -> Array:
    """Stack arrays of shape (n_points, dim), filling the missing axes with NaN."""
    return pd.concat(map(pd.DataFrame, arrays)).to_numpy(copy=True)


def _common_exposure(movies: list[Movie]) -> float | None:
    exposures = {movie.exposure for movie in movies}
    return exposures.pop() if len(exposures) == 1 else None


def _fit_pooled(tracks: Tracks, exposure: float | None, options: Options) -> _PooledFit:
    fitter = Fitter(
        tracks, options.noise, exposure, focal_depth=options.focal_depth, n_states=options.n_states
    )
    identification = choose(fitter)
    fit = fitter.fit(options.motion) if options.motion else identification.fit

    msd = pd.DataFrame()
    if fitter.has_enough_steps:
        msd = corrected_msd(tracks, noise=options.noise, exposure=exposure)

    summary = pooled_row(identification).assign(
        anomalous=identification.anomalous,
        length_unit=tracks.calibration.space,
        seen=describe_msd(msd) if len(msd) else "",
        answer=identification.answer,
        reasons=[list(identification.reasons)],
    )
    tables = {
        "conditions": summary,
        "msd": msd,
        "scales": identification.scales,
        "candidates": identification.candidates.reset_index(names="name"),
        **_fit_tables(fit),
    }
    return _PooledFit(identification, fit, tables)


def _fit_tables(fit: MotionFit) -> dict[str, pd.DataFrame]:
    about_fit = {
        "motion": fit.motion,
        "title": NAMES[fit.motion],
        "outcome": fit.outcome,
        "fits": fit.fits,
        "exposure": fit.exposure,
        "n_tracks": fit.n_tracks,
        "n_points": fit.n_points,
    }
    tables = {
        "fits": pd.DataFrame([about_fit]),
        "parameters": fit.parameters.reset_index(names="name"),
        "states": pd.DataFrame(),
        "rates": pd.DataFrame(),
    }
    if fit.states is not None:
        descriptions = ["; ".join(phrases) for phrases in fit.states.in_words()]
        tables["states"] = fit.states.states.assign(text=descriptions)
        tables["rates"] = fit.states.rates
    return tables


def _fit_findings(pooled: _PooledFit, options: Options) -> list[Finding]:
    """Return the findings of the pooled fit, but for those that repeat a movie's own."""
    identification = pooled.identification
    findings = identification.findings
    if options.motion:  # the warnings about another motion's fit do not apply to the named one
        findings = (*pooled.fit.findings, *identification.warnings)

    movie_codes = {finding.code for finding in identification.fitter.tracks.findings}
    kept = [finding for finding in findings if finding.code not in movie_codes]
    if options.focal_depth is not None and pooled.fit.motion != "states":
        kept.append(Finding("focal_depth_unused"))
    return kept


def _track_table(
    movies: list[Movie], fbm: pd.DataFrame, identification: Identification
) -> pd.DataFrame:
    """Return the condition's rows of ``tracks.csv``.

    `fbm` has a row for each track of `movies`, among which the pooled movies come first. The tracks
    of the other movies have no identified motion.
    """
    n_pooled = len(identification.fitter.tracks)
    models = model_columns(identification, fbm.iloc[:n_pooled]).reindex(fbm.index)

    motions = identification.tracks.filter(regex="^(motion|p_.*|diffusivity(_low|_high)?)$")
    names = motions.columns.str.replace("^p_", "motion_p_", regex=True)
    motions = motions.set_axis(names.str.replace("diffusivity", "plain_diffusivity"), axis=1)

    paths = pd.concat([_path_columns(movie.recorded) for movie in movies], ignore_index=True)

    # Programs read the first columns by their place, so this order must not change.
    blocks = [
        fbm.loc[:, :"note"],
        models.loc[:, :"model_note"],
        fbm["diffusivity_unit"],
        fbm.loc[:, "findings":"time_unit"],
        models["model_findings"],
        motions,
        paths,
    ]
    table = pd.concat(blocks, axis=1)

    from_input = pd.concat([_input_columns(movie) for movie in movies], ignore_index=True)
    taken = {name: f"input_{name}" for name in ("condition", *table)}
    return table.join(from_input.rename(columns=taken))


def _path_columns(tracks: Tracks) -> pd.DataFrame:
    return path_measures(tracks).loc[:, tracks.axes[0] : "radius_of_gyration"]


def _input_columns(movie: Movie) -> pd.DataFrame:
    """Return the user's own columns and the movie's labels, with a row per track."""
    columns = movie.tracks.other_columns().rename(columns=str)
    return columns.rename(columns={FILE: f"input_{FILE}"}).assign(**movie.labels)
