"""The book's index, of the glossary's terms and the package's functions.

As Sphinx reads a chapter, this module records the paragraph that defines or first uses each term
and function. When all chapters have been read, it fills in the ``book-index`` directive. It also
tells the search which paragraph teaches each term, so that the paragraph is the first result.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

from tools.contents import chapters, title_of, tutorials, without_accents
from tools.site.glossary import GLOSSARY, Term, TermFinder, link_to_glossary, terms
from tools.site.search import spellings

# A common term is used in most chapters, and a list of them all would not help the reader.
MAX_PLACES_PER_ENTRY = 6

# The places are recorded when the handlers of the default priority, 500, have finished a page.
_AFTER_OTHER_EXTENSIONS = 900


class Place(NamedTuple):
    """The paragraph where a chapter defines a term or a function, or else first uses it."""

    chapter: Path
    anchor: str
    is_definition: bool
    n_uses: int


def function_named(code: str, chapter_source: str) -> str | None:
    """Return the name in the package, such as "anodiff.identify", that some inline code may mean.

    A name such as ``separation`` can also be a variable, another library's parameter, or the
    chapter's own function. If the chapter assigns or defines the name, and never writes it with the
    prefix ``anodiff.``, the result is None. The caller must check that the function exists.
    """
    name = code.removeprefix("anodiff.").removesuffix("()")
    if not name.isidentifier():
        return None
    has_other_meaning = re.search(rf"\b{name} *=|\bdef {name}\b", chapter_source)
    uses_ours = re.search(rf"\banodiff\.{name}\b", chapter_source)
    if has_other_meaning and not uses_ours:
        return None
    return f"anodiff.{name}"


def _is_main_text(paragraph: Any) -> bool:
    """Say whether a paragraph is outside the exercises, the solutions and the quick questions."""
    node = paragraph
    while node is not None:
        if re.search("exercise|solution|question", f"{node.tagname} {node['classes']}"):
            return False
        node = node.parent
    return True


def _emphasised_texts(paragraph: Any) -> list[str]:
    """List a paragraph's bold texts, and the heading if the paragraph opens a section."""
    texts = [bold.astext() for bold in paragraph.findall(nodes.strong)]
    parent = paragraph.parent
    if isinstance(parent, nodes.section) and parent.next_node(nodes.paragraph) is paragraph:
        texts.append(parent[0].astext())
    return texts


def _record_places(app: Sphinx, tree: nodes.document) -> None:
    """Record a chapter's place for each term's heading and each function's full name."""
    page = app.env.docname
    chapter = Path(app.env.doc2path(page))
    if chapter not in chapters():
        return
    app.env.note_dependency(str(GLOSSARY))
    source = chapter.read_text(encoding="utf-8")
    finder = TermFinder(terms(), chapter)
    paragraphs = [node for node in tree.findall(nodes.paragraph) if _is_main_text(node)]

    # Both dictionaries hold positions in the list of paragraphs.
    uses = defaultdict(list)
    definitions: dict[str, int] = {}
    for position, paragraph in enumerate(paragraphs):
        for mention in finder.find(paragraph.astext()):
            uses[mention.term.heading].append(position)
        for literal in paragraph.findall(nodes.literal):
            function = function_named(literal.astext(), source)
            if function is not None:
                uses[function].append(position)
        for words in _emphasised_texts(paragraph):
            for term in terms():
                if term.is_defined_by(words, chapter):
                    definitions.setdefault(term.heading, position)

    places = {}
    for key in uses.keys() | definitions.keys():
        position = definitions[key] if key in definitions else uses[key][0]
        identifiers = paragraphs[position]["ids"]
        if not identifiers:
            identifiers.append(f"paragraph-{position + 1}")
        places[key] = Place(chapter, identifiers[0], key in definitions, len(uses[key]))
    app.env.metadata[page]["places"] = places


def rank_places(places: list[Place]) -> list[Place]:
    """Put the definitions first, and then the places in the chapters that use a term most.

    A tutorial summarises what the chapters teach, so a chapter's place comes before a tutorial's.
    """

    def importance(place: Place) -> tuple[bool, bool, int]:
        return place.is_definition, place.chapter not in tutorials(), place.n_uses

    return sorted(places, key=importance, reverse=True)


def _best_places(env: Any, key: str) -> list[Place]:
    """List the most useful places for a term's heading or a function's full name."""
    found = []
    for chapter in chapters():
        places = env.metadata[env.path2doc(str(chapter))].get("places", {})
        if key in places:
            found.append(places[key])
    return rank_places(found)[:MAX_PLACES_PER_ENTRY]


