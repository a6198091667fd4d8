"""The facts about an experiment that the templates put into sentences.

Only the rows of ``means`` and ``comparisons`` that are marked ``shown`` become amounts, so that a
quantity has one value and one interval wherever it is quoted. The pooled fits supply the choice of
model and the localisation error, and none of the values in the main table.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from anodiff.choose.result import CAMERA_BIAS, Verdict
from anodiff.report.condition import Condition
from anodiff.report.results import Results
from anodiff.report.text.amounts import (
    WORDING,
    Amount,
    Change,
    Row,
    Units,
    estimate_in_words,
    range_in_words,
    readable_units,
)
from anodiff.report.text.language import counted, listed, quoted
from anodiff.tracks.findings import percent

Item = TypeVar("Item")

# Crawling cells are described in minutes if their frames are at least this many seconds apart.
MIN_INTERVAL_FOR_MINUTES = 10
# A sentence names at most this many conditions or movies. More are only counted.
MAX_NAMED = 4

# These findings can change the answer, so they stand beside it. The rest go to the end.
CAUTIONS = {
    "unreadable",
    "unused_column",
    "units_differ",
    "same_film",
    "cleaning_matters",
    "pixel_locking",
    "search_radius",
    "moves_together",
    "camera_lag",
    "misfit",
    "not_converged",
    "only_bounds",
    "focal_depth_unused",
}
# The templates say these things in their own words, and nothing should be said twice.
_SAID_BY_TEMPLATES = {
    "left_out",
    "not_selected",
    "few_steps",
    "too_few_steps",
    "no_pairs",
    "close_rivals",
    "dt_in_doubt",
    "no_bleaching_control",
}
# Residence times and moduli assume no model of the motion, so doubts about one do not concern them.
MODEL_FREE_KINDS = ("residence", "beads")
_ABOUT_THE_MODEL = {"misfit", "not_converged", "mixed_exponents", "not_plain_fbm", "spread_only"}
# These findings would mislead in one kind of report, whose template says what holds instead: the
# paths of cells are measured with their drift, and no dwell times are listed for molecules.
_SAID_FOR_KIND = {("cells", "drift"), ("molecules", "long_dwell")}
# The option that turns off the cleaning which a finding reports.
_OPTION_TO_KEEP = {"drift": "--keep-drift", "jumps": "--keep-jumps"}

# What to call the levels of replication that come from the layout of the files.
_LEVEL_NOUNS = {"file": "movie", "folder": "replicate", "subfolder": "sub-replicate"}
_NAMED_FOLDER = re.compile(r"(day|cell|animal|mouse|dish|well|sample|experiment)[\W_]*\d+")
_DATE = re.compile(r"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d")


class Note(NamedTuple):
    """A finding, with the movies or conditions that it concerns ("" for all of them)."""

    where: str
    text: str


class ConditionFacts:
    """What is known of one condition.

    Attributes
    ----------
    row : mapping
        Its row of the table ``conditions``.
    amounts : list of Amount
        Its means, in the order in which to show them.
    measured : dict
        The same by quantity, with None for every quantity that this condition does not have.
    levels : list of (int, str)
        The number and the name of its replicates at each level, outermost first.
    """

    def __init__(self, condition: Condition, experiment: "Experiment") -> None:
        self.name = condition.name
        self.fit = condition.fit
        self.identification = condition.identification
        self.dim = condition.tracks.positions.shape[1]
        (self.row,) = experiment.rows("conditions", self.name)
        self.kind = self.row["kind"]

        self.amounts = []
        self.measured: dict[str, Amount | None] = dict.fromkeys(WORDING)
        for mean in experiment.rows("means", self.name):
            source = counted(mean["n_replicates"], experiment.noun(mean["level"]))
            if mean["n_films"] == 1:
                source = "one movie"
            amount = Amount(mean, experiment.units, source)
            self.amounts.append(amount)
            self.measured[mean["quantity"]] = self.measured[mean["quantity"]] or amount

        levels = experiment.rows("levels", self.name)
        self.levels = [(level["n"], experiment.noun(level["level"])) for level in levels]
        self.codes = {finding["code"] for finding in experiment.rows("findings", self.name)}
        self.residence = next(iter(experiment.rows("residence", self.name)), None)

    @property
    def replicates(self) -> str:
        """The replicates that were measured, such as "3 days, 9 movies"."""
        parts = []
        for count, noun in self.levels:
            if count > 1:
                parts.append(counted(count, noun))
        return ", ".join(parts) or counted(1 if self.levels else self.row["n_films"], "movie")

    @property
    def data_used(self) -> str:
        """Text such as "3 days, 9 movies, 219 of 231 tracks"."""
        n_used, n_given = self.row["n_used"], self.row["n_given"]
        tracks = counted(n_given, "track")
        if n_used < n_given:
            tracks = f"{n_used:,} of {tracks}"
        elif n_given > 1:
            tracks = f"all {tracks}"
        if self.row["n_pairs"]:
            tracks += f" ({counted(self.row['n_pairs'], 'pair')})"
        return f"{self.replicates}, {tracks}"

    @property
    def answer(self) -> str:
        """Whether the motion is anomalous, as a word that the quoted α does not contradict.

        It is "subdiffusive", "superdiffusive", "undecided", "normal", "near normal" or "ordinary".
        The last means a motion that is neither anomalous nor free diffusion, such as confinement.
        """
        verdict = self.identification.verdict
        if self.identification.anomalous is not False:
            return str(verdict)

        alpha = self.measured["alpha"]
        is_free = self.identification.motion in ("brownian", "fbm", "undecided")
        if not is_free or verdict == Verdict.NO_SINGLE_EXPONENT:
            return "ordinary"
        if alpha is None:
            return "normal" if verdict == Verdict.BROWNIAN else "near normal"
        if alpha.low <= 1 <= alpha.high:
            return "normal"
        if verdict == Verdict.CLOSE_TO_NORMAL or abs(alpha.value - 1) <= CAMERA_BIAS:
            return "near normal"
        return "ordinary"

    @property
    def alpha_may_be_one(self) -> bool:
        alpha = self.measured["alpha"]
        return alpha is not None and alpha.low <= 1 <= alpha.high

    @property
    def has_directional_bias(self) -> bool:
        bias = self.measured["directional_bias"]
        return bias is not None and bias.low > 0

    @property
    def state_names(self) -> list[str]:
        if self.fit.states is None:
            return []
        names = self.fit.states.states["name"]
        if self.kind == "motors":  # a motor is bound while it runs, too
            names = names.replace("bound", "paused")
        return names.tolist()

    @property
    def localisation_error(self) -> str:
        """The pooled fit's localisation error: only a range if the exposure is unknown, or ""."""
        if "noise" not in self.fit.parameters.index:
            return ""
        value, low, high, unit = self.fit.parameters.loc["noise"][["value", "low", "high", "unit"]]
        write = estimate_in_words if self.fit.camera_known else range_in_words
        return write(value, low, high, readable_units(unit))

    @property
    def bleaching_time(self) -> str:
        """The mean lifetime of the bleaching control's tracks, with its interval."""
        assert self.residence is not None
        value, low, high = (self.residence[f"bleaching_time{end}"] for end in ("", "_low", "_high"))
        _, unit = Units().convert(self.residence["unit"])
        return estimate_in_words(value, low, high, unit)

    @property
    def bound_state_moves(self) -> bool:
        if self.fit.states is None:
            return False
        states = self.fit.states.states
        return bool((states.loc[states["name"] == "bound", "kind"] != "immobile").any())


