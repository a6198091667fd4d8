"""Author-year citations on the site, with a bibliography that is labelled in the same way."""

import dataclasses
from typing import Any

from pybtex.plugin import register_plugin
from pybtex.richtext import Text
from pybtex.style.template import node
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinxcontrib.bibtex import plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle, PersonStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from tools.references import Style, authors, bib_files

# The styles of the bibliography and of the citations are both registered under this name.
_STYLE_NAME = "book"


@node
def _authors_template(_children: Any, data: Any) -> Text:
    return Text(authors(data["entry"]))


class _AuthorStyle(PersonStyle):
    """Name the authors exactly as the notebooks do."""

    def author_or_editor_or_title(self, full: bool) -> Any:
        return _authors_template


def _round_brackets() -> BracketStyle:
    return BracketStyle(left="(", right=")", sep="; ")


@dataclasses.dataclass
class _CitationStyle(AuthorYearReferenceStyle):
    """Cite a work as "(One, 1990)" or "One (1990)"."""

    bracket_parenthetical: BracketStyle = dataclasses.field(default_factory=_round_brackets)
    bracket_textual: BracketStyle = dataclasses.field(default_factory=_round_brackets)
    person: PersonStyle = dataclasses.field(default_factory=_AuthorStyle)


def _configure(_app: Sphinx, config: Config) -> None:
    config.bibtex_bibfiles = [str(path) for path in bib_files()]
    config.bibtex_default_style = _STYLE_NAME
    config.bibtex_reference_style = _STYLE_NAME
    # Two papers may have the same authors and year. Each citation still links to its own paper.
    config.suppress_warnings = [*config.suppress_warnings, "bibtex.duplicate_label"]


def setup(app: Sphinx) -> None:
    """Register the two styles, and tell Sphinx to use them."""
    register_plugin("pybtex.style.formatting", _STYLE_NAME, Style, force=True)
    plugin.register_plugin(
        "sphinxcontrib.bibtex.style.referencing", _STYLE_NAME, _CitationStyle, force=True
    )
    app.connect("config-inited", _configure)
