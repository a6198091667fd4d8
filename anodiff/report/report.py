"""The result of `analyze`: tables, a summary in words, figures and a report."""

import json
import textwrap
from base64 import b64encode
from collections import defaultdict
from functools import partial
from importlib.metadata import version
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from anodiff.models.motions import NAMES
from anodiff.report import output, tables
from anodiff.report.condition import Condition
from anodiff.report.quantities import PATHS, in_words, label, measure
from anodiff.tracks.findings import Finding, interval_text, percent
from anodiff.tracks.units import as_printed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from anodiff.report.figure import Figures

FORMAT_VERSION = 1
Records = list[dict[Any, Any]]


class Analysis:
    """What `analyze` found. Printing it gives the summary in words.

    Attributes
    ----------
    identified, fitted : dict
        For each condition, with its films together: the result of `identify`; and that of
        `fit_motion`, for the motion that was named or else for the likeliest.
    conditions, msd, parameters, scales : DataFrame
        The answer, with the columns of `pool_fbm`; the rows of `corrected_msd`; the fit's
        parameters; and the rows of `exponent_by_scale`. Their intervals hold for these films, not
        for another day's.
    replicates, means : DataFrame
        The quantities that are compared: in each film, and as each condition's mean.
    comparisons, differences : DataFrame
        The second condition against the first, with a row per quantity or per pair. The intervals
        hold all together, at 95 %. ``diffusivity_ratio`` compares the MSDs at one stated lag.
    path_means, path_comparisons : DataFrame
        The same for the measures of `path_measures`, kept apart since they include the noise.
    tracks : DataFrame
        A row per track, with the columns of `fit_fbm`, `classify`, `path_measures` and your table.
        The classifier's exponent and note are ``model_alpha`` and ``model_note``.
    findings : DataFrame
        What was cleaned or left out, and every doubt, with its code.

    Examples
    --------
    >>> analysis = anodiff.analyze({"gel": anodiff.simulate("fbm", 0.5, 20, n_tracks=200, rng=0)})
    >>> "it is subdiffusive" in str(analysis)
    True
    """

    def __init__(self, conditions: list[Condition], inputs: Records, options: dict) -> None:
        self._conditions, self._inputs, self._options = conditions, inputs, options
        self.identified = {c.name: c.found for c in conditions}
        self.fitted, self.msd = {c.name: c.fit for c in conditions}, self._stack("msd")
        self.conditions, self.parameters = self._stack("conditions"), self._stack("parameters")
        self.scales, self.tracks = self._stack("scales"), self._stack("tracks")
        measured, levels, self._scale = measure(conditions, options)
        of_paths, names = measured["quantity"].isin(PATHS), [*self.identified]
        self.replicates = measured[~of_paths].reset_index(drop=True)
        self._groups, paths = map(tables.as_groups, (self.replicates, measured[of_paths]))
        self.means, self.path_means = tables.means(self._groups), tables.means(paths)
        self.comparisons, self.differences = tables.compare(self._groups, names, levels)
        self.path_comparisons = tables.compare(paths, names, levels)[0]
        found = [("", "", Finding("unreadable", record)) for record in inputs if "why" in record]
        if self.replicates.query("quantity == 'mobility'")["unit"].nunique() > 1:
            found.append(("", "", Finding("units_differ")))
        n_measured = self.replicates.groupby("condition")["film"].nunique()
        for c in conditions:
            if (total := len(c.films)) > 1 and (n_few := total - n_measured.get(c.name, 0)):
                found.append((c.name, "", Finding("few_steps", {"count": n_few, "total": total})))
            found += [(c.name, "", finding) for finding in c.findings]
            found += [(c.name, film.name, f) for film in c.films for f in film.tracks.findings]
        rows = [(name, film, finding.code, str(finding)) for name, film, finding in found]
        self.findings = pd.DataFrame(rows, columns=["condition", "film", "code", "text"])

    def __repr__(self) -> str:
        return _render("summary.txt", self._results())

    def figure(self) -> "Figure":
        """Draw the longest tracks, the replicates, and the MSD and the steps with their fit."""
        return self._figures().summary()

    def save(self, folder: str | PathLike[str]) -> None:
        """Write ``report.html``, ``results.json``, ``tracks.csv``, ``summary.png`` and the figures.

        Only earlier results that nobody has changed are replaced: any other file is an error.
        """
        figures, results = self._figures(), self._results()
        files, drawings = figures.render()
        images = {k: [b64encode(svg.encode()).decode() for svg in v] for k, v in drawings.items()}
        files |= {f"figures/{name}.csv": output.as_csv(t) for name, t in figures.tables.items()}
        files[output.REPORT] = _render("report.html", results | {"images": images}).encode()
        files[output.NUMBERS] = json.dumps(results, indent=1, default=_plain).encode()
        files[output.TABLE] = output.as_csv(self.tracks)
        output.write_together(Path(folder).expanduser(), files)

    def _figures(self) -> "Figures":
        from anodiff.report.curves import numbers
        from anodiff.report.figure import Figures

        return Figures(numbers(self._conditions, self._groups, self.means), self.fitted)

    def _stack(self, name: str) -> pd.DataFrame:
        parts = {c.name: c.tables[name] for c in self._conditions}
        return pd.concat(parts, names=["condition"]).reset_index(0).reset_index(drop=True)

    def _results(self) -> dict[str, Any]:
        """Return the content of ``results.json``, from which all words are made."""
        public = {k: v for k, v in vars(self).items() if isinstance(v, pd.DataFrame)}
        public |= {name: self._stack(name) for name in ("fits", "candidates", "states", "rates")}
        return {
            "format_version": FORMAT_VERSION,
            "anodiff_version": version("anodiff"),
            "options": self._options,
            "inputs": self._inputs,
            "time_scale": self._scale._asdict(),
            **{name: _records(table) for name, table in public.items() if name != "tracks"},
        }


def _records(table: pd.DataFrame) -> Records:
    known = table.notna() & ~table.isin([np.inf, -np.inf])  # JSON has neither
    return table.astype(object).where(known, None).to_dict("records")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _render(template: str, results: dict[str, Any]) -> str:
    loader, escape = PackageLoader("anodiff.report", "."), template.endswith(".html")
    environment = Environment(
        loader=loader, autoescape=escape, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["local"] = partial(_without_folders, results["inputs"])
    environment.filters |= {"grouped": _grouped, "wrapped": _wrapped, "as_printed": as_printed}
    environment.filters |= {"percent": percent, "in_words": in_words, "label": label}
    environment.globals |= {"interval_text": interval_text, "NAMES": NAMES}
    return environment.get_template(template).render(results)


def _without_folders(inputs: Records, text: str) -> str:
    """A page that is sent on must not show where its author keeps the files."""
    for record in inputs:
        if record["file"] and record["file"] in text and Path(record["file"]).is_absolute():
            text = text.replace(record["file"], Path(record["file"]).name)
    return text


def _grouped(records: Records, *keys: str) -> dict[Any, Records]:
    groups = defaultdict(list)
    for record in records:
        groups[itemgetter(*keys)(record)].append(record)
    return groups


def _wrapped(text: str, head: str) -> str:
    first, later = (f"  {head:<11} ", " " * 14) if head else ("", " " * 4)
    return textwrap.fill(text, 80, initial_indent=first, subsequent_indent=later)
