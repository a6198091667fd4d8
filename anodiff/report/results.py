"""Measure and compare the conditions, and gather all the numbers of an analysis into tables.

book/reference/command-line.md describes each table, as a key of ``results.json``.
"""

from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.parameters import ESTIMATE_COLUMNS
from anodiff.measure.residence import residence_time
from anodiff.report import beads, residence, tables
from anodiff.report.condition import Condition
from anodiff.report.estimates import Context, Measurement, measure_condition, min_points
from anodiff.report.movies import InputRecord, Movie
from anodiff.report.options import Options, option_name
from anodiff.report.plan import MODEL_FREE_KINDS, Plan, plan_beads, plan_motions, plan_residence
from anodiff.report.quantities import PATH_QUANTITIES, Estimate, in_words
from anodiff.report.sources import FILE
from anodiff.report.timescale import TimeScale
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.parallel import run_jobs

FORMAT_VERSION = 1  # of results.json. Keys and columns may be added, but not renamed or removed

# The tables to which each condition's pooled fit contributes some rows.
_POOLED_TABLES = ("msd", "parameters", "scales", "fits", "candidates", "states", "rates")
_REPLICATE_COLUMNS = [
    "condition",
    "film",
    "labels",
    "quantity",
    *ESTIMATE_COLUMNS,
    "unit",
    "points_used",
    "shared_error",
    "at",
    "shown",
]


@dataclass(frozen=True)
class Results:
    """All that an analysis found, as numbers.

    Attributes
    ----------
    conditions : list of Condition
    options : Options
    inputs : list of dict
        The path, condition and checksum of each file, and why it was not analysed, if it was not.
    time_scale : TimeScale
    tables : dict of DataFrame
        The tables of ``results.json``, by name.
    tracks : DataFrame
        The table of ``tracks.csv``.
    runs : DataFrame
        For motors, the speed and the length of each run.
    """

    conditions: list[Condition]
    options: Options
    inputs: list[InputRecord]
    time_scale: TimeScale
    tables: dict[str, pd.DataFrame]
    tracks: pd.DataFrame
    runs: pd.DataFrame

    def as_dict(self) -> dict[str, Any]:
        """Return the content of ``results.json``. A number that is not finite becomes None."""
        return {
            "format_version": FORMAT_VERSION,
            "anodiff_version": version("anodiff"),
            "options": self.options.as_dict(),
            "inputs": self.inputs,
            "time_scale": self.time_scale._asdict(),
            **{name: _as_records(table) for name, table in self.tables.items()},
        }


class _Preparation(NamedTuple):
    """Each condition's plan, with the results of any pooled fit that was needed to make the plans.

    `findings` are those of that fit, by the condition's name.
    """

    plans: list[Plan]
    pooled_estimates: list[dict[str, Estimate]]
    tables: dict[str, pd.DataFrame]
    findings: dict[str, list[Finding]]


