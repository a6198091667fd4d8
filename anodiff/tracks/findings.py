"""Every warning that a result can carry: a code, and the words for it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from anodiff.tracks.messages import DATA_MESSAGES, FIT_MESSAGES, STATE_MESSAGES
from anodiff.tracks.units import as_printed
from anodiff.utils.validation import Array

# The words may name values, which the finding then holds.
WORDS = DATA_MESSAGES | FIT_MESSAGES | STATE_MESSAGES


class Finding(NamedTuple):
    """Something to know about a whole film: a code from `WORDS`, and the values that it names."""

    code: str
    values: Mapping[str, Any] = {}

    def __str__(self) -> str:
        unit = {"unit": as_printed(self.values.get("unit", ""))}
        return WORDS[self.code].format_map({**self.values, **unit})


def note(findings: Iterable[Finding]) -> str:
    """Return the findings in words, as a ``note`` column holds them."""
    return "; ".join(map(str, findings))


def interval_text(value: Any, low: Any, high: Any, style: str = ".3g") -> str:
    """Put a value and its interval in words. If it is None or NaN, only its bounds are known."""
    value, low, high = np.array([value, low, high], float)
    low *= not 0 < low < 1e-4 * high < np.inf  # so small an end means that nothing is ruled out
    middle, start, end = ("?" if np.isnan(x) else format(x, style) for x in (value, low, high))
    if np.isnan(value):
        return f"over {start}" if np.isinf(high) else f"{start} to {end}"
    return f"{middle} ({start} to {end})"


def percent(probability: float) -> str:
    """Put a probability in words. No simulation earns more certainty than 99 %."""
    return {0: "under 1 %", 100: "over 99 %"}.get(n := round(100 * probability), f"{n} %")


def left_out(codes: Array, **values: Any) -> list[Finding]:
    """Count the tracks that have each code, the commonest first."""
    return [
        Finding("left_out", {"count": n, "total": len(codes), "why": str(Finding(code, values))})
        for code, n in Counter(codes[codes != ""]).most_common()
    ]


def in_words(codes: Array, **values: Any) -> Array:
    """Return the note of each track, from its codes joined by "; "."""
    words = {
        joined: note(Finding(code, values) for code in joined.split("; ") if code)
        for joined in set(codes)
    }
    return np.array([words[joined] for joined in codes], dtype=object)


def add_note(notes: Array, where: Any, text: str) -> None:
    """Append a code, or its words, to the tracks' notes at `where`."""
    notes[where] = [f"{note}; {text}" if note else text for note in notes[where]]
