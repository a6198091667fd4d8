"""Findings: the warnings and remarks that accompany a result.

A finding has a short, fixed code, by which a program can recognise it, and a text for people,
which is in `anodiff.tracks.messages`. There are two kinds:

- A finding about a whole data set is a `Finding`, which holds the code and any values that the
  text quotes.
- The findings about single tracks are an array of strings, one for each track, in which that
  track's codes are joined by "; ". They become the ``findings`` column of a result, and their
  texts become its ``note`` column.

This module also formats the intervals and probabilities that printed results quote.
"""

import string
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from anodiff.tracks.messages import MESSAGES
from anodiff.tracks.units import as_printed
from anodiff.utils.validation import Array

CODE_SEPARATOR = "; "

# The lower end of an interval is printed as 0 if it is below this fraction of the upper end.
# So small an end rules nothing out, and its digits would only suggest a precision that it lacks.
_NEGLIGIBLE_LOWER_END = 1e-4


class Finding(NamedTuple):
    """A warning or remark about a whole data set. ``str(finding)`` gives its text.

    Attributes
    ----------
    code : str
        The key of its text in `anodiff.tracks.messages`.
    values : mapping
        The values that the text quotes, by name.
    """

    code: str
    values: Mapping[str, Any] = {}

    def __str__(self) -> str:
        values = dict(self.values)
        if "unit" in values:
            values["unit"] = as_printed(values["unit"])
        text = _MessageFormatter().format(MESSAGES[self.code], **values)

        # A text that ends by quoting an error has a full stop only if the error has one.
        if not text.endswith((".", "?")):
            text += "."
        return text


class _MessageFormatter(string.Formatter):
    """The usual formats, and ``{count:noun=point}``, which gives "1 point" or "1,200 points"."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if not format_spec.startswith("noun="):
            return format(value, format_spec)
        noun = format_spec.removeprefix("noun=")
        if value == 1:
            return f"1 {noun}"
        return f"{value:,} {noun}s"


def note(findings: Iterable[Finding]) -> str:
    """Join the texts of some findings into one paragraph, as a ``note`` column holds them."""
    return " ".join(str(finding) for finding in findings)


def add_note(notes: Array, where: Any, text: str) -> None:
    """Add a code to the findings of some tracks, in place.

    Parameters
    ----------
    notes : array of str, of dtype object and shape (n_tracks,)
        The codes of each track so far, joined by "; ".
    where : boolean mask or array of indices
        The tracks that get the code.
    text : str
        The code to add.
    """
    notes[where] = [codes + CODE_SEPARATOR + text if codes else text for codes in notes[where]]


def in_words(codes: Array, **values: Any) -> Array:
    """Turn the codes of each track into the text of its note.

    Parameters
    ----------
    codes : array of str, of shape (n_tracks,)
        The codes of each track, joined by "; ". A track with no finding has an empty string.
    **values
        The values that the texts quote, which are the same for every track.

    Returns
    -------
    array of str, of dtype object and shape (n_tracks,)
    """
    # There may be millions of tracks, but they have only a few distinct combinations of codes.
    texts = {}
    for combination in set(codes):
        findings = [Finding(code, values) for code in combination.split(CODE_SEPARATOR) if code]
        texts[combination] = note(findings)
    return np.array([texts[combination] for combination in codes], dtype=object)


def left_out(codes: Array, **values: Any) -> list[Finding]:
    """Return a finding for each reason why tracks were left out, the commonest reason first.

    `codes` has one code for each track, which is empty if the track was used. `values` are the
    values that the texts of those codes quote.
    """
    counts = Counter(codes[codes != ""])
    findings = []
    for code, count in counts.most_common():
        reason = _as_clause(str(Finding(code, values)))
        findings.append(Finding("left_out", {"count": count, "total": len(codes), "why": reason}))
    return findings


def _as_clause(sentence: str) -> str:
    """Remove a sentence's capital and full stop, so that it can be part of another sentence."""
    return sentence[0].lower() + sentence[1:].removesuffix(".")


def interval_text(value: Any, low: Any, high: Any, style: str = ".3g") -> str:
    """Format an estimate with its interval. `style` is the format of each number.

    A value of None or NaN means that the data determine only its bounds.

    Examples
    --------
    >>> interval_text(0.5, 0.4, 0.6)
    '0.5 (0.4 to 0.6)'
    >>> interval_text(None, 0.4, 0.6)
    '0.4 to 0.6'
    >>> interval_text(None, 0.4, float("inf"))
    'over 0.4'
    """
    value, low, high = np.array([value, low, high], float)  # This turns None into NaN.
    if np.isfinite(high) and 0 < low < _NEGLIGIBLE_LOWER_END * high:
        low = 0.0

    low_text = _number_text(low, style)
    high_text = _number_text(high, style)
    if not np.isnan(value):
        return f"{_number_text(value, style)} ({low_text} to {high_text})"
    if np.isinf(high):
        return f"over {low_text}"
    return f"{low_text} to {high_text}"


def _number_text(number: float, style: str) -> str:
    return "?" if np.isnan(number) else format(number, style)


def percent(probability: float) -> str:
    """Format a probability as a whole percentage.

    The probabilities come from networks that were trained on simulations, which cannot justify
    certainty about measured tracks. So the text is never "0 %" or "100 %".
    """
    percentage = round(100 * probability)
    if percentage == 0:
        return "under 1 %"
    if percentage == 100:
        return "over 99 %"
    return f"{percentage} %"