def _documented_functions(env: Any) -> dict[str, Any]:
    """Map the full name of each function on the API's page to Sphinx's record of it."""
    objects = env.domaindata["py"]["objects"]
    return {name: record for name, record in objects.items() if record.objtype == "function"}


def _add_search_entries(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Tell the search about each term and function whose best place is on this page."""
    names = {term.heading: term.names for term in terms()}
    term_names = {name.lower() for term in terms() for name in term.names}
    for function in _documented_functions(app.env):
        name = function.removeprefix("anodiff.")
        # A search for "bispectrum" should lead to the idea, rather than to the function.
        if name not in term_names:
            names[function] = [name]

    entries = []
    for key, place in app.env.metadata[page].get("places", {}).items():
        if key not in names or place != _best_places(app.env, key)[0]:
            continue
        for name in names[key]:
            for spelling in spellings(name):
                entries.append(("single", spelling.lower(), place.anchor, "main", None))
    tree += addnodes.index(entries=entries)


class IndexDirective(SphinxDirective):
    """The ``book-index`` directive, which marks where the index goes."""

    def run(self) -> list[nodes.Node]:
        return [nodes.container(classes=["book-index"])]


def index_names(term: Term) -> tuple[list[str], list[str]]:
    """Return the names under which a term has its places listed, and its synonyms."""
    before_brackets = term.heading.partition(" (")[0]
    main_names = [name.strip() for name in before_brackets.split(",")]
    synonyms = [name for name in term.names if name not in main_names]
    if term.is_ambiguous:
        qualifier = re.findall(r"\(of [^)]*\)", term.heading)[0]
        main_names = [f"{name} {qualifier}" for name in main_names]
    return main_names, synonyms


def _place_links(app: Sphinx, page: str, places: list[Place]) -> list[nodes.Node]:
    """Return a comma and a chapter's number for each place, in the book's order."""
    book_order = list(chapters())
    pieces: list[nodes.Node] = []
    for place in sorted(places, key=lambda place: book_order.index(place.chapter)):
        number = chapters()[place.chapter]
        label = nodes.strong(text=number) if place.is_definition else nodes.inline(text=number)
        target_page = app.env.path2doc(str(place.chapter))
        assert target_page is not None
        tooltip = title_of(place.chapter)
        link = make_refnode(app.builder, page, target_page, place.anchor, label, tooltip)
        link["classes"].append("place")
        pieces += [nodes.Text(", "), link]
    return pieces


def _term_lines(app: Sphinx, page: str, term: Term) -> list[nodes.paragraph]:
    """Return a term's lines of the index, or none if no chapter uses the term."""
    places = _best_places(app.env, term.heading)
    if not places:
        return []
    main_names, synonyms = index_names(term)
    lines = []
    for name in main_names:
        link = link_to_glossary(app, page, term, name)
        lines.append(nodes.paragraph("", "", link, *_place_links(app, page, places)))
    for synonym in synonyms:
        link = link_to_glossary(app, page, term, synonym)
        see = [nodes.Text(", "), nodes.emphasis(text="see"), nodes.Text(f" {main_names[0]}")]
        lines.append(nodes.paragraph("", "", link, *see))
    return lines


def _function_lines(app: Sphinx, page: str) -> list[nodes.paragraph]:
    """Return a line of the index for each function that a chapter's text names."""
    lines = []
    for function, record in _documented_functions(app.env).items():
        places = _best_places(app.env, function)
        if places:
            name = nodes.literal(text=function.removeprefix("anodiff."))
            link = make_refnode(app.builder, page, record.docname, record.node_id, name, function)
            lines.append(nodes.paragraph("", "", link, *_place_links(app, page, places)))
    return lines


def _fill_index(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Fill in the ``book-index`` directive, if the page has one."""
    for box in list(tree.findall(nodes.container)):
        if "book-index" not in box["classes"]:
            continue
        lines = _function_lines(app, page)
        for term in terms():
            lines += _term_lines(app, page, term)
        box += sorted(lines, key=lambda line: without_accents(line[0].astext().casefold()))


def setup(app: Sphinx) -> None:
    """Register the ``book-index`` directive and this module's handlers with Sphinx."""
    app.add_directive("book-index", IndexDirective)
    app.connect("doctree-read", _record_places, priority=_AFTER_OTHER_EXTENSIONS)
    app.connect("doctree-resolved", _add_search_entries)
    app.connect("doctree-resolved", _fill_index)
