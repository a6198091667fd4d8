"""Numbers for the chapters that Sphinx leaves unnumbered: the start, tutorials and appendix."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from tools.contents import chapters

# Sphinx assigns its own numbers at the default priority of 500.
_AFTER_SPHINX_NUMBERS = 900


def _number_chapters(_app: Sphinx, env: Any) -> list[str]:
    """Correct Sphinx's numbers. The result lists other pages to rewrite, and there are none."""
    for chapter, number in chapters().items():
        page = env.path2doc(str(chapter))
        _number_figures_and_equations(env, page, number)
        if not number.isdigit():
            _number_title(env, page, number)
    return []


def _number_figures_and_equations(env: Any, page: str, chapter_number: str) -> None:
    """Count from 1 in each chapter, where Sphinx counts through all unnumbered pages together."""
    for numbers in env.toc_fignumbers.get(page, {}).values():
        for position, identifier in enumerate(numbers, start=1):
            numbers[identifier] = (chapter_number, position)


def _number_title(env: Any, page: str, chapter_number: str) -> None:
    """Show a number such as "T1" or "A" wherever a numbered chapter shows its number."""
    # The heading of the page.
    env.toc_secnumbers[page] = {"": (chapter_number,)}
    # The links to the previous and next pages.
    env.titles[page]["secnumber"] = [chapter_number]
    # The table of contents.
    env.tocs[page].next_node(nodes.reference)["secnumber"] = [chapter_number]


def setup(app: Sphinx) -> None:
    """Register this module's handler with Sphinx."""
    app.connect("env-get-updated", _number_chapters, priority=_AFTER_SPHINX_NUMBERS)
