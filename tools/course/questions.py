"""The decorators that turn a function into a question of an assignment.

The function's name is the variable that the student must set, and its docstring is the text of the
question. Its parameters name the data that it needs, and it returns the right answer.
"""

import contextlib
import inspect
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anodiff import check_answer

# One student's data, as arrays by name.
Data = dict[str, Any]

# A marker takes a student's answer and data, and returns a mark from 0 to 1. It may instead raise
# an AssertionError that says what is wrong, which earns no mark.
Marker = Callable[[Any, Data], float]

Solution = Callable[..., Any]


@dataclass(frozen=True)
class Question:
    """A question, with its solution, its marker and a sentence that gives the accuracy required."""

    function: Solution
    mark: Marker
    accuracy: str = ""

    def __call__(self, *data: Any) -> Any:
        """Call the solution, so that one question's solution can use another's."""
        return self.function(*data)

    @property
    def name(self) -> str:
        """The variable in which the student gives the answer."""
        return self.function.__name__

    @property
    def text(self) -> str:
        """The question as the student reads it."""
        return f"{inspect.getdoc(self.function)} {self.accuracy}".strip()

    def solve(self, data: Data) -> Any:
        """Return the right answer for one student's data."""
        parameters = inspect.signature(self.function).parameters
        arguments = [data[name] for name in parameters]
        return self.function(*arguments)


def marked_by(mark: Marker) -> Callable[[Solution], Question]:
    """Make a question with a marker of its own, which can give partial credit."""

    def decorate(function: Solution) -> Question:
        return Question(function, mark)

    return decorate


def asks(
    *, within: float = 0, fraction: float = 0, share: float = 0
) -> Callable[[Solution], Question]:
    """Make a question that earns a full mark if the answer is close enough, and otherwise none.

    Parameters
    ----------
    within : float
        The largest error allowed, in the answer's own units.
    fraction : float
        The largest error allowed, as a fraction of the right answer's largest absolute value.
        If it is given, `within` is ignored.
    share : float
        Another name for `fraction`.
    """
    fraction = fraction or share
    if fraction:
        accuracy = f"(To within {100 * fraction:g} %.)"
    elif within:
        accuracy = f"(To within {within:g}.)"
    else:
        accuracy = ""

    def decorate(function: Solution) -> Question:
        def mark(answer: Any, data: Data) -> float:
            right_answer = question.solve(data)
            tolerance = fraction * np.abs(right_answer).max() if fraction else within
            # check_answer raises if the answer is wrong, and prints a message if it is right.
            with contextlib.redirect_stdout(io.StringIO()):
                check_answer(question.name, answer, right_answer, within=tolerance)
            return 1

        question = Question(function, mark, accuracy)
        return question

    return decorate
