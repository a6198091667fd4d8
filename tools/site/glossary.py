"""Find the glossary's terms in the chapters, and link each to its definition.

The heading of an entry in the glossary decides which words are taken to mean that term:

``Lévy walk (LW)``
    Both names mean the term, in any chapter. The name in brackets is a synonym.
``M1, M2, M3``
    Each of the names means the term.
``Power of an experiment``
    Only the whole phrase is linked. The word "power" in bold defines the term, in the chapters
    that the entry links to.
``Bias (of a neuron)``
    The word "bias" has another meaning elsewhere, so it means this term only in the chapters that
    the entry links to.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from tools.contents import ROOT, chapters

GLOSSARY = ROOT / "book/reference/glossary.md"

# An entry is a heading at the left margin, followed by an indented definition.
_ENTRY = re.compile(r"^(?P<heading>\S.*)\n(?P<definition>  \S.*\n(?:  .*\n|\n)*)", re.MULTILINE)
_DOC_LINK = re.compile(r"\{doc\}`(?:[^`<]*<)?(?P<target>[^`<>]+)>?`")
_QUALIFIER = re.compile(r" *\(of [^)]*\)")


@dataclass(frozen=True)
class Term:
    """An entry of the glossary, with the pages that its definition links to."""

    heading: str
    linked_pages: frozenset[Path] = frozenset()

    @property
    def names(self) -> list[str]:
        """The words that mean this term in a text."""
        return _split_names(_QUALIFIER.sub("", self.heading))

    @property
    def is_ambiguous(self) -> bool:
        """Whether the heading has a qualifier in brackets, as "Bias (of a neuron)" has."""
        return _QUALIFIER.search(self.heading) is not None

    def is_defined_by(self, words: str, chapter: Path) -> bool:
        """Say whether some words in bold, or a heading, define this term in a chapter."""
        if self.is_ambiguous and chapter not in self.linked_pages:
            return False
        names = self.names
        if chapter in self.linked_pages or not self.linked_pages:
            short_name = self.heading.partition(" of ")[0]
            names.append(short_name)

        given_names = {_comparable(name) for name in _split_names(words)}
        return any(_comparable(name) in given_names for name in names)


class Mention(NamedTuple):
    """A use of a term, from the character `start` of a text up to the character `end`."""

    start: int
    end: int
    term: Term


def _split_names(heading: str) -> list[str]:
    """Split a heading at its commas and brackets. A single letter does not count as a name."""
    return [name.strip() for name in re.findall(r"[^,()]{2,}", heading)]


def _straighten_apostrophes(text: str) -> str:
    """Undo Sphinx's curling of apostrophes, so that a text matches the glossary's source."""
    return text.replace("\u2019", "'")


def _comparable(name: str) -> str:
    """Remove the differences of case, spacing, article and number between two forms of a name."""
    words = _straighten_apostrophes(name).lower().split()
    return " ".join(words).removeprefix("the ").removesuffix("s")


def parse_glossary(text: str) -> list[Term]:
    """List the entries in the text of a glossary."""
    found = []
    for entry in _ENTRY.finditer(text):
        targets = _DOC_LINK.findall(entry["definition"])
        pages = frozenset(Path(normpath(GLOSSARY.parent / f"{target}.md")) for target in targets)
        term = Term(entry["heading"], pages)
        if term.is_ambiguous and not pages:
            raise ValueError(
                f"the glossary's entry {term.heading!r} must link to the chapters that use the "
                "word in this sense"
            )
        found.append(term)
    return found


@cache
def terms() -> list[Term]:
    """List the entries of the book's glossary."""
    return parse_glossary(GLOSSARY.read_text(encoding="utf-8"))


class TermFinder:
    """Find the uses of some terms, in the singular or the plural, in the text of one chapter."""

    def __init__(self, terms: Iterable[Term], chapter: Path) -> None:
        candidates = []
        for term in terms:
            if not term.is_ambiguous or chapter in term.linked_pages:
                candidates += [(name, term) for name in term.names]
        # The longest name is tried first, so that "profile likelihood" is not taken for
        # "likelihood". Of two equal names, the one that is special to this chapter is tried first.
        candidates.sort(key=lambda pair: (len(pair[0]), pair[1].is_ambiguous), reverse=True)

        # The pattern has one group for each candidate, in the same order as this list.
        self._terms = [term for _name, term in candidates]
        groups = "|".join(f"({self._name_pattern(name)})" for name, _term in candidates)
        self._pattern = re.compile(rf"(?<![\w-])(?:{groups})s?(?![\w-])")

    @staticmethod
    def _name_pattern(name: str) -> str:
        # A name may be broken across two lines of the source.
        pattern = re.escape(name).replace(r"\ ", r"\s")
        # An abbreviation must be in capitals, so that "music" is not taken for MUSIC.
        return pattern if name.isupper() else f"(?i:{pattern})"

    def find(self, text: str) -> list[Mention]:
        """List the uses of the terms in a text, in order."""
        mentions = []
        for match in self._pattern.finditer(_straighten_apostrophes(text)):
            assert match.lastindex is not None
            term = self._terms[match.lastindex - 1]
            mentions.append(Mention(match.start(), match.end(), term))
        return mentions


def link_to_glossary(app: Sphinx, page: str, term: Term, words: str) -> nodes.reference:
    """Return a link from some words on a page to the definition of a term."""
    target_page, anchor = app.env.domaindata["std"]["objects"]["term", term.heading]
    tooltip = f"In the glossary: {term.heading}"
    link = make_refnode(app.builder, page, target_page, anchor, nodes.Text(words), tooltip)
    link["classes"].append("glossary-link")
    return link


def _link_first_uses(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Link each term where a chapter first uses it, outside bold text, code and other links."""
    chapter = Path(app.env.doc2path(page))
    if chapter not in chapters():
        return
    finder = TermFinder(terms(), chapter)
    texts = [text for text in tree.findall(nodes.Text) if isinstance(text.parent, nodes.paragraph)]

    linked_terms = set()
    for text in texts:
        pieces: list[nodes.Node] = []
        position = 0
        for start, end, term in finder.find(text):
            if term in linked_terms:
                continue
            linked_terms.add(term)
            pieces.append(nodes.Text(text[position:start]))
            pieces.append(link_to_glossary(app, page, term, text[start:end]))
            position = end
        if pieces:
            pieces.append(nodes.Text(text[position:]))
            _replace_text(text, pieces)


def _replace_text(text: Any, pieces: list[nodes.Node]) -> None:
    """Replace a text node by some other nodes."""
    # Two texts with the same words compare equal, so this one is found by its identity.
    siblings = text.parent.children
    position = next(index for index, sibling in enumerate(siblings) if sibling is text)
    text.parent[position : position + 1] = pieces


def setup(app: Sphinx) -> None:
    """Register this module's handler with Sphinx."""
    app.connect("doctree-resolved", _link_first_uses)
