"""The result of `analyze`: tables, a summary in words, figures and a report."""

import json
import textwrap
from base64 import b64encode
from collections import defaultdict
from functools import partial
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader

from anodiff.models.motions import NAMES
from anodiff.report import output
from anodiff.report.quantities import in_words
from anodiff.report.results import Results
from anodiff.tracks.findings import interval_text, percent
from anodiff.tracks.units import as_printed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from anodiff.report.figure import Figures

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
    >>> "is subdiffusive" in str(analysis)
    True
    """

    def __init__(self, results: Results) -> None:
        self._numbers = results
        self.identified = {each.name: each.identification for each in results.conditions}
        self.fitted = {each.name: each.fit for each in results.conditions}
        self.tracks = results.tracks

        tables = results.tables
        self.conditions = tables["conditions"]
        self.exclusions = tables["exclusions"]
        self.msd = tables["msd"]
        self.parameters = tables["parameters"]
        self.scales = tables["scales"]
        self.replicates = tables["replicates"]
        self.means = tables["means"]
        self.comparisons = tables["comparisons"]
        self.differences = tables["differences"]
        self.path_means = tables["path_means"]
        self.path_comparisons = tables["path_comparisons"]
        self.survival = tables["survival"]
        self.moduli = tables["moduli"]
        self.findings = tables["findings"]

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

        return Figures(numbers(self._numbers), self.fitted)

    def _results(self) -> dict[str, Any]:
        """Return the content of ``results.json``, from which all words are made."""
        return self._numbers.as_dict()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _render(template: str, results: dict[str, Any]) -> str:
    loader, escape = PackageLoader("anodiff.report", "."), template.endswith(".html")
    environment = Environment(
        loader=loader, autoescape=escape, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["local"] = partial(_without_folders, results["inputs"])
    environment.filters |= {"grouped": _grouped, "wrapped": _wrapped, "as_printed": as_printed}
    environment.filters |= {"percent": percent, "in_words": in_words, "label": _label}
    environment.globals |= {"interval_text": interval_text, "NAMES": NAMES}
    return environment.get_template(template).render(results)


def _without_folders(inputs: Records, text: str) -> str:
    """A page that is sent on must not show where its author keeps the files."""
    for record in inputs:
        if record["file"] and record["file"] in text and Path(record["file"]).is_absolute():
            text = text.replace(record["file"], Path(record["file"]).name)
    return text


def _label(name: str) -> str:
    return name.replace("_", " ")


def _grouped(records: Records, *keys: str) -> dict[Any, Records]:
    groups = defaultdict(list)
    for record in records:
        groups[itemgetter(*keys)(record)].append(record)
    return groups


def _wrapped(text: str, head: str) -> str:
    first, later = (f"  {head:<11} ", " " * 14) if head else ("", " " * 4)
    return textwrap.fill(text, 80, initial_indent=first, subsequent_indent=later)