@dataclass(frozen=True)
class Group:
    """Conditions with the same kind of result, which one paragraph can describe together.

    `where` opens that paragraph: "In both conditions,", "In a and b,", or "" for a lone condition.
    """

    conditions: list[ConditionFacts]
    where: str

    @property
    def first(self) -> ConditionFacts:
        return self.conditions[0]

    @property
    def p_anomalous(self) -> str:
        return _percent_range([each.identification.p_anomalous for each in self.conditions])

    def probability(self, motion: str) -> str:
        probabilities = [each.identification.probabilities[motion] for each in self.conditions]
        return _percent_range(probabilities)


@dataclass(frozen=True)
class Pair:
    """Two conditions, and the change in each quantity from the first to the second."""

    first: ConditionFacts
    second: ConditionFacts
    changes: list[Change]

    @property
    def differences(self) -> list[str]:
        """What the second condition shows, in each quantity that differs significantly."""
        return [self._direction(change) for change in self.changes if change.differs]

    @property
    def unchanged(self) -> list[str]:
        return [change.name for change in self.changes if not change.differs]

    @property
    def is_of_single_movies(self) -> bool:
        return all(change.row["test"] == "films only" for change in self.changes)

    def _direction(self, change: Change) -> str:
        answer = self.first.answer
        if change.row["quantity"] != "alpha" or answer != self.second.answer:
            return change.direction
        if answer not in ("subdiffusive", "superdiffusive"):
            return change.direction

        is_further_from_one = change.is_increase == (answer == "superdiffusive")
        degree = "stronger" if is_further_from_one else "weaker"
        noun = "subdiffusion" if answer == "subdiffusive" else "superdiffusion"
        return f"{degree} {noun} (a {'higher' if change.is_increase else 'lower'} α)"


