"""Analyse one condition's films together: measure, choose, fit, and then fit every track."""

import operator
from collections import defaultdict
from itertools import chain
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
from anodiff.report.films import Film
from anodiff.report.sources import FILE
from anodiff.report.track_columns import fbm_columns, model_columns
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.tracks.order import in_canonical_order
from anodiff.tracks.units import Calibration
from anodiff.utils.parallel import run_jobs

_SAME_INTERVAL = 0.01  # a camera's clock gives each film a slightly different one


class Condition(NamedTuple):
    name: str
    films: list[Film]
    tracks: Tracks  # of the films that were pooled
    found: Identification
    fit: MotionFit  # of the motion that the user named, or else of the likeliest
    findings: list[Finding]  # about the whole; each film's own are in its tracks
    tables: dict[str, pd.DataFrame]


def analyze_condition(name: str, films: list[Film], options: dict[str, Any]) -> Condition:
    """Pool the films of the commonest calibration, which is nearly always all of them."""
    noise, exposure = options["noise"], options["exposure"]
    alike: dict[Calibration, list[Film]] = defaultdict(list)
    for film in films:
        own = film.tracks.calibration
        near = (c for c in alike if abs(c.interval / own.interval - 1) < _SAME_INTERVAL)
        alike[next((c for c in near if (c.space, c.time) == (own.space, own.time)), own)] += [film]
    groups = sorted(alike.values(), key=len, reverse=True)
    joined = [_join([film.tracks for film in group]) for group in groups]
    tracks = joined[0]
    jobs: list[Any] = [(_pooled, tracks, options)]
    jobs += [(_per_track, part, noise, exposure) for part in joined]
    (found, fit, tables), *fits = run_jobs(operator.call, jobs, "Fitting")
    fbm, paths = (pd.concat(parts, ignore_index=True) for parts in zip(*fits, strict=True))
    models = model_columns(found, fbm.iloc[: len(tracks)]).reindex(fbm.index)
    # The columns of the first release keep their places.
    first = [fbm.loc[:, :"note"], models.loc[:, :"model_note"], fbm["diffusivity_unit"]]
    later = [fbm.loc[:, "findings":"time_unit"], models["model_findings"]]
    table = pd.concat([*first, *later, tables["tracks"], paths], axis=1)
    users = pd.concat([_users_columns(film) for film in chain(*groups)], ignore_index=True)
    users = users.rename(columns={name: f"input_{name}" for name in ("condition", *table)})
    tables["tracks"] = table.join(users)
    sizes = sorted({film.tracks.attrs.get("pixel_size") or 0 for film in films} - {0})
    facts = {"n_films": len(films), "n_given": len(table), "pixel_sizes": [sizes]}
    tables["conditions"] = tables["conditions"].assign(**facts)
    # Only the named motion's own warnings apply to its fit.
    findings = [*fit.findings, *found.warnings] if options["motion"] else [*found.findings]
    findings = [f for f in findings if f.code not in {own.code for own in tracks.findings}]
    if n_apart := len(films) - len(groups[0]):
        findings.append(Finding("other_calibration", {"count": n_apart, "total": len(films)}))
    return Condition(name, films, tracks, found, fit, findings, tables)


def _join(parts: list[Tracks]) -> Tracks:
    """Join films that have been cleaned. One with fewer axes gets NaN in the others."""
    if len(parts) == 1:  # as it is, so that the answer is the very one that `identify` gives
        return parts[0]

    def stack(arrays: list[Any]) -> Any:
        return pd.concat(map(pd.DataFrame, arrays)).to_numpy(copy=True)

    starts = np.cumsum([0, *map(len, parts)])
    errors = [p.errors for p in parts if p.errors is not None]
    codes = [np.full(len(p), "", object) if p.codes is None else p.codes for p in parts]
    places = [np.arange(len(p)) if p.places is None else p.places for p in parts]
    # The joined tracks have a search radius only if every part has one.
    radii = [part.search_radius for part in parts if part.search_radius]
    search_radius = max(radii) if len(radii) == len(parts) else None
    joined = Tracks(
        np.concatenate([p.names for p in parts], dtype=object),
        np.concatenate([p.track_index + start for p, start in zip(parts, starts, strict=False)]),
        np.concatenate([p.frames for p in parts]),
        stack([p.positions for p in parts]),
        calibration=parts[0].calibration,
        errors=stack(errors) if len(errors) == len(parts) else None,
        cuts=np.concatenate([p.track_index < 0 if p.cuts is None else p.cuts for p in parts]),
        search_radius=search_radius,
        codes=np.concatenate(codes),
        places=np.concatenate([p + start for p, start in zip(places, starts, strict=False)]),
        prepared=True,
    )
    return in_canonical_order(joined)


def _pooled(tracks: Tracks, options: dict[str, Any]) -> tuple[Identification, MotionFit, dict]:
    camera = {name: options[name] for name in ("noise", "exposure")}
    fitter = Fitter(
        tracks, focal_depth=options["focal_depth"], n_states=options["n_states"], **camera
    )
    found = choose(fitter)
    fit = fitter.fit(options["motion"]) if options["motion"] else found.fit
    msd = corrected_msd(tracks, **camera) if fitter.has_enough_steps else pd.DataFrame()
    facts = {"anomalous": found.anomalous, "length_unit": tracks.calibration.space}
    facts |= {"seen": describe_msd(msd) if len(msd) else "", "answer": found.answer}
    about = {"motion": fit.motion, "title": NAMES[fit.motion], "outcome": fit.outcome}
    about |= {name: getattr(fit, name) for name in ("fits", "exposure", "n_tracks", "n_points")}
    motions = found.tracks.filter(regex="^(motion|p_.*|diffusivity(_low|_high)?)$")
    names = motions.columns.str.replace("p_", "motion_p_").str.replace("diff", "plain_diff")
    words = ["; ".join(state) for state in fit.states.in_words()] if fit.states else []
    tables = {
        "conditions": pooled_row(found).assign(**facts, reasons=[list(found.reasons)]),
        "msd": msd,
        "fits": pd.DataFrame([about]),
        "tracks": motions.set_axis(names, axis=1),
        "scales": found.scales,
        "parameters": fit.parameters.reset_index(names="name"),
        "candidates": found.candidates.reset_index(names="name"),
        "states": fit.states.states.assign(text=words) if fit.states else pd.DataFrame(),
        "rates": fit.states.rates if fit.states else pd.DataFrame(),
    }
    return found, fit, tables


def _per_track(tracks: Tracks, noise: float | None, exposure: float | None) -> list[pd.DataFrame]:
    paths = path_measures(tracks).loc[:, tracks.axes[0] : "radius_of_gyration"]
    return [fbm_columns(tracks, noise, exposure), paths]


def _users_columns(film: Film) -> pd.DataFrame:
    others = film.tracks.other_columns().rename(columns=str)
    return others.rename(columns={FILE: f"input_{FILE}"}).assign(**film.labels)
