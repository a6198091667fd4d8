"""Plurals, lists and paragraphs in English."""

import re
from collections.abc import Iterable

_IRREGULAR_PLURALS = {"mouse": "mice", "nucleus": "nuclei", "locus": "loci", "fish": "fish"}


def plural(noun: str) -> str:
    """Return the plural of a noun, which may be the name of a user's column."""
    if noun in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[noun]
    if noun.endswith(("ch", "sh", "ss", "x")):
        return f"{noun}es"
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun if noun.endswith("s") else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Return text such as "1 movie" or "1,200 tracks"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Return text such as "a, b and c"."""
    texts = [str(item) for item in items]
    if len(texts) <= 1:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} {conjunction} {texts[-1]}"


def quoted(name: str) -> str:
    """Put a condition's name in quotation marks, since it may be any word, such as "a" or "no"."""
    return f"“{name}”"


def capitalised(text: str) -> str:
    """Begin with a capital letter, and leave the rest alone. A Greek symbol stays as it is."""
    if not text[:1].isascii():
        return text
    return text[:1].upper() + text[1:]


def paragraph(text: str) -> str:
    """Join the lines of a template into a paragraph.

    A template may put an optional clause on a line of its own, so the space that this leaves before
    a comma or a full stop is removed.
    """
    text = " ".join(text.split())
    return capitalised(re.sub(r" ([,.;:])(?= |$)", r"\1", text))