def gather_results(
    conditions: list[Condition],
    scale: TimeScale,
    options: Options,
    control: Tracks | None,
    inputs: list[InputRecord],
    input_findings: list[Finding],
    unpaired: list[Movie],
) -> Results:
    """Measure every movie, compare the conditions, and assemble the tables.

    `control` is the bleaching control. `input_findings` concern no condition in particular.
    `unpaired` are the movies that were set aside because they hold no pair of tracks.
    """
    if options.residence:
        preparation = _prepare_residence(conditions, control)
    elif options.bead_radius is not None:
        preparation = _prepare_beads(conditions, scale, options)
    else:
        plans = plan_motions(conditions, scale, options)
        preparation = _Preparation(plans, [{} for _ in conditions], tables={}, findings={})

    contexts = []
    prepared = zip(conditions, preparation.plans, preparation.pooled_estimates, strict=True)
    for condition, plan, pooled in prepared:
        contexts.append(Context(condition, plan, scale, options, control, pooled))
    measured = run_jobs(measure_condition, [(context,) for context in contexts], "Measuring movies")

    levels = _levels(conditions)
    replicates = _replicate_table(contexts, measured, levels)
    samples = tables.collect_samples(replicates)
    pairs = tables.pairs_to_compare([condition.name for condition in conditions])
    comparisons = tables.comparison_table(samples, pairs, levels)
    path_means, path_comparisons = _path_tables(measured, levels, pairs, comparisons)
    of_common_motion = path_comparisons[path_comparisons["quantity"] == "drift_speed"]
    exclusions = _exclusion_table(contexts, measured, unpaired)
    findings = _finding_table(
        contexts, replicates, samples, input_findings, preparation.findings, unpaired
    )

    all_tables = {
        "conditions": _condition_table(contexts, exclusions, unpaired),
        **{name: _stack(conditions, name) for name in _POOLED_TABLES},
        "exclusions": exclusions,
        "levels": _level_table(replicates, levels),
        "replicates": replicates,
        "replicate_means": tables.replicate_mean_table(samples, levels),
        "means": tables.mean_table(samples, levels),
        "comparisons": comparisons,
        "differences": tables.difference_table(pd.concat([comparisons, of_common_motion]), pairs),
        "path_means": path_means,
        "path_comparisons": path_comparisons,
        "findings": findings,
    }
    for name in ("residence", "survival", "moduli"):
        all_tables[name] = preparation.tables.get(name, pd.DataFrame())

    track_table = _stack(conditions, "tracks")
    return Results(
        conditions, options, inputs, scale, all_tables, track_table, _run_table(measured)
    )


def _prepare_residence(conditions: list[Condition], control: Tracks | None) -> _Preparation:
    pooled_estimates = []
    descriptions = {}
    curves = {}
    findings = {}
    for condition in conditions:
        tracks = condition.tracks
        fit = residence_time(tracks, control)
        findings[condition.name] = residence.fit_findings(fit)
        pooled_estimates.append(
            {"residence_time": residence.corrected_time(fit, len(tracks.frames))}
        )
        descriptions[condition.name] = residence.describe_fit(fit, control)
        curves[condition.name] = residence.survival_curve(tracks).assign(is_control=False)

    survival = _stack_by_condition(curves)
    if control is not None:
        curve = residence.survival_curve(control)
        curve = curve.assign(condition=residence.CONTROL_NAME, is_control=True)
        survival = pd.concat([survival, curve], ignore_index=True)

    are_determined = [np.isfinite(pooled["residence_time"].value) for pooled in pooled_estimates]
    new_tables = {"residence": _stack_by_condition(descriptions), "survival": survival}
    return _Preparation(plan_residence(are_determined), pooled_estimates, new_tables, findings)


def _prepare_beads(conditions: list[Condition], scale: TimeScale, options: Options) -> _Preparation:
    pooled_estimates = []
    curves = {}
    findings = {}
    for condition in conditions:
        curve = beads.moduli_curve(condition.tracks, condition.exposure, options)
        estimates = beads.moduli_at(curve, scale, len(condition.tracks.frames))
        if options.lag is not None and len(curve) and not estimates:
            raise ValueError(
                f"The moduli of {condition.name} can be measured at lags up to "
                f"{1 / curve['omega'].min():.4g} s, but {option_name('lag')} is {options.lag:g} s. "
                "Choose a shorter lag."
            )
        pooled_estimates.append(estimates)
        curves[condition.name] = curve
        findings[condition.name] = beads.moduli_findings(curve)

    plans = plan_beads([beads.is_liquid(estimates) for estimates in pooled_estimates])
    return _Preparation(plans, pooled_estimates, {"moduli": _stack_by_condition(curves)}, findings)


def _levels(conditions: list[Condition]) -> list[str]:
    """Return the levels of replication in the movies' labels, outermost first."""
    all_labels = [movie.labels for condition in conditions for movie in condition.movies]
    levels: list[str] = []
    for labels in sorted(all_labels, key=len, reverse=True):
        levels += [level for level in labels if level not in levels]

    # If one table holds all the movies of a condition, the file is not a level of the design.
    n_files = [len({movie.labels[FILE] for movie in condition.movies}) for condition in conditions]
    if len(levels) > 1 and max(n_files) == 1:
        levels.remove(FILE)
    return levels


