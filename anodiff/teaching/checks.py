"""Check the answer to a coding exercise, and explain what is wrong with it.

The comparison goes from the coarsest property to the finest: the labels, the shape, the type of
the values, and then the values themselves. The student is told about the first one that differs.
"""

from typing import Any

import numpy as np
import pandas as pd

from anodiff.utils.validation import Array

# A common factor or offset is mentioned if it explains the values to about three figures.
_PATTERN_TOLERANCE = 1e-3

# NumPy's codes for booleans, signed and unsigned integers, floats and complex numbers.
_NUMERIC_KINDS = "biufc"


class _WrongAnswerError(Exception):
    """The answer differs from the expected one. The message says how."""


def check_answer(what: str, answer: Any, expected: Any, *, within: float = 1e-8) -> None:
    """Print a confirmation if an answer is right, and otherwise raise an error that explains why.

    The error gives the value that is furthest from the expected one. If every value is wrong by
    the same factor or the same offset, it says so, since that usually points to the mistake.

    Parameters
    ----------
    what : str
        A description of the quantity that is checked, such as "the mean".
    answer, expected : number, str, array, dict, Series or DataFrame
        They must have the same shape. If both have labels, their values are matched by label.
    within : float, default 1e-8
        The largest absolute difference between numbers that counts as right.

    Raises
    ------
    AssertionError
        If the answer is wrong.

    Examples
    --------
    >>> anodiff.check_answer("the mean", np.mean([1, 2, 3]), 2)
    Right: the mean.
    """
    try:
        _compare(answer, expected, within)
    except _WrongAnswerError as error:
        # Raising afresh keeps this module's helpers out of the traceback that the student reads.
        raise AssertionError(f"{what}: {error}") from None
    print(f"Right: {what}.")


def _compare(answer: Any, expected: Any, within: float) -> None:
    """Raise `_WrongAnswerError` unless `answer` matches `expected`."""
    if isinstance(answer, dict):
        answer = pd.Series(answer)
    if isinstance(expected, dict):
        expected = pd.Series(expected)

    labels = getattr(expected, "axes", [])  # A pandas object has an index for each axis.
    answer = _align_labels(answer, labels)

    # Going through a list lets NumPy infer the type of values that pandas holds as objects.
    expected_values = np.array(np.asarray(expected).tolist())
    answer_values = _as_object_array(answer, expected_values.shape)

    if _should_compare_as_numbers(answer_values, expected_values):
        _compare_numbers(_as_numeric_array(answer_values), expected_values, within, labels)
    else:
        _compare_text(answer_values, expected_values, labels)


def _align_labels(answer: Any, labels: list[pd.Index]) -> Any:
    """Put the rows and columns of a pandas answer in the order of the expected `labels`.

    If either side has only pandas' default labels 0, 1, 2, ..., values are matched by position.
    """
    if len(getattr(answer, "axes", [])) != len(labels):
        return answer

    for axis, expected_labels in enumerate(labels):
        given_labels = answer.axes[axis]
        if given_labels.is_unique and set(given_labels) == set(expected_labels):
            answer = answer.reindex(expected_labels, axis=axis)
            continue
        by_position = _is_default_index(given_labels) or _is_default_index(expected_labels)
        if not by_position and not given_labels.equals(expected_labels):
            raise _WrongAnswerError(
                f"The labels are {given_labels.tolist()}, but they should be "
                f"{expected_labels.tolist()}."
            )
    return answer


