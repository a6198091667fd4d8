"""`Analysis`, the result of `analyze`: its tables, its summary in words, and its files."""

import json
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anodiff.report import output
from anodiff.report.results import Results
from anodiff.report.text.render import render_page, render_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Analysis:
    """What `analyze` found. Printing it gives the summary that the report starts with.

    The values to quote are the rows of `means` and `comparisons` in which ``shown`` is true. All
    intervals are 95 % confidence intervals.

    Attributes
    ----------
    means : DataFrame
        The mean of each quantity in each condition, with its interval between replicates. With one
        movie, the interval is that of the fit.
    replicates : DataFrame
        The same quantities in each movie.
    comparisons : DataFrame
        The second condition against the first, with a row for each pair and quantity. The p values
        and the intervals have Bonferroni's correction.
    differences : DataFrame
        The comparisons with one row for each pair. ``diffusivity_ratio`` is the ratio of the MSDs
        at one lag.
    exclusions : DataFrame
        The number of tracks that each condition left out, for each reason.
    survival, moduli : DataFrame
        The survival curves, with `residence`, and the moduli against frequency, with `bead_radius`.
        Otherwise they are empty.
    path_means, path_comparisons : DataFrame
        Means and comparisons of the measures of `path_measures`, which include localisation error.
    identified, fitted : dict
        For the pooled movies of each condition, the result of `identify`, and the result of
        `fit_motion` for the motion that was named or else for the most probable one.
    conditions, msd, parameters, scales : DataFrame
        More results for the pooled movies: a row for each condition, with the columns of
        `pool_fbm`; the rows of `corrected_msd`; the parameters of the fit; and the rows of
        `exponent_by_scale`. Their intervals do not include the variation between replicates.
    tracks : DataFrame
        A row for each track, with the columns of `fit_fbm`, `classify`, `path_measures` and your
        own table. The chosen model's exponent and note are ``model_alpha`` and ``model_note``.
    findings : DataFrame
        What was cleaned or left out, and every warning, with its code.

    Examples
    --------
    >>> analysis = anodiff.analyze({"gel": anodiff.simulate("fbm", 0.5, 20, n_tracks=200, rng=0)})
    >>> str(analysis).startswith("The motion is subdiffusive")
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
        return render_summary(self._numbers)

    def figure(self) -> "Figure":
        """Draw up to four of the report's main panels, which depend on the kind of experiment."""
        from anodiff.report.figure import Figures  # loads matplotlib

        return Figures(self._numbers).summary()

    def save(self, folder: str | PathLike[str]) -> None:
        """Write ``report.html``, ``results.json``, ``tracks.csv``, ``summary.png`` and the figures.

        Only earlier results that nobody has changed are replaced: any other file is an error.
        """
        from anodiff.report.figure import Figures  # loads matplotlib

        files, drawings = Figures(self._numbers).render()
        files[output.REPORT] = render_page(self._numbers, drawings).encode()
        numbers = json.dumps(self._numbers.as_dict(), indent=1, default=_as_json)
        files[output.NUMBERS] = numbers.encode()
        files[output.TABLE] = output.as_csv(self.tracks)
        output.write_together(Path(folder).expanduser(), files)


def _as_json(value: Any) -> Any:
    """Convert what `json` cannot write: NumPy's values to Python's, and anything else to text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
