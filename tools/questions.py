"""The parser of the quick questions in a chapter's text.

A question is followed by a list of answers. The right answer is marked ``[x]``, and each answer
has its reason in an indented item below it.
"""

import re
from string import ascii_uppercase
from textwrap import dedent
from typing import NamedTuple

_ANSWER_START = re.compile(r"^- \[([ x])\] ", re.MULTILINE)
_REASON_START = re.compile(r"^ {2,4}- ", re.MULTILINE)


class Answer(NamedTuple):
    """One of the answers that a quick question offers."""

    letter: str
    text: str
    is_right: bool
    reason: str

    @property
    def verdict(self) -> str:
        """The word that the reader sees before the reason."""
        return "Right." if self.is_right else "No."


def parse_question(body: str) -> tuple[str, list[Answer]]:
    """Split the body of a ``question`` directive into the question and its answers."""
    question, *pieces = _ANSWER_START.split(body)
    question = question.strip()
    # The split gives each answer's mark, "x" or a space, and then the rest of that answer.
    marks = pieces[0::2]
    items = pieces[1::2]

    answers = []
    for letter, mark, item in zip(ascii_uppercase, marks, items, strict=False):
        text, reason = _split_answer(item)
        answers.append(Answer(letter, text, is_right=mark == "x", reason=reason))

    if len(answers) < 2 or marks.count("x") != 1:
        raise ValueError(f"{question!r} needs two or more answers, and one of them marked [x]")
    return question, answers


def _split_answer(item: str) -> tuple[str, str]:
    """Return an answer's text on one line, and its reason without the indentation."""
    pieces = _REASON_START.split(item, maxsplit=1)
    text = " ".join(pieces[0].split())
    if len(pieces) == 1:
        raise ValueError(f"the answer {text!r} has no reason under it")

    first_line, _, other_lines = pieces[1].strip().partition("\n")
    reason = f"{first_line}\n{dedent(other_lines)}"
    return text, reason.strip()