class Experiment:
    """What is known of the whole experiment. This is the templates' ``experiment``."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.options = results.options
        self.time_scale = results.time_scale
        self.version = version("anodiff")
        self.units = choose_units(results)
        self._records: dict[str, list[Row]] = {}
        self._nouns = level_nouns(results)

        self.conditions = [ConditionFacts(each, self) for each in results.conditions]
        self.usable = [each for each in self.conditions if each.amounts]
        self.unusable = [each for each in self.conditions if not each.amounts]
        self.amounts = [amount for each in self.usable for amount in each.amounts]
        self.kinds = group_by(self.usable, lambda each: each.kind)
        self.n_movies = sum(each.row["n_films"] for each in self.conditions)
        self.n_given = sum(each.row["n_given"] for each in self.conditions)
        self.n_left_out = self.n_given - sum(each.row["n_used"] for each in self.conditions)

        self.changes = [Change(row, self.units) for row in self.rows("comparisons")]
        by_name = {each.name: each for each in self.conditions}
        by_pair = group_by(self.changes, lambda change: (change.row["first"], change.row["second"]))
        self.pairs = []
        for (first, second), changes in by_pair.items():
            self.pairs.append(Pair(by_name[first], by_name[second], changes))

    def rows(self, table: str, condition: str | None = None) -> list[Row]:
        """Return a table's rows, or one condition's, without those that are not to be shown."""
        if table not in self._records:
            records = self.results.tables[table].to_dict("records")
            self._records[table] = [row for row in records if row.get("shown", True)]
        return [row for row in self._records[table] if condition in (None, row.get("condition"))]

    def noun(self, level: str) -> str:
        """Return what to call a replicate at this level, such as "day" or "movie"."""
        return self._nouns.get(level, level)

    def has(self, *quantities: str) -> bool:
        """Tell whether any condition has any of these quantities."""
        return any(amount.row["quantity"] in quantities for amount in self.amounts)

    def values(self, column: str) -> list[Any]:
        """Return the distinct values in a column of the table ``conditions``."""
        return distinct(each.row[column] for each in self.conditions)

    @property
    def quotes_fits(self) -> bool:
        """Whether any quoted value comes from a fit, as opposed to the paths as recorded."""
        are_all_cells = set(self.kinds) == {"cells"}
        return not are_all_cells or self.has("persistence_time", "effective_diffusivity")

    @property
    def has_stated_exposures(self) -> bool:
        """Whether any movie has a known exposure, as from a sample sheet."""
        movies = [movie for each in self.results.conditions for movie in each.movies]
        return any(movie.exposure is not None for movie in movies)

    @property
    def groups(self) -> list[Group]:
        """The usable conditions, grouped by all that their paragraph of explanation says."""
        alike = group_by(self.usable, _story_of).values()
        return [Group(conditions, self._where(conditions)) for conditions in alike]

    @property
    def reference_pairs(self) -> list[Pair]:
        """The comparisons with the first condition that has any, which is usually the control."""
        return [pair for pair in self.pairs if pair.first is self.pairs[0].first]

    @property
    def differing_from_reference(self) -> list[list[Pair]]:
        """The reference pairs that differ, in groups that differ in the same way."""
        differing = [pair for pair in self.reference_pairs if pair.differences]
        return list(group_by(differing, lambda pair: tuple(pair.differences)).values())

    @property
    def replicate_nouns(self) -> list[str]:
        """What the means were taken over, such as ["day"]. It is empty with no replicates."""
        rows = [amount.row for amount in self.amounts if amount.row["n_replicates"] > 1]
        return distinct(self.noun(row["level"]) for row in rows)

    @property
    def sample_sizes(self) -> str:
        """The number of replicates, such as "3 per condition" or "3 for a and 4 for b"."""
        sizes = {}
        for condition in self.usable:
            sizes[condition.name] = max(each.row["n_replicates"] for each in condition.amounts)
        if len(set(sizes.values())) > 1:
            return listed(f"{size} for {quoted(name)}" for name, size in sizes.items())
        size = max(sizes.values())
        return f"{size} per condition" if len(sizes) > 1 else str(size)

    @property
    def unreplicated(self) -> list[str]:
        """The names of the conditions in which only one movie was measured."""
        names = []
        for condition in self.usable:
            if all(amount.row["n_films"] == 1 for amount in condition.amounts):
                names.append(quoted(condition.name))
        return names

    @property
    def has_merged_movies(self) -> bool:
        """Whether some file holds several movies, which were analysed as one."""
        for condition in self.results.conditions:
            for movie in condition.movies:
                numbers = movie.tracks.movies
                if numbers is not None and len(np.unique(numbers)) > 1:
                    return True
        return False

    @property
    def has_nested_replicates(self) -> bool:
        return any(1 < each.row["n_replicates"] < each.row["n_films"] for each in self.amounts)

    @property
    def geometric_quantities(self) -> list[str]:
        """The names of the quantities whose means were taken on a logarithmic scale."""
        names = []
        for amount in self.amounts:
            if amount.row["geometric"] and amount.row["n_replicates"] > 1 and not amount.is_bound:
                names.append(WORDING[amount.row["quantity"]].name)
        return distinct(names)

    @property
    def tests(self) -> list[str]:
        return distinct(change.row["test_name"] for change in self.changes)

    @property
    def limits_of_design(self) -> list[str]:
        """The comparisons' notes, such as that there is only one day, in the report's nouns."""
        counts = Counter(change.row["note"] for change in self.changes if change.row["note"])
        notes = []
        for note, count in counts.items():
            text = re.sub(r"\w+", lambda word: self.noun(word[0]), note)
            if count < len(self.changes):
                text = f"Some of the comparisons have a limitation. {text}"
            notes.append(text)
        return notes

    @property
    def paired_by(self) -> list[str]:
        """The replicates that any paired test matched between conditions, such as ["day"]."""
        rows = [change.row for change in self.changes if change.row["test"] == "paired"]
        return distinct(self.noun(row["level"]) for row in rows)

    @property
    def exclusions(self) -> list[Row]:
        """The number of tracks left out for each reason in all conditions, the commonest first."""
        counts: Counter[tuple[str, int]] = Counter()
        for row in self.rows("exclusions"):
            min_points = row["min_points"] if row["reason"] == "too_short" else 0
            counts[row["reason"], min_points] += row["n_tracks"]

        rows: list[Row] = []
        for (reason, min_points), count in counts.most_common():
            if count:
                rows.append({"reason": reason, "min_points": min_points, "count": count})
        return rows

    @property
    def frame_intervals(self) -> list[str]:
        """The time between frames, with the conditions that have it if they differ."""
        timed = [each for each in self.conditions if each.row["time_unit"] != "frame"]
        by_interval = group_by(
            timed, lambda each: self.units.setting(each.row["dt"], each.row["time_unit"])
        )
        if len(by_interval) == 1 and len(timed) == len(self.conditions):
            return list(by_interval)
        return [f"{interval} in {names_of(alike)}" for interval, alike in by_interval.items()]

    @property
    def pixel_sizes(self) -> list[float]:
        return distinct(size for each in self.conditions for size in each.row["pixel_sizes"])

    @property
    def drift(self) -> dict[str, Any] | None:
        """The number of movies from which a drift was subtracted, and its mean speed in them."""
        rows = [each.row for each in self.conditions if each.row["n_drift_movies"]]
        if not rows:
            return None
        factor, unit = self.units.convert(rows[0]["drift_unit"])
        comparable = [row for row in rows if row["drift_unit"] == rows[0]["drift_unit"]]
        speeds = [row["drift_speed"] * factor for row in comparable]
        speed = np.average(speeds, weights=[row["n_drift_movies"] for row in comparable])
        n_movies = sum(row["n_drift_movies"] for row in rows)
        return {"n_movies": n_movies, "speed": speed, "unit": unit}

    def n_movies_with(self, *codes: str) -> int:
        """Count the movies that have a finding with any of these codes."""
        rows = [row for row in self.rows("findings") if row["code"] in codes]
        return len({(row["condition"], row["film"]) for row in rows})

    @property
    def cautions(self) -> list[Note]:
        """The findings that qualify the answer. Many of one kind are given by an example."""
        findings = [row for row in self._findings() if row["code"] in CAUTIONS]
        notes = []
        for alike in group_by(findings, lambda row: row["code"]).values():
            by_text = group_by(alike, lambda row: row["text"])
            if len(by_text) <= 2 or not alike[0]["condition"]:
                notes += [self._note(rows) for rows in by_text.values()]
            else:
                example = self._note(alike[:1])
                where = f"{example.where}, and similarly in {len(alike) - 1} others"
                notes.append(Note(where, example.text))
        return notes

    @property
    def notes(self) -> list[Note]:
        """The findings that are not already given in full beside the answer."""
        cautions = self.cautions
        by_text = group_by(self._findings(), lambda row: row["text"])
        notes = [self._note(rows) for rows in by_text.values()]
        return [note for note in notes if note not in cautions]

    def without_folders(self, text: str) -> str:
        """Shorten absolute paths to file names: a page that is sent on must not show them."""
        for record in self.results.inputs:
            path = record["file"]
            if path and path in text and Path(path).is_absolute():
                text = text.replace(path, Path(path).name)
        return text

    def _findings(self) -> list[Row]:
        omitted = _SAID_BY_TEMPLATES
        if self.conditions[0].kind in MODEL_FREE_KINDS:
            omitted = omitted | _ABOUT_THE_MODEL
        kinds = {each.name: each.kind for each in self.usable}

        rows = []
        for row in self.rows("findings"):
            is_said = (kinds.get(row["condition"]), row["code"]) in _SAID_FOR_KIND
            if row["code"] not in omitted and not is_said:
                rows.append(row)
        return rows

    def _note(self, rows: list[Row]) -> Note:
        """Make one note from findings that have the same text."""
        places = distinct(self._place(row) for row in rows)
        n_possible = self.n_movies if rows[0]["film"] else len(self.conditions)
        if len(places) == n_possible:
            where = ""
        elif len(places) <= MAX_NAMED:
            where = listed(places)
        else:
            where = counted(len(places), "movie" if rows[0]["film"] else "condition")
        text = readable_units(self.without_folders(rows[0]["text"]))
        if rows[0]["code"] in _OPTION_TO_KEEP:
            text += f" The option for that is {_OPTION_TO_KEEP[rows[0]['code']]}."
        return Note(self.without_folders(where), text)

    def _place(self, finding: Row) -> str:
        condition, movie = finding["condition"], finding["film"]
        if not movie or self.n_movies == len(self.conditions):
            return condition
        return movie if len(self.conditions) == 1 else f"{movie} of {condition}"

    def _where(self, conditions: list[ConditionFacts]) -> str:
        if len(self.conditions) == 1:
            return ""
        if len(conditions) < len(self.conditions):
            return f"In {names_of(conditions)},"
        return "In both conditions," if len(conditions) == 2 else "In all conditions,"


def choose_units(results: Results) -> Units:
    """Use minutes for crawling cells, if they were imaged slowly."""
    conditions = results.tables["conditions"]
    are_cells = (conditions["kind"] == "cells") & (conditions["time_unit"] == "s")
    are_slow = conditions["dt"] >= MIN_INTERVAL_FOR_MINUTES
    return Units(in_minutes=bool((are_cells & are_slow).all()))


def level_nouns(results: Results) -> dict[str, str]:
    """Name the levels that come from files. Folders named "day1" or by date are called days."""
    movies = [movie for condition in results.conditions for movie in condition.movies]
    nouns = dict(_LEVEL_NOUNS)
    for level in ("folder", "subfolder"):
        labels = {str(movie.labels[level]).lower() for movie in movies if movie.labels.get(level)}
        meanings = {_meaning_of_folder(label) for label in labels}
        if len(meanings) == 1:
            nouns[level] = meanings.pop() or nouns[level]
    return nouns


def _meaning_of_folder(label: str) -> str:
    if _DATE.fullmatch(label):
        return "day"
    match = _NAMED_FOLDER.fullmatch(label)
    return match[1] if match else ""


def _story_of(condition: ConditionFacts) -> Hashable:
    """Return all that the templates' explanations ask of a condition, but for probabilities."""
    determined = [each.row["quantity"] for each in condition.amounts if not each.is_bound]
    if condition.kind in MODEL_FREE_KINDS:
        return condition.kind, condition.row["is_liquid"], tuple(determined)
    if condition.kind == "cells":
        return condition.kind, condition.has_directional_bias, tuple(determined)

    identification = condition.identification
    is_open = identification.motion == "undecided"
    return (
        condition.kind,
        tuple(determined),
        condition.answer,
        condition.alpha_may_be_one,
        identification.motion,
        tuple(identification.leading_motions) if is_open else (),
        condition.fit.motion,
        condition.fit.outcome,
        tuple(condition.state_names),
        condition.bound_state_moves,
    )


def _percent_range(probabilities: list[float]) -> str:
    lowest = percent(min(probabilities))
    highest = percent(max(probabilities))
    if lowest == highest:
        return lowest
    if highest.startswith("over"):
        return f"{lowest} or more"
    if lowest.startswith("under"):
        return f"{highest} or less"
    return f"{lowest.removesuffix(' %')}–{highest}"


def names_of(conditions: list[ConditionFacts]) -> str:
    """List the conditions' names, or the first few if there are many."""
    names = [quoted(each.name) for each in conditions]
    if len(names) > MAX_NAMED:
        names = [*names[: MAX_NAMED - 1], f"{len(names) - MAX_NAMED + 1} other conditions"]
    return listed(names)


def distinct(items: Iterable[Item]) -> list[Item]:
    """Drop repeats, and keep the order."""
    return list(dict.fromkeys(items))


def group_by(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    """Group the items that have the same key, and keep their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
