"""The author-year style of reference that the site, the notebooks and the slides share."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pybtex.database import Entry, parse_file
from pybtex.richtext import Text
from pybtex.style.formatting import unsrt
from pybtex.style.template import field, sentence

from tools.contents import ROOT, without_accents


def bib_files() -> list[Path]:
    """List the book's BibTeX files."""
    return sorted(ROOT.glob("book/*.bib"))


@cache
def entries() -> dict[str, Entry]:
    """Map each citation key to its BibTeX entry."""
    found: dict[str, Entry] = {}
    for path in bib_files():
        found.update(parse_file(path).entries.items())
    return found


def authors(entry: Entry) -> str:
    """Name an entry's authors as a citation does: "One", "One and Other" or "One et al."."""
    people = entry.persons.get("author") or entry.persons["editor"]
    surnames = []
    for person in people:
        latex = " ".join(person.prelast_names + person.last_names)
        surnames.append(str(Text.from_latex(latex)))

    if len(surnames) > 2 or "others" in surnames:
        return f"{surnames[0]} et al."
    return " and ".join(surnames)


def label(entry: Entry) -> str:
    """Return an entry's authors and year, such as "Davies and Harte, 1987"."""
    return f"{authors(entry)}, {entry.fields['year']}"


def sort_by_label(works: Iterable[Entry]) -> list[Entry]:
    """Sort entries by their labels, ignoring case and accents."""
    return sorted(works, key=lambda entry: without_accents(label(entry).casefold()))


class Style(unsrt.Style):
    """Pybtex's usual style, with author-year labels in alphabetical order."""

    def __init__(self, **_options: Any) -> None:
        super().__init__()
        self.sort = sort_by_label
        self.format_labels = lambda works: map(label, works)

    def format_title(self, e: Entry, which_field: str, as_sentence: bool = True) -> Any:
        """Keep a title's capitals as they were typed, where Pybtex would lower them."""
        title = field(which_field)
        return sentence[title] if as_sentence else title


def full_reference(entry: Entry) -> str:
    """Format an entry as a line of a bibliography, without markup."""
    formatted = Style().format_entry(label(entry), entry)
    return formatted.text.render_as("text")