def _replicate_row(
    measurement: Measurement, quantity: str, levels: list[str], shown: bool
) -> dict[str, Any]:
    movie = measurement.movie
    return {
        "condition": movie.condition,
        "film": movie.name,
        "labels": tuple(movie.labels.get(level, "") for level in levels),
        "quantity": quantity,
        "shown": shown,
        **measurement.estimates[quantity]._asdict(),
    }


def _replicate_table(
    contexts: list[Context], measured: list[list[Measurement]], levels: list[str]
) -> pd.DataFrame:
    """Return a row for each movie and each quantity of its condition's plan."""
    rows = []
    for context, measurements in zip(contexts, measured, strict=True):
        plan = context.plan
        for measurement in measurements:
            for name in (*plan.shown, *plan.repeats):
                if name in measurement.estimates:
                    rows.append(_replicate_row(measurement, name, levels, name in plan.shown))
    return pd.DataFrame(rows, columns=_REPLICATE_COLUMNS).astype({"shown": bool})


def _path_tables(
    measured: list[list[Measurement]],
    levels: list[str],
    pairs: list[tuple[str, str]],
    comparisons: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the means and the comparisons of the path measures, as a family of their own.

    A measure that is among the main `comparisons` keeps the interval that it has there.
    """
    measurements = [measurement for of_condition in measured for measurement in of_condition]
    quantities = list(PATH_QUANTITIES)
    if not any(each.movie.tracks.drift or each.movie.tracks.flow for each in measurements):
        quantities.remove("drift_speed")

    rows = []
    for measurement in measurements:
        for name in quantities:
            if name in measurement.estimates:
                rows.append(_replicate_row(measurement, name, levels, shown=True))
    replicates = pd.DataFrame(rows, columns=_REPLICATE_COLUMNS)
    means = tables.mean_table(tables.collect_samples(replicates), levels)

    already_compared = comparisons[comparisons["quantity"].isin(quantities)]
    others = replicates[~replicates["quantity"].isin(already_compared["quantity"])]
    newly_compared = tables.comparison_table(tables.collect_samples(others), pairs, levels)
    if already_compared.empty:
        return means, newly_compared
    return means, pd.concat([already_compared, newly_compared], ignore_index=True)


def _exclusion_table(
    contexts: list[Context], measured: list[list[Measurement]], unpaired: list[Movie]
) -> pd.DataFrame:
    """Return the number of tracks that each condition left out, for each reason."""
    rows = []
    for context, measurements in zip(contexts, measured, strict=True):
        name = context.condition.name
        counts = [measurement.excluded for measurement in measurements]
        counts += [movie.excluded for movie in unpaired if movie.condition == name]
        for reason, n_tracks in sum(counts, Counter()).most_common():
            rows.append((name, reason, int(n_tracks), min_points(context.plan)))
    return pd.DataFrame(rows, columns=["condition", "reason", "n_tracks", "min_points"])


def _condition_table(
    contexts: list[Context], exclusions: pd.DataFrame, unpaired: list[Movie]
) -> pd.DataFrame:
    """Return the pooled answer for each condition, with what was measured and from which data."""
    n_excluded = exclusions.groupby("condition")["n_tracks"].sum()
    parts = {}
    for context in contexts:
        condition = context.condition
        plan = context.plan
        set_aside = [movie for movie in unpaired if movie.condition == condition.name]
        n_given = sum(movie.n_given for movie in condition.movies + set_aside)
        drifts = [movie.tracks.drift for movie in condition.pooled_movies]
        drift_speeds = [drift.speed for drift in drifts if drift is not None]
        n_tracks = sum(len(movie.tracks) for movie in condition.movies)

        parts[condition.name] = condition.tables["conditions"].assign(
            n_given=n_given,
            n_used=n_given - n_excluded.get(condition.name, 0),
            n_pairs=n_tracks if context.options.pairs else 0,
            kind=plan.kind,
            alpha_model=plan.alpha_model,
            msd_model=plan.msd_model,
            parameter_model=plan.parameter_model,
            is_liquid=plan.is_liquid,
            n_drift_movies=len(drift_speeds),
            drift_speed=np.mean(drift_speeds) if drift_speeds else np.nan,
            drift_unit=condition.tracks.calibration.unit("{space}/{time}"),
            exposure_given=np.nan if condition.exposure is None else condition.exposure,
        )
    return _stack_by_condition(parts)


def _level_table(replicates: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """Count the members of each level, such as days and cells, among the movies measured."""
    rows = []
    for condition, all_labels in replicates.groupby("condition", sort=False)["labels"]:
        for depth, level in enumerate(levels):
            members = {labels[: depth + 1] for labels in all_labels if labels[depth]}
            if members:
                rows.append((condition, level, len(members)))
    return pd.DataFrame(rows, columns=["condition", "level", "n"])


def _run_table(measured: list[list[Measurement]]) -> pd.DataFrame:
    columns = ["condition", "film", "speed", "run_length", "length_unit", "time_unit"]
    parts = []
    for measurements in measured:
        for measurement in measurements:
            movie = measurement.movie
            if len(measurement.runs):
                runs = measurement.runs.assign(
                    condition=movie.condition,
                    film=movie.name,
                    length_unit=movie.tracks.calibration.space,
                    time_unit=movie.tracks.calibration.time,
                )
                parts.append(runs[columns])
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def _finding_table(
    contexts: list[Context],
    replicates: pd.DataFrame,
    samples: tables.Samples,
    input_findings: list[Finding],
    pooled_findings: dict[str, list[Finding]],
    unpaired: list[Movie],
) -> pd.DataFrame:
    """Return every finding, with the condition and the movie that it is about, or "" for all."""
    located = [("", "", finding) for finding in input_findings]

    shown = replicates[replicates["shown"]].drop_duplicates(["quantity", "unit", "at"])
    msd_units = replicates.loc[replicates["quantity"] == "mobility", "unit"]
    if shown["quantity"].duplicated().any() or msd_units.nunique() > 1:
        located.append(("", "", Finding("units_differ")))

    n_measured = replicates.groupby("condition")["film"].nunique()
    for context in contexts:
        condition = context.condition
        name = condition.name
        findings = _condition_findings(context, samples.get(name, {}), n_measured.get(name, 0))
        findings += pooled_findings.get(name, [])
        located += [(name, "", finding) for finding in findings]
        for movie in condition.movies:
            located += [(name, movie.name, finding) for finding in movie.tracks.findings]
    located += [(movie.condition, movie.name, Finding("no_pairs")) for movie in unpaired]

    rows = [(name, movie, finding.code, str(finding)) for name, movie, finding in located]
    return pd.DataFrame(rows, columns=["condition", "film", "code", "text"])


def _condition_findings(
    context: Context, samples: dict[tables.Quantity, tables.Sample], n_measured: int
) -> list[Finding]:
    """Return the findings about a condition as a whole, with the movies that its means lack."""
    findings = list(context.condition.findings)
    if context.plan.kind in MODEL_FREE_KINDS:  # these use the tracks that the pooled fit left out
        findings = [finding for finding in findings if finding.code != "left_out"]

    n_movies = len(context.condition.movies)
    if n_movies > 1 and n_measured < n_movies:
        findings.append(Finding("few_steps", {"count": n_movies - n_measured, "total": n_movies}))
    for quantity, sample in samples.items():
        if sample.shown and sample.movies and sample.n_bounded:
            values = {"count": sample.n_bounded, "total": n_movies, "what": in_words(quantity.name)}
            findings.append(Finding("only_bounds", values))
    if context.options.residence and context.control is None:
        findings.append(Finding("no_bleaching_control"))
    return findings


def _stack(conditions: list[Condition], name: str) -> pd.DataFrame:
    return _stack_by_condition({condition.name: condition.tables[name] for condition in conditions})


def _stack_by_condition(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the conditions' tables, with the condition's name as the first column."""
    stacked = pd.concat(parts, names=["condition"])
    return stacked.reset_index(level=0).reset_index(drop=True)


def _as_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    is_known = table.notna() & ~table.isin([np.inf, -np.inf])
    return table.astype(object).where(is_known, None).to_dict("records")
