"""The book's pages, with their order, numbers and titles, as ``_toc.yml`` gives them.

In these tools a *chapter* is any page before the part captioned "Reference". That includes the
start page, the tutorials and the appendix. Every chapter has notebooks, slides and exercises.
"""

import re
import unicodedata
from functools import cache
from itertools import count
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import yaml

ROOT = Path(__file__).parents[1]

# The captions of the two parts of _toc.yml that are treated specially.
TUTORIALS_PART = "Tutorials"
REFERENCE_PART = "Reference"

# This matches the end of a numbered equation, "$$ (label)", and captures the label.
EQUATION_LABEL = re.compile(r"\$\$ *\(([\w-]+)\) *$", re.MULTILINE)


def _read_yaml(name: str) -> Any:
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


def _pages_of(part: dict[str, Any]) -> list[Path]:
    return [ROOT / f"{entry['file']}.md" for entry in part["chapters"]]


def parts() -> dict[str, list[Path]]:
    """Map each part's caption to its pages, in the book's order.

    The start page belongs to no part, and is listed under an empty caption.
    """
    toc = _read_yaml("_toc.yml")
    pages = {"": [ROOT / f"{toc['root']}.md"]}
    for part in toc["parts"]:
        pages[part["caption"]] = _pages_of(part)
    return pages


def number_chapters(toc: dict[str, Any]) -> dict[Path, str]:
    """Map each chapter of a table of contents to its number.

    The start page is 0, and the chapters of the numbered parts are 1, 2, and so on. Tutorials are
    T1, T2, and so on. The pages of any other unnumbered part are appendices: A, B, and so on.
    """
    chapter_numbers = (str(number) for number in count(1))
    tutorial_numbers = (f"T{number}" for number in count(1))
    appendix_letters = iter(ascii_uppercase)

    numbers = {ROOT / f"{toc['root']}.md": "0"}
    for part in toc["parts"]:
        if part["caption"] == REFERENCE_PART:
            break
        for page in _pages_of(part):
            if part.get("numbered"):
                numbers[page] = next(chapter_numbers)
            elif part["caption"] == TUTORIALS_PART:
                numbers[page] = next(tutorial_numbers)
            else:
                numbers[page] = next(appendix_letters)
    return numbers


@cache
def chapters() -> dict[Path, str]:
    """Map each chapter's source file to its number, in the book's order."""
    return number_chapters(_read_yaml("_toc.yml"))


@cache
def tutorials() -> list[Path]:
    """List the source files of the tutorials."""
    return parts().get(TUTORIALS_PART, [])


@cache
def equation_numbers() -> dict[str, str]:
    """Map the label of each equation to its number, such as "1.4"."""
    numbers = {}
    for chapter, chapter_number in chapters().items():
        labels = EQUATION_LABEL.findall(chapter.read_text(encoding="utf-8"))
        for position, label in enumerate(labels, start=1):
            numbers[label] = f"{chapter_number}.{position}"
    return numbers


def file_stem(chapter: Path) -> str:
    """Name a chapter's notebook and slides, so that a listing shows the chapters in order."""
    number = chapters()[chapter]
    if number.isdigit():
        number = number.zfill(2)
    return f"{number}-{chapter.stem}"


def html_path(page: Path) -> str:
    """Return the path of a page within the built site, such as "book/fbm.html"."""
    return page.relative_to(ROOT).with_suffix(".html").as_posix()


def book_title() -> str:
    """Return the title that ``_config.yml`` gives the book."""
    return _read_yaml("_config.yml")["title"]


def title_of(page: Path) -> str:
    """Return the first top-level heading of a page."""
    headings = re.findall("^# (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return headings[0]


def without_accents(text: str) -> str:
    """Remove the accents from a text, so that "Lévy" becomes "Levy"."""
    decomposed = unicodedata.normalize("NFD", text)
    return "".join(character for character in decomposed if not unicodedata.combining(character))
