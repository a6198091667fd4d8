"""A search index that also holds American and unaccented spellings.

The order of the results and their excerpts are set by ``book/_static/search.js``.
"""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

from tools.contents import without_accents

# Each pattern matches the letters that differ in the American form of a British word.
_BRITISH_TO_AMERICAN = {
    r"(?<=\w[^\Wo][iy])s(?=(e[ds]?|ers?|ing|ations?)\b)": "z",  # localisation, but not noise
    r"(?<=\w{3})our": "or",  # neighbour, but not hour
    r"(?<=[tb])re(?=s?\b)": "er",  # micrometre
    r"(?<=\w{3}e)ll(?=(ed|ing)\b)": "l",  # modelling
    r"\bageing\b": "aging",
}


def spellings(words: str) -> set[str]:
    """Return some words as written, as typed without accents or dashes, and in American English."""
    unaccented = without_accents(words).replace("–", "-")
    forms = {words, unaccented}

    american = unaccented.lower()
    for pattern, replacement in _BRITISH_TO_AMERICAN.items():
        american = re.sub(pattern, replacement, american)
    if american != unaccented.lower():
        forms.add(american)
    return forms


class _SearchAllSpellings(SearchEnglish):
    def split(self, input: str) -> list[str]:
        """Split a text into the words to index, each in all its spellings."""
        forms = []
        for word in super().split(input):
            forms += sorted(spellings(word))
        return forms


def setup(app: Sphinx) -> None:
    """Replace Sphinx's own indexing of English."""
    app.add_search_language(_SearchAllSpellings)
