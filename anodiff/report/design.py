"""Decide whether replicates with the same name in two conditions are really the same replicate.

Two conditions can be recorded on the same day, so "day 1" means one day in both. But cells, dishes
and animals are usually counted afresh in each condition, and "cell 1" of the control then has
nothing to do with "cell 1" of the treatment. Pairing them would only lose degrees of freedom.
"""

import re
from collections.abc import Collection

from anodiff.io.reading.headings import normalise_heading
from anodiff.report.sources import FILE

# Levels that conditions usually share, even if their members are only numbered. The name may go on
# with "id", "no" and the like.
_SHARED_LEVEL = re.compile(
    r"(bio|biological)?"
    r"(day|date|week|session|experiment|exp|replicate|rep|repeat|run|batch|prep|passage"
    r"|donor|patient|subject|pair)"
    r"(id|n|no|nr|num|number|index)?"
)
_WORD_AND_NUMBER = re.compile(r"(\D*)(\d+)(?:\.0)?")  # as in "3", "cell_03" or "3.0"


def can_be_paired(level: str, names: Collection[str]) -> bool:
    """Tell whether the members of a level can be matched between conditions by their names.

    Examples
    --------
    >>> can_be_paired("day", ["1", "2"]), can_be_paired("cell", ["1", "2"])
    (True, False)
    """
    # Files are named alike in two folders by habit, and not because they belong together.
    if level == FILE:
        return False
    word = _word_before_count(names)
    if word is None or _is_shared(level) or _is_shared(word):
        return True
    # The outermost folders stand for days, unless their names say otherwise.
    return level == "folder" and normalise_heading(word) in ("", "d")


def _is_shared(name: str) -> bool:
    return _SHARED_LEVEL.fullmatch(normalise_heading(name)) is not None


def _word_before_count(names: Collection[str]) -> str | None:
    """Return "cell" for "cell1", "cell2", ..., or None if the names are not a count from 0 or 1."""
    words = set()
    numbers = []
    for name in names:
        match = _WORD_AND_NUMBER.fullmatch(name)
        if match is None:
            return None
        words.add(match[1])
        numbers.append(int(match[2]))
    is_count = len(words) == 1 and min(numbers) <= 1
    return words.pop() if is_count else None
