"""Check and convert arguments, so that every function reports the same mistake in the same way.

A ``check_*`` function raises an error if a value is not acceptable. An ``as_*`` function also
converts the value to the type that the computation needs. The parameter `name` is the name of the
caller's argument, with which the error message begins.
"""

import operator
import os
from collections.abc import Collection
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | np.random.SeedSequence | np.random.Generator | None

# NumPy's one-letter codes for kinds of dtype.
_REAL_KINDS = "iuf"  # These are signed integers, unsigned integers and floats.
_COMPLEX_OR_TIME_KINDS = "cmM"  # NumPy would convert these to floats, and lose their meaning.


def check_count(name: str, value: int, minimum: int = 1) -> int:
    """Check that `value` is an integer of at least `minimum`, and return it as an `int`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, but it is {value!r}.") from None
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum}, but it is {count}.")
    return count


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Check that `value` is one of `choices`, which may be strings, booleans or None."""
    # The type is tested first, because `in` gives a confusing error for an array or a list.
    is_simple = isinstance(value, str | int | np.bool_ | None)
    if not is_simple or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, but it is {value!r}.")


def is_number(value: Any) -> bool:
    """Return whether `value` is a single real number. An array with no axes counts as one."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in _REAL_KINDS
    return isinstance(value, float | Real)  # Testing for float first is much faster.


def check_positive(name: str, value: float | None, *, or_zero: bool = False) -> None:
    """Check that `value` is a finite positive number, or None, which means unknown.

    If `or_zero` is true, zero is accepted too.
    """
    if value is None:
        return
    if is_number(value) and (0 < value < np.inf or (or_zero and value == 0)):
        return
    requirement = "one number, zero or more" if or_zero else "one positive number"
    raise ValueError(f"{name} must be {requirement}, but it is {value!r}.")


def check_exposure(exposure: Any, *, or_unknown: bool = True) -> None:
    """Check that `exposure` is a fraction of a frame. If `or_unknown` is true, it may be None."""
    if exposure is None and or_unknown:
        return
    if not is_number(exposure) or not 0 <= exposure <= 1:
        raise ValueError(
            "The exposure must be the fraction of a frame for which the shutter is open, from 0 "
            f"to 1, but it is {exposure!r}. Divide the exposure time by the time between frames."
        )


def as_generator(rng: Seed) -> np.random.Generator:
    """Return a random number generator for an `rng` argument. None gives an unseeded one."""
    if rng is None:
        return _unseeded_generator(os.getpid())
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            "rng must be a non-negative whole number or a numpy.random.Generator, "
            f"but it is {rng!r}."
        ) from None


@lru_cache(maxsize=1)
def _unseeded_generator(process_id: int) -> np.random.Generator:
    """Return one generator for each process.

    Creating a generator takes longer than simulating a short track, so it is cached. The cache's
    key is the process ID, so that a forked process does not repeat its parent's numbers.
    """
    return np.random.default_rng()


def one_per_track(name: str, exponent: ArrayLike, n_tracks: int | None) -> Array:
    """Return an array with one exponent for each track.

    `exponent` is either one number, which is repeated, or a sequence with a number for each track.
    If `n_tracks` is None, there are as many tracks as numbers.
    """
    values = as_numbers(name, exponent)
    if values.ndim > 1:
        raise ValueError(
            f"{name} must be one number, or one for each track, but it has shape {values.shape}."
        )
    if n_tracks is None:
        return values.reshape(-1)

    check_count("n_tracks", n_tracks, minimum=0)
    if values.ndim == 0:
        return values.repeat(n_tracks)
    if len(values) != n_tracks:
        raise ValueError(
            f"{name} has {len(values)} values, but n_tracks is {n_tracks}. "
            "Give one value, or one for each track."
        )
    return values


def as_numbers(name: str, values: Any) -> Array:
    """Convert `values` to an array of floats, with NaN for any value that is masked or missing.

    An array of floats is returned as it is, without a copy.
    """
    # These two cases are by far the most common, and need no checks.
    if type(values) is np.ndarray and values.dtype == float:
        return values
    if isinstance(values, float):
        return np.array(values)

    problem = f"{name} must consist of real numbers, in rows of equal length"
    try:
        return _convert_to_floats(values)
    except TypeError as error:
        raise TypeError(f"{problem} ({error}).") from None
    except ValueError as error:
        raise ValueError(f"{problem} ({error}).") from None


def _convert_to_floats(values: Any) -> Array:
    if values is None:
        raise TypeError("it is None")
    if np.asarray(values).dtype.kind in _COMPLEX_OR_TIME_KINDS:
        raise TypeError("it holds complex numbers, dates or times")
    if hasattr(values, "to_numpy"):  # pandas has its own marker for a missing value.
        return values.to_numpy(float, na_value=np.nan)
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values, float)


def as_series(name: str, values: ArrayLike, shortest: int) -> Array:
    """Convert `values` to time series of floats, each with at least `shortest` values.

    Time is the last axis. Any leading axes are a batch of series.
    """
    series = as_numbers(name, values)
    if series.ndim == 0:
        raise ValueError(
            f"{name} must be an array with time on its last axis, but it is a single number."
        )
    if series.shape[-1] < shortest:
        message = (
            f"{name} is too short. It needs at least {shortest} values along its last axis, "
            f"which is time, but it has shape {series.shape}."
        )
        if series.ndim > 1 and series.shape[-2] >= shortest:
            message += f" If time is the second-to-last axis, pass {name}.swapaxes(-1, -2)."
        raise ValueError(message)
    return series
