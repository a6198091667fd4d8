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
    title_link, *section_links = env.tocs[page].findall(nodes.reference)
    # This numbers the page in the table of contents.
    title_link["secnumber"] = [chapter_number]
    # This numbers the page in the links to the previous and the next page.
    env.titles[page]["secnumber"] = [chapter_number]
    # This numbers the page's own title. A section that is not listed would repeat that number.
    env.toc_secnumbers[page] = {link["anchorname"]: None for link in section_links}
    env.toc_secnumbers[page][""] = (chapter_number,)


def setup(app: Sphinx) -> None:
    """Register this module's handler with Sphinx."""
    app.connect("env-get-updated", _number_chapters, priority=_AFTER_SPHINX_NUMBERS)
