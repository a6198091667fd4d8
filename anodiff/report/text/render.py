"""Fill in the templates, to give the printed summary and the page.

The sentences are first made as plain text, and are the same for both. Only ``report.html`` is
HTML, and it escapes all that is put into it, so a user's names can never become markup.
"""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from anodiff.choose.result import CAMERA_BIAS
from anodiff.fit.states.naming import BOUND_MSD_FRACTION
from anodiff.models.motions import NAMES, motion_in_words
from anodiff.report.results import Results
from anodiff.report.text import language, layout, rounding
from anodiff.report.text.facts import MODEL_FREE_KINDS, Experiment, names_of
from anodiff.tracks.findings import percent

if TYPE_CHECKING:
    from anodiff.report.figure import Drawing


class NumberedFigure(NamedTuple):
    """A figure as the page shows it. `images` are its panels, as SVG in base 64."""

    number: int
    name: str
    title: str
    caption: str
    images: list[str]
    is_check: bool


class Prose:
    """The paragraphs about one experiment, each as plain text. One that does not apply is ""."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._templates: dict[str, Any] = {}

    def say(self, template: str, part: str, *arguments: Any) -> str:
        """Return the paragraph that the macro `part` of a template makes."""
        if template not in self._templates:
            source = _environment().get_template(f"{template}.txt")
            self._templates[template] = source.make_module({"experiment": self.experiment})
        return language.paragraph(getattr(self._templates[template], part)(*arguments))

    @property
    def headline(self) -> str:
        experiment = self.experiment
        if not experiment.usable:
            return self.say("experiment", "nothing_usable")
        if len(experiment.conditions) == 1:
            (condition,) = experiment.conditions
            return self.say(condition.kind, "headline", condition, condition.measured)
        if not experiment.pairs:
            return self.say("experiment", "not_compared")
        if len(experiment.conditions) == 2:
            return self.say("experiment", "two_conditions", experiment.pairs[0])
        return self.say("experiment", "many_conditions", experiment.reference_pairs)

    @property
    def lead(self) -> str:
        """The paragraph under the headline: the rest of a comparison, or else the explanation."""
        if len(self.experiment.conditions) > 1:
            return self.say("experiment", "rest_of_comparison")
        return " ".join(self._explain_groups())

    @property
    def definitions(self) -> str:
        """What the quantities in the table mean."""
        parts = [self.say(kind, "definitions") for kind in self.experiment.kinds]
        parts.append(self.say("experiment", "shared_definitions"))
        return language.paragraph(" ".join(parts))

    @property
    def explanations(self) -> list[str]:
        """With several conditions, a paragraph for each group with the same kind of result."""
        return self._explain_groups() if len(self.experiment.conditions) > 1 else []

    def _explain_groups(self) -> list[str]:
        paragraphs = []
        for group in self.experiment.groups:
            paragraphs.append(self.say(group.first.kind, "explanation", group, group.first))
        return [paragraph for paragraph in paragraphs if paragraph]

    @property
    def methods(self) -> str:
        parts = [self.say("methods", "data")]
        if self.experiment.usable:
            if self.uses_models:
                parts.append(self.say("methods", "choice_of_model"))
            for kind, conditions in self.experiment.kinds.items():
                parts.append(self.say(kind, "methods", conditions))
            parts.append(self.say("methods", "shared_fits"))
            parts.append(self.say("methods", "statistics"))
        return language.paragraph(" ".join(parts))

    @property
    def uses_models(self) -> bool:
        """Whether any result rests on a model of the motion."""
        return any(kind not in MODEL_FREE_KINDS for kind in self.experiment.kinds)


def render_summary(results: Results) -> str:
    """Return the top of the report as text for a terminal."""
    experiment = Experiment(results)
    template = _environment().get_template("summary.txt")
    return template.render(experiment=experiment, prose=Prose(experiment)).strip()


def render_page(results: Results, drawings: Mapping[str, "Drawing"]) -> str:
    """Return ``report.html``, with the figures in `drawings` numbered in their order."""
    experiment = Experiment(results)
    prose = Prose(experiment)

    figures = []
    for number, (name, drawing) in enumerate(drawings.items(), start=1):
        # A caption's first sentence is its title, which also serves as the images' alt text.
        title, _, caption = prose.say("captions", name, drawing.contents).partition(". ")
        images = [b64encode(svg.encode()).decode() for svg in drawing.panels]
        figures.append(NumberedFigure(number, name, title, caption, images, drawing.is_check))

    template = _environment().get_template("report.html")
    return template.render(experiment=experiment, prose=prose, figures=figures)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("anodiff.report.text", "."),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "capitalised": language.capitalised,
        "counted": language.counted,
        "listed": language.listed,
        "plural": language.plural,
        "quoted": language.quoted,
        "names": names_of,
        "in_words": motion_in_words,
        "percent": percent,
        "setting": rounding.setting,
        "significant": rounding.significant,
        "wrapped": layout.wrapped,
    }
    environment.globals |= {
        "BOUND_MSD_FRACTION": BOUND_MSD_FRACTION,
        "CAMERA_BIAS": CAMERA_BIAS,
        "MOTION_NAMES": NAMES,
        "main_table": layout.main_table,
        "movie_tables": layout.movie_tables,
        "printed_table": layout.printed_table,
    }
    return environment