def _is_default_index(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _as_object_array(answer: Any, shape: tuple[int, ...]) -> Array:
    """Return the answer as an array of objects, if it is complete and has the expected `shape`."""
    try:
        masked: np.ma.MaskedArray = np.ma.array(answer, dtype=object)
    except ValueError:
        raise _WrongAnswerError(
            f"The parts of your answer differ in shape. It should have shape {shape}."
        ) from None
    values = np.asarray(masked)

    # An exercise that has not been filled in gives None, or still holds "...".
    if values.size and all(value is None or value is Ellipsis for value in values.flat):
        raise _WrongAnswerError("There is no answer yet. Does your function return one?")
    if values.shape != shape:
        raise _WrongAnswerError(f"The shape is {values.shape}, but it should be {shape}.")
    if np.ma.is_masked(masked):
        raise _WrongAnswerError(
            f"{masked.mask.sum()} of your {values.size} values are masked, but all are needed."
        )
    return values


def _should_compare_as_numbers(answer: Array, expected: Array) -> bool:
    """Return False for text, and for booleans on both sides, which read better as words."""
    if expected.dtype == bool:
        return not all(isinstance(value, bool | np.bool_) for value in answer.flat)
    return expected.dtype.kind in _NUMERIC_KINDS


def _as_numeric_array(answer: Array) -> Array:
    """Convert an array of objects to a numeric type, if each object is a single number."""
    for value in answer.flat:
        if np.ndim(value) > 0 or np.asarray(value).dtype.kind not in _NUMERIC_KINDS:
            raise _WrongAnswerError(f"Your answer holds {value!r}, where there should be a number.")
    return np.array(answer.tolist())


def _compare_text(answer: Array, expected: Array, labels: list[pd.Index]) -> None:
    is_wrong = np.asarray(answer.astype(str) != expected.astype(str))
    if not is_wrong.any():
        return
    first = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
    subject = _describe_wrong_value(is_wrong, first, labels)
    raise _WrongAnswerError(
        f"{subject} is '{answer[first]}', but it should be '{expected[first]}'."
    )


def _compare_numbers(answer: Array, expected: Array, within: float, labels: list[pd.Index]) -> None:
    # This turns booleans and integers into floats, and leaves complex numbers complex.
    answer = 1.0 * answer
    expected = 1.0 * expected

    is_close = np.isclose(answer, expected, rtol=0, atol=within, equal_nan=True)
    with np.errstate(invalid="ignore"):  # Both sides may be infinite.
        differences = np.abs(answer - expected)
    # An unexpected NaN ranks as the largest error.
    errors = np.where(is_close, 0, np.nan_to_num(differences, nan=np.inf))
    if not errors.any():
        return

    worst = np.unravel_index(errors.argmax(), errors.shape)
    subject = _describe_wrong_value(errors > 0, worst, labels)
    message = (
        f"{subject} is {answer[worst]:.6g}, but it should be {expected[worst]:.6g} "
        f"to within {within:g}."
    )
    pattern = _describe_pattern(answer, expected, within)
    if pattern:
        message += f" {pattern}"
    raise _WrongAnswerError(message)


def _describe_wrong_value(is_wrong: Array, index: tuple[Any, ...], labels: list[pd.Index]) -> str:
    """Begin a message about the value at `index`, up to where the verb "is" follows."""
    if is_wrong.ndim == 0:
        return "Your value"
    if labels:
        location = [axis_labels.tolist()[i] for axis_labels, i in zip(labels, index, strict=True)]
    else:
        location = [int(i) for i in index]

    n_wrong = np.count_nonzero(is_wrong)
    verb = "is" if n_wrong == 1 else "are"
    return f"{n_wrong} of {is_wrong.size} values {verb} wrong. At {location}, your value"


def _describe_pattern(answer: Array, expected: Array, within: float) -> str:
    """Return a sentence about a factor or offset that explains every error, or "" if none does."""
    if not np.isfinite([answer, expected]).all():
        return ""
    differences = answer - expected
    if np.iscomplexobj(differences):
        return ""

    patterns = []
    sum_of_squares = np.sum(expected**2)
    if sum_of_squares > 0:
        factor = np.sum(answer * expected) / sum_of_squares  # This is the least-squares factor.
        if factor and np.allclose(answer, factor * expected, rtol=_PATTERN_TOLERANCE, atol=within):
            patterns.append(f"{factor:.4g} times the right one")

    offset = np.mean(differences)
    if np.allclose(differences, offset, rtol=_PATTERN_TOLERANCE, atol=within):
        direction = "high" if offset > 0 else "low"
        patterns.append(f"too {direction} by {abs(offset):.4g}")

    if not patterns:
        return ""
    subject = "Every value" if answer.size > 1 else "That"
    return f"{subject} is {', or '.join(patterns)}."
